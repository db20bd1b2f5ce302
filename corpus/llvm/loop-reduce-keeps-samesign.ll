; RUN: opt-22 -passes=loop-reduce -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "loop-reduce"
; fails: [22]
; rules: 22
; function: "f"
; input: {"args":[]}
; arguments: []
; before: "returns"
; after: "is undefined: branch on poison"
; difference: {"kind":"undefined-behavior","rule":"branch-on-poison"}
;
; `loop-reduce` (LLVM 22) makes @f undefined: branch on poison.
;
;   input     @f()
;   before    returns
;             at `ret void`
;   after     is undefined: branch on poison
;             at `br i1 %cmp, label %bb2, label %bb1`
;   differs   first in %cmp, which was false and is poison
;
;    define void @f() {
;    entry:
;      br label %bb1
;    bb1:
;   -  %phi = phi i8 [ %add, %bb1 ], [ 1, %entry ]
;   -  %add = add i8 %phi, -1
;   -  %cmp = icmp samesign eq i8 %phi, 0
;   +  %lsr.iv = phi i8 [ %lsr.iv.next, %bb1 ], [ -2, %entry ]
;   +  %lsr.iv.next = add nsw i8 %lsr.iv, 1
;   +  %cmp = icmp samesign eq i8 %lsr.iv.next, 0
;      br i1 %cmp, label %bb2, label %bb1
;    bb2:
;      ret void
;    }
;
; To reproduce: opt-22 -passes=loop-reduce -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f() {
entry:
  br label %bb1

bb1:
  %phi = phi i8 [ %add, %bb1 ], [ 1, %entry ]
  %add = add i8 %phi, -1
  %cmp = icmp samesign eq i8 %phi, 0
  br i1 %cmp, label %bb2, label %bb1

bb2:
  ret void
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| define void @f() {
;| entry:
;|   br label %bb1
;|
;| bb1:
;|   %lsr.iv = phi i8 [ %lsr.iv.next, %bb1 ], [ -2, %entry ]
;|   %lsr.iv.next = add nsw i8 %lsr.iv, 1
;|   %cmp = icmp samesign eq i8 %lsr.iv.next, 0
;|   br i1 %cmp, label %bb2, label %bb1
;|
;| bb2:
;|   ret void
;| }
