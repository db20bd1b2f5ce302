; RUN: opt-22 -mcpu=gfx900 -passes=amdgpu-lower-module-lds -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "amdgpu-lower-module-lds"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[["buffer0+0"]],"buffers":[{"space":1,"align":16,"contents":{"bytes":"0000000000000000"}}],"launch":{"group":[1,1,1],"groups":[1,1,1]}}
; arguments: ["ptr buffer0"]
; before: "returns"
; after: "is undefined: branch on poison"
; difference: {"kind":"undefined-behavior","rule":"branch-on-poison"}
;
; `amdgpu-lower-module-lds` (LLVM 22) makes @f undefined: branch on poison.
;
;   input     @f(ptr buffer0)
;             in 1x1x1 groups of 1x1x1 work-items
;             buffer0 in address space 1 = 8 zero bytes
;   before    returns
;             at `ret void`
;   after     is undefined: branch on poison
;             at `%call = call <8 x i8> @llvm.masked.gather.v8i8.v8p1(<8 x ptr addrspace(1)> zeroinitializer, <8 x i1> %load, <8 x i8> zeroinitializer)`
;
;   -@g = addrspace(3) global i8 undef
;   -@g2 = addrspace(3) global i8 poison
;   -define amdgpu_kernel void @f(ptr %p) {
;   -  store i8 0, ptr addrspace(3) @g, align 1
;   -  %sel = select i1 false, ptr null, ptr addrspacecast (ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @g, i32 10) to ptr)
;   +@llvm.amdgcn.kernel.f.lds = internal addrspace(3) global %llvm.amdgcn.kernel.f.lds.t poison, align 1, !absolute_symbol !0
;   +define amdgpu_kernel void @f(ptr %p) "amdgpu-lds-size"="2" {
;   +  store i8 0, ptr addrspace(3) @llvm.amdgcn.kernel.f.lds, align 1, !alias.scope !0, !noalias !1
;   +  %1 = getelementptr i8, ptr addrspace(3) @llvm.amdgcn.kernel.f.lds, i32 10
;   +  %2 = addrspacecast ptr addrspace(3) %1 to ptr
;   +  %sel = select i1 false, ptr null, ptr %2
;      %gep = getelementptr i8, ptr %sel, i64 -10
;      %cast = addrspacecast ptr %gep to ptr addrspace(3)
;   -  call void @llvm.memcpy.p3.p3.i64(ptr addrspace(3) @g2, ptr addrspace(3) %cast, i64 1, i1 false)
;   -  %load = load <8 x i1>, ptr addrspace(3) @g2, align 1
;   +  call void @llvm.memcpy.p3.p3.i64(ptr addrspace(3) getelementptr inbounds (%llvm.amdgcn.kernel.f.lds.t, ptr addrspace(3) @llvm.amdgcn.kernel.f.lds, i32 0, i32 1), ptr addrspace(3) %cast, i64 1, i1 false), !alias.scope !1, !noalias !0
;   +  %load = load <8 x i1>, ptr addrspace(3) getelementptr inbounds (%llvm.amdgcn.kernel.f.lds.t, ptr addrspace(3) @llvm.amdgcn.kernel.f.lds, i32 0, i32 1), align 1, !alias.scope !1, !noalias !0
;      %call = call <8 x i8> @llvm.masked.gather.v8i8.v8p1(<8 x ptr addrspace(1)> zeroinitializer, <8 x i1> %load, <8 x i8> zeroinitializer)
;      store <8 x i8> %call, ptr %p, align 8
;      ret void
;    }
;
; To reproduce: opt-22 -mcpu=gfx900 -passes=amdgpu-lower-module-lds -S %s

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

@g = addrspace(3) global i8 undef
@g2 = addrspace(3) global i8 poison

define amdgpu_kernel void @f(ptr %p) {
  store i8 0, ptr addrspace(3) @g, align 1
  %sel = select i1 false, ptr null, ptr addrspacecast (ptr addrspace(3) getelementptr (i8, ptr addrspace(3) @g, i32 10) to ptr)
  %gep = getelementptr i8, ptr %sel, i64 -10
  %cast = addrspacecast ptr %gep to ptr addrspace(3)
  call void @llvm.memcpy.p3.p3.i64(ptr addrspace(3) @g2, ptr addrspace(3) %cast, i64 1, i1 false)
  %load = load <8 x i1>, ptr addrspace(3) @g2, align 1
  %call = call <8 x i8> @llvm.masked.gather.v8i8.v8p1(<8 x ptr addrspace(1)> zeroinitializer, <8 x i1> %load, <8 x i8> zeroinitializer)
  store <8 x i8> %call, ptr %p, align 8
  ret void
}

declare void @llvm.memcpy.p3.p3.i64(ptr addrspace(3), ptr addrspace(3), i64, i1)

declare <8 x i8> @llvm.masked.gather.v8i8.v8p1(<8 x ptr addrspace(1)>, <8 x i1>, <8 x i8>)

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
;| target triple = "amdgcn-amd-amdhsa"
;|
;| %llvm.amdgcn.kernel.f.lds.t = type { i8, i8 }
;|
;| @llvm.amdgcn.kernel.f.lds = internal addrspace(3) global %llvm.amdgcn.kernel.f.lds.t poison, align 1, !absolute_symbol !0
;|
;| define amdgpu_kernel void @f(ptr %p) #0 {
;|   store i8 0, ptr addrspace(3) @llvm.amdgcn.kernel.f.lds, align 1, !alias.scope !1, !noalias !2
;|   %1 = getelementptr i8, ptr addrspace(3) @llvm.amdgcn.kernel.f.lds, i32 10
;|   %2 = addrspacecast ptr addrspace(3) %1 to ptr
;|   %sel = select i1 false, ptr null, ptr %2
;|   %gep = getelementptr i8, ptr %sel, i64 -10
;|   %cast = addrspacecast ptr %gep to ptr addrspace(3)
;|   call void @llvm.memcpy.p3.p3.i64(ptr addrspace(3) getelementptr inbounds (%llvm.amdgcn.kernel.f.lds.t, ptr addrspace(3) @llvm.amdgcn.kernel.f.lds, i32 0, i32 1), ptr addrspace(3) %cast, i64 1, i1 false), !alias.scope !2, !noalias !1
;|   %load = load <8 x i1>, ptr addrspace(3) getelementptr inbounds (%llvm.amdgcn.kernel.f.lds.t, ptr addrspace(3) @llvm.amdgcn.kernel.f.lds, i32 0, i32 1), align 1, !alias.scope !2, !noalias !1
;|   %call = call <8 x i8> @llvm.masked.gather.v8i8.v8p1(<8 x ptr addrspace(1)> zeroinitializer, <8 x i1> %load, <8 x i8> zeroinitializer)
;|   store <8 x i8> %call, ptr %p, align 8
;|   ret void
;| }
;|
;| declare void @llvm.memcpy.p3.p3.i64(ptr addrspace(3) noalias writeonly captures(none), ptr addrspace(3) noalias readonly captures(none), i64, i1 immarg) nocallback nofree nounwind willreturn memory(argmem: readwrite)
;|
;| declare <8 x i8> @llvm.masked.gather.v8i8.v8p1(<8 x ptr addrspace(1)>, <8 x i1>, <8 x i8>) nocallback nofree nosync nounwind willreturn memory(read)
;|
;| attributes #0 = { "amdgpu-lds-size"="2" }
;|
;| !0 = !{i32 0, i32 1}
;| !1 = !{!3}
;| !2 = !{!4}
;| !3 = distinct !{!3, !5}
;| !4 = distinct !{!4, !5}
;| !5 = distinct !{!5}
