//! The verifier, held against LLVM's.

use miscomp_core::{
    Release,
    ir::*,
    text,
    verify::{Problem, verify, verify_for, verify_function},
};

use crate::llvm;

fn function(code: &str) -> String {
    format!(
        "define i32 @f(i32 %a, i1 %c, ptr %p) personality ptr null {{\nentry:\n{code}\n}}\ndeclare i32 @g()\n"
    )
}

fn statement(code: &str) -> String {
    function(&format!("{code}\nret i32 0"))
}

#[test]
fn refuses_what_llvm_refuses_and_says_why() {
    let landing = "pad: landingpad i8 cleanup";
    for (source, message) in [
        (statement("%x = add float 1.0, 1.0"), "left operand has type `float`"),
        (statement("%x = zext i32 %a to i8"), "wider than the operand"),
        (statement("%x = getelementptr { i8 }, ptr %p, i32 0, i32 1"), "names a field"),
        (statement("call i32 (i8) @g(i32 %a)"), "argument at 0 has type `i32`"),
        (statement("%x = select nnan i1 %c, i32 %a, i32 %a"), "flags do not apply"),
        (statement("%x = add i32 %x, 1"), "`%x` does not dominate"),
        (statement("load atomic i32, ptr %p release, align 4"), "ordering does not apply"),
        (statement("store atomic i24 0, ptr %p release, align 4"), "atomic value has type `i24`"),
        (statement("load i32, ptr %p, !range !{i32 1, i32 1}"), "`!range` is malformed"),
        (statement("load i32, ptr %p, !range !{i32 1, i32 3, i32 3, i32 5}"), "`!range`"),
        (statement("load i32, ptr %p, !range !{i8 1, i8 3}"), "`!range`"),
        (statement("load i32, ptr %p, !nonnull !{}"), "`!nonnull`"),
        (statement("call nonnull i32 @g()"), "`nonnull` does not apply"),
        (statement("call range(i8 0, 1) i32 @g()"), "`range` does not apply"),
        (statement("call i32 @llvm.abs.i32(i32 %a, i1 %c)"), "argument at 1 must be a constant"),
        (statement("call i32 @llvm.smax.i32(i32 %a, i1 %c)"), "cannot have this signature"),
        (statement("call void @llvm.lifetime.end.p0(ptr %p)"), "must be given an `alloca`"),
        (statement("musttail call i32 @g()\nfence acquire"), "`musttail`"),
        (statement("store ptr blockaddress(@f, %entry), ptr %p"), "other than its entry"),
        (statement("store ptr @llvm.trap, ptr %p") + "declare void @llvm.trap()", "only be called"),
        (function("ret i1 %c"), "returned value has type `i1`"),
        (function("br label %entry"), "entry block cannot be branched to"),
        (
            function("br i1 %c, label %b, label %b\nb: %x = phi i32 [ 0, %entry ] ret i32 %x"),
            "one entry for each edge",
        ),
        (
            function(
                "br i1 %c, label %b, label %b\nb: %x = phi i32 [ 0, %entry ], [ 1, %entry ] ret i32 %x",
            ),
            "different values",
        ),
        (
            function("br label %b\nb: fence acquire %x = phi i32 [ 0, %entry ] ret i32 %x"),
            "must come before",
        ),
        (
            function(
                "br i1 %c, label %l, label %r\nl: %x = freeze i32 %a br label %r\nr: ret i32 %x",
            ),
            "does not dominate",
        ),
        (
            function("switch i32 %a, label %b [ i32 1, label %b i32 1, label %b ]\nb: ret i32 0"),
            "distinct",
        ),
        (
            function(
                "br i1 %c, label %b, label %b, !prof !{!\"branch_weights\", i32 1}\nb: ret i32 0",
            ),
            "`!prof`",
        ),
        (
            function(&format!(
                "%x = invoke i32 @g() to label %b unwind label %pad\n{landing} br label %b\nb: ret i32 %x"
            )),
            "does not dominate",
        ),
        (function(&format!("br label %pad\n{landing} ret i32 0")), "unwinding alone"),
        ("define void @f() { resume i8 0 }".into(), "needs a personality"),
        ("define void @f() optnone { ret void }".into(), "needs `noinline`"),
        ("define void @llvm.f() { ret void }".into(), "cannot have a body"),
        ("declare void @f(ptr readonly writeonly)".into(), "exclude each other"),
        ("declare internal void @f()".into(), "linkage"),
        ("@a = alias i8, ptr @b\n@b = alias i8, ptr @a".into(), "back to itself"),
        ("@a = alias i8, ptr @b\n@b = external global i8".into(), "lead to a definition"),
        ("@g = global i8 trunc (i1 true to i8)".into(), "narrower than the operand"),
    ] {
        let error = verify(&text::parse(&source).unwrap()).expect_err(&source).to_string();
        assert!(error.contains(message), "`{error}` for\n{source}");
        assert!(
            !matches!(llvm::opt(Release::NEWEST, &source), Some(Ok(_))),
            "LLVM accepts\n{source}"
        );
    }
}

