//! From a seed or bytes to a program.

use std::sync::Arc;

use arbitrary::Unstructured;
use miscomp_core::{
    Release,
    ir::{GlobalId, Module},
    target::Target,
};
use miscomp_interp::Input;
use rand::{RngCore, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{
    dice::Dice,
    genome::{Gene, Genome},
    profile::Odds,
    smith::Smith,
    workshop::Workshop,
};

/// What the subject looks at.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Scope {
    /// One function at a time, so that programs may share a module.
    Function,
    /// A whole module.
    Module,
    /// The initializers of global variables. The entry is trivial.
    Data,
}

/// A module that holds one or more independent programs.
#[derive(Clone, Debug)]
pub struct Program {
    pub module: Module,
    /// Never empty.
    pub entries: Vec<Entry>,
}

impl Program {
    /// The first entry, which is the only one unless a [`Stream`](crate::Stream) made a batch.
    pub fn entry(&self) -> &Entry {
        &self.entries[0]
    }
}

/// Where one program starts.
#[derive(Clone, Debug)]
pub struct Entry {
    pub function: GlobalId,
    /// Inputs on which it is meant to be defined.
    pub hints: Arc<[Input]>,
    /// The number of its instructions, those of the functions that it calls included.
    pub size: usize,
}

/// Writes programs for one target, using only what one release of LLVM accepts.
#[derive(Clone, Debug)]
pub struct Generator {
    pub(crate) target: Arc<Target>,
    pub(crate) release: Release,
    pub(crate) scope: Scope,
    least_size: usize,
}

impl Generator {
    /// A generator of programs of the usual size.
    pub fn new(target: Arc<Target>, release: Release, scope: Scope) -> Self {
        Self { target, release, scope, least_size: 0 }
    }

    /// Makes [`Generator::seeded`] write at least so many instructions.
    #[must_use]
    pub fn at_least(self, instructions: usize) -> Self {
        Self { least_size: if self.scope == Scope::Data { 0 } else { instructions }, ..self }
    }

    /// The program of a seed, which is the same on every machine.
    pub fn seeded(&self, seed: u64) -> Program {
        let mut dice = Dice::new(Xoshiro256PlusPlus::seed_from_u64(seed).next_u64());
        let mut genome = Genome::draw(&mut dice, &Odds::default(), None);
        loop {
            let program = self.express(std::slice::from_ref(&genome));
            if program.entry().size >= self.least_size {
                return program;
            }
            let more = genome.genes.len() / 2 + 1;
            genome.genes.extend((0..more).map(|_| Gene::draw(&mut dice)));
        }
    }

    /// The program of a fuzzer's bytes. Any bytes will do, or none. After the first eight, each
    /// four stand for one statement, so a small change of them is a small change of the program.
    pub fn arbitrary(&self, bytes: &mut Unstructured) -> Program {
        self.express(&[Genome::from_bytes(bytes)])
    }

    /// One module with the program of each genome.
    pub(crate) fn express(&self, genomes: &[Genome]) -> Program {
        let mut workshop = Workshop::for_target(self, genomes[0].seed);
        let write = |genome| Smith::new(&mut workshop, self, genome).program();
        let entries = genomes.iter().map(write).collect();
        Program { module: workshop.module, entries }
    }
}
