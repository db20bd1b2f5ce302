//! Holding a subject against what each case expects.

use std::{
    path::{Path, PathBuf},
    time::{Duration, Instant},
};

use miscomp_core::Release;
use miscomp_interp::Effort;
use rayon::prelude::*;
use serde::Serialize;

use crate::{
    Error, Finding, Group, Kind, Report, Result, Tally, Verdict,
    case::{Case, Header},
    check::Job,
    oracle::{Conclusion, Entry, Terms},
    pipelines::Pipelines,
    report,
    source::files,
    store,
};

/// Cases are small and come with the input that matters, and a corpus holds thousands.
const EFFORT: Effort = Effort { inputs: 100, ..Effort::THOROUGH };

/// How cases are checked.
pub struct Checking {
    pub pipelines: Pipelines,
    pub terms: Terms,
    pub llvm_args: Vec<String>,
    pub strict: bool,
    /// Whether to record in each case what this release does, instead of reporting it.
    pub update: bool,
}

/// The results of all cases.
pub struct Checked {
    /// Its findings are the unexpected failures.
    pub report: Report,
    pub cases: Vec<CaseResult>,
}

#[derive(Serialize)]
pub struct CaseResult {
    pub path: String,
    #[serde(rename = "status")]
    pub standing: Standing,
    pub detail: String,
    #[serde(skip)]
    pub time: Duration,
}

/// How a case stands against what it expects.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "lowercase")]
pub enum Standing {
    Passed,
    #[strum(to_string = "failed as expected")]
    ExpectedFailure,
    Tolerated,
    /// The case is for passes or options that this subject lacks.
    Skipped,
    Updated,
    #[strum(to_string = "failed unexpectedly")]
    UnexpectedFailure,
    #[strum(to_string = "passed unexpectedly")]
    UnexpectedPass,
    Inconclusive,
    Unreadable,
}

/// All that one case gave.
struct Outcome {
    standing: Standing,
    detail: String,
    tally: Tally,
    finding: Option<Finding>,
}

impl Outcome {
    fn unrun(standing: Standing, detail: impl ToString) -> Self {
        Self { standing, detail: detail.to_string(), tally: Tally::default(), finding: None }
    }
}

impl Checked {
    pub fn verdict(&self) -> Verdict {
        let any = |standing| self.cases.iter().any(|case| case.standing == standing);
        if any(Standing::UnexpectedPass) { Verdict::Finding } else { self.report.verdict() }
    }
}

impl Checking {
    /// Checks the cases under `paths`, in parallel.
    pub fn run(&self, paths: &[PathBuf]) -> Result<Checked> {
        let start = Instant::now();
        let files = files::expand(paths, None).into_iter().collect::<Result<Vec<_>>>()?;
        if files.is_empty() {
            return Err(Error::Usage("there are no cases to check".to_owned()));
        }
        let timed = |path: &PathBuf| {
            let start = Instant::now();
            (self.check(path), start.elapsed())
        };
        let outcomes: Vec<_> = files.par_iter().with_max_len(1).map(timed).collect();
        let mut report =
            Report { title: report::title(&*self.pipelines.base), ..Report::default() };
        let mut cases = Vec::new();
        for (path, (outcome, time)) in files.into_iter().zip(outcomes) {
            let Outcome { standing, detail, tally, finding } = match outcome {
                Ok(outcome) => outcome,
                Err(Error::Interrupted) => {
                    report.interrupted = true;
                    continue;
                }
                Err(error @ Error::Subject(_)) => Outcome::unrun(Standing::Inconclusive, error),
                Err(error) => {
                    report.errors.push(error.to_string());
                    Outcome::unrun(Standing::Unreadable, error)
                }
            };
            report.tally.add(tally);
            report.undecided |= standing == Standing::Inconclusive;
            cases.push(CaseResult { path: path.display().to_string(), standing, detail, time });
            let group = finding.map(|finding| Group::alone(finding, self.strict));
            report.groups.extend(group.map(|group| Group { path: Some(path), ..group }));
        }
        report.undecided |= cases.iter().all(|case| case.standing == Standing::Skipped);
        report.elapsed = start.elapsed();
        Ok(Checked { report, cases })
    }

