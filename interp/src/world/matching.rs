//! Refinement: whether what this run shows is among what the record allows.

use miscomp_core::ir::AddrSpace;

use super::{Link, Meaning, Mismatch, Observation, Seen, Shown, Snapshot};
use crate::{
    Difference, Fault, MemoryDifference,
    choices::Role,
    machine::{Flow, Machine},
    memory::{Byte, Bytes, Life, Origin},
    shape::{Field, Kind, Shape},
    value::{Prov, State, Word, low_mask},
};

/// How some bits stand to those of `before`.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
enum Fit {
    Allowed,
    /// Within what was approximated of `before`, but not its sample.
    Unsure,
    Differs(Fault),
}

/// Up to 64 bits of a value or of memory.
#[derive(Clone, Copy)]
struct Bits {
    bits: u64,
    /// The poison bits, or else the open ones.
    mask: u64,
    state: State,
}

impl Bits {
    fn of_word(word: &Word) -> Self {
        let mask = if word.state().contains(State::POISON) { u64::MAX } else { word.masked() };
        Self { bits: word.bits, mask, state: word.state() }
    }

    fn of_byte(byte: Byte) -> Self {
        Self { bits: byte.data.into(), mask: byte.mask.into(), state: byte.state }
    }

    /// Poison allows anything, undef any value or undef, and a fixed choice any value.
    fn allows(self, after: Self) -> Fit {
        let (is_poison, turns_poison) =
            (self.state.contains(State::POISON), after.state.contains(State::POISON));
        let may_be_open = if is_poison || self.state.contains(State::VARIES) && !turns_poison {
            self.mask
        } else {
            0
        };
        let changed = (self.bits ^ after.bits) & !after.mask;
        if changed & !self.mask != 0 {
            Fit::Differs(Fault::Value)
        } else if after.mask & !may_be_open != 0 {
            match self.state.contains(State::MAYBE_POISON) {
                true => Fit::Unsure,
                false => Fit::Differs(if turns_poison { Fault::Poison } else { Fault::Undef }),
            }
        } else if self.state.contains(State::APPROXIMATE) && changed | after.mask != 0 {
            Fit::Unsure
        } else {
            Fit::Allowed
        }
    }
}

/// A value of this run.
pub type Shaped<'a> = (&'a Shape, &'a [Word]);

/// One attempt to match an observation.
pub struct Matcher<'a, 'm> {
    machine: &'a Machine<'m>,
    /// The links that this observation has added.
    pub links: Vec<Link>,
    pub unsure: bool,
    /// Whether it is one try among keyed calls. Those know no object from an earlier call, and a
    /// mismatch needs no words.
    pub is_trial: bool,
}

/// The bytes shown on each side of one that differs.
const WINDOW: usize = 8;

impl<'a, 'm> Matcher<'a, 'm> {
    pub fn new(machine: &'a Machine<'m>) -> Self {
        Self { machine, links: Vec::new(), unsure: false, is_trial: false }
    }

    /// Whether a run of `before` is held against its own earlier call. What is open on either side
    /// may then be the same.
    fn is_reflexive(&self) -> bool {
        self.machine.role() == Role::Before
    }

    /// The object of this run that stands for one of the record, and how far into it that starts.
    pub fn counterpart(&self, recorded: Prov) -> Option<(Prov, i64)> {
        let link = self
            .links
            .iter()
            .chain(&self.machine.world.links)
            .find(|link| link.recorded == recorded);
        let is_shared = || {
            let origin = self.machine.memory.object(recorded).map(|object| object.origin);
            let variable = self.machine.scene.variables.get(recorded.index() - Prov::RESERVED);
            variable.map_or(matches!(origin, Some(Origin::Buffer(_))), |variable| {
                variable.fixed || variable.visible
            })
        };
        link.map(|link| (link.own, link.shift))
            .or_else(|| (self.is_reflexive() || is_shared()).then_some((recorded, 0)))
    }

