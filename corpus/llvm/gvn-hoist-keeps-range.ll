; RUN: opt-22 -mcpu=gfx900 -passes=gvn-hoist -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "gvn-hoist"
; fails: [19,22]
; rules: 22
; function: "f"
; input: {"args":[["0"]]}
; arguments: ["i1 false"]
; before: "returns <3 x i32> <i32 -12, i32 0, i32 -13>"
; after: "returns <3 x i32> <i32 poison, i32 poison, i32 poison>"
; difference: {"kind":"return-value","fault":"poison"}
;
; `gvn-hoist` (LLVM 22) makes @f return poison.
;
;   input     @f(i1 false)
;   before    returns <3 x i32> <i32 -12, i32 0, i32 -13>
;             at `ret <3 x i32> %call2`
;   after     returns <3 x i32> <i32 poison, i32 poison, i32 poison>
;             at `ret <3 x i32> %call`
;
;    define <3 x i32> @f(i1 %c) {
;    entry:
;   +  %call = call range(i32 4096, 268435455) <3 x i32> @llvm.usub.sat.v3i32(<3 x i32> <i32 -6, i32 0, i32 -7>, <3 x i32> splat (i32 6))
;      br i1 %c, label %bb1, label %bb2
;    bb1:
;   -  %call = call range(i32 4096, 268435455) <3 x i32> @llvm.usub.sat.v3i32(<3 x i32> <i32 -6, i32 0, i32 -7>, <3 x i32> splat (i32 6))
;      ret <3 x i32> zeroinitializer
;    bb2:
;   -  %call2 = call <3 x i32> @llvm.usub.sat.v3i32(<3 x i32> <i32 -6, i32 0, i32 -7>, <3 x i32> splat (i32 6))
;   -  ret <3 x i32> %call2
;   +  ret <3 x i32> %call
;    }
;
; To reproduce: opt-22 -mcpu=gfx900 -passes=gvn-hoist -S %s

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

define <3 x i32> @f(i1 %c) {
entry:
  br i1 %c, label %bb1, label %bb2

bb1:
  %call = call range(i32 4096, 268435455) <3 x i32> @llvm.usub.sat.v3i32(<3 x i32> <i32 -6, i32 0, i32 -7>, <3 x i32> splat (i32 6))
  ret <3 x i32> zeroinitializer

bb2:
  %call2 = call <3 x i32> @llvm.usub.sat.v3i32(<3 x i32> <i32 -6, i32 0, i32 -7>, <3 x i32> splat (i32 6))
  ret <3 x i32> %call2
}

declare <3 x i32> @llvm.usub.sat.v3i32(<3 x i32>, <3 x i32>)

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
;| target triple = "amdgcn-amd-amdhsa"
;|
;| define <3 x i32> @f(i1 %c) {
;| entry:
;|   %call = call range(i32 4096, 268435455) <3 x i32> @llvm.usub.sat.v3i32(<3 x i32> <i32 -6, i32 0, i32 -7>, <3 x i32> splat (i32 6))
;|   br i1 %c, label %bb1, label %bb2
;|
;| bb1:
;|   ret <3 x i32> zeroinitializer
;|
;| bb2:
;|   ret <3 x i32> %call
;| }
;|
;| declare <3 x i32> @llvm.usub.sat.v3i32(<3 x i32>, <3 x i32>) nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
