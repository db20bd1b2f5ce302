use std::{fs, num::NonZero, path::PathBuf};

use clap::{Args, ValueEnum};
use miscomp_core::{Release, target::Target, text};
use rayon::prelude::*;
use serde_json::json;

use super::{
    args::{self, Common, Format},
    output::{self, Exit},
};
use crate::{Error, Result, library, render::json::SCHEMA, store, subject::Scope};

/// Print or write generated programs
#[derive(Args)]
#[command(after_help = "\
Examples:
  miscomp gen --target amdgcn --seed 7
  miscomp gen --count 100 --out programs")]
pub struct Gen {
    /// The seed of the first program; the others count up from it
    #[arg(long, value_name = "N", default_value_t)]
    seed: u64,
    /// How many programs to write
    #[arg(long, value_name = "N", requires = "out")]
    count: Option<NonZero<u32>>,
    /// Write each to DIR/SEED.ll instead of printing it
    #[arg(long, value_name = "DIR")]
    out: Option<PathBuf>,
    /// Write what this release of LLVM accepts
    #[arg(long, value_name = "N", value_parser = args::release, default_value_t)]
    rules: Release,
    /// What the programs are meant to test
    #[arg(long = "for", value_enum, value_name = "PASSES", default_value = "functions")]
    purpose: Purpose,
    /// Make each program at least this many instructions long
    #[arg(long, value_name = "N", value_parser = clap::value_parser!(u32).range(..=1_000_000))]
    size: Option<u32>,
}

#[derive(Clone, Copy, ValueEnum)]
enum Purpose {
    /// Function passes
    Functions,
    /// Interprocedural passes
    Modules,
    /// `emit-data`
    Data,
}

impl Gen {
    pub fn run(&self, common: &Common) -> Result<Exit> {
        let target = common.target()?.map_or_else(|| Target::builtin("x86_64"), Ok)?;
        let scope = match self.purpose {
            Purpose::Functions => Scope::Function,
            Purpose::Modules => Scope::Module,
            Purpose::Data => Scope::Data,
        };
        let mut generator = library::generator(&target, self.rules, scope);
        if let Some(size) = self.size {
            generator = generator.at_least(size as usize);
        }
        let program = |seed| {
            let program = generator.seeded(seed);
            let hints = program.entries.iter().flat_map(|entry| entry.hints.iter());
            let mut text: String =
                hints.map(|input| format!("; input: {}\n", json!(input))).collect();
            text::print_into(&mut text, &program.module, self.rules);
            text
        };
        let is_json = common.format == Format::Json;
        match &self.out {
            None if is_json => {
                output::print_json(&json!({ "schema": SCHEMA, "ir": program(self.seed) }))?
            }
            None => output::print(program(self.seed))?,
            Some(folder) => {
                fs::create_dir_all(folder).map_err(Error::io(folder))?;
                let write = |index: u32| {
                    let seed = self.seed.wrapping_add(index.into());
                    let path = folder.join(format!("{seed}.ll"));
                    store::write_atomically(&path, &program(seed))
                        .map(|()| path.display().to_string())
                };
                let count = self.count.map_or(1, NonZero::get);
                let paths: Vec<_> = (0..count).into_par_iter().map(write).collect::<Result<_>>()?;
                if is_json {
                    output::print_json(&json!({ "schema": SCHEMA, "paths": paths }))?;
                }
            }
        }
        Ok(Exit::OK)
    }
}
