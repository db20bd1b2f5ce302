//! Memory: objects in stores, reached through views.
//!
//! A pointer's provenance names a [`View`]. A view holds all that the fast path needs to allow an
//! access. Whatever makes an access special, such as a `noalias` parameter or a first write, sets
//! the view's lengths to zero and so sends the access to [`Memory::reach`], which knows every rule.

mod access;
mod bytes;
mod footprint;
mod loan;
mod object;
mod placement;
mod race;
mod spaces;
mod tbaa;

use std::collections::BTreeMap;

use miscomp_core::ir::ModRef;

pub use self::{
    access::{Intent, Reached, Violation},
    bytes::{Byte, Bytes, HAS_PROV, Order},
    footprint::Footprint,
    loan::Terms,
    object::{Life, Object, Origin, Request},
    placement::{Addresses, Region},
    race::{Agent, Races},
    spaces::{Location, SpaceInfo, Spaces, Store},
    tbaa::{TagId, Tbaa},
};
use self::{
    loan::Loan,
    placement::{Extents, GAP},
};
use crate::{
    Limit,
    value::{Prov, Word},
};

/// What a provenance allows without further checks.
#[derive(Clone, Copy, Debug, Default)]
#[repr(C, align(64))]
pub struct View {
    /// The provenance, with the class of the address space above it.
    pub key: u64,
    /// The address of the object in that class.
    pub base: u64,
    pub size: u64,
    /// The size, or zero if a read needs a closer look.
    pub readable: u64,
    pub writable: u64,
    /// When the view was made. A function's memory attributes shut out older ones.
    pub born: u64,
    pub start: u32,
    /// Makes accesses look misaligned that are only aligned by a lucky choice of address.
    pub alignment_guard: u32,
    /// The object's own provenance.
    pub root: Prov,
}

impl View {
    /// Where the class lies in a key: above the place of a register's state.
    const CLASS_SHIFT: u32 = 40;

    #[inline]
    fn prov(&self) -> Prov {
        Prov(self.key as u32)
    }
}

/// What stands behind a view.
#[derive(Clone, Debug)]
enum Entry {
    Vacant,
    Object(Object),
    /// A loan under way, by its place in the stack of loans.
    Loan(u32),
    /// A loan that has ended while its pointer may live on.
    Lapsed {
        parent: Prov,
        access: ModRef,
        observable: bool,
    },
}

/// The oldest views that the running function may use.
#[derive(Clone, Copy, Debug, Default)]
pub struct Floors {
    pub read: u64,
    pub write: u64,
}

/// Dead objects stay known, for precise messages and bounds, until the table is this long.
const REMEMBERED_VIEWS: usize = 4096;
/// Lets the fast path read a whole word at the last byte.
const SLACK: usize = 16;
/// Memory grows by whole pages, so that most objects find their room made.
const PAGE: usize = 1024;

/// The memory of one run.
#[derive(Debug)]
pub struct Memory<'m> {
    pub spaces: Spaces<'m>,
    pub order: Order,
    pub bytes: Bytes,
    pub views: Vec<View>,
    entries: Vec<Entry>,
    vacant: Vec<u32>,
    loans: Vec<Loan>,
    pub floors: Floors,
    pub tbaa: Tbaa,
    /// Present while more than one work-item runs.
    pub races: Option<Races>,
    /// Whether an object may lie at address 0 of the default space.
    pub null_is_valid: bool,
    /// A byte whose writers are wanted.
    pub watch: Option<(Prov, u64)>,
    by_address: BTreeMap<Location, Prov>,
    addresses: Addresses,
    extents: Extents,
    clock: u64,
    limit: u64,
    /// Whether the run has to cover every choice of addresses.
    pub covers_all: bool,
}

impl<'m> Memory<'m> {
    pub fn new(spaces: Spaces<'m>, limit: u64, covers_all: bool) -> Self {
        let mut memory = Self {
            spaces,
            order: Order::of(spaces.layout),
            bytes: Bytes::default(),
            views: Vec::new(),
            entries: Vec::new(),
            vacant: Vec::new(),
            loans: Vec::new(),
            floors: Floors::default(),
            tbaa: Tbaa::default(),
            races: None,
            null_is_valid: false,
            watch: None,
            by_address: BTreeMap::new(),
            addresses: Addresses::default(),
            extents: Extents::default(),
            clock: 0,
            limit,
            covers_all,
        };
        memory.reset();
        memory
    }

    /// Removes every object. It costs what the last run touched, and frees nothing.
    pub fn reset(&mut self) {
        self.views.clear();
        self.views.resize(Prov::RESERVED, View { key: u64::MAX, ..View::default() });
        self.entries.clear();
        self.entries.resize(Prov::RESERVED, Entry::Vacant);
        self.vacant.clear();
        self.loans.clear();
        self.by_address.clear();
        self.addresses.clear();
        self.extents.clear();
        (self.floors, self.races, self.clock) = (Floors::default(), None, 0);
    }

