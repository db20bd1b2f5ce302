//! Decides which findings of a campaign are worth reducing.
//!
//! A finding that none of the bugs seen so far could explain is always reduced. The others are
//! reduced as long as that stays within a share of the campaign, since one of them may be a new bug
//! in disguise. All of it is counted in work, not in time, so that a stream repeats exactly.

use std::collections::BTreeMap;

use super::{Key, features::Features};

/// The work that each program of the campaign earns for reducing likely duplicates.
const WORK_PER_PROGRAM: u64 = 16;

/// The findings that look alike before they are reduced.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Bucket {
    pub passes: String,
    pub symptom: String,
    pub in_baseline: bool,
}

/// What one stream has learned.
#[derive(Default)]
pub(super) struct Sieve {
    buckets: BTreeMap<Bucket, Lessons>,
    /// The work that went into findings that were expected to be duplicates.
    spent: u64,
}

#[derive(Default)]
struct Lessons {
    /// What its findings came to, and how often.
    outcomes: BTreeMap<Key, u64>,
    /// How many of them in a row were reduced to something that had been seen.
    repeats: u32,
}

/// How many surprises that were none a bucket is allowed before all of it is rationed.
const PATIENCE: u32 = 3;

impl Sieve {
    /// The bug that a finding probably is, unless it should be reduced.
    pub fn duplicate_of(
        &self,
        bucket: &Bucket,
        features: &Features,
        programs: u64,
    ) -> Option<&Key> {
        let lessons =
            self.buckets.get(bucket).filter(|_| self.spent > programs * WORK_PER_PROGRAM)?;
        let fits = |key: &Key| key.0.features.is_subset(features);
        let (likeliest, _) =
            lessons.outcomes.iter().max_by_key(|&(key, count)| (fits(key), count))?;
        // Blame and reduction can bring in features, and then no finding ever fits.
        (fits(likeliest) || lessons.repeats >= PATIENCE).then_some(likeliest)
    }

    /// Records what a finding came to.
    pub fn learn(&mut self, bucket: Bucket, outcome: Key, work: u64) {
        let lessons = self.buckets.entry(bucket).or_default();
        let is_repeat = lessons.outcomes.keys().any(|seen| seen.0.covers(&outcome.0));
        lessons.repeats = if is_repeat { lessons.repeats + 1 } else { 0 };
        *lessons.outcomes.entry(outcome).or_default() += 1;
        self.spent += work;
    }
}
