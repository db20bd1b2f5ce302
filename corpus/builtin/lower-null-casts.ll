; RUN: miscomp opt --builtin --passes lower-null %s
; END.
; miscomp-case: 1
; subject: "builtin"
; passes: "lower-null"
; fails: []
; rules: 22
;

target datalayout = "e-p:64:64-p1:64:64-p2:32:32-p3:32:32-p4:64:64-p5:32:32-p6:32:32-i64:64-v16:16-v24:32-v32:32-v48:64-v96:128-v192:256-v256:256-v512:512-v1024:1024-v2048:2048-n32:64-S32-A5-G1-ni:7"
target triple = "amdgcn-amd-amdhsa"

@shared = internal addrspace(3) global i32 poison
@count = internal addrspace(1) global i32 7
@nulls = addrspace(1) global { i8, ptr addrspace(3), [2 x ptr addrspace(5)], ptr addrspace(1) } { i8 1, ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3)), [2 x ptr addrspace(5)] [ptr addrspace(5) null, ptr addrspace(5) addrspacecast (ptr null to ptr addrspace(5))], ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @count, i64 2) }
@lanes = addrspace(1) global <2 x ptr addrspace(3)> <ptr addrspace(3) null, ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3))>

define i32 @narrow_null() {
  %p = addrspacecast ptr null to ptr addrspace(3)
  %bits = ptrtoint ptr addrspace(3) %p to i32
  ret i32 %bits
}

define i32 @cast_of_variable() {
  %v = load i32, ptr addrspacecast (ptr addrspace(1) @count to ptr), align 4
  ret i32 %v
}

define i32 @narrow(i1 %c) {
  %wide = addrspacecast ptr addrspace(3) @shared to ptr
  %p = select i1 %c, ptr %wide, ptr null
  %q = addrspacecast ptr %p to ptr addrspace(3)
  %bits = ptrtoint ptr addrspace(3) %q to i32
  %is.null = icmp eq i32 %bits, -1
  %result = zext i1 %is.null to i32
  ret i32 %result
}

define <2 x i1> @widen(i1 %c) {
  %bits = select i1 %c, <2 x i32> <i32 0, i32 -1>, <2 x i32> <i32 -1, i32 8>
  %p = inttoptr <2 x i32> %bits to <2 x ptr addrspace(3)>
  %q = addrspacecast <2 x ptr addrspace(3)> %p to <2 x ptr>
  %is.null = icmp eq <2 x ptr> %q, zeroinitializer
  ret <2 x i1> %is.null
}

define i32 @access(i1 %c, i32 %x, ptr addrspace(1) %out) {
  %local = alloca [2 x i32], align 4, addrspace(5)
  %first = addrspacecast ptr addrspace(5) %local to ptr
  %second = getelementptr inbounds i32, ptr %first, i64 1
  %old = load i32, ptr addrspace(1) @count, align 4
  store i32 %old, ptr %first, align 4
  store i32 %x, ptr %second, align 4
  %p = select i1 %c, ptr %first, ptr %second
  %v = load i32, ptr %p, align 4
  %global = addrspacecast ptr addrspace(1) %out to ptr
  %either = select i1 %c, ptr %global, ptr %first
  store i32 %v, ptr %either, align 4
  %result = load i32, ptr %first, align 4
  ret i32 %result
}
