//! Reduces a finding: a candidate is kept if the same subject fails on it in the same way.

use std::{
    collections::BTreeSet,
    sync::{
        Arc,
        atomic::{AtomicU64, Ordering::Relaxed},
    },
    time::{Duration, Instant},
};

use miscomp_core::{ir::*, verify::verify};
use miscomp_interp::{Difference, Effort, Input, Reason, Scalar, Side, Site, Step, Witness, trace};
use rayon::prelude::*;

use super::{Latitude, Profile, Program, Test, search, steps};
use crate::{
    Finding, Kind, Result, explain,
    oracle::{Entry, Examined, Oracle},
    subject::{Outcome, Scope},
    triage::{shows, symptom},
};

/// How many inputs a candidate gets, its own among them.
const INPUTS: u32 = 8;

/// The most instructions in one batch of candidates.
const BATCH_INSTRUCTIONS: usize = 600;

/// What one run of the subject costs whatever its size, in instructions.
const RUN_WORK: u64 = 60;

/// Every candidate that hangs costs a whole timeout, so shorter ones come first.
const HANG_TIMEOUTS: [Duration; 2] = [Duration::from_millis(200), Duration::from_secs(2)];

/// A fault that damages memory makes many candidates hang. Each gets eight times as long as the
/// whole program took, and this much more.
const SLACK: Duration = Duration::from_millis(500);

/// A fault that damages memory shows wherever the damage is met. Once candidates have failed in so
/// many other ways than the finding, that is taken to be the case.
const MOST_STRAYS: usize = 3;

/// The terms on which findings are reduced.
pub(crate) struct Reducer<'a> {
    pub oracle: &'a Oracle,
    /// A subject that must not fail on the result.
    pub baseline: Option<&'a Oracle>,
    /// Whether other threads may help.
    pub parallel: bool,
    /// When to settle for the best so far.
    pub deadline: Option<Instant>,
    /// Hears of each smaller finding.
    pub progress: &'a (dyn Fn(&Finding) -> Result<()> + Sync),
}

impl Reducer<'_> {
    /// The smallest finding like this confirmed one, and the work that it took.
    pub fn reduce(&self, finding: Finding) -> Result<(Finding, u64)> {
        if finding.kind() != Kind::Hang {
            return self.reduce_with(&self.hasty_oracle(&finding)?, finding);
        }
        let mut all_work = 0;
        for timeout in HANG_TIMEOUTS {
            let Some(hasty) = self.oracle.subject.with_timeout(timeout) else { break };
            let quiet = Reducer { progress: &|_| Ok(()), ..*self };
            let (reduced, work) =
                quiet.reduce_with(&self.oracle.with_subject(hasty), finding.clone())?;
            all_work += work;
            let again = self.oracle.recheck(&reduced, &reduced.before)?;
            if again.is_some_and(|again| again.kind() == Kind::Hang) {
                return Ok((reduced, all_work));
            }
        }
        Ok((finding, all_work))
    }

    /// The oracle, with a timeout that suits `finding` if its subject has one.
    fn hasty_oracle(&self, finding: &Finding) -> Result<Oracle> {
        let Self { oracle, .. } = *self;
        if oracle.subject.with_timeout(SLACK).is_none() {
            return Ok(oracle.clone());
        }
        let start = Instant::now();
        oracle.transform(&finding.before)?;
        let hasty = oracle.subject.with_timeout(start.elapsed() * 8 + SLACK);
        Ok(hasty.map_or_else(|| oracle.clone(), |subject| oracle.with_subject(subject)))
    }

    fn reduce_with(&self, oracle: &Oracle, finding: Finding) -> Result<(Finding, u64)> {
        let name = finding.function.as_deref().filter(|_| finding.witness().is_some());
        let program = Program {
            module: Module::clone(&finding.before),
            entry: name.and_then(|name| finding.before.find(name)),
            input: finding.witness().map(|witness| witness.input.clone()).unwrap_or_default(),
        };
        let with_inputs = |inputs| oracle.with_effort(Effort { inputs, ..oracle.options.effort });
        let (replaying, searching) = (with_inputs(1), with_inputs(INPUTS));
        let mut test = SameFailure {
            reducer: self,
            replaying,
            searching,
            best: finding,
            found: None,
            steps: None,
            strays: BTreeSet::new(),
            work: AtomicU64::new(0),
        };
        test.measure(&program);
        search::reduce(&program, &mut test)?;
        Ok((test.best, test.work.into_inner()))
    }
}

