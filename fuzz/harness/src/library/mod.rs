//! The library's entry: a subject with its targets, and the three ways to test it.

mod coverage;
mod fuzz_target;
mod program;
mod strategy;

use std::{
    env, fmt,
    path::Path,
    sync::{Arc, OnceLock},
};

use arbitrary::Unstructured;
use miscomp_core::{
    Release,
    ir::Module,
    passes::{Pass, Pipeline},
    target::{SpaceMap, Target},
};
use miscomp_interp::Effort;
use miscomp_smith::{self as smith, Generator};

pub use program::Program;
pub use strategy::Programs;

use crate::{
    Campaign, Finding, Result,
    case::Case,
    oracle::{Examined, Oracle, Terms},
    subject::{Kind, Llvm, Outcome, Scope, Spec, Subject},
    triage::{self, Status, Triage},
};

/// The targets that are tried in turn for a pass of LLVM, since some passes exist for one only.
const LLVM_TARGETS: [&str; 3] = ["x86_64", "amdgcn", "nvptx64"];

/// A subject under test, with its targets and what counts as a failure.
///
/// It gives a [campaign](Harness::campaign), a [`proptest` strategy](Harness::programs), or a
/// [fuzz target](crate::fuzz_target).
///
/// ```
/// use miscomp::{Harness, Verdict, subject};
///
/// // A "pass" that claims that no addition overflows.
/// let harness = Harness::new(subject::from_text_fn(|ir| ir.replace("= add i", "= add nsw i")));
/// let report = harness.campaign().programs(500).stop_at_first_finding().run()?;
/// assert_eq!(report.verdict(), Verdict::Finding);
/// # Ok::<(), miscomp::Error>(())
/// ```
#[must_use]
pub struct Harness {
    subjects: Vec<Tested>,
    terms: Terms,
    pub(crate) settings: triage::Settings,
    trials: OnceLock<Vec<Trial>>,
}

/// A subject with its targets.
type Tested = (Arc<dyn Subject>, Vec<Arc<Target>>);

/// One subject on one target.
pub struct Trial {
    pub oracle: Oracle,
    pub generator: Generator,
}

/// A reduced finding, as an error. It prints as a case file.
#[derive(Clone, thiserror::Error)]
#[error("{} in `{}`; save this as a .ll file to keep it:\n\n{}", .0.kind(), .0.pass, .0.to_case())]
pub struct Failure(pub Box<Finding>);

impl fmt::Debug for Failure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl Harness {
    /// A pipeline of the built-in passes, in which each works on what the others leave.
    pub const PIPELINE: &str =
        "infer-address-spaces,redefine,sroa,loop-rotate,tail-duplicate,lcssa,lower-null";

    /// Tests your own subject, on `x86_64` until [`Harness::target`] says otherwise.
    pub fn new(subject: impl Subject + 'static) -> Self {
        Self::of(vec![(Arc::new(subject), builtin_targets().take(1).collect())])
    }

    /// Tests one of the standard subjects with `passes`, in `opt`'s syntax.
    ///
    /// The built-in passes are tested on every target that they have work on. An LLVM is tested on
    /// the first of `x86_64`, `amdgcn` and `nvptx64` that has the passes.
    ///
    /// # Errors
    /// If the subject is not there, or does not know the passes.
    pub fn open(spec: impl Into<Spec>, passes: &str) -> Result<Self> {
        let spec = spec.into();
        if spec.kind == Kind::Builtin {
            return Ok(Self::of(vec![builtin(&spec, passes)?]));
        }
        let on = |name| Self::open_on(&spec, passes, Target::builtin(name)?);
        on(LLVM_TARGETS[0])
            .or_else(|error| LLVM_TARGETS[1..].iter().find_map(|name| on(name).ok()).ok_or(error))
    }

    /// Tests the LLVM that the environment names, for fuzz targets, which have no options.
    ///
    /// | Variable | As the option | Default |
    /// |---|---|---|
    /// | `MISCOMP_LLVM` | `--llvm` | `rustc` |
    /// | `MISCOMP_PASSES` | `--passes` | `sroa` |
    /// | `MISCOMP_TARGET` | `--target`, built-in names only | the first that has the passes |
    /// | `MISCOMP_KNOWN` | `--known` | none |
    ///
    /// # Errors
    /// If one of them names nothing.
    pub fn from_env() -> Result<Self> {
        let Ok(llvm) = env::var("MISCOMP_LLVM").map_or(Ok(Llvm::Rustc), |text| text.parse());
        let passes = env::var("MISCOMP_PASSES").unwrap_or_else(|_| "sroa".to_owned());
        let harness = match env::var("MISCOMP_TARGET") {
            Ok(name) => Self::open_on(&llvm.into(), &passes, Target::builtin(&name)?)?,
            Err(_) => Self::open(llvm, &passes)?,
        };
        env::var_os("MISCOMP_KNOWN").into_iter().try_fold(harness, Self::known)
    }

