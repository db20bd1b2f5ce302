//! Vectors and aggregates as values: building them, rearranging them and taking them apart.

use miscomp_core::ir::*;
use smallvec::SmallVec;

use crate::{
    features::Feature,
    smith::{Risk, Smith, Val},
};

impl Smith<'_> {
    pub fn lanes_statement(&mut self) {
        let allowed = self.leeway();
        let usable =
            |smith: &Self, val: &Val| smith.ctx().lanes(val.ty).is_some() && val.risk <= allowed;
        let earlier = if self.dice.chance(70) { self.earlier(usable) } else { None };
        let vector = earlier.unwrap_or_else(|| {
            let lane = self.scalar_ty();
            let ty = self.vector_of(lane);
            self.variable(ty, allowed)
        });
        let result = match self.dice.below(8) {
            0 | 1 => {
                let index = self.lane_index(vector.ty);
                self.extract_lane(vector, index)
            }
            2 if self.ctx().int_width(vector.ty).is_some() => self.reduction(vector),
            3 if !self.holds_pointer(vector.ty) => {
                let ty = self.same_size_ty(vector.ty);
                self.cast(CastOp::BitCast, vector, ty)
            }
            4 | 5 => self.with_new_lane(vector, allowed),
            _ => {
                let len =
                    if self.dice.flip() { self.member_count(vector.ty) } else { self.lane_count() };
                self.shuffle(vector, len, allowed)
            }
        };
        self.offer(result);
    }

    /// A vector of numbers made from other vectors or from scalars.
    pub fn rearrangement(&mut self, ty: TypeId, allowed: Risk) -> Val {
        match self.dice.below(6) {
            0 => self.assemble(ty, allowed),
            1 => {
                let from = self.same_size_ty(ty);
                let source = self.variable(from, allowed);
                self.cast(CastOp::BitCast, source, ty)
            }
            2 | 3 => {
                let vector = self.value(ty, allowed);
                self.with_new_lane(vector, allowed)
            }
            _ => {
                let lane = self.ctx().scalar_of(ty);
                let from = if self.dice.chance(70) { ty } else { self.vector_of(lane) };
                let source = self.variable(from, allowed);
                self.shuffle(source, self.member_count(ty), allowed)
            }
        }
    }

    /// An integer or a vector of them with as many bits as `ty`.
    fn same_size_ty(&mut self, ty: TypeId) -> TypeId {
        let bits = self.ctx().layout_of(ty).bits as u32;
        let lane = self.int_ty();
        let width = self.width(lane);
        if bits.is_multiple_of(width) && bits / width <= 64 && self.dice.chance(70) {
            return self.ctx_mut().vector_ty(bits / width, lane);
        }
        self.ctx_mut().int_ty(bits)
    }

    /// The number of a lane, which is unsigned and may have any type.
    pub fn lane_index(&mut self, vector: TypeId) -> Val {
        let last = self.member_count(vector) - 1;
        let ty = match self.sometimes(Feature::OddWidths) {
            true => self.ctx_mut().int_ty(last.max(1).ilog2() + 1),
            false => self.dice.pick(&[TypeId::I32, TypeId::I64]),
        };
        if self.sometimes(Feature::VariableIndices) {
            self.index(ty, last)
        } else {
            self.small_constant(ty, last)
        }
    }

    pub fn with_new_lane(&mut self, vector: Val, allowed: Risk) -> Val {
        let element = self.value(self.ctx().scalar_of(vector.ty), allowed);
        let index = self.lane_index(vector.ty);
        self.insert_lane(vector, element, index)
    }

    fn shuffle(&mut self, first: Val, len: u32, allowed: Risk) -> Val {
        let (lanes, is_unary) = (self.member_count(first.ty), self.dice.flip());
        let second = if is_unary { self.blank(first.ty) } else { self.value(first.ty, allowed) };
        let sources = if is_unary { lanes } else { 2 * lanes };
        let (pattern, start) = (self.dice.below(8), self.dice.below(sources));
        let has_holes =
            allowed > Risk::None && !self.holds_pointer(first.ty) && self.sometimes(Feature::Undef);
        let mask = (0..len).map(|at| {
            let source = match pattern {
                0 => start,
                1 => at + start,
                2 => at,
                3 => len - 1 - at,
                4 => at + lanes * self.dice.below(2),
                5 => at / 2 + lanes * (at % 2),
                _ => self.dice.below(sources),
            };
            (!has_holes || self.dice.chance(75)).then_some(source % sources)
        });
        let kind = InstKind::ShuffleVector {
            first: first.value,
            second: second.value,
            mask: mask.collect(),
        };
        let lane = self.ctx().scalar_of(first.ty);
        let ty = self.ctx_mut().vector_ty(len, lane);
        let holes = if has_holes { Risk::Poison } else { Risk::None };
        self.emit(kind, ty).risking(first.risk.max(second.risk).max(holes))
    }

    fn reduction(&mut self, vector: Val) -> Val {
        let name = self.dice.pick(&[
            "llvm.vector.reduce.add",
            "llvm.vector.reduce.mul",
            "llvm.vector.reduce.and",
            "llvm.vector.reduce.or",
            "llvm.vector.reduce.xor",
            "llvm.vector.reduce.smax",
            "llvm.vector.reduce.smin",
            "llvm.vector.reduce.umax",
            "llvm.vector.reduce.umin",
        ]);
        self.intrinsic(name, &[vector.ty], self.ctx().scalar_of(vector.ty), &[vector])
    }

    /// A vector or an aggregate, built member by member.
    pub fn assemble(&mut self, ty: TypeId, allowed: Risk) -> Val {
        let (count, is_vector) = (self.member_count(ty), self.ctx().lanes(ty).is_some());
        if count > 6 && !self.holds_pointer(ty) {
            return self.constant(ty);
        }
        let mut whole = self.blank(ty);
        if is_vector && (count > 4 || self.dice.chance(30)) {
            let (lane, zero) =
                (self.value(self.ctx().scalar_of(ty), allowed), self.int(TypeId::I32, 0));
            let first = self.insert_lane(whole, lane, zero).value;
            let mask = vec![Some(0); count as usize].into();
            return self
                .emit(InstKind::ShuffleVector { first, second: whole.value, mask }, ty)
                .risking(lane.risk);
        }
        for index in 0..count {
            let member = self.value(self.member(ty, index).0, allowed);
            whole = if is_vector {
                let index = self.int(TypeId::I32, index);
                self.insert_lane(whole, member, index)
            } else {
                self.insert_member(whole, member, &[index])
            };
        }
        whole
    }

    /// Reads or replaces a member of an aggregate.
    pub fn members_statement(&mut self) {
        let earlier = self.earlier(|smith, val| smith.ctx().is_aggregate(val.ty));
        let aggregate = earlier.unwrap_or_else(|| {
            let ty = self.object_ty();
            let ty = if self.ctx().is_aggregate(ty) { ty } else { self.aggregate_ty(0) };
            self.assemble(ty, self.leeway())
        });
        let (mut path, mut ty) = (SmallVec::<[u32; 4]>::new(), aggregate.ty);
        while self.ctx().is_aggregate(ty) && (path.is_empty() || self.dice.chance(80)) {
            path.push(self.dice.below(self.member_count(ty)));
            ty = self.member(ty, path[path.len() - 1]).0;
        }
        let result = if self.dice.chance(60) {
            self.extract_member(aggregate, &path)
        } else {
            let member = self.value(ty, self.leeway());
            self.insert_member(aggregate, member, &path)
        };
        self.offer(result);
    }
}
