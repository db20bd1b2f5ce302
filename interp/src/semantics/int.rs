//! Operations on defined integers, written once for a machine word and for any width.

use std::cmp::Ordering;

use miscomp_core::ir::{ApInt, Flags, IntPredicate};

use super::Fault;
use crate::{UbKind, value::sign_extend};

/// An instruction or intrinsic on integers of one width.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum IntOp {
    Add,
    Sub,
    Mul,
    UDiv,
    SDiv,
    URem,
    SRem,
    Shl,
    LShr,
    AShr,
    And,
    Or,
    Xor,
    UMin,
    UMax,
    SMin,
    SMax,
    /// With `nsw`, the most negative operand gives poison.
    Abs,
    /// With `nuw`, zero gives poison.
    Ctlz,
    /// With `nuw`, zero gives poison.
    Cttz,
    Ctpop,
    Bswap,
    BitReverse,
    Fshl,
    Fshr,
    UAddSat,
    SAddSat,
    USubSat,
    SSubSat,
    UShlSat,
    SShlSat,
    /// These six give 1 if the operation overflows, else 0.
    UAddOverflow,
    SAddOverflow,
    USubOverflow,
    SSubOverflow,
    UMulOverflow,
    SMulOverflow,
}

impl IntOp {
    pub fn arity(self) -> usize {
        match self {
            Self::Abs | Self::Ctlz | Self::Cttz | Self::Ctpop | Self::Bswap | Self::BitReverse => 1,
            Self::Fshl | Self::Fshr => 3,
            _ => 2,
        }
    }

    pub fn is_division(self) -> bool {
        matches!(self, Self::UDiv | Self::SDiv | Self::URem | Self::SRem)
    }

    /// Whether the second operand is an amount that must be less than the width.
    pub fn is_shift(self) -> bool {
        matches!(self, Self::Shl | Self::LShr | Self::AShr | Self::UShlSat | Self::SShlSat)
    }
}

/// Wrapping arithmetic at a fixed width: the primitives that the meanings below are made of.
pub trait Int: Clone + PartialEq {
    fn width(&self) -> u32;
    /// The low bits of `value`, at this width.
    fn with(&self, value: u64) -> Self;
    /// `value`, at this width.
    fn like(&self, value: &ApInt) -> Self;
    fn low_bits(&self) -> u128;
    fn to_u64(&self) -> Option<u64>;
    fn add(&self, other: &Self) -> Self;
    fn sub(&self, other: &Self) -> Self;
    fn mul(&self, other: &Self) -> Self;
    fn mul_overflows(&self, other: &Self, signed: bool) -> bool;
    fn div_rem(&self, other: &Self) -> Option<(Self, Self)>;
    fn and(&self, other: &Self) -> Self;
    fn or(&self, other: &Self) -> Self;
    fn xor(&self, other: &Self) -> Self;
    /// The shifts take an amount below the width.
    fn shl(&self, amount: u32) -> Self;
    fn lshr(&self, amount: u32) -> Self;
    fn ashr(&self, amount: u32) -> Self;
    fn zext(&self, width: u32) -> Self;
    fn sext(&self, width: u32) -> Self;
    fn order(&self, other: &Self, signed: bool) -> Ordering;
    fn is_negative(&self) -> bool;
    fn leading_zeros(&self) -> u32;
    fn trailing_zeros(&self) -> u32;
    fn count_ones(&self) -> u32;
}

/// An integer of 1 to 64 bits, with the rest of the word clear.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Narrow {
    pub bits: u64,
    pub width: u32,
}

impl Narrow {
    #[inline(always)]
    pub fn signed(self) -> i64 {
        sign_extend(self.bits, self.width)
    }
}

