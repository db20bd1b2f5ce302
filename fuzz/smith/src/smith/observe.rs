//! Making sure that what a program computes is seen.

use miscomp_core::ir::*;

use super::{Risk, Smith, Val};
use crate::features::Feature;

/// Which results have been used since they were offered.
#[derive(Default)]
pub struct Uses {
    clock: u32,
    latest: SecondaryMap<InstId, u32>,
    expected: Vec<(Val, BlockId, u32)>,
}

impl Uses {
    #[inline]
    pub fn note(&mut self, value: Value) {
        if let Value::Inst(inst) = value {
            self.clock += 1;
            self.latest[inst] = self.clock;
        }
    }

    /// Asks that `val` be observed at the end of `block`, unless it is used from now on.
    pub fn expect(&mut self, val: Val, block: BlockId) {
        self.expected.push((val, block, self.clock));
    }

    /// Like [`Uses::expect`], but earlier uses count too.
    pub fn expect_ever(&mut self, val: Val, block: BlockId) {
        self.expected.push((val, block, 0));
    }

    /// Takes note that `insts` are now in `block`.
    pub fn relocate(&mut self, insts: &[InstId], block: BlockId) {
        for (val, at, _) in &mut self.expected {
            if val.value.as_inst().is_some_and(|inst| insts.contains(&inst)) {
                *at = block;
            }
        }
    }
}

impl Smith<'_> {
    /// Mixes into an integer the unused, defined integers from position `first` of the known ones.
    pub fn fold_unused(&mut self, mut sum: Val, first: usize) -> Val {
        if !self.is_int(sum.ty) || sum.risk != Risk::None {
            return sum;
        }
        for index in first..self.frame.known.vals.len() {
            let val = self.frame.known.vals[index];
            let fits = self.is_int(val.ty) && self.width(val.ty) <= self.width(sum.ty);
            if val.fresh && val.risk == Risk::None && fits {
                let val = self.take(index);
                let val = self.resize(val, sum.ty, CastOp::ZExt);
                let op = self.dice.pick(&[BinaryOp::Add, BinaryOp::Xor, BinaryOp::Sub]);
                sum = self.binary(op, sum, val);
            }
        }
        sum
    }

    /// Whether showing `val` to the outside tells it nothing that the compiler may choose.
    pub fn is_observable(&self, val: &Val) -> bool {
        if self.is_pointer(val.ty) { !val.pointer.secret } else { !self.holds_pointer(val.ty) }
    }

    /// Observes each offered value that nothing used, in the block that offered it.
    pub fn observe_unused(&mut self) {
        for (val, block, since) in std::mem::take(&mut self.frame.uses.expected) {
            let unused = val.value.as_inst().is_some_and(|it| self.frame.uses.latest[it] <= since);
            if unused && self.is_observable(&val) {
                (self.frame.block, self.frame.following) = (block, 1);
                self.observe(val);
            }
        }
    }

    /// Stores `val` in a global of its own, or hands it to an outside function. Only the latter
    /// keeps poison out of memory.
    pub fn observe(&mut self, mut val: Val) {
        let storable = val.risk == Risk::None && (self.is_plain(val.ty) || self.is_int(val.ty));
        if self.group_size == 1 && (!storable || self.has(Feature::Reports)) {
            return self.report(val);
        }
        if self.is_int(val.ty) {
            let whole_bytes = 8 * self.size_of(val.ty);
            let ty = self.ctx_mut().int_ty(whole_bytes);
            val = self.resize(val, ty, CastOp::ZExt);
        }
        if val.risk == Risk::None {
            let ty = self.per_work_item(val.ty);
            let output = self.shop.output(ty, self.outputs);
            self.outputs += 1;
            let address = self.address_of(output);
            let ptr = self.own_slice(address, val.ty).value;
            let access = Access::plain(self.ctx().layout_of(val.ty).align.abi);
            self.emit(InstKind::Store { value: val.value, ptr, access }, TypeId::VOID);
        }
    }
}
