//! The blocks of a function, and its local names.

use super::{attrs::Place, globals::name_text, *};

/// The instructions to make room for at the start of a function.
const TYPICAL_SIZE: usize = 192;

/// What a `%` name stands for.
#[derive(Clone, Copy)]
enum Local {
    Value(Value),
    Block(BlockId),
}

/// The function being read.
#[derive(Default)]
pub(super) struct Scope {
    pub body: Body,
    function: Option<GlobalId>,
    locals: NameTable<Entry<Local>>,
    /// How many of them are used and not yet defined.
    awaited: u32,
    /// The number that the next unnamed value gets.
    next_number: u32,
    /// The instructions of the block being read.
    block: Vec<InstId>,
}

impl Reader<'_, '_> {
    pub(super) fn param(&mut self, attrs: &mut Attributes) -> Read<()> {
        let ty = self.value_type()?;
        let index = self.scope.body.params.len();
        let param_attrs = self.attrs(Place::Param)?;
        if param_attrs != AttrSetId::EMPTY {
            attrs.set_param(index, param_attrs);
        }
        let at = self.token.start;
        let written = match self.token.kind {
            Kind::Local(spelling) => Some(self.name(spelling)?),
            _ => None,
        };
        let name = self.claim_name(at, written)?;
        if self.scope.locals.get(name).is_some() {
            return self.redefined(at);
        }
        self.scope.locals.insert(name, Entry::defined(Local::Value(Value::Param(index as u32))));
        self.scope.body.params.push(Param { ty, name: name_text(name) });
        Ok(())
    }

    /// The name of a new value or block, which is the next number if none is written.
    #[inline]
    fn claim_name(&mut self, at: u32, written: Option<Name>) -> Read<Name> {
        let next = self.scope.next_number;
        let number = match written {
            Some(Name::Text(text)) if !self.module.ctx[text].is_empty() => {
                return Ok(Name::Text(text));
            }
            Some(Name::Number(number)) if number < next => {
                return fail(at, Cause::OutOfOrder(next));
            }
            Some(Name::Number(number)) => number,
            _ => next,
        };
        let Some(after) = number.checked_add(1) else {
            return fail(at, Cause::OutOfRange(number.to_string()));
        };
        self.scope.next_number = after;
        Ok(Name::Number(number))
    }

    /// `{ ... }`.
    pub(super) fn body(&mut self, function: GlobalId) -> Read<()> {
        self.expect(b'{')?;
        self.scope.function = Some(function);
        self.scope.body.insts.reserve(TYPICAL_SIZE);
        let addressed = self.block_addresses.remove(&function).unwrap_or_default();
        for (name, Entry { id, awaited }) in addressed {
            if self.scope.locals.get(name).is_some() {
                return self.undefined(awaited.unwrap_or_default());
            }
            self.scope.body.blocks.push(Block::default());
            self.scope.locals.insert(name, Entry { id: Local::Block(id), awaited });
            self.scope.awaited += 1;
        }
        loop {
            self.block(function)?;
            while self.at_word("uselistorder") {
                self.skip_use_list_order()?;
            }
            if self.eat(b'}') {
                return Ok(());
            }
        }
    }

    /// Moves the body into the module, and forgets the local names.
    pub(super) fn leave_function(&mut self, function: GlobalId) -> Read<()> {
        if self.scope.awaited > 0 {
            let first = self.scope.locals.iter().filter_map(|(_, entry)| entry.awaited).min();
            return self.undefined(first.unwrap_or_default());
        }
        self.scope.locals.clear();
        (self.scope.function, self.scope.next_number) = (None, 0);
        let mut body = std::mem::take(&mut self.scope.body);
        body.insts.shrink_to_fit();
        self.module.bodies[function] = body;
        Ok(())
    }

    fn block(&mut self, function: GlobalId) -> Read<()> {
        let at = self.token.start;
        let written = match self.token.kind {
            Kind::Label(spelling) => Some(self.name(spelling)?),
            _ => None,
        };
        let name = self.claim_name(at, written)?;
        let block = match self.scope.locals.get(name) {
            None => self.scope.body.blocks.push(Block::default()),
            Some(Entry { awaited: None, .. }) => return self.redefined(at),
            Some(Entry { id: Local::Block(block), .. }) => {
                self.scope.awaited -= 1;
                block
            }
            Some(Entry { id, awaited: Some(used) }) => {
                return self.wrong_type(used, TypeId::LABEL, self.local_type(id));
            }
        };
        self.scope.locals.insert(name, Entry::defined(Local::Block(block)));
        self.scope.body.order.push(block);
        while !self.statement(function)? {}
        self.scope.body[block] = Block { name: name_text(name), insts: self.scope.block.clone() };
        self.scope.block.clear();
        Ok(())
    }

