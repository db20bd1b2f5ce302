//! Makes up inputs, and changes them.

use miscomp_core::{
    ir::{AddrSpace, ApInt},
    target::Role as SpaceRole,
};
use rand::{
    Rng,
    seq::{IndexedMutRandom, IndexedRandom},
};

use super::search::Search;
use crate::{
    Buffer, Cell, Contents, GlobalContents, Input, Launch, Scalar, draw, memory::Order,
    scene::BEFORE, shape::Kind,
};

/// The most bytes of a global that an input gives.
const MAX_SUPPLIED_BYTES: u64 = 1024;
/// The most bytes that a buffer starts with.
const MAX_PROMISED_BYTES: u64 = 1 << 20;

impl Search<'_, '_> {
    pub(super) fn order(&self) -> Order {
        Order::of(self.spaces.layout)
    }

    pub(super) fn draw_bytes(&mut self, size: usize) -> Vec<u8> {
        let order = self.order();
        draw::bytes(&mut self.rng, size, order, &self.constants)
    }

    /// A new input. If `is_cautious`, it is made to be defined rather than to be odd.
    pub(super) fn fresh(&mut self, is_cautious: bool) -> Input {
        let mut input = Input::default();
        let is_tame = is_cautious && self.rng.random_bool(0.6);
        for slot in 0..self.slots.len() {
            self.redraw(&mut input, slot, is_tame);
        }
        if self.rng.random_bool(0.8) {
            self.redraw_globals(&mut input);
        }
        if self.calls_out || is_cautious && self.rng.random_bool(0.5) && !self.slots.is_empty() {
            input.world = self.rng.random();
        }
        if self.scene.null_is_valid
            || !is_tame && !input.buffers.is_empty() && self.rng.random_bool(0.2)
        {
            input.placement = self.rng.random();
        }
        self.redraw_launch(&mut input);
        input
    }

    fn redraw_launch(&mut self, input: &mut Input) {
        let shapes = [[2, 1, 1], [4, 1, 1], [3, 2, 1], [2, 2, 2], [1, 1, 1]];
        let (group, groups) = (
            shapes[self.rng.random_range(0..shapes.len())],
            if self.rng.random_bool(0.2) { [2, 1, 1] } else { [1; 3] },
        );
        input.launch = self.scene.needs_launch.then_some(Launch { group, groups });
    }

    fn redraw_globals(&mut self, input: &mut Input) {
        for variable in
            self.scene.clone().variables.iter().filter(|variable| variable.supplied).take(64)
        {
            let bytes = self.draw_bytes(variable.sizes[BEFORE].min(MAX_SUPPLIED_BYTES) as usize);
            match input.globals.iter_mut().find(|global| global.name == variable.name) {
                Some(global) => global.contents.bytes = bytes,
                None => input.globals.push(GlobalContents {
                    name: variable.name.clone(),
                    contents: Contents { bytes, cells: Vec::new() },
                }),
            }
        }
    }

    /// Whether a slot may be poison or undef. A kernel's arguments are bytes that the host wrote.
    pub(super) fn may_be_undefined(&self, slot: usize) -> bool {
        !self.slots[slot].rule.needs_defined()
            && !self.slots[slot].needs_object
            && !self.scene.is_kernel
    }

    /// Gives one scalar of the arguments a new value.
    fn redraw(&mut self, input: &mut Input, index: usize, is_tame: bool) {
        let (field, rule) = (self.slots[index].field, self.slots[index].rule.clone());

        let may_be_undefined = !is_tame && self.may_be_undefined(index);
        let may_be_null = !is_tame
            && !rule.nonnull
            && rule.dereferenceable == 0
            && !self.slots[index].needs_object;
        let like = self
            .slots
            .choose(&mut self.rng)
            .filter(|other| (other.field.kind, other.field.width) == (field.kind, field.width));
        let like = like
            .and_then(|other| input.args.get(other.param)?.get(other.lane))
            .filter(|_| !is_tame)
            .cloned();
        let value = match (self.rng.random_range(0..32), field.kind, like) {
            (0, ..) if may_be_undefined => Scalar::Poison,
            (1, ..) if may_be_undefined => Scalar::Undef,
            (2..6, _, Some(other @ (Scalar::Bits(_) | Scalar::Buffer { .. }))) => other,
            (6..9, Kind::Ptr(_), _) if may_be_null => Scalar::Null,
            (9..16, Kind::Ptr(space), _)
                if !is_tame
                    && let Some(shared) =
                        self.shared_pointer(input, space, rule.align, !self.scene.is_kernel) =>
            {
                shared
            }
            (_, Kind::Ptr(space), _) => {
                let size =
                    rule.dereferenceable.max(rule.dereferenceable_or_null).min(MAX_PROMISED_BYTES);
                let is_flat =
                    self.spaces.info(space).has_apertures && !self.scene.is_kernel && !is_tame;
                let segments = self.spaces.target.spaces.iter().filter(|segment| {
                    is_flat && segment.aperture.is_some() && segment.role != SpaceRole::Constant
                });
                let homes: Vec<AddrSpace> =
                    segments.map(|segment| segment.number).chain([space; 2]).collect();
                let home = homes[self.rng.random_range(0..homes.len())];
                let inside = draw::int(&mut self.rng, 8, &self.constants).word(0) % 64;
                let offset = if is_tame || self.rng.random_bool(0.75) {
                    0
                } else {
                    inside.next_multiple_of(rule.align.max(1))
                };
                self.new_buffer(input, home, size, rule.align, offset.min(MAX_PROMISED_BYTES))
            }
            (choice, ..) => {
                let drawn = match field.kind {
                    Kind::Int if is_tame => ApInt::new(field.width, self.rng.random_range(0..4)),
                    _ => draw::scalar(&mut self.rng, &field, &self.constants),
                };
                let range = rule
                    .ranges
                    .first()
                    .and_then(|union| union.first())
                    .filter(|(start, _)| start.width() == field.width && choice > 2);
                let fitted =
                    range.and_then(|(start, end)| Some(start + &drawn.div_rem(&(end - start))?.1));
                Scalar::Bits(fitted.unwrap_or(drawn))
            }
        };
        *self.slots[index].of(input) = value;
    }

