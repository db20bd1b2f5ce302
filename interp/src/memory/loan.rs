//! Loans: the restricted views through which a callee sees its pointer arguments.

use std::ops::Range;

use miscomp_core::ir::{Captures, ModRef};

use super::{Byte, Entry, Footprint, Life, Memory};
use crate::{
    Limit,
    value::{Prov, Word},
};

/// What the attributes of a parameter promise about pointers based on it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Terms {
    pub access: ModRef,
    pub captures: Captures,
    pub captures_by_return: Captures,
    pub noalias: bool,
    pub nofree: bool,
    pub dead_on_return: bool,
    /// Offsets from the pointer.
    pub initializes: Box<[(i64, i64)]>,
}

impl Default for Terms {
    fn default() -> Self {
        Self {
            access: ModRef::all(),
            captures: Captures::all(),
            captures_by_return: Captures::all(),
            noalias: false,
            nofree: false,
            dead_on_return: false,
            initializes: Box::default(),
        }
    }
}

/// A loan under way. Ranges and footprints are in offsets of the object.
#[derive(Debug)]
pub(super) struct Loan {
    pub prov: Prov,
    pub parent: Prov,
    /// What these terms and all the outer ones allow.
    pub access: ModRef,
    pub captures: Captures,
    pub captures_by_return: Captures,
    pub nofree: bool,
    /// Whether a pointer with this provenance may outlive the call.
    pub stored: bool,
    /// Whether this loan or an outer one has to see each access.
    pub watchful: bool,
    pub ledger: Option<Box<Ledger>>,
}

/// What a watchful loan keeps of the accesses to its object.
#[derive(Debug, Default)]
pub(super) struct Ledger {
    pub noalias: bool,
    pub dead_on_return: bool,
    pub uninitialized: Vec<Range<u64>>,
    pub through: Footprint,
    pub beside: Footprint,
}

impl Loan {
    pub fn unchecked_access(&self) -> ModRef {
        if self.watchful { ModRef::empty() } else { self.access }
    }
}