#[test]
fn accepts_the_oddities_that_llvm_accepts() {
    for source in [
        function("ret i32 0\ndead: %x = add i32 %y, %x %y = add i32 %x, 1 br label %dead"),
        function("ret i32 0\ndead: %x = phi i32 ret i32 %x"),
        function(
            "br i1 %c, label %b, label %b\nb: phi <1 x i8> [ <i8 0>, %entry ], [ zeroinitializer, %entry ] ret i32 0",
        ),
        function(
            "%x = invoke i32 @g() to label %b unwind label %pad\npad: landingpad i8 cleanup br label %b\nb: %y = phi i32 [ %x, %entry ], [ 0, %pad ] ret i32 %y",
        ),
        statement("call void @g(i64 1)\nload i32, ptr %p, !range !{i32 1, i32 3, i32 5, i32 -7}"),
        "%t = type opaque\ndeclare void @f(ptr sret(%t))".into(),
    ] {
        assert_eq!(verify_for(&text::parse(&source).unwrap(), Release::NEWEST), Ok(()), "{source}");
        llvm::opt(Release::NEWEST, &source).transpose().unwrap();
    }
}

#[test]
fn rules_that_changed_follow_the_release() {
    for source in [
        statement("call void @llvm.lifetime.start.p0(ptr %p)"),
        statement("%x = ptrtoaddr ptr %p to i64"),
        statement("call void @llvm.assume(i1 %c) [ \"nonnull\"(ptr %p) ]"),
        statement("atomicrmw uinc_wrap ptr %p, i32 1 monotonic"),
        statement("call ptr @llvm.ptrmask.p0.i32(ptr %p, i32 %a)"),
        statement("store i64 shl (i64 ptrtoint (ptr @g to i64), i64 1), ptr %p"),
        statement("store i64 udiv (i64 ptrtoint (ptr @g to i64), i64 3), ptr %p"),
        format!("target triple = \"amdgcn-amd-amdhsa\"\n{}", statement("alloca i8")),
    ] {
        let module = text::parse(&source).unwrap();
        for release in llvm::RELEASES {
            let Some(theirs) = llvm::opt(release, &text::print(&module, release)) else { continue };
            assert_eq!(
                verify_for(&module, release).is_ok(),
                theirs.is_ok(),
                "LLVM {release}: {source}"
            );
        }
    }
}

#[test]
fn an_error_names_its_place_in_the_module_and_in_the_text() {
    let source =
        "@first = global ptr @last\ndeclare void @f()\ndefine void @last() {\n  ret i8 0\n}";
    let error = verify(&text::parse(source).unwrap()).unwrap_err();
    assert_eq!(
        error.to_string(),
        "in @last, at `ret i8 0`: the returned value has type `i8`, but must be `void`"
    );
    assert_eq!(error.position_in(source), Some((4, 3)));
}

#[test]
fn catches_what_only_a_pass_can_break() {
    let module = text::parse(&function("%x = call i32 @g()\nbr label %b\nb: ret i32 %x")).unwrap();
    let [f, g] = ["f", "g"].map(|name| module.find(name).unwrap());
    let entry = module.bodies[f].order[0];
    let problem = |edit: &dyn Fn(&mut Module)| {
        let mut module = module.clone();
        edit(&mut module);
        verify_function(&module, f).unwrap_err().problem
    };
    assert_eq!(problem(&|module| module.erase(g)), Problem::ErasedGlobal);
    assert_eq!(problem(&|module| module.bodies[f].order.truncate(1)), Problem::MissingBlock);
    assert_eq!(problem(&|module| module.bodies[f].order.push(entry)), Problem::Corrupt);
    assert_eq!(problem(&|module| module.bodies[f].params.clear()), Problem::Parameters);
    assert_eq!(problem(&|module| module.bodies[f][entry].insts.truncate(1)), Problem::Terminator);
    let remove_call = |module: &mut Module| drop(module.bodies[f][entry].insts.drain(..1));
    assert_eq!(problem(&remove_call), Problem::MissingOperand("%x".into()));
}
