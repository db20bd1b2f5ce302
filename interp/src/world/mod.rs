//! The outside world: what a run shows it, and what it does in return.
//!
//! A run of `before` writes a [`Record`]. A run of `after` is held against that record as it goes,
//! and gets the same answers from outside functions.

mod behavior;
mod events;
mod matching;
mod outside;
mod survey;

use std::rc::Rc;

use miscomp_core::ir::{AddrSpace, ApInt, ModRef};
use rand::SeedableRng;
use rand_xoshiro::SplitMix64;
use smallvec::SmallVec;

use crate::{
    Difference, Input, Reason, Scalar, Site,
    memory::{Addresses, Bytes},
    shape::Field,
    value::{Prov, Word},
};

/// All that a run of `before` showed and was told.
#[derive(Debug, Default)]
pub struct Record {
    /// What has an order.
    pub events: Vec<Event>,
    /// Calls that may be moved, merged or dropped. They are found by what they can see.
    keyed: Vec<Rc<OutsideCall>>,
    objects: Vec<OutsideObject>,
    /// The bytes that its snapshots take.
    weight: usize,
}

/// Something that the outside world sees.
#[derive(Debug)]
pub struct Event {
    pub kind: EventKind,
    pub site: Option<Site>,
}

#[derive(Debug)]
pub enum EventKind {
    Return(Observation),
    Call(Rc<OutsideCall>),
    Volatile(Volatile),
    /// A volatile `memcpy` or `memset`, which may be carried out in any number of pieces.
    Bulk([Option<Volatile>; 2]),
    Output {
        stream: u64,
        bytes: Vec<u8>,
    },
    Exit(i32),
    Trap,
}

/// A volatile access.
#[derive(Debug)]
pub struct Volatile {
    write: bool,
    size: u64,
    /// The address, unless it is a choice.
    address: Option<u64>,
    /// What a store wrote.
    stored: Option<Snapshot>,
}

/// Values, and the memory that can be read along with them.
#[derive(Debug, Default)]
pub struct Observation {
    /// For each value its scalars.
    values: Vec<Vec<Seen>>,
    /// The contents of `byval` arguments, by the argument's position.
    copies: Vec<(usize, Snapshot)>,
    memory: Vec<Snapshot>,
}

/// A scalar that `before` showed.
#[derive(Clone, Debug)]
pub struct Seen {
    pub field: Field,
    pub words: SmallVec<[Word; 1]>,
    meaning: Meaning,
}

/// How a scalar relates to its counterpart.
#[derive(Clone, Copy, Debug)]
enum Meaning {
    Bits,
    Null,
    /// The address of an object whose place is a choice. Its counterpart is found by this very
    /// observation, and the two then match by their contents.
    Into {
        root: Prov,
        offset: i64,
        space: AddrSpace,
        constant: bool,
    },
    /// The address of a function that may be merged with another, by the hash of its name.
    Function(u64),
    /// It depends on an address that is a choice, in a way that is not followed.
    Untraceable,
    /// The address of an object that has ended, or of a `byval` argument.
    Irrelevant,
}

/// Bytes of an object of `before`.
#[derive(Debug)]
struct Snapshot {
    root: Prov,
    offset: u64,
    /// Poison stands for the bytes that are not compared here.
    bytes: Bytes,
    /// The addresses of objects whose place is a choice, by their offset in `bytes`.
    cells: Vec<(usize, Seen)>,
}

/// One call of an outside function.
#[derive(Debug)]
pub struct OutsideCall {
    pub callee: Rc<str>,
    observation: Observation,
    rights: Rights,
    /// The ordered calls before it, if it can read what they may have changed.
    epoch: Option<usize>,
    writes: Vec<Write>,
    result: Vec<Produced>,
    halts: bool,
}

/// What an outside function was allowed to do, and is taken to have done.
#[derive(Debug)]
struct Rights {
    other: ModRef,
    inaccessible: ModRef,
    /// For each argument its access to the pointee, and whether it was kept for later.
    args: Vec<(ModRef, bool)>,
}

#[derive(Debug)]
struct Write {
    /// The argument that it went through.
    via: Option<usize>,
    root: Prov,
    offset: u64,
    data: Vec<u8>,
}

/// A scalar that an outside function returned.
#[derive(Debug)]
enum Produced {
    Bits(ApInt),
    Null,
    /// The scalar at the same place in this argument.
    Argument(usize),
    Object(Prov),
}

/// An object that an outside function made.
#[derive(Debug)]
struct OutsideObject {
    root: Prov,
    space: AddrSpace,
    address: u64,
    align: u64,
    contents: Vec<u8>,
    /// Whether it is a new allocation, which counts as the running function's own.
    is_new: bool,
}

