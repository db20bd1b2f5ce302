//! Constants and constant expressions.

use num_bigint::BigUint;
use smallvec::SmallVec;

use super::*;
use crate::text::{floats, unescape};

/// Whether a constant starts with this word.
pub(super) fn starts_const(word: &str) -> bool {
    matches!(
        word,
        "null"
            | "undef"
            | "poison"
            | "zeroinitializer"
            | "true"
            | "false"
            | "none"
            | "c"
            | "splat"
            | "asm"
            | "blockaddress"
            | "dso_local_equivalent"
            | "no_cfi"
            | "ptrauth"
            | "getelementptr"
            | "icmp"
            | "fcmp"
            | "select"
            | "fneg"
            | "extractelement"
            | "insertelement"
            | "shufflevector"
            | "extractvalue"
            | "insertvalue"
    ) || word.parse::<CastOp>().is_ok()
        || word.parse::<BinaryOp>().is_ok()
        || word.get(1..3) == Some("0x")
}

impl Reader<'_, '_> {
    pub(super) fn typed_const(&mut self) -> Read<ConstId> {
        let ty = self.value_type()?;
        self.constant(ty)
    }

    /// A constant of type `ty`.
    #[inline]
    pub(super) fn constant(&mut self, ty: TypeId) -> Read<ConstId> {
        let small =
            i32::try_from(self.token.number as i64).ok().filter(|_| self.token.kind == Kind::Int);
        let Some(small) = small else { return self.new_constant(ty) };
        let key = u64::from(small as u32) << 32 | ty.index() as u64;
        if let Some(constant) = self.small_ints.get(key) {
            self.bump();
            return Ok(constant);
        }
        self.new_constant(ty).inspect(|&constant| self.small_ints.insert(key, constant))
    }

    fn new_constant(&mut self, ty: TypeId) -> Read<ConstId> {
        let at = self.token.start;
        let kind = match (self.token.kind, &self.module.ctx[ty]) {
            (Kind::Int, &Type::Int(width)) => {
                let (number, digits) = (self.token.number, self.bump_text());
                match number {
                    short if short != lexer::TOO_LONG && width <= 128 => {
                        Some(ApInt::new(width, i128::from(short as i64) as u128))
                    }
                    // No integer needs more digits than the widest has bits.
                    _ if digits.len() > limits::INT_WIDTH as usize => None,
                    _ => ApInt::from_decimal(width, digits),
                }
                .map(ConstKind::Int)
            }
            (Kind::Float, &Type::Float(kind)) => floats::read(self.bump_text(), kind)
                .map(|bits| ConstKind::float(kind, ApInt::new(kind.width(), bits))),
            (Kind::Global(_), _) => Some(ConstKind::Global(self.global_ref(ty)?)),
            (Kind::Word, _) => return self.keyword_const(ty),
            (Kind::Punct(b'[' | b'{' | b'<'), _) => self.nested(|reader| reader.aggregate(ty))?,
            (Kind::Int | Kind::Float, _) => None,
            _ => return self.expected("a value"),
        };
        self.intern(at, ty, kind)
    }

    /// `kind` is `None` for a constant that cannot have the type.
    #[inline]
    fn intern(&mut self, at: u32, ty: TypeId, kind: Option<ConstKind>) -> Read<ConstId> {
        match kind {
            Some(kind) => Ok(self.module.ctx.constant(ty, kind)),
            None => fail(at, Cause::BadConstant(self.type_text(ty))),
        }
    }

