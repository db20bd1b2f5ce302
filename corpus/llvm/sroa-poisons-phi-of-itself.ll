; RUN: opt-22 -passes=sroa -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "sroa"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[["0"],["buffer0+0"]],"buffers":[{"align":16,"contents":{"bytes":"00"}}]}
; arguments: ["i8 0","ptr buffer0"]
; before: "loops for ever"
; after: "is undefined: poison or undef where a defined value is required"
; difference: {"kind":"undefined-behavior","rule":"undefined-operand"}
;
; `sroa` (LLVM 22) makes @f undefined: poison or undef where a defined value is required.
;
;   input     @f(i8 0, ptr buffer0)
;             buffer0 = 1 zero byte
;   before    loops for ever
;   after     is undefined: poison or undef where a defined value is required
;             at `call void @llvm.memcpy.p0.p0.i64(ptr %phi, ptr %p, i64 1, i1 false)`
;   differs   first in %phi, which was %a and is poison
;
;    define void @f(i8 %x, ptr %p) {
;    entry:
;      %a = alloca i16, align 2
;   -  call void @llvm.memcpy.p0.p0.i8(ptr %a, ptr null, i8 %x, i1 false)
;   +  call void @llvm.memcpy.p0.p0.i8(ptr align 2 %a, ptr null, i8 %x, i1 false)
;      br label %bb1
;    bb1:
;   -  %phi = phi ptr [ %a, %entry ], [ %phi, %bb1 ]
;   +  %phi = phi ptr [ %a, %entry ], [ poison, %bb1 ]
;      call void @llvm.memcpy.p0.p0.i64(ptr %phi, ptr %p, i64 1, i1 false)
;      br label %bb1
;    }
;
; To reproduce: opt-22 -passes=sroa -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(i8 %x, ptr %p) {
entry:
  %a = alloca i16, align 2
  call void @llvm.memcpy.p0.p0.i8(ptr %a, ptr null, i8 %x, i1 false)
  br label %bb1

bb1:
  %phi = phi ptr [ %a, %entry ], [ %phi, %bb1 ]
  call void @llvm.memcpy.p0.p0.i64(ptr %phi, ptr %p, i64 1, i1 false)
  br label %bb1
}

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

declare void @llvm.memcpy.p0.p0.i8(ptr, ptr, i8, i1)

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| define void @f(i8 %x, ptr %p) {
;| entry:
;|   %a = alloca i16, align 2
;|   call void @llvm.memcpy.p0.p0.i8(ptr align 2 %a, ptr null, i8 %x, i1 false)
;|   br label %bb1
;|
;| bb1:
;|   %phi = phi ptr [ %a, %entry ], [ poison, %bb1 ]
;|   call void @llvm.memcpy.p0.p0.i64(ptr %phi, ptr %p, i64 1, i1 false)
;|   br label %bb1
;| }
;|
;| declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) nocallback nofree nounwind willreturn memory(argmem: readwrite)
;|
;| declare void @llvm.memcpy.p0.p0.i8(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i8, i1 immarg) nocallback nofree nounwind willreturn memory(argmem: readwrite)
