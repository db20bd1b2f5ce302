//! Small changes to one instruction, which take a test just past the case that it was written for.

use miscomp_core::ir::*;
use strum::VariantArray;

use super::adopt::Site;
use crate::{
    families::accepted_flags,
    smith::{Risk, Smith, Val},
};

/// The instructions that an edit applies to, and the edit.
type Edit = (fn(&InstKind) -> bool, fn(&mut Smith, Site));

const EDITS: &[Edit] = &[
    (is_ordinary, |smith, site| smith.replace_operand(site)),
    (is_ordinary, |smith, site| smith.replace_operand(site)),
    (|_| true, |smith, site| smith.change_constant(site)),
    (|_| true, |smith, site| smith.change_constant(site)),
    (is_ordinary, |smith, site| smith.change_operation(site)),
    (|_| true, |smith, site| smith.change_operation(site)),
    (is_access, |smith, site| smith.change_operation(site)),
    (is_access, |smith, site| smith.retype_access(site)),
    (is_ordinary, |smith, site| smith.change_flags(site)),
    (|kind| matches!(kind, InstKind::Phi(_)), |smith, site| smith.replace_incoming(site)),
    (is_movable, |smith, site| smith.duplicate(site)),
    (is_movable, |smith, site| smith.hoist(site)),
    (
        |kind| matches!(kind, InstKind::Store { .. } | InstKind::Call(_)),
        |smith, site| smith.delete(site),
    ),
];

/// Whether other instructions may stand before it.
pub fn is_ordinary(kind: &InstKind) -> bool {
    use InstKind::*;
    !matches!(
        kind,
        Phi(_)
            | LandingPad { .. }
            | CatchPad { .. }
            | CleanupPad { .. }
            | CatchSwitch { .. }
            | DebugRecord { .. }
    )
}

pub fn is_movable(kind: &InstKind) -> bool {
    is_ordinary(kind) && !kind.is_terminator()
}

fn is_access(kind: &InstKind) -> bool {
    matches!(
        kind,
        InstKind::Load { .. }
            | InstKind::Store { .. }
            | InstKind::Alloca { .. }
            | InstKind::Gep { .. }
    )
}

