//! Starts a keeper from whatever executable this library is linked into.
//!
//! The executable is run again with a variable set, and a constructor takes the process over before
//! `main`. So test binaries, fuzz targets and users' programs need no set-up, and there is no helper
//! to install. A plain `fork` would not do: this process has threads.

use std::{
    env, io,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{net::UnixStream, process::CommandExt},
    },
    process::{Child, Command, Stdio},
};

/// Marks a process as a keeper.
pub(super) const MARKER: &str = "MISCOMP_KEEPER";

#[allow(unsafe_code, reason = "the loader calls it once, with arguments that it may ignore")]
#[used]
#[cfg_attr(target_vendor = "apple", unsafe(link_section = "__DATA,__mod_init_func"))]
#[cfg_attr(not(target_vendor = "apple"), unsafe(link_section = ".init_array"))]
static CONSTRUCTOR: extern "C" fn() = become_keeper_if_marked;

extern "C" fn become_keeper_if_marked() {
    if env::var_os(MARKER).is_some() {
        let socket = io::stdin().as_fd().try_clone_to_owned();
        let served = socket.and_then(|socket| super::keeper::serve(&socket.into()));
        exit(i32::from(served.is_err()));
    }
}

/// Ends a keeper or a server without the host program's exit handlers, which expect its `main` to
/// have run.
pub(super) fn exit(status: i32) -> ! {
    signal_hook::low_level::exit(status)
}

pub(super) fn keeper(socket: UnixStream) -> io::Result<Child> {
    // Naming the constructor keeps its object file in the link.
    std::hint::black_box(&CONSTRUCTOR);
    if env::var_os(MARKER).is_some() {
        return Err(io::Error::other("miscomp must be linked into the executable itself"));
    }
    // The file is gone if it was rebuilt meanwhile.
    let executable = env::current_exe().ok().filter(|path| path.exists());
    Command::new(executable.unwrap_or_else(|| "/proc/self/exe".into()))
        .arg0("miscomp-keeper")
        .env(MARKER, "1")
        // `llvm-symbolizer` takes seconds over each crash.
        .env("LLVM_DISABLE_SYMBOLIZATION", "1")
        .process_group(0)
        .stdin(OwnedFd::from(socket))
        .stdout(Stdio::null())
        .stderr(Stdio::null())
        .spawn()
}
