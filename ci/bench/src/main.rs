//! Runs miscomp and its peers side by side, and prints a table of ratios.

mod floor;
mod measure;
mod programs;
mod rows;

use std::time::{SystemTime, UNIX_EPOCH};

use anyhow::Result;
use clap::{Parser, ValueEnum};

use measure::Bench;

/// Compares miscomp's speed with that of its peers. Details go to standard error.
#[derive(Parser)]
#[command(name = "ci/benchmark")]
struct Options {
    /// The rows to measure; all by default.
    rows: Vec<Row>,
    /// Draws the inputs; by default they are fresh each time.
    #[arg(long)]
    seed: Option<u32>,
    /// How often each side runs. The cheapest run counts.
    #[arg(long, default_value_t = 3)]
    rounds: u32,
    /// The programs in each campaign.
    #[arg(long, default_value_t = 10_000)]
    programs: usize,
    /// The length of the campaign whose memory is watched, in seconds.
    #[arg(long, default_value_t = 120)]
    soak: u64,
}

#[derive(Clone, Copy, ValueEnum)]
enum Row {
    /// `run` against `lli -force-interpreter`
    Run,
    /// A campaign against LLVM alone on the same programs
    Floor,
    /// A campaign against csmith, clang, `opt` and `lli` in a loop
    Csmith,
    /// A campaign on an `opt` binary against one on the library
    OptBinary,
    /// A campaign on the built-in passes against one on the library
    Builtin,
    /// A campaign through the Rust library against one through the command
    Library,
    /// Two jobs against one, by the clock
    Jobs,
    /// Reading, verifying and printing 50 MB against `opt -S`
    Read,
    /// `check` on a small file against `opt` alone
    Start,
    /// Each command on ten times its input
    Growth,
    /// The memory of a long campaign
    Memory,
}

/// One line of the table.
struct Line {
    work: String,
    against: String,
    result: String,
}

impl Line {
    fn new(work: impl ToString, against: impl ToString, result: impl ToString) -> Self {
        Self { work: work.to_string(), against: against.to_string(), result: result.to_string() }
    }
}

fn main() -> Result<()> {
    let options = Options::parse();
    let fresh = SystemTime::now().duration_since(UNIX_EPOCH)?.subsec_micros();
    let bench = Bench::new(options.seed.unwrap_or(fresh), options.rounds, options.programs)?;
    let rows = if options.rows.is_empty() { Row::value_variants() } else { &options.rows };
    let mut lines = Vec::new();
    for row in rows {
        lines.extend(match row {
            Row::Run => rows::interpreter::against_lli(&bench),
            Row::Floor => rows::campaign::against_floor(&bench),
            Row::Csmith => rows::campaign::against_csmith(&bench),
            Row::OptBinary => rows::campaign::on_opt_binary(&bench),
            Row::Builtin => rows::campaign::on_builtin(&bench),
            Row::Library => rows::campaign::through_library(&bench),
            Row::Jobs => rows::campaign::on_two_jobs(&bench),
            Row::Read => rows::files::large(&bench),
            Row::Start => rows::files::small(&bench),
            Row::Growth => rows::growth::tenfold(&bench),
            Row::Memory => rows::growth::over_time(&bench, options.soak),
        }?);
    }
    println!("Seed {}.\n\n| Work | Against | Result |\n|---|---|---|", bench.seed);
    for Line { work, against, result } in lines {
        println!("| {work} | {against} | {result} |");
    }
    Ok(())
}
