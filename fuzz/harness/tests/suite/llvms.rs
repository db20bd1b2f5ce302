//! The LLVMs that tests run on. A missing one skips its part of a test, except in CI.

use std::{env, io::Write};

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
    assert!(env::var_os("CI").is_none(), "CI needs LLVM `{name}`: {error}");
    // Unlike `eprintln!`, this is not captured.
    writeln!(std::io::stderr(), "skipped: a test that needs LLVM `{name}`").unwrap();
    None
}
