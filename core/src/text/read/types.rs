//! Types and their definitions. A typed pointer becomes the opaque pointer of its space.

use super::*;

/// Whether a type starts with this word.
pub(super) fn starts_type(word: &str) -> bool {
    matches!(word.as_bytes(), [b'i', b'0'..=b'9', ..])
        || word == "target"
        || simple_type(word).is_some()
}

fn simple_type(word: &str) -> Option<Type> {
    Some(match word {
        "ptr" => Type::Ptr(AddrSpace(0)),
        "void" => Type::Void,
        "label" => Type::Label,
        "metadata" => Type::Metadata,
        "token" => Type::Token,
        "x86_mmx" => Type::X86Mmx,
        "x86_amx" => Type::X86Amx,
        _ => Type::Float(word.parse().ok()?),
    })
}

impl Reader<'_, '_> {
    #[inline]
    pub(super) fn ty(&mut self) -> Read<TypeId> {
        let Some(common) = self.word_types.get(self.token.key) else {
            return self.nested(Self::uncommon_type);
        };
        self.bump();
        if self.at_type_suffix() {
            self.nested(|reader| reader.type_suffixes(common))
        } else {
            Ok(common)
        }
    }

    #[inline(always)]
    fn at_type_suffix(&self) -> bool {
        match self.token.kind {
            Kind::Word => self.at_word("addrspace"),
            kind => matches!(kind, Kind::Punct(b'*' | b'(')),
        }
    }

    fn uncommon_type(&mut self) -> Read<TypeId> {
        let base = match self.token.kind {
            Kind::Local(spelling) => self.named_type(spelling)?,
            _ => {
                let key = if self.at_word("target") { 0 } else { self.token.key };
                let ty = self.structural_type()?;
                let ty = self.module.ctx.ty(ty);
                if key != 0 {
                    self.word_types.insert(key, ty);
                }
                ty
            }
        };
        self.type_suffixes(base)
    }

    /// The `*` of typed pointers, address spaces, and the parameters of functions.
    fn type_suffixes(&mut self, mut ty: TypeId) -> Read<TypeId> {
        while self.at_type_suffix() {
            if self.at(b'(') {
                ty = self.function_type(ty)?;
                continue;
            }
            let space = self.address_space()?;
            if !self.eat(b'*') && ty != TypeId::PTR {
                return self.expected("`*`");
            }
            ty = self.module.ctx.ptr_ty(space.unwrap_or_default());
        }
        Ok(ty)
    }

    fn function_type(&mut self, result: TypeId) -> Read<TypeId> {
        if self.module.ctx.signature(result).is_some() {
            return self.bad_type(self.token.start, result, "the result of a function");
        }
        self.expect(b'(')?;
        let mut params = Vec::new();
        let variadic = self.params(|reader| reader.value_type().map(|ty| params.push(ty)))?;
        Ok(self.module.ctx.ty(Type::Function(Signature {
            result,
            params: params.into(),
            variadic,
        })))
    }

    /// Parameters and the closing parenthesis. Tells whether they end with `...`.
    #[inline]
    pub(super) fn params(&mut self, mut param: impl FnMut(&mut Self) -> Read<()>) -> Read<bool> {
        let mut variadic = false;
        self.list(b')', |reader| {
            variadic = reader.eat_word("...");
            match variadic {
                true if !reader.at(b')') => reader.expected("`)`"),
                true => Ok(()),
                false => param(reader),
            }
        })?;
        Ok(variadic)
    }

    /// A type that values can have.
    #[inline]
    pub(super) fn value_type(&mut self) -> Read<TypeId> {
        let at = self.token.start;
        let ty = self.ty()?;
        let is_function = ty > TypeId::TOKEN && self.module.ctx.signature(ty).is_some();
        if ty == TypeId::VOID || is_function {
            return self.bad_type(at, ty, "the type of a value");
        }
        Ok(ty)
    }

    fn member_type(&mut self) -> Read<TypeId> {
        let at = self.token.start;
        match self.value_type()? {
            ty @ (TypeId::LABEL | TypeId::METADATA | TypeId::TOKEN) => {
                self.bad_type(at, ty, "part of an array or a struct")
            }
            ty => Ok(ty),
        }
    }