struct SameFailure<'a> {
    reducer: &'a Reducer<'a>,
    replaying: Oracle,
    searching: Oracle,
    best: Finding,
    /// What the latest chosen candidate showed.
    found: Option<Finding>,
    /// How long the witness runs, if it ends.
    steps: Option<u64>,
    /// The other symptoms that candidates for a crash or for invalid output have had.
    strays: BTreeSet<String>,
    /// The instructions given to the subject, and [`RUN_WORK`] for each run: a measure of time that
    /// is the same on every machine.
    work: AtomicU64,
}

fn is_undefined(witness: &Witness) -> bool {
    matches!(witness.difference, Difference::UndefinedBehavior { .. })
}

fn entry_of(program: &Program) -> Entry {
    let hints = [program.input.clone()].into();
    program.entry.map_or(Entry::Initializers, |id| Entry::Function { id, hints })
}

impl SameFailure<'_> {
    fn run(
        &self,
        program: &Program,
        limit: u64,
        observe: &mut dyn FnMut(Step<'_>),
    ) -> Result<(), Reason> {
        let Some(entry) = program.entry else { return Ok(()) };
        let side = Side { module: &program.module, target: &self.best.target };
        trace(side, self.best.rules, entry, &program.input, limit, observe)
    }

    fn measure(&mut self, program: &Program) {
        let mut steps = 0;
        let ending = self.run(program, self.replaying.options.effort.steps, &mut |_| steps += 1);
        self.steps = ending.ok().map(|()| steps);
    }

    /// Room for a loop to run a little longer, and none for an edit that made it endless.
    fn step_limit(&self) -> u64 {
        2 * self.steps.unwrap_or(0) + 2000
    }

    fn transform(&self, module: &Module) -> Result<Outcome> {
        self.work.fetch_add(RUN_WORK + module.size() as u64, Relaxed);
        self.replaying.transform(module)
    }

    fn oracle(&self, latitude: Latitude) -> &Oracle {
        if latitude == Latitude::ThisInput { &self.replaying } else { &self.searching }
    }

    /// No latitude lets a miscompile become a tolerated one, or the other way round.
    fn is_alike(&self, found: &Finding, latitude: Latitude) -> bool {
        match (self.best.witness(), found.witness()) {
            (Some(old), Some(new)) if latitude == Latitude::AnySymptom => {
                old.tolerated == new.tolerated && (is_undefined(old) || !is_undefined(new))
            }
            (None, None) if self.strays.len() >= MOST_STRAYS => {
                [Kind::Crash, self.best.kind()].contains(&found.kind())
            }
            _ => symptom(&self.best) == symptom(found),
        }
    }

    fn can_batch(&self) -> bool {
        let subject = &self.replaying.subject;
        self.best.kind() != Kind::Hang
            && subject.scope() == Scope::Function
            && subject.batch_size() > 1
    }

    /// Runs one candidate by itself. It may fail in any way, but gives output only if the best does.
    fn finding_in(&self, candidate: &Program, latitude: Latitude) -> Result<Option<Finding>> {
        let oracle = self.oracle(latitude);
        let module = Arc::new(candidate.module.clone());
        let outcome = self.transform(&module)?;
        if matches!(outcome, Outcome::Transformed { .. }) != self.best.witness().is_some() {
            return Ok(None);
        }
        let examined = oracle.judge(&module, outcome, &[entry_of(candidate)]).pop();
        let found = examined.and_then(Examined::into_finding);
        Ok(found.map(|found| Finding { origin: self.best.origin.clone(), ..found }))
    }

    /// Whether what a candidate showed can stand for the finding.
    fn accepts(&mut self, found: &Finding, latitude: Latitude) -> Result<bool> {
        if self.is_alike(found, latitude) {
            return self.reducer.baseline.map_or(Ok(true), |baseline| Ok(!shows(baseline, found)?));
        }
        if matches!(self.best.kind(), Kind::Crash | Kind::InvalidIr) {
            self.strays.insert(symptom(found));
        }
        Ok(false)
    }

    /// Tests the candidates in one module, and tells which are worth a test by themselves.
    fn sift(&self, candidates: &[Program], latitude: Latitude) -> Result<Vec<bool>> {
        let oracle = self.oracle(latitude);
        let mut worthwhile = vec![true; candidates.len()];
        let mut batch = candidates[0].module.extract(&[]);
        let (mut entries, mut members) = (Vec::new(), Vec::new());
        for (index, candidate) in candidates.iter().enumerate() {
            if can_share(candidate, &candidates[0]) {
                let (module, suffix) = (&candidate.module, format!(".{index}"));
                let all = module.live_globals().map(|(id, _)| id);
                let roots: Vec<GlobalId> = candidate.entry.into_iter().chain(all).collect();
                let copies = Importer::new(module, &mut batch, &suffix).globals(&roots);
                if candidate.entry.is_some() {
                    let hints = [renamed(&candidate.input, &suffix)].into();
                    entries.push(Entry::Function { id: copies[0], hints });
                }
                members.push(index);
            }
        }
        if members.len() < 2 || verify(&batch).is_err() {
            return Ok(worthwhile);
        }
        let batch = Arc::new(batch);
        // Where the subject fails on the whole batch, there is no telling which member caused it.
        if let outcome @ Outcome::Transformed { .. } = self.transform(&batch)? {
            members.iter().for_each(|&index| worthwhile[index] = false);
            for (examined, index) in
                oracle.judge(&batch, outcome, &entries).into_iter().zip(members)
            {
                let found = examined.into_finding();
                worthwhile[index] = found.is_some_and(|found| self.is_alike(&found, latitude));
            }
        }
        Ok(worthwhile)
    }
}

