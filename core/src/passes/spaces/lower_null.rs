//! `lower-null`: gives casts of a real null the bits of the target's own, and gives casts between
//! spaces whose nulls differ an explicit check.

use super::constants::*;
use crate::{
    builder::{Builder, Built},
    ir::*,
    passes::{edit::rebuild, query::is_castable},
    ssa::Replacements,
    target::{Cast, Gpu, Target},
};

pub(in crate::passes) fn lower_null(module: &mut Module, target: &Target) -> Built<()> {
    rewrite_constants(module, |ctx, constant| lower(ctx, target, constant).unwrap_or(constant));
    for function in module.definitions().collect::<Vec<_>>() {
        let b = &mut Builder::new(module, function);
        let mut replacements = Replacements::default();
        rebuild(b, |b, inst| {
            match lower_cast(b, target, inst)? {
                Some(lowered) => replacements.replace(inst, lowered),
                None => b.place(inst),
            }
            Ok(())
        })?;
        replacements.apply(b.body_mut());
    }
    Ok(())
}

fn lower(ctx: &mut Context, target: &Target, constant: ConstId) -> Option<ConstId> {
    let ty = ctx[constant].ty;
    match &ctx[constant].kind {
        // Usually this is address 0, and stays as it is.
        ConstKind::Null => {
            let bits = target.literal_null(ctx.layout(), ctx.space_of(ty)?);
            Some(pointer_with(ctx, target, ty, bits))
        }
        ConstKind::Expr(expr) => fold_cast(ctx, target, cast_source(&expr.kind)?.as_const()?, ty),
        _ => None,
    }
}

/// The cast of `source` to `ty`, if some lane of it is the real null.
fn fold_cast(ctx: &mut Context, target: &Target, source: ConstId, ty: TypeId) -> Option<ConstId> {
    let (from, to) = (ctx.space_of(ctx[source].ty)?, ctx.space_of(ty)?);
    if !is_castable(target, from, to) {
        return None;
    }
    if let ConstKind::Aggregate(lanes) = ctx[source].kind.clone() {
        let lane_ty = ctx.scalar_of(ty);
        let folded: Vec<_> =
            lanes.iter().map(|&lane| fold_cast(ctx, target, lane, lane_ty)).collect();
        folded.iter().flatten().next()?;
        let lanes = lanes.into_iter().zip(folded).map(|(lane, folded)| {
            folded.unwrap_or_else(|| cast(ctx, CastOp::AddrSpaceCast, lane, lane_ty))
        });
        let lanes = lanes.collect();
        return Some(ctx.constant(ty, ConstKind::Aggregate(lanes)));
    }
    let bits = uniform_bits(ctx, source, target.literal_null(ctx.layout(), from))?;
    (bits == target.null(ctx.layout(), from)).then(|| real_null(ctx, target, ty))
}

/// What replaces `inst`, if it is a cast of a null or one that needs a check.
fn lower_cast(b: &mut Builder, target: &Target, inst: InstId) -> Built<Option<Value>> {
    let Some(source) = cast_source(&b.body()[inst].kind) else { return Ok(None) };
    let (source_ty, ty) = (b.type_of(source), b.body()[inst].ty);
    let ctx = b.ctx();
    if let Some(folded) = source.as_const().and_then(|source| fold_cast(ctx, target, source, ty)) {
        return Ok(Some(folded.into()));
    }
    let [from, to] = [source_ty, ty].map(|ty| ctx.space_of(ty).unwrap_or_default());
    let nulls_differ = target.null(ctx.layout(), from) != target.null(ctx.layout(), to);
    if !nulls_differ || !is_castable(target, from, to) {
        return Ok(None);
    }
    let (old_null, new_null) = (real_null(ctx, target, source_ty), real_null(ctx, target, ty));
    let has_unchecked_cast = target.gpu == Some(Gpu::Amdgcn)
        && ctx.lanes(ty).is_none()
        && !matches!(target.cast(from, to), Cast::Resize { .. });
    // The check and the cast must see the same choice for undef.
    let source = b.freeze(source)?;
    let is_null = b.icmp(IntPredicate::Eq, source, old_null.into())?;
    let otherwise = if has_unchecked_cast {
        b.intrinsic("llvm.amdgcn.addrspacecast.nonnull", &[ty, source_ty], ty, &[source])?
    } else {
        b.cast(CastOp::AddrSpaceCast, source, ty)?
    };
    b.select(is_null, new_null.into(), otherwise).map(Some)
}
