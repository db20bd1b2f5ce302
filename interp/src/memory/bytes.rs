//! Untyped memory, and the one encoding of scalars into it.
//!
//! The laws: reading a field gives back what was written to it, and copying bytes keeps poison,
//! undef and provenance as they are.

use std::ops::Range;

use miscomp_core::ir::DataLayout;

use crate::{
    shape::{Field, Shape},
    value::{Prov, State, Word},
};

/// A run of bytes, one column per property so that defined data is read with one load.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Bytes {
    pub data: Vec<u8>,
    /// The bits of a [`State`]. A [`Bytes::slice`] of defined bytes has none.
    pub state: Vec<u8>,
    /// Stale unless the state is `MASKED` or `POISON`.
    pub mask: Vec<u8>,
    /// Stale unless the state is `POINTER` or `ADDRESS`.
    pub prov: Vec<u32>,
}

/// One byte, with nothing stale in it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Byte {
    pub data: u8,
    pub state: State,
    pub mask: u8,
    pub prov: Prov,
}

impl Byte {
    pub const UNDEF: Self = Self { data: 0, state: State::UNDEF, mask: 0xff, prov: Prov::NONE };
    pub const POISON: Self = Self { state: State::POISON, ..Self::UNDEF };

    pub const fn defined(data: u8) -> Self {
        Self { data, state: State::empty(), mask: 0, prov: Prov::NONE }
    }

    pub fn is_poison(self) -> bool {
        self.state.contains(State::POISON)
    }
}

const HAS_MASK: State = State::MASKED.union(State::POISON);
pub const HAS_PROV: State = State::POINTER.union(State::ADDRESS);

impl Bytes {
    /// `len` bytes of undef.
    pub fn undef(len: usize) -> Self {
        let mut bytes = Self::default();
        bytes.grow(len);
        bytes.fill(0..len, Byte::UNDEF);
        bytes
    }

    pub fn len(&self) -> usize {
        self.data.len()
    }

    /// The host's bytes that it takes.
    pub fn weight(&self) -> usize {
        self.data.len() + self.state.len() + self.mask.len() + size_of_val(&self.prov[..])
    }

    /// Makes room for at least `len` bytes.
    pub fn grow(&mut self, len: usize) {
        if self.len() < len {
            self.data.resize(len, 0);
            self.state.resize(len, 0);
            self.mask.resize(len, 0);
            self.prov.resize(len, 0);
        }
    }

    #[inline]
    pub fn byte(&self, at: usize) -> Byte {
        let state = State::from_bits_retain(self.state.get(at).copied().unwrap_or(0));
        let mask = if state.intersects(HAS_MASK) { self.mask[at] } else { 0 };
        let prov = if state.intersects(HAS_PROV) { Prov(self.prov[at]) } else { Prov::NONE };
        Byte { data: self.data[at], state, mask, prov }
    }

    #[inline]
    pub fn set(&mut self, at: usize, byte: Byte) {
        self.data[at] = byte.data;
        self.state[at] = byte.state.bits();
        self.mask[at] = byte.mask;
        self.prov[at] = byte.prov.0;
    }

    pub fn fill(&mut self, range: Range<usize>, byte: Byte) {
        self.data[range.clone()].fill(byte.data);
        self.state[range.clone()].fill(byte.state.bits());
        if byte.state.intersects(HAS_MASK) {
            self.mask[range.clone()].fill(byte.mask);
        }
        if byte.state.intersects(HAS_PROV) {
            self.prov[range].fill(byte.prov.0);
        }
    }

    /// Overwrites bytes with defined ones.
    pub fn write_plain(&mut self, at: usize, data: &[u8]) {
        self.data[at..at + data.len()].copy_from_slice(data);
        self.state[at..at + data.len()].fill(0);
    }

    /// The union of the states in `range`.
    #[inline]
    pub fn states(&self, range: Range<usize>) -> State {
        let states = if self.state.is_empty() { &[] } else { &self.state[range] };
        State::from_bits_retain(states.iter().fold(0, |all, state| all | state))
    }

    /// Copies `from` to `to` within these bytes. The two may overlap.
    pub fn copy_within(&mut self, from: Range<usize>, to: usize) {
        let states = self.states(from.clone());
        self.data.copy_within(from.clone(), to);
        self.state.copy_within(from.clone(), to);
        if states.intersects(HAS_MASK) {
            self.mask.copy_within(from.clone(), to);
        }
        if states.intersects(HAS_PROV) {
            self.prov.copy_within(from, to);
        }
    }

