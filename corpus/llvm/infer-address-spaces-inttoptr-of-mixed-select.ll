; RUN: opt-22 -mcpu=sm_70 -passes=infer-address-spaces -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "infer-address-spaces"
; fails: [22]
; rules: 22
; function: "f"
; input: {"args":[]}
; arguments: []
; before: "returns"
; after: "is undefined: access through a pointer to no object"
; difference: {"kind":"undefined-behavior","rule":"wild-access"}
;
; `infer-address-spaces` (LLVM 22) makes @f undefined: access through a pointer to no object.
;
;   input     @f()
;   before    returns
;             at `ret void`
;   after     is undefined: access through a pointer to no object
;             at `store i8 0, ptr addrspace(1) %inttoptr, align 1`
;   differs   first in %inttoptr, which was @g and is poison
;
;    @g = addrspace(3) global i8 0
;    define void @f() {
;      %sel = select i1 false, ptr addrspacecast (ptr addrspace(1) null to ptr), ptr addrspacecast (ptr addrspace(3) @g to ptr)
;      %sel2 = select i1 false, ptr null, ptr %sel
;   -  %ptrtoint = ptrtoint ptr %sel2 to i64
;   -  %inttoptr = inttoptr i64 %ptrtoint to ptr
;   -  store i8 0, ptr %inttoptr, align 1
;   -  store i8 0, ptr addrspacecast (ptr addrspace(3) @g to ptr), align 1
;   +  %inttoptr = addrspacecast ptr %sel2 to ptr addrspace(1)
;   +  store i8 0, ptr addrspace(1) %inttoptr, align 1
;   +  store i8 0, ptr addrspace(3) @g, align 1
;      ret void
;    }
;
; To reproduce: opt-22 -mcpu=sm_70 -passes=infer-address-spaces -S %s

target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@g = addrspace(3) global i8 0

define void @f() {
  %sel = select i1 false, ptr addrspacecast (ptr addrspace(1) null to ptr), ptr addrspacecast (ptr addrspace(3) @g to ptr)
  %sel2 = select i1 false, ptr null, ptr %sel
  %ptrtoint = ptrtoint ptr %sel2 to i64
  %inttoptr = inttoptr i64 %ptrtoint to ptr
  store i8 0, ptr %inttoptr, align 1
  store i8 0, ptr addrspacecast (ptr addrspace(3) @g to ptr), align 1
  ret void
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
;| target triple = "nvptx64-nvidia-cuda"
;|
;| @g = addrspace(3) global i8 0
;|
;| define void @f() {
;|   %sel = select i1 false, ptr addrspacecast (ptr addrspace(1) null to ptr), ptr addrspacecast (ptr addrspace(3) @g to ptr)
;|   %sel2 = select i1 false, ptr null, ptr %sel
;|   %inttoptr = addrspacecast ptr %sel2 to ptr addrspace(1)
;|   store i8 0, ptr addrspace(1) %inttoptr, align 1
;|   store i8 0, ptr addrspace(3) @g, align 1
;|   ret void
;| }