    /// A pointer `offset` into a new buffer, with `size` bytes after it if that is not zero.
    pub(super) fn new_buffer(
        &mut self,
        input: &mut Input,
        space: AddrSpace,
        size: u64,
        align: u64,
        offset: u64,
    ) -> Scalar {
        let size = if size == 0 { [1, 4, 8, 16, 64][self.rng.random_range(0..5)] } else { size };
        let contents =
            Contents { bytes: self.draw_bytes((offset + size) as usize), cells: Vec::new() };
        input.buffers.push(Buffer { space, align: align.max(16), contents });
        Scalar::Buffer { index: input.buffers.len() as u32 - 1, offset: offset as i64 }
    }

    /// A pointer of `space` into a buffer or a global that the input may already point to.
    /// If `may_cross`, a flat one may point into a segment.
    pub(super) fn shared_pointer(
        &mut self,
        input: &Input,
        space: AddrSpace,
        align: u64,
        may_cross: bool,
    ) -> Option<Scalar> {
        let (spaces, own) = (self.spaces, self.spaces.info(space));
        let reaches = |home: AddrSpace| {
            let home = spaces.info(home);
            home.store == own.store || may_cross && own.has_apertures && home.aperture.is_some()
        };
        let offset = |rng: &mut rand_xoshiro::Xoshiro256PlusPlus, size: u64| {
            let unit = align.max([1, 4, 4, 8][rng.random_range(0..4)]);
            if rng.random_bool(0.5) {
                0
            } else {
                (rng.random_range(0..=size.min(64)) / unit * unit) as i64
            }
        };
        let variable = self
            .scene
            .variables
            .choose(&mut self.rng)
            .filter(|variable| variable.exported && variable.fixed);
        if let Some(variable) =
            variable.filter(|variable| reaches(variable.space) && self.rng.random_bool(0.4))
        {
            return Some(Scalar::Global {
                name: variable.name.clone(),
                offset: offset(&mut self.rng, variable.sizes[BEFORE]),
            });
        }
        if let Some(&function) =
            self.scene.callbacks.choose(&mut self.rng).filter(|_| self.rng.random_bool(0.1))
        {
            let name = self.module.name_of(function).to_owned();
            return Some(Scalar::Global { name, offset: 0 });
        }
        let index = self.rng.random_range(0..input.buffers.len().max(1));
        let buffer = input.buffers.get(index).filter(|buffer| reaches(buffer.space))?;
        Some(Scalar::Buffer {
            index: index as u32,
            offset: offset(&mut self.rng, buffer.contents.bytes.len() as u64),
        })
    }

    pub(super) fn mutated(&mut self, mut input: Input) -> Input {
        for _ in 0..self.rng.random_range(1..4) {
            self.mutate(&mut input);
        }
        input
    }

    fn mutate(&mut self, input: &mut Input) {
        let has_memory = !input.buffers.is_empty()
            || self.scene.variables.iter().any(|variable| variable.supplied);
        let has_state = self.scene.variables.iter().any(|variable| variable.is_state);
        match self.rng.random_range(0..16) {
            0..3 if has_memory => {
                let size = input
                    .buffers
                    .iter()
                    .map(|buffer| buffer.contents.bytes.len())
                    .max()
                    .unwrap_or(0);
                for buffer in input.buffers.iter_mut().filter(|_| size <= 1 << 16) {
                    buffer.contents.bytes = self.draw_bytes(buffer.contents.bytes.len());
                }
                self.redraw_globals(input);
            }
            3 | 4 if self.calls_out => {
                (input.world, input.results) = (self.rng.random(), Vec::new())
            }
            5 if has_memory => {
                input.placement = self.rng.random();
                if let Some(buffer) = input.buffers.choose_mut(&mut self.rng) {
                    buffer.align = 1 << self.rng.random_range(0..5);
                }
            }
            6 if has_memory => self.disturb_memory(input),
            7 if has_state => input.twice = true,
            7 if self.scene.needs_launch => self.redraw_launch(input),
            8 if self.calls_out && !input.results.is_empty() => {
                let index = self.rng.random_range(0..input.results.len());
                input.results[index] = Scalar::Bits(draw::int(&mut self.rng, 64, &self.constants));
            }
            9..12 => {
                let numbers: Vec<usize> = (0..self.slots.len())
                    .filter(|&slot| !self.slots[slot].field.is_pointer())
                    .collect();
                numbers.into_iter().for_each(|slot| self.redraw(input, slot, false));
            }
            _ if !self.slots.is_empty() => {
                let slot = self.rng.random_range(0..self.slots.len());
                self.redraw(input, slot, false);
            }
            _ => {}
        }
    }

