//! Type-based aliasing: accesses whose `!tbaa` tags exclude each other may not share a byte.
//!
//! Each byte has a history, the tags that have read and written it. Histories are few, so they are
//! interned, and what each access does to each is remembered.

use std::ops::Range;

use miscomp_core::ir::{EntityRef, MdNodeId, Metadata, Module};
use rustc_hash::FxHashMap;

/// An interned access tag. Zero is no tag.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct TagId(u16);

impl TagId {
    pub const NONE: Self = Self(0);
}

/// How an access stands with the earlier ones to its bytes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Clash {
    None,
    /// It excludes an earlier access, as when memory is reused for another type.
    Reuse,
    /// It loads what a store that it excludes wrote last.
    Pun,
}

#[derive(Debug, PartialEq, Eq)]
struct Tag {
    /// The types from the base type inwards and up to the root, each with the offset in it.
    path: Vec<(MdNodeId, u64)>,
    /// The access type and its ancestors.
    lineage: Vec<MdNodeId>,
    immutable: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
struct History {
    last_write: TagId,
    /// Sorted, each with whether it wrote.
    accesses: Vec<(TagId, bool)>,
}

/// The deepest nesting of types that is followed.
const MAX_DEPTH: usize = 256;

/// The tags of a module and the history of each byte.
#[derive(Debug, Default)]
pub struct Tbaa {
    tags: Vec<Tag>,
    by_node: FxHashMap<MdNodeId, Option<TagId>>,
    histories: Vec<History>,
    history_ids: FxHashMap<History, u16>,
    /// For each history, by [`step`]: the next history and the clash, once they are known.
    transitions: Vec<Vec<Option<(u16, Clash)>>>,
    /// The history of each byte of memory, as far as a tagged access has come.
    bytes: Vec<u16>,
}

#[inline]
fn step(tag: TagId, write: bool) -> usize {
    usize::from(tag.0) * 2 + usize::from(write)
}

impl Tbaa {
    /// The tag of a `!tbaa` attachment; `None` if its format is not known.
    pub fn tag(&mut self, module: &Module, node: MdNodeId) -> Option<TagId> {
        *self.by_node.entry(node).or_insert_with(|| {
            let id = u16::try_from(self.tags.len() + 1).ok()?;
            self.tags.push(Tag::read(module, node)?);
            Some(TagId(id))
        })
    }

    /// Whether the tag says that its memory never changes.
    pub fn is_immutable(&self, tag: TagId) -> bool {
        tag != TagId::NONE && self.tags[usize::from(tag.0) - 1].immutable
    }

    /// Forgets what has accessed `range`.
    #[inline]
    pub fn clear(&mut self, range: Range<usize>) {
        let end = range.end.min(self.bytes.len());
        if range.start < end {
            self.bytes[range.start..end].fill(0);
        }
    }

    /// Like [`Tbaa::touch`], if `N` bytes have one history to which such an access was added before,
    /// without a clash. Adding it twice does no harm.
    #[inline(always)]
    pub fn touch_routinely<const N: usize>(
        &mut self,
        at: usize,
        tag: TagId,
        write: bool,
    ) -> Option<()> {
        let histories = self.bytes.get_mut(at..)?.first_chunk_mut::<N>()?;
        let known = self.transitions.get(usize::from(histories[0]))?.get(step(tag, write))?;
        let (next, Clash::None) = (*known)? else { return None };
        (*histories == [histories[0]; N]).then(|| *histories = [next; N])
    }

    /// Adds an access to the history of its bytes.
    pub fn touch(&mut self, range: Range<usize>, tag: TagId, write: bool) -> Clash {
        if self.bytes.len() < range.end {
            self.bytes.resize(range.end.next_multiple_of(4096), 0);
        }
        let (mut worst, mut at) = (Clash::None, range.start);
        while at < range.end {
            let history = self.bytes[at];
            let (next, clash) = self.transition(history, tag, write);
            for byte in self.bytes[at..range.end].iter_mut().take_while(|byte| **byte == history) {
                (*byte, at) = (next, at + 1);
            }
            worst = worst.max(clash);
        }
        worst
    }

