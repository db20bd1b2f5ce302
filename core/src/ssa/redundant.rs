//! Removes the phis that merge only one value.

use rustc_hash::FxHashMap;

use super::{Phi, SsaUpdater, poison::is_never_poison};
use crate::{
    analysis::{Cfg, Dominators},
    ir::*,
};

impl SsaUpdater<'_> {
    pub(super) fn remove_redundant_phis(&mut self) {
        let mut homes = None;
        while !self.phis.is_empty() {
            self.remove_copies();
            if !self.remove_merges_with_undef(&mut homes) {
                break;
            }
        }
    }

    /// Phis that only pass one value among themselves, as in an irreducible loop, are all copies of
    /// it. Take the graph of how values flow into phis, with a root above all other values: a phi
    /// is a copy exactly if something other than the root dominates it there.
    fn remove_copies(&mut self) {
        let root = BlockId::new(0);
        let mut values = Vec::with_capacity(3 * self.phis.len());
        values.extend(self.phis.iter().map(|phi| Value::Inst(phi.inst)));
        let mut nodes = FxHashMap::with_capacity_and_hasher(values.capacity(), Default::default());
        nodes.extend(values.iter().copied().zip((1..).map(BlockId::new)));
        let mut edges = Vec::with_capacity(2 * values.capacity());
        for (&Phi { inst, required, .. }, node) in self.phis.iter().zip((1..).map(BlockId::new)) {
            edges.extend(required.then_some((root, node)));
            for value in reachable_operands(self.body, self.cfg, inst) {
                let value = self.replacements.resolve(value);
                let source = *nodes.entry(value).or_insert_with(|| {
                    values.push(value);
                    edges.push((root, BlockId::new(values.len())));
                    BlockId::new(values.len())
                });
                edges.push((source, node));
            }
        }
        let flow = Dominators::new(&Cfg::from_edges(values.len() + 1, Some(root), &edges));
        for (phi, node) in self.phis.iter().zip((1..).map(BlockId::new)) {
            if let Some(source) = flow.idom(node).filter(|&source| source != root) {
                self.replacements.replace(phi.inst, values[source.index() - 1]);
            }
        }
        self.phis.retain(|phi| self.replacements.keeps(phi.inst));
    }

    /// A phi of one value and of undef or poison may be that value, if it is defined early enough.
    /// `homes` caches the block of each instruction.
    fn remove_merges_with_undef(&mut self, homes: &mut Option<Vec<Option<BlockId>>>) -> bool {
        let count = self.phis.len();
        self.phis.sort_by_key(|phi| self.dominators.depth(phi.block));
        for index in 0..count {
            let Phi { inst, block, required } = self.phis[index];
            let Some(value) = self.only_value(inst).filter(|_| !required) else { continue };
            let available = value.as_inst().is_none_or(|definition| {
                let home = homes.get_or_insert_with(|| self.homes())[definition.index()];
                !self.body[definition].kind.is_terminator()
                    && home.is_some_and(|h| h != block && self.dominators.dominates(h, block))
            });
            if available {
                self.replacements.replace(inst, value);
            }
        }
        self.phis.retain(|phi| self.replacements.keeps(phi.inst));
        self.phis.len() < count
    }

    /// The one operand that refines all the others. Poison does not refine undef.
    fn only_value(&mut self, phi: InstId) -> Option<Value> {
        let (mut defined, mut undef) = (None, None);
        for value in reachable_operands(self.body, self.cfg, phi) {
            let value = self.replacements.resolve(value);
            match value.as_const().map(|constant| &self.ctx[constant].kind) {
                Some(ConstKind::Poison) => {}
                Some(ConstKind::Undef) => undef = Some(value),
                _ if value == phi.into() || *defined.get_or_insert(value) == value => {}
                _ => return None,
            }
        }
        let Some(defined) = defined else { return undef };
        let resolve = &mut |value| self.replacements.resolve(value);
        (undef.is_none() || is_never_poison(self.ctx, self.body, self.attrs, defined, resolve))
            .then_some(defined)
    }

    fn homes(&self) -> Vec<Option<BlockId>> {
        let mut homes = vec![None; self.body.insts.len()];
        let waiting = self.phis.iter().map(|phi| (phi.block, phi.inst));
        self.body
            .placed()
            .chain(waiting)
            .for_each(|(block, inst)| homes[inst.index()] = Some(block));
        homes
    }
}

fn reachable_operands(body: &Body, cfg: &Cfg, phi: InstId) -> impl Iterator<Item = Value> {
    let incoming = if let InstKind::Phi(incoming) = &body[phi].kind { &incoming[..] } else { &[] };
    incoming.iter().filter(|&&(_, from)| cfg.is_reachable(from)).map(|&(value, _)| value)
}
