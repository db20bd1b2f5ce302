; RUN: opt-22 -passes=irce -S %s
; END.
; miscomp-case: 1
; kind: "invalid-ir"
; subject: "LLVM 22"
; passes: "irce"
; fails: [22]
; rules: 22
; message: "llvm.lifetime.start/end can only be used on alloca or poison\n  call void @llvm.lifetime.end.p0(ptr %a.lcssa)"
;
; `irce` (LLVM 22) gives invalid IR.
;
;   llvm.lifetime.start/end can only be used on alloca or poison
;     call void @llvm.lifetime.end.p0(ptr %a.lcssa)
;
;    define void @f(i1 %c) {
;    entry:
;      br label %bb1
;    bb1:
;      %a = alloca i8, align 1
;      br i1 %c, label %bb1, label %bb2
;    bb2:
;   -  call void @llvm.lifetime.end.p0(ptr %a)
;   +  %a.lcssa = phi ptr [ %a, %bb1 ]
;   +  call void @llvm.lifetime.end.p0(ptr %a.lcssa)
;      ret void
;    }
;
; To reproduce: opt-22 -passes=irce -S %s

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

declare void @llvm.lifetime.end.p0(ptr)

define void @f(i1 %c) {
entry:
  br label %bb1

bb1:
  %a = alloca i8, align 1
  br i1 %c, label %bb1, label %bb2

bb2:
  call void @llvm.lifetime.end.p0(ptr %a)
  ret void
}

; What the subject made of it:
;| ; ModuleID = '<stdin>'
;| source_filename = "<stdin>"
;| target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
;| target triple = "x86_64-unknown-linux-gnu"
;|
;| ; Function Attrs: nocallback nofree nosync nounwind willreturn memory(argmem: readwrite)
;| declare void @llvm.lifetime.end.p0(ptr captures(none)) #0
;|
;| define void @f(i1 %c) {
;| entry:
;|   br label %bb1
;|
;| bb1:                                              ; preds = %bb1, %entry
;|   %a = alloca i8, align 1
;|   br i1 %c, label %bb1, label %bb2
;|
;| bb2:                                              ; preds = %bb1
;|   %a.lcssa = phi ptr [ %a, %bb1 ]
;|   call void @llvm.lifetime.end.p0(ptr %a.lcssa)
;|   ret void
;| }
;|
;| attributes #0 = { nocallback nofree nosync nounwind willreturn memory(argmem: readwrite) }