#[rustfmt::skip]
impl Int for Narrow {
    #[inline(always)] fn width(&self) -> u32 { self.width }
    #[inline(always)] fn with(&self, value: u64) -> Self {
        Self { bits: value & u64::MAX.wrapping_shr(self.width.wrapping_neg()), width: self.width }
    }
    #[inline(always)] fn like(&self, value: &ApInt) -> Self { self.with(value.word(0)) }
    #[inline(always)] fn low_bits(&self) -> u128 { self.bits.into() }
    #[inline(always)] fn to_u64(&self) -> Option<u64> { Some(self.bits) }
    #[inline(always)] fn add(&self, other: &Self) -> Self { self.with(self.bits.wrapping_add(other.bits)) }
    #[inline(always)] fn sub(&self, other: &Self) -> Self { self.with(self.bits.wrapping_sub(other.bits)) }
    #[inline(always)] fn mul(&self, other: &Self) -> Self { self.with(self.bits.wrapping_mul(other.bits)) }
    #[inline(always)] fn mul_overflows(&self, other: &Self, signed: bool) -> bool {
        match signed {
            true => self.signed().checked_mul(other.signed()) != Some(self.mul(other).signed()),
            false => self.bits.checked_mul(other.bits) != Some(self.mul(other).bits),
        }
    }
    #[inline(always)] fn div_rem(&self, other: &Self) -> Option<(Self, Self)> {
        Some((self.with(self.bits.checked_div(other.bits)?), self.with(self.bits % other.bits)))
    }
    #[inline(always)] fn and(&self, other: &Self) -> Self { Self { bits: self.bits & other.bits, ..*self } }
    #[inline(always)] fn or(&self, other: &Self) -> Self { Self { bits: self.bits | other.bits, ..*self } }
    #[inline(always)] fn xor(&self, other: &Self) -> Self { Self { bits: self.bits ^ other.bits, ..*self } }
    #[inline(always)] fn shl(&self, amount: u32) -> Self { self.with(self.bits << amount) }
    #[inline(always)] fn lshr(&self, amount: u32) -> Self { Self { bits: self.bits >> amount, ..*self } }
    #[inline(always)] fn ashr(&self, amount: u32) -> Self { self.with((self.signed() >> amount) as u64) }
    #[inline(always)] fn zext(&self, width: u32) -> Self { Self { bits: 0, width }.with(self.bits) }
    #[inline(always)] fn sext(&self, width: u32) -> Self { Self { bits: 0, width }.with(self.signed() as u64) }
    #[inline(always)] fn order(&self, other: &Self, signed: bool) -> Ordering {
        let bias = u64::from(signed).wrapping_shl(self.width.wrapping_sub(1));
        (self.bits ^ bias).cmp(&(other.bits ^ bias))
    }
    #[inline(always)] fn is_negative(&self) -> bool { self.bits.wrapping_shr(self.width.wrapping_sub(1)) != 0 }
    #[inline(always)] fn leading_zeros(&self) -> u32 { self.bits.leading_zeros() - (64 - self.width) }
    #[inline(always)] fn trailing_zeros(&self) -> u32 { self.bits.trailing_zeros().min(self.width) }
    #[inline(always)] fn count_ones(&self) -> u32 { self.bits.count_ones() }
}

#[rustfmt::skip]
impl Int for ApInt {
    fn width(&self) -> u32 { self.width() }
    fn with(&self, value: u64) -> Self { Self::new(self.width(), value.into()) }
    fn like(&self, value: &ApInt) -> Self { value.zext(self.width()) }
    fn low_bits(&self) -> u128 { self.low_u128() }
    fn to_u64(&self) -> Option<u64> { self.to_u64() }
    fn add(&self, other: &Self) -> Self { self + other }
    fn sub(&self, other: &Self) -> Self { self - other }
    fn mul(&self, other: &Self) -> Self { self * other }
    fn mul_overflows(&self, other: &Self, signed: bool) -> bool {
        let widen = |value: &Self| if signed { value.sext(2 * value.width()) } else { value.zext(2 * value.width()) };
        &widen(self) * &widen(other) != widen(&(self * other))
    }
    fn div_rem(&self, other: &Self) -> Option<(Self, Self)> { self.div_rem(other) }
    fn and(&self, other: &Self) -> Self { self & other }
    fn or(&self, other: &Self) -> Self { self | other }
    fn xor(&self, other: &Self) -> Self { self ^ other }
    fn shl(&self, amount: u32) -> Self { self.shl(amount) }
    fn lshr(&self, amount: u32) -> Self { self.lshr(amount) }
    fn ashr(&self, amount: u32) -> Self { self.ashr(amount) }
    fn zext(&self, width: u32) -> Self { self.zext(width) }
    fn sext(&self, width: u32) -> Self { self.sext(width) }
    fn order(&self, other: &Self, signed: bool) -> Ordering { if signed { self.scmp(other) } else { self.ucmp(other) } }
    fn is_negative(&self) -> bool { self.is_negative() }
    fn leading_zeros(&self) -> u32 { self.leading_zeros() }
    fn trailing_zeros(&self) -> u32 { self.trailing_zeros() }
    fn count_ones(&self) -> u32 { self.count_ones() }
}

