; RUN: llc-19 -mcpu=gfx900 -filetype=obj %s -o %t
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 19"
; passes: "emit-data"
; fails: [14,15,16,19]
; rules: 19
; initializers: true
; function: ""
; input: {"args":[]}
; arguments: []
; before: "leaves 0x00 at @g+9"
; after: "leaves 0x70 at @g+9"
; difference: {"kind":"memory","object":"@g","space":1,"offset":9,"fault":"value","window":1,"before":["00","00","00","00","00","00","00","00","00","00","00","00","00","00","00","00","00"],"after":["00","00","00","00","00","00","00","00","70","b6","b9","04","e6","64","89","d7","d3"]}
;
; `emit-data` (LLVM 19) puts a wrong value at offset 9 of @g, in lane 1 (ptr).
;
;   before    leaves 0x00 at @g+9
;   after     leaves 0x70 at @g+9
;   memory    @g in address space 1, from offset 1
;             before 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00 00
;             after  00 00 00 00 00 00 00 00 70 b6 b9 04 e6 64 89 d7 d3
;                                            ^^
;
;   -@g = addrspace(1) global <7 x ptr> addrspacecast (<7 x ptr addrspace(1)> zeroinitializer to <7 x ptr>)
;   +@g = addrspace(1) global <{ [64 x i8] }> <{ [64 x i8] c"\00\00\00\00\00\00\00\00\00p\B6\B9\04\E6d\89\D7\D3\C1\B4\85\7F\00\00\00p\B6\B9\04\E6d\89\00\00\00\00\00\00\00\00\C0\FDmQLV\00\00\80\C0hQLV\00\00P\FDiQLV\00\00" }>, align 64
;
; To reproduce: llc-19 -mcpu=gfx900 -filetype=obj %s -o %t

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

@g = addrspace(1) global <7 x ptr> addrspacecast (<7 x ptr addrspace(1)> zeroinitializer to <7 x ptr>)

; What the subject made of it:
;| target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
;| target triple = "amdgcn-amd-amdhsa"
;|
;| @g = addrspace(1) global <{ [64 x i8] }> <{ [64 x i8] c"\00\00\00\00\00\00\00\00\00p\B6\B9\04\E6d\89\D7\D3\C1\B4\85\7F\00\00\00p\B6\B9\04\E6d\89\00\00\00\00\00\00\00\00\C0\FDmQLV\00\00\80\C0hQLV\00\00P\FDiQLV\00\00" }>, align 64
