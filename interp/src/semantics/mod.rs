//! What each operation on scalars means. The fast path and both sides of a comparison share it.
//!
//! [`int`] and [`float`] give the meaning on defined operands. [`apply`] lifts that to poison,
//! undef and the other choices.

pub mod float;
pub mod int;
mod lift;
mod masks;
mod real;

use miscomp_core::ir::{ApInt, Flags, FloatKind, FloatPredicate, IntPredicate};

pub use lift::{apply, freeze, merge};
pub use rustc_apfloat::Round;

use self::{float::FloatOp, int::IntOp};
use crate::UbKind;

/// An operation on up to three scalars that touches nothing else.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Pure {
    Int(IntOp),
    Compare(IntPredicate),
    Trunc,
    ZExt,
    SExt,
    Float(FloatOp, FloatKind),
    /// `fadd`, `fsub`, `fmul` or `fdiv` under a rounding mode of its own.
    Rounded(FloatOp, FloatKind, Round),
    FloatCompare(FloatPredicate, FloatKind),
    /// `llvm.is.fpclass`; the second operand is the test.
    FloatClass(FloatKind),
    FloatResize(FloatKind, FloatKind),
    FloatToInt {
        kind: FloatKind,
        signed: bool,
        saturate: bool,
    },
    IntToFloat {
        kind: FloatKind,
        signed: bool,
    },
}

/// A [`Pure`] with all that it needs besides its operands.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Operation {
    pub pure: Pure,
    pub flags: Flags,
    /// The width of the operands.
    pub from: u16,
    /// The width of the result.
    pub to: u16,
}

/// Why an operation on defined operands gives no value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Poison,
    Undefined(UbKind),
}

/// A result on defined operands, and what the LangRef leaves open about it.
#[derive(Clone, Debug)]
pub struct Computed {
    pub bits: ApInt,
    pub latitude: Latitude,
}

/// The other results that an operation may give.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Latitude {
    None,
    /// This one other.
    Or(ApInt),
    /// The result is a NaN. Its sign is free, and the bits of this mask may differ too.
    Nan(ApInt),
    /// Nothing useful can be said.
    Unknown,
}

impl From<ApInt> for Computed {
    fn from(bits: ApInt) -> Self {
        Self { bits, latitude: Latitude::None }
    }
}

impl Pure {
    /// The number of operands.
    pub fn arity(self) -> usize {
        match self {
            Self::Int(op) => op.arity(),
            Self::Float(op, _) | Self::Rounded(op, ..) => op.arity(),
            Self::Compare(_) | Self::FloatCompare(..) | Self::FloatClass(_) => 2,
            _ => 1,
        }
    }

    /// The format of the operands, if they are floats.
    pub fn operand_format(self) -> Option<FloatKind> {
        match self {
            Self::Float(_, kind)
            | Self::Rounded(_, kind, _)
            | Self::FloatCompare(_, kind)
            | Self::FloatClass(kind)
            | Self::FloatResize(kind, _)
            | Self::FloatToInt { kind, .. } => Some(kind),
            _ => None,
        }
    }

    /// The format of the result, if it is a float.
    pub fn result_format(self) -> Option<FloatKind> {
        match self {
            Self::Float(_, kind)
            | Self::Rounded(_, kind, _)
            | Self::FloatResize(_, kind)
            | Self::IntToFloat { kind, .. } => Some(kind),
            _ => None,
        }
    }

    /// Whether the operand at `index` is a 32-bit integer beside a float.
    pub fn takes_i32(self, index: usize) -> bool {
        let mixed =
            matches!(self, Self::FloatClass(_) | Self::Float(FloatOp::Powi | FloatOp::Ldexp, _));
        mixed && index == 1
    }
}

impl Operation {
    /// The width of the operand at `index`.
    pub fn operand_width(&self, index: usize) -> u32 {
        if self.pure.takes_i32(index) { 32 } else { self.from.into() }
    }

    /// The result on defined operands. `flushes` says that denormals may be treated as zero.
    pub fn evaluate(&self, args: &[ApInt], flushes: bool) -> Result<Computed, Fault> {
        let arg = |index: usize| &args[index.min(args.len() - 1)];
        let (flags, to) = (self.flags, u32::from(self.to));
        let bits = match self.pure {
            Pure::Int(op) => int::evaluate(op, flags, arg(0), arg(1), arg(2))?,
            Pure::Compare(predicate) => {
                ApInt::new(1, int::compare(predicate, flags, arg(0), arg(1))?.into())
            }
            Pure::Trunc => int::trunc(flags, arg(0), to)?,
            Pure::ZExt => int::zext(flags, arg(0), to)?,
            Pure::SExt => arg(0).sext(to),
            _ => return float::evaluate(self, args, flushes),
        };
        Ok(bits.into())
    }
}
