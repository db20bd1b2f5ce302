//! The expressions that programmers write and optimizers recognize, with each part free to be
//! slightly off.

use miscomp_core::ir::{BinaryOp::*, IntPredicate::*, *};

use crate::smith::{Risk, Smith, Val};

type Idiom = fn(&mut Smith, Val, Risk) -> Val;

const IDIOMS: &[Idiom] = &[
    |smith, x, allowed| smith.extremum(x, allowed),
    |smith, x, allowed| {
        let inner = smith.extremum(x, allowed);
        smith.extremum(inner, allowed)
    },
    |smith, x, allowed| smith.special_case(x, allowed),
    |smith, x, allowed| smith.special_case(x, allowed),
    |smith, x, allowed| smith.rotation(x, allowed),
    |smith, x, allowed| smith.round_trip(x, allowed),
    |smith, x, allowed| smith.widened(x, allowed),
    |smith, x, allowed| smith.shared_operand(x, allowed),
    |smith, x, allowed| smith.shared_operand(x, allowed),
    |smith, x, allowed| smith.self_referent(x, allowed),
    |smith, x, allowed| smith.self_referent(x, allowed),
    |smith, x, allowed| smith.chain(x, allowed),
];

impl Smith<'_> {
    pub fn idiom_statement(&mut self) {
        self.compute(Self::idiom);
    }

    pub fn idiom(&mut self, ty: TypeId, allowed: Risk) -> Val {
        let x = self.variable(ty, allowed);
        self.dice.pick(IDIOMS)(self, x, allowed)
    }

    /// An operation that is defined on all operands.
    pub fn total_op(&mut self) -> BinaryOp {
        self.dice.pick(&[Add, Add, Sub, Mul, And, Or, Xor])
    }

    fn combine(&mut self, op: BinaryOp, a: Val, b: Val, allowed: Risk) -> Val {
        let result =
            if self.dice.chance(25) { self.binary(op, b, a) } else { self.binary(op, a, b) };
        self.gamble(result, allowed)
    }

    /// `x < y ? x : y`.
    pub fn extremum(&mut self, x: Val, allowed: Risk) -> Val {
        let y = self.right_operand(x.ty, allowed);
        let predicate = self.any_predicate();
        let condition = self.icmp(predicate, x, y);
        let other = match self.dice.below(6) {
            0 => self.combine(Sub, x, y, allowed),
            1 => self.right_operand(x.ty, allowed),
            _ => y,
        };
        if self.dice.flip() {
            self.select(condition, x, other)
        } else {
            self.select(condition, other, x)
        }
    }

    /// `x == c ? d : f(x)`, which includes `abs`, saturation and guarded bit counts.
    fn special_case(&mut self, x: Val, allowed: Risk) -> Val {
        let (predicate, bound) =
            self.dice.pick(&[(Eq, 0), (Ne, 0), (Slt, 0), (Sgt, -1), (Eq, -1), (Eq, 1)]);
        let bound = if self.dice.chance(25) { self.constant(x.ty) } else { self.int(x.ty, bound) };
        let tested = if self.dice.chance(25) { self.operate(And, x, allowed) } else { x };
        let condition = self.icmp(predicate, tested, bound);
        let usual = self.variation(x, allowed);
        let special = match self.dice.below(4) {
            0 => self.constant(x.ty),
            1 => bound,
            _ => x,
        };
        if self.dice.flip() {
            self.select(condition, special, usual)
        } else {
            self.select(condition, usual, special)
        }
    }

    /// `-x`, `~x`, `x - 1`, the sign of `x`, or another simple function of it.
    fn variation(&mut self, x: Val, allowed: Risk) -> Val {
        let result = match self.dice.below(8) {
            0 => {
                let zero = self.int(x.ty, 0);
                self.binary(Sub, zero, x)
            }
            1 => self.binary_with(Xor, x, -1),
            2 => self.binary_with(Add, x, -1),
            3 => self.binary_with(AShr, x, self.width(x.ty) - 1),
            _ => {
                let op = self.dice.pick(&[Add, Sub, Mul, And, Or, Xor, Shl, LShr, AShr]);
                return self.operate(op, x, allowed);
            }
        };
        self.gamble(result, allowed)
    }

    /// `x & (x - 1)`, `(x ^ s) - s` and their kin.
    fn self_referent(&mut self, x: Val, allowed: Risk) -> Val {
        let (varied, op) = (self.variation(x, allowed), self.total_op());
        let result = self.combine(op, x, varied, allowed);
        if self.dice.flip() {
            return result;
        }
        let (op, again) = (self.total_op(), self.dice.pick(&[x, varied]));
        self.combine(op, result, again, allowed)
    }

    /// `x << n | y >> (width - n)`.
    fn rotation(&mut self, x: Val, allowed: Risk) -> Val {
        let width = self.width(x.ty);
        let y = if self.dice.chance(70) { x } else { self.variable(x.ty, allowed) };
        let left = self.shift_amount(x.ty, Risk::None);
        let right = match self.ctx().as_uniform_int(left.value) {
            Some(amount) => self.int(x.ty, (width - amount.word(0) as u32) % width),
            None => {
                let total = self.int(x.ty, width);
                let rest = self.binary(Sub, total, left);
                self.binary_with(And, rest, (1 << width.ilog2()) - 1)
            }
        };
        let (high, low) = (self.binary(Shl, x, left), self.binary(LShr, y, right));
        let op = self.dice.pick(&[Or, Or, Add, Xor]);
        self.combine(op, high, low, allowed)
    }

    /// An operation and its inverse, by the same amount or nearly.
    fn round_trip(&mut self, x: Val, allowed: Risk) -> Val {
        const PAIRS: &[(BinaryOp, BinaryOp)] = &[
            (Shl, AShr),
            (Shl, LShr),
            (LShr, Shl),
            (AShr, Shl),
            (Shl, Shl),
            (LShr, AShr),
            (UDiv, Mul),
            (SDiv, Mul),
            (Add, Sub),
            (Xor, And),
            (Or, Xor),
            (And, Or),
            (Add, And),
        ];
        let (there, back) = self.dice.pick(PAIRS);
        if there.is_division() && x.risk > Risk::None {
            return self.variation(x, allowed);
        }
        let mut middle = self.operate(there, x, allowed);
        let Some(&InstKind::Binary { rhs, .. }) = self.definition(&middle) else { return middle };
        let amount = Val::new(rhs, x.ty).risking(middle.risk);
        if self.dice.chance(25) {
            middle = self.variation(middle, allowed);
        }
        if self.dice.chance(30) {
            return self.operate(back, middle, allowed);
        }
        let result = self.binary(back, middle, amount);
        self.gamble(result, allowed)
    }

    /// Arithmetic in a wider type, as C's promotions ask for, and then some of its bits.
    fn widened(&mut self, x: Val, allowed: Risk) -> Val {
        let width = self.width(x.ty);
        let lane = self.ctx_mut().int_ty(if width < 16 { 32 } else { 2 * width });
        let wide = self.ctx_mut().shaped_like(x.ty, lane);
        let extension = self.dice.pick(&[CastOp::ZExt, CastOp::SExt]);
        let (y, op) = (self.value(x.ty, allowed), self.total_op());
        let (a, b) = (self.cast(extension, x, wide), self.cast(extension, y, wide));
        let mut result = self.combine(op, a, b, allowed);
        result = match self.dice.below(5) {
            0 => self.binary_with(LShr, result, width),
            1 => self.extremum(result, allowed),
            2 => self.variation(result, allowed),
            _ => result,
        };
        let narrowed = self.cast(CastOp::Trunc, result, x.ty);
        self.gamble(narrowed, allowed)
    }

    /// `(x a y) b (x a z)`, which invites factoring.
    fn shared_operand(&mut self, x: Val, allowed: Risk) -> Val {
        let (inner, outer) = (self.total_op(), self.total_op());
        let y = self.right_operand(x.ty, allowed);
        let (z, second) = match self.dice.below(3) {
            0 => (y, self.total_op()),
            1 => (self.variation(y, allowed), inner),
            _ => (self.right_operand(x.ty, allowed), inner),
        };
        let (a, b) = (self.combine(inner, x, y, allowed), self.combine(second, x, z, allowed));
        if self.dice.chance(20) {
            let condition = self.condition();
            return self.select(condition, a, b);
        }
        self.combine(outer, a, b, allowed)
    }

    /// A run of one associative operation, in which operands recur.
    fn chain(&mut self, x: Val, allowed: Risk) -> Val {
        let op = self.total_op();
        (0..self.dice.between(2, 5)).fold(x, |sum, _| {
            let term = match self.dice.below(5) {
                0 => x,
                1 => self.variation(x, allowed),
                _ => self.right_operand(x.ty, allowed),
            };
            self.combine(op, sum, term, allowed)
        })
    }
}
