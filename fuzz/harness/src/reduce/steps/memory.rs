//! Edits of pointers and accesses.

use miscomp_interp::{Lane, Scalar};
use rustc_hash::FxHashMap;

use super::*;
use crate::reduce::profile::scalar_of;

/// Removes an `alloca` or a variable together with all that is done through it.
pub fn drop_objects<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut users = FxHashMap::<(GlobalId, InstId), Vec<Site>>::default();
    let mut by_variable = SecondaryMap::<GlobalId, Vec<Site>>::new();
    let mut objects = Vec::new();
    for (site, inst) in base.insts() {
        if matches!(inst.kind, InstKind::Alloca { .. }) {
            objects.push(vec![site]);
        }
        inst.kind.for_each_operand(|operand| match operand {
            Value::Inst(used) => users.entry((site.function, used)).or_default().push(site),
            Value::Const(constant) => base.ctx.for_each_global_in(constant, &mut |global| {
                by_variable[global].extend(base.module.globals[global].as_variable().map(|_| site));
            }),
            Value::Param(_) | Value::Metadata(_) => {}
        });
    }
    objects.extend(by_variable.values().filter(|sites| !sites.is_empty()).cloned());
    let users = std::rc::Rc::new(users);
    let drop_object = |start: Vec<Site>| {
        let users = users.clone();
        edit(move |draft| {
            let (mut pending, mut seen) = (start.clone(), rustc_hash::FxHashSet::default());
            while let Some(site) = pending.pop() {
                let inst = &base.module.bodies[site.function][site.inst];
                if !seen.insert(site) || inst.kind.is_terminator() {
                    continue;
                }
                let is_address = base.ctx.space_of(inst.ty).is_some();
                if is_address && !matches!(inst.kind, InstKind::Load { .. }) {
                    pending.extend(users.get(&(site.function, site.inst)).into_iter().flatten());
                }
                values::fold_one(base, draft, site);
            }
        })
    };
    objects.into_iter().map(drop_object).collect()
}

/// Computes a pointer that always pointed to one place straight from its object.
pub fn anchor_pointers<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let pointee = |site| match base.profile.steady(site)? {
        [lane @ Lane::Pointer { address, object: Some(object) }] => {
            Some((lane, address.wrapping_sub(object.offset as u64), object.offset))
        }
        _ => None,
    };
    let is_alloca = |inst: &Inst| matches!(inst.kind, InstKind::Alloca { .. });
    let locals: FxHashMap<_, InstId> = (base.insts().filter(|(_, inst)| is_alloca(inst)))
        .filter_map(|(site, inst)| Some(((site.function, inst.ty, pointee(site)?.1), site.inst)))
        .collect();
    let anchor = |(site, inst): (Site, &'a Inst)| {
        let (lane, start, offset) = pointee(site).filter(|_| !is_alloca(inst))?;
        if inst.kind.is_terminator() || !matches!(base.ctx[inst.ty], Type::Ptr(_)) {
            return None;
        }
        let (root, offset) = match scalar_of(lane) {
            Some(Scalar::Global { name, .. }) => (Err(base.module.find(&name)?), offset),
            Some(Scalar::Buffer { index, .. }) if Some(site.function) == base.program.entry => {
                let mut args = (0..).zip(&base.program.input.args);
                args.find_map(|(param, scalars)| match scalars[..] {
                    [Scalar::Buffer { index: other, offset: from }] if other == index => {
                        Some((Ok(Value::Param(param)), offset.wrapping_sub(from)))
                    }
                    _ => None,
                })?
            }
            _ => (Ok(locals.get(&(site.function, inst.ty, start)).copied()?.into()), offset),
        };
        let fits = match root {
            Ok(value) => base.type_of(site, value) == inst.ty,
            Err(global) => base.ctx.space_of(inst.ty) == Some(base.module.globals[global].space),
        };
        fits.then(|| {
            edit(move |draft| {
                let root = root.unwrap_or_else(|global| draft.module().address_of(global).into());
                point_at(draft, site, root, offset);
            })
        })
    };
    base.insts().filter_map(anchor).collect()
}

