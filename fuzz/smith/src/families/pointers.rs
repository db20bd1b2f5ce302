//! Pointers that stay good for access while they cross spaces, phis, selects and memory.

use miscomp_core::{ir::*, target::Cast};

use super::objects::{Origin, Purpose};
use crate::{
    features::Feature,
    smith::{Edge, Object, Place, Pointer, Smith, Val},
};

/// The plain, initialized and writable bytes behind every pointer that is treated as data.
pub const STORABLE: u32 = 8;
const STORABLE_ALIGN: u64 = 4;

impl Smith<'_> {
    /// A pointer of type `ty` to [`STORABLE`] bytes.
    pub fn storable_pointer(&mut self, ty: TypeId) -> Val {
        let suits = |smith: &Self, place: Place| {
            let object = &smith.objects[place.object];
            object.writable
                && !object.mortal
                && object.plain_room(place) >= STORABLE
                && place.align.bytes() >= STORABLE_ALIGN
                && smith.is_initialized(place, STORABLE)
        };
        let space = self.space_of(ty);
        let earlier = self.earlier(|smith, val| {
            val.place().is_some_and(|it| suits(smith, it)) && smith.reaches(val, space)
        });
        let pointer = earlier.or_else(|| {
            let pointee = self.ctx_mut().array_ty(2, TypeId::I32);
            self.object_in(space, pointee)
        });
        match pointer {
            Some(pointer) => self.in_space(pointer, space),
            None => self.null(ty),
        }
    }

    /// A new object that pointers of `space` can reach, if this function can have one.
    fn object_in(&mut self, space: AddrSpace, ty: TypeId) -> Option<Val> {
        let spaces = &self.shop.spaces;
        // A local of a helper would die before the pointers to it do.
        let outlives = self.frame.call_depth == 0;
        let origin = if space == spaces.flat {
            return Some(match outlives {
                true => self.new_object(ty, Purpose::Pointee),
                false => self.object_from(Origin::Global(spaces.global), ty, Purpose::Pointee),
            });
        } else if space == spaces.private {
            Origin::Local
        } else {
            let origins = [self.global_origin(space), self.buffer_origin(space)];
            let first = usize::from(self.dice.flip());
            let is_there =
                |it: &Origin| [Origin::Global(space), Origin::Buffer(space)].contains(it);
            [origins[first], origins[1 - first]].into_iter().find(is_there)?
        };
        (Some(space) != self.shop.spaces.constant)
            .then(|| self.object_from(origin, ty, Purpose::Pointee))
    }

    /// Gives a value that was read out of memory, a vector or an aggregate the facts of its kind.
    pub fn as_stored(&mut self, val: Val) -> Val {
        if !self.is_pointer(val.ty) {
            return val;
        }
        let place = self.common_place(
            Object::plain(STORABLE),
            Align::at_least(STORABLE_ALIGN),
            TypeId::VOID,
        );
        val.pointing(Pointer { secret: true, ..Pointer::default() }).at(place)
    }

    fn common_place(&mut self, object: Object, align: Align, view: TypeId) -> Place {
        self.objects.push(Object { overlaps: true, ..object });
        Place { object: self.objects.len() - 1, offset: 0, slack: 0, align, view }
    }

    /// What is known of a pointer that is one of two.
    pub fn either_pointer(&mut self, a: Val, b: Val) -> Pointer {
        let (a, b) = (a.pointer, b.pointer);
        let secret = a.secret || b.secret;
        if a.is_null() || b.is_null() {
            return Pointer { nullable: true, secret, ..if a.is_null() { b } else { a } };
        }
        let place = a.place.zip(b.place).and_then(|(a, b)| self.either_place(a, b));
        let home = a.home.filter(|_| a.home == b.home);
        Pointer { place, nullable: place.is_some() && (a.nullable || b.nullable), secret, home }
    }

    fn either_place(&mut self, a: Place, b: Place) -> Option<Place> {
        let (align, view) =
            (a.align.min(b.align), if a.view == b.view { a.view } else { TypeId::VOID });
        if a.object == b.object {
            let offset = a.offset.min(b.offset);
            let slack = (a.offset + a.slack).max(b.offset + b.slack) - offset;
            return Some(Place { offset, slack, align, view, ..a });
        }
        let (x, y) = (self.objects[a.object], self.objects[b.object]);
        let is_typed = view != TypeId::VOID && x.reserved != 0 && y.reserved != 0 && x.max == y.max;
        let mut object = if is_typed {
            let reserved =
                if x.max == Val::UNBOUNDED { self.irregular_bytes(view) } else { x.reserved };
            Object { reserved, max: x.max, ..Object::plain(self.size_of(view)) }
        } else {
            Object::plain(x.plain_room(a).min(y.plain_room(b)))
        };
        (object.writable, object.mortal) = (x.writable && y.writable, x.mortal || y.mortal);
        if !self.is_initialized(a, object.size) || !self.is_initialized(b, object.size) {
            object.tracked = Some(self.next_tracked());
        }
        let view = if view != TypeId::VOID && self.size_of(view) <= object.size {
            view
        } else {
            TypeId::VOID
        };
        (object.size > 0).then(|| self.common_place(object, align, view))
    }

    /// Whether casts can take `pointer` to `space` without losing it.
    pub fn reaches(&self, pointer: &Val, space: AddrSpace) -> bool {
        let (spaces, from) = (&self.shop.spaces, self.space_of(pointer.ty));
        let widens = space == spaces.flat && spaces.homes.contains(&from);
        from == space
            || widens
            || from == spaces.flat
                && (pointer.pointer.home == Some(space) || pointer.pointer.is_null())
    }

    /// `pointer` as seen from `space`.
    pub fn in_space(&mut self, pointer: Val, space: AddrSpace) -> Val {
        let (from, ty) = (self.space_of(pointer.ty), self.ctx_mut().ptr_ty(space));
        let value = match pointer.value {
            _ if from == space => return pointer,
            Value::Const(constant) if self.dice.flip() => {
                self.constant_cast(CastOp::AddrSpaceCast, constant, ty).into()
            }
            _ => self.cast(CastOp::AddrSpaceCast, pointer, ty).value,
        };
        let home = if space == self.shop.spaces.flat { Some(from) } else { pointer.pointer.home };
        Val { value, ty, pointer: Pointer { home, ..pointer.pointer }, ..pointer }
    }

    /// A flat pointer in its segment, or any other in the flat space.
    pub fn respaced(&mut self, pointer: Val) -> Val {
        let (flat, from) = (self.shop.spaces.flat, self.space_of(pointer.ty));
        let space = match pointer.pointer.home {
            _ if from != flat => flat,
            _ if self.misbehaves() => self.dice.pick(&self.shop.spaces.homes),
            home => home.unwrap_or(flat),
        };
        if from == space || !self.shop.spaces.homes.contains(&from) {
            return pointer;
        }
        let cast = self.in_space(pointer, space);
        self.remember(cast)
    }

    /// The target's own null, in one of its spellings.
    pub fn null(&mut self, ty: TypeId) -> Val {
        let (flat, space) = (self.shop.spaces.flat, self.space_of(ty));
        let layout = self.ctx().layout();
        let is_literal = self.target.null(layout, space) == self.target.literal_null(layout, space);
        let castable = self.shop.spaces.homes.contains(&space) && space != flat;
        let null = if castable && (!is_literal || self.dice.chance(30)) && self.dice.chance(90) {
            let flat = self.ctx_mut().ptr_ty(flat);
            let null = Val::new(self.ctx_mut().zero(flat), flat);
            self.in_space(null, space)
        } else if is_literal {
            Val::new(self.ctx_mut().zero(ty), ty)
        } else {
            let ones = self.ctx_mut().int(TypeId::I64, -1);
            Val::new(self.constant_cast(CastOp::IntToPtr, ones, ty), ty)
        };
        null.pointing(Pointer::NULL)
    }

    /// A pointer of the type of `first` that a phi or select may give in its place.
    fn alternative(&mut self, first: Val) -> Val {
        if self.sometimes(Feature::Nulls) {
            return self.null(first.ty);
        }
        let space = self.space_of(first.ty);
        let view = first.pointer.place.map(|place| place.view);
        let is_picky = self.dice.flip();
        let earlier = self.earlier(|smith, val| {
            val.place().is_some_and(|it| !is_picky || Some(it.view) == view)
                && val.value != first.value
                && smith.reaches(val, space)
        });
        let fresh =
            view.filter(|&it| it != TypeId::VOID && self.is_plain(it)).unwrap_or(TypeId::I64);
        match earlier.or_else(|| self.object_in(space, fresh)) {
            Some(other) => self.in_space(other, space),
            None => self.null(first.ty),
        }
    }

    /// A pointer to an object or into it, more often flat than it would be otherwise.
    fn candidate(&mut self) -> Val {
        let mut pointer = self.pointer(false);
        if self.dice.flip() {
            pointer = self.descend(pointer);
        }
        if self.sometimes(Feature::Spaces) { self.respaced(pointer) } else { pointer }
    }

    pub fn pointer_phi(&mut self, edges: &mut [Edge]) {
        let first = self.on_edge(&mut edges[0], Self::candidate);
        let from = edges[0].from;
        let incoming = |smith: &mut Self| {
            if smith.frame.block == from { first } else { smith.alternative(first) }
        };
        let phi = match self.sometimes(Feature::IntegerPointers) {
            true => self.integer_phi(edges, first.ty, incoming),
            false => self.phi(edges, first.ty, incoming),
        };
        self.use_soon(phi);
    }

    /// A phi of the addresses of pointers, turned back into a pointer. Spaces that differ only in
    /// name need no cast first.
    fn integer_phi(
        &mut self,
        edges: &mut [Edge],
        ty: TypeId,
        mut incoming: impl FnMut(&mut Self) -> Val,
    ) -> Val {
        let width = self.width(ty);
        let (int, mut facts) = (self.ctx_mut().int_ty(width), None);
        let address = self.phi(edges, int, |smith| {
            let pointer = incoming(smith);
            facts = Some(facts.map_or(pointer, |facts| smith.either(facts, pointer)));
            let same_bits = |home: &AddrSpace| {
                matches!(smith.target.cast(smith.space_of(ty), *home), Cast::Resize { .. })
                    && smith.ctx().layout().pointer(*home).width == width
            };
            let home = pointer.pointer.home.filter(same_bits).filter(|_| smith.dice.flip());
            let pointer = home.map_or(pointer, |home| smith.in_space(pointer, home));
            smith.address_as_int(pointer)
        });
        let pointer = self.cast(CastOp::IntToPtr, address, ty);
        pointer.pointing(facts.map(|facts| facts.pointer).unwrap_or_default())
    }

    /// `pointer` with low bits cleared that its alignment has clear already.
    pub fn realigned(&mut self, pointer: Val, place: Place) -> Val {
        let (ty, low_bits) = (self.index_ty(pointer.ty), place.align.bytes() as u32 - 1);
        let mask = if self.dice.flip() {
            self.int(ty, !i128::from(low_bits))
        } else {
            let low_bits = self.index(ty, low_bits);
            self.binary_with(BinaryOp::Xor, low_bits, -1)
        };
        let masked =
            self.intrinsic("llvm.ptrmask", &[pointer.ty, ty], pointer.ty, &[pointer, mask]);
        masked.pointing(pointer.pointer)
    }

    /// A `select` of two pointers, or one that has been through integers or a mask.
    pub fn pointer_choice_statement(&mut self) {
        let first = self.candidate();
        let chosen = if self.sometimes(Feature::IntegerPointers) {
            let address = self.address_as_int(first);
            Val { value: self.cast(CastOp::IntToPtr, address, first.ty).value, ..first }
        } else if let Some(place) = first.place().filter(|_| self.sometimes(Feature::Address)) {
            self.realigned(first, place)
        } else {
            let (second, condition) = (self.alternative(first), self.condition());
            if self.dice.flip() {
                self.select(condition, first, second)
            } else {
                self.select(condition, second, first)
            }
        };
        self.use_soon(chosen);
    }

    /// The address of `pointer` as an integer of its own width.
    pub fn address_as_int(&mut self, pointer: Val) -> Val {
        let width = self.width(pointer.ty);
        let ty = self.ctx_mut().int_ty(width);
        self.cast(CastOp::PtrToInt, pointer, ty)
    }

    /// Makes a pointer known, and often accesses or inspects it at once.
    pub fn use_soon(&mut self, pointer: Val) {
        self.remember(pointer);
        let Some(place) = pointer.place() else { return self.inspect(pointer) };
        for _ in 0..self.dice.below(3) {
            match self.location_from(pointer) {
                Some((at, ty)) if self.objects[place.object].writable && self.dice.chance(30) => {
                    self.store_new(at, ty)
                }
                Some((at, ty)) => self.read(at, ty),
                None => {}
            }
        }
    }
}
