//! What the witness did: which instructions it ran, and the values that they had.

use miscomp_core::ir::*;
use miscomp_interp::{Lane, Scalar, Site, Step};

/// A record of one run. It only suggests edits, so it may be incomplete or empty.
#[derive(Default)]
pub(super) struct Profile {
    seen: SecondaryMap<GlobalId, SecondaryMap<InstId, Option<Seen>>>,
    /// The instructions in the order in which they first ran.
    pub(super) order: Vec<Site>,
}

/// What one instruction gave.
#[derive(Clone)]
pub(super) struct Seen {
    pub first: Box<[Lane]>,
    /// Whether it gave the same each time.
    pub steady: bool,
}

impl Profile {
    pub fn record(&mut self, Step { site, result }: Step<'_>) {
        match &mut self.seen[site.function][site.inst] {
            Some(seen) => seen.steady = seen.steady && *seen.first == *result,
            unseen => {
                *unseen = Some(Seen { first: result.into(), steady: true });
                self.order.push(site);
            }
        }
    }

    pub(super) fn seen(&self, site: Site) -> Option<&Seen> {
        self.seen[site.function][site.inst].as_ref()
    }

    /// Whether there was a run, and it did not get to `site`.
    pub(super) fn skipped(&self, site: Site) -> bool {
        !self.order.is_empty() && self.seen(site).is_none()
    }

    /// The one value that an instruction always had.
    pub(super) fn steady(&self, site: Site) -> Option<&[Lane]> {
        self.seen(site).filter(|seen| seen.steady).map(|seen| &*seen.first)
    }
}

/// A lane as the scalar of an input. A pointer to a local has no such form.
pub(super) fn scalar_of(lane: &Lane) -> Option<Scalar> {
    Some(match lane {
        Lane::Poison => Scalar::Poison,
        Lane::Bits { unknown, .. } if unknown.is_ones() => Scalar::Undef,
        Lane::Bits { bits, .. } => Scalar::Bits(bits.clone()),
        Lane::Pointer { address, object: None } => Scalar::from(*address as i64),
        Lane::Pointer { object: Some(object), .. } => {
            format!("{}{:+}", object.name, object.offset).parse().ok()?
        }
    })
}

/// The constant of type `ty` that is made of `scalars`. What no constant can spell becomes zero,
/// and so do poison and undef: they would let a reduction slide to some other bug about them.
pub(super) fn constant_of(
    module: &mut Module,
    ty: TypeId,
    scalars: &mut dyn Iterator<Item = Option<Scalar>>,
) -> ConstId {
    if let Some(count) = module.ctx.member_count(ty) {
        let types: Vec<TypeId> = (0..count).filter_map(|i| module.ctx.member(ty, i)).collect();
        let members: Box<[ConstId]> =
            types.iter().map(|&member| constant_of(module, member, scalars)).collect();
        return aggregate(&mut module.ctx, ty, members);
    }
    match (scalars.next().flatten(), &module.ctx[ty]) {
        (Some(Scalar::Bits(bits)), Type::Int(_) | Type::Float(_)) => {
            let width = module.ctx.layout_of(ty).bits as u32;
            module.ctx.bits(ty, bits.sext(width))
        }
        (Some(Scalar::Global { name, offset }), &Type::Ptr(space)) => match module.find(&name) {
            Some(global) => address_in(module, global, offset, space),
            None => module.ctx.zero(ty),
        },
        _ => module.ctx.zero(ty),
    }
}

/// An aggregate or vector, spelled `zeroinitializer` where it can be.
pub(super) fn aggregate(ctx: &mut Context, ty: TypeId, members: Box<[ConstId]>) -> ConstId {
    if members.iter().all(|&member| member == ctx.zero(ctx[member].ty)) {
        ctx.zero(ty)
    } else {
        ctx.constant(ty, ConstKind::Aggregate(members))
    }
}

fn address_in(module: &mut Module, global: GlobalId, offset: i64, space: AddrSpace) -> ConstId {
    let mut address = module.address_of(global);
    let ctx = &mut module.ctx;
    if offset != 0 {
        let indices = [ctx.int(TypeId::I32, offset.into()).into()].into_iter().collect();
        let gep = InstKind::Gep { source: TypeId::I8, base: address.into(), indices };
        address = ctx.expr(ctx[address].ty, gep, Flags::empty());
    }
    let ty = ctx.ptr_ty(space);
    if ctx[address].ty != ty {
        let cast = InstKind::Cast { op: CastOp::AddrSpaceCast, value: address.into() };
        address = ctx.expr(ty, cast, Flags::empty());
    }
    address
}
