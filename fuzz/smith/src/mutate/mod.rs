//! Mutants of users' functions.
//!
//! A mutant has a genome like any program: its source, and a gene for each edit. The edits draw on
//! the generator for operands and for whole statements, so every feature reaches users' code too.

mod adopt;
mod edits;
mod splice;

use miscomp_core::{ir::*, target::Target, verify::verify_for};

use crate::{
    Generator, Program,
    dice::Dice,
    genome::Genome,
    smith::{Frame, Smith},
    workshop::Workshop,
};

/// Larger functions cost more to check than their mutants are worth.
const MAX_SIZE: usize = 400;

/// Users' modules, whose functions a [`Stream`](crate::Stream) mutates and splices.
pub struct Sources {
    modules: Vec<Module>,
    /// For each module that has any, its position and the functions to mutate.
    functions: Vec<(usize, Vec<GlobalId>)>,
}

/// One function of the [`Sources`].
#[derive(Clone, Copy, Debug)]
pub struct SourceId {
    module: usize,
    function: GlobalId,
}

impl Sources {
    /// The modules must be valid. Functions of over 400 instructions are only used if there are no
    /// others.
    pub fn new(modules: Vec<Module>) -> Self {
        let up_to = |size: usize| -> Vec<_> {
            let functions = modules.iter().map(|module| {
                let is_small = |&function: &GlobalId| module.bodies[function].insts.len() <= size;
                module.definitions().filter(is_small).collect::<Vec<_>>()
            });
            functions.enumerate().filter(|(_, functions)| !functions.is_empty()).collect()
        };
        let functions = Some(up_to(MAX_SIZE))
            .filter(|small| !small.is_empty())
            .unwrap_or_else(|| up_to(usize::MAX));
        Self { modules, functions }
    }

    /// Whether there is no function to mutate, so that a stream would generate programs instead.
    pub fn is_empty(&self) -> bool {
        self.functions.is_empty()
    }

    /// Any function. Each file is as likely as another, however many functions it has.
    pub(crate) fn pick(&self, dice: &mut Dice) -> Option<SourceId> {
        let (module, functions) =
            self.functions.get(dice.below(self.functions.len() as u32) as usize)?;
        Some(SourceId { module: *module, function: dice.pick(functions) })
    }

    /// Another function of the same file, which is likely to be about the same pass.
    pub(crate) fn neighbour(&self, source: SourceId, dice: &mut Dice) -> SourceId {
        let position = self.functions.partition_point(|entry| entry.0 < source.module);
        SourceId { function: dice.pick(&self.functions[position].1), ..source }
    }

    /// The mutant of `genome`, unless its edits made it invalid.
    pub(crate) fn mutant(
        &self,
        generator: &Generator,
        source: SourceId,
        genome: &Genome,
    ) -> Option<Program> {
        let original = &self.modules[source.module];
        let mut module = original.extract(&[source.function]);
        let function = module.find(original.name_of(source.function))?;
        module.bodies.values_mut().for_each(forget_names);
        let mut generator = generator.clone();
        if module.triple.is_none() && module.ctx.layout().as_str().is_empty() {
            generator.target.apply_to(&mut module);
        } else {
            generator.target = Target::of(&module);
        }
        let mut shop = Workshop::around(module, &generator.target);
        let frame = Frame::at(function, shop.module.bodies[function].order[0], 0);
        let entry = Smith::with_frame(&mut shop, &generator, genome, frame).mutant(self, source);
        verify_for(&shop.module, generator.release).ok()?;
        Some(Program { module: shop.module, entries: vec![entry] })
    }
}

/// LLVM reads and transforms numbered values faster than named ones.
fn forget_names(body: &mut Body) {
    body.params.iter_mut().for_each(|param| param.name = None);
    body.blocks.values_mut().for_each(|block| block.name = None);
    body.insts.values_mut().for_each(|inst| inst.name = None);
}
