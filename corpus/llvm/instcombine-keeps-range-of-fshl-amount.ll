; RUN: opt-22 -mcpu=gfx900 -passes='instcombine<no-verify-fixpoint>' -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "instcombine"
; fails: [19,22]
; rules: 22
; function: "f"
; input: {"args":[["0"]]}
; arguments: ["i8 0"]
; before: "returns i8 0"
; after: "returns i8 poison"
; difference: {"kind":"return-value","fault":"poison"}
;
; `instcombine` (LLVM 22) makes @f return poison.
;
;   input     @f(i8 0)
;   before    returns i8 0
;             at `ret i8 %call`
;   after     returns i8 poison
;             at `ret i8 %call`
;   differs   first in %add, which was -1 and is 7
;
;    define i8 @f(i8 %x) {
;   -  %add = add i8 %x, -1
;   +  %add = add i8 %x, 7
;      %call = call i8 @llvm.fshl.i8(i8 0, i8 1, i8 range(i8 8, 0) %add)
;      ret i8 %call
;    }
;
; To reproduce: opt-22 -mcpu=gfx900 -passes='instcombine<no-verify-fixpoint>' -S %s

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

define i8 @f(i8 %x) {
  %add = add i8 %x, -1
  %call = call i8 @llvm.fshl.i8(i8 0, i8 1, i8 range(i8 8, 0) %add)
  ret i8 %call
}

declare i8 @llvm.fshl.i8(i8, i8, i8)

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
;| target triple = "amdgcn-amd-amdhsa"
;|
;| define i8 @f(i8 %x) {
;|   %add = add i8 %x, 7
;|   %call = call i8 @llvm.fshl.i8(i8 0, i8 1, i8 range(i8 8, 0) %add)
;|   ret i8 %call
;| }
;|
;| declare i8 @llvm.fshl.i8(i8, i8, i8) nocallback nocreateundeforpoison nofree nosync nounwind speculatable willreturn memory(none)
