//! The LLVMs that tests run on. A missing one skips its part of a test, except in CI.

use std::{env, fmt::Display, io::Write, process::Command};

use miscomp::subject::{Llvm, Spec};

/// Whether `--llvm name` can be used.
pub fn has_llvm(name: &str) -> bool {
    spec(name).is_some()
}

/// The library of a release.
pub fn release(number: u32) -> Option<Spec> {
    spec(&number.to_string())
}

/// The `opt` of a release, without its library.
pub fn opt(number: u32) -> Option<Spec> {
    spec(&format!("opt-{number}"))
}

pub fn rustc() -> Option<Spec> {
    spec("rustc")
}

fn spec(name: &str) -> Option<Spec> {
    let Ok(llvm) = name.parse::<Llvm>();
    let spec = Spec::from(llvm);
    let Err(error) = spec.open("", None) else { return Some(spec) };
    skip(&format!("LLVM `{name}`"), &error);
    None
}

/// Whether a program is on the `PATH`.
pub fn has_tool(name: &str) -> bool {
    Command::new(name).arg("--version").output().map_err(|error| skip(name, &error)).is_ok()
}

fn skip(what: &str, error: &dyn Display) {
    assert!(env::var_os("CI").is_none(), "CI needs {what}: {error}");
    // Unlike `eprintln!`, this is not captured.
    let note = format!("skipped: a test that needs {what}\n");
    std::io::stderr().write_all(note.as_bytes()).unwrap();
}
