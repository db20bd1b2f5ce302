//! `memcpy`, `memmove` and `memset`.

use miscomp_core::ir::*;

use super::objects::{Origin, Purpose};
use crate::{
    features::Feature,
    smith::{Place, Smith, Val},
};

impl Smith<'_> {
    pub fn copy_statement(&mut self) {
        let to = self.span_start(true);
        let mut from = if self.dice.chance(15) { to } else { self.span_start(false) };
        if from.value == to.value && self.dice.chance(90) {
            from = if self.dice.flip() { self.somewhere_near(to) } else { self.pointer(false) };
        }
        let (Some(target), Some(source)) = (to.place(), from.place()) else { return };
        let (written, read) = (self.objects[target.object], self.objects[source.object]);
        let room = written.plain_room(target).min(read.plain_room(source));
        if self.hold_the_same_type(target, source) {
            self.copy(to, from, self.size_of(target.view));
        } else if room > 0 {
            let len = self.span_length(room);
            self.copy(to, from, len);
        }
    }

    /// Whether a copy of the whole keeps pointers and padding where each end expects them.
    pub fn hold_the_same_type(&self, a: Place, b: Place) -> bool {
        let is_typed = |place: Place| {
            self.objects[place.object].reserved != 0 && self.accessible(place, place.view)
        };
        a.view == b.view
            && a.view != TypeId::VOID
            && self.objects[a.object].max == self.objects[b.object].max
            && is_typed(a)
            && is_typed(b)
    }

    /// Copies among objects of hundreds or thousands of bytes, where passes reach their limits.
    pub fn large_objects_statement(&mut self) {
        let element = self.dice.pick(&[TypeId::I8, TypeId::I32, TypeId::I64]);
        let len = self.dice.pick(&[256, 1024, 1024, 2048]) + 8 * self.dice.below(3);
        let (spare, stride) = (8 * self.dice.below(16), self.stride_of(element));
        let ty = self.ctx_mut().array_ty(((len + spare) / stride).into(), element);
        let source = self.new_object(ty, Purpose::Pointee);
        let target = if self.dice.flip() { source } else { self.new_object(ty, Purpose::Pointee) };
        // Near the ends of the copy, since those of its other side lie nearby.
        let at = |smith: &mut Self, object: Val, start: u32| {
            let index = smith.dice.between(start, start + spare) / stride;
            smith.stepped(object, element, index as i32, element)
        };
        for start in [0, len - stride] {
            let marked = at(self, source, start);
            self.store_new(marked, element);
        }
        let (to, from) = (at(self, target, 0), at(self, source, 0));
        self.copy(to, from, len);
        for start in [0, len - stride] {
            let probed = at(self, target, start);
            self.read(probed, element);
        }
    }

    pub fn fill_statement(&mut self) {
        let to = self.span_start(true);
        let room = to.place().map_or(0, |place| self.objects[place.object].plain_room(place));
        if room > 0 {
            let len = self.span_length(room);
            self.fill(to, len, true);
        }
    }

    /// A pointer, which the next statements are now likelier to use too.
    fn span_start(&mut self, write: bool) -> Val {
        let is_known =
            |span: &(Val, u32)| self.frame.known.vals.iter().any(|it| it.value == span.0.value);
        if let Some((latest, _)) = self.frame.span.filter(is_known)
            && self.dice.chance(40)
        {
            return latest;
        }
        let pointer = self.pointer(write);
        let start = if self.dice.chance(30) { self.somewhere_near(pointer) } else { pointer };
        self.remember(start)
    }

    fn somewhere_near(&mut self, pointer: Val) -> Val {
        if self.dice.flip() {
            return self.descend(pointer);
        }
        self.displaced(pointer, TypeId::I8).unwrap_or(pointer)
    }

    fn span_length(&mut self, room: u32) -> u32 {
        if let Some((_, latest)) = self.frame.span.filter(|_| self.dice.chance(35)) {
            return latest.saturating_add_signed(self.dice.pick(&[0, 0, 0, 1, -1])).clamp(1, room);
        }
        match self.dice.below(8) {
            0..=2 => room,
            3 | 4 => 1 << self.dice.between(0, room.ilog2()),
            5 => (self.favourite(5).word(0) as u32).clamp(1, room),
            _ => self.dice.between(1, room),
        }
    }

    /// `len` as an operand, or if it `may_vary` perhaps anything up to it.
    fn length(&mut self, len: u32, may_vary: bool) -> Val {
        let ty = if self.dice.chance(85) { TypeId::I64 } else { TypeId::I32 };
        match may_vary && self.sometimes(Feature::VariableLengths) {
            true => self.index(ty, len),
            false => self.int(ty, len),
        }
    }

    /// Initializes `len` bytes with one intrinsic.
    pub fn overwrite(&mut self, to: Val, len: u32) {
        if !self.has(Feature::Copy) || self.has(Feature::Fill) && self.dice.flip() {
            return self.fill(to, len, false);
        }
        let suits = |smith: &Self, val: &Val| {
            val.place().is_some_and(|place| {
                smith.objects[place.object].plain_room(place) >= len
                    && smith.is_initialized(place, len)
            })
        };
        let from = self.earlier(suits).unwrap_or_else(|| {
            let ty = self.ctx_mut().array_ty(len.into(), TypeId::I8);
            let global = self.shop.spaces.global;
            match self.dice.flip() {
                true => self.object_from(self.buffer_origin(global), ty, Purpose::Pointee),
                false => self.object_from(self.global_origin(global), ty, Purpose::Reading),
            }
        });
        let len = self.length(len, false);
        self.transfer(to, from, len);
    }

    fn fill(&mut self, to: Val, len: u32, may_vary: bool) {
        let byte = match self.dice.below(4) {
            0 => self.int(TypeId::I8, 0),
            1 => self.operand(TypeId::I8),
            _ => self.constant(TypeId::I8),
        };
        self.fill_with(to, byte, len, may_vary);
    }

    pub fn fill_with(&mut self, to: Val, byte: Val, len: u32, may_vary: bool) {
        let (len, volatile) = (self.length(len, may_vary), self.volatility());
        let call = self.intrinsic(
            "llvm.memset",
            &[to.ty, len.ty],
            TypeId::VOID,
            &[to, byte, len, volatile],
        );
        self.finish_write(call, to, len, true);
    }

    /// Copies up to `len` bytes, unless that would put undef where something is known to be.
    pub fn copy(&mut self, to: Val, from: Val, len: u32) {
        let (Some(target), Some(source)) = (to.place(), from.place()) else { return };
        if self.is_initialized(source, len)
            || self.is_blank(target, len)
            || self.rarely(Feature::Undef)
        {
            let may_vary = self.objects[target.object].reserved == 0;
            let len = self.length(len, may_vary);
            self.transfer(to, from, len);
        }
    }

    /// Copies a whole object to where the caller sees it.
    pub fn copy_out(&mut self, pointer: Val) {
        let Some(object) = pointer.place().map(|place| self.objects[place.object]) else { return };
        let global = self.shop.spaces.global;
        let origin =
            if self.dice.flip() { self.buffer_origin(global) } else { Origin::Global(global) };
        let bytes = self.ctx_mut().array_ty(object.size.into(), TypeId::I8);
        let known = self.frame.known.vals.len();
        let out = self.object_from(origin, bytes, Purpose::Pointee);
        if object.reserved != 0 {
            self.frame.known.vals.truncate(known);
        }
        self.copy(out, pointer, object.size);
    }

    fn transfer(&mut self, to: Val, from: Val, len: Val) {
        let (Some(target), Some(source)) = (to.place(), from.place()) else { return };
        let overlaps = self.may_overlap(target, source, len.max);
        let name = if overlaps || self.dice.chance(15) { "llvm.memmove" } else { "llvm.memcpy" };
        let volatile = if self.objects[source.object].reserved == 0 {
            self.volatility()
        } else {
            self.bool(false)
        };
        let call = self.copy_call(name, [to, from, len, volatile]);
        let align = self.alignment(source, source.align);
        self.align_argument(call, 1, align);
        self.finish_write(call, to, len, self.is_initialized(source, len.max));
    }

    pub fn copy_call(&mut self, name: &'static str, args @ [to, from, len, _]: [Val; 4]) -> Val {
        self.intrinsic(name, &[to.ty, from.ty, len.ty], TypeId::VOID, &args)
    }

    fn may_overlap(&self, a: Place, b: Place, len: u32) -> bool {
        if a.object != b.object {
            return self.objects[a.object].overlaps || self.objects[b.object].overlaps;
        }
        a.offset < b.offset + b.slack + len && b.offset < a.offset + a.slack + len
    }

    fn volatility(&mut self) -> Val {
        let volatile = self.sometimes(Feature::Volatile);
        self.bool(volatile)
    }

    fn finish_write(&mut self, call: Val, to: Val, len: Val, is_defined: bool) {
        let Some(place) = to.place() else { return };
        let align = self.alignment(place, place.align);
        self.align_argument(call, 0, align);
        self.frame.span = Some((to, len.max)).filter(|_| self.objects[place.object].writable);
        if is_defined && len.value.as_const().is_some() {
            self.note_written(place, len.max);
        }
    }
}
