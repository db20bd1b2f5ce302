//! Room for objects: addresses in the stores, and bytes in the interpreter's own memory.

use super::{SpaceInfo, Store};

/// A part of a store's addresses.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Region {
    /// Objects that lie at the same address on both sides.
    Fixed,
    Heap,
    Stack,
}

/// The next free address in each region of each store.
#[derive(Clone, Debug, Default)]
pub struct Addresses {
    cursors: Vec<((Store, u32, Region), u64)>,
}

impl Addresses {
    pub fn clear(&mut self) {
        self.cursors.clear();
    }

    /// The cursor of a region, and the region's end. All lie in the lower half of the space.
    #[inline]
    fn cursor(&mut self, space: &SpaceInfo, region: Region) -> (&mut u64, u64) {
        let unit = (1u64 << space.reach()) >> 5;
        let (start, end) = match region {
            Region::Fixed => (unit.max(1), 4 * unit),
            Region::Heap => (4 * unit, 12 * unit),
            Region::Stack => (12 * unit, 16 * unit),
        };
        let key = (space.store, space.reach(), region);
        let index = self.cursors.iter().position(|(known, _)| *known == key).unwrap_or_else(|| {
            self.cursors.push((key, start));
            self.cursors.len() - 1
        });
        (&mut self.cursors[index].1, end)
    }

    /// An address that is aligned to `align` and to no more, at least `gap` past the last object.
    #[inline]
    pub fn take(
        &mut self,
        space: &SpaceInfo,
        region: Region,
        size: u64,
        align: u64,
        gap: u64,
    ) -> Option<u64> {
        let (cursor, end) = self.cursor(space, region);
        let address = (*cursor + gap + align - 1) & !(align - 1) | align;
        *cursor = address.checked_add(size).filter(|next| *next < end)?;
        Some(address)
    }

    /// Gives back the addresses of the stack from `address` up.
    #[inline]
    pub fn release_stack(&mut self, store: Store, address: u64) {
        for ((known, _, region), cursor) in &mut self.cursors {
            if *known == store && *region == Region::Stack {
                *cursor = address.saturating_sub(GAP).min(*cursor);
            }
        }
    }
}

/// The bytes left free before an object at a chosen address.
pub const GAP: u64 = 16;

/// Hands out stretches of memory's bytes, and takes them back by size class.
#[derive(Debug, Default)]
pub struct Extents {
    pub top: u64,
    free: Vec<Vec<u32>>,
}

impl Extents {
    pub fn clear(&mut self) {
        self.top = 0;
        self.free.iter_mut().for_each(Vec::clear);
    }

    /// The class of a size and the bytes that its members take. Eight classes span each doubling.
    #[inline]
    fn class(size: u64) -> (usize, u64) {
        let step = size.max(128).ilog2() - 3;
        let units = size.div_ceil(1 << step);
        ((step as usize - 4) * 8 + units as usize, units << step)
    }

    #[inline]
    pub fn take(&mut self, size: u64, limit: u64) -> Option<u32> {
        let (class, bytes) = Self::class(Some(size).filter(|size| *size <= limit)?);
        self.free.get_mut(class).and_then(Vec::pop).or_else(|| {
            self.top = Some(self.top + bytes).filter(|top| *top <= limit + limit / 8)?;
            Some((self.top - bytes) as u32)
        })
    }

    #[inline]
    pub fn release(&mut self, start: u32, size: u64) {
        let (class, _) = Self::class(size);
        if self.free.len() <= class {
            self.free.resize(class + 1, Vec::new());
        }
        self.free[class].push(start);
    }
}
