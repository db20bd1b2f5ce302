//! Every rule that an access to memory has to obey.

use std::ops::Range;

use miscomp_core::{
    ir::{AddrSpace, ModRef},
    target::Role as SpaceRole,
};
use smallvec::SmallVec;

use super::{Life, Memory, Origin, SpaceInfo, TagId, View, race::Contention, tbaa::Clash};
use crate::{
    Reason, UbKind,
    choices::{Choices, Role},
    value::{Prov, Word},
};

/// An access that is about to happen.
#[derive(Clone, Copy, Debug)]
pub struct Intent {
    pub size: u64,
    pub align: u64,
    pub write: bool,
    pub atomic: bool,
    pub volatile: bool,
    /// Whether it promises that its bytes never change.
    pub invariant: bool,
    pub tag: TagId,
}

impl Intent {
    pub fn read(size: u64) -> Self {
        Self {
            size,
            align: 1,
            write: false,
            atomic: false,
            volatile: false,
            invariant: false,
            tag: TagId::NONE,
        }
    }

    pub fn write(size: u64) -> Self {
        Self { write: true, ..Self::read(size) }
    }
}

/// Where an allowed access goes.
#[derive(Clone, Debug)]
pub struct Reached {
    pub root: Prov,
    pub offset: u64,
    /// The first byte among memory's own.
    pub at: usize,
    /// The bytes of a read, counted from its first, that give poison whatever they hold.
    pub poisoned: SmallVec<[Range<usize>; 1]>,
    /// Whether the object was found by an address that went through memory as an integer.
    pub through_integer: bool,
}

/// Why an access is undefined.
#[derive(Clone, Debug)]
pub struct Violation {
    pub kind: UbKind,
    /// The object, and the offsets that were asked for.
    pub place: Option<(Prov, Range<i64>)>,
}

impl From<UbKind> for Violation {
    fn from(kind: UbKind) -> Self {
        Self { kind, place: None }
    }
}

impl Memory<'_> {
    /// The view and the offset of an access to which no further rule applies but `!tbaa`.
    #[inline(always)]
    pub fn unchecked(
        &self,
        pointer: &Word,
        class: u32,
        size: u64,
        align_mask: u64,
        write: bool,
    ) -> Option<(&View, u64)> {
        let view = self.views.get(pointer.prov().index())?;
        let (length, floor) = if write {
            (view.writable, self.floors.write)
        } else {
            (view.readable, self.floors.read)
        };
        let offset = pointer.bits.wrapping_sub(view.base);
        // The key has no state, so a pointer that is not defined never matches.
        let allowed = view.key == pointer.meta ^ u64::from(class) << View::CLASS_SHIFT
            && offset < length
            && size <= length - offset
            && (pointer.bits | u64::from(view.alignment_guard)) & align_mask == 0
            && view.born >= floor;
        allowed.then_some((view, offset))
    }

    /// Finds the bytes behind a defined pointer. It checks bounds alone, and changes nothing.
    pub fn bound(
        &self,
        pointer: &Word,
        space: &SpaceInfo,
        size: u64,
    ) -> Result<Reached, Violation> {
        let location = self.spaces.locate(space, pointer.bits);
        let root = match pointer.prov() {
            prov if prov.is_view() => self.root(prov).ok_or(UbKind::DeadObject)?,
            _ if self.null_is_valid && space.number == AddrSpace(0) => {
                self.find(location, 0).ok_or(UbKind::WildAccess)?
            }
            _ if pointer.bits == space.null => return Err(UbKind::NullAccess.into()),
            Prov::NONE if space.number == AddrSpace(0) && !space.object_at_zero => {
                return Err(UbKind::NullAccess.into());
            }
            _ => self
                .find(location, size)
                .or_else(|| self.find(location, 0))
                .ok_or(UbKind::WildAccess)?,
        };
        let object = self.object(root).ok_or(UbKind::DeadObject)?;
        // A guessed address may hit an object by a lucky choice, and then others miss it.
        if self.covers_all && object.chosen && !pointer.prov().is_view() && !object.indexed {
            return Err(UbKind::WildAccess.into());
        }
        let offset = object.offset_of(location).ok_or(UbKind::WildAccess)?;
        let offset = crate::value::sign_extend(offset, space.index_width.min(64));
        let place = Some((root, offset..offset.saturating_add_unsigned(size)));
        if object.life == Life::Dead {
            return Err(Violation { kind: UbKind::DeadObject, place });
        }
        // A cast to a narrower space may have cut off all but a plausible offset.
        if object.offset_of(location) != Some(offset as u64) && offset >= 0 {
            return Err(UbKind::WildAccess.into());
        }
        if offset < 0 || (offset as u64).saturating_add(size) > object.size.into() {
            return Err(Violation { kind: UbKind::OutOfBounds, place });
        }
        let (offset, through_integer) = (offset as u64, pointer.prov() == Prov::BYTES);
        let at = object.start as usize + offset as usize;
        Ok(Reached { root, offset, at, poisoned: SmallVec::new(), through_integer })
    }

    /// Checks and records an access through a defined pointer.
    #[inline]
    pub fn reach(
        &mut self,
        pointer: &Word,
        space: &SpaceInfo,
        intent: Intent,
        choices: &mut Choices,
    ) -> Result<Reached, Violation> {
        if intent.tag == TagId::NONE
            && !intent.invariant
            && let Some((view, offset)) =
                self.unchecked(pointer, space.class(), intent.size, intent.align - 1, intent.write)
        {
            let at = view.start as usize + offset as usize;
            return Ok(Reached {
                root: view.root,
                offset,
                at,
                poisoned: SmallVec::new(),
                through_integer: false,
            });
        }
        self.reach_by_rules(pointer, space, intent, choices)
    }

    fn reach_by_rules(
        &mut self,
        pointer: &Word,
        space: &SpaceInfo,
        intent: Intent,
        choices: &mut Choices,
    ) -> Result<Reached, Violation> {
        let mut reached = self.bound(pointer, space, intent.size)?;
        let mut check =
            Check { memory: self, prov: pointer.prov(), intent, reached: &mut reached, choices };
        let checked = check.run(pointer.bits, space);
        let offsets = reached.offset as i64..(reached.offset + intent.size) as i64;
        checked.map_err(|kind| Violation { kind, place: Some((reached.root, offsets)) })?;
        Ok(reached)
    }

    /// Records an access of some type to bytes of memory's own. `false` if it reads poison.
    pub fn check_type(
        &mut self,
        range: Range<usize>,
        tag: TagId,
        write: bool,
        choices: &mut Choices,
    ) -> Result<bool, UbKind> {
        if tag == TagId::NONE {
            return Ok(true);
        }
        match (self.tbaa.touch(range, tag, write), choices.role) {
            (Clash::Pun, Role::After) => return Ok(false),
            (Clash::Pun, _) => return Err(UbKind::Tbaa),
            (Clash::Reuse, _) => choices.doubt_before(Reason::Undefined(UbKind::Tbaa)),
            (Clash::None, _) => {}
        }
        Ok(true)
    }
}

