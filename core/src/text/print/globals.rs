//! The module as a whole, and each of its globals.

use super::{attrs::Trailing, labels::Label, *};

/// The variables, aliases, ifuncs and functions, which is also the order of their numbers.
pub(super) fn in_print_order(module: &Module) -> impl Iterator<Item = (GlobalId, &Global)> {
    let rank = |global: &Global| match global.kind {
        GlobalKind::Variable(_) => 0,
        GlobalKind::Alias(_) => 1,
        GlobalKind::IFunc(_) => 2,
        GlobalKind::Function(_) => 3,
        GlobalKind::Erased => 4,
    };
    (0..4)
        .flat_map(move |next| module.globals.iter().filter(move |(_, global)| rank(global) == next))
}

impl<'m> Printer<'m> {
    /// The whole module. `drain` may empty the text so far, before each global and each node.
    pub(super) fn module<E>(
        &mut self,
        mut drain: impl FnMut(&mut String) -> Result<(), E>,
    ) -> Result<(), E> {
        let (module, ctx) = (self.module, self.ctx);
        self.groups = Some(IndexSet::default());
        let start = self.out.len();
        let paragraph = |printer: &mut Self| {
            if printer.out.len() > start && !printer.out.ends_with("\n\n") {
                put!(printer, "\n");
            }
        };

        self.header();
        paragraph(self);
        self.structs();
        paragraph(self);
        for &(name, kind) in &module.comdats {
            types::write_name(&mut self.out, '$', &ctx[name]);
            put!(self, " = comdat ", word(kind), "\n");
        }
        paragraph(self);
        for (id, global) in in_print_order(module) {
            if global.as_function().is_some() {
                paragraph(self);
            }
            drain(&mut self.out)?;
            self.global(id);
        }
        paragraph(self);
        self.groups();
        paragraph(self);
        self.named_metadata();
        paragraph(self);
        // Printing a node may name more of them.
        let mut number = 0;
        while let Some(&node) = self.nodes.get(number) {
            let MdNode { distinct, kind } = &module.metadata[node];
            drain(&mut self.out)?;
            put!(self, "!", number, " = ", distinct.then_some("distinct "), kind, "\n");
            number += 1;
        }
        if self.out.len() > start && self.out.ends_with("\n\n") {
            self.out.pop();
        }
        Ok(())
    }

    fn structs(&mut self) {
        let ctx = self.ctx;
        for (id, ty) in ctx.types() {
            if matches!(ty, Type::Named(_)) && ctx.struct_body(id).is_none() {
                put!(self, id, " = type opaque\n");
            }
        }
        for (id, body) in ctx.defined_structs() {
            put!(self, id, " = type ");
            types::write_struct(&mut self.out, ctx, body);
            put!(self, "\n");
        }
    }

    fn header(&mut self) {
        let Module { source_filename, triple, asm, .. } = self.module;
        put!(self, source_filename.map(|name| ("source_filename = ", Quoted(name), "\n")));
        let layout = self.ctx.layout().as_str();
        if !layout.is_empty() {
            // `z` restates the default, and no release up to the newest reads it.
            let drops_z = self.release <= Release::NEWEST && layout.contains("pz");
            let plain = drops_z.then(|| layout.replace("pz", "p"));
            put!(self, "target datalayout = \"", plain.as_deref().unwrap_or(layout), "\"\n");
        }
        put!(self, triple.map(|triple| ("target triple = ", Quoted(triple), "\n")));
        asm.iter().for_each(|&line| put!(self, "module asm ", Quoted(line), "\n"));
    }

