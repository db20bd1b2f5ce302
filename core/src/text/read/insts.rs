//! Instructions that compute a value from their operands, and the dispatch to all others.

use smallvec::SmallVec;

use super::*;
use crate::{Release, text::dialect};

impl Reader<'_, '_> {
    #[inline]
    pub(super) fn inst(&mut self) -> Read<Inst> {
        if self.token.kind == Kind::Hash(Spelling::Bare) {
            return Ok(Inst::new(self.debug_record()?, TypeId::VOID));
        }
        if self.token.kind != Kind::Word {
            return self.expected("an instruction");
        }
        let (at, opcode) = (self.token.start, self.bump_text());
        match opcode {
            "load" => self.load(),
            "store" => self.store(),
            "br" => self.branch(),
            "alloca" => self.alloca(),
            "call" => self.call(None),
            "tail" | "musttail" | "notail" => {
                self.expect_word("call")?;
                self.call(opcode.parse().ok())
            }
            "ret" => self.ret(),
            "switch" => self.switch(),
            "unreachable" => Ok(Inst::new(InstKind::Unreachable, TypeId::VOID)),
            "invoke" => self.invoke(),
            "callbr" => self.call_branch(),
            "indirectbr" => self.indirect_branch(),
            "fence" => self.fence(),
            "cmpxchg" => self.compare_exchange(),
            "atomicrmw" => self.atomic_update(),
            "resume" => Ok(Inst::new(InstKind::Resume(self.typed_value()?), TypeId::VOID)),
            "landingpad" => self.landing_pad(),
            "catchpad" | "cleanuppad" => self.funclet_pad(opcode == "catchpad"),
            "catchswitch" => self.catch_switch(),
            "catchret" => self.catch_return(),
            "cleanupret" => self.cleanup_return(),
            _ => self.operation(opcode, at),
        }
    }

    #[inline]
    fn operation(&mut self, word: &str, at: u32) -> Read<Inst> {
        let flags = self.flags();
        let (kind, ty) = match word {
            "getelementptr" => self.gep(at)?,
            "phi" => self.phi()?,
            "icmp" => {
                let predicate = self.keyword("a predicate")?;
                let (ty, lhs, rhs) = self.two_operands()?;
                (
                    InstKind::ICmp { predicate, lhs, rhs },
                    self.module.ctx.shaped_like(ty, TypeId::I1),
                )
            }
            "fcmp" => {
                let predicate = self.keyword("a predicate")?;
                let (ty, lhs, rhs) = self.two_operands()?;
                (
                    InstKind::FCmp { predicate, lhs, rhs },
                    self.module.ctx.shaped_like(ty, TypeId::I1),
                )
            }
            "freeze" => {
                let value = self.typed_value()?;
                (InstKind::Freeze(value), self.type_of(value))
            }
            "va_arg" => {
                let list = self.typed_value()?;
                self.expect(b',')?;
                (InstKind::VaArg(list), self.value_type()?)
            }
            _ => {
                if let Ok(op) = word.parse() {
                    let (ty, lhs, rhs) = self.two_operands()?;
                    (InstKind::Binary { op, lhs, rhs }, ty)
                } else if let Ok(op) = word.parse() {
                    let value = self.typed_value()?;
                    self.expect_word("to")?;
                    (InstKind::Cast { op, value }, self.value_type()?)
                } else if let Some(kind) = self.shared_operation(word, Self::typed_value)? {
                    let ty = self.result_type(at, &kind)?;
                    (kind, ty)
                } else {
                    self.token = lexer::next(self.source, at);
                    return self.expected("an instruction");
                }
            }
        };
        self.check_flags(at, &kind, flags)?;
        Ok(Inst { flags, ..Inst::new(kind, ty) })
    }

    #[inline]
    pub(super) fn flags(&mut self) -> Flags {
        let mut flags = Flags::empty();
        while self.word_types.get(self.token.key).is_none()
            && let Some(flag) = dialect::flag(self.word())
        {
            flags |= flag;
            self.bump();
        }
        flags
    }

    #[inline]
    pub(super) fn check_flags(&self, at: u32, kind: &InstKind, flags: Flags) -> Read<()> {
        if flags.is_empty() || dialect::flags_in(kind, Release(u32::MAX)).contains(flags) {
            return Ok(());
        }
        fail(at, Cause::BadFlags(self.spelled(at)))
    }

