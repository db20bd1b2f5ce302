//! Decides where each byte of the slots will live.
//!
//! - A **cell** is a run of bytes that no access or lane starts or ends in. So each write gives it
//!   one state of poison, and each load reads all of it.
//! - A **partition** is a run of cells that loads and stores tie together. It leaves memory whole
//!   or not at all.
//! - A **class** is the cells that are copied to one another. They get registers of one type.

use std::{collections::BTreeSet, ops::Range};

use super::slices::{Lanes, MAX_LINK, Slice, Slices, Use};
use crate::{analysis::Lists, ir::*};

/// The widest register for bytes that are only copied, in bytes.
const MAX_UNTYPED: u64 = 16;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Cell(u32);
cranelift_entity::entity_impl!(Cell);

/// Where a cell lives.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Home {
    /// In the old alloca.
    Memory,
    /// Nothing reads it.
    Nowhere,
    /// In a register of this type.
    Scalar(TypeId),
    /// In an `i8`, since only `memset` writes it and all its bytes are the same.
    Byte,
    /// In one lane of a register that holds its partition.
    Lane { vector: TypeId, lane: u32 },
}

#[derive(Debug)]
pub(super) struct Plan {
    /// Cell `i` is `cuts[i]..cuts[i + 1]`.
    pub cuts: Vec<u64>,
    pub homes: Vec<Home>,
}

bitflags::bitflags! {
    /// What happens to a cell, directly or through copies between slots.
    #[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
    struct Facts: u8 {
        /// It gets bytes from memory, each with its own poison and provenance.
        const FOREIGN = 1;
        /// It gets bytes from memory, foreign or plain.
        const COPIED_IN = 2;
        const COPIED_OUT = 4;
        const READ = 8;
        const FILLED = 16;
        const FORWARD = Self::FOREIGN.bits() | Self::COPIED_IN.bits() | Self::FILLED.bits();
        const BACKWARD = Self::COPIED_OUT.bits() | Self::READ.bits();
    }
}

/// The types that the cells of a class are loaded and stored as.
#[derive(Clone, Copy, Debug, Default)]
struct Class {
    any: Seen,
    pointer: Seen,
    stores_pointer: bool,
    loads_pointer: bool,
    /// Whether one of the types cannot be converted to and from an integer.
    opaque: bool,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
enum Seen {
    #[default]
    Nothing,
    /// Always this type, which covers exactly one cell.
    Only(TypeId),
    Several,
}

impl Seen {
    fn add(&mut self, ty: TypeId, whole: bool) {
        let agrees = whole && (*self == Self::Nothing || *self == Self::Only(ty));
        *self = if agrees { Self::Only(ty) } else { Self::Several };
    }
}

impl Plan {
    pub fn new(ctx: &mut Context, slices: &Slices) -> Self {
        let cuts = cuts(ctx, &slices.slices);
        let mut plan = Self { homes: vec![Home::Nowhere; cuts.len()], cuts };
        Planner::new(ctx, &plan, &slices.slices).settle(ctx, &mut plan);
        slices.slices.iter().for_each(|slice| plan.gather_lanes(ctx, slice));
        plan
    }

    /// The cells of a range. Its ends are cuts, or no cell lies across them.
    pub fn cells(&self, range: &Range<u64>) -> Range<usize> {
        let start = self.cuts.partition_point(|&cut| cut < range.start);
        start..start + self.cuts[start..].iter().take_while(|&&cut| cut < range.end).count()
    }

    pub fn size(&self, cell: usize) -> u64 {
        self.cuts[cell + 1] - self.cuts[cell]
    }

