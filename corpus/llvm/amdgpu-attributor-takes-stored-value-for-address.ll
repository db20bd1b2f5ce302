; RUN: opt-22 -mcpu=gfx900 -passes=amdgpu-attributor -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "amdgpu-attributor"
; fails: [22]
; rules: 22
; function: "f"
; input: {"args":[["buffer0+0"]],"buffers":[{"space":1,"align":16,"contents":{"bytes":"0000000000000000"}}]}
; arguments: ["ptr buffer0"]
; before: "returns"
; after: "is undefined: violation of `!noalias.addrspace`"
; difference: {"kind":"undefined-behavior","rule":"foreign-space"}
;
; `amdgpu-attributor` (LLVM 22) makes @f undefined: violation of `!noalias.addrspace`.
;
;   input     @f(ptr buffer0)
;             buffer0 in address space 1 = 8 zero bytes
;   before    returns
;             at `ret void`
;   after     is undefined: violation of `!noalias.addrspace`
;             at `store ptr addrspacecast (ptr addrspace(3) @g to ptr), ptr %p, align 8, !noalias.addrspace !0`
;
;    @g = addrspace(3) global i8 0
;   -define void @f(ptr %p) {
;   -  store ptr addrspacecast (ptr addrspace(3) @g to ptr), ptr %p, align 8
;   -  store i8 0, ptr addrspacecast (ptr addrspace(3) @g to ptr), align 1
;   +define void @f(ptr %p) "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "uniform-work-group-size"="false" {
;   +  store ptr addrspacecast (ptr addrspace(3) @g to ptr), ptr %p, align 8, !noalias.addrspace !0
;   +  store i8 0, ptr addrspace(3) @g, align 1, !noalias.addrspace !0
;      ret void
;    }
;
; To reproduce: opt-22 -mcpu=gfx900 -passes=amdgpu-attributor -S %s

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

@g = addrspace(3) global i8 0

define void @f(ptr %p) {
  store ptr addrspacecast (ptr addrspace(3) @g to ptr), ptr %p, align 8
  store i8 0, ptr addrspacecast (ptr addrspace(3) @g to ptr), align 1
  ret void
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
;| target triple = "amdgcn-amd-amdhsa"
;|
;| @g = addrspace(3) global i8 0
;|
;| define void @f(ptr %p) #0 {
;|   store ptr addrspacecast (ptr addrspace(3) @g to ptr), ptr %p, align 8, !noalias.addrspace !0
;|   store i8 0, ptr addrspace(3) @g, align 1, !noalias.addrspace !0
;|   ret void
;| }
;|
;| attributes #0 = { "amdgpu-no-cluster-id-x" "amdgpu-no-cluster-id-y" "amdgpu-no-cluster-id-z" "amdgpu-no-completion-action" "amdgpu-no-default-queue" "amdgpu-no-dispatch-id" "amdgpu-no-dispatch-ptr" "amdgpu-no-flat-scratch-init" "amdgpu-no-heap-ptr" "amdgpu-no-hostcall-ptr" "amdgpu-no-lds-kernel-id" "amdgpu-no-multigrid-sync-arg" "amdgpu-no-queue-ptr" "amdgpu-no-workgroup-id-x" "amdgpu-no-workgroup-id-y" "amdgpu-no-workgroup-id-z" "amdgpu-no-workitem-id-x" "amdgpu-no-workitem-id-y" "amdgpu-no-workitem-id-z" "uniform-work-group-size"="false" }
;|
;| !0 = !{i32 1, i32 3, i32 4, i32 10}