/// One access within the bounds of an object, on its way through the rules.
struct Check<'a, 'm> {
    memory: &'a mut Memory<'m>,
    prov: Prov,
    intent: Intent,
    reached: &'a mut Reached,
    choices: &'a mut Choices,
}

impl Check<'_, '_> {
    fn run(&mut self, address: u64, space: &SpaceInfo) -> Result<(), UbKind> {
        let Intent { size, align, write, .. } = self.intent;
        let root = self.reached.root;
        let object = self.memory.object(root).ok_or(UbKind::DeadObject)?;
        let (written, constant, dormant) =
            (object.written, object.constant, object.life == Life::Dormant);
        let (is_lent, is_shared) = (!object.loans.is_empty(), !object.origin.is_stack());
        if address & (align - 1) != 0 {
            return Err(UbKind::Misaligned);
        }
        if object.chosen && align > object.align {
            self.choices.doubt_before(Reason::Undefined(UbKind::Misaligned));
        }
        if object.hidden > 0 {
            return Err(UbKind::InvalidCall);
        }
        if write
            && (constant
                || space.role == SpaceRole::Constant
                || matches!(object.origin, Origin::Function(_)))
        {
            return Err(UbKind::WriteToConstant);
        }
        let offsets = self.offsets();
        let is_frozen = |range: &Range<u32>| {
            u64::from(range.start) < offsets.end && offsets.start < range.end.into()
        };
        if write && object.invariant.iter().any(is_frozen) {
            return Err(UbKind::Invariant);
        }
        if dormant {
            return if write { Err(UbKind::DeadObject) } else { self.spoil() };
        }

        let unchanging = !write && (self.intent.invariant || space.role == SpaceRole::Constant);
        if unchanging && !constant {
            self.promise_invariance(written);
        } else if !constant {
            self.check_attributes(written)?;
        }
        if is_lent {
            self.check_loans()?;
        }
        let bytes = self.reached.at..self.reached.at + size as usize;
        if !self.memory.check_type(bytes.clone(), self.intent.tag, write, self.choices)? {
            self.spoil()?;
        }
        if is_shared && !constant {
            self.check_races(bytes)?;
        }
        if write && !written {
            self.memory.update(root, |object| object.written = true);
        }
        if !self.prov.is_view() {
            self.memory.expose(root);
        }
        Ok(())
    }

    fn offsets(&self) -> Range<u64> {
        self.reached.offset..self.reached.offset + self.intent.size
    }

    /// Makes the whole read give poison.
    fn spoil(&mut self) -> Result<(), UbKind> {
        self.reached.poisoned.push(0..self.intent.size as usize);
        Ok(())
    }

