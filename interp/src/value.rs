//! Values as the interpreter holds them.

use miscomp_core::ir::ApInt;

bitflags::bitflags! {
    /// What is special about a scalar or a byte. A defined one has no flag.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    pub struct State: u8 {
        /// For a byte, the mask says which bits.
        const POISON = 1 << 0;
        /// The bits of the mask are a choice. What they hold is one legal sample.
        const MASKED = 1 << 1;
        /// The choice is made anew at each use: the masked bits are undef.
        const VARIES = 1 << 2;
        /// The mask covers more values than can really occur.
        const APPROXIMATE = 1 << 3;
        /// Some choice may give poison, though the sample does not.
        const MAYBE_POISON = 1 << 4;
        /// An integer that is the address of its provenance's object, itself a choice, plus a
        /// known offset.
        const ADDRESS = 1 << 5;
        /// A byte that was stored as part of a pointer.
        const POINTER = 1 << 6;

        const UNDEF = Self::MASKED.bits() | Self::VARIES.bits();
        const UNKNOWN = Self::MASKED.bits() | Self::APPROXIMATE.bits();
        /// The flags that describe the mask, and go with it.
        const CHOICE = Self::UNDEF.bits() | Self::APPROXIMATE.bits() | Self::MAYBE_POISON.bits();
    }
}

/// The provenance of a pointer: a slot in memory's table of views, and that slot's generation.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub struct Prov(pub u32);

impl Prov {
    /// Null, and whatever is not a pointer.
    pub const NONE: Self = Self(0);
    /// The result of `inttoptr`: it reaches the object that lies at its address.
    pub const CAST: Self = Self(1);
    /// A pointer loaded from bytes that were stored as an integer.
    pub const BYTES: Self = Self(2);
    pub const RESERVED: usize = 3;

    pub const INDEX_BITS: u32 = 21;
    /// Set for the view that a parameter's attributes restrict.
    pub const LOAN: u32 = 1 << 31;

    #[inline]
    pub fn index(self) -> usize {
        (self.0 & ((1 << Self::INDEX_BITS) - 1)) as usize
    }

    /// Whether this names a view, live or not.
    #[inline]
    pub fn is_view(self) -> bool {
        self.0 as usize >= Self::RESERVED
    }

    #[inline]
    pub fn is_loan(self) -> bool {
        self.0 & Self::LOAN != 0
    }
}

/// A register: one scalar, or 64 bits of a wider one, whose state is in each of its words.
///
/// The mask lies between the other two so that a copy is not merged into one wide load, which
/// would stall behind the two narrow stores that wrote them.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[repr(C)]
pub struct Word {
    pub bits: u64,
    /// Stale unless the state is `MASKED`.
    pub mask: u64,
    /// The provenance, with the state above it.
    pub meta: u64,
}

impl Word {
    #[inline]
    pub fn new(bits: u64, mask: u64, state: State, prov: Prov) -> Self {
        Self { bits, mask, meta: u64::from(prov.0) | u64::from(state.bits()) << 32 }
    }

    #[inline]
    pub fn int(bits: u64) -> Self {
        Self::pointer(bits, Prov::NONE)
    }

    #[inline]
    pub fn pointer(address: u64, prov: Prov) -> Self {
        Self::new(address, 0, State::empty(), prov)
    }

    pub fn poison() -> Self {
        Self::new(0, 0, State::POISON, Prov::NONE)
    }

    #[inline]
    pub fn prov(&self) -> Prov {
        Prov(self.meta as u32)
    }

    #[inline]
    pub fn state(&self) -> State {
        State::from_bits_retain((self.meta >> 32) as u8)
    }

    #[inline]
    pub fn is_defined(&self) -> bool {
        self.meta >> 32 == 0
    }

    /// The masked bits; none unless the state is `MASKED`.
    #[inline]
    pub fn masked(&self) -> u64 {
        if self.state().contains(State::MASKED) { self.mask } else { 0 }
    }
}

/// The registers that a scalar of `width` bits takes.
#[inline]
pub fn words_for(width: u32) -> u32 {
    width.div_ceil(64)
}

/// The low `width` bits set, for a width from 1 up. All 64 from there on.
#[inline]
pub fn low_mask(width: u32) -> u64 {
    u64::MAX >> 64u32.saturating_sub(width)
}

/// The low `width` bits of `bits` as a signed number, for a width from 1 to 64.
#[inline]
pub fn sign_extend(bits: u64, width: u32) -> i64 {
    let spare = 64u32.wrapping_sub(width);
    (bits.wrapping_shl(spare) as i64).wrapping_shr(spare)
}

/// One scalar of any width.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Val {
    pub bits: ApInt,
    pub mask: ApInt,
    pub state: State,
    pub prov: Prov,
}

impl Val {
    #[inline]
    pub fn defined(bits: ApInt) -> Self {
        let mask = ApInt::zero(bits.width());
        Self { bits, mask, state: State::empty(), prov: Prov::NONE }
    }

    pub fn poison(width: u32) -> Self {
        Self { state: State::POISON, ..Self::defined(ApInt::zero(width)) }
    }

    pub fn undef(width: u32) -> Self {
        Self::chosen(ApInt::zero(width), ApInt::ones(width), State::UNDEF)
    }

    /// `sample`, with the bits of `mask` open. It is defined if there are none.
    pub fn chosen(sample: ApInt, mask: ApInt, state: State) -> Self {
        let open = !mask.is_zero() || state.contains(State::MAYBE_POISON);
        let state = if open { state | State::MASKED } else { State::empty() };
        Self { bits: sample, mask, state, prov: Prov::NONE }
    }

    /// A value of which only one legal sample is known.
    pub fn unknown(sample: ApInt, state: State) -> Self {
        let mask = ApInt::ones(sample.width());
        Self::chosen(sample, mask, state | State::APPROXIMATE)
    }

    pub fn width(&self) -> u32 {
        self.bits.width()
    }

    pub fn is_poison(&self) -> bool {
        self.state.contains(State::POISON)
    }

    pub fn is_masked(&self) -> bool {
        self.state.contains(State::MASKED)
    }

    /// The value with its masked bits taken from `filler`.
    pub fn filled(&self, filler: &ApInt) -> ApInt {
        &self.least() | &(filler & &self.mask)
    }

    /// The value with its masked bits clear.
    pub fn least(&self) -> ApInt {
        &self.bits & &!&self.mask
    }

    /// The value with its masked bits set.
    pub fn greatest(&self) -> ApInt {
        &self.bits | &self.mask
    }

    /// Reads the scalar that starts at the first of `words`.
    #[inline]
    pub fn read(words: &[Word], width: u32) -> Self {
        let column = |of: fn(&Word) -> u64| match width {
            ..=64 => ApInt::new(width, of(&words[0]).into()),
            _ => ApInt::from_words(width, words[..words_for(width) as usize].iter().map(of)),
        };
        let (state, prov) = (words[0].state(), words[0].prov());
        Self { bits: column(|word| word.bits), mask: column(Word::masked), state, prov }
    }

    /// Writes the scalar from the first of `words` on.
    #[inline]
    pub fn write(&self, words: &mut [Word]) {
        let word =
            |index| Word::new(self.bits.word(index), self.mask.word(index), self.state, self.prov);
        match self.width() {
            1..=64 => words[0] = word(0),
            width => (0..words_for(width) as usize).for_each(|index| words[index] = word(index)),
        }
    }
}
