//! Each promise lets a pass assume something, and is held against a pass that makes it up.

use miscomp_core::Release;
use miscomp_interp::{Input, Limit, Outcome, Reason, Verdict};

use crate::support::{judge, pair, run_with};

/// A function that may lose `attribute` on its parameter, but not gain it.
#[track_caller]
fn parameter_binds(ty: &str, attribute: &str, result: &str, body: &str) {
    let verdict = |[before, after]: [&str; 2]| {
        let define = |name, attribute| {
            format!("define {result} @{name}({ty} {attribute} %p, ptr %q) {{; {body}; }}")
        };
        judge(
            &format!("@g = global ptr null; {}; {}", define("src", before), define("tgt", after)),
            "x86_64",
            Release::NEWEST,
        )
    };
    assert!(
        !matches!(verdict([attribute, ""]), Verdict::Diverges(_)),
        "{attribute} may be dropped"
    );
    assert!(
        matches!(verdict(["", attribute]), Verdict::Diverges(_)),
        "{attribute} may not be added"
    );
}

#[test]
fn attributes_of_parameters() {
    parameter_binds("i8", "noundef", "void", "ret void");
    parameter_binds("i8", "range(i8 -1, 100)", "i8", "ret i8 %p");
    parameter_binds("float", "nofpclass(nzero)", "float", "ret float %p");
    parameter_binds("ptr", "nonnull", "ptr", "ret ptr %p");
    parameter_binds("ptr", "align 8", "ptr", "ret ptr %p");
    parameter_binds("ptr", "dereferenceable(9)", "i64", "%r = load i64, ptr %p; ret i64 %r");
    parameter_binds("ptr", "readonly", "void", "store i8 0, ptr %p; ret void");
    parameter_binds("ptr", "writeonly", "i8", "%r = load i8, ptr %p; ret i8 %r");
    parameter_binds("ptr", "noalias", "i8", "store i8 0, ptr %p; %r = load i8, ptr %q; ret i8 %r");
    parameter_binds("ptr", "captures(none)", "void", "store ptr %p, ptr @g; ret void");
    parameter_binds("ptr", "captures(none)", "ptr", "ret ptr %p");
    parameter_binds("ptr", "initializes((0, 2))", "void", "store i8 0, ptr %p; ret void");
    parameter_binds("ptr", "dead_on_return", "void", "store i8 0, ptr %p; ret void");
    parameter_binds("i8", "returned", "i8", "ret i8 1");
}

#[test]
fn attributes_of_functions() {
    let (store, local) = (
        "store i8 0, ptr @g; ret void",
        "%a = alloca [2 x i8]; store i8 0, ptr %a; load i8, ptr @c; ret void",
    );
    pair("void (ptr %p)")
        .with("@g = global i8 0; @c = constant i8 0; declare void @free(ptr)")
        .diverges(store, &format!("memory(argmem: readwrite) | {store}"), "memory attribute")
        .diverges(store, &format!("memory(read) | {store}"), "memory attribute")
        .refines(
            "store i8 0, ptr %p; ret void",
            "memory(argmem: write) | store i8 0, ptr %p; ret void",
        )
        .refines(local, &format!("memory(none) | {local}"))
        .diverges("ret void", "noreturn | ret void", "`noreturn`")
        .diverges(
            "call void @free(ptr %p); ret void",
            "nofree | call void @free(ptr %p); ret void",
            "`nofree`",
        )
        .diverges(
            "store atomic i8 0, ptr @g release, align 1; ret void",
            "nosync | store atomic i8 0, ptr @g release, align 1; ret void",
            "`nosync`",
        )
        .diverges(
            "br label %l; l:; br label %l",
            "willreturn | br label %l; l:; br label %l",
            "no progress",
        );
}

/// Loads `%p` after a store to `%q`, with some metadata on both.
fn reload(on_p: &str, on_q: &str) -> (String, String) {
    let stores = format!("store i32 1, ptr %p{on_p}; store i32 2, ptr %q{on_q}");
    (format!("{stores}; %r = load i32, ptr %p{on_p}; ret i32 %r"), format!("{stores}; ret i32 1"))
}

#[test]
fn promises_about_aliasing_let_a_load_be_forwarded() {
    let metadata = r#"!0 = !{!"root"}; !1 = !{!"char", !0, i64 0}; !2 = !{!"int", !1, i64 0}; !3 = !{!"float", !1, i64 0}; !4 = !{!"pair", !2, i64 0, !2, i64 4}; !10 = !{!1, !1, i64 0}; !11 = !{!2, !2, i64 0}; !12 = !{!3, !3, i64 0}; !13 = !{!4, !2, i64 0}; !14 = !{!4, !2, i64 4}; !20 = distinct !{!20}; !21 = distinct !{!21, !20}; !22 = !{!21}"#;
    let pointers = pair("i32 (ptr %p, ptr %q)").with(metadata);
    for (on_p, on_q) in [
        (", !tbaa !11", ", !tbaa !12"),
        (", !tbaa !13", ", !tbaa !14"),
        (", !alias.scope !22", ", !noalias !22"),
    ] {
        let (before, after) = reload(on_p, on_q);
        pointers.refines(&before, &after);
    }
    for (on_p, on_q) in [
        ("", ""),
        (", !tbaa !11", ", !tbaa !10"),
        (", !tbaa !11", ", !tbaa !13"),
        (", !alias.scope !22", ", !alias.scope !22"),
    ] {
        let (before, after) = reload(on_p, on_q);
        pointers.diverges(&before, &after, "i32 1");
    }
    let (before, after) = reload("", "");
    pair("i32 (ptr noalias %p, ptr %q)").refines(&before, &after);
}

