//! Edits that put something simpler in the place of an instruction or an operand.

use miscomp_core::analysis::{Cfg, Dominators};
use miscomp_interp::Lane;

use super::*;
use crate::reduce::{
    profile::{constant_of, scalar_of},
    program::oddity,
    sweep::has_effect,
};

/// How many earlier values are tried in the place of one.
const SUBSTITUTES: usize = 4;

/// Replaces an instruction by the constant that it first gave, or by zero.
pub fn fold_one(base: &Base<'_>, draft: &mut Draft<'_>, site: Site) {
    match base.profile.seen(site).filter(|seen| !seen.first.is_empty()) {
        Some(seen) => {
            let ty = draft.inst(site).ty;
            let value = constant_of(draft.module(), ty, &mut seen.first.iter().map(scalar_of));
            draft.replace(site, value.into());
        }
        None => draft.remove(site),
    }
}

fn fold_each<'a>(base: &'a Base<'a>, wanted: impl Fn(Site, &Inst) -> bool) -> Vec<Edit<'a>> {
    let sites =
        base.insts().filter(|&(site, inst)| !inst.kind.is_terminator() && wanted(site, inst));
    sites.map(|(site, _)| edit(move |draft| fold_one(base, draft, site))).collect()
}

/// Removes stores, calls and the like.
pub fn drop_effects<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    fold_each(base, |_, inst| has_effect(&base.module.globals, base.ctx, inst))
}

/// Turns computed values into constants.
pub fn fold<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let is_local = |lane: &Lane| scalar_of(lane).is_none();
    fold_each(base, |site, inst| {
        // No constant points to a local, and an access through null would spoil a whole window.
        let seen = base.profile.seen(site);
        let is_address = seen.is_some_and(|seen| seen.first.iter().any(is_local))
            || (seen.is_some() && matches!(inst.kind, InstKind::Gep { .. }));
        inst.ty != TypeId::VOID && !is_address
    })
}

/// Replaces an instruction by its one computed operand of the same type.
pub fn bypass<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    for (site, inst) in base.insts() {
        let keeps_address = match &inst.kind {
            InstKind::Gep { indices, .. } => {
                indices.iter().all(|&index| base.ctx.as_int(index).is_some_and(ApInt::is_zero))
            }
            _ => base.ctx.space_of(inst.ty).is_none(),
        };
        let mut alike = operands(&inst.kind);
        alike.retain(|&value| base.type_of(site, value) == inst.ty);
        if alike.len() > 1 {
            alike.retain(|value| value.as_const().is_none());
        }
        let is_simple = !matches!(inst.kind, InstKind::Phi(_)) && !inst.kind.is_terminator();
        if let (&[value], true) = (&alike[..], is_simple && keeps_address) {
            edits.push(edit(move |draft| draft.replace(site, value)));
        }
    }
    edits
}

/// Calls `visit` for each instruction that can run, the last first, with the values that it could
/// use, the nearest first.
fn with_earlier_values<'a>(
    base: &'a Base<'a>,
    mut visit: impl FnMut(Site, &'a Inst, &mut dyn Iterator<Item = Value>),
) {
    for function in base.module.definitions() {
        let body = &base.module.bodies[function];
        let cfg = Cfg::new(body);
        let dominators = Dominators::new(&cfg);
        for &block in cfg.rpo().iter().rev() {
            for (place, &inst) in body[block].insts.iter().enumerate().rev() {
                let above = std::iter::successors(dominators.idom(block), |&b| dominators.idom(b));
                let earlier = (body[block].insts[..place].iter().rev())
                    .chain(above.flat_map(|block| body[block].insts.iter().rev()))
                    .map(|&inst| Value::Inst(inst));
                let params = (0..body.params.len() as u32).map(Value::Param);
                visit(Site { function, inst }, &body[inst], &mut earlier.take(256).chain(params));
            }
        }
    }
}

/// Replaces a load by an earlier value that was the same, which is mostly the one that was stored.
pub fn forward_equal_values<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    with_earlier_values(base, |site, inst, earlier| {
        let InstKind::Load { ptr, .. } = inst.kind else { return };
        let body = &base.module.bodies[site.function];
        let address = |value: Value| base.profile.steady(Site { inst: value.as_inst()?, ..site });
        let stored = earlier.filter_map(Value::as_inst).find_map(|store| match body[store].kind {
            InstKind::Store { value, ptr: to, .. } => (to == ptr
                || (address(to).is_some() && address(to) == address(ptr)))
            .then_some(value),
            _ => None,
        });
        let first = |inst| base.profile.seen(Site { inst, ..site }).map(|seen| &seen.first);
        if let Some(value) = stored.filter(|&value| base.type_of(site, value) == inst.ty)
            && value.as_inst().is_none_or(|stored| first(stored) == first(site.inst))
        {
            edits.push(edit(move |draft| draft.replace(site, value)));
        }
    });
    edits
}

