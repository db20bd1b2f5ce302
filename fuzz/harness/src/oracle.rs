//! The one path by which a module is taken through a subject and judged.

use std::{
    panic::{self, AssertUnwindSafe},
    sync::Arc,
};

use miscomp_core::{
    Release,
    ir::{Changes, GlobalId, Linkage, Module},
    target::{SpaceMap, Target},
};
use miscomp_interp::{Comparison, Effort, Input, Judgement, Options, Reason, Side, Verdict};
use miscomp_smith as smith;

use crate::{
    Evidence, Finding, Result, interrupt,
    subject::{Outcome, Scope, Subject, SubjectError},
};

/// Into how many parts a module is cut when the subject fails on all of it.
const PARTS: usize = 8;

/// A subject, and the terms on which its output is judged. It is cheap to clone.
#[derive(Clone)]
pub struct Oracle {
    pub subject: Arc<dyn Subject>,
    /// The target of the modules that the subject is given.
    pub target: Arc<Target>,
    pub options: Options,
}

/// How the user wants output judged, whatever the subject and target.
#[derive(Clone, Debug, Default)]
pub struct Terms {
    /// The release whose rules apply, in place of the subject's.
    pub rules: Option<Release>,
    pub space_map: Option<SpaceMap>,
    /// Seeds the search for inputs.
    pub seed: u64,
    /// How many inputs to try on each entry, in place of the usual number.
    pub inputs: Option<u32>,
}

impl Terms {
    /// The interpreter's options for the output of `release`.
    pub fn options(&self, release: Option<Release>, usual: Effort) -> Options {
        Options {
            rules: self.rules.or(release).unwrap_or_default().min(Release::NEWEST),
            seed: self.seed,
            effort: Effort { inputs: self.inputs.unwrap_or(usual.inputs), ..usual },
            space_map: self.space_map.clone(),
        }
    }

    pub fn oracle(&self, subject: Arc<dyn Subject>, target: Arc<Target>, usual: Effort) -> Oracle {
        Oracle { options: self.options(subject.release(), usual), subject, target }
    }
}

/// What is checked in a module.
#[derive(Clone, Debug)]
pub enum Entry {
    /// A function, on these inputs first.
    Function { id: GlobalId, hints: Vec<Input> },
    /// The initial contents of the variables.
    Initializers,
}

/// What became of one [`Entry`].
#[derive(Clone, Debug)]
pub struct Examined {
    pub conclusion: Conclusion,
    /// Whether the subject altered the entry or anything that it reaches.
    pub changed: bool,
    /// The function after the pass.
    pub after: Option<(Arc<Module>, GlobalId)>,
}

#[derive(Clone, Debug)]
pub enum Conclusion {
    /// It is unchanged, or it refines the original on every input that could be decided.
    Sound,
    /// The subject dropped a definition that nobody outside may count on.
    Discarded,
    Inconclusive(String),
    /// It is not confirmed yet.
    Finding(Box<Finding>),
}

impl Entry {
    /// The entries of a module that nobody generated.
    pub fn all(module: &Module, scope: Scope) -> Vec<Self> {
        let is_entry =
            |&id: &GlobalId| scope == Scope::Function || !module.globals[id].linkage.is_local();
        let functions = module.definitions().filter(is_entry).map(Self::function);
        functions.chain((scope != Scope::Function).then_some(Self::Initializers)).collect()
    }

    pub fn function(id: GlobalId) -> Self {
        Self::Function { id, hints: Vec::new() }
    }

    pub fn id(&self) -> Option<GlobalId> {
        if let Self::Function { id, .. } = self { Some(*id) } else { None }
    }

    /// Its instructions, with those of the internal functions that are checked through it.
    pub fn size(&self, module: &Module, scope: Scope) -> usize {
        let Some(id) = self.id() else { return 0 };
        let reached = if scope == Scope::Function { vec![id] } else { module.reached_from(&[id]) };
        let counts = |&other: &GlobalId| other == id || module.globals[other].linkage.is_local();
        reached.into_iter().filter(counts).map(|function| module.bodies[function].size()).sum()
    }

    /// Whether it counts as a program. Initializers do where they are the point, or are wrong.
    pub fn is_counted(&self, examined: &Examined, scope: Scope) -> bool {
        self.id().is_some()
            || scope == Scope::Data
            || matches!(examined.conclusion, Conclusion::Finding(_)) && !examined.failed()
    }

