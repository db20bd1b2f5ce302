//! The source of every small decision.

use rand::{RngCore, SeedableRng};
use rand_xoshiro::SplitMix64;
use smallvec::SmallVec;

/// Seeded rolls, of which chosen ones can be *nudged* to another result. Rolling again from the
/// same state with one nudge gives the same code with one difference.
#[derive(Clone)]
pub struct Dice {
    rng: SplitMix64,
    rolls: u32,
    /// The numbers of the rolls to change, the next one last.
    nudges: SmallVec<[u32; 4]>,
}

/// Where a [`Dice`] was in its sequence.
#[derive(Clone)]
pub struct Position(SplitMix64);

impl Dice {
    pub fn new(seed: u64) -> Self {
        Self { rng: SplitMix64::seed_from_u64(seed), rolls: 0, nudges: SmallVec::new() }
    }

    /// Continues from `seed`, until [`Dice::resume`].
    pub fn reseed(&mut self, seed: u64) -> Position {
        Position(std::mem::replace(&mut self.rng, SplitMix64::seed_from_u64(seed)))
    }

    /// Starts a side sequence, so that the number of rolls in it does not disturb what follows.
    pub fn fork(&mut self) -> Position {
        let seed = self.bits();
        self.reseed(seed)
    }

    pub fn position(&self) -> Position {
        Position(self.rng.clone())
    }

    pub fn resume(&mut self, position: Position) {
        self.rng = position.0;
    }

    /// The number of rolls so far.
    pub fn rolls(&self) -> u32 {
        self.rolls
    }

    /// Changes the result of the roll that comes after `skipped` others.
    pub fn nudge(&mut self, skipped: u32) {
        let roll = self.rolls + skipped + 1;
        if let Err(place) = self.nudges.binary_search_by(|other| roll.cmp(other)) {
            self.nudges.insert(place, roll);
        }
    }

    /// Random bits, which no nudge changes.
    pub fn bits(&mut self) -> u64 {
        self.rng.next_u64()
    }

    /// A number below `bound`, and whether it is to be nudged.
    #[inline]
    fn roll(&mut self, bound: u32) -> (u32, bool) {
        self.rolls += 1;
        let scaled = ((self.bits() >> 32) * u64::from(bound)) >> 32;
        let is_nudged = self.nudges.last() == Some(&self.rolls);
        (scaled as u32, is_nudged && self.nudges.pop().is_some())
    }

    /// A number below `bound`, or 0. A nudge gives the next one, such as the adjacent element.
    #[inline]
    pub fn below(&mut self, bound: u32) -> u32 {
        match self.roll(bound) {
            (number, true) if bound > 0 => (number + 1) % bound,
            (number, _) => number,
        }
    }

    /// A number from `low` to `high`, both included.
    #[inline]
    pub fn between(&mut self, low: u32, high: u32) -> u32 {
        low + self.below(high.saturating_sub(low) + 1)
    }

    /// A position in a list, with the first ones much the likeliest.
    pub fn early(&mut self, len: usize) -> usize {
        let bound = self.below(len as u32) + 1;
        self.roll(bound).0 as usize
    }

    /// True in `percent` of a hundred rolls.
    #[inline]
    pub fn chance(&mut self, percent: u32) -> bool {
        let (number, nudged) = self.roll(100);
        (number < percent) != (nudged && (1..100).contains(&percent))
    }

    pub fn flip(&mut self) -> bool {
        self.chance(50)
    }

    #[inline]
    pub fn pick<T: Copy>(&mut self, items: &[T]) -> T {
        items[self.below(items.len() as u32) as usize]
    }

    /// Like [`Dice::pick`], for a list that may be empty.
    pub fn pick_any<T: Copy>(&mut self, items: &[T]) -> Option<T> {
        (!items.is_empty()).then(|| self.pick(items))
    }

    pub fn shuffle<T>(&mut self, items: &mut [T]) {
        for last in (1..items.len()).rev() {
            items.swap(last, self.below(last as u32 + 1) as usize);
        }
    }
}
