; RUN: opt-22 -passes=slp-vectorizer -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "slp-vectorizer"
; fails: [22]
; rules: 22
; function: "f"
; input: {"args":[["buffer0+0"]],"buffers":[{"align":64,"contents":{"bytes":"00000000"}}]}
; arguments: ["ptr buffer0"]
; before: "leaves 0x01 at buffer0+0"
; after: "leaves 0x00 at buffer0+0"
; difference: {"kind":"memory","object":"buffer0","space":0,"offset":0,"fault":"value","window":0,"before":["01","00","00","00"],"after":["00","00","00","00"]}
;
; `slp-vectorizer` (LLVM 22) makes @f leave a wrong value at offset 0 of buffer0.
;
;   input     @f(ptr buffer0)
;             buffer0 = 4 zero bytes
;   before    leaves 0x01 at buffer0+0
;             at `store i16 %add, ptr %p, align 2`
;   after     leaves 0x00 at buffer0+0
;             at `store <2 x i16> zeroinitializer, ptr %p, align 2`
;   memory    buffer0, from offset 0
;             before 01 00 00 00
;             after  00 00 00 00
;                    ^^
;
;    define void @f(ptr %p) {
;   -  %gep = getelementptr i8, ptr %p, i64 2
;   -  %add = add i16 1, 0
;   -  store i16 %add, ptr %p, align 2
;   -  %mul = mul i16 0, 0
;   -  store i16 %mul, ptr %gep, align 2
;   +  store <2 x i16> zeroinitializer, ptr %p, align 2
;      ret void
;    }
;
; To reproduce: opt-22 -passes=slp-vectorizer -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %p) {
  %gep = getelementptr i8, ptr %p, i64 2
  %add = add i16 1, 0
  store i16 %add, ptr %p, align 2
  %mul = mul i16 0, 0
  store i16 %mul, ptr %gep, align 2
  ret void
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| define void @f(ptr %p) {
;|   store <2 x i16> zeroinitializer, ptr %p, align 2
;|   ret void
;| }