    pub(crate) fn open_on(spec: &Spec, passes: &str, target: Arc<Target>) -> Result<Self> {
        Ok(Self::of(vec![(spec.open(passes, Some(&target))?, vec![target])]))
    }

    /// Tests each built-in pass, and their pipeline.
    pub(crate) fn all_builtin(spec: &Spec) -> Result<Self> {
        let passes = Pass::all().map(|pass| pass.to_string()).chain([Self::PIPELINE.to_owned()]);
        Ok(Self::of(passes.map(|passes| builtin(spec, &passes)).collect::<Result<_>>()?))
    }

    fn of(subjects: Vec<Tested>) -> Self {
        Self {
            subjects,
            terms: Terms::default(),
            settings: triage::Settings::default(),
            trials: OnceLock::new(),
        }
    }

    /// Tests the subjects of `other` too, each on its own targets, on the terms of this harness.
    pub fn and(mut self, other: Self) -> Self {
        self.subjects.extend(other.subjects);
        Self { trials: OnceLock::new(), ..self }
    }

    /// Generates programs for this target only.
    pub fn target(self, target: Arc<Target>) -> Self {
        self.targets([target])
    }

    /// Generates programs for each of these targets in turn.
    ///
    /// # Panics
    /// If there are none.
    pub fn targets(self, targets: impl IntoIterator<Item = Arc<Target>>) -> Self {
        let targets: Vec<_> = targets.into_iter().collect();
        assert!(!targets.is_empty(), "a harness needs a target");
        let subjects =
            self.subjects.into_iter().map(|(subject, _)| (subject, targets.clone())).collect();
        Self { subjects, trials: OnceLock::new(), ..self }
    }

    pub(crate) fn with_cpu(mut self, cpu: Option<&str>) -> Self {
        for target in
            self.subjects.iter_mut().flat_map(|(_, targets)| targets).filter(|_| cpu.is_some())
        {
            Arc::make_mut(target).cpu = cpu.map(str::to_owned);
        }
        Self { trials: OnceLock::new(), ..self }
    }

    /// Fails on divergences that depend on the rules that LLVM knowingly breaks, too.
    pub fn strict(mut self) -> Self {
        self.settings.strict = true;
        self
    }

    /// Applies the rules of this release, in place of the subject's or the newest.
    pub fn rules(self, release: Release) -> Self {
        let terms = Terms { rules: Some(release), ..self.terms.clone() };
        self.with_terms(terms)
    }

    pub(crate) fn with_terms(self, terms: Terms) -> Self {
        Self { terms, trials: OnceLock::new(), ..self }
    }

    /// Tests a pass that renumbers address spaces or changes their nulls, on `map.from`.
    pub fn space_map(mut self, map: SpaceMap) -> Self {
        let from = map.from.clone();
        self.terms.space_map = Some(map);
        self.target(from)
    }

    /// Accepts the bugs that the case files in `folder` record.
    ///
    /// # Errors
    /// If one of them cannot be read.
    pub fn known(mut self, folder: impl AsRef<Path>) -> Result<Self> {
        self.settings.known.extend(Case::findings_in(&[folder.as_ref().to_owned()])?);
        Ok(self)
    }

