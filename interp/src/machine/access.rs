//! Loads, stores, copies and `alloca`, in general.

use std::{ops::Range, rc::Rc};

use miscomp_core::{
    ir::{AddrSpace, ApInt},
    target::{Gpu, Role as SpaceRole},
};
use smallvec::SmallVec;

use super::{Flow, Machine, Stop, Want, call::Rare};
use crate::{
    Limit, UbKind,
    choices::Role,
    code::{AccessDetail, Alloca, Bulk, Operand, Reg, Scopes, Transfer},
    compile::Promises,
    memory::{
        Byte, Footprint, HAS_PROV, Intent, Life, Object, Origin, Reached, Request, SpaceInfo,
        TagId, Violation,
    },
    shape::{Kind, Shape},
    value::{Prov, State, Val, Word},
};

impl Machine<'_> {
    pub(super) fn alloca(&mut self, alloca: &Alloca) -> Flow {
        let count = alloca.count.as_ref().map_or(Ok(1), |count| self.count(count))?;
        let size = alloca.size.checked_mul(count).ok_or(Limit::Memory)?;
        let origin = self.site().map_or(Origin::Argument, Origin::Stack);
        let pointer = self.push_object(&Request {
            home: alloca.home,
            ..Request::new(origin, size, alloca.align, alloca.space)
        })?;
        if alloca.dormant {
            self.memory.update(pointer.prov(), |object| object.life = Life::Dormant);
        }
        self.set_pointer(&alloca.dst, pointer);
        Ok(())
    }

    /// Makes an object whose bytes are all `byte`.
    pub fn allocate(&mut self, request: &Request, byte: Byte) -> Flow<Word> {
        let pointer = self.memory.allocate(request)?;
        let start = self.memory.views[pointer.prov().index()].start as usize;
        self.memory.bytes.fill(start..start + request.size as usize, byte);
        self.charge(request.size);
        Ok(pointer)
    }

    /// Makes an uninitialised object that ends with the current frame.
    pub(super) fn push_object(&mut self, request: &Request) -> Flow<Word> {
        let pointer = self.allocate(request, Byte::UNDEF)?;
        self.stack.push(pointer.prov());
        Ok(pointer)
    }

    /// Ends the run at a violation, noting how the input might avoid it.
    pub(super) fn explain_violation(&mut self, violation: Violation) -> Box<Stop> {
        if let Some((root, offsets)) = violation.place.clone()
            && let Some(Origin::Buffer(buffer)) =
                self.memory.object(root).map(|object| object.origin)
        {
            self.want(Want::Room { buffer, offsets });
        }
        violation.into()
    }

    /// Checks and records an access through a defined pointer.
    pub fn reach(&mut self, pointer: &Word, space: &SpaceInfo, intent: Intent) -> Flow<Reached> {
        let reached = self.memory.reach(pointer, space, intent, &mut self.choices);
        let reached = reached.map_err(|violation| self.explain_violation(violation))?;
        self.charge_invariants(reached.root);
        if reached.through_integer && self.notes.integer_provenance.is_none() {
            self.notes.integer_provenance = self.site();
        }
        let offsets = reached.offset..reached.offset + intent.size;
        if intent.write
            && self
                .memory
                .watch
                .is_some_and(|(root, offset)| root == reached.root && offsets.contains(&offset))
        {
            let (cursor, site) = (self.world.cursor, self.site());
            self.notes.watched_writes.pop_if(|(at, _)| *at == cursor);
            self.notes.watched_writes.extend(site.map(|site| (cursor, site)));
        }
        Ok(reached)
    }

    /// Spends fuel on a search of an object's invariant ranges, of which a loop can make any number.
    pub(super) fn charge_invariants(&mut self, root: Prov) {
        let ranges = self.memory.object(root).map_or(0, |object| object.invariant.len());
        self.charge((ranges * size_of::<Range<u32>>()) as u64);
    }

    pub(super) fn transfer(&mut self, transfer: &Transfer) -> Flow {
        let AccessDetail { shape, space, mut intent, synchronizes, scopes } =
            self.program.accesses[transfer.detail.0 as usize].clone();
        let pointer = self.address(transfer.pointer, space.width)?;
        // No other thread can be waiting on what is private to this one, or never changes.
        let is_shared = |object: &Object| {
            !object.origin.is_stack() && object.origin != Origin::Heap && !object.constant
        };
        if synchronizes
            && self.ambient.promises.contains(Promises::NO_SYNC)
            && self.memory.object(pointer.prov()).is_some_and(is_shared)
            && space.role != SpaceRole::Constant
            && !intent.invariant
        {
            return Err(UbKind::NoSync.into());
        }
        if intent.size == 0 {
            if self.memory.bound(&pointer, &space, 0).is_err() {
                self.suspect(UbKind::OutOfBounds);
            }
            return Ok(());
        }
        intent.size -= self.excused_excess(&pointer, &space, intent);
        let mut reached = self.reach(&pointer, &space, intent)?;
        self.check_scopes(scopes.as_ref(), &mut reached, intent)?;
        if intent.write {
            self.store(reached.at, &shape, transfer.value);
        } else {
            self.load(&reached, intent.size as usize, &shape, transfer.value);
            let is_amdgcn_constant = space.role == SpaceRole::Constant
                && self.memory.spaces.target.gpu == Some(Gpu::Amdgcn);
            for field in shape.fields.iter().filter(|field| field.is_pointer()) {
                let loaded = self.word(transfer.value + field.word);
                if is_amdgcn_constant || self.scene.is_kernel && loaded.prov() == Prov::BYTES {
                    self.expect_global(field, loaded.bits);
                }
            }
        }
        if intent.volatile { self.observe_volatile(&reached, intent) } else { Ok(()) }
    }

    /// The bytes by which a load of `after` may run past its object: amdgcn reads constant memory in
    /// whole words.
    fn excused_excess(&self, pointer: &Word, space: &SpaceInfo, intent: Intent) -> u64 {
        let applies = self.role() == Role::After
            && space.role == SpaceRole::Constant
            && self.memory.spaces.target.gpu == Some(Gpu::Amdgcn);
        if !applies || intent.write || intent.align < 4 {
            return 0;
        }
        let fits = |excess: &u64| self.memory.bound(pointer, space, intent.size - excess).is_ok();
        let ends_in_word = |excess: &u64| (intent.size - excess).next_multiple_of(4) >= intent.size;
        (0..intent.size.min(4)).find(fits).filter(ends_in_word).unwrap_or(0)
    }

    pub(super) fn store(&mut self, at: usize, shape: &Shape, value: Reg) {
        let words = &self.program.registers[value.span(shape.words)];
        for word in words {
            self.notes.poison_in_memory |=
                word.state().intersects(State::POISON | State::MAYBE_POISON);
            if word.prov().is_loan() {
                self.memory.note_stored(word.prov());
            }
        }
        self.memory.bytes.store(at, shape, words, self.memory.order, self.choices.covers_all());
    }

    /// Loads a value of which the first `present` bytes lie in the object.
    pub(super) fn load(&mut self, reached: &Reached, present: usize, shape: &Shape, dst: Reg) {
        let (size, widens) = (shape.size as usize, self.choices.covers_all());
        let (mut bytes, mut at) = (&self.memory.bytes, reached.at);
        if !reached.poisoned.is_empty() || present < size {
            self.scratch.grow(size);
            self.scratch.fill(0..size, Byte::defined(0xa5));
            self.scratch.copy_from(bytes, at..at + present, 0);
            reached
                .poisoned
                .iter()
                .for_each(|range| self.scratch.fill(range.clone(), Byte::POISON));
            (bytes, at) = (&self.scratch, 0);
        }
        bytes.load(
            at,
            shape,
            &mut self.program.registers[dst.span(shape.words)],
            self.memory.order,
            widens,
        );

        // Only a store of the same type says what the bits of a partial byte mean, and only such a
        // store leaves the padding undef.
        let is_foreign = |&(offset, used): &(u32, u32)| {
            bytes.byte(at + offset as usize).mask | ((1 << used) - 1) != 0xff
        };
        let is_written = || self.memory.object(reached.root).is_some_and(|object| object.written);
        let foreign: Vec<u32> = shape
            .partial_bytes
            .iter()
            .filter(|byte| widens && is_foreign(byte) && is_written())
            .map(|byte| byte.0)
            .collect();
        for field in &shape.fields {
            let (reg, offsets) = (dst + field.word, field.offset..field.offset + field.bytes);
            let word = self.word(reg);
            if foreign.iter().any(|offset| offsets.contains(offset))
                && !word.state().contains(State::POISON)
            {
                self.write(
                    reg,
                    &Val::chosen(
                        self.read(reg, field.width).bits,
                        ApInt::ones(field.width),
                        word.state() & State::CHOICE | State::UNDEF,
                    ),
                );
            } else if word.state().intersects(HAS_PROV) {
                let start = reached.at + field.offset as usize;
                self.settle_provenance(
                    reg,
                    field.kind,
                    field.width,
                    start..start + field.bytes as usize,
                );
            } else if let Kind::Ptr(space) = field.kind {
                self.note_loaded_pointer(
                    reg,
                    space,
                    reached.root,
                    reached.offset + u64::from(field.offset),
                );
            }
        }
    }

    fn note_loaded_pointer(&mut self, reg: Reg, space: AddrSpace, holder: Prov, offset: u64) {
        let word = self.word(reg);
        if word.prov().is_loan() {
            self.set_word(
                reg,
                Word::new(word.bits, word.mask, word.state(), self.memory.settled(word.prov())),
            );
        } else if !word.prov().is_view()
            && let Some(holder @ (Origin::Buffer(_) | Origin::Variable(_))) =
                self.memory.object(holder).map(|object| object.origin)
        {
            self.want(Want::Pointer { holder, offset, space });
        }
    }

    /// Decides what a run that covers all addresses knows of a scalar made of bytes of pointers.
    fn settle_provenance(&mut self, reg: Reg, kind: Kind, width: u32, bytes: Range<usize>) {
        let mut value = self.read(reg, width);
        value.state -= HAS_PROV;
        let mut is_open = false;
        for at in bytes {
            let prov = self.memory.bytes.byte(at).prov;
            if self.is_chosen(prov) {
                self.memory.expose(prov);
                is_open = true;
            }
        }
        let is_address = is_open
            && value.state.is_empty()
            && width <= 64
            && self.is_near(value.prov, value.bits.word(0));
        let is_pointer = matches!(kind, Kind::Ptr(_));
        if is_address && is_pointer {
            self.notes.integer_provenance = self.notes.integer_provenance.or(self.site());
        } else if is_address {
            value.state = State::ADDRESS;
        } else {
            let prov = if is_pointer { Prov::BYTES } else { Prov::NONE };
            value =
                Val { prov, ..if is_open { Val::unknown(value.bits, value.state) } else { value } };
        }
        self.write(reg, &value);
    }

    /// `!noalias.addrspace`. A pointer that the caller gives does not tell in which of the spaces of
    /// a store its object was allocated, so a breach is certain only if it names them all.
    fn check_home(&mut self, scopes: &Scopes, root: Prov) -> Flow {
        let object = self.memory.object(root).filter(|_| !scopes.foreign_spaces.is_empty());
        let Some(home) = object.map(|object| self.space(object.home)) else { return Ok(()) };
        let spaces = self.memory.spaces;
        let named: SmallVec<[bool; 4]> = (spaces.target.spaces.iter())
            .filter(|it| it.role != SpaceRole::Flat && spaces.info(it.number).store == home.store)
            .map(|it| scopes.is_foreign(it.number))
            .collect();
        if named.contains(&true) && !named.contains(&false) {
            return Err(UbKind::ForeignSpace.into());
        }
        if scopes.is_foreign(home.number) || home.role == SpaceRole::Flat && named.contains(&true) {
            self.suspect(UbKind::ForeignSpace);
        }
        Ok(())
    }

    /// `!alias.scope` and `!noalias`, which hold within one call of a function.
    fn check_scopes(
        &mut self,
        scopes: Option<&Rc<Scopes>>,
        reached: &mut Reached,
        intent: Intent,
    ) -> Flow {
        let Some(scopes) = scopes else { return Ok(()) };
        self.check_home(scopes, reached.root)?;
        let is_scoped = !scopes.within.is_empty() || !scopes.apart.is_empty();
        let Some(frame) = self.frames.last_mut().filter(|_| is_scoped) else { return Ok(()) };
        let start = u64::from(reached.root.0) << 32 | reached.offset;
        let bytes = start..start + intent.size;
        let Rare { scoped: log, scopes_repeat, .. } = frame.rare();
        *scopes_repeat |= log.iter().any(|(known, _)| Rc::ptr_eq(known, scopes));
        let in_loop = *scopes_repeat;
        let clashes = |write: bool, log: &[(Rc<Scopes>, Footprint)]| {
            log.iter().any(|(other, footprint)| {
                footprint.conflicts(bytes.clone(), write) && scopes.excludes(other)
            })
        };
        let (clash, with_write) = (clashes(intent.write, log), clashes(false, log));
        let index = log.iter().position(|(known, _)| known == scopes).unwrap_or_else(|| {
            log.push((scopes.clone(), Footprint::default()));
            log.len() - 1
        });
        log[index].1.add(bytes, intent.write);
        match self.role() {
            // A declaration in a loop starts a new scope, which `before` does not count on.
            Role::Before if clash => self.suspect(UbKind::NoAlias),
            // Loop versioning declares no scope, and means one for each run of the inner loop.
            Role::After if clash && in_loop => self.choices.doubt(|| crate::Reason::Choices),
            Role::Alone if in_loop => {}
            Role::After if clash && !intent.write => reached.poisoned.push(0..intent.size as usize),
            _ if with_write => return Err(UbKind::NoAlias.into()),
            _ => {}
        }
        Ok(())
    }

    /// One end of a `memcpy` or `memset` of `size` bytes, which is not zero.
    fn reach_bulk(
        &mut self,
        pointer: &Operand,
        size: u64,
        write: bool,
        bulk: &Bulk,
    ) -> Flow<Reached> {
        let (address, space) =
            (self.address(pointer.reg, pointer.width())?, self.space_of(pointer));
        let Bulk { aligns, volatile, element, tag, .. } = *bulk;
        if element.is_some_and(|element| !size.is_multiple_of(element)) {
            return Err(UbKind::PartialElement.into());
        }
        let intent = Intent {
            size,
            align: aligns[usize::from(!write)].max(1),
            write,
            atomic: element.is_some(),
            volatile,
            invariant: false,
            tag,
        };
        let mut reached = self.reach(&address, &space, intent)?;
        self.check_scopes(bulk.scopes.as_ref(), &mut reached, intent)?;
        if write && tag == TagId::NONE && self.role() == Role::Alone {
            // C lets a copy change the type of what it overwrites.
            self.memory.tbaa.clear(reached.at..reached.at + size as usize);
        }
        for &(offset, length, tag) in
            if self.choices.covers_all() { &bulk.members[..] } else { &[] }
        {
            let member = |offset: u64| reached.at + offset.min(size) as usize;
            self.memory.check_type(
                member(offset)..member(offset.saturating_add(length)),
                tag,
                write,
                &mut self.choices,
            )?;
        }
        if bulk.tail && self.choices.covers_all() && self.is_own(reached.root) {
            self.suspect(UbKind::InvalidCall);
        }
        Ok(reached)
    }

    /// `memcpy` and `memmove`.
    pub fn copy_memory(
        &mut self,
        to: &Operand,
        from: &Operand,
        size: u64,
        overlapping: bool,
        bulk: &Bulk,
    ) -> Flow {
        if size == 0 {
            return Ok(());
        }
        let source = self.reach_bulk(from, size, false, bulk)?;
        let destination = self.reach_bulk(to, size, true, bulk)?;
        if !overlapping
            && source.at != destination.at
            && source.at.abs_diff(destination.at) < size as usize
        {
            let offsets = destination.offset as i64..(destination.offset + size) as i64;
            return Err(Violation {
                kind: UbKind::OverlappingCopy,
                place: Some((destination.root, offsets)),
            }
            .into());
        }
        self.copy_bytes(&source, size as usize, destination.at);
        if bulk.volatile {
            self.observe_volatile_bulk(Some(&source), &destination, size)
        } else {
            Ok(())
        }
    }

    pub fn copy_bytes(&mut self, source: &Reached, size: usize, to: usize) {
        self.memory.bytes.copy_within(source.at..source.at + size, to);
        for range in &source.poisoned {
            self.memory.bytes.fill(to + range.start..to + range.end, Byte::POISON);
            self.notes.poison_in_memory = true;
        }
        self.charge(size as u64);
    }

    /// `memset`.
    pub fn set_memory(&mut self, to: &Operand, value: Val, size: u64, bulk: &Bulk) -> Flow {
        if size == 0 {
            return Ok(());
        }
        let destination = self.reach_bulk(to, size, true, bulk)?;
        let Val { bits, mask, state, .. } = self.blur(value);
        let is_poison = state.contains(State::POISON);
        self.notes.poison_in_memory |= is_poison;
        let byte =
            Byte { data: bits.word(0) as u8, state, mask: mask.word(0) as u8, prov: Prov::NONE };
        self.memory.bytes.fill(
            destination.at..destination.at + size as usize,
            if is_poison { Byte::POISON } else { byte },
        );
        self.charge(size);
        if bulk.volatile { self.observe_volatile_bulk(None, &destination, size) } else { Ok(()) }
    }
}
