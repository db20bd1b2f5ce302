//! Choices, endings, and what is tolerated.

use miscomp_interp::{Difference, Reason, Tolerance, UbKind};

use crate::support::pair;

#[test]
fn poison_allows_undef_allows_a_frozen_value_allows_a_value() {
    pair("i8 ()")
        .only_one_way("ret i8 poison", "ret i8 undef", "poison")
        .only_one_way("ret i8 undef", "%f = freeze i8 undef; ret i8 %f", "undef")
        .only_one_way("%f = freeze i8 poison; ret i8 %f", "ret i8 41", "returns i8")
        .only_one_way("%m = and i8 undef, 6; ret i8 %m", "ret i8 4", "undef bits");
}

#[test]
fn each_use_of_undef_is_a_new_choice() {
    pair("i8 (i8 %x)").diverges(
        "%r = shl i8 %x, 1; ret i8 %r",
        "%r = add i8 %x, %x; ret i8 %r",
        "undef",
    );
    pair("i8 (i8 noundef %x)")
        .refines("%r = shl i8 %x, 1; ret i8 %r", "%r = add i8 %x, %x; ret i8 %r");
}

#[test]
fn every_path_of_a_frozen_branch_counts() {
    let choice = "%c = freeze i1 poison; br i1 %c, label %a, label %b; a:; ret i8 1; b:; ret i8 2";
    pair("i8 ()")
        .refines(choice, "ret i8 1")
        .refines(choice, "ret i8 2")
        .diverges(choice, "ret i8 3", "i8 3");
    let risky =
        "%c = freeze i1 poison; br i1 %c, label %a, label %b; a:; unreachable; b:; ret i8 2";
    assert_eq!(pair("i8 ()").undecided(risky, "ret i8 3"), Reason::Undefined(UbKind::Unreachable));
}

#[test]
fn a_new_branch_on_undef_shows() {
    let branch = "%c = icmp eq i8 %x, 0; br i1 %c, label %a, label %a; a:; ret void";
    pair("void (i8 %x)").only_one_way(branch, "ret void", "branch on");
}

#[test]
fn floats_have_their_latitude() {
    pair("float (float noundef %x)")
        .refines("%r = fmul float %x, 1.0; ret float %r", "ret float %x")
        .refines("%r = fadd nsz float %x, 0.0; ret float %r", "ret float %x")
        .diverges("ret float %x", "%r = fadd nsz float %x, -0.0; ret float %r", "0.0")
        .refines(
            "%r = call nsz float @llvm.fabs(float %x); ret float %r",
            "%r = call nsz nofpclass(nzero) float @llvm.fabs(float %x); ret float %r",
        )
        .diverges("%r = fadd float %x, 0.0; ret float %r", "ret float %x", "-0.0")
        .diverges(
            "%r = fneg float %x; ret float %r",
            "%r = fsub float -0.0, %x; ret float %r",
            "NaN",
        )
        .refines(
            "%r = call float @llvm.fmuladd(float %x, float %x, float -1.0); ret float %r",
            "%r = call float @llvm.fma(float %x, float %x, float -1.0); ret float %r",
        )
        .refines(
            "%a = fadd reassoc float %x, 1.0; %r = fsub reassoc float %a, 1.0; ret float %r",
            "ret float %x",
        );
}

#[test]
fn the_address_of_a_local_is_a_choice() {
    let address = "%a = alloca i32, align 4; %i = ptrtoint ptr %a to i64";
    assert_eq!(
        pair("i64 ()").undecided(&format!("{address}; ret i64 %i"), "ret i64 64"),
        Reason::Choices
    );
    pair("i64 ()")
        .diverges(&format!("{address}; %r = and i64 %i, 3; ret i64 %r"), "ret i64 1", "i64 1")
        .diverges(&format!("{address}; %e = getelementptr i8, ptr %a, i64 3; %j = ptrtoint ptr %e to i64; %r = sub i64 %j, %i; ret i64 %r"), "ret i64 4", "i64 4");
    let order = "%a = alloca i8; %b = alloca i8; %r = icmp ult ptr %a, %b; ret i1 %r";
    assert_eq!(pair("i1 ()").undecided(order, "ret i1 false"), Reason::Choices);
    pair("i1 ()").diverges(&order.replace("ult", "eq"), "ret i1 true", "true");
}

#[test]
fn an_endless_loop_is_a_result_unless_progress_is_promised() {
    let spin = "br label %l; l:; br label %l";
    pair("void ()").refines(spin, spin).diverges(spin, "ret void", "returns").diverges(
        "ret void",
        spin,
        "loops for ever",
    );
    assert_eq!(
        pair("void ()").undecided(&format!("mustprogress | {spin}"), "ret void"),
        Reason::Undefined(UbKind::NoProgress)
    );
    let count =
        "e:; br label %l; l:; %i = phi i64 [0, %e], [%n, %l]; %n = add i64 %i, 1; br label %l";
    assert!(matches!(pair("void ()").undecided(count, "ret void"), Reason::Limit(_)));
}

#[test]
fn the_search_follows_comparisons() {
    let needle =
        "%y = xor i32 %x, 90; %c = icmp eq i32 %y, 305441741; %r = zext i1 %c to i8; ret i8 %r";
    assert_eq!(
        pair("i8 (i32 noundef %x)").witness(needle, "ret i8 0").arguments,
        ["i32 305441687"]
    );
}

