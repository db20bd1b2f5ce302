//! Sets the stage for a run: globals, buffers and arguments.

use std::rc::Rc;

use miscomp_core::{
    ir::{ApInt, BlockId, GlobalId},
    target::Role as SpaceRole,
};

use super::{Flow, Kernel, Machine, Notes, call::Ambient, progress::Fuel};
use crate::{
    Contents, Input, Reason, Scalar,
    choices::{Policy, Role},
    code::Operand,
    memory::{Byte, Origin, Request},
    scene::{AFTER, BEFORE, Placement, Scene, Variable},
    shape::{Field, Kind},
    value::{Prov, Val, Word},
};

/// The comparisons of one run that the input search gets to see.
const MAX_COMPARISONS: u32 = 96;

impl Machine<'_> {
    fn side(&self) -> usize {
        if self.role() == Role::After { AFTER } else { BEFORE }
    }

    /// The provenance of a scene's variable, or after those, of a buffer. Both sides agree on it.
    pub fn shared_object(index: usize) -> Prov {
        Prov((Prov::RESERVED + index) as u32)
    }

    /// Forgets the last run, and makes the objects that exist before the entry is called.
    pub fn stage(
        &mut self,
        scene: &Rc<Scene>,
        placement: &Placement,
        input: &Input,
        policy: Policy,
        steps: u64,
    ) -> Flow {
        self.abandon_frames();
        self.memory.reset();
        self.memory.null_is_valid = scene.null_is_valid;
        self.choices.restart(policy);
        self.labels.clear();
        self.run += 1;
        (self.scene, self.fuel, self.last_site) = (scene.clone(), Fuel::new(u64::MAX), None);
        (self.notes, self.ambient, self.kernel) =
            (Notes::default(), Ambient::default(), Kernel::default());
        self.notes.comparisons_left = MAX_COMPARISONS;
        let side = self.side();

        for (variable, &address) in scene.variables.iter().zip(&placement.variables) {
            let own = variable.ids[side];
            let space = self.space(own.map_or_else(
                || scene.space_on(side, variable.space),
                |id| self.program.module.globals[id].space,
            ));
            let request = Request::new(
                own.map_or(Origin::Absent, Origin::Variable),
                variable.sizes[side],
                variable.align,
                space,
            );
            let pointer = self.memory.allocate(&Request { address, ..request })?;
            own.into_iter().for_each(|id| self.globals[id] = Some((self.run, pointer)));
        }
        for (index, (buffer, &address)) in input.buffers.iter().zip(&placement.buffers).enumerate()
        {
            let space = self.space(scene.space_on(side, buffer.space));
            let request = Request::new(
                Origin::Buffer(index as u32),
                buffer.contents.bytes.len() as u64,
                buffer.align,
                space,
            );
            self.memory.allocate(&Request { address: Some(address), ..request })?;
        }
        for (index, variable) in scene.variables.iter().enumerate() {
            self.initialize(Self::shared_object(index), variable, input)?;
        }
        for (index, buffer) in input.buffers.iter().enumerate() {
            let root = Self::shared_object(scene.variables.len() + index);
            self.supply(root, &buffer.contents, input)?;
            if self.space(scene.space_on(side, buffer.space)).role == SpaceRole::Constant {
                self.memory.update(root, |object| object.constant = true);
            }
        }
        // Large globals must not use up the steps of every run before it starts.
        self.fuel = self.fuel.after_staging(steps, self.role());
        Ok(())
    }

    /// What shared memory holds before a kernel writes it. `before` may not depend on it.
    pub(super) fn unwritten_shared_byte(&self) -> Byte {
        if self.choices.covers_all() { Byte::POISON } else { Byte::UNDEF }
    }

    fn initialize(&mut self, root: Prov, variable: &Variable, input: &Input) -> Flow {
        let module = self.program.module;
        let Some((range, home)) =
            self.memory.object(root).map(|object| (object.range(), object.home))
        else {
            return Ok(());
        };
        let own = variable.ids[self.side()];
        let declared = own.and_then(|id| module.globals[id].as_variable());
        let supplied =
            input.globals.iter().find(|global| variable.supplied && global.name == variable.name);
        self.charge(range.len() as u64);
        match (supplied, own.zip(declared.and_then(|declared| declared.initializer))) {
            _ if self.space(home).role == SpaceRole::Shared => {
                self.memory.bytes.fill(range, self.unwritten_shared_byte())
            }
            (Some(global), _) => self.supply(root, &global.contents, input)?,
            (None, None) => self.memory.bytes.fill(range, Byte::defined(0)),
            (None, Some((id, constant))) => {
                let initializer = self.program.initializer(id, constant, &mut self.memory.tbaa)?;
                match &initializer.image {
                    Some(image) => self.memory.bytes.copy_from(
                        image,
                        0..range.len().min(image.len()),
                        range.start,
                    ),
                    None => self.memory.bytes.fill(range.clone(), initializer.fill),
                }
                if !initializer.relocations.is_empty() {
                    self.run_setup(initializer.setup.clone())?;
                }
                for (offset, value) in &initializer.relocations {
                    self.store(range.start + offset, &value.shape, value.reg);
                }
                self.notes.poison_in_memory |= !initializer.is_plain()
                    && self.memory.bytes.states(range).contains(crate::value::State::POISON);
            }
        }
        if declared.is_some_and(|declared| declared.constant) {
            self.memory.update(root, |object| object.constant = true);
        }
        Ok(())
    }

    /// Fills an object from the input.
    fn supply(&mut self, root: Prov, contents: &Contents, input: &Input) -> Flow {
        let Some(range) = self.memory.object(root).map(|object| object.range()) else {
            return Ok(());
        };
        let given = contents.bytes.len().min(range.len());
        self.memory.bytes.write_plain(range.start, &contents.bytes[..given]);
        self.memory.bytes.fill(range.start + given..range.end, Byte::defined(0));
        for cell in &contents.cells {
            let fits = (1..=32).contains(&cell.size)
                && cell.offset.saturating_add(cell.size.into()) <= range.len() as u64;
            let space = self.scene.space_on(self.side(), cell.space);
            let is_pointer =
                matches!(cell.value, Scalar::Null | Scalar::Buffer { .. } | Scalar::Global { .. });
            let field =
                Field::new(if is_pointer { Kind::Ptr(space) } else { Kind::Int }, cell.size * 8);
            if fits {
                let mut words = [Word::default(); 4];
                self.scalar(&cell.value, &field, input)?.write(&mut words);
                if self.scene.is_kernel {
                    self.expect_global(&field, words[0].bits);
                }
                self.notes.poison_in_memory |= cell.value == Scalar::Poison;
                self.memory.bytes.put(
                    range.start + cell.offset as usize,
                    &field,
                    &words,
                    self.memory.order,
                    false,
                );
            }
        }
        Ok(())
    }

    /// A scalar of the input, as a value of `field`.
    pub fn scalar(&mut self, scalar: &Scalar, field: &Field, input: &Input) -> Flow<Val> {
        let space = if let Kind::Ptr(space) = field.kind { Some(self.space(space)) } else { None };
        let (root, offset) = match *scalar {
            Scalar::Poison => return Ok(Val::poison(field.width)),
            Scalar::Undef => return Ok(Val::undef(field.width)),
            Scalar::Bits(ref bits) if self.is_null_on_one_side(bits, field) => (None, 0),
            Scalar::Bits(ref bits) => {
                let prov = if space.is_some() && !bits.is_zero() { Prov::CAST } else { Prov::NONE };
                return Ok(Val { prov, ..Val::defined(bits.sext(field.width)) });
            }
            Scalar::Null => (None, 0),
            Scalar::Buffer { index, offset } => {
                let exists = (index as usize) < input.buffers.len();
                (
                    exists
                        .then(|| Self::shared_object(self.scene.variables.len() + index as usize)),
                    offset,
                )
            }
            Scalar::Global { ref name, offset } => {
                let is_named = |variable: &Variable| {
                    variable.name == *name && variable.fixed && variable.exported
                };
                let function = self
                    .program
                    .module
                    .find(name)
                    .filter(|id| self.scene.functions[self.side()].contains_key(id));
                let function = function
                    .map(|function| self.global(function))
                    .transpose()?
                    .map(|pointer| pointer.prov());
                (
                    self.scene
                        .variables
                        .iter()
                        .position(is_named)
                        .map(Self::shared_object)
                        .or(function),
                    offset,
                )
            }
        };
        let pointer = space.map_or(Word::default(), |space| {
            root.and_then(|root| self.memory.pointer_into(root, offset, &space))
                .unwrap_or(Word::int(space.null))
        });
        Ok(Val {
            prov: pointer.prov(),
            ..Val::defined(ApInt::new(field.width, pointer.bits.into()))
        })
    }

    /// Such bits would be different pointers on the two sides, so they stand for null on both.
    fn is_null_on_one_side(&self, bits: &ApInt, field: &Field) -> bool {
        let mut changed = self.scene.changed_nulls.iter();
        changed.any(|spaces| field.kind == Kind::Ptr(spaces[self.side()]))
            && [ApInt::zero(field.width), ApInt::ones(field.width)]
                .contains(&bits.sext(field.width))
    }

    /// The words of the entry's arguments.
    pub fn entry_arguments(&mut self, entry: GlobalId, input: &Input) -> Flow<Vec<Word>> {
        let code = self.program.function(entry, &mut self.memory.tbaa)?;
        let mut words = Vec::with_capacity(Operand::total_words(&code.params));
        for (index, param) in code.params.iter().enumerate() {
            let first = words.len();
            words.resize(first + param.shape.words as usize, Word::default());
            for (lane, field) in param.shape.fields.iter().enumerate() {
                let scalar = input
                    .args
                    .get(index)
                    .and_then(|lanes| lanes.get(lane))
                    .unwrap_or(&Scalar::Null);
                // A kernel's arguments are bytes that the host has written.
                let is_unwritten =
                    self.scene.is_kernel && matches!(scalar, Scalar::Poison | Scalar::Undef);
                let scalar = if is_unwritten { &Scalar::Null } else { scalar };
                self.scalar(scalar, field, input)?.write(&mut words[first + field.word as usize..]);
                if self.scene.is_kernel {
                    self.expect_global(field, words[first + field.word as usize].bits);
                }
            }
        }
        Ok(words)
    }

    /// Calls the entry, within `launch` if there is one, which suits it.
    pub fn call_entry(
        &mut self,
        entry: GlobalId,
        args: &[Word],
        launch: Option<crate::Launch>,
    ) -> Flow {
        match launch {
            Some(launch) if self.scene.runs_as_group || self.role() == Role::Alone => {
                self.launch(entry, args, launch)
            }
            Some(launch) => self.invoke_as_last_item(entry, args, launch),
            None => self.invoke(entry, args),
        }
    }

    /// The address of a variable or a function.
    pub fn global(&mut self, id: GlobalId) -> Flow<Word> {
        if let Some((_, pointer)) = self.globals[id].filter(|(run, _)| *run == self.run) {
            return Ok(pointer);
        }
        let global = &self.program.module.globals[id];
        global
            .as_function()
            .ok_or_else(|| Reason::unsupported("a global that the entry was not known to reach"))?;
        let address = self.scene.functions[self.side()].get(&id).copied();
        let pointer = self.code_address(Request {
            address,
            ..Request::new(Origin::Function(id), 1, 16, self.space(global.space))
        })?;
        self.globals[id] = Some((self.run, pointer));
        Ok(pointer)
    }

    /// `blockaddress`.
    pub(super) fn label(&mut self, function: GlobalId, block: BlockId) -> Flow<Word> {
        if let Some(&pointer) = self.labels.get(&(function, block)) {
            return Ok(pointer);
        }
        let space = self.space(self.program.module.globals[function].space);
        let pointer =
            self.code_address(Request::new(Origin::Label(function, block), 1, 1, space))?;
        self.labels.insert((function, block), pointer);
        Ok(pointer)
    }

    fn code_address(&mut self, request: Request) -> Flow<Word> {
        let pointer = self.allocate(&request, Byte::UNDEF)?;
        self.memory.update(pointer.prov(), |object| object.constant = true);
        Ok(pointer)
    }
}