    #[inline]
    fn two_operands(&mut self) -> Read<(TypeId, Value, Value)> {
        let ty = self.value_type()?;
        let lhs = self.value(ty)?;
        self.expect(b',')?;
        Ok((ty, lhs, self.value(ty)?))
    }

    fn gep(&mut self, at: u32) -> Read<(InstKind, TypeId)> {
        let source = self.ty()?;
        self.expect(b',')?;
        let base = self.typed_value()?;
        let mut indices = SmallVec::new();
        while self.eat_operand_comma() {
            indices.push(self.typed_value()?);
        }
        let kind = InstKind::Gep { source, base, indices };
        self.result_type(at, &kind).map(|ty| (kind, ty))
    }

    fn phi(&mut self) -> Read<(InstKind, TypeId)> {
        let ty = self.value_type()?;
        let mut incoming = Vec::new();
        let mut more = self.at(b'[');
        while more {
            self.expect(b'[')?;
            let value = self.value(ty)?;
            self.expect(b',')?;
            incoming.push((value, self.block_ref()?));
            self.expect(b']')?;
            more = self.eat_operand_comma();
        }
        Ok((InstKind::Phi(incoming), ty))
    }

    /// The operations whose operands are written alike in instructions and constant expressions.
    pub(super) fn shared_operation(
        &mut self,
        opcode: &str,
        first: fn(&mut Self) -> Read<Value>,
    ) -> Read<Option<InstKind>> {
        let next = |reader: &mut Self| reader.expect(b',').and_then(|()| first(reader));
        Ok(Some(match opcode {
            "select" => InstKind::Select {
                condition: first(self)?,
                if_true: next(self)?,
                if_false: next(self)?,
            },
            "fneg" => InstKind::FNeg(first(self)?),
            "extractelement" => {
                InstKind::ExtractElement { vector: first(self)?, index: next(self)? }
            }
            "insertelement" => InstKind::InsertElement {
                vector: first(self)?,
                element: next(self)?,
                index: next(self)?,
            },
            "shufflevector" => InstKind::ShuffleVector {
                first: first(self)?,
                second: next(self)?,
                mask: self.shuffle_mask()?,
            },
            "extractvalue" => {
                InstKind::ExtractValue { aggregate: first(self)?, path: self.path()? }
            }
            "insertvalue" => InstKind::InsertValue {
                aggregate: first(self)?,
                member: next(self)?,
                path: self.path()?,
            },
            _ => return Ok(None),
        }))
    }

    fn path(&mut self) -> Read<SmallVec<[u32; 4]>> {
        self.expect(b',')?;
        let mut path = smallvec::smallvec![self.int()?];
        while self.eat_operand_comma() {
            path.push(self.int()?);
        }
        Ok(path)
    }

    fn shuffle_mask(&mut self) -> Read<Box<[Option<u32>]>> {
        self.expect(b',')?;
        let at = self.token.start;
        let mask = self.typed_const()?;
        let ctx = &self.module.ctx;
        let lane = |lane: ConstId| match &ctx[lane].kind {
            ConstKind::Int(index) => Some(Some(index.word(0) as u32)),
            ConstKind::Zero => Some(Some(0)),
            ConstKind::Undef | ConstKind::Poison => Some(None),
            _ => None,
        };
        let lanes = match (&ctx[ctx[mask].ty], &ctx[mask].kind) {
            (&Type::Vector { len, element: TypeId::I32, .. }, kind) => match kind {
                ConstKind::Aggregate(lanes) => lanes.iter().copied().map(lane).collect(),
                &ConstKind::Splat(all) => lane(all).map(|all| vec![all; len as usize].into()),
                _ => lane(mask).map(|all| vec![all; len as usize].into()),
            },
            _ => None,
        };
        lanes.map_or_else(|| fail(at, Cause::BadShuffleMask), Ok)
    }

    /// The type of an operation that is not written in it. The verifier checks the operands.
    pub(super) fn result_type(&mut self, at: u32, kind: &InstKind) -> Read<TypeId> {
        let body = &self.scope.body;
        let ty = self.module.ctx.result_type(kind, |ctx, value| body.type_of(ctx, value));
        ty.or_else(|error| fail(at, Cause::Type(error)))
    }
}
