; RUN: opt-22 -passes=dse -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "dse"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[["buffer0+0"]],"buffers":[{"align":64,"contents":{"bytes":"000000000000000001000000"}}]}
; arguments: ["ptr buffer0"]
; before: "leaves 0x00 at buffer0+8"
; after: "leaves 0x01 at buffer0+8"
; difference: {"kind":"memory","object":"buffer0","space":0,"offset":8,"fault":"value","window":0,"before":["00","00","00","00","00","00","00","00","00","00","00","00"],"after":["00","00","00","00","00","00","00","00","01","00","00","00"]}
;
; `dse` (LLVM 22) makes @f leave a wrong value at offset 8 of buffer0.
;
;   input     @f(ptr buffer0)
;             buffer0 = 00 00 00 00 00 00 00 00 01 00 00 00
;   before    leaves 0x00 at buffer0+8
;             at `store <3 x i32> zeroinitializer, ptr %p, align 16`
;   after     leaves 0x01 at buffer0+8
;             at `ret void`
;   memory    buffer0, from offset 0
;             before 00 00 00 00 00 00 00 00 00 00 00 00
;             after  00 00 00 00 00 00 00 00 01 00 00 00
;                                            ^^
;
;    define void @f(ptr noalias sret(%result) %p) {
;   -  store <3 x i32> zeroinitializer, ptr %p, align 16
;      store ptr null, ptr %p, align 8
;      ret void
;    }
;
; To reproduce: opt-22 -passes=dse -S %s

target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-f32:32:32-f64:64:64-v64:64:64-v128:128:128-a0:0:64-s0:64:64-f80:128:128-n8:16:32:64"
target triple = "x86_64-apple-darwin"

%result = type { ptr }

define void @f(ptr noalias sret(%result) %p) {
  store <3 x i32> zeroinitializer, ptr %p, align 16
  store ptr null, ptr %p, align 8
  ret void
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-p:64:64:64-i1:8:8-i8:8:8-i16:16:16-i32:32:32-i64:64:64-f32:32:32-f64:64:64-v64:64:64-v128:128:128-a0:0:64-s0:64:64-f80:128:128-n8:16:32:64"
;| target triple = "x86_64-apple-darwin"
;|
;| %result = type { ptr }
;|
;| define void @f(ptr noalias sret(%result) %p) {
;|   store ptr null, ptr %p, align 8
;|   ret void
;| }
