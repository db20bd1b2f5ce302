; RUN: opt-22 -mcpu=sm_70 -passes='instcombine<no-verify-fixpoint>' -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "instcombine"
; fails: [19,22]
; rules: 22
; function: "f"
; input: {"args":[]}
; arguments: []
; before: "returns i16 undef"
; after: "is undefined: misaligned access: bytes 4..6 of %a, which has 8"
; difference: {"kind":"undefined-behavior","rule":"misaligned"}
;
; `instcombine` (LLVM 22) makes @f undefined: misaligned access.
;
;   input     @f()
;   before    returns i16 undef
;             at `ret i16 %v`
;   after     is undefined: misaligned access: bytes 4..6 of %a, which has 8
;             at `%v = load i16, ptr %1, align 2`
;
;    define i16 @f() {
;      %a = alloca i64, align 1
;      store i8 0, ptr %a, align 1
;   -  %load = load { i32, i16 }, ptr %a, align 1
;   -  %v = extractvalue { i32, i16 } %load, 1
;   +  %1 = getelementptr inbounds nuw i8, ptr %a, i64 4
;   +  %v = load i16, ptr %1, align 2
;      ret i16 %v
;    }
;
; To reproduce: opt-22 -mcpu=sm_70 -passes='instcombine<no-verify-fixpoint>' -S %s

target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

define i16 @f() {
  %a = alloca i64, align 1
  store i8 0, ptr %a, align 1
  %load = load { i32, i16 }, ptr %a, align 1
  %v = extractvalue { i32, i16 } %load, 1
  ret i16 %v
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
;| target triple = "nvptx64-nvidia-cuda"
;|
;| define i16 @f() {
;|   %a = alloca i64, align 1
;|   store i8 0, ptr %a, align 1
;|   %1 = getelementptr inbounds nuw i8, ptr %a, i64 4
;|   %v = load i16, ptr %1, align 2
;|   ret i16 %v
;| }
