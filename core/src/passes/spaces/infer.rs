//! `infer-address-spaces`: narrows accesses through flat pointers to the space that they come from.
//!
//! Only accesses change. A flat pointer that has other users stays for them, so nothing that
//! compares or stores an address can tell.

use rustc_hash::FxHashMap;

use super::constants::{cast_source, real_null};
use crate::{
    analysis::Lists,
    builder::{Builder, Built},
    ir::*,
    passes::{edit::*, query::*},
    target::{Cast, Role, Target},
};

pub(in crate::passes) fn infer(b: &mut Builder, target: &Target) -> Built<()> {
    let Some(flat) = target.space_with(Role::Flat) else { return Ok(()) };
    narrow(b, target, flat.number, None)
}

/// Narrows the accesses in `wide` whose addresses all come from casts out of one other space, or
/// from casts of `only` that pointer.
pub(super) fn narrow(
    b: &mut Builder,
    target: &Target,
    wide: AddrSpace,
    only: Option<Value>,
) -> Built<()> {
    let wide_ty = b.ctx().ptr_ty(wide);
    let (origins, twins) = Default::default();
    let mut narrowing = Narrowing { target, wide, wide_ty, only, origins, twins };
    narrowing.solve(b);
    narrowing.rewrite(b)
}

/// Where a wide pointer comes from.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Origin {
    /// Nowhere yet, or only null and undef, which may be in any space.
    #[default]
    Any,
    Space(AddrSpace),
    Unknown,
}

impl Origin {
    fn join(self, other: Self) -> Self {
        match (self, other) {
            (Self::Any, origin) | (origin, Self::Any) => origin,
            _ if self == other => self,
            _ => Self::Unknown,
        }
    }
}

struct Narrowing<'a> {
    target: &'a Target,
    wide: AddrSpace,
    wide_ty: TypeId,
    only: Option<Value>,
    origins: SecondaryMap<InstId, Origin>,
    /// For each instruction whose origin is a space, the one that computes its pointer there.
    twins: FxHashMap<InstId, InstId>,
}

