//! How a run makes the choices that the LangRef leaves open.

use miscomp_core::ir::ApInt;
use rand::{RngCore, SeedableRng};
use rand_xoshiro::SplitMix64;

use crate::{
    Reason,
    value::{State, Val},
};

/// What a run stands for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Role {
    /// Every legal run of `before`: choices stay open in masks, or become forks.
    Before,
    /// One legal run of `after`.
    After,
    /// One legal run, compared with nothing.
    Alone,
}

/// What fills a choice that has to be made.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Policy {
    Zeros,
    Ones,
    Random(u64),
}

/// The forks that one run may take before the rest go uncovered.
const MAX_FORKS: usize = 24;
/// The most masked bits that a fork goes through.
const MAX_FORK_BITS: u32 = 6;

#[derive(Clone, Copy, Debug)]
struct Fork {
    taken: u32,
    ways: u32,
}

/// The choices of one run.
#[derive(Debug)]
pub struct Choices {
    pub role: Role,
    policy: Policy,
    rng: SplitMix64,
    /// Whether another policy could give another run.
    pub consulted: bool,
    path: Vec<Fork>,
    cursor: usize,
    /// Why this run may not stand for all that it should. It can still allow a run of `after`,
    /// but cannot convict one.
    pub doubt: Option<Reason>,
}

impl Choices {
    pub fn new(role: Role) -> Self {
        let (policy, rng) = (Policy::Zeros, SplitMix64::seed_from_u64(0));
        Self { role, policy, rng, consulted: false, path: Vec::new(), cursor: 0, doubt: None }
    }

    /// Prepares a run along the current path of forks.
    pub fn restart(&mut self, policy: Policy) {
        if let Policy::Random(seed) = policy {
            self.rng = SplitMix64::seed_from_u64(seed);
        }
        (self.policy, self.consulted, self.cursor, self.doubt) = (policy, false, 0, None);
    }

    #[inline]
    pub fn covers_all(&self) -> bool {
        self.role == Role::Before
    }

    /// Notes a doubt. The first of the gravest kind is kept.
    pub fn doubt(&mut self, reason: impl FnOnce() -> Reason) {
        if !self.doubt.as_ref().is_some_and(Reason::rules_out_input) {
            let reason = reason();
            if self.doubt.is_none() || reason.rules_out_input() {
                self.doubt = Some(reason);
            }
        }
    }

    /// Like [`Choices::doubt`], for what only matters to a run that has to cover all choices.
    pub fn doubt_before(&mut self, reason: Reason) {
        if self.covers_all() {
            self.doubt(|| reason);
        }
    }

    /// Arbitrary bits, by the policy.
    pub fn pick(&mut self, width: u32) -> ApInt {
        self.consulted = true;
        match self.policy {
            Policy::Zeros => ApInt::zero(width),
            Policy::Ones => ApInt::ones(width),
            Policy::Random(_) => {
                ApInt::from_words(width, std::iter::repeat_with(|| self.rng.next_u64()))
            }
        }
    }

    pub fn pick_bool(&mut self) -> bool {
        self.pick(1).bit(0)
    }

    /// A legal value for this use of `value`. Only undef that is known exactly is drawn anew.
    pub fn sample(&mut self, value: &Val) -> ApInt {
        let is_free = value.state & (State::VARIES | State::APPROXIMATE) == State::VARIES;
        if is_free { value.filled(&self.pick(value.width())) } else { value.bits.clone() }
    }

    /// Takes one of `ways` ways: the first, until [`Choices::advance`] comes to the others.
    pub fn fork(&mut self, ways: u32) -> u32 {
        if !self.covers_all() {
            return 0;
        }
        if self.cursor == MAX_FORKS {
            self.doubt(|| Reason::Choices);
            return 0;
        }
        if self.cursor == self.path.len() {
            self.path.push(Fork { taken: 0, ways });
        }
        self.cursor += 1;
        self.path[self.cursor - 1].taken
    }

    /// A choice of two: `before` forks over it, and any other run picks one.
    pub fn either(&mut self) -> bool {
        if self.covers_all() { self.fork(2) == 1 } else { self.pick_bool() }
    }

    /// Forks over all that a fixed but unknown value may be, starting with its sample.
    pub fn fork_over(&mut self, value: &Val) -> ApInt {
        let open = value.mask.count_ones();
        if open > MAX_FORK_BITS {
            self.doubt(|| Reason::Choices);
            return value.bits.clone();
        }
        &value.bits ^ &deposit(self.fork(1 << open), &value.mask)
    }

    /// The forks that this run has passed.
    pub fn forks(&self) -> usize {
        self.cursor
    }

    /// Moves on to the next path of forks, if there is one.
    pub fn advance(&mut self) -> bool {
        self.path.truncate(self.cursor);
        while let Some(last) = self.path.last_mut() {
            last.taken += 1;
            if last.taken < last.ways {
                return true;
            }
            self.path.pop();
        }
        false
    }

    /// Goes back to the first path.
    pub fn rewind(&mut self) {
        self.path.clear();
    }
}

/// Spreads the low bits of `bits` over the set bits of `mask`.
pub fn deposit(mut bits: u32, mask: &ApInt) -> ApInt {
    let (mut result, mut rest) = (ApInt::zero(mask.width()), mask.clone());
    while bits != 0 && !rest.is_zero() {
        let lowest = &rest & &-&rest;
        if bits & 1 == 1 {
            result = &result | &lowest;
        }
        rest = &rest ^ &lowest;
        bits >>= 1;
    }
    result
}
