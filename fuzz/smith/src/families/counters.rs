//! How loops count: in each direction, with each predicate, and up to the very edge of the type.

use miscomp_core::ir::{IntPredicate::*, *};
use smallvec::SmallVec;

use crate::{
    features::Feature,
    smith::{LabelId, Need, Risk, Smith, Val},
};

/// Where a loop tests its counter.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Test {
    Top,
    /// At the bottom, before the step.
    Current,
    /// At the bottom, after the step.
    Next,
}

/// How a loop counts. It goes on while `predicate` holds between the counter and `bound`.
pub struct Counter {
    pub start: Val,
    /// The step is `op` with this constant; `and` stands for clearing the lowest set bit.
    step: (BinaryOp, i128),
    flags: Flags,
    pub predicate: IntPredicate,
    pub bound: Val,
    pub test: Test,
    /// Whether the loop must be skipped if the test fails at the start.
    pub guarded: bool,
    /// The most iterations, and the greatest value of the counter in them.
    pub trips: u32,
    pub max: u32,
}

impl Smith<'_> {
    pub fn counter(&mut self) -> Counter {
        let test = self.dice.pick(&[
            Test::Top,
            Test::Top,
            Test::Current,
            Test::Next,
            Test::Next,
            Test::Next,
        ]);
        if self.frame.trips <= 8 && self.dice.chance(6) {
            let ty = self.dice.pick(&[TypeId::I8, TypeId::I16, TypeId::I32]);
            let step =
                self.dice.pick(&[(BinaryOp::LShr, 1), (BinaryOp::Shl, 1), (BinaryOp::And, -1)]);
            let (start, bound, guarded) =
                (self.variable(ty, Risk::None), self.int(ty, 0), self.dice.flip());
            let (flags, trips, max) = (Flags::empty(), self.width(ty) + 1, Val::UNBOUNDED);
            return Counter { start, step, flags, predicate: Ne, bound, test, guarded, trips, max };
        }
        let is_long = self.frame.trips <= 4 && self.sometimes(Feature::LongLoops);
        let count = if is_long { self.dice.between(8, 40) } else { self.dice.between(1, 7) };
        let step: i128 = self.dice.pick(&[1, 1, 1, 1, 1, 1, -1, -1, 2, 3, -2, 4]);
        let ty = self.int_ty_holding((count + 3) * step.unsigned_abs() as u32);
        let ty = if self.width(ty) > 64 { TypeId::I64 } else { ty };
        self.linear_counter(ty, count, step, test)
    }

    /// A counter that takes up to `count` steps to reach its bound.
    fn linear_counter(&mut self, ty: TypeId, count: u32, step: i128, test: Test) -> Counter {
        let half = 1i128 << (self.width(ty) - 1);
        let mut inclusive = self.dice.chance(20);
        let trips = count + u32::from(inclusive) + u32::from(test == Test::Current);
        // The counter stays between `low` and `low + span`, its last step included.
        let span = step.abs() * i128::from(trips);
        let overshoot = if step < 0 { span - step.abs() * i128::from(count) } else { 0 };
        let low = match self.dice.below(12) {
            0 => half - 1 - span,
            1 => -half,
            2 => -1 - span,
            3 => -i128::from(self.dice.below(5)),
            4 => half - i128::from(self.dice.below(3)),
            5 | 6 => self.dice.below(4).into(),
            _ => -overshoot,
        };
        let is_symbolic = self.dice.chance(8);
        // An end that takes no step may be stepped past once, by a loop that tests at the bottom.
        let lowest =
            if step < 0 && test != Test::Top { low.min(low + overshoot + step) } else { low };
        let fits = |from: i128, to: i128| !is_symbolic && from <= lowest && low + span < to;
        let (signed, unsigned) = (fits(-half, half), fits(0, 2 * half) || fits(-half, 0));
        let mut predicates: SmallVec<[_; 3]> = SmallVec::new();
        let direction = 2 * usize::from(step < 0) + usize::from(inclusive);
        predicates.extend(signed.then_some([Slt, Sle, Sgt, Sge][direction]));
        predicates.extend(unsigned.then_some([Ult, Ule, Ugt, Uge][direction]));
        inclusive &= !predicates.is_empty();
        predicates.extend((!inclusive).then_some(Ne));
        let predicate = self.dice.pick(&predicates);

        let near =
            if is_symbolic { self.variable(ty, Risk::None) } else { self.int(ty, low + overshoot) };
        let is_constant = !is_symbolic && self.dice.chance(40);
        let far = if is_constant {
            self.int(ty, low + overshoot + step.abs() * i128::from(count))
        } else {
            let mut far = self.trip_count(ty, count);
            if step.abs() > 1 {
                far = self.binary_with(BinaryOp::Mul, far, step.abs());
            }
            if is_symbolic || low + overshoot != 0 {
                self.binary(BinaryOp::Add, far, near)
            } else {
                far
            }
        };
        let (start, bound) = if step > 0 { (near, far) } else { (far, near) };
        let mut holding = Flags::empty();
        holding.set(Flags::NSW, signed);
        holding.set(Flags::NUW, unsigned && step > 0);
        let flags = if self.dice.flip() { holding } else { self.some_of(holding) };
        let must_guard = predicate == Ne && test == Test::Next && !is_constant;
        let guarded = test != Test::Top && (must_guard || !is_constant && self.dice.chance(40));
        let (least, greatest) = if step > 0 {
            (low, low + span - step)
        } else {
            ((low - step).min(low + overshoot), low + span)
        };
        let is_small = !is_symbolic && least >= 0 && greatest < half.min(256);
        let max = if is_small { greatest as u32 } else { Val::UNBOUNDED };
        Counter {
            start,
            step: (BinaryOp::Add, step),
            flags,
            predicate,
            bound,
            test,
            guarded,
            trips,
            max,
        }
    }

    /// A variable of at most `max` that is not huge on any input, since long runs decide nothing.
    fn trip_count(&mut self, ty: TypeId, max: u32) -> Val {
        let count = self.index(ty, max);
        if !matches!(count.value, Value::Param(_)) || self.width(ty) <= 8 {
            return count;
        }
        let narrow = self.parameter(TypeId::I8, Need::AtMost(max));
        self.cast(CastOp::ZExt, narrow, ty).at_most(max)
    }

    pub fn stepped_counter(&mut self, counter: &Counter, current: Val) -> Val {
        let (op, amount) = counter.step;
        if op == BinaryOp::And {
            let less = self.binary_with(BinaryOp::Add, current, amount);
            return self.binary(op, current, less);
        }
        let next = self.binary_with(op, current, amount);
        self.flag(next, counter.flags)
    }

    /// Ends the block with the loop's test of `tested`, or with its inverse.
    pub fn test_counter(&mut self, counter: &Counter, tested: Val, again: LabelId, exit: LabelId) {
        const INVERSES: [(IntPredicate, IntPredicate); 9] = [
            (Ne, Eq),
            (Slt, Sge),
            (Sle, Sgt),
            (Sgt, Sle),
            (Sge, Slt),
            (Ult, Uge),
            (Ule, Ugt),
            (Ugt, Ule),
            (Uge, Ult),
        ];
        let inverse = INVERSES
            .iter()
            .find(|pair| pair.0 == counter.predicate)
            .filter(|_| self.dice.chance(35));
        let mut condition =
            self.icmp(inverse.map_or(counter.predicate, |pair| pair.1), tested, counter.bound);
        if self.rarely(Feature::Jump) {
            let (other, op) =
                (self.condition(), if inverse.is_some() { BinaryOp::Or } else { BinaryOp::And });
            condition = self.binary(op, condition, other);
        }
        if inverse.is_some() {
            self.branch(condition, exit, again)
        } else {
            self.branch(condition, again, exit)
        }
    }
}
