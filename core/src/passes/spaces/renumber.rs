//! `renumber-address-spaces`: maps a module from one numbering of address spaces to another.

use std::collections::BTreeSet;

use super::constants::{pointer_with, rewrite_constants, uniform_bits};
use crate::{ir::*, passes::PassError, target::SpaceMap};

pub(in crate::passes) fn renumber(module: &mut Module, map: &SpaceMap) -> Result<(), PassError> {
    let spaces = used_spaces(module);
    for &(from, to) in &map.pairs {
        if from != to && map.map(to) == to && spaces.contains(&from) && spaces.contains(&to) {
            return Err(PassError::MergedSpaces(from, to));
        }
    }
    let mut new = Module::default();
    let globals: Vec<_> = module.live_globals().map(|(id, _)| id).collect();
    let renumbered = |space| map.map(space);
    let mut importer = Importer::new(module, &mut new, "").renumbering(&renumbered);
    importer.globals(&globals);
    importer.header();
    let types: Vec<_> = module.ctx.types().map(|(ty, _)| (ty, importer.ty(ty))).collect();
    new.source_filename = module.source_filename.map(|name| new.ctx.symbol(&module.ctx[name]));
    map.to.apply_to(&mut new);
    if !is_laid_out_alike(&module.ctx, &new.ctx, &types, map) {
        new.ctx.set_layout(renumbered_layout(module.ctx.layout(), &spaces, map));
    }
    translate_nulls(&mut new, module.ctx.layout(), &spaces, map);
    return_functions_to_program_space(&mut new);
    rename_intrinsics(&mut new, map);
    drop_promises_about_spaces(&mut new);
    *module = new;
    Ok(())
}

fn used_spaces(module: &Module) -> BTreeSet<AddrSpace> {
    let of_types = module.ctx.types().filter_map(|(ty, _)| module.ctx.space_of(ty));
    of_types.chain(module.live_globals().map(|(_, global)| global.space)).collect()
}

/// Whether the new target's datalayout keeps every size and offset that the code may rely on.
fn is_laid_out_alike(
    old: &Context,
    new: &Context,
    types: &[(TypeId, TypeId)],
    map: &SpaceMap,
) -> bool {
    let index_width =
        |ctx: &Context, ty| ctx.space_of(ty).map(|s| ctx.layout().pointer(s).index_width);
    old.layout().big_endian == new.layout().big_endian
        && map.map(old.layout().alloca_space) == new.layout().alloca_space
        && types.iter().all(|&(before, after)| {
            old.layout_of(before) == new.layout_of(after)
                && index_width(old, before) == index_width(new, after)
        })
}

/// The module's own datalayout with new numbers, for a module that the new target's does not fit.
fn renumbered_layout(old: &DataLayout, spaces: &BTreeSet<AddrSpace>, map: &SpaceMap) -> DataLayout {
    let names_space =
        |spec: &&str| spec.starts_with(['p', 'A', 'G', 'P']) || spec.starts_with("ni");
    let others = old.as_str().split('-').filter(|spec| !spec.is_empty() && !names_space(spec));
    let mut specs: Vec<_> = others.map(str::to_owned).collect();
    let described = map.from.spaces.iter().map(|space| space.number);
    for space in described.chain(spaces.iter().copied()).collect::<BTreeSet<_>>() {
        let PointerLayout { width, index_width, align, .. } = old.pointer(space);
        let [abi, preferred] = [align.abi, align.preferred].map(|align| 8 * align.bytes());
        specs.push(format!("p{}:{width}:{abi}:{preferred}:{index_width}", map.map(space)));
    }
    specs.push(format!("A{}-G{}", map.map(old.alloca_space), map.map(old.globals_space)));
    let non_integral = old.non_integral.iter().map(|&space| map.map(space));
    specs.extend(non_integral.filter(|space| space.0 != 0).map(|space| format!("ni:{space}")));
    specs.join("-").parse().unwrap_or_else(|_| old.clone())
}

/// Keeps each null a null, where the two targets differ in its bits or in what the literal means.
fn translate_nulls(
    module: &mut Module,
    old: &DataLayout,
    spaces: &BTreeSet<AddrSpace>,
    map: &SpaceMap,
) {
    let new = module.ctx.layout();
    let nulls = spaces.iter().map(|&from| {
        let to = map.map(from);
        let before = (map.from.null(old, from), map.from.literal_null(old, from));
        (to, before, (map.to.null(new, to), map.to.literal_null(new, to)))
    });
    let changed: Vec<_> = nulls.filter(|(_, before, after)| before != after).collect();
    if changed.is_empty() {
        return;
    }
    let translate = |ctx: &mut Context, pointer: ConstId| {
        let ty = ctx[pointer].ty;
        let &(_, (old_null, old_literal), (new_null, _)) =
            changed.iter().find(|(space, ..)| ctx[ty] == Type::Ptr(*space))?;
        let bits = uniform_bits(ctx, pointer, old_literal)?;
        Some(pointer_with(ctx, &map.to, ty, if bits == old_null { new_null } else { bits }))
    };
    rewrite_constants(module, |ctx, constant| {
        let translated = match ctx[constant].kind {
            ConstKind::Zero => translate_zero(ctx, ctx[constant].ty, &translate),
            _ => translate(ctx, constant),
        };
        translated.unwrap_or(constant)
    });
}

