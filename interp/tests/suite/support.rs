//! Short ways to run and compare IR. A `;` separates instructions, so that a case fits on a line.

use miscomp_core::{Release, ir::Module, target::Target, text, verify::verify};
use miscomp_interp::{
    Comparison, Effort, Input, Options, Outcome, Reason, RunOptions, RunResult, Side, Verdict,
    Witness, run,
};

#[track_caller]
pub fn module(source: &str, target: &str) -> Module {
    let (source, target) = (source.replace("; ", "\n"), Target::builtin(target).unwrap());
    let module = text::parse_with(&source, |module: &mut Module| target.apply_to(module));
    let module = module.unwrap_or_else(|error| panic!("{error} in\n{source}"));
    verify(&module).unwrap_or_else(|error| panic!("{error} in\n{source}"));
    module
}

#[track_caller]
pub fn run_with(source: &str, target: &str, input: Input) -> RunResult {
    let module = module(source, target);
    let side = Side { module: &module, target: &Target::of(&module) };
    run(
        side,
        module.find("f").unwrap(),
        RunOptions { input, max_steps: 1_000_000, ..RunOptions::default() },
    )
}

/// What `@f` returns, or its undefined behaviour.
#[track_caller]
pub fn result_on(source: &str, target: &str) -> String {
    match run_with(source, target, Input::default()).outcome {
        Outcome::Returned { value, .. } => value,
        Outcome::Undefined { message, .. } => message,
        other => format!("{other:?}"),
    }
}

/// Checks lines of `instructions => type value`. The last instruction gives the value.
#[track_caller]
pub fn values(target: &str, table: &str) {
    for line in table.lines().map(str::trim).filter(|line| !line.is_empty()) {
        let (code, expected) = line.split_once(" => ").unwrap();
        let (earlier, last) = code.rsplit_once("; ").unwrap_or(("", code));
        let end = expected
            .find(['>', '}', ']'])
            .filter(|_| expected.starts_with(['<', '{', '[']))
            .map(|end| end + 1);
        let ty = &expected[..end
            .or(expected.rfind(' ').filter(|_| expected.starts_with("ptr")))
            .or(expected.find(' '))
            .unwrap()];
        let source =
            format!("define {ty} @f() {{; {earlier}; %result = {last}; ret {ty} %result; }}");
        assert_eq!(result_on(&source, target), expected, "{code}");
    }
}

/// `@src` and `@tgt` with one signature, such as `i8 (i8 %x)`. A body may start with attributes of
/// its function, up to a `|`.
#[derive(Clone, Copy)]
pub struct Pair<'a> {
    pub context: &'a str,
    pub signature: &'a str,
    pub target: &'a str,
    pub rules: Release,
}

pub fn pair(signature: &str) -> Pair<'_> {
    Pair { context: "", signature, target: "x86_64", rules: Release::NEWEST }
}

impl<'a> Pair<'a> {
    pub fn with(self, context: &'a str) -> Self {
        Self { context, ..self }
    }

    pub fn on(self, target: &'a str) -> Self {
        Self { target, ..self }
    }

    pub fn rules(self, release: u32) -> Self {
        Self { rules: Release(release), ..self }
    }

    #[track_caller]
    pub fn verdict(self, before: &str, after: &str) -> Verdict {
        let define = |name: &str, body: &str| {
            let (attributes, body) = body.split_once(" | ").unwrap_or(("", body));
            format!(
                "define {} {attributes} {{; {body}; }}; ",
                self.signature.replacen(" (", &format!(" @{name}("), 1)
            )
        };
        judge(
            &format!("{}; {}{}", self.context, define("src", before), define("tgt", after)),
            self.target,
            self.rules,
        )
    }

    #[track_caller]
    pub fn refines(self, before: &str, after: &str) -> Self {
        let verdict = self.verdict(before, after);
        assert!(matches!(verdict, Verdict::Refines), "{verdict:#?}");
        self
    }

    #[track_caller]
    pub fn witness(self, before: &str, after: &str) -> Witness {
        match self.verdict(before, after) {
            Verdict::Diverges(witness) => *witness,
            other => panic!("{other:?}"),
        }
    }

    /// The divergence is not tolerated, and what `after` does is told with `words`.
    #[track_caller]
    pub fn diverges(self, before: &str, after: &str, words: &str) -> Self {
        let witness = self.witness(before, after);
        assert!(witness.tolerated.is_none() && witness.after.contains(words), "{witness:#?}");
        self
    }

    /// `general` may become `special`, but not the other way round.
    #[track_caller]
    pub fn only_one_way(self, general: &str, special: &str, words: &str) -> Self {
        self.refines(general, special).diverges(special, general, words)
    }

    #[track_caller]
    pub fn undecided(self, before: &str, after: &str) -> Reason {
        match self.verdict(before, after) {
            Verdict::Inconclusive(reason) => reason,
            other => panic!("{other:#?}"),
        }
    }
}

#[track_caller]
pub fn judge(source: &str, target: &str, rules: Release) -> Verdict {
    let module = module(source, target);
    let side = Side { module: &module, target: &Target::of(&module) };
    let options =
        Options { rules, effort: Effort { inputs: 200, steps: 20_000 }, ..Options::default() };
    let [before, after] = ["src", "tgt"].map(|name| module.find(name).unwrap());
    Comparison::new(side, side, &options).check(before, after, &[]).verdict
}
