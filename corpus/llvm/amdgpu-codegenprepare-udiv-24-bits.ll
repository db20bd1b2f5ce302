; RUN: opt-22 -mcpu=gfx900 -passes=amdgpu-codegenprepare -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "amdgpu-codegenprepare"
; fails: [19,22]
; rules: 22
; function: "f"
; input: {"args":[["-1","0","0","0","0","0"]]}
; arguments: ["i24 -1"]
; before: "returns i24 0"
; after: "returns i24 1"
; difference: {"kind":"return-value","fault":"value"}
;
; `amdgpu-codegenprepare` (LLVM 22) makes @f return a wrong value.
;
;   input     @f(i24 -1)
;   before    returns i24 0
;             at `ret i24 %udiv`
;   after     returns i24 1
;             at `ret i24 %15`
;
;    define i24 @f(i24 %x) {
;   -  %udiv = udiv i24 -2, %x
;   -  ret i24 %udiv
;   +  %1 = zext i24 %x to i32
;   +  %2 = uitofp i32 %1 to float
;   +  %3 = call fast float @llvm.amdgcn.rcp.f32(float %2)
;   +  %4 = fmul fast float 0x416FFFFFC0000000, %3
;   +  %5 = call fast float @llvm.trunc.f32(float %4)
;   +  %6 = fneg fast float %5
;   +  %7 = call fast float @llvm.amdgcn.fmad.ftz.f32(float %6, float %2, float 0x416FFFFFC0000000)
;   +  %8 = fptoui float %5 to i32
;   +  %9 = call fast float @llvm.fabs.f32(float %7)
;   +  %10 = call fast float @llvm.fabs.f32(float %2)
;   +  %11 = fcmp fast oge float %9, %10
;   +  %12 = select i1 %11, i32 1, i32 0
;   +  %13 = add i32 %8, %12
;   +  %14 = and i32 %13, 16777215
;   +  %15 = trunc i32 %14 to i24
;   +  ret i24 %15
;    }
;
; To reproduce: opt-22 -mcpu=gfx900 -passes=amdgpu-codegenprepare -S %s

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

define i24 @f(i24 %x) {
  %udiv = udiv i24 -2, %x
  ret i24 %udiv
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
;| target triple = "amdgcn-amd-amdhsa"
;|
;| define i24 @f(i24 %x) {
;|   %1 = zext i24 %x to i32
;|   %2 = uitofp i32 %1 to float
;|   %3 = call fast float @llvm.amdgcn.rcp.f32(float %2)
;|   %4 = fmul fast float 0x416FFFFFC0000000, %3
;|   %5 = call fast float @llvm.trunc.f32(float %4)
;|   %6 = fneg fast float %5
;|   %7 = call fast float @llvm.amdgcn.fmad.ftz.f32(float %6, float %2, float 0x416FFFFFC0000000)
;|   %8 = fptoui float %5 to i32
;|   %9 = call fast float @llvm.fabs.f32(float %7)
;|   %10 = call fast float @llvm.fabs.f32(float %2)
;|   %11 = fcmp fast oge float %9, %10
;|   %12 = select i1 %11, i32 1, i32 0
;|   %13 = add i32 %8, %12
;|   %14 = and i32 %13, 16777215
;|   %15 = trunc i32 %14 to i24
;|   ret i24 %15
;| }
;|
;| declare float @llvm.amdgcn.rcp.f32(float) nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
;|
;| declare float @llvm.trunc.f32(float) nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
;|
;| declare float @llvm.amdgcn.fmad.ftz.f32(float, float, float) nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
;|
;| declare float @llvm.fabs.f32(float) nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
