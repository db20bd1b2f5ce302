//! The keeper's main loop.

use std::{io, os::unix::net::UnixStream};

use rustix::process::{Resource, Rlimit, setrlimit};
use signal_hook::consts::{SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXFSZ};

use super::{
    command,
    protocol::{self, Buffer, Request, Work},
    server::Servers,
    tree,
    watch::Watcher,
};

/// The signals that a keeper outlives, so that it can clean up after its client.
pub(super) const OUTLIVED: [i32; 5] = [SIGHUP, SIGINT, SIGPIPE, SIGTERM, SIGXFSZ];

/// Answers requests until the client goes away.
pub(super) fn serve(client: &UnixStream) -> io::Result<()> {
    for signal in OUTLIVED {
        // Unlike an ignored signal, a handled one is not passed on to commands.
        signal_hook::flag::register(signal, Default::default())?;
    }
    setrlimit(Resource::Core, Rlimit { current: Some(0), maximum: Some(0) })?;
    tree::adopt_orphans()?;
    let watcher = Watcher::new(client)?;
    let mut servers = Servers::default();
    let (mut requests, mut replies) = (Buffer::default(), Buffer::default());
    loop {
        let bytes = requests.receive(client)?;
        let Request { work, limits, keep_log } = protocol::decode(bytes)?;
        let watch = watcher.within(limits, bytes.len(), keep_log);
        let run = match work {
            Work::Library { library, job } => servers.run(library, &job, &watch),
            Work::Command(invocation) => {
                servers.retire();
                command::run(&invocation, &watch)
            }
        };
        replies.send(client, &run.map_err(|error| error.to_string()))?;
    }
}