    /// Gives the cells under a vector access one vector register, if they are exactly its lanes.
    fn gather_lanes(&mut self, ctx: &mut Context, slice: &Slice) {
        let (Use::Load(ty) | Use::Store(ty)) = slice.kind else { return };
        let (lanes, cells) = (Lanes::of(ctx, ty), self.cells(&slice.range));
        if let Home::Scalar(element) = self.homes[cells.start]
            && lanes.count > 1
            && cells.len() == lanes.count as usize
            && ctx.layout_of(element).bits == 8 * lanes.size
            && matches!(ctx[element], Type::Int(_) | Type::Float(_) | Type::Ptr(_))
            && self.homes[cells.clone()].iter().all(|&home| home == Home::Scalar(element))
        {
            let vector = ctx.vector_ty(lanes.count, element);
            self.homes[cells]
                .iter_mut()
                .zip(0..)
                .for_each(|(home, lane)| *home = Home::Lane { vector, lane });
        }
    }
}

/// The ends of every access and lane, each repeated at the other end of the copies over it.
fn cuts(ctx: &Context, slices: &[Slice]) -> Vec<u64> {
    let mut cuts = Vec::with_capacity(2 * slices.len());
    // Each end of a copy, with the start of the other.
    let mut links = Vec::new();
    for Slice { range, kind, .. } in slices {
        cuts.extend([range.start, range.end]);
        match *kind {
            Use::Load(ty) | Use::Store(ty) => {
                cuts.extend(Lanes::of(ctx, ty).ranges(range.start).skip(1).map(|lane| lane.start));
            }
            Use::Link(from) => {
                let end = from + (range.end - range.start);
                cuts.extend([from, end]);
                links.extend([(range.start, range.end, from), (from, end, range.start)]);
            }
            _ => {}
        }
    }
    cuts.sort_unstable();
    cuts.dedup();
    if links.is_empty() {
        return cuts;
    }
    links.sort_unstable();
    links.dedup();
    let mut all: BTreeSet<u64> = cuts.iter().copied().collect();
    while let Some(cut) = cuts.pop() {
        let earlier = links[..links.partition_point(|link| link.0 < cut)].iter().rev();
        for &(start, _, other) in
            earlier.take_while(|link| cut - link.0 < MAX_LINK).filter(|link| cut < link.1)
        {
            cuts.extend(Some(other + (cut - start)).filter(|&mirrored| all.insert(mirrored)));
        }
    }
    all.into_iter().collect()
}

struct Planner {
    facts: Vec<Facts>,
    /// Whether each cell is in the partition of the one before it.
    tied: Vec<bool>,
    pinned: Vec<bool>,
    /// The class of each cell, as an index into `classes`.
    class_of: Vec<usize>,
    classes: Vec<Class>,
    copied_to: Lists<Cell, Cell>,
    copied_from: Lists<Cell, Cell>,
}

impl Planner {
    fn new(ctx: &Context, plan: &Plan, slices: &[Slice]) -> Self {
        let count = plan.cuts.len();
        let (mut copies, mut tied) = (Vec::new(), vec![false; count]);
        for Slice { range, kind, .. } in slices {
            let Use::Link(from) = *kind else { continue };
            let (to, from) =
                (plan.cells(range), plan.cells(&(from..from + (range.end - range.start))));
            // The pieces of an overlapping copy could not be made one after the other in memory.
            if from.start < to.end && to.start < from.end {
                tied[from.start.min(to.start) + 1..from.end.max(to.end)].fill(true);
            }
            copies.extend(from.map(Cell::new).zip(to.map(Cell::new)));
        }
        let mut this = Self {
            facts: vec![Facts::empty(); count],
            tied,
            pinned: vec![false; count],
            class_of: vec![usize::MAX; count],
            classes: vec![Class::default(); count],
            copied_to: Lists::group(count, copies.iter().copied()),
            copied_from: Lists::group(count, copies.iter().map(|&(from, to)| (to, from))),
        };
        this.find_classes();
        slices.iter().for_each(|slice| this.note(ctx, plan, slice));
        this
    }

    fn find_classes(&mut self) {
        let mut work = Vec::new();
        for first in 0..self.class_of.len() {
            work.push(Cell::new(first));
            while let Some(cell) = work.pop() {
                if self.class_of[cell.index()] == usize::MAX {
                    self.class_of[cell.index()] = first;
                    work.extend(self.copied_to[cell].iter().chain(&self.copied_from[cell]));
                }
            }
        }
    }