    /// A time later than the birth of every view so far.
    pub fn now(&self) -> u64 {
        self.clock + 1
    }

    /// The bytes that objects have taken so far.
    pub fn used(&self) -> usize {
        self.extents.top as usize
    }

    /// Makes an object and returns a pointer to it. The caller fills its bytes.
    pub fn allocate(&mut self, request: &Request) -> Result<Word, Limit> {
        let &Request { origin, size, align, ref space, ref home, address } = request;
        let start = self.extents.take(size, self.limit).ok_or(Limit::Memory)?;
        let region = if origin.is_stack() { Region::Stack } else { Region::Heap };
        let placed = address.or_else(|| self.addresses.take(home, region, size, align, GAP));
        let location = Location { store: home.store, address: placed.ok_or(Limit::Memory)? };
        let base = self.spaces.address(space, location).ok_or(Limit::Memory)?;
        self.bytes.grow((self.used() + SLACK).next_multiple_of(PAGE));
        let object = Object {
            origin,
            home: home.number,
            location,
            size: size as u32,
            start,
            align,
            chosen: address.is_none(),
            life: Life::Live,
            constant: false,
            written: origin.is_stack() || origin == Origin::Heap,
            pinned: false,
            indexed: false,
            hidden: 0,
            invariant: Vec::new(),
            loans: smallvec::SmallVec::new(),
            exclusive_loans: 0,
        };
        self.forget_accesses(object.range());
        let guarded = object.chosen && self.covers_all;
        let alignment_guard = if guarded { align.min(1 << 31) as u32 } else { 0 };
        // Accesses through a constant space always need a closer look.
        let view = View {
            key: u64::from(space.class() & !1) << View::CLASS_SHIFT,
            base,
            size,
            start,
            alignment_guard,
            ..View::default()
        };
        let prov = self.add_view(view, Entry::Object(object), 0)?;
        self.views[prov.index()].root = prov;
        self.refresh(prov);
        Ok(Word::pointer(base, prov))
    }

    /// Forgets which types and work-items have accessed some bytes.
    pub fn forget_accesses(&mut self, range: std::ops::Range<usize>) {
        self.tbaa.clear(range.clone());
        if let Some(races) = &mut self.races {
            races.clear(range);
        }
    }

    fn add_view(&mut self, mut view: View, entry: Entry, mark: u32) -> Result<Prov, Limit> {
        let reused = if self.views.len() >= REMEMBERED_VIEWS || mark != 0 {
            self.reusable(mark)
        } else {
            None
        };
        let prov = match reused {
            Some(old) => Prov(((old & !Prov::LOAN) + (1 << Prov::INDEX_BITS)) | mark),
            None if self.views.len() < 1 << Prov::INDEX_BITS => {
                self.views.push(View::default());
                self.entries.push(Entry::Vacant);
                Prov((self.views.len() as u32 - 1) | mark)
            }
            None => return Err(Limit::Memory),
        };
        self.clock += 1;
        view.key = view.key >> 32 << 32 | u64::from(prov.0);
        view.born = self.clock;
        self.views[prov.index()] = view;
        self.entries[prov.index()] = entry;
        Ok(prov)
    }

    /// The last provenance of a slot that can be used again. A loan never takes the slot of a dead
    /// object that is still to be remembered.
    fn reusable(&mut self, mark: u32) -> Option<u32> {
        let crowded = self.views.len() >= REMEMBERED_VIEWS;
        self.vacant.pop_if(|old| crowded || *old & mark != 0)
    }

    /// Offers a slot for reuse, unless its generations are used up.
    fn vacate(&mut self, prov: Prov) {
        if (prov.0 | Prov::LOAN).checked_add(1 << Prov::INDEX_BITS).is_some() {
            self.vacant.push(prov.0);
        }
    }

    /// Ends an object.
    pub fn release(&mut self, root: Prov) {
        let Some(object) = self.update(root, |object| object.life = Life::Dead) else { return };
        let (start, size, location, indexed) =
            (object.start, object.size, object.location, object.indexed);
        let (is_stack, is_lent) = (object.origin.is_stack(), !object.loans.is_empty());
        if is_stack && self.races.is_none() {
            self.addresses.release_stack(location.store, location.address);
        }
        if indexed {
            self.by_address.remove(&location);
        }
        self.extents.release(start, size.into());
        if !is_lent {
            self.vacate(root);
        }
    }

    /// The view that `prov` names, unless its slot has been reused.
    #[inline]
    pub fn view(&self, prov: Prov) -> Option<&View> {
        self.views.get(prov.index()).filter(|view| view.prov() == prov)
    }

    /// The provenance of the object that `prov` is a view of.
    #[inline]
    pub fn root(&self, prov: Prov) -> Option<Prov> {
        self.view(prov).map(|view| view.root)
    }