/// Makes an instruction give `root` plus so many bytes.
fn point_at(draft: &mut Draft<'_>, site: Site, root: Value, offset: i64) {
    if offset == 0 {
        return draft.replace(site, root);
    }
    let ty = draft.inst(site).ty;
    let kind = byte_gep(draft.ctx(), ty, root, offset);
    match &mut draft.inst(site).kind {
        old @ InstKind::Gep { .. } => *old = kind,
        _ => draft.rewrite(site, kind),
    }
}

fn byte_gep(ctx: &mut Context, pointer: TypeId, base: Value, offset: i64) -> InstKind {
    let space = ctx.space_of(pointer).unwrap_or_default();
    let ty = ctx.int_ty(ctx.layout().pointer(space).index_width);
    let indices = [ctx.int(ty, offset.into()).into()].into_iter().collect();
    InstKind::Gep { source: TypeId::I8, base, indices }
}

/// The base and the distance in bytes of a `getelementptr` with constant indices.
fn constant_offset(ctx: &Context, kind: &InstKind) -> Option<(Value, i64)> {
    let InstKind::Gep { source, base, indices } = kind else { return None };
    let mut numbers = indices.iter().map(|&index| ctx.as_int(index)?.to_i64());
    let layout = Some(ctx.layout_of(*source)).filter(|layout| layout.fixed)?;
    let mut offset = numbers.next().unwrap_or(Some(0))?.checked_mul(layout.alloc_size as i64)?;
    let mut ty = *source;
    for index in numbers {
        let index = index?;
        offset = offset.checked_add(match ctx.stride(ty) {
            Some(stride) => index.checked_mul(stride as i64)?,
            None => *ctx.layout_of(ty).field_offsets.get(index as usize)? as i64,
        })?;
        ty = ctx.member(ty, index as u64)?;
    }
    Some((*base, offset))
}

/// Follows constant offsets back to the pointer that they start from.
fn root_of(base: &Base<'_>, function: GlobalId, pointer: Value) -> (Value, i64) {
    let (mut root, mut offset) = (pointer, 0i64);
    // Unreachable code may define a pointer by itself.
    for _ in 0..64 {
        let kind = match root {
            Value::Inst(inst) => &base.module.bodies[function][inst].kind,
            Value::Const(constant) => match &base.ctx[constant].kind {
                ConstKind::Expr(expr) => &expr.kind,
                _ => break,
            },
            Value::Param(_) | Value::Metadata(_) => break,
        };
        let Some((inner, more)) = constant_offset(base.ctx, kind) else { break };
        (root, offset) = (inner, offset.wrapping_add(more));
    }
    (root, offset)
}

/// The instructions that are a constant distance from some other pointer.
fn offset_pointers<'a>(base: &'a Base<'a>) -> impl Iterator<Item = (Site, Value, i64)> {
    base.insts().filter_map(|(site, inst)| {
        constant_offset(base.ctx, &inst.kind)?;
        let (root, offset) = root_of(base, site.function, site.inst.into());
        Some((site, root, offset))
    })
}

/// Spells constant indices as one offset in bytes.
pub fn flatten_offsets<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let flatten = |(site, root, offset)| edit(move |draft| point_at(draft, site, root, offset));
    offset_pointers(base).map(flatten).collect()
}

/// Moves all that lies `distance` or more into an object that far towards its start.
pub fn shift(base: &Base<'_>, draft: &mut Draft<'_>, object: Object, distance: i64) {
    for (site, root, offset) in offset_pointers(base) {
        if object.is(base, site.function, root) && offset >= distance {
            point_at(draft, site, root, offset - distance);
        }
    }
    if let Object::Variable(variable) = object {
        globals::map_constants(draft.module(), &mut |ctx, constant| {
            let ConstKind::Expr(expr) = &ctx[constant].kind else { return None };
            let (root, offset) = constant_offset(ctx, &expr.kind)?;
            if ctx.as_global(root) != Some(variable) || offset < distance {
                return None;
            }
            let gep = byte_gep(ctx, ctx[constant].ty, root, offset - distance);
            let moved = ctx.expr(ctx[constant].ty, gep, Flags::empty());
            if offset == distance { root.as_const() } else { Some(moved) }
        });
    }
}

