//! Calls, and the declarations of intrinsics.

use std::fmt::Write;

use smallvec::SmallVec;

use super::{Builder, Built};
use crate::ir::*;

/// The name of an overloaded intrinsic: `base`, then a suffix for each of `overloads`, as in
/// `llvm.memset.p5.i64`.
pub fn mangle(ctx: &Context, base: &str, overloads: &[TypeId]) -> String {
    let mut name = String::with_capacity(base.len() + 8 * overloads.len());
    name.push_str(base);
    for &ty in overloads {
        name.push('.');
        mangle_type(ctx, ty, &mut name).expect("writing to a string");
    }
    name
}

fn mangle_type(ctx: &Context, ty: TypeId, out: &mut String) -> std::fmt::Result {
    let all = |types: &[TypeId], out: &mut String| {
        types.iter().try_for_each(|&ty| mangle_type(ctx, ty, out))
    };
    match &ctx[ty] {
        Type::Int(width) => write!(out, "i{width}"),
        Type::Ptr(space) => write!(out, "p{space}"),
        Type::Float(FloatKind::BFloat) => out.write_str("bf16"),
        Type::Float(FloatKind::PpcFp128) => out.write_str("ppcf128"),
        Type::Float(kind) => write!(out, "f{}", kind.width()),
        Type::Vector { len, element, scalable } => {
            write!(out, "{}v{len}", if *scalable { "nx" } else { "" })?;
            mangle_type(ctx, *element, out)
        }
        Type::Array { len, element } => write!(out, "a{len}").and(mangle_type(ctx, *element, out)),
        Type::Struct(body) => {
            out.write_str("sl_").and(all(&body.fields, out)).and(write!(out, "s"))
        }
        Type::Named(Name::Text(name)) => write!(out, "s_{}s", &ctx[*name]),
        Type::Named(Name::Number(_)) => out.write_str("s_s"),
        Type::Function(Signature { result, params, variadic }) => {
            out.write_str("f_").and(all(&[*result], out)).and(all(params, out))?;
            out.write_str(if *variadic { "varargf" } else { "f" })
        }
        Type::Target { name, types, ints } => {
            write!(out, "t{}", &ctx[*name])?;
            types.iter().try_for_each(|&ty| out.write_str("_").and(mangle_type(ctx, ty, out)))?;
            ints.iter().try_for_each(|int| write!(out, "_{int}")).and(out.write_str("t"))
        }
        Type::Void => out.write_str("isVoid"),
        Type::Metadata => out.write_str("Metadata"),
        Type::X86Mmx => out.write_str("x86mmx"),
        Type::X86Amx => out.write_str("x86amx"),
        Type::Label | Type::Token => Ok(()),
    }
}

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

    /// Calls the intrinsic that [`mangle`] names, and declares it on first use.
    pub fn intrinsic(
        &mut self,
        base: &str,
        overloads: &[TypeId],
        result: TypeId,
        args: &[Value],
    ) -> Built {
        let name = mangle(&self.module.ctx, base, overloads);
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
