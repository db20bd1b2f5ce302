; RUN: opt-22 -passes=loop-fusion -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "loop-fusion"
; fails: [16,19,22]
; rules: 22
; function: "f"
; input: {"args":[["0"],["0"]]}
; arguments: ["i1 false","i1 false"]
; before: "returns i8 0"
; after: "returns i8 1"
; difference: {"kind":"return-value","fault":"value"}
;
; `loop-fusion` (LLVM 22) makes @f return a wrong value.
;
;   input     @f(i1 false, i1 false)
;   before    returns i8 0
;             at `ret i8 %phi3`
;   after     returns i8 1
;             at `ret i8 %phi3`
;   differs   first in %phi3, which was 0 and is 1
;
;    define i8 @f(i1 %c, i1 %c2) {
;    entry:
;   -  br i1 %c2, label %bb1, label %bb2
;   +  br i1 %c2, label %bb1.preheader, label %bb4
;   +bb1.preheader:
;   +  br label %bb1
;    bb1:
;   -  %phi = phi i64 [ %add, %bb1 ], [ 0, %entry ]
;   +  %phi = phi i64 [ %add, %bb1 ], [ 0, %bb1.preheader ]
;   +  %phi2 = phi i64 [ %add2, %bb1 ], [ 2, %bb1.preheader ]
;      %add = add i64 %phi, 1
;      %cmp = icmp ne i64 %add, 2
;   -  br i1 %cmp, label %bb1, label %bb2
;   -bb2:
;   -  br i1 %c, label %bb4, label %bb3
;   -bb3:
;   -  %phi2 = phi i64 [ %add2, %bb3 ], [ 2, %bb2 ]
;      %add2 = add i64 %phi2, 1
;      %cmp2 = icmp slt i64 %add2, 4
;   -  br i1 %cmp2, label %bb3, label %bb4
;   +  br i1 %cmp2, label %bb1, label %bb4.loopexit
;   +bb4.loopexit:
;   +  br label %bb4
;    bb4:
;   -  %phi3 = phi i8 [ 0, %bb3 ], [ 1, %bb2 ]
;   +  %phi3 = phi i8 [ 1, %entry ], [ 0, %bb4.loopexit ]
;      ret i8 %phi3
;    }
;
; To reproduce: opt-22 -passes=loop-fusion -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i8 @f(i1 %c, i1 %c2) {
entry:
  br i1 %c2, label %bb1, label %bb2

bb1:
  %phi = phi i64 [ %add, %bb1 ], [ 0, %entry ]
  %add = add i64 %phi, 1
  %cmp = icmp ne i64 %add, 2
  br i1 %cmp, label %bb1, label %bb2

bb2:
  br i1 %c, label %bb4, label %bb3

bb3:
  %phi2 = phi i64 [ %add2, %bb3 ], [ 2, %bb2 ]
  %add2 = add i64 %phi2, 1
  %cmp2 = icmp slt i64 %add2, 4
  br i1 %cmp2, label %bb3, label %bb4

bb4:
  %phi3 = phi i8 [ 0, %bb3 ], [ 1, %bb2 ]
  ret i8 %phi3
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| define i8 @f(i1 %c, i1 %c2) {
;| entry:
;|   br i1 %c2, label %bb1.preheader, label %bb4
;|
;| bb1.preheader:
;|   br label %bb1
;|
;| bb1:
;|   %phi = phi i64 [ %add, %bb1 ], [ 0, %bb1.preheader ]
;|   %phi2 = phi i64 [ %add2, %bb1 ], [ 2, %bb1.preheader ]
;|   %add = add i64 %phi, 1
;|   %cmp = icmp ne i64 %add, 2
;|   %add2 = add i64 %phi2, 1
;|   %cmp2 = icmp slt i64 %add2, 4
;|   br i1 %cmp2, label %bb1, label %bb4.loopexit
;|
;| bb4.loopexit:
;|   br label %bb4
;|
;| bb4:
;|   %phi3 = phi i8 [ 1, %entry ], [ 0, %bb4.loopexit ]
;|   ret i8 %phi3
;| }
