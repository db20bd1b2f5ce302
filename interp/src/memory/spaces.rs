//! Address spaces as views of stores.

use miscomp_core::{
    ir::{AddrSpace, DataLayout, NullBits},
    target::{Cast, Role, Target},
};

use crate::value::low_mask;

/// A physical memory.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Store(pub u32);

/// A byte of a store.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub store: Store,
    pub address: u64,
}

/// What the interpreter needs to know of one address space.
#[derive(Clone, Copy, Debug)]
pub struct SpaceInfo {
    pub number: AddrSpace,
    pub width: u32,
    pub index_width: u32,
    /// The store that it views, apertures aside.
    pub store: Store,
    pub role: Role,
    /// The low word of the target's null.
    pub null: u64,
    pub aperture: Option<u64>,
    /// Whether apertures lie in it.
    pub has_apertures: bool,
    pub object_at_zero: bool,
}

impl SpaceInfo {
    /// Pointers of equal class and bits name the same byte, and may be used alike.
    pub fn class(&self) -> u32 {
        self.store.0 << 1 | u32::from(self.role == Role::Constant)
    }

    /// The number of address bits that objects are placed within.
    pub fn reach(&self) -> u32 {
        self.index_width.min(if self.aperture.is_some() { 32 } else { 47 })
    }
}

/// The address spaces of one module on one target.
#[derive(Clone, Copy, Debug)]
pub struct Spaces<'m> {
    pub target: &'m Target,
    pub layout: &'m DataLayout,
}

impl Spaces<'_> {
    /// A space that the target does not describe is ordinary memory, in a store of its own.
    pub fn info(&self, number: AddrSpace) -> SpaceInfo {
        let (pointer, spaces) = (self.layout.pointer(number), &self.target.spaces);
        let space = self.target.space(number);
        let store =
            space.and_then(|space| spaces.iter().position(|other| other.store == space.store));
        let role = space.map_or(Role::Global, |space| space.role);
        SpaceInfo {
            number,
            width: pointer.width,
            index_width: pointer.index_width,
            store: Store(store.map_or(spaces.len() as u32 + number.0, |index| index as u32)),
            role,
            null: self.bits(self.target.null(self.layout, number), number),
            aperture: space.and_then(|space| space.aperture),
            has_apertures: role == Role::Flat
                && spaces.iter().any(|space| space.aperture.is_some()),
            object_at_zero: space.is_some_and(|space| space.object_at_zero),
        }
    }

    /// The low word of the literal `null`.
    pub fn literal_null(&self, space: AddrSpace) -> u64 {
        self.bits(self.target.literal_null(self.layout, space), space)
    }

    fn bits(&self, null: NullBits, space: AddrSpace) -> u64 {
        if null == NullBits::Zero { 0 } else { low_mask(self.layout.pointer(space).width) }
    }

    /// The space in which an `alloca` of `space` really lies: a flat one is private.
    pub fn stack_home(&self, space: AddrSpace) -> SpaceInfo {
        let info = self.info(space);
        let private =
            self.target.space_with(Role::Private).filter(|private| private.aperture.is_some());
        private
            .filter(|_| info.role == Role::Flat)
            .map_or(info, |private| self.info(private.number))
    }

    /// The segment whose aperture holds a flat address.
    pub fn segment_at(&self, address: u64) -> Option<SpaceInfo> {
        let aperture = Some(address - address % Cast::APERTURE_SIZE);
        let segment = self.target.spaces.iter().find(|space| space.aperture == aperture)?;
        Some(self.info(segment.number))
    }

    /// The byte that an address of `space` names.
    pub fn locate(&self, space: &SpaceInfo, address: u64) -> Location {
        match space.has_apertures.then(|| self.segment_at(address)).flatten() {
            Some(segment) => {
                Location { store: segment.store, address: address % Cast::APERTURE_SIZE }
            }
            None => Location { store: space.store, address },
        }
    }

    /// The address by which `space` names a byte, if it can.
    pub fn address(&self, space: &SpaceInfo, location: Location) -> Option<u64> {
        if space.store == location.store {
            return (location.address <= low_mask(space.width)).then_some(location.address);
        }
        let mut segments = self.target.spaces.iter().map(|segment| self.info(segment.number));
        let aperture = segments
            .find_map(|segment| segment.aperture.filter(|_| segment.store == location.store))?;
        space.has_apertures.then_some(aperture + location.address)
    }
}
