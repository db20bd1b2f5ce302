//! Runs subjects in other processes, so that nothing they do can harm this one.
//!
//! ```text
//! this process --socket--> keeper --fork--> server, which runs libLLVM job after job
//!                                 \-spawn-> a command, such as `opt`
//! ```
//!
//! A keeper runs one thing at a time, within [`Limits`]. It lives in a process group of its own
//! until its socket closes, so it can end the subject's processes and remove their files even when
//! this process was killed outright.

mod command;
mod cores;
mod keeper;
mod protocol;
mod server;
mod start;
mod tree;
mod watch;

use std::{
    io,
    net::Shutdown,
    os::unix::net::UnixStream,
    process::Child,
    sync::{Mutex, MutexGuard, PoisonError},
};

use rustix::{
    event::{PollFd, PollFlags, Timespec, poll},
    process::Pid,
};

pub(super) use protocol::{End, Invocation, Run, Work};

use super::{Limits, SubjectError};
use crate::interrupt;
use cores::Cores;
use protocol::{Buffer, Reply, Request};

/// How soon a run notices that the user has interrupted it.
const ATTENTION: Timespec = Timespec { tv_sec: 0, tv_nsec: 100_000_000 };

/// As many keepers as there are threads that need one at once.
#[derive(Default)]
pub(super) struct Pool {
    idle: Mutex<Vec<Keeper>>,
    cores: Cores,
}

impl Pool {
    /// Does `work` in another process, and waits for its end.
    pub fn run(&self, work: Work<'_>, limits: Limits, keep_log: bool) -> Result<Run, SubjectError> {
        let idle = self.idle().pop();
        // Not a new keeper, which notes the cores that it may use, and not for a command, which
        // would inherit the one core.
        let hands_over = idle.is_some() && matches!(work, Work::Library { .. });
        let mut keeper = idle.map_or_else(Keeper::start, Ok)?;
        let pid = Pid::from_child(&keeper.process);
        let send = || keeper.buffer.send(&keeper.socket, &Request { work, limits, keep_log });
        if hands_over { self.cores.hand_over(pid, send) } else { send() }?;
        keeper.await_reply()?;
        let usual_size = keeper.buffer.usual_reply();
        let bytes = keeper.buffer.receive(&keeper.socket)?;
        let reply: Reply = protocol::decode(bytes)?;
        // Its allocator would hold on to much of what an outsize reply took.
        if bytes.len() <= usual_size {
            self.idle().push(keeper);
        }
        reply.map_err(SubjectError::Start)
    }

    fn idle(&self) -> MutexGuard<'_, Vec<Keeper>> {
        self.idle.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

struct Keeper {
    socket: UnixStream,
    process: Child,
    buffer: Buffer,
}

impl Keeper {
    fn start() -> io::Result<Self> {
        let (socket, theirs) = UnixStream::pair()?;
        Ok(Self { socket, process: start::keeper(theirs)?, buffer: Buffer::default() })
    }

    /// Returns when there is something to read. An interrupt does not wait for the subject.
    fn await_reply(&self) -> io::Result<()> {
        let mut socket = [PollFd::new(&self.socket, PollFlags::IN)];
        while matches!(poll(&mut socket, Some(&ATTENTION)), Ok(0) | Err(rustix::io::Errno::INTR)) {
            interrupt::check().map_err(io::Error::other)?;
        }
        Ok(())
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        // Both fail only if the keeper is gone already.
        let _ = self.socket.shutdown(Shutdown::Both);
        let _ = self.process.wait();
    }
}
