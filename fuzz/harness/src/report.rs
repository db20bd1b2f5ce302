//! What a run saw.

use std::{collections::BTreeMap, time::Duration};

use serde::Serialize;

use crate::{
    oracle::{Conclusion, Examined},
    subject::Subject,
    triage::{Group, Status},
};

/// The result of a campaign or a check.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Report {
    /// What was tested, in a few words, such as `LLVM 22: sroa on x86_64`.
    pub title: String,
    /// The seed of a campaign.
    pub seed: Option<u64>,
    /// How much was checked.
    pub tally: Tally,
    /// The findings, one for each bug.
    pub groups: Vec<Group>,
    /// What the reader should know besides, such as why nothing changed.
    pub notes: Vec<String>,
    /// Files that could not be read or written.
    pub errors: Vec<String>,
    /// The progress of the run, a few hundred points at most.
    pub timeline: Vec<Sample>,
    /// How long it took.
    pub elapsed: Duration,
    /// Whether the user stopped it early.
    pub interrupted: bool,
    /// Whether too little was decided to call it a pass.
    pub undecided: bool,
}

/// Counts of programs, or of functions in files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Tally {
    /// All that were checked.
    pub programs: u64,
    /// Those that the subject altered.
    pub changed: u64,
    /// Those that were decided on at least one input, or left as they were.
    pub conclusive: u64,
    /// Those that are both changed and conclusive.
    pub decided: u64,
    /// Their static size before the pass.
    pub instructions: u64,
    /// How many of the others there are for each reason.
    pub inconclusive: BTreeMap<String, u64>,
}

/// One point in the progress of a run.
#[derive(Clone, Copy, Debug, PartialEq)]
#[non_exhaustive]
pub struct Sample {
    /// The time since the start.
    pub seconds: f64,
    /// The programs checked by then.
    pub programs: u64,
    /// The findings seen by then, duplicates included.
    pub findings: u64,
}

/// The upshot of a run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, strum::Display)]
#[serde(rename_all = "lowercase")]
#[strum(serialize_all = "lowercase")]
pub enum Verdict {
    /// Programs were checked, and nothing was found.
    Ok,
    /// All that was found depends on rules that LLVM knowingly breaks.
    Tolerated,
    /// There is a finding.
    Finding,
    /// Too little could be decided.
    Inconclusive,
}

impl Report {
    /// The upshot.
    pub fn verdict(&self) -> Verdict {
        let any = |status| self.groups.iter().any(|group| group.status == status);
        if any(Status::New) {
            Verdict::Finding
        } else if self.undecided || self.interrupted || !self.errors.is_empty() {
            Verdict::Inconclusive
        } else if any(Status::Tolerated) {
            Verdict::Tolerated
        } else {
            Verdict::Ok
        }
    }
}

/// The subject and its passes, in a few words.
pub fn title(subject: &dyn Subject) -> String {
    match (subject.name(), subject.passes()) {
        (name, passes) if passes.is_empty() || name == passes => name,
        (name, passes) => format!("{name}: {passes}"),
    }
}

impl Tally {
    /// Counts one program of `size` instructions.
    pub(crate) fn count(&mut self, examined: &Examined, size: usize) {
        match &examined.conclusion {
            Conclusion::Discarded => return,
            Conclusion::Inconclusive(reason) => {
                *self.inconclusive.entry(reason.clone()).or_default() += 1
            }
            Conclusion::Sound | Conclusion::Finding(_) => {
                self.conclusive += 1;
                self.decided += u64::from(examined.changed);
            }
        }
        self.programs += 1;
        self.changed += u64::from(examined.changed);
        self.instructions += size as u64;
    }

    pub(crate) fn add(&mut self, other: Self) {
        self.programs += other.programs;
        self.changed += other.changed;
        self.conclusive += other.conclusive;
        self.decided += other.decided;
        self.instructions += other.instructions;
        for (reason, count) in other.inconclusive {
            *self.inconclusive.entry(reason).or_default() += count;
        }
    }

    /// The share that was decided of the programs that were not plainly left alone.
    pub(crate) fn decided_share(&self) -> f64 {
        let open = self.programs - self.conclusive;
        if open == 0 { 1.0 } else { self.decided as f64 / (self.decided + open) as f64 }
    }
}
