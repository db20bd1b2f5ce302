//! The installed releases of LLVM, as judges.

use std::{
    io::Write,
    process::{Command, Stdio},
};

use miscomp_core::Release;

/// The releases that Debian ships.
pub const RELEASES: [Release; 5] =
    [Release(14), Release(15), Release(16), Release(19), Release(22)];

/// What `opt -S` makes of `text`, or its complaint. `None` if that release is not installed.
pub fn opt(release: Release, text: &str) -> Option<Result<String, String>> {
    let mut command = Command::new(format!("opt-{release}"));
    command.arg("-S").args((release.0 < 16).then_some("-opaque-pointers"));
    let spawned =
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn();
    let Ok(mut child) = spawned else {
        assert!(std::env::var_os("CI").is_none(), "opt-{release} is missing");
        eprintln!("skipped: opt-{release} is not installed");
        return None;
    };
    child.stdin.take().unwrap().write_all(text.as_bytes()).unwrap();
    let output = child.wait_with_output().unwrap();
    let text = |bytes| String::from_utf8(bytes).unwrap();
    let accepted = output.status.success() && output.stderr.is_empty();
    Some(if accepted { Ok(text(output.stdout)) } else { Err(text(output.stderr)) })
}
