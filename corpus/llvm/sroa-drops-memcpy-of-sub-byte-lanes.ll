; RUN: opt-22 -passes=sroa -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "sroa"
; fails: [19,22]
; rules: 22
; function: "f"
; input: {"args":[["buffer0+0"]],"buffers":[{"align":16,"contents":{"bytes":"01000000"}}]}
; arguments: ["ptr buffer0"]
; before: "leaves 0x00 at buffer0+0"
; after: "leaves 0x01 at buffer0+0"
; difference: {"kind":"memory","object":"buffer0","space":0,"offset":0,"fault":"value","window":0,"before":["00","00","?0","??"],"after":["01","00","00","??"]}
;
; `sroa` (LLVM 22) makes @f leave a wrong value at offset 0 of buffer0.
;
;   input     @f(ptr buffer0)
;             buffer0 = 01 00 00 00
;   before    leaves 0x00 at buffer0+0
;             at `call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %a, i64 4, i1 false)`
;   after     leaves 0x01 at buffer0+0
;             at `ret void`
;   memory    buffer0, from offset 0
;             before 00 00 ?0 ??
;             after  01 00 00 ??
;                    ^^  ? is undef
;
;    define void @f(ptr %p) {
;      %a = alloca <3 x i7>, align 4
;      store <3 x i7> zeroinitializer, ptr %a, align 4
;   -  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %a, i64 4, i1 false)
;   +  %a.sroa.2.0.p.sroa_idx = getelementptr inbounds i8, ptr %p, i64 3
;   +  store i8 undef, ptr %a.sroa.2.0.p.sroa_idx, align 1
;      ret void
;    }
;
; To reproduce: opt-22 -passes=sroa -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define void @f(ptr %p) {
  %a = alloca <3 x i7>, align 4
  store <3 x i7> zeroinitializer, ptr %a, align 4
  call void @llvm.memcpy.p0.p0.i64(ptr %p, ptr %a, i64 4, i1 false)
  ret void
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| declare void @llvm.memcpy.p0.p0.i64(ptr noalias writeonly captures(none), ptr noalias readonly captures(none), i64, i1 immarg) nocallback nofree nounwind willreturn memory(argmem: readwrite)
;|
;| define void @f(ptr %p) {
;|   %a = alloca <3 x i7>, align 4
;|   store <3 x i7> zeroinitializer, ptr %a, align 4
;|   %a.sroa.2.0.p.sroa_idx = getelementptr inbounds i8, ptr %p, i64 3
;|   store i8 undef, ptr %a.sroa.2.0.p.sroa_idx, align 1
;|   ret void
;| }
