use std::path::PathBuf;

use clap::{Args, Subcommand};
use miscomp_core::Release;
use serde_json::json;

use super::{
    args::{self, Common, Format, FunctionArgs, JudgeArgs, SubjectArgs},
    output::{self, Exit},
};
use crate::{
    Error, Result,
    corpus::{self, Added, Adding, Checking, Stocked},
    explain,
    pipelines::Pipelines,
    render::{
        json,
        text::{Colored, plural},
    },
    store,
};

/// Keep findings as regression tests
#[derive(Subcommand)]
#[command(after_help = "\
Examples:
  miscomp corpus add --llvm 16 --passes sroa bug.ll --out corpus
  miscomp corpus check --llvm 22 corpus
  miscomp corpus merge shard-1 shard-2 --out findings")]
pub enum Corpus {
    Check(Check),
    Add(Add),
    Merge(Merge),
}

/// Run each case, and report those that do not do what they expect
#[derive(Args)]
#[command(after_help = "Example:\n  miscomp corpus check --llvm 22 corpus --junit results.xml")]
pub struct Check {
    /// Case files, or folders of them
    #[arg(value_name = "PATH", default_value = "corpus")]
    paths: Vec<PathBuf>,
    /// Record in each case whether this release of LLVM fails it
    #[arg(long, requires = "llvm")]
    update: bool,
    /// Also write the results as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    #[command(flatten)]
    subject: SubjectArgs,
    #[command(flatten)]
    judge: JudgeArgs,
}

/// Reduce what a file shows, and store it as a case
#[derive(Args)]
#[command(after_help = "\
Examples:
  miscomp corpus add --llvm 16 --passes sroa bug.ll --out corpus
  miscomp corpus add fuzz/artifacts/sroa/crash-*")]
pub struct Add {
    /// IR files, case files, or artifacts of `cargo fuzz`
    #[arg(required = true, value_name = "FILE")]
    files: Vec<PathBuf>,
    /// The folder of cases
    #[arg(long, short, visible_alias = "corpus", value_name = "DIR", default_value = "corpus")]
    out: PathBuf,
    /// The name of the case [default: one that describes the bug]
    #[arg(long, value_parser = stem)]
    name: Option<String>,
    /// The releases of LLVM that are expected to fail it [default: the subject's]
    #[arg(long, value_name = "N,...", value_delimiter = ',', num_args = 0..=1, value_parser = args::release)]
    fails: Option<Vec<Release>>,
    /// Store a file that the subject gets right, unreduced
    #[arg(long)]
    passing: bool,
    #[command(flatten)]
    subject: SubjectArgs,
    #[command(flatten)]
    judge: JudgeArgs,
    #[command(flatten)]
    functions: FunctionArgs,
}

/// Copy into one folder a case for each bug that it lacks
#[derive(Args)]
#[command(after_help = "Example:\n  miscomp corpus merge shard-1 shard-2 --out findings")]
pub struct Merge {
    /// Case files, or folders of them
    #[arg(required = true, value_name = "PATH")]
    paths: Vec<PathBuf>,
    /// The folder that they are copied to; nothing in it is removed
    #[arg(long, short, value_name = "DIR")]
    out: PathBuf,
}

impl Corpus {
    pub fn run(&self, common: &Common) -> Result<Exit> {
        match self {
            Self::Check(check) => check.run(common),
            Self::Add(add) => add.run(common),
            Self::Merge(merge) => merge.run(common),
        }
    }
}

impl Check {
    fn run(&self, common: &Common) -> Result<Exit> {
        self.subject.require()?;
        let terms = self.judge.terms()?;
        let spec = self.subject.spec(&terms);
        let pipelines = Pipelines::open(&spec, self.subject.passes.as_deref())?;
        let (strict, update) = (self.judge.strict, self.update);
        let checked = Checking { pipelines, terms, llvm_args: spec.llvm_args, strict, update }
            .run(&self.paths)?;
        checked.report.errors.iter().for_each(output::complain);
        match common.format {
            Format::Json => output::print_json(&json::corpus(&checked))?,
            Format::Junit => output::print(corpus::junit(&checked))?,
            Format::Markdown if !checked.report.groups.is_empty() => {
                output::print(explain::markdown(&checked.report.groups))?
            }
            _ => output::print_colored(Colored(&checked))?,
        }
        if let Some(path) = &self.junit {
            store::write_atomically(path, &corpus::junit(&checked))?;
        }
        Ok(Exit::of(checked.verdict(), &checked.report))
    }
}

impl Add {
    fn run(&self, common: &Common) -> Result<Exit> {
        let adding = Adding {
            request: self.subject.request(common, self.judge.terms()?, &self.functions)?,
            provenance: self.subject.provenance(),
            folder: self.out.clone(),
            name: self.name.clone(),
            fails: self.fails.clone(),
            passing: self.passing,
        };
        let mut done = Stocked::default();
        for file in &self.files {
            match adding.add(file) {
                Ok(Added::New(path)) => done.added.push(path),
                Ok(Added::Duplicate(path)) => {
                    crate::progress::tell(&format!(
                        "{} shows the same as {}",
                        file.display(),
                        path.display()
                    ));
                    done.duplicates += 1;
                }
                Err(Error::Interrupted) => return Err(Error::Interrupted),
                Err(error) => done.errors.push(error),
            }
        }
        deliver(&done, common.format)
    }
}

impl Merge {
    fn run(&self, common: &Common) -> Result<Exit> {
        deliver(&corpus::merge(&self.paths, &self.out)?, common.format)
    }
}

fn deliver(Stocked { added, duplicates, errors }: &Stocked, format: Format) -> Result<Exit> {
    errors.iter().for_each(output::complain);
    let added: Vec<_> = added.iter().map(|path| path.to_string_lossy()).collect();
    if format == Format::Json {
        let errors: Vec<_> = errors.iter().map(Error::to_string).collect();
        output::print_json(
            &json!({ "schema": json::SCHEMA, "added": added, "duplicates": duplicates, "errors": errors }),
        )?;
    } else {
        let list: String = added.iter().map(|path| format!("added {path}\n")).collect();
        output::print(format!(
            "{list}{} added, {} left out\n",
            plural(added.len() as u64, "case"),
            plural(*duplicates as u64, "duplicate")
        ))?;
    }
    Ok(if errors.is_empty() { Exit::OK } else { Exit::USAGE })
}

fn stem(text: &str) -> Result<String, &'static str> {
    let stem = text.strip_suffix(".ll").unwrap_or(text);
    let is_plain = !stem.is_empty() && !stem.starts_with('.') && !stem.contains('/');
    is_plain
        .then(|| stem.to_owned())
        .ok_or("expected a file name, without a folder or a leading dot")
}