    fn settle(&mut self, fit: Fit) -> Option<Fault> {
        match fit {
            Fit::Allowed => None,
            Fit::Differs(fault) if fault == Fault::Value || !self.is_reflexive() => Some(fault),
            _ => {
                self.unsure = true;
                None
            }
        }
    }

    /// Matches values and memory. `name` says what differs about the value at an index.
    pub fn observation(
        &mut self,
        recorded: &Observation,
        values: &[Shaped],
        name: impl Fn(usize, Fault) -> (Difference, String),
    ) -> Flow<Option<Mismatch>> {
        let count = recorded.values.len().max(values.len());
        for index in 0..count {
            let (seen, (shape, words)) = match (recorded.values.get(index), values.get(index)) {
                (Some(seen), Some(&value)) if seen.len() == value.0.fields.len() => (seen, value),
                _ => {
                    let (before, after) = (
                        Shown::Text(format!("{} operands", recorded.values.len())),
                        format!("{} operands", values.len()),
                    );
                    let (difference, context) = name(index, Fault::Value);
                    return Ok(Some(Mismatch { difference, context, before, after, bytes: None }));
                }
            };
            for (seen, field) in seen.iter().zip(&shape.fields) {
                let words = &words[field.words()];
                self.machine.check_not_captured(words[0].prov())?;
                if let Some(fault) = self.scalar(seen, field, words) {
                    if self.is_trial {
                        return Ok(Some(Mismatch::unspoken()));
                    }
                    let (before, after) =
                        (Shown::Scalar(seen.clone()), self.machine.describe_scalar(field, words));
                    let (difference, context) = name(index, fault);
                    return Ok(Some(Mismatch { difference, context, before, after, bytes: None }));
                }
            }
        }
        let copies = recorded.copies.iter().map(|(index, copy)| {
            let (shape, words) = values[*index];
            let place = shape.fields.first().and_then(|field| self.place(field.kind, &words[0]));
            (copy, place.map(|(root, offset)| (root, offset - copy.offset as i64)))
        });
        for (snapshot, place) in copies
            .collect::<Vec<_>>()
            .into_iter()
            .chain(recorded.memory.iter().map(|snapshot| (snapshot, None)))
        {
            if let Some((root, shift)) = place.or_else(|| self.counterpart(snapshot.root))
                && let Some(mismatch) = self.memory(snapshot, root, shift)?
            {
                return Ok(Some(mismatch));
            }
        }
        Ok(None)
    }

    fn place(&self, kind: Kind, word: &Word) -> Option<(Prov, i64)> {
        let Kind::Ptr(space) = kind else { return None };
        self.machine.memory.pointee(word, &self.machine.space(space))
    }

