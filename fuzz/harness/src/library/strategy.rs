//! Programs for `proptest`.

use std::fmt;

use proptest::{
    collection::vec,
    num,
    strategy::{NewTree, Strategy, ValueTree},
    test_runner::TestRunner,
};

use super::{Harness, Program};

/// The random bytes behind one program.
const BYTES: usize = 4096;

/// A `proptest` strategy of [`Program`]s. [`Harness::programs`] makes one.
#[derive(Clone, Copy)]
#[must_use]
pub struct Programs<'h>(&'h Harness);

impl<'h> Programs<'h> {
    pub(super) fn new(harness: &'h Harness) -> Self {
        Self(harness)
    }
}

impl fmt::Debug for Programs<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Programs").field(&self.0.title()).finish()
    }
}

impl<'h> Strategy for Programs<'h> {
    type Tree = Shrinker<'h>;
    type Value = Program;

    fn new_tree(&self, runner: &mut TestRunner) -> NewTree<Self> {
        let words = vec(num::u64::ANY, BYTES / 8).new_tree(runner)?.current();
        let bytes: Vec<_> = words.into_iter().flat_map(u64::to_le_bytes).collect();
        let current = self.0.program(&bytes);
        Ok(Shrinker { harness: self.0, best: (bytes, current), trying: None, step: Step::Reduce })
    }
}

/// Shrinks with the reducer if the program shows a finding, and else by cutting its bytes.
pub struct Shrinker<'h> {
    harness: &'h Harness,
    /// The simplest program that is known to fail, and its bytes.
    best: (Vec<u8>, Program),
    trying: Option<(Vec<u8>, Program)>,
    step: Step,
}

#[derive(Clone, Copy)]
enum Step {
    Reduce,
    /// Cut `length` bytes that end `from_end` before the end.
    Cut {
        length: usize,
        from_end: usize,
    },
}

impl Shrinker<'_> {
    /// Moves to the next candidate that is smaller than the best.
    fn advance(&mut self) -> bool {
        let (bytes, best) = &self.best;
        loop {
            match self.step {
                Step::Reduce => {
                    self.step = Step::Cut { length: BYTES / 2, from_end: 0 };
                    if let Err(failure) = self.harness.check(best) {
                        // No bytes stand for it, so nothing is cut once it is accepted.
                        self.trying = Some((Vec::new(), Program::showing(best.trial, &failure.0)));
                        return true;
                    }
                }
                Step::Cut { length: 0, .. } => return false,
                // The first byte picks the target, and stays.
                Step::Cut { length, from_end } if from_end + length >= bytes.len() => {
                    self.step = Step::Cut { length: length / 2, from_end: 0 };
                }
                Step::Cut { length, from_end } => {
                    self.step = Step::Cut { length, from_end: from_end + length };
                    let end = bytes.len() - from_end;
                    let cut = [&bytes[..end - length], &bytes[end..]].concat();
                    let program = self.harness.program(&cut);
                    if program.module.size() < best.module.size() {
                        self.trying = Some((cut, program));
                        return true;
                    }
                }
            }
        }
    }
}

impl ValueTree for Shrinker<'_> {
    type Value = Program;

    fn current(&self) -> Program {
        self.trying.as_ref().unwrap_or(&self.best).1.clone()
    }

    fn simplify(&mut self) -> bool {
        if let Some(accepted) = self.trying.take() {
            self.best = accepted;
            if let Step::Cut { length, from_end } = &mut self.step {
                *from_end = from_end.saturating_sub(*length);
            }
        }
        self.advance()
    }

    fn complicate(&mut self) -> bool {
        // Back at the best program, `simplify` goes on with the next candidate.
        self.trying.take().is_some()
    }
}
