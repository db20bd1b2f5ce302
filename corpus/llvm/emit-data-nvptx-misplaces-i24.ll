; RUN: llc-22 -mcpu=sm_70 -mattr=+ptx71 -filetype=asm %s -o %t
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "emit-data"
; fails: [14,15,16,19,22]
; rules: 22
; initializers: true
; function: ""
; input: {"args":[]}
; arguments: []
; before: "leaves 0x01 at @g+4"
; after: "leaves 0x00 at @g+4"
; difference: {"kind":"memory","object":"@g","space":4,"offset":4,"fault":"value","window":0,"before":["01","00","00","??","01","00","00","??"],"after":["01","00","00","01","00","00","00","00"]}
;
; `emit-data` (LLVM 22) puts a wrong value at offset 4 of @g, in element 1 (i24).
;
;   before    leaves 0x01 at @g+4
;   after     leaves 0x00 at @g+4
;   memory    @g in address space 4, from offset 0
;             before 01 00 00 ?? 01 00 00 ??
;             after  01 00 00 01 00 00 00 00
;                                ^^  ? is undef
;
;   -@g = addrspace(4) global [2 x i24] [i24 1, i24 1]
;   +@g = addrspace(4) global <{ [8 x i8] }> <{ [8 x i8] c"\01\00\00\01\00\00\00\00" }>, align 4
;
; To reproduce: llc-22 -mcpu=sm_70 -mattr=+ptx71 -filetype=asm %s -o %t

target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
target triple = "nvptx64-nvidia-cuda"

@g = addrspace(4) global [2 x i24] [i24 1, i24 1]

; What the subject made of it:
;| target datalayout = "e-i64:64-i128:128-v16:16-v32:32-n16:32:64"
;| target triple = "nvptx64-nvidia-cuda"
;|
;| @g = addrspace(4) global <{ [8 x i8] }> <{ [8 x i8] c"\01\00\00\01\00\00\00\00" }>, align 4
