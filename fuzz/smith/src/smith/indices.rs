//! Numbers that are known to be small: indices, shift amounts, lengths and trip counts.

use miscomp_core::ir::*;

use super::{Need, Risk, Smith, Val};
use crate::features::Feature;

impl Smith<'_> {
    /// A constant or variable integer of at most `max`.
    pub fn bounded(&mut self, ty: TypeId, max: u32) -> Val {
        if self.dice.flip() { self.index(ty, max) } else { self.small_constant(ty, max) }
    }

    pub fn small_constant(&mut self, ty: TypeId, max: u32) -> Val {
        let value = self.dice.between(0, self.capped(ty, max));
        self.int(ty, value)
    }

    fn capped(&self, ty: TypeId, max: u32) -> u32 {
        max.min(u32::MAX >> 32u32.saturating_sub(self.width(ty)).max(1))
    }

    /// A variable integer of at most `max`. The compiler can prove that of some, and not of others.
    pub fn index(&mut self, ty: TypeId, max: u32) -> Val {
        self.forked(|smith| {
            let max = smith.capped(ty, max);
            if max > 0
                && smith.dice.chance(25)
                && let Some(index) = smith.deeper(|smith| Some(smith.derived_index(ty, max)))
            {
                return index;
            }
            let fits = |smith: &Self, val: &Val| {
                (1..=max).contains(&val.max) && val.risk == Risk::None && smith.is_int(val.ty)
            };
            // Booleans would crowd out counters.
            let least_width = if smith.dice.chance(15) { 1 } else { 2 };
            if smith.dice.chance(60)
                && let Some(index) = smith
                    .earlier(|smith, val| fits(smith, val) && smith.width(val.ty) >= least_width)
            {
                return smith.resize_index(index, ty);
            }
            if max == 0 || smith.dice.chance(35) {
                return smith.parameter(ty, Need::AtMost(max));
            }
            let index = smith.clamped(ty, max);
            smith.remember(index)
        })
    }

    /// Converts a small number, keeping its value.
    pub fn resize_index(&mut self, index: Val, ty: TypeId) -> Val {
        let is_positive = index.max.checked_shr(self.width(index.ty) - 1).unwrap_or(0) == 0;
        let extension = if is_positive && self.dice.flip() { CastOp::SExt } else { CastOp::ZExt };
        self.resize(index, ty, extension).at_most(index.max)
    }

    /// Any value, forced into range.
    fn clamped(&mut self, ty: TypeId, max: u32) -> Val {
        let (bits, width) = ((max + 1).ilog2(), self.width(ty));
        let mask = (1 << bits) - 1;
        if self.dice.chance(12) {
            let condition = self.condition();
            let (a, b) = (self.small_constant(ty, max), self.small_constant(ty, max));
            return self.select(condition, a, b);
        }
        if bits < width && self.sometimes(Feature::OddWidths) {
            let narrow = self.ctx_mut().int_ty(bits);
            let any = self.variable(narrow, Risk::None);
            return self.cast(CastOp::ZExt, any, ty).at_most(mask);
        }
        let any = self.variable(ty, Risk::None);
        match self.dice.below(8) {
            0 | 1 if bits < width => self.binary_with(BinaryOp::URem, any, max + 1).at_most(max),
            2 => self.binary_with(BinaryOp::LShr, any, width - bits).at_most(mask),
            3 => {
                let limit = self.int(ty, max);
                self.uniform_intrinsic("llvm.umin", &[any, limit]).at_most(max)
            }
            _ => self.binary_with(BinaryOp::And, any, mask).at_most(mask),
        }
    }

    /// A function of another index, as in `a[i + 1]`, `a[2 * i]` and `a[n - i]`.
    fn derived_index(&mut self, ty: TypeId, max: u32) -> Val {
        let amount = self.dice.between(1, max.min(3));
        let (derived, reach) = match self.dice.below(7) {
            0 | 1 => {
                let narrow = self.int_ty_holding(max);
                let inner = self.index(narrow, max);
                return self.resize_index(inner, ty);
            }
            2 if max >= 2 => {
                let inner = self.index(ty, max / 2);
                let (op, by) = self.dice.pick(&[(BinaryOp::Shl, 1), (BinaryOp::Mul, 2)]);
                (self.binary_with(op, inner, by), inner.max * 2)
            }
            3 => {
                let (inner, top) = (self.index(ty, max), self.int(ty, max));
                (self.binary(BinaryOp::Sub, top, inner), max)
            }
            4 => {
                let (a, b) = (self.index(ty, amount), self.index(ty, max - amount));
                (self.binary(BinaryOp::Add, a, b), a.max + b.max)
            }
            _ => {
                let inner = self.index(ty, max - amount);
                (self.binary_with(BinaryOp::Add, inner, amount), inner.max + amount)
            }
        };
        let is_positive = max.checked_shr(self.width(ty) - 1).unwrap_or(0) == 0;
        let holding = if is_positive { Flags::NUW | Flags::NSW } else { Flags::NUW };
        let flags = self.some_of(holding);
        self.flag(derived, flags).at_most(reach)
    }

    /// A random subset of `flags`.
    pub fn some_of(&mut self, flags: Flags) -> Flags {
        flags.iter().filter(|_| self.dice.flip()).collect()
    }
}
