//! Calls of functions that are only declared.

use miscomp_core::target::Target;
use miscomp_interp::{Comparison, Effort, Limit, Options, Reason, Side, Verdict};

use crate::support::{Pair, module, pair};

fn with_callees(signature: &str) -> Pair<'_> {
    pair(signature).with(
        "@g = global i8 0; declare void @a(); declare void @b(); declare i8 @get(); declare void @use(i8); declare void @keep(ptr); \
         declare void @peek(ptr captures(none) readonly); declare i8 @pure(i8) memory(none) willreturn nounwind; \
         declare i8 @reads() memory(read) willreturn nounwind; declare void @quiet() memory(inaccessiblemem: readwrite) willreturn; \
         declare i32 @printf(ptr, ...); declare i32 @puts(ptr); declare i32 @getchar(); \
         @line = private unnamed_addr constant [4 x i8] c\"hi\\0A\\00\"; @word = private unnamed_addr constant [3 x i8] c\"hi\\00\"",
    )
}

#[test]
fn calls_with_effects_keep_their_order_and_arguments() {
    with_callees("void ()")
        .diverges(
            "call void @a(); call void @b(); ret void",
            "call void @b(); call void @a(); ret void",
            "calls @b",
        )
        .diverges("call void @a(); ret void", "ret void", "returns")
        .only_one_way(
            "call void @use(i8 undef); ret void",
            "call void @use(i8 3); ret void",
            "argument 0 = undef",
        );
}

#[test]
fn a_callee_reads_and_writes_what_has_escaped() {
    let local = "%a = alloca i8; store i8 1, ptr %a";
    let reload = |calls: &str| {
        (
            format!("{local}; {calls}; %r = load i8, ptr %a; ret i8 %r"),
            format!("{local}; {calls}; ret i8 1"),
        )
    };
    let (before, after) = reload("call void @peek(ptr %a); call void @a()");
    with_callees("i8 ()").refines(&before, &after);
    let (before, after) = reload("call void @keep(ptr %a); store i8 1, ptr %a; call void @a()");
    with_callees("i8 ()").diverges(&before, &after, "i8 1");
    with_callees("void ()")
        .diverges(
            &format!("{local}; call void @peek(ptr %a); ret void"),
            "%a = alloca i8; call void @peek(ptr %a); ret void",
            "undef",
        )
        .diverges(
            "store i8 1, ptr @g; call void @a(); ret void",
            "call void @a(); store i8 1, ptr @g; ret void",
            "when it calls @a",
        )
        .refines(
            "store i8 1, ptr @g; call void @quiet(); ret void",
            "call void @quiet(); store i8 1, ptr @g; ret void",
        );
}

#[test]
fn locals_match_by_their_contents() {
    with_callees("void ()").refines(
        "%a = alloca [3 x i8]; call void @llvm.memcpy(ptr %a, ptr @word, i64 3, i1 false); call void @peek(ptr %a); ret void",
        "call void @peek(ptr @word); ret void",
    );
}

#[test]
fn calls_without_effects_are_keyed_by_what_they_see() {
    with_callees("i8 (i8 noundef %x)")
        .refines("%a = call i8 @pure(i8 %x); call void @a(); %b = call i8 @pure(i8 %x); %r = sub i8 %a, %b; ret i8 %r", "call void @a(); ret i8 0")
        .diverges("%a = call i8 @pure(i8 %x); %b = call i8 @pure(i8 0); %r = sub i8 %a, %b; ret i8 %r", "ret i8 0", "i8 0")
        .diverges("%a = call i8 @reads(); store i8 %x, ptr @g; %b = call i8 @reads(); %r = sub i8 %a, %b; ret i8 %r", "store i8 %x, ptr @g; ret i8 0", "i8 0");
}

#[test]
fn a_keyed_call_finds_its_record_whatever_has_escaped() {
    let calls = "%a = alloca i8; call void @keep(ptr %a); call void @writes(ptr %a); call void @writes(ptr %p); ret void";
    pair("void (ptr %p)")
        .with("declare void @keep(ptr); declare void @writes(ptr) memory(write)")
        .refines(calls, calls);
}

#[test]
fn a_keyed_call_is_not_taken_for_a_later_one_that_saw_undef() {
    let calls = "%a = alloca i8; %wide = sext i8 undef to i32; store i32 %wide, ptr %p; \
                 call void @local(ptr %p); call void @local(ptr %a); ret void";
    let verdict = pair("void (ptr %p)")
        .with("declare void @local(ptr) memory(argmem: readwrite) nounwind")
        .verdict(calls, &format!("%unused = add i8 0, 0; {calls}"));
    assert!(!matches!(verdict, Verdict::Diverges(_)), "{verdict:#?}");
}

#[test]
fn a_callee_may_never_return() {
    with_callees("i8 (i8 noundef %x)")
        .diverges(
            "call void @a(); %r = udiv i8 1, %x; ret i8 %r",
            "%r = udiv i8 1, %x; call void @a(); ret i8 %r",
            "division by zero",
        )
        .refines(
            "call void @quiet(); %r = udiv i8 1, %x; ret i8 %r",
            "%r = udiv i8 1, %x; call void @quiet(); ret i8 %r",
        );
}

#[test]
fn the_search_steers_what_a_callee_returns() {
    with_callees("i1 ()").diverges(
        "%v = call i8 @get(); %r = icmp eq i8 %v, 77; ret i1 %r",
        "call i8 @get(); ret i1 false",
        "false",
    );
}

#[test]
fn library_functions_are_modelled_or_inconclusive() {
    let print = "call i32 (ptr, ...) @printf(ptr @line); ret void";
    with_callees("void ()").refines(print, "call i32 @puts(ptr @word); ret void").diverges(
        print,
        "call i32 @puts(ptr @line); ret void",
        "prints",
    );
    let reason = with_callees("void ()").undecided("call i32 @getchar(); ret void", "ret void");
    assert_eq!(reason, Reason::UnknownPromise("library function getchar".to_owned()));
}

#[test]
fn a_loop_of_calls_cannot_fill_the_hosts_memory() {
    let source = "declare void @show(ptr); define void @f() {; %a = alloca [4096 x i8]; \
        br label %loop; loop:; call void @show(ptr %a) willreturn; br label %loop; }";
    let module = module(source, "x86_64");
    let (side, f) =
        (Side { module: &module, target: &Target::of(&module) }, module.find("f").unwrap());
    let options = Options { effort: Effort { inputs: 1, steps: 1 << 30 }, ..Options::default() };
    let verdict = Comparison::new(side, side, &options).check(f, f, &[]).verdict;
    assert!(matches!(verdict, Verdict::Inconclusive(Reason::Limit(Limit::Memory))), "{verdict:?}");
}
