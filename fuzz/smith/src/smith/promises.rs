//! Promises at their very edge: the flags and ranges that a run on the hints shows to hold.

use miscomp_core::ir::*;
use miscomp_interp::{Input, Lane, Scalar, Side, Step, trace_each};

use super::Smith;
use crate::families::accepted_flags;

const MAX_STEPS: u64 = 5_000;

/// What the runs have shown of an integer of up to 64 bits.
#[derive(Clone, Copy, Default)]
struct Evidence {
    latest: Option<u64>,
    broken: Flags,
    /// The least and the greatest value, taken as signed.
    range: Option<(i128, i128)>,
}

fn signed(bits: u64, width: u32) -> i128 {
    ((bits << (64 - width)) as i64 >> (64 - width)).into()
}

/// The flags that would not make an operation on `a` and `b`, of `width` bits, poison.
fn holding(kind: &InstKind, (a, b): (u64, u64), width: u32, result_width: u32) -> Flags {
    let (x, y) = (signed(a, width), signed(b, width));
    let (a, b) = (i128::from(a), i128::from(b));
    let when = |holds: bool, flag: Flags| if holds { flag } else { Flags::empty() };
    let wraps = |unsigned: Option<i128>, signed: Option<i128>| {
        let half = 1i128 << (result_width - 1);
        when(unsigned.is_some_and(|it| (0..2 * half).contains(&it)), Flags::NUW)
            | when(signed.is_some_and(|it| (-half..half).contains(&it)), Flags::NSW)
    };
    let power = 1i128 << b.min(64);
    match *kind {
        InstKind::Binary { op, .. } => match op {
            BinaryOp::Add => wraps(Some(a + b), Some(x + y)),
            BinaryOp::Sub => wraps(Some(a - b), Some(x - y)),
            BinaryOp::Mul => wraps(a.checked_mul(b), x.checked_mul(y)),
            BinaryOp::Shl => wraps(a.checked_mul(power), x.checked_mul(power)),
            BinaryOp::LShr | BinaryOp::AShr => when(a % power == 0, Flags::EXACT),
            BinaryOp::UDiv => when(a.checked_rem(b) == Some(0), Flags::EXACT),
            BinaryOp::SDiv => when(x.checked_rem(y) == Some(0), Flags::EXACT),
            _ => when(a & b == 0, Flags::DISJOINT),
        },
        InstKind::Cast { .. } => wraps(Some(a), Some(x)) | when(x >= 0, Flags::NNEG),
        _ => when((x < 0) == (y < 0), Flags::SAMESIGN),
    }
}

impl Smith<'_> {
    /// Adds to the entry some of the promises that all of `hints` keep.
    pub(super) fn promise(&mut self, hints: &[Input]) {
        let mut evidence: SecondaryMap<InstId, Evidence> = SecondaryMap::new();
        let side = Side { module: &self.shop.module, target: self.target };
        let mut observe = |hint: &Input, step: Step| self.witness(&step, hint, &mut evidence);
        if trace_each(side, self.release, self.frame.function, hints, MAX_STEPS, &mut observe)
            .is_err()
        {
            return;
        }
        let eagerness = self.dice.pick(&[30, 60, 100]);
        for inst in self.body().insts.keys() {
            let (Inst { kind, ty, metadata, .. }, seen) = (&self.body()[inst], evidence[inst]);
            let val = self.val(inst, *ty);
            let flags = accepted_flags(kind, self.release) - Flags::FAST - seen.broken;
            let is_plain_load = matches!(kind, InstKind::Load { .. }) && metadata.is_empty();
            if !self.is_int(val.ty) || !self.dice.chance(eagerness) {
                continue;
            }
            self.flag(val, flags);
            if let Some((least, greatest)) = seen
                .range
                .filter(|_| is_plain_load && self.width(val.ty) <= 64 && self.dice.chance(30))
            {
                let bounds = [least, greatest + 1].map(|bound| self.ctx_mut().int(val.ty, bound));
                if bounds[0] != bounds[1] {
                    self.annotate(val, "range", &bounds);
                }
            }
        }
    }

    fn witness(&self, step: &Step, hint: &Input, evidence: &mut SecondaryMap<InstId, Evidence>) {
        let (ctx, body, inst) = (self.ctx(), self.body(), step.site.inst);
        if step.site.function != self.frame.function || !self.is_int(body[inst].ty) {
            return;
        }
        let (mut operands, mut width) = (smallvec::SmallVec::<[Option<u64>; 2]>::new(), 0);
        body[inst].kind.for_each_operand(|operand| {
            width = ctx.int_width(body.type_of(ctx, operand)).unwrap_or(u32::MAX);
            operands.push(match operand {
                _ if width > 64 => None,
                Value::Inst(def) => evidence[def].latest,
                Value::Param(index) => match &hint.args[index as usize][..] {
                    [Scalar::Bits(bits)] => bits.sext(width).to_u64(),
                    _ => None,
                },
                constant => ctx.as_int(constant).and_then(ApInt::to_u64),
            });
        });
        let (result_width, seen) = (self.width(body[inst].ty), &mut evidence[inst]);
        seen.broken |= match operands[..] {
            [Some(a)] if result_width <= 64 => {
                !holding(&body[inst].kind, (a, 0), width, result_width)
            }
            [Some(a), Some(b)] if result_width <= 64 => {
                !holding(&body[inst].kind, (a, b), width, result_width)
            }
            _ => Flags::all(),
        };
        seen.latest = match step.result {
            [Lane::Bits { bits, unknown }] if unknown.is_zero() && result_width <= 64 => {
                bits.to_u64()
            }
            _ => None,
        };
        let full = (i64::MIN.into(), i64::MAX.into());
        let (low, high) =
            seen.latest.map(|it| signed(it, result_width)).map_or(full, |it| (it, it));
        seen.range = Some(
            seen.range
                .map_or((low, high), |(least, greatest)| (least.min(low), greatest.max(high))),
        );
    }
}
