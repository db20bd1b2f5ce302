//! The names in the text. Unnamed values get numbers, and a name that is taken gets a suffix.

use rustc_hash::FxHashMap;

use super::*;
use crate::text::lexer::is_bare;

#[derive(Clone, Copy, Default)]
pub(super) enum Label {
    /// Something that is not part of the function or the module.
    #[default]
    Missing,
    Number(u32),
    Bare(Symbol),
    /// A name that needs quotes, or a suffix if that is not zero.
    Other(Symbol, u32),
}

impl Piece for Label {
    #[inline]
    fn write(self, printer: &mut Printer) {
        match self {
            Self::Number(number) => put!(printer, number),
            Self::Bare(name) => put!(printer, name),
            Self::Other(name, suffix) => {
                let quote = (!is_bare(&printer.ctx[name])).then_some("\"");
                put!(printer, quote, name, (suffix > 0).then_some((".", suffix)), quote);
            }
            Self::Missing => put!(printer, "<missing>"),
        }
    }
}

/// Hands out the labels of one scope after another.
#[derive(Default)]
struct Namer {
    /// For each symbol, the last scope that used it.
    used_in: Vec<u32>,
    scope: u32,
    next_number: u32,
    last_suffix: u32,
}

impl Namer {
    fn open_scope(&mut self) {
        (self.scope, self.next_number, self.last_suffix) = (self.scope + 1, 0, 0);
    }

    #[inline]
    fn label(&mut self, ctx: &Context, name: Option<Symbol>) -> Label {
        let Some((name, text)) =
            name.map(|name| (name, &ctx[name])).filter(|name| !name.1.is_empty())
        else {
            self.next_number += 1;
            return Label::Number(self.next_number - 1);
        };
        if self.used_in.len() <= name.index() {
            self.used_in.resize((name.index() + 1).next_multiple_of(128), 0);
        }
        if std::mem::replace(&mut self.used_in[name.index()], self.scope) != self.scope {
            return if is_bare(text) { Label::Bare(name) } else { Label::Other(name, 0) };
        }
        loop {
            self.last_suffix += 1;
            if ctx.find_symbol(&format!("{text}.{}", self.last_suffix)).is_none() {
                return Label::Other(name, self.last_suffix);
            }
        }
    }
}

/// The labels of one function.
#[derive(Default)]
pub(super) struct Locals {
    pub params: Vec<Label>,
    pub blocks: Vec<Label>,
    pub insts: Vec<Label>,
}

impl Locals {
    fn assign(&mut self, namer: &mut Namer, ctx: &Context, body: &Body) {
        namer.open_scope();
        self.params.clear();
        self.params.extend(body.params.iter().map(|param| namer.label(ctx, param.name)));
        for (labels, len) in
            [(&mut self.blocks, body.blocks.len()), (&mut self.insts, body.insts.len())]
        {
            labels.clear();
            labels.resize(len, Label::Missing);
        }
        for &block in &body.order {
            self.blocks[block.index()] = namer.label(ctx, body[block].name);
            for &inst in &body[block].insts {
                self.insts[inst.index()] = match body[inst].ty {
                    TypeId::VOID => Label::Missing,
                    _ => namer.label(ctx, body[inst].name),
                };
            }
        }
    }
}

#[derive(Default)]
pub(super) struct Labels {
    namer: Namer,
    pub locals: Locals,
    /// Empty until a global is printed.
    globals: Vec<Label>,
    /// The functions that a `blockaddress` names.
    addressed: FxHashMap<GlobalId, Locals>,
}

impl Labels {
    pub fn enter(&mut self, ctx: &Context, body: &Body) {
        self.locals.assign(&mut self.namer, ctx, body);
    }

    #[inline]
    pub fn global(&mut self, module: &Module, global: GlobalId) -> Label {
        if self.globals.is_empty() {
            self.assign_globals(module);
        }
        self.globals[global.index()]
    }

    fn assign_globals(&mut self, module: &Module) {
        self.namer.open_scope();
        self.globals.resize(module.globals.len(), Label::Missing);
        // Names that the linker sees are served first, so that they never change.
        let is_linked = |global: &Global| global.name.is_some() && !global.linkage.is_local();
        let linked = module.live_globals().filter(|(_, global)| is_linked(global));
        let others = globals::in_print_order(module).filter(|(_, global)| !is_linked(global));
        for (id, global) in linked.chain(others) {
            self.globals[id.index()] = self.namer.label(&module.ctx, global.name);
        }
    }

    pub fn addressed_block(
        &mut self,
        module: &Module,
        function: GlobalId,
        block: BlockId,
    ) -> Label {
        let locals = self.addressed.entry(function).or_insert_with(|| {
            let mut locals = Locals::default();
            locals.assign(&mut self.namer, &module.ctx, &module.bodies[function]);
            locals
        });
        locals.blocks.get(block.index()).copied().unwrap_or_default()
    }
}

impl Piece for GlobalId {
    #[inline]
    fn write(self, printer: &mut Printer) {
        let label = printer.labels.global(printer.module, self);
        put!(printer, "@", label);
    }
}

impl Piece for BlockId {
    #[inline]
    fn write(self, printer: &mut Printer) {
        let label = printer.labels.locals.blocks.get(self.index()).copied();
        put!(printer, "%", label.unwrap_or_default());
    }
}

impl Piece for Value {
    fn write(self, printer: &mut Printer) {
        match self {
            Self::Param(index) => put!(printer, "%", printer.labels.locals.params[index as usize]),
            Self::Inst(inst) => put!(printer, "%", printer.labels.locals.insts[inst.index()]),
            Self::Const(constant) => put!(printer, constant),
            Self::Metadata(operand) => put!(printer, operand),
        }
    }
}

impl Piece for Typed<Value> {
    fn write(self, printer: &mut Printer) {
        match self.0 {
            Value::Const(constant) => put!(printer, Typed(constant)),
            value => put!(printer, printer.body().type_of(printer.ctx, value), " ", value),
        }
    }
}
