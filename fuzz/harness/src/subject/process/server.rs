//! Servers: forks of a keeper that has loaded libLLVM. Loading takes tens of milliseconds and
//! forking about one, so a crash is cheap.
//!
//! A server behaves like an `opt` that can be used again: it answers a job with the output, or
//! prints why it cannot and exits.

use std::{
    fs::File,
    io::{self, PipeReader, PipeWriter},
    path::Path,
};

use rustix::process::Pid;

use super::{
    End, Run,
    cores::Cores,
    keeper,
    protocol::{self, Buffer},
    start,
    tree::{self, Leader},
    watch::{self, Usage, Watch, Watched},
};
use crate::subject::llvm::{Job, Library, Session, Symbols};

/// A server that has grown beyond this many bytes is replaced.
const RETIREMENT_SIZE: u64 = 96 << 20;

/// A keeper's library, and the server that it has running.
#[derive(Default)]
pub(super) struct Servers {
    library: Option<Library>,
    running: Option<Server>,
    symbols: Symbols,
    buffer: Buffer,
    cores: Cores,
}

struct Server {
    process: Watched,
    jobs: PipeWriter,
    /// LLVM's options are set once for a process.
    options: Vec<String>,
}

impl Servers {
    pub fn run(&mut self, library: &Path, job: &Job<'_>, watch: &Watch<'_>) -> io::Result<Run> {
        let library = match &mut self.library {
            Some(loaded) => loaded,
            empty => empty.insert(Library::load(library).map_err(io::Error::other)?),
        };
        let reusable = self.running.take().filter(|server| server.options == job.options);
        let takes_job = |server: &Server| {
            let send = || self.buffer.send(&server.jobs, job);
            self.cores.hand_over(server.process.leader.pid(), send).is_ok()
        };
        let mut server = match reusable.filter(takes_job) {
            Some(server) => server,
            None => Server::fork(library, job)?,
        };
        let pid = server.process.leader.pid();
        let usage = || Usage { memory: tree::memory(pid), files: 0 };
        let is_complete = |output: &[u8]| protocol::payload(output).is_some();
        let mut run = watch.follow(&mut server.process, is_complete, usage)?;
        let answer = protocol::payload(&run.output).map(<[u8]>::len);
        // LLVM gives some warnings once a process, and a job must not depend on earlier ones.
        let is_clean = answer.is_some() && run.end == End::Exited(0) && run.log.is_empty();
        if is_clean && !job.counts_per_process() && usage().memory < RETIREMENT_SIZE {
            self.running = Some(server);
        }
        run.output.drain(..run.output.len() - answer.unwrap_or(0));
        if run.end != End::Exited(0) {
            run.log = self.symbols.name_frames(&run.log);
        }
        Ok(run)
    }

    pub fn retire(&mut self) {
        self.running = None;
    }
}

#[allow(unsafe_code)]
impl Server {
    fn fork(library: &Library, first: &Job<'_>) -> io::Result<Self> {
        let (their_jobs, jobs) = io::pipe()?;
        watch::widen(&jobs);
        let (answers, their_answers) = io::pipe()?;
        let (log, their_log) = io::pipe()?;
        // SAFETY: a keeper has one thread, so the child is a whole copy of it.
        let pid = unsafe { libc::fork() };
        if pid < 0 {
            return Err(io::Error::last_os_error());
        }
        let Some(pid) = Pid::from_raw(pid) else {
            drop((jobs, answers, log));
            let served = Self::detach(&their_log)
                .and_then(|()| Self::serve(library, first, &their_jobs, &their_answers));
            if let Err(error) = served {
                eprintln!("{error}");
            }
            start::exit(1)
        };
        let mut process = Watched::new(Leader::new(pid), answers.into(), log.into())?;
        process.may_stick = true;
        Ok(Self { process, jobs, options: first.options.clone() })
    }

    /// Sheds what the child inherited from the keeper.
    fn detach(log: &PipeWriter) -> io::Result<()> {
        for signal in keeper::OUTLIVED.into_iter().chain([libc::SIGCHLD]) {
            // SAFETY: the default action is valid for every signal.
            unsafe { libc::signal(signal, libc::SIG_DFL) };
        }
        tree::die_with_parent()?;
        rustix::stdio::dup2_stdin(File::open("/dev/null")?)?;
        rustix::stdio::dup2_stdout(log)?;
        Ok(rustix::stdio::dup2_stderr(log)?)
    }

    fn serve(
        library: &Library,
        first: &Job<'_>,
        jobs: &PipeReader,
        answers: &PipeWriter,
    ) -> io::Result<()> {
        let mut session = Session::start(library, &first.options).map_err(io::Error::other)?;
        let (mut incoming, mut outgoing) = (Buffer::default(), Buffer::default());
        let mut answer = |job: &Job<'_>| {
            let output = session.run(job).map_err(io::Error::other)?;
            outgoing.send(answers, &serde_bytes::Bytes::new(&output))
        };
        answer(first)?;
        loop {
            answer(&protocol::decode(incoming.receive(jobs)?)?)?;
        }
    }
}
