//! Variable arguments. They all lie in one area of memory, as if no register were left for them,
//! which is a state of `va_list` that the code of every front end handles.

use miscomp_core::ir::AddrSpace;

use super::{Flow, Machine};
use crate::{
    UbKind,
    code::Operand,
    compile::Contract,
    memory::{Byte, Intent, Order, Origin, Reached, Request, SpaceInfo},
    shape::{Field, Kind},
    value::Word,
};

/// A target's `va_list`.
struct ListLayout {
    size: u64,
    /// The offset of the pointer into the area.
    cursor: u32,
    /// What the bytes before that pointer hold.
    prefix: &'static [u8],
}

impl Machine<'_> {
    fn area_space(&self) -> SpaceInfo {
        self.space(AddrSpace(0))
    }

    /// The bytes that each argument takes at least.
    fn slot_size(&self) -> u64 {
        u64::from(self.area_space().width / 8).max(1)
    }

    /// The offset from a slot's start, and the bytes taken, for a value of `size` bytes.
    fn slot(&self, size: u64) -> (u64, u64) {
        let padding =
            if self.memory.order == Order::Big { self.slot_size().saturating_sub(size) } else { 0 };
        (padding, size.next_multiple_of(self.slot_size()))
    }

    /// The alignment of a slot. Those of 32-bit targets have no more than their size.
    fn slot_align(&self, align: u64) -> u64 {
        if self.slot_size() < 8 { self.slot_size() } else { align.clamp(8, 16) }
    }

    /// Copies the arguments after the first `fixed` into an object of the new frame.
    pub(super) fn pack_variable_arguments(
        &mut self,
        contract: &Contract,
        args: &[Operand],
        fixed: usize,
    ) -> Flow<Word> {
        let (mut end, mut word, mut places) = (0u64, 0, Vec::new());
        for (index, (arg, param)) in args.iter().zip(&contract.params).enumerate() {
            let natural =
                (u64::from(arg.shape.size), u64::from(arg.shape.size).next_power_of_two());
            let (size, align) = param.byval.unwrap_or(natural);
            if index >= fixed {
                let (start, (padding, taken)) =
                    (end.next_multiple_of(self.slot_align(align)), self.slot(size));
                places.push((
                    arg,
                    word,
                    param.byval.map(|_| size as usize),
                    (start + padding) as usize,
                ));
                end = start + taken;
            }
            word += arg.shape.words as usize;
        }
        let area = self.push_object(&Request::new(Origin::Argument, end, 16, self.area_space()))?;
        let view = &mut self.memory.views[area.prov().index()];
        view.born = u64::MAX;
        let (start, order, widens) =
            (view.start as usize, self.memory.order, self.choices.covers_all());
        for (arg, word, copied, offset) in places {
            let words = &self.arguments[word..word + arg.shape.words as usize];
            match copied
                .and_then(|size| Some((size, self.memory.view(words[0].prov())?.start as usize)))
            {
                Some((size, from)) => {
                    self.memory.bytes.copy_within(from..from + size, start + offset)
                }
                None => {
                    words
                        .iter()
                        .filter(|word| word.prov().is_loan())
                        .for_each(|word| self.memory.note_stored(word.prov()));
                    self.memory.bytes.store(start + offset, &arg.shape, words, order, widens);
                }
            }
        }
        Ok(area)
    }

    fn list_layout(&mut self, list: &Operand) -> Flow<ListLayout> {
        let (pointer, space) = (self.address(list.reg, list.width())?, self.space_of(list));
        let triple = self.memory.spaces.target.triple.as_deref().unwrap_or("");
        let layout = match triple.split('-').next() {
            // The two offsets say that all 6 integer and 8 vector registers have been used.
            Some("x86_64") => {
                ListLayout { size: 24, cursor: 8, prefix: &[48, 0, 0, 0, 176, 0, 0, 0] }
            }
            Some("aarch64") => ListLayout { size: 32, cursor: 0, prefix: &[] },
            _ => ListLayout { size: self.slot_size(), cursor: 0, prefix: &[] },
        };
        // On Windows and Apple's systems, and in tests, the list is a bare pointer.
        let fits = self.memory.bound(&pointer, &space, layout.size).is_ok();
        Ok(if fits {
            layout
        } else {
            ListLayout { size: self.slot_size(), cursor: 0, prefix: &[] }
        })
    }

    fn reach_list(&mut self, list: &Operand, write: bool) -> Flow<(Reached, ListLayout, Field)> {
        let (layout, area) = (self.list_layout(list)?, self.area_space());
        let (pointer, space) = (self.address(list.reg, list.width())?, self.space_of(list));
        let reached =
            self.reach(&pointer, &space, Intent { write, ..Intent::read(layout.size) })?;
        let cursor = Field {
            offset: layout.cursor,
            ..Field::new(Kind::Ptr(area.number), area.width.min(64))
        };
        Ok((reached, layout, cursor))
    }

    pub(super) fn start_variable_arguments(&mut self, list: &Operand) -> Flow {
        let packed = self.frames.last_mut().and_then(|frame| frame.rare().variable_arguments);
        let area = match packed {
            Some(area) => area,
            None => self.push_object(&Request::new(Origin::Argument, 0, 16, self.area_space()))?,
        };
        let (Reached { at, .. }, layout, cursor) = self.reach_list(list, true)?;
        let bytes = &mut self.memory.bytes;
        bytes.fill(at..at + layout.size as usize, Byte::defined(0));
        bytes.write_plain(at, layout.prefix);
        bytes.put(at, &cursor, &[area], self.memory.order, false);
        Ok(())
    }

    pub(super) fn copy_variable_arguments(&mut self, to: &Operand, from: &Operand) -> Flow {
        let (source, layout, _) = self.reach_list(from, false)?;
        let (destination, other, _) = self.reach_list(to, true)?;
        self.copy_bytes(&source, layout.size.min(other.size) as usize, destination.at);
        Ok(())
    }

    /// Takes the next argument, of `size` bytes, off a list.
    pub fn reach_variable_argument(
        &mut self,
        list: &Operand,
        size: u64,
        align: u64,
    ) -> Flow<Reached> {
        let (Reached { at, .. }, _, cursor) = self.reach_list(list, true)?;
        let mut next = [Word::default()];
        self.memory.bytes.get(at, &cursor, &mut next, self.memory.order, false);
        let ([next], (padding, taken)) = (next, self.slot(size));
        let start = next
            .bits
            .checked_next_multiple_of(self.slot_align(align))
            .filter(|_| next.is_defined())
            .ok_or(UbKind::UndefinedOperand)?;
        let value = self.reach(
            &Word::pointer(start.wrapping_add(padding), next.prov()),
            &self.area_space(),
            Intent::read(size),
        )?;
        self.memory.bytes.put(
            at,
            &cursor,
            &[Word::pointer(start + taken, next.prov())],
            self.memory.order,
            false,
        );
        Ok(value)
    }

    pub(super) fn next_variable_argument(
        &mut self,
        list: &Operand,
        align: u64,
        result: &Operand,
    ) -> Flow {
        let value = self.reach_variable_argument(list, result.shape.size.into(), align)?;
        self.load(&value, result.shape.size as usize, &result.shape, result.reg);
        Ok(())
    }
}
