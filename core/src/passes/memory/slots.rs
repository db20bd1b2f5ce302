//! Follows the address of each alloca in the entry block to everything that uses it.

use smallvec::SmallVec;

use crate::{
    analysis::{Cfg, Lists},
    ir::*,
    passes::query::*,
};

/// The largest alloca that is looked at, in bytes.
const MAX_SIZE: u64 = u32::MAX as u64;
/// The most places in allocas that a phi or `select` is followed to.
const MAX_PLACES: usize = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct SlotId(u32);
cranelift_entity::entity_impl!(SlotId);

/// An alloca that is made once, with a known size.
#[derive(Debug)]
pub(super) struct Slot {
    pub alloca: InstId,
    pub allocated: TypeId,
    /// `None` if it is a multiple of `vscale`.
    pub size: Option<u64>,
    pub align: Align,
    /// Whether its address goes where it is not followed.
    pub escapes: bool,
    /// Whether its address goes through a phi or `select`.
    pub is_merged: bool,
}

/// An address in a slot, or near it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Place {
    pub slot: SlotId,
    pub offset: i64,
}

/// What a pointer that passed a phi or `select` may be.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Merged {
    /// Each pointer that entered a merge, and where that leads from here.
    pub places: SmallVec<[(InstId, Place); 2]>,
    /// Whether it may also be a pointer to something other than a slot.
    pub foreign: bool,
}

/// The slots of a function, and the pointers and accesses to them.
#[derive(Debug)]
pub(super) struct Slots {
    pub slots: PrimaryMap<SlotId, Slot>,
    places: Vec<Option<Place>>,
    pub merged: rustc_hash::FxHashMap<InstId, Merged>,
    /// The reachable loads, stores and intrinsics that use a slot directly, in reverse postorder.
    pub users: Vec<(BlockId, InstId)>,
    /// The instructions that compute a [`Place`], the allocas included.
    pub pointers: Vec<InstId>,
}

impl Slots {
    /// `None` if there is no slot whose address stays in sight.
    pub fn trace(module: &Module, body: &Body, cfg: &Cfg) -> Option<Self> {
        let entry = body[body.order[0]].insts.iter();
        let slots: PrimaryMap<_, _> =
            entry.filter_map(|&inst| Slot::of(&module.ctx, body, inst)).collect();
        if slots.is_empty() {
            return None;
        }
        let (places, merged) = (vec![None; body.insts.len()], Default::default());
        let mut this = Self { slots, places, merged, users: Vec::new(), pointers: Vec::new() };
        for (slot, &Slot { alloca, .. }) in &this.slots {
            this.places[alloca.index()] = Some(Place { slot, offset: 0 });
            this.pointers.push(alloca);
        }
        // Instructions on pointers that are not yet known to be places.
        let mut undecided = Vec::new();
        for &block in cfg.rpo() {
            for &inst in &body[block].insts {
                this.visit(module, body, block, inst, &mut undecided);
            }
        }
        this.follow_merges(module, body, cfg, &undecided);
        this.slots.values().any(|slot| !slot.escapes).then_some(this)
    }

    #[inline]
    fn place(&self, value: Value) -> Option<Place> {
        *self.places.get(value.as_inst()?.index())?
    }

    /// The place that `value` is, if its slot does not escape.
    #[inline]
    pub fn private_place(&self, value: Value) -> Option<Place> {
        self.place(value).filter(|place| !self.slots[place.slot].escapes)
    }

    /// The offset of `place`, if `size` bytes from there are in its slot.
    pub fn offset_within(&self, place: Place, size: u64) -> Option<u64> {
        let start = u64::try_from(place.offset).ok()?;
        (start.checked_add(size)? <= self.slots[place.slot].size?).then_some(start)
    }

    fn visit(
        &mut self,
        module: &Module,
        body: &Body,
        block: BlockId,
        inst: InstId,
        undecided: &mut Vec<InstId>,
    ) {
        let Inst { kind, ty, .. } = &body[inst];
        let is_pointer = matches!(module.ctx[*ty], Type::Ptr(_));
        if is_pointer && matches!(kind, InstKind::Phi(_) | InstKind::Select { .. }) {
            return undecided.push(inst);
        }
        if is_pointer && let Some(base) = base_of(module, kind) {
            let Some(place) = self.place(base) else { return undecided.push(inst) };
            self.places[inst.index()] = self.step(&module.ctx, &body[inst], place);
            match self.places[inst.index()] {
                Some(_) => self.pointers.push(inst),
                None => self.slots[place.slot].escapes = true,
            }
            return;
        }
        let mut uses_slot = false;
        kind.for_each_operand(|operand| uses_slot |= self.place(operand).is_some());
        if uses_slot {
            self.users.push((block, inst));
            for_each_escape(module, kind, false, |operand| {
                if let Some(place) = self.place(operand) {
                    self.slots[place.slot].escapes = true;
                }
            });
        }
    }

    /// Where an instruction that has a [`base_of`] leads from `place`.
    fn step(&self, ctx: &Context, inst: &Inst, place: Place) -> Option<Place> {
        match inst.kind {
            InstKind::Gep { source, ref indices, .. } => {
                let step =
                    gep_offset(ctx, source, indices, |index| ctx.as_int(index).map(as_index))?;
                let space =
                    ctx.space_of(inst.ty).filter(|&s| ctx.layout().pointer(s).index_width <= 64)?;
                Some(Place {
                    offset: wrap_offset(ctx, space, place.offset.wrapping_add(step)),
                    ..place
                })
            }
            // Outside the object, the two spaces may wrap differently.
            InstKind::Cast { op: CastOp::AddrSpaceCast, .. } => {
                self.offset_within(place, 0).map(|_| place)
            }
            _ => Some(place),
        }
    }