impl Narrowing<'_> {
    fn solve(&mut self, b: &Builder) {
        let body = b.body();
        let mut work: Vec<_> = body.placed().map(|(_, inst)| inst).collect();
        work.retain(|&inst| body[inst].ty == self.wide_ty);
        let users = Lists::users(body, &work);
        work.reverse();
        while let Some(inst) = work.pop() {
            let origin =
                self.derive(b, &body[inst].kind, body[inst].flags).join(self.origins[inst]);
            if std::mem::replace(&mut self.origins[inst], origin) != origin {
                work.extend(
                    users[inst].iter().filter(|&&user| self.origins[user] != Origin::Unknown),
                );
            }
        }
    }

    fn origin(&self, b: &Builder, value: Value) -> Origin {
        match value {
            _ if b.type_of(value) != self.wide_ty => Origin::Unknown,
            Value::Inst(inst) => self.origins[inst],
            Value::Const(constant) => match &b.module.ctx[constant].kind {
                ConstKind::Undef | ConstKind::Poison => Origin::Any,
                ConstKind::Null if self.literal_is_null(&b.module.ctx) => Origin::Any,
                ConstKind::Expr(expr) => self.derive(b, &expr.kind, expr.flags),
                _ => Origin::Unknown,
            },
            Value::Param(_) | Value::Metadata(_) => Origin::Unknown,
        }
    }

    fn literal_is_null(&self, ctx: &Context) -> bool {
        self.target.literal_null(ctx.layout(), self.wide)
            == self.target.null(ctx.layout(), self.wide)
    }

    fn derive(&self, b: &Builder, kind: &InstKind, flags: Flags) -> Origin {
        let ctx = &b.module.ctx;
        match *kind {
            InstKind::Cast { op: CastOp::AddrSpaceCast, value } => {
                let space = ctx.space_of(b.type_of(value)).unwrap_or_default();
                if self.may_narrow_to(ctx, space, value) {
                    Origin::Space(space)
                } else {
                    Origin::Unknown
                }
            }
            InstKind::Cast { op: CastOp::BitCast, value } => self.origin(b, value),
            // A far step might reach another aperture, where a pointer made of an integer is valid.
            InstKind::Gep { source, base, ref indices } => {
                let offset = gep_offset(ctx, source, indices, |i| ctx.as_int(i).map(as_index));
                let is_near = offset.is_some_and(|offset| i32::try_from(offset).is_ok());
                if is_near || flags.contains(Flags::INBOUNDS) {
                    self.origin(b, base)
                } else {
                    Origin::Unknown
                }
            }
            InstKind::Select { if_true, if_false, .. } => {
                self.origin(b, if_true).join(self.origin(b, if_false))
            }
            InstKind::Phi(ref incoming) => incoming
                .iter()
                .fold(Origin::Any, |origin, entry| origin.join(self.origin(b, entry.0))),
            _ => Origin::Unknown,
        }
    }

    fn may_narrow_to(&self, ctx: &Context, space: AddrSpace, source: Value) -> bool {
        let reversible = match self.target.cast(space, self.wide) {
            Cast::IntoFlat { .. } => true,
            Cast::Resize { .. } => self.wraps_alike(ctx, space),
            Cast::FromFlat { .. } | Cast::Disjoint | Cast::Undescribed(_) => false,
        };
        reversible && self.only.is_none_or(|only| only == source)
    }

    fn wraps_alike(&self, ctx: &Context, space: AddrSpace) -> bool {
        ctx.layout().pointer(space).index_width == ctx.layout().pointer(self.wide).index_width
    }

    fn is_constant(&self, space: AddrSpace) -> bool {
        self.target.space(space).is_some_and(|space| space.role == Role::Constant)
    }

    fn rewrite(&mut self, b: &mut Builder) -> Built<()> {
        let body = b.body();
        if body.placed().all(|(_, inst)| self.addresses(b, inst) == [None, None]) {
            return Ok(());
        }
        let first_twin = body.insts.len();
        for inst in body.placed().map(|(_, inst)| inst).collect::<Vec<_>>() {
            let is_source = cast_source(&b.body()[inst].kind).is_some();
            if let (Origin::Space(space), false) = (self.origins[inst], is_source) {
                let twin = Inst { ty: b.ctx().ptr_ty(space), ..b.body()[inst].clone() };
                self.twins.insert(inst, b.body_mut().insts.push(twin));
            }
        }
        rebuild(b, |b, inst| {
            if let (Some(&twin), Origin::Space(space)) = (self.twins.get(&inst), self.origins[inst])
            {
                let Inst { mut kind, flags, .. } = b.body()[inst].clone();
                let flags = self.narrow_operands(b, &mut kind, flags, space);
                (b.body_mut()[twin].kind, b.body_mut()[twin].flags) = (kind, flags);
                b.place(twin);
            }
            self.narrow_access(b, inst);
            b.place(inst);
            Ok(())
        })?;
        remove_unused(b.body_mut(), |inst, _| {
            inst.index() >= first_twin || matches!(self.origins[inst], Origin::Space(_))
        });
        Ok(())
    }

    /// Gives a pointer computation operands in `space`, and returns the flags that still hold.
    fn narrow_operands(
        &self,
        b: &mut Builder,
        kind: &mut InstKind,
        flags: Flags,
        space: AddrSpace,
    ) -> Flags {
        kind.for_each_operand_mut(|operand| {
            if b.type_of(*operand) == self.wide_ty {
                *operand = self.in_space(b, *operand, space);
            }
        });
        if self.wraps_alike(&b.module.ctx, space) {
            flags & Flags::INBOUNDS
        } else {
            Flags::empty()
        }
    }

    fn in_space(&self, b: &mut Builder, value: Value, space: AddrSpace) -> Value {
        let ty = b.ctx().ptr_ty(space);
        match value {
            Value::Inst(inst) => match (cast_source(&b.body()[inst].kind), self.twins.get(&inst)) {
                (Some(source), _) => source,
                (None, Some(&twin)) => twin.into(),
                // It is made of null and undef only, so no access may go through it.
                (None, None) => real_null(b.ctx(), self.target, ty).into(),
            },
            Value::Const(constant) => match b.module.ctx[constant].kind.clone() {
                ConstKind::Expr(mut expr) => cast_source(&expr.kind).unwrap_or_else(|| {
                    let flags = self.narrow_operands(b, &mut expr.kind, expr.flags, space);
                    b.ctx().expr(ty, expr.kind, flags).into()
                }),
                ConstKind::Null => real_null(b.ctx(), self.target, ty).into(),
                kind => b.ctx().constant(ty, kind).into(),
            },
            Value::Param(_) | Value::Metadata(_) => unreachable!("its origin is unknown"),
        }
    }

    /// The first and the second address of an access, each with the space that it can be narrowed
    /// to. A volatile access is observed with its address, and stays.
    fn addresses(&self, b: &Builder, inst: InstId) -> [Option<(Value, AddrSpace)>; 2] {
        let (ctx, Inst { kind, ty, .. }) = (&b.module.ctx, &b.body()[inst]);
        let through = |address, only_reads_numbers: bool| match self.origin(b, address) {
            Origin::Space(space) if only_reads_numbers || !self.is_constant(space) => {
                Some((address, space))
            }
            _ => None,
        };
        match *kind {
            // A flat pointer that is loaded from a constant space is promised to be global.
            InstKind::Load { ptr, access } if !access.volatile => {
                [through(ptr, ctx.space_of(*ty).is_none() && !ctx.is_aggregate(*ty)), None]
            }
            InstKind::Store { ptr, access, .. }
            | InstKind::AtomicRmw { ptr, access, .. }
            | InstKind::CmpXchg { ptr, access, .. }
                if !access.volatile =>
            {
                [through(ptr, false), None]
            }
            _ => match intrinsic(b.module, kind) {
                Some((Intrinsic::Copy | Intrinsic::Fill, call)) if !is_volatile(ctx, call) => {
                    [through(call.args[0], false), through(call.args[1], true)]
                }
                _ => [None, None],
            },
        }
    }

    fn narrow_access(&self, b: &mut Builder, inst: InstId) {
        let addresses = self.addresses(b, inst);
        let addresses =
            addresses.map(|found| found.map(|(wide, space)| self.in_space(b, wide, space)));
        match (&mut b.body_mut()[inst].kind, addresses) {
            (_, [None, None]) => {}
            (
                InstKind::Load { ptr, .. }
                | InstKind::Store { ptr, .. }
                | InstKind::AtomicRmw { ptr, .. }
                | InstKind::CmpXchg { ptr, .. },
                [Some(narrowed), _],
            ) => *ptr = narrowed,
            _ => {
                let replaced = addresses.into_iter().enumerate();
                replace_arguments(b, inst, replaced.filter_map(|(index, new)| Some((index, new?))));
            }
        }
    }
}
