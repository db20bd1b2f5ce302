use super::{run, run_with};
use crate::support::Sandbox;

const PRIVATE_NULL: &str = "inttoptr (i32 -1 to ptr addrspace(5))";

#[test]
fn casts_of_null_get_the_bits_of_the_target_at_any_depth() {
    let source = "
    @s = addrspace(1) global { i8, ptr addrspace(5), ptr addrspace(5) }
        { i8 1, ptr addrspace(5) addrspacecast (ptr null to ptr addrspace(5)), ptr addrspace(5) null }
    @i = addrspace(1) global i32 ptrtoint (ptr addrspace(5) addrspacecast (ptr null to ptr addrspace(5)) to i32)
    @v = addrspace(1) global <2 x ptr addrspace(5)> addrspacecast (<2 x ptr> zeroinitializer to <2 x ptr addrspace(5)>)
    define ptr addrspace(5) @f() {
      %p = addrspacecast ptr null to ptr addrspace(5)
      ret ptr addrspace(5) %p
    }";
    let lowered = run("lower-null", "amdgcn", source).lacks("addrspacecast");
    lowered
        .has(&format!("{PRIVATE_NULL}, ptr addrspace(5) null"))
        .has(&format!("ret ptr addrspace(5) {PRIVATE_NULL}"));
}

#[test]
fn only_casts_between_different_nulls_are_checked() {
    run(
        "lower-null",
        "amdgcn",
        "
    define ptr @segment(ptr addrspace(5) %p) {
      %flat = addrspacecast ptr addrspace(5) %p to ptr
      ret ptr %flat
    }
    define ptr @global(ptr addrspace(1) %p) {
      %flat = addrspacecast ptr addrspace(1) %p to ptr
      ret ptr %flat
    }",
    )
    .count("select", 1)
    .has(PRIVATE_NULL)
    .has("addrspacecast ptr addrspace(1)");
}

#[test]
fn a_literal_null_is_lowered_where_the_datalayout_says_that_it_is_all_ones() {
    run(
        "lower-null",
        "amdgcn",
        r#"target datalayout = "e-po5:32:32-A5"
    define ptr addrspace(5) @f() {
      ret ptr addrspace(5) null
    }"#,
    )
    .has(PRIVATE_NULL);
}

#[test]
fn accesses_are_narrowed_through_a_loop_and_a_comparison_is_not() {
    run(
        "infer-address-spaces",
        "amdgcn",
        "
    declare void @llvm.memset.p0.i64(ptr, i8, i64, i1)
    define i1 @f(ptr addrspace(3) %shared) {
    entry:
      %start = addrspacecast ptr addrspace(3) %shared to ptr
      br label %loop
    loop:
      %p = phi ptr [ %start, %entry ], [ %next, %loop ]
      %first = phi i1 [ true, %entry ], [ false, %loop ]
      store i8 1, ptr %p
      %next = getelementptr inbounds i8, ptr %p, i64 1
      br i1 %first, label %loop, label %exit
    exit:
      call void @llvm.memset.p0.i64(ptr nonnull %next, i8 0, i64 2, i1 false)
      %r = icmp eq ptr %start, null
      ret i1 %r
    }",
    )
    .has("store i8 1, ptr addrspace(3)")
    .has("call void @llvm.memset.p3.i64")
    .lacks("phi ptr [")
    .has("icmp eq ptr %start");
}

#[test]
fn the_chosen_object_moves_and_its_other_users_get_a_cast() {
    let source = "
    @other = internal global i32 1
    @g = internal global i32 2
    @holder = global ptr @g
    define i32 @f(i32 %x) {
      %a = alloca i32
      store i32 %x, ptr %a
      %y = load i32, ptr %a
      store i32 %y, ptr @g
      %r = load i32, ptr @other
      ret i32 %r
    }";
    run("move-to-space<object=g;space=1>", "nvptx64", source)
        .has("store i32 %y, ptr addrspace(1) @g")
        .has("global ptr addrspacecast (ptr addrspace(1) @g to ptr)")
        .has("ptr @other");
    run("move-to-space<object=a>", "nvptx64", source).has("load i32, ptr addrspace(5) %a");
    run("move-to-space<object=g;space=3>", "nvptx64", source).lacks("addrspace");
}

