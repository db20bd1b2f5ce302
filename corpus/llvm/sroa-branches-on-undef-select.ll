; RUN: opt-22 -passes=sroa -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "sroa"
; fails: [16,19,22]
; rules: 22
; function: "f"
; input: {"args":[["undef"]]}
; arguments: ["i1 undef"]
; before: "returns"
; after: "is undefined: branch on undef"
; difference: {"kind":"undefined-behavior","rule":"branch-on-undef"}
;
; `sroa` (LLVM 22) makes @f undefined: branch on undef.
;
;   input     @f(i1 undef)
;   before    returns
;             at `ret void`
;   after     is undefined: branch on undef
;             at `br i1 %c, label %.then, label %.else`
;
;    define void @f(i1 %c) {
;   -  %a = alloca i8, align 1
;   -  %gep = getelementptr [3 x i32], ptr %a, i32 0, i32 0
;   -  %sel = select i1 %c, ptr %gep, ptr %a
;   -  store i8 0, ptr %sel, align 1
;   +  br i1 %c, label %.then, label %.else
;   +.then:
;   +  br label %.cont
;   +.else:
;   +  br label %.cont
;   +.cont:
;      ret void
;    }
;
; To reproduce: opt-22 -passes=sroa -S %s

target datalayout = "e-p:64:64:64-p1:16:16:16-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:32:64-f32:32:32-f64:64:64-v64:64:64-v128:128:128-a0:0:64-n8:16:32:64"
target triple = "x86_64-unknown-linux-gnu"

define void @f(i1 %c) {
  %a = alloca i8, align 1
  %gep = getelementptr [3 x i32], ptr %a, i32 0, i32 0
  %sel = select i1 %c, ptr %gep, ptr %a
  store i8 0, ptr %sel, align 1
  ret void
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-p:64:64:64-p1:16:16:16-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:32:64-f32:32:32-f64:64:64-v64:64:64-v128:128:128-a0:0:64-n8:16:32:64"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| define void @f(i1 %c) {
;|   br i1 %c, label %.then, label %.else
;|
;| .then:
;|   br label %.cont
;|
;| .else:
;|   br label %.cont
;|
;| .cont:
;|   ret void
;| }
