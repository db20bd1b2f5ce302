; RUN: opt-22 -passes=jump-threading -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "jump-threading"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[["0"],["poison"]]}
; arguments: ["i1 false","i8 poison"]
; before: "returns i8 undef"
; after: "returns i8 poison"
; difference: {"kind":"return-value","fault":"poison"}
;
; `jump-threading` (LLVM 22) makes @f return poison.
;
;   input     @f(i1 false, i8 poison)
;   before    returns i8 undef
;             at `ret i8 %phi`
;   after     returns i8 poison
;             at `ret i8 %phi`
;   differs   first in %phi, which was undef and is poison
;
;    define i8 @f(i1 %c, i8 %x) {
;    entry:
;   -  br i1 %c, label %bb1, label %bb2
;   -bb1:
;   -  br label %bb2
;   +  br i1 %c, label %bb2, label %bb2
;    bb2:
;   -  %phi = phi i8 [ %x, %bb1 ], [ undef, %entry ]
;   +  %phi = phi i8 [ %x, %entry ], [ %x, %entry ]
;      ret i8 %phi
;    }
;
; To reproduce: opt-22 -passes=jump-threading -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i8 @f(i1 %c, i8 %x) {
entry:
  br i1 %c, label %bb1, label %bb2

bb1:
  br label %bb2

bb2:
  %phi = phi i8 [ %x, %bb1 ], [ undef, %entry ]
  ret i8 %phi
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| define i8 @f(i1 %c, i8 %x) {
;| entry:
;|   br i1 %c, label %bb2, label %bb2
;|
;| bb2:
;|   %phi = phi i8 [ %x, %entry ], [ %x, %entry ]
;|   ret i8 %phi
;| }
