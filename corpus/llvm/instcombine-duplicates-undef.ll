; RUN: opt-22 -passes='instcombine<no-verify-fixpoint>' -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "instcombine"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[["undef","0"],["1","0"]]}
; arguments: ["i8 undef","i8 1"]
; before: "returns i8 2 with undef bits 0xfe"
; after: "returns i8 undef"
; difference: {"kind":"return-value","fault":"undef"}
;
; `instcombine` (LLVM 22) makes @f return undefined bits.
;
;   input     @f(i8 undef, i8 1)
;   before    returns i8 2 with undef bits 0xfe
;             at `ret i8 %xor3`
;   after     returns i8 undef
;             at `ret i8 %xor3`
;   differs   first in %xor3, which was 2 with undef bits 0xfe and is undef
;
;    define i8 @f(i8 %x, i8 %x2) {
;   -  %xor = xor i8 %x2, -1
;   -  %xor2 = xor i8 2, %x
;   -  %and = and i8 %xor2, %xor
;   -  %xor3 = xor i8 2, %and
;   +  %xor2 = xor i8 %x, 2
;   +  %1 = and i8 %xor2, %x2
;   +  %xor3 = xor i8 %1, %x
;      ret i8 %xor3
;    }
;
; To reproduce: opt-22 -passes='instcombine<no-verify-fixpoint>' -S %s

define i8 @f(i8 %x, i8 %x2) {
  %xor = xor i8 %x2, -1
  %xor2 = xor i8 2, %x
  %and = and i8 %xor2, %xor
  %xor3 = xor i8 2, %and
  ret i8 %xor3
}

; What the subject made of it:
;| source_filename = "<stdin>"
;|
;| define i8 @f(i8 %x, i8 %x2) {
;|   %xor2 = xor i8 %x, 2
;|   %1 = and i8 %xor2, %x2
;|   %xor3 = xor i8 %1, %x
;|   ret i8 %xor3
;| }