    fn note(&mut self, ctx: &Context, plan: &Plan, Slice { range, kind, .. }: &Slice) {
        let cells = plan.cells(range);
        let facts = match *kind {
            Use::Load(_) => Facts::READ,
            Use::Fill => Facts::FILLED,
            Use::CopyIn { plain: true } => Facts::COPIED_IN,
            Use::CopyIn { plain: false } => Facts::COPIED_IN | Facts::FOREIGN,
            Use::CopyOut => Facts::BACKWARD,
            Use::Pin => return self.pinned[cells].fill(true),
            Use::Store(_) | Use::Clear | Use::Start | Use::Link(_) => Facts::empty(),
        };
        self.facts[cells.clone()].iter_mut().for_each(|known| *known |= facts);
        let (Use::Load(ty) | Use::Store(ty)) = *kind else { return };
        self.tied[cells.start + 1..cells.end].fill(true);
        let lanes = Lanes::of(ctx, ty);
        let is_pointer = ctx.space_of(lanes.ty).is_some();
        let converts = match ctx[lanes.ty] {
            Type::Ptr(space) => !ctx.layout().non_integral.contains(&space),
            Type::Float(kind) => kind != FloatKind::PpcFp128,
            ref other => matches!(other, Type::Int(_)),
        };
        for cell in cells {
            let (class, whole) =
                (&mut self.classes[self.class_of[cell]], plan.size(cell) == lanes.size);
            class.any.add(lanes.ty, whole);
            class.opaque |= !converts;
            if is_pointer {
                class.pointer.add(lanes.ty, whole);
                class.loads_pointer |= matches!(kind, Use::Load(_));
                class.stores_pointer |= matches!(kind, Use::Store(_));
            }
        }
    }

    /// A cell that stays is memory to the cells that it is copied to and from, which may make more
    /// of them stay.
    fn settle(mut self, ctx: &mut Context, plan: &mut Plan) {
        loop {
            self.pin_partitions();
            self.propagate();
            let mut settled = true;
            for cell in 0..plan.cuts.len() {
                let home =
                    if self.pinned[cell] { Some(Home::Memory) } else { self.home(ctx, plan, cell) };
                plan.homes[cell] = home.unwrap_or(Home::Memory);
                self.pinned[cell] |= home.is_none();
                settled &= home.is_some();
            }
            if settled {
                return;
            }
        }
    }

    fn pin_partitions(&mut self) {
        let count = self.pinned.len();
        (1..count).for_each(|cell| self.pinned[cell] |= self.tied[cell] && self.pinned[cell - 1]);
        (1..count)
            .rev()
            .for_each(|cell| self.pinned[cell - 1] |= self.tied[cell] && self.pinned[cell]);
        (0..count)
            .filter(|&cell| self.pinned[cell])
            .for_each(|cell| self.facts[cell] = Facts::all());
    }

    fn propagate(&mut self) {
        let mut work: Vec<_> = (0..self.facts.len()).map(Cell::new).collect();
        while let Some(cell) = work.pop() {
            for (copies, passed) in
                [(&self.copied_to, Facts::FORWARD), (&self.copied_from, Facts::BACKWARD)]
            {
                let facts = self.facts[cell.index()] & passed;
                for &other in &copies[cell] {
                    if !self.facts[other.index()].contains(facts) {
                        self.facts[other.index()] |= facts;
                        work.push(other);
                    }
                }
            }
        }
    }

    /// `None` if no register holds all that the cell's readers can tell.
    fn home(&self, ctx: &mut Context, plan: &Plan, cell: usize) -> Option<Home> {
        let (facts, class) = (self.facts[cell], self.classes[self.class_of[cell]]);
        if !facts.contains(Facts::READ) {
            return Some(Home::Nowhere);
        }
        if facts.contains(Facts::FOREIGN | Facts::COPIED_OUT) {
            return None;
        }
        let has_provenance = class.stores_pointer || facts.contains(Facts::FOREIGN);
        let needs_provenance = class.loads_pointer || facts.contains(Facts::COPIED_OUT);
        let size = plan.size(cell);
        // Bits that a type does not have cannot be copied through it.
        let sees_bytes = facts.intersects(Facts::COPIED_IN | Facts::COPIED_OUT | Facts::FILLED);
        match (class.any, class.pointer) {
            (Seen::Nothing, _) if !facts.contains(Facts::COPIED_IN) => Some(Home::Byte),
            (Seen::Nothing, _) if size > MAX_UNTYPED => None,
            (Seen::Only(ty), _) if !sees_bytes => Some(Home::Scalar(ty)),
            (Seen::Only(ty), _)
                if ctx.layout_of(ty).bits == 8 * size && ctx.lanes(ty).is_none() =>
            {
                (!class.opaque || !facts.contains(Facts::FILLED)).then_some(Home::Scalar(ty))
            }
            _ if class.opaque => None,
            (_, Seen::Only(pointer)) if has_provenance && needs_provenance => {
                Some(Home::Scalar(pointer))
            }
            (_, Seen::Several) if has_provenance && needs_provenance => None,
            _ => Some(Home::Scalar(ctx.int_ty(8 * size as u32))),
        }
    }
}
