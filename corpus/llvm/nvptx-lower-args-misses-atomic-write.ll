; RUN: opt-22 -mcpu=sm_70 -passes=nvptx-lower-args -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "nvptx-lower-args"
; fails: [22]
; skip: [14]
; rules: 22
; function: "f"
; input: {"args":[["buffer0+0"],["buffer1+0"]],"buffers":[{"space":1,"align":64,"contents":{"bytes":"0100000000000000"}},{"space":1,"align":16,"contents":{"bytes":"00"}}],"launch":{"group":[1,1,1],"groups":[1,1,1]}}
; arguments: ["ptr buffer0","ptr buffer1"]
; before: "leaves 0x00 at buffer1+0"
; after: "leaves 0x01 at buffer1+0"
; difference: {"kind":"memory","object":"buffer1","space":1,"offset":0,"fault":"value","window":0,"before":["00"],"after":["01"]}
;
; `nvptx-lower-args` (LLVM 22) makes @f leave a wrong value at offset 0 of buffer1.
;
;   input     @f(ptr buffer0, ptr buffer1)
;             in 1x1x1 groups of 1x1x1 work-items
;             buffer0 in address space 1 = 01 00 00 00 00 00 00 00
;             buffer1 in address space 1 = 1 zero byte
;   before    leaves 0x00 at buffer1+0
;             at `store i8 %load, ptr %p2, align 1`
;   after     leaves 0x01 at buffer1+0
;             at `store i8 %load, ptr %p2, align 1`
;   differs   first in %load, which was 0 and is 1
;   memory    buffer1 in address space 1, from offset 0
;             before 00
;             after  01
;                    ^^
;
;    define ptx_kernel void @f(ptr byval(i64) align 16 %p, ptr %p2) {
;   +  %p.param = call align 16 ptr addrspace(101) @llvm.nvvm.internal.addrspace.wrap.p101.p0(ptr %p)
;   +  %p.param.gen = addrspacecast ptr addrspace(101) %p.param to ptr
;      %v = atomicrmw and ptr %p, i8 0 acq_rel, align 16
;   -  %load = load i8, ptr %p, align 1
;   +  %load = load i8, ptr addrspace(101) %p.param, align 1
;      store i8 %load, ptr %p2, align 1
;      ret void
;    }
;
; To reproduce: opt-22 -mcpu=sm_70 -passes=nvptx-lower-args -S %s

target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

define ptx_kernel void @f(ptr byval(i64) align 16 %p, ptr %p2) {
  %v = atomicrmw and ptr %p, i8 0 acq_rel, align 16
  %load = load i8, ptr %p, align 1
  store i8 %load, ptr %p2, align 1
  ret void
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
;| target triple = "nvptx64-nvidia-cuda"
;|
;| define ptx_kernel void @f(ptr byval(i64) align 16 %p, ptr %p2) {
;|   %p.param = call align 16 ptr addrspace(101) @llvm.nvvm.internal.addrspace.wrap.p101.p0(ptr %p)
;|   %p.param.gen = addrspacecast ptr addrspace(101) %p.param to ptr
;|   %v = atomicrmw and ptr %p, i8 0 acq_rel, align 16
;|   %load = load i8, ptr addrspace(101) %p.param, align 1
;|   store i8 %load, ptr %p2, align 1
;|   ret void
;| }
;|
;| declare noundef ptr addrspace(101) @llvm.nvvm.internal.addrspace.wrap.p101.p0(ptr noundef) nocallback nofree nosync nounwind speculatable willreturn memory(none)
