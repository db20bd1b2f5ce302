//! Gives a simpler type to a web of values that must change together.

use rustc_hash::{FxHashMap, FxHashSet};

use super::*;
use crate::reduce::{draft::result_of, profile::aggregate};

/// A change of types.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Retype {
    /// One scalar type becomes another, in lanes too.
    Scalar { from: TypeId, to: Target },
    /// Vectors of `from` lanes keep `to` of them, starting at `first`. Zero lanes make a scalar.
    Lanes { from: u32, to: u32, first: u32 },
    /// An aggregate becomes one of its members.
    Member { from: TypeId, index: u32 },
}

#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Target {
    Int(u32),
    Float,
    Pointer,
}

impl Retype {
    fn all_for(ctx: &Context, ty: TypeId) -> Vec<Self> {
        let mut found = Vec::new();
        if let Type::Vector { len: from, scalable: false, .. } = ctx[ty] {
            let parts = [(0, 0), (0, from - 1), (2, 0), (from / 2, 0), (from / 2, from - from / 2)];
            let parts = parts
                .into_iter()
                .chain([(from - 1, 0)])
                .filter(|&(to, first)| to < from && first < from);
            found.extend(parts.map(|(to, first)| Self::Lanes { from, to, first }));
        } else if ctx.is_aggregate(ty) {
            let count = ctx.member_count(ty).unwrap_or(0).min(8) as u32;
            found.extend((0..count).map(|index| Self::Member { from: ty, index }));
        }
        let from = ctx.scalar_of(ty);
        let width = ctx.layout_of(from).bits as u32;
        let targets = match ctx[from] {
            Type::Int(8) => vec![],
            Type::Int(1 | 32) => vec![Target::Int(8)],
            Type::Int(16 | 64) => [8, 32, 16].map(Target::Int).into(),
            Type::Int(_) => [8, 32, 16, 64, 1, width / 2 + 1, width - 1].map(Target::Int).into(),
            Type::Float(_) => vec![Target::Int(8), Target::Int(width), Target::Float],
            Type::Ptr(AddrSpace(0)) => vec![Target::Int(8), Target::Int(width)],
            Type::Ptr(_) => vec![Target::Int(8), Target::Int(width), Target::Pointer],
            _ => vec![],
        };
        found.extend(targets.into_iter().map(|to| Self::Scalar { from, to }));
        found
    }

    fn affects(self, ctx: &Context, ty: TypeId) -> bool {
        match self {
            Self::Scalar { from, .. } => ctx.scalar_of(ty) == from,
            Self::Lanes { from, .. } => ctx.lanes(ty) == Some(from),
            Self::Member { from, .. } => ty == from,
        }
    }

    fn ty(self, ctx: &mut Context, ty: TypeId) -> TypeId {
        match self {
            _ if !self.affects(ctx, ty) => ty,
            Self::Scalar { to, .. } => {
                let scalar = match to {
                    Target::Int(width) => ctx.int_ty(width),
                    Target::Float => TypeId::FLOAT,
                    Target::Pointer => TypeId::PTR,
                };
                ctx.shaped_like(ty, scalar)
            }
            Self::Lanes { to: 0, .. } => ctx.scalar_of(ty),
            Self::Lanes { to, .. } => ctx.vector_ty(to, ctx.scalar_of(ty)),
            Self::Member { index, .. } => ctx.member(ty, index.into()).unwrap_or(ty),
        }
    }

    fn constant(self, ctx: &mut Context, constant: ConstId) -> ConstId {
        let ty = self.ty(ctx, ctx[constant].ty);
        let members = objects::members(ctx, constant).filter(|_| ty != ctx[constant].ty);
        let Some(members) = members else { return objects::converted(ctx, constant, ty) };
        let members = match self {
            Self::Lanes { to: 0, first: index, .. } | Self::Member { index, .. } => {
                return members[index as usize];
            }
            Self::Lanes { to, first, .. } => members[first as usize..][..to as usize].into(),
            Self::Scalar { .. } => members.iter().map(|&lane| self.constant(ctx, lane)).collect(),
        };
        aggregate(ctx, ty, members)
    }
}

/// The instructions and parameters of one function that pass affected values to each other.
struct Web {
    function: GlobalId,
    members: Vec<Value>,
}

