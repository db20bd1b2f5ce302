; RUN: opt-22 -passes=sroa -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "sroa"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[["-1"]]}
; arguments: ["i1 true"]
; before: "returns i8 0"
; after: "returns i8 undef"
; difference: {"kind":"return-value","fault":"undef"}
;
; `sroa` (LLVM 22) makes @f return undefined bits.
;
;   input     @f(i1 true)
;   before    returns i8 0
;             at `ret i8 %load2`
;   after     returns i8 undef
;             at `ret i8 %load2`
;   differs   first in %load2, which was 0 and is undef
;
;    define i8 @f(i1 %c) {
;   -  %a = alloca i32, align 8
;   -  store i8 0, ptr %a, align 1
;   -  %load = load atomic i32, ptr %a seq_cst, align 4
;   -  store i32 %load, ptr %a, align 4
;   -  %sel = select i1 %c, ptr %a, ptr null
;   -  %load2 = load i8, ptr %sel, align 1
;   +  %a.sroa.0.0.extract.trunc = trunc i32 undef to i8
;   +  %a.sroa.4.0.extract.shift = lshr i32 undef, 8
;   +  %a.sroa.4.0.extract.trunc = trunc i32 %a.sroa.4.0.extract.shift to i24
;   +  br i1 %c, label %.cont, label %.else
;   +.else:
;   +  %load2.else.val = load i8, ptr null, align 1
;   +  br label %.cont
;   +.cont:
;   +  %load2 = phi i8 [ %a.sroa.0.0.extract.trunc, %0 ], [ %load2.else.val, %.else ]
;      ret i8 %load2
;    }
;
; To reproduce: opt-22 -passes=sroa -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i8 @f(i1 %c) {
  %a = alloca i32, align 8
  store i8 0, ptr %a, align 1
  %load = load atomic i32, ptr %a seq_cst, align 4
  store i32 %load, ptr %a, align 4
  %sel = select i1 %c, ptr %a, ptr null
  %load2 = load i8, ptr %sel, align 1
  ret i8 %load2
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| define i8 @f(i1 %c) {
;|   %a.sroa.0.0.extract.trunc = trunc i32 undef to i8
;|   %a.sroa.4.0.extract.shift = lshr i32 undef, 8
;|   %a.sroa.4.0.extract.trunc = trunc i32 %a.sroa.4.0.extract.shift to i24
;|   br i1 %c, label %.cont, label %.else
;|
;| .else:
;|   %load2.else.val = load i8, ptr null, align 1
;|   br label %.cont
;|
;| .cont:
;|   %load2 = phi i8 [ %a.sroa.0.0.extract.trunc, %0 ], [ %load2.else.val, %.else ]
;|   ret i8 %load2
;| }
