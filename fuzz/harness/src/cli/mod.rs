//! The `miscomp` command. Each subcommand has a module, which turns its options into one call.

mod args;
mod arguments;
mod check;
mod compare;
mod corpus;
mod doctor;
mod fuzz;
mod generate;
mod opt;
mod output;
mod reduce;
mod run;

use std::{env, process::ExitCode};

use clap::{CommandFactory, Parser, Subcommand};
use clap_complete::Shell;

use self::{
    args::{Common, Format},
    output::Exit,
};
use crate::{Error, Result, interrupt};

/// Runs LLVM IR before and after a pass, and reports where the pass changed its meaning.
#[derive(Parser)]
#[command(
    name = "miscomp",
    version,
    after_help = "\
Examples:
  miscomp fuzz                                  check the built-in passes for ten seconds
  miscomp fuzz --llvm rustc --passes sroa       fuzz the LLVM inside the Rust toolchain
  miscomp check --llvm 22 test.ll               check a lit test under the passes of its RUN lines

Exit status:
  0  checked, and nothing found    2  bad usage or unreadable input
  1  a finding                     3  too little could be decided"
)]
struct Cli {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    common: Common,
}

#[derive(Subcommand)]
enum Command {
    Fuzz(fuzz::Fuzz),
    Check(check::Check),
    Compare(compare::Compare),
    Reduce(reduce::Reduce),
    #[command(subcommand)]
    Corpus(corpus::Corpus),
    Run(run::Run),
    Gen(generate::Gen),
    Opt(opt::Opt),
    Doctor(doctor::Doctor),
    /// Print a script that completes commands and options in a shell
    #[command(
        after_help = "Example:\n  miscomp completions bash > ~/.local/share/bash-completion/completions/miscomp"
    )]
    Completions {
        /// The shell
        shell: Shell,
    },
}

/// Runs the command that the process's arguments name.
pub fn main() -> ExitCode {
    let failure = |is_run| if is_run { Exit::RUN_FAILED } else { Exit::USAGE };
    let Exit(status) = match Cli::try_parse() {
        Ok(cli) => match cli.run() {
            Ok(exit) => exit,
            Err(error) => {
                output::complain(&error);
                let is_run = matches!(cli.command, Command::Run(_));
                if matches!(error, Error::Interrupted) {
                    Exit::INTERRUPTED
                } else {
                    failure(is_run)
                }
            }
        },
        Err(error) => {
            let _ = error.print();
            let is_run = env::args_os().nth(1).is_some_and(|command| command == "run");
            if error.use_stderr() { failure(is_run) } else { Exit::OK }
        }
    };
    status.into()
}

impl Cli {
    fn run(&self) -> Result<Exit> {
        let Self { command, common } = self;
        if common.format == Format::Junit
            && !matches!(command, Command::Corpus(corpus::Corpus::Check(_)))
        {
            return Err(Error::Usage("only `corpus check` prints JUnit".to_owned()));
        }
        match command {
            Command::Fuzz(fuzz) => self.in_parallel(|| fuzz.run(common)),
            Command::Check(check) => self.in_parallel(|| check.run(common)),
            Command::Reduce(reduce) => self.in_parallel(|| reduce.run(common)),
            Command::Corpus(corpus) => self.in_parallel(|| corpus.run(common)),
            Command::Compare(compare) => self.pool()?.install(|| compare.run(common)),
            Command::Gen(generate) => self.pool()?.install(|| generate.run(common)),
            Command::Run(run) => run.run(common),
            Command::Opt(opt) => opt.run(common),
            Command::Doctor(doctor) => doctor.run(common),
            Command::Completions { shell } => {
                let mut script = Vec::new();
                clap_complete::generate(*shell, &mut Self::command(), "miscomp", &mut script);
                output::print(script).map(|()| Exit::OK)
            }
        }
    }

    /// Runs a command that reports what it has when it is interrupted.
    fn in_parallel(&self, command: impl FnOnce() -> Result<Exit> + Send) -> Result<Exit> {
        interrupt::watch()
            .map_err(|error| Error::Usage(format!("cannot watch for interrupts: {error}")))?;
        self.pool()?.install(command)
    }

    fn pool(&self) -> Result<rayon::ThreadPool> {
        crate::thread_pool(self.common.jobs.map_or(0, |jobs| jobs.get().into()))
    }
}
