//! Sorts reduced findings into groups, in a way that does not depend on the order of their arrival.

use std::path::PathBuf;

use serde::Serialize;

use super::signature::Signature;
use crate::{Finding, reduce::Cost};

/// The most origins that a group lists.
const MOST_ORIGINS: usize = 50;

/// The findings that appear to be one bug.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Group {
    /// A name for its case file, without the extension.
    pub name: String,
    /// The simplest of its findings, reduced.
    pub finding: Finding,
    /// How many findings it has. In a campaign that includes those that were not reduced, and were
    /// counted with the group that they resemble most.
    pub count: u64,
    /// What it means for the run.
    pub status: Status,
    /// Its case file, if one was written.
    pub path: Option<PathBuf>,
    /// Where its reduced findings came from: the first 50, in sorted order.
    pub origins: Vec<String>,
}

impl Group {
    /// A group of one finding, as it is.
    pub(crate) fn alone(finding: Finding, strict: bool) -> Self {
        let status =
            if finding.is_tolerated() && !strict { Status::Tolerated } else { Status::New };
        Member::new(Signature::of(&finding, strict), status, finding).into_group()
    }
}

/// What a group means for the run.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
pub enum Status {
    /// It fails the run.
    #[strum(to_string = "new")]
    New,
    /// It depends on a rule that LLVM knowingly breaks.
    #[strum(to_string = "tolerated")]
    Tolerated,
    /// It matches a case that the user has accepted.
    #[strum(to_string = "known")]
    Known,
    /// The baseline has it too.
    #[strum(to_string = "already in the baseline")]
    InBaseline,
}

/// Findings of one signature and status.
#[derive(Clone)]
pub(super) struct Member {
    pub signature: Signature,
    pub status: Status,
    pub finding: Finding,
    pub count: u64,
    origins: Vec<String>,
    simplicity: (Cost, u64),
}

impl Member {
    pub fn new(signature: Signature, status: Status, finding: Finding) -> Self {
        let simplicity = (Cost::of(&finding.before), finding.before.fingerprint());
        let origins = vec![finding.origin.clone()];
        Self { signature, status, finding, count: 1, origins, simplicity }
    }

    pub fn counting(self, count: u64) -> Self {
        Self { count, ..self }
    }

    fn rank(&self) -> impl Ord + use<'_> {
        let Self { status, signature, simplicity, finding, .. } = self;
        (*status, signature.features.scaffolding.len(), *simplicity, signature, &finding.origin)
    }

    /// Adds the findings of `other`. Returns whether its case is the simpler, and took over.
    pub fn absorb(&mut self, mut other: Self) -> bool {
        let is_simpler = other.rank() < self.rank();
        if is_simpler {
            std::mem::swap(self, &mut other);
        }
        self.count += other.count;
        self.origins.extend(other.origins);
        self.origins.sort();
        self.origins.dedup();
        self.origins.truncate(MOST_ORIGINS);
        is_simpler
    }

    pub fn covers(&self, other: &Self) -> bool {
        self.status == other.status && self.signature.covers(&other.signature)
    }

    pub fn into_group(self) -> Group {
        let Self { signature, status, finding, count, origins, .. } = self;
        let suffix = if status == Status::InBaseline { "-baseline" } else { "" };
        let name = signature.name(&finding) + suffix;
        Group { name, finding, count, status, path: None, origins }
    }
}

/// For each group the positions of its members, the simplest first. A member that no simpler one
/// covers leads a group, so the leaders of a whole are found among the leaders of its parts.
pub(super) fn cluster(members: &[Member]) -> Vec<Vec<usize>> {
    let mut order: Vec<usize> = (0..members.len()).collect();
    order.sort_by(|&a, &b| members[a].rank().cmp(&members[b].rank()));
    let mut groups: Vec<Vec<usize>> = Vec::new();
    for index in order {
        // The last leader that fits has the most in common with it.
        match groups.iter_mut().rfind(|group| members[group[0]].covers(&members[index])) {
            Some(group) => group.push(index),
            None => groups.push(vec![index]),
        }
    }
    groups
}

/// Sorts reduced findings into bugs. Each group lists positions in `findings`, the simplest first.
pub(crate) fn group(findings: Vec<Finding>) -> Vec<Vec<usize>> {
    let member = |finding| Member::new(Signature::of(&finding, false), Status::New, finding);
    cluster(&findings.into_iter().map(member).collect::<Vec<_>>())
}
