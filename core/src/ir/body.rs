use std::ops::{Index, IndexMut};

use super::*;

id!(
    /// A basic block of one [`Body`].
    BlockId,
    "block"
);

id!(
    /// An operand of type `metadata` in one [`Body`].
    MdOperandId,
    "operand"
);

/// The code of a function; empty for a declaration.
///
/// The arenas only grow. An instruction is part of the function while a block in `order` lists it.
#[derive(Clone, Debug, Default)]
pub struct Body {
    pub params: Vec<Param>,
    pub insts: PrimaryMap<InstId, Inst>,
    pub blocks: PrimaryMap<BlockId, Block>,
    /// The blocks as they are printed, the entry first.
    pub order: Vec<BlockId>,
    pub metadata_operands: PrimaryMap<MdOperandId, MdOperand>,
    /// The instructions that were written without an alignment in a module with a triple and no
    /// datalayout, sorted. Releases disagree on what that means, so they are printed that way too.
    pub omitted_aligns: Vec<InstId>,
}

/// A parameter of a defined function. Its attributes are in [`Function::attrs`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Param {
    pub ty: TypeId,
    pub name: Option<Symbol>,
}

/// A basic block: phis, then other instructions, then one terminator.
#[derive(Clone, Debug, Default)]
pub struct Block {
    pub name: Option<Symbol>,
    pub insts: Vec<InstId>,
}

/// What an operand of type `metadata` holds. A value whose instruction has left the function reads
/// as poison, as it does in LLVM.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MdOperand {
    Global(Metadata),
    /// `metadata i32 %x`.
    Value(Value),
    /// `!DIArgList(...)`.
    ArgList(Vec<Value>),
}

impl Body {
    /// Whether there is no code.
    #[inline]
    pub fn is_declaration(&self) -> bool {
        self.order.is_empty()
    }

    /// Appends an empty block.
    pub fn add_block(&mut self, name: Option<Symbol>) -> BlockId {
        let block = self.blocks.push(Block { name, insts: Vec::new() });
        self.order.push(block);
        block
    }

    /// Appends `inst` to `block`.
    #[inline]
    pub fn append(&mut self, block: BlockId, inst: Inst) -> InstId {
        let id = self.insts.push(inst);
        self.blocks[block].insts.push(id);
        id
    }

    /// The instructions that are part of the function, in order, each with its block.
    pub fn placed(&self) -> impl Iterator<Item = (BlockId, InstId)> {
        self.order
            .iter()
            .flat_map(|&block| self[block].insts.iter().map(move |&inst| (block, inst)))
    }

    /// The number of instructions, as LLVM counts them.
    pub fn size(&self) -> usize {
        let is_record = |inst: InstId| matches!(self[inst].kind, InstKind::DebugRecord { .. });
        self.placed().filter(|&(_, inst)| !is_record(inst)).count()
    }

    /// The last instruction of `block`, if it is a terminator.
    #[inline]
    pub fn terminator(&self, block: BlockId) -> Option<InstId> {
        self[block].insts.last().copied().filter(|&inst| self[inst].kind.is_terminator())
    }

    /// The phis that start `block`.
    pub fn phis(&self, block: BlockId) -> &[InstId] {
        let insts = &self[block].insts;
        let is_phi = |inst: &&InstId| matches!(self[**inst].kind, InstKind::Phi(_));
        &insts[..insts.iter().take_while(is_phi).count()]
    }

    /// The type of a value of this function.
    #[inline]
    pub fn type_of(&self, ctx: &Context, value: Value) -> TypeId {
        match value {
            Value::Param(index) => self.params[index as usize].ty,
            Value::Inst(inst) => self[inst].ty,
            Value::Const(constant) => ctx[constant].ty,
            Value::Metadata(_) => TypeId::METADATA,
        }
    }

    /// Rewrites every operand in one sweep, the values in debug information too.
    pub fn map_values(&mut self, mut map: impl FnMut(Value) -> Value) {
        let mut replace = |value: &mut Value| *value = map(*value);
        for &block in &self.order {
            for &inst in &self.blocks[block].insts {
                self.insts[inst].kind.for_each_operand_mut(&mut replace);
            }
        }
        for operand in self.metadata_operands.values_mut() {
            match operand {
                MdOperand::Global(_) => {}
                MdOperand::Value(value) => replace(value),
                MdOperand::ArgList(values) => values.iter_mut().for_each(&mut replace),
            }
        }
    }
}

macro_rules! index_arena {
    ($id:ty, $output:ty, $arena:ident) => {
        impl Index<$id> for Body {
            type Output = $output;

            #[inline]
            fn index(&self, id: $id) -> &$output {
                &self.$arena[id]
            }
        }

        impl IndexMut<$id> for Body {
            #[inline]
            fn index_mut(&mut self, id: $id) -> &mut $output {
                &mut self.$arena[id]
            }
        }
    };
}
index_arena!(InstId, Inst, insts);
index_arena!(BlockId, Block, blocks);
