//! Follows one run to its end, within its limits.

use std::{
    io::{self, Read},
    os::{
        fd::{AsFd, OwnedFd},
        unix::net::UnixStream,
    },
    time::{Duration, Instant},
};

use rustix::{
    buffer::spare_capacity,
    event::{PollFd, PollFlags, Timespec, poll},
    io::Errno,
};

use super::{End, Run, tree::Leader};
use crate::subject::{Limits, crash};

/// How often memory and files are measured.
const TICK: Duration = Duration::from_millis(200);
/// How many ticks a crash handler gets to print its trace.
const DYING_TICKS: u32 = 3;
/// A run may print this much, and [`GROWTH`] times its input besides.
const OUTPUT: u64 = 64 << 20;
const GROWTH: u64 = 64;
/// The same where the log is the result.
const WHOLE_LOG: u64 = 512 << 20;
/// How much of the end of a log is kept otherwise.
const LOG_TAIL: usize = 128 << 10;
const CHUNK: usize = 256 << 10;

/// What every run of a keeper must attend to: its client, and the death of children.
pub(super) struct Watcher<'a> {
    client: &'a UnixStream,
    deaths: UnixStream,
}

impl<'a> Watcher<'a> {
    pub fn new(client: &'a UnixStream) -> io::Result<Self> {
        let (deaths, writer) = UnixStream::pair()?;
        signal_hook::low_level::pipe::register(signal_hook::consts::SIGCHLD, writer)?;
        Ok(Self { client, deaths })
    }

    pub fn within(&self, limits: Limits, input_size: usize, keep_log: bool) -> Watch<'_> {
        let output_limit = if keep_log { WHOLE_LOG } else { OUTPUT } + GROWTH * input_size as u64;
        Watch { watcher: self, limits, output_limit, keep_log }
    }
}

/// A [`Watcher`] with the limits of one run.
pub(super) struct Watch<'a> {
    watcher: &'a Watcher<'a>,
    limits: Limits,
    output_limit: u64,
    keep_log: bool,
}

/// A running child and the streams that it writes.
pub(super) struct Watched {
    pub leader: Leader,
    /// Whether it has LLVM's crash handler, which can get stuck on a damaged heap.
    pub may_stick: bool,
    output: Stream,
    log: Stream,
}

impl Watched {
    pub fn new(leader: Leader, output: OwnedFd, log: OwnedFd) -> io::Result<Self> {
        Ok(Self { leader, may_stick: false, output: Stream::new(output)?, log: Stream::new(log)? })
    }
}

/// What a run holds besides its streams. Sizes are in bytes.
pub(super) struct Usage {
    pub memory: u64,
    pub files: u64,
}

impl Watch<'_> {
    /// Collects what `child` writes until it ends, exceeds a limit, or its output `is_complete`. It
    /// fails if the client goes away.
    pub fn follow(
        &self,
        child: &mut Watched,
        is_complete: impl Fn(&[u8]) -> bool,
        usage: impl Fn() -> Usage,
    ) -> io::Result<Run> {
        let start = Instant::now();
        let mut next_tick = TICK;
        let (mut dropped, mut dying_ticks) = (0, 0);
        let end = loop {
            let patience = next_tick.min(self.limits.timeout).saturating_sub(start.elapsed());
            let death = self.wait(child, patience)?;
            // Asked first, so that all that the child wrote is read below.
            let end = if death { child.leader.end()? } else { None };
            child.output.read()?;
            child.log.read()?;
            if let Some(end) = end.or(is_complete(&child.output.bytes).then_some(End::Exited(0))) {
                break end;
            }
            if !self.keep_log && child.log.bytes.len() > 2 * LOG_TAIL {
                dropped += child.log.bytes.drain(..child.log.bytes.len() - LOG_TAIL).len();
            }
            let mut printed = (child.output.bytes.len() + child.log.bytes.len() + dropped) as u64;
            if start.elapsed() >= next_tick {
                next_tick = start.elapsed() + TICK;
                let usage = usage();
                printed += usage.files;
                if usage.memory > self.limits.memory {
                    break End::OutOfMemory;
                }
                let is_dying = || crash::is_dying(&String::from_utf8_lossy(&child.log.bytes));
                dying_ticks += u32::from(child.may_stick && !self.keep_log && is_dying());
                if dying_ticks > DYING_TICKS {
                    break End::TimedOut;
                }
            }
            if printed > self.output_limit {
                break End::Flooded;
            }
            if start.elapsed() >= self.limits.timeout {
                break End::TimedOut;
            }
        };
        let log = String::from_utf8_lossy(&child.log.bytes).into_owned();
        child.log.bytes.clear();
        let output = std::mem::take(&mut child.output.bytes);
        Ok(Run { end, output: if end == End::Flooded { Vec::new() } else { output }, log })
    }

    /// Whether a result of this size is beyond reason.
    pub fn is_flood(&self, size: u64) -> bool {
        size > self.output_limit
    }

    /// Sleeps until something happens, and tells whether some child has died.
    fn wait(&self, child: &Watched, patience: Duration) -> io::Result<bool> {
        let Watcher { client, deaths } = self.watcher;
        let mut fds = vec![PollFd::new(client, PollFlags::IN), PollFd::new(deaths, PollFlags::IN)];
        let open = [&child.output, &child.log].into_iter().filter(|stream| stream.open);
        fds.extend(open.map(|stream| PollFd::new(&stream.fd, PollFlags::IN)));
        match poll(&mut fds, Timespec::try_from(patience).ok().as_ref()) {
            Ok(_) | Err(Errno::INTR) => {}
            Err(error) => return Err(error.into()),
        }
        // A client that waits for its reply sends nothing, so this is the end of its socket.
        if !fds[0].revents().is_empty() {
            return Err(io::ErrorKind::ConnectionAborted.into());
        }
        Ok(!fds[1].revents().is_empty() && (&*deaths).read(&mut [0; 64])? > 0)
    }
}

/// Lets a whole batch pass through a pipe in one write. It is only for speed, and may fail.
#[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
pub(super) fn widen(pipe: impl AsFd) {
    #[cfg(target_os = "linux")]
    let _ = rustix::pipe::fcntl_setpipe_size(pipe, CHUNK);
}

struct Stream {
    fd: OwnedFd,
    open: bool,
    bytes: Vec<u8>,
}

impl Stream {
    fn new(fd: OwnedFd) -> io::Result<Self> {
        rustix::io::ioctl_fionbio(&fd, true)?;
        widen(&fd);
        Ok(Self { fd, open: true, bytes: Vec::new() })
    }

    /// Takes all that the pipe holds.
    fn read(&mut self) -> io::Result<()> {
        self.bytes.reserve(CHUNK);
        match rustix::io::read(&self.fd, spare_capacity(&mut self.bytes)) {
            Ok(count) => self.open = count > 0,
            Err(Errno::AGAIN) => {}
            Err(error) => return Err(error.into()),
        }
        Ok(())
    }
}