/// What pointers are computed from.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Object {
    Local(GlobalId, Value),
    Variable(GlobalId),
}

impl Object {
    fn of(base: &Base<'_>, function: GlobalId, root: Value) -> Self {
        base.ctx.as_global(root).map_or(Self::Local(function, root), Self::Variable)
    }

    fn is(self, base: &Base<'_>, function: GlobalId, root: Value) -> bool {
        self == Self::of(base, function, root)
    }
}

/// Closes the gap before an offset that is in use.
pub fn rebase<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut uses: Vec<(Object, i64)> = offset_pointers(base)
        .map(|(site, root, offset)| (Object::of(base, site.function, root), offset))
        .filter(|&(_, offset)| offset > 0)
        .collect();
    uses.sort_unstable();
    uses.dedup();
    let close = |(object, offset)| edit(move |draft| shift(base, draft, object, offset));
    uses.into_iter().map(close).collect()
}

/// Shortens the `memcpy`, `memmove` and `memset` calls that would overrun an object of `size` bytes.
pub fn clamp_lengths(base: &Base<'_>, draft: &mut Draft<'_>, object: Object, size: u64) {
    for (site, inst) in base.insts() {
        let (Some(call), Some(name)) = (inst.kind.as_call(), memory_intrinsic(base, inst)) else {
            continue;
        };
        let touches =
            |&arg: &Value| object.is(base, site.function, root_of(base, site.function, arg).0);
        let length = base.ctx.as_int(call.args[2]).and_then(ApInt::to_u64);
        let pointers = &call.args[..if name == "llvm.memset" { 1 } else { 2 }];
        if pointers.iter().any(touches) && length.is_some_and(|length| length > size) {
            let length = draft.ctx().int(base.type_of(site, call.args[2]), size.into());
            draft.set_operand(site, 2, length.into());
        }
    }
}

fn memory_intrinsic<'a>(base: &Base<'a>, inst: &Inst) -> Option<&'a str> {
    let name = intrinsic_base(base.module.name_of(base.callee(inst)?));
    let is_known = matches!(name, "llvm.memcpy" | "llvm.memmove" | "llvm.memset");
    (is_known && inst.kind.as_call()?.args.len() == 4).then_some(name)
}

/// Prefers a store to a `memset` or a copy, a load to a copy, and `memcpy` to `memmove`.
pub fn simplify_accesses<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    for (site, inst) in base.insts() {
        let (InstKind::Call(call), Some(name)) = (&inst.kind, memory_intrinsic(base, inst)) else {
            continue;
        };
        let (to, from) = (call.args[0], call.args[1]);
        let access = move |index| {
            Access::plain(base.ctx[call.attrs.param(index)].align().unwrap_or(Align::ONE))
        };
        let length = base.ctx.as_int(call.args[2]).and_then(ApInt::to_u64);
        if let Some(width) =
            length.filter(|length| length.is_power_of_two() && *length <= 16).map(|n| n as u32 * 8)
        {
            for filler in [0, -1] {
                edits.push(edit(move |draft| {
                    let ty = draft.ctx().int_ty(width);
                    let value = draft.ctx().int(ty, filler).into();
                    draft.rewrite(site, InstKind::Store { value, ptr: to, access: access(0) });
                }));
            }
            if name != "llvm.memset" && Some(site.function) == base.program.entry {
                edits.push(edit(move |draft| {
                    let ty = draft.ctx().int_ty(width);
                    *draft.inst(site) =
                        Inst::new(InstKind::Load { ptr: from, access: access(1) }, ty);
                    control::return_after(draft, site);
                }));
            }
        }
        if name == "llvm.memmove" {
            edits.push(edit(move |draft| {
                let types: Vec<_> = call.args[..3].iter().map(|&v| base.type_of(site, v)).collect();
                let name = base.ctx.intrinsic_name("llvm.memcpy", &types);
                retype::call_declared(draft, site, &name, call.signature);
            }));
        }
    }
    edits
}
