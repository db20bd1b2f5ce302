; RUN: opt-22 -mcpu=sm_70 -passes=nvptx-lower-args -S %s
; END.
; miscomp-case: 1
; kind: "invalid-ir"
; subject: "LLVM 22"
; passes: "nvptx-lower-args"
; fails: [22]
; skip: [14]
; rules: 22
; message: "AddrSpaceCast vector pointer number of elements mismatch\n  %gep1.gen = addrspacecast <1 x ptr addrspace(101)> %gep1 to ptr\nInvalid extractelement operands!\n  %v = extractelement ptr addrspace(101) %p2.param, i32 0"
;
; `nvptx-lower-args` (LLVM 22) gives invalid IR.
;
;   AddrSpaceCast vector pointer number of elements mismatch
;     %gep1.gen = addrspacecast <1 x ptr addrspace(101)> %gep1 to ptr
;   Invalid extractelement operands!
;     %v = extractelement ptr addrspace(101) %p2.param, i32 0
;
;   -define ptx_kernel void @f(ptr byval([6 x i64]) %p, ptr byval(<2 x i8>) %p2) {
;   -  %gep = getelementptr i64, ptr %p, <1 x i64> zeroinitializer
;   -  %v = extractelement <1 x ptr> %gep, i32 0
;   +define ptx_kernel void @f(ptr byval([6 x i64]) align 8 %p, ptr byval(<2 x i8>) align 2 %p2) {
;   +  %p2.param = call ptr addrspace(101) @llvm.nvvm.internal.addrspace.wrap.p101.p0(ptr %p2)
;   +  %p.param = call ptr addrspace(101) @llvm.nvvm.internal.addrspace.wrap.p101.p0(ptr %p)
;   +  %gep1 = getelementptr i64, ptr addrspace(101) %p.param, <1 x i64> zeroinitializer
;   +  %gep1.gen = addrspacecast <1 x ptr addrspace(101)> %gep1 to ptr
;   +  %v = extractelement ptr addrspace(101) %p2.param, i32 0
;      ret void
;    }
;
; To reproduce: opt-22 -mcpu=sm_70 -passes=nvptx-lower-args -S %s

target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @f(ptr byval([6 x i64]) %p, ptr byval(<2 x i8>) %p2) {
  %gep = getelementptr i64, ptr %p, <1 x i64> zeroinitializer
  %v = extractelement <1 x ptr> %gep, i32 0
  ret void
}

; What the subject made of it:
;| ; ModuleID = '<stdin>'
;| source_filename = "<stdin>"
;| target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
;| target triple = "nvptx64-nvidia-cuda"
;|
;| define ptx_kernel void @f(ptr byval([6 x i64]) align 8 %p, ptr byval(<2 x i8>) align 2 %p2) {
;|   %p2.param = call ptr addrspace(101) @llvm.nvvm.internal.addrspace.wrap.p101.p0(ptr %p2)
;|   %p.param = call ptr addrspace(101) @llvm.nvvm.internal.addrspace.wrap.p101.p0(ptr %p)
;|   %gep1 = getelementptr i64, ptr addrspace(101) %p.param, <1 x i64> zeroinitializer
;|   %gep1.gen = addrspacecast <1 x ptr addrspace(101)> %gep1 to ptr
;|   %v = extractelement ptr addrspace(101) %p2.param, i32 0
;|   ret void
;| }
;|
;| ; Function Attrs: nocallback nofree nosync nounwind speculatable willreturn memory(none)
;| declare noundef ptr addrspace(101) @llvm.nvvm.internal.addrspace.wrap.p101.p0(ptr noundef) #0
;|
;| attributes #0 = { nocallback nofree nosync nounwind speculatable willreturn memory(none) }
