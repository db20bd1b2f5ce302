//! A sequence of programs that learns what its subject responds to.

use std::sync::Arc;

use miscomp_core::ir::{GlobalId, Module};
use rand::{RngCore, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{
    Generator, Program, Scope, dice::Dice, genome::Genome, novelty::Novelty, profile::Odds,
};

/// The number of genomes kept to breed from.
const KEPT: usize = 256;

/// The percentage of programs that are bred, once there is something to breed from.
const BRED: u32 = 50;

/// A program is kept if it shows a difference that was seen at most so often.
const RARE: u16 = 2;

/// How far one program can move the odds of its features.
const LEARNING_RATE: f32 = 0.01;

/// Users' modules to mutate.
pub struct Sources(pub Vec<Module>);

impl Sources {
    /// The modules must be valid.
    pub fn new(modules: Vec<Module>) -> Self {
        Self(modules)
    }
}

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
    dice: Dice,
    odds: Odds,
    novelty: Novelty,
    /// The running mean of the rewards.
    usual_reward: f32,
    kept: Vec<Genome>,
    latest: Vec<Genome>,
}

impl Stream {
    /// With `sources`, all programs are mutants of them.
    pub fn new(generator: Generator, seed: u64, _sources: Option<Arc<Sources>>) -> Self {
        Self {
            generator,
            dice: Dice::new(Xoshiro256PlusPlus::seed_from_u64(seed).next_u64()),
            odds: Odds::default(),
            novelty: Novelty::default(),
            usual_reward: 0.5,
            kept: Vec::new(),
            latest: Vec::new(),
        }
    }

    /// One module with at least one program, and with up to `count` if they may share it.
    pub fn next(&mut self, count: usize) -> Program {
        let count = if self.generator.scope == Scope::Function { count.max(1) } else { 1 };
        self.latest = (0..count).map(|_| self.genome()).collect();
        self.generator.express(&self.latest)
    }

    fn genome(&mut self) -> Genome {
        if self.kept.is_empty() || !self.dice.chance(BRED.min(10 * self.kept.len() as u32)) {
            return Genome::draw(&mut self.dice, &self.odds);
        }
        self.kept[self.dice.below(self.kept.len() as u32) as usize]
            .mutated(&mut self.dice, &self.odds)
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
                if surprise.rarest <= RARE {
                    match self.kept.len() {
                        KEPT => self.kept[self.dice.below(KEPT as u32) as usize] = genome.clone(),
                        _ => self.kept.push(genome.clone()),
                    }
                }
                0.7 + 0.3 * surprise.weight / (surprise.weight + 0.5)
            }
        };
        self.odds.reinforce(&genome.profile, LEARNING_RATE * (reward - self.usual_reward));
        self.usual_reward += (reward - self.usual_reward) / 64.0;
    }
}
