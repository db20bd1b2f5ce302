; RUN: opt-22 -passes=sroa -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "sroa"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[]}
; arguments: []
; before: "returns i96 0 with undef bits 0xffffffffffffff00ffffffff"
; after: "returns i96 undef"
; difference: {"kind":"return-value","fault":"undef"}
;
; `sroa` (LLVM 22) makes @f return undefined bits.
;
;   input     @f()
;   before    returns i96 0 with undef bits 0xffffffffffffff00ffffffff
;             at `ret i96 %load`
;   after     returns i96 undef
;             at `ret i96 %a.sroa.2.0.a.sroa.2.16.load`
;
;    define i96 @f() {
;   -  %a = alloca { i8, i96 }, align 16
;   -  store i8 0, ptr %a, align 1
;   -  %gep = getelementptr i8, ptr %a, i64 20
;   -  call void @llvm.memcpy.p0.p0.i64(ptr %gep, ptr %a, i64 12, i1 false)
;   -  %gep2 = getelementptr i8, ptr %a, i64 16
;   -  %load = load i96, ptr %gep2, align 16
;   -  ret i96 %load
;   +  %a.sroa.2 = alloca i96, align 16
;   +  %a.sroa.2.0.a.sroa.2.16.load = load i96, ptr %a.sroa.2, align 16
;   +  ret i96 %a.sroa.2.0.a.sroa.2.16.load
;    }
;
; To reproduce: opt-22 -passes=sroa -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define i96 @f() {
  %a = alloca { i8, i96 }, align 16
  store i8 0, ptr %a, align 1
  %gep = getelementptr i8, ptr %a, i64 20
  call void @llvm.memcpy.p0.p0.i64(ptr %gep, ptr %a, i64 12, i1 false)
  %gep2 = getelementptr i8, ptr %a, i64 16
  %load = load i96, ptr %gep2, align 16
  ret i96 %load
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) nocallback nofree nounwind willreturn memory(argmem: readwrite)
;|
;| define i96 @f() {
;|   %a.sroa.2 = alloca i96, align 16
;|   %a.sroa.2.0.a.sroa.2.16.load = load i96, ptr %a.sroa.2, align 16
;|   ret i96 %a.sroa.2.0.a.sroa.2.16.load
;| }
