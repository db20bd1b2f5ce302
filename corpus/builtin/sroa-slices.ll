; RUN: miscomp opt --builtin --passes sroa %s
; END.
; miscomp-case: 1
; subject: "builtin"
; passes: "sroa"
; fails: []
; rules: 22
;

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

declare void @llvm.memmove.p0.p0.i64(ptr, ptr, i64, i1)

declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)

define i16 @extract(i64 %x) {
  %a = alloca i64, align 8
  store i64 %x, ptr %a, align 8
  %p = getelementptr i8, ptr %a, i64 2
  %v = load i16, ptr %p, align 1
  ret i16 %v
}

define i64 @insert(i64 %x, i8 %y, i16 %z) {
  %a = alloca i64, align 8
  store i64 %x, ptr %a, align 8
  %p = getelementptr i8, ptr %a, i64 1
  store i8 %y, ptr %p, align 1
  %q = getelementptr i8, ptr %a, i64 4
  store i16 %z, ptr %q, align 2
  %v = load i64, ptr %a, align 8
  ret i64 %v
}

define i32 @straddle(i32 %x, i32 %y) {
  %a = alloca { i32, i32 }, align 8
  store i32 %x, ptr %a, align 4
  %second = getelementptr { i32, i32 }, ptr %a, i64 0, i32 1
  store i32 %y, ptr %second, align 4
  %p = getelementptr i8, ptr %a, i64 3
  %v = load i32, ptr %p, align 1
  ret i32 %v
}

define void @copy_through(ptr %to, ptr %from, i16 %x) {
  %a = alloca { i8, i16, i1, i32 }, align 8
  call void @llvm.memcpy.p0.p0.i64(ptr %a, ptr %from, i64 12, i1 false)
  %p = getelementptr i8, ptr %a, i64 2
  store i16 %x, ptr %p, align 2
  %q = getelementptr i8, ptr %a, i64 1
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %q, i64 10, i1 false)
  ret void
}

define i64 @fill_and_shift(i64 %x, i8 %byte) {
  %a = alloca [8 x i8], align 8
  store i64 %x, ptr %a, align 8
  %p = getelementptr i8, ptr %a, i64 1
  call void @llvm.memset.p0.i64(ptr %p, i8 %byte, i64 2, i1 false)
  %q = getelementptr i8, ptr %a, i64 2
  call void @llvm.memmove.p0.p0.i64(ptr %q, ptr %a, i64 5, i1 false)
  %v = load i64, ptr %a, align 8
  ret i64 %v
}

define <2 x i16> @lanes(<4 x i16> %x, i16 %y) {
  %a = alloca <4 x i16>, align 8
  store <4 x i16> %x, ptr %a, align 8
  %p = getelementptr i16, ptr %a, i64 2
  store i16 %y, ptr %p, align 2
  %q = getelementptr i16, ptr %a, i64 1
  %v = load <2 x i16>, ptr %q, align 2
  ret <2 x i16> %v
}

define { i8, float } @aggregate({ i8, float } %x, i32 %bits) {
  %a = alloca { i8, float }, align 8
  store { i8, float } %x, ptr %a, align 4
  %p = getelementptr i8, ptr %a, i64 4
  store i32 %bits, ptr %p, align 4
  %v = load { i8, float }, ptr %a, align 4
  ret { i8, float } %v
}

define i32 @through_select(i1 %c, i32 %x, i32 %y, i32 %z) {
  %a = alloca [2 x i32], align 4
  %b = getelementptr i32, ptr %a, i64 1
  store i32 %x, ptr %a, align 4
  store i32 %y, ptr %b, align 4
  %p = select i1 %c, ptr %a, ptr %b
  %old = load i32, ptr %p, align 4
  store i32 %z, ptr %p, align 4
  %new = load i32, ptr %b, align 4
  %v = sub i32 %old, %new
  ret i32 %v
}

define i32 @through_phi(i1 %c, i32 %x, i32 %y) {
entry:
  %a = alloca i32, align 4
  %b = alloca i32, align 4
  store i32 %x, ptr %a, align 4
  br i1 %c, label %other, label %join

other:
  store i32 %y, ptr %b, align 4
  br label %join

join:
  %p = phi ptr [ %a, %entry ], [ %b, %other ]
  %v = load i32, ptr %p, align 4
  ret i32 %v
}
