//! The one path by which a module is taken through a subject and judged.

mod entry;
mod examined;
mod sides;

use std::sync::Arc;

use miscomp_core::{
    Release,
    ir::{Changes, Module},
    target::{SpaceMap, Target},
    verify::verify,
};
use miscomp_interp::{Effort, Options};
use miscomp_smith as smith;

pub use entry::Entry;
pub use examined::{Conclusion, Examined};
pub use sides::Sides;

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
        let driven = self.space_map.as_ref().and_then(|map| subject.with_space_map(map));
        let subject = driven.unwrap_or(subject);
        Oracle { options: self.options(subject.release(), usual), subject, target }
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
        let examined = self.judge(before, self.transform(before)?, entries);
        interrupt::check().map(|()| examined)
    }

    /// Judges what the subject made of the whole module. Where functions are independent, a failure
    /// of the subject is traced to those that cause it, and the others are still judged.
    pub fn judge_each(
        &self,
        before: &Arc<Module>,
        outcome: Outcome,
        entries: &[Entry],
    ) -> Result<Vec<Examined>> {
        self.judge_parts(before, outcome, entries, &|part, _| self.transform(part))
    }

    /// `run` gets each part of the module, and the number of its entries.
    fn judge_parts(
        &self,
        before: &Arc<Module>,
        outcome: Outcome,
        entries: &[Entry],
        run: &dyn Fn(&Module, usize) -> Result<Outcome>,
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
            examined.extend(self.judge_parts(&module, run(&module, part.len())?, &part, run)?);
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
        self.judge_programs(before, self.screen(before, programs.len())?, programs)
    }

    /// The same, given the outcome of [`Oracle::screen`].
    pub fn judge_programs(
        &self,
        before: &Arc<Module>,
        outcome: Outcome,
        programs: &[smith::Entry],
    ) -> Result<Vec<Examined>> {
        let entry = |program: &smith::Entry| Entry::Function {
            id: program.function,
            hints: program.hints.clone(),
        };
        let mut entries: Vec<_> = programs.iter().map(entry).collect();
        if self.subject.scope() == Scope::Function {
            let screen = |part: &Module, programs| self.screen(part, programs);
            return self.judge_parts(before, outcome, &entries, &screen);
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
        // A slip of the generator's is no fault of the subject.
        if verify(before).is_err() {
            return Ok(None);
        }
        let mut confirmed = None;
        // Passes over a module may do something else to a part of it.
        let is_same = |found: &Finding| {
            self.subject.scope() == Scope::Function
                || (found.kind(), found.is_tolerated()) == (finding.kind(), finding.is_tolerated())
        };
        if self.subject.scope() != Scope::Data
            && let Some(id) = finding.function.as_ref().and_then(|name| before.find(name))
            && before.reached_from(&[id]).len() < before.live_globals().count()
        {
            confirmed = self.recheck(finding, &Arc::new(before.extract(&[id])))?.filter(is_same);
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

    /// Runs the subject as cheaply as it can be. Only the failure of a single program is detailed.
    pub fn screen(&self, before: &Module, programs: usize) -> Result<Outcome> {
        match uninterrupted(|| self.subject.run_batch(before, &self.target))? {
            Outcome::Crash(_) | Outcome::Invalid { .. } if programs == 1 => self.transform(before),
            outcome => Ok(outcome),
        }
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
        let sides = Sides::new(before, &self.target, after, &self.options);
        let mut judge = sides.judge();
        let is_changed = |entry: &Entry| match *entry {
            _ if sides.are_mapped() => true,
            Entry::Function { id, .. } => changes.affected(id),
            Entry::Initializers => before.live_globals().any(|(id, global)| {
                global.as_variable().is_some_and(|variable| variable.initializer.is_some())
                    && (self.subject.scope() == Scope::Data || changes.affected(id))
            }),
        };
        let examine = |entry: &Entry| {
            if !is_changed(entry) {
                return Examined::unchanged(Conclusion::Sound);
            }
            let counterpart = entry.id().and_then(|id| changes.counterpart(id));
            judge.entry(entry, counterpart, |evidence| self.finding(before, entry, evidence))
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
