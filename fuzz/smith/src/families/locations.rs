//! Getting from a pointer to a place that can be accessed, in all the ways of spelling that.

use miscomp_core::ir::*;
use smallvec::{SmallVec, smallvec};

use super::objects::Purpose;
use crate::{
    features::Feature,
    smith::{Need, Place, Risk, Smith, Val},
};

impl Smith<'_> {
    /// Whether a `ty` at `place` is in bounds, and leaves what is known of the object true.
    pub fn accessible(&self, place: Place, ty: TypeId) -> bool {
        let (object, size) = (&self.objects[place.object], self.size_of(ty));
        let is_lanes = object.element == Some(place.view) && self.ctx().scalar_of(ty) == place.view;
        let as_declared = object.reserved != 0 && (place.view == ty || is_lanes);
        size <= object.room(place)
            && (as_declared || size <= object.plain_room(place) && self.is_plain(ty))
    }

    /// A pointer into an object, as a rule one that the program already has.
    pub fn pointer(&mut self, write: bool) -> Val {
        self.forked(|smith| {
            let usable = |smith: &Self, val: &Val| {
                val.place().is_some_and(|place| !write || smith.objects[place.object].writable)
            };
            let earlier = if smith.dice.chance(93) { smith.earlier(usable) } else { None };
            let pointer = earlier.unwrap_or_else(|| {
                let ty = smith.object_ty();
                smith.new_object(ty, if write { Purpose::Writing } else { Purpose::Reading })
            });
            if smith.rarely(Feature::Spaces) { smith.respaced(pointer) } else { pointer }
        })
    }

    /// A pointer and a type to access there.
    pub fn location(&mut self, write: bool) -> Option<(Val, TypeId)> {
        if let Some(counter) = self.frame.counter
            && self.sometimes(Feature::Sweeps)
        {
            return Some(self.swept_element(counter, write));
        }
        if self.sometimes(Feature::Revisits)
            && let Some(again) = self.earlier_location(write)
        {
            return Some(again);
        }
        let pointer = self.pointer(write);
        let location = self.location_from(pointer)?;
        self.frame.location = Some(location);
        Some(location)
    }

    /// The place of the latest access, if it is still known here.
    fn earlier_location(&self, write: bool) -> Option<(Val, TypeId)> {
        self.frame.location.filter(|(pointer, ty)| {
            let fits = |place: Place| {
                self.accessible(place, *ty) && (!write || self.objects[place.object].writable)
            };
            self.frame.known.vals.iter().any(|it| it.value == pointer.value)
                && pointer.place().is_some_and(fits)
        })
    }

    /// Like [`Smith::location`], in the object of `pointer`.
    pub fn location_from(&mut self, mut pointer: Val) -> Option<(Val, TypeId)> {
        let mut place = pointer.place()?;
        let object = self.objects[place.object];
        if self.misbehaves() {
            let ty = self.plain_ty(16);
            return Some((self.stray(pointer, ty)?, ty));
        }
        if self.sometimes(Feature::Windows)
            && let Some(window) = self.window(pointer)
        {
            return Some(window);
        }
        let has_plain_bytes = object.reserved.count_ones() < object.size;
        if has_plain_bytes && (place.view == TypeId::VOID || self.sometimes(Feature::Punning)) {
            let ty =
                if self.dice.chance(15) { self.object_ty() } else { self.plain_ty(object.size) };
            if let Some(punned) = self.displaced(pointer, ty) {
                (pointer, place) = (punned, punned.place()?);
            }
        } else if self.member_count(place.view) == 0
            && object.element == Some(place.view)
            && self.dice.chance(30)
        {
            pointer = self.displaced(pointer, place.view).unwrap_or(pointer);
        }
        if self.member_count(place.view) > 0 {
            pointer = self.descend(pointer);
        }
        place = pointer.place()?;
        let mut ty = place.view;
        if object.element == Some(ty) && self.sometimes(Feature::Vectors) {
            let lanes = self.vector_of(ty);
            ty = if self.accessible(place, lanes) { lanes } else { ty };
        }
        if ty == TypeId::VOID || !self.accessible(place, ty) {
            ty = self.plain_ty(object.plain_room(place));
        }
        self.accessible(place, ty).then_some((pointer, ty))
    }

    /// A pointer to a `ty` that may well lie outside the object, for code that never runs.
    pub fn stray(&mut self, pointer: Val, ty: TypeId) -> Option<Val> {
        let place = pointer.place()?;
        let size = self.objects[place.object].size;
        let delta = self.dice.between(0, 2 * size + 4) as i32 - 4;
        Some(self.byte_offset(pointer, delta, ty).at(Place { view: ty, ..place }))
    }

    /// A pointer to `len` or more elements of the type that it views.
    pub fn array_of_at_least(&mut self, len: u32, write: bool) -> Val {
        let element_of = |smith: &Self, val: &Val| {
            let place = val.place()?;
            let object = &smith.objects[place.object];
            let element = object.element.filter(|&it| {
                object.reserved == 0 || smith.dense_element(place.view) == Some(it)
            })?;
            let fits =
                object.room(place) >= len * smith.stride_of(element) && (object.writable || !write);
            fits.then_some(Place { view: element, ..place })
        };
        let earlier = if self.dice.chance(75) {
            self.earlier(|it, val| element_of(it, val).is_some())
        } else {
            None
        };
        if let Some((array, place)) = earlier.and_then(|it| Some((it, element_of(self, &it)?))) {
            return array.at(place);
        }
        let mut element = self.number_ty();
        if self.dense_element(element).is_none() {
            element = TypeId::I32;
        }
        let len = len + self.dice.below(4);
        let ty = self.ctx_mut().array_ty(len.into(), element);
        let array = self.new_object(
            ty,
            if len * self.stride_of(element) > 64 { Purpose::Pointee } else { Purpose::Writing },
        );
        array.at(Place { view: element, ..array.place().expect("a new object") })
    }

    /// Follows the declared type down to a member, in one `getelementptr` or several.
    pub fn descend(&mut self, mut pointer: Val) -> Val {
        while let Some(mut place) = pointer.place().filter(|&place| self.goes_deeper(place)) {
            let (start, mut source) = (place, place.view);
            let index_ty = self.index_ty(pointer.ty);
            let mut indices: SmallVec<[Val; 4]> = smallvec![self.int(index_ty, 0)];
            let mut in_bounds = true;
            loop {
                let count = self.member_count(place.view);
                let is_struct = self.ctx().struct_body(place.view).is_some();
                let at = self.dice.below(count);
                let (member, offset) = self.member(place.view, at);
                if !is_struct && count > 1 && self.sometimes(Feature::VariableIndices) {
                    let stride = self.member(place.view, 1).1;
                    let (index, steps, is_direct) =
                        self.element_index(pointer.ty, count - 1, stride);
                    (place, in_bounds) =
                        (place.moved(0, steps, stride, member), in_bounds && is_direct);
                    indices.push(index);
                } else {
                    place = place.moved(offset as i32, 0, 0, member);
                    indices.push(self.int(if is_struct { TypeId::I32 } else { index_ty }, at));
                }
                if self.dice.chance(30) || !self.goes_deeper(place) {
                    break;
                }
            }
            if let Type::Array { element, .. } = self.ctx()[source]
                && self.dice.chance(35)
            {
                source = element;
                indices.remove(0);
            }
            let is_constant = indices.iter().all(|index| index.value.as_const().is_some());
            let delta = (place.offset - start.offset) as i32;
            pointer = if is_constant
                && place.slack == start.slack
                && (delta == 0 && self.dice.flip() || self.sometimes(Feature::ByteOffsets))
            {
                self.byte_offset(pointer, delta, place.view)
            } else {
                self.gep_within(source, pointer, &indices, in_bounds, place)
            };
        }
        pointer
    }

    /// Whether to take a member of what lies at `place`, and not the whole.
    fn goes_deeper(&mut self, place: Place) -> bool {
        let ty = place.view;
        if self.ctx().is_aggregate(ty) {
            return !(self.sometimes(Feature::WholeAggregates) && self.accessible(place, ty));
        }
        let lane = self.ctx().scalar_of(ty);
        // Before LLVM 18, passes disagreed on where the lanes are that have padding as scalars.
        let addressable = lane != ty
            && self.width(lane).is_multiple_of(8)
            && (self.size_of(lane) == self.stride_of(lane) || self.since(18));
        addressable && self.dice.chance(40)
    }

    /// A variable index of at most `last`, the most steps that it takes, and whether it takes them
    /// without wrapping.
    fn element_index(&mut self, pointer: TypeId, last: u32, stride: u32) -> (Val, u32, bool) {
        let natural = self.index_ty(pointer);
        if self.sometimes(Feature::WrappingIndices) {
            let ty = self.dice.pick(&[natural, TypeId::I64]);
            let bits =
                self.width(natural) - if self.dice.flip() { stride.trailing_zeros() } else { 0 };
            if bits < self.width(ty) {
                return (self.parameter(ty, Need::Wrapping { max: last, bits }), last, false);
            }
        }
        let ty = if self.dice.chance(65) { natural } else { self.int_ty_holding(2 * last) };
        let index = self.index(ty, last);
        (index, index.max, true)
    }

    /// A pointer to a `ty` somewhere else in the same object, if one is found that fits.
    pub fn displaced(&mut self, pointer: Val, ty: TypeId) -> Option<Val> {
        let place = pointer.place()?;
        let object = self.objects[place.object];
        let is_element = object.element == Some(place.view) && ty == place.view;
        let here = Place { view: ty, ..place };
        if self.dice.chance(35) && self.accessible(Place { view: place.view, ..place }, ty) {
            return Some(pointer.at(here));
        }
        let unit = match self.dice.below(8) {
            _ if is_element => ty,
            0 => self.plain_ty(object.size),
            _ if self.sometimes(Feature::ByteOffsets) => TypeId::I8,
            _ => ty,
        };
        let stride = self.stride_of(unit);
        let back = place.offset / stride;
        let spread = (object.size.checked_sub(place.slack + self.size_of(ty))?)
            .checked_sub(place.offset % stride)?
            / stride;
        let varies = spread > back && self.sometimes(Feature::VariableIndices);
        let (delta, steps) = if varies {
            (0, spread - back)
        } else {
            (self.dice.between(0, spread) as i32 - back as i32, 0)
        };
        let target = place.moved(
            delta * stride as i32,
            steps,
            stride,
            if is_element { ty } else { TypeId::VOID },
        );
        if !self.accessible(target, ty) {
            return None;
        }
        if varies {
            let (index, steps, is_direct) = self.element_index(pointer.ty, steps, stride);
            return Some(self.gep_within(
                unit,
                pointer,
                &[index],
                is_direct,
                place.moved(0, steps, stride, ty),
            ));
        }
        Some(self.stepped(pointer, unit, delta, ty))
    }

    /// The pointer `delta` bytes on, which views a `view`.
    pub fn byte_offset(&mut self, pointer: Val, delta: i32, view: TypeId) -> Val {
        self.stepped(pointer, TypeId::I8, delta, view)
    }

    /// The pointer `count` times the size of `unit` on, which views a `view`.
    pub fn stepped(&mut self, mut pointer: Val, unit: TypeId, count: i32, view: TypeId) -> Val {
        let Some(place) = pointer.pointer.place else { return pointer };
        let target = place.moved(count * self.stride_of(unit) as i32, 0, 0, view);
        if count == 0 {
            return pointer.at(target);
        }
        let ty = self.index_ty(pointer.ty);
        let mut count = i128::from(count);
        // Leaving an aperture is a matter for pointers that are not dereferenced.
        let may_stray =
            self.target.gpu.is_none() || self.space_of(pointer.ty) != self.shop.spaces.flat;
        let detours = may_stray && self.rarely(Feature::WrappingIndices);
        if detours {
            let away = self.number(self.width(ty)).to_i64().unwrap_or(-1);
            let index = self.int(ty, away);
            pointer = self.gep(unit, pointer, &[index], Flags::empty());
            count -= i128::from(away);
        }
        let index = self.int(ty, count);
        self.gep_within(unit, pointer, &[index], !detours, target)
    }

    /// A `getelementptr` to `place`, with flags that hold if it goes there directly.
    pub fn gep_within(
        &mut self,
        source: TypeId,
        base: Val,
        indices: &[Val],
        is_direct: bool,
        place: Place,
    ) -> Val {
        let mut flags = Flags::empty();
        if is_direct && self.dice.chance(75) {
            let forward = indices.iter().all(|index| index.max <= i32::MAX as u32);
            flags =
                self.dice.pick(&[Flags::INBOUNDS, Flags::INBOUNDS, Flags::INBOUNDS, Flags::NUSW]);
            flags.set(Flags::NUW, forward && self.dice.chance(30));
        }
        let pointer = match indices {
            // An array type may be laid over any element, as Fortran and unions do.
            &[index] if self.rarely(Feature::Arrays) => {
                let len = self.objects[place.object].size / self.stride_of(source);
                let (array, zero) =
                    (self.ctx_mut().array_ty(len.max(1).into(), source), self.int(index.ty, 0));
                self.gep(array, base, &[zero, index], flags)
            }
            _ => self.gep(source, base, indices, flags),
        };
        let pointer = pointer.at(place);
        self.remember(pointer)
    }

    /// A `getelementptr` that keeps the facts of `base`, for the caller to correct.
    pub fn gep(&mut self, source: TypeId, base: Val, indices: &[Val], flags: Flags) -> Val {
        let is_constant = indices.iter().chain([&base]).all(|val| val.value.as_const().is_some());
        let risk = indices.iter().map(|index| index.risk).max().unwrap_or(Risk::None);
        let indices = indices.iter().map(|index| index.value).collect();
        let kind = InstKind::Gep { source, base: base.value, indices };
        let value = if is_constant && self.sometimes(Feature::ConstantExpressions) {
            self.ctx_mut().expr(base.ty, kind, flags & Flags::INBOUNDS).into()
        } else {
            let inst = self.emit(kind, base.ty);
            self.flag(inst, flags).value
        };
        Val { value, ..base.risking(risk) }
    }
}