    /// Reads an instruction or a debug record, and tells whether it ends the block.
    #[inline]
    fn statement(&mut self, function: GlobalId) -> Read<bool> {
        let at = self.token.start;
        let written = match self.token.kind {
            Kind::Local(spelling) => {
                let name = self.name(spelling)?;
                self.expect(b'=')?;
                Some(name)
            }
            _ => None,
        };
        let mut inst = self.inst()?;
        while self.eat(b',') {
            inst.metadata.push(self.attachment()?);
        }
        let ends_block = inst.kind.is_terminator();
        let id = match inst.ty {
            TypeId::VOID if written.is_some() => return fail(at, Cause::NamedVoid),
            TypeId::VOID => self.scope.body.insts.push(inst),
            _ => self.define_value(at, written, inst)?,
        };
        self.scope.block.push(id);
        self.mark((function, Some(id)), at);
        if !self.group_refs.is_empty() {
            self.claim_groups((function, Some(id)));
        }
        if std::mem::take(&mut self.align_omitted) {
            self.omitted_aligns.push((function, id));
        }
        Ok(ends_block)
    }

    #[inline]
    fn define_value(&mut self, at: u32, written: Option<Name>, mut inst: Inst) -> Read<InstId> {
        let name = self.claim_name(at, written)?;
        inst.name = name_text(name);
        let id = match self.scope.locals.get(name) {
            None => self.scope.body.insts.push(inst),
            Some(Entry { awaited: None, .. }) => return self.redefined(at),
            Some(Entry { id: Local::Value(Value::Inst(id)), .. })
                if self.scope.body[id].ty == inst.ty =>
            {
                self.scope.body[id] = inst;
                self.scope.awaited -= 1;
                id
            }
            Some(Entry { id, awaited: Some(used) }) => {
                return self.wrong_type(used, inst.ty, self.local_type(id));
            }
        };
        self.scope.locals.insert(name, Entry::defined(Local::Value(Value::Inst(id))));
        Ok(id)
    }

    #[inline]
    fn local_type(&self, local: Local) -> TypeId {
        match local {
            Local::Value(value) => self.type_of(value),
            Local::Block(_) => TypeId::LABEL,
        }
    }

    #[inline]
    pub(super) fn type_of(&self, value: Value) -> TypeId {
        self.scope.body.type_of(&self.module.ctx, value)
    }

    #[inline]
    pub(super) fn typed_value(&mut self) -> Read<Value> {
        let ty = self.value_type()?;
        self.value(ty)
    }

    /// A value of type `ty`.
    pub(super) fn value(&mut self, ty: TypeId) -> Read<Value> {
        let at = self.token.start;
        if ty == TypeId::METADATA {
            return self.metadata_operand().map(Value::Metadata);
        }
        let Kind::Local(spelling) = self.token.kind else {
            return self.constant(ty).map(Value::Const);
        };
        let name = self.name(spelling)?;
        match self.scope.locals.get(name).map(|entry| entry.id) {
            Some(Local::Value(value)) if self.type_of(value) == ty => Ok(value),
            _ if ty == TypeId::LABEL => self.bad_type(at, ty, "the type of an operand"),
            Some(local) => self.wrong_type(at, self.local_type(local), ty),
            None => {
                let value = self.scope.body.insts.push(Inst::new(InstKind::Unreachable, ty)).into();
                self.await_local(name, at, Local::Value(value));
                Ok(value)
            }
        }
    }

    fn await_local(&mut self, name: Name, at: u32, id: Local) {
        self.scope.locals.insert(name, Entry { id, awaited: Some(at) });
        self.scope.awaited += 1;
    }

    /// `label %name`.
    pub(super) fn label(&mut self) -> Read<BlockId> {
        self.expect_word("label")?;
        self.block_ref()
    }

    fn block_name(&mut self) -> Read<(Name, u32)> {
        match (self.token.kind, self.token.start) {
            (Kind::Local(spelling), at) => Ok((self.name(spelling)?, at)),
            _ => self.expected("the name of a block"),
        }
    }

    /// `%name`.
    pub(super) fn block_ref(&mut self) -> Read<BlockId> {
        let (name, at) = self.block_name()?;
        match self.scope.locals.get(name).map(|entry| entry.id) {
            Some(Local::Block(block)) => Ok(block),
            Some(local) => self.wrong_type(at, self.local_type(local), TypeId::LABEL),
            None => {
                let block = self.scope.body.blocks.push(Block::default());
                self.await_local(name, at, Local::Block(block));
                Ok(block)
            }
        }
    }

    /// What follows `blockaddress`.
    pub(super) fn block_address(&mut self, ty: TypeId) -> Read<ConstKind> {
        self.expect(b'(')?;
        let function = self.global_ref(ty)?;
        self.expect(b',')?;
        let block = match self.scope.function == Some(function) {
            true => self.block_ref()?,
            false => self.foreign_block(function)?,
        };
        self.expect(b')')?;
        Ok(ConstKind::BlockAddress { function, block })
    }

    /// A block of another function. One that is yet to be read starts with the blocks named here.
    fn foreign_block(&mut self, function: GlobalId) -> Read<BlockId> {
        let (name, at) = self.block_name()?;
        let body = &self.module.bodies[function];
        let blocks = self.block_addresses.entry(function).or_insert_with(|| {
            let named =
                |&block: &BlockId| Some((Name::Text(body[block].name?), Entry::defined(block)));
            body.order.iter().filter_map(named).collect()
        });
        if body.is_declaration() {
            let id = BlockId::new(blocks.len());
            blocks.entry(name).or_insert(Entry { id, awaited: Some(at) });
        }
        blocks.get(&name).map(|entry| entry.id).map_or_else(|| self.undefined(at), Ok)
    }
}
