//! Which bits of a result are open when some bits of the operands are.

use miscomp_core::ir::{ApInt, Flags, FloatKind, IntPredicate};

use super::{Operation, Pure, float::FloatOp, int::IntOp};
use crate::value::Val;

/// The open bits of a result that is not poison.
pub struct Open {
    pub mask: ApInt,
    /// Whether every setting of those bits can really occur.
    pub exact: bool,
}

/// The open bits of `operation`, flags aside. `None` if no rule applies.
pub fn open_bits(operation: &Operation, args: &[Val]) -> Option<Open> {
    use IntOp::*;
    let (a, b) = (&args[0], &args[args.len().min(2) - 1]);
    let (width, to) = (a.width(), u32::from(operation.to));
    let exact = |mask| Some(Open { mask, exact: true });
    let loose = |mask| Some(Open { mask, exact: false });
    // For operations that move bits: the masks go the way of the values, by the same amount.
    let moved = |amount: Option<usize>| {
        if amount.is_some_and(|index| args[index].is_masked()) {
            return None;
        }
        let operand = |(index, arg): (usize, &Val)| {
            if amount == Some(index) { &arg.bits } else { &arg.mask }.clone()
        };
        let masks: Vec<ApInt> = args.iter().enumerate().map(operand).collect();
        let plain = Operation { flags: Flags::empty(), ..*operation };
        plain.evaluate(&masks, false).ok().map(|result| result.bits)
    };
    match operation.pure {
        Pure::Int(And) => exact(&(&a.greatest() & &b.greatest()) ^ &(&a.least() & &b.least())),
        Pure::Int(Or) => exact(&(&a.greatest() | &b.greatest()) ^ &(&a.least() | &b.least())),
        Pure::Int(Xor) => exact(&a.mask | &b.mask),
        Pure::Int(Add | Sub) if a.mask.is_ones() || b.mask.is_ones() => exact(ApInt::ones(width)),
        Pure::Int(op @ (Add | Sub)) => {
            let spread = match op {
                Add => &(&a.least() + &b.least()) ^ &(&a.greatest() + &b.greatest()),
                _ => &(&a.least() - &b.greatest()) ^ &(&a.greatest() - &b.least()),
            };
            loose(&spread | &(&a.mask | &b.mask))
        }
        Pure::Int(Mul) => {
            let lowest = |x: &Val, y: &Val| x.mask.trailing_zeros() + y.greatest().trailing_zeros();
            let known = lowest(a, b).min(lowest(b, a));
            let open_by_constant = |x: &Val, y: &Val| x.mask.is_ones() && !y.is_masked();
            let exact = known >= width || open_by_constant(a, b) || open_by_constant(b, a);
            Some(Open { mask: ApInt::ones(width).shl(known), exact })
        }
        Pure::Int(UDiv) => loose(ApInt::low_bits(width, width - a.greatest().leading_zeros())),
        Pure::Int(URem) => {
            let bound = a.greatest().leading_zeros().max(b.greatest().leading_zeros());
            loose(ApInt::low_bits(width, width - bound))
        }
        Pure::Int(Shl | LShr) => exact(moved(Some(1))?),
        Pure::Int(AShr) => Some(Open { mask: moved(Some(1))?, exact: !a.mask.is_negative() }),
        Pure::Int(Fshl | Fshr) => exact(moved(Some(2))?),
        Pure::Int(Bswap | BitReverse) => exact(moved(None)?),
        Pure::Trunc | Pure::ZExt => exact(a.mask.zext(to)),
        Pure::SExt => Some(Open { mask: a.mask.sext(to), exact: !a.mask.is_negative() }),
        Pure::Compare(IntPredicate::Eq | IntPredicate::Ne) => {
            let known_to_differ = &(&a.bits ^ &b.bits) & &!&(&a.mask | &b.mask);
            exact(ApInt::new(1, known_to_differ.is_zero().into()))
        }
        Pure::Compare(predicate) => {
            let plain = Operation { flags: Flags::empty(), ..*operation };
            let signed = predicate >= IntPredicate::Sgt;
            let holds = |x, y| plain.evaluate(&[x, y], false).ok().map(|result| result.bits);
            let ([a_low, a_high], [b_low, b_high]) = (bounds(a, signed), bounds(b, signed));
            exact(&holds(a_low, b_high)? ^ &holds(a_high, b_low)?)
        }
        Pure::Float(_, FloatKind::PpcFp128) => None,
        Pure::Float(FloatOp::Neg | FloatOp::Identity, _) => exact(a.mask.clone()),
        Pure::Float(FloatOp::Abs | FloatOp::CopySign, _) => exact(moved(None)?),
        _ => None,
    }
}

/// The least and the greatest that `value` may be.
pub fn bounds(value: &Val, signed: bool) -> [ApInt; 2] {
    if !signed {
        return [value.least(), value.greatest()];
    }
    let sign = ApInt::signed_min(value.width());
    [value.filled(&sign), value.filled(&!&sign)]
}
