//! Grows an input into the shape that the function asks for.
//!
//! Buffers start small and hold no pointers. Each time `before` runs off one, or loads a pointer
//! from one, the input is mended and run again. So buffers end up exactly as large as they must
//! be, and any further access by `after` shows.

use rand::Rng;

use super::search::Search;
use crate::{
    Cell, Contents, GlobalContents, Input, Scalar,
    machine::{Machine, Want},
    memory::Origin,
};

/// The times that one input is mended.
pub const MAX_ROUNDS: u32 = 10;
const MAX_BUFFER_BYTES: i64 = 1 << 13;
const MAX_BUFFERS: usize = 24;

impl Search<'_, '_> {
    /// Mends `input` as its run has asked. Returns whether it changed.
    pub fn repair(&mut self, input: &mut Input, machine: &Machine, round: u32) -> bool {
        let mut changed = false;
        for want in &machine.notes.wants {
            changed |= match *want {
                Want::Room { buffer, ref offsets } => {
                    // Offsets are stale once a buffer has grown at its start.
                    let has_moved = offsets.start < 0;
                    let grown = self.make_room(input, buffer, offsets.start, offsets.end, round);
                    if grown && has_moved {
                        return true;
                    }
                    grown
                }
                Want::Pointer { holder, offset, space } => {
                    self.place_pointer(input, holder, offset, space, round)
                }
            };
        }
        changed
    }

    fn make_room(
        &mut self,
        input: &mut Input,
        index: u32,
        start: i64,
        end: i64,
        round: u32,
    ) -> bool {
        let Some(buffer) = input.buffers.get(index as usize) else { return false };
        let size = buffer.contents.bytes.len() as i64;
        if start < -MAX_BUFFER_BYTES || end > MAX_BUFFER_BYTES || start >= 0 && end <= size {
            return false;
        }
        // A loop asks again and again, so later rounds give more than is asked.
        let slack = if round >= 4 { size * 3 } else { 0 };
        let front = if start < 0 {
            ((slack - start) as u64).next_multiple_of(buffer.align.clamp(1, 64))
        } else {
            0
        };
        let back = if end > size { end - size + slack } else { 0 };
        if size + front as i64 + back > 4 * MAX_BUFFER_BYTES {
            return false;
        }
        let (head, tail) = (self.draw_bytes(front as usize), self.draw_bytes(back as usize));
        let contents = &mut input.buffers[index as usize].contents;
        contents.bytes = [&head[..], &contents.bytes, &tail].concat();
        contents.cells.iter_mut().for_each(|cell| cell.offset += front);
        let objects = input
            .buffers
            .iter_mut()
            .map(|buffer| &mut buffer.contents)
            .chain(input.globals.iter_mut().map(|global| &mut global.contents));
        let cells = objects.flat_map(|contents| &mut contents.cells).map(|cell| &mut cell.value);
        for scalar in input.args.iter_mut().flatten().chain(cells) {
            if let Scalar::Buffer { index: target, offset } = scalar
                && *target == index
            {
                *offset += front as i64;
            }
        }
        true
    }

    fn place_pointer(
        &mut self,
        input: &mut Input,
        holder: Origin,
        offset: u64,
        space: miscomp_core::ir::AddrSpace,
        round: u32,
    ) -> bool {
        let size = self.spaces.info(space).width.div_ceil(8);
        let is_taken = |cell: &Cell| {
            cell.offset < offset + u64::from(size) && offset < cell.offset + u64::from(cell.size)
        };
        if self
            .contents_of(input, holder)
            .is_none_or(|contents| contents.cells.iter().any(is_taken))
        {
            return false;
        }
        // Null ends a list that would otherwise grow for as long as it is followed.
        let ends = round >= 2 && self.rng.random_bool(0.3) || input.buffers.len() >= MAX_BUFFERS;
        let shared = if self.rng.random_bool(0.3) {
            self.shared_pointer(input, space, size.into(), false)
        } else {
            None
        };
        let value = if ends {
            Scalar::Null
        } else {
            shared.unwrap_or_else(|| self.new_buffer(input, space, 0, 1, 0))
        };
        self.contents_of(input, holder).into_iter().for_each(|contents| {
            contents.cells.push(Cell { offset, size, space, value: value.clone() })
        });
        true
    }

    /// The contents that the input gives an object, if it may give any.
    fn contents_of<'i>(&self, input: &'i mut Input, holder: Origin) -> Option<&'i mut Contents> {
        match holder {
            Origin::Buffer(index) => {
                input.buffers.get_mut(index as usize).map(|buffer| &mut buffer.contents)
            }
            Origin::Variable(id) => {
                let variable = self
                    .scene
                    .variables
                    .iter()
                    .find(|variable| variable.supplied && variable.ids[0] == Some(id))?;
                let index = input
                    .globals
                    .iter()
                    .position(|global| global.name == variable.name)
                    .unwrap_or_else(|| {
                        input.globals.push(GlobalContents {
                            name: variable.name.clone(),
                            contents: Contents::default(),
                        });
                        input.globals.len() - 1
                    });
                Some(&mut input.globals[index].contents)
            }
            _ => None,
        }
    }
}