    /// What shows `finding`, in a module that is like its own. `None` if the function is not there.
    pub fn of(finding: &Finding, module: &Module) -> Option<Self> {
        let Some(name) = &finding.function else { return Some(Self::Initializers) };
        let id = module.find(name).filter(|&id| !module.bodies[id].is_declaration())?;
        let hints = finding.witness().map(|witness| witness.input.clone()).into_iter().collect();
        Some(Self::Function { id, hints })
    }

    /// The same entry in a module that was extracted from `from`.
    fn moved(&self, from: &Module, to: &Module) -> Self {
        let mut moved = self.clone();
        if let Self::Function { id, .. } = &mut moved {
            *id = to.find(from.name_of(*id)).expect("entries have names, and were extracted");
        }
        moved
    }
}

impl Conclusion {
    /// What a judgement means to the harness. `finding` supplies all but the evidence.
    pub fn of(judgement: Judgement, finding: impl FnOnce(Evidence) -> Finding) -> Self {
        match judgement.verdict {
            Verdict::Refines => Self::Sound,
            Verdict::Inconclusive(reason) => Self::Inconclusive(reason.to_string()),
            Verdict::Diverges(witness) => {
                Self::Finding(finding(Evidence::Diverges(witness)).into())
            }
        }
    }

    /// The conclusion for an entry that has no code after the pass.
    pub fn of_missing(linkage: Linkage) -> Self {
        use Linkage::{AvailableExternally, LinkOnce, LinkOnceOdr};
        if linkage.is_local() || matches!(linkage, LinkOnce | LinkOnceOdr | AvailableExternally) {
            Self::Discarded
        } else {
            Self::Inconclusive(Reason::Unpaired.to_string())
        }
    }
}

impl Examined {
    pub fn changed(conclusion: Conclusion) -> Self {
        Self { conclusion, changed: true, after: None }
    }

    pub fn unchanged(conclusion: Conclusion) -> Self {
        Self { conclusion, changed: false, after: None }
    }

    pub fn into_finding(self) -> Option<Finding> {
        if let Conclusion::Finding(finding) = self.conclusion { Some(*finding) } else { None }
    }

    /// What keeps it from being a pass, in a few words.
    pub fn problem(&self) -> Option<String> {
        match &self.conclusion {
            Conclusion::Sound | Conclusion::Discarded => None,
            Conclusion::Inconclusive(reason) => Some(reason.clone()),
            Conclusion::Finding(finding) => Some(finding.kind().to_string()),
        }
    }

    /// Whether the subject failed to give a module.
    pub fn failed(&self) -> bool {
        matches!(&self.conclusion, Conclusion::Finding(finding) if finding.after.is_none())
    }
}

impl Oracle {
    /// The same terms for another subject, or for the same one with other passes.
    pub fn with_subject(&self, subject: Arc<dyn Subject>) -> Self {
        Self { subject, ..self.clone() }
    }

    /// The same with more or less searching. With one input, a witness is only replayed.
    pub fn with_effort(&self, effort: Effort) -> Self {
        Self { options: Options { effort, ..self.options.clone() }, ..self.clone() }
    }

    /// Runs the subject once on `before`, and judges each entry. A crash, a hang or invalid output
    /// is every entry's finding.
    pub fn examine(&self, before: &Arc<Module>, entries: &[Entry]) -> Result<Vec<Examined>> {
        Ok(self.judge(before, self.transform(before)?, entries))
    }

    /// Like [`Oracle::examine`], but where functions are independent, a failure of the subject is
    /// traced to those that cause it, and the others are still judged.
    pub fn examine_each(&self, before: &Arc<Module>, entries: &[Entry]) -> Result<Vec<Examined>> {
        self.judge_each(before, self.transform(before)?, entries)
    }

    /// Like [`Oracle::examine_each`], once the subject has run on the whole module.
    pub fn judge_each(
        &self,
        before: &Arc<Module>,
        outcome: Outcome,
        entries: &[Entry],
    ) -> Result<Vec<Examined>> {
        let part_size = match outcome {
            _ if entries.len() == 1 || self.subject.scope() != Scope::Function => None,
            Outcome::Transformed { .. } => None,
            // Each level of parts would cost a whole timeout.
            Outcome::Hang => Some(1),
            _ => Some(entries.len().div_ceil(PARTS).max(1)),
        };
        let Some(part_size) = part_size else { return Ok(self.judge(before, outcome, entries)) };
        let mut examined = Vec::with_capacity(entries.len());
        for part in entries.chunks(part_size) {
            let roots: Vec<_> = part.iter().filter_map(Entry::id).collect();
            let module = Arc::new(before.extract(&roots));
            let part: Vec<_> = part.iter().map(|entry| entry.moved(before, &module)).collect();
            examined.extend(self.examine_each(&module, &part)?);
        }
        // It may take several functions together to crash. Running out of time that way is no fault.
        if matches!(outcome, Outcome::Crash(_) | Outcome::Invalid { .. })
            && !examined.iter().any(Examined::failed)
        {
            let whole = self.judge(before, outcome, &[Entry::Initializers]);
            examined.iter_mut().zip(whole).for_each(|(first, whole)| *first = whole);
        }
        Ok(examined)
    }