/// Spells out a `zeroinitializer`, if `translate` changes a pointer in it.
fn translate_zero(
    ctx: &mut Context,
    ty: TypeId,
    translate: &impl Fn(&mut Context, ConstId) -> Option<ConstId>,
) -> Option<ConstId> {
    let kind = match ctx[ty] {
        Type::Ptr(_) => {
            let zero = ctx.constant(ty, ConstKind::Zero);
            return translate(ctx, zero).filter(|&new| new != ctx.zero(ty));
        }
        Type::Vector { element, .. } => ConstKind::Splat(translate_zero(ctx, element, translate)?),
        Type::Array { len, element } => ConstKind::Aggregate(
            vec![translate_zero(ctx, element, translate)?; len as usize].into(),
        ),
        _ => {
            let fields = ctx.struct_body(ty)?.fields.clone();
            let new: Vec<_> =
                fields.iter().map(|&field| translate_zero(ctx, field, translate)).collect();
            new.iter().flatten().next()?;
            let members =
                fields.into_iter().zip(new).map(|(ty, new)| new.unwrap_or_else(|| ctx.zero(ty)));
            ConstKind::Aggregate(members.collect())
        }
    };
    Some(ctx.constant(ty, kind))
}

/// Code is not data: a function stays in the space for programs, unless its address is used as a
/// pointer, which has been renumbered like any other.
fn return_functions_to_program_space(module: &mut Module) {
    let Module { ctx, globals, bodies, .. } = module;
    let mut address_taken = SecondaryMap::<GlobalId, bool>::new();
    let mut take =
        |constant| ctx.for_each_global_in(constant, &mut |global| address_taken[global] = true);
    for (id, global) in globals.iter() {
        match &global.kind {
            GlobalKind::Variable(variable) => variable.initializer.into_iter().for_each(&mut take),
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => take(*target),
            GlobalKind::Function(Function { prefix, prologue, .. }) => {
                [*prefix, *prologue].into_iter().flatten().for_each(&mut take);
            }
            GlobalKind::Erased => {}
        }
        for (_, inst) in bodies[id].placed() {
            let kind = &bodies[id][inst].kind;
            let mut callee =
                kind.as_call().map(|call| call.callee).filter(|&c| ctx.as_global(c).is_some());
            kind.for_each_operand(|operand| {
                if callee.take_if(|callee| *callee == operand).is_none() {
                    operand.as_const().into_iter().for_each(&mut take);
                }
            });
        }
    }
    let space = ctx.layout().program_space;
    let mut moved = SecondaryMap::<GlobalId, bool>::new();
    for (id, global) in globals.iter_mut() {
        if global.as_function().is_some() && !address_taken[id] {
            (global.space, moved[id]) = (space, true);
        }
    }
    let pointer = ctx.ptr_ty(space);
    rewrite_constants(module, |ctx, constant| match &ctx[constant].kind {
        &ConstKind::Global(global) if moved[global] => {
            ctx.constant(pointer, ConstKind::Global(global))
        }
        asm @ ConstKind::Asm(_) => ctx.constant(pointer, asm.clone()),
        _ => constant,
    });
}

/// Renumbers each pointer in the names of overloaded intrinsics: `p0`, and `v2p0` or `sl_p0i8s`.
fn rename_intrinsics(module: &mut Module, map: &SpaceMap) {
    for global in module.globals.values_mut().filter(|global| global.as_function().is_some()) {
        let Some(old) =
            global.name.map(|name| &module.ctx[name]).filter(|n| n.starts_with("llvm."))
        else {
            continue;
        };
        let mut new = String::with_capacity(old.len());
        for piece in old.split_inclusive('p') {
            let digits = piece.find(|c: char| !c.is_ascii_digit()).unwrap_or(piece.len());
            let starts_type = new.strip_suffix('p').is_some_and(|before| {
                before.ends_with(|c: char| c == '.' || c == '_' || c.is_ascii_digit())
            });
            match piece[..digits].parse() {
                Ok(space) if starts_type => {
                    new += &format!("{}{}", map.map(AddrSpace(space)), &piece[digits..])
                }
                _ => new += piece,
            }
        }
        global.name = Some(module.ctx.symbol(&new));
    }
}

/// `!noalias.addrspace` lists ranges of the old numbers. It is only a promise, so it can go.
fn drop_promises_about_spaces(module: &mut Module) {
    let Some(kind) = module.ctx.find_symbol("noalias.addrspace") else { return };
    for inst in module.bodies.values_mut().flat_map(|body| body.insts.values_mut()) {
        inst.metadata.retain(|note| note.kind != kind);
    }
}
