; RUN: miscomp opt --builtin --passes mem2reg %s
; END.
; miscomp-case: 1
; subject: "builtin"
; passes: "mem2reg"
; fails: []
; rules: 22
;

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i32 @swap_in_a_loop(i32 %x, i32 %y, i8 %n) {
entry:
  %a = alloca i32, align 4
  %b = alloca i32, align 4
  %i = alloca i8, align 1
  store i32 %x, ptr %a, align 4
  store i32 %y, ptr %b, align 4
  %start = and i8 %n, 7
  store i8 %start, ptr %i, align 1
  br label %head

head:
  %count = load i8, ptr %i, align 1
  %more = icmp ne i8 %count, 0
  br i1 %more, label %body, label %exit

body:
  %old.a = load i32, ptr %a, align 4
  %old.b = load i32, ptr %b, align 4
  store i32 %old.b, ptr %a, align 4
  %odd = trunc i8 %count to i1
  br i1 %odd, label %change, label %latch

change:
  %new = add i32 %old.a, 1
  store i32 %new, ptr %b, align 4
  br label %latch

latch:
  %less = sub i8 %count, 1
  store i8 %less, ptr %i, align 1
  br label %head

exit:
  %last.a = load i32, ptr %a, align 4
  %last.b = load i32, ptr %b, align 4
  %result = sub i32 %last.a, %last.b
  ret i32 %result
}
