//! Edits of single constants, in code and in initializers.

use super::*;
use crate::reduce::profile::aggregate;

/// How many members of one aggregate are simplified one by one.
const MEMBERS: usize = 32;

/// Makes a simpler constant of the same type.
type Simpler = Box<dyn Fn(&mut Context) -> ConstId>;

pub fn simplify<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    for (id, global) in base.module.live_globals() {
        let initializer = global.as_variable().and_then(|variable| variable.initializer);
        for make in initializer.into_iter().flat_map(|value| simpler(base.ctx, value)) {
            edits.push(edit(move |draft| {
                let value = make(draft.ctx());
                globals::set_initializer(draft.module(), id, value);
            }));
        }
    }
    for (site, inst) in base.insts() {
        let callee = inst.kind.as_call().map(|call| call.callee);
        for (position, operand) in operands(&inst.kind).into_iter().enumerate() {
            let constant = operand.as_const().filter(|_| Some(operand) != callee);
            for make in constant.into_iter().flat_map(|value| simpler(base.ctx, value)) {
                edits.push(edit(move |draft| {
                    let value = make(draft.ctx());
                    draft.set_operand(site, position, value.into());
                }));
            }
        }
        if let InstKind::Switch { cases, .. } = &inst.kind {
            for (index, &(case, _)) in cases.iter().enumerate() {
                edits.extend(simpler(base.ctx, case).into_iter().map(|make| {
                    edit(move |draft| {
                        let value = make(draft.ctx());
                        if let InstKind::Switch { cases, .. } = &mut draft.inst(site).kind {
                            cases[index].0 = value;
                        }
                    })
                }));
            }
        }
    }
    edits
}

/// Smaller numbers to try in the place of `bits`, the smallest first.
pub fn smaller_numbers(bits: &ApInt) -> Vec<ApInt> {
    let width = bits.width();
    let mut numbers: Vec<ApInt> = [0, 1, -1, 2, 4].map(|n| ApInt::signed(width, n)).into();
    if bits.abs().to_u64().is_none_or(|number| number > 0xff) {
        // One bit often does, and the highest is the likeliest.
        let top = width - 1 - bits.leading_zeros().min(width - 1);
        numbers.push(ApInt::new(width, 1).shl(top));
        numbers.extend([bits.extract(0, 8).zext(width), bits.ashr(width / 4)]);
    } else if let Some(number) = bits.to_i64() {
        numbers
            .extend([number / 2, number - number.signum()].map(|n| ApInt::signed(width, n.into())));
    }
    numbers.retain(|number| number.abs().ucmp(&bits.abs()).is_le() && number != bits);
    numbers
}

fn simpler(ctx: &Context, constant: ConstId) -> Vec<Simpler> {
    let Const { ty, kind } = &ctx[constant];
    let ty = *ty;
    let mut found: Vec<Simpler> = Vec::new();
    match kind {
        ConstKind::Null | ConstKind::Zero => return found,
        _ if !is_plain_value(ctx, ty) => return found,
        ConstKind::Int(bits) => {
            let make =
                |bits: ApInt| Box::new(move |ctx: &mut Context| ctx.bits(ty, bits.clone())) as _;
            return smaller_numbers(bits).into_iter().map(make).collect();
        }
        _ => found.push(Box::new(move |ctx| ctx.zero(ty))),
    }
    let mut parts = Vec::new();
    kind.for_each_operand(|part| parts.push(part));
    if let ConstKind::Expr(expr) = kind {
        if ctx.int_width(ty).is_some() {
            found.push(Box::new(move |ctx| ctx.int(ty, 1)));
        }
        let mut inner = parts.clone();
        parts.iter().for_each(|&part| ctx[part].kind.for_each_operand(|part| inner.push(part)));
        for part in inner.into_iter().filter(|&part| ctx[part].ty == ty) {
            found.push(Box::new(move |_| part));
        }
        let kind = expr.kind.clone();
        found.push(Box::new(move |ctx| ctx.expr(ty, kind.clone(), Flags::empty())));
    }
    for (index, &part) in parts.iter().enumerate().take(MEMBERS) {
        for make in simpler(ctx, part) {
            found.push(Box::new(move |ctx| {
                let part = make(ctx);
                with_part(ctx, constant, index, part)
            }));
        }
    }
    found
}

fn with_part(ctx: &mut Context, constant: ConstId, index: usize, part: ConstId) -> ConstId {
    let Const { ty, mut kind } = ctx[constant].clone();
    match &mut kind {
        ConstKind::Aggregate(members) => {
            members[index] = part;
            return aggregate(ctx, ty, members.clone());
        }
        ConstKind::Splat(lane) => *lane = part,
        ConstKind::Expr(expr) => {
            let mut positions = 0..;
            expr.kind.for_each_operand_mut(|operand| {
                if positions.next() == Some(index) {
                    *operand = part.into();
                }
            });
        }
        _ => {}
    }
    ctx.constant(ty, kind)
}
