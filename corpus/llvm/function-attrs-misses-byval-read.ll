; RUN: opt-22 -passes=function-attrs -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "function-attrs"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[["buffer0+0"]],"buffers":[{"align":16,"contents":{"bytes":"00000000"}}]}
; arguments: ["ptr buffer0"]
; before: "returns"
; after: "is undefined: access that a memory attribute forbids: bytes 0..4 of buffer0, which has 4"
; difference: {"kind":"undefined-behavior","rule":"memory-attribute"}
;
; `function-attrs` (LLVM 22) makes @f undefined: access that a memory attribute forbids.
;
;   input     @f(ptr buffer0)
;             buffer0 = 4 zero bytes
;   before    returns
;             at `ret void`
;   after     is undefined: access that a memory attribute forbids: bytes 0..4 of buffer0, which has 4
;             at `call void @f2(ptr byval(i32) %p)`
;
;   -define void @f(ptr %p) {
;   +define void @f(ptr readnone captures(none) %p) mustprogress nofree norecurse nosync nounwind willreturn memory(none) {
;      call void @f2(ptr byval(i32) %p)
;      ret void
;    }
;   -define void @f2(ptr %p) {
;   +define void @f2(ptr readnone captures(none) %p) mustprogress nofree norecurse nosync nounwind willreturn memory(none) {
;      ret void
;    }
;
; To reproduce: opt-22 -passes=function-attrs -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %p) {
  call void @f2(ptr byval(i32) %p)
  ret void
}

define void @f2(ptr %p) {
  ret void
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| define void @f(ptr readnone captures(none) %p) mustprogress nofree norecurse nosync nounwind willreturn memory(none) {
;|   call void @f2(ptr byval(i32) %p)
;|   ret void
;| }
;|
;| define void @f2(ptr readnone captures(none) %p) mustprogress nofree norecurse nosync nounwind willreturn memory(none) {
;|   ret void
;| }