#[inline(always)]
fn poison_if(violated: bool) -> Result<(), Fault> {
    if violated { Err(Fault::Poison) } else { Ok(()) }
}

/// The result of `op`. Operands that it does not take are ignored.
#[inline(always)]
pub fn evaluate<I: Int>(op: IntOp, flags: Flags, a: &I, b: &I, c: &I) -> Result<I, Fault> {
    use IntOp::*;
    let (nuw, nsw) = (flags.contains(Flags::NUW), flags.contains(Flags::NSW));
    let exact = flags.contains(Flags::EXACT);
    let (zero, width) = (a.with(0), a.width());
    let amount = || b.to_u64().filter(|&n| n < width.into()).map(|n| n as u32).ok_or(Fault::Poison);
    let ones = || zero.sub(&a.with(1));
    // The end of the signed range that lies on the side of `a`.
    let limit = || if a.is_negative() { signed_min(a) } else { signed_min(a).xor(&ones()) };
    let choose = |first: bool| if first { a.clone() } else { b.clone() };
    Ok(match op {
        Add => {
            poison_if(nsw && add_overflows(a, b, true) || nuw && add_overflows(a, b, false))?;
            a.add(b)
        }
        Sub => {
            poison_if(nsw && sub_overflows(a, b, true) || nuw && sub_overflows(a, b, false))?;
            a.sub(b)
        }
        Mul => {
            poison_if(nsw && a.mul_overflows(b, true) || nuw && a.mul_overflows(b, false))?;
            a.mul(b)
        }
        UDiv | SDiv | URem | SRem => {
            let (quotient, remainder) = divide(a, b, matches!(op, SDiv | SRem))?;
            poison_if(exact && remainder != zero)?;
            if matches!(op, UDiv | SDiv) { quotient } else { remainder }
        }
        Shl => {
            let amount = amount()?;
            let shifted = a.shl(amount);
            poison_if(nuw && shifted.lshr(amount) != *a || nsw && shifted.ashr(amount) != *a)?;
            shifted
        }
        LShr | AShr => {
            let amount = amount()?;
            poison_if(exact && a.trailing_zeros() < amount)?;
            if op == LShr { a.lshr(amount) } else { a.ashr(amount) }
        }
        And => a.and(b),
        Or => {
            poison_if(flags.contains(Flags::DISJOINT) && a.and(b) != zero)?;
            a.or(b)
        }
        Xor => a.xor(b),
        UMin | SMin => choose(a.order(b, op == SMin).is_lt()),
        UMax | SMax => choose(a.order(b, op == SMax).is_gt()),
        Abs => {
            poison_if(nsw && *a == signed_min(a))?;
            negate_if(a.is_negative(), a)
        }
        Ctlz | Cttz => {
            poison_if(nuw && *a == zero)?;
            a.with(if op == Ctlz { a.leading_zeros() } else { a.trailing_zeros() }.into())
        }
        Ctpop => a.with(a.count_ones().into()),
        Bswap => reverse(a, 8),
        BitReverse => reverse(a, 1),
        Fshl | Fshr => {
            let amount = c.div_rem(&a.with(width.into())).and_then(|(_, rest)| rest.to_u64());
            match (amount.unwrap_or(0) as u32, op) {
                (0, _) => choose(op == Fshl),
                (amount, Fshl) => a.shl(amount).or(&b.lshr(width - amount)),
                (amount, _) => a.shl(width - amount).or(&b.lshr(amount)),
            }
        }
        UAddSat if add_overflows(a, b, false) => ones(),
        SAddSat if add_overflows(a, b, true) => limit(),
        UAddSat | SAddSat => a.add(b),
        USubSat if sub_overflows(a, b, false) => zero,
        SSubSat if sub_overflows(a, b, true) => limit(),
        USubSat | SSubSat => a.sub(b),
        UShlSat | SShlSat => {
            let amount = amount()?;
            let shifted = a.shl(amount);
            match op {
                UShlSat if shifted.lshr(amount) != *a => ones(),
                SShlSat if shifted.ashr(amount) != *a => limit(),
                _ => shifted,
            }
        }
        UAddOverflow | SAddOverflow => a.with(add_overflows(a, b, op == SAddOverflow).into()),
        USubOverflow | SSubOverflow => a.with(sub_overflows(a, b, op == SSubOverflow).into()),
        UMulOverflow | SMulOverflow => a.with(a.mul_overflows(b, op == SMulOverflow).into()),
    })
}

