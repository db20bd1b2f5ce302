//! Case files: a module that stock `opt` accepts, with a finding in its comments.
//!
//! `docs/cases.md` defines the format.

mod header;

use std::{
    fmt::Write,
    path::{Path, PathBuf},
    sync::Arc,
};

use miscomp_core::{Release, ir::Module, target::Target, text, verify};
use miscomp_interp::{Comparison, Options, Side, Verdict};

pub use header::Header;

use crate::{
    Error, Evidence, Finding, Kind, Result, explain,
    oracle::Entry,
    source::{Loaded, Machine, RunLine, Source, files},
    subject::Crash,
};

/// What starts each line of the subject's output, at the end of the file.
const AFTER: &str = ";|";

/// The most that a case keeps of the subject's output and of its messages, in bytes.
const MAX_QUOTED: usize = 1 << 20;

/// What a case says of the subject beyond what a [`Finding`] knows.
#[derive(Clone, Debug, Default)]
pub struct Provenance {
    pub llvm_args: Vec<String>,
    /// Whether the fault is the user's own, as in a plugin, so that no release is expected to fail.
    pub own_code: bool,
    /// The release of the baseline. A fault that it lacks lies in a patch, and not in that release.
    pub baseline: Option<Release>,
}

/// The text of the case file for a finding.
pub fn of(finding: &Finding, provenance: &Provenance) -> String {
    let mut header = header_for(&finding.loaded(), &finding.subject, &finding.pass, provenance);
    header.kind = Some(finding.kind());
    let is_stock = !provenance.own_code && provenance.baseline != finding.release;
    header.fails = finding.release.filter(|_| is_stock).into_iter().collect();
    header.rules = finding.rules;
    header.space_map.clone_from(&finding.space_map);
    header.function.clone_from(&finding.function);
    let dialect = finding.release.unwrap_or_default();
    let mut after = finding.after.as_ref().map(|after| text::print(after, dialect));
    match finding.evidence.clone() {
        Evidence::Diverges(witness) => {
            header.initializers = finding.function.is_none();
            header.witness = Some(*witness);
        }
        Evidence::Crash(Crash { site, message }) => {
            (header.site, header.message) = (Some(site), Some(message))
        }
        Evidence::Hang => {}
        Evidence::InvalidIr { message, text } => {
            (header.message, after) = (Some(message), text.filter(|text| text.len() <= MAX_QUOTED));
        }
    }
    let mut case = preamble(finding.run_line.as_deref(), &header);
    comment(&mut case, ";", &explain::text(finding));
    case.push('\n');
    text::print_into(&mut case, &finding.before, dialect);
    if let Some(after) = after {
        case.push_str("\n; What the subject made of it:\n");
        comment(&mut case, AFTER, &after);
    }
    case
}

/// A header that records no failure.
pub fn header_for(loaded: &Loaded, subject: &str, passes: &str, provenance: &Provenance) -> Header {
    let own = Target::of(&loaded.module);
    let described = Target { cpu: own.cpu.clone(), ..Target::clone(&loaded.target) };
    Header {
        subject: subject.to_owned(),
        passes: passes.to_owned(),
        llvm_args: provenance.llvm_args.clone(),
        target: (described != *own).then(|| loaded.target.clone()),
        cpu: loaded.target.cpu.clone().filter(|_| loaded.target.cpu != own.cpu),
        ..Header::default()
    }
}

/// The `RUN:` line and the header. `END.` keeps lit from reading on, where the text is users'.
pub fn preamble(run_line: Option<&str>, header: &Header) -> String {
    let run_line = run_line.unwrap_or("opt -passes=verify -disable-output %s");
    format!("; RUN: {}\n; END.\n{header};\n", run_line.replace(char::is_control, " "))
}

fn comment(case: &mut String, marker: &str, text: &str) {
    for line in text.trim_end().lines() {
        // A carriage return would end the comment.
        let line = line.replace(|c: char| c.is_control() && c != '\t', " ");
        let _ = writeln!(case, "{}", format!("{marker} {line}").trim_end());
    }
}

impl Finding {
    /// The text of a case file that records this finding.
    pub fn to_case(&self) -> String {
        of(self, &Provenance::default())
    }

    /// The finding that the text of a case file records.
    ///
    /// # Errors
    /// If the text is damaged, is in a newer format, or records no finding.
    pub fn from_case(text: &str) -> Result<Self> {
        let path = Path::new("<case>");
        let case = Case::open(Source { path: path.to_owned(), text: files::decode(text.into()) })?;
        case.finding().ok_or_else(|| Error::input(path, "it records no finding"))
    }

