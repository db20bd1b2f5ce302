//! From confirmed findings to bugs: blame, reduce, group, and hold against what is already known.

mod baseline;
mod blame;
mod features;
mod groups;
mod sieve;
mod signature;

use std::{
    collections::BTreeMap,
    sync::{Arc, Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

pub(crate) use baseline::shows;
use features::Inventory;
use groups::Member;
pub(crate) use groups::group;
pub use groups::{Group, Status};
use sieve::{Bucket, Guess, Sieve};
use signature::Signature;
pub(crate) use signature::symptom;

use crate::{
    Finding, Kind, Result,
    oracle::Oracle,
    reduce::Reducer,
    subject::{Scope, Subject},
};

/// How long a run spends on one finding. Crashes get less: their groups do not depend on it, and one
/// that damages memory dies in another place with each candidate.
fn patience(finding: &Finding) -> Duration {
    Duration::from_secs(if finding.kind() == Kind::Crash { 20 } else { 120 })
}

/// Which findings fail a run.
#[derive(Clone, Default)]
pub struct Settings {
    /// Bugs that the user has accepted.
    pub known: Vec<Finding>,
    /// An unpatched build. What it gets wrong too does not fail the run.
    pub baseline: Option<Arc<dyn Subject>>,
    /// Whether tolerated divergences fail the run.
    pub strict: bool,
    /// Whether findings stay as they were found, each in a group of its own.
    pub no_reduce: bool,
}

/// Blames a confirmed finding on one pass, and reduces it.
pub struct Minimizer<'a> {
    /// A subject that does not have the finding, and must not have the result.
    pub baseline: Option<&'a Arc<dyn Subject>>,
    pub parallel: bool,
    /// When to settle for the best so far.
    pub deadline: Option<Instant>,
    /// Hears of each smaller finding.
    pub progress: &'a (dyn Fn(&Finding) -> Result<()> + Sync),
}

impl Minimizer<'_> {
    /// The result, and the work that it took.
    pub fn run(&self, oracle: &Oracle, finding: Finding) -> Result<(Finding, u64)> {
        if let Some((oracle, blamed)) = self.blame(oracle, &finding)? {
            return self.reduce(&oracle, blamed);
        }
        // A small program takes fewer turns through a pipeline, and may be easier to blame.
        let (reduced, work) = self.reduce(oracle, finding)?;
        let is_new = |found: &Finding| Ok(!is_in_baseline(self.baseline, found)?);
        let narrowed = match self.blame(oracle, &reduced)? {
            None if reduced.pass.contains(',') => blame::shorten(oracle, &reduced, is_new)?,
            blamed => blamed,
        };
        match narrowed {
            Some((oracle, blamed)) => {
                self.reduce(&oracle, blamed).map(|(f, more)| (f, work + more))
            }
            None => Ok((reduced, work)),
        }
    }

    /// A patch may only have opened the way to an old bug in a later pass. Then no pass is to blame.
    fn blame(&self, oracle: &Oracle, finding: &Finding) -> Result<Option<(Oracle, Finding)>> {
        let Some((oracle, blamed)) = blame::blame(oracle, finding)? else { return Ok(None) };
        if is_in_baseline(self.baseline, &blamed)? {
            return Ok(None);
        }
        (self.progress)(&blamed)?;
        Ok(Some((oracle, blamed)))
    }

    fn reduce(&self, oracle: &Oracle, finding: Finding) -> Result<(Finding, u64)> {
        let baseline = self.baseline.and_then(|subject| baseline::oracle_for(subject, &finding));
        let Self { parallel, deadline, progress, .. } = *self;
        Reducer { oracle, baseline: baseline.as_ref(), parallel, deadline, progress }
            .reduce(finding)
    }
}

/// Whether there is a baseline, and it has `finding` too.
pub fn is_in_baseline(baseline: Option<&Arc<dyn Subject>>, finding: &Finding) -> Result<bool> {
    let Some(oracle) = baseline.and_then(|subject| baseline::oracle_for(subject, finding)) else {
        return Ok(false);
    };
    let mut alone = finding.clone();
    let entry = finding.function.as_ref().and_then(|name| finding.before.find(name));
    if let Some(entry) = entry.filter(|_| oracle.subject.scope() == Scope::Function) {
        alone.before = Arc::new(finding.before.extract(&[entry]));
    }
    shows(&oracle, &alone)
}

/// What the findings of one [`Member`] share.
type Key = (Signature, Status);

/// The findings of one run. Any thread may add to them, through a [`Stream`].
pub struct Triage {
    baseline: Option<Arc<dyn Subject>>,
    strict: bool,
    no_reduce: bool,
    known: Vec<Signature>,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    members: BTreeMap<Key, Member>,
    slots: BTreeMap<Bucket, Slot>,
}

/// Findings of a campaign whose symptom says it all. Only the one that came earliest in its stream
/// counts as their case, whichever thread gets to it first, so few are ever reduced.
#[derive(Default)]
struct Slot {
    count: u64,
    case: Option<(Rank, Member)>,
}

/// The place of a finding in its stream, and the hash of its module to break ties.
type Rank = (u64, u64);

impl Triage {
    pub fn new(Settings { known, baseline, strict, no_reduce }: Settings) -> Self {
        let known = known.iter().map(|finding| Signature::of(finding, strict)).collect();
        Self { baseline, strict, no_reduce, known, state: Mutex::default() }
    }

