//! `emit-data`: what code generators write for initializers, against the interpreter's memory.

use miscomp::subject::{Outcome, Spec};
use miscomp_core::{ir::Module, target::Target, text};
use miscomp_interp::{Comparison, Difference, Options, Side, Verdict};
use proptest::prelude::*;

use crate::{
    llvms::{opt, release, rustc},
    subjects::{module_for, run},
};

/// Numbers and addresses of many kinds, in the space `G` that the target keeps globals in.
const ORDINARY: &str = r#"
@outside = external addrspace(G) global [4 x i32]
@"odd.name" = private addrspace(G) global float 1.5
@small = internal addrspace(G) constant i16 -3
@zeros = addrspace(G) global [100 x i64] zeroinitializer
@numbers = addrspace(G) global { i8, i64, double, [3 x i16], <2 x i32> }
    { i8 -1, i64 81985529216486895, double 0.25, [3 x i16] [i16 1, i16 undef, i16 3], <2 x i32> <i32 4, i32 5> }
@addresses = addrspace(G) global { i32, ptr addrspace(G), ptr addrspace(G), ptr }
    { i32 7, ptr addrspace(G) getelementptr (i8, ptr addrspace(G) @"odd.name", i32 4), ptr addrspace(G) @small, ptr @f }
@packed = addrspace(G) global <{ i8, ptr addrspace(G) }>
    <{ i8 1, ptr addrspace(G) getelementptr (i8, ptr addrspace(G) @outside, i32 -4) }>
define void @f() { ret void }
"#;

/// The variable and offset of the first wrong byte.
#[track_caller]
fn wrong_byte(spec: &Spec, module: &Module, target: &Target) -> Option<(String, u64)> {
    let outcome = spec.open("emit-data", None).unwrap().run(module, target).unwrap();
    let Outcome::Transformed { module: after, .. } = outcome else { panic!("{outcome:?}") };
    assert_ne!(after.fingerprint(), module.fingerprint());
    let [before, after] = [module, &after].map(|module| Side { module, target });
    match Comparison::new(before, after, &Options::default()).check_initializers().verdict {
        Verdict::Refines => None,
        Verdict::Diverges(witness) => match witness.difference {
            Difference::Memory(memory) => Some((memory.object, memory.offset)),
            other => panic!("{other:?}"),
        },
        Verdict::Inconclusive(reason) => panic!("{reason}"),
    }
}

#[test]
fn ordinary_initializers_come_back_right_on_every_target() {
    for (name, space) in [("x86_64", 0), ("i686", 0), ("ppc64", 0), ("amdgcn", 1), ("nvptx64", 1)] {
        let (module, target) = module_for(name, &ORDINARY.replace("(G)", &format!("({space})")));
        for spec in [Some(Spec::default()), rustc(), release(16), opt(22)].into_iter().flatten() {
            assert_eq!(wrong_byte(&spec, &module, &target), None, "{name} {:?}", spec.kind);
        }
    }
}

#[test]
fn nulls_and_flat_addresses_have_the_targets_bits() {
    let text = "@g = addrspace(1) global i32 0
        @flat = addrspace(1) global ptr addrspacecast (ptr addrspace(1) @g to ptr)
        @shared = addrspace(3) global i32 undef";
    let null =
        "@null = addrspace(1) global ptr addrspace(5) addrspacecast (ptr null to ptr addrspace(5))";
    for (name, text) in [("nvptx64", text.to_owned()), ("amdgcn", format!("{text}\n{null}"))] {
        let (module, target) = module_for(name, &text);
        for spec in [Some(Spec::default()), rustc(), release(14)].into_iter().flatten() {
            assert_eq!(wrong_byte(&spec, &module, &target), None, "{name} {:?}", spec.kind);
        }
    }
}

#[test]
fn a_misplaced_field_in_ptx_is_found_at_its_first_byte() {
    let (module, target) =
        module_for("nvptx64", "@v = addrspace(1) global [2 x i48] [i48 1, i48 513]");
    for spec in [release(22), opt(19)].into_iter().flatten() {
        assert_eq!(wrong_byte(&spec, &module, &target), Some(("@v".to_owned(), 8)));
    }
}

#[test]
fn a_clean_refusal_is_no_finding_and_an_abort_is_one() {
    let text = "@v = addrspace(1) global ptr addrspace(5) addrspacecast (ptr inttoptr (i64 8 to ptr) to ptr addrspace(5))";
    let emit = |spec: Spec| run(&*spec.open("emit-data", None).unwrap(), "amdgcn", text);
    for outcome in [release(22), opt(22)].into_iter().flatten().map(emit) {
        assert!(matches!(outcome, Outcome::Refused(_)), "{outcome:?}");
    }
    for outcome in [release(19), opt(19)].into_iter().flatten().map(emit) {
        let Outcome::Crash(crash) = outcome else { panic!("{outcome:?}") };
        assert_eq!(crash.site, "LLVM ERROR: Unsupported expression in static initializer");
    }
}

#[test]
fn what_depends_on_the_code_generators_own_layout_is_not_judged() {
    let Some(subject) = rustc().map(|spec| spec.open("emit-data", None).unwrap()) else { return };
    let other_layout = "target datalayout = \"e-i64:32\"\ntarget triple = \"x86_64\"
        @v = global { i32, i64 } { i32 1, i64 2 }";
    let module = text::parse(other_layout).unwrap();
    assert!(matches!(subject.run(&module, &Target::of(&module)), Ok(Outcome::Refused(_))));

    let distance = "@a = global i8 1\n@b = global i8 2
        @v = global i64 sub (i64 ptrtoint (ptr @a to i64), i64 ptrtoint (ptr @b to i64))";
    assert!(matches!(run(&*subject, "x86_64", distance), Outcome::Unreadable { .. }));
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: proptest::test_runner::RngSeed::Fixed(1),
        failure_persistence: None,
        ..ProptestConfig::with_cases(2000)
    })]

    #[test]
    fn the_ptx_reader_takes_any_initializer_without_a_panic(
        ty in r"\.(u8|b16|f32|u64|é|)",
        initializer in r"(\{|\}|,|\(|\)|-|\+|&|g|generic|0xFF|00|0f|0d|9|é| ){0,24}",
    ) {
        miscomp::subject::fuzz_ptx_reader(format!(".global {ty} v[9] = {initializer};").as_bytes());
    }
}
