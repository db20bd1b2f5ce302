//! Turns loads and stores of arrays and structs in slots into those of their members.

use smallvec::SmallVec;

use crate::{
    builder::{Builder, Built},
    ir::*,
    passes::{
        edit::{byte_offset, rebuild},
        memory::slots::Slots,
        query::member_offset,
    },
    ssa::Replacements,
};

/// The most members, at all depths, of an aggregate that is unpacked.
const MAX_MEMBERS: u64 = 1024;

/// A scalar or vector inside an aggregate.
struct Leaf {
    ty: TypeId,
    path: SmallVec<[u32; 4]>,
    offset: u64,
}

/// Returns whether there was such an access.
pub(super) fn unpack(b: &mut Builder, slots: &Slots) -> Built<bool> {
    if slots.users.iter().all(|&(_, inst)| leaves_of(b, slots, inst).is_none()) {
        return Ok(false);
    }
    let mut replacements = Replacements::default();
    rebuild(b, |b, inst| {
        match (leaves_of(b, slots, inst), &b.body()[inst].kind) {
            (Some(leaves), &InstKind::Load { ptr, access }) => {
                replacements.replace(inst, load(b, b.body()[inst].ty, ptr, access.align, &leaves)?);
            }
            (Some(leaves), &InstKind::Store { value, ptr, access }) => {
                store(b, value, ptr, access.align, &leaves)?
            }
            _ => b.place(inst),
        }
        Ok(())
    })?;
    replacements.apply(b.body_mut());
    Ok(true)
}

fn leaves_of(b: &Builder, slots: &Slots, inst: InstId) -> Option<Vec<Leaf>> {
    let ctx = &b.module.ctx;
    let (ty, ptr, access) = match b.body()[inst].kind {
        InstKind::Load { ptr, access } => (b.body()[inst].ty, ptr, access),
        InstKind::Store { value, ptr, access } if !ctx.is_undef_or_poison(value) => {
            (b.type_of(value), ptr, access)
        }
        _ => return None,
    };
    let place = slots.private_place(ptr).filter(|_| ctx.is_aggregate(ty) && access.is_plain())?;
    let layout = Some(ctx.layout_of(ty)).filter(|layout| layout.fixed)?;
    slots.offset_within(place, layout.store_size)?;
    let (mut leaves, mut budget) = (Vec::new(), MAX_MEMBERS);
    flatten(ctx, Leaf { ty, path: SmallVec::new(), offset: 0 }, &mut leaves, &mut budget)?;
    Some(leaves)
}

fn flatten(ctx: &Context, whole: Leaf, leaves: &mut Vec<Leaf>, budget: &mut u64) -> Option<()> {
    if !ctx.is_aggregate(whole.ty) {
        leaves.push(whole);
        return Some(());
    }
    let count = ctx.member_count(whole.ty)?;
    *budget = budget.checked_sub(count)?;
    (0..count).try_for_each(|index| {
        let path = whole.path.iter().copied().chain([index as u32]).collect();
        let offset = whole.offset + member_offset(ctx, whole.ty, index);
        flatten(ctx, Leaf { ty: ctx.member(whole.ty, index)?, path, offset }, leaves, budget)
    })
}

fn load(b: &mut Builder, ty: TypeId, ptr: Value, align: Align, leaves: &[Leaf]) -> Built {
    let empty = b.ctx().poison(ty).into();
    leaves.iter().try_fold(empty, |aggregate, leaf| {
        let address = byte_offset(b, ptr, leaf.offset)?;
        let member = b.load_with(leaf.ty, address, Access::plain(align.at_offset(leaf.offset)))?;
        b.insert_value(aggregate, member, &leaf.path)
    })
}

fn store(b: &mut Builder, value: Value, ptr: Value, align: Align, leaves: &[Leaf]) -> Built<()> {
    let store_at = |b: &mut Builder, value, offset| {
        let address = byte_offset(b, ptr, offset)?;
        b.store_with(value, address, Access::plain(align.at_offset(offset))).map(drop)
    };
    // The store makes padding undef. Left as it was, it might be poison.
    let pad = |b: &mut Builder, start: u64, end: u64| {
        let ty = (start < end).then(|| b.ctx().array_ty(end - start, TypeId::I8));
        let undef = ty.map(|ty| b.ctx().undef(ty));
        undef.map_or(Ok(()), |undef| store_at(b, undef.into(), start))
    };
    let mut done = 0;
    for leaf in leaves {
        pad(b, done, leaf.offset)?;
        let member = match value.as_const().and_then(|c| constant_member(b.ctx(), c, leaf)) {
            Some(member) => member.into(),
            None => b.extract_value(value, &leaf.path)?,
        };
        store_at(b, member, leaf.offset)?;
        done = leaf.offset + b.module.ctx.layout_of(leaf.ty).store_size;
    }
    pad(b, done, b.module.ctx.layout_of(b.type_of(value)).store_size)
}

fn constant_member(ctx: &mut Context, aggregate: ConstId, leaf: &Leaf) -> Option<ConstId> {
    leaf.path.iter().try_fold(aggregate, |whole, &index| match &ctx[whole].kind {
        ConstKind::Aggregate(members) => Some(members[index as usize]),
        &ConstKind::Zero => {
            let ty = ctx.member(ctx[whole].ty, index.into())?;
            // The literal `null` need not be zero.
            (!matches!(ctx[ty], Type::Ptr(_))).then(|| ctx.zero(ty))
        }
        _ => None,
    })
}