#[inline(always)]
fn signed_min<I: Int>(like: &I) -> I {
    like.with(1).shl(like.width() - 1)
}

#[inline(always)]
fn negate_if<I: Int>(negate: bool, value: &I) -> I {
    if negate { value.with(0).sub(value) } else { value.clone() }
}

#[inline(always)]
fn add_overflows<I: Int>(a: &I, b: &I, signed: bool) -> bool {
    let sum = a.add(b);
    if signed { a.xor(&sum).and(&b.xor(&sum)).is_negative() } else { sum.order(a, false).is_lt() }
}

#[inline(always)]
fn sub_overflows<I: Int>(a: &I, b: &I, signed: bool) -> bool {
    if signed { a.xor(b).and(&a.xor(&a.sub(b))).is_negative() } else { a.order(b, false).is_lt() }
}

#[inline(always)]
fn divide<I: Int>(a: &I, b: &I, signed: bool) -> Result<(I, I), Fault> {
    let (a_negative, b_negative) = (signed && a.is_negative(), signed && b.is_negative());
    let magnitudes = negate_if(a_negative, a).div_rem(&negate_if(b_negative, b));
    let (quotient, remainder) = magnitudes.ok_or(Fault::Undefined(UbKind::DivisionByZero))?;
    if a_negative && b_negative && quotient.is_negative() {
        return Err(Fault::Undefined(UbKind::DivisionOverflow));
    }
    Ok((negate_if(a_negative != b_negative, &quotient), negate_if(a_negative, &remainder)))
}

/// Reverses the order of the groups of `unit` bits.
fn reverse<I: Int>(value: &I, unit: u32) -> I {
    let (low, last) = (value.with((1 << unit) - 1), value.width().saturating_sub(unit));
    let moved = (0..=last).step_by(unit as usize).map(|at| value.lshr(at).and(&low).shl(last - at));
    moved.fold(value.with(0), |result, group| result.or(&group))
}

/// `icmp`.
#[inline(always)]
pub fn compare<I: Int>(predicate: IntPredicate, flags: Flags, a: &I, b: &I) -> Result<bool, Fault> {
    use IntPredicate::*;
    poison_if(flags.contains(Flags::SAMESIGN) && a.is_negative() != b.is_negative())?;
    // Bits 0 to 2 say whether the predicate holds for less, equal and greater.
    let holds: u8 = match predicate {
        Eq => 0b010,
        Ne => 0b101,
        Ugt | Sgt => 0b100,
        Uge | Sge => 0b110,
        Ult | Slt => 0b001,
        Ule | Sle => 0b011,
    };
    Ok(holds >> (a.order(b, predicate >= Sgt) as i8 + 1) & 1 == 1)
}

/// `trunc`.
#[inline(always)]
pub fn trunc<I: Int>(flags: Flags, value: &I, width: u32) -> Result<I, Fault> {
    let narrow = value.zext(width);
    poison_if(flags.contains(Flags::NUW) && narrow.zext(value.width()) != *value)?;
    poison_if(flags.contains(Flags::NSW) && narrow.sext(value.width()) != *value)?;
    Ok(narrow)
}

/// `zext`.
#[inline(always)]
pub fn zext<I: Int>(flags: Flags, value: &I, width: u32) -> Result<I, Fault> {
    poison_if(flags.contains(Flags::NNEG) && value.is_negative())?;
    Ok(value.zext(width))
}