    fn structural_type(&mut self) -> Read<Type> {
        let at = self.token.start;
        if let Some(body) = self.struct_body()? {
            return Ok(Type::Struct(body));
        }
        if self.eat(b'[') {
            let len = self.int()?;
            self.expect_word("x")?;
            let element = self.member_type()?;
            self.expect(b']')?;
            return Ok(Type::Array { len, element });
        }
        if self.eat(b'<') {
            return self.vector_type();
        }
        if self.eat_word("target") {
            return self.target_type();
        }
        let word = self.word();
        let ty = match word.strip_prefix('i').filter(|_| starts_type(word)) {
            Some(digits) => match digits.parse() {
                Ok(width @ 1..=limits::INT_WIDTH) => Some(Type::Int(width)),
                _ if digits.bytes().all(|byte| byte.is_ascii_digit()) => {
                    return fail(at, Cause::IntWidth);
                }
                _ => None,
            },
            None => simple_type(word),
        };
        let Some(ty) = ty else { return self.expected("a type") };
        self.bump();
        Ok(ty)
    }

    fn vector_type(&mut self) -> Read<Type> {
        let scalable = self.eat_word("vscale");
        if scalable {
            self.expect_word("x")?;
        }
        let at = self.token.start;
        let Ok(len @ 1..=limits::VECTOR_LANES) = u32::try_from(self.int::<u64>()?) else {
            return fail(at, Cause::VectorLanes);
        };
        self.expect_word("x")?;
        let at = self.token.start;
        let element = self.ty()?;
        let lane = &self.module.ctx[element];
        if !matches!(lane, Type::Int(_) | Type::Float(_) | Type::Ptr(_) | Type::Target { .. }) {
            return self.bad_type(at, element, "the lane of a vector");
        }
        self.expect(b'>')?;
        Ok(Type::Vector { len, element, scalable })
    }

    fn target_type(&mut self) -> Read<Type> {
        self.expect(b'(')?;
        let name = self.string()?;
        let (mut types, mut ints) = (Vec::new(), Vec::new());
        while self.eat(b',') {
            match self.token.kind {
                Kind::Int => ints.push(self.int()?),
                _ => types.push(self.ty()?),
            }
        }
        self.expect(b')')?;
        Ok(Type::Target { name, types: types.into(), ints: ints.into() })
    }

    /// Consumes the `{` or `<{` that opens a struct, and tells whether it is packed.
    pub(super) fn open_struct(&mut self) -> Option<bool> {
        let packed = self.at(b'<') && self.second().kind == Kind::Punct(b'{');
        if packed {
            self.bump();
        }
        self.eat(b'{').then_some(packed)
    }

    fn struct_body(&mut self) -> Read<Option<StructBody>> {
        let Some(packed) = self.open_struct() else { return Ok(None) };
        let mut fields = smallvec::SmallVec::<[TypeId; 16]>::new();
        self.list(b'}', |reader| reader.member_type().map(|field| fields.push(field)))?;
        let fields = fields[..].into();
        if packed {
            self.expect(b'>')?;
        }
        Ok(Some(StructBody { fields, packed }))
    }

    /// An optional `addrspace(N)`.
    #[inline]
    pub(super) fn address_space(&mut self) -> Read<Option<AddrSpace>> {
        if !self.eat_word("addrspace") {
            return Ok(None);
        }
        self.expect(b'(')?;
        let layout = self.module.ctx.layout();
        let space = match (self.token.kind, self.text()) {
            (Kind::String, "A") => Some(layout.alloca_space),
            (Kind::String, "G") => Some(layout.globals_space),
            (Kind::String, "P") => Some(layout.program_space),
            (Kind::Int, digits) => {
                digits.parse().ok().filter(|space| *space < 1 << 24).map(AddrSpace)
            }
            _ => None,
        };
        if space.is_none() {
            return self.expected("an address space below 2^24");
        }
        self.bump();
        self.expect(b')')?;
        Ok(space)
    }

