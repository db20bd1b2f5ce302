//! Edits of the type of an `alloca` or a variable, with the initializer to match.

use super::{memory::Object, *};
use crate::reduce::profile::aggregate;

/// The most members of one constant that are taken apart.
const MOST_MEMBERS: u64 = 1 << 16;

/// A change somewhere inside a type. A path through an array changes all of its elements.
#[derive(Clone)]
struct Reshape {
    path: Vec<u64>,
    change: Change,
}

#[derive(Clone, Copy)]
enum Change {
    /// Only this member stays, without what was around it.
    Member(u64),
    /// The members from `start` to `end` go.
    Drop { start: u64, end: u64 },
    /// An array of this many bytes takes its place.
    Bytes(u64),
    /// An integer of this many bits takes its place.
    Int(u32),
    /// A struct loses its name and its packing.
    Plain,
}

pub fn reshape<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut objects = Vec::new();
    for (site, inst) in base.insts() {
        if let InstKind::Alloca { allocated, .. } = inst.kind {
            objects.push((Object::Local(site.function, site.inst.into()), allocated));
        }
    }
    let variables = base.module.live_globals().filter(|(_, global)| global.as_variable().is_some());
    objects.extend(variables.map(|(id, global)| (Object::Variable(id), global.value_ty)));
    let mut edits = Vec::new();
    for (object, ty) in objects.into_iter().filter(|&(_, ty)| base.ctx.layout_of(ty).fixed) {
        let mut reshapes = Vec::new();
        list(base.ctx, ty, &mut Vec::new(), &mut reshapes);
        let apply = |reshape: Reshape| edit(move |draft| apply(base, draft, object, ty, &reshape));
        edits.extend(reshapes.into_iter().map(apply));
    }
    edits
}

fn list(ctx: &Context, ty: TypeId, path: &mut Vec<u64>, found: &mut Vec<Reshape>) {
    let size = ctx.layout_of(ty).alloc_size;
    let mut add = |change| found.push(Reshape { path: path.clone(), change });
    if path.is_empty() {
        [8, 16, 32, 64]
            .into_iter()
            .filter(|&n| u64::from(n) < size * 8)
            .for_each(|n| add(Change::Int(n)));
    }
    match size {
        1 | 2 | 4 | 8 => add(Change::Int(size as u32 * 8)),
        _ => add(Change::Bytes(size)),
    }
    let Some(count) = ctx.member_count(ty) else {
        let is_odd = ctx.int_width(ty).is_some_and(|width| width % 8 != 0);
        if is_odd {
            add(Change::Int(1));
        }
        return;
    };
    let is_struct = ctx.struct_body(ty).is_some();
    let each = 0..if count <= 16 { count } else { 1 };
    each.clone().for_each(|index| add(Change::Member(index)));
    let mut run = count.next_power_of_two() / 2;
    while run > 0 {
        add(Change::Drop { start: count - run, end: count });
        add(Change::Drop { start: 0, end: run });
        run /= 2;
    }
    each.skip(1).for_each(|index| add(Change::Drop { start: index, end: index + 1 }));
    if is_struct {
        add(Change::Plain);
    }
    for index in 0..if is_struct { count } else { 1 } {
        path.push(index);
        ctx.member(ty, index).into_iter().for_each(|member| list(ctx, member, path, found));
        path.pop();
    }
}

fn apply(base: &Base<'_>, draft: &mut Draft<'_>, object: Object, old: TypeId, reshape: &Reshape) {
    let Reshape { path, change } = reshape;
    let ty = reshape_type(draft.ctx(), old, path, *change);
    match object {
        Object::Local(function, value) => {
            let Some(inst) = value.as_inst() else { return };
            if let InstKind::Alloca { allocated, .. } =
                &mut draft.inst(Site { function, inst }).kind
            {
                *allocated = ty;
            }
        }
        Object::Variable(id) => {
            draft.module().globals[id].value_ty = ty;
            if let Some(value) = base.module.globals[id].as_variable().and_then(|v| v.initializer) {
                let value = reshape_constant(draft.ctx(), value, ty, path, *change);
                globals::set_initializer(draft.module(), id, value);
            }
        }
    }
    if let ([], Change::Member(first) | Change::Drop { start: 0, end: first }) =
        (&path[..], *change)
    {
        let field = base.ctx.layout_of(old).field_offsets.get(first as usize).copied();
        let distance = field.or(base.ctx.stride(old).map(|stride| stride * first)).unwrap_or(0);
        if distance > 0 {
            memory::shift(base, draft, object, distance as i64);
        }
    }
    let size = draft.ctx().layout_of(ty).alloc_size;
    memory::clamp_lengths(base, draft, object, size);
}

