use super::*;

/// One `.ll` file.
#[derive(Clone, Debug, Default)]
pub struct Module {
    pub ctx: Context,
    pub globals: PrimaryMap<GlobalId, Global>,
    /// The code of each function; empty for every other global.
    pub bodies: SecondaryMap<GlobalId, Body>,
    pub metadata: PrimaryMap<MdNodeId, MdNode>,
    pub named_metadata: Vec<NamedMetadata>,
    pub comdats: Vec<(Symbol, ComdatKind)>,
    pub triple: Option<Symbol>,
    pub source_filename: Option<Symbol>,
    /// The lines of `module asm`.
    pub asm: Vec<Symbol>,
}

impl Module {
    /// The name of a global, without its `@`; empty for a numbered one.
    pub fn name_of(&self, global: GlobalId) -> &str {
        self.globals[global].name.map_or("", |name| &self.ctx[name])
    }

    /// The global with this name. It takes time in proportion to the number of globals.
    pub fn find(&self, name: &str) -> Option<GlobalId> {
        let name = self.ctx.find_symbol(name)?;
        self.live_globals().find(|(_, global)| global.name == Some(name)).map(|(id, _)| id)
    }

    /// The globals that were not erased, in order.
    pub fn live_globals(&self) -> impl Iterator<Item = (GlobalId, &Global)> {
        self.globals.iter().filter(|(_, global)| !matches!(global.kind, GlobalKind::Erased))
    }

    /// The functions that have code, in order.
    pub fn definitions(&self) -> impl Iterator<Item = GlobalId> {
        self.live_globals().map(|(id, _)| id).filter(|&id| !self.bodies[id].is_declaration())
    }

    /// The number of instructions in all functions.
    pub fn size(&self) -> usize {
        self.definitions().map(|function| self.bodies[function].size()).sum()
    }

    /// The address of a global, as a constant.
    pub fn address_of(&mut self, global: GlobalId) -> ConstId {
        let ty = self.ctx.ptr_ty(self.globals[global].space);
        self.ctx.constant(ty, ConstKind::Global(global))
    }

    /// Adds an external function of type `signature`. It is a declaration until it has a block.
    pub fn add_function(&mut self, name: &str, signature: TypeId) -> GlobalId {
        let kind = GlobalKind::Function(Function::default());
        let mut global = Global::new(Some(self.ctx.symbol(name)), signature, kind);
        global.space = self.ctx.layout().program_space;
        let id = self.globals.push(global);
        let params = self.ctx.signature(signature).map_or(&[][..], |signature| &signature.params);
        self.bodies[id].params = params.iter().map(|&ty| Param { ty, name: None }).collect();
        id
    }

    /// Removes a global. The caller has removed what referred to it.
    pub fn erase(&mut self, global: GlobalId) {
        self.globals[global].kind = GlobalKind::Erased;
        self.bodies[global] = Body::default();
    }
}