    fn scalar(&mut self, seen: &Seen, field: &Field, words: &[Word]) -> Option<Fault> {
        let (word, is_pointer) = (&words[0], seen.field.is_pointer());
        if seen.field.width != field.width && !(is_pointer && field.is_pointer()) {
            return Some(Fault::Value);
        }
        let defined =
            Bits { bits: word.bits, mask: 0, state: State::empty() }.allows(Bits::of_word(word));
        let fit = match seen.meaning {
            Meaning::Untraceable => Fit::Unsure,
            Meaning::Irrelevant => {
                if defined == Fit::Allowed {
                    defined
                } else {
                    Fit::Unsure
                }
            }
            _ if self.is_reflexive()
                && word.state().intersects(State::MASKED | State::ADDRESS)
                && self.machine.is_chosen(word.prov()) =>
            {
                Fit::Unsure
            }
            Meaning::Bits => {
                let mut pairs = seen.words.iter().zip(words);
                return pairs.find_map(|(before, after)| {
                    self.settle(Bits::of_word(before).allows(Bits::of_word(after)))
                });
            }
            _ if defined != Fit::Allowed => defined,
            Meaning::Function(name) if self.machine.function_name(word) == Some(name) => {
                Fit::Allowed
            }
            Meaning::Function(_) if word.bits == 0 => Fit::Differs(Fault::Value),
            Meaning::Function(_) => Fit::Unsure,
            Meaning::Null => match field.kind {
                Kind::Ptr(space) if word.bits == self.machine.space(space).null => Fit::Allowed,
                _ => Fit::Differs(Fault::Value),
            },
            Meaning::Into { root, offset, space, constant } => {
                let space =
                    if let Kind::Ptr(own) = field.kind { own } else { self.own_space(space) };
                let word = if word.prov().is_view() {
                    *word
                } else {
                    Word::pointer(word.bits, Prov::CAST)
                };
                let link = self.place(Kind::Ptr(space), &word).map(|(own, at)| Link {
                    recorded: root,
                    own,
                    shift: at.wrapping_sub(offset),
                });
                match link.map(|link| self.link(link, constant)) {
                    Some(true) => Fit::Allowed,
                    _ if is_pointer && word.prov().is_view() || word.bits == 0 => {
                        Fit::Differs(Fault::Value)
                    }
                    _ => Fit::Unsure,
                }
            }
        };
        self.settle(fit)
    }

    fn own_space(&self, recorded: AddrSpace) -> AddrSpace {
        self.machine.scene.space_on(usize::from(!self.is_reflexive()), recorded)
    }

    /// Adds a link, unless it contradicts another. A constant may have been duplicated.
    fn link(&mut self, link: Link, constant: bool) -> bool {
        let kept = self.machine.world.links.iter().filter(|_| !self.is_trial);
        match self.links.iter().chain(kept).find(|known| known.recorded == link.recorded) {
            Some(known) if !constant => *known == link,
            _ => {
                self.links.push(link);
                true
            }
        }
    }

