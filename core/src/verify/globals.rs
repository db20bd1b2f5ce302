//! Variables, aliases and the headers of functions.

use rustc_hash::FxHashSet;

use super::*;

impl Verifier<'_> {
    /// Names that the linker sees are distinct, and comdats exist. The printer renames the rest.
    pub(super) fn names(&self) -> Result<(), VerifyError> {
        let comdats: FxHashSet<Symbol> =
            self.module.comdats.iter().map(|comdat| comdat.0).collect();
        let mut names =
            FxHashSet::with_capacity_and_hasher(self.module.globals.len(), Default::default());
        for (id, global) in self.module.live_globals() {
            let is_new =
                global.linkage.is_local() || global.name.is_none_or(|name| names.insert(name));
            let in_comdat = |comdat| comdats.contains(&comdat) && !self.is_declaration(id);
            require(is_new, Problem::DuplicateName)
                .and(require(global.linking.comdat.is_none_or(in_comdat), Problem::Comdat))
                .map_err(|problem| VerifyError::new(self.module, id, None, problem))?;
        }
        Ok(())
    }

    fn is_declaration(&self, id: GlobalId) -> bool {
        match &self.module.globals[id].kind {
            GlobalKind::Variable(variable) => variable.initializer.is_none(),
            GlobalKind::Function(_) => self.module.bodies[id].is_declaration(),
            _ => false,
        }
    }

    pub(super) fn header(&mut self, id: GlobalId) -> Checked {
        let global = &self.module.globals[id];
        let linkage_fits = match global.linkage {
            Linkage::External => true,
            Linkage::ExternWeak => self.is_declaration(id),
            _ if self.is_declaration(id) => false,
            Linkage::Common => global.as_variable().is_some_and(|variable| !variable.constant),
            Linkage::Appending => {
                global.as_variable().is_some()
                    && matches!(self.ctx[global.value_ty], Type::Array { .. })
            }
            Linkage::Private | Linkage::Internal => global.linking.visibility.is_none(),
            _ => true,
        };
        require(linkage_fits, Problem::Linkage)?;
        let has_body = !self.module.bodies[id].is_declaration();
        require(!has_body || global.as_function().is_some(), Problem::Corrupt)?;
        match global.kind {
            GlobalKind::Variable(ref variable) => self.variable(global.value_ty, variable),
            GlobalKind::Function(ref function) => self.function(id, global, function),
            GlobalKind::Alias(target) => {
                self.alias_target(global, target).and_then(|()| self.alias_chain(id))
            }
            GlobalKind::IFunc(resolver) => self.alias_target(global, resolver),
            GlobalKind::Erased => Err(Problem::ErasedGlobal),
        }
    }

    fn variable(&mut self, ty: TypeId, variable: &Variable) -> Checked {
        if matches!(
            self.ctx[ty],
            Type::Void | Type::Function(_) | Type::Label | Type::Metadata | Type::Token
        ) || matches!(self.ctx[ty], Type::Vector { scalable: true, .. })
        {
            return Err(self.ctx.mistyped("variable", ty, "data of a fixed size").into());
        }
        let Some(initializer) = variable.initializer else { return Ok(()) };
        self.ctx.expect_type("initializer", self.ctx[initializer].ty, ty)?;
        if self.since(21) && !self.ctx.is_sized(ty) {
            return Err(self.ctx.mistyped("initializer", ty, "a type with a size").into());
        }
        self.constant(initializer)
    }

    fn alias_target(&mut self, alias: &Global, target: ConstId) -> Checked {
        let ty = self.ctx[target].ty;
        if self.ctx[ty] != Type::Ptr(alias.space) {
            return Err(self
                .ctx
                .mistyped("target", ty, "a pointer in the space of the alias")
                .into());
        }
        self.constant(target)
    }

    /// Walks all that an alias stands for. The stack is explicit because chains may be long.
    fn alias_chain(&mut self, alias: GlobalId) -> Checked {
        enum Step {
            Enter(GlobalId),
            Leave(GlobalId),
            Const(ConstId),
        }
        let mut entered = FxHashSet::default();
        let mut stack = vec![Step::Enter(alias)];
        while let Some(step) = stack.pop() {
            match step {
                Step::Leave(global) => drop(self.checked_aliases.insert(global)),
                Step::Enter(global) if self.checked_aliases.contains(global) => {}
                Step::Enter(global) => {
                    require(
                        !self.is_declaration(global) && entered.insert(global),
                        Problem::Alias,
                    )?;
                    stack.push(Step::Leave(global));
                    if let GlobalKind::Alias(target) = self.module.globals[global].kind {
                        stack.push(Step::Const(target));
                    }
                }
                Step::Const(constant) => match &self.ctx[constant].kind {
                    &ConstKind::Global(global) => stack.push(Step::Enter(global)),
                    kind => kind.for_each_operand(|operand| stack.push(Step::Const(operand))),
                },
            }
        }
        Ok(())
    }

    fn function(&mut self, id: GlobalId, global: &Global, function: &Function) -> Checked {
        let (ctx, body) = (self.ctx, &self.module.bodies[id]);
        let Some(signature) = ctx.signature(global.value_ty) else {
            return Err(ctx.mistyped("function", global.value_ty, "a function type").into());
        };
        if self.is_intrinsic(id) {
            // LLVM replaces the attributes of an intrinsic, whatever is written.
            return require(body.is_declaration(), Problem::DefinedIntrinsic);
        }
        if let Some(&ty) = signature
            .params
            .iter()
            .chain([&signature.result])
            .find(|&&ty| matches!(ty, TypeId::METADATA | TypeId::TOKEN))
        {
            return Err(ctx
                .mistyped("parameter or result", ty, "data, outside an intrinsic")
                .into());
        }
        let params_agree = body.params.iter().map(|param| &param.ty).eq(&signature.params);
        require(body.is_declaration() || params_agree, Problem::Parameters)?;
        let is_plain = signature.result == TypeId::VOID && !signature.variadic;
        require(is_plain || !self.is_amdgpu_kernel(function.convention), Problem::Kernel)?;
        self.attributes(&function.attrs, signature.result, signature.params.iter().copied())?;
        let has_sret =
            function.attrs.params.iter().any(|&set| ctx[set].typed(TypeAttr::SRet).is_some());
        require(
            !has_sret || signature.result == TypeId::VOID,
            Problem::MisplacedAttribute("sret"),
        )?;
        let mut constants =
            [function.prefix, function.prologue, function.personality].into_iter().flatten();
        constants.try_for_each(|constant| self.constant(constant))
    }

    pub(super) fn is_amdgpu_kernel(&self, convention: Option<Symbol>) -> bool {
        convention.is_some_and(|convention| self.ctx[convention] == *"amdgpu_kernel")
    }
}