    fn check(&self, path: &Path) -> Result<Outcome> {
        let case = Case::read(path)?;
        let (header, module) = (&case.header, case.loaded.module.clone());
        let release = self.pipelines.base.release();
        let is_listed = release.is_some_and(|release| header.fails.contains(&release));
        let is_own = is_listed || header.subject == self.pipelines.base.name();
        if let Some(release) = release.filter(|release| header.skip.contains(release)) {
            return Ok(Outcome::unrun(Standing::Skipped, format!("it is not for LLVM {release}")));
        }
        if let Some(missing) = header.llvm_args.iter().find(|arg| !self.llvm_args.contains(arg)) {
            return Ok(Outcome::unrun(
                Standing::Skipped,
                format!("it needs `--llvm-arg={missing}`"),
            ));
        }
        let subject = match self.pipelines.with(&header.passes) {
            Ok(subject) => subject,
            Err(reason) if is_own => return Ok(Outcome::unrun(Standing::Inconclusive, reason)),
            Err(reason) => return Ok(Outcome::unrun(Standing::Skipped, reason)),
        };
        let scope = subject.scope();
        let mut entries = Entry::all(&module, scope);
        header.give_hints(&module, &mut entries);
        let space_map = self.terms.space_map.clone().or_else(|| header.space_map.clone());
        let oracle = Terms { space_map, ..self.terms.clone() }.oracle(
            subject,
            case.loaded.target.clone(),
            EFFORT,
        );
        let job = Job { oracle, module, entries };
        let (mut tally, mut findings) = (Tally::default(), Vec::new());
        // The case of a crash need not be defined on any input. It asks only for valid output.
        let needs_no_run = header.kind.is_some_and(|kind| kind != Kind::Miscompile);
        for (mut examined, entry) in job.examine()?.into_iter().zip(&job.entries) {
            let is_undecided = matches!(examined.conclusion, Conclusion::Inconclusive(_));
            if needs_no_run && is_undecided && examined.changed {
                examined.conclusion = Conclusion::Sound;
            }
            if entry.is_counted(&examined, scope) {
                tally.count(&examined, entry.size(&job.module, scope));
            }
            if let Conclusion::Finding(finding) = examined.conclusion {
                findings.push(*finding);
            }
        }
        let finding = findings.into_iter().min_by_key(Finding::is_tolerated);
        let was_tolerated =
            header.witness.as_ref().is_some_and(|witness| witness.tolerated.is_some());
        let is_same = |found: &Finding| {
            header.kind.is_none_or(|kind| kind == found.kind())
                && found.is_tolerated() == was_tolerated
        };
        let (standing, detail) = match (&finding, tally.inconclusive.keys().next()) {
            (Some(found), _) if is_listed && is_same(found) => {
                (Standing::ExpectedFailure, summary(found))
            }
            (Some(found), _) if job.oracle.recheck(found, &found.before)?.is_none() => {
                (Standing::Inconclusive, format!("a {} that did not recur", found.kind()))
            }
            (Some(found), _) if self.strict || !found.is_tolerated() => {
                (Standing::UnexpectedFailure, summary(found))
            }
            (_, Some(reason)) => (Standing::Inconclusive, reason.clone()),
            _ if is_listed => (
                Standing::UnexpectedPass,
                "if the bug is fixed, record that with `--update`".to_owned(),
            ),
            (Some(found), None) => (Standing::Tolerated, summary(found)),
            (None, None) => (Standing::Passed, String::new()),
        };
        let fails = finding.as_ref().is_some_and(is_same);
        if let Some(release) = release.filter(|_| self.update && standing != Standing::Inconclusive)
            && fails != is_listed
            && (fails || standing == Standing::UnexpectedPass)
        {
            return record(&case, release, fails).map(|outcome| Outcome { tally, ..outcome });
        }
        let is_reported = matches!(standing, Standing::UnexpectedFailure | Standing::Tolerated);
        Ok(Outcome { standing, detail, tally, finding: finding.filter(|_| is_reported) })
    }
}

/// Adds `release` to those that fail the case, or removes it.
fn record(case: &Case, release: Release, fails: bool) -> Result<Outcome> {
    let mut releases = case.header.fails.clone();
    releases.retain(|&other| other != release);
    releases.extend(fails.then_some(release));
    releases.sort_unstable();
    store::write_atomically(&case.source.path, &Header::with_fails(&case.source.text, &releases))?;
    Ok(Outcome::unrun(
        Standing::Updated,
        format!("LLVM {release} {} it", if fails { "fails" } else { "passes" }),
    ))
}

fn summary(finding: &Finding) -> String {
    match finding.witness() {
        Some(witness) => {
            format!("{}: before {}; after {}", finding.kind(), witness.before, witness.after)
        }
        None => finding.kind().to_string(),
    }
}