    fn follow_merges(&mut self, module: &Module, body: &Body, cfg: &Cfg, undecided: &[InstId]) {
        let mut enters = false;
        for &inst in undecided {
            for_each_source(module, &body[inst].kind, |value| {
                enters |= self.place(value).is_some()
            });
        }
        if !enters {
            return;
        }
        self.solve_merges(module, body, undecided);
        for &inst in cfg.rpo().iter().flat_map(|&block| &body[block].insts) {
            if !self.merged.contains_key(&inst) {
                for_each_escape(module, &body[inst].kind, true, |value| self.lose(value));
            }
        }
        // From here on, a slot that escapes is as foreign as any other memory.
        self.merged.retain(|_, merged| {
            let count = merged.places.len();
            merged.places.retain(|(_, place)| !self.slots[place.slot].escapes);
            merged.foreign |= merged.places.len() < count;
            merged.places.iter().for_each(|(_, place)| self.slots[place.slot].is_merged = true);
            !merged.places.is_empty()
        });
    }

    fn solve_merges(&mut self, module: &Module, body: &Body, undecided: &[InstId]) {
        self.merged = undecided.iter().map(|&inst| (inst, Merged::default())).collect();
        let users = Lists::users(body, undecided);
        let mut queued = vec![true; body.insts.len()];
        let mut work: std::collections::VecDeque<_> = undecided.iter().copied().collect();
        while let Some(inst) = work.pop_front() {
            queued[inst.index()] = false;
            let mut merged = self.merged[&inst].clone();
            for_each_source(module, &body[inst].kind, |source| {
                let Merged { places, foreign } = self.as_merged(&module.ctx, source);
                merged.foreign |= foreign;
                for (entry, from) in places {
                    let to = self.step(&module.ctx, &body[inst], from).map(|place| (entry, place));
                    match (to, merged.places.iter().find(|known| known.0 == entry)) {
                        (Some(to), Some(&known)) if to == known => {}
                        (Some(to), None) if merged.places.len() < MAX_PLACES => {
                            merged.places.push(to)
                        }
                        _ => (self.slots[from.slot].escapes, merged.foreign) = (true, true),
                    }
                }
            });
            if self.merged[&inst] != merged {
                self.merged.insert(inst, merged);
                work.extend(
                    users[inst]
                        .iter()
                        .filter(|user| !std::mem::replace(&mut queued[user.index()], true)),
                );
            }
        }
    }

    fn as_merged(&self, ctx: &Context, value: Value) -> Merged {
        let foreign = !ctx.is_undef_or_poison(value);
        match value.as_inst().map(|inst| (inst, self.place(value), self.merged.get(&inst))) {
            Some((inst, Some(place), _)) => {
                Merged { places: [(inst, place)][..].into(), foreign: false }
            }
            Some((_, _, Some(merged))) => merged.clone(),
            _ => Merged { foreign, ..Merged::default() },
        }
    }

    /// Lets every slot escape that a merged pointer may point to.
    fn lose(&mut self, value: Value) {
        let merged = value.as_inst().and_then(|inst| self.merged.get(&inst));
        for (_, place) in merged.into_iter().flat_map(|merged| &merged.places) {
            self.slots[place.slot].escapes = true;
        }
    }
}

impl Slot {
    fn of(ctx: &Context, body: &Body, alloca: InstId) -> Option<Self> {
        let InstKind::Alloca { allocated, count, align, usage: AllocaUsage::Plain } =
            body[alloca].kind
        else {
            return None;
        };
        let count = count.map_or(Some(1), |count| ctx.as_int(count)?.to_u64())?;
        let layout = ctx.layout_of(allocated);
        let size = layout.alloc_size.checked_mul(count).filter(|&size| size <= MAX_SIZE)?;
        let size = layout.fixed.then_some(size);
        (size.is_some() || count == 1).then_some(Self {
            alloca,
            allocated,
            size,
            align,
            escapes: false,
            is_merged: false,
        })
    }
}

/// The pointer that `kind` computes another from, in the same object.
pub(super) fn base_of(module: &Module, kind: &InstKind) -> Option<Value> {
    match *kind {
        InstKind::Gep { base, .. } => Some(base),
        InstKind::Cast { op: CastOp::BitCast | CastOp::AddrSpaceCast, value } => Some(value),
        _ => intrinsic(module, kind)
            .filter(|found| found.0 == Intrinsic::Launder)
            .map(|found| found.1.args[0]),
    }
}

fn for_each_source(module: &Module, kind: &InstKind, mut visit: impl FnMut(Value)) {
    match *kind {
        InstKind::Phi(_) => kind.for_each_operand(visit),
        InstKind::Select { if_true, if_false, .. } => {
            [if_true, if_false].into_iter().for_each(&mut visit)
        }
        _ => base_of(module, kind).into_iter().for_each(visit),
    }
}

/// Visits the operands that `kind` does more with than access them. Less can be done through a
/// `merged` pointer.
fn for_each_escape(module: &Module, kind: &InstKind, merged: bool, mut visit: impl FnMut(Value)) {
    use Intrinsic::*;
    match (kind, intrinsic(module, kind)) {
        (InstKind::Load { access, .. }, _) if !(merged && access.volatile) => {}
        (InstKind::Store { value, access, .. }, _) if !(merged && access.volatile) => visit(*value),
        (_, Some((Copy | Fill, call))) if !(merged && is_volatile(&module.ctx, call)) => {}
        (_, Some((LifetimeStart | LifetimeEnd | Assume, _))) if !merged => {}
        _ => kind.for_each_operand(visit),
    }
}
