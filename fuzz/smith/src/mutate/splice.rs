//! New code inside a user's function: generated, or taken from another function.

use miscomp_core::ir::*;
use rustc_hash::FxHashMap;

use super::{
    SourceId, Sources,
    edits::{is_movable, is_ordinary},
};
use crate::smith::{Smith, Val};

impl Smith<'_> {
    /// Cuts a block in two, runs `write` in between, and feeds a result to what follows.
    fn interpose(&mut self, write: impl FnOnce(&mut Self)) {
        let Some(site @ (head, index)) =
            self.any_site(|kind| is_ordinary(kind) && !matches!(kind, InstKind::Alloca { .. }))
        else {
            return;
        };
        self.move_to(site);
        let tail = self.body_mut()[head].insts.split_off(index);
        self.frame.following = 0;
        write(self);
        let end = self.frame.block;
        self.body_mut()[end].insts.extend(&tail);
        self.frame.uses.relocate(&tail, end);
        let mut successors = Vec::new();
        self.body()[tail[tail.len() - 1]].kind.for_each_successor(|block| successors.push(block));
        let body = self.body_mut();
        for phi in
            successors.into_iter().flat_map(|block| body.phis(block).to_vec()).collect::<Vec<_>>()
        {
            if let InstKind::Phi(incoming) = &mut body[phi].kind {
                incoming.iter_mut().filter(|entry| entry.1 == head).for_each(|entry| entry.1 = end);
            }
        }
        if let Some(result) = self.earlier(|_, val| val.fresh) {
            let user = self.dice.pick(&tail);
            self.rewrite_operand(user, |_, val| val.ty == result.ty, |_, _| result);
        }
    }

    /// Lets the genes that follow be statements.
    pub(super) fn insert_statements(&mut self) {
        self.interpose(|smith| smith.nested(1, 2));
    }

    /// Copies a stretch of a block of another function, and finds operands for it here.
    pub(super) fn splice(&mut self, sources: &Sources, source: SourceId) {
        let stranger = self.dice.chance(30).then(|| sources.pick(&mut self.dice)).flatten();
        let donor = stranger.unwrap_or_else(|| sources.neighbour(source, &mut self.dice));
        let suffix = self.shop.fresh_name(".");
        let mut importer =
            Importer::new(&sources.modules[donor.module], &mut self.shop.module, &suffix);
        let copy = importer.globals(&[donor.function])[0];
        let body = std::mem::take(&mut self.shop.module.bodies[copy]);
        self.shop.module.erase(copy);
        let insts = &body[self.dice.pick(&body.order)].insts;
        let start = if self.dice.flip() { 0 } else { self.dice.below(insts.len() as u32) as usize };
        let stretch = insts[start..]
            .iter()
            .filter(|&&inst| is_movable(&body[inst].kind))
            .take(self.dice.between(1, 12) as usize);
        self.interpose(|smith| {
            let mut copies: FxHashMap<Value, Value> = FxHashMap::default();
            for &inst in stretch {
                let Inst { mut kind, ty, flags, .. } = body[inst].clone();
                let mut is_complete = true;
                kind.for_each_operand_mut(|operand| {
                    let ty = body.type_of(smith.ctx(), *operand);
                    match copies.get(operand) {
                        Some(&copy) => *operand = copy,
                        None if operand.as_const().is_some() => {}
                        None if smith.is_tame(ty) => {
                            *operand = *copies.entry(*operand).or_insert(smith.stand_in(ty).value)
                        }
                        None => is_complete = false,
                    }
                });
                if is_complete {
                    let val = smith.emit(kind, ty);
                    copies.insert(inst.into(), smith.flag(val, flags).value);
                    if smith.is_tame(ty) && !smith.holds_pointer(ty) {
                        smith.offer(val);
                    }
                }
            }
        });
    }

    fn stand_in(&mut self, ty: TypeId) -> Val {
        if !self.is_pointer(ty) {
            return self.operand(ty);
        }
        self.earlier(|_, val| val.ty == ty).unwrap_or_else(|| self.opaque(ty))
    }
}
