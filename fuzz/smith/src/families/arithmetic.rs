//! Integer operations, on scalars and vectors alike.

use miscomp_core::{
    Release,
    ir::{BinaryOp::*, *},
};

use crate::{
    features::Feature,
    smith::{Risk, Smith, Val},
};

/// The flags that `release` allows on an instruction. Fast-math flags also need a float result.
pub fn accepted_flags(kind: &InstKind, release: Release) -> Flags {
    let since = |major, flags| if release >= Release(major) { flags } else { Flags::empty() };
    let wrapping = Flags::NUW | Flags::NSW;
    match kind {
        InstKind::Binary { op: Add | Sub | Mul | Shl, .. } => wrapping,
        InstKind::Binary { op: UDiv | SDiv | LShr | AShr, .. } => Flags::EXACT,
        InstKind::Binary { op: Or, .. } => since(18, Flags::DISJOINT),
        InstKind::Binary { op, .. } if op.is_float() => Flags::FAST,
        InstKind::FNeg(_) | InstKind::FCmp { .. } => Flags::FAST,
        InstKind::Cast { op: CastOp::ZExt, .. } => since(18, Flags::NNEG),
        InstKind::Cast { op: CastOp::UiToFp, .. } => since(19, Flags::NNEG),
        InstKind::Cast { op: CastOp::Trunc, .. } => since(19, wrapping),
        InstKind::ICmp { .. } => since(20, Flags::SAMESIGN),
        InstKind::Gep { .. } => Flags::INBOUNDS | since(19, Flags::NUSW | Flags::NUW),
        _ => Flags::empty(),
    }
}

