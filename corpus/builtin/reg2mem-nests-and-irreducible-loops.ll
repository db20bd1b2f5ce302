; RUN: miscomp opt --builtin --passes reg2mem %s
; END.
; miscomp-case: 1
; subject: "builtin"
; passes: "reg2mem"
; fails: []
; rules: 22
;

target datalayout = "e-m:e-p270:32:32-p271:32:32-p272:64:64-i64:64-i128:128-f80:128-n8:16:32:64-S128"
target triple = "x86_64-unknown-linux-gnu"

define i32 @nest(i32 %x, i8 %n) {
entry:
  %limit = and i8 %n, 3
  br label %outer

outer:
  %i = phi i8 [ 0, %entry ], [ %i.next, %latch ]
  %a = phi i32 [ %x, %entry ], [ %mixed, %latch ]
  %b = phi i32 [ 1, %entry ], [ %a, %latch ]
  %sum = add i32 %a, %b
  %more = icmp ule i8 %i, %limit
  br i1 %more, label %inner, label %exit

inner:
  %j = phi i8 [ 0, %outer ], [ %j.next, %body ]
  %c = phi i32 [ %sum, %outer ], [ %d, %body ]
  %triple = mul i32 %c, 3
  %again = icmp ult i8 %j, %i
  br i1 %again, label %body, label %latch

body:
  %d = xor i32 %triple, %b
  %j.next = add i8 %j, 1
  %low = and i32 %d, 7
  %early = icmp eq i32 %low, 0
  br i1 %early, label %exit, label %inner

latch:
  %mixed = sub i32 %triple, %sum
  %i.next = add i8 %i, 1
  br label %outer

exit:
  %last = phi i32 [ %b, %outer ], [ %d, %body ]
  %result = sub i32 %sum, %last
  ret i32 %result
}

define i32 @irreducible(i1 %c, i32 %x) {
entry:
  br i1 %c, label %left, label %right

left:
  %l = phi i32 [ %x, %entry ], [ %halved, %right ]
  %shifted = lshr i32 %l, 9
  %done = icmp ult i32 %shifted, 4
  br i1 %done, label %join, label %right

right:
  %r = phi i32 [ %x, %entry ], [ %shifted, %left ]
  %halved = lshr i32 %r, 1
  switch i32 %halved, label %left [
    i32 0, label %join
    i32 1, label %join
  ]

join:
  %v = phi i32 [ %l, %left ], [ %r, %right ], [ %r, %right ]
  %w = add i32 %v, 5
  br i1 %c, label %tail, label %exit

tail:
  %t = mul i32 %w, %v
  br label %exit

exit:
  %u = phi i32 [ %t, %tail ], [ 0, %join ]
  %result = xor i32 %u, %w
  ret i32 %result
}
