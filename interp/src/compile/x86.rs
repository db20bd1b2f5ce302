//! The integer vector intrinsics of x86, in terms of operations on their lanes.

use miscomp_core::ir::{Flags, IntPredicate, TypeId};

use super::{Compiler, Lowered};
use crate::{
    code::{LaneAccess, Op, Operand, Reg},
    semantics::{Pure, int::IntOp},
    shape::Kind,
};

impl Compiler<'_, '_> {
    /// `name` is such as `sse2.psrl.w`.
    pub(super) fn x86_intrinsic(
        &mut self,
        name: &str,
        args: &[Operand],
        result: &Operand,
    ) -> Lowered<bool> {
        let mut parts = name.split('.').skip(1);
        let (Some(mnemonic), [a, b]) = (parts.next(), args) else { return Ok(false) };
        let saturates = parts.next() == Some("sw");
        let is_int = |operand: &Operand| {
            operand.width() > 0 && operand.shape.fields.iter().all(|field| field.kind == Kind::Int)
        };
        let (width, lanes) = (result.width(), result.shape.fields.len());
        if ![a, b, result].into_iter().all(is_int)
            || !result.shape.size.is_multiple_of(16)
            || a.shape.size != result.shape.size
        {
            return Ok(false);
        }
        let shift = match mnemonic.get(..4) {
            Some("psll") => Some(IntOp::Shl),
            Some("psrl") => Some(IntOp::LShr),
            Some("psra") => Some(IntOp::AShr),
            _ => None,
        };
        let (alike, same) = (a.shape == b.shape, a.shape == result.shape);
        let (halved, doubled) = (a.width() * 2 == width, a.width() == width * 2);
        // Horizontal operations work within each 128 bits: half from `a`, then half from `b`.
        let group = 128 / width as usize;
        let half_of = |lane: usize| {
            (if lane % group < group / 2 { a } else { b }, lane / group, lane % (group / 2))
        };
        for lane in 0..lanes {
            let value = match (shift, mnemonic) {
                (Some(op), _) if same => {
                    let (count, count_width) = match &mnemonic[4..] {
                        "v" if alike => (b.lane(lane), width),
                        "i" => (b.reg, b.width()),
                        "" if b.shape.size == 16 => (self.low_quadword(b)?, 64),
                        _ => return Ok(false),
                    };
                    self.total_shift(op, a.lane(lane), width, count, count_width)?
                }
                (_, "pavg") if alike && same => {
                    let sum = self.widened(
                        IntOp::Add,
                        [(a.lane(lane), false), (b.lane(lane), false)],
                        width,
                    )?;
                    let one = self.int(2 * width, 1)?;
                    let rounded = self.arithmetic(IntOp::Add, &[sum, one], 2 * width)?;
                    self.bits_from(rounded, 1, width)?
                }
                (_, "pmulh" | "pmulhu") if alike && same => {
                    let signed = mnemonic == "pmulh";
                    let product = self.widened(
                        IntOp::Mul,
                        [(a.lane(lane), signed), (b.lane(lane), signed)],
                        width,
                    )?;
                    self.bits_from(product, width, width)?
                }
                (_, "psign") if alike && same => {
                    let (value, sign, zero) = (a.lane(lane), b.lane(lane), self.int(width, 0)?);
                    let negated = self.arithmetic(IntOp::Sub, &[zero, value], width)?;
                    let signed = self.choose(
                        IntPredicate::Slt,
                        [sign, zero],
                        width,
                        [value, negated],
                        width,
                    )?;
                    self.choose(IntPredicate::Eq, [sign, zero], width, [signed, zero], width)?
                }
                (_, "pshuf") if alike && same && width == 8 => {
                    self.shuffled_byte(a, b.lane(lane), lane)?
                }
                (_, "phadd" | "phsub") if alike && same => {
                    let op = match (mnemonic, saturates) {
                        ("phadd", true) => IntOp::SAddSat,
                        ("phadd", false) => IntOp::Add,
                        (_, true) => IntOp::SSubSat,
                        (_, false) => IntOp::Sub,
                    };
                    let (source, block, pair) = half_of(lane);
                    let first = block * group + 2 * pair;
                    self.arithmetic(op, &[source.lane(first), source.lane(first + 1)], width)?
                }
                (_, "pmadd" | "pmaddw" | "pmaddubs") if alike && halved => {
                    let words = a.width() == 16;
                    let mut product = |at| {
                        self.widened(
                            IntOp::Mul,
                            [(a.lane(at), words), (b.lane(at), true)],
                            a.width(),
                        )
                    };
                    let products = [product(2 * lane)?, product(2 * lane + 1)?];
                    self.arithmetic(
                        if words { IntOp::Add } else { IntOp::SAddSat },
                        &products,
                        width,
                    )?
                }
                (_, "packsswb" | "packssdw" | "packuswb" | "packusdw") if alike && doubled => {
                    let (source, block, index) = half_of(lane);
                    let (low, high) = if mnemonic.starts_with("packs") {
                        (-1 << (width - 1), (1 << (width - 1)) - 1)
                    } else {
                        (0, (1 << width) - 1)
                    };
                    let (low, high) = (self.int(2 * width, low)?, self.int(2 * width, high)?);
                    let raised = self.arithmetic(
                        IntOp::SMax,
                        &[source.lane(block * group / 2 + index), low],
                        2 * width,
                    )?;
                    let clamped = self.arithmetic(IntOp::SMin, &[raised, high], 2 * width)?;
                    self.bits_from(clamped, 0, width)?
                }
                _ => return Ok(false),
            };
            self.copy(result.lane(lane), value, 1);
        }
        Ok(true)
    }

