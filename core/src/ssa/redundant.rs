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
            let meets_undef = self.remove_copies(false);
            let left = self.phis.len();
            if meets_undef {
                self.remove_merges_with_undef(&mut homes);
                self.remove_copies(true);
            }
            if self.phis.len() == left {
                break;
            }
        }
    }

    /// Phis that only pass one value among themselves, as in an irreducible loop, are all copies of
    /// it. Take the graph of how values flow into phis, with a root above all other values: a phi
    /// is a copy exactly if something other than the root dominates it there.
    ///
    /// A constant or a parameter is the same everywhere, so its copies may be found `past_undef`
    /// too. Returns whether undef or poison flows into a phi.
    fn remove_copies(&mut self, past_undef: bool) -> bool {
        let root = BlockId::new(0);
        let mut values: Vec<_> = self.phis.iter().map(|phi| Value::Inst(phi.inst)).collect();
        let mut nodes = FxHashMap::with_capacity_and_hasher(2 * values.len(), Default::default());
        nodes.extend(values.iter().copied().zip((1..).map(BlockId::new)));
        let (mut edges, mut meets_undef) = (Vec::with_capacity(4 * values.len()), false);
        for (&Phi { inst, required, .. }, node) in self.phis.iter().zip((1..).map(BlockId::new)) {
            edges.extend(required.then_some((root, node)));
            for value in reachable_operands(self.body, self.cfg, inst) {
                let value = self.replacements.resolve(value);
                let is_undef = self.ctx.is_undef_or_poison(value);
                meets_undef |= is_undef;
                if is_undef && past_undef {
                    continue;
                }
                let source = *nodes.entry(value).or_insert_with(|| {
                    values.push(value);
                    edges.push((root, BlockId::new(values.len())));
                    BlockId::new(values.len())
                });
                edges.push((source, node));
            }
        }
        let flow = Dominators::new(&Cfg::from_edges(values.len() + 1, Some(root), &edges));
        let mut rest = &flow.preorder()[1..];
        while let Some(&source) = rest.first() {
            let (subtree, value) = (flow.subtree(source).len(), values[source.index() - 1]);
            let copies = &rest[1..subtree];
            if !past_undef
                || !copies.is_empty() && value.as_inst().is_none() && self.refines_undef(value)
            {
                copies.iter().for_each(|copy| {
                    self.replacements.replace(self.phis[copy.index() - 1].inst, value)
                });
            }
            rest = &rest[subtree..];
        }
        self.phis.retain(|phi| self.replacements.keeps(phi.inst));
        meets_undef
    }

    fn refines_undef(&mut self, value: Value) -> bool {
        is_never_poison(self.ctx, self.body, self.attrs, value, &mut |value| {
            self.replacements.resolve(value)
        })
    }

    /// A phi of one value and of undef or poison may be that value, if it is defined early enough.
    /// `homes` caches the block of each instruction.
    fn remove_merges_with_undef(&mut self, homes: &mut Option<Vec<Option<BlockId>>>) {
        self.phis.sort_by_key(|phi| self.dominators.depth(phi.block));
        for index in 0..self.phis.len() {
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
        (undef.is_none() || self.refines_undef(defined)).then_some(defined)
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
