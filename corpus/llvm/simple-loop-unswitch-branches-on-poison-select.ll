; RUN: opt-22 -passes='loop-mssa(simple-loop-unswitch<nontrivial>)' -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "loop-mssa(simple-loop-unswitch<nontrivial>)"
; fails: [19,22]
; rules: 22
; function: "f"
; input: {"args":[["poison"],["1"]]}
; arguments: ["i8 poison","i1 true"]
; before: "calls @report18"
; after: "is undefined: branch on poison"
; difference: {"kind":"undefined-behavior","rule":"branch-on-poison"}
;
; `loop-mssa(simple-loop-unswitch<nontrivial>)` (LLVM 22) makes @f undefined: branch on poison.
;
;   input     @f(i8 poison, i1 true)
;   before    calls @report18
;             at `call void @report18(i8 %sel)`
;   after     is undefined: branch on poison
;             at `br i1 %and, label %1, label %2`
;
;    define void @f(i8 %x, i1 %c) {
;    entry:
;   +  %c.fr = freeze i1 %c
;   +  br i1 %c.fr, label %entry.split, label %entry.split.us
;   +entry.split.us:
;   +  br label %bb1.us
;   +bb1.us:
;   +  br label %0
;   +0:
;   +  %unswitched.select.us = phi i8 [ 0, %bb1.us ]
;   +  call void @report18(i8 %unswitched.select.us)
;   +  br label %bb1.us
;   +entry.split:
;      br label %bb1
;    bb1:
;      %cmp = icmp eq i8 %x, 0
;   -  %and = and i1 %cmp, %c
;   -  %sel = select i1 %and, i8 0, i8 0
;   -  call void @report18(i8 %sel)
;   +  %and = and i1 %cmp, true
;   +  br i1 %and, label %1, label %2
;   +1:
;   +  br label %2
;   +2:
;   +  %unswitched.select = phi i8 [ 0, %1 ], [ 0, %bb1 ]
;   +  call void @report18(i8 %unswitched.select)
;      br label %bb1
;    }
;
; To reproduce: opt-22 -passes='loop-mssa(simple-loop-unswitch<nontrivial>)' -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(i8 %x, i1 %c) {
entry:
  br label %bb1

bb1:
  %cmp = icmp eq i8 %x, 0
  %and = and i1 %cmp, %c
  %sel = select i1 %and, i8 0, i8 0
  call void @report18(i8 %sel)
  br label %bb1
}

declare void @report18(i8)

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| define void @f(i8 %x, i1 %c) {
;| entry:
;|   %c.fr = freeze i1 %c
;|   br i1 %c.fr, label %entry.split, label %entry.split.us
;|
;| entry.split.us:
;|   br label %bb1.us
;|
;| bb1.us:
;|   br label %0
;|
;| 0:
;|   %unswitched.select.us = phi i8 [ 0, %bb1.us ]
;|   call void @report18(i8 %unswitched.select.us)
;|   br label %bb1.us
;|
;| entry.split:
;|   br label %bb1
;|
;| bb1:
;|   %cmp = icmp eq i8 %x, 0
;|   %and = and i1 %cmp, true
;|   br i1 %and, label %1, label %2
;|
;| 1:
;|   br label %2
;|
;| 2:
;|   %unswitched.select = phi i8 [ 0, %1 ], [ 0, %bb1 ]
;|   call void @report18(i8 %unswitched.select)
;|   br label %bb1
;| }
;|
;| declare void @report18(i8)