fn reshape_type(ctx: &mut Context, ty: TypeId, path: &[u64], change: Change) -> TypeId {
    let mut body = ctx.struct_body(ty).map(|body| (body.fields.to_vec(), body.packed));
    let (mut len, mut element) =
        (ctx.member_count(ty).unwrap_or(0), ctx.member(ty, 0).unwrap_or(ty));
    match (path.split_first(), change) {
        (Some((&index, path)), _) => {
            let member =
                body.as_mut().map_or(&mut element, |(fields, _)| &mut fields[index as usize]);
            *member = reshape_type(ctx, *member, path, change);
        }
        (None, Change::Member(index)) => return ctx.member(ty, index).unwrap_or(ty),
        (None, Change::Bytes(size)) => return ctx.array_ty(size, TypeId::I8),
        (None, Change::Int(width)) => return ctx.int_ty(width),
        (None, Change::Plain) => {
            let is_named = matches!(ctx[ty], Type::Named(_));
            body.iter_mut().for_each(|(_, packed)| *packed &= is_named);
        }
        (None, Change::Drop { start, end }) => {
            len -= end - start;
            body.iter_mut().for_each(|(fields, _)| _ = fields.drain(start as usize..end as usize));
        }
    }
    match body {
        Some((fields, packed)) => ctx.struct_ty(&fields, packed),
        None if ctx.lanes(ty).is_some() && !ctx.is_aggregate(element) && len > 0 => {
            ctx.vector_ty(len as u32, element)
        }
        None => ctx.array_ty(len, element),
    }
}

/// The members of an aggregate or vector constant.
pub fn members(ctx: &mut Context, constant: ConstId) -> Option<Vec<ConstId>> {
    let Const { ty, kind } = ctx[constant].clone();
    let count = ctx.member_count(ty).filter(|&count| count <= MOST_MEMBERS)?;
    match kind {
        ConstKind::Aggregate(members) => Some(members.into()),
        ConstKind::Bytes(bytes) => {
            Some(bytes.iter().map(|&b| ctx.int(TypeId::I8, b.into())).collect())
        }
        ConstKind::Splat(lane) => Some(vec![lane; count as usize]),
        _ => None,
    }
}

/// The constant of type `ty` that is most like `constant`, where the two have no common shape.
pub fn converted(ctx: &mut Context, constant: ConstId, ty: TypeId) -> ConstId {
    let is_number = matches!(ctx[ty], Type::Int(_) | Type::Float(_));
    match ctx[constant].kind.clone() {
        _ if ctx[constant].ty == ty => constant,
        kind @ (ConstKind::Undef | ConstKind::Poison) => ctx.constant(ty, kind),
        ConstKind::Int(bits) | ConstKind::Float(bits) if is_number => {
            let width = ctx.layout_of(ty).bits as u32;
            ctx.bits(ty, bits.sext(width))
        }
        // Zeros would hide bytes that are misplaced.
        ConstKind::Expr(_) | ConstKind::Global(_) if is_number => ctx.int(ty, 1),
        _ => ctx.zero(ty),
    }
}

/// `constant` under the change that gave `ty`.
fn reshape_constant(
    ctx: &mut Context,
    constant: ConstId,
    ty: TypeId,
    path: &[u64],
    change: Change,
) -> ConstId {
    let Some(mut members) = members(ctx, constant) else { return converted(ctx, constant, ty) };
    match (path.split_first(), change) {
        (Some((&changed, path)), _) => {
            let is_struct = ctx.struct_body(ty).is_some();
            for (index, member) in (0..).zip(&mut members) {
                if let Some(ty) = ctx.member(ty, index).filter(|_| !is_struct || index == changed) {
                    *member = reshape_constant(ctx, *member, ty, path, change);
                }
            }
        }
        (None, Change::Member(index)) => return members[index as usize],
        (None, Change::Bytes(_) | Change::Int(_)) => return ctx.zero(ty),
        (None, Change::Drop { start, end }) => _ = members.drain(start as usize..end as usize),
        (None, Change::Plain) => {}
    }
    aggregate(ctx, ty, members.into())
}
