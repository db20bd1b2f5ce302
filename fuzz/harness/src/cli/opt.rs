use std::{
    io::Write,
    path::{Path, PathBuf},
};

use clap::Args;
use miscomp_core::{Release, text};
use serde_json::json;

use super::{
    args::{self, Common, Format, SubjectArgs},
    output::{self, Exit},
};
use crate::{
    Error, Result,
    oracle::Terms,
    render::json::SCHEMA,
    source::{RunLine, Source},
    store,
    subject::{Kind, Outcome},
};

/// Run passes on a file and print the result; without passes, read, verify and print it
#[derive(Args)]
#[command(after_help = "\
Examples:
  miscomp opt --builtin --passes sroa input.ll
  miscomp opt --builtin --passes renumber-address-spaces old.ll -o new.ll")]
pub struct Opt {
    /// A file of IR or bitcode, or `-` for standard input
    file: PathBuf,
    /// Write the result here instead of printing it
    #[arg(long, short, value_name = "FILE")]
    output: Option<PathBuf>,
    /// Write what this release of LLVM accepts [default: the subject's, or the newest]
    #[arg(long, value_name = "N", value_parser = args::release)]
    rules: Option<Release>,
    /// The map that drives `renumber-address-spaces`
    #[arg(long, value_name = "FILE")]
    space_map: Option<PathBuf>,
    #[command(flatten)]
    subject: SubjectArgs,
}

impl Opt {
    pub fn run(&self, common: &Common) -> Result<Exit> {
        let space_map = self.space_map.as_deref().map(args::space_map).transpose()?;
        let terms = Terms { space_map, rules: self.rules, ..Terms::default() };
        let (spec, machine) = (self.subject.spec(&terms), self.subject.machine(common, &terms)?);
        let passes = self.subject.passes.as_deref().unwrap_or("");
        let subject = spec.open(passes, None)?;
        let source = Source::read(&self.file, Some(&*subject))?;
        let loaded = match passes {
            "" => source.load_as_written(&machine)?,
            _ => source.load_for(&machine, &RunLine::default())?,
        };
        let Source { path, text: input } = source;
        drop(input);
        let dialect = self.rules.or(subject.release()).unwrap_or_default();
        let fail = |what: String| {
            output::complain(format!("{}: {} {what}", path.display(), subject.name()));
            Ok(Exit::FINDING)
        };
        let result = if spec.kind == Kind::Builtin && passes.is_empty() {
            Ok(loaded.module)
        } else {
            match subject.run(&loaded.module, &loaded.target)? {
                Outcome::Transformed { module, .. } => Ok(module.into()),
                Outcome::Unreadable { text, .. } => Err(text),
                Outcome::Crash(crash) => {
                    return fail(format!("crashed: {}\n{}", crash.site, crash.message));
                }
                Outcome::Hang => return fail("ran out of time".to_owned()),
                Outcome::Invalid { message, .. } => {
                    return fail(format!("wrote invalid IR: {message}"));
                }
                Outcome::Refused(reason) => {
                    return Err(Error::input(&path, format!("the subject refused: {reason}")));
                }
            }
        };
        let file = self.output.as_deref().filter(|&file| file != Path::new("-"));
        let write = |out: &mut dyn Write| match &result {
            Ok(module) => text::print_to(out, module, dialect),
            Err(unreadable) => out.write_all(unreadable.as_bytes()),
        };
        file.map(|file| store::stream_atomically(file, write)).transpose()?;
        match (common.format, file) {
            (Format::Json, None) => {
                let text = result
                    .as_ref()
                    .map_or_else(String::clone, |module| text::print(module, dialect));
                output::print_json(&json!({ "schema": SCHEMA, "ir": text }))?
            }
            (Format::Json, Some(file)) => {
                output::print_json(&json!({ "schema": SCHEMA, "paths": [file.to_string_lossy()] }))?
            }
            (_, None) => output::stream(write)?,
            (_, Some(_)) => {}
        }
        // The process ends here, and freeing a large module piece by piece takes a while.
        std::mem::forget(result);
        Ok(Exit::OK)
    }
}