    /// Matches a snapshot with the object `root`, `shift` bytes further on.
    pub fn memory(
        &mut self,
        snapshot: &Snapshot,
        root: Prov,
        shift: i64,
    ) -> Flow<Option<Mismatch>> {
        let memory = &self.machine.memory;
        let Some(object) = memory.object(root) else { return Ok(None) };
        let (size, first) = (snapshot.bytes.len(), (snapshot.offset as i64).saturating_add(shift));
        let is_whole = first >= 0
            && first as u64 + size as u64 <= object.size.into()
            && object.life == Life::Live;
        let start = (i64::from(object.start).saturating_add(first)) as usize;
        if is_whole && snapshot.bytes.is_plainly_in(&memory.bytes, start) {
            return Ok(None);
        }
        if object.life != Life::Live && self.is_trial {
            return Ok(None);
        }
        // What lies outside the object, or in one that has ended, reads as poison.
        let own = |at: usize| match first.saturating_add(at as i64) {
            offset if object.life == Life::Live && (0..object.size.into()).contains(&offset) => {
                memory.bytes.byte(start.wrapping_add(at))
            }
            _ => Byte::POISON,
        };
        let mut cells = snapshot.cells.iter().peekable();
        for at in 0..size {
            if is_whole
                && snapshot.bytes.state.get(at).unwrap_or(&0) | memory.bytes.state[start + at] == 0
                && snapshot.bytes.data[at] == memory.bytes.data[start + at]
            {
                continue;
            }
            let (before, after) = (snapshot.bytes.byte(at), own(at));
            let mut fault = None;
            if let Some((_, seen)) = cells.next_if(|(start, _)| *start == at) {
                let (mut bytes, mut words) =
                    (Bytes::undef(seen.field.bytes as usize), [Word::default()]);
                (0..bytes.len()).for_each(|index| bytes.set(index, own(at + index)));
                let space = if let Meaning::Into { space, .. } = seen.meaning {
                    self.own_space(space)
                } else {
                    AddrSpace(0)
                };
                let field = Field::new(Kind::Ptr(space), seen.field.width);
                bytes.get(0, &field, &mut words, memory.order, false);
                words[0].bits &= low_mask(field.width);
                fault = self.scalar(seen, &field, &words);
            } else if !before.is_poison() || before.mask != 0xff {
                self.machine.check_not_captured(after.prov)?;
                let is_null = |byte: Byte| {
                    byte.state == State::POINTER
                        && byte.prov == Prov::NONE
                        && matches!(byte.data, 0 | 0xff)
                };
                let nulls_differ = !self.machine.scene.changed_nulls.is_empty();
                let both_null = nulls_differ && is_null(before) && is_null(after);
                let fit = match Bits::of_byte(before).allows(Bits::of_byte(after)) {
                    _ if both_null => Fit::Allowed,
                    _ if self.is_reflexive() && self.machine.is_chosen(after.prov) => Fit::Unsure,
                    fit => fit,
                };
                fault = self.settle(fit);
            }
            if let Some(fault) = fault {
                if self.is_trial {
                    return Ok(Some(Mismatch::unspoken()));
                }
                let window = at.saturating_sub(WINDOW)..size.min(at + WINDOW + 1);
                let in_cell = |at: usize| {
                    snapshot.cells.iter().find(|(start, seen)| {
                        (*start..start + seen.field.bytes as usize).contains(&at)
                    })
                };
                let shown = |at: usize| {
                    if in_cell(at).is_some() {
                        "&&".to_owned()
                    } else {
                        hex(snapshot.bytes.byte(at))
                    }
                };
                let difference = MemoryDifference {
                    object: String::new(),
                    space: object.home,
                    offset: snapshot.offset + at as u64,
                    fault,
                    window: snapshot.offset + window.start as u64,
                    before: window.clone().map(shown).collect(),
                    after: window
                        .map(|at| {
                            if self
                                .machine
                                .memory
                                .object(own(at).prov)
                                .is_some_and(|object| object.chosen)
                            {
                                "&&".to_owned()
                            } else {
                                hex(own(at))
                            }
                        })
                        .collect(),
                };
                let bytes = Some([
                    (snapshot.root, difference.offset),
                    (root, first.saturating_add(at as i64) as u64),
                ]);
                let before = in_cell(at).map_or_else(
                    || Shown::Text(spell(before)),
                    |(_, seen)| Shown::Scalar(seen.clone()),
                );
                let after = if self.machine.memory.object(after.prov).is_some() && after.mask == 0 {
                    format!("part of a pointer to {}", self.machine.object_name(after.prov))
                } else {
                    spell(after)
                };
                return Ok(Some(Mismatch {
                    difference: Difference::Memory(difference),
                    context: String::new(),
                    before,
                    after,
                    bytes,
                }));
            }
        }
        Ok(None)
    }
}

/// Two characters for a byte.
fn hex(byte: Byte) -> String {
    let digit = |shift: u32| match byte.mask >> shift & 0xf {
        0 => char::from_digit(u32::from(byte.data >> shift & 0xf), 16).unwrap_or('0'),
        _ if byte.is_poison() => 'P',
        _ => '?',
    };
    [digit(4), digit(0)].into_iter().collect()
}

fn spell(byte: Byte) -> String {
    match byte.mask {
        0xff if byte.is_poison() => "poison".to_owned(),
        0xff if byte.state.contains(State::VARIES) => "undef".to_owned(),
        0 | 0x0f | 0xf0 | 0xff => format!("0x{}", hex(byte)),
        // Hex digits would hide the bits that are known.
        _ => {
            let open = if byte.is_poison() { 'P' } else { '?' };
            let digit = |bit: u8| match (byte.mask >> bit & 1, byte.data >> bit & 1) {
                (0, value) => char::from(b'0' + value),
                _ => open,
            };
            format!("0b{}", (0..8).rev().map(digit).collect::<String>())
        }
    }
}
