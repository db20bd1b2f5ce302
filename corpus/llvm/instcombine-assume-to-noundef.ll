; RUN: opt-22 -passes='instcombine<no-verify-fixpoint>' -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "instcombine"
; fails: [19,22]
; rules: 22
; function: "f"
; input: {"args":[["buffer0+0"]],"buffers":[{"align":16,"contents":{"bytes":"0000000000000001","cells":[{"offset":0,"size":1,"value":"undef"}]}}]}
; arguments: ["ptr buffer0"]
; before: "returns ptr 72057594037927936 with undef bits 0xff"
; after: "is undefined: violation of `noundef`"
; difference: {"kind":"undefined-behavior","rule":"no-undef"}
;
; `instcombine` (LLVM 22) makes @f undefined: violation of `noundef`.
;
;   input     @f(ptr buffer0)
;             buffer0 = ?? 00 00 00 00 00 00 01
;   before    returns ptr 72057594037927936 with undef bits 0xff
;             at `ret ptr %load`
;   after     is undefined: violation of `noundef`
;             at `%load = load ptr, ptr %p, align 8, !nonnull !0, !noundef !0`
;
;    define ptr @f(ptr %p) {
;   -  %load = load ptr, ptr %p, align 8
;   -  %cmp = icmp ne ptr %load, null
;   -  call void @llvm.assume(i1 %cmp)
;   +  %load = load ptr, ptr %p, align 8, !nonnull !0, !noundef !0
;      ret ptr %load
;    }
;
; To reproduce: opt-22 -passes='instcombine<no-verify-fixpoint>' -S %s

target datalayout = "e-m:e-i64:64-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

declare void @llvm.assume(i1)

define ptr @f(ptr %p) {
  %load = load ptr, ptr %p, align 8
  %cmp = icmp ne ptr %load, null
  call void @llvm.assume(i1 %cmp)
  ret ptr %load
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-i64:64-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| declare void @llvm.assume(i1 noundef) nocallback nofree nosync nounwind willreturn memory(inaccessiblemem: write)
;|
;| define ptr @f(ptr %p) {
;|   %load = load ptr, ptr %p, align 8, !nonnull !0, !noundef !0
;|   ret ptr %load
;| }
;|
;| !0 = !{}
