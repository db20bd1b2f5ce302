; RUN: opt-22 -passes='require<profile-summary>,function(codegenprepare)' -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "codegenprepare"
; fails: [22]
; rules: 22
; function: "f"
; input: {"args":[]}
; arguments: []
; before: "returns i1 false with free bits 0x1"
; after: "returns i1 poison"
; difference: {"kind":"return-value","fault":"poison"}
;
; `codegenprepare` (LLVM 22) makes @f return poison.
;
;   input     @f()
;   before    returns i1 false with free bits 0x1
;             at `ret i1 %v`
;   after     returns i1 poison
;             at `ret i1 %cmp`
;
;    define i1 @f() {
;      %cmp = icmp samesign ult i8 -1, 0
;   -  %v = freeze i1 %cmp
;   -  ret i1 %v
;   +  ret i1 %cmp
;    }
;
; To reproduce: opt-22 -passes='require<profile-summary>,function(codegenprepare)' -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i1 @f() {
  %cmp = icmp samesign ult i8 -1, 0
  %v = freeze i1 %cmp
  ret i1 %v
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| define i1 @f() {
;|   %cmp = icmp samesign ult i8 -1, 0
;|   ret i1 %cmp
;| }
