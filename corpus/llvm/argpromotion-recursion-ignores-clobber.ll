; RUN: opt-22 -passes=argpromotion -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "argpromotion"
; fails: [19,22]
; skip: [14]
; rules: 22
; function: "f"
; input: {"args":[["buffer0+0"]],"buffers":[{"align":16,"contents":{"bytes":"00"}}],"world":1244643482}
; arguments: ["ptr buffer0"]
; before: "calls @report3 with argument 0 = 5"
; after: "calls @report3 with argument 0 = 0"
; difference: {"kind":"argument","callee":"@report3","index":0,"fault":"value"}
;
; `argpromotion` (LLVM 22) makes @f pass a wrong value as argument 0 of @report3.
;
;   input     @f(ptr buffer0)
;             outside functions act on seed 1244643482
;             buffer0 = 1 zero byte
;   before    calls @report3 with argument 0 = 5
;             at `call void @report3(i8 %load)` in @f2
;   after     calls @report3 with argument 0 = 0
;             at `call void @report3(i8 %p.0.val)` in @f2
;
;    define void @f(ptr %p) {
;   -  call void @f2(ptr %p)
;   +  %p.val = load i8, ptr %p, align 1
;   +  call void @f2(i8 %p.val)
;      ret void
;    }
;   -define internal void @f2(ptr %p) {
;   -  %load = load i8, ptr %p, align 1
;   -  call void @report3(i8 %load)
;   -  call void @f2(ptr %p)
;   +define internal void @f2(i8 %p.0.val) {
;   +  call void @report3(i8 %p.0.val)
;   +  call void @f2(i8 %p.0.val)
;      ret void
;    }
;
; To reproduce: opt-22 -passes=argpromotion -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %p) {
  call void @f2(ptr %p)
  ret void
}

define internal void @f2(ptr %p) {
  %load = load i8, ptr %p, align 1
  call void @report3(i8 %load)
  call void @f2(ptr %p)
  ret void
}

declare void @report3(i8)

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| define void @f(ptr %p) {
;|   %p.val = load i8, ptr %p, align 1
;|   call void @f2(i8 %p.val)
;|   ret void
;| }
;|
;| define internal void @f2(i8 %p.0.val) {
;|   call void @report3(i8 %p.0.val)
;|   call void @f2(i8 %p.0.val)
;|   ret void
;| }
;|
;| declare void @report3(i8)
