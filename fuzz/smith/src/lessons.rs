//! Which features pay with a subject, and the odds that follow.

use crate::profile::{COUNT, Odds, Profile};

/// How much a program counts when the next one comes, so that stale lessons fade.
const MEMORY: f32 = 0.9997;

/// The standard errors by which a difference is discounted.
const DOUBT: f32 = 1.5;

/// The number of programs, and the sum of their rewards.
#[derive(Clone, Copy, Default)]
struct Tally {
    programs: f32,
    reward: f32,
}

impl Tally {
    fn add(&mut self, programs: f32, reward: f32) {
        self.programs = self.programs * MEMORY + programs;
        self.reward = self.reward * MEMORY + programs * reward;
    }
}

/// Rewards by feature. Only exactly rounded arithmetic is used, so every machine learns the same.
pub struct Lessons {
    all: Tally,
    squares: Tally,
    with: [Tally; COUNT],
}

impl Default for Lessons {
    fn default() -> Self {
        Self { all: Tally::default(), squares: Tally::default(), with: [Tally::default(); COUNT] }
    }
}

impl Lessons {
    pub fn add(&mut self, profile: &Profile, reward: f32) {
        self.all.add(1.0, reward);
        self.squares.add(1.0, reward * reward);
        for (tally, present) in self.with.iter_mut().zip(profile.presence()) {
            tally.add(f32::from(u8::from(present)), reward);
        }
    }

    /// The default odds, each multiplied by a power of how much better programs do with the
    /// feature than without.
    pub fn odds(&self) -> Odds {
        let Tally { programs, reward } = self.all;
        let mean = reward / programs.max(1.0);
        let variance = (self.squares.reward / programs.max(1.0) - mean * mean).max(0.0);
        let gain = |with: &Tally| {
            let without = programs - with.programs;
            let has_both = with.programs >= 2.0 && without >= 2.0;
            has_both.then(|| with.reward / with.programs - (reward - with.reward) / without)
        };
        // Programs that have many features do better whichever those are.
        let typical = self.with.iter().filter_map(gain).sum::<f32>() / COUNT as f32;
        Odds::scaled(|index| {
            let with = self.with[index].programs;
            let Some(gain) = gain(&self.with[index]).map(|gain| gain - typical) else { return 1.0 };
            let error = (variance * (1.0 / with + 1.0 / (programs - with))).sqrt();
            let sure = (gain.abs() - DOUBT * error).max(0.0).copysign(gain);
            let (share, floor) = (with / programs, mean / 16.0 + f32::EPSILON);
            // Odds tell rewards apart near the top as well as near the bottom.
            let odds = |reward: f32| reward.max(floor) / (1.0 - reward).max(floor);
            let ratio = odds(mean + sure * (1.0 - share)) / odds(mean - sure * share);
            (ratio * ratio) * (ratio * ratio) * ratio
        })
    }
}
