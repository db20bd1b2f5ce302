//! Edits of what a function takes and returns.

use miscomp_interp::{Buffer, Contents, Lane, Scalar};

use super::*;
use crate::reduce::{
    draft::result_of,
    profile::{constant_of, scalar_of},
};

/// The largest local that may become a buffer of the input.
const LARGEST_BUFFER: u64 = 4096;

/// The calls that name `function` and agree with its type.
pub fn calls_of(module: &Module, function: GlobalId) -> Vec<Site> {
    let is_call = |site: &Site| {
        module.bodies[site.function][site.inst].kind.as_call().is_some_and(|call| {
            module.ctx.as_global(call.callee) == Some(function)
                && call.signature == module.globals[function].value_ty
        })
    };
    let sites = module.definitions().flat_map(|function| {
        module.bodies[function].placed().map(move |(_, inst)| Site { function, inst })
    });
    sites.filter(is_call).collect()
}

/// Changes the type of a function and of its calls, which it returns.
pub fn change_type(
    draft: &mut Draft<'_>,
    function: GlobalId,
    change: impl FnOnce(&mut TypeId, &mut Vec<TypeId>),
) -> Vec<Site> {
    let module = draft.module();
    let calls = calls_of(module, function);
    let Some(old) = module.ctx.signature(module.globals[function].value_ty) else { return calls };
    let (mut result, mut params, variadic) = (old.result, old.params.to_vec(), old.variadic);
    change(&mut result, &mut params);
    let ty = module.ctx.ty(Type::Function(Signature { result, params: params.into(), variadic }));
    module.globals[function].value_ty = ty;
    for &site in &calls {
        draft.inst(site).kind.as_call_mut().into_iter().for_each(|call| call.signature = ty);
    }
    calls
}

/// Makes a function return zeros of another type. Its callers get zeros of the old one.
pub fn set_result(draft: &mut Draft<'_>, function: GlobalId, ty: TypeId) {
    let old = result_of(draft.module(), function);
    for site in change_type(draft, function, |result, _| *result = ty) {
        if old != TypeId::VOID {
            let zero = draft.ctx().zero(old).into();
            draft.body(site.function).map_values(|v| if v == site.inst.into() { zero } else { v });
        }
        let inst = draft.inst(site);
        (inst.ty, inst.name, inst.flags) = (ty, None, Flags::empty());
        inst.kind.as_call_mut().into_iter().for_each(|call| call.attrs.result = AttrSetId::EMPTY);
    }
    if let Some(header) = draft.module().globals[function].as_function_mut() {
        header.attrs.result = AttrSetId::EMPTY;
    }
    let ret = draft.plain_return(function);
    let insts = draft.body(function).insts.values_mut();
    insts.filter(|inst| matches!(inst.kind, InstKind::Ret(_))).for_each(|i| i.kind = ret.clone());
}

/// The functions whose type can change, and for each how many parameters it has.
fn adaptable<'a>(base: &'a Base<'a>) -> impl Iterator<Item = (GlobalId, &'a Signature)> {
    let functions = base.module.live_globals().filter(|(_, global)| global.as_function().is_some());
    (functions.filter(|&(id, _)| !base.is_intrinsic(id)))
        .filter_map(|(id, global)| Some((id, base.ctx.signature(global.value_ty)?)))
}

/// Removes a parameter, and gives its users `value`.
fn drop_parameter(draft: &mut Draft<'_>, function: GlobalId, index: usize, value: Value) {
    let drop_attrs = |attrs: &mut Attributes| {
        if index < attrs.params.len() {
            attrs.params.remove(index);
        }
    };
    for site in change_type(draft, function, |_, params| _ = params.remove(index)) {
        if let Some(call) = draft.inst(site).kind.as_call_mut() {
            call.args.remove(index);
            drop_attrs(&mut call.attrs);
        }
    }
    let header = draft.module().globals[function].as_function_mut();
    header.into_iter().for_each(|header| drop_attrs(&mut header.attrs));
    let body = draft.body(function);
    if index < body.params.len() {
        body.params.remove(index);
    }
    body.map_values(|used| match used {
        Value::Param(other) if other as usize == index => value,
        Value::Param(other) if other as usize > index => Value::Param(other - 1),
        _ => used,
    });
    if draft.program.entry == Some(function) && index < draft.program.input.args.len() {
        draft.program.input.args.remove(index);
    }
}

/// Lists the last parameter first, so that the others keep their numbers.
fn drop_parameters<'a>(base: &'a Base<'a>, used: bool) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    for (function, signature) in adaptable(base) {
        let body = &base.module.bodies[function];
        let mut is_used = vec![body.is_declaration(); signature.params.len()];
        for operand in body.placed().flat_map(|(_, inst)| operands(&body[inst].kind)) {
            if let Value::Param(index) = operand {
                is_used[index as usize] = true;
            }
        }
        let args = (base.program.entry == Some(function)).then_some(&base.program.input.args);
        for (index, &ty) in signature.params.iter().enumerate().rev() {
            if is_used[index] == used && is_plain_value(base.ctx, ty) {
                edits.push(edit(move |draft| {
                    let value = match args.and_then(|args| args.get(index)) {
                        Some(scalars) => {
                            constant_of(draft.module(), ty, &mut scalars.iter().cloned().map(Some))
                        }
                        None => draft.ctx().zero(ty),
                    };
                    drop_parameter(draft, function, index, value.into());
                }));
            }
        }
    }
    edits
}