    /// Examines generated programs, and gives one result for each.
    pub fn examine_programs(
        &self,
        before: &Arc<Module>,
        programs: &[smith::Entry],
    ) -> Result<Vec<Examined>> {
        let entry = |program: &smith::Entry| Entry::Function {
            id: program.function,
            hints: program.hints.clone(),
        };
        let mut entries: Vec<_> = programs.iter().map(entry).collect();
        let outcome = uninterrupted(|| self.subject.run_batch(before, &self.target))?;
        if self.subject.scope() == Scope::Function {
            return self.judge_each(before, outcome, &entries);
        }
        entries.insert(0, Entry::Initializers);
        let gravity = |examined: &Examined| match &examined.conclusion {
            Conclusion::Finding(finding) => 4 - u8::from(finding.is_tolerated()),
            Conclusion::Inconclusive(_) => 2,
            Conclusion::Sound | Conclusion::Discarded => u8::from(examined.changed),
        };
        // Of two findings, that in the initializers is the cause of the other.
        Ok(self
            .judge(before, outcome, &entries)
            .into_iter()
            .rev()
            .max_by_key(gravity)
            .into_iter()
            .collect())
    }

    /// Runs the subject on `before`, which is like the module of `finding`, and returns whatever
    /// finding its entry shows there. The witness is tried first.
    pub fn recheck(&self, finding: &Finding, before: &Arc<Module>) -> Result<Option<Finding>> {
        let Some(entry) = Entry::of(finding, before) else { return Ok(None) };
        let found = self.examine(before, &[entry])?.pop().and_then(Examined::into_finding);
        Ok(found.map(|found| Finding { origin: finding.origin.clone(), ..found }))
    }

    /// Sees a finding again in a fresh run, on its function alone where that is enough.
    pub fn confirm(&self, finding: &Finding) -> Result<Option<Finding>> {
        let before = &finding.before;
        let mut confirmed = None;
        if self.subject.scope() == Scope::Function
            && let Some(id) = finding.function.as_ref().and_then(|name| before.find(name))
            && before.reached_from(&[id]).len() < before.live_globals().count()
        {
            confirmed = self.recheck(finding, &Arc::new(before.extract(&[id])))?;
        }
        if confirmed.is_none() {
            confirmed = self.recheck(finding, before)?;
        }
        // Where there is no output, no one function shows the fault.
        Ok(confirmed.map(|found| Finding {
            function: found.function.filter(|_| found.after.is_some()),
            ..found
        }))
    }

    /// Runs the subject.
    pub fn transform(&self, before: &Module) -> Result<Outcome> {
        uninterrupted(|| self.subject.run(before, &self.target))
    }

    /// Judges what the subject made of `before`.
    pub fn judge(
        &self,
        before: &Arc<Module>,
        outcome: Outcome,
        entries: &[Entry],
    ) -> Vec<Examined> {
        let undecided =
            |reason| vec![Examined::unchanged(Conclusion::Inconclusive(reason)); entries.len()];
        let evidence = match outcome {
            Outcome::Transformed { module, .. } => {
                return self.compare(before, &module.into(), entries);
            }
            Outcome::Unreadable { cause, .. } => {
                return undecided(format!("unreadable output: {cause}"));
            }
            Outcome::Refused(reason) => return undecided(format!("the subject refused: {reason}")),
            Outcome::Crash(crash) => Evidence::Crash(crash),
            Outcome::Hang => Evidence::Hang,
            Outcome::Invalid { message, text } => Evidence::InvalidIr { message, text },
        };
        let failed =
            |entry| Conclusion::Finding(self.finding(before, entry, evidence.clone()).into());
        entries.iter().map(failed).map(Examined::changed).collect()
    }

