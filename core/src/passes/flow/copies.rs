use rustc_hash::FxHashMap;

use crate::{
    analysis::{Cfg, Dominators},
    builder::Builder,
    ir::*,
    passes::query::is_debug,
    ssa::SsaUpdater,
};

/// Copies of instructions, each one more definition of its original.
#[derive(Default)]
pub(super) struct Copies(Vec<Copy>);

struct Copy {
    original: (InstId, BlockId),
    copy: (InstId, BlockId),
}

impl Copies {
    /// Inserts a copy of `insts`, which are in `home` and are not phis. Within the copy, operands
    /// follow `local`, to which the new instructions are added.
    pub fn insert(
        &mut self,
        b: &mut Builder,
        home: BlockId,
        insts: &[InstId],
        local: &mut FxHashMap<Value, Value>,
    ) {
        for &original in insts {
            // A copy would describe the original's values, which do not reach it.
            if is_debug(b.module, &b.body()[original]) {
                continue;
            }
            let mut inst = b.body()[original].clone();
            inst.kind.for_each_operand_mut(|value| *value = *local.get(value).unwrap_or(value));
            local.insert(original.into(), self.insert_one(b, (original, home), inst));
        }
    }

    /// Inserts `inst` as a copy of `original`.
    pub fn insert_one(
        &mut self,
        b: &mut Builder,
        original: (InstId, BlockId),
        inst: Inst,
    ) -> Value {
        let defines = inst.ty != TypeId::VOID;
        let copy = (b.insert(inst), b.block());
        self.0.extend(defines.then_some(Copy { original, copy }));
        copy.0.into()
    }

    /// Gives each use of an original the definition that reaches it, and folds the phis of `thinned`
    /// that no longer merge anything.
    pub fn repair(mut self, b: &mut Builder, thinned: impl IntoIterator<Item = BlockId>) {
        let (function, cfg) = (b.function(), Cfg::new(b.body()));
        let dominators = Dominators::new(&cfg);
        let mut ssa = SsaUpdater::new(b.module, function, &cfg, &dominators);
        self.0.sort_by_key(|copy| copy.original);
        for copies in self.0.chunk_by(|a, b| a.original == b.original) {
            let (original, home) = copies[0].original;
            let variable = ssa.rewrite_uses_of(original, home);
            for &Copy { copy: (copy, block), .. } in copies {
                ssa.define(variable, block, copy.into());
            }
        }
        thinned.into_iter().for_each(|block| ssa.adopt_phis(block));
        ssa.finish();
    }
}
