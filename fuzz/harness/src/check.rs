//! Checking users' files.

use std::{
    collections::BTreeSet,
    path::{Path, PathBuf},
    sync::{Arc, Mutex, PoisonError},
};

use miscomp_core::ir::{AttrFlag, Changes, EntitySet, GlobalId, Module};
use miscomp_interp::Effort;
use rayon::prelude::*;

use crate::{
    Error, Report, Result, Tally,
    collector::Collector,
    oracle::{Conclusion, Entry, Examined, Oracle, Terms},
    pipelines::Pipelines,
    report,
    source::{Loaded, Machine, RunLine, Source, files},
    subject::{Outcome, Scope, Subject},
};

const OPTNONE: &str = "the function is `optnone`, so LLVM's passes skip it";
const NO_TARGET: &str = "the pass needs a target, and the file names none";

/// Pipelines that mention one of these do nothing without a target.
const NEED_A_TARGET: [&str; 4] = ["infer-address-spaces", "amdgpu-", "nvptx-", "nvvm"];

/// How files are checked.
pub struct Check {
    pub pipelines: Pipelines,
    pub machine: Machine,
    pub terms: Terms,
    /// The only functions to check; all if there are none.
    pub functions: Vec<String>,
}

/// One file under one pipeline, for one target.
pub struct Job {
    pub oracle: Oracle,
    pub module: Arc<Module>,
    pub entries: Vec<Entry>,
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
        explain_tally(&collector.tally())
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

impl Job {
    /// Runs the subject, and judges the entries in parallel.
    pub fn examine(&self) -> Result<Vec<Examined>> {
        let Self { oracle, module, entries } = self;
        if entries.is_empty() {
            return Ok(Vec::new());
        }
        let mut examined: Vec<_> = match oracle.transform(module)? {
            Outcome::Transformed { module: after, .. } => {
                let after = Arc::from(after);
                // Each part compares the two modules anew, so there are few.
                let part = entries.len().div_ceil(4 * rayon::current_num_threads());
                let respelled = self.respelled(&after)?;
                let is_respelled =
                    |entry: &Entry| entry.id().is_some_and(|id| respelled.contains(id));
                let judge = |part: &[Entry]| {
                    let rest: Vec<_> =
                        part.iter().filter(|entry| !is_respelled(entry)).cloned().collect();
                    let mut judged = oracle.compare(module, &after, &rest).into_iter();
                    let result = |entry| {
                        if is_respelled(entry) {
                            Some(Examined::unchanged(Conclusion::Sound))
                        } else {
                            judged.next()
                        }
                    };
                    part.iter().filter_map(result).collect::<Vec<_>>()
                };
                entries.par_chunks(part).flat_map_iter(judge).collect()
            }
            failure => oracle.judge_each(module, failure, entries)?,
        };
        for (examined, entry) in examined.iter_mut().zip(entries) {
            if let (Conclusion::Sound, false, Some(id)) =
                (&examined.conclusion, examined.changed, entry.id())
                && let Some(reason) = self.why_skipped(id)
            {
                examined.conclusion = Conclusion::Inconclusive(reason.to_owned());
            }
        }
        Ok(examined)
    }

    /// The entries that only LLVM's reader changed, by upgrading attributes or folding constants.
    /// Telling costs a run without passes, so it is made only where a function kept its size.
    fn respelled(&self, after: &Module) -> Result<EntitySet<GlobalId>> {
        let Self { oracle, module, entries } = self;
        let mut respelled = EntitySet::new();
        if oracle.subject.release().is_none() || oracle.subject.scope() == Scope::Data {
            return Ok(respelled);
        }
        let changes = Changes::between(module, after);
        let kept_size = |&id: &GlobalId| {
            let same = |other: GlobalId| module.bodies[id].size() == after.bodies[other].size();
            changes.affected(id) && changes.counterpart(id).is_some_and(same)
        };
        let suspects: Vec<_> = entries.iter().filter_map(Entry::id).filter(kept_size).collect();
        if !suspects.is_empty()
            && let Ok(reader) = oracle.subject.with_passes("")
            && let Outcome::Transformed { module: read, .. } =
                oracle.with_subject(reader).transform(module)?
        {
            let (by_reader, by_passes) =
                (Changes::between(module, &read), Changes::between(&read, after));
            let is_respelled = |&id: &GlobalId| {
                by_reader.counterpart(id).is_some_and(|id| !by_passes.affected(id))
            };
            respelled.extend(suspects.into_iter().filter(is_respelled));
        }
        Ok(respelled)
    }

    /// Why a function that came back unchanged was not really given to the pass.
    fn why_skipped(&self, id: GlobalId) -> Option<&'static str> {
        let (module, subject) = (&self.module, &self.oracle.subject);
        if module.ctx[module.globals[id].as_function()?.attrs.function].has(AttrFlag::OptNone) {
            return Some(OPTNONE).filter(|_| subject.scope() != Scope::Data);
        }
        let needs_target = NEED_A_TARGET.iter().any(|name| subject.passes().contains(name));
        (needs_target && module.triple.is_none() && self.oracle.target.gpu.is_none())
            .then_some(NO_TARGET)
    }

    fn run(&self, path: &Path, collector: &Collector) -> Result<()> {
        let scope = self.oracle.subject.scope();
        let (mut tally, mut findings, mut ending) = (Tally::default(), 0, Ok(()));
        let mut stream = collector.stream();
        for (mut examined, entry) in self.examine()?.into_iter().zip(&self.entries) {
            let is_finding = matches!(examined.conclusion, Conclusion::Finding(_));
            // Where the subject failed on the whole module, every entry holds the same finding.
            let is_repeat = examined.failed() && scope != Scope::Function && findings > 0;
            if is_finding && !is_repeat && ending.is_ok() {
                findings += 1;
                let function =
                    entry.id().filter(|_| !examined.failed() || scope == Scope::Function);
                let function = function
                    .map(|id| format!(": @{}", self.module.name_of(id)))
                    .unwrap_or_default();
                let origin = format!("{}{function}", path.display());
                ending = collector.file(&mut stream, &self.oracle, &mut examined, origin).map(drop);
            }
            if entry.is_counted(&examined, scope) {
                tally.count(&examined, entry.size(&self.module, scope));
            }
        }
        collector.count(tally, findings);
        ending
    }
}

/// The likely cause, if the subject changed nothing or skipped some functions.
fn explain_tally(tally: &Tally) -> Option<&'static str> {
    let has = |reason| tally.inconclusive.contains_key(reason);
    Some(match tally {
        Tally { changed: 1.., .. } => return None,
        _ if has(OPTNONE) => {
            "the subject changed nothing: `clang -O0` marks its functions `optnone`, and LLVM's passes skip \
             those; compile with `-O0 -Xclang -disable-O0-optnone`"
        }
        _ if has(NO_TARGET) => {
            "the subject changed nothing: the pass needs a target; give `--target`, or a `target triple` in the file"
        }
        Tally { conclusive: 0, .. } => return None,
        _ => {
            "the subject changed nothing: the passes found no work in these functions, so they were not tested"
        }
    })
}
