//! The bytes that each access touches. All slots share one line of positions, with gaps between.

use std::ops::Range;

use crate::{
    builder::Builder,
    ir::*,
    passes::{
        memory::{
            promote::marked,
            slots::{Place, SlotId, Slots},
        },
        query::*,
    },
};

/// The longest copy between slots that ties their pieces together, in bytes. Each cut in one end
/// is made in the other, so this bounds the pieces that one copy can cause.
pub(super) const MAX_LINK: u64 = 1024;
/// The most lanes of a vector that is taken apart.
const MAX_LANES: u32 = 256;

fn position(slot: SlotId, offset: u64) -> u64 {
    (slot.index() as u64) << 33 | offset
}

/// The slot and the offset of a position.
pub(super) fn locate(position: u64) -> (SlotId, u64) {
    (SlotId::new((position >> 33) as usize), position & ((1 << 33) - 1))
}

#[derive(Clone, Debug)]
pub(super) struct Slice {
    pub inst: InstId,
    pub range: Range<u64>,
    pub kind: Use,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Use {
    Load(TypeId),
    Store(TypeId),
    /// A store of undef, or of poison, which undef refines.
    Clear,
    /// The start of the slot's lifetime, which also makes it undef.
    Start,
    Fill,
    /// A copy from other memory. It is `plain` if that is known to hold no poison and no pointer.
    CopyIn {
        plain: bool,
    },
    CopyOut,
    /// A copy from the bytes at this position.
    Link(u64),
    /// An access that must stay in memory.
    Pin,
}

#[derive(Debug, Default)]
pub(super) struct Slices {
    /// An instruction has at most one slice that is not a pin.
    pub slices: Vec<Slice>,
    /// Accesses that do nothing, or that are undefined because they leave their slot.
    pub void: Vec<InstId>,
}

/// How a scalar or vector lies in memory: `count` lanes of `size` bytes, each with its own poison.
#[derive(Clone, Copy, Debug)]
pub(super) struct Lanes {
    pub ty: TypeId,
    pub count: u32,
    pub size: u64,
}

impl Lanes {
    /// A vector that cannot be taken apart counts as one lane.
    pub fn of(ctx: &Context, ty: TypeId) -> Self {
        match ctx[ty] {
            Type::Vector { len, element, .. }
                if len <= MAX_LANES && ctx.layout_of(element).bits.is_multiple_of(8) =>
            {
                Self { ty: element, count: len, size: ctx.layout_of(element).store_size }
            }
            _ => Self { ty, count: 1, size: ctx.layout_of(ty).store_size },
        }
    }

    pub fn ranges(self, start: u64) -> impl Iterator<Item = Range<u64>> {
        (0..u64::from(self.count))
            .map(move |lane| start + lane * self.size..start + (lane + 1) * self.size)
    }
}

/// What one pointer operand of an access reaches.
enum Reach {
    OtherMemory,
    Bytes(Range<u64>),
    OutOfBounds,
}

impl Slices {
    pub fn collect(b: &Builder, slots: &Slots) -> Self {
        let mut collector = Collector { b, slots, found: Self::default() };
        collector.found.slices.reserve(slots.users.len());
        slots.users.iter().for_each(|&(_, inst)| collector.visit(inst));
        collector.found
    }
}

/// The place that `pointer` is, if its slot can be split.
fn splittable(slots: &Slots, pointer: Value) -> Option<Place> {
    let place = slots.private_place(pointer)?;
    let slot = &slots.slots[place.slot];
    (slot.size.is_some() && !slot.is_merged).then_some(place)
}

struct Collector<'a> {
    b: &'a Builder<'a>,
    slots: &'a Slots,
    found: Slices,
}