pub fn retype<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    for function in base.module.definitions() {
        let body = &base.module.bodies[function];
        let mut neighbours = FxHashMap::<Value, Vec<(Value, TypeId)>>::default();
        let mut seeds = Vec::new();
        let mut first_return = None;
        for (_, inst) in body.placed() {
            let mut link = |other: Value, ty| {
                neighbours.entry(inst.into()).or_default().push((other, ty));
                neighbours.entry(other).or_default().push((inst.into(), ty));
            };
            if let InstKind::Ret(Some(_)) = body[inst].kind {
                link(*first_return.get_or_insert(inst.into()), result_of(base.module, function));
            }
            for operand in operands(&body[inst].kind) {
                if operand.as_const().is_none() {
                    link(operand, body.type_of(base.ctx, operand));
                }
            }
            // Constant indices and lengths keep the types that people write them with.
            let value_types = match &body[inst].kind {
                InstKind::Store { value, .. } | InstKind::Switch { value, .. } => vec![*value],
                InstKind::ICmp { lhs, .. } | InstKind::FCmp { lhs, .. } => vec![*lhs],
                InstKind::Call(call)
                    if base.callee(&body[inst]).is_some_and(|id| !base.is_intrinsic(id)) =>
                {
                    call.args.to_vec()
                }
                _ => Vec::new(),
            };
            let types = value_types.into_iter().map(|value| body.type_of(base.ctx, value));
            seeds.extend(types.chain([body[inst].ty]).map(|ty| (Value::Inst(inst), ty)));
        }
        seeds.extend((0..).zip(&body.params).map(|(index, param)| (Value::Param(index), param.ty)));
        let mut covered = FxHashSet::default();
        for (seed, ty) in seeds {
            for change in Retype::all_for(base.ctx, ty) {
                let (mut members, mut pending) = (Vec::new(), vec![seed]);
                while let Some(value) = pending.pop() {
                    if covered.insert((change, value)) {
                        members.push(value);
                        let links = neighbours.get(&value).into_iter().flatten();
                        pending
                            .extend(links.filter(|l| change.affects(base.ctx, l.1)).map(|l| l.0));
                    }
                }
                if !members.is_empty() {
                    let web = Web { function, members };
                    edits.push(edit(move |draft| apply(base, draft, &web, change)));
                }
            }
        }
    }
    edits
}

fn apply(base: &Base<'_>, draft: &mut Draft<'_>, web: &Web, change: Retype) {
    let function = web.function;
    let old = &base.module.bodies[function];
    for &member in &web.members {
        let ty = change.ty(draft.ctx(), old.type_of(base.ctx, member));
        match member {
            Value::Param(index) => {
                let index = index as usize;
                signature::change_type(draft, function, |_, params| params[index] = ty);
                draft.body(function).params[index].ty = ty;
                let args = draft.program.input.args.get_mut(index);
                if let (Some(scalars), Retype::Lanes { first, .. }) = (args, change) {
                    scalars.drain(..scalars.len().min(first as usize));
                }
            }
            Value::Inst(inst) => {
                let mut kind = old[inst].kind.clone();
                retype_constants(draft.ctx(), &mut kind, change);
                if let InstKind::Ret(Some(_)) = kind {
                    let ty = change.ty(draft.ctx(), result_of(base.module, function));
                    signature::change_type(draft, function, |result, _| *result = ty);
                }
                let inst = draft.inst(Site { function, inst });
                (inst.kind, inst.ty) = (kind, ty);
            }
            Value::Const(_) | Value::Metadata(_) => {}
        }
    }
    for inst in web.members.iter().filter_map(|member| member.as_inst()) {
        adapt(base, draft, Site { function, inst }, change);
    }
}

fn retype_constants(ctx: &mut Context, kind: &mut InstKind, change: Retype) {
    let mut convert = |value: &mut Value| {
        if let Value::Const(constant) = value {
            *constant = change.constant(ctx, *constant);
        }
    };
    match kind {
        InstKind::Store { value, .. } => convert(value),
        InstKind::Load { .. } => {}
        InstKind::Gep { indices, .. } if indices.len() > 1 => {}
        InstKind::Call(call) => call.args.iter_mut().for_each(convert),
        InstKind::Switch { value, cases, .. } => {
            convert(value);
            cases.iter_mut().for_each(|(case, _)| *case = change.constant(ctx, *case));
        }
        _ => kind.for_each_operand_mut(convert),
    }
}

