//! Variables, aliases, comdats and the headers of functions.

use super::{attrs::Place, *};

impl Reader<'_, '_> {
    /// The name of a global, used as a pointer of type `ty`.
    pub(super) fn global_ref(&mut self, ty: TypeId) -> Read<GlobalId> {
        let (Kind::Global(spelling), at) = (self.token.kind, self.token.start) else {
            return self.expected("the name of a global");
        };
        let Type::Ptr(space) = self.module.ctx[ty] else {
            return self.bad_type(at, ty, "the type of a global's address");
        };
        let name = self.name(spelling)?;
        match self.globals.get(name) {
            Some(Entry { id, .. }) => {
                self.check_space(at, self.module.globals[id].space, space).map(|()| id)
            }
            None if self.closed => self.undefined(at),
            None => {
                let placeholder = Global::new(name_text(name), TypeId::VOID, GlobalKind::Erased);
                let id = self.module.globals.push(Global { space, ..placeholder });
                self.globals.insert(name, Entry { id, awaited: Some(at) });
                Ok(id)
            }
        }
    }

    #[inline]
    fn check_space(&mut self, at: u32, actual: AddrSpace, used: AddrSpace) -> Read<()> {
        if actual == used {
            return Ok(());
        }
        let [actual, used] = [actual, used].map(|space| self.module.ctx.ptr_ty(space));
        self.wrong_type(at, actual, used)
    }

    fn global_name(&mut self) -> Read<(Name, u32)> {
        match (self.token.kind, self.token.start) {
            (Kind::Global(spelling), at) => Ok((self.name(spelling)?, at)),
            _ => self.expected("the name of a global"),
        }
    }

    fn define_global(&mut self, name: Name, at: u32, global: Global) -> Read<GlobalId> {
        let id = match self.globals.get(name) {
            Some(Entry { awaited: None, .. }) => return self.redefined(at),
            Some(Entry { id, awaited: Some(used) }) => {
                self.check_space(used, global.space, self.module.globals[id].space)?;
                self.module.globals[id] = global;
                id
            }
            None => self.module.globals.push(global),
        };
        self.globals.insert(name, Entry::defined(id));
        self.global_order.push(id);
        self.mark((id, None), at);
        self.claim_groups((id, None));
        Ok(id)
    }

    /// What every global starts with. Tells whether the linkage was written.
    fn linkage(&mut self) -> (Global, bool) {
        let mut global = Global::new(None, TypeId::VOID, GlobalKind::Erased);
        let linkage = self.eat_keyword();
        global.linkage = linkage.unwrap_or(Linkage::External);
        global.linking.dso_local = !self.eat_word("dso_preemptable") && self.eat_word("dso_local");
        global.linking.visibility =
            if self.eat_word("default") { None } else { self.eat_keyword() };
        global.linking.dll_storage = self.eat_keyword();
        (global, linkage.is_some())
    }

    /// `@name = ...`.
    pub(super) fn global_definition(&mut self) -> Read<()> {
        let (name, at) = self.global_name()?;
        self.expect(b'=')?;
        let (mut global, has_linkage) = self.linkage();
        global.name = name_text(name);
        if self.eat_word("thread_local") {
            global.linking.thread_local = Some(ThreadLocal::GeneralDynamic);
            if self.eat(b'(') {
                global.linking.thread_local = Some(self.keyword("a thread-local model")?);
                self.expect(b')')?;
            }
        }
        global.unnamed_addr = self.eat_keyword();
        global.kind = if self.eat_word("alias") {
            GlobalKind::Alias(self.aliasee(&mut global)?)
        } else if self.eat_word("ifunc") {
            GlobalKind::IFunc(self.aliasee(&mut global)?)
        } else {
            let declared =
                has_linkage && matches!(global.linkage, Linkage::External | Linkage::ExternWeak);
            GlobalKind::Variable(self.variable(&mut global, declared)?)
        };
        while self.eat(b',') {
            if matches!(self.token.kind, Kind::Metadata(_)) {
                global.metadata.push(self.attachment()?);
            } else if !self.placement(&mut global)? {
                self.other_property(&mut global)?;
            }
        }
        if let GlobalKind::Variable(variable) = &mut global.kind {
            variable.attrs = self.attrs(Place::Trailing)?;
        }
        self.define_global(name, at, global).map(drop)
    }

    fn aliasee(&mut self, global: &mut Global) -> Read<ConstId> {
        global.value_ty = self.ty()?;
        self.expect(b',')?;
        let at = self.token.start;
        let aliasee = match self.word() {
            "bitcast" | "getelementptr" | "addrspacecast" | "inttoptr" => self.const_expr()?,
            _ => self.typed_const()?,
        };
        let ty = self.module.ctx[aliasee].ty;
        let Type::Ptr(space) = self.module.ctx[ty] else {
            return self.bad_type(at, ty, "the type of an alias");
        };
        global.space = space;
        Ok(aliasee)
    }

    fn variable(&mut self, global: &mut Global, declared: bool) -> Read<Variable> {
        global.space = self.address_space()?.unwrap_or_default();
        let externally_initialized = self.eat_word("externally_initialized");
        let constant = self.eat_word("constant");
        if !constant && !self.eat_word("global") {
            return self.expected("`global` or `constant`");
        }
        global.value_ty = self.value_type()?;
        let initializer = if declared { None } else { Some(self.constant(global.value_ty)?) };
        Ok(Variable { initializer, constant, externally_initialized, attrs: AttrSetId::EMPTY })
    }

