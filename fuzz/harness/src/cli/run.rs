use std::{
    collections::HashMap,
    io::{self, BufWriter, Write},
    num::NonZero,
    path::PathBuf,
    sync::Arc,
};

use clap::Args;
use miscomp_core::{
    Release,
    ir::{GlobalId, Module},
    target::Target,
    text::Listing,
};
use miscomp_interp::{Input, Lane, Launch, Outcome, RunOptions, RunResult, Side, Step};
use serde_json::json;

use super::{
    args::{self, Common, Format},
    arguments::{self, Arguments},
    output::{self, Exit},
};
use crate::{
    Error, Result,
    render::json::SCHEMA,
    source::{Loaded, Machine, Source},
};

/// Interpret a program, stopping at undefined behaviour
#[derive(Args)]
#[command(after_help = "\
Examples:
  miscomp run program.ll
  miscomp run gcd.ll --entry gcd --arg 'i32 12' --arg 'i32 18' --trace
  miscomp run kernel.ll --grid 8 --group 4 --arg '[8 x i32] zeroinitializer'

It exits with the program's status, or with 125 for anything of its own.")]
pub struct Run {
    /// A file of IR or bitcode, or `-` for standard input
    file: PathBuf,
    /// The function to call [default: main, or the only visible function]
    #[arg(long, value_name = "NAME")]
    entry: Option<String>,
    /// A typed constant for the next parameter; an array or struct for a pointer becomes a buffer
    #[arg(long, value_name = "CONSTANT")]
    arg: Vec<String>,
    /// The whole input, as a witness gives it [default: the file's `; input:` comment]
    #[arg(long, value_name = "JSON", conflicts_with = "arg", value_parser = input)]
    input: Option<Input>,
    /// Show each instruction and its result on standard error
    #[arg(long)]
    trace: bool,
    /// The work-items of a kernel in all, as N or X,Y,Z [default: one group]
    #[arg(long, value_name = "N", value_parser = extent)]
    grid: Option<[u32; 3]>,
    /// The work-items in each group, as N or X,Y,Z [default: the whole grid]
    #[arg(long, value_name = "N", value_parser = extent)]
    group: Option<[u32; 3]>,
    /// Stop after this many instructions
    #[arg(long, value_name = "N", default_value_t = 5_000_000_000)]
    max_steps: u64,
    /// Apply the rules of this release of LLVM
    #[arg(long, value_name = "N", value_parser = args::release, default_value_t)]
    rules: Release,
}

impl Run {
    pub fn run(&self, common: &Common) -> Result<Exit> {
        let source = Source::read(&self.file, None)?;
        let header = source.header()?.unwrap_or_default();
        let Loaded { module, target } =
            source.load(&Machine { target: common.target()?.or(header.target), cpu: None })?;
        let mut module = Arc::unwrap_or_clone(module);
        let entry = self
            .entry(&module, header.function)
            .map_err(|cause| Error::input(&source.path, cause))?;
        let Arguments { mut input, buffer_types } =
            self.arguments(&source, &mut module, &target, entry)?;
        input.launch = self.launch()?.or(input.launch);
        let result = self.interpret(Side { module: &module, target: &target }, entry, input);
        let describe =
            |(&ty, bytes): (_, &Vec<_>)| arguments::describe_buffer(&mut module, ty, bytes);
        let has_ended = matches!(result.outcome, Outcome::Returned { .. } | Outcome::Exited(_));
        let buffers: Vec<_> =
            buffer_types.iter().zip(&result.buffers).filter(|_| has_ended).map(describe).collect();
        deliver(&result, &buffers, module.name_of(entry) == "main", common.format)
    }

    fn entry(&self, module: &Module, of_case: Option<String>) -> Result<GlobalId, String> {
        let defined =
            |name: &str| module.find(name).filter(|&id| !module.bodies[id].is_declaration());
        if let Some(name) = self.entry.as_deref().map(args::global_name) {
            return defined(&name).ok_or_else(|| format!("it does not define @{name}"));
        }
        let visible: Vec<_> =
            module.definitions().filter(|&id| !module.globals[id].linkage.is_local()).collect();
        let only = visible.first().copied().filter(|_| visible.len() == 1);
        let entry = of_case.as_deref().and_then(defined).or_else(|| defined("main")).or(only);
        entry.ok_or_else(|| "it does not define @main; name a function with `--entry`".to_owned())
    }

