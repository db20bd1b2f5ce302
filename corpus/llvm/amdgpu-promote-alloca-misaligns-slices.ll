; RUN: opt-22 -mcpu=gfx900 -passes=amdgpu-promote-alloca -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "amdgpu-promote-alloca"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[],"launch":{"group":[2,1,1],"groups":[1,1,1]}}
; arguments: []
; before: "returns"
; after: "is undefined: misaligned access: bytes 1..2 of @f.a, which has 1024"
; difference: {"kind":"undefined-behavior","rule":"misaligned"}
;
; `amdgpu-promote-alloca` (LLVM 22) makes @f undefined: misaligned access.
;
;   input     @f()
;             in 1x1x1 groups of 2x1x1 work-items
;   before    returns
;             at `ret void`
;   after     is undefined: misaligned access: bytes 1..2 of @f.a, which has 1024
;             at `store i8 0, ptr addrspace(3) %15, align 2`
;
;   +@f.a = internal unnamed_addr addrspace(3) global [1024 x i8] poison, align 8
;    define amdgpu_kernel void @f() {
;   -  %a = alloca i8, align 8, addrspace(5)
;   -  store i8 0, ptr addrspace(5) %a, align 2
;   +  %1 = call noalias nonnull dereferenceable(64) ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
;   +  %2 = getelementptr inbounds i32, ptr addrspace(4) %1, i64 1
;   +  %3 = load i32, ptr addrspace(4) %2, align 4, !invariant.load !0
;   +  %4 = getelementptr inbounds i32, ptr addrspace(4) %1, i64 2
;   +  %5 = load i32, ptr addrspace(4) %4, align 4, !range !1, !invariant.load !0
;   +  %6 = lshr i32 %3, 16
;   +  %7 = call range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
;   +  %8 = call range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.y()
;   +  %9 = call range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.z()
;   +  %10 = mul nuw nsw i32 %6, %5
;   +  %11 = mul i32 %10, %7
;   +  %12 = mul nuw nsw i32 %8, %5
;   +  %13 = add i32 %11, %12
;   +  %14 = add i32 %13, %9
;   +  %15 = getelementptr inbounds [1024 x i8], ptr addrspace(3) @f.a, i32 0, i32 %14
;   +  store i8 0, ptr addrspace(3) %15, align 2
;      ret void
;    }
;
; To reproduce: opt-22 -mcpu=gfx900 -passes=amdgpu-promote-alloca -S %s

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @f() {
  %a = alloca i8, align 8, addrspace(5)
  store i8 0, ptr addrspace(5) %a, align 2
  ret void
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
;| target triple = "amdgcn-amd-amdhsa"
;|
;| @f.a = internal unnamed_addr addrspace(3) global [1024 x i8] poison, align 8
;|
;| define amdgpu_kernel void @f() {
;|   %1 = call noalias nonnull dereferenceable(64) ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
;|   %2 = getelementptr inbounds i32, ptr addrspace(4) %1, i64 1
;|   %3 = load i32, ptr addrspace(4) %2, align 4, !invariant.load !0
;|   %4 = getelementptr inbounds i32, ptr addrspace(4) %1, i64 2
;|   %5 = load i32, ptr addrspace(4) %4, align 4, !range !1, !invariant.load !0
;|   %6 = lshr i32 %3, 16
;|   %7 = call range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x()
;|   %8 = call range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.y()
;|   %9 = call range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.z()
;|   %10 = mul nuw nsw i32 %6, %5
;|   %11 = mul i32 %10, %7
;|   %12 = mul nuw nsw i32 %8, %5
;|   %13 = add i32 %11, %12
;|   %14 = add i32 %13, %9
;|   %15 = getelementptr inbounds [1024 x i8], ptr addrspace(3) @f.a, i32 0, i32 %14
;|   store i8 0, ptr addrspace(3) %15, align 2
;|   ret void
;| }
;|
;| declare noundef nonnull align 4 ptr addrspace(4) @llvm.amdgcn.dispatch.ptr() nocallback nofree nosync nounwind speculatable willreturn memory(none)
;|
;| declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.x() nocallback nofree nosync nounwind speculatable willreturn memory(none)
;|
;| declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.y() nocallback nofree nosync nounwind speculatable willreturn memory(none)
;|
;| declare noundef range(i32 0, 1024) i32 @llvm.amdgcn.workitem.id.z() nocallback nofree nosync nounwind speculatable willreturn memory(none)
;|
;| !0 = !{}
;| !1 = !{i32 0, i32 1025}
