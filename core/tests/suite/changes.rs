//! Extracting functions, and telling what a pass changed.

use miscomp_core::{
    Release,
    ir::{Changes, Importer, Module},
    text::{parse, print},
    verify::verify,
};

const MODULE: &str = r#"
%pair = type { i8, ptr }
$g = comdat any
@unused = global i32 1
@table = internal constant [2 x %pair] [%pair { i8 1, ptr @g }, %pair zeroinitializer]

define linkonce_odr i32 @g(ptr byval(%pair) %p) nounwind "key"="value" comdat {
  %v = load atomic i32, ptr %p syncscope("agent") acquire, align 4, !range !0
  ret i32 %v
}

define i32 @f(i32 %x) {
entry:
  switch i32 %x, label %done [ i32 3, label %call ]
call:
  %callee = load ptr, ptr getelementptr (%pair, ptr @table, i64 0, i32 1)
  %r = call i32 %callee(ptr byval(%pair) @table)
  br label %done
done:
  %v = phi i32 [ 0, %entry ], [ %r, %call ]
  ret i32 %v
}

define <2 x i8> @h(i8 %a, i8 %b) {
  %d = sub nsw i8 %a, %b
  %v = insertelement <2 x i8> <i8 5, i8 5>, i8 %d, i32 0
  ret <2 x i8> %v
}

!annotations = !{!1, !2}
!0 = !{i32 0, i32 10}
!1 = !{ptr @f, !"kernel"}
!2 = !{ptr @h, !"kernel"}
"#;

fn names(module: &Module) -> Vec<&str> {
    module.live_globals().map(|(id, _)| module.name_of(id)).collect()
}

/// The globals that are affected when `from` becomes `to`.
fn affected(from: &str, to: &str) -> Vec<String> {
    assert!(MODULE.contains(from));
    let (before, after) = (parse(MODULE).unwrap(), parse(&MODULE.replace(from, to)).unwrap());
    let changes = Changes::between(&before, &after);
    let affected = before.live_globals().filter(|&(id, _)| changes.affected(id));
    let affected: Vec<_> = affected.map(|(id, _)| before.name_of(id).to_owned()).collect();
    assert_eq!(affected.is_empty(), before.fingerprint() == after.fingerprint());
    affected
}

#[test]
fn extracting_everything_changes_nothing() {
    let module = parse(MODULE).unwrap();
    let all: Vec<_> = module.globals.keys().collect();
    assert_eq!(print(&module.extract(&all), Release::NEWEST), print(&module, Release::NEWEST));
}

#[test]
fn a_function_takes_along_what_it_reaches() {
    let module = parse(MODULE).unwrap();
    let extracted = module.extract(&[module.find("f").unwrap()]);
    verify(&extracted).unwrap();
    assert_eq!(names(&extracted), ["table", "g", "f"]);
    assert_eq!(extracted.named_metadata[0].nodes.len(), 1);
    assert!(!Changes::between(&module, &extracted).affected(module.find("f").unwrap()));
}

#[test]
fn copies_with_different_suffixes_share_a_module() {
    let (module, mut shared) = (parse(MODULE).unwrap(), Module::default());
    for suffix in [".a", ".b"] {
        Importer::new(&module, &mut shared, suffix).globals(&[module.find("g").unwrap()]);
    }
    verify(&parse(&print(&shared, Release::NEWEST)).unwrap()).unwrap();
    assert_eq!(names(&shared), ["g.a", "g.b"]);
}

#[test]
fn names_and_spellings_are_no_change() {
    for (from, to) in [
        ("%v", "%value"),
        ("%pair", "%couple"),
        ("<i8 5, i8 5>", "splat (i8 5)"),
        ("%pair zeroinitializer", "%pair { i8 0, ptr null }"),
        ("%pair zeroinitializer", "%pair { i8 0, ptr inttoptr (i64 0 to ptr) }"),
        ("nounwind \"key\"=\"value\"", "\"key\"=\"value\" nounwind"),
    ] {
        assert_eq!(affected(from, to), [""; 0], "{to}");
    }
}

#[test]
fn the_old_spelling_of_an_attribute_is_no_change() {
    let print = |line: &str| miscomp_core::text::parse(line).unwrap().fingerprint();
    let old = print("declare void @f(ptr nocapture) argmemonly writeonly");
    assert_eq!(old, print("declare void @f(ptr captures(none)) memory(argmem: write)"));
    assert_ne!(old, print("declare void @f(ptr captures(none)) memory(write)"));
    assert_ne!(old, print("declare void @f(ptr captures(address)) memory(argmem: write)"));
}

#[test]
fn an_invalid_x86_fp80_is_the_nan_that_llvm_reads() {
    let print = |bits: &str| {
        miscomp_core::text::parse(&format!("@g = global x86_fp80 0xK{bits}")).unwrap().fingerprint()
    };
    assert_eq!(print("40017FFFFFFFFFFFFFFF"), print("7FFF7FFFFFFFFFFFFFFF"));
    assert_ne!(print("4001FFFFFFFFFFFFFFFF"), print("7FFFFFFFFFFFFFFFFFFF"));
}

#[test]
fn any_change_of_meaning_reaches_the_users() {
    for (from, to) in [("sub nsw", "sub"), ("%a, %b", "%b, %a"), ("i8 5>", "i8 undef>")] {
        assert_eq!(affected(from, to), ["h"], "{to}");
    }
    for (from, to) in [("i32 3, label", "i32 4, label"), ("i64 0, i32 1", "i64 1, i32 1")] {
        assert_eq!(affected(from, to), ["f"], "{to}");
    }
    for (from, to) in [("i32 10}", "i32 9}"), ("acquire", "monotonic"), ("nounwind", "noreturn")] {
        assert_eq!(affected(from, to), ["table", "g", "f"], "{to}");
    }
}
