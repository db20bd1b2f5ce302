; RUN: opt-22 -passes=early-cse -S %s
; END.
; miscomp-case: 1
; kind: "invalid-ir"
; subject: "LLVM 22"
; passes: "early-cse"
; fails: [14,15,16,19,22]
; rules: 22
; message: "Call parameter type does not match function signature!\n<28 x i7> <i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 1, i7 0, i7 0, i7 0>\n <32 x i7>  call void null(<28 x i7> <i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 1, i7 0, i7 0, i7 0>)"
;
; `early-cse` (LLVM 22) gives invalid IR.
;
;   Call parameter type does not match function signature!
;   <28 x i7> <i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 1, i7 0, i7 0, i7 0>
;    <32 x i7>  call void null(<28 x i7> <i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 1, i7 0, i7 0, i7 0>)
;
;    define void @f() {
;   -  %cast = bitcast <7 x i32> <i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 1> to <32 x i7>
;   -  call void null(<32 x i7> %cast)
;   +  call void null(<28 x i7> <i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 1, i7 0, i7 0, i7 0>)
;      ret void
;    }
;
; To reproduce: opt-22 -passes=early-cse -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f() {
  %cast = bitcast <7 x i32> <i32 0, i32 0, i32 0, i32 0, i32 0, i32 0, i32 1> to <32 x i7>
  call void null(<32 x i7> %cast)
  ret void
}

; What the subject made of it:
;| ; ModuleID = '<stdin>'
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| define void @f() {
;|   call void null(<28 x i7> <i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 0, i7 1, i7 0, i7 0, i7 0>)
;|   ret void
;| }
