//! Where the threads of a run bring what they see.

use std::{
    collections::BTreeMap,
    fs,
    hash::BuildHasher,
    panic::{self, AssertUnwindSafe},
    path::PathBuf,
    sync::{Mutex, MutexGuard, PoisonError},
    time::{Duration, Instant},
};

use miscomp_core::verify::verify;
use rustc_hash::FxBuildHasher;

use crate::{
    Error, Finding, Report, Result, Sample, Tally,
    case::{self, Provenance},
    oracle::{Conclusion, Examined, Oracle},
    progress::Progress,
    store::{self, Stored},
    triage::{self, Group, Status, Triage},
};

/// When the timeline has this many points, every other one is dropped.
const MAX_SAMPLES: usize = 400;

/// Confirms, triages and stores findings, and keeps the counts.
pub struct Collector {
    triage: Triage,
    strict: bool,
    /// Whether there are known cases or a baseline.
    has_excuses: bool,
    folder: Option<PathBuf>,
    provenance: Provenance,
    start: Instant,
    state: Mutex<State>,
}

#[derive(Default)]
struct State {
    report: Report,
    progress: Progress,
    /// Findings so far, duplicates included.
    seen: u64,
    sample_interval: f64,
    /// The text and file of each group's case, by its name.
    cases: BTreeMap<String, (String, Stored)>,
}

impl Collector {
    /// Cases go to `folder`, if there is one.
    pub fn new(
        settings: triage::Settings,
        folder: Option<PathBuf>,
        provenance: Provenance,
        progress: Progress,
    ) -> Self {
        let baseline = settings.baseline.as_ref().and_then(|baseline| baseline.release());
        let provenance = Provenance { baseline, ..provenance };
        let state = State { progress, sample_interval: 0.05, ..State::default() }.into();
        let (strict, has_excuses) =
            (settings.strict, !settings.known.is_empty() || settings.baseline.is_some());
        Self {
            triage: Triage::new(settings),
            strict,
            has_excuses,
            folder,
            provenance,
            start: Instant::now(),
            state,
        }
    }

    pub fn elapsed(&self) -> Duration {
        self.start.elapsed()
    }

