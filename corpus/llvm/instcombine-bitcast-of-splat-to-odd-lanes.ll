; RUN: opt-22 -mcpu=sm_70 -passes='instcombine<no-verify-fixpoint>' -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "instcombine"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[]}
; arguments: []
; before: "returns <8 x i24> <i24 0, i24 0, i24 256, i24 0, i24 0, i24 0, i24 0, i24 0>"
; after: "returns <8 x i24> <i24 0, i24 0, i24 1, i24 0, i24 0, i24 0, i24 0, i24 0>"
; difference: {"kind":"return-value","fault":"value"}
;
; `instcombine` (LLVM 22) makes @f return a wrong value.
;
;   input     @f()
;   before    returns <8 x i24> <i24 0, i24 0, i24 256, i24 0, i24 0, i24 0, i24 0, i24 0>
;             at `ret <8 x i24> <i24 0, i24 0, i24 extractelement (<4 x i24> bitcast (<3 x i32> splat (i32 1) to <4 x i24>), i32 1), i24 0, i24 0, i24 0, i24 0, i24 0>`
;   after     returns <8 x i24> <i24 0, i24 0, i24 1, i24 0, i24 0, i24 0, i24 0, i24 0>
;             at `ret <8 x i24> <i24 0, i24 0, i24 1, i24 0, i24 0, i24 0, i24 0, i24 0>`
;
;    define <8 x i24> @f() {
;   -  ret <8 x i24> <i24 0, i24 0, i24 extractelement (<4 x i24> bitcast (<3 x i32> splat (i32 1) to <4 x i24>), i32 1), i24 0, i24 0, i24 0, i24 0, i24 0>
;   +  ret <8 x i24> <i24 0, i24 0, i24 1, i24 0, i24 0, i24 0, i24 0, i24 0>
;    }
;
; To reproduce: opt-22 -mcpu=sm_70 -passes='instcombine<no-verify-fixpoint>' -S %s

target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

define <8 x i24> @f() {
  ret <8 x i24> <i24 0, i24 0, i24 extractelement (<4 x i24> bitcast (<3 x i32> splat (i32 1) to <4 x i24>), i32 1), i24 0, i24 0, i24 0, i24 0, i24 0>
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
;| target triple = "nvptx64-nvidia-cuda"
;|
;| define <8 x i24> @f() {
;|   ret <8 x i24> <i24 0, i24 0, i24 1, i24 0, i24 0, i24 0, i24 0, i24 0>
;| }
