; RUN: opt-22 -mcpu=gfx900 -passes=infer-address-spaces -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "infer-address-spaces"
; fails: [19,22]
; rules: 22
; function: "f"
; input: {"args":[["-1"]]}
; arguments: ["ptr addrspace(5) null"]
; before: "returns ptr 0x1"
; after: "returns ptr 0x2000000000000"
; difference: {"kind":"return-value","fault":"value"}
;
; `infer-address-spaces` (LLVM 22) makes @f return a wrong value.
;
;   input     @f(ptr addrspace(5) null)
;   before    returns ptr 0x1
;             at `ret ptr %gep`
;   after     returns ptr 0x2000000000000
;             at `ret ptr %1`
;
;    define ptr @f(ptr addrspace(5) %p) {
;   -  %cast = addrspacecast ptr addrspace(5) %p to ptr
;   -  %gep = getelementptr i8, ptr %cast, i64 1
;   -  ret ptr %gep
;   +  %gep = getelementptr i8, ptr addrspace(5) %p, i64 1
;   +  %1 = addrspacecast ptr addrspace(5) %gep to ptr
;   +  ret ptr %1
;    }
;
; To reproduce: opt-22 -mcpu=gfx900 -passes=infer-address-spaces -S %s

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

define ptr @f(ptr addrspace(5) %p) {
  %cast = addrspacecast ptr addrspace(5) %p to ptr
  %gep = getelementptr i8, ptr %cast, i64 1
  ret ptr %gep
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
;| target triple = "amdgcn-amd-amdhsa"
;|
;| define ptr @f(ptr addrspace(5) %p) {
;|   %gep = getelementptr i8, ptr addrspace(5) %p, i64 1
;|   %1 = addrspacecast ptr addrspace(5) %gep to ptr
;|   ret ptr %1
;| }