    fn loaded(&self) -> Loaded {
        Loaded { module: self.before.clone(), target: self.target.clone() }
    }
}

/// A case file that was read.
pub struct Case {
    pub source: Source,
    pub header: Header,
    pub loaded: Loaded,
}

impl Case {
    /// Reads a file that must be a case.
    pub fn read(path: &Path) -> Result<Self> {
        Self::open(Source { path: path.to_owned(), text: files::read_text(path)? })
    }

    pub fn open(source: Source) -> Result<Self> {
        let missing =
            || Error::input(&source.path, "not a case file: it has no `; miscomp-case:` line");
        let header = source.header()?.ok_or_else(missing)?;
        let loaded = source.load_for(&header.machine(), &RunLine::default())?;
        let module = &loaded.module;
        let lacks =
            |name: &&String| module.find(name).is_none_or(|id| module.bodies[id].is_declaration());
        let damage = match header.function.as_ref().filter(|_| !header.initializers).filter(lacks) {
            Some(name) => format!("damaged case: it does not define @{name}"),
            // Only a subject that fails on anything is shown by nothing.
            None if module.globals.is_empty()
                && header.kind.is_none_or(|kind| kind == Kind::Miscompile) =>
            {
                "damaged case: its module is empty".to_owned()
            }
            None => return Ok(Self { source, header, loaded }),
        };
        Err(Error::input(&source.path, damage))
    }

    /// The findings that the cases under `paths` record.
    pub fn findings_in(paths: &[PathBuf]) -> Result<Vec<Finding>> {
        let read = |path: Result<PathBuf>| Ok(Self::read(&path?)?.finding());
        files::expand(paths, None).into_iter().filter_map(|path| read(path).transpose()).collect()
    }

    /// The finding that the case records, if it records one.
    pub fn finding(&self) -> Option<Finding> {
        let header = self.header.clone();
        let quoted = self.source.text.lines().filter_map(|line| line.strip_prefix(AFTER));
        let output = Some(quoted.collect::<Vec<_>>().join("\n")).filter(|text| !text.is_empty());
        let after = (output.as_ref())
            .and_then(|output| text::parse(output).ok())
            .filter(|after| header.witness.is_some() && verify::verify(after).is_ok());
        let message = header.message.unwrap_or_default();
        let evidence = match header.kind? {
            Kind::Miscompile => Evidence::Diverges(header.witness?.into()),
            Kind::Crash => {
                Evidence::Crash(Crash { site: header.site.unwrap_or_default(), message })
            }
            Kind::Hang => Evidence::Hang,
            Kind::InvalidIr => Evidence::InvalidIr { message, text: output },
        };
        let mut finding = Finding {
            evidence,
            before: self.loaded.module.clone(),
            after: after.map(Arc::new),
            function: header.function.filter(|_| !header.initializers),
            subject: header.subject,
            release: header.fails.last().copied(),
            pass: header.passes,
            run_line: None,
            target: self.loaded.target.clone(),
            space_map: header.space_map,
            rules: header.rules,
            origin: self.source.path.display().to_string(),
        };
        if let Some(evidence) = replay(&finding) {
            finding.evidence = evidence;
        }
        Some(finding)
    }
}

/// The witness again, with the instructions that it points to, which the file does not hold.
fn replay(finding: &Finding) -> Option<Evidence> {
    let (witness, after) = (finding.witness()?, finding.after.as_ref()?);
    let options = Options {
        rules: finding.rules,
        space_map: finding.space_map.clone(),
        ..Options::default()
    };
    let mut comparison = Comparison::new(
        Side { module: &finding.before, target: &finding.target },
        Side { module: after, target: finding.after_target() },
        &options,
    );
    let judgement = match &finding.function {
        Some(name) => {
            comparison.replay(finding.before.find(name)?, after.find(name)?, &witness.input)
        }
        None => comparison.check_initializers(),
    };
    let Verdict::Diverges(again) = judgement.verdict else { return None };
    (again.tolerated == witness.tolerated).then_some(Evidence::Diverges(again))
}

impl Header {
    /// The target that the case is for, where its module does not say.
    pub fn machine(&self) -> Machine {
        Machine { target: self.target.clone(), cpu: self.cpu.clone() }
    }

    /// Has the stored input tried first on its function.
    pub fn give_hints(&self, module: &Module, entries: &mut [Entry]) {
        let function = self.function.as_ref().and_then(|name| module.find(name));
        for entry in entries {
            if let Entry::Function { id, hints } = entry
                && function == Some(*id)
            {
                *hints = hints.iter().chain(&self.input).cloned().collect();
            }
        }
    }
}
