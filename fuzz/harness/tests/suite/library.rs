//! The library's three routes.

use std::sync::Arc;

use miscomp::{
    Harness, Kind, Verdict,
    ir::{BinaryOp, InstKind, Module},
    subject::{self, Outcome, Scope, Subject, SubjectError},
    target::{SpaceMap, Target},
};
use proptest::{
    prop_assert,
    test_runner::{Config, RngAlgorithm, TestError, TestRng, TestRunner},
};

use crate::support::{ADDS_NSW, Sandbox};

fn swap_subtractions(module: &mut Module) {
    for inst in module.bodies.values_mut().flat_map(|body| body.insts.values_mut()) {
        if let InstKind::Binary { op: BinaryOp::Sub, lhs, rhs } = &mut inst.kind {
            std::mem::swap(lhs, rhs);
        }
    }
}

fn runner() -> TestRunner {
    let config = Config { failure_persistence: None, ..Config::default() };
    TestRunner::new_with_rng(config, TestRng::deterministic_rng(RngAlgorithm::ChaCha))
}

/// A function pass that takes programs in batches, and panics on a function with a `switch`.
struct FearsSwitches;

impl Subject for FearsSwitches {
    fn transform(&self, module: &Module, _: &Target) -> Result<Outcome, SubjectError> {
        let insts =
            module.bodies.values().flat_map(|body| body.placed().map(|(_, inst)| &body[inst]));
        assert!(!insts.into_iter().any(|inst| matches!(inst.kind, InstKind::Switch { .. })));
        Ok(Outcome::of_module(module.clone()))
    }

    fn scope(&self) -> Scope {
        Scope::Function
    }

    fn batch_size(&self) -> usize {
        20
    }
}

#[test]
fn a_crash_in_a_batch_is_traced_to_its_programs() {
    let harness =
        Harness::new(FearsSwitches).target(Arc::clone(&Target::builtin("ppc64").unwrap()));
    let report = harness.campaign().programs(320).shard("1/8".parse().unwrap()).run().unwrap();
    let [group] = &report.groups[..] else { panic!("{report}") };
    assert_eq!((report.verdict(), group.finding.kind()), (Verdict::Finding, Kind::Crash));
    assert!(group.finding.before.size() <= 3, "{report}");
    assert!(
        report.tally.programs == 40
            && report.tally.changed < 40
            && report.tally.changed == group.count,
        "{report}"
    );
}

#[test]
fn a_space_map_drives_the_builtin_pass() {
    let map = r#"
    to = "amdgcn"
    pairs = [[7, 5]]
    [from]
    name = "private-7"
    datalayout = "e-p7:32:32-A7"
    space = [{ number = 0, role = "flat", store = "global" }, { number = 7, role = "private", store = "private", null = "ones", aperture = 0x2_0000_0000_0000 }]"#;
    let harness = Harness::open(subject::Kind::Builtin, "renumber-address-spaces").unwrap();
    let harness = harness.space_map(SpaceMap::from_toml(map).unwrap());
    let report = harness.campaign().programs(32).run().unwrap();
    assert_eq!((report.verdict(), report.tally.changed), (Verdict::Ok, 32), "{report}");
}

#[test]
fn proptest_shrinks_to_the_reduced_case() {
    let harness = Harness::new(subject::from_module_fn(swap_subtractions));
    let result = runner().run(&harness.programs(), |program| Ok(harness.check(&program)?));
    let Err(TestError::Fail(reason, program)) = result else { panic!("{result:?}") };
    assert!(program.module().size() <= 3 && program.to_string().contains(" sub "), "{program}");
    assert!(reason.message().contains("; miscomp-case: 1"));
}

#[test]
fn proptest_shrinks_for_a_property_of_your_own() {
    let harness = Harness::new(subject::from_module_fn(|_| ()));
    let first = std::cell::OnceCell::new();
    let result = runner().run(&harness.programs(), |program| {
        let size = program.module().size();
        prop_assert!(
            size < 60 && first.get().is_none() || *first.get_or_init(|| size) > 0 && size < 20
        );
        Ok(())
    });
    let Err(TestError::Fail(_, program)) = result else { panic!("{result:?}") };
    assert!((20..*first.get().unwrap()).contains(&program.module().size()), "{program}");
}

#[test]
fn an_artifact_is_taken_as_it_is() {
    let pass = |text: &str| text.replace("= add i32", "= add nsw i32");
    let harness =
        Harness::new(subject::from_text_fn(pass)).target(Target::builtin("i686").unwrap());
    let bytes = |seed: u32| {
        (0..600u32)
            .map(|index| ((index + 1).wrapping_mul(seed).wrapping_mul(2_654_435_761) >> 13) as u8)
            .collect::<Vec<_>>()
    };
    let artifact =
        (1..2000).map(bytes).find(|bytes| harness.check(&harness.program(bytes)).is_err()).unwrap();
    let sandbox = Sandbox::new();
    sandbox.write("crash-da39a3ee", artifact);
    sandbox.run(&format!("corpus add {ADDS_NSW} --target i686 crash-da39a3ee")).exits(0);
    assert!(sandbox.read(&format!("corpus/{}", sandbox.list("corpus")[0])).contains("add nsw"));
}