    /// Reads a section, partition, comdat or alignment, if one is next.
    fn placement(&mut self, global: &mut Global) -> Read<bool> {
        let at = self.token.start;
        if self.eat_word("section") {
            global.linking.section = Some(self.string()?);
        } else if self.eat_word("partition") {
            global.linking.partition = Some(self.string()?);
        } else if self.eat_word("align") {
            global.align = Some(self.alignment()?);
        } else if self.eat_word("comdat") {
            let (name, at) = match global.name {
                Some(name) if !self.at(b'(') => (name, at),
                _ => {
                    self.expect(b'(')?;
                    let at = self.token.start;
                    let name = self.comdat_name()?;
                    self.expect(b')')?;
                    (name, at)
                }
            };
            if self.comdats.get(Name::Text(name)).is_none() {
                self.comdats.insert(Name::Text(name), Entry { id: (), awaited: Some(at) });
            }
            global.linking.comdat = Some(name);
        } else {
            return Ok(false);
        }
        Ok(true)
    }

    /// A word, with a string after it or not, such as `code_model "small"`.
    fn other_property(&mut self, global: &mut Global) -> Read<()> {
        if self.token.kind != Kind::Word {
            return self.expected("a property of the global");
        }
        let start = self.bump().start;
        if self.token.kind == Kind::String && self.spelled(start) == "code_model" {
            self.bump();
        }
        let text = self.one_line(start, self.consumed);
        global.linking.other.push(self.module.ctx.symbol(&text));
        Ok(())
    }

    fn comdat_name(&mut self) -> Read<Symbol> {
        if let Kind::Comdat(spelling @ (Spelling::Bare | Spelling::Quoted)) = self.token.kind
            && let Name::Text(name) = self.name(spelling)?
        {
            return Ok(name);
        }
        self.expected("the name of a comdat")
    }

    /// `$name = comdat any`.
    pub(super) fn comdat_definition(&mut self) -> Read<()> {
        let at = self.token.start;
        let name = self.comdat_name()?;
        if self.comdats.get(Name::Text(name)).is_some_and(|entry| entry.awaited.is_none()) {
            return self.redefined(at);
        }
        self.expect(b'=')?;
        self.expect_word("comdat")?;
        let kind = self.keyword("a kind of comdat")?;
        self.comdats.insert(Name::Text(name), Entry::defined(()));
        self.module.comdats.push((name, kind));
        Ok(())
    }

    /// `declare ...` or `define ... { ... }`.
    pub(super) fn function(&mut self) -> Read<()> {
        let has_body = self.bump_text() == "define";
        let mut metadata = Attachments::new();
        self.function_attachments(!has_body, &mut metadata)?;
        let (mut global, _) = self.linkage();
        let mut function = Function { convention: self.convention()?, ..Function::default() };
        function.attrs.result = self.attrs(Place::Result)?;
        let result_at = self.token.start;
        let result = self.ty()?;
        if matches!(self.module.ctx[result], Type::Function(_) | Type::Label | Type::Metadata) {
            return self.bad_type(result_at, result, "the result of a function");
        }
        let (name, at) = self.global_name()?;
        global.name = name_text(name);

        self.expect(b'(')?;
        let variadic = self.params(|reader| reader.param(&mut function.attrs))?;
        let params = self.scope.body.params.iter().map(|param| param.ty).collect();
        global.value_ty =
            self.module.ctx.ty(Type::Function(Signature { result, params, variadic }));

        global.unnamed_addr = self.eat_keyword();
        global.space = self.address_space()?.unwrap_or(self.module.ctx.layout().program_space);
        function.attrs.function = self.attrs(Place::Trailing)?;
        while self.placement(&mut global)? {}
        function.gc = if self.eat_word("gc") { Some(self.string()?) } else { None };
        function.prefix = self.const_after("prefix")?;
        function.prologue = self.const_after("prologue")?;
        function.personality = self.const_after("personality")?;
        self.function_attachments(has_body, &mut metadata)?;
        global.metadata = metadata;
        global.kind = GlobalKind::Function(function);
        lift_alignment(&mut self.module.ctx, &mut global);

        let id = self.define_global(name, at, global)?;
        if has_body {
            self.body(id)?;
        }
        self.leave_function(id)
    }

    fn function_attachments(&mut self, allowed: bool, metadata: &mut Attachments) -> Read<()> {
        while allowed && self.token.kind == Kind::Metadata(Spelling::Bare) {
            metadata.push(self.attachment()?);
        }
        Ok(())
    }

    fn const_after(&mut self, word: &str) -> Read<Option<ConstId>> {
        if self.eat_word(word) { self.typed_const().map(Some) } else { Ok(None) }
    }
}

/// The alignment of a function may be written among its attributes.
pub(super) fn lift_alignment(ctx: &mut Context, global: &mut Global) {
    let GlobalKind::Function(function) = &mut global.kind else { return };
    let attrs = &ctx[function.attrs.function];
    if let Some(&Attr::Align(align)) = attrs.iter().find(|attr| matches!(attr, Attr::Align(_))) {
        let rest: Vec<Attr> =
            attrs.iter().filter(|attr| !matches!(attr, Attr::Align(_))).cloned().collect();
        function.attrs.function = ctx.attr_set(rest);
        global.align = Some(align);
    }
}

pub(super) fn name_text(name: Name) -> Option<Symbol> {
    if let Name::Text(symbol) = name { Some(symbol) } else { None }
}