#[test]
fn a_module_of_2017_gets_the_numbers_of_today() {
    run("renumber-address-spaces", "amdgcn-2017", "
    %pair = type { ptr, ptr addrspace(2) }
    @table = addrspace(2) constant i32 7
    @pair = addrspace(1) global %pair { ptr addrspacecast (ptr addrspace(4) null to ptr), ptr addrspace(2) @table }
    declare void @llvm.memcpy.p0.p2.i32(ptr, ptr addrspace(2), i32, i1)
    define i32 @f() {
      %a = alloca i32
      call void @llvm.memcpy.p0.p2.i32(ptr %a, ptr addrspace(2) @table, i32 4, i1 false)
      %flat = addrspacecast ptr %a to ptr addrspace(4)
      %r = load i32, ptr addrspace(4) %flat
      ret i32 %r
    }")
    .has("-A5-").has("amdgcn-amd-amdhsa").has("define i32 @f() {")
    .has("type { ptr addrspace(5), ptr addrspace(4) }")
    .has("addrspacecast (ptr null to ptr addrspace(5))")
    .has("call void @llvm.memcpy.p5.p4.i32(");
}

#[test]
fn a_pointer_argument_means_the_same_after_renumbering() {
    let source = "
    declare void @use(ptr addrspace(2))
    define void @f(ptr addrspace(2) %p) {
      call void @use(ptr addrspace(2) %p)
      ret void
    }";
    run("renumber-address-spaces", "amdgcn-2017", source).has("@use(ptr addrspace(4) %p)");
}

#[test]
fn a_null_stays_a_null_where_the_map_changes_its_bits() {
    let map = r#"
    to = "amdgcn"
    pairs = [[7, 5]]
    [from]
    name = "zero-nulls"
    datalayout = "e-p7:32:32-i64:64-A7"
    space = [{ number = 0, role = "flat", store = "global" }, { number = 7, role = "private", store = "private" }]"#;
    let source = "
    @g = global [2 x ptr addrspace(7)] zeroinitializer
    define i1 @f(ptr addrspace(7) %p) {
      %r = icmp eq ptr addrspace(7) %p, null
      ret i1 %r
    }
    define ptr addrspace(7) @same(ptr addrspace(7) %p) {
      ret ptr addrspace(7) %p
    }";
    let sandbox = Sandbox::with(&[("a.ll", source), ("map.toml", map)]);
    run_with(&sandbox, "--passes renumber-address-spaces --space-map map.toml")
        .count(PRIVATE_NULL, 3);
}

#[test]
fn a_datalayout_that_is_kept_still_describes_the_spaces_that_are_not_used() {
    let map = r#"
    to = "amdgcn"
    pairs = [[7, 3]]
    [from]
    name = "loose-words"
    datalayout = "e-p7:32:32-i64:32"
    space = [{ number = 0, role = "flat", store = "global" }, { number = 7, role = "shared", store = "local" }]"#;
    let sandbox = Sandbox::with(&[("a.ll", "@g = global { i32, i64 } undef"), ("map.toml", map)]);
    run_with(&sandbox, "--passes renumber-address-spaces --space-map map.toml")
        .has("i64:32-")
        .has("-p3:32:");
}

#[test]
fn emitted_data_is_bytes_in_the_target_order_and_relocations() {
    let source = "
    @target = global [4 x i32] zeroinitializer
    @g = global { i16, <3 x i4>, ptr } { i16 258, <3 x i4> <i4 1, i4 2, i4 3>, ptr getelementptr (i32, ptr @target, i32 2) }";
    let relocation = "ptr getelementptr (i8, ptr @target, i64 8)";
    run("emit-data", "x86_64", source).has(r#"c"\02\01!\03\00\00\00\00""#).has(relocation);
    run("emit-data", "ppc64", source).has(r#"c"\01\02\01#\00\00\00\00""#).has(relocation);
}

#[test]
fn an_address_that_no_constant_can_hold_is_not_emitted_as_zeros() {
    let source =
        "target datalayout = \"e-p:40:64\"\n@target = global i8 0\n@g = global ptr @target";
    run_with(&Sandbox::with(&[("a.ll", source)]), "--passes emit-data").has("global ptr @target");
}