    fn keyword_const(&mut self, ty: TypeId) -> Read<ConstId> {
        let (word, at) = (self.text(), self.token.start);
        let ctx = &self.module.ctx;
        let is_data = ty != TypeId::LABEL && ty != TypeId::METADATA;
        let is_pointer = matches!(ctx[ty], Type::Ptr(_));
        let kind = match word {
            "true" | "false" => {
                (ty == TypeId::I1).then(|| ConstKind::Int(ApInt::new(1, (word == "true").into())))
            }
            "null" => is_pointer.then_some(ConstKind::Null),
            "undef" => is_data.then_some(ConstKind::Undef),
            "poison" => is_data.then_some(ConstKind::Poison),
            "none" => (ty == TypeId::TOKEN).then_some(ConstKind::NoneToken),
            "zeroinitializer" => match ctx[ty] {
                Type::Int(width) => Some(ConstKind::Int(ApInt::zero(width))),
                Type::Float(kind) => Some(ConstKind::Float(ApInt::zero(kind.width()))),
                Type::Ptr(space) if ctx.layout().pointer(space).null != Some(NullBits::Ones) => {
                    Some(ConstKind::Null)
                }
                _ => is_data.then_some(ConstKind::Zero),
            },
            _ if word.get(1..3) == Some("0x") => hex_int(word, &ctx[ty]).map(ConstKind::Int),
            _ if starts_const(word) => return self.nested(|reader| reader.compound_const(ty)),
            _ => return self.expected("a value"),
        };
        self.bump();
        self.intern(at, ty, kind)
    }

    /// A constant that has more after its keyword.
    fn compound_const(&mut self, ty: TypeId) -> Read<ConstId> {
        let at = self.token.start;
        let kind = if self.eat_word("c") {
            let bytes = unescape(self.raw_string()?);
            let array = Type::Array { len: bytes.len() as u64, element: TypeId::I8 };
            (self.module.ctx[ty] == array).then(|| ConstKind::Bytes(bytes.into()))
        } else if self.eat_word("splat") {
            self.expect(b'(')?;
            let lane = self.typed_const()?;
            self.expect(b')')?;
            let ctx = &self.module.ctx;
            (ctx.lanes(ty).is_some() && ctx.scalar_of(ty) == ctx[lane].ty)
                .then_some(ConstKind::Splat(lane))
        } else if self.eat_word("asm") {
            Some(ConstKind::Asm(Box::new(self.inline_asm()?)))
        } else if self.eat_word("blockaddress") {
            Some(self.block_address(ty)?)
        } else if self.eat_word("dso_local_equivalent") {
            Some(ConstKind::DsoLocalEquivalent(self.global_ref(ty)?))
        } else if self.eat_word("no_cfi") {
            Some(ConstKind::NoCfi(self.global_ref(ty)?))
        } else if self.eat_word("ptrauth") {
            self.expect(b'(')?;
            Some(ConstKind::PtrAuth(self.collect(b')', Self::typed_const)?.into()))
        } else {
            let constant = self.const_expr()?;
            return match self.module.ctx[constant].ty {
                actual if actual == ty => Ok(constant),
                actual => self.wrong_type(at, actual, ty),
            };
        };
        self.intern(at, ty, kind)
    }

    fn aggregate(&mut self, ty: TypeId) -> Read<Option<ConstKind>> {
        let packed = self.open_struct();
        let close = match packed {
            Some(_) => b'}',
            None if self.bump().kind == Kind::Punct(b'[') => b']',
            None => b'>',
        };
        let members = self.collect(close, Self::typed_const)?;
        if packed == Some(true) {
            self.expect(b'>')?;
        }
        let ctx = &self.module.ctx;
        let right_brackets = match ctx[ty] {
            Type::Array { .. } => close == b']',
            Type::Vector { scalable, .. } => close == b'>' && !scalable,
            _ => packed.is_some() && ctx.struct_body(ty).map(|body| body.packed) == packed,
        };
        let fits = right_brackets
            && ctx.member_count(ty) == Some(members.len() as u64)
            && (0..)
                .zip(&members)
                .all(|(index, &member)| ctx.member(ty, index) == Some(ctx[member].ty));
        Ok(fits.then(|| ConstKind::Aggregate(members.into())))
    }

    fn inline_asm(&mut self) -> Read<InlineAsm> {
        let [side_effect, align_stack, intel_dialect, unwind] =
            ["sideeffect", "alignstack", "inteldialect", "unwind"].map(|word| self.eat_word(word));
        let text = self.string()?;
        self.expect(b',')?;
        let constraints = self.string()?;
        Ok(InlineAsm { text, constraints, side_effect, align_stack, intel_dialect, unwind })
    }