/// Replaces an instruction by an operand, an earlier value, zero or one.
pub fn substitute<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    with_earlier_values(base, |site, inst, earlier| {
        if inst.kind.is_terminator() || !is_plain_value(base.ctx, inst.ty) {
            return;
        }
        let fits =
            |&value: &Value| value != site.inst.into() && base.type_of(site, value) == inst.ty;
        let mut values = operands(&inst.kind);
        values.retain(fits);
        values.truncate(SUBSTITUTES);
        let others: Vec<_> = earlier.filter(fits).filter(|value| !values.contains(value)).collect();
        let (near, far) = others.split_at(others.len().min(SUBSTITUTES));
        values.extend(near.iter().chain(far.last()));
        edits.extend(values.into_iter().map(|value| edit(move |draft| draft.replace(site, value))));
        edits.push(edit(move |draft| draft.remove(site)));
        if base.ctx.int_width(inst.ty).is_some() {
            edits.push(edit(move |draft| {
                let one = draft.ctx().int(inst.ty, 1);
                draft.replace(site, one.into());
            }));
        }
    });
    edits
}

/// Replaces one use of a value by zero, a parameter, or an operand of that value.
pub fn simplify_operands<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    for (site, inst) in base.insts() {
        let body = &base.module.bodies[site.function];
        for (position, operand) in operands(&inst.kind).into_iter().enumerate() {
            let ty = base.type_of(site, operand);
            if operand.as_const().is_some() || !is_plain_value(base.ctx, ty) {
                continue;
            }
            edits.push(edit(move |draft| {
                let zero = draft.ctx().zero(ty);
                draft.set_operand(site, position, zero.into());
            }));
            let Some(source) = operand.as_inst() else { continue };
            let params = (0..body.params.len() as u32).map(Value::Param);
            let others = operands(&body[source].kind).into_iter().chain(params);
            for value in others.filter(|&value| base.type_of(site, value) == ty).take(SUBSTITUTES) {
                edits.push(edit(move |draft| draft.set_operand(site, position, value)));
            }
        }
    }
    edits
}

/// Prefers `add` and `icmp eq` where any operation would do, so that the others stand out.
pub fn simplify_operations<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let plain = |(site, inst): (Site, &Inst)| {
        let kind = match inst.kind {
            InstKind::Binary { op, lhs, rhs } if !op.is_float() && op != BinaryOp::Add => {
                InstKind::Binary { op: BinaryOp::Add, lhs, rhs }
            }
            InstKind::ICmp { predicate, lhs, rhs } if predicate != IntPredicate::Eq => {
                InstKind::ICmp { predicate: IntPredicate::Eq, lhs, rhs }
            }
            _ => return None,
        };
        Some(edit(move |draft| draft.rewrite(site, kind.clone())))
    };
    base.insts().filter_map(plain).collect()
}

/// The sum of zero and `value`, or of two zeros.
fn plain_sum(ctx: &mut Context, ty: TypeId, value: Option<Value>) -> InstKind {
    let op = if ctx.int_width(ty).is_some() { BinaryOp::Add } else { BinaryOp::FAdd };
    let zero = ctx.zero(ty).into();
    InstKind::Binary { op, lhs: value.unwrap_or(zero), rhs: zero }
}

fn is_number(ctx: &Context, ty: TypeId) -> bool {
    ctx.int_width(ty).is_some() || ctx.float_kind(ty).is_some()
}

/// The odd instructions, each with its operands that are computed numbers.
fn oddities<'a>(base: &'a Base<'a>) -> impl Iterator<Item = (Site, &'a Inst, Vec<Value>)> {
    base.insts().filter(|(_, inst)| oddity(base.module, &inst.kind) > 0).map(|(site, inst)| {
        let mut numbers = operands(&inst.kind);
        numbers
            .retain(|&it| it.as_const().is_none() && is_number(base.ctx, base.type_of(site, it)));
        (site, inst, numbers)
    })
}

/// Puts a sum where a bug only needs some instruction to define a value.
pub fn simplify_definitions<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    for (site, inst, numbers) in oddities(base).filter(|it| is_number(base.ctx, it.1.ty)) {
        let alike = numbers.into_iter().filter(|&it| base.type_of(site, it) == inst.ty);
        edits.extend([None].into_iter().chain(alike.map(Some)).map(|value| {
            edit(move |draft| {
                let sum = plain_sum(draft.ctx(), inst.ty, value);
                draft.rewrite(site, sum);
            })
        }));
    }
    edits
}

/// Returns a sum where a bug only needs some instruction to use a value.
pub fn simplify_uses<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    for (site, _, numbers) in oddities(base) {
        edits.extend(numbers.into_iter().map(|value| {
            edit(move |draft| {
                let ty = base.type_of(site, value);
                *draft.inst(site) = Inst::new(plain_sum(draft.ctx(), ty, Some(value)), ty);
                control::return_after(draft, site);
            })
        }));
    }
    edits
}
