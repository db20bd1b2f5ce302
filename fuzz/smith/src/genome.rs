//! The recipe of a program: short, and still a recipe after any edit.

use arbitrary::Unstructured;

use crate::{
    dice::Dice,
    mutate::SourceId,
    profile::{Odds, Profile},
};

/// The most statements that a fuzzer's bytes or a mutation may ask for.
const MAX_GENES: usize = 512;
/// The most that a fuzzer's mutator grows a program to. Instrumented code is slow, and coverage
/// alone would favour ever longer programs.
const FUZZED_GENES: usize = 12;

/// The bytes that choose the profile and the seed, and those of each gene after them.
const HEADER_BYTES: usize = 8;
const GENE_BYTES: usize = 4;

/// One statement. Its decisions come from its own seed, so changing it leaves the others' alone.
#[derive(Clone, Copy, Debug)]
pub struct Gene {
    /// Chooses among the statements that the profile allows.
    pub kind: u8,
    pub seed: u16,
    nudge: u8,
}

impl Gene {
    /// The number of values of the `nudge` byte that name a roll; the others change nothing.
    const NUDGES: u8 = 32;

    pub fn draw(dice: &mut Dice) -> Self {
        let [kind, low, high, ..] = dice.bits().to_le_bytes();
        Self::from_bytes([kind, low, high, 0])
    }

    fn from_bytes([kind, low, high, nudge]: [u8; GENE_BYTES]) -> Self {
        Self { kind, seed: u16::from_le_bytes([low, high]), nudge }
    }

    fn to_bytes(self) -> [u8; GENE_BYTES] {
        let [low, high] = self.seed.to_le_bytes();
        [self.kind, low, high, self.nudge]
    }

    /// Which of the statement's rolls is changed, if any.
    pub fn nudge(self) -> Option<u32> {
        (1..=Self::NUDGES).contains(&self.nudge).then(|| u32::from(self.nudge) - 1)
    }

    fn nudged(self, dice: &mut Dice) -> Self {
        Self { nudge: dice.between(1, Self::NUDGES.into()) as u8, ..self }
    }
}

/// All that a program follows from, given a generator.
#[derive(Clone, Debug)]
pub struct Genome {
    pub profile: Profile,
    /// Decides what belongs to no statement: favourite types and numbers, attributes, hints.
    pub seed: u64,
    /// The statements in the order of the text. A compound one takes those after it as its parts.
    pub genes: Vec<Gene>,
    /// The user's function that the genes are edits of, if they are.
    pub source: Option<SourceId>,
    /// Tells it from its relatives.
    pub serial: u64,
    /// The serial of the genome that it was bred from. Without one, its profile is a fair sample.
    pub parent: Option<u64>,
}

impl Genome {
    pub fn draw(dice: &mut Dice, odds: &Odds, source: Option<SourceId>) -> Self {
        Self::with_profile(Profile::draw(dice, odds), source, dice)
    }

    fn with_profile(profile: Profile, source: Option<SourceId>, dice: &mut Dice) -> Self {
        let most =
            dice.pick(if source.is_some() { &[2, 3, 4, 8] } else { &[8, 12, 16, 24, 40, 64] });
        let genes = (0..dice.between(most / 2, most)).map(|_| Gene::draw(dice)).collect();
        Self { profile, seed: dice.bits(), genes, source, serial: dice.bits(), parent: None }
    }

    /// Four bytes choose the profile, four the seed, and each four after them a statement.
    pub fn from_bytes(bytes: &mut Unstructured) -> Self {
        let mut word = || bytes.arbitrary::<u32>().unwrap_or_default();
        let profile = Profile::draw(&mut Dice::new(word().into()), &Odds::default());
        let seed = word().into();
        let mut genes = Vec::new();
        while !bytes.is_empty() && genes.len() < MAX_GENES {
            genes.push(Gene::from_bytes(bytes.arbitrary().unwrap_or_default()));
        }
        Self { profile, seed, genes, source: None, serial: 0, parent: None }
    }

    /// A relative: other statements under much the same profile, or a few edits of these.
    pub fn mutated(&self, dice: &mut Dice, odds: &Odds) -> Self {
        let parent = Some(self.serial);
        if self.genes.is_empty() || dice.chance(35) {
            let profile = self.profile.varied(dice, odds);
            return Self { parent, ..Self::with_profile(profile, self.source, dice) };
        }
        let mut child = Self { serial: dice.bits(), parent, ..self.clone() };
        if dice.chance(25) {
            child.profile.vary_traits(dice, odds);
        }
        edit(&mut child.genes, dice);
        child
    }
}

/// Changes, inserts or removes a few of `genes`, which are not empty.
fn edit(genes: &mut Vec<Gene>, dice: &mut Dice) {
    for _ in 0..dice.between(1, 2 + genes.len() as u32 / 3) {
        let (at, other) = (dice.below(genes.len() as u32) as usize, dice.pick(genes));
        match dice.below(9) {
            0 => genes[at] = Gene::draw(dice),
            1 => genes[at].seed = dice.bits() as u16,
            2 | 3 => genes[at] = genes[at].nudged(dice),
            4 if genes.len() < MAX_GENES => genes.insert(at, Gene::draw(dice)),
            5 if genes.len() < MAX_GENES => genes.insert(at, other.nudged(dice)),
            _ if genes.len() > 1 => _ = genes.remove(at),
            _ => {}
        }
    }
}

/// At most `limit` bytes for [`Generator::arbitrary`](crate::Generator::arbitrary): those of a
/// relative of the program of `bytes`, or now and then of a new one. This is a fuzzer's mutator.
pub fn mutate_bytes(bytes: &[u8], limit: usize, seed: u64) -> Vec<u8> {
    let dice = &mut Dice::new(seed);
    let (header, mut genes) = match bytes.split_first_chunk::<HEADER_BYTES>() {
        Some((header, rest)) if rest.len() >= GENE_BYTES && dice.chance(75) => {
            let mut genes: Vec<_> =
                rest.as_chunks().0.iter().copied().map(Gene::from_bytes).collect();
            edit(&mut genes, dice);
            (*header, genes)
        }
        _ => {
            let genes =
                (0..dice.between(2, FUZZED_GENES as u32)).map(|_| Gene::draw(dice)).collect();
            (dice.bits().to_le_bytes(), genes)
        }
    };
    let [had, room] = [bytes.len(), limit].map(|len| len.saturating_sub(HEADER_BYTES) / GENE_BYTES);
    while genes.len() > FUZZED_GENES.max(had).min(room) {
        genes.remove(dice.below(genes.len() as u32) as usize);
    }
    header.into_iter().chain(genes.into_iter().flat_map(Gene::to_bytes)).take(limit).collect()
}