    /// A constant expression. Its type follows from its operands.
    pub(super) fn const_expr(&mut self) -> Read<ConstId> {
        let (at, opcode) = (self.token.start, self.bump_text());
        let flags = self.flags();
        let mut in_range = None;
        let (kind, ty) = match (opcode, opcode.parse::<CastOp>()) {
            (_, Ok(op)) => {
                self.expect(b'(')?;
                let operand = self.typed_const()?;
                self.expect_word("to")?;
                let ty = self.value_type()?;
                self.expect(b')')?;
                // What remains of a cast between typed pointers.
                if op == CastOp::BitCast && self.module.ctx[operand].ty == ty {
                    return Ok(operand);
                }
                (InstKind::Cast { op, value: operand.into() }, ty)
            }
            _ => {
                let kind = match opcode {
                    "getelementptr" => self.const_gep(&mut in_range)?,
                    _ => self.const_operation(opcode)?,
                };
                let ty = self.result_type(at, &kind)?;
                (kind, ty)
            }
        };
        self.check_flags(at, &kind, flags)?;
        let expr = Box::new(ConstExpr { kind, flags, in_range });
        Ok(self.module.ctx.constant(ty, ConstKind::Expr(expr)))
    }

    fn const_gep(&mut self, in_range: &mut Option<InRange>) -> Read<InstKind> {
        if self.eat_word("inrange") {
            self.expect(b'(')?;
            let start = self.int()?;
            self.expect(b',')?;
            *in_range = Some(InRange::Offsets(start, self.int()?));
            self.expect(b')')?;
        }
        self.expect(b'(')?;
        let source = self.ty()?;
        self.expect(b',')?;
        let base = self.typed_const()?.into();
        let mut indices = SmallVec::new();
        while self.eat(b',') {
            if self.eat_word("inrange") {
                *in_range = Some(InRange::Index(indices.len() as u32));
            }
            indices.push(self.typed_const()?.into());
        }
        self.expect(b')')?;
        Ok(InstKind::Gep { source, base, indices })
    }

    /// An expression that differs from its instruction by the parentheses and by typing every
    /// operand.
    fn const_operation(&mut self, opcode: &str) -> Read<InstKind> {
        let int_predicate =
            if opcode == "icmp" { Some(self.keyword("a predicate")?) } else { None };
        let float_predicate =
            if opcode == "fcmp" { Some(self.keyword("a predicate")?) } else { None };
        self.expect(b'(')?;
        let kind =
            match self.shared_operation(opcode, |reader| reader.typed_const().map(Value::Const))? {
                Some(kind) => kind,
                None => {
                    let lhs = self.typed_const()?.into();
                    self.expect(b',')?;
                    let rhs = self.typed_const()?.into();
                    match (int_predicate, float_predicate, opcode.parse()) {
                        (Some(predicate), ..) => InstKind::ICmp { predicate, lhs, rhs },
                        (_, Some(predicate), _) => InstKind::FCmp { predicate, lhs, rhs },
                        (.., Ok(op)) => InstKind::Binary { op, lhs, rhs },
                        _ => return self.expected("a constant expression"),
                    }
                }
            };
        self.expect(b')')?;
        Ok(kind)
    }
}

/// `u0x1F`, or `s0x1F`, whose highest set bit is the sign.
fn hex_int(word: &str, ty: &Type) -> Option<ApInt> {
    let &Type::Int(width) = ty else { return None };
    let value = BigUint::parse_bytes(&word.as_bytes()[3..], 16)?;
    let bits = u32::try_from(value.bits()).ok()?.max(1);
    match word.as_bytes()[0] {
        b'u' => Some(ApInt::from_big(width, value)),
        b's' => Some(ApInt::from_big(bits, value).sext(width)),
        _ => None,
    }
}
