; RUN: opt-22 -mcpu=gfx900 -passes=amdgpu-late-codegenprepare -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "amdgpu-late-codegenprepare"
; fails: [19,22]
; rules: 22
; function: "f"
; input: {"args":[["0"]]}
; arguments: ["i1 false"]
; before: "returns <1 x i8> <i8 0>"
; after: "returns <1 x i8> <i8 poison>"
; difference: {"kind":"return-value","fault":"poison"}
;
; `amdgpu-late-codegenprepare` (LLVM 22) makes @f return poison.
;
;   input     @f(i1 false)
;   before    returns <1 x i8> <i8 0>
;             at `ret <1 x i8> %add2`
;   after     returns <1 x i8> <i8 poison>
;             at `ret <1 x i8> %add2`
;   differs   first in %add2, which was 0 and is poison
;
;    define <1 x i8> @f(i1 %c) {
;    entry:
;      %add = add <1 x i8> zeroinitializer, zeroinitializer
;   +  %0 = shufflevector <1 x i8> %add, <1 x i8> poison, <4 x i32> <i32 0, i32 1, i32 1, i32 1>
;   +  %add.bc = bitcast <4 x i8> %0 to i32
;      br i1 %c, label %bb2, label %bb1
;    bb1:
;      br label %bb2
;    bb2:
;   -  %add2 = add <1 x i8> zeroinitializer, %add
;   +  %1 = trunc i32 %add.bc to i8
;   +  %2 = bitcast i8 %1 to <1 x i8>
;   +  %add2 = add <1 x i8> zeroinitializer, %2
;      ret <1 x i8> %add2
;    }
;
; To reproduce: opt-22 -mcpu=gfx900 -passes=amdgpu-late-codegenprepare -S %s

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

define <1 x i8> @f(i1 %c) {
entry:
  %add = add <1 x i8> zeroinitializer, zeroinitializer
  br i1 %c, label %bb2, label %bb1

bb1:
  br label %bb2

bb2:
  %add2 = add <1 x i8> zeroinitializer, %add
  ret <1 x i8> %add2
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
;| target triple = "amdgcn-amd-amdhsa"
;|
;| define <1 x i8> @f(i1 %c) {
;| entry:
;|   %add = add <1 x i8> zeroinitializer, zeroinitializer
;|   %0 = shufflevector <1 x i8> %add, <1 x i8> poison, <4 x i32> <i32 0, i32 1, i32 1, i32 1>
;|   %add.bc = bitcast <4 x i8> %0 to i32
;|   br i1 %c, label %bb2, label %bb1
;|
;| bb1:
;|   br label %bb2
;|
;| bb2:
;|   %1 = trunc i32 %add.bc to i8
;|   %2 = bitcast i8 %1 to <1 x i8>
;|   %add2 = add <1 x i8> zeroinitializer, %2
;|   ret <1 x i8> %add2
;| }
