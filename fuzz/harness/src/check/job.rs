//! One module of the user's, through the subject.

use std::{path::Path, sync::Arc};

use miscomp_core::ir::{AttrFlag, Changes, EntitySet, GlobalId, Module};
use rayon::prelude::*;

use crate::{
    Result, Tally,
    collector::Collector,
    interrupt,
    oracle::{Conclusion, Entry, Examined, Oracle},
    subject::{Outcome, Scope},
};

const OPTNONE: &str = "the function is `optnone`, so LLVM's passes skip it";
const NO_TARGET: &str = "the pass needs a target, and the file names none";

/// Pipelines that mention one of these do nothing without a target.
const NEED_A_TARGET: [&str; 4] = ["infer-address-spaces", "amdgpu-", "nvptx-", "nvvm"];

/// One file under one pipeline, for one target.
pub struct Job {
    pub oracle: Oracle,
    pub module: Arc<Module>,
    pub entries: Vec<Entry>,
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
        interrupt::check().map(|()| examined)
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

    /// Examines it, and brings counts and findings to `collector`.
    pub(super) fn run(&self, path: &Path, collector: &Collector) -> Result<()> {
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
pub(super) fn explain_tally(tally: &Tally) -> Option<&'static str> {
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
