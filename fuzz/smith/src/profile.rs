//! Swarm testing: each program uses its own few features, so that they meet often and nothing
//! that inhibits a transformation is in every program.

use strum::EnumCount;

use crate::{
    dice::Dice,
    features::{FEATURES, Feature, STATEMENTS, Statement, Theme},
};

pub const COUNT: usize = FEATURES.len();

/// For each feature, the probability that a program has it.
#[derive(Clone, Debug)]
pub struct Odds([f32; COUNT]);

impl Default for Odds {
    fn default() -> Self {
        Self::scaled(|_| 1.0)
    }
}

/// The probability whose odds are `factor` times those of `probability`.
fn scale(probability: f32, factor: f32) -> f32 {
    probability * factor / (probability * factor + 1.0 - probability)
}

impl Odds {
    /// The defaults, each scaled by its factor. No feature becomes certain, and none much rarer:
    /// what should stop a transformation is where it goes wrong.
    pub fn scaled(factor: impl Fn(usize) -> f32) -> Self {
        Self(std::array::from_fn(|index| {
            scale(f32::from(FEATURES[index].1) / 100.0, factor(index).max(0.7)).min(0.99)
        }))
    }

    fn level(&self, index: usize, richness: f32, dice: &mut Dice) -> u8 {
        let (odds, bits) = (self.0[index], dice.bits());
        // What is nearly always wanted is wanted in quantity, however poor its theme.
        let (richness, least) = if odds > 0.9 { (richness.max(1.0), 2) } else { (richness, 1) };
        let present = f32::from(bits as u16) < scale(odds, richness) * 65536.0;
        let level = (1 + ((bits >> 16) % 3) as u8).max(least);
        if present { level } else { 0 }
    }
}

/// How much of each feature one program has: none, or a level from 1 to 3.
#[derive(Clone, Debug)]
pub struct Profile([u8; COUNT]);

impl Profile {
    pub fn draw(dice: &mut Dice, odds: &Odds) -> Self {
        let richness = [(); Theme::COUNT].map(|()| dice.pick(&[0.15, 0.4, 1.0, 1.0, 3.0]));
        Self(std::array::from_fn(|index| {
            odds.level(index, richness[FEATURES[index].0 as usize], dice)
        }))
    }

    /// This profile with some features drawn afresh.
    pub fn varied(&self, dice: &mut Dice, odds: &Odds) -> Self {
        let mut varied = self.clone();
        varied.redraw(0, dice, odds);
        varied
    }

    /// Draws some traits afresh. Each gene stays the kind of statement that it was.
    pub fn vary_traits(&mut self, dice: &mut Dice, odds: &Odds) {
        self.redraw(STATEMENTS.len(), dice, odds);
    }

    fn redraw(&mut self, first: usize, dice: &mut Dice, odds: &Odds) {
        for index in first..COUNT {
            if dice.chance(15) {
                self.0[index] = odds.level(index, 1.0, dice);
            }
        }
    }

    #[inline]
    pub fn level(&self, feature: Feature) -> u8 {
        self.0[feature as usize]
    }

    pub fn presence(&self) -> impl Iterator<Item = bool> {
        self.0.into_iter().map(|level| level > 0)
    }

    pub fn disable(&mut self, features: &[Feature]) {
        features.iter().for_each(|&feature| self.0[feature as usize] = 0);
    }

    /// The statements on offer, each with the sum of the weights up to it.
    pub fn menu(&self) -> Vec<(u32, &'static Statement)> {
        let mut total = 0;
        let offered = STATEMENTS.iter().zip(self.0).filter(|&(_, level)| level > 0);
        offered
            .map(|(statement, level)| {
                total += statement.weight << level;
                (total, statement)
            })
            .collect()
    }
}
