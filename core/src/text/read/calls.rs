//! `call`, `invoke` and `callbr`.

use smallvec::SmallVec;

use super::{attrs::Place, *};
use crate::text::dialect;

impl Reader<'_, '_> {
    pub(super) fn call(&mut self, tail: Option<TailKind>) -> Read<Inst> {
        // `nonnull` is a flag elsewhere, and an attribute of the result here.
        let mut flags = Flags::empty();
        while let Some(flag) = dialect::flag(self.word()).filter(|flag| Flags::FAST.contains(*flag))
        {
            flags |= flag;
            self.bump();
        }
        let (mut call, ty) = self.call_site()?;
        call.tail = tail;
        Ok(Inst { flags, ..Inst::new(InstKind::Call(call), ty) })
    }

    pub(super) fn invoke(&mut self) -> Read<Inst> {
        let (call, ty) = self.call_site()?;
        self.expect_word("to")?;
        let normal = self.label()?;
        self.expect_word("unwind")?;
        Ok(Inst::new(InstKind::Invoke { call, normal, unwind: self.label()? }, ty))
    }

    pub(super) fn call_branch(&mut self) -> Read<Inst> {
        let (call, ty) = self.call_site()?;
        self.expect_word("to")?;
        let normal = self.label()?;
        Ok(Inst::new(InstKind::CallBr { call, normal, indirect: self.labels()? }, ty))
    }

    /// What the three share, and the type of the result.
    fn call_site(&mut self) -> Read<(Box<Call>, TypeId)> {
        let convention = self.convention()?;
        let mut attrs = Attributes { result: self.attrs(Place::Result)?, ..Attributes::default() };
        let callee_ty =
            match self.address_space()?.unwrap_or(self.module.ctx.layout().program_space) {
                AddrSpace(0) => TypeId::PTR,
                space => self.module.ctx.ptr_ty(space),
            };
        let written = self.ty()?;
        let callee = self.value(callee_ty)?;

        let mut args = SmallVec::new();
        self.expect(b'(')?;
        // A `musttail` call ends with `...` if its caller does, so the printer can tell.
        self.params(|reader| {
            let ty = reader.value_type()?;
            let arg_attrs = reader.attrs(Place::Param)?;
            if arg_attrs != AttrSetId::EMPTY {
                attrs.set_param(args.len(), arg_attrs);
            }
            reader.value(ty).map(|arg| args.push(arg))
        })?;
        attrs.function = self.attrs(Place::Trailing)?;
        let bundles = if self.eat(b'[') { self.collect(b']', Self::bundle)? } else { Vec::new() };

        let (signature, result) = match self.module.ctx.signature(written) {
            Some(signature) => (written, signature.result),
            None => {
                let params = args.iter().map(|&arg| self.type_of(arg)).collect();
                let signature = Signature { result: written, params, variadic: false };
                (self.module.ctx.ty(Type::Function(signature)), written)
            }
        };
        let call = Call { callee, signature, args, attrs, convention, tail: None, bundles };
        Ok((Box::new(call), result))
    }

    fn bundle(&mut self) -> Read<Bundle> {
        let tag = self.string()?;
        self.expect(b'(')?;
        Ok(Bundle { tag, args: self.collect(b')', Self::typed_value)? })
    }
}
