//! Adding one file to a folder of cases.

use std::path::{Path, PathBuf};

use miscomp_core::{Release, text};

use super::merge::{read_all, same_bugs};
use crate::{
    Error, Result,
    case::{self, Case, Header, Provenance},
    check::Plan,
    reproduce::Request,
    source::{Loaded, Source},
    store,
    triage::{self, Triage},
};

/// How files are added.
pub struct Adding {
    pub request: Request,
    pub provenance: Provenance,
    pub folder: PathBuf,
    /// The stem of the file, in place of one that describes the bug.
    pub name: Option<String>,
    /// The releases that are expected to fail, in place of the subject's.
    pub fails: Option<Vec<Release>>,
    /// Whether the file is one that the subject gets right, to be kept whole.
    pub passing: bool,
}

/// Where the case for a file is.
pub enum Added {
    New(PathBuf),
    /// The folder had a case for this bug.
    Duplicate(PathBuf),
}

impl Adding {
    /// Makes a case of `path` and stores it, unless the folder has one for the same bug.
    pub fn add(&self, path: &Path) -> Result<Added> {
        let (stem, mut text) =
            if self.passing { self.passing_case(path)? } else { self.reduced_case(path)? };
        if let Some(fails) = &self.fails {
            text = Header::with_fails(&text, fails);
        }
        // A case that cannot be read is for `corpus check` to report.
        let mut cases = read_all(std::slice::from_ref(&self.folder), None, &mut Vec::new());
        let new = cases.len();
        cases.push(Case::open(Source { path: path.to_owned(), text })?);
        let group =
            same_bugs(&cases).into_iter().find(|group| group.contains(&new)).unwrap_or_default();
        Ok(match group.into_iter().find(|&index| index != new) {
            Some(old) => Added::Duplicate(cases.swap_remove(old).source.path),
            None => Added::New(
                store::add(
                    &self.folder,
                    self.name.as_ref().unwrap_or(&stem),
                    &cases[new].source.text,
                )?
                .path,
            ),
        })
    }

    fn reduced_case(&self, path: &Path) -> Result<(String, String)> {
        let (oracle, finding) = self.request.reproduce(path)?.finding(path)?;
        let triage = Triage::new(triage::Settings::default());
        triage.stream().file(&oracle, finding)?;
        let group = triage
            .groups()
            .pop()
            .ok_or_else(|| Error::input(path, "its finding does not recur"))?;
        Ok((group.name, case::of(&group.finding, &self.provenance)))
    }

    fn passing_case(&self, path: &Path) -> Result<(String, String)> {
        let source = Source::read(path, None)?;
        let job = match self.request.check_for(&source)?.plan(&source)? {
            Plan::Jobs(mut jobs) => jobs.swap_remove(0),
            Plan::NoPasses(_, reason) => {
                return Err(Error::input(path, format!("{reason}; give `--passes`")));
            }
        };
        for examined in job.examine()? {
            if let Some(problem) = examined.problem() {
                return Err(Error::input(path, format!("it does not pass: {problem}")));
            }
        }
        let (subject, target) = (&job.oracle.subject, &job.oracle.target);
        let loaded = Loaded { module: job.module.clone(), target: target.clone() };
        let old = source.header()?.unwrap_or_default();
        let header = Header {
            rules: job.oracle.options.rules,
            space_map: job.oracle.options.space_map.clone(),
            function: old.function.filter(|_| !old.initializers),
            input: old.input.filter(|_| !old.initializers),
            ..case::header_for(&loaded, &subject.name(), subject.passes(), &self.provenance)
        };
        let mut text =
            case::preamble(subject.run_line(&job.module, target).as_deref(), &header) + "\n";
        text::print_into(&mut text, &job.module, subject.release().unwrap_or_default());
        Ok((path.file_stem().unwrap_or_default().to_string_lossy().into_owned(), text))
    }
}
