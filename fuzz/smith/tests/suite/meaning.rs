//! Programs are defined on their hints, and end.

use miscomp_core::target::Target;
use miscomp_interp::{Comparison, Effort, Options, Side, Verdict};
use miscomp_smith::Program;

use crate::generator;

/// Whether the oracle can decide, on some hint, that the program refines itself.
pub fn is_decided(program: &Program, target: &Target) -> bool {
    let (side, entry) = (Side { module: &program.module, target }, program.entry());
    let mut comparison = Comparison::new(side, side, &Options::default());
    let mut verdicts = entry
        .hints
        .iter()
        .map(|hint| comparison.replay(entry.function, entry.function, hint).verdict);
    verdicts.any(|verdict| matches!(verdict, Verdict::Refines))
}

#[test]
fn no_program_diverges_from_itself() {
    let options = Options { effort: Effort { inputs: 8, ..Effort::QUICK }, ..Options::default() };
    for name in Target::builtin_names() {
        let (generator, target) = (generator(name), Target::builtin(name).unwrap());
        for program in (0..60).map(|seed| generator.seeded(seed)) {
            let (side, entry) =
                (Side { module: &program.module, target: &target }, program.entry());
            let verdict = Comparison::new(side, side, &options)
                .check(entry.function, entry.function, &entry.hints)
                .verdict;
            assert!(!matches!(verdict, Verdict::Diverges(_)), "{name}: {verdict:#?}");
        }
    }
}

#[test]
fn nearly_all_programs_are_decided_on_a_hint() {
    for name in Target::builtin_names() {
        let (generator, target) = (generator(name), Target::builtin(name).unwrap());
        let decided = (0..200).filter(|&seed| is_decided(&generator.seeded(seed), &target)).count();
        assert!(decided >= 190, "{name}: {decided} of 200");
    }
}
