//! Edits of whole globals.

use rustc_hash::FxHashSet;

use super::*;

/// Rebuilds a constant, with what `replace` gives in the place of any part.
pub fn map_constant(
    ctx: &mut Context,
    constant: ConstId,
    replace: &mut dyn FnMut(&mut Context, ConstId) -> Option<ConstId>,
) -> ConstId {
    if let Some(new) = replace(ctx, constant) {
        return new;
    }
    let mut is_compound = false;
    ctx[constant].kind.for_each_operand(|_| is_compound = true);
    if !is_compound {
        return constant;
    }
    let Const { ty, mut kind } = ctx[constant].clone();
    let mut map = |part: &mut ConstId| *part = map_constant(ctx, *part, replace);
    match &mut kind {
        ConstKind::Aggregate(parts) | ConstKind::PtrAuth(parts) => parts.iter_mut().for_each(map),
        ConstKind::Splat(lane) => map(lane),
        ConstKind::Expr(expr) => expr.kind.for_each_operand_mut(|operand| {
            if let Value::Const(part) = operand {
                map(part);
            }
        }),
        _ => {}
    }
    ctx.constant(ty, kind)
}

/// Applies [`map_constant`] to all code and initializers.
pub fn map_constants(
    module: &mut Module,
    replace: &mut dyn FnMut(&mut Context, ConstId) -> Option<ConstId>,
) {
    let Module { ctx, globals, bodies, .. } = module;
    let mut map = |constant: ConstId| map_constant(ctx, constant, replace);
    for (id, global) in globals.iter_mut() {
        match &mut global.kind {
            GlobalKind::Variable(Variable { initializer: Some(value), .. })
            | GlobalKind::Function(Function { personality: Some(value), .. })
            | GlobalKind::Alias(value)
            | GlobalKind::IFunc(value) => *value = map(*value),
            _ => {}
        }
        bodies[id].map_values(|value| value.as_const().map_or(value, |c| map(c).into()));
    }
}

/// Erases a global. What refers to it gets null.
pub fn erase(draft: &mut Draft<'_>, global: GlobalId) {
    let module = draft.module();
    module.erase(global);
    map_constants(module, &mut |ctx, constant| {
        (ctx[constant].kind.global() == Some(global)).then(|| ctx.zero(ctx[constant].ty))
    });
}

/// Erases the globals that nothing names. Where no run needs them, the others become declarations.
pub fn drop_definitions<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let module = base.module;
    let mut named = FxHashSet::default();
    for (id, _) in module.live_globals() {
        module.for_each_reference(id, |other| named.extend((other != id).then_some(other)));
    }
    let mut edits = Vec::new();
    for (id, global) in module.live_globals().filter(|&(id, _)| Some(id) != base.program.entry) {
        let has_initializer = global.as_variable().is_some_and(|v| v.initializer.is_some());
        if !named.contains(&id) {
            edits.push(edit(move |draft| draft.module().erase(id)));
        } else if base.program.entry.is_none()
            && (has_initializer || !module.bodies[id].is_declaration())
        {
            edits.push(edit(move |draft| declare(draft.module(), id)));
        }
    }
    edits
}

fn declare(module: &mut Module, id: GlobalId) {
    let global = &mut module.globals[id];
    (global.linkage, global.linking) = (Linkage::External, Linking::default());
    global.metadata.clear();
    match &mut global.kind {
        GlobalKind::Variable(variable) => variable.initializer = None,
        GlobalKind::Function(function) => function.personality = None,
        _ => {}
    }
    let params = std::mem::take(&mut module.bodies[id].params);
    module.bodies[id] = Body { params, ..Body::default() };
}

pub fn zero_initializers<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let zero = |(id, global): (GlobalId, &'a Global)| {
        let initializer = global.as_variable()?.initializer?;
        // Variables of a work-group may have no other initializer.
        (!matches!(base.ctx[initializer].kind, ConstKind::Undef | ConstKind::Poison)).then(|| {
            edit(move |draft| {
                let zero = draft.ctx().zero(global.value_ty);
                set_initializer(draft.module(), id, zero);
            })
        })
    };
    base.module.live_globals().filter_map(zero).collect()
}

/// Gives a variable another initializer, and that one's type.
pub fn set_initializer(module: &mut Module, id: GlobalId, value: ConstId) {
    module.globals[id].value_ty = module.ctx[value].ty;
    if let GlobalKind::Variable(variable) = &mut module.globals[id].kind {
        variable.initializer = Some(value);
    }
}

/// Puts a parameter, another global or null in the place of a global.
pub fn replace_globals<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    let others = || base.module.live_globals().filter(|&(id, _)| Some(id) != base.program.entry);
    for (id, global) in others().filter(|&(id, _)| !base.is_intrinsic(id)) {
        if let (Some(entry), Some(_)) = (base.program.entry, global.as_variable()) {
            edits.push(edit(move |draft| lift_to_parameter(draft, entry, id)));
        }
        let is_alike = |&(other, twin): &(GlobalId, &Global)| {
            let same_kind = match twin.as_variable() {
                Some(_) => global.as_variable().is_some(),
                None => twin.value_ty == global.value_ty && !base.is_intrinsic(other),
            };
            other != id && twin.space == global.space && same_kind
        };
        for (twin, _) in others().filter(is_alike).take(2) {
            edits.push(edit(move |draft| {
                let address = draft.module().address_of(twin);
                let is_old = |ctx: &Context, constant| ctx.as_global(constant) == Some(id);
                map_constants(draft.module(), &mut |ctx, c| is_old(ctx, c).then_some(address));
                erase(draft, id);
            }));
        }
        if global.as_function().is_none() || base.program.entry.is_none() {
            edits.push(edit(move |draft| erase(draft, id)));
        }
    }
    edits
}

fn lift_to_parameter(draft: &mut Draft<'_>, entry: GlobalId, id: GlobalId) {
    let module = draft.module();
    let address = module.address_of(id);
    let (ty, global) = (module.ctx[address].ty, &module.globals[id]);
    let (space, size) = (global.space, module.ctx.layout_of(global.value_ty).alloc_size);
    let pointer = signature::new_buffer(draft, space, size, 0);
    let parameter = signature::add_parameter(draft, entry, ty, vec![pointer]);
    draft.body(entry).map_values(|value| if value == address.into() { parameter } else { value });
}
