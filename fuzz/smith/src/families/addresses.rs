//! Pointers as addresses: computed freely, compared and converted, but never dereferenced.

use miscomp_core::ir::{IntPredicate::*, *};

use crate::{
    features::Feature,
    smith::{Need, Pointer, Risk, Smith, Val},
};

impl Smith<'_> {
    pub fn address_statement(&mut self) {
        let address = self.address();
        if address.place().is_some() && self.dice.chance(30) {
            return self.use_soon(address);
        }
        self.remember(address);
        self.inspect(address);
    }

    /// Any pointer, after a few operations.
    fn address(&mut self) -> Val {
        self.forked(|smith| {
            let start = smith.starting_address();
            (0..smith.dice.below(4)).fold(start, |address, _| smith.derived_address(address))
        })
    }

    fn any_pointer_ty(&mut self) -> TypeId {
        let space = self.dice.pick(&self.shop.spaces.all);
        let space = if self.has(Feature::Spaces) { space } else { self.shop.spaces.flat };
        self.ctx_mut().ptr_ty(space)
    }

    fn starting_address(&mut self) -> Val {
        let usable = |smith: &Self, val: &Val| smith.is_pointer(val.ty) && val.risk == Risk::None;
        match self.dice.below(8) {
            0..=2 => self.earlier(usable).unwrap_or_else(|| self.pointer(false)),
            3 | 4 => self.pointer(false),
            _ => {
                let ty = self.any_pointer_ty();
                self.bare_address(ty)
            }
        }
    }

    /// A pointer that no object is known to lie behind.
    fn bare_address(&mut self, ty: TypeId) -> Val {
        let width =
            if self.dice.chance(75) { self.width(ty) } else { self.dice.pick(&[16, 32, 64]) };
        let int = self.ctx_mut().int_ty(width);
        match self.dice.below(8) {
            0 => self.null(ty),
            1 => Val::new(self.ctx_mut().zero(ty), ty),
            2 | 3 => {
                let address = self.address_constant(int);
                Val::new(self.constant_cast(CastOp::IntToPtr, address, ty), ty)
            }
            4 | 5 if !self.is_kernel && self.frame.call_depth == 0 => {
                self.parameter(ty, Need::Anything)
            }
            _ => {
                let address = self.variable(int, Risk::None);
                self.cast(CastOp::IntToPtr, address, ty)
            }
        }
    }

    /// A number with something in its low half, its high half or both.
    pub fn address_constant(&mut self, ty: TypeId) -> ConstId {
        let width = self.width(ty);
        let high =
            if self.dice.flip() { self.number(width).shl(width / 2) } else { ApInt::zero(width) };
        let number = &high ^ &self.number(width);
        self.ctx_mut().bits(ty, number)
    }

    fn derived_address(&mut self, address: Val) -> Val {
        let is_open = !address.pointer.secret;
        // What is computed from a flat pointer may have left its segment.
        let adrift = Pointer { secret: address.pointer.secret, ..Pointer::default() };
        let index_ty = self.index_ty(address.ty);
        match self.dice.below(9) {
            0..=2 if self.has(Feature::Spaces) => self.respaced(address),
            3 | 4 => {
                let other = if self.sometimes(Feature::Nulls) {
                    self.null(address.ty)
                } else {
                    self.comparable(address)
                };
                let condition = self.condition();
                self.select(condition, address, other)
            }
            5 | 6 if address.place().is_some() && (!is_open || self.dice.chance(30)) => {
                self.realigned(address, address.place().expect("a place"))
            }
            5 if is_open => {
                let mask = match self.dice.below(3) {
                    0 => self.variable(index_ty, Risk::None),
                    _ => {
                        let low_bits = self.dice.between(1, 6);
                        self.int(index_ty, -1 << low_bits)
                    }
                };
                self.intrinsic(
                    "llvm.ptrmask",
                    &[address.ty, index_ty],
                    address.ty,
                    &[address, mask],
                )
                .pointing(adrift)
            }
            6 if is_open && self.has(Feature::IntegerPointers) => self.through_integers(address),
            _ if is_open => {
                let ty = if self.dice.chance(75) { index_ty } else { self.int_ty() };
                let unit = if self.dice.chance(60) { TypeId::I8 } else { self.int_ty() };
                let index = if self.dice.chance(65) {
                    self.constant(ty)
                } else {
                    self.variable(ty, Risk::None)
                };
                self.gep(unit, address, &[index], Flags::empty()).pointing(adrift)
            }
            _ => {
                address.place().and_then(|_| self.displaced(address, TypeId::I8)).unwrap_or(address)
            }
        }
    }

    fn through_integers(&mut self, address: Val) -> Val {
        let mut int = self.address_as_int(address);
        if self.dice.flip() {
            int = self.changed(int);
        }
        let ty = if self.dice.flip() { address.ty } else { self.any_pointer_ty() };
        self.cast(CastOp::IntToPtr, int, ty)
    }

    /// A pointer of the same type, whose relation to `address` the compiler may not choose.
    fn comparable(&mut self, address: Val) -> Val {
        let space = self.space_of(address.ty);
        let near =
            |smith: &mut Self| address.place().and_then(|_| smith.displaced(address, TypeId::I8));
        if address.pointer.secret {
            return near(self).unwrap_or_else(|| self.null(address.ty));
        }
        let usable = |smith: &Self, val: &Val| {
            smith.is_pointer(val.ty)
                && !val.pointer.secret
                && val.risk == Risk::None
                && val.value != address.value
                && smith.reaches(val, space)
        };
        let other = match self.dice.below(5) {
            0 => self.earlier(usable).map(|other| self.in_space(other, space)),
            1 => near(self),
            2 | 3 => self
                .deeper(|smith| Some(smith.derived_address(address)))
                .filter(|it| it.ty == address.ty),
            _ => None,
        };
        other.unwrap_or_else(|| self.bare_address(address.ty))
    }

    pub fn pointer_comparison(&mut self) -> Val {
        let address = self.address();
        self.compare_address(address)
    }

    fn compare_address(&mut self, address: Val) -> Val {
        let space = self.space_of(address.ty);
        // Pointers into objects are equal only if they are the same, wherever those lie.
        let inside = |smith: &Self, val: &Val| {
            val.place().is_some_and(|it| smith.objects[it.object].room(it) > 0)
        };
        let distinct = (inside(self, &address) && self.dice.chance(30))
            .then(|| self.earlier(|smith, val| inside(smith, val) && smith.reaches(val, space)));
        let (other, ordered) = match distinct.flatten() {
            Some(other) => (self.in_space(other, space), false),
            None if self.dice.chance(35) => (self.null(address.ty), !address.pointer.secret),
            None => {
                let other = self.comparable(address);
                (other, !address.pointer.secret)
            }
        };
        let predicate = if ordered && self.dice.chance(40) {
            self.any_predicate()
        } else {
            self.dice.pick(&[Eq, Ne])
        };
        if self.dice.chance(20) {
            self.icmp(predicate, other, address)
        } else {
            self.icmp(predicate, address, other)
        }
    }

    /// Offers something that depends on `address`.
    pub fn inspect(&mut self, address: Val) {
        if address.risk > Risk::None {
            return;
        }
        let ty = if self.dice.flip() { TypeId::I64 } else { self.int_ty() };
        let (is_open, is_flat) = (!address.pointer.secret, address.ty == TypeId::PTR);
        let result = match self.dice.below(8) {
            0 if is_open => self.cast(CastOp::PtrToInt, address, ty),
            1 if is_open => address,
            2 | 3 if is_flat && self.gpu_intrinsics().is_some() => self.segment_test(address).0,
            4 if is_open => {
                let other = self.comparable(address);
                let (a, b) = (
                    self.cast(CastOp::PtrToInt, other, ty),
                    self.cast(CastOp::PtrToInt, address, ty),
                );
                self.binary(BinaryOp::Sub, a, b)
            }
            _ => self.compare_address(address),
        };
        self.offer(result);
    }
}