    /// Copies `from` of `source` to `to`.
    pub fn copy_from(&mut self, source: &Self, from: Range<usize>, to: usize) {
        let (to, states) = (to..to + from.len(), source.states(from.clone()));
        self.data[to.clone()].copy_from_slice(&source.data[from.clone()]);
        if states.is_empty() {
            return self.state[to].fill(0);
        }
        self.state[to.clone()].copy_from_slice(&source.state[from.clone()]);
        if states.intersects(HAS_MASK) {
            self.mask[to.clone()].copy_from_slice(&source.mask[from.clone()]);
        }
        if states.intersects(HAS_PROV) {
            self.prov[to].copy_from_slice(&source.prov[from]);
        }
    }

    /// A copy of `range`, without the columns that its states make no use of.
    pub fn slice(&self, range: Range<usize>) -> Self {
        let states = self.states(range.clone());
        let used = |flags: State| if states.intersects(flags) { range.clone() } else { 0..0 };
        Self {
            data: self.data[range.clone()].to_vec(),
            state: self.state[used(State::all())].to_vec(),
            mask: self.mask[used(HAS_MASK)].to_vec(),
            prov: self.prov[used(HAS_PROV)].to_vec(),
        }
    }

    /// Gives a [`Bytes::slice`] the columns that it needs to hold poison or undef.
    pub fn admit_masks(&mut self) {
        self.state.resize(self.len(), 0);
        self.mask.resize(self.len(), 0);
    }

    /// Whether these bytes are all defined, and `other` has the same from `at` on.
    pub fn is_plainly_in(&self, other: &Self, at: usize) -> bool {
        let range = at..at + self.len();
        self.state.is_empty()
            && self.data == other.data[range.clone()]
            && other.states(range).is_empty()
    }

    /// Writes a value at `at`. Its padding becomes undef. `widens` is as for [`Bytes::put`].
    pub fn store(&mut self, at: usize, shape: &Shape, words: &[Word], order: Order, widens: bool) {
        if shape.padded {
            self.fill(at..at + shape.size as usize, Byte::UNDEF);
        }
        for field in &shape.fields {
            self.put(at, field, &words[field.words()], order, widens);
        }
    }

    /// Reads a value from `at`. `widens` is as for [`Bytes::get`].
    pub fn load(&self, at: usize, shape: &Shape, words: &mut [Word], order: Order, widens: bool) {
        for field in &shape.fields {
            self.get(at, field, &mut words[field.words()], order, widens);
        }
    }

    /// Writes one scalar of the value at `at`. A byte cannot hold both undef and poison bits:
    /// `widens` says whether the undef ones then become poison, or else defined.
    pub fn put(&mut self, at: usize, field: &Field, words: &[Word], order: Order, widens: bool) {
        let (state, prov) = (words[0].state(), words[0].prov());
        let poison = state.contains(State::POISON);
        if !field.is_whole() {
            let mut bit = 0;
            while bit < field.width {
                let (word, (place, position)) =
                    (&words[bit as usize / 64], order.locate(at, field, field.shift + bit));
                let count = (8 - position).min(8 - bit % 8).min(field.width - bit);
                let written = u8::MAX >> (8 - count) << position;
                let piece = |bits: u64| ((bits >> (bit % 64)) as u8) << position & written;
                let mask = if poison { written } else { piece(word.masked()) };
                let state = if mask == 0 {
                    State::empty()
                } else {
                    state & (State::CHOICE | State::POISON)
                };
                self.put_bits(
                    place,
                    written,
                    Byte { data: piece(word.bits), state, mask, prov: Prov::NONE },
                    widens,
                );
                bit += count;
            }
            return;
        }
        let state = if field.is_pointer() && !poison { state | State::POINTER } else { state };
        if let ([word], true) = (words, words[0].is_defined()) {
            let byte = Byte { state, prov, ..Byte::defined(0) };
            return self.put_word(field.span(at), word.bits, byte, order);
        }
        for index in 0..field.bytes {
            let (word, shift) = (&words[index as usize / 8], index % 8 * 8);
            let mask = if poison { 0xff } else { (word.masked() >> shift) as u8 };
            let settled = mask == 0 && !state.contains(State::MAYBE_POISON);
            let state = if settled { state - State::CHOICE } else { state };
            let byte = Byte { data: (word.bits >> shift) as u8, state, mask, prov };
            self.set(order.locate(at, field, index * 8).0, byte);
        }
    }

    /// Writes up to eight bytes that differ only in their data.
    #[inline]
    fn put_word(&mut self, range: Range<usize>, bits: u64, like: Byte, order: Order) {
        let mut bits = order.arrange(bits, range.len());
        for (data, state) in self.data[range.clone()].iter_mut().zip(&mut self.state[range.clone()])
        {
            (*data, *state, bits) = (bits as u8, like.state.bits(), bits >> 8);
        }
        if like.state.intersects(HAS_PROV) {
            self.prov[range].fill(like.prov.0);
        }
    }

