; RUN: opt-22 -mcpu=gfx900 -passes='instcombine<no-verify-fixpoint>' -S %s
; END.
; miscomp-case: 1
; kind: "invalid-ir"
; subject: "LLVM 22"
; passes: "instcombine"
; fails: [22]
; rules: 22
; message: "Instruction does not dominate all uses!\n  %.idx = shl nsw i64 %.c, 1\n  %2 = add nsw i64 %.idx, %1"
;
; `instcombine` (LLVM 22) gives invalid IR.
;
;   Instruction does not dominate all uses!
;     %.idx = shl nsw i64 %.c, 1
;     %2 = add nsw i64 %.idx, %1
;
;    @g = external addrspace(1) global i8
;    define i1 @f(i8 %x) {
;   -  %gep = getelementptr i8, ptr addrspace(1) @g, i64 1
;   -  %ptrtoint = ptrtoint ptr addrspace(1) @g to i8
;   -  %gep2 = getelementptr i16, ptr addrspace(1) @g, i8 %ptrtoint
;   -  %gep3 = getelementptr i8, ptr addrspace(1) %gep2, i8 %x
;   -  %cmp = icmp eq ptr addrspace(1) %gep3, %gep
;   +  %1 = sext i8 %x to i64
;   +  %2 = add nsw i64 %.idx, %1
;   +  %.c = sext i8 ptrtoint (ptr addrspace(1) @g to i8) to i64
;   +  %.idx = shl nsw i64 %.c, 1
;   +  %cmp = icmp eq i64 %2, 1
;      ret i1 %cmp
;    }
;
; To reproduce: opt-22 -mcpu=gfx900 -passes='instcombine<no-verify-fixpoint>' -S %s

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

@g = external addrspace(1) global i8

define i1 @f(i8 %x) {
  %gep = getelementptr i8, ptr addrspace(1) @g, i64 1
  %ptrtoint = ptrtoint ptr addrspace(1) @g to i8
  %gep2 = getelementptr i16, ptr addrspace(1) @g, i8 %ptrtoint
  %gep3 = getelementptr i8, ptr addrspace(1) %gep2, i8 %x
  %cmp = icmp eq ptr addrspace(1) %gep3, %gep
  ret i1 %cmp
}

; What the subject made of it:
;| ; ModuleID = '<stdin>'
;| source_filename = "<stdin>"
;| target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
;| target triple = "amdgcn-amd-amdhsa"
;|
;| @g = external addrspace(1) global i8
;|
;| define i1 @f(i8 %x) {
;|   %1 = sext i8 %x to i64
;|   %2 = add nsw i64 %.idx, %1
;|   %.c = sext i8 ptrtoint (ptr addrspace(1) @g to i8) to i64
;|   %.idx = shl nsw i64 %.c, 1
;|   %cmp = icmp eq i64 %2, 1
;|   ret i1 %cmp
;| }
