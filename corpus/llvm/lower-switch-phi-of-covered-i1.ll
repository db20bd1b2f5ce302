; RUN: opt-22 -passes=lower-switch -S %s
; END.
; miscomp-case: 1
; kind: "invalid-ir"
; subject: "LLVM 22"
; passes: "lower-switch"
; fails: [16,19,22]
; rules: 22
; message: "PHINode should have one entry for each predecessor of its parent basic block!\n  %phi = phi i8 [ 0, %entry ], [ 0, %entry ]"
;
; `lower-switch` (LLVM 22) gives invalid IR.
;
;   PHINode should have one entry for each predecessor of its parent basic block!
;     %phi = phi i8 [ 0, %entry ], [ 0, %entry ]
;
;    define void @f() {
;    entry:
;   -  switch i1 false, label %bb1 [
;   -    i1 true, label %bb1
;   -    i1 false, label %bb1
;   -  ]
;   +  br label %bb1
;    bb1:
;   -  %phi = phi i8 [ 0, %entry ], [ 0, %entry ], [ 0, %entry ]
;   +  %phi = phi i8 [ 0, %entry ], [ 0, %entry ]
;      ret void
;    }
;
; To reproduce: opt-22 -passes=lower-switch -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f() {
entry:
  switch i1 false, label %bb1 [
    i1 true, label %bb1
    i1 false, label %bb1
  ]

bb1:
  %phi = phi i8 [ 0, %entry ], [ 0, %entry ], [ 0, %entry ]
  ret void
}

; What the subject made of it:
;| ; ModuleID = '<stdin>'
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| define void @f() {
;| entry:
;|   br label %bb1
;|
;| bb1:                                              ; preds = %entry
;|   %phi = phi i8 [ 0, %entry ], [ 0, %entry ]
;|   ret void
;| }