    fn named_type(&mut self, spelling: Spelling) -> Read<TypeId> {
        let at = self.token.start;
        let name = self.name(spelling)?;
        if let Some(entry) = self.types.get(name) {
            return Ok(entry.id);
        }
        if self.closed {
            return self.undefined(at);
        }
        let id = self.module.ctx.ty(Type::Named(name));
        self.types.insert(name, Entry { id, awaited: Some(at) });
        Ok(id)
    }

    /// `%name = type ...`.
    pub(super) fn type_definition(&mut self) -> Read<()> {
        let (Kind::Local(spelling), at) = (self.token.kind, self.token.start) else {
            return self.expected("the name of a type");
        };
        let name = self.name(spelling)?;
        self.expect(b'=')?;
        self.expect_word("type")?;
        if self.types.get(name).is_some_and(|entry| entry.awaited.is_none()) {
            return self.redefined(at);
        }
        let body = match self.eat_word("opaque") {
            true => None,
            false => match self.struct_body()? {
                None => return self.type_alias(name, at),
                body => body,
            },
        };
        let id = self.module.ctx.ty(Type::Named(name));
        self.types.insert(name, Entry::defined(id));
        self.structs.push((id, at));
        body.into_iter().for_each(|body| self.module.ctx.set_struct_body(id, body));
        Ok(())
    }

    /// A name for a type that is no struct. It cannot be used before its definition.
    fn type_alias(&mut self, name: Name, at: u32) -> Read<()> {
        let id = self.ty()?;
        if let Some(Entry { awaited: Some(used), .. }) = self.types.get(name) {
            return self.undefined(used);
        }
        let (mut pending, mut size) = (vec![id], 0);
        while let Some(ty) = pending.pop() {
            size += 1;
            if size > limits::ALIAS_SIZE {
                return fail(at, Cause::AliasTooLarge);
            }
            for_each_part(&self.module.ctx[ty], |part| pending.push(part));
        }
        self.types.insert(name, Entry::defined(id));
        Ok(())
    }

    /// Refuses structs that contain themselves or nest too deeply, so that all later code may
    /// recurse over types.
    pub(super) fn check_structs(&self) -> Read<()> {
        let mut depths = SecondaryMap::new();
        for &(ty, at) in &self.structs {
            self.measure(ty, 0, &mut depths).or_else(|cause| fail(at, cause))?;
        }
        Ok(())
    }

    /// The levels in `ty`, which lies `above` levels down.
    fn measure(
        &self,
        ty: TypeId,
        above: u32,
        depths: &mut SecondaryMap<TypeId, Depth>,
    ) -> Result<u32, Cause> {
        let depth = match depths[ty] {
            Depth::Known(depth) => depth,
            Depth::Measuring => return Err(Cause::RecursiveType(self.type_text(ty))),
            Depth::Unknown if above > limits::NESTING => return Err(Cause::TooDeep),
            Depth::Unknown => {
                let ctx = &self.module.ctx;
                let mut parts = Vec::new();
                for_each_part(&ctx[ty], |part| parts.push(part));
                if matches!(ctx[ty], Type::Named(_)) {
                    parts.extend(ctx.struct_body(ty).iter().flat_map(|body| &body.fields));
                    depths[ty] = Depth::Measuring;
                }
                let mut depth = 0;
                for part in parts {
                    depth = depth.max(1 + self.measure(part, above + 1, depths)?);
                }
                depths[ty] = Depth::Known(depth);
                depth
            }
        };
        if above + depth > limits::NESTING { Err(Cause::TooDeep) } else { Ok(depth) }
    }
}

#[derive(Clone, Copy, Default)]
enum Depth {
    #[default]
    Unknown,
    Measuring,
    Known(u32),
}

/// Visits the types that are written inside `ty`.
fn for_each_part(ty: &Type, visit: impl FnMut(TypeId)) {
    let (first, rest): (_, &[TypeId]) = match ty {
        Type::Vector { element, .. } | Type::Array { element, .. } => (Some(element), &[]),
        Type::Struct(body) => (None, &body.fields),
        Type::Function(signature) => (Some(&signature.result), &signature.params),
        Type::Target { types, .. } => (None, types),
        _ => (None, &[]),
    };
    first.into_iter().chain(rest).copied().for_each(visit);
}
