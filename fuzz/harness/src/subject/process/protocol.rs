//! What travels between the processes: `postcard` messages, each behind its length.

use std::{
    ffi::OsString,
    io::{self, Read, Write},
    path::Path,
};

use serde::{Deserialize, Serialize};

use crate::subject::{Limits, llvm::Job};

#[derive(Serialize, Deserialize)]
pub(super) struct Request<'a> {
    #[serde(borrow)]
    pub work: Work<'a>,
    pub limits: Limits,
    /// Whether the log is wanted whole, not just its end.
    pub keep_log: bool,
}

/// The error says why the work could not be started.
pub(super) type Reply = Result<Run, String>;

/// What a keeper can run.
#[derive(Serialize, Deserialize)]
pub enum Work<'a> {
    /// A job for a libLLVM. One keeper only ever sees one `library`.
    Library {
        library: &'a Path,
        #[serde(borrow)]
        job: Job<'a>,
    },
    Command(#[serde(borrow)] Invocation<'a>),
}

/// A program to run on some input.
#[derive(Serialize, Deserialize)]
pub struct Invocation<'a> {
    pub program: &'a Path,
    /// `{in}` and `{out}` stand for files. Without them the standard streams serve.
    pub args: Vec<OsString>,
    #[serde(with = "serde_bytes")]
    pub input: &'a [u8],
}

/// What came of some [`Work`].
#[derive(Debug, Serialize, Deserialize)]
pub struct Run {
    pub end: End,
    #[serde(with = "serde_bytes")]
    pub output: Vec<u8>,
    /// Whatever else was printed.
    pub log: String,
}

/// How a run ended. A job that a server answered counts as `Exited(0)`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum End {
    Exited(i32),
    Signaled(i32),
    TimedOut,
    OutOfMemory,
    /// It printed far more than any result could take.
    Flooded,
}

const HEADER: usize = size_of::<u64>();
/// The room that a [`Buffer`] keeps after a larger message.
const KEPT_ROOM: usize = 2 << 20;

/// Room for one message after another. Given fresh room for each, the allocator of a long-lived
/// process ends up holding some of every size.
#[derive(Default)]
pub(super) struct Buffer(Vec<u8>);

impl Buffer {
    fn clear(&mut self) {
        self.0.clear();
        self.0.shrink_to(KEPT_ROOM);
    }

    pub fn send(&mut self, mut stream: impl Write, message: &impl Serialize) -> io::Result<()> {
        self.clear();
        self.0.extend([0; HEADER]);
        postcard::to_io(message, &mut self.0).map_err(io::Error::other)?;
        let (header, body) = self.0.split_at_mut(HEADER);
        header.copy_from_slice(&(body.len() as u64).to_le_bytes());
        // One write wakes the reader once.
        stream.write_all(&self.0)
    }

    /// The most bytes that a reply to the last message usually has.
    pub fn usual_reply(&self) -> usize {
        KEPT_ROOM + 4 * self.0.len()
    }

    pub fn receive(&mut self, mut stream: impl Read) -> io::Result<&[u8]> {
        let mut header = [0; HEADER];
        stream.read_exact(&mut header)?;
        self.clear();
        self.0.resize(u64::from_le_bytes(header) as usize, 0);
        stream.read_exact(&mut self.0)?;
        Ok(&self.0)
    }
}

pub(super) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> io::Result<T> {
    postcard::from_bytes(bytes).map_err(io::Error::other)
}

/// The bytes that a [`Buffer`] sent as its message, once all of them have arrived.
pub(super) fn payload(received: &[u8]) -> Option<&[u8]> {
    let (header, rest) = received.split_first_chunk::<HEADER>()?;
    decode(Some(rest).filter(|rest| u64::from_le_bytes(*header) == rest.len() as u64)?).ok()
}
