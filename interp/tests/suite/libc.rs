//! The C library, under `run` and across a pass.

use miscomp_interp::{Input, Outcome, Reason};

use crate::support::{pair, result_on, run_with};

#[test]
fn printf_formats_as_c_does() {
    for (format, arguments, expected) in [
        ("%5d|%-5d|%05d|%+d", "i32 -42, i32 42, i32 -42, i32 0", "  -42|42   |-0042|+0"),
        (
            "%hhd %lu %#llx %.3o %.0d",
            "i32 255, i64 -1, i64 255, i32 8, i32 0",
            "-1 18446744073709551615 0xff 010 ",
        ),
        (
            "%.2f %e %10.3G",
            "double 2.675, double -1234.5, double 1.0e-5",
            "2.67 -1.234500e+03      1E-05",
        ),
        (
            "%g %g %g %#g %f",
            "double 100000.0, double 1.0e6, double 0.5, double 1.0, double 0x7FF0000000000000",
            "100000 1e+06 0.5 1.00000 inf",
        ),
        ("%c%*.*s%%", "i32 65, i32 4, i32 2, ptr @s", "A  %c%"),
    ] {
        let source = format!(
            "@s = constant [{} x i8] c\"{format}\\00\"; declare i32 @printf(ptr, ...); \
             define i32 @f() {{; %r = call i32 (ptr, ...) @printf(ptr @s, {arguments}); ret i32 %r; }}",
            format.len() + 1
        );
        let result = run_with(&source, "x86_64", Input::default());
        assert_eq!(String::from_utf8_lossy(&result.stdout), expected);
        assert!(
            matches!(result.outcome, Outcome::Returned { status, .. } if status == Some(expected.len() as i32))
        );
    }
}

#[test]
fn strings_and_the_heap() {
    let context = "@s = constant [7 x i8] c\" -0x1f\\00\"; declare i64 @strtol(ptr, ptr, i32); declare ptr @strdup(ptr); declare ptr @realloc(ptr, i64); \
        declare ptr @strcat(ptr, ptr); declare i64 @strlen(ptr); declare void @exit(i32); declare ptr @fopen(ptr, ptr)";
    for (code, expected) in [
        ("%r = call i64 @strtol(ptr @s, ptr null, i32 0); ret i64 %r", "i64 -31"),
        (
            "%a = call ptr @strdup(ptr @s); %b = call ptr @realloc(ptr %a, i64 13); call ptr @strcat(ptr %b, ptr @s); %r = call i64 @strlen(ptr %b); ret i64 %r",
            "i64 12",
        ),
        (
            "%a = call ptr @strdup(ptr @s); call ptr @strcat(ptr %a, ptr @s); ret i64 0",
            "out-of-bounds access: bytes 6..13 of a heap object",
        ),
        ("call void @exit(i32 3); unreachable", "Exited(3)"),
        ("call ptr @fopen(ptr @s, ptr @s); ret i64 0", "Unsupported(\"a call of @fopen\")"),
    ] {
        let result = result_on(&format!("{context}; define i64 @f() {{; {code}; }}"), "x86_64");
        assert!(result.starts_with(expected), "{result}");
    }
}

#[test]
fn bcmp_has_no_sign() {
    let compare = |function: &str, predicate: &str| {
        format!(
            "%c = call i32 @{function}(ptr %a, ptr %b, i64 2); %r = icmp {predicate} i32 %c, 0; ret i1 %r"
        )
    };
    pair("i1 (ptr %a, ptr %b)")
        .with("declare i32 @memcmp(ptr, ptr, i64); declare i32 @bcmp(ptr, ptr, i64)")
        .refines(&compare("memcmp", "eq"), &compare("bcmp", "eq"))
        .refines(&compare("bcmp", "slt"), &compare("memcmp", "sgt"))
        .diverges(&compare("memcmp", "slt"), &compare("bcmp", "slt"), "returns");
}

#[test]
fn a_library_may_branch_on_its_arguments() {
    let call = "%r = call double @sqrt(double %x); ret double %r";
    let guarded =
        format!("%c = fcmp oge double %x, 0.0; br i1 %c, label %go, label %go; go:; {call}");
    pair("double (double %x)").with("declare double @sqrt(double)").refines(call, &guarded);
}

#[test]
fn printing_writes_memory() {
    let print = "call i32 @putchar(i32 65); ret void";
    pair("void ()")
        .with("declare i32 @putchar(i32)")
        .witness(print, &format!("memory(none) | {print}"));
}

#[test]
fn calls_that_llvm_knows_by_name_or_by_metadata_convict_nothing() {
    for (declaration, name) in [
        ("declare i32", "omp_get_num_threads"),
        ("declare i32", "nextafterf"),
        ("!0 = !{}; declare !callback !0 i32", "broker"),
    ] {
        let context = format!("{declaration} @{name}()");
        let once = format!("%r = call i32 @{name}(); ret i32 %r");
        let reason =
            pair("i32 ()").with(&context).undecided(&format!("call i32 @{name}(); {once}"), &once);
        assert!(matches!(reason, Reason::UnknownPromise(_)), "{reason}");
    }
}