    fn arguments(
        &self,
        source: &Source,
        module: &mut Module,
        target: &Target,
        entry: GlobalId,
    ) -> Result<Arguments> {
        let mut comments = source.text.lines().take_while(|line| line.starts_with(';'));
        let stored = comments.find_map(|line| input(line.strip_prefix("; input:")?).ok());
        let whole = self
            .input
            .clone()
            .or(stored)
            .or_else(|| (module.name_of(entry) == "main").then(Input::default));
        match whole.filter(|_| self.arg.is_empty()) {
            Some(input) => Ok(Arguments { input, buffer_types: Vec::new() }),
            None => Arguments::parse(module, target, entry, &self.arg).map_err(Error::Usage),
        }
    }

    fn launch(&self) -> Result<Option<Launch>> {
        let (Some(grid), Some(group)) = (self.grid.or(self.group), self.group.or(self.grid)) else {
            return Ok(None);
        };
        if grid.iter().zip(group).any(|(items, group)| items % group != 0) {
            return Err(Error::Usage(
                "`--grid` counts work-items, so it must be a multiple of `--group`".to_owned(),
            ));
        }
        Ok(Some(Launch { group, groups: std::array::from_fn(|axis| grid[axis] / group[axis]) }))
    }

    fn interpret(&self, side: Side<'_>, entry: GlobalId, input: Input) -> RunResult {
        let (mut listings, mut stderr) = (HashMap::new(), BufWriter::new(io::stderr()));
        let mut show = |Step { site, result }: Step<'_>| {
            let listing = listings
                .entry(site.function)
                .or_insert_with(|| Listing::new(side.module, site.function));
            let lanes: Vec<_> = result.iter().map(Lane::to_string).collect();
            let result =
                if lanes.is_empty() { String::new() } else { format!("  ; {}", lanes.join(", ")) };
            let name = side.module.name_of(site.function);
            if writeln!(stderr, "@{name}: {}{result}", listing.inst(site.inst).trim()).is_err() {
                // Nobody reads the trace any more, as after `| head`, and the run may be endless.
                std::process::exit(Exit::RUN_FAILED.0.into());
            }
        };
        let trace = self.trace.then_some(&mut show as &mut dyn FnMut(Step<'_>));
        let rules = self.rules.min(Release::NEWEST);
        miscomp_interp::run(
            side,
            entry,
            RunOptions { rules, input, max_steps: self.max_steps, trace },
        )
    }
}

/// What `main` returns is its status only. Any other entry's value is printed too.
fn deliver(result: &RunResult, buffers: &[String], is_main: bool, format: Format) -> Result<Exit> {
    let (outcome, value, ending) = match &result.outcome {
        Outcome::Returned { value, status: None } if is_main && value != "void" => {
            ("returned", Some(value), Err(format!("@main returned {value}, which is no status")))
        }
        Outcome::Returned { value, status } => ("returned", Some(value), Ok(status.unwrap_or(0))),
        Outcome::Exited(status) => ("exited", None, Ok(*status)),
        Outcome::Undefined { message, .. } => {
            ("ub", None, Err(format!("undefined behaviour: {message}")))
        }
        Outcome::Limit(limit) => ("limit", None, Err(format!("limit reached: {limit}"))),
        Outcome::Unsupported(what) => ("unsupported", None, Err(format!("not modelled: {what}"))),
    };
    if format == Format::Json {
        output::print_json(&json!({
            "schema": SCHEMA,
            "outcome": outcome,
            "value": value,
            "steps": result.steps,
            "stdout": String::from_utf8_lossy(&result.stdout),
            "status": ending.as_ref().ok(),
            "message": ending.as_ref().err(),
            "buffers": buffers,
        }))?;
    } else {
        output::print(&result.stdout)?;
        let value =
            value.filter(|value| !is_main && *value != "void").map(|value| format!("{value}\n"));
        let buffers =
            buffers.iter().enumerate().map(|(index, buffer)| format!("buffer{index} = {buffer}\n"));
        output::print(value.into_iter().chain(buffers).collect::<String>())?;
    }
    let _ = io::stderr().write_all(&result.stderr);
    Ok(ending
        .inspect_err(|message| output::complain(message))
        .map_or(Exit::RUN_FAILED, |status| Exit(status as u8)))
}

fn input(text: &str) -> serde_json::Result<Input> {
    serde_json::from_str(text)
}

fn extent(text: &str) -> Result<[u32; 3], &'static str> {
    let sizes: Result<Vec<NonZero<u32>>, _> = text.split([',', 'x']).map(str::parse).collect();
    let sizes = sizes
        .ok()
        .filter(|sizes| sizes.len() <= 3)
        .ok_or("expected N or X,Y,Z, each at least 1")?;
    Ok(std::array::from_fn(|axis| sizes.get(axis).map_or(1, |size| size.get())))
}
