//! Constants, most of them at some edge.

use miscomp_core::ir::*;

use super::{Risk, Smith, Val};
use crate::{dice::Dice, features::Feature};

/// An integer of the kind that transformations test for.
pub fn number(dice: &mut Dice, width: u32) -> ApInt {
    let small = |value: i128| ApInt::signed(width, value);
    // Half of the bit positions are where bytes and words end.
    let bit = if dice.flip() { dice.below(width) } else { (8 << dice.below(4)) % width };
    match dice.below(16) {
        0 => small(0),
        1 => small(1),
        2 => small(-1),
        3..=5 => small(dice.below(9).into()),
        6 => small(-i128::from(dice.below(9))),
        7 | 8 => small(1).shl(bit),
        9 => ApInt::low_bits(width, bit + u32::from(bit == 0)),
        10 => ApInt::ones(width).shl(bit),
        11 => &ApInt::signed_min(width) + &small(dice.pick(&[0, 0, -1, -1, 1, -2])),
        12 => ApInt::low_bits(width, dice.between(1, width.min(8))).shl(bit),
        13 => small(dice.below(130).into()),
        14 => small(i128::from(width) - i128::from(dice.below(2))),
        _ => ApInt::from_words(width, (0..width.div_ceil(64)).map(|_| dice.bits())),
    }
}

/// The bits of a float: a small multiple of a power of two, a zero, or an extreme. It is never a
/// NaN, whose payload arithmetic may change.
pub fn float_bits(dice: &mut Dice, kind: FloatKind) -> ApInt {
    let exponent_bits = match kind {
        FloatKind::Half => 5,
        FloatKind::BFloat | FloatKind::Float => 8,
        FloatKind::Double => 11,
        _ => 15,
    };
    let fraction_bits = kind.width() - 1 - exponent_bits;
    let (infinite, all) = ((1 << exponent_bits) - 1, (1 << fraction_bits) - 1);
    let one = infinite >> 1;
    let (exponent, fraction): (u128, u128) = match dice.below(16) {
        0..=2 => (0, 0),
        3..=5 => (one, 0),
        6 => dice.pick(&[(infinite, 0), (infinite - 1, all), (0, 1), (1, 0)]),
        7 => (one + u128::from(dice.below(14)), u128::from(dice.bits()) & all),
        8 | 9 => (one - 2 + u128::from(dice.below(12)), 0),
        _ => (one + u128::from(dice.below(5)), u128::from(dice.below(8)) << (fraction_bits - 3)),
    };
    let sign = u128::from(dice.chance(35)) << exponent_bits;
    ApInt::new(kind.width(), (sign | exponent) << fraction_bits | fraction)
}

impl Smith<'_> {
    /// `value` as an integer, or in every lane.
    pub fn int(&mut self, ty: TypeId, value: impl Into<i128>) -> Val {
        self.bits(ty, ApInt::signed(self.width(ty), value.into()))
    }

    pub fn bits(&mut self, ty: TypeId, bits: ApInt) -> Val {
        let max = bits.to_u64().and_then(|max| max.try_into().ok()).filter(|_| self.is_int(ty));
        Val::new(self.ctx_mut().bits(ty, bits), ty).at_most(max.unwrap_or(Val::UNBOUNDED))
    }

    pub fn bool(&mut self, value: bool) -> Val {
        self.int(TypeId::I1, value)
    }

    /// A number that this program is fond of, one beside it, or any other.
    pub fn number(&mut self, width: u32) -> ApInt {
        self.forked(|smith| {
            if smith.dice.chance(60) {
                return number(&mut smith.dice, width);
            }
            let favourite = smith.favourite(width);
            &favourite + &ApInt::signed(width, smith.dice.pick(&[0, 0, 0, 0, 1, -1]))
        })
    }

    pub fn favourite(&mut self, width: u32) -> ApInt {
        number(&mut Dice::new(self.dice.pick(&self.palette.numbers)), width)
    }

    /// A defined constant. Pointers in it are null.
    pub fn constant(&mut self, ty: TypeId) -> Val {
        if self.is_int(ty) {
            let number = self.number(self.width(ty));
            return self.bits(ty, number);
        }
        Val::new(self.constant_id(ty), ty)
    }

    pub fn constant_id(&mut self, ty: TypeId) -> ConstId {
        match self.ctx()[ty].clone() {
            Type::Int(width) => {
                let number = self.number(width);
                self.ctx_mut().bits(ty, number)
            }
            Type::Float(kind) => {
                let bits = float_bits(&mut self.dice, kind);
                self.ctx_mut().bits(ty, bits)
            }
            Type::Vector { element, .. } if self.dice.flip() => {
                let lane = self.constant_id(element);
                self.ctx_mut().constant(ty, ConstKind::Splat(lane))
            }
            _ if !(1..=64).contains(&self.member_count(ty)) || self.dice.chance(10) => {
                self.ctx_mut().zero(ty)
            }
            _ => self.composite(ty, |smith, member| smith.constant_id(member)),
        }
    }

    /// A constant array, struct or vector of what `member` gives for each member's type.
    pub fn composite(
        &mut self,
        ty: TypeId,
        mut member: impl FnMut(&mut Self, TypeId) -> ConstId,
    ) -> ConstId {
        let members = (0..self.member_count(ty))
            .map(|index| member(self, self.member(ty, index).0))
            .collect();
        self.ctx_mut().constant(ty, ConstKind::Aggregate(members))
    }

    /// A constant that is at worst `allowed`: all of it, or some lanes.
    pub fn risky_constant(&mut self, ty: TypeId, allowed: Risk) -> Val {
        if allowed == Risk::None || !self.rarely(Feature::Undef) {
            return self.constant(ty);
        }
        let risk = if self.dice.flip() { allowed } else { Risk::Poison };
        let hole = |smith: &mut Self, ty| match risk {
            Risk::Undef => smith.ctx_mut().undef(ty),
            _ => smith.ctx_mut().poison(ty),
        };
        let constant = if self.ctx().lanes(ty).is_some() {
            let lane = self.constant_id(self.ctx().scalar_of(ty));
            self.composite(
                ty,
                |smith, ty| if smith.dice.chance(30) { hole(smith, ty) } else { lane },
            )
        } else {
            hole(self, ty)
        };
        Val::new(constant, ty).risking(risk)
    }

    /// `poison` or `undef`, as the start of a value that will be overwritten throughout.
    pub fn blank(&mut self, ty: TypeId) -> Val {
        let undef = self.dice.chance(25);
        Val::new(if undef { self.ctx_mut().undef(ty) } else { self.ctx_mut().poison(ty) }, ty)
    }

    /// A cast as a constant expression.
    pub fn constant_cast(&mut self, op: CastOp, value: ConstId, ty: TypeId) -> ConstId {
        self.ctx_mut().expr(ty, InstKind::Cast { op, value: value.into() }, Flags::empty())
    }
}
