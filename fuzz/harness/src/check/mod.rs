//! Checking users' files.

mod job;

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use miscomp_core::ir::Module;
use miscomp_interp::Effort;
use rayon::prelude::*;

pub use job::Job;

use crate::{
    Error, Report, Result, Tally,
    collector::Collector,
    oracle::{Conclusion, Entry, Examined, Terms},
    pipelines::Pipelines,
    report,
    source::{Loaded, Machine, RunLine, Source, files},
    subject::{Scope, Subject},
};

/// How files are checked.
pub struct Check {
    pub pipelines: Pipelines,
    pub machine: Machine,
    pub terms: Terms,
    /// The only functions to check; all if there are none.
    pub functions: Vec<String>,
}

/// What there is to do for a file.
pub enum Plan {
    Jobs(Vec<Job>),
    /// It names no passes that the subject has, for this reason.
    NoPasses(Loaded, String),
}

/// What only the whole run can tell.
#[derive(Default)]
struct Seen {
    any_job: bool,
    functions: BTreeSet<String>,
    without_passes: Vec<Error>,
}

impl Check {
    /// Checks the files and folders at `paths`, except for the folder that cases are written to.
    pub fn run(&self, paths: &[PathBuf], out: &Path, collector: Collector) -> Result<Report> {
        let files = files::expand(paths, Some(out));
        if files.is_empty() {
            return Err(Error::Usage("there are no .ll or .bc files to check".to_owned()));
        }
        let seen = Mutex::default();
        let check = |file: Result<PathBuf>| match file
            .and_then(|path| self.check_file(&path, &collector, &seen))
        {
            Err(Error::Interrupted) => Err(Error::Interrupted),
            Err(error) => {
                collector.error(&error);
                Ok(())
            }
            Ok(()) => Ok(()),
        };
        let ending = files.into_par_iter().with_max_len(1).try_for_each(check);
        let seen: Seen = seen.into_inner().unwrap_or_else(PoisonError::into_inner);
        if !seen.any_job {
            seen.without_passes.iter().for_each(|error| collector.error(error));
        }
        for name in
            self.functions.iter().filter(|name| seen.any_job && !seen.functions.contains(*name))
        {
            collector.error(&Error::Usage(format!(
                "there is no entry @{name}; under passes on whole modules, only externally visible functions are entries"
            )));
        }
        job::explain_tally(&collector.tally())
            .into_iter()
            .for_each(|note| collector.note(note.to_owned()));
        collector.finish(report::title(&*self.pipelines.base), ending)
    }

    fn check_file(&self, path: &Path, collector: &Collector, seen: &Mutex<Seen>) -> Result<()> {
        let source = Source::read(path, Some(&*self.pipelines.base))?;
        let seen = || seen.lock().unwrap_or_else(PoisonError::into_inner);
        let jobs = match self.plan(&source)? {
            Plan::Jobs(jobs) => jobs,
            Plan::NoPasses(Loaded { module, .. }, reason) => {
                seen()
                    .without_passes
                    .push(Error::input(&source.path, format!("{reason}; give `--passes`")));
                let (mut tally, examined) =
                    (Tally::default(), Examined::unchanged(Conclusion::Inconclusive(reason)));
                let entries = self.entries(&module, Scope::Function);
                entries
                    .iter()
                    .for_each(|entry| tally.count(&examined, entry.size(&module, Scope::Function)));
                collector.count(tally, 0);
                return Ok(());
            }
        };
        for job in jobs {
            let names = job
                .entries
                .iter()
                .filter_map(Entry::id)
                .map(|id| job.module.name_of(id).to_owned());
            seen().any_job = true;
            seen().functions.extend(names.filter(|_| !self.functions.is_empty()));
            job.run(&source.path, collector).map_err(|error| match error {
                Error::Subject(cause) => Error::input(&source.path, cause),
                other => other,
            })?;
        }
        Ok(())
    }

    /// One job for each different pipeline and target that the file names.
    pub fn plan(&self, source: &Source) -> Result<Plan> {
        let header = source.header()?;
        let mut machine = header.as_ref().map(|header| header.machine()).unwrap_or_default();
        machine.target = self.machine.target.clone().or(machine.target);
        machine.cpu = self.machine.cpu.clone().or(machine.cpu);
        let mut terms = self.terms.clone();
        let lines = match &header {
            Some(header) => {
                terms.space_map = terms.space_map.or_else(|| header.space_map.clone());
                vec![RunLine { pipeline: Some(header.passes.clone()), ..RunLine::default() }]
            }
            None => source.run_lines(),
        };
        let (mut jobs, mut refusal) = (Vec::<Job>::new(), None);
        for line in &lines {
            let subject = match self.subject_for(line) {
                Ok(subject) => subject,
                Err(reason) => {
                    refusal = refusal.or(reason);
                    continue;
                }
            };
            let Loaded { mut module, target } = source.load_for(&machine, line)?;
            let is_same = |job: &Job| {
                job.oracle.subject.passes() == subject.passes()
                    && job.oracle.target == target
                    && job.module.ctx.layout().as_str() == module.ctx.layout().as_str()
                    && job.module.triple.map(|t| &job.module.ctx[t])
                        == module.triple.map(|t| &module.ctx[t])
            };
            if jobs.iter().any(is_same) {
                continue;
            }
            let mut entries = self.entries(&module, subject.scope());
            if !self.functions.is_empty() && subject.scope() == Scope::Function {
                module = module
                    .extract(&entries.iter().filter_map(Entry::id).collect::<Vec<_>>())
                    .into();
                entries = self.entries(&module, Scope::Function);
            }
            header.iter().for_each(|header| header.give_hints(&module, &mut entries));
            let subject = self.pipelines.with_time_for(subject, &module);
            jobs.push(Job {
                oracle: terms.oracle(subject, target, Effort::THOROUGH),
                module,
                entries,
            });
        }
        if jobs.is_empty() {
            let reason = refusal
                .unwrap_or_else(|| "no `RUN:` line names a pass that the subject has".to_owned());
            return Ok(Plan::NoPasses(source.load_for(&machine, &lines[0])?, reason));
        }
        Ok(Plan::Jobs(jobs))
    }

    /// The error holds the subject's reason, if the line names passes at all.
    fn subject_for(&self, line: &RunLine) -> Result<Arc<dyn Subject>, Option<String>> {
        if self.pipelines.fixed {
            return Ok(self.pipelines.base.clone());
        }
        let passes = line.passes(|passes| self.pipelines.with(passes).is_ok()).ok_or(None)?;
        self.pipelines.with(&passes).map_err(|reason| reason.lines().next().map(str::to_owned))
    }

    fn entries(&self, module: &Module, scope: Scope) -> Vec<Entry> {
        let is_named = |id| self.functions.iter().any(|name| name == module.name_of(id));
        let mut entries = Entry::all(module, scope);
        entries.retain(|entry| self.functions.is_empty() || entry.id().is_some_and(is_named));
        entries
    }
}
