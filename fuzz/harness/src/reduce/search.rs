//! The search: which edits to try together, and in what order.
//!
//! Candidates come in a fixed order and the first that still fails is taken. How many are tested at
//! once changes only how much work is thrown away, never the result.

use std::hash::BuildHasher;

use miscomp_core::verify::verify;
use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{
    Latitude, Program, Test,
    draft::Draft,
    program::Cost,
    steps::{self, Base, Edit, Step},
};
use crate::Result;

/// Into how many pieces the edits of a step are cut in the rough rounds, before each is tried alone.
const ROUGH_PIECES: [usize; 3] = [8, 32, 128];

/// A program of about this size needs no rough rounds.
const SMALL: usize = 16;

/// Reduces a program that `test` accepts, until no single edit helps.
pub(super) fn reduce(program: &Program, test: &mut dyn Test) -> Result<Program> {
    let best = program.compacted();
    let mut search =
        Search { cost: best.cost(), best, test, tried: FxHashSet::default(), version: 0 };
    search.run()?;
    Ok(search.best)
}

struct Search<'t> {
    test: &'t mut dyn Test,

    best: Program,
    cost: Cost,
    /// Counts the changes to `best`.
    version: usize,
    tried: FxHashSet<u64>,
}

/// Where a pass over the edits of one step stands: next come `size` edits from `start`.
#[derive(Clone, Copy)]
struct Window {
    start: usize,
    size: usize,
}

impl Search<'_> {
    fn run(&mut self) -> Result<()> {
        for pieces in ROUGH_PIECES {
            while self.cost.instructions > SMALL + pieces {
                let before = self.cost.instructions;
                self.cut_to_first_wrong_value()?;
                for step in steps::ROUGH {
                    self.pass(step, pieces)?;
                }
                if self.cost.instructions * 4 > before * 3 {
                    break;
                }
            }
        }
        self.cut_to_first_wrong_value()?;
        let steps: Vec<&Step> = steps::ROUGH.iter().chain(steps::FINE).collect();
        let mut exhausted_at = vec![None; steps.len()];
        while exhausted_at.iter().any(|&version| version != Some(self.version)) {
            for (step, exhausted_at) in steps.iter().zip(&mut exhausted_at) {
                if exhausted_at.replace(self.version) != Some(self.version) {
                    self.pass(step, usize::MAX)?;
                }
            }
        }
        for tidy in steps::TIDY {
            let mut candidate = self.best.clone();
            tidy(&mut candidate);
            self.try_one(candidate, Latitude::ThisInput)?;
        }
        Ok(())
    }

    fn cut_to_first_wrong_value(&mut self) -> Result<()> {
        let Some(site) = self.test.first_wrong_value(&self.best)? else { return Ok(()) };
        let base = Base::new(&self.best, None);
        let mut draft = Draft::new(&self.best, &base.spared);
        steps::return_after(&mut draft, site);
        let candidate = draft.finish(true);
        if candidate.cost() < self.cost {
            self.try_one(candidate, Latitude::AnySymptom)
        } else {
            Ok(())
        }
    }

    fn try_one(&mut self, candidate: Program, latitude: Latitude) -> Result<()> {
        let mut candidates = [candidate];
        if verify(&candidates[0].module).is_ok()
            && self.test.first_failing(&mut candidates, latitude)?.is_some()
        {
            let [candidate] = candidates;
            self.accept(&candidate)?;
        }
        Ok(())
    }

    /// Tries the edits of one step all at once, then by halves, down to a `pieces`th of them.
    fn pass(&mut self, step: &Step, pieces: usize) -> Result<()> {
        // Large cuts keep the witness as it ran, so a search for another would seldom pay.
        let latitude = if pieces == usize::MAX { step.latitude } else { Latitude::ThisInput };
        let mut window = Window { start: 0, size: if step.combines { usize::MAX } else { 1 } };
        loop {
            let profile = step.needs_profile.then(|| self.test.profile(&self.best));
            let base = Base::new(&self.best, profile);
            let edits = (step.list)(&base);
            let mut candidates = Candidates { base: &base, step, edits: &edits, pieces, window };
            let mut width = 1;
            // While tests are dear, a candidate must promise enough to be worth one.
            let least_gain = if step.enables { 0 } else { self.cost.instructions / 2 / pieces };
            let most_instructions = self.cost.instructions - least_gain;
            let winner = loop {
                let (mut windows, mut keys, mut batch) = (Vec::new(), Vec::new(), Vec::new());
                while batch.len() < width
                    && let Some((window, candidate)) = candidates.next()
                {
                    let cost = candidate.cost();
                    if cost >= self.cost
                        || cost.instructions > most_instructions
                        || verify(&candidate.module).is_err()
                    {
                        continue;
                    }
                    let key = (candidate.module.fingerprint(), cost, &candidate.input, latitude);
                    let key = FxBuildHasher.hash_one(key);
                    if !self.tried.contains(&key)
                        && !keys.contains(&key)
                        && self.test.is_plausible(&candidate)
                    {
                        windows.push(window);
                        keys.push(key);
                        batch.push(candidate);
                    }
                }
                if batch.is_empty() {
                    return Ok(());
                }
                let found = self.test.first_failing(&mut batch, latitude)?;
                self.tried.extend(&keys[..found.unwrap_or(keys.len())]);
                if let Some(index) = found {
                    window = windows[index];
                    break batch.swap_remove(index);
                }
                width = (width * 2).min(self.test.width(self.cost.instructions));
            };
            drop(edits);
            self.accept(&winner)?;
        }
    }

    fn accept(&mut self, candidate: &Program) -> Result<()> {
        self.best = candidate.compacted();
        self.cost = self.best.cost();
        self.version += 1;
        self.test.improved(&self.best)
    }
}

/// The rest of a pass, supposing that none of its candidates is taken.
struct Candidates<'a> {
    base: &'a Base<'a>,
    step: &'a Step,
    edits: &'a [Edit<'a>],
    pieces: usize,
    window: Window,
}

impl Iterator for Candidates<'_> {
    type Item = (Window, Program);

    fn next(&mut self) -> Option<Self::Item> {
        let count = self.edits.len();
        let Window { mut start, mut size } = self.window;
        size = size.min(count);
        if start >= count {
            // Halving a handful is no quicker than going through it.
            let half = if size <= 4 { 1 } else { size.div_ceil(2) };
            if size <= 1 || half < count / self.pieces {
                return None;
            }
            (start, size) = (0, half);
        }
        self.window = Window { start: start + size, size };
        let mut draft = Draft::new(self.base.program, &self.base.spared);
        self.edits[start..count.min(start + size)].iter().for_each(|edit| edit(&mut draft));
        let mut candidate = draft.finish(self.step.sweeps);
        if !candidate.module.metadata.is_empty() {
            // Metadata may name a global that is gone.
            candidate = candidate.compacted();
        }
        Some((Window { start, size }, candidate))
    }
}