    /// The low 64 bits of a vector as one integer.
    fn low_quadword(&mut self, vector: &Operand) -> Lowered<Reg> {
        let (width, mut joined) = (vector.width(), self.int(64, 0)?);
        for lane in 0..64 / width {
            let placed = [
                self.value(Pure::ZExt, &[vector.lane(lane as usize)], width, 64)?,
                self.int(64, (lane * width).into())?,
            ];
            let shifted = self.arithmetic(IntOp::Shl, &placed, 64)?;
            joined = self.arithmetic(IntOp::Or, &[joined, shifted], 64)?;
        }
        Ok(joined)
    }

    /// A shift that is defined for every count.
    fn total_shift(
        &mut self,
        op: IntOp,
        value: Reg,
        width: u32,
        count: Reg,
        count_width: u32,
    ) -> Lowered<Reg> {
        let last = self.int(count_width, (width - 1).into())?;
        let clamped = self.arithmetic(IntOp::UMin, &[count, last], count_width)?;
        let amount = self.value(Pure::ZExt, &[clamped], count_width, width)?;
        let shifted = self.arithmetic(op, &[value, amount], width)?;
        let zero = self.int(width, 0)?;
        self.choose(
            IntPredicate::Ugt,
            [count, last],
            count_width,
            [shifted, if op == IntOp::AShr { shifted } else { zero }],
            width,
        )
    }

    /// `op` at twice the width, on operands that are each signed or not.
    fn widened(&mut self, op: IntOp, operands: [(Reg, bool); 2], width: u32) -> Lowered<Reg> {
        let mut extend = |(reg, signed)| {
            self.value(if signed { Pure::SExt } else { Pure::ZExt }, &[reg], width, 2 * width)
        };
        let wide = [extend(operands[0])?, extend(operands[1])?];
        self.arithmetic(op, &wide, 2 * width)
    }

    /// The `width` bits from `start` of an integer twice as wide.
    fn bits_from(&mut self, wide: Reg, start: u32, width: u32) -> Lowered<Reg> {
        let start = self.int(2 * width, start.into())?;
        let shifted = self.arithmetic(IntOp::LShr, &[wide, start], 2 * width)?;
        self.value(Pure::Trunc, &[shifted], 2 * width, width)
    }

    fn shuffled_byte(&mut self, bytes: &Operand, selector: Reg, lane: usize) -> Lowered<Reg> {
        let (low, block, zero) =
            (self.int(8, 15)?, self.int(8, (lane & !15) as i128)?, self.int(8, 0)?);
        let within = self.arithmetic(IntOp::And, &[selector, low], 8)?;
        let index = Operand { reg: self.temporary(8)?, shape: self.program.shape(TypeId::I8)? };
        self.calc(index.reg, Pure::Int(IntOp::Or), Flags::empty(), &[within, block], 8, 8);
        let picked = self.temporary(8)?;
        self.emit(Op::Lane(Box::new(LaneAccess {
            vector: bytes.clone(),
            lane: picked,
            index,
            insert: false,
        })));
        self.choose(IntPredicate::Slt, [selector, zero], 8, [picked, zero], 8)
    }
}