    /// The object that `prov` is a view of, if it is still remembered.
    #[inline]
    pub fn object(&self, prov: Prov) -> Option<&Object> {
        let root = self.view(self.root(prov)?)?.root;
        if let Entry::Object(object) = &self.entries[root.index()] { Some(object) } else { None }
    }

    /// Changes an object, and brings its views up to date.
    pub fn update(&mut self, prov: Prov, change: impl FnOnce(&mut Object)) -> Option<&Object> {
        let root = self.view(self.root(prov)?)?.root;
        let Entry::Object(object) = &mut self.entries[root.index()] else { return None };
        change(object);
        self.refresh(root);
        self.object(root)
    }

    /// Works out what the views of an object allow without a closer look.
    fn refresh(&mut self, root: Prov) {
        let Entry::Object(object) = &self.entries[root.index()] else { return };
        let shared = self.races.is_some() && !object.origin.is_stack() && !object.constant;
        let plain = object.life == Life::Live
            && object.hidden == 0
            && object.exclusive_loans == 0
            && !shared;
        let watched = self.watch.is_some_and(|(watched, _)| watched == root);
        let changeable =
            object.written && !object.constant && object.invariant.is_empty() && !watched;
        let mut set = |prov: Prov, access: ModRef| {
            let view = &mut self.views[prov.index()];
            view.readable = if plain && access.contains(ModRef::READ) { view.size } else { 0 };
            view.writable =
                if plain && changeable && access.contains(ModRef::WRITE) { view.size } else { 0 };
            if object.constant {
                view.born = u64::MAX;
            }
        };
        set(root, ModRef::all());
        for &loan in &object.loans {
            let loan = &self.loans[loan as usize];
            set(loan.prov, loan.unchecked_access());
        }
    }

    /// The live objects, each with its provenance.
    pub fn objects(&self) -> impl Iterator<Item = (Prov, &Object)> {
        self.entries.iter().zip(&self.views).filter_map(|(entry, view)| match entry {
            Entry::Object(object) if object.life != Life::Dead => Some((view.root, object)),
            _ => None,
        })
    }

    /// Lists an object by address, because an integer may be turned into a pointer to it.
    pub fn expose(&mut self, prov: Prov) {
        if let Some(object) =
            self.object(prov).filter(|object| !object.indexed && object.life != Life::Dead)
        {
            self.by_address.insert(object.location, self.views[prov.index()].root);
            self.update(prov, |object| object.indexed = true);
        }
    }

    /// The live object that holds the `size` bytes from `location`. For none, its end will do.
    pub fn find(&self, location: Location, size: u64) -> Option<Prov> {
        let holds = |object: &Object, size: u64| {
            let end = object.offset_of(location).and_then(|offset| offset.checked_add(size));
            end.is_some_and(|end| end <= object.size.into()) && object.origin != Origin::Absent
        };
        let listed = self.by_address.range(..=location).next_back().map(|(_, prov)| *prov);
        let scan =
            |size| self.objects().find(|(_, object)| holds(object, size)).map(|(prov, _)| prov);
        listed
            .filter(|prov| self.object(*prov).is_some_and(|object| holds(object, size.max(1))))
            .or_else(|| scan(size.max(1)))
            .or_else(|| if size == 0 { scan(0) } else { None })
    }

    /// The object that a defined pointer of `space` points to or near, and the offset in it.
    #[inline]
    pub fn pointee(&self, pointer: &Word, space: &SpaceInfo) -> Option<(Prov, i64)> {
        match self.views.get(pointer.prov().index()) {
            Some(view)
                if view.key == pointer.meta ^ u64::from(space.class()) << View::CLASS_SHIFT
                    && !pointer.prov().is_loan() =>
            {
                Some((
                    view.root,
                    crate::value::sign_extend(
                        pointer.bits.wrapping_sub(view.base),
                        space.width.min(64),
                    ),
                ))
            }
            _ => self.search_pointee(pointer, space),
        }
    }

    fn search_pointee(&self, pointer: &Word, space: &SpaceInfo) -> Option<(Prov, i64)> {
        let location = self.spaces.locate(space, pointer.bits);
        let root = match pointer.prov() {
            prov if prov.is_view() => self.root(prov)?,
            Prov::NONE if pointer.bits == space.null => return None,
            _ => self.find(location, 0)?,
        };
        let object = self.object(root)?;
        let base = self.spaces.address(space, object.location)?;
        Some((
            root,
            crate::value::sign_extend(pointer.bits.wrapping_sub(base), space.width.min(64)),
        ))
    }

    /// A pointer of `space` into an object, if the space reaches it.
    pub fn pointer_into(&self, prov: Prov, offset: i64, space: &SpaceInfo) -> Option<Word> {
        let base = self.spaces.address(space, self.object(prov)?.location)?;
        Some(Word::pointer(
            base.wrapping_add_signed(offset) & crate::value::low_mask(space.width),
            prov,
        ))
    }
}
