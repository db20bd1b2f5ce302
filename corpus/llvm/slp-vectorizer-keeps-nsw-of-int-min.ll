; RUN: opt-22 -passes=slp-vectorizer -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "slp-vectorizer"
; fails: [22]
; rules: 22
; function: "f"
; input: {"args":[["buffer0+0"],["buffer1+0"]],"buffers":[{"align":64,"contents":{"bytes":"00000000000000f90000000000000000"}},{"align":64,"contents":{"bytes":"0000000000000000"}}]}
; arguments: ["ptr buffer0","ptr buffer1"]
; before: "leaves 0x00 at buffer1+0"
; after: "leaves poison at buffer1+0"
; difference: {"kind":"memory","object":"buffer1","space":0,"offset":0,"fault":"poison","window":0,"before":["00","00","f2","5e","00","00","00","00"],"after":["PP","PP","PP","PP","00","00","00","00"]}
;
; `slp-vectorizer` (LLVM 22) makes @f leave poison at offset 0 of buffer1.
;
;   input     @f(ptr buffer0, ptr buffer1)
;             buffer0 = 00 00 00 00 00 00 00 f9 00 00 00 00 00 00 00 00
;             buffer1 = 8 zero bytes
;   before    leaves 0x00 at buffer1+0
;             at `store float %sitofp, ptr %p2, align 4`
;   after     leaves poison at buffer1+0
;             at `store <2 x float> %3, ptr %p2, align 4`
;   memory    buffer1, from offset 0
;             before 00 00 f2 5e 00 00 00 00
;             after  PP PP PP PP 00 00 00 00
;                    ^^  PP is poison
;
;    define void @f(ptr %p, ptr noalias %p2) {
;   -  %load = load i64, ptr %p, align 8
;   -  %sub = sub nsw i64 %load, -9223372036854775808
;   -  %sitofp = sitofp i64 %sub to float
;   -  store float %sitofp, ptr %p2, align 4
;   -  %gep = getelementptr i8, ptr %p, i64 8
;   -  %load2 = load i64, ptr %gep, align 8
;   -  %add = add nsw i64 %load2, 0
;   -  %sitofp2 = sitofp i64 %add to float
;   -  %gep2 = getelementptr i8, ptr %p2, i64 4
;   -  store float %sitofp2, ptr %gep2, align 4
;   +  %1 = load <2 x i64>, ptr %p, align 8
;   +  %2 = add nsw <2 x i64> %1, <i64 -9223372036854775808, i64 0>
;   +  %3 = sitofp <2 x i64> %2 to <2 x float>
;   +  store <2 x float> %3, ptr %p2, align 4
;      ret void
;    }
;
; To reproduce: opt-22 -passes=slp-vectorizer -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define void @f(ptr %p, ptr noalias %p2) {
  %load = load i64, ptr %p, align 8
  %sub = sub nsw i64 %load, -9223372036854775808
  %sitofp = sitofp i64 %sub to float
  store float %sitofp, ptr %p2, align 4
  %gep = getelementptr i8, ptr %p, i64 8
  %load2 = load i64, ptr %gep, align 8
  %add = add nsw i64 %load2, 0
  %sitofp2 = sitofp i64 %add to float
  %gep2 = getelementptr i8, ptr %p2, i64 4
  store float %sitofp2, ptr %gep2, align 4
  ret void
}

; What the subject made of it:
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| define void @f(ptr %p, ptr noalias %p2) {
;|   %1 = load <2 x i64>, ptr %p, align 8
;|   %2 = add nsw <2 x i64> %1, <i64 -9223372036854775808, i64 0>
;|   %3 = sitofp <2 x i64> %2 to <2 x float>
;|   store <2 x float> %3, ptr %p2, align 4
;|   ret void
;| }
