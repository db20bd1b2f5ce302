//! Undefined behaviour names its kind, its instruction and its object.

use crate::support::result_on;

#[test]
fn each_kind_is_named() {
    let context = "@c = constant i8 0; declare ptr @malloc(i64); declare void @free(ptr); define void @g(i8 noundef %x) {; ret void; }";
    for (code, words) in [
        ("udiv i8 1, 0", "division by zero"),
        ("udiv i8 1, undef", "division by zero"),
        ("srem i8 -128, -1", "division overflow"),
        ("br i1 poison, label %a, label %a; a:", "branch on poison"),
        ("%c = icmp eq i8 undef, 0; br i1 %c, label %a, label %a; a:", "branch on undef"),
        ("load i8, ptr null", "null pointer"),
        ("load i8, ptr undef", "poison or undef"),
        ("store i8 1, ptr @c", "write to constant memory: bytes 0..1 of @c"),
        (
            "%a = alloca i32; load i64, ptr %a, align 1",
            "out-of-bounds access: bytes 0..8 of %a, which has 4",
        ),
        ("%a = alloca [8 x i8], align 2; load i32, ptr %a, align 4", "misaligned"),
        (
            "%a = alloca i8; store i8 0, ptr %a; call void @llvm.lifetime.start(ptr %a)",
            "dead object",
        ),
        (
            "%a = alloca i32; %b = getelementptr i8, ptr %a, i64 1; call void @llvm.memcpy(ptr %a, ptr %b, i64 2, i1 false)",
            "overlapping",
        ),
        (
            "%a = alloca i32; call void @llvm.memset.element.unordered.atomic(ptr align 2 %a, i8 0, i32 3, i32 2)",
            "no multiple of the element size",
        ),
        ("%p = call ptr @malloc(i64 1); call void @free(ptr %p); load i8, ptr %p", "dead object"),
        (
            "%p = call ptr @malloc(i64 1); call void @free(ptr %p); call void @free(ptr %p)",
            "invalid `free`",
        ),
        ("call void @llvm.assume(i1 false)", "false assumption"),
        ("call void @g(i8 undef)", "`noundef`"),
        ("call void @g(i16 0)", "invalid call"),
        ("call fastcc void @g(i8 0)", "invalid call"),
    ] {
        let message =
            result_on(&format!("{context}; define void @f() {{; {code}; ret void; }}"), "x86_64");
        assert!(message.contains(words) && message.contains(", at `"), "{code}: {message}");
    }
}

#[test]
fn a_pointer_stays_dead_when_its_slot_is_reused() {
    let source = "define ptr @g() {; %a = alloca [2 x i8]; ret ptr %a; }; \
        define i8 @f() {; e:; %first = call ptr @g(); br label %l; l:; %i = phi i32 [0, %e], [%n, %l]; call ptr @g(); %n = add i32 %i, 1; \
        %c = icmp ult i32 %n, 10000; br i1 %c, label %l, label %x; x:; %live = alloca [2 x i8]; %r = load i8, ptr %first; ret i8 %r; }";
    assert!(result_on(source, "x86_64").contains("dead object"));
}

#[test]
fn limits_are_named() {
    for (source, limit) in [
        ("define void @f() {; br label %l; l:; br label %l; }", "Limit(Steps)"),
        (
            "define void @f() {; br label %l; l:; indirectbr ptr blockaddress(@f, %l), [label %l]; }",
            "Limit(Steps)",
        ),
        ("define void @f() {; call void @f(); ret void; }", "Limit(CallDepth)"),
        ("define void @f() {; alloca [4000000000 x i8]; ret void; }", "Limit(Memory)"),
        ("define void @f() {; freeze [4000000000 x i8] undef; ret void; }", "Limit(ValueSize)"),
    ] {
        assert_eq!(result_on(source, "x86_64"), limit);
    }
}