    /// LLVM speculates loads without regard to aliasing promises, and uses no such value. So in
    /// `after` a load that breaks one gives poison, and a store is not at fault for such a load.
    fn break_promise(&mut self, kind: UbKind, with_write: bool) -> Result<(), UbKind> {
        match (self.choices.role, self.intent.write) {
            (Role::After, false) => self.spoil(),
            (Role::After, true) if !with_write => Ok(()),
            _ => Err(kind),
        }
    }

    fn promise_invariance(&mut self, written: bool) {
        if written {
            self.choices.doubt_before(Reason::Undefined(UbKind::Invariant));
        }
        if self.intent.invariant || self.choices.role != Role::After {
            let Range { start, end } = self.offsets();
            self.memory.update(self.reached.root, |object| {
                // Neighbours are joined, which keeps a table that is read in a loop to one range.
                match object
                    .invariant
                    .iter_mut()
                    .find(|known| known.start <= end as u32 && start as u32 <= known.end)
                {
                    Some(known) => {
                        *known = known.start.min(start as u32)..known.end.max(end as u32)
                    }
                    None => object.invariant.push(start as u32..end as u32),
                }
            });
        }
    }

    /// `memory(...)`, `readonly`, `writeonly`, `readnone` and `captures`.
    fn check_attributes(&mut self, written: bool) -> Result<(), UbKind> {
        let wanted = if self.intent.write { ModRef::WRITE } else { ModRef::READ };
        let is_guess = !self.prov.is_view();
        let allowed = self.memory.allowed(if is_guess { self.reached.root } else { self.prov });
        if allowed.contains(wanted) {
            Ok(())
        } else if self.memory.is_revoked(self.prov, wanted) {
            Err(UbKind::Captured)
        } else if is_guess || allowed == ModRef::WRITE && written {
            // The pointer may be based on an argument, or the function may have written the bytes.
            self.choices.doubt_before(Reason::Undefined(UbKind::MemoryAttribute));
            Ok(())
        } else if allowed == ModRef::WRITE {
            self.spoil()
        } else {
            Err(UbKind::MemoryAttribute)
        }
    }

    /// `noalias`, `initializes` and `dead_on_return`.
    fn check_loans(&mut self) -> Result<(), UbKind> {
        let (write, offsets) = (self.intent.write, self.offsets());
        let Some(object) = self.memory.object(self.reached.root) else { return Ok(()) };
        if !self.prov.is_view() {
            // Which parameter an integer is based on is not tracked.
            if object.loans.iter().any(|&loan| self.memory.loans[loan as usize].watchful) {
                self.choices.doubt(|| Reason::Undefined(UbKind::NoAlias));
            }
            return Ok(());
        }
        let behind: SmallVec<[Prov; 4]> =
            self.memory.loans_behind(self.prov).map(|loan| loan.prov).collect();
        for index in object.loans.clone() {
            let loan = &mut self.memory.loans[index as usize];
            let through = behind.contains(&loan.prov);
            let Some(ledger) = loan.ledger.as_deref_mut() else { continue };
            let (own, other) = if through {
                (&mut ledger.through, &ledger.beside)
            } else {
                (&mut ledger.beside, &ledger.through)
            };
            let clash = (ledger.noalias && other.conflicts(offsets.clone(), write))
                .then(|| other.conflicts(offsets.clone(), false));
            if ledger.noalias || through && ledger.dead_on_return {
                own.add(offsets.clone(), write);
            }
            let overlap =
                |range: &Range<u64>| range.start.max(offsets.start)..range.end.min(offsets.end);
            let mut unset = ledger
                .uninitialized
                .iter()
                .map(overlap)
                .filter(|range| through && !range.is_empty())
                .peekable();
            if !write {
                let relative = |offset: u64| (offset - offsets.start) as usize;
                self.reached
                    .poisoned
                    .extend(unset.map(|range| relative(range.start)..relative(range.end)));
            } else if unset.peek().is_some() {
                if self.intent.volatile || self.intent.atomic {
                    return Err(UbKind::Initializes);
                }
                let rest = |range: &Range<u64>| {
                    [
                        range.start..range.end.min(offsets.start),
                        range.start.max(offsets.end)..range.end,
                    ]
                };
                ledger.uninitialized = ledger
                    .uninitialized
                    .iter()
                    .flat_map(rest)
                    .filter(|range| !range.is_empty())
                    .collect();
            }
            if let Some(with_write) = clash {
                self.break_promise(UbKind::NoAlias, with_write)?;
            }
        }
        Ok(())
    }

    fn check_races(&mut self, bytes: Range<usize>) -> Result<(), UbKind> {
        let Some(races) = &mut self.memory.races else { return Ok(()) };
        match races.touch(bytes, self.intent.write, self.intent.atomic) {
            Contention::None => Ok(()),
            Contention::Atomic => {
                self.choices.doubt_before(Reason::Choices);
                Ok(())
            }
            contention => self.break_promise(UbKind::DataRace, contention == Contention::WithWrite),
        }
    }
}
