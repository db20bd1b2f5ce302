//! Branches, returns and the instructions of exception handling.

use super::*;

fn statement(kind: InstKind) -> Read<Inst> {
    Ok(Inst::new(kind, TypeId::VOID))
}

impl Reader<'_, '_> {
    pub(super) fn ret(&mut self) -> Read<Inst> {
        let at = self.token.start;
        statement(InstKind::Ret(match self.ty()? {
            TypeId::VOID => None,
            ty if self.module.ctx.signature(ty).is_some() => {
                return self.bad_type(at, ty, "returned");
            }
            ty => Some(self.value(ty)?),
        }))
    }

    pub(super) fn branch(&mut self) -> Read<Inst> {
        if self.eat_word("label") {
            return statement(InstKind::Br(self.block_ref()?));
        }
        let condition = self.typed_value()?;
        self.expect(b',')?;
        let if_true = self.label()?;
        self.expect(b',')?;
        statement(InstKind::CondBr { condition, if_true, if_false: self.label()? })
    }

    pub(super) fn switch(&mut self) -> Read<Inst> {
        let value = self.typed_value()?;
        self.expect(b',')?;
        let default = self.label()?;
        self.expect(b'[')?;
        let mut cases = Vec::new();
        while !self.eat(b']') {
            let case = self.typed_const()?;
            self.expect(b',')?;
            cases.push((case, self.label()?));
        }
        statement(InstKind::Switch { value, default, cases })
    }

    pub(super) fn indirect_branch(&mut self) -> Read<Inst> {
        let address = self.typed_value()?;
        self.expect(b',')?;
        statement(InstKind::IndirectBr { address, targets: self.labels()? })
    }

    /// `[label %a, label %b]`.
    pub(super) fn labels(&mut self) -> Read<Vec<BlockId>> {
        self.expect(b'[')?;
        self.collect(b']', Self::label)
    }

    pub(super) fn landing_pad(&mut self) -> Read<Inst> {
        let ty = self.value_type()?;
        let cleanup = self.eat_word("cleanup");
        let mut clauses = Vec::new();
        while self.eat_word("catch") || self.eat_word("filter") {
            clauses.push(self.typed_const()?.into());
        }
        Ok(Inst::new(InstKind::LandingPad { cleanup, clauses }, ty))
    }

    pub(super) fn funclet_pad(&mut self, catches: bool) -> Read<Inst> {
        let parent = self.token_after("within")?;
        self.expect(b'[')?;
        let args = self.collect(b']', Self::typed_value)?;
        let kind = match catches {
            true => InstKind::CatchPad { parent, args },
            false => InstKind::CleanupPad { parent, args },
        };
        Ok(Inst::new(kind, TypeId::TOKEN))
    }

    pub(super) fn catch_switch(&mut self) -> Read<Inst> {
        let (parent, handlers) = (self.token_after("within")?, self.labels()?);
        Ok(Inst::new(
            InstKind::CatchSwitch { parent, handlers, unwind: self.unwind()? },
            TypeId::TOKEN,
        ))
    }

    pub(super) fn catch_return(&mut self) -> Read<Inst> {
        let pad = self.token_after("from")?;
        self.expect_word("to")?;
        statement(InstKind::CatchRet { pad, target: self.label()? })
    }

    pub(super) fn cleanup_return(&mut self) -> Read<Inst> {
        statement(InstKind::CleanupRet { pad: self.token_after("from")?, unwind: self.unwind()? })
    }

    fn token_after(&mut self, word: &str) -> Read<Value> {
        self.expect_word(word)?;
        self.value(TypeId::TOKEN)
    }

    fn unwind(&mut self) -> Read<Option<BlockId>> {
        self.expect_word("unwind")?;
        if self.eat_word("to") {
            self.expect_word("caller").map(|()| None)
        } else {
            self.label().map(Some)
        }
    }
}