    /// A campaign of ten seconds on all cores, to be adjusted and [run](Campaign::run).
    pub fn campaign(&self) -> Campaign<'_> {
        Campaign::new(self)
    }

    /// A `proptest` strategy of programs. One that fails [`Harness::check`] shrinks to its reduced
    /// case; one that fails a property of your own shrinks to simpler programs.
    ///
    /// ```
    /// use miscomp::{Harness, subject::Kind};
    /// use proptest::test_runner::{Config, TestRunner};
    ///
    /// let harness = Harness::open(Kind::Builtin, "mem2reg")?;
    /// let mut runner = TestRunner::new(Config::with_cases(20));
    /// runner.run(&harness.programs(), |program| Ok(harness.check(&program)?)).unwrap();
    /// # Ok::<(), miscomp::Error>(())
    /// ```
    pub fn programs(&self) -> Programs<'_> {
        Programs::new(self)
    }

    /// The program that these bytes stand for. The first byte picks the target; a small change of
    /// the rest is a small change of the program.
    pub fn program(&self, bytes: &[u8]) -> Program {
        let (&first, rest) = bytes.split_first().unwrap_or((&0, &[]));
        let trial = usize::from(first) % self.trials().len();
        Program::new(trial, self.trials()[trial].generator.arbitrary(&mut Unstructured::new(rest)))
    }

    /// Each program that `bytes` may have stood for in another harness for the same passes.
    pub(crate) fn readings(
        &self,
        bytes: &[u8],
    ) -> impl Iterator<Item = (&Oracle, Arc<Module>, Vec<smith::Entry>)> {
        let bytes = bytes.get(1..).unwrap_or_default();
        let trials = || self.trials().iter().map(|trial| &trial.oracle);
        let other_scope = |oracle: &Oracle| match oracle.subject.scope() {
            Scope::Module => Scope::Function,
            Scope::Function | Scope::Data => Scope::Module,
        };
        let likely = trials().map(|oracle| (oracle, oracle.subject.scope()));
        likely.chain(trials().map(move |oracle| (oracle, other_scope(oracle)))).map(
            |(oracle, scope)| {
                let generator = generator(&oracle.target, oracle.options.rules, scope);
                let program = generator.arbitrary(&mut Unstructured::new(bytes));
                (oracle, program.module.into(), program.entries)
            },
        )
    }

    /// Runs the subject on one of this harness's programs, and judges the result.
    ///
    /// # Errors
    /// A finding, confirmed and reduced. A program that cannot be decided is none.
    ///
    /// # Panics
    /// If the subject cannot be run at all.
    pub fn check(&self, program: &Program) -> Result<(), Failure> {
        self.judge(program, self.screen(program))
    }

    fn screen(&self, program: &Program) -> Result<Outcome> {
        self.trials()[program.trial].oracle.screen(&program.module, program.entries.len())
    }

    fn judge(&self, program: &Program, outcome: Result<Outcome>) -> Result<(), Failure> {
        match outcome.and_then(|outcome| self.failure(program, outcome)) {
            Ok(failure) => failure.map_or(Ok(()), |finding| Err(Failure(finding.into()))),
            Err(error) => panic!("{error}"),
        }
    }

    fn failure(&self, program: &Program, outcome: Outcome) -> Result<Option<Finding>> {
        let oracle = &self.trials()[program.trial].oracle;
        let examined = oracle.judge_programs(&program.module, outcome, &program.entries)?;
        let mut findings = examined.into_iter().filter_map(Examined::into_finding);
        let Some(raw) = findings.find(|finding| self.settings.strict || !finding.is_tolerated())
        else {
            return Ok(None);
        };
        let Some(finding) = oracle.confirm(&raw)? else { return Ok(None) };
        let group = Triage::new(self.settings.clone()).stream().file(oracle, finding)?;
        Ok(group.filter(|group| group.status == Status::New).map(|group| group.finding))
    }

    pub(crate) fn trials(&self) -> &[Trial] {
        self.trials.get_or_init(|| {
            let pairs = self
                .subjects
                .iter()
                .flat_map(|(subject, targets)| targets.iter().map(move |t| (subject, t)));
            let trial = |(subject, target): (&Arc<dyn Subject>, &Arc<Target>)| {
                let oracle = self.terms.oracle(subject.clone(), target.clone(), Effort::QUICK);
                Trial {
                    generator: generator(target, oracle.options.rules, subject.scope()),
                    oracle,
                }
            };
            pairs.map(trial).collect()
        })
    }

    pub(crate) fn title(&self) -> String {
        let [(subject, targets)] = &self.subjects[..] else {
            return format!("{}: {} pipelines", self.subjects[0].0.name(), self.subjects.len());
        };
        let targets: Vec<_> = targets.iter().map(|target| &*target.name).collect();
        format!("{} on {}", crate::report::title(&**subject), targets.join(", "))
    }
}

/// A generator of the programs that suit a subject of this scope.
pub fn generator(target: &Arc<Target>, release: Release, scope: Scope) -> Generator {
    let scope = match scope {
        Scope::Function => smith::Scope::Function,
        Scope::Module => smith::Scope::Module,
        Scope::Data => smith::Scope::Data,
    };
    Generator::new(target.clone(), release, scope)
}

pub fn builtin_targets() -> impl Iterator<Item = Arc<Target>> {
    Target::builtin_names().flat_map(Target::builtin)
}

/// Built-in passes, with the targets on which any of them has work.
fn builtin(spec: &Spec, passes: &str) -> Result<Tested> {
    let subject = spec.open(passes, None)?;
    let pipeline = passes.parse::<Pipeline>().ok();
    let passes = pipeline.as_ref().map_or(&[][..], |pipeline| pipeline.passes());
    let mut targets: Vec<_> = builtin_targets().collect();
    targets.retain(|target| passes.is_empty() || passes.iter().any(|pass| pass.applies_to(target)));
    Ok((subject, targets))
}
