//! What the LangRef licenses in its corners, and what it does not.

use miscomp_interp::Verdict;

use crate::support::{Pair, pair};

#[track_caller]
fn is_not_reported(pair: Pair, before: &str, after: &str) {
    let verdict = pair.verdict(before, after);
    assert!(!matches!(verdict, Verdict::Diverges(_)), "{verdict:#?}");
}

#[test]
fn attributes_on_floats() {
    let flushing = r#""denormal-fp-math"="preserve-sign,preserve-sign" | "#;
    is_not_reported(
        pair("i1 (float noundef %x)"),
        &format!("{flushing}%r = call i1 @llvm.is.fpclass(float %x, i32 240); ret i1 %r"),
        &format!("{flushing}%r = fcmp oeq float %x, 0.0; ret i1 %r"),
    );
    let unsigned = r#""no-signed-zeros-fp-math"="true" | "#;
    is_not_reported(
        pair("float (float noundef %x)"),
        &format!("{unsigned}ret float %x"),
        &format!("{unsigned}%r = select nsz i1 true, float %x, float 1.0; ret float %r"),
    );
    is_not_reported(
        pair("double (double noundef %x)").with("declare double @fmin(double, double)"),
        "%r = call double @fmin(double %x, double %x); ret double %r",
        "%r = call nsz double @llvm.minnum(double %x, double %x); ret double %r",
    );
}

#[test]
fn a_speculated_call_keeps_its_own_promises() {
    let callee =
        "declare noundef range(i32 1, 10) i32 @id() speculatable memory(none) willreturn nounwind";
    is_not_reported(pair("void ()").with(callee), "ret void", "call i32 @id(); ret void");
}

#[test]
fn a_broken_promise_leaves_constants_as_they_are() {
    let body = |value: u8| {
        format!(
            "br i1 %c, label %a, label %b; a:; call void @f(i8 noundef range(i8 1, 9) 0); ret i8 1; b:; %r = add i8 %x, {value}; %big = icmp eq i8 %x, 99; %s = select i1 %big, i8 %r, i8 1; ret i8 %s"
        )
    };
    pair("i8 (i1 %c, i8 %x)").with("declare void @f(i8)").diverges(&body(0), &body(7), "i8 106");
}

#[test]
fn a_returned_argument_may_change_its_type() {
    let call = "%r = call <4 x i8> @id(<2 x i16> <i16 1, i16 2>)";
    pair("<4 x i8> ()").with("declare <4 x i8> @id(<2 x i16> returned)").refines(
        &format!("{call}; ret <4 x i8> %r"),
        &format!("{call}; ret <4 x i8> <i8 1, i8 0, i8 2, i8 0>"),
    );
}

#[test]
fn the_start_of_an_invariant_returns_nothing_to_rely_on() {
    pair("ptr ()").refines(
        "%a = alloca i8; %r = call ptr @llvm.invariant.start(i64 1, ptr %a); ret ptr %r",
        "ret ptr poison",
    );
}

#[test]
fn a_global_is_never_null() {
    let test = "null_pointer_is_valid | %r = icmp eq ptr @g, null; ret i1 %r";
    pair("i1 ()").with("@g = global i8 0").refines(test, "null_pointer_is_valid | ret i1 false");
}

#[test]
fn darwins_library_has_versioned_names() {
    let context = "@s = constant [2 x i8] c\"a\\00\"; declare i32 @fprintf(ptr, ptr, ...); declare i32 @fputs$UNIX2003(ptr, ptr)";
    pair("void (ptr noundef %f)").with(context).refines(
        "call i32 (ptr, ptr, ...) @fprintf(ptr %f, ptr @s); ret void",
        "call i32 @fputs$UNIX2003(ptr @s, ptr %f); ret void",
    );
}

#[test]
fn a_saved_stack_is_opaque() {
    is_not_reported(
        pair("ptr ()"),
        "alloca [2 x i8]; %s = call ptr @llvm.stacksave(); ret ptr %s",
        "%s = call ptr @llvm.stacksave(); ret ptr %s",
    );
}

#[test]
fn what_before_promises_wrongly_decides_nothing() {
    let context = "@g = global i8 0; @low = external global i8, !absolute_symbol !{i64 0, i64 256}; define noalias ptr @get() {; ret ptr @g; }; \
        declare i64 @strlen(ptr); declare ptr @malloc(i64); define ptr @new() memory(none) {; %p = call ptr @malloc(i64 1); ret ptr %p; }";
    for before in [
        "%p = call ptr @get(); store i8 0, ptr %p; store i8 1, ptr @g; %v = load i8, ptr %p; %r = zext i8 %v to i64; ret i64 %r",
        "%a = ptrtoint ptr @low to i64; %r = lshr i64 %a, 8; ret i64 %r",
        "%a = alloca [2 x i8]; store i16 1, ptr %a, align 1; %r = tail call i64 @strlen(ptr %a); ret i64 %r",
        "%p = call ptr @new(); %q = call ptr @new(); %c = icmp ne ptr %p, %q; %r = zext i1 %c to i64; ret i64 %r",
    ] {
        is_not_reported(pair("i64 ()").with(context), before, "ret i64 0");
    }
}

#[test]
fn an_atomic_on_a_local_synchronizes_with_nobody() {
    let store = "%a = alloca i8; store atomic i8 0, ptr %a release, align 1; ret void";
    pair("void ()").refines(store, &format!("nosync | {store}"));
}

#[test]
fn a_tail_call_may_not_see_the_stack() {
    let call = "%a = alloca i8; store i8 1, ptr %a; call void @f(ptr %a); ret void";
    pair("void ()").with("declare void @f(ptr)").diverges(
        call,
        &call.replace("call", "tail call"),
        "invalid call",
    );
}

#[test]
fn functions_without_a_significant_address_are_still_told_apart() {
    let functions =
        pair("ptr ()").with("declare void @a() unnamed_addr; declare void @b() unnamed_addr");
    functions.refines("ret ptr @a", "ret ptr @a").undecided("ret ptr @a", "ret ptr @b");
}

#[test]
fn a_call_that_writes_hidden_memory_may_be_merged_but_not_dropped() {
    pair("void ()")
        .with("declare void @set() memory(inaccessiblemem: write) willreturn")
        .refines("call void @set(); call void @set(); ret void", "call void @set(); ret void")
        .diverges("call void @set(); ret void", "ret void", "no such call");
}

#[test]
fn a_loop_around_cmpxchg_ends_on_undef_too() {
    let retry = "%first = load i8, ptr %p; br label %try; try:; %old = phi i8 [%first, %0], [%seen, %try]; \
        %new = xor i8 %old, 1; %pair = cmpxchg ptr %p, i8 %old, i8 %new seq_cst seq_cst; \
        %seen = extractvalue {i8, i1} %pair, 0; %done = extractvalue {i8, i1} %pair, 1; \
        %go = freeze i1 %done; br i1 %go, label %end, label %try; end:; ret void";
    let undefined = |rest: &str| format!("%p = alloca i8; {rest}");
    let before = undefined("atomicrmw xor ptr %p, i8 1 seq_cst; ret void");
    is_not_reported(pair("void ()"), &before, &undefined(retry));
}

#[test]
fn minnum_orders_the_zeros_from_llvm_22() {
    let least = |name: &str| {
        format!("%r = call nnan float @llvm.{name}.f32(float %x, float %y); ret float %r")
    };
    let floats = pair("float (float %x, float %y)");
    floats.refines(&least("minimum"), &least("minnum"));
    floats.rules(19).witness(&least("minimum"), &least("minnum"));
}
