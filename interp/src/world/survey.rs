//! Takes down what the outside world can see of `before`.

use std::{hash::BuildHasher, ops::Range};

use miscomp_core::{
    ir::{AddrSpace, ModRef},
    target::Role as SpaceRole,
};
use rustc_hash::{FxBuildHasher, FxHashMap};

use super::{Meaning, Seen, Snapshot};
use crate::{
    Limit, UbKind, limits,
    machine::{Flow, Machine},
    memory::{Byte, HAS_PROV, Intent, Life, Object, Origin},
    shape::{Field, Kind, Shape},
    value::{Prov, State, Word},
};

/// An object that the outside world can get at.
#[derive(Clone, Copy, Debug)]
pub struct Reach {
    /// The provenance that it does so with.
    pub prov: Prov,
    pub access: ModRef,
    /// The argument that leads there.
    pub via: Option<usize>,
}

impl Machine<'_> {
    /// The objects that the caller owns, and those that outside functions have kept.
    pub(super) fn ambient_objects(&self, access: ModRef) -> impl Iterator<Item = Reach> {
        let variables = self
            .scene
            .variables
            .iter()
            .enumerate()
            .filter(|(_, variable)| variable.visible)
            .map(|(index, _)| index);
        let is_buffer = |prov: &Prov| {
            self.memory
                .object(*prov)
                .is_some_and(|object| matches!(object.origin, Origin::Buffer(_)))
        };
        let buffers = (self.scene.variables.len()..).map(Self::shared_object).take_while(is_buffer);
        let is_shared = |prov: &Prov| {
            self.memory
                .object(*prov)
                .is_some_and(|object| self.space(object.home).role == SpaceRole::Shared)
        };
        let owned = variables
            .map(Self::shared_object)
            .chain(buffers)
            .filter(move |prov| !(self.scene.is_kernel && is_shared(prov)));
        let all = owned.map(|prov| (prov, ModRef::all())).chain(self.world.escaped.iter().copied());
        all.map(move |(prov, kept)| Reach { prov, access: access & kept, via: None })
    }

    /// Goes through `reach`, and on through the pointers found there with the access `onward`.
    /// Leaves in `reach` what is really allowed, and returns what can be read.
    pub(super) fn survey(
        &mut self,
        reach: &mut Vec<Reach>,
        onward: ModRef,
        hidden: &[Prov],
    ) -> Flow<Vec<Snapshot>> {
        reach.retain(|reach| !reach.access.is_empty());
        let (mut snapshots, mut granted) = (
            Vec::with_capacity(reach.len()),
            FxHashMap::<Prov, ModRef>::with_capacity_and_hasher(reach.len(), FxBuildHasher),
        );
        let mut queue = std::collections::VecDeque::from(std::mem::take(reach));
        while let Some(mut next) = queue.pop_front() {
            let (Some(root), Some(object)) =
                (self.memory.root(next.prov), self.memory.object(next.prov))
            else {
                continue;
            };
            let holds_data = !matches!(
                object.origin,
                Origin::Function(_) | Origin::Label(..) | Origin::Runtime(_)
            );
            if object.life != Life::Live
                || !holds_data
                || object.hidden > 0
                || hidden.contains(&root)
                || !self.memory.respects_noalias(next.prov)
            {
                continue;
            }
            next.access &=
                if object.constant { ModRef::READ } else { self.memory.allowed(next.prov) };
            let earlier = granted.entry(root).or_insert(ModRef::empty());
            let new = next.access - *earlier;
            *earlier |= next.access;
            if !new.is_empty() {
                reach.push(next);
            }
            if new.contains(ModRef::READ)
                && let Some((snapshot, pointers)) = self.read_object(next.prov)?
            {
                snapshots.push(snapshot);
                queue.extend(
                    pointers.into_iter().filter(|_| !onward.is_empty()).map(|prov| Reach {
                        prov,
                        access: onward,
                        via: None,
                    }),
                );
            }
        }
        // The record would keep the spare room, at each call of a long loop.
        snapshots.shrink_to_fit();
        Ok(snapshots)
    }

    /// Reads a whole object as the outside world would, unless a promise forbids it.
    fn read_object(&mut self, prov: Prov) -> Flow<Option<(Snapshot, Vec<Prov>)>> {
        let (Some(root), Some(object)) = (self.memory.root(prov), self.memory.object(prov)) else {
            return Ok(None);
        };
        let (size, space) = (u64::from(object.size), self.space(object.home));
        let mut poisoned = Vec::new();
        if !object.loans.is_empty() && size > 0 {
            let start = Word::pointer(object.location.address, prov);
            let Ok(reached) =
                self.memory.reach(&start, &space, Intent::read(size), &mut self.choices)
            else {
                return Ok(None);
            };
            poisoned = reached.poisoned.into_vec();
        }
        let (mut snapshot, pointers) = self.snapshot(root, 0..size)?;
        poisoned.into_iter().for_each(|range| snapshot.ignore(range));
        Ok(Some((snapshot, pointers)))
    }

    /// A copy of some bytes, and the provenance of each pointer in them.
    pub(super) fn snapshot(
        &mut self,
        root: Prov,
        offsets: Range<u64>,
    ) -> Flow<(Snapshot, Vec<Prov>)> {
        let start = self.memory.object(root).map_or(0, |object| object.start as usize)
            + offsets.start as usize;
        let size = (offsets.end - offsets.start) as usize;
        let bytes = self.memory.bytes.slice(start..start + size);
        // Many small snapshots cost as much as a few large ones.
        let overhead = 2 * size_of::<Snapshot>();
        self.charge((size + overhead) as u64);
        self.world.record.weight += bytes.weight() + overhead;
        if self.world.record.weight > limits::RECORD + 16 * self.memory.used() {
            return Err(Limit::Memory.into());
        }
        let (mut snapshot, mut pointers) =
            (Snapshot { root, offset: offsets.start, bytes, cells: Vec::new() }, Vec::new());
        let mut at = if snapshot.bytes.prov.is_empty() { size } else { 0 };
        while at < size {
            let byte = snapshot.bytes.byte(at);
            if byte.prov.is_view() && pointers.last() != Some(&byte.prov) {
                self.check_not_captured(byte.prov)?;
                pointers.extend(byte.state.contains(State::POINTER).then_some(byte.prov));
            }
            if self.is_chosen(byte.prov) {
                match self.cell_at(&snapshot, at, byte.prov) {
                    Some(cell) => {
                        snapshot.ignore(at..at + cell.field.bytes as usize);
                        snapshot.cells.push((at, cell));
                    }
                    None => {
                        snapshot.bytes.admit_masks();
                        snapshot.bytes.set(
                            at,
                            Byte {
                                state: (byte.state - HAS_PROV) | State::UNKNOWN,
                                mask: 0xff,
                                ..byte
                            },
                        );
                    }
                }
            }
            at += 1;
        }
        Ok((snapshot, pointers))
    }

    /// The whole address that starts at a byte, if one does.
    fn cell_at(&self, snapshot: &Snapshot, at: usize, prov: Prov) -> Option<Seen> {
        let home = self.memory.object(prov).map(|object| object.home);
        let flat = self.memory.spaces.target.space_with(SpaceRole::Flat).map(|space| space.number);
        [flat, home].into_iter().flatten().find_map(|space| {
            let field = Field::new(Kind::Ptr(space), self.space(space).width);
            if at + field.bytes as usize > snapshot.bytes.len() || field.width > 64 {
                return None;
            }
            let mut words = [Word::default()];
            snapshot.bytes.get(at, &field, &mut words, self.memory.order, true);
            let is_whole =
                words[0].prov() == prov && (words[0].state() - State::ADDRESS).is_empty();
            let near = |(_, offset): (Prov, i64)| offset.unsigned_abs() < 1 << 28;
            let is_near = home.is_none()
                || self.memory.pointee(&words[0], &self.space(space)).is_some_and(near);
            let kind = if words[0].is_defined() { field.kind } else { Kind::Int };
            (is_whole && is_near).then(|| self.see_scalar(&Field { kind, ..field }, &words))
        })
    }

    /// A pointer that outlived its `captures` may not be shown.
    pub(super) fn check_not_captured(&self, prov: Prov) -> Flow {
        if prov.is_loan() && self.memory.is_revoked(prov, ModRef::empty()) {
            Err(UbKind::Captured.into())
        } else {
            Ok(())
        }
    }

    pub(super) fn see(&self, shape: &Shape, words: &[Word]) -> Flow<Vec<Seen>> {
        words.iter().try_for_each(|word| self.check_not_captured(word.prov()))?;
        Ok(shape.fields.iter().map(|field| self.see_scalar(field, &words[field.words()])).collect())
    }

    /// The hash of the name of the function that a pointer points to.
    pub(super) fn function_name(&self, pointer: &Word) -> Option<u64> {
        let object = self
            .memory
            .object(pointer.prov())
            .filter(|object| object.location.address == pointer.bits)?;
        let Origin::Function(function) = object.origin else { return None };
        Some(FxBuildHasher.hash_one(self.program.module.name_of(function)))
    }

    fn see_scalar(&self, field: &Field, words: &[Word]) -> Seen {
        let word = &words[0];
        let meaning = match (field.kind, self.memory.object(word.prov())) {
            _ if word.state().contains(State::POISON) => Meaning::Bits,
            (Kind::Ptr(space), None)
                if word.is_defined() && word.bits == self.space(space).null =>
            {
                Meaning::Null
            }
            _ if !self.is_chosen(word.prov()) => Meaning::Bits,
            _ if word.state().contains(State::MASKED) => Meaning::Untraceable,
            (Kind::Ptr(_), None | Some(Object { life: Life::Dead, .. })) => Meaning::Irrelevant,
            (_, None) => Meaning::Untraceable,
            (Kind::Ptr(_), Some(_)) if let Some(name) = self.function_name(word) => {
                Meaning::Function(name)
            }
            (kind, Some(object)) => {
                let flat = self
                    .memory
                    .spaces
                    .target
                    .space_with(SpaceRole::Flat)
                    .map_or(AddrSpace(0), |space| space.number);
                let spaces =
                    if let Kind::Ptr(space) = kind { [space; 2] } else { [object.home, flat] };
                let found = spaces.into_iter().find_map(|space| {
                    let (root, offset) = self.memory.pointee(word, &self.space(space))?;
                    (offset.unsigned_abs() < 1 << 28).then_some(Meaning::Into {
                        root,
                        offset,
                        space,
                        constant: object.constant,
                    })
                });
                found.unwrap_or(Meaning::Untraceable)
            }
        };
        Seen { field: *field, words: words.into(), meaning }
    }
}

impl Snapshot {
    /// Leaves some bytes out of the comparison.
    pub fn ignore(&mut self, range: Range<usize>) {
        self.bytes.admit_masks();
        self.cells.retain(|(at, _)| !range.contains(at));
        self.bytes.fill(range, Byte::POISON);
    }
}