impl Smith<'_> {
    pub(super) fn edit(&mut self) {
        for _ in 0..4 {
            let (applies, edit) = self.dice.pick(EDITS);
            if let Some(site) = self.any_site(applies) {
                return edit(self, site);
            }
        }
    }

    fn inst_at(&self, (block, index): Site) -> InstId {
        self.body()[block].insts[index]
    }

    /// Replaces one of the operands of `inst` that `wanted` accepts by what `replace` gives.
    pub(super) fn rewrite_operand(
        &mut self,
        inst: InstId,
        wanted: impl Fn(&Self, &Val) -> bool,
        replace: impl FnOnce(&mut Self, Val) -> Val,
    ) {
        let mut kind = self.body()[inst].kind.clone();
        let callee = kind.as_call().map(|call| call.callee);
        let (mut candidates, mut position) = (Vec::new(), 0);
        kind.for_each_operand(|value| {
            let val = self.val(value, self.body().type_of(self.ctx(), value));
            if Some(value) != callee && self.is_tame(val.ty) && wanted(self, &val) {
                candidates.push((position, val));
            }
            position += 1;
        });
        let Some((chosen, old)) = self.dice.pick_any(&candidates) else { return };
        let new = replace(self, old).value;
        self.frame.uses.note(new);
        position = 0;
        kind.for_each_operand_mut(|operand| {
            *operand = if position == chosen { new } else { *operand };
            position += 1;
        });
        self.body_mut()[inst].kind = kind;
    }

    /// Another value in the place of `old`: unrelated, a function of it, or a choice between the two.
    fn substitute(&mut self, old: Val) -> Val {
        if self.is_pointer(old.ty) {
            let other = self.earlier(|_, val| val.ty == old.ty && val.value != old.value);
            return match (self.dice.below(3), other) {
                (0, Some(other)) => other,
                (1, Some(other)) => {
                    let condition = self.condition();
                    self.select(condition, old, other)
                }
                _ => {
                    let (ty, unit) =
                        (self.index_ty(old.ty), self.dice.pick(&[TypeId::I8, TypeId::I32]));
                    let index = self.bounded(ty, 4);
                    self.gep(unit, old, &[index], Flags::empty())
                }
            };
        }
        match self.dice.below(4) {
            0 => self.changed(old),
            1 => self.value(old.ty, Risk::Undef),
            _ => self.value(old.ty, self.leeway()),
        }
    }

    fn replace_operand(&mut self, site: Site) {
        let inst = self.inst_at(site);
        self.move_to(site);
        self.rewrite_operand(inst, |_, _| true, Self::substitute);
    }

    fn replace_incoming(&mut self, site: Site) {
        let inst = self.inst_at(site);
        let Inst { kind: InstKind::Phi(incoming), ty, .. } = self.body()[inst].clone() else {
            return;
        };
        let Some((old, from)) = self.dice.pick_any(&incoming).filter(|_| self.is_tame(ty)) else {
            return;
        };
        self.move_to((from, self.body()[from].insts.len() - 1));
        let new = self.substitute(self.val(old, ty)).value;
        let incoming =
            incoming.iter().map(|&(value, block)| (if block == from { new } else { value }, block));
        self.body_mut()[inst].kind = InstKind::Phi(incoming.collect());
    }

    fn change_constant(&mut self, site: Site) {
        let is_number = |smith: &Self, val: &Val| {
            val.value.as_const().is_some() && !smith.holds_pointer(val.ty)
        };
        self.rewrite_operand(self.inst_at(site), is_number, |smith, old| {
            match smith.ctx().as_uniform_int(old.value) {
                Some(number) if smith.dice.chance(70) => {
                    let by = |amount| ApInt::signed(number.width(), amount);
                    let near = [
                        &number + &by(1),
                        &number - &by(1),
                        number.shl(1),
                        number.ashr(1),
                        -&number,
                    ];
                    let choice = smith.dice.below(5) as usize;
                    smith.bits(old.ty, near[choice].clone())
                }
                _ => smith.risky_constant(old.ty, Risk::Undef),
            }
        });
    }

    fn change_flags(&mut self, site: Site) {
        let inst = self.inst_at(site);
        let open = Flags::REASSOC | Flags::ARCP | Flags::CONTRACT | Flags::AFN;
        let possible = accepted_flags(&self.body()[inst].kind, self.release) - open;
        self.body_mut()[inst].flags = self.some_of(possible);
    }

    /// Changes the opcode, the predicate, the order of operands or a detail of an access.
    fn change_operation(&mut self, site: Site) {
        let inst = self.inst_at(site);
        let mut kind = self.body()[inst].kind.clone();
        let swaps = self.dice.chance(30);
        match &mut kind {
            InstKind::Binary { lhs: a, rhs: b, .. } | InstKind::ICmp { lhs: a, rhs: b, .. }
                if swaps =>
            {
                std::mem::swap(a, b)
            }
            InstKind::Select { if_true, if_false, .. } => std::mem::swap(if_true, if_false),
            InstKind::CondBr { if_true, if_false, .. } => std::mem::swap(if_true, if_false),
            InstKind::Phi(incoming) => incoming.reverse(),
            InstKind::Binary { op, .. } => {
                let same_class =
                    BinaryOp::VARIANTS.iter().filter(|it| it.is_float() == op.is_float());
                *op = self.dice.pick(&same_class.copied().collect::<Vec<_>>());
            }
            InstKind::ICmp { predicate, .. } => *predicate = self.any_predicate(),
            InstKind::FCmp { predicate, .. } => {
                *predicate = self.dice.pick(FloatPredicate::VARIANTS)
            }
            InstKind::Cast { op: op @ (CastOp::ZExt | CastOp::SExt), .. } => {
                *op = self.dice.pick(&[CastOp::ZExt, CastOp::SExt])
            }
            InstKind::Load { access, .. } | InstKind::Store { access, .. } if swaps => {
                access.volatile ^= true
            }
            InstKind::Load { access, .. } | InstKind::Store { access, .. } => {
                access.align = Align::at_least(1 << self.dice.below(4))
            }
            InstKind::Gep { source, indices, .. } if indices.len() == 1 => {
                *source = self.value_ty()
            }
            InstKind::Gep { source, indices, .. } if indices.len() == 2 => {
                let lane = self.int_ty();
                *source =
                    if swaps { self.vector_of(lane) } else { self.ctx_mut().array_ty(4, lane) };
            }
            InstKind::Alloca { allocated, .. } => {
                let (old, new) = (self.ctx().layout_of(*allocated).alloc_size, self.object_ty());
                let copies = old.div_ceil(self.stride_of(new).into());
                *allocated = if copies > 1 { self.ctx_mut().array_ty(copies, new) } else { new };
            }
            InstKind::Switch { cases, .. } => {
                let targets: Vec<BlockId> = cases.iter().map(|case| case.1).collect();
                cases
                    .iter_mut()
                    .zip(targets.into_iter().rev())
                    .for_each(|(case, target)| case.1 = target);
            }
            InstKind::ShuffleVector { mask, .. } => self.dice.shuffle(mask),
            _ => {}
        }
        let flags = accepted_flags(&kind, self.release);
        let inst = &mut self.body_mut()[inst];
        (inst.kind, inst.flags) = (kind, inst.flags & flags);
    }

    /// Loads or stores another type, with a cast to or from the old one.
    fn retype_access(&mut self, site: Site) {
        let inst = self.inst_at(site);
        self.move_to(site);
        let Inst { kind, ty, .. } = self.body()[inst].clone();
        match kind {
            InstKind::Store { value, ptr, access } => {
                let old = self.body().type_of(self.ctx(), value);
                let new = self.plain_ty(self.size_of(old).max(1));
                let value = self.operand(new).value;
                self.body_mut()[inst].kind = InstKind::Store { value, ptr, access };
            }
            InstKind::Load { .. } if self.is_int(ty) => {
                let new = self.plain_ty(self.size_of(ty));
                let mut loaded = self.emit(kind, new);
                if !self.is_int(new) {
                    let bits = 8 * self.size_of(new);
                    let int = self.ctx_mut().int_ty(bits);
                    loaded = self.cast(CastOp::BitCast, loaded, int);
                }
                let value = self.resize(loaded, ty, CastOp::ZExt).value;
                self.frame.uses.note(value);
                self.body_mut()[inst] =
                    Inst::new(InstKind::Cast { op: CastOp::BitCast, value }, ty);
            }
            _ => {}
        }
    }

    /// Repeats an instruction further down its block, with a difference.
    fn duplicate(&mut self, site @ (block, index): Site) {
        let copy = self.body()[self.inst_at(site)].clone();
        let (ty, last) = (copy.ty, self.body()[block].insts.len() as u32 - 1);
        let site = (block, self.dice.between(index as u32 + 1, last) as usize);
        let inst = self.body_mut().insts.push(copy);
        self.body_mut()[block].insts.insert(site.1, inst);
        if self.is_tame(ty) && !self.holds_pointer(ty) {
            self.frame.uses.expect(self.val(inst, ty), block);
        }
        match self.dice.below(5) {
            0 => self.change_constant(site),
            1 => self.change_flags(site),
            2 => self.change_operation(site),
            3 => self.replace_operand(site),
            _ => {}
        }
    }

    /// Moves an instruction up its block, at most to just after its operands.
    fn hoist(&mut self, site @ (block, index): Site) {
        let (inst, body) = (self.inst_at(site), self.body());
        let blocks_it = |&other: &InstId| {
            let mut is_operand = false;
            body[inst].kind.for_each_operand(|operand| is_operand |= operand == other.into());
            is_operand || !is_ordinary(&body[other].kind)
        };
        let highest = body[block].insts[..index].iter().rposition(blocks_it).map_or(0, |at| at + 1);
        let to = self.dice.between(highest as u32, index as u32) as usize;
        self.body_mut()[block].insts[to..=index].rotate_right(1);
    }

    fn delete(&mut self, site @ (block, index): Site) {
        if self.body()[self.inst_at(site)].ty == TypeId::VOID {
            self.body_mut()[block].insts.remove(index);
        }
    }
}
