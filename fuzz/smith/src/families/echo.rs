//! Redundancy: the same statements again, with a difference or none.
//!
//! Code is a function of the genes, the dice and what is known. So it repeats when they are put
//! back, and with one roll nudged it repeats but for an operand, a flag, a type or an offset. The
//! copy is as well-defined as any other code, since the same emitters wrote it.

use crate::{dice::Position, smith::Smith};

/// Where some code began.
pub struct Recording {
    cursor: usize,
    dice: Position,
    first_roll: u32,
    /// The number of rolls that the original took, once it has ended.
    rolls: Option<u32>,
}

impl Smith<'_> {
    pub fn record(&self) -> Recording {
        Recording {
            cursor: self.cursor,
            dice: self.dice.position(),
            first_roll: self.dice.rolls(),
            rolls: None,
        }
    }

    /// Runs `write` with the genes and dice of `recording`, and a few nudges.
    pub fn replay(&mut self, recording: &mut Recording, write: impl FnOnce(&mut Self)) {
        let rolls = *recording.rolls.get_or_insert(self.dice.rolls() - recording.first_roll);
        // Many rolls decide nothing that shows.
        let nudges = [(); 4].map(|()| self.dice.below(rolls));
        let count = self.dice.pick(&[0, 1, 1, 2, 2, 3, 4]);
        let (cursor, dice) = (self.cursor, self.dice.position());
        nudges[..count].iter().for_each(|&roll| self.dice.nudge(roll));
        self.cursor = recording.cursor;
        self.dice.resume(recording.dice.clone());
        write(self);
        self.cursor = cursor;
        self.dice.resume(dice);
    }

    /// Statements, perhaps another, and then the first ones again on the same operands.
    pub fn echo_statement(&mut self) {
        let before = self.frame.known.vals.clone();
        let most = self.dice.pick(&[1, 1, 1, 2, 3]);
        let mut recording = self.record();
        self.nested(1, most);
        recording.rolls = Some(self.dice.rolls() - recording.first_roll);
        for _ in 0..self.dice.pick(&[1, 1, 1, 2, 3]) {
            if self.dice.chance(35) {
                self.nested(1, 1);
            }
            let now = &self.frame.known.vals;
            if now.len() < before.len() || now.iter().zip(&before).any(|(a, b)| a.value != b.value)
            {
                return;
            }
            let current = std::mem::replace(&mut self.frame.known.vals, before.clone());
            let labels = self.frame.open_labels.clone();
            let edges: Vec<usize> =
                labels.iter().map(|&label| self.edges_to(label).len()).collect();
            self.replay(&mut recording, |smith| smith.nested(1, most));
            // What was hidden from the copy dominates all that it led to.
            let restore = |vals: &mut Vec<_>| {
                if vals.len() >= before.len() {
                    vals.splice(..before.len(), current.iter().copied());
                }
            };
            restore(&mut self.frame.known.vals);
            for (label, old) in labels.into_iter().zip(edges) {
                self.edges_to(label)[old..]
                    .iter_mut()
                    .for_each(|edge| restore(&mut edge.known.vals));
            }
        }
    }
}
