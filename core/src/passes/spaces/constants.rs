//! Rewriting constants, and the spellings of null.

use crate::{ir::*, target::Target};

/// Replaces constants throughout a module. `rewrite` sees each one once, with its operands already
/// replaced.
pub(super) fn rewrite_constants(
    module: &mut Module,
    mut rewrite: impl FnMut(&mut Context, ConstId) -> ConstId,
) {
    let Module { ctx, globals, bodies, metadata, .. } = module;
    let count = ctx.constants().len();
    let mut new = Vec::<ConstId>::with_capacity(count);
    for old in (0..count).map(ConstId::new) {
        let mut changes = false;
        ctx[old].kind.for_each_operand(|operand| changes |= new[operand.index()] != operand);
        let rebuilt =
            if changes { with_operands(ctx, old, |operand| new[operand.index()]) } else { old };
        new.push(rewrite(ctx, rebuilt));
    }
    let replace = |constant: &mut ConstId| *constant = new[constant.index()];
    for (id, global) in globals.iter_mut() {
        match &mut global.kind {
            GlobalKind::Variable(variable) => variable.initializer.iter_mut().for_each(replace),
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => replace(target),
            GlobalKind::Function(Function { prefix, prologue, personality, .. }) => {
                [prefix, prologue, personality].into_iter().flatten().for_each(replace);
                bodies[id]
                    .map_values(|value| value.as_const().map_or(value, |c| new[c.index()].into()));
            }
            GlobalKind::Erased => {}
        }
    }
    let in_metadata = |operand: &mut Metadata| {
        if let Metadata::Const(constant) = operand {
            replace(constant);
        }
    };
    for node in metadata.values_mut() {
        match &mut node.kind {
            MdKind::Tuple(operands) => operands.iter_mut().for_each(in_metadata),
            MdKind::Specialized { pieces, .. } => pieces.iter_mut().for_each(|piece| {
                if let MdPiece::Reference(operand) = piece {
                    in_metadata(operand);
                }
            }),
        }
    }
}

fn with_operands(
    ctx: &mut Context,
    constant: ConstId,
    new: impl Fn(ConstId) -> ConstId,
) -> ConstId {
    let Const { ty, mut kind } = ctx[constant].clone();
    match &mut kind {
        ConstKind::Aggregate(members) | ConstKind::PtrAuth(members) => {
            members.iter_mut().for_each(|member| *member = new(*member));
        }
        ConstKind::Splat(lane) => *lane = new(*lane),
        ConstKind::Expr(expr) => expr.kind.for_each_operand_mut(|operand| {
            *operand = operand.as_const().map_or(*operand, |operand| new(operand).into());
        }),
        _ => {}
    }
    ctx.constant(ty, kind)
}

/// The constant expression that casts `value`.
pub(super) fn cast(ctx: &mut Context, op: CastOp, value: ConstId, to: TypeId) -> ConstId {
    ctx.expr(to, InstKind::Cast { op, value: value.into() }, Flags::empty())
}

/// The operand of an `addrspacecast`.
pub(super) fn cast_source(kind: &InstKind) -> Option<Value> {
    if let InstKind::Cast { op: CastOp::AddrSpaceCast, value } = *kind { Some(value) } else { None }
}

/// The pointer with these bits, or a vector of them, spelled so that no target reads it otherwise.
pub(super) fn pointer_with(
    ctx: &mut Context,
    target: &Target,
    ty: TypeId,
    bits: NullBits,
) -> ConstId {
    let (scalar, space) = (ctx.scalar_of(ty), ctx.space_of(ty).unwrap_or_default());
    let lane = if bits == NullBits::Zero && target.literal_null(ctx.layout(), space) == bits {
        ctx.zero(scalar)
    } else {
        let integer = ctx.int_ty(ctx.layout().pointer(space).width);
        let address = ctx.int(integer, if bits == NullBits::Zero { 0 } else { -1 });
        cast(ctx, CastOp::IntToPtr, address, scalar)
    };
    if scalar == ty { lane } else { ctx.constant(ty, ConstKind::Splat(lane)) }
}

/// The real null of a pointer type, or a vector of them.
pub(super) fn real_null(ctx: &mut Context, target: &Target, ty: TypeId) -> ConstId {
    let bits = target.null(ctx.layout(), ctx.space_of(ty).unwrap_or_default());
    pointer_with(ctx, target, ty, bits)
}

/// The bits of a pointer constant, if they are all zeros or all ones in each lane. `literal` gives
/// those of the literal `null`.
pub(super) fn uniform_bits(ctx: &Context, pointer: ConstId, literal: NullBits) -> Option<NullBits> {
    let width = ctx.layout().pointer(ctx.space_of(ctx[pointer].ty)?).width;
    match &ctx[pointer].kind {
        ConstKind::Null => Some(literal),
        ConstKind::Zero => Some(NullBits::Zero),
        ConstKind::Splat(lane) => uniform_bits(ctx, *lane, literal),
        ConstKind::Expr(expr) => {
            let InstKind::Cast { op: CastOp::IntToPtr, value } = expr.kind else { return None };
            let address = ctx.as_uniform_int(value)?.zext(width);
            address
                .is_zero()
                .then_some(NullBits::Zero)
                .or(address.is_ones().then_some(NullBits::Ones))
        }
        _ => None,
    }
}
