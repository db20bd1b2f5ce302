; RUN: opt-22 -mcpu=gfx900 -passes=amdgpu-lower-kernel-arguments -S %s
; END.
; miscomp-case: 1
; kind: "invalid-ir"
; subject: "LLVM 22"
; passes: "amdgpu-lower-kernel-arguments"
; fails: [22]
; rules: 22
; message: "Range types must match instruction type!\n  %1 = load i32, ptr addrspace(4) %x.kernarg.offset.align.down, align 16, !range !0, !invariant.load !1"
;
; `amdgpu-lower-kernel-arguments` (LLVM 22) gives invalid IR.
;
;   Range types must match instruction type!
;     %1 = load i32, ptr addrspace(4) %x.kernarg.offset.align.down, align 16, !range !0, !invariant.load !1
;
;    define amdgpu_kernel void @f(i8 range(i8 0, 32) %x) {
;   -  store i8 %x, ptr addrspace(1) null, align 1
;   +  %f.kernarg.segment = call nonnull align 16 dereferenceable(264) ptr addrspace(4) @llvm.amdgcn.kernarg.segment.ptr()
;   +  %x.kernarg.offset.align.down = getelementptr inbounds i8, ptr addrspace(4) %f.kernarg.segment, i64 0
;   +  %1 = load i32, ptr addrspace(4) %x.kernarg.offset.align.down, align 16, !range !0, !invariant.load !1
;   +  %2 = trunc i32 %1 to i8
;   +  store i8 %2, ptr addrspace(1) null, align 1
;      ret void
;    }
;
; To reproduce: opt-22 -mcpu=gfx900 -passes=amdgpu-lower-kernel-arguments -S %s

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

define amdgpu_kernel void @f(i8 range(i8 0, 32) %x) {
  store i8 %x, ptr addrspace(1) null, align 1
  ret void
}

; What the subject made of it:
;| ; ModuleID = '<stdin>'
;| source_filename = "<stdin>"
;| target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
;| target triple = "amdgcn-amd-amdhsa"
;|
;| define amdgpu_kernel void @f(i8 range(i8 0, 32) %x) {
;|   %f.kernarg.segment = call nonnull align 16 dereferenceable(264) ptr addrspace(4) @llvm.amdgcn.kernarg.segment.ptr()
;|   %x.kernarg.offset.align.down = getelementptr inbounds i8, ptr addrspace(4) %f.kernarg.segment, i64 0
;|   %1 = load i32, ptr addrspace(4) %x.kernarg.offset.align.down, align 16, !range !0, !invariant.load !1
;|   %2 = trunc i32 %1 to i8
;|   store i8 %2, ptr addrspace(1) null, align 1
;|   ret void
;| }
;|
;| ; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
;| declare noundef align 4 ptr addrspace(4) @llvm.amdgcn.kernarg.segment.ptr() #0
;|
;| attributes #0 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
;|
;| !0 = !{i8 0, i8 32}
;| !1 = !{}
