//! Global variables whose initializers hold nulls in each spelling, addresses, and constant
//! expressions of them, among numbers of odd sizes.

use miscomp_core::ir::*;
use smallvec::SmallVec;

use super::objects::Purpose;
use crate::{
    Scope,
    features::Feature,
    smith::{Pointer, Risk, Smith, Val},
};

impl Smith<'_> {
    /// Reads one scalar of a new variable.
    pub fn initializer_statement(&mut self) {
        let global = self.forked(Self::data_variable);
        let header = &mut self.shop.module.globals[global];
        let whole = header.value_ty;
        // Its contents are the initializer's only if the caller cannot change them.
        header.linkage = Linkage::Internal;
        let (mut ty, mut indices) = (whole, vec![self.int(TypeId::I32, 0)]);
        while self.ctx().is_aggregate(ty) {
            let index = self.dice.below(self.member_count(ty));
            ty = self.member(ty, index).0;
            indices.push(self.int(TypeId::I32, index));
        }
        let mut base = self.address_of(global);
        if self.has(Feature::Locals) && self.sometimes(Feature::Copy) {
            base = self.local_copy(base, whole);
        }
        if self.sometimes(Feature::Spaces) {
            base = self.respaced(base);
        }
        let ptr = self.gep(whole, base, &indices, Flags::INBOUNDS).value;
        let mut val = self.emit(InstKind::Load { ptr, access: Access::plain(Align::ONE) }, ty);
        if self.ctx().lanes(ty).is_some() {
            let index = self.lane_index(ty);
            val = self.extract_lane(val, index).pointing(Pointer::default());
        }

        match self.has(Feature::Undef) {
            true if !self.is_pointer(val.ty) => _ = self.offer(val.risking(Risk::Undef)),
            true => {}
            false if self.is_pointer(val.ty) => self.inspect(val),
            false => _ = self.offer(val),
        }
    }

    /// A local with the bytes of a variable, as a front end initializes an aggregate.
    fn local_copy(&mut self, variable: Val, ty: TypeId) -> Val {
        let local = self.blank_local(ty, Purpose::Writing, false);
        let (len, volatile) = (self.int(TypeId::I64, self.stride_of(ty)), self.bool(false));
        self.copy_call("llvm.memcpy", [local, variable, len, volatile]);
        local.pointing(Pointer::default())
    }

    /// Adds an external variable.
    pub fn data_variable(&mut self) -> GlobalId {
        let ty = self.data_ty(2);
        let initializer = self.data(ty);
        let spaces = &self.shop.spaces;
        let space = spaces.constant.filter(|_| self.dice.chance(20)).unwrap_or(spaces.global);
        let constant = Some(space) == spaces.constant || self.dice.chance(30);
        self.shop.variable("data", initializer, space, constant)
    }

    fn data_pointer_ty(&mut self) -> TypeId {
        let space = self.dice.pick(&self.shop.spaces.homes);
        self.ctx_mut().ptr_ty(space)
    }

    fn data_ty(&mut self, depth: u32) -> TypeId {
        match self.dice.below(if depth == 2 { 6 } else { 10 }) {
            0..=2 if depth > 0 => {
                let fields: SmallVec<[_; 4]> =
                    (0..self.dice.between(1, 4)).map(|_| self.data_ty(depth - 1)).collect();
                let packed = self.dice.chance(15);
                self.ctx_mut().struct_ty(&fields, packed)
            }
            3 if depth > 0 => {
                let (len, element) = (self.dice.between(1, 4), self.data_ty(depth - 1));
                self.ctx_mut().array_ty(len.into(), element)
            }
            _ => {
                let points =
                    self.sometimes(Feature::PointerValues) || self.sometimes(Feature::Nulls);
                let lane = if points { self.data_pointer_ty() } else { self.number_ty() };
                self.maybe_vector(lane)
            }
        }
    }

    fn data(&mut self, ty: TypeId) -> ConstId {
        if self.rarely(Feature::Undef) {
            return self.ctx_mut().undef(ty);
        }
        match self.ctx()[ty].clone() {
            Type::Ptr(_) => self.data_pointer(ty, 2),
            Type::Int(_)
                if self.sometimes(Feature::Address) || self.sometimes(Feature::IntegerPointers) =>
            {
                self.data_address(ty)
            }
            Type::Int(_) | Type::Vector { .. }
                if !self.holds_pointer(ty) && self.sometimes(Feature::ConstantExpressions) =>
            {
                self.data_expression(ty)
            }
            Type::Int(_) | Type::Float(_) => self.constant_id(ty),
            Type::Vector { element, .. } if self.is_pointer(element) && self.dice.chance(40) => {
                let Some(from) = self.cast_source(element) else { return self.ctx_mut().zero(ty) };
                let from = self.ctx_mut().shaped_like(ty, from);
                let source = if self.dice.flip() {
                    self.ctx_mut().zero(from)
                } else {
                    self.composite(from, |smith, lane| smith.data_pointer(lane, 0))
                };
                self.constant_cast(CastOp::AddrSpaceCast, source, ty)
            }
            _ if self.dice.chance(5) => self.ctx_mut().zero(ty),
            _ => self.composite(ty, Self::data),
        }
    }

    /// An integer or a vector of numbers, computed from others.
    fn data_expression(&mut self, ty: TypeId) -> ConstId {
        let (lane, lanes) = (self.ctx().scalar_of(ty), self.member_count(ty));
        let [first, second] = [(); 2].map(|()| self.constant(ty).value);
        let kind = match (lanes, self.dice.flip()) {
            (0, true) => {
                let vector = self.ctx_mut().vector_ty(2, ty);
                let index = self.small_constant(TypeId::I32, 1).value;
                InstKind::ExtractElement { vector: self.constant(vector).value, index }
            }
            (0, false) => {
                let op = self.dice.pick(&[BinaryOp::Add, BinaryOp::Sub, BinaryOp::Xor]);
                InstKind::Binary { op, lhs: first, rhs: second }
            }
            (_, true) => {
                let index = self.small_constant(TypeId::I32, lanes - 1).value;
                InstKind::InsertElement { vector: first, element: self.constant(lane).value, index }
            }
            (_, false) => {
                let mask = (0..lanes).map(|_| Some(self.dice.below(2 * lanes))).collect();
                InstKind::ShuffleVector { first, second, mask }
            }
        };
        self.ctx_mut().expr(ty, kind, Flags::empty())
    }

    /// An integer computed from a pointer.
    fn data_address(&mut self, ty: TypeId) -> ConstId {
        let pointer_ty = self.data_pointer_ty();
        let pointer = self.data_pointer(pointer_ty, 1);
        let address = self.constant_cast(CastOp::PtrToInt, pointer, ty);
        if !self.sometimes(Feature::Arithmetic) {
            return address;
        }
        let op = self.dice.pick(&[BinaryOp::Add, BinaryOp::Add, BinaryOp::Sub]);
        let kind =
            InstKind::Binary { op, lhs: address.into(), rhs: self.small_constant(ty, 16).value };
        self.ctx_mut().expr(ty, kind, Flags::empty())
    }

    /// A pointer type that can be cast to `ty`.
    fn cast_source(&mut self, ty: TypeId) -> Option<TypeId> {
        let (flat, space) = (self.shop.spaces.flat, self.space_of(ty));
        let from = if space == flat { self.dice.pick(&self.shop.spaces.homes) } else { flat };
        (from != space).then(|| self.ctx_mut().ptr_ty(from))
    }

    /// A pointer, under up to `depth` casts and offsets.
    fn data_pointer(&mut self, ty: TypeId, depth: u32) -> ConstId {
        let space = self.space_of(ty);
        let spaces = &self.shop.spaces;
        let has_variables = [Some(spaces.global), spaces.constant].contains(&Some(space))
            || Some(space) == spaces.shared
                && self.scope == Scope::Data
                && self.has(Feature::Globals);
        match self.dice.below(10) {
            0 | 1 if self.has(Feature::Nulls) => self.ctx_mut().zero(ty),
            2 | 3 if self.has(Feature::Nulls) && space != self.shop.spaces.flat => {
                let flat = self.shop.spaces.flat;
                let flat = self.ctx_mut().ptr_ty(flat);
                let null = self.ctx_mut().zero(flat);
                self.constant_cast(CastOp::AddrSpaceCast, null, ty)
            }
            4 if depth > 0 && self.has(Feature::ByteOffsets) => {
                let (base, index_ty) = (self.data_pointer(ty, depth - 1).into(), self.index_ty(ty));
                let offset = if self.rarely(Feature::WrappingIndices) { -8 } else { 0 };
                let offset = offset + i128::from(self.dice.below(8));
                let indices = [self.int(index_ty, offset).value].into_iter().collect();
                self.ctx_mut().expr(
                    ty,
                    InstKind::Gep { source: TypeId::I8, base, indices },
                    Flags::empty(),
                )
            }
            5..=7 if depth > 0 && self.has(Feature::Spaces) && space == self.shop.spaces.flat => {
                let Some(from) = self.cast_source(ty) else { return self.ctx_mut().zero(ty) };
                let source = self.data_pointer(from, depth - 1);
                self.constant_cast(CastOp::AddrSpaceCast, source, ty)
            }
            _ if has_variables && self.dice.chance(80) => {
                let is_shared = Some(space) == self.shop.spaces.shared;
                let initializer = if is_shared {
                    self.ctx_mut().undef(TypeId::I64)
                } else {
                    self.constant_id(TypeId::I64)
                };
                let constant = Some(space) == self.shop.spaces.constant;
                let pointee = self.shop.variable("g", initializer, space, constant);
                self.shop.module.address_of(pointee)
            }
            _ => {
                let width = self.width(ty);
                let int = self.ctx_mut().int_ty(width);
                let address = self.address_constant(int);
                self.constant_cast(CastOp::IntToPtr, address, ty)
            }
        }
    }
}
