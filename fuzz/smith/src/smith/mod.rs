//! The writer of one program. This folder has what all statements rely on; the statements are in
//! `families`.

mod constants;
mod emit;
mod facts;
mod flow;
mod function;
mod hints;
mod indices;
mod observe;
mod operands;
mod parameters;
mod promises;
mod types;

use miscomp_core::{
    Release,
    ir::*,
    target::{Gpu, Target},
};

use self::types::Palette;
pub use self::{
    constants::number,
    facts::*,
    flow::{Edge, LabelId},
    function::{Frame, Helper},
    parameters::{BufferNeed, Need, Parameter},
};
use crate::{
    Entry, Generator, Scope,
    dice::Dice,
    features::{Feature, Statement},
    genome::{Gene, Genome},
    profile::Profile,
    workshop::Workshop,
};

/// Few programs have more instructions than this for each gene.
const INSTS_PER_GENE: usize = 8;

pub struct Smith<'a> {
    pub shop: &'a mut Workshop,
    pub target: &'a Target,
    pub release: Release,
    pub scope: Scope,
    pub dice: Dice,
    /// The function being written.
    pub frame: Frame,
    pub objects: Vec<Object>,
    /// The finished functions that the entry may call.
    pub helpers: Vec<Helper>,
    pub is_kernel: bool,
    /// The number of work-items that run the entry together.
    pub group_size: u32,
    /// Whether some input makes the program loop for ever.
    pub may_spin: bool,
    /// The position of the next gene.
    pub cursor: usize,
    genes: &'a [Gene],
    seed: u64,
    profile: Profile,
    menu: Vec<(u32, &'static Statement)>,
    palette: Palette,
    /// How many operands are being computed for one another.
    nesting: u32,
    outputs: u32,
}

impl<'a> Smith<'a> {
    /// A writer at the start of a new function.
    pub fn new(shop: &'a mut Workshop, generator: &'a Generator, genome: &'a Genome) -> Self {
        let frame = Frame::new(shop, "f");
        shop.module.bodies[frame.function].insts.reserve(genome.genes.len() * INSTS_PER_GENE);
        Self::with_frame(shop, generator, genome, frame)
    }

    /// A writer at the point that `frame` is at.
    pub fn with_frame(
        shop: &'a mut Workshop,
        generator: &'a Generator,
        genome: &'a Genome,
        frame: Frame,
    ) -> Self {
        let mut smith = Self {
            shop,
            target: &generator.target,
            release: generator.release,
            scope: generator.scope,
            dice: Dice::new(genome.seed),
            frame,
            objects: Vec::new(),
            helpers: Vec::new(),
            is_kernel: false,
            group_size: 1,
            may_spin: false,
            cursor: 0,
            genes: &genome.genes,
            seed: genome.seed,
            profile: genome.profile.clone(),
            menu: genome.profile.menu(),
            palette: Palette::default(),
            nesting: 0,
            outputs: 0,
        };
        smith.choose_palette();
        smith
    }

    /// Writes the whole program.
    pub fn program(mut self) -> Entry {
        if self.scope == Scope::Data {
            for gene in self.genes.iter().step_by(8).take(4) {
                self.follow(*gene, |smith| _ = smith.data_variable());
            }
        } else {
            self.choose_launch();
            self.statements(self.genes.len() as u32);
            self.read_back_locals();
        }
        self.finish_function();
        let function = self.frame.function;
        let functions = self.helpers.iter().map(|helper| helper.function).chain([function]);
        let size = functions.map(|id| self.shop.module.bodies[id].insts.len()).sum();
        let mut hints = self.hints();
        if self.has(Feature::EdgePromises) && !self.may_spin {
            // Each costs a run, and the fewer there are the more promises hold.
            hints.truncate(3);
            self.promise(&hints);
        }
        Entry { function, hints: hints.into(), size }
    }

