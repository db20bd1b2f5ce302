; RUN: opt-22 -passes=newgvn -S %s
; END.
; miscomp-case: 1
; kind: "hang"
; subject: "LLVM 22"
; passes: "newgvn"
; fails: [14,15,16,19,22]
; rules: 22
;
; `newgvn` (LLVM 22) does not finish in time.
;
; To reproduce: opt-22 -passes=newgvn -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i8 @f(i8 %x, i1 %c) {
entry:
  br label %bb1

bb1:
  %phi = phi i8 [ %and, %bb1 ], [ 1, %entry ]
  %or = or i8 %phi, %x
  %and = and i8 %phi, %or
  br i1 %c, label %bb1, label %bb2

bb2:
  ret i8 %and
}
