//! From any file to the finding that it shows, for the commands that reduce.

use std::{path::Path, sync::Arc};

use miscomp_core::Release;
use miscomp_interp::Effort;

use crate::{
    Error, Finding, Harness, Result, Tally,
    case::Header,
    check::{Check, Plan},
    library,
    oracle::{Oracle, Terms},
    pipelines::Pipelines,
    source::{Machine, Source, files},
    subject::{Kind, Llvm, Spec, Subject},
};

/// What the user says about a file. The file supplies the rest.
pub struct Request {
    pub spec: Spec,
    /// Whether the user named the subject.
    pub named: bool,
    pub passes: Option<String>,
    pub machine: Machine,
    pub terms: Terms,
    pub functions: Vec<String>,
}

/// What a file shows.
pub struct Reproduced {
    /// The confirmed finding, one that is not tolerated if there is such, and its oracle.
    pub found: Option<(Oracle, Finding)>,
    pub tally: Tally,
}

impl Request {
    /// Finds what an IR file, a case file or an artifact of `cargo fuzz` shows.
    pub fn reproduce(&self, path: &Path) -> Result<Reproduced> {
        let bytes = files::read(path)?;
        let may_be_artifact = !files::is_ir(path) && path != Path::new("-");
        let artifact = may_be_artifact.then(|| bytes.clone());
        let source = Source::from_bytes(path, bytes, self.open_llvm().as_deref());
        let is_ir = |source: &Source| {
            source.load(&self.machine).is_ok_and(|loaded| !loaded.module.globals.is_empty())
        };
        match artifact {
            Some(bytes) if !source.as_ref().is_ok_and(is_ir) => self.artifact(path, &bytes),
            _ => self.module(&source?),
        }
    }

    fn open_llvm(&self) -> Option<Arc<dyn Subject>> {
        matches!(self.spec.kind, Kind::Llvm(_)).then(|| self.spec.open("", None).ok())?
    }

    /// The check that the file asks for.
    pub fn check_for(&self, source: &Source) -> Result<Check> {
        let pipelines = match source.header()? {
            _ if self.named => Pipelines::open(&self.spec, self.passes.as_deref())?,
            Some(header) => self.subject_of(&header, &source.path)?,
            None => {
                return Err(Error::Usage(
                    "name the subject: `--builtin`, `--llvm` or `--cmd`".to_owned(),
                ));
            }
        };
        let (machine, terms, functions) =
            (self.machine.clone(), self.terms.clone(), self.functions.clone());
        Ok(Check { pipelines, machine, terms, functions })
    }

    /// The subject that a case names. A command in a case is never run.
    fn subject_of(&self, header: &Header, path: &Path) -> Result<Pipelines> {
        let open = |kind| Pipelines::open(&Spec { kind, ..self.spec.clone() }, None);
        let release = header
            .subject
            .strip_prefix("LLVM ")
            .and_then(|release| release.parse::<Release>().ok());
        let kinds = match release {
            Some(release) => vec![Kind::Llvm(Llvm::Release(release)), Kind::Llvm(Llvm::Rustc)],
            None => vec![Kind::Builtin],
        };
        let mut opened = kinds.into_iter().flat_map(open);
        opened.find(|pipelines| pipelines.base.name() == header.subject).ok_or_else(|| {
            Error::input(
                path,
                format!("its subject is `{}`; name one with `--llvm` or `--cmd`", header.subject),
            )
        })
    }

    fn module(&self, source: &Source) -> Result<Reproduced> {
        let jobs = match self.check_for(source)?.plan(source)? {
            Plan::Jobs(jobs) => jobs,
            Plan::NoPasses(_, reason) => {
                return Err(Error::input(&source.path, format!("{reason}; give `--passes`")));
            }
        };
        let (mut tally, mut raw) = (Tally::default(), Vec::new());
        for job in &jobs {
            for (examined, entry) in job.examine()?.into_iter().zip(&job.entries) {
                let scope = job.oracle.subject.scope();
                if entry.is_counted(&examined, scope) {
                    tally.count(&examined, entry.size(&job.module, scope));
                }
                raw.extend(examined.into_finding().map(|finding| (&job.oracle, finding)));
            }
        }
        raw.sort_by_key(|(_, finding)| (finding.is_tolerated(), finding.function.is_some()));
        for (oracle, finding) in &raw {
            if let Some(finding) = oracle.confirm(finding)? {
                let finding = Finding { origin: source.path.display().to_string(), ..finding };
                return Ok(Reproduced { found: Some(((*oracle).clone(), finding)), tally });
            }
        }
        match raw.first() {
            Some((_, finding)) => {
                Err(Error::input(&source.path, format!("its {} does not recur", finding.kind())))
            }
            None => Ok(Reproduced { found: None, tally }),
        }
    }

    /// An artifact does not say which fuzz target wrote it, so each that could have is tried.
    fn artifact(&self, path: &Path, bytes: &[u8]) -> Result<Reproduced> {
        let folder = path.parent().and_then(Path::file_name).unwrap_or_default();
        let mut harness = match (&self.spec.kind, &self.passes) {
            (_, None) if !self.named && folder == "llvm" => Harness::from_env()?,
            (Kind::Builtin, None) => Harness::all_builtin(&self.spec)?,
            (_, passes) => Harness::open(self.spec.clone(), passes.as_deref().unwrap_or(""))?
                .targets(library::builtin_targets()),
        };
        harness = harness.with_terms(self.terms.clone());
        if let Some(target) = &self.machine.target {
            harness = harness.target(target.clone());
        }
        let mut tolerated = None;
        let mut tally = Tally::default();
        for (oracle, module, entries) in harness.readings(bytes) {
            let Some(examined) = oracle.examine_programs(&module, &entries)?.pop() else {
                continue;
            };
            tally.count(&examined, module.size());
            let Some(raw) = examined.into_finding() else { continue };
            let Some(finding) = oracle.confirm(&raw)? else { continue };
            let finding = Finding { origin: path.display().to_string(), ..finding };
            let found = (oracle.with_effort(Effort::THOROUGH), finding);
            if !found.1.is_tolerated() {
                return Ok(Reproduced { found: Some(found), tally });
            }
            tolerated.get_or_insert(found);
        }
        if tolerated.is_none() {
            return Err(Error::input(
                path,
                "it is no valid IR, and as an artifact of `cargo fuzz` it shows no finding",
            ));
        }
        Ok(Reproduced { found: tolerated, tally })
    }
}

impl Reproduced {
    /// The finding, or an error that says why there is none.
    pub fn finding(self, path: &Path) -> Result<(Oracle, Finding)> {
        let Tally { changed, inconclusive, .. } = &self.tally;
        self.found.ok_or_else(|| {
            let why = match inconclusive.keys().next() {
                Some(reason) => format!("not all could be decided ({reason})"),
                None if *changed == 0 => "the subject changed nothing".to_owned(),
                None => "the subject's output refines it".to_owned(),
            };
            Error::input(path, format!("it shows no finding: {why}"))
        })
    }
}
