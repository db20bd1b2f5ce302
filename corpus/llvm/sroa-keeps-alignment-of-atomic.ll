; RUN: opt-22 -passes=sroa -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "sroa"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[]}
; arguments: []
; before: "makes a volatile write of 1 bytes in a local"
; after: "is undefined: misaligned access: bytes 3..4 of %a.sroa.0, which has 4"
; difference: {"kind":"undefined-behavior","rule":"misaligned"}
;
; `sroa` (LLVM 22) makes @f undefined: misaligned access.
;
;   input     @f()
;   before    makes a volatile write of 1 bytes in a local
;             at `store atomic volatile i8 0, ptr %gep release, align 8`
;   after     is undefined: misaligned access: bytes 3..4 of %a.sroa.0, which has 4
;             at `store atomic volatile i8 0, ptr %a.sroa.0.3.gep.sroa_idx release, align 8`
;
;    define void @f() {
;   -  %a = alloca [9 x i8], align 32
;   -  %gep = getelementptr i8, ptr %a, i64 8
;   -  store atomic volatile i8 0, ptr %gep release, align 8
;   -  %gep2 = getelementptr i8, ptr %a, i64 5
;   -  store volatile i32 0, ptr %gep2, align 1
;   +  %a.sroa.0 = alloca i32, align 4
;   +  %a.sroa.0.3.gep.sroa_idx = getelementptr inbounds i8, ptr %a.sroa.0, i64 3
;   +  store atomic volatile i8 0, ptr %a.sroa.0.3.gep.sroa_idx release, align 8
;   +  store volatile i32 0, ptr %a.sroa.0, align 4
;      ret void
;    }
;
; To reproduce: opt-22 -passes=sroa -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f() {
  %a = alloca [9 x i8], align 32
  %gep = getelementptr i8, ptr %a, i64 8
  store atomic volatile i8 0, ptr %gep release, align 8
  %gep2 = getelementptr i8, ptr %a, i64 5
  store volatile i32 0, ptr %gep2, align 1
  ret void
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| define void @f() {
;|   %a.sroa.0 = alloca i32, align 4
;|   %a.sroa.0.3.gep.sroa_idx = getelementptr inbounds i8, ptr %a.sroa.0, i64 3
;|   store atomic volatile i8 0, ptr %a.sroa.0.3.gep.sroa_idx release, align 8
;|   store volatile i32 0, ptr %a.sroa.0, align 4
;|   ret void
;| }