/// Says that an object of `before` is a part of one of this run, `shift` bytes further on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
struct Link {
    recorded: Prov,
    own: Prov,
    shift: i64,
}

/// How `after` departs from the record.
#[derive(Debug)]
pub struct Mismatch {
    pub difference: Difference,
    /// What both sides were doing, such as `returns`. The two values complete the sentence.
    pub context: String,
    pub before: Shown,
    pub after: String,
    /// For memory, the object and offset on each side.
    pub bytes: Option<[(Prov, u64); 2]>,
}

/// The part of a mismatch that only `before` can put in words.
#[derive(Debug)]
pub enum Shown {
    Scalar(Seen),
    Text(String),
    /// The event that `after` should have come to.
    NextEvent,
    /// The whole of the value that the entry returned.
    Result,
}

/// The outside world of one run.
#[derive(Debug)]
pub struct World {
    /// What this run has shown so far, if it is one of `before`.
    pub record: Record,
    /// What this run is held against, if it is one of `after`.
    pub replay: Option<Rc<Record>>,
    /// The events that have happened.
    pub cursor: usize,
    /// The bytes still to be read and written of the [`EventKind::Bulk`] under way.
    pieces: Option<[u64; 2]>,
    epoch: usize,
    links: Vec<Link>,
    /// The pointers that outside functions have kept, and what they may do through them.
    escaped: Vec<(Prov, ModRef)>,
    seed: u32,
    rng: SplitMix64,
    /// What the input says that calls return.
    given: Vec<Scalar>,
    /// The integers and floats that calls have returned.
    pub produced: Vec<ApInt>,
    /// The callees of the keyed calls that `after` has made.
    answered: Vec<Rc<str>>,
    /// The calls of outside functions that have been made.
    pub calls: usize,
    addresses: Addresses,
    /// Why `after` may differ from `before` though nothing proves it.
    pub unsure: Option<Reason>,
    /// What a run on its own has printed: standard output, then standard error.
    pub output: [Vec<u8>; 2],
}

impl Default for World {
    fn default() -> Self {
        Self::new(&Input::default(), Addresses::default(), None)
    }
}

impl World {
    pub fn new(input: &Input, addresses: Addresses, replay: Option<Rc<Record>>) -> Self {
        Self {
            record: Record::default(),
            replay,
            cursor: 0,
            pieces: None,
            epoch: 0,
            links: Vec::new(),
            escaped: Vec::new(),
            seed: input.world,
            rng: SplitMix64::seed_from_u64(input.world.into()),
            given: input.results.clone(),
            produced: Vec::new(),
            answered: Vec::new(),
            calls: 0,
            addresses,
            unsure: None,
            output: Default::default(),
        }
    }

    /// Grows whenever the world changes.
    pub fn history(&self) -> usize {
        self.cursor + self.record.keyed.len()
    }

    /// Forgets an object whose lifetime has started or ended.
    pub fn forget(&mut self, root: Prov) {
        self.escaped.retain(|(escaped, _)| *escaped != root);
        self.links.retain(|link| link.own != root);
    }
}

impl Mismatch {
    /// One that nobody will read.
    fn unspoken() -> Self {
        Self {
            difference: Difference::Effects,
            context: String::new(),
            before: Shown::NextEvent,
            after: String::new(),
            bytes: None,
        }
    }
}

impl Observation {
    /// The registers of all its values.
    pub fn words(&self) -> Vec<Word> {
        self.values.iter().flatten().flat_map(|seen| seen.words.iter().copied()).collect()
    }
}

impl EventKind {
    /// What a side does at this event, such as `calls @f`.
    pub fn summary(&self) -> String {
        match self {
            Self::Return(_) => "returns".to_owned(),
            Self::Call(call) => format!("calls {}", call.callee),
            Self::Volatile(access) => access.summary(),
            Self::Bulk(ends) => {
                ends.iter().flatten().map(Volatile::summary).collect::<Vec<_>>().join(" and ")
            }
            Self::Output { bytes, .. } => format!("prints \"{}\"", bytes.escape_ascii()),
            Self::Exit(status) => format!("exits with status {status}"),
            Self::Trap => "traps".to_owned(),
        }
    }
}

impl Volatile {
    fn summary(&self) -> String {
        let place =
            self.address.map_or("in a local".to_owned(), |address| format!("at {address:#x}"));
        format!(
            "makes a volatile {} of {} bytes {place}",
            if self.write { "write" } else { "read" },
            self.size
        )
    }
}
