//! Runs one command in a keeper, with a scratch folder that is removed whatever happens.

use std::{
    ffi::OsString,
    fs::{self, File},
    io,
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Stdio},
};

use rustix::process::Pid;

use super::{
    End, Invocation, Run, start,
    tree::{self, Leader},
    watch::{Usage, Watch, Watched},
};

pub(super) fn run(invocation: &Invocation<'_>, watch: &Watch<'_>) -> io::Result<Run> {
    let in_scratch = |error| {
        let folder = tempfile::env::temp_dir();
        io::Error::other(format!("cannot write a temporary file in {}: {error}", folder.display()))
    };
    let scratch = tempfile::Builder::new().prefix("miscomp-").tempdir().map_err(in_scratch)?;
    let (input, output) = (scratch.path().join("in.ll"), scratch.path().join("out.ll"));
    fs::write(&input, invocation.input).map_err(in_scratch)?;
    let names = |file| invocation.args.iter().any(|arg| arg.to_string_lossy().contains(file));
    let output_size = || fs::metadata(&output).map_or(0, |file| file.len());

    let mut command = Command::new(invocation.program);
    command.args(invocation.args.iter().map(|arg| substitute(arg, &input, &output)));
    command.env_remove(start::MARKER).env("TMPDIR", scratch.path());
    command.stdin(if names("{in}") { Stdio::null() } else { File::open(&input)?.into() });
    let mut child = spawn(command, names("{out}"))?;
    let memory = || tree::descendants().into_iter().map(tree::memory).sum();
    let usage = || Usage { memory: memory(), files: output_size() };
    let mut run = watch.follow(&mut child, |_| false, usage)?;
    drop(child);

    if watch.is_flood(output_size()) {
        run.end = End::Flooded;
    } else if rustix::fs::statvfs(scratch.path()).is_ok_and(is_full) {
        // The command is not to blame for what it could not write.
        return Err(in_scratch(io::ErrorKind::StorageFull.into()));
    } else if output.is_file() {
        run.output = fs::read(&output)?;
    }
    // The folder's name is random, and messages must be the same from run to run.
    run.log = run.log.replace(&format!("{}/", scratch.path().display()), "");
    Ok(run)
}

fn is_full(disk: rustix::fs::StatVfs) -> bool {
    disk.f_blocks > 0 && disk.f_bavail == 0
}

fn substitute(arg: &OsString, input: &Path, output: &Path) -> OsString {
    let Some(arg) = arg.to_str() else { return arg.clone() };
    arg.replace("{in}", &input.to_string_lossy()).replace("{out}", &output.to_string_lossy()).into()
}

fn spawn(mut command: Command, output_is_log: bool) -> io::Result<Watched> {
    let (output, output_writer) = io::pipe()?;
    let (log, log_writer) = io::pipe()?;
    command.stdout(if output_is_log { log_writer.try_clone()? } else { output_writer });
    command.stderr(log_writer).process_group(0);
    #[allow(unsafe_code)]
    // SAFETY: the closure makes one system call, and neither allocates nor locks.
    unsafe {
        command.pre_exec(tree::die_with_parent);
    }
    let child = command.spawn().map_err(|error| {
        io::Error::other(format!("cannot run `{}`: {error}", command.get_program().display()))
    })?;
    Watched::new(Leader::new(Pid::from_child(&child)), output.into(), log.into())
}
