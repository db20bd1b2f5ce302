//! Comparisons, and conditions that repeat, imply or contradict earlier ones.

use miscomp_core::ir::{IntPredicate::*, *};
use strum::VariantArray;

use crate::{
    features::Feature,
    smith::{Need, Risk, Smith, Val},
};

impl Smith<'_> {
    pub fn comparison_statement(&mut self) {
        let ty = self.maybe_vector(TypeId::I1);
        let result = self.comparison(ty, self.leeway());
        self.offer(result);
    }

    /// A condition to branch on.
    pub fn condition(&mut self) -> Val {
        if self.rarely(Feature::ConstantConditions) {
            let value = self.dice.flip();
            return self.bool(value);
        }
        let allowed = if self.sometimes(Feature::Daring) { Risk::Poison } else { Risk::None };
        Val { risk: Risk::None, ..self.predicate(TypeId::I1, allowed) }
    }

    /// A boolean or a vector of them: an earlier one, a parameter, or a new comparison.
    pub fn predicate(&mut self, ty: TypeId, allowed: Risk) -> Val {
        self.forked(|smith| {
            let reuses = smith.sometimes(Feature::Correlation) && smith.dice.flip();
            let usable =
                |_: &Self, val: &Val| val.ty == ty && val.risk <= allowed && (val.fresh || reuses);
            if smith.dice.chance(80)
                && let Some(earlier) = smith.earlier(usable)
            {
                return earlier;
            }
            let compared =
                smith.dice.chance(75).then(|| smith.deeper(|it| Some(it.comparison(ty, allowed))));
            match compared.flatten() {
                Some(comparison) => smith.remember(comparison),
                None => smith.parameter(ty, Need::Anything),
            }
        })
    }

    /// A new comparison, or a combination of two.
    pub fn comparison(&mut self, ty: TypeId, allowed: Risk) -> Val {
        if self.dice.chance(15) {
            return self.connective(ty, allowed);
        }
        if self.sometimes(Feature::Correlation)
            && let Some(related) = self.related_comparison(ty, allowed)
        {
            return related;
        }
        if let Some(counter) =
            self.frame.counter.filter(|_| ty == TypeId::I1 && self.dice.chance(25))
        {
            // The first iteration, the last, or those up to some point.
            let (any, predicate) = (self.dice.between(0, counter.max), self.any_predicate());
            let bound = self.dice.pick(&[0, 0, counter.max, any]);
            return self.icmp_with(predicate, counter, bound);
        }
        if self.sometimes(Feature::Floats) {
            return self.float_comparison(ty, allowed);
        }
        if ty == TypeId::I1 && self.rarely(Feature::Address) {
            return self.pointer_comparison();
        }
        // A value that waits to be used is compared whatever its type.
        let is_waiting = |smith: &Self, val: &Val| {
            val.fresh && val.risk <= allowed && smith.is_int(val.ty) && smith.width(val.ty) > 1
        };
        let waiting = (ty == TypeId::I1 && self.dice.chance(35)).then(|| self.earlier(is_waiting));
        let mut lhs = waiting.flatten().unwrap_or_else(|| {
            let lane = self.int_ty();
            let operands = self.ctx_mut().shaped_like(ty, lane);
            self.variable(operands, allowed)
        });
        let operands = lhs.ty;
        let predicate = self.any_predicate();
        let rhs = match self.dice.below(8) {
            0 => {
                let mask = self.constant(operands);
                lhs = self.binary(BinaryOp::And, lhs, mask);
                if self.dice.flip() { mask } else { self.int(operands, 0) }
            }
            1 | 2 => self.small_constant(operands, lhs.max.min(8)),
            _ => self.right_operand(operands, allowed),
        };
        let rhs = if rhs.value == lhs.value { self.constant(operands) } else { rhs };
        let comparison = self.icmp(predicate, lhs, rhs);
        self.gamble(comparison, allowed)
    }

    pub fn any_predicate(&mut self) -> IntPredicate {
        if self.dice.chance(20) {
            self.dice.pick(&[Eq, Ne])
        } else {
            self.dice.pick(IntPredicate::VARIANTS)
        }
    }

    /// `and`, `or` or `xor` of two conditions, or the `select` that short-circuits.
    fn connective(&mut self, ty: TypeId, allowed: Risk) -> Val {
        let (a, b) = (self.predicate(ty, allowed), self.predicate(ty, allowed));
        let (no, yes) = (self.int(ty, 0), self.int(ty, 1));
        match self.dice.below(6) {
            0 => self.binary(BinaryOp::And, a, b),
            1 => self.binary(BinaryOp::Or, a, b),
            2 => self.binary(BinaryOp::Xor, a, b),
            3 => self.binary(BinaryOp::Xor, a, yes),
            4 => self.select(a, b, no),
            _ => self.select(a, yes, b),
        }
    }

    /// An earlier comparison of integers, with another predicate or an operand near its own.
    fn related_comparison(&mut self, ty: TypeId, allowed: Risk) -> Option<Val> {
        let operands = |smith: &Self, val: &Val| match smith.definition(val) {
            Some(&InstKind::ICmp { predicate, lhs, rhs })
                if val.ty == ty && val.risk <= allowed =>
            {
                let compared = smith.body().type_of(smith.ctx(), lhs);
                smith.ctx().int_width(compared).map(|_| (predicate, lhs, rhs, compared))
            }
            _ => None,
        };
        let earlier = self.earlier(|smith, val| operands(smith, val).is_some())?;
        let (predicate, lhs, rhs, compared) = operands(self, &earlier)?;
        let (mut lhs, mut rhs) = (Val::new(lhs, compared), Val::new(rhs, compared));
        let step = self.dice.pick(&[1, -1, 2]);
        match (self.dice.below(6), self.ctx().as_uniform_int(rhs.value)) {
            (0 | 1, Some(bound)) => {
                rhs = self.bits(compared, &bound + &ApInt::signed(bound.width(), step))
            }
            (2, _) => {
                let moved = self.binary_with(BinaryOp::Add, lhs, step);
                lhs = self.gamble(moved, allowed);
            }
            (3, _) => rhs = self.right_operand(compared, allowed),
            (0 | 1 | 4, None) => (lhs, rhs) = (rhs, self.value(compared, allowed)),
            _ => {}
        }
        let predicate = if self.dice.chance(35) { predicate } else { self.any_predicate() };
        Some(self.icmp(predicate, lhs, rhs).risking(earlier.risk))
    }

    /// A condition that is false on every run, though the compiler can seldom tell.
    pub fn never(&mut self) -> Val {
        if self.sometimes(Feature::ConstantConditions) {
            return self.bool(false);
        }
        if self.dice.chance(65) {
            return self.parameter(TypeId::I1, Need::AtMost(0));
        }
        let ty = self.int_ty_holding(255);
        let small = self.index(ty, 7);
        self.icmp_with(Ugt, small, small.max)
    }

    /// Tells the compiler a bound that a small number reaches, or the alignment of a pointer.
    pub fn assumption_statement(&mut self) {
        let aligned = self.dice.chance(25).then(|| self.pointer(false));
        let holds = if aligned.is_some() {
            self.bool(true)
        } else {
            let (ty, max) = (self.int_ty_holding(255), self.dice.between(1, 20));
            let small = self.index(ty, max);
            self.remember(small);
            let (predicate, bound) =
                self.dice.pick(&[(Ule, 0), (Ult, 1), (Slt, 1), (Sle, 0), (Ne, 1)]);
            self.icmp_with(predicate, small, small.max + bound)
        };
        let call = self.intrinsic("llvm.assume", &[], TypeId::VOID, &[holds]);
        if let Some((pointer, place)) = aligned.and_then(|it| Some((it, it.place()?))) {
            let args = vec![pointer.value, self.int(TypeId::I64, place.align.bytes()).value];
            let tag = self.ctx_mut().symbol("align");
            self.call_of(call).bundles.push(Bundle { tag, args });
        }
    }
}
