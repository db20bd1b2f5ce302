//! What is known of values and memory while a program is written.
//!
//! The facts hold on the hints and on most other inputs. One that fails costs an undecided input,
//! never a false alarm, since the oracle does not trust the generator.

use miscomp_core::ir::*;
use smallvec::SmallVec;

/// The worst that a value may be.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Risk {
    /// Fit for a branch, an address or a divisor.
    #[default]
    None,
    Poison,
    /// Only moved, masked and observed: arithmetic on it is more than the oracle can decide.
    Undef,
}

/// A value, with its facts.
#[derive(Clone, Copy, Debug)]
pub struct Val {
    pub value: Value,
    pub ty: TypeId,
    pub risk: Risk,
    /// Whether nothing has used it yet.
    pub fresh: bool,
    /// No integer is above this, taken as unsigned; [`Val::UNBOUNDED`] promises nothing.
    pub max: u32,
    pub pointer: Pointer,
}

impl Val {
    pub const UNBOUNDED: u32 = u32::MAX;

    pub fn new(value: impl Into<Value>, ty: TypeId) -> Self {
        let (value, pointer) = (value.into(), Pointer::default());
        Self { value, ty, risk: Risk::None, fresh: false, max: Self::UNBOUNDED, pointer }
    }

    pub fn at_most(self, max: u32) -> Self {
        Self { max, ..self }
    }

    pub fn risking(self, risk: Risk) -> Self {
        Self { risk: self.risk.max(risk), ..self }
    }

    pub fn pointing(self, pointer: Pointer) -> Self {
        Self { pointer, ..self }
    }

    /// This pointer, known to be at `place`.
    pub fn at(self, place: Place) -> Self {
        self.pointing(Pointer { place: Some(place), ..self.pointer })
    }

    /// Where it points, if it can be dereferenced without a test.
    pub fn place(&self) -> Option<Place> {
        self.pointer.place.filter(|_| !self.pointer.nullable && self.risk == Risk::None)
    }
}

/// The facts of a pointer. The default is an address that points nowhere in particular.
#[derive(Clone, Copy, Debug, Default)]
pub struct Pointer {
    pub place: Option<Place>,
    /// Whether it may be the target's null instead. Without a place, it is.
    pub nullable: bool,
    /// Whether its address is the compiler's choice, and must not be observed.
    pub secret: bool,
    /// The space that a flat pointer can be cast to.
    pub home: Option<AddrSpace>,
}

impl Pointer {
    pub const NULL: Self = Self { place: None, nullable: true, secret: false, home: None };

    pub fn is_null(&self) -> bool {
        self.nullable && self.place.is_none()
    }
}

/// A range of positions in an object.
#[derive(Clone, Copy, Debug)]
pub struct Place {
    /// The position of the [`Object`] in the program's list.
    pub object: usize,
    /// The least offset.
    pub offset: u32,
    /// How much greater the offset may be.
    pub slack: u32,
    pub align: Align,
    /// The type that lies here, or `void`.
    pub view: TypeId,
}

impl Place {
    /// The place `delta` bytes on, and then up to `steps` times `stride` more.
    pub fn moved(self, delta: i32, steps: u32, stride: u32, view: TypeId) -> Self {
        let spread = if steps == 0 { 0 } else { stride };
        Self {
            offset: self.offset.saturating_add_signed(delta),
            slack: self.slack + steps * stride,
            align: self.align.at_offset(u64::from(delta.unsigned_abs() | spread)),
            view,
            ..self
        }
    }

    /// The bytes that an access of `size` may touch.
    pub fn bytes(&self, size: u32) -> Bytes {
        byte_range(self.offset, self.slack + size)
    }
}

/// A set of the first bytes of an object. Larger objects are plain data throughout.
pub type Bytes = u128;

pub fn byte_range(start: u32, len: u32) -> Bytes {
    let from = |start| Bytes::MAX.checked_shl(start).unwrap_or(0);
    from(start) & !from(start.saturating_add(len))
}

/// An allocation, or what several have in common where a pointer may point to any of them.
#[derive(Clone, Copy, Debug)]
pub struct Object {
    pub size: u32,
    /// Bytes that only accesses of the declared types may touch: pointers, padding, and integers
    /// that do not fill their bytes. Without any, the declared type is a mere decoration.
    pub reserved: Bytes,
    /// The type of all its scalars, if it is a dense array of them.
    pub element: Option<TypeId>,
    /// The greatest integer that it may hold.
    pub max: u32,
    pub writable: bool,
    /// Its position in [`Known::written`], unless it is initialized throughout.
    pub tracked: Option<usize>,
    /// Whether other objects may be the same memory.
    pub overlaps: bool,
    /// Whether its lifetime ends before the function does.
    pub mortal: bool,
    /// The `!tbaa` tag of its accesses.
    pub tag: u32,
}

impl Object {
    /// Initialized, writable bytes.
    pub fn plain(size: u32) -> Self {
        Self {
            size,
            reserved: 0,
            element: None,
            max: Val::UNBOUNDED,
            writable: true,
            tracked: None,
            overlaps: false,
            mortal: false,
            tag: 0,
        }
    }

    /// The bytes from `place` to the end.
    pub fn room(&self, place: Place) -> u32 {
        self.size.saturating_sub(place.offset + place.slack)
    }

    /// The bytes from `place` on that any type may access.
    pub fn plain_room(&self, place: Place) -> u32 {
        match self.reserved.checked_shr(place.offset).unwrap_or(0) {
            0 => self.room(place),
            ahead => self.room(place).min(ahead.trailing_zeros().saturating_sub(place.slack)),
        }
    }
}

/// What holds at one point of a function.
#[derive(Clone, Debug, Default)]
pub struct Known {
    /// The values that dominate the point, oldest first.
    pub vals: Vec<Val>,
    /// For each tracked object, the bytes that every path has initialized.
    pub written: SmallVec<[Bytes; 2]>,
    /// Whether no run gets here, so that anything goes.
    pub dead: bool,
}

impl Known {
    /// Keeps what also holds in `other`. Both list values down the dominator tree, so those that
    /// they share come first.
    pub fn meet(&mut self, other: &Self) {
        let same = |(a, b): &(&Val, &Val)| a.value == b.value && a.max == b.max;
        self.vals.truncate(self.vals.iter().zip(&other.vals).take_while(same).count());
        self.vals.iter_mut().zip(&other.vals).for_each(|(val, other)| val.fresh &= other.fresh);
        if self.dead {
            self.written.clone_from(&other.written);
        } else if !other.dead {
            self.written.truncate(other.written.len());
            self.written.iter_mut().zip(&other.written).for_each(|(bytes, other)| *bytes &= other);
        }
        self.dead &= other.dead;
    }
}
