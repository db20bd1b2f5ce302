//! The C library under `run`.

use miscomp_interp::{Input, Outcome};

use crate::support::{result_on, run_with};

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
