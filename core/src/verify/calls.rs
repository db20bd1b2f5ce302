//! Calls, and what the common intrinsics ask of them.

use super::*;

impl<'m> Verifier<'m> {
    /// A constant that is called, which may be an intrinsic or inline assembly.
    pub(super) fn callee(&mut self, callee: ConstId) -> Checked {
        match self.ctx[callee].kind {
            ConstKind::Global(function) => self.address(function, self.ctx[callee].ty),
            ConstKind::Asm(_) => Ok(()),
            _ => self.constant(callee),
        }
    }

    pub(super) fn call(&mut self, body: &Body, call: &Call) -> Checked {
        let ctx = self.ctx;
        let result =
            ctx.signature(call.signature).map_or(TypeId::VOID, |signature| signature.result);
        self.attributes(&call.attrs, result, call.args.iter().map(|&arg| body.type_of(ctx, arg)))?;
        require(!self.since(21) || !self.is_amdgpu_kernel(call.convention), Problem::Kernel)?;
        let Some(callee) = ctx.as_global(call.callee).filter(|&callee| self.is_intrinsic(callee))
        else {
            return match call.args.iter().position(|arg| matches!(arg, Value::Metadata(_))) {
                Some(_) => Err(ctx
                    .mistyped("argument", TypeId::METADATA, "data, outside an intrinsic")
                    .into()),
                None => Ok(()),
            };
        };
        require(
            call.signature == self.module.globals[callee].value_ty,
            Problem::IntrinsicSignature,
        )?;
        let base = match self.intrinsics[callee] {
            "" => self.first_call(callee, call.signature)?,
            base => base,
        };
        if base == "llvm.assume" && !call.bundles.is_empty() && self.since(22) {
            let is_true = ctx.as_int(call.args[0]).is_some_and(ApInt::is_ones);
            return require(is_true, Problem::ImmediateArgument(0));
        }
        self.intrinsic_arguments(body, base, &call.args)
    }

    /// As in LLVM, the signature of an intrinsic matters only once it is called.
    fn first_call(&mut self, intrinsic: GlobalId, signature: TypeId) -> Result<&'m str, Problem> {
        let name = self.module.name_of(intrinsic);
        require(!self.ctx.misfits_intrinsic(name, signature), Problem::IntrinsicSignature)?;
        self.intrinsics[intrinsic] = intrinsic_base(name);
        Ok(self.intrinsics[intrinsic])
    }

    /// The arguments of a call whose signature is right.
    fn intrinsic_arguments(&self, body: &Body, base: &str, args: &[Value]) -> Checked {
        let ctx = self.ctx;
        let immediate = |index: usize, allowed: fn(u64) -> bool| {
            let value = ctx.as_int(args[index]).map(|value| value.word(0));
            require(value.is_some_and(allowed), Problem::ImmediateArgument(index))
        };
        let any = |_| true;
        let width = |index: usize| ctx.int_width(body.type_of(ctx, args[index])).unwrap_or(0);
        match (&base["llvm".len()..], args.len()) {
            (".memcpy" | ".memcpy.inline" | ".memmove" | ".memset" | ".memset.inline", _) => {
                immediate(3, any)
            }
            (".abs" | ".ctlz" | ".cttz", _) => immediate(1, any),
            (".objectsize", _) => (1..4).try_for_each(|index| immediate(index, any)),
            (".is.fpclass", _) => immediate(1, |mask| mask < 1 << 10),
            (".lifetime.start" | ".lifetime.end", 2) | (".invariant.start", _) => immediate(0, any),
            (".lifetime.start" | ".lifetime.end", _) => {
                let is_allowed = match args[0] {
                    Value::Inst(inst) => matches!(body[inst].kind, InstKind::Alloca { .. }),
                    Value::Const(constant) => ctx[constant].kind == ConstKind::Poison,
                    _ => false,
                };
                require(is_allowed || self.before(22), Problem::LifetimeOperand)
            }
            (".masked.load", 4) => immediate(1, u64::is_power_of_two),
            (".masked.store", 4) => immediate(2, u64::is_power_of_two),
            (".masked.gather", 4) => immediate(1, |align| align.count_ones() <= 1),
            (".masked.scatter", 4) => immediate(2, |align| align.count_ones() <= 1),
            (".smul.fix" | ".umul.fix" | ".sdiv.fix" | ".udiv.fix", _)
            | (".smul.fix.sat" | ".umul.fix.sat" | ".sdiv.fix.sat" | ".udiv.fix.sat", _) => {
                let largest = u64::from(width(0)) - u64::from(base.starts_with("llvm.s"));
                let scale = ctx.as_int(args[2]).map(|scale| scale.word(0));
                require(scale.is_some_and(|scale| scale <= largest), Problem::ImmediateArgument(2))
            }
            (".bswap", _) => require(width(0) % 16 == 0, Problem::IntrinsicSignature),
            (".ptrmask", _) if self.since(18) => {
                let space = ctx.space_of(body.type_of(ctx, args[0])).unwrap_or_default();
                require(
                    width(1) == ctx.layout().pointer(space).index_width,
                    Problem::IntrinsicSignature,
                )
            }
            _ => Ok(()),
        }
    }
}