/// Fits an instruction to the new types of its operands and its result.
fn adapt(base: &Base<'_>, draft: &mut Draft<'_>, site: Site, change: Retype) {
    let Inst { mut kind, ty, .. } = draft.inst(site).clone();
    let Module { ctx, bodies, .. } = draft.module();
    let body = &bodies[site.function];
    let is_scalar = matches!(change, Retype::Lanes { to: 0, .. });
    match (&mut kind, change) {
        (InstKind::Cast { value, .. }, _) if body.type_of(ctx, *value) == ty => {
            return draft.replace(site, *value);
        }
        (InstKind::Cast { op, value }, _) => *op = cast_op(ctx, *op, body.type_of(ctx, *value), ty),
        (InstKind::ExtractElement { vector: value, .. }, _)
        | (InstKind::InsertElement { element: value, .. }, _)
        | (InstKind::ShuffleVector { first: value, .. }, _)
            if is_scalar =>
        {
            return draft.replace(site, *value);
        }
        (
            InstKind::ExtractElement { index, .. } | InstKind::InsertElement { index, .. },
            Retype::Lanes { to, first, .. },
        ) => {
            if let Some(lane) = ctx.as_int(*index).and_then(ApInt::to_u64) {
                let lane = lane.saturating_sub(first.into()).min(u64::from(to) - 1);
                *index = ctx.int(TypeId::I32, lane.into()).into();
            }
        }
        (
            InstKind::ShuffleVector { first: source, mask, .. },
            Retype::Lanes { from, to, first },
        ) => {
            if mask.len() == from as usize {
                *mask = mask[first as usize..][..to as usize].into();
            }
            if ctx.lanes(body.type_of(ctx, *source)) == Some(to) {
                let lane =
                    |old: u32| old / from * to + (old % from).saturating_sub(first).min(to - 1);
                mask.iter_mut().flatten().for_each(|entry| *entry = lane(*entry));
            }
        }
        (InstKind::ExtractValue { aggregate, path }, Retype::Member { index, .. }) => {
            match path.remove(0) {
                first if first != index => return draft.remove(site),
                _ if path.is_empty() => return draft.replace(site, *aggregate),
                _ => {}
            }
        }
        (InstKind::InsertValue { aggregate, member, path }, Retype::Member { index, .. }) => {
            match path.remove(0) {
                first if first != index => return draft.replace(site, *aggregate),
                _ if path.is_empty() => return draft.replace(site, *member),
                _ => {}
            }
        }
        (InstKind::Call(call), _) => {
            let params: Vec<TypeId> = call.args.iter().map(|&arg| body.type_of(ctx, arg)).collect();
            let signature = ctx.function_ty(ty, &params);
            let callee = ctx.as_global(call.callee);
            let Some(callee) = callee.filter(|&id| base.module.bodies[id].is_declaration()) else {
                return;
            };
            let name = base.module.name_of(callee);
            let name = if base.is_intrinsic(callee) {
                ctx.remangle(name, signature)
            } else {
                Some(ctx.intrinsic_name(name.split('.').next().unwrap_or(name), &params))
            };
            if let Some(name) = name.filter(|_| signature != call.signature) {
                call_declared(draft, site, &name, signature);
            }
            return;
        }
        _ => {}
    }
    draft.inst(site).kind = kind;
}

fn cast_op(ctx: &Context, old: CastOp, from: TypeId, to: TypeId) -> CastOp {
    let (from, to) = (ctx.scalar_of(from), ctx.scalar_of(to));
    let grows = ctx.layout_of(from).bits < ctx.layout_of(to).bits;
    match (&ctx[from], &ctx[to]) {
        _ if old == CastOp::BitCast => old,
        (Type::Int(_), Type::Int(_)) if !grows => CastOp::Trunc,
        (Type::Int(_), Type::Int(_)) if old != CastOp::SExt => CastOp::ZExt,
        (Type::Float(_), Type::Float(_)) if grows => CastOp::FpExt,
        (Type::Float(_), Type::Float(_)) => CastOp::FpTrunc,
        _ => old,
    }
}

/// Points a call at the function of this name, which is declared if need be.
pub fn call_declared(draft: &mut Draft<'_>, site: Site, name: &str, signature: TypeId) {
    let old = draft.inst(site).kind.as_call().map(|call| call.callee);
    let module = draft.module();
    let callee = module.find(name).unwrap_or_else(|| {
        let added = module.add_function(name, signature);
        if let Some(old) = old.and_then(|old| module.ctx.as_global(old)) {
            module.globals[added].kind = module.globals[old].kind.clone();
        }
        added
    });
    let callee = module.address_of(callee).into();
    if let Some(call) = draft.inst(site).kind.as_call_mut() {
        (call.callee, call.signature) = (callee, signature);
    }
}
