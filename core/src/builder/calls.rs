//! Calls, and the declarations of intrinsics.

use smallvec::SmallVec;

use super::{Builder, Built};
use crate::ir::*;

impl Builder<'_> {
    /// Calls a function of the module, in its calling convention.
    pub fn call(&mut self, function: GlobalId, args: &[Value]) -> Built {
        let callee = self.module.address_of(function).into();
        let global = &self.module.globals[function];
        let convention = global.as_function().and_then(|function| function.convention);
        let call = Call { convention, ..Call::new(callee, global.value_ty, args) };
        self.build(InstKind::Call(Box::new(call)))
    }

    /// Calls through a pointer to a function of type `signature`.
    pub fn call_indirect(&mut self, signature: TypeId, callee: Value, args: &[Value]) -> Built {
        self.build(InstKind::Call(Box::new(Call::new(callee, signature, args))))
    }

    /// The function called `name`, declared with `signature` unless the module has it.
    pub fn declare(&mut self, name: &str, signature: TypeId) -> GlobalId {
        self.module.find(name).unwrap_or_else(|| self.module.add_function(name, signature))
    }

    /// Calls the intrinsic that [`Context::intrinsic_name`] names, and declares it on first use.
    pub fn intrinsic(
        &mut self,
        base: &str,
        overloads: &[TypeId],
        result: TypeId,
        args: &[Value],
    ) -> Built {
        let name = self.module.ctx.intrinsic_name(base, overloads);
        let function = self.module.find(&name).unwrap_or_else(|| {
            let params: SmallVec<[_; 4]> = args.iter().map(|&arg| self.type_of(arg)).collect();
            let signature = self.ctx().function_ty(result, &params);
            self.module.add_function(&name, signature)
        });
        self.call(function, args)
    }

    /// Copies `len` bytes between ranges that are the same or do not overlap.
    pub fn memcpy(&mut self, to: (Value, Align), from: (Value, Align), len: Value) -> Built {
        self.transfer("llvm.memcpy", to, from, len)
    }

    /// Copies `len` bytes between ranges that may overlap.
    pub fn memmove(&mut self, to: (Value, Align), from: (Value, Align), len: Value) -> Built {
        self.transfer("llvm.memmove", to, from, len)
    }

    fn transfer(
        &mut self,
        base: &str,
        to: (Value, Align),
        from: (Value, Align),
        len: Value,
    ) -> Built {
        let overloads = [
            self.address("destination", to.0)?,
            self.address("source", from.0)?,
            self.length(len)?,
        ];
        let args = [to.0, from.0, len, self.int(TypeId::I1, 0)];
        let call = self.intrinsic(base, &overloads, TypeId::VOID, &args)?;
        Ok(self.align_args(call, &[to.1, from.1]))
    }

    /// Sets `len` bytes to the `i8` `byte`.
    pub fn memset(&mut self, to: (Value, Align), byte: Value, len: Value) -> Built {
        let overloads = [self.address("destination", to.0)?, self.length(len)?];
        self.module.ctx.expect_type("byte", self.type_of(byte), TypeId::I8)?;
        let args = [to.0, byte, len, self.int(TypeId::I1, 0)];
        let call = self.intrinsic("llvm.memset", &overloads, TypeId::VOID, &args)?;
        Ok(self.align_args(call, &[to.1]))
    }

    fn address(&self, operand: &str, value: Value) -> Built<TypeId> {
        let (ctx, ty) = (&self.module.ctx, self.type_of(value));
        let is_pointer = matches!(ctx[ty], Type::Ptr(_));
        is_pointer.then_some(ty).ok_or_else(|| ctx.mistyped(operand, ty, "a pointer"))
    }

    fn length(&self, value: Value) -> Built<TypeId> {
        let (ctx, ty) = (&self.module.ctx, self.type_of(value));
        let is_integer = matches!(ctx[ty], Type::Int(_));
        is_integer.then_some(ty).ok_or_else(|| ctx.mistyped("length", ty, "an integer"))
    }

    fn align_args(&mut self, call: Value, aligns: &[Align]) -> Value {
        for (index, &align) in aligns.iter().enumerate().filter(|(_, align)| **align > Align::ONE) {
            let attrs = self.ctx().attr_set([Attr::Align(align)]);
            let inst = call.as_inst().and_then(|inst| self.body_mut()[inst].kind.as_call_mut());
            inst.into_iter().for_each(|call| call.attrs.set_param(index, attrs));
        }
        call
    }
}
