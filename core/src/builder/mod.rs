#![doc = include_str!("guide.md")]

mod calls;
mod instructions;

use crate::ir::*;

/// The value that an instruction defines, or what is wrong with its operands. After an error the
/// function is as it was.
pub type Built<T = Value> = Result<T, TypeError>;

/// An insertion point in one function of a module.
#[derive(Debug)]
pub struct Builder<'m> {
    /// The module, for its types, constants and globals.
    pub module: &'m mut Module,
    function: GlobalId,
    block: BlockId,
    /// The number of instructions of `block` that follow the insertion point.
    following: usize,
}

impl<'m> Builder<'m> {
    /// Inserts at the end of the last block of `function`. A declaration is given its entry block.
    pub fn new(module: &'m mut Module, function: GlobalId) -> Self {
        let body = &mut module.bodies[function];
        let block = body.order.last().copied().unwrap_or_else(|| body.add_block(None));
        Self { module, function, block, following: 0 }
    }

    /// The module's types and constants.
    #[inline]
    pub fn ctx(&mut self) -> &mut Context {
        &mut self.module.ctx
    }

    /// The function being built.
    #[inline]
    pub fn function(&self) -> GlobalId {
        self.function
    }

    /// The code so far.
    #[inline]
    pub fn body(&self) -> &Body {
        &self.module.bodies[self.function]
    }

    /// The code so far, to change it without checks.
    #[inline]
    pub fn body_mut(&mut self) -> &mut Body {
        &mut self.module.bodies[self.function]
    }

    /// The block of the insertion point.
    #[inline]
    pub fn block(&self) -> BlockId {
        self.block
    }

    /// The type of a value of this function.
    #[inline]
    pub fn type_of(&self, value: Value) -> TypeId {
        self.body().type_of(&self.module.ctx, value)
    }

    /// Adds an empty block at the end of the function, unnamed if `name` is empty. The insertion
    /// point stays where it is.
    pub fn add_block(&mut self, name: &str) -> BlockId {
        let name = (!name.is_empty()).then(|| self.ctx().symbol(name));
        self.body_mut().add_block(name)
    }

    /// Inserts after the last instruction of `block` from now on.
    #[inline]
    pub fn at_end(&mut self, block: BlockId) -> &mut Self {
        (self.block, self.following) = (block, 0);
        self
    }

    /// Inserts before the instruction that is now at `index` in `block`, or at its end.
    pub fn at(&mut self, block: BlockId, index: usize) -> &mut Self {
        (self.block, self.following) =
            (block, self.body()[block].insts.len().saturating_sub(index));
        self
    }

    /// Inserts at the start of `block`, after its phis and its exception pad.
    pub fn at_start(&mut self, block: BlockId) -> &mut Self {
        use InstKind::{CatchPad, CleanupPad, LandingPad, Phi};
        let body = self.body();
        let leads = |inst: &&InstId| {
            let kind = &body[**inst].kind;
            matches!(kind, Phi(_) | LandingPad { .. } | CatchPad { .. } | CleanupPad { .. })
        };
        self.at(block, body[block].insts.iter().take_while(leads).count())
    }

    /// Inserts before the terminator of `block`, or at its end while it has none.
    pub fn before_terminator(&mut self, block: BlockId) -> &mut Self {
        (self.block, self.following) = (block, self.body().terminator(block).is_some().into());
        self
    }

    /// Inserts before `inst`; `None` if the function does not hold it. It searches the function.
    pub fn before(&mut self, inst: InstId) -> Option<&mut Self> {
        let (block, index) = self.locate(inst)?;
        Some(self.at(block, index))
    }

    /// Like [`Builder::before`], after `inst`.
    pub fn after(&mut self, inst: InstId) -> Option<&mut Self> {
        let (block, index) = self.locate(inst)?;
        Some(self.at(block, index + 1))
    }

    fn locate(&self, inst: InstId) -> Option<(BlockId, usize)> {
        let index_in = |block: BlockId| self.body()[block].insts.iter().position(|&i| i == inst);
        self.body().order.iter().find_map(|&block| Some((block, index_in(block)?)))
    }

    /// The instruction that defines `value`; `None` for a constant or a parameter.
    pub fn definition(&self, value: Value) -> Option<&Inst> {
        value.as_inst().map(|inst| &self.body()[inst])
    }

    /// Builds any instruction whose type follows from its operands.
    #[inline]
    pub fn build(&mut self, kind: InstKind) -> Built {
        let body = &self.module.bodies[self.function];
        let ty = self.module.ctx.result_type(&kind, |ctx, value| body.type_of(ctx, value))?;
        self.build_typed(kind, ty)
    }

    /// Builds any instruction, given the type of its result.
    pub fn build_typed(&mut self, kind: InstKind, ty: TypeId) -> Built {
        let body = self.body();
        self.module.ctx.check_types(&kind, ty, |ctx, value| body.type_of(ctx, value))?;
        Ok(self.insert(Inst::new(kind, ty)).into())
    }

    /// Inserts an instruction without checking it.
    #[inline]
    pub fn insert(&mut self, inst: Inst) -> InstId {
        let inst = self.body_mut().insts.push(inst);
        self.place(inst);
        inst
    }

    /// Inserts an instruction that the function has, and that no block lists at present.
    #[inline]
    pub fn place(&mut self, inst: InstId) {
        let (block, following) = (self.block, self.following);
        let insts = &mut self.body_mut()[block].insts;
        insts.insert(insts.len().saturating_sub(following), inst);
    }

    /// Adds `flags` to the instruction that defines `value`, and returns `value`.
    #[inline]
    pub fn flag(&mut self, value: Value, flags: Flags) -> Value {
        if let Value::Inst(inst) = value {
            self.body_mut()[inst].flags |= flags;
        }
        value
    }

    /// Names an instruction or a parameter, and returns `value`. Constants have no names.
    pub fn name(&mut self, value: Value, name: &str) -> Value {
        let name = Some(self.ctx().symbol(name));
        match value {
            Value::Inst(inst) => self.body_mut()[inst].name = name,
            Value::Param(index) => self.body_mut().params[index as usize].name = name,
            Value::Const(_) | Value::Metadata(_) => {}
        }
        value
    }

    /// An integer constant, in every lane if `ty` is a vector. No instruction is needed for it.
    #[inline]
    pub fn int(&mut self, ty: TypeId, value: i128) -> Value {
        self.ctx().int(ty, value).into()
    }
}
