//! Choosing types. A program has a few favourites, so that its values fit together.

use miscomp_core::ir::*;
use smallvec::SmallVec;

use super::{Bytes, Smith, byte_range};
use crate::features::Feature;

/// The favourite types and numbers of a program.
#[derive(Default)]
pub struct Palette {
    ints: SmallVec<[TypeId; 4]>,
    floats: SmallVec<[TypeId; 2]>,
    lanes: [u32; 2],
    /// Seeds of constants that come up again and again.
    pub numbers: [u64; 3],
    /// Types of objects, so that some have the same.
    objects: SmallVec<[TypeId; 2]>,
}

impl Smith<'_> {
    pub(super) fn choose_palette(&mut self) {
        self.palette.ints = (0..self.dice.between(1, 3)).map(|_| self.any_int_ty()).collect();
        self.palette.floats = (0..self.dice.between(1, 2)).map(|_| self.any_float_ty()).collect();
        self.palette.lanes =
            [(); 2].map(|()| self.dice.pick(&[2, 2, 2, 4, 4, 4, 8, 8, 3, 1, 16, 5, 7]));
        self.palette.numbers = [(); 3].map(|()| self.dice.bits());
        self.palette.objects = (0..2).map(|_| self.any_object_ty()).collect();
    }

    pub fn any_int_ty(&mut self) -> TypeId {
        let width = if self.sometimes(Feature::OddWidths) {
            self.dice.pick(&[1, 1, 2, 3, 4, 4, 5, 7, 9, 12, 17, 24, 24, 24, 31, 33, 40, 48, 63])
        } else if self.sometimes(Feature::WideInts) {
            self.dice.pick(&[128, 128, 128, 65, 72, 96, 256])
        } else {
            use TypeId as T;
            return self.dice.pick(&[T::I8, T::I8, T::I16, T::I32, T::I32, T::I32, T::I64, T::I64]);
        };
        self.ctx_mut().int_ty(width)
    }

    fn any_float_ty(&mut self) -> TypeId {
        use FloatKind::*;
        let kind = self.dice.pick(&[Float, Float, Float, Double, Double, Half, BFloat, Fp128]);
        let is_foreign = matches!(kind, BFloat | Fp128) && self.target.gpu.is_some();
        self.ctx_mut().ty(Type::Float(if is_foreign { Float } else { kind }))
    }

    pub fn int_ty(&mut self) -> TypeId {
        if self.dice.chance(90) { self.dice.pick(&self.palette.ints) } else { self.any_int_ty() }
    }

    /// An integer type that can hold `max`.
    pub fn int_ty_holding(&mut self, max: u32) -> TypeId {
        let ty = self.int_ty();
        if max.checked_shr(self.width(ty)).unwrap_or(0) == 0 { ty } else { TypeId::I32 }
    }

    pub fn float_ty(&mut self) -> TypeId {
        self.dice.pick(&self.palette.floats)
    }

    /// A pointer type through which objects can be written.
    pub fn pointer_ty(&mut self) -> TypeId {
        let spaces = &self.shop.spaces;
        let choices =
            [spaces.flat, spaces.stack, spaces.global, spaces.shared.unwrap_or(spaces.flat)];
        let space = self.dice.pick(&choices);
        let space = if self.sometimes(Feature::Spaces) { space } else { choices[0] };
        self.ctx_mut().ptr_ty(space)
    }

    /// An integer or a float.
    pub fn number_ty(&mut self) -> TypeId {
        if self.sometimes(Feature::Floats) { self.float_ty() } else { self.int_ty() }
    }

    pub fn scalar_ty(&mut self) -> TypeId {
        if self.sometimes(Feature::PointerValues) { self.pointer_ty() } else { self.number_ty() }
    }

    pub fn lane_count(&mut self) -> u32 {
        self.dice.pick(&self.palette.lanes)
    }

    pub fn vector_of(&mut self, lane: TypeId) -> TypeId {
        let len = self.lane_count().min(512 / self.width(lane));
        self.ctx_mut().vector_ty(len, lane)
    }

    /// `lane`, or in a program with vectors sometimes a vector of it.
    pub fn maybe_vector(&mut self, lane: TypeId) -> TypeId {
        if self.sometimes(Feature::Vectors) { self.vector_of(lane) } else { lane }
    }

    /// An integer or a vector of them.
    pub fn arithmetic_ty(&mut self) -> TypeId {
        let lane = self.int_ty();
        self.maybe_vector(lane)
    }

    /// A scalar or a vector.
    pub fn value_ty(&mut self) -> TypeId {
        let lane = self.scalar_ty();
        self.maybe_vector(lane)
    }

    /// An array or a struct of up to `depth` more levels.
    pub fn aggregate_ty(&mut self, depth: u32) -> TypeId {
        let member = |smith: &mut Self| match depth > 0 && smith.dice.chance(25) {
            true => smith.aggregate_ty(depth - 1),
            false => smith.value_ty(),
        };
        if self.has(Feature::Structs) && (!self.has(Feature::Arrays) || self.dice.flip()) {
            let fields: SmallVec<[_; 4]> =
                (0..self.dice.between(1, 4)).map(|_| member(self)).collect();
            let packed = self.dice.chance(15);
            return self.ctx_mut().struct_ty(&fields, packed);
        }
        let element = member(self);
        let len = self.dice.pick(&[1, 2, 2, 3, 4, 4, 4, 5, 6, 8, 8, 12, 16]);
        let len = len.min(64 / self.stride_of(element)).max(1 + u32::from(len > 1));
        self.ctx_mut().array_ty(len.into(), element)
    }

    fn any_object_ty(&mut self) -> TypeId {
        let composite = self.has(Feature::Arrays) || self.has(Feature::Structs);
        let ty =
            if composite && self.dice.chance(80) { self.aggregate_ty(2) } else { self.value_ty() };
        if self.stride_of(ty) <= Bytes::BITS { ty } else { self.int_ty() }
    }

    /// The type of an object, small enough for [`Bytes`] to cover it.
    pub fn object_ty(&mut self) -> TypeId {
        match self.dice.flip() {
            true => self.dice.pick(&self.palette.objects),
            false => self.forked(Self::any_object_ty),
        }
    }

    /// A type of at most `room` bytes that any initialized bytes are a value of.
    pub fn plain_ty(&mut self, room: u32) -> TypeId {
        let lane = self.number_ty();
        let ty = self.maybe_vector(lane);
        if self.is_plain(ty) && self.size_of(ty) <= room && self.dice.chance(70) {
            return ty;
        }
        let bytes = match self.dice.below(8) {
            0 => room.min(16),
            1 if self.has(Feature::OddWidths) => self.dice.between(1, room.min(12)),
            _ => 1 << self.dice.between(0, room.clamp(1, 8).ilog2()),
        };
        self.ctx_mut().int_ty(8 * bytes.max(1))
    }

    /// The integer type in which offsets from `pointer` are computed.
    pub fn index_ty(&mut self, pointer: TypeId) -> TypeId {
        let width = self.ctx().layout().pointer(self.space_of(pointer)).index_width;
        self.ctx_mut().int_ty(width)
    }

    /// The bits of a scalar or of each lane.
    #[inline]
    pub fn width(&self, ty: TypeId) -> u32 {
        self.ctx().layout_of(self.ctx().scalar_of(ty)).bits as u32
    }

    /// The bytes that an access touches.
    #[inline]
    pub fn size_of(&self, ty: TypeId) -> u32 {
        self.ctx().layout_of(ty).store_size as u32
    }

    /// The bytes that an object or an array element takes.
    #[inline]
    pub fn stride_of(&self, ty: TypeId) -> u32 {
        self.ctx().layout_of(ty).alloc_size as u32
    }

    pub fn space_of(&self, pointer: TypeId) -> AddrSpace {
        self.ctx().space_of(pointer).expect("a pointer type")
    }

    #[inline]
    pub fn is_int(&self, ty: TypeId) -> bool {
        matches!(self.ctx()[ty], Type::Int(_))
    }

    #[inline]
    pub fn is_pointer(&self, ty: TypeId) -> bool {
        matches!(self.ctx()[ty], Type::Ptr(_))
    }

    /// The types of the fields, or the one type of the elements or lanes.
    fn parts(&self, ty: TypeId) -> &[TypeId] {
        match &self.ctx()[ty] {
            Type::Array { element, .. } | Type::Vector { element, .. } => {
                std::slice::from_ref(element)
            }
            _ => self.ctx().struct_body(ty).map_or(&[], |body| &body.fields),
        }
    }

    pub fn holds_pointer(&self, ty: TypeId) -> bool {
        self.is_pointer(ty) || self.parts(ty).iter().any(|&part| self.holds_pointer(part))
    }

    /// Whether any initialized bytes are a value of `ty`, and storing one initializes them all.
    pub fn is_plain(&self, ty: TypeId) -> bool {
        self.irregular_bytes(ty) == 0
    }

    /// The bytes of a `ty` that are padding, or belong to a pointer or to part-filled bytes.
    pub fn irregular_bytes(&self, ty: TypeId) -> Bytes {
        let (ctx, all) = (self.ctx(), byte_range(0, self.size_of(ty)));
        if !ctx.is_aggregate(ty) {
            let regular = ctx.space_of(ty).is_none() && ctx.layout_of(ty).bits.is_multiple_of(8);
            return if regular { 0 } else { all };
        }
        let (mut previous, mut regular) = (ty, 0);
        (0..self.member_count(ty).min(Bytes::BITS)).fold(all, |irregular, index| {
            let (member, offset) = self.member(ty, index);
            if std::mem::replace(&mut previous, member) != member {
                regular = byte_range(0, self.size_of(member)) & !self.irregular_bytes(member);
            }
            irregular & !regular.checked_shl(offset).unwrap_or(0)
        })
    }

    /// The type of all scalars in `ty`, if they have one and lie back to back.
    pub fn dense_element(&self, ty: TypeId) -> Option<TypeId> {
        let element = match self.parts(ty) {
            [] => ty,
            [first, rest @ ..] if rest.iter().all(|part| part == first) => {
                self.dense_element(*first)?
            }
            _ => return None,
        };
        let members =
            self.parts(ty).first().map(|&part| self.member_count(ty) * self.stride_of(part));
        (members.unwrap_or(self.width(element) / 8) == self.stride_of(ty)).then_some(element)
    }

    /// The number of fields, elements or lanes; 0 for a scalar.
    pub fn member_count(&self, ty: TypeId) -> u32 {
        self.ctx().member_count(ty).unwrap_or(0) as u32
    }

    /// The type and offset of a field, element or lane.
    pub fn member(&self, ty: TypeId, index: u32) -> (TypeId, u32) {
        let ctx = self.ctx();
        let offset = match ctx.stride(ty) {
            Some(stride) => stride * u64::from(index),
            None => ctx.layout_of(ty).field_offsets[index as usize],
        };
        (ctx.member(ty, index.into()).expect("a member of the type"), offset as u32)
    }
}
