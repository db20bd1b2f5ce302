; RUN: opt-22 -passes='loop-mssa(licm)' -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "licm"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[["1"]]}
; arguments: ["i1 true"]
; before: "loops for ever"
; after: "is undefined: misaligned access: bytes 0..1 of %a, which has 1"
; difference: {"kind":"undefined-behavior","rule":"misaligned"}
;
; `licm` (LLVM 22) makes @f undefined: misaligned access.
;
;   input     @f(i1 true)
;   before    loops for ever
;   after     is undefined: misaligned access: bytes 0..1 of %a, which has 1
;             at `%load = load i8, ptr %a, align 8`
;
;    define void @f(i1 %c) {
;    entry:
;      %a = alloca i8, align 1
;   +  %load = load i8, ptr %a, align 8
;   +  store i8 %load, ptr null, align 1
;      br label %bb1
;    bb1:
;      br label %bb2
;    bb2:
;      br i1 %c, label %bb2, label %bb3
;    bb3:
;   -  %load = load i8, ptr %a, align 8
;   -  store i8 %load, ptr null, align 1
;      br label %bb1
;    }
;
; To reproduce: opt-22 -passes='loop-mssa(licm)' -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(i1 %c) {
entry:
  %a = alloca i8, align 1
  br label %bb1

bb1:
  br label %bb2

bb2:
  br i1 %c, label %bb2, label %bb3

bb3:
  %load = load i8, ptr %a, align 8
  store i8 %load, ptr null, align 1
  br label %bb1
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| define void @f(i1 %c) {
;| entry:
;|   %a = alloca i8, align 1
;|   %load = load i8, ptr %a, align 8
;|   store i8 %load, ptr null, align 1
;|   br label %bb1
;|
;| bb1:
;|   br label %bb2
;|
;| bb2:
;|   br i1 %c, label %bb2, label %bb3
;|
;| bb3:
;|   br label %bb1
;| }
