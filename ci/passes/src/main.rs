//! Measures the built-in passes against LLVM 22's. `docs/passes.md` lists the measurements.

mod allocas;
mod growth;
mod phis;
mod support;
mod valid;

use std::path::PathBuf;

use clap::Parser;

#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

#[derive(Parser)]
enum Measurement {
    /// The allocas that both `sroa`s remove from these files, and the time that they take.
    Allocas { files: Vec<PathBuf> },
    /// How the time of each pass grows with the size of a function.
    Growth,
    /// The phis that both `mem2reg`s place for one variable, in random reducible graphs.
    Phis,
    /// Gives the output of each pass to both verifiers, for these files or for generated programs.
    Valid {
        files: Vec<PathBuf>,
        /// The number of programs for each pass and target.
        #[arg(long, default_value_t = 0)]
        programs: u64,
    },
}

fn main() -> anyhow::Result<()> {
    match Measurement::parse() {
        Measurement::Allocas { files } => allocas::measure(&files),
        Measurement::Growth => growth::measure(),
        Measurement::Phis => phis::measure(),
        Measurement::Valid { files, programs } => valid::measure(&files, programs),
    }
}
