; RUN: opt-22 -mcpu=gfx900 -passes=dse -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "dse"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[["buffer0+0"]],"buffers":[{"space":5,"align":16,"contents":{"bytes":"00000000"}}]}
; arguments: ["ptr buffer0"]
; before: "makes a volatile write of 1 bytes at 0x8000040"
; after: "returns"
; difference: {"kind":"effects"}
;
; `dse` (LLVM 22) changes the calls or volatile accesses of @f.
;
;   input     @f(ptr buffer0)
;             buffer0 in address space 5 = 4 zero bytes
;   before    makes a volatile write of 1 bytes at 0x8000040
;             at `store volatile i8 0, ptr %p, align 1`
;   after     returns
;             at `ret void`
;
;    define void @f(ptr %p) {
;      store i32 0, ptr %p, align 4
;   -  store volatile i8 0, ptr %p, align 1
;      ret void
;    }
;
; To reproduce: opt-22 -mcpu=gfx900 -passes=dse -S %s

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

define void @f(ptr %p) {
  store i32 0, ptr %p, align 4
  store volatile i8 0, ptr %p, align 1
  ret void
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
;| target triple = "amdgcn-amd-amdhsa"
;|
;| define void @f(ptr %p) {
;|   store i32 0, ptr %p, align 4
;|   ret void
;| }
