; RUN: opt-22 -passes=structurizecfg -S %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 22"
; passes: "structurizecfg"
; fails: [14,15,16,19,22]
; rules: 22
; function: "f"
; input: {"args":[["1"],["1"],["0"]]}
; arguments: ["i1 true","i1 true","i1 false"]
; before: "loops for ever"
; after: "returns"
; difference: {"kind":"ending"}
;
; `structurizecfg` (LLVM 22) changes how @f ends.
;
;   input     @f(i1 true, i1 true, i1 false)
;   before    loops for ever
;   after     returns
;             at `ret void`
;
;    define void @f(i1 %c, i1 %c2, i1 %c3) {
;    entry:
;   -  br i1 %c, label %bb1, label %bb3
;   +  %c.inv = xor i1 %c, true
;   +  %c3.inv = xor i1 %c3, true
;   +  %c2.inv = xor i1 %c2, true
;   +  br label %Flow
;   +Flow:
;   +  %0 = phi i1 [ %2, %Flow1 ], [ %c.inv, %entry ]
;   +  %1 = phi i1 [ false, %Flow1 ], [ %c, %entry ]
;   +  br i1 %1, label %bb1, label %Flow1
;    bb1:
;   -  br i1 %c3, label %bb3, label %bb2
;   +  br i1 %c3.inv, label %bb2, label %Flow2
;   +Flow1:
;   +  %2 = phi i1 [ %3, %Flow2 ], [ %0, %Flow ]
;   +  br i1 true, label %Flow3, label %Flow
;    bb2:
;   -  br i1 %c2, label %bb1, label %bb4
;   +  br label %Flow2
;   +Flow2:
;   +  %3 = phi i1 [ false, %bb2 ], [ true, %bb1 ]
;   +  br label %Flow1
;   +Flow3:
;   +  br i1 %2, label %bb3, label %bb4
;    bb3:
;      br label %bb4
;    bb4:
;      ret void
;    }
;
; To reproduce: opt-22 -passes=structurizecfg -S %s

define void @f(i1 %c, i1 %c2, i1 %c3) {
entry:
  br i1 %c, label %bb1, label %bb3

bb1:
  br i1 %c3, label %bb3, label %bb2

bb2:
  br i1 %c2, label %bb1, label %bb4

bb3:
  br label %bb4

bb4:
  ret void
}

; What the subject made of it:
;| source_filename = "<stdin>"
;|
;| define void @f(i1 %c, i1 %c2, i1 %c3) {
;| entry:
;|   %c.inv = xor i1 %c, true
;|   %c3.inv = xor i1 %c3, true
;|   %c2.inv = xor i1 %c2, true
;|   br label %Flow
;|
;| Flow:
;|   %0 = phi i1 [ %2, %Flow1 ], [ %c.inv, %entry ]
;|   %1 = phi i1 [ false, %Flow1 ], [ %c, %entry ]
;|   br i1 %1, label %bb1, label %Flow1
;|
;| bb1:
;|   br i1 %c3.inv, label %bb2, label %Flow2
;|
;| Flow1:
;|   %2 = phi i1 [ %3, %Flow2 ], [ %0, %Flow ]
;|   br i1 true, label %Flow3, label %Flow
;|
;| bb2:
;|   br label %Flow2
;|
;| Flow2:
;|   %3 = phi i1 [ false, %bb2 ], [ true, %bb1 ]
;|   br label %Flow1
;|
;| Flow3:
;|   br i1 %2, label %bb3, label %bb4
;|
;| bb3:
;|   br label %bb4
;|
;| bb4:
;|   ret void
;| }
