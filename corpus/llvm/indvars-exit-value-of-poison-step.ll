; RUN: opt-22 -passes=indvars -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "indvars"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[["poison"],["5"]]}
; arguments: ["i8 poison","i8 5"]
; before: "returns i8 0"
; after: "returns i8 poison"
; difference: {"kind":"return-value","fault":"poison"}
;
; `indvars` (LLVM 22) makes @f return poison.
;
;   input     @f(i8 poison, i8 5)
;   before    returns i8 0
;             at `ret i8 %phi2`
;   after     returns i8 poison
;             at `ret i8 %1`
;
;    define i8 @f(i8 %x, i8 %x2) {
;    entry:
;      br label %bb1
;    bb1:
;   -  %phi = phi i8 [ 5, %entry ], [ %add2, %bb3 ]
;   -  %phi2 = phi i8 [ 0, %entry ], [ %add, %bb3 ]
;   -  %cmp = icmp ne i8 %phi, %x2
;   -  br i1 %cmp, label %bb3, label %bb2
;   +  br i1 false, label %bb3, label %bb2
;    bb2:
;   -  ret i8 %phi2
;   +  %0 = add i8 %x2, -5
;   +  %1 = mul i8 %x, %0
;   +  ret i8 %1
;    bb3:
;   -  %add = add i8 %phi2, %x
;   -  %add2 = add i8 %phi, 1
;      br label %bb1
;    }
;
; To reproduce: opt-22 -passes=indvars -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i8 @f(i8 %x, i8 %x2) {
entry:
  br label %bb1

bb1:
  %phi = phi i8 [ 5, %entry ], [ %add2, %bb3 ]
  %phi2 = phi i8 [ 0, %entry ], [ %add, %bb3 ]
  %cmp = icmp ne i8 %phi, %x2
  br i1 %cmp, label %bb3, label %bb2

bb2:
  ret i8 %phi2

bb3:
  %add = add i8 %phi2, %x
  %add2 = add i8 %phi, 1
  br label %bb1
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| define i8 @f(i8 %x, i8 %x2) {
;| entry:
;|   br label %bb1
;|
;| bb1:
;|   br i1 false, label %bb3, label %bb2
;|
;| bb2:
;|   %0 = add i8 %x2, -5
;|   %1 = mul i8 %x, %0
;|   ret i8 %1
;|
;| bb3:
;|   br label %bb1
;| }