    /// What a stream finds depends on its own findings alone, and on their order.
    pub fn stream(&self) -> Stream<'_> {
        Stream { triage: self, sieve: Sieve::default(), admitted: None }
    }

    /// One group for each bug so far, those that fail the run first.
    pub fn groups(&self) -> Vec<Group> {
        let state = self.state();
        let slots = (state.slots.values())
            .filter_map(|slot| Some((slot.count, slot.case.clone()?.1)))
            .map(|(count, member)| member.counting(count));
        let members: Vec<Member> = state.members.values().cloned().chain(slots).collect();
        let merge = |group: Vec<usize>| {
            let mut leader = members[group[0]].clone();
            group[1..].iter().for_each(|&index| _ = leader.absorb(members[index].clone()));
            leader.into_group()
        };
        groups::cluster(&members).into_iter().map(merge).collect()
    }

    fn status(&self, finding: &Finding, signature: &Signature, in_baseline: bool) -> Status {
        if finding.is_tolerated() && !self.strict {
            Status::Tolerated
        } else if self.known.iter().any(|known| known.covers(signature)) {
            Status::Known
        } else if in_baseline {
            Status::InBaseline
        } else {
            Status::New
        }
    }

    /// The baseline that matters for `finding`: none does, if it cannot fail the run.
    fn baseline_for(&self, finding: &Finding) -> Option<&Arc<dyn Subject>> {
        self.baseline.as_ref().filter(|_| self.strict || !finding.is_tolerated())
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

/// One sequence of findings.
pub struct Stream<'t> {
    triage: &'t Triage,
    sieve: Sieve,
    /// What the latest admitted finding looked like.
    admitted: Option<(Bucket, Admission)>,
}

/// Why a finding was admitted.
enum Admission {
    /// It is the earliest of its slot so far.
    Earliest(Rank),
    Surprise,
    Sample,
}

impl Stream<'_> {
    /// Whether an unconfirmed finding is worth confirming and filing, after `programs` programs.
    /// If it is not, it has been counted.
    pub fn admit(&mut self, finding: &Finding, programs: u64) -> bool {
        let triage = self.triage;
        // Filing meets the same error, and reports it.
        let Ok(in_baseline) = is_in_baseline(triage.baseline_for(finding), finding) else {
            return true;
        };
        let (passes, symptom) = (finding.pass.clone(), symptom(finding));
        let bucket = Bucket { passes, symptom, in_baseline };
        if signature::is_told_by_symptom(finding, triage.strict) {
            let mut state = triage.state();
            let slot = state.slots.entry(bucket.clone()).or_default();
            slot.count += 1;
            let earliest = slot.case.as_ref().map(|(rank, _)| *rank);
            let rank = earliest
                .is_none_or(|(place, _)| programs <= place)
                .then(|| (programs, finding.before.fingerprint()))
                .filter(|&rank| earliest.is_none_or(|earliest| rank < earliest));
            self.admitted = rank.map(|rank| (bucket, Admission::Earliest(rank)));
        } else {
            let inventory = Inventory::of(&finding.before, finding);
            self.admitted = match self.sieve.guess(&bucket, &inventory, programs) {
                Guess::Surprise => Some((bucket, Admission::Surprise)),
                Guess::Sample => Some((bucket, Admission::Sample)),
                Guess::Duplicate(key) => {
                    triage
                        .state()
                        .members
                        .entry(key.clone())
                        .and_modify(|member| member.count += 1);
                    None
                }
            };
        }
        self.admitted.is_some()
    }

    /// Blames, reduces and groups a confirmed finding. Returns its group, if it now is that group's
    /// case.
    pub fn file(&mut self, oracle: &Oracle, finding: Finding) -> Result<Option<Group>> {
        let (triage, admitted) = (self.triage, self.admitted.take());
        let baseline = triage.baseline_for(&finding);
        let was_in_baseline = is_in_baseline(baseline, &finding)?;
        let minimizer = Minimizer {
            baseline: baseline.filter(|_| !was_in_baseline),
            parallel: false,
            deadline: Some(Instant::now() + patience(&finding)),
            progress: &|_| Ok(()),
        };
        let (finding, work) =
            if triage.no_reduce { (finding, 0) } else { minimizer.run(oracle, finding)? };
        let mut signature = Signature::of(&finding, triage.strict);
        if triage.no_reduce && !signature::is_told_by_symptom(&finding, triage.strict) {
            // A large program has a little of everything, so its features say nothing of the bug.
            signature.features.triggers = [finding.before.fingerprint().to_string().into()].into();
        }
        // An old bug may have hidden a new one in the same program.
        let in_baseline = was_in_baseline && is_in_baseline(baseline, &finding)?;
        let status = triage.status(&finding, &signature, in_baseline);
        let (key, member) = ((signature.clone(), status), Member::new(signature, status, finding));
        let mut state = triage.state();
        let is_covered =
            state.members.iter().any(|(other, held)| *other != key && held.covers(&member));
        let leads = match admitted {
            Some((bucket, Admission::Earliest(rank))) => {
                let case = &mut state.slots.entry(bucket).or_default().case;
                let is_earliest = case.as_ref().is_none_or(|(other, _)| rank < *other);
                case.take_if(|_| is_earliest);
                case.get_or_insert((rank, member.clone()));
                is_earliest
            }
            other => {
                if let Some((bucket, admission)) = other {
                    self.sieve.learn(
                        bucket,
                        matches!(admission, Admission::Surprise),
                        key.clone(),
                        work,
                    );
                }
                match state.members.get_mut(&key) {
                    Some(held) => held.absorb(member.clone()),
                    None => state.members.insert(key, member.clone()).is_none(),
                }
            }
        };
        Ok((leads && !is_covered).then(|| member.into_group()))
    }
}