pub fn drop_unused_parameters<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    drop_parameters(base, false)
}

/// Turns parameters into the constants that they were given.
pub fn fold_parameters<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    drop_parameters(base, true)
}

/// Appends a parameter. Callers pass zero, and the input passes `argument`.
pub fn add_parameter(
    draft: &mut Draft<'_>,
    function: GlobalId,
    ty: TypeId,
    argument: Vec<Scalar>,
) -> Value {
    let index = draft.body(function).params.len();
    let zero = draft.ctx().zero(ty).into();
    for site in change_type(draft, function, |_, params| params.push(ty)) {
        let call = draft.inst(site).kind.as_call_mut();
        call.into_iter().for_each(|call| call.args.insert(index, zero));
    }
    draft.body(function).params.push(Param { ty, name: None });
    if draft.program.entry == Some(function) {
        draft.program.input.args.resize(index, Vec::new());
        draft.program.input.args.push(argument);
    }
    Value::Param(index as u32)
}

/// Adds a buffer of zeros to the input, and points into it.
pub fn new_buffer(draft: &mut Draft<'_>, space: AddrSpace, size: u64, offset: i64) -> Scalar {
    let contents = Contents { bytes: vec![0; size.min(LARGEST_BUFFER) as usize], cells: vec![] };
    let buffers = &mut draft.program.input.buffers;
    buffers.push(Buffer { space, align: 16, contents });
    Scalar::Buffer { index: buffers.len() as u32 - 1, offset }
}

/// What an instruction first gave, as an argument. A buffer stands in for a local.
pub fn argument_for(base: &Base<'_>, draft: &mut Draft<'_>, site: Site) -> Vec<Scalar> {
    if base.profile.skipped(site) {
        // The witness does not use it, and a pass that wrongly does is sure to show poison.
        return vec![Scalar::Poison];
    }
    let space = base.ctx.space_of(draft.inst(site).ty).unwrap_or_default();
    let scalar = |lane: &Lane| match (scalar_of(lane), lane) {
        (Some(scalar), _) => scalar,
        (None, Lane::Pointer { object: Some(object), .. }) => {
            new_buffer(draft, space, object.size, object.offset)
        }
        (None, _) => Scalar::Null,
    };
    base.profile.seen(site).iter().flat_map(|seen| &seen.first).map(scalar).collect()
}

/// Turns computed values into parameters, for the bugs that a constant would fold away.
pub fn lift_to_parameters<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let is_liftable = |(site, inst): &(Site, &Inst)| {
        base.program.entry.is_none_or(|entry| entry == site.function)
            && is_plain_value(base.ctx, inst.ty)
            && !inst.kind.is_terminator()
    };
    let lift = |(site, inst): (Site, &'a Inst)| {
        edit(move |draft| {
            let argument = argument_for(base, draft, site);
            let parameter = add_parameter(draft, site.function, inst.ty, argument);
            draft.replace(site, parameter);
        })
    };
    base.insts().filter(is_liftable).map(lift).collect()
}

/// Turns a `switch` of one case on a parameter into a `br` on a new one.
pub fn branch_on_new_parameter(
    draft: &mut Draft<'_>,
    site: Site,
    index: u32,
    case: ConstId,
    [if_true, if_false]: [BlockId; 2],
) {
    let given = draft.program.input.args.get(index as usize).and_then(|scalars| scalars.first());
    let argument = match (given, draft.program.module.ctx.as_int(case)) {
        (Some(Scalar::Bits(bits)), Some(case)) => {
            i64::from(bits.sext(case.width()) == *case).into()
        }
        (other, _) => other.cloned().unwrap_or(Scalar::from(0)),
    };
    let condition = add_parameter(draft, site.function, TypeId::I1, vec![argument]);
    draft.rewrite(site, InstKind::CondBr { condition, if_true, if_false });
}

/// Makes a function return nothing, or a value that the present result or an effect is made from.
pub fn return_other_values<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    for (function, _) in adaptable(base).filter(|(_, signature)| signature.result != TypeId::VOID) {
        edits.push(edit(move |draft| set_result(draft, function, TypeId::VOID)));
    }
    for (site, inst) in base.insts() {
        let (function, body) = (site.function, &base.module.bodies[site.function]);
        let (dropped, sources) = match inst.kind {
            InstKind::Ret(Some(Value::Inst(result))) => (None, operands(&body[result].kind)),
            InstKind::Store { value, .. } => (Some(site), vec![value]),
            InstKind::Call(_) => (Some(site), operands(&inst.kind)),
            _ => continue,
        };
        for source in sources.into_iter().filter(|source| source.as_inst().is_some()).take(4) {
            let ty = base.type_of(site, source);
            edits.push(edit(move |draft| {
                set_result(draft, function, ty);
                let is_return = |&inst: &InstId| matches!(body[inst].kind, InstKind::Ret(_));
                let last = body.placed().map(|(_, inst)| inst).filter(is_return).last();
                if let Some(inst) = if dropped.is_some() { last } else { Some(site.inst) } {
                    draft.inst(Site { function, inst }).kind = InstKind::Ret(Some(source));
                }
                dropped.into_iter().for_each(|site| draft.remove(site));
            }));
        }
    }
    edits
}