    pub fn stream(&self) -> triage::Stream<'_> {
        self.triage.stream()
    }

    /// Confirms and files the finding in `examined`, if it holds one. One that does not recur becomes
    /// inconclusive. Returns whether it fails the run.
    pub fn file(
        &self,
        stream: &mut triage::Stream<'_>,
        oracle: &Oracle,
        examined: &mut Examined,
        origin: String,
    ) -> Result<bool> {
        let Conclusion::Finding(raw) = &examined.conclusion else { return Ok(false) };
        let Some(finding) = oracle.confirm(raw)? else {
            let reason = match verify(&raw.before) {
                Ok(()) => format!("a {} that did not recur", raw.kind()),
                Err(error) => format!("a bug in miscomp: an invalid program: {}", error.problem),
            };
            examined.conclusion = Conclusion::Inconclusive(reason);
            return Ok(false);
        };
        let finding = Finding { origin, ..finding };
        // Reduction takes time, and a run that is killed meanwhile must not lose the finding.
        let unreduced = self.store_unreduced(&finding);
        let filed =
            match panic::catch_unwind(AssertUnwindSafe(|| stream.file(oracle, finding.clone()))) {
                Ok(Ok(filed)) => filed,
                Ok(Err(error)) => {
                    self.keep_unfiled(finding, unreduced, &error.to_string());
                    return Err(error);
                }
                Err(_) => return Ok(self.keep_unfiled(finding, unreduced, "a bug in miscomp")),
            };
        if filed.as_ref().is_none_or(|group| self.store(group)) {
            unreduced.into_iter().for_each(|path| _ = fs::remove_file(path));
        }
        Ok(filed.is_some_and(|group| group.status == Status::New))
    }

    /// The name follows from the finding, so a run that is repeated after a kill clears it away.
    fn store_unreduced(&self, finding: &Finding) -> Option<PathBuf> {
        let folder = self.folder.as_ref()?;
        let identity =
            (finding.before.fingerprint(), &finding.function, &finding.subject, &finding.pass);
        let path = folder.join(format!("unreduced-{:016x}.ll", FxBuildHasher.hash_one(identity)));
        fs::create_dir_all(folder).ok()?;
        store::write_atomically(&path, &case::of(finding, &self.provenance)).ok().map(|()| path)
    }

    /// Reports a finding whose triage was cut short. Returns whether it fails the run: one that
    /// may be known, or in the baseline, is only an error.
    fn keep_unfiled(&self, finding: Finding, path: Option<PathBuf>, why: &str) -> bool {
        let place = path.as_ref().map(|path| format!(" in {}", path.display())).unwrap_or_default();
        let remark = format!("the {}{place} was not reduced: {why}", finding.kind());
        let (group, report) =
            (Group { path, ..Group::alone(finding, self.strict) }, &mut self.state().report);
        if self.has_excuses {
            report.errors.push(remark);
            return false;
        }
        let fails = group.status == Status::New;
        report.notes.push(remark);
        report.groups.push(group);
        fails
    }

    /// Adds to the counts. `findings` includes duplicates.
    pub fn count(&self, tally: Tally, findings: u64) {
        let (elapsed, mut state) = (self.elapsed(), self.state());
        let State { report, progress, seen, sample_interval, cases } = &mut *state;
        report.tally.add(tally);
        *seen += findings;
        let Tally { programs, changed, conclusive, .. } = report.tally;
        let seconds = elapsed.as_secs_f64();
        if report.timeline.last().is_none_or(|last| seconds >= last.seconds + *sample_interval) {
            report.timeline.push(Sample { seconds, programs, findings: *seen });
            if report.timeline.len() == MAX_SAMPLES {
                report.timeline = report.timeline.iter().copied().step_by(2).collect();
                *sample_interval *= 2.0;
            }
        }
        progress.update(elapsed, || {
            let (rate, cases) = (programs as f64 / seconds, cases.len());
            format!(
                "{seconds:.0} s: {programs} checked ({rate:.0}/s), {changed} changed, \
                 {conclusive} conclusive, {cases} cases"
            )
        });
    }

    pub fn tally(&self) -> Tally {
        self.state().report.tally.clone()
    }

    pub fn note(&self, note: String) {
        self.state().report.notes.push(note);
    }

    /// Records an error that the run goes on after.
    pub fn error(&self, error: &Error) {
        self.state().report.errors.push(error.to_string());
    }

    /// Ends the run. An error that ended it early is returned, unless there is something to report.
    pub fn finish(self, title: String, ending: Result<()>) -> Result<Report> {
        let mut groups = self.triage.groups();
        groups.iter().for_each(|group| _ = self.store(group));
        let mut cases = std::mem::take(&mut self.state().cases);
        for group in &mut groups {
            group.path = cases.remove(&group.name).map(|(_, stored)| stored.path);
        }
        // These were merged into other groups since they were written.
        cases.into_values().for_each(|(_, stored)| stored.withdraw());
        let elapsed = self.elapsed();
        let State { mut report, seen, .. } =
            self.state.into_inner().unwrap_or_else(PoisonError::into_inner);
        groups.append(&mut report.groups);
        match ending {
            Ok(()) => {}
            Err(Error::Interrupted) => report.interrupted = true,
            Err(error) if groups.is_empty() && report.errors.is_empty() => return Err(error),
            Err(error) => report.errors.push(error.to_string()),
        }
        let Tally { programs, decided, conclusive, .. } = report.tally;
        report.timeline.push(Sample { seconds: elapsed.as_secs_f64(), programs, findings: seen });
        report.errors.sort();
        report.errors.dedup();
        let undecided = programs == 0 || decided == 0 && conclusive < programs;
        Ok(Report { title, groups, elapsed, undecided, ..report })
    }

    /// Brings the case file of a group up to date. Returns false if it cannot be written.
    fn store(&self, group: &Group) -> bool {
        let (Some(folder), Status::New | Status::Tolerated) = (&self.folder, group.status) else {
            return true;
        };
        let text = case::of(&group.finding, &self.provenance);
        let mut state = self.state();
        let old = state.cases.remove(&group.name);
        let is_first = old.is_none();
        let stored = match old {
            Some((same, stored)) if same == text && stored.path.exists() => Ok(stored),
            Some((_, stored)) if stored.created => {
                store::write_atomically(&stored.path, &text).map(|()| stored)
            }
            _ => store::add(folder, &group.name, &text),
        };
        match stored {
            Ok(stored) => {
                if is_first {
                    let (kind, path) = (group.finding.kind(), stored.path.display());
                    let tolerated = if group.finding.is_tolerated() { "tolerated " } else { "" };
                    state.progress.announce(&format!("found a {tolerated}{kind}: {path}"));
                }
                state.cases.insert(group.name.clone(), (text, stored));
                true
            }
            Err(error) => {
                state.report.errors.push(format!("cannot write a case to {error}"));
                false
            }
        }
    }

    fn state(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
