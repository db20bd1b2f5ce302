//! Floating point, without the flags that leave results open.

use miscomp_core::ir::{BinaryOp::*, *};
use strum::VariantArray;

use crate::{
    features::Feature,
    smith::{Risk, Smith, Val},
};

impl Smith<'_> {
    pub fn float_statement(&mut self) {
        let lane = self.float_ty();
        let (ty, allowed) = (self.maybe_vector(lane), self.leeway());
        let result = match self.dice.below(8) {
            0 => {
                let shape = self.ctx_mut().shaped_like(ty, TypeId::I1);
                self.float_comparison(shape, allowed)
            }
            1 => self.float_to_int(ty, allowed),
            _ => self.float_expression(ty, allowed),
        };
        self.offer(result);
    }

    pub fn float_expression(&mut self, ty: TypeId, allowed: Risk) -> Val {
        let choice = self.dice.below(16);
        if choice < 3 {
            return self.conversion_to_float(ty, allowed);
        }
        let x = self.variable(ty, allowed);
        let result = match choice {
            3 => self.emit(InstKind::FNeg(x.value), ty).risking(x.risk),
            4 | 5 => {
                let name = self.dice.pick(&[
                    "llvm.fabs",
                    "llvm.fabs",
                    "llvm.floor",
                    "llvm.ceil",
                    "llvm.trunc",
                    "llvm.rint",
                    "llvm.round",
                ]);
                self.uniform_intrinsic(name, &[x])
            }
            6 | 7 => {
                let name = self.dice.pick(&[
                    "llvm.copysign",
                    "llvm.minnum",
                    "llvm.maxnum",
                    "llvm.minimum",
                    "llvm.maximum",
                ]);
                let y = self.right_operand(ty, allowed);
                self.uniform_intrinsic(name, &[x, y])
            }
            8 => {
                let (y, z) = (self.value(ty, allowed), self.right_operand(ty, allowed));
                self.uniform_intrinsic("llvm.fma", &[x, y, z])
            }
            9 | 10 => {
                let y = self.right_operand(ty, allowed);
                let condition = self.fcmp(x, y, allowed);
                let other = if self.dice.chance(70) { y } else { self.right_operand(ty, allowed) };
                self.select(condition, x, other)
            }
            _ => {
                let op = self.dice.pick(&[FAdd, FAdd, FSub, FSub, FMul, FMul, FDiv]);
                let y = self.right_operand(ty, allowed);
                if self.dice.chance(20) { self.binary(op, y, x) } else { self.binary(op, x, y) }
            }
        };
        self.relax(result, allowed)
    }

    /// Sometimes adds fast-math flags to a float operation.
    fn relax(&mut self, val: Val, allowed: Risk) -> Val {
        if allowed == Risk::None || !self.sometimes(Feature::FastMath) {
            return val;
        }
        let nsz = if self.dice.chance(30) { Flags::NSZ } else { Flags::empty() };
        let flags = self.some_of(Flags::NNAN | Flags::NINF | nsz);
        val.value.as_inst().into_iter().for_each(|inst| self.body_mut()[inst].flags |= flags);
        val.risking(Risk::Poison)
    }

    fn fcmp(&mut self, lhs: Val, rhs: Val, allowed: Risk) -> Val {
        let predicate = self.dice.pick(&FloatPredicate::VARIANTS[1..15]);
        let ty = self.ctx_mut().shaped_like(lhs.ty, TypeId::I1);
        let kind = InstKind::FCmp { predicate, lhs: lhs.value, rhs: rhs.value };
        let result = self.emit(kind, ty).risking(lhs.risk.max(rhs.risk));
        self.relax(result, allowed)
    }

    /// A comparison or classification that gives a `ty`.
    pub fn float_comparison(&mut self, ty: TypeId, allowed: Risk) -> Val {
        let lane = self.float_ty();
        let operands = self.ctx_mut().shaped_like(ty, lane);
        let lhs = self.variable(operands, allowed);
        if self.since(15) && self.dice.chance(12) {
            // Both kinds of NaN or neither, since arithmetic may or may not quiet one.
            let classes = self.dice.below(256) << 2 | self.dice.pick(&[0, 3]);
            let classes = self.int(TypeId::I32, classes);
            return self.intrinsic("llvm.is.fpclass", &[operands], ty, &[lhs, classes]);
        }
        let rhs = self.right_operand(operands, allowed);
        self.fcmp(lhs, rhs, allowed)
    }

    fn conversion_to_float(&mut self, ty: TypeId, allowed: Risk) -> Val {
        let (other, width) = (self.dice.pick(&[TypeId::FLOAT, TypeId::DOUBLE]), self.width(ty));
        let (op, lane) = match self.dice.below(5) {
            0 | 1 if self.width(other) < width => (CastOp::FpExt, other),
            0 | 1 if self.width(other) > width => (CastOp::FpTrunc, other),
            2 => (CastOp::BitCast, self.ctx_mut().int_ty(width)),
            _ => (self.dice.pick(&[CastOp::SiToFp, CastOp::UiToFp]), self.int_ty()),
        };
        let from = self.ctx_mut().shaped_like(ty, lane);
        let source = self.variable(from, allowed);
        let result = self.cast(op, source, ty);
        self.gamble(result, allowed)
    }

    fn float_to_int(&mut self, from: TypeId, allowed: Risk) -> Val {
        let (x, width) = (self.variable(from, allowed), self.width(from));
        let is_bitcast = self.dice.chance(30);
        let lane = if is_bitcast { self.ctx_mut().int_ty(width) } else { self.int_ty() };
        let ty = self.ctx_mut().shaped_like(from, lane);
        if is_bitcast {
            return self.cast(CastOp::BitCast, x, ty);
        }
        if allowed > Risk::None {
            let op = self.dice.pick(&[CastOp::FpToSi, CastOp::FpToUi]);
            return self.cast(op, x, ty).risking(Risk::Poison);
        }
        let name = self.dice.pick(&["llvm.fptosi.sat", "llvm.fptoui.sat"]);
        self.intrinsic(name, &[ty, from], ty, &[x])
    }
}