    /// Judges `after` against `before`. Only what changed is interpreted.
    pub fn compare(
        &self,
        before: &Arc<Module>,
        after: &Arc<Module>,
        entries: &[Entry],
    ) -> Vec<Examined> {
        let changes = Changes::between(before, after);
        let space_map =
            space_map_between(before, after, &self.target, self.options.space_map.as_ref());
        let relaid = space_map.is_none().then(|| with_layout_of(before, after)).flatten();
        let options = Options { space_map, ..self.options.clone() };
        let after_target = options.space_map.as_ref().map_or(&self.target, |map| &map.to);
        let old = Side { module: relaid.as_ref().unwrap_or(before), target: &self.target };
        let new = Side { module: after, target: after_target };
        let mut comparison = None;
        let examine = |entry: &Entry| {
            let changed = match *entry {
                _ if options.space_map.is_some() => true,
                Entry::Function { id, .. } => changes.affected(id),
                Entry::Initializers => before.live_globals().any(|(id, global)| {
                    global.as_variable().is_some_and(|variable| variable.initializer.is_some())
                        && (self.subject.scope() == Scope::Data || changes.affected(id))
                }),
            };
            if !changed {
                return Examined::unchanged(Conclusion::Sound);
            }
            let mut judge = |ask: &dyn Fn(&mut Comparison<'_>) -> Judgement| {
                let mut held =
                    comparison.take().unwrap_or_else(|| Comparison::new(old, new, &options));
                // One program that the interpreter trips over must not end a night's campaign.
                let judgement = panic::catch_unwind(AssertUnwindSafe(|| ask(&mut held))).ok()?;
                comparison = Some(held);
                Some(judgement)
            };
            let (judgement, counterpart) = match entry {
                Entry::Initializers => (judge(&|comparison| comparison.check_initializers()), None),
                Entry::Function { id, hints } => {
                    let counterpart = changes.counterpart(*id);
                    let Some(other) = counterpart.filter(|&f| !after.bodies[f].is_declaration())
                    else {
                        return Examined::changed(Conclusion::of_missing(
                            before.globals[*id].linkage,
                        ));
                    };
                    (
                        judge(&|comparison| comparison.check(*id, other, hints)),
                        Some((after.clone(), other)),
                    )
                }
            };
            let Some(judgement) = judgement else {
                return Examined::changed(Conclusion::Inconclusive("a bug in miscomp".to_owned()));
            };
            let conclusion = Conclusion::of(judgement, |evidence| Finding {
                after: Some(after.clone()),
                space_map: options.space_map.clone(),
                ..self.finding(before, entry, evidence)
            });
            Examined { conclusion, changed, after: counterpart }
        };
        entries.iter().map(examine).collect()
    }

    fn finding(&self, before: &Arc<Module>, entry: &Entry, evidence: Evidence) -> Finding {
        Finding {
            evidence,
            before: before.clone(),
            after: None,
            function: entry.id().map(|id| before.name_of(id).to_owned()),
            subject: self.subject.name(),
            release: self.subject.release(),
            pass: self.subject.passes().to_owned(),
            run_line: self.subject.run_line(before, &self.target),
            target: self.target.clone(),
            space_map: self.options.space_map.clone(),
            rules: self.options.rules,
            origin: String::new(),
        }
    }
}

/// What a subject does while the user interrupts it is not held against it.
fn uninterrupted(run: impl FnOnce() -> Result<Outcome, SubjectError>) -> Result<Outcome> {
    interrupt::check()?;
    let outcome = run();
    interrupt::check()?;
    Ok(outcome?)
}

/// The map that relates the two sides: the user's, or the target's own. Neither applies if it would
/// change the datalayout and the pass did not.
pub fn space_map_between(
    before: &Module,
    after: &Module,
    target: &Target,
    given: Option<&SpaceMap>,
) -> Option<SpaceMap> {
    let kept_layout = before.ctx.layout().as_str() == after.ctx.layout().as_str();
    match given {
        Some(map) => {
            (!kept_layout || map.from.datalayout == map.to.datalayout).then(|| map.clone())
        }
        None if kept_layout => None,
        None => SpaceMap::default_for(target).filter(|map| Target::of(after).name == map.to.name),
    }
}

/// `before` as the pass saw it, if LLVM's reader inferred or upgraded its datalayout.
pub fn with_layout_of(before: &Module, after: &Module) -> Option<Module> {
    let layout = after.ctx.layout();
    (layout.as_str() != before.ctx.layout().as_str() && !layout.as_str().is_empty()).then(|| {
        let mut relaid = before.clone();
        relaid.ctx.set_layout(layout.clone());
        relaid
    })
}
