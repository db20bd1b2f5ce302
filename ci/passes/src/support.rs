use std::{fs, io::Write, path::Path, process::Command, time::Duration};

use anyhow::{Result, ensure};
use cpu_time::ThreadTime;
use miscomp_core::{Release, ir::*, passes::Pipeline, target::Target, text, verify};

/// The module in a file, unless LLVM 22 would not take it.
pub fn read(path: &Path) -> Result<Option<Module>> {
    let module = text::parse(&fs::read_to_string(path)?).ok();
    Ok(module.filter(|module| verify::verify_for(module, Release::NEWEST).is_ok()))
}

/// Runs built-in passes, and returns the CPU time that they took.
pub fn run(passes: &str, module: &mut Module) -> Result<Duration> {
    let (pipeline, target) = (passes.parse::<Pipeline>()?, Target::of(module));
    let start = ThreadTime::now();
    pipeline.run(module, &target, None)?;
    Ok(start.elapsed())
}

/// What `opt-22` writes to standard output and standard error.
pub fn opt(module: &Module, args: &[&str]) -> Result<(String, String)> {
    let mut file = tempfile::NamedTempFile::new()?;
    file.write_all(text::print(module, Release::NEWEST).as_bytes())?;
    let output = Command::new("opt-22").args(args).arg(file.path()).output()?;
    let errors = String::from_utf8(output.stderr)?;
    ensure!(output.status.success(), "opt-22: {errors}");
    Ok((String::from_utf8(output.stdout)?, errors))
}

/// The number of instructions of some kind in a function.
pub fn count(body: &Body, is_counted: impl Fn(&InstKind) -> bool) -> usize {
    body.placed().filter(|&(_, inst)| is_counted(&body[inst].kind)).count()
}