#[test]
fn the_search_builds_the_memory_that_a_function_asks_for() {
    let chase = "%n = getelementptr inbounds i8, ptr %p, i64 200; %q = load ptr, ptr %n; %m = getelementptr inbounds i8, ptr %q, i64 -8; %r = load i32, ptr %m; ret i32 %r";
    pair("i32 (ptr %p)").diverges(chase, "ret i32 0", "i32 0");
    pair("void (ptr %p, ptr %q)").diverges(
        "store i8 1, ptr %p; store i8 2, ptr %q; ret void",
        "store i8 2, ptr %q; store i8 1, ptr %p; ret void",
        "0x01 at buffer",
    );
}

#[test]
fn a_second_call_exposes_internal_state() {
    let count = "%v = load i8, ptr @n; %w = add i8 %v, 1; store i8 %w, ptr @n; ret i8 %v";
    assert!(pair("i8 ()").with("@n = internal global i8 0").witness(count, "ret i8 0").input.twice);
    pair("void ()")
        .with("@n = internal global i8 0")
        .refines("store i8 1, ptr @n; ret void", "ret void");
}

#[test]
fn a_difference_in_memory_names_the_bytes_and_their_writers() {
    let witness = pair("void ()")
        .with("@g = global i16 0")
        .witness("store i16 258, ptr @g; ret void", "store i16 2, ptr @g; ret void");
    let Difference::Memory(memory) = &witness.difference else { panic!("{witness:?}") };
    assert_eq!((&memory.object[..], memory.offset), ("@g", 1));
    assert_eq!([&memory.before[..], &memory.after], [["02", "01"], ["02", "00"]]);
    assert_eq!(witness.after_site.map(|site| site.inst.as_u32()), Some(0));
}

#[test]
fn what_llvm_knowingly_breaks_is_tolerated() {
    let slot = "%a = alloca i16; %h = getelementptr i8, ptr %a, i64 1; store i8 1, ptr %a; store i8 poison, ptr %h";
    let witness = pair("i8 ()").witness(
        &format!("{slot}; %r = load i8, ptr %a; ret i8 %r"),
        &format!("{slot}; %w = load i16, ptr %a; %r = trunc i16 %w to i8; ret i8 %r"),
    );
    assert_eq!(witness.tolerated, Some(Tolerance::PoisonInMemory));

    let through = |ty: &str| {
        format!(
            "%a = alloca [1 x ptr]; store ptr %p, ptr %a; %v = load {ty}, ptr %a; store {ty} %v, ptr %a; %q = load ptr, ptr %a; %r = load i8, ptr %q; ret i8 %r"
        )
    };
    assert_eq!(
        pair("i8 (ptr %p)").witness(&through("ptr"), &through("i64")).tolerated,
        Some(Tolerance::IntegerProvenance)
    );
}

#[test]
fn a_volatile_copy_may_be_split_but_not_dropped() {
    let whole = "call void @llvm.memset(ptr %p, i8 0, i64 2, i1 true); ret void";
    pair("void (ptr %p)")
        .refines(whole, "store volatile i8 0, ptr %p; %q = getelementptr i8, ptr %p, i64 1; store volatile i8 0, ptr %q; ret void")
        .diverges(whole, "store i16 0, ptr %p, align 1; ret void", "returns")
        .diverges("load volatile i16, ptr %p; ret void", "load volatile i8, ptr %p; ret void", "volatile read of 1");
}

#[test]
fn a_large_aggregate_is_built_member_by_member() {
    const COUNT: usize = 5000;
    let build = |last: usize| {
        let insert = |i: usize| {
            let before = i.checked_sub(1).map_or("poison".to_owned(), |i| format!("%a{i}"));
            format!("%a{i} = insertvalue [{COUNT} x i8] {before}, i8 %x, {}; ", i.min(last))
        };
        let inserts: String = (0..COUNT).map(insert).collect();
        format!("{inserts}%r = extractvalue [{COUNT} x i8] %a{0}, {0}; ret i8 %r", COUNT - 1)
    };
    pair("i8 (i8 %x)").refines("ret i8 %x", &build(COUNT)).refines(&build(0), "ret i8 7");
}

#[test]
fn an_aggregate_that_is_half_built_survives_recursion() {
    let context = "define internal i8 @down(i8 %n) {; \
        %stop = icmp eq i8 %n, 0; br i1 %stop, label %done, label %more; done:; ret i8 0; more:; \
        %a = insertvalue [2 x i8] poison, i8 %n, 0; %m = sub i8 %n, 1; %c = call i8 @down(i8 %m); \
        %b = insertvalue [2 x i8] %a, i8 %c, 1; %r = extractvalue [2 x i8] %b, 0; ret i8 %r; }";
    pair("i8 (i8 noundef %x)")
        .with(context)
        .refines("%r = call i8 @down(i8 %x); ret i8 %r", "ret i8 %x");
}

#[test]
fn a_large_global_leaves_the_search_its_steps() {
    let before = "%v = load i8, ptr @table; %c = icmp eq i32 %x, 123456; \
                  br i1 %c, label %a, label %b; a:; ret i32 1; b:; ret i32 0";
    pair("i32 (i32 %x)").with("@table = global [8000000 x i8] zeroinitializer").diverges(
        before,
        "%v = load i8, ptr @table; ret i32 0",
        "i32 0",
    );
}
