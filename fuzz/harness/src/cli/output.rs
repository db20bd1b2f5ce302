//! Standard output, and the exit status.

use std::{
    io::{self, Write},
    path::Path,
};

use serde_json::Value;

use super::args::{Format, ReportArgs};
use crate::{
    Error, Report, Result, Verdict, explain,
    render::{
        json,
        text::{Colored, RED},
    },
    store,
};

/// How a command ends.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Exit(pub u8);

impl Exit {
    pub const OK: Self = Self(0);
    pub const FINDING: Self = Self(1);
    pub const USAGE: Self = Self(2);
    pub const UNDECIDED: Self = Self(3);
    /// `run` leaves all other statuses to the program.
    pub const RUN_FAILED: Self = Self(125);
    pub const INTERRUPTED: Self = Self(130);

    /// A finding outranks all else, so that no trouble with one file hides it.
    pub fn of(verdict: Verdict, report: &Report) -> Self {
        match verdict {
            Verdict::Ok | Verdict::Tolerated => Self::OK,
            Verdict::Finding => Self::FINDING,
            Verdict::Inconclusive if report.interrupted => Self::INTERRUPTED,
            Verdict::Inconclusive if !report.errors.is_empty() => Self::USAGE,
            Verdict::Inconclusive => Self::UNDECIDED,
        }
    }
}

/// Writes to standard output. A reader that has gone away wants no more, which is no error.
pub fn print(text: impl AsRef<[u8]>) -> Result<()> {
    stream(|stdout| stdout.write_all(text.as_ref()))
}

/// Like [`print`], with text that `fill` writes.
pub fn stream(fill: impl FnOnce(&mut dyn Write) -> io::Result<()>) -> Result<()> {
    write_to(io::stdout().lock(), fill)
}

/// Like [`print`], with the colours removed unless they are wanted.
pub fn print_colored(text: impl ToString) -> Result<()> {
    write_to(anstream::stdout().lock(), |stdout| stdout.write_all(text.to_string().as_bytes()))
}

pub fn print_json(object: &Value) -> Result<()> {
    print(format!("{object:#}\n"))
}

fn write_to(
    mut stdout: impl Write,
    fill: impl FnOnce(&mut dyn Write) -> io::Result<()>,
) -> Result<()> {
    match fill(&mut stdout).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
            Err(Error::io(Path::new("standard output"))(error))
        }
        _ => Ok(()),
    }
}

pub fn complain(error: impl std::fmt::Display) {
    let _ = writeln!(anstream::stderr(), "{RED}error{RED:#}: {error}");
}

impl ReportArgs {
    /// Applies `--min-conclusive`, writes the page, and prints the report.
    pub fn deliver(&self, mut report: Report, format: Format) -> Result<Exit> {
        let share = report.tally.decided_share();
        if let Some(least) = self.min_conclusive.filter(|&least| share < least) {
            report.undecided = true;
            let (share, least) = (100.0 * share, 100.0 * least);
            report.notes.push(format!(
                "{share:.1}% were decided, and `--min-conclusive` asks for {least:.1}%"
            ));
        }
        if let Some(Err(error)) =
            self.report.as_ref().map(|path| store::write_atomically(path, &explain::html(&report)))
        {
            report.errors.push(format!("cannot write the report to {error}"));
        }
        deliver(&report, format)
    }
}

/// Prints a report, and gives the status that goes with it.
pub fn deliver(report: &Report, format: Format) -> Result<Exit> {
    report.errors.iter().for_each(complain);
    if format != Format::Text {
        report.notes.iter().for_each(|note| crate::progress::tell(&format!("note: {note}")));
    }
    match format {
        Format::Json => print_json(&json::report(report))?,
        Format::Markdown if !report.groups.is_empty() => print(explain::markdown(&report.groups))?,
        _ => print_colored(Colored(report))?,
    }
    Ok(Exit::of(report.verdict(), report))
}
