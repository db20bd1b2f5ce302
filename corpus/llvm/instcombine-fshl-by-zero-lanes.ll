; RUN: opt-22 -mcpu=sm_70 -passes='instcombine<no-verify-fixpoint>' -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "instcombine"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[["0","0","0","0","0","0","0","0"]]}
; arguments: ["<3 x i8> <i8 0, i8 0, i8 0>"]
; before: "returns <3 x i8> <i8 0, i8 0, i8 0>"
; after: "returns <3 x i8> <i8 poison, i8 poison, i8 0>"
; difference: {"kind":"return-value","fault":"poison"}
;
; `instcombine` (LLVM 22) makes @f return poison.
;
;   input     @f(<3 x i8> <i8 0, i8 0, i8 0>)
;   before    returns <3 x i8> <i8 0, i8 0, i8 0>
;             at `ret <3 x i8> %call`
;   after     returns <3 x i8> <i8 poison, i8 poison, i8 0>
;             at `ret <3 x i8> %call`
;   differs   first in %call, which was <0, 0, 0> and is <poison, poison, 0>
;
;    define <3 x i8> @f(<3 x i8> %x) {
;   -  %call = call <3 x i8> @llvm.fshl.v3i8(<3 x i8> zeroinitializer, <3 x i8> %x, <3 x i8> <i8 0, i8 0, i8 1>)
;   +  %call = lshr <3 x i8> %x, <i8 8, i8 8, i8 7>
;      ret <3 x i8> %call
;    }
;
; To reproduce: opt-22 -mcpu=sm_70 -passes='instcombine<no-verify-fixpoint>' -S %s

target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

define <3 x i8> @f(<3 x i8> %x) {
  %call = call <3 x i8> @llvm.fshl.v3i8(<3 x i8> zeroinitializer, <3 x i8> %x, <3 x i8> <i8 0, i8 0, i8 1>)
  ret <3 x i8> %call
}

declare <3 x i8> @llvm.fshl.v3i8(<3 x i8>, <3 x i8>, <3 x i8>)

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
;| target triple = "nvptx64-nvidia-cuda"
;|
;| define <3 x i8> @f(<3 x i8> %x) {
;|   %call = lshr <3 x i8> %x, <i8 8, i8 8, i8 7>
;|   ret <3 x i8> %call
;| }
;|
;| declare <3 x i8> @llvm.fshl.v3i8(<3 x i8>, <3 x i8>, <3 x i8>) nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