impl Smith<'_> {
    pub fn arithmetic_statement(&mut self) {
        self.compute(Self::arithmetic);
    }

    pub fn conversion_statement(&mut self) {
        self.compute(Self::conversion);
    }

    pub fn intrinsic_statement(&mut self) {
        self.compute(Self::integer_intrinsic);
    }

    pub fn selection_statement(&mut self) {
        let ty = self.value_ty();
        let selected = self.selection(ty, self.leeway());
        self.offer(selected);
    }

    /// Offers an integer, or a vector of them, that `expression` computes.
    pub fn compute(&mut self, expression: fn(&mut Self, TypeId, Risk) -> Val) {
        let ty = self.arithmetic_ty();
        let result = expression(self, ty, self.leeway());
        self.offer(result);
    }

    /// Sometimes adds flags that nothing is known to justify.
    pub fn gamble(&mut self, val: Val, allowed: Risk) -> Val {
        let Some(kind) = self.definition(&val) else { return val };
        let possible = accepted_flags(kind, self.release) - Flags::FAST;
        if allowed == Risk::None || possible.is_empty() || !self.sometimes(Feature::Poison) {
            return val;
        }
        let flags = self.some_of(possible);
        self.flag(val, if flags.is_empty() { possible } else { flags }).risking(Risk::Poison)
    }

    pub fn arithmetic(&mut self, ty: TypeId, allowed: Risk) -> Val {
        let op = match self.dice.chance(10) {
            true => self.dice.pick(&[UDiv, SDiv, URem, SRem]),
            false => self.dice.pick(&[
                Add, Add, Add, Sub, Sub, Mul, And, And, Or, Or, Xor, Xor, Shl, Shl, LShr, AShr,
            ]),
        };
        let allowed_left = if op.is_division() { Risk::None } else { allowed };
        let lhs = match self.dice.chance(10) {
            true => self.constant(ty),
            false => self.variable(ty, allowed_left),
        };
        self.operate(op, lhs, allowed)
    }

    /// Applies `op` to `lhs` and an operand that suits it.
    pub fn operate(&mut self, op: BinaryOp, lhs: Val, allowed: Risk) -> Val {
        let rhs = self.forked(|smith| match op {
            Shl | LShr | AShr => smith.shift_amount(lhs.ty, allowed),
            UDiv | URem => smith.divisor(lhs.ty, false),
            SDiv | SRem => smith.divisor(lhs.ty, true),
            _ => smith.right_operand(lhs.ty, allowed),
        });
        // The only divisor of one bit is -1.
        let op = if matches!(op, SDiv | SRem) && self.width(lhs.ty) == 1 { UDiv } else { op };
        let result = self.binary(op, lhs, rhs);
        let max = match op {
            And => lhs.max.min(rhs.max),
            LShr | UDiv | URem => lhs.max,
            _ => result.max,
        };
        self.gamble(result.at_most(max), allowed)
    }

    pub fn shift_amount(&mut self, ty: TypeId, allowed: Risk) -> Val {
        let width = self.width(ty);
        if self.dice.chance(65) {
            let any = self.dice.below(width);
            let amount = self.dice.pick(&[any, any, 1, 2, 3, 8, width / 2, width - 1]);
            return self.int(ty, amount % width);
        }
        if allowed > Risk::None && self.dice.flip() {
            return self.variable(ty, allowed).risking(Risk::Poison);
        }
        if self.is_int(ty) {
            return self.index(ty, width - 1);
        }
        let any = self.variable(ty, Risk::None);
        self.binary_with(And, any, (1 << width.ilog2()) - 1)
    }

    /// A value that is not 0, and for a signed division not -1.
    fn divisor(&mut self, ty: TypeId, signed: bool) -> Val {
        if self.misbehaves() {
            return self.value(ty, Risk::Poison);
        }
        let width = self.width(ty);
        if width < 3 || self.dice.chance(60) {
            let number = self.number(width);
            let unfit = number.is_zero() || signed && number.is_ones();
            return self.bits(ty, if unfit { ApInt::new(width, 1) } else { number });
        }
        if self.is_int(ty) && self.dice.flip() {
            let small = self.index(ty, 2);
            let op = self.dice.pick(&[Add, Shl]);
            let one = self.int(ty, 1);
            return if width > 3 {
                self.binary(op, one, small)
            } else {
                self.binary(Add, small, one)
            };
        }
        let mut any = self.variable(ty, Risk::None);
        if signed {
            any = self.binary_with(And, any, -3);
        }
        self.binary_with(Or, any, 1)
    }

    /// A cast from another width.
    pub fn conversion(&mut self, ty: TypeId, allowed: Risk) -> Val {
        let mut lane = if self.dice.chance(15) { TypeId::I1 } else { self.int_ty() };
        if self.width(lane) == self.width(ty) {
            let width = self.width(ty);
            let other = if width > 8 && self.dice.flip() { width / 2 } else { width * 2 };
            lane = self.ctx_mut().int_ty(other.min(256) - u32::from(width == 256));
        }
        let from = self.ctx_mut().shaped_like(ty, lane);
        let source = self.variable(from, allowed);
        let extension = self.dice.pick(&[CastOp::ZExt, CastOp::SExt]);
        let result = self.resize(source, ty, extension);
        let max = if extension == CastOp::ZExt { source.max.min(result.max) } else { result.max };
        self.gamble(result.at_most(max), allowed)
    }

    pub fn selection(&mut self, ty: TypeId, allowed: Risk) -> Val {
        let lanewise = self.dice.flip();
        let shape = if lanewise { self.ctx_mut().shaped_like(ty, TypeId::I1) } else { TypeId::I1 };
        let allowed = if self.holds_pointer(ty) { Risk::None } else { allowed };
        let condition = self.predicate(shape, allowed);
        let (mut a, mut b) = (self.value(ty, allowed), self.value(ty, allowed));
        if !self.holds_pointer(ty) && (self.dice.chance(30) || a.value == b.value) {
            b = self.risky_constant(ty, allowed);
            if self.dice.chance(30) {
                a = self.constant(ty);
            }
        }
        if self.dice.flip() { self.select(condition, a, b) } else { self.select(condition, b, a) }
    }

    pub fn integer_intrinsic(&mut self, ty: TypeId, allowed: Risk) -> Val {
        let (x, width) = (self.variable(ty, allowed), self.width(ty));
        match self.dice.below(10) {
            0 => {
                let swap = if width.is_multiple_of(16) { "llvm.bswap" } else { "llvm.ctpop" };
                let name = self.dice.pick(&["llvm.ctpop", "llvm.bitreverse", swap]);
                self.uniform_intrinsic(name, &[x])
            }
            1 | 2 => {
                let name = self.dice.pick(&["llvm.abs", "llvm.ctlz", "llvm.cttz"]);
                let partial = allowed > Risk::None && self.dice.flip();
                let flag = self.bool(partial);
                let result = self.uniform_intrinsic(name, &[x, flag]);
                if partial {
                    result.risking(Risk::Poison)
                } else {
                    self.claim_range(result, allowed)
                }
            }
            3 => {
                let name = self.dice.pick(&["llvm.fshl", "llvm.fshr"]);
                let y = if self.dice.flip() { x } else { self.value(ty, allowed) };
                let amount = self.right_operand(ty, allowed);
                self.uniform_intrinsic(name, &[x, y, amount])
            }
            4 | 5 => self.checked_arithmetic(x, allowed),
            6 if self.since(19) && width > 1 => {
                let name = self.dice.pick(&["llvm.scmp", "llvm.ucmp"]);
                let y = self.right_operand(ty, allowed);
                self.intrinsic(name, &[ty, ty], ty, &[x, y])
            }
            _ => {
                let name = match self.dice.chance(65) {
                    true => self.dice.pick(&["llvm.smin", "llvm.smax", "llvm.umin", "llvm.umax"]),
                    false => self.dice.pick(&[
                        "llvm.uadd.sat",
                        "llvm.sadd.sat",
                        "llvm.usub.sat",
                        "llvm.ssub.sat",
                    ]),
                };
                let y = self.right_operand(ty, allowed);
                let result = self.uniform_intrinsic(name, &[x, y]);
                self.claim_range(result, allowed)
            }
        }
    }

    /// A range of two different numbers.
    pub fn any_range(&mut self, width: u32) -> (ApInt, ApInt) {
        let start = if self.dice.flip() { ApInt::zero(width) } else { self.number(width) };
        let end = self.number(width);
        let end = if end == start { &end + &ApInt::new(width, 1) } else { end };
        (start, end)
    }

    /// Sometimes gives the result of a call a `range` that nothing is known to justify.
    pub fn claim_range(&mut self, call: Val, allowed: Risk) -> Val {
        if allowed == Risk::None || !self.since(19) || !self.sometimes(Feature::Attributes) {
            return call;
        }
        let range = Attr::Range(Box::new(self.any_range(self.width(call.ty))));
        self.call_of(call).attrs.result = self.ctx_mut().attr_set([range]);
        call.risking(Risk::Poison)
    }

    /// The result of an operation with an overflow bit, which becomes a condition.
    fn checked_arithmetic(&mut self, x: Val, allowed: Risk) -> Val {
        let name = self.dice.pick(&[
            "llvm.uadd.with.overflow",
            "llvm.sadd.with.overflow",
            "llvm.usub.with.overflow",
            "llvm.ssub.with.overflow",
            "llvm.umul.with.overflow",
            "llvm.smul.with.overflow",
        ]);
        let y = self.right_operand(x.ty, allowed);
        let bit = self.ctx_mut().shaped_like(x.ty, TypeId::I1);
        let pair = self.ctx_mut().struct_ty(&[x.ty, bit], false);
        let pair = self.intrinsic(name, &[x.ty], pair, &[x, y]);
        let (result, overflow) = (self.extract_member(pair, &[0]), self.extract_member(pair, &[1]));
        if self.dice.flip() {
            self.offer(overflow);
            return result;
        }
        let fallback = self.constant(x.ty);
        self.select(overflow, fallback, result)
    }

    /// An integer that may be poison though its operands are defined.
    pub fn fallible(&mut self, ty: TypeId) -> Val {
        let (x, width) = (self.variable(ty, Risk::None), self.width(ty));
        let result = match self.dice.below(7) {
            0 | 1 => {
                let amount = match self.dice.chance(60) {
                    true => {
                        let excess = self.dice.below(2);
                        self.int(ty, width + excess)
                    }
                    false => self.variable(ty, Risk::None),
                };
                let op = self.dice.pick(&[Shl, LShr, AShr]);
                self.binary(op, x, amount)
            }
            2 => {
                let (op, from) =
                    (self.dice.pick(&[CastOp::FpToSi, CastOp::FpToUi]), self.float_ty());
                let float = self.variable(from, Risk::None);
                self.cast(op, float, ty)
            }
            3 => {
                let name = self.dice.pick(&["llvm.abs", "llvm.ctlz", "llvm.cttz"]);
                let is_partial = self.bool(true);
                self.uniform_intrinsic(name, &[x, is_partial])
            }
            // Up to LLVM 15 a load outside its range is undefined at once.
            4 if self.since(16)
                && let Some(load) = self.load_of(ty, Risk::None) =>
            {
                let (start, end) = self.any_range(width);
                let bounds = [start, end].map(|it| self.ctx_mut().bits(ty, it));
                load.value
                    .as_inst()
                    .into_iter()
                    .for_each(|it| self.body_mut()[it].metadata.clear());
                self.annotate(load, "range", &bounds);
                load
            }
            _ => {
                let op = self.dice.pick(&[Add, Sub, Mul, Or, LShr]);
                let result = self.operate(op, x, Risk::None);
                let flags = self.some_of(Flags::NUW | Flags::NSW | Flags::EXACT | Flags::DISJOINT);
                self.flag(result, flags)
            }
        };
        self.val(result.value, ty).risking(Risk::Poison)
    }

    /// Takes a value that may be poison or undef, and hides all or part of that.
    pub fn masking_statement(&mut self) {
        let is_risky = |smith: &Self, val: &Val| val.risk > Risk::None && smith.is_int(val.ty);
        let risky = self.earlier(is_risky).unwrap_or_else(|| {
            let ty = self.int_ty();
            if self.dice.flip() { self.fallible(ty) } else { self.variable(ty, self.leeway()) }
        });
        let masked = match self.dice.below(4) {
            0 => {
                let frozen = self.emit(InstKind::Freeze(risky.value), risky.ty);
                // Any number of choices may hide in a frozen value, so it is only observed.
                let harmless =
                    risky.risk == Risk::None || risky.risk == Risk::Poison && self.dice.flip();
                frozen.risking(if harmless { Risk::None } else { Risk::Undef })
            }
            1 if risky.risk == Risk::Undef => {
                let (op, mask) = (self.dice.pick(&[And, Or]), self.constant(risky.ty));
                self.binary(op, risky, mask)
            }
            _ => {
                let (condition, other) = (self.condition(), self.operand(risky.ty));
                self.select(condition, other, risky)
            }
        };
        self.offer(masked);
    }
}
