//! One method for each common instruction. [`Builder::build`] takes the rest.

use super::{Builder, Built};
use crate::ir::*;

impl Builder<'_> {
    /// `add`, `fmul`, `shl` and the like.
    pub fn binary(&mut self, op: BinaryOp, lhs: Value, rhs: Value) -> Built {
        self.build(InstKind::Binary { op, lhs, rhs })
    }

    /// Converts `value` to the type `to`.
    pub fn cast(&mut self, op: CastOp, value: Value, to: TypeId) -> Built {
        self.build_typed(InstKind::Cast { op, value }, to)
    }

    /// Compares integers or pointers.
    pub fn icmp(&mut self, predicate: IntPredicate, lhs: Value, rhs: Value) -> Built {
        self.build(InstKind::ICmp { predicate, lhs, rhs })
    }

    /// Compares floats.
    pub fn fcmp(&mut self, predicate: FloatPredicate, lhs: Value, rhs: Value) -> Built {
        self.build(InstKind::FCmp { predicate, lhs, rhs })
    }

    /// One of two values.
    pub fn select(&mut self, condition: Value, if_true: Value, if_false: Value) -> Built {
        self.build(InstKind::Select { condition, if_true, if_false })
    }

    /// `value`, with an arbitrary fixed value for what is undef or poison.
    pub fn freeze(&mut self, value: Value) -> Built {
        self.build(InstKind::Freeze(value))
    }

    /// A phi, placed after those that the current block has, wherever the insertion point is.
    pub fn phi(&mut self, ty: TypeId, incoming: &[(Value, BlockId)]) -> Built {
        let (block, following) = (self.block, self.following);
        self.at(block, self.body().phis(block).len());
        let phi = self.build_typed(InstKind::Phi(incoming.to_vec()), ty);
        self.following = following.min(self.following);
        phi
    }

    /// Gives `phi` its value for one more edge, such as a back edge that did not exist before.
    pub fn add_incoming(&mut self, phi: Value, value: Value, from: BlockId) -> Built<()> {
        let ty = self.type_of(phi);
        self.module.ctx.expect_type("incoming value", self.type_of(value), ty)?;
        if let Some(inst) = phi.as_inst()
            && let InstKind::Phi(incoming) = &mut self.body_mut()[inst].kind
        {
            incoming.push((value, from));
            return Ok(());
        }
        Err(self.module.ctx.mistyped("value to extend", ty, "the result of a `phi`"))
    }

    /// One lane of a vector.
    pub fn extract_element(&mut self, vector: Value, index: Value) -> Built {
        self.build(InstKind::ExtractElement { vector, index })
    }

    /// `vector` with one lane replaced.
    pub fn insert_element(&mut self, vector: Value, element: Value, index: Value) -> Built {
        self.build(InstKind::InsertElement { vector, element, index })
    }

    /// The lanes that `mask` names, counted through both vectors; `None` gives poison.
    pub fn shuffle(
        &mut self,
        first: Value,
        second: Value,
        mask: impl IntoIterator<Item = Option<u32>>,
    ) -> Built {
        self.build(InstKind::ShuffleVector { first, second, mask: mask.into_iter().collect() })
    }

    /// A member of an array or struct that is a value. For one in memory, use [`Builder::gep`].
    pub fn extract_value(&mut self, aggregate: Value, path: &[u32]) -> Built {
        self.build(InstKind::ExtractValue { aggregate, path: path.into() })
    }

    /// `aggregate` with one member replaced.
    pub fn insert_value(&mut self, aggregate: Value, member: Value, path: &[u32]) -> Built {
        self.build(InstKind::InsertValue { aggregate, member, path: path.into() })
    }

    /// The address of stack memory for one `ty`, in the datalayout's space for allocas.
    pub fn alloca(&mut self, ty: TypeId) -> Built {
        self.alloca_with(ty, None, self.module.ctx.layout_of(ty).align.preferred)
    }

    /// Like [`Builder::alloca`], for `count` elements. The count may be known only at run time.
    pub fn alloca_array(&mut self, element: TypeId, count: Value) -> Built {
        self.alloca_with(element, Some(count), self.module.ctx.layout_of(element).align.preferred)
    }

    /// Like [`Builder::alloca`], with every choice given.
    pub fn alloca_with(&mut self, allocated: TypeId, count: Option<Value>, align: Align) -> Built {
        let space = self.module.ctx.layout().alloca_space;
        let ty = self.ctx().ptr_ty(space);
        let usage = AllocaUsage::Plain;
        self.build_typed(InstKind::Alloca { allocated, count, align, usage }, ty)
    }

    /// Reads a `ty` from `ptr`, which must have the type's ABI alignment.
    pub fn load(&mut self, ty: TypeId, ptr: Value) -> Built {
        self.load_with(ty, ptr, Access::plain(self.module.ctx.layout_of(ty).align.abi))
    }

    /// A load with another alignment, or one that is volatile or atomic.
    pub fn load_with(&mut self, ty: TypeId, ptr: Value, access: Access) -> Built {
        self.build_typed(InstKind::Load { ptr, access }, ty)
    }

    /// Writes `value` to `ptr`, which must have the ABI alignment of the value's type.
    pub fn store(&mut self, value: Value, ptr: Value) -> Built {
        let align = self.module.ctx.layout_of(self.type_of(value)).align.abi;
        self.store_with(value, ptr, Access::plain(align))
    }

    /// A store with another alignment, or one that is volatile or atomic.
    pub fn store_with(&mut self, value: Value, ptr: Value, access: Access) -> Built {
        self.build(InstKind::Store { value, ptr, access })
    }

    /// `getelementptr`: the first index steps over whole `source`s, each further one into a member.
    pub fn gep(&mut self, source: TypeId, base: Value, indices: &[Value]) -> Built {
        self.build(InstKind::Gep { source, base, indices: indices.into() })
    }

    /// The address of element `index`, where `base` points to the first of a row of `element`s.
    pub fn element_address(&mut self, element: TypeId, base: Value, index: Value) -> Built {
        self.gep(element, base, &[index]).map(|address| self.flag(address, Flags::INBOUNDS))
    }

    /// The address of a field of the struct at `base`.
    pub fn field_address(&mut self, structure: TypeId, base: Value, field: u32) -> Built {
        let indices = [self.int(TypeId::I32, 0), self.int(TypeId::I32, field.into())];
        self.gep(structure, base, &indices).map(|address| self.flag(address, Flags::INBOUNDS))
    }

    /// Ends the block with a jump.
    pub fn br(&mut self, target: BlockId) -> InstId {
        self.insert(Inst::new(InstKind::Br(target), TypeId::VOID))
    }

    /// Ends the block with a two-way branch.
    pub fn cond_br(&mut self, condition: Value, if_true: BlockId, if_false: BlockId) -> Built {
        self.build(InstKind::CondBr { condition, if_true, if_false })
    }

    /// Ends the block with a `switch`.
    pub fn switch(
        &mut self,
        value: Value,
        default: BlockId,
        cases: &[(ConstId, BlockId)],
    ) -> Built {
        self.build(InstKind::Switch { value, default, cases: cases.to_vec() })
    }

    /// Ends the block by returning; `None` is `ret void`.
    pub fn ret(&mut self, value: Option<Value>) -> Built {
        let ctx = &self.module.ctx;
        let signature = ctx.signature(self.module.globals[self.function].value_ty);
        let expected = signature.map_or(TypeId::VOID, |signature| signature.result);
        let found = value.map_or(TypeId::VOID, |value| self.type_of(value));
        ctx.expect_type("returned value", found, expected)?;
        self.build(InstKind::Ret(value))
    }

    /// Ends a block that must never be run.
    pub fn unreachable(&mut self) -> InstId {
        self.insert(Inst::new(InstKind::Unreachable, TypeId::VOID))
    }
}
