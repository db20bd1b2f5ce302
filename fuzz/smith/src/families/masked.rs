//! Accesses of several lanes at once, under a mask: adjacent ones, or through a vector of pointers.

use miscomp_core::ir::*;
use smallvec::{SmallVec, smallvec};

use crate::smith::{Place, Risk, Smith, Val};

impl Smith<'_> {
    pub fn masked_statement(&mut self) {
        let lanes = self.lane_count().min(8);
        let array = self.array_of_at_least(lanes, true);
        let Some(place) = array.place() else { return };
        let object = self.objects[place.object];
        if object.reserved != 0 || !self.is_initialized(place, object.room(place)) {
            return;
        }
        if self.dice.chance(60) {
            return self.masked_access(
                array,
                place,
                lanes,
                ["llvm.masked.load", "llvm.masked.store"],
            );
        }
        let stride = self.stride_of(place.view);
        let last = (1 << (object.room(place) / stride).ilog2()) - 1;
        let lane = self.index_ty(array.ty);
        let indices_ty = self.ctx_mut().vector_ty(lanes, lane);
        let indices = if self.dice.flip() {
            Val::new(self.bounded_constant(indices_ty, last), indices_ty)
        } else {
            let any = self.variable(indices_ty, Risk::None);
            self.binary_with(BinaryOp::And, any, last)
        };
        let kind = InstKind::Gep {
            source: place.view,
            base: array.value,
            indices: smallvec![indices.value],
        };
        let (ty, flags) =
            (self.ctx_mut().vector_ty(lanes, array.ty), self.some_of(Flags::INBOUNDS));
        let pointers = self.emit(kind, ty);
        self.flag(pointers, flags);
        let place = place.moved(0, last, stride, place.view);
        if self.dice.flip() {
            return self.masked_access(
                pointers,
                place,
                lanes,
                ["llvm.masked.gather", "llvm.masked.scatter"],
            );
        }
        let index = self.lane_index(ty);
        let pointer = self.extract_lane(pointers, index).pointing(array.pointer).at(place);
        self.use_soon(pointer);
    }

    fn masked_access(
        &mut self,
        address: Val,
        place: Place,
        lanes: u32,
        [load, store]: [&'static str; 2],
    ) {
        let (ty, mask_ty) = (
            self.ctx_mut().vector_ty(lanes, place.view),
            self.ctx_mut().vector_ty(lanes, TypeId::I1),
        );
        let (mask, data) = (self.right_operand(mask_ty, Risk::None), self.operand(ty));
        let (align, is_load) = (self.int(TypeId::I32, place.align.bytes()), self.dice.flip());
        let (name, result, mut args): (_, _, SmallVec<[Val; 4]>) = match is_load {
            true => (load, ty, smallvec![address, align, mask, data]),
            false => (store, TypeId::VOID, smallvec![data, address, align, mask]),
        };
        // LLVM 22 made the alignment an attribute.
        let position = usize::from(!is_load);
        if self.since(22) {
            args.remove(position + 1);
        }
        let call = self.intrinsic(name, &[ty, address.ty], result, &args);
        if self.since(22) {
            self.align_argument(call, position, place.align);
        }
        if is_load {
            self.offer(call);
        }
    }
}
