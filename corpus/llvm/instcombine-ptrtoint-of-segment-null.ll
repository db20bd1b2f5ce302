; RUN: opt-22 -mcpu=gfx900 -passes='instcombine<no-verify-fixpoint>' -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "instcombine"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[]}
; arguments: []
; before: "returns i8 0"
; after: "returns i8 1"
; difference: {"kind":"return-value","fault":"value"}
;
; `instcombine` (LLVM 22) makes @f return a wrong value.
;
;   input     @f()
;   before    returns i8 0
;             at `ret i8 %ptrtoint`
;   after     returns i8 1
;             at `ret i8 1`
;
;    define i8 @f() {
;   -  %gep = getelementptr i8, ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3)), i32 1
;   -  %ptrtoint = ptrtoint ptr addrspace(3) %gep to i8
;   -  ret i8 %ptrtoint
;   +  ret i8 1
;    }
;
; To reproduce: opt-22 -mcpu=gfx900 -passes='instcombine<no-verify-fixpoint>' -S %s

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

define i8 @f() {
  %gep = getelementptr i8, ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3)), i32 1
  %ptrtoint = ptrtoint ptr addrspace(3) %gep to i8
  ret i8 %ptrtoint
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
;| target triple = "amdgcn-amd-amdhsa"
;|
;| define i8 @f() {
;|   ret i8 1
;| }
