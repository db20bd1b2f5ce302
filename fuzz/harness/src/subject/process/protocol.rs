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

pub(super) fn send(stream: impl Write, message: &impl Serialize) -> io::Result<()> {
    send_bytes(stream, &postcard::to_stdvec(message).map_err(io::Error::other)?)
}

pub(super) fn send_bytes(mut stream: impl Write, bytes: &[u8]) -> io::Result<()> {
    // One write wakes the reader once.
    stream.write_all(&[&(bytes.len() as u64).to_le_bytes(), bytes].concat())
}

pub(super) fn receive(mut stream: impl Read) -> io::Result<Vec<u8>> {
    let mut header = [0; HEADER];
    stream.read_exact(&mut header)?;
    let mut bytes = vec![0; u64::from_le_bytes(header) as usize];
    stream.read_exact(&mut bytes)?;
    Ok(bytes)
}

pub(super) fn decode<'a, T: Deserialize<'a>>(bytes: &'a [u8]) -> io::Result<T> {
    postcard::from_bytes(bytes).map_err(io::Error::other)
}

/// What [`send_bytes`] sent, once all of it has arrived.
pub(super) fn payload(received: &[u8]) -> Option<&[u8]> {
    let (header, rest) = received.split_first_chunk::<HEADER>()?;
    (u64::from_le_bytes(*header) == rest.len() as u64).then_some(rest)
}
