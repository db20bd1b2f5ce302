; RUN: opt-22 -mcpu=gfx900 -passes='instcombine<no-verify-fixpoint>' -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "instcombine"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[["buffer0+0"],["1"]],"buffers":[{"space":5,"align":16,"contents":{"bytes":"00"}}]}
; arguments: ["ptr addrspace(5) buffer0","i1 true"]
; before: "makes a volatile read of 1 bytes at 0x8000040"
; after: "calls @report39"
; difference: {"kind":"effects"}
;
; `instcombine` (LLVM 22) changes the calls or volatile accesses of @f.
;
;   input     @f(ptr addrspace(5) buffer0, i1 true)
;             buffer0 in address space 5 = 1 zero byte
;   before    makes a volatile read of 1 bytes at 0x8000040
;             at `%load2 = load volatile i8, ptr addrspace(5) %p, align 1`
;   after     calls @report39
;             at `call void @report39()`
;
;    define i8 @f(ptr addrspace(5) %p, i1 %c) {
;    entry:
;      br i1 %c, label %bb2, label %bb1
;    bb1:
;   -  %load = load volatile i8, ptr addrspace(5) null, align 1
;      br label %bb3
;    bb2:
;   -  %load2 = load volatile i8, ptr addrspace(5) %p, align 1
;      call void @report39()
;      br label %bb3
;    bb3:
;   -  %phi = phi i8 [ %load, %bb1 ], [ %load2, %bb2 ]
;   +  %phi.in = phi ptr addrspace(5) [ null, %bb1 ], [ %p, %bb2 ]
;   +  %phi = load volatile i8, ptr addrspace(5) %phi.in, align 1
;      ret i8 %phi
;    }
;
; To reproduce: opt-22 -mcpu=gfx900 -passes='instcombine<no-verify-fixpoint>' -S %s

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

declare void @report39() inaccessiblememonly

define i8 @f(ptr addrspace(5) %p, i1 %c) {
entry:
  br i1 %c, label %bb2, label %bb1

bb1:
  %load = load volatile i8, ptr addrspace(5) null, align 1
  br label %bb3

bb2:
  %load2 = load volatile i8, ptr addrspace(5) %p, align 1
  call void @report39()
  br label %bb3

bb3:
  %phi = phi i8 [ %load, %bb1 ], [ %load2, %bb2 ]
  ret i8 %phi
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
;| target triple = "amdgcn-amd-amdhsa"
;|
;| declare void @report39() memory(inaccessiblemem: readwrite)
;|
;| define i8 @f(ptr addrspace(5) %p, i1 %c) {
;| entry:
;|   br i1 %c, label %bb2, label %bb1
;|
;| bb1:
;|   br label %bb3
;|
;| bb2:
;|   call void @report39()
;|   br label %bb3
;|
;| bb3:
;|   %phi.in = phi ptr addrspace(5) [ null, %bb1 ], [ %p, %bb2 ]
;|   %phi = load volatile i8, ptr addrspace(5) %phi.in, align 1
;|   ret i8 %phi
;| }