/// Programs in one module share their declarations and named metadata, which must then agree.
fn can_share(candidate: &Program, first: &Program) -> bool {
    let module = &candidate.module;
    let agrees = |(id, global): (GlobalId, &Global)| {
        global.as_function().is_none()
            || !module.bodies[id].is_declaration()
            || module.name_of(id).starts_with("llvm.")
            || first.module.globals.get(id) == Some(global)
    };
    module.named_metadata.is_empty() && module.live_globals().all(agrees)
}

fn renamed(input: &Input, suffix: &str) -> Input {
    let mut input = input.clone();
    input.globals.iter_mut().for_each(|global| global.name.push_str(suffix));
    steps::for_each_scalar(&mut input, |scalar| {
        if let Scalar::Global { name, .. } = scalar {
            name.push_str(suffix);
        }
    });
    input
}

impl Test for SameFailure<'_> {
    fn first_failing(
        &mut self,
        candidates: &mut [Program],
        latitude: Latitude,
    ) -> Result<Option<usize>> {
        if self.reducer.deadline.is_some_and(|deadline| Instant::now() > deadline) {
            return Ok(None);
        }
        let worthwhile = match candidates.len() {
            2.. if self.can_batch() => self.sift(candidates, latitude)?,
            count => vec![true; count],
        };
        let worthwhile: Vec<usize> = (0..candidates.len()).filter(|&it| worthwhile[it]).collect();
        let at_once = if self.reducer.parallel && !self.can_batch() { usize::MAX } else { 1 };
        for indices in worthwhile.chunks(at_once) {
            let test = |&index: &usize| self.finding_in(&candidates[index], latitude);
            let findings: Vec<_> = match indices {
                [index] => vec![test(index)],
                _ => indices.par_iter().map(test).collect(),
            };
            for (&index, found) in indices.iter().zip(findings) {
                let Some(found) = found? else { continue };
                if self.accepts(&found, latitude)? {
                    if let Some(witness) =
                        found.witness().filter(|_| latitude != Latitude::ThisInput)
                    {
                        candidates[index].input.clone_from(&witness.input);
                    }
                    self.found = Some(found);
                    return Ok(Some(index));
                }
            }
        }
        Ok(None)
    }

    fn width(&self, instructions: usize) -> usize {
        if self.can_batch() {
            (BATCH_INSTRUCTIONS / instructions.max(1)).clamp(1, 32)
        } else if self.reducer.parallel {
            rayon::current_num_threads()
        } else {
            1
        }
    }

    fn improved(&mut self, best: &Program) -> Result<()> {
        if let Some(found) = self.found.take() {
            self.best = found;
        }
        self.measure(best);
        (self.reducer.progress)(&self.best)
    }

    fn is_plausible(&self, candidate: &Program) -> bool {
        self.steps.is_none() || self.run(candidate, self.step_limit(), &mut |_| ()).is_ok()
    }

    fn profile(&self, program: &Program) -> Profile {
        let mut profile = Profile::default();
        // What a run did before it stopped is still a guide.
        let _ = self.run(program, self.step_limit(), &mut |step| profile.record(step));
        profile
    }

    fn first_wrong_value(&mut self, program: &Program) -> Result<Option<Site>> {
        let Some(entry) = program.entry else { return Ok(None) };
        // Values are paired by the names that the pass leaves them.
        let mut named = program.clone();
        let Module { ctx, bodies, .. } = &mut named.module;
        for (id, inst) in bodies[entry].insts.iter_mut().filter(|(_, inst)| inst.ty != TypeId::VOID)
        {
            inst.name = Some(ctx.symbol(&format!("{id}_")));
        }
        let found = self.finding_in(&named, Latitude::ThisInput)?;
        let found = found.filter(|found| self.is_alike(found, Latitude::ThisInput));
        let wrong = found.and_then(|found| explain::first_wrong_value(&found));
        Ok(wrong.map(|wrong| wrong.before).filter(|site| site.function == entry))
    }
}
