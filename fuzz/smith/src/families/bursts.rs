//! Runs of accesses to adjacent places, which passes merge, split and vectorize.

use miscomp_core::ir::*;
use smallvec::SmallVec;

use crate::{
    features::Feature,
    smith::{Bytes, Place, Risk, Smith, Val},
};

/// Types at offsets from a pointer.
type Pieces = SmallVec<[(u32, TypeId); 16]>;

impl Smith<'_> {
    pub fn burst_statement(&mut self) {
        let count = self.dice.pick(&[2, 2, 2, 3, 4, 4, 8]);
        match self.dice.below(6) {
            0 => {
                let pointer = self.pointer(true);
                self.tile(pointer, false);
            }
            1 => self.scatter(count),
            2 | 3 => self.gather(count),
            _ => self.lanewise(count),
        }
    }

    /// Stores to all that `pointer` views, piece by piece; or if `partial` to some of it.
    pub fn tile(&mut self, pointer: Val, partial: bool) {
        let Some(place) = pointer.place().filter(|place| place.view != TypeId::VOID) else {
            return;
        };
        let mut pieces = self.pieces(place);
        self.reorder(&mut pieces);
        for (offset, ty) in pieces {
            if !partial || self.dice.flip() {
                let piece = self.piece(pointer, offset, ty);
                self.store_new(piece, ty);
            }
        }
    }

    /// A partition of what lies at `place`: its members, vectors of them, or any plain types.
    fn pieces(&mut self, place: Place) -> Pieces {
        let object = self.objects[place.object];
        let size = self.stride_of(place.view).min(object.room(place));
        let is_dense = self.is_plain(place.view) && self.size_of(place.view) >= size;
        let element = object.element.filter(|&it| self.dense_element(place.view) == Some(it));
        let mut pieces = Pieces::new();
        let puns = object.reserved == 0 && (!is_dense || self.sometimes(Feature::Punning));
        let in_vectors = element.is_some()
            && (self.sometimes(Feature::Vectors) || size > 32 && self.has(Feature::Vectors));
        if !puns && !in_vectors {
            self.leaves(place.view, 0, &mut pieces);
            return pieces;
        }
        let mut offset = 0;
        while offset < size {
            let ty = match element.filter(|_| in_vectors) {
                Some(element) => {
                    let left = (size - offset) / self.stride_of(element);
                    let lanes =
                        self.lane_count().min(left).min(size / self.stride_of(element) / 2).max(1);
                    if lanes == 1 { element } else { self.ctx_mut().vector_ty(lanes, element) }
                }
                None if size - offset > 24 => TypeId::I64,
                None => self.plain_ty(size - offset),
            };
            pieces.push((offset, ty));
            offset += self.size_of(ty);
        }
        pieces
    }

    fn leaves(&self, ty: TypeId, offset: u32, pieces: &mut Pieces) {
        if !self.ctx().is_aggregate(ty) {
            return pieces.push((offset, ty));
        }
        for index in 0..self.member_count(ty) {
            let (member, at) = self.member(ty, index);
            self.leaves(member, offset + at, pieces);
        }
    }

    fn reorder<T>(&mut self, items: &mut [T]) {
        match self.dice.below(5) {
            0 => items.reverse(),
            1 => self.dice.shuffle(items),
            _ => {}
        }
    }

    /// A pointer to the `ty` at `offset`.
    fn piece(&mut self, pointer: Val, offset: u32, ty: TypeId) -> Val {
        let lane = self.ctx().scalar_of(ty);
        let stride = self.stride_of(lane);
        let is_element =
            pointer.place().is_some_and(|it| self.objects[it.object].element == Some(lane));
        let view = if is_element { lane } else { ty };
        match offset.is_multiple_of(stride) && !self.has(Feature::ByteOffsets) {
            true => self.stepped(pointer, lane, (offset / stride) as i32, view),
            false => self.byte_offset(pointer, offset as i32, view),
        }
    }

    /// The start of `count` plain, initialized elements, at a constant or variable index.
    fn run(&mut self, count: u32, write: bool) -> Option<(Val, TypeId)> {
        let mut start = self.array_of_at_least(count, write);
        let mut place = start.place()?;
        let (object, ty, stride) =
            (self.objects[place.object], place.view, self.stride_of(place.view));
        let spare = object.room(place) / stride - count;
        if spare > 0 && self.dice.flip() {
            let index_ty = self.index_ty(start.ty);
            let index = self.bounded(index_ty, spare);
            place = place.moved(0, index.max, stride, ty);
            start = self.gep(ty, start, &[index], Flags::INBOUNDS).at(place);
        }
        (object.reserved == 0 && self.is_initialized(place, count * stride)).then_some((start, ty))
    }

    /// The positions of a run in some order, now and then with something between two of them.
    fn each_position(&mut self, count: u32, mut write: impl FnMut(&mut Self, u32)) {
        let mut positions: SmallVec<[u32; 8]> = (0..count).collect();
        self.reorder(&mut positions);
        let interrupted = self.dice.below(4 * count);
        for position in positions {
            write(self, position);
            if position == interrupted {
                self.forked(|smith| {
                    if smith.dice.flip() { smith.store_statement() } else { smith.load_statement() }
                });
            }
        }
    }

    fn load_element(&mut self, (start, ty): (Val, TypeId), position: u32) -> Val {
        let element = self.piece(start, position * self.stride_of(ty), ty);
        self.load(element, ty)
    }

    fn store_element(&mut self, val: Val, start: Val, position: u32) {
        let element = self.piece(start, position * self.stride_of(val.ty), val.ty);
        self.store(val, element);
    }

    /// Stores one value, its parts, or several values in adjacent elements.
    fn scatter(&mut self, count: u32) {
        let Some((start, ty)) = self.run(count, true) else { return };
        let width = self.width(ty);
        let splits = self.is_int(ty) && width * count <= 128 && self.dice.flip();
        let source_ty = if splits { self.ctx_mut().int_ty(width * count) } else { ty };
        let (source, repeats) = (self.right_operand(source_ty, Risk::None), self.dice.flip());
        self.each_position(count, |smith, position| {
            let val = if splits {
                let shifted = smith.binary_with(BinaryOp::LShr, source, position * width);
                smith.cast(CastOp::Trunc, shifted, ty)
            } else if repeats {
                source
            } else {
                smith.operand(ty)
            };
            smith.store_element(val, start, position);
        });
    }

    /// Loads adjacent elements, and joins them as a wide integer, a vector, or a sum.
    fn gather(&mut self, count: u32) {
        let Some(run @ (_, ty)) = self.run(count, false) else { return };
        let width = self.width(ty);
        let widens = self.is_int(ty) && width * count <= 128 && self.dice.flip();
        let (wide, vector) =
            (self.ctx_mut().int_ty(width * count), self.ctx_mut().vector_ty(count, ty));
        let builds_vector = !widens && (!self.is_int(ty) || self.sometimes(Feature::Vectors));
        let (op, reverses) =
            (if widens { BinaryOp::Or } else { self.total_op() }, self.dice.chance(30));
        let mut result = builds_vector.then(|| self.blank(vector));
        self.each_position(count, |smith, position| {
            let mut part = smith.load_element(run, position);
            let position = if reverses { count - 1 - position } else { position };
            if widens {
                part = smith.cast(CastOp::ZExt, part, wide);
                if position > 0 {
                    part = smith.binary_with(BinaryOp::Shl, part, position * width);
                }
            }
            result = Some(match result {
                Some(vector) if builds_vector => {
                    let lane = smith.int(TypeId::I32, position);
                    smith.insert_lane(vector, part, lane)
                }
                Some(sum) => smith.binary(op, sum, part),
                None => part,
            });
        });
        result.into_iter().for_each(|result| _ = self.offer(result));
    }

    /// `to[i] = f(from[i])` for adjacent `i`, with nearly the same `f` each time.
    fn lanewise(&mut self, count: u32) {
        let (Some(from), Some((to, ty))) = (self.run(count, false), self.run(count, true)) else {
            return;
        };
        let second = self
            .dice
            .flip()
            .then(|| self.run(count, false))
            .flatten()
            .filter(|it| it.1 == from.1 && self.is_int(it.1));
        let (seed, op, steps) = (self.dice.bits(), self.total_op(), self.dice.below(3));
        self.each_position(count, |smith, position| {
            let mut val = smith.load_element(from, position);
            let deviates = smith.dice.chance(20).then(|| smith.dice.below(12));
            let outer = smith.dice.reseed(seed);
            deviates.into_iter().for_each(|roll| smith.dice.nudge(roll));
            if let Some(second) = second {
                let other = smith.load_element(second, position);
                val = smith.binary(op, val, other);
            }
            val = (0..steps).fold(val, |val, _| smith.changed(val));
            val = smith.converted(val, ty);
            smith.dice.resume(outer);
            smith.store_element(val, to, position);
        });
    }

    /// A scalar number as another type.
    pub fn converted(&mut self, val: Val, ty: TypeId) -> Val {
        let extension = self.dice.pick(&[CastOp::ZExt, CastOp::SExt]);
        match (self.is_int(val.ty), self.is_int(ty)) {
            _ if val.ty == ty => val,
            (true, true) => self.resize(val, ty, extension),
            (true, false) => self.cast(CastOp::SiToFp, val, ty),
            (false, _) => {
                let width = self.width(val.ty);
                let bits = self.ctx_mut().int_ty(width);
                let bits = self.cast(CastOp::BitCast, val, bits);
                self.converted(bits, ty)
            }
        }
    }

    /// Reads an object: copies it out, loads it whole, or loads a few of its parts.
    pub fn drain(&mut self, pointer: Val) {
        let Some(place) = pointer.place() else { return };
        let (object, ty) = (self.objects[place.object], place.view);
        let exportable =
            object.max == Val::UNBOUNDED && (object.reserved == 0 || !self.holds_pointer(ty));
        if exportable && self.is_initialized(place, object.size) && self.sometimes(Feature::Copy) {
            return self.copy_out(pointer);
        }
        let whole = match object.element {
            Some(element) if object.size <= Bytes::BITS && self.sometimes(Feature::Vectors) => {
                let lanes = object.size / self.stride_of(element);
                Some((element, self.ctx_mut().vector_ty(lanes, element)))
            }
            _ if object.size <= 16 && self.sometimes(Feature::Punning) => {
                Some((ty, self.ctx_mut().int_ty(8 * object.size)))
            }
            _ => None,
        };
        if let Some((view, whole)) =
            whole.filter(|it| self.accessible(Place { view: it.0, ..place }, it.1))
        {
            return self.read(pointer.at(Place { view, ..place }), whole);
        }
        for _ in 0..self.dice.between(1, 1 + u32::from(self.member_count(ty) > 1)) {
            if let Some((part, ty)) = self.location_from(pointer) {
                self.read(part, ty);
            }
        }
    }
}
