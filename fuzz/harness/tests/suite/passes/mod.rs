//! The built-in passes: what each makes of a small function, and that the meaning stays.

mod flow;
mod memory;
mod spaces;

use miscomp::{Harness, Verdict, passes::Pass, subject::Kind};

use crate::support::Sandbox;

/// The output of passes that were found right, under the strict rules, on every function.
struct Output(String);

#[track_caller]
fn run(passes: &str, target: &str, source: &str) -> Output {
    run_with(&Sandbox::with(&[("a.ll", source)]), &format!("--passes '{passes}' --target {target}"))
}

#[track_caller]
fn run_with(sandbox: &Sandbox, options: &str) -> Output {
    let output = Output(sandbox.run(&format!("opt --builtin {options} a.ll")).exits(0).stdout);
    let report =
        sandbox.run(&format!("check --builtin --strict {options} a.ll --format json")).json();
    let is_right = report["findings"].as_array().is_some_and(Vec::is_empty);
    assert!(is_right && report["conclusive"] == report["programs"], "{report:#}\n{}", output.0);
    output
}

impl Output {
    #[track_caller]
    fn has(self, text: &str) -> Self {
        assert!(self.0.contains(text), "no `{text}` in:\n{}", self.0);
        self
    }

    #[track_caller]
    fn count(self, text: &str, count: usize) -> Self {
        assert_eq!(self.0.matches(text).count(), count, "of `{text}` in:\n{}", self.0);
        self
    }

    #[track_caller]
    fn lacks(self, text: &str) -> Self {
        self.count(text, 0)
    }
}

#[test]
fn each_pass_changes_generated_programs_and_keeps_their_meaning() {
    for pass in Pass::all() {
        let harness = Harness::open(Kind::Builtin, pass.name()).unwrap().strict();
        let report = harness.campaign().seed(1).programs(60).run().unwrap();
        assert!(report.verdict() == Verdict::Ok && report.tally.decided > 0, "{report}");
    }
}
