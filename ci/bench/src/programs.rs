//! C programs, as IR.

use std::fs;

use anyhow::Result;

use crate::measure::Bench;

const FOLDER: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/programs");

/// The ordinary programs, by name.
pub fn ordinary() -> Result<Vec<String>> {
    let files = fs::read_dir(FOLDER)?.flatten().map(|file| file.file_name());
    let mut names: Vec<String> =
        files.filter_map(|name| Some(name.to_str()?.strip_suffix(".c")?.to_owned())).collect();
    names.sort();
    Ok(names)
}

/// Compiles an ordinary program to `program.ll`, with fresh data, to run `scale` times as long.
pub fn compile_ordinary(bench: &Bench, name: &str, level: &str, scale: u32) -> Result<()> {
    let source = shlex::try_quote(FOLDER)?;
    compile(bench, &format!("{level} -DSEED={} -DSCALE={scale} {source}/{name}.c", bench.seed))?;
    Ok(())
}

/// Writes the csmith program of this number to `csmith.c`, and gives the CPU seconds it took.
pub fn csmith(bench: &Bench, number: u32) -> Result<f64> {
    let seed = u64::from(bench.seed) * 1000 + u64::from(number);
    Ok(bench.run(&format!("csmith --seed {seed} --no-argc -o csmith.c"))?.cpu)
}

/// Compiles to `program.ll`, and gives the CPU seconds it took. `lli` lacks `fmuladd`.
pub fn compile(bench: &Bench, arguments: &str) -> Result<f64> {
    let flags = "-w -I/usr/include/csmith -ffp-contract=off -S -emit-llvm -o program.ll";
    Ok(bench.run(&format!("clang-22 {flags} {arguments}"))?.cpu)
}