impl Collector<'_> {
    fn visit(&mut self, inst: InstId) {
        let (ctx, kind) = (&self.b.module.ctx, &self.b.body()[inst].kind);
        match (kind, intrinsic(self.b.module, kind)) {
            (&InstKind::Load { ptr, access }, _) => {
                let ty = self.b.body()[inst].ty;
                self.typed(inst, ptr, ty, access, Use::Load(ty));
            }
            (&InstKind::Store { value, ptr, access }, _) => {
                let ty = self.b.type_of(value);
                self.typed(
                    inst,
                    ptr,
                    ty,
                    access,
                    if ctx.is_undef_or_poison(value) { Use::Clear } else { Use::Store(ty) },
                );
            }
            (_, Some((which @ (Intrinsic::Copy | Intrinsic::Fill), call))) => {
                let source = (which == Intrinsic::Copy).then_some(call.args[1]);
                match ctx.as_int(call.args[2]).and_then(ApInt::to_u64) {
                    Some(len) if !is_volatile(ctx, call) => {
                        self.transfer(inst, call.args[0], source, len)
                    }
                    len => [call.args[0]]
                        .into_iter()
                        .chain(source)
                        .for_each(|ptr| self.pin(inst, ptr, len)),
                }
            }
            (_, Some((Intrinsic::LifetimeStart, call))) => {
                if let Some(Place { slot, offset: 0 }) = splittable(self.slots, marked(call)) {
                    self.add(inst, self.whole(slot), Use::Start);
                }
            }
            _ => {}
        }
    }

    fn add(&mut self, inst: InstId, range: Range<u64>, kind: Use) {
        self.found.slices.push(Slice { inst, range, kind });
    }

    fn whole(&self, slot: SlotId) -> Range<u64> {
        position(slot, 0)..position(slot, self.slots.slots[slot].size.unwrap_or(0))
    }

    fn reach(&self, pointer: Value, len: u64) -> Reach {
        let Some(place) = splittable(self.slots, pointer) else { return Reach::OtherMemory };
        match self.slots.offset_within(place, len) {
            Some(start) => {
                Reach::Bytes(position(place.slot, start)..position(place.slot, start + len))
            }
            None => Reach::OutOfBounds,
        }
    }

    /// Keeps `len` bytes in memory, or all from `pointer` on. Even an access of no bytes keeps the
    /// slot, since it stays and needs its address.
    fn pin(&mut self, inst: InstId, pointer: Value, len: Option<u64>) {
        let Some(place) = splittable(self.slots, pointer) else { return };
        let whole = self.whole(place.slot);
        let range = match self.reach(pointer, len.unwrap_or(0)) {
            Reach::Bytes(range) => range.start..len.map_or(whole.end, |_| range.end),
            Reach::OtherMemory | Reach::OutOfBounds => whole,
        };
        self.add(inst, range, Use::Pin);
    }

    fn typed(&mut self, inst: InstId, ptr: Value, ty: TypeId, access: Access, kind: Use) {
        let ctx = &self.b.module.ctx;
        let size =
            Some(ctx.layout_of(ty)).filter(|layout| layout.fixed).map(|layout| layout.store_size);
        let Some(size) =
            size.filter(|_| !access.volatile && (kind == Use::Clear || !ctx.is_aggregate(ty)))
        else {
            return self.pin(inst, ptr, size);
        };
        match self.reach(ptr, size) {
            Reach::OtherMemory => {}
            Reach::Bytes(range) if size > 0 => self.add(inst, range, kind),
            Reach::Bytes(_) | Reach::OutOfBounds => self.found.void.push(inst),
        }
    }

    fn transfer(&mut self, inst: InstId, to: Value, from: Option<Value>, len: u64) {
        use Reach::*;
        match (self.reach(to, len), from.map(|from| (from, self.reach(from, len)))) {
            (OtherMemory, None | Some((_, OtherMemory))) => {}
            (OutOfBounds, _) | (_, Some((_, OutOfBounds))) => self.found.void.push(inst),
            _ if len == 0 => self.found.void.push(inst),
            (Bytes(to), None) => self.add(inst, to, Use::Fill),
            (Bytes(to), Some((from, OtherMemory))) => {
                self.add(inst, to, Use::CopyIn { plain: is_plain_constant(self.b, from) });
            }
            (OtherMemory, Some((_, Bytes(from)))) => self.add(inst, from, Use::CopyOut),
            (Bytes(to), Some((_, Bytes(from)))) if to == from => self.found.void.push(inst),
            (Bytes(to), Some((_, Bytes(from)))) if len <= MAX_LINK => {
                self.add(inst, to, Use::Link(from.start))
            }
            (Bytes(to), Some((_, Bytes(from)))) => {
                let overlap = from.start < to.end && to.start < from.end;
                self.add(inst, from, Use::Pin);
                self.add(inst, to, if overlap { Use::Pin } else { Use::CopyIn { plain: false } });
            }
        }
    }
}

/// Whether `pointer` is into a constant of numbers and undef only.
fn is_plain_constant(b: &Builder, mut pointer: Value) -> bool {
    /// Bounds the walk through an initializer for each copy.
    const MAX_SIZE: u64 = 4096;
    fn is_plain(ctx: &Context, constant: ConstId) -> bool {
        use ConstKind::*;
        let mut plain = matches!(
            ctx[constant].kind,
            Int(_) | Float(_) | Zero | Undef | Bytes(_) | Aggregate(_) | Splat(_)
        );
        ctx[constant].kind.for_each_operand(|operand| plain = plain && is_plain(ctx, operand));
        plain
    }
    let ctx = &b.module.ctx;
    while let Some(ConstKind::Expr(expr)) = pointer.as_const().map(|constant| &ctx[constant].kind)
        && let Some(base) = crate::passes::memory::slots::base_of(b.module, &expr.kind)
    {
        pointer = base;
    }
    ctx.as_global(pointer).map(|global| &b.module.globals[global]).is_some_and(|global| {
        let fixed = |v: &&Variable| {
            v.constant && !v.externally_initialized && !global.linkage.is_interposable()
        };
        let initializer =
            global.as_variable().filter(fixed).and_then(|variable| variable.initializer);
        ctx.layout_of(global.value_ty).alloc_size <= MAX_SIZE
            && initializer.is_some_and(|c| is_plain(ctx, c))
    })
}
