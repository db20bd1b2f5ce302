//! Programs are valid, for our verifier and for LLVM's.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use arbitrary::Unstructured;
use miscomp_core::{Release, target::Target, text, verify::verify_for};
use miscomp_smith::{Generator, Scope, Stream};
use proptest::prelude::*;

fn generators(release: Release) -> impl Iterator<Item = Generator> {
    Target::builtin_names().flat_map(move |name| {
        let target = Target::builtin(name).unwrap();
        [Scope::Function, Scope::Module, Scope::Data]
            .map(|scope| Generator::new(target.clone(), release, scope))
    })
}

#[test]
fn seeded_programs_verify() {
    for release in [Release::OLDEST, Release::NEWEST] {
        for generator in generators(release) {
            for seed in 0..60 {
                let module = generator.seeded(seed).module;
                let verdict = verify_for(&module, release);
                assert!(verdict.is_ok(), "{verdict:?}\n{}", text::print(&module, release));
            }
        }
    }
}

proptest! {
    #![proptest_config(ProptestConfig { cases: 40, rng_seed: proptest::test_runner::RngSeed::Fixed(1), ..ProptestConfig::default() })]

    #[test]
    fn any_bytes_give_a_valid_program(bytes in prop::collection::vec(prop_oneof![any::<u8>(), 0..33u8], 0..300)) {
        for generator in generators(Release::NEWEST) {
            let program = generator.arbitrary(&mut Unstructured::new(&bytes));
            prop_assert_eq!(verify_for(&program.module, Release::NEWEST).map_err(|e| e.to_string()), Ok(()));
        }
    }
}

#[test]
fn llvm_accepts_batches() {
    for major in [14, 16, 19, 22] {
        let opt = format!("opt-{major}");
        if Command::new(&opt).arg("--version").output().is_err() {
            assert!(std::env::var_os("CI").is_none(), "{opt} is missing");
            eprintln!("skipped: {opt} is missing");
            continue;
        }
        for generator in generators(Release(major)) {
            let module = Stream::new(generator, major.into(), None).next(100).module;
            let mut child = Command::new(&opt)
                .args((major == 14).then_some("-opaque-pointers"))
                .args(["-passes=verify", "-disable-output"])
                .stdin(Stdio::piped())
                .stderr(Stdio::piped())
                .spawn()
                .unwrap();
            let text = text::print(&module, Release(major));
            child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
            let output = child.wait_with_output().unwrap();
            assert!(output.status.success(), "{opt}: {}", String::from_utf8_lossy(&output.stderr));
        }
    }
}