    pub(super) fn global(&mut self, id: GlobalId) {
        let global = &self.module.globals[id];
        let start = |printer: &mut Self, declared: bool| {
            put!(
                printer,
                id,
                " =",
                (declared && global.linkage == Linkage::External).then_some(" external")
            );
            printer.linkage(global);
            match global.linking.thread_local {
                Some(ThreadLocal::GeneralDynamic) => put!(printer, " thread_local"),
                model => put!(printer, model.map(|model| (" thread_local(", word(model), ")"))),
            }
            put!(printer, global.unnamed_addr.map(|unnamed| (" ", word(unnamed))));
        };
        match &global.kind {
            GlobalKind::Function(function) => return self.function(id, global, function),
            GlobalKind::Erased => return,
            GlobalKind::Variable(variable) => {
                start(self, variable.initializer.is_none());
                put!(
                    self,
                    (global.space != AddrSpace(0)).then_some(global.space),
                    variable.externally_initialized.then_some(" externally_initialized"),
                    if variable.constant { " constant " } else { " global " },
                    global.value_ty,
                    variable.initializer.map(|initializer| (" ", initializer)),
                );
            }
            &GlobalKind::Alias(target) | &GlobalKind::IFunc(target) => {
                start(self, false);
                let keyword =
                    if matches!(global.kind, GlobalKind::Alias(_)) { " alias " } else { " ifunc " };
                // LLVM wants no type before the expressions that usually stand here.
                let is_untyped = matches!(&self.ctx[target].kind, ConstKind::Expr(expr) if matches!(
                    expr.kind,
                    InstKind::Gep { .. } | InstKind::Cast { op: CastOp::BitCast | CastOp::AddrSpaceCast | CastOp::IntToPtr, .. }
                ));
                let ty = (!is_untyped).then_some((self.ctx[target].ty, " "));
                put!(self, keyword, global.value_ty, ", ", ty, target);
            }
        }
        self.placement(global, ", ");
        global.metadata.iter().for_each(|attachment| put!(self, ", ", attachment));
        put!(self, global.as_variable().map(|variable| Trailing(variable.attrs)), "\n");
    }

    fn linkage(&mut self, global: &Global) {
        put!(
            self,
            (global.linkage != Linkage::External).then(|| (" ", word(global.linkage))),
            global.linking.dso_local.then_some(" dso_local"),
            global.linking.visibility.map(|visibility| (" ", word(visibility))),
            global.linking.dll_storage.map(|storage| (" ", word(storage))),
        );
    }

    fn placement(&mut self, global: &Global, separator: &str) {
        let Linking { section, partition, comdat, other, .. } = &global.linking;
        put!(self, section.map(|section| (separator, "section ", Quoted(section))));
        put!(self, partition.map(|partition| (separator, "partition ", Quoted(partition))));
        other.iter().for_each(|&property| put!(self, separator, property));
        if let Some(comdat) = *comdat {
            put!(self, separator, "comdat(");
            types::write_name(&mut self.out, '$', &self.ctx[comdat]);
            put!(self, ")");
        }
        put!(self, global.align.map(|align| (separator, "align ", align.bytes())));
    }

    fn function(&mut self, id: GlobalId, global: &'m Global, function: &'m Function) {
        let Some(signature) = self.ctx.signature(global.value_ty) else { return };
        let body = &self.module.bodies[id];
        let has_body = !body.is_declaration();
        let attachments =
            |printer: &mut Self| global.metadata.iter().for_each(|one| put!(printer, " ", one));
        if has_body {
            self.enter(id);
            put!(self, "define");
        } else {
            put!(self, "declare");
            attachments(self);
        }
        self.linkage(global);
        put!(self, function.convention.map(|convention| (" ", convention)), function.attrs.result);
        put!(self, " ", signature.result, " ", id, "(");
        self.list(signature.params.iter().enumerate(), |printer, (index, &ty)| {
            let name = has_body.then_some((" ", Value::Param(index as u32)));
            put!(printer, ty, function.attrs.param(index), name);
        });
        put!(self, types::close_params(signature.variadic, signature.params.len()));
        put!(self, global.unnamed_addr.map(|unnamed| (" ", word(unnamed))));
        put!(self, self.code_space(global.space), Trailing(function.attrs.function));
        self.placement(global, " ");
        put!(
            self,
            function.gc.map(|gc| (" gc ", Quoted(gc))),
            function.prefix.map(|data| (" prefix ", Typed(data))),
            function.prologue.map(|data| (" prologue ", Typed(data))),
            function.personality.map(|personality| (" personality ", Typed(personality))),
        );
        if has_body {
            attachments(self);
            put!(self, " {\n");
            self.blocks(body);
            put!(self, "}");
        }
        put!(self, "\n");
    }

    /// The space of a function, unless it goes without saying.
    pub(super) fn code_space(&self, space: AddrSpace) -> Option<AddrSpace> {
        (space != AddrSpace(0) || self.ctx.layout().program_space != AddrSpace(0)).then_some(space)
    }

    fn blocks(&mut self, body: &'m Body) {
        for (position, &block) in body.order.iter().enumerate() {
            match self.labels.locals.blocks[block.index()] {
                Label::Number(_) if position == 0 => {}
                label => put!(self, (position > 0).then_some("\n"), label, ":\n"),
            }
            body[block].insts.iter().for_each(|&inst| put!(self, "  ", inst, "\n"));
        }
    }
}