    /// Changes a pointer in memory, or leaves bytes uninitialised.
    fn disturb_memory(&mut self, input: &mut Input) {
        let snapshot = input.clone();
        let mut objects: Vec<&mut Contents> = input
            .buffers
            .iter_mut()
            .map(|buffer| &mut buffer.contents)
            .chain(input.globals.iter_mut().map(|global| &mut global.contents))
            .collect();
        let Some(contents) = objects.choose_mut(&mut self.rng) else { return };
        if let Some(cell) = contents
            .cells
            .choose_mut(&mut self.rng)
            .filter(|cell| matches!(cell.value, Scalar::Buffer { .. }))
        {
            cell.value =
                self.shared_pointer(&snapshot, cell.space, 1, false).unwrap_or(Scalar::Null);
        } else if contents.cells.is_empty() && !contents.bytes.is_empty() {
            // Nothing is known of padding but that the first byte is none, and it may hold no poison.
            let is_poison = self.rng.random_bool(0.3);
            let offset =
                if is_poison { 0 } else { self.rng.random_range(0..contents.bytes.len() as u64) };
            contents.cells.push(Cell {
                offset,
                size: 1,
                space: AddrSpace(0),
                value: if is_poison { Scalar::Poison } else { Scalar::Undef },
            });
        }
    }

    /// Inputs in which a comparison that saw `seen` may see `wanted`, or just miss it.
    pub(super) fn steer(&mut self, input: &Input, seen: &ApInt, wanted: &ApInt) -> Vec<Input> {
        let (width, mut steered) = (seen.width(), Vec::new());
        let near = &ApInt::signed(width, if self.rng.random() { 1 } else { -1 }) + wanted;
        let count = input.args.iter().map(Vec::len).sum::<usize>() + input.results.len();
        let change = |index: usize, change: &dyn Fn(&ApInt) -> Option<ApInt>| {
            let number = |input: &Input| {
                input.args.iter().flatten().chain(&input.results).nth(index).cloned()
            };
            let Some(Scalar::Bits(old)) = number(input) else { return None };
            let (new, mut changed) = (change(&old)?, input.clone());
            *changed.args.iter_mut().flatten().chain(&mut changed.results).nth(index)? =
                Scalar::Bits(new);
            Some(changed)
        };
        let holds = |old: &ApInt| old.sext(width) == *seen || old.zext(width) == *seen;
        for index in 0..count.min(64) {
            steered.extend(
                [wanted, &near]
                    .into_iter()
                    .filter_map(|new| change(index, &|old| holds(old).then(|| new.clone()))),
            );
        }
        if width.is_multiple_of(8) && width <= 64 {
            let encode = |value: &ApInt| {
                let bytes = value.word(0).to_le_bytes().into_iter().take(width as usize / 8);
                if self.order() == Order::Big {
                    bytes.rev().collect::<Vec<u8>>()
                } else {
                    bytes.collect()
                }
            };
            let (old, new, mut changed) = (encode(seen), encode(wanted), input.clone());
            let objects = changed
                .buffers
                .iter_mut()
                .map(|buffer| &mut buffer.contents)
                .chain(changed.globals.iter_mut().map(|global| &mut global.contents));
            let places: Vec<&mut [u8]> = objects
                .flat_map(|contents| contents.bytes.chunks_exact_mut(old.len()))
                .filter(|chunk| **chunk == old)
                .take(64)
                .collect();
            let chosen = self.rng.random_range(0..places.len().max(1));
            if let Some(place) = places.into_iter().nth(chosen) {
                place.copy_from_slice(&new);
                steered.push(changed);
            }
        }
        if steered.is_empty() && count > 0 {
            // The operand may be an argument with something added to it or flipped in it.
            let index = self.rng.random_range(0..count);
            steered.extend(change(index, &|old| Some(&old.sext(width) + &(wanted - seen))));
            steered.extend(change(index, &|old| Some(&old.sext(width) - &(wanted - seen))));
            steered.extend(change(index, &|old| Some(&old.sext(width) ^ &(wanted ^ seen))));
        }
        steered.truncate(6);
        steered
    }
}