#[test]
fn a_promise_about_spaces_in_a_loop_does_not_excuse_a_false_scope() {
    let body = |on_p: &str, on_q: &str| {
        format!(
            "e:; br label %l; l:; %again = phi i1 [true, %e], [false, %l]; \
             store i32 0, ptr %p, !noalias.addrspace !{{i32 5, i32 6}}; br i1 %again, label %l, label %x; \
             x:; store i32 1, ptr %p{on_p}; %r = load i32, ptr %p{on_q}; ret i32 %r"
        )
    };
    pair("i32 (ptr %p)").with("!0 = distinct !{!0}; !1 = distinct !{!1, !0}; !2 = !{!1}").diverges(
        &body("", ""),
        &body(", !alias.scope !2", ", !noalias !2"),
        "poison",
    );
}

#[test]
fn an_invariant_load_may_move_across_a_store() {
    let (load, store) = ("%r = load i8, ptr %p, !invariant.load !{}", "store i8 1, ptr %q");
    pair("i8 (ptr %p, ptr %q)")
        .refines(&format!("{load}; {store}; ret i8 %r"), &format!("{store}; {load}; ret i8 %r"));
}

#[test]
fn range_metadata_was_binding_up_to_llvm_15() {
    let load = "%v = load i8, ptr %p, !range !{i8 0, i8 2}";
    let (before, after) = (
        format!("{load}; ret void"),
        "%v = load i8, ptr %p; %c = icmp ult i8 %v, 2; call void @llvm.assume(i1 %c); ret void",
    );
    pair("void (ptr %p)").rules(15).refines(&before, after).rules(16).diverges(
        &before,
        after,
        "false assumption",
    );
}

#[test]
fn lanes_were_indexed_like_elements_up_to_llvm_17() {
    let step = |ty: &str| format!("%r = getelementptr {ty}, ptr %p, i64 0, i64 1; ret ptr %r");
    pair("ptr (ptr %p)")
        .rules(16)
        .refines(&step("<2 x i24>"), &step("[2 x i24]"))
        .rules(19)
        .diverges(&step("<2 x i24>"), &step("[2 x i24]"), "ptr");
}

#[test]
fn an_unknown_promise_makes_a_difference_inconclusive() {
    let unknown = |body: &str| pair("i8 (ptr %p)").undecided(body, "ret i8 2");
    assert_eq!(
        unknown("futuristic | ret i8 1"),
        Reason::UnknownPromise("attribute futuristic".to_owned())
    );
    assert_eq!(
        unknown("load i8, ptr %p, !odd !{}; ret i8 1"),
        Reason::UnknownPromise("metadata !odd".to_owned())
    );
    pair("i8 ()").refines("futuristic | ret i8 1", "ret i8 1").diverges(
        "cold | ret i8 1",
        "ret i8 2",
        "i8 2",
    );
}

#[test]
fn an_old_tbaa_tag_with_a_flag_is_a_type_of_its_own() {
    let types = r#"!0 = !{!"root"}; !1 = !{!"int", !0, i64 0}; !2 = !{!1, !1, i64 0}"#;
    let mixed = "store i8 1, ptr %p, !tbaa !2; %r = load i8, ptr %p, !tbaa !1; ret i8 %r";
    let reason = pair("i8 (ptr %p)").with(types).undecided(mixed, "ret i8 0");
    assert!(matches!(reason, Reason::Undefined(_)), "{reason}");
    let old = "store i8 1, ptr %p, !tbaa !1; %r = load i8, ptr %p, !tbaa !1; ret i8 %r";
    pair("i8 (ptr %p)").with(types).refines(old, "store i8 1, ptr %p; ret i8 1");
}

#[test]
fn a_call_that_omits_byval_decides_nothing() {
    let callee = "define i8 @g(ptr byval(i8) %p) {; ret i8 1; }";
    let calls = pair("i8 (ptr %p)").with(callee);
    calls.diverges("%r = call i8 @g(ptr byval(i8) %p); ret i8 %r", "ret i8 2", "i8 2");
    let reason = calls.undecided("%r = call i8 @g(ptr %p); ret i8 %r", "ret i8 2");
    assert!(matches!(reason, Reason::Undefined(_)), "{reason}");
}

#[test]
fn a_loop_that_keeps_adding_invariant_ranges_pays_for_them() {
    let source = "define void @f() {; %a = alloca i8; br label %loop; loop:; \
        %i = phi i64 [0, %0], [%next, %loop]; %p = getelementptr i8, ptr %a, i64 %i; \
        call ptr @llvm.invariant.start.p0(i64 1, ptr %p); %next = add i64 %i, 1; br label %loop; }";
    let result = run_with(source, "x86_64", Input::default());
    assert!(result.outcome == Outcome::Limit(Limit::Steps) && result.steps < 50_000, "{result:?}");
}
