//! A sequence of programs that learns what its subject responds to.

use std::sync::Arc;

use miscomp_core::ir::{GlobalId, Module};
use rand::{RngCore, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{
    Generator, Program, Scope, Sources,
    dice::Dice,
    genome::Genome,
    lessons::Lessons,
    novelty::{Novelty, Surprise},
    profile::Odds,
};

/// The number of genomes kept to breed from.
const KEPT: usize = 256;

/// The percentage of programs that are bred, if the subject changes all others and if it changes none.
const BRED: (u32, u32) = (50, 80);

/// A program is kept if it shows a difference that was seen at most so often.
const RARE: u16 = 2;

/// Until so many are kept, any program that was changed is.
const SEEDLINGS: usize = 24;

/// The reward for a change that leaves every shape alone. It may be the work of LLVM's reader, which
/// folds constants whatever the pass.
const SLIGHT: f32 = 0.05;

/// How many mutants may turn out invalid before a generated program takes their place.
const ATTEMPTS: usize = 200;

/// What the subject did to a program.
#[derive(Clone, Copy, Debug)]
pub enum Outcome<'a> {
    /// Nothing.
    Unchanged,
    /// The entry became `function` of `module`.
    Changed {
        module: &'a Module,
        function: GlobalId,
        /// Whether the oracle could decide it on some input.
        conclusive: bool,
    },
    /// It crashed, hung or got it wrong.
    Failed,
}

/// Programs from one seed. The same seed and the same outcomes give the same programs.
pub struct Stream {
    generator: Generator,
    sources: Option<Arc<Sources>>,
    dice: Dice,
    odds: Odds,
    novelty: Novelty,
    lessons: Lessons,
    /// The running share of programs with a new profile that the subject changes.
    change_rate: f32,
    kept: Vec<Genome>,
    latest: Vec<Genome>,
}

impl Stream {
    /// With `sources`, all programs are mutants of them.
    pub fn new(generator: Generator, seed: u64, sources: Option<Arc<Sources>>) -> Self {
        Self {
            generator,
            sources,
            dice: Dice::new(Xoshiro256PlusPlus::seed_from_u64(seed).next_u64()),
            odds: Odds::default(),
            novelty: Novelty::default(),
            lessons: Lessons::default(),
            change_rate: 0.5,
            kept: Vec::new(),
            latest: Vec::new(),
        }
    }

    /// One module with at least one program, and with up to `count` if they may share it.
    pub fn next(&mut self, count: usize) -> Program {
        self.odds = self.lessons.odds();
        if let Some(mutant) = self.sources.clone().and_then(|sources| self.mutant(&sources)) {
            return mutant;
        }
        let count = if self.generator.scope == Scope::Function { count.max(1) } else { 1 };
        let mut genome =
            || self.bred().unwrap_or_else(|| Genome::draw(&mut self.dice, &self.odds, None));
        self.latest = (0..count).map(|_| genome()).collect();
        self.generator.express(&self.latest)
    }

    fn mutant(&mut self, sources: &Sources) -> Option<Program> {
        for _ in 0..ATTEMPTS {
            let source = match self.bred().and_then(|genome| Some((genome.source?, genome))) {
                Some((source, _)) if self.dice.chance(30) => {
                    Err(sources.neighbour(source, &mut self.dice))
                }
                Some(bred) => Ok(bred),
                None => Err(sources.pick(&mut self.dice)?),
            };
            let (source, genome) = source.unwrap_or_else(|source| {
                (source, Genome::draw(&mut self.dice, &self.odds, Some(source)))
            });
            if let Some(mutant) = sources.mutant(&self.generator, source, &genome) {
                self.latest = vec![genome];
                return Some(mutant);
            }
        }
        None
    }

    /// Sometimes a relative of a kept genome.
    fn bred(&mut self) -> Option<Genome> {
        let share = BRED.1 - ((BRED.1 - BRED.0) as f32 * self.change_rate) as u32;
        self.dice.chance(share.min(4 * self.kept.len() as u32)).then(|| {
            // Long programs are likelier to be kept, and cost more to try.
            let candidates =
                [(); 2].map(|()| &self.kept[self.dice.below(self.kept.len() as u32) as usize]);
            let parent =
                candidates[usize::from(candidates[1].genes.len() < candidates[0].genes.len())];
            parent.mutated(&mut self.dice, &self.odds)
        })
    }

    /// Takes note of what became of entry `index` of the latest `program`.
    pub fn learn(&mut self, program: &Program, index: usize, outcome: Outcome) {
        let (Some(genome), Some(entry)) = (self.latest.get(index), program.entries.get(index))
        else {
            return;
        };
        if self.generator.scope == Scope::Data {
            return;
        }
        let reward = match outcome {
            // More of what already fails would mostly find the same bug.
            Outcome::Unchanged | Outcome::Failed | Outcome::Changed { conclusive: false, .. } => {
                0.0
            }
            Outcome::Changed { module, function, .. } => {
                let surprise =
                    self.novelty.record((&program.module, entry.function), (module, function));
                let is_worth_keeping =
                    |it: &Surprise| it.rarest <= RARE || self.kept.len() < SEEDLINGS;
                if surprise.as_ref().is_some_and(is_worth_keeping) {
                    match self.kept.len() {
                        KEPT => self.kept[self.dice.below(KEPT as u32) as usize] = genome.clone(),
                        _ => self.kept.push(genome.clone()),
                    }
                }
                surprise.map_or(SLIGHT, |Surprise { weight, .. }| {
                    0.6 + 0.4 * weight / (weight + entry.size as f32 / 200.0)
                })
            }
        };
        if let (Outcome::Failed, Some(parent)) = (outcome, genome.parent) {
            // A lineage that has met a bug would go on meeting it.
            self.kept.retain(|kept| kept.serial != parent);
        }
        if genome.parent.is_none() {
            self.lessons.add(&genome.profile, reward);
            self.change_rate += (reward.round() - self.change_rate) / 32.0;
        }
    }
}
