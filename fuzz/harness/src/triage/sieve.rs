//! Decides which findings of a campaign are worth reducing.
//!
//! A finding that none of the bugs seen so far could explain is always reduced. The others are
//! reduced as long as that stays within a share of the campaign, since one of them may be a new bug
//! in disguise. All of it is counted in work, not in time, so that a stream repeats exactly.

use std::collections::BTreeMap;

use super::{Key, features::Inventory};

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
    /// The work that has gone into reducing.
    spent: u64,
}

#[derive(Default)]
struct Lessons {
    /// What its findings came to, and how often.
    outcomes: BTreeMap<Key, u64>,
    /// How many surprises since the last new outcome were reduced to an old one.
    false_surprises: u32,
}

/// How many surprises that were none a bucket is allowed before all of it is rationed.
const PATIENCE: u32 = 3;

impl Sieve {
    /// What to make of a finding with this inventory, after `programs` programs.
    pub fn guess(&self, bucket: &Bucket, inventory: &Inventory, programs: u64) -> Guess<'_> {
        let Some(lessons) = self.buckets.get(bucket) else { return Guess::Surprise };
        let fits = |key: &Key| inventory.has(&key.0.features);
        match lessons.outcomes.iter().max_by_key(|&(key, count)| (fits(key), count)) {
            // Blame and reduction can bring in features, and then no finding ever fits.
            Some((key, _)) if fits(key) || lessons.false_surprises >= PATIENCE => {
                if self.spent > programs * WORK_PER_PROGRAM {
                    Guess::Duplicate(key)
                } else {
                    Guess::Sample
                }
            }
            _ => Guess::Surprise,
        }
    }

    /// Records what a finding came to.
    pub fn learn(&mut self, bucket: Bucket, was_surprise: bool, outcome: Key, work: u64) {
        let lessons = self.buckets.entry(bucket).or_default();
        if lessons.outcomes.keys().any(|seen| seen.0.covers(&outcome.0)) {
            lessons.false_surprises += u32::from(was_surprise);
        } else {
            lessons.false_surprises = 0;
        }
        *lessons.outcomes.entry(outcome).or_default() += 1;
        self.spent += work;
    }
}

pub(super) enum Guess<'s> {
    /// No bug so far explains it.
    Surprise,
    /// It is likely a duplicate, and there is time to make sure.
    Sample,
    /// It is likely this, and there is no time.
    Duplicate(&'s Key),
}
