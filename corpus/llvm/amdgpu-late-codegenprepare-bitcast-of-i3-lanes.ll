; RUN: opt-22 -mcpu=gfx900 -passes=amdgpu-late-codegenprepare -S %s
; END.
; miscomp-case: 1
; kind: "invalid-ir"
; subject: "LLVM 22"
; passes: "amdgpu-late-codegenprepare"
; fails: [19,22]
; rules: 22
; message: "Invalid bitcast\n  %load.bc = bitcast <10 x i3> %0 to i32"
;
; `amdgpu-late-codegenprepare` (LLVM 22) gives invalid IR.
;
;   Invalid bitcast
;     %load.bc = bitcast <10 x i3> %0 to i32
;
;    define void @f(i1 %c) {
;    entry:
;      %load = load <1 x i3>, ptr addrspace(5) null, align 1
;   +  %0 = shufflevector <1 x i3> %load, <1 x i3> poison, <10 x i32> <i32 0, i32 1, i32 1, i32 1, i32 1, i32 1, i32 1, i32 1, i32 1, i32 1>
;   +  %load.bc = bitcast <10 x i3> %0 to i32
;      br i1 %c, label %bb2, label %bb1
;    bb1:
;      ret void
;    bb2:
;   -  store <1 x i3> %load, ptr addrspace(1) null, align 1
;   +  %1 = trunc i32 %load.bc to i3
;   +  %2 = bitcast i3 %1 to <1 x i3>
;   +  store <1 x i3> %2, ptr addrspace(1) null, align 1
;      ret void
;    }
;
; To reproduce: opt-22 -mcpu=gfx900 -passes=amdgpu-late-codegenprepare -S %s

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

define void @f(i1 %c) {
entry:
  %load = load <1 x i3>, ptr addrspace(5) null, align 1
  br i1 %c, label %bb2, label %bb1

bb1:
  ret void

bb2:
  store <1 x i3> %load, ptr addrspace(1) null, align 1
  ret void
}

; What the subject made of it:
;| ; ModuleID = '<stdin>'
;| source_filename = "<stdin>"
;| target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
;| target triple = "amdgcn-amd-amdhsa"
;|
;| define void @f(i1 %c) {
;| entry:
;|   %load = load <1 x i3>, ptr addrspace(5) null, align 1
;|   %0 = shufflevector <1 x i3> %load, <1 x i3> poison, <10 x i32> <i32 0, i32 1, i32 1, i32 1, i32 1, i32 1, i32 1, i32 1, i32 1, i32 1>
;|   %load.bc = bitcast <10 x i3> %0 to i32
;|   br i1 %c, label %bb2, label %bb1
;|
;| bb1:                                              ; preds = %entry
;|   ret void
;|
;| bb2:                                              ; preds = %entry
;|   %1 = trunc i32 %load.bc to i3
;|   %2 = bitcast i3 %1 to <1 x i3>
;|   store <1 x i3> %2, ptr addrspace(1) null, align 1
;|   ret void
;| }
