//! Carries out what the updater was told.

use super::{Phi, SsaUpdater, Variable};
use crate::ir::*;

impl SsaUpdater<'_> {
    /// Rewrites the uses, and puts the phis that are needed into their blocks.
    pub fn finish(mut self) {
        if self.originals.values().len() > 0 {
            self.rewrite_uses();
        }
        for block in std::mem::take(&mut self.adopted) {
            let count = self.body.phis(block).len();
            let phis = self.body[block].insts.drain(..count);
            self.phis.extend(phis.map(|inst| Phi { inst, block, required: false }));
        }
        self.remove_redundant_phis();
        self.replacements.apply(self.body);
        self.place_used_phis();
    }

    fn rewrite_uses(&mut self) {
        for &block in self.cfg.rpo() {
            for index in 0..self.body[block].insts.len() {
                let inst = self.body[block].insts[index];
                if !self.uses_a_variable(inst) {
                    continue;
                }
                let mut kind = std::mem::replace(&mut self.body[inst].kind, InstKind::Unreachable);
                match &mut kind {
                    InstKind::Phi(incoming) => incoming.iter_mut().for_each(|(value, from)| {
                        self.rewrite_use(value, *from, Self::value_at_end);
                    }),
                    other => other.for_each_operand_mut(|value| {
                        self.rewrite_use(value, block, Self::value_in_middle);
                    }),
                }
                self.body[inst].kind = kind;
            }
        }
    }

    fn uses_a_variable(&self, inst: InstId) -> bool {
        let mut uses = false;
        self.body[inst].kind.for_each_operand(|value| {
            uses |= value.as_inst().is_some_and(|def| self.originals[def].is_some());
        });
        uses
    }

    fn rewrite_use(
        &mut self,
        value: &mut Value,
        block: BlockId,
        reaching: impl FnOnce(&mut Self, Variable, BlockId) -> Value,
    ) {
        if let Some((variable, home)) = value.as_inst().and_then(|inst| self.originals[inst])
            && home != block
        {
            *value = reaching(self, variable, block);
        }
    }

    fn place_used_phis(&mut self) {
        if self.phis.is_empty() {
            return;
        }
        let mut unused = vec![false; self.body.insts.len()];
        self.phis.iter().for_each(|phi| unused[phi.inst.index()] = true);
        let mut reach = |value: Value, work: &mut Vec<InstId>| {
            work.extend(value.as_inst().filter(|inst| std::mem::take(&mut unused[inst.index()])));
        };
        let mut work = Vec::new();
        for (_, inst) in self.body.placed() {
            self.body[inst].kind.for_each_operand(|value| reach(value, &mut work));
        }
        while let Some(phi) = work.pop() {
            self.body[phi].kind.for_each_operand_mut(|value| {
                *value = self.replacements.resolve(*value);
                reach(*value, &mut work);
            });
        }
        self.phis.retain(|phi| !unused[phi.inst.index()]);
        self.phis.sort_by_key(|phi| phi.block);
        for phis in self.phis.chunk_by(|a, b| a.block == b.block) {
            self.body[phis[0].block].insts.splice(..0, phis.iter().map(|phi| phi.inst));
        }
    }
}
