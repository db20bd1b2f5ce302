//! Choosing operands: earlier results above all, then parameters, constants and new expressions.

use miscomp_core::ir::*;
use smallvec::SmallVec;

use super::{Need, Risk, Smith, Val};
use crate::features::Feature;

/// How far back, and among how many matches, an earlier value is looked for.
const WINDOW: usize = 192;
const CANDIDATES: usize = 8;

/// How deep operands are computed for one another.
const MAX_NESTING: u32 = 3;

impl Smith<'_> {
    /// An earlier value that `wanted` accepts, most likely an unused or a recent one.
    #[inline]
    pub fn earlier(&mut self, wanted: impl Fn(&Self, &Val) -> bool) -> Option<Val> {
        let vals = &self.frame.known.vals;
        let recent = (vals.len().saturating_sub(WINDOW)..vals.len()).rev();
        let matches: SmallVec<[usize; CANDIDATES]> =
            recent.filter(|&index| wanted(self, &vals[index])).take(CANDIDATES).collect();
        let fresh = matches.iter().copied().find(|&index| vals[index].fresh);
        let (prefers_fresh, rank) = (self.dice.flip(), self.dice.early(matches.len()));
        let index = fresh.filter(|_| prefers_fresh).or(matches.get(rank).copied())?;
        Some(self.take(index))
    }

    /// The value at a position in the list of known ones, which now counts as used.
    pub fn take(&mut self, index: usize) -> Val {
        let val = &mut self.frame.known.vals[index];
        val.fresh = false;
        *val
    }

    /// The worst that a result may be, where it is free to be anything.
    pub fn leeway(&self) -> Risk {
        if self.has(Feature::Poison) { Risk::Poison } else { Risk::None }
    }

    /// A defined value. Pointers in it are [`Smith::storable_pointer`]s.
    pub fn operand(&mut self, ty: TypeId) -> Val {
        self.value(ty, Risk::None)
    }

    /// A value that is at worst `allowed`.
    pub fn value(&mut self, ty: TypeId, allowed: Risk) -> Val {
        self.forked(|smith| match smith.dice.chance(12) && !smith.holds_pointer(ty) {
            true => smith.risky_constant(ty, allowed),
            false => smith.choose_variable(ty, allowed),
        })
    }

    /// Like [`Smith::value`], but as often a constant as not.
    pub fn right_operand(&mut self, ty: TypeId, allowed: Risk) -> Val {
        self.forked(|smith| match smith.dice.flip() {
            true => smith.risky_constant(ty, allowed),
            false => smith.choose_variable(ty, allowed),
        })
    }

    /// Like [`Smith::value`], but no constant.
    pub fn variable(&mut self, ty: TypeId, allowed: Risk) -> Val {
        self.forked(|smith| smith.choose_variable(ty, allowed))
    }

    fn choose_variable(&mut self, ty: TypeId, allowed: Risk) -> Val {
        if self.is_pointer(ty) {
            return self.storable_pointer(ty);
        }
        if allowed == Risk::None && self.rarely(Feature::Daring) && !self.holds_pointer(ty) {
            return Val { risk: Risk::None, ..self.choose_variable(ty, Risk::Poison) };
        }
        if self.sometimes(Feature::Trees)
            && self.dice.chance(60)
            && let Some(val) =
                self.deeper(|smith| Some(smith.expression(ty, allowed.min(Risk::Poison))))
        {
            return val;
        }
        if (self.sometimes(Feature::LoadedOperands) || self.misbehaves())
            && let Some(val) = self.deeper(|smith| smith.load_of(ty, allowed))
        {
            return val;
        }
        if self.dice.chance(80) {
            if let Some(val) = self.earlier(|_, val| val.ty == ty && val.risk <= allowed) {
                return val;
            }
            let convertible = |smith: &Self, val: &Val| {
                val.fresh && val.risk == Risk::None && smith.is_int(val.ty)
            };
            if self.is_int(ty)
                && let Some(val) = self.earlier(convertible)
            {
                let extension = self.dice.pick(&[CastOp::ZExt, CastOp::SExt]);
                let resized = self.resize(val, ty, extension);
                return self.remember(resized);
            }
        }
        if self.holds_pointer(ty) || self.ctx().is_aggregate(ty) {
            return self.assemble(ty, allowed);
        }
        self.parameter(ty, Need::Anything)
    }

    /// Runs `write`, which computes operands of its own, unless that has gone deep enough.
    pub fn deeper(&mut self, write: impl FnOnce(&mut Self) -> Option<Val>) -> Option<Val> {
        if self.nesting >= MAX_NESTING || self.nesting > 0 && self.dice.chance(40) {
            return None;
        }
        self.nesting += 1;
        let val = write(self);
        self.nesting -= 1;
        val
    }

    /// A new computation of a `ty`, of a kind that the program has statements of.
    pub fn expression(&mut self, ty: TypeId, allowed: Risk) -> Val {
        if self.holds_pointer(ty) || self.ctx().is_aggregate(ty) {
            return self.assemble(ty, allowed);
        }
        let is_vector = self.ctx().lanes(ty).is_some();
        match self.dice.below(10) {
            0 | 1 if self.has(Feature::Selection) => self.selection(ty, allowed),
            2 | 3 if is_vector && self.has(Feature::Lanes) => self.rearrangement(ty, allowed),
            _ if self.ctx().float_kind(ty).is_some() => self.float_expression(ty, allowed),
            _ if self.width(ty) == 1 && self.dice.chance(70) => self.comparison(ty, allowed),
            4 | 5 if self.has(Feature::Conversion) => self.conversion(ty, allowed),
            6 if self.has(Feature::Intrinsic) => self.integer_intrinsic(ty, allowed),
            7 if self.has(Feature::Idiom) => self.idiom(ty, allowed),
            _ => self.arithmetic(ty, allowed),
        }
    }

    /// What is known of a value that is one of two.
    pub fn either(&mut self, a: Val, b: Val) -> Val {
        let pointer = if self.is_pointer(a.ty) { self.either_pointer(a, b) } else { a.pointer };
        Val { max: a.max.max(b.max), pointer, ..a.risking(b.risk) }
    }
}