impl Memory<'_> {
    /// The number of loans under way.
    pub fn loans(&self) -> usize {
        self.loans.len()
    }

    /// Restricts `pointer`, which lies at `offset` in its object, until [`Memory::end_loans`].
    pub fn lend(&mut self, pointer: &mut Word, offset: i64, terms: &Terms) -> Result<(), Limit> {
        let parent = pointer.prov();
        let (Some(&view), Some(object)) = (self.view(parent), self.object(parent)) else {
            return Ok(());
        };
        if object.life == Life::Dead {
            return Ok(());
        }
        let clamp = |bound: i64| bound.saturating_add(offset).clamp(0, view.size as i64) as u64;
        let uninitialized = terms.initializes.iter().map(|&(start, end)| clamp(start)..clamp(end));
        let ledger =
            (terms.noalias || terms.dead_on_return || !terms.initializes.is_empty()).then(|| {
                let (noalias, dead_on_return) = (terms.noalias, terms.dead_on_return);
                Box::new(Ledger {
                    noalias,
                    dead_on_return,
                    uninitialized: uninitialized.collect(),
                    ..Ledger::default()
                })
            });
        let outer = self.loans_behind(parent).next();
        let index = self.loans.len() as u32;
        let mut loan = Loan {
            prov: Prov::NONE,
            parent,
            access: self.allowed(parent) & terms.access,
            captures: terms.captures,
            captures_by_return: terms.captures_by_return,
            nofree: terms.nofree,
            stored: false,
            watchful: ledger.is_some() || outer.is_some_and(|outer| outer.watchful),
            ledger,
        };
        loan.prov = self.add_view(view, Entry::Loan(index), Prov::LOAN)?;
        *pointer = Word::new(pointer.bits, pointer.mask, pointer.state(), loan.prov);
        self.loans.push(loan);
        self.update(parent, |object| {
            object.loans.push(index);
            object.exclusive_loans += u32::from(terms.noalias);
        });
        Ok(())
    }

    /// Ends the loans made since there were `kept`. `returned` are the words of the result.
    pub fn end_loans(&mut self, kept: usize, returned: &mut [Word]) {
        while self.loans.len() > kept {
            let Some(mut loan) = self.loans.pop() else { break };
            let mut captures = loan.captures;
            for word in returned.iter_mut().filter(|word| word.prov() == loan.prov) {
                if loan.captures_by_return.contains(Captures::PROVENANCE) {
                    *word = Word::new(word.bits, word.mask, word.state(), loan.parent);
                } else {
                    loan.stored = true;
                    captures |= loan.captures_by_return;
                }
            }
            let exclusive = loan.ledger.as_ref().is_some_and(|ledger| ledger.noalias);
            let object = self.update(loan.prov, |object| {
                object.loans.pop();
                object.exclusive_loans -= u32::from(exclusive);
            });
            if let (Some(object), Some(ledger)) =
                (object.filter(|object| object.life == Life::Live), &loan.ledger)
            {
                let start = object.start as usize;
                for range in &ledger.uninitialized {
                    self.bytes.fill(
                        start + range.start as usize..start + range.end as usize,
                        Byte::UNDEF,
                    );
                }
                for offset in ledger.through.written().filter(|_| ledger.dead_on_return) {
                    self.bytes.set(start + offset as usize, Byte::POISON);
                }
            }
            let view = &mut self.views[loan.prov.index()];
            (view.readable, view.writable) = (0, 0);
            let mut access = ModRef::empty();
            access.set(ModRef::READ, captures.contains(Captures::READ_PROVENANCE));
            access.set(ModRef::WRITE, captures.contains(Captures::PROVENANCE));
            let observable = !access.is_empty() || captures.contains(Captures::ADDRESS);
            self.entries[loan.prov.index()] =
                Entry::Lapsed { parent: loan.parent, access, observable };
            if loan.stored { self.note_stored(loan.parent) } else { self.vacate(loan.prov) }
        }
    }

    /// Notes that a pointer with this provenance went where it may outlive a call.
    pub fn note_stored(&mut self, prov: Prov) {
        if let (Some(_), Entry::Loan(index)) = (self.view(prov), &self.entries[prov.index()]) {
            self.loans[*index as usize].stored = true;
        }
    }

    /// `prov` without the lapsed loans that no longer restrict it.
    pub fn settled(&self, mut prov: Prov) -> Prov {
        while let Some(&Entry::Lapsed { parent, access, .. }) =
            self.view(prov).map(|_| &self.entries[prov.index()])
            && access.is_all()
        {
            prov = parent;
        }
        prov
    }

    /// The entries from `prov` out to its object's own.
    fn chain(&self, prov: Prov) -> impl Iterator<Item = (&super::View, &Entry)> {
        let entry = |prov: Prov| Some((self.view(prov)?, &self.entries[prov.index()]));
        std::iter::successors(entry(prov), move |(_, last)| match last {
            Entry::Loan(index) => entry(self.loans[*index as usize].parent),
            Entry::Lapsed { parent, .. } => entry(*parent),
            _ => None,
        })
    }

    /// The loans under way that `prov` is based on, innermost first.
    pub(super) fn loans_behind(&self, prov: Prov) -> impl Iterator<Item = &Loan> {
        self.chain(prov).filter_map(|(_, entry)| match entry {
            Entry::Loan(index) => Some(&self.loans[*index as usize]),
            _ => None,
        })
    }

    /// What the attributes in force allow through `prov`.
    pub fn allowed(&self, prov: Prov) -> ModRef {
        let mut allowed = ModRef::all();
        for (view, entry) in self.chain(prov) {
            match entry {
                Entry::Lapsed { access, .. } => {
                    allowed &= *access;
                    continue;
                }
                Entry::Loan(index) => allowed &= self.loans[*index as usize].access,
                _ => {}
            }
            allowed
                .set(ModRef::READ, allowed.contains(ModRef::READ) && view.born >= self.floors.read);
            allowed.set(
                ModRef::WRITE,
                allowed.contains(ModRef::WRITE) && view.born >= self.floors.write,
            );
            break;
        }
        allowed
    }

    /// Whether `prov` outlived a call that promised not to capture this much of it.
    pub fn is_revoked(&self, prov: Prov, wanted: ModRef) -> bool {
        self.chain(prov).any(|(_, entry)| {
            matches!(entry, Entry::Lapsed { access, observable, .. } if !observable || !access.contains(wanted))
        })
    }

    /// What the calls under way may capture of `prov`.
    pub fn capturable(&self, prov: Prov) -> Captures {
        self.loans_behind(prov).fold(Captures::all(), |all, loan| all & loan.captures)
    }

    /// Whether a call under way has promised not to free through `prov`.
    pub fn forbids_free(&self, prov: Prov) -> bool {
        self.loans_behind(prov).any(|loan| loan.nofree)
    }

    /// Whether `prov` is based on every `noalias` parameter that points to its object.
    pub fn respects_noalias(&self, prov: Prov) -> bool {
        let exclusive = |loan: &&Loan| loan.ledger.as_ref().is_some_and(|ledger| ledger.noalias);
        let behind = self.loans_behind(prov).filter(exclusive).count();
        self.object(prov).is_some_and(|object| object.exclusive_loans as usize == behind)
    }
}
