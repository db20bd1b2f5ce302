//! Operations that are defined only because of the test before them, and so must not be
//! speculated, nor their promises believed elsewhere.

use miscomp_core::{
    ir::{IntPredicate::*, *},
    target::Gpu,
};

use super::objects::Purpose;
use crate::{
    features::Feature,
    smith::{Place, Pointer, Risk, Smith, Val},
};

impl Smith<'_> {
    /// Writes `inside`, and perhaps a statement, for when `condition` holds.
    pub fn provided(&mut self, condition: Val, inside: impl FnOnce(&mut Self)) {
        let after = self.label();
        self.leave_if(condition, false, after);
        inside(self);
        if self.dice.chance(30) {
            self.nested(1, 1);
        }
        self.jump(after);
        self.join(after);
    }

    /// Tests a number, and then divides, shifts or indexes by it.
    pub fn guarded_number_statement(&mut self) {
        let ty = self.int_ty_holding(255);
        let (x, width) = (self.variable(ty, Risk::None), self.width(ty));
        match self.dice.below(4) {
            0 => {
                let (predicate, op) = self.dice.pick(&[
                    (Ne, BinaryOp::UDiv),
                    (Ugt, BinaryOp::URem),
                    (Sgt, BinaryOp::SDiv),
                    (Sgt, BinaryOp::SRem),
                ]);
                let is_divisor = self.icmp_with(predicate, x, 0);
                self.provided(is_divisor, |smith| {
                    let dividend = smith.operand(ty);
                    let result = smith.binary(op, dividend, x);
                    smith.offer(result);
                });
            }
            1 => {
                let (op, shifted) = (
                    self.dice.pick(&[BinaryOp::Shl, BinaryOp::LShr, BinaryOp::AShr]),
                    self.operand(ty),
                );
                let (result, fits) =
                    (self.binary(op, shifted, x), self.icmp_with(Ult, x, width.min(255)));
                self.remember(result.risking(Risk::Poison));
                let fallback = self.operand(ty);
                let masked = self.select(fits, result, fallback);
                self.offer(masked);
            }
            _ => {
                let pointer = self.array_of_at_least(2, false);
                let Some(place) = pointer.place() else { return };
                let stride = self.stride_of(place.view);
                let len = (self.objects[place.object].room(place) / stride).min(100);
                let in_range = self.icmp_with(Ult, x, len);
                self.provided(in_range, |smith| {
                    let index = smith.remember(x.at_most(len - 1));
                    let element = smith.gep(place.view, pointer, &[index], Flags::INBOUNDS);
                    smith.use_soon(element.at(place.moved(0, len - 1, stride, place.view)));
                });
            }
        }
    }

    /// Tests a pointer for null, for its segment or for its alignment, and then accesses it.
    pub fn guarded_access_statement(&mut self) {
        if self.sometimes(Feature::Misalignment) {
            return self.if_aligned();
        }
        let flat = self.shop.spaces.flat;
        let (condition, pointer, space) = if self.gpu_intrinsics().is_some() && self.dice.flip() {
            let pointer = self.pointer(false);
            if !self.reaches(&pointer, flat) {
                return;
            }
            let pointer = self.in_space(pointer, flat);
            let (test, space) = self.segment_test(pointer);
            (test, pointer, space)
        } else {
            let pointer = self.optional_pointer();
            let null = self.null(pointer.ty);
            (self.icmp(Ne, pointer, null), pointer, self.space_of(pointer.ty))
        };
        self.provided(condition, |smith| {
            let pointer = smith.in_space(pointer, space);
            smith.use_soon(pointer.pointing(Pointer { nullable: false, ..pointer.pointer }));
        });
    }

    /// A pointer into an object, or null.
    pub fn optional_pointer(&mut self) -> Val {
        let is_optional = |_: &Self, val: &Val| {
            val.pointer.nullable && val.pointer.place.is_some() && val.risk == Risk::None
        };
        self.earlier(is_optional).unwrap_or_else(|| {
            let (ty, home) = (self.object_ty(), self.shop.spaces.global);
            self.object_from(self.buffer_origin(home), ty, Purpose::Optional)
        })
    }

    fn if_aligned(&mut self) {
        let pointer = self.pointer(false);
        let Some(place) = pointer.place().filter(|_| !pointer.pointer.secret) else { return };
        let align = Align::at_least(place.align.bytes() * self.dice.pick(&[2, 4]));
        let address = self.address_as_int(pointer);
        let low_bits = self.binary_with(BinaryOp::And, address, align.bytes() - 1);
        let is_aligned = self.icmp_with(Eq, low_bits, 0);
        self.provided(is_aligned, |smith| smith.use_soon(pointer.at(Place { align, ..place })));
    }

    /// Asks whether a flat pointer is in some segment, and says which.
    pub fn segment_test(&mut self, pointer: Val) -> (Val, AddrSpace) {
        let spaces = &self.shop.spaces;
        let shared = spaces.shared.filter(|_| self.dice.chance(60));
        let name = match (self.target.gpu, shared) {
            (Some(Gpu::Nvptx), Some(_)) => "llvm.nvvm.isspacep.shared",
            (Some(Gpu::Nvptx), None) => "llvm.nvvm.isspacep.local",
            (_, Some(_)) => "llvm.amdgcn.is.shared",
            (_, None) => "llvm.amdgcn.is.private",
        };
        let space = shared.unwrap_or(spaces.private);
        (self.intrinsic(name, &[], TypeId::I1, &[pointer]), space)
    }
}
