; RUN: opt-22 -mcpu=gfx900 -passes=infer-address-spaces -S %s
; END.
; miscomp-case: 1
; kind: "invalid-ir"
; subject: "LLVM 22"
; passes: "infer-address-spaces"
; fails: [22]
; rules: 22
; message: "Operand is null\n  %sel = select i1 false, <null operand!>, ptr addrspace(1) null"
;
; `infer-address-spaces` (LLVM 22) gives invalid IR.
;
;   Operand is null
;     %sel = select i1 false, <null operand!>, ptr addrspace(1) null
;
;    define ptr @f() {
;   -  %gep = getelementptr i8, ptr null, i8 0
;   -  %cast = addrspacecast ptr addrspace(1) null to ptr
;   -  %sel = select i1 false, ptr %gep, ptr %cast
;   -  ret ptr %sel
;   +  %sel = select i1 false, <null operand!>, ptr addrspace(1) null
;   +  %1 = addrspacecast ptr addrspace(1) %sel to ptr
;   +  ret ptr %1
;    }
;
; To reproduce: opt-22 -mcpu=gfx900 -passes=infer-address-spaces -S %s

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

define ptr @f() {
  %gep = getelementptr i8, ptr null, i8 0
  %cast = addrspacecast ptr addrspace(1) null to ptr
  %sel = select i1 false, ptr %gep, ptr %cast
  ret ptr %sel
}

; What the subject made of it:
;| ; ModuleID = '<stdin>'
;| source_filename = "<stdin>"
;| target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
;| target triple = "amdgcn-amd-amdhsa"
;|
;| define ptr @f() {
;|   %sel = select i1 false, <null operand!>, ptr addrspace(1) null
;|   %1 = addrspacecast ptr addrspace(1) %sel to ptr
;|   ret ptr %1
;| }
