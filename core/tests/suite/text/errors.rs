//! What the reader says about bad text, and its limits.

use miscomp_core::text::{Cause, limits};

use super::*;

fn cause(source: &str) -> Cause {
    text::parse(source).unwrap_err().cause
}

#[test]
fn errors_name_line_column_and_cause() {
    let in_function = |code: &str| format!("define void @f(i32 %a) {{\n{code}\n  ret void\n}}");
    for (source, message) in [
        (in_function("  %x = ad i32 %a, 1"), "2:8: expected an instruction, found `ad`"),
        (in_function("  %x = add i32 %b, 1"), "2:16: `%b` is used but never defined"),
        (in_function("  %a = add i32 1, 1"), "2:3: `%a` is defined twice"),
        (in_function("  %x = add i64 %a, 1"), "2:16: `%a` has type `i32` but is used as `i64`"),
        (in_function("  %x = add exact i32 %a, 1"), "2:8: `add` cannot have these flags"),
        (in_function("  %x = fadd float 0.1, 0.5"), "2:19: this is not a constant of type `float`"),
        (
            in_function("  %x = fence acquire"),
            "2:3: an instruction without a result cannot have a name",
        ),
        (
            in_function("  alloca i8, align 3"),
            "2:20: an alignment must be a power of two, up to 2^32",
        ),
        (in_function("  call void @g()"), "2:13: `@g` is used but never defined"),
        (in_function("  br label %a"), "2:12: `%a` has type `i32` but is used as `label`"),
        (
            in_function("  %0 = freeze i8 0"),
            "2:3: unnamed values are numbered in rising order, so this one must be 1 or more",
        ),
        ("define void @f() {\n}".into(), "2:1: expected an instruction, found `}`"),
        (
            "@\"é\" = global [1 x i8] [i16 1]".into(),
            "1:24: this is not a constant of type `[1 x i8]`",
        ),
        (
            "@g = global [1 x i8] c\"a".into(),
            "1:23: expected a string, found a string that never ends",
        ),
        ("@g = global %t undef".into(), "1:13: `%t` is used but never defined"),
        ("!0 = !DILocation(scope: !{}7)".into(), "1:28: expected `,` or `)`, found `7`"),
        ("!a = !{!1}".into(), "1:8: `!1` is used but never defined"),
        ("%a = type { %b }\n%b = type { [1 x %a] }".into(), "1:1: the struct `%a` contains itself"),
        ("target datalayout = \"q\"".into(), "1:21: malformed datalayout specification `q`"),
        (
            "\u{1b}[31m".into(),
            "1:1: expected a definition or a declaration, found a terminal's colour code",
        ),
        ("; one\r; two\r?".into(), "3:1: expected a definition or a declaration, found `?`"),
    ] {
        assert_eq!(text::parse(&source).unwrap_err().to_string(), message);
    }
}

#[test]
fn deep_nesting_is_refused_and_does_not_overflow_the_stack() {
    let nest = |open: &str, inner: &str, close: &str, depth: u32| {
        [open.repeat(depth as usize), inner.to_owned(), close.repeat(depth as usize)].concat()
    };
    let sources = |depth| {
        let chain: String =
            (0..depth).map(|at| format!("%t{at} = type {{ %t{} }}\n", at + 1)).collect();
        [
            format!("@g = global {} undef", nest("[1 x ", "i8", "]", depth)),
            format!(
                "@g = global {}",
                nest("ptr getelementptr (i8, ", "ptr null", ", i8 1)", depth)
            ),
            format!("!0 = {}", nest("!{", "null", "}", depth)),
            format!("!0 = {}", nest("!DIFile(scope: ", "null", ")", depth)),
            format!("declare void @f({})", nest("void (", "i8", ")*", depth)),
            format!("{chain}%t{depth} = type {{}}"),
        ]
    };
    for (shallow, deep) in sources(limits::NESTING - 5).iter().zip(sources(100_000)) {
        reprint(shallow);
        assert_eq!(cause(&deep), Cause::TooDeep);
    }
}

#[test]
fn sizes_are_limited() {
    let global = |ty: String| format!("@g = global {ty} zeroinitializer");
    reprint(&global(format!("<{} x i{}>", limits::VECTOR_LANES, limits::INT_WIDTH)));
    assert_eq!(cause(&global(format!("i{}", limits::INT_WIDTH + 1))), Cause::IntWidth);
    assert_eq!(cause(&global("i0".into())), Cause::IntWidth);
    assert_eq!(cause(&global(format!("<{} x i1>", limits::VECTOR_LANES + 1))), Cause::VectorLanes);
    let doubling: String =
        (0..40).map(|at| format!("%t{} = type [1 x {{ %t{at}, %t{at} }}]\n", at + 1)).collect();
    assert_eq!(cause(&format!("%t0 = type i8\n{doubling}")), Cause::AliasTooLarge);
    let attrs: String = (0..=limits::ATTRIBUTES).map(|key| format!(" \"{key}\"")).collect();
    assert_eq!(cause(&format!("declare void @f(){attrs}")), Cause::TooManyAttributes);
}

#[test]
fn shared_structs_are_walked_once() {
    let doubling: String =
        (0..100).map(|at| format!("%t{} = type {{ %t{at}, %t{at} }}\n", at + 1)).collect();
    reprint(&format!(
        "%t0 = type {{ <vscale x 1 x i8> }}\n{doubling}define void @f() {{ alloca %t100 ret void }}"
    ));
}

#[test]
fn large_numbers_size_no_table() {
    let source = "define void @f(i8 %4000000000) { ret void, !a !4000000000 } !4000000000 = !{}";
    assert_holds(&reprint(source), &["(i8 %0)", "!a !0"]);
}
