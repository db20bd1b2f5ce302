//! Allocated objects.

use std::ops::Range;

use miscomp_core::ir::{AddrSpace, BlockId, GlobalId};
use smallvec::SmallVec;

use super::{Location, SpaceInfo};
use crate::Site;

/// Where an object came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Origin {
    Variable(GlobalId),
    Function(GlobalId),
    Label(GlobalId, BlockId),
    /// A buffer of the input.
    Buffer(u32),
    Stack(Site),
    /// The copy behind a `byval` parameter, or the variable arguments of a call.
    Argument,
    Heap,
    /// Returned by an outside function.
    Outside,
    /// Provided by the platform, such as the dispatch packet.
    Runtime(&'static str),
    /// Holds the place of a global that only the other side has.
    Absent,
}

impl Origin {
    pub fn is_stack(self) -> bool {
        matches!(self, Self::Stack(_) | Self::Argument)
    }
}

/// Whether an object can be accessed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Life {
    Live,
    /// An `alloca` outside its lifetime markers.
    Dormant,
    Dead,
}

/// What is asked of a new object.
#[derive(Clone, Copy, Debug)]
pub struct Request {
    pub origin: Origin,
    pub size: u64,
    pub align: u64,
    /// The space of the pointer to return.
    pub space: SpaceInfo,
    /// The space that the object lies in: the same, or a segment of it.
    pub home: SpaceInfo,
    /// Its address in `home`. Without one the address is a choice.
    pub address: Option<u64>,
}

impl Request {
    /// An object at a chosen address.
    pub fn new(origin: Origin, size: u64, align: u64, space: SpaceInfo) -> Self {
        Self { origin, size, align, space, home: space, address: None }
    }
}

/// An allocated object.
#[derive(Clone, Debug)]
pub struct Object {
    pub origin: Origin,
    pub home: AddrSpace,
    pub location: Location,
    pub size: u32,
    /// Where its bytes lie in memory's own.
    pub start: u32,
    /// The alignment that it is sure to have.
    pub align: u64,
    /// Whether its address is a choice.
    pub chosen: bool,
    pub life: Life,
    pub constant: bool,
    /// Whether it has been written since it got its first contents. Always true of locals.
    pub written: bool,
    /// Whether something has promised that it stays dereferenceable.
    pub pinned: bool,
    /// Whether it is listed by address.
    pub indexed: bool,
    /// The tail calls under way that must not touch it.
    pub hidden: u32,
    /// The offsets that must not change.
    pub invariant: Vec<Range<u32>>,
    /// Its loans under way, outermost first, by their place in the stack of loans.
    pub loans: SmallVec<[u32; 2]>,
    /// How many of those are `noalias`.
    pub exclusive_loans: u32,
}

impl Object {
    /// Its bytes among memory's own.
    #[inline]
    pub fn range(&self) -> Range<usize> {
        self.start as usize..self.start as usize + self.size as usize
    }

    /// The offset of a byte from the start, which wraps. `None` in another store.
    pub fn offset_of(&self, location: Location) -> Option<u64> {
        (location.store == self.location.store)
            .then(|| location.address.wrapping_sub(self.location.address))
    }
}
