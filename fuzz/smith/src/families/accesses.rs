//! Loads and stores: plain, volatile, atomic and masked.

use miscomp_core::{
    ir::{AtomicOrdering::*, *},
    target::Cast,
};

use crate::{
    features::Feature,
    smith::{Place, Risk, Smith, Val, byte_range},
    workshop::Workshop,
};

impl Smith<'_> {
    pub fn load_statement(&mut self) {
        if let Some((pointer, ty)) = self.location(false) {
            self.read(pointer, ty);
        }
    }

    pub fn store_statement(&mut self) {
        if let Some((pointer, ty)) = self.location(true) {
            self.store_new(pointer, ty);
        }
    }

    /// Loads a value, changes it and stores it back.
    pub fn update_statement(&mut self) {
        let Some((pointer, ty)) = self.location(true) else { return };
        let Some(place) = pointer.place() else { return };
        if !self.is_initialized(place, self.size_of(ty))
            || self.objects[place.object].max != Val::UNBOUNDED
        {
            return self.store_new(pointer, ty);
        }
        let old = self.load(pointer, ty);
        let new = self.changed(old);
        self.store(new, pointer);
        if self.dice.chance(30) {
            let result = self.dice.pick(&[old, new]);
            self.offer(result);
        }
    }

    /// A defined function of `old`, of the same type.
    pub fn changed(&mut self, old: Val) -> Val {
        let ctx = self.ctx();
        let (is_int, is_float) =
            (ctx.int_width(old.ty).is_some(), ctx.float_kind(old.ty).is_some());
        if ctx.lanes(old.ty).is_some() && (!is_int && !is_float || self.dice.flip()) {
            self.with_new_lane(old, Risk::None)
        } else if is_float {
            let (op, other) = (
                self.dice.pick(&[BinaryOp::FAdd, BinaryOp::FMul]),
                self.right_operand(old.ty, Risk::None),
            );
            self.binary(op, old, other)
        } else if !is_int || self.dice.chance(10) {
            let (condition, other) = (self.condition(), self.operand(old.ty));
            self.select(condition, other, old)
        } else if self.dice.chance(12) {
            self.extremum(old, Risk::None)
        } else {
            let op = self.total_op();
            self.operate(op, old, Risk::None)
        }
    }

    /// Offers the `ty` at `pointer`. Where only some of its bytes are initialized, it may mask the
    /// others off.
    pub fn read(&mut self, pointer: Val, ty: TypeId) {
        let mut loaded = self.load(pointer, ty);
        let size = self.size_of(ty);
        if loaded.risk == Risk::Undef
            && let Some(place) = pointer.place().filter(|it| it.slack == 0)
            && self.is_int(ty)
            && self.is_plain(ty)
            && self.dice.chance(70)
        {
            let (width, big_endian) = (8 * size, self.ctx().layout().big_endian);
            let known =
                (0..size).filter(|&at| self.is_initialized(place.moved(at as i32, 0, 0, ty), 1));
            let mask = known.fold(ApInt::zero(width), |mask, at| {
                &mask
                    | &ApInt::new(width, 0xff).shl(8 * if big_endian { size - 1 - at } else { at })
            });
            if !mask.is_zero() {
                let mask = self.bits(ty, mask);
                let risk = if self.has(Feature::StoredPoison) { Risk::Poison } else { Risk::None };
                loaded = Val { risk, ..self.binary(BinaryOp::And, loaded, mask) };
            }
        }
        self.offer(loaded);
        // Only an access shows whether a pointer kept its object.
        if loaded.place().is_some() && self.dice.flip() {
            self.read(loaded, TypeId::I32);
        }
    }

    /// A load of a `ty` that is at worst `allowed`, if a place for one is found.
    pub fn load_of(&mut self, ty: TypeId, allowed: Risk) -> Option<Val> {
        let pointer = self.pointer(false);
        if !self.holds_pointer(ty) && self.misbehaves() {
            let stray = self.stray(pointer, ty)?;
            return Some(self.load(stray, ty));
        }
        let holds_it = |smith: &Self, place: Place| {
            place.view == ty || smith.objects[place.object].element == Some(ty)
        };
        let pointer = if holds_it(self, pointer.place()?) {
            if pointer.place()?.view == ty { pointer } else { self.descend(pointer) }
        } else if self.has(Feature::Punning) && self.is_plain(ty) {
            self.displaced(pointer, ty)?
        } else {
            return None;
        };
        let place = pointer.place().filter(|&place| self.accessible(place, ty))?;
        (allowed == Risk::Undef || self.is_initialized(place, self.size_of(ty)))
            .then(|| self.load(pointer, ty))
    }

    pub fn is_initialized(&self, place: Place, size: u32) -> bool {
        let Some(tracked) = self.objects[place.object].tracked else { return true };
        let written = self.frame.known.written.get(tracked).copied().unwrap_or(0);
        place.bytes(size) & !written == 0
    }

    /// Whether no byte there is known to be initialized, so that anything may be written.
    pub fn is_blank(&self, place: Place, size: u32) -> bool {
        let Some(tracked) = self.objects[place.object].tracked else { return false };
        self.frame.known.written.get(tracked).is_none_or(|written| place.bytes(size) & written == 0)
    }

    pub fn note_written(&mut self, place: Place, size: u32) {
        if let Some(tracked) = self.objects[place.object].tracked.filter(|_| place.slack == 0) {
            let written = &mut self.frame.known.written;
            written.resize(written.len().max(tracked + 1), 0);
            written[tracked] |= byte_range(place.offset, size);
        }
    }

    pub fn load(&mut self, pointer: Val, ty: TypeId) -> Val {
        let place = pointer.pointer.place.expect("a pointer into an object");
        let access = self.access(place, ty, &[Unordered, Monotonic, Acquire, SeqCst]);
        let load = self.emit(InstKind::Load { ptr: pointer.value, access }, ty);
        self.tag(load, place);
        self.rule_out_space(load, pointer);
        if !self.is_initialized(place, self.size_of(ty)) {
            return load.risking(Risk::Undef);
        }
        let max = if self.is_int(ty) { self.objects[place.object].max } else { Val::UNBOUNDED };
        let load = self.as_stored(load.at_most(load.max.min(max)));
        if self.sometimes(Feature::LoadMetadata) {
            self.describe_load(load, place);
        }
        load
    }

    fn describe_load(&mut self, load: Val, place: Place) {
        let object = self.objects[place.object];
        match (self.dice.below(3), load.place()) {
            (0, _) if !object.writable && !object.overlaps => {
                self.annotate(load, "invariant.load", &[])
            }
            (0, Some(_)) if load.ty == TypeId::PTR => self.annotate(load, "nonnull", &[]),
            (1, Some(pointee)) => {
                let room = self.objects[pointee.object].room(pointee).into();
                let (kind, bytes) =
                    self.dice.pick(&[("align", pointee.align.bytes()), ("dereferenceable", room)]);
                let bytes = self.ctx_mut().int(TypeId::I64, bytes.into());
                self.annotate(load, kind, &[bytes]);
            }
            (1, None) if self.is_int(load.ty) && object.max < self.val(load.value, load.ty).max => {
                let bounds = [0, object.max + 1].map(|it| self.ctx_mut().int(load.ty, it.into()));
                self.annotate(load, "range", &bounds);
            }
            _ if self.ctx().is_aggregate(load.ty) => {}
            _ => self.annotate(load, "noundef", &[]),
        }
    }

    /// Stores some value of type `ty`.
    pub fn store_new(&mut self, pointer: Val, ty: TypeId) {
        let Some(place) = pointer.pointer.place else { return };
        let val = match self.objects[place.object].max {
            Val::UNBOUNDED => {
                let is_blank = self.is_blank(place, self.size_of(ty));
                let allowed = match self.sometimes(Feature::StoredPoison) {
                    _ if self.frame.known.dead => Risk::Undef,
                    true if is_blank => Risk::Undef,
                    true => Risk::Poison,
                    false if is_blank => self.leeway(),
                    false => Risk::None,
                };
                if self.dice.chance(20) && !self.holds_pointer(ty) {
                    self.risky_constant(ty, allowed)
                } else {
                    self.value(ty, allowed)
                }
            }
            max if self.is_int(ty) => self.bounded(ty, max),
            max => Val::new(self.bounded_constant(ty, max), ty),
        };
        self.store(val, pointer);
    }

    pub fn store(&mut self, val: Val, pointer: Val) {
        let place = pointer.pointer.place.expect("a pointer into an object");
        let mut access = self.access(place, val.ty, &[Unordered, Monotonic, Release, SeqCst]);
        access.volatile &= !self.holds_pointer(val.ty);
        let store = self
            .emit(InstKind::Store { value: val.value, ptr: pointer.value, access }, TypeId::VOID);
        self.tag(store, place);
        self.rule_out_space(store, pointer);
        if val.risk == Risk::None {
            self.note_written(place, self.size_of(val.ty));
        }
    }

    /// An alignment that `place` has, or that code which never runs claims.
    pub fn alignment(&mut self, place: Place, natural: Align) -> Align {
        match self.dice.chance(25) {
            _ if self.misbehaves() => Align::at_least(1 << self.dice.below(6)).max(natural),
            _ if self.sometimes(Feature::Misalignment) => {
                place.align.min(Align::at_least(1 << self.dice.below(3)))
            }
            true => place.align,
            false => place.align.min(natural),
        }
    }

    fn access(&mut self, place: Place, ty: TypeId, orderings: &[AtomicOrdering]) -> Access {
        let mut access = Access::plain(self.alignment(place, self.ctx().layout_of(ty).align.abi));
        access.volatile = self.rarely(Feature::Volatile);
        if self.sometimes(Feature::AtomicAccesses) && self.can_be_atomic(place, ty) {
            access.align = access.align.max(Align::at_least(self.size_of(ty).into()));
            access.atomic = Some(Atomic { ordering: self.dice.pick(orderings), scope: None });
        }
        access
    }

    fn can_be_atomic(&self, place: Place, ty: TypeId) -> bool {
        let is_scalar = self.member_count(ty) == 0 && matches!(self.width(ty), 8 | 16 | 32 | 64);
        is_scalar
            && u64::from(self.size_of(ty)) <= place.align.bytes()
            && self.objects[place.object].writable
    }

    /// Sometimes gives an access the `!tbaa` tag of its object.
    fn tag(&mut self, access: Val, place: Place) {
        if self.has(Feature::Tbaa) && self.dice.chance(85) {
            let tag = match self.frame.known.dead {
                true => self.objects[place.object].tag % Workshop::TBAA_TYPES + 1,
                false => self.objects[place.object].tag,
            };
            let node = self.shop.tbaa_tag(tag);
            self.attach(access, "tbaa", node);
        }
    }

    /// Sometimes promises that a flat access keeps out of a space. Code that never runs names any.
    fn rule_out_space(&mut self, access: Val, pointer: Val) {
        let (target, spaces) = (self.target, &self.shop.spaces);
        let is_flat = target.gpu.is_some() && self.space_of(pointer.ty) == spaces.flat;
        let Some(home) = pointer.pointer.home.filter(|_| is_flat && self.since(20)) else { return };
        let space = self.dice.pick(&spaces.all);
        let is_elsewhere = !matches!(target.cast(home, space), Cast::Resize { .. });
        if space != spaces.flat
            && (is_elsewhere || self.frame.known.dead)
            && self.sometimes(Feature::SpacePromises)
        {
            let bounds =
                [space.0, space.0 + 1].map(|it| self.ctx_mut().int(TypeId::I32, it.into()));
            self.annotate(access, "noalias.addrspace", &bounds);
        }
    }

    /// An `atomicrmw`, a `cmpxchg` or a fence.
    pub fn atomic_statement(&mut self) {
        let Some((pointer, ty)) = self.location(true) else { return };
        let fits = |smith: &Self, place: &Place| {
            let size = smith.size_of(ty);
            smith.is_int(ty)
                && smith.can_be_atomic(*place, ty)
                && smith.is_initialized(*place, size)
                && smith.objects[place.object].reserved == 0
        };
        let Some(place) = pointer.place().filter(|place| fits(self, place)) else {
            let ordering = self.dice.pick(&[Acquire, Release, AcqRel, SeqCst]);
            self.emit(InstKind::Fence(Atomic { ordering, scope: None }), TypeId::VOID);
            return;
        };
        let ordering = self.dice.pick(&[Monotonic, Acquire, Release, AcqRel, SeqCst]);
        let access = Access {
            align: place.align,
            volatile: self.rarely(Feature::Volatile),
            atomic: Some(Atomic { ordering, scope: None }),
        };
        let (ptr, value) = (pointer.value, self.right_operand(ty, Risk::None).value);
        let old = if self.dice.chance(70) {
            use RmwOp::*;
            let op = self.dice.pick(&[Xchg, Add, Sub, And, Nand, Or, Xor, Max, Min, UMax, UMin]);
            let old = self.emit(InstKind::AtomicRmw { op, ptr, value, access }, ty);
            self.rule_out_space(old, pointer);
            old
        } else {
            let expected =
                if self.dice.flip() { self.load(pointer, ty) } else { self.operand(ty) }.value;
            let kind = InstKind::CmpXchg {
                ptr,
                expected,
                new: value,
                access,
                failure: Monotonic,
                weak: false,
            };
            let pair = self.ctx_mut().struct_ty(&[ty, TypeId::I1], false);
            let (pair, member) = (self.emit(kind, pair), self.dice.below(2));
            self.extract_member(pair, &[member])
        };
        if self.dice.chance(70) {
            self.offer(old);
        }
    }

    pub fn align_argument(&mut self, call: Val, position: usize, align: Align) {
        let attrs = self.ctx_mut().attr_set([Attr::Align(align)]);
        self.call_of(call).attrs.set_param(position, attrs);
    }
}