    /// Up to eight bytes, if they are all plain or, for a pointer, all of one pointer.
    #[inline]
    fn defined_word(&self, range: Range<usize>, is_pointer: bool, order: Order) -> Option<Word> {
        let wanted = if is_pointer { State::POINTER.bits() } else { 0 };
        let mut bytes = self.data[range.clone()].iter().zip(&self.state[range.clone()]);
        let join =
            |bits: u64, (&data, &state)| (state == wanted).then_some(bits << 8 | u64::from(data));
        let bits = order.arrange(bytes.try_rfold(0, join)?, range.len());
        if !is_pointer {
            return Some(Word::int(bits));
        }
        let (first, rest) = self.prov[range].split_first()?;
        rest.iter().all(|prov| prov == first).then(|| Word::pointer(bits, Prov(*first)))
    }

    /// Replaces the bits `written` of a byte by those of `new`.
    fn put_bits(&mut self, at: usize, written: u8, new: Byte, widens: bool) {
        let old = self.byte(at);
        let others = old.mask & !written;
        let kept =
            if others == 0 { State::empty() } else { old.state & (State::CHOICE | State::POISON) };
        let (mask, state) = match (kept.contains(State::POISON), new.is_poison()) {
            (true, false) if !widens => (others, State::POISON),
            (false, true) if !widens => (new.mask, State::POISON),
            (false, false) => (others | new.mask, kept | new.state),
            _ => (others | new.mask, State::POISON),
        };
        self.set(at, Byte { data: old.data & !written | new.data, state, mask, prov: Prov::NONE });
    }

    /// Reads one scalar of the value at `at`. If `widens`, an integer made of pointer bytes keeps
    /// their provenance, and the state `POINTER`, for the caller to settle.
    pub fn get(&self, at: usize, field: &Field, words: &mut [Word], order: Order, widens: bool) {
        if let ([word], true) = (&mut *words, field.is_whole())
            && let Some(defined) = self.defined_word(field.span(at), field.is_pointer(), order)
        {
            return *word = defined;
        }
        words.fill(Word::default());
        let (mut state, mut prov, mut uniform) = (State::empty(), None, true);
        let mut next = 0;
        while next < field.width {
            let bit = next;
            let (place, position) = order.locate(at, field, field.shift + bit);
            let count = (8 - position).min(8 - bit % 8).min(field.width - bit);
            let (byte, taken) = (self.byte(place), u8::MAX >> (8 - count));
            next += count;
            let (word, mask) = (&mut words[bit as usize / 64], byte.mask >> position & taken);
            word.bits |= u64::from(byte.data >> position & taken) << (bit % 64);
            word.mask |= u64::from(mask) << (bit % 64);
            state |=
                if mask == 0 { byte.state & (HAS_PROV | State::MAYBE_POISON) } else { byte.state };
            uniform &= *prov.get_or_insert(byte.prov) == byte.prov;
        }
        let prov = prov.filter(|_| uniform).unwrap_or(Prov::BYTES);
        let (state, prov) = if state.contains(State::POISON) {
            (State::POISON, Prov::NONE)
        } else if field.is_pointer() {
            let is_integer =
                prov == Prov::NONE && words[0].bits != 0 && !state.contains(State::POINTER);
            let state = if uniform || !widens { state - State::POINTER } else { state };
            (state, if is_integer { Prov::BYTES } else { prov })
        } else if widens {
            (state, prov)
        } else {
            (state - HAS_PROV, Prov::NONE)
        };
        let state =
            if state.contains(State::MAYBE_POISON) { state | State::UNKNOWN } else { state };
        for word in words {
            *word = Word::new(word.bits, word.mask, state, prov);
        }
    }
}

/// A byte order.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Order {
    Little,
    Big,
}

impl Order {
    pub fn of(layout: &DataLayout) -> Self {
        if layout.big_endian { Self::Big } else { Self::Little }
    }

    /// Turns an integer of up to eight bytes into those bytes, the first lowest, or back.
    #[inline(always)]
    pub fn arrange(self, bits: u64, bytes: usize) -> u64 {
        if self == Self::Big { bits.swap_bytes() >> (64 - 8 * bytes) } else { bits }
    }

    /// The byte and the position in it of a bit of the integer that holds `field`.
    #[inline]
    fn locate(self, at: usize, field: &Field, bit: u32) -> (usize, u32) {
        let byte = if self == Self::Little { bit / 8 } else { field.bytes - 1 - bit / 8 };
        (at + (field.offset + byte) as usize, bit % 8)
    }
}