    fn transition(&mut self, from: u16, tag: TagId, write: bool) -> (u16, Clash) {
        if self.histories.is_empty() {
            self.intern(History::default());
        }
        let (row, column) = (usize::from(from), step(tag, write));
        if let Some(Some(known)) = self.transitions[row].get(column) {
            return *known;
        }
        let mut history = self.histories[row].clone();
        let tag_of = |id: TagId| &self.tags[usize::from(id.0) - 1];
        let excludes = |other: TagId| other != TagId::NONE && !tag_of(tag).may_alias(tag_of(other));
        let mut clash = if !write && excludes(history.last_write) {
            Clash::Pun
        } else if history.accesses.iter().any(|&(other, wrote)| (write || wrote) && excludes(other))
        {
            Clash::Reuse
        } else {
            Clash::None
        };
        if let Err(index) = history.accesses.binary_search(&(tag, write)) {
            history.accesses.insert(index, (tag, write));
        }
        if write {
            history.last_write = tag;
        }
        let next = self.intern(history).unwrap_or_else(|| {
            // With no room for another history, this one is lost, and with it any certainty.
            clash = clash.max(Clash::Reuse);
            0
        });
        let row = &mut self.transitions[row];
        row.resize(row.len().max(column + 1), None);
        *row[column].insert((next, clash))
    }

    fn intern(&mut self, history: History) -> Option<u16> {
        if let Some(&id) = self.history_ids.get(&history) {
            return Some(id);
        }
        let id = u16::try_from(self.histories.len()).ok()?;
        self.history_ids.insert(history.clone(), id);
        self.histories.push(history);
        self.transitions.push(Vec::new());
        Some(id)
    }
}

impl Tag {
    fn read(module: &Module, node: MdNodeId) -> Option<Self> {
        let number = |operand: &Metadata| match operand {
            Metadata::Const(constant) => module.ctx.as_int(*constant)?.to_u64(),
            _ => None,
        };
        // A tag without a base type is a scalar type that stands for itself.
        let (base, access, offset, flag) = match module.metadata[node].operands() {
            [Metadata::Node(base), Metadata::Node(access), offset, rest @ ..] => {
                (*base, *access, number(offset)?, rest.first())
            }
            [Metadata::String(_), rest @ ..] => (node, node, 0, rest.get(1)),
            _ => return None,
        };
        let walk = |mut ty: MdNodeId, mut offset: u64| {
            let mut path = Vec::new();
            while path.len() < MAX_DEPTH {
                path.push((ty, offset));
                let operands = module.metadata[ty].operands();
                if matches!(operands, [Metadata::Node(_), _, _, ..]) {
                    return None;
                }
                let members = operands.get(1..).unwrap_or_default().chunks(2);
                let members =
                    members.map(|member| (member[0], member.get(1).and_then(number).unwrap_or(0)));
                let inner =
                    members.clone().rfind(|(_, start)| *start <= offset).or(members.take(1).next());
                let Some((Metadata::Node(inner), start)) = inner else { return Some(path) };
                (ty, offset) = (inner, offset.saturating_sub(start));
            }
            None
        };
        let (mut path, mut lineage) = (walk(base, offset)?, walk(access, 0)?);
        if access == node && flag.is_some() {
            // LLVM's reader gives such a tag a new type without the flag, which nothing else has.
            let own = MdNodeId::new(module.metadata.len() + node.index());
            (path[0].0, lineage[0].0) = (own, own);
        }
        Some(Self {
            path,
            lineage: lineage.into_iter().map(|(ty, _)| ty).collect(),
            immutable: flag.and_then(number).is_some_and(|flag| flag != 0),
        })
    }

    fn may_alias(&self, other: &Self) -> bool {
        let Some(&common) = self.lineage.iter().find(|ty| other.lineage.contains(ty)) else {
            return true;
        };
        self.encloses(other, common).or_else(|| other.encloses(self, common)).unwrap_or(false)
    }

    /// If `inner` may access a part of this tag's base object, whether it is the part accessed.
    fn encloses(&self, inner: &Self, common: MdNodeId) -> Option<bool> {
        let is_scalar = |tag: &Self| tag.path[0].0 == tag.lineage[0];
        if is_scalar(self) && self.lineage[0] == common {
            return Some(true);
        }
        let &(ty, offset) = self.path.iter().find(|(ty, _)| *ty == inner.path[0].0)?;
        Some(offset == inner.path[0].1 || ty == self.lineage[0] || is_scalar(inner))
    }
}
