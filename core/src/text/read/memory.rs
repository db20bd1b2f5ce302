//! The instructions that allocate and access memory.

use super::*;
use crate::text::dialect;

impl Reader<'_, '_> {
    pub(super) fn alloca(&mut self) -> Read<Inst> {
        let usage = match (self.eat_word("inalloca"), self.eat_word("swifterror")) {
            (true, _) => AllocaUsage::InAlloca,
            (_, true) => AllocaUsage::SwiftError,
            _ => AllocaUsage::Plain,
        };
        let allocated = self.value_type()?;
        let (mut count, mut align, mut space) = (None, None, None);
        while self.eat_operand_comma() {
            match self.word() {
                "align" if align.is_none() => {
                    self.bump();
                    align = Some(self.alignment()?);
                }
                "addrspace" if space.is_none() => space = self.address_space()?,
                _ if (count, align, space) == (None, None, None) => {
                    count = Some(self.typed_value()?)
                }
                _ => return self.expected("`align`, `addrspace` or metadata"),
            }
        }
        self.align_omitted = align.is_none();
        let ty = space.map_or(TypeId::PTR, |space| self.module.ctx.ptr_ty(space));
        Ok(Inst::new(
            InstKind::Alloca { allocated, count, align: align.unwrap_or_default(), usage },
            ty,
        ))
    }

    #[inline]
    pub(super) fn load(&mut self) -> Read<Inst> {
        let (is_atomic, volatile) = (self.eat_word("atomic"), self.eat_word("volatile"));
        let ty = self.value_type()?;
        self.expect(b',')?;
        let ptr = self.typed_value()?;
        let atomic = if is_atomic { Some(self.atomic()?) } else { None };
        Ok(Inst::new(InstKind::Load { ptr, access: self.access(volatile, atomic)? }, ty))
    }

    #[inline]
    pub(super) fn store(&mut self) -> Read<Inst> {
        let (is_atomic, volatile) = (self.eat_word("atomic"), self.eat_word("volatile"));
        let value = self.typed_value()?;
        self.expect(b',')?;
        let ptr = self.typed_value()?;
        let atomic = if is_atomic { Some(self.atomic()?) } else { None };
        Ok(Inst::new(
            InstKind::Store { value, ptr, access: self.access(volatile, atomic)? },
            TypeId::VOID,
        ))
    }

    pub(super) fn fence(&mut self) -> Read<Inst> {
        Ok(Inst::new(InstKind::Fence(self.atomic()?), TypeId::VOID))
    }

    pub(super) fn compare_exchange(&mut self) -> Read<Inst> {
        let (weak, volatile) = (self.eat_word("weak"), self.eat_word("volatile"));
        let ptr = self.typed_value()?;
        self.expect(b',')?;
        let expected = self.typed_value()?;
        self.expect(b',')?;
        let new = self.typed_value()?;
        let success = self.atomic()?;
        let failure = self.keyword("an ordering")?;
        let access = self.access(volatile, Some(success))?;
        let fields = [self.type_of(expected), TypeId::I1];
        let kind = InstKind::CmpXchg { ptr, expected, new, access, failure, weak };
        Ok(Inst::new(kind, self.module.ctx.struct_ty(&fields, false)))
    }

    pub(super) fn atomic_update(&mut self) -> Read<Inst> {
        let volatile = self.eat_word("volatile");
        let op = self.keyword("an atomic operation")?;
        let ptr = self.typed_value()?;
        self.expect(b',')?;
        let value = self.typed_value()?;
        let atomic = self.atomic()?;
        let access = self.access(volatile, Some(atomic))?;
        Ok(Inst::new(InstKind::AtomicRmw { op, ptr, value, access }, self.type_of(value)))
    }

    fn atomic(&mut self) -> Read<Atomic> {
        let mut scope = None;
        if self.eat_word("syncscope") {
            self.expect(b'(')?;
            scope = Some(self.string()?);
            self.expect(b')')?;
        }
        Ok(Atomic { scope, ordering: self.keyword("an ordering")? })
    }

    /// The optional alignment that ends an access.
    #[inline]
    fn access(&mut self, volatile: bool, atomic: Option<Atomic>) -> Read<Access> {
        let mut align = Align::ONE;
        if self.eat_operand_comma() {
            self.expect_word("align")?;
            align = self.alignment()?;
        } else {
            self.align_omitted = true;
        }
        Ok(Access { align, volatile, atomic })
    }
}

/// Gives an instruction that was written without an alignment the one that LLVM gives it.
pub(super) fn fill_alignment(ctx: &Context, body: &mut Body, inst: InstId) {
    let default = dialect::default_alignment(ctx, body, inst);
    if let InstKind::Alloca { align, .. }
    | InstKind::Load { access: Access { align, .. }, .. }
    | InstKind::Store { access: Access { align, .. }, .. }
    | InstKind::CmpXchg { access: Access { align, .. }, .. }
    | InstKind::AtomicRmw { access: Access { align, .. }, .. } = &mut body[inst].kind
    {
        *align = default;
    }
}