    fn choose_launch(&mut self) {
        self.is_kernel = self.target.gpu.is_some() && self.has(Feature::Kernel);
        if self.is_kernel {
            self.disable(&[Feature::Spin]);
        }
        if self.is_kernel && self.has(Feature::WorkGroup) {
            self.group_size = self.dice.between(2, 4);
            // The order of these among work-items is not defined.
            self.disable(&[Feature::Outside, Feature::Reports, Feature::Volatile]);
        }
    }

    pub fn disable(&mut self, features: &[Feature]) {
        self.profile.disable(features);
        self.menu = self.profile.menu();
    }

    /// Writes `count` statements, or as many as there are genes left for.
    pub fn statements(&mut self, count: u32) {
        for _ in 0..count {
            let Some(gene) = self.next_gene() else { return };
            self.follow(gene, |smith| match smith.choose_statement(gene.kind) {
                Some(statement) => (statement.emit)(smith),
                None => smith.update_statement(),
            });
        }
    }

    pub fn next_gene(&mut self) -> Option<Gene> {
        let gene = *self.genes.get(self.cursor)?;
        self.cursor += 1;
        Some(gene)
    }

    /// Runs `write` with the dice of `gene`.
    pub fn follow(&mut self, gene: Gene, write: impl FnOnce(&mut Self)) {
        let outer = self.dice.reseed(self.seed.rotate_left(17) ^ u64::from(gene.seed) << 8);
        gene.nudge().into_iter().for_each(|roll| self.dice.nudge(roll));
        write(self);
        self.dice.resume(outer);
    }

    fn choose_statement(&mut self, mut kind: u8) -> Option<&'static Statement> {
        let total = self.menu.last()?.0;
        for _ in 0..4 {
            let point = (u32::from(kind) * total) >> 8;
            let statement = self.menu[self.menu.partition_point(|entry| entry.0 <= point)].1;
            if (statement.allowed)(self) {
                return Some(statement);
            }
            kind = self.dice.bits() as u8;
        }
        None
    }

    /// Writes from `least` to `most` statements, as parts of another.
    pub fn nested(&mut self, least: u32, most: u32) {
        let count = self.dice.between(least, most);
        self.frame.depth += 1;
        self.statements(count);
        self.frame.depth -= 1;
    }

    /// Runs `write` so that its rolls do not disturb those that follow.
    #[inline]
    pub fn forked<T>(&mut self, write: impl FnOnce(&mut Self) -> T) -> T {
        let outer = self.dice.fork();
        let result = write(self);
        self.dice.resume(outer);
        result
    }

    #[inline]
    pub fn has(&self, feature: Feature) -> bool {
        self.profile.level(feature) > 0
    }

    /// Whether to use a feature here: never without it, and more often at each level.
    #[inline]
    pub fn sometimes(&mut self, feature: Feature) -> bool {
        self.dice.chance([0, 15, 35, 70][usize::from(self.profile.level(feature))])
    }

    /// Like [`Smith::sometimes`], for what soon spoils a program.
    #[inline]
    pub fn rarely(&mut self, feature: Feature) -> bool {
        self.dice.chance([0, 4, 10, 25][usize::from(self.profile.level(feature))])
    }

    /// Whether the release is `major` or later.
    pub fn since(&self, major: u32) -> bool {
        self.release >= Release(major)
    }

    /// The family of GPU intrinsics, which take flat pointers in space 0.
    pub fn gpu_intrinsics(&self) -> Option<Gpu> {
        self.target.gpu.filter(|_| self.shop.spaces.flat == AddrSpace(0))
    }

    /// Whether this is code that never runs, and is now to do something undefined.
    pub fn misbehaves(&mut self) -> bool {
        self.frame.known.dead && self.dice.chance(40)
    }

    #[inline]
    pub fn ctx(&self) -> &Context {
        &self.shop.module.ctx
    }

    #[inline]
    pub fn ctx_mut(&mut self) -> &mut Context {
        &mut self.shop.module.ctx
    }

    #[inline]
    pub fn body(&self) -> &Body {
        &self.shop.module.bodies[self.frame.function]
    }

    #[inline]
    pub fn body_mut(&mut self) -> &mut Body {
        &mut self.shop.module.bodies[self.frame.function]
    }
}
