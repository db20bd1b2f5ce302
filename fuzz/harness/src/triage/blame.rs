//! Finds the pass of a pipeline that is at fault, and the module that it was given.

use std::sync::Arc;

use miscomp_core::{ir::Module, text, verify::verify};
use miscomp_interp::Effort;

use super::symptom;
use crate::{
    Finding, Kind, Result, interrupt,
    oracle::{Entry, Examined, Oracle},
    subject::Step,
};

/// A longer history is bisected before it is read from the start.
const LONGEST_READ: usize = 64;

/// How many earlier passes may have to run with the guilty one, for the analyses that they leave.
const MOST_ACCOMPLICES: usize = 3;

/// Whether `passes` may stand for more than one pass, as `a,b` and `default<O2>` do.
pub(super) fn is_pipeline(passes: &str) -> bool {
    passes.contains([',', 'O'])
}

/// The first pass whose output does not refine its input, if it also fails when run alone.
pub(super) fn blame(oracle: &Oracle, finding: &Finding) -> Result<Option<(Oracle, Finding)>> {
    if !is_pipeline(&finding.pass) && !oracle.subject.prepares(&finding.before) {
        return Ok(None);
    }
    let steps = oracle.subject.steps(&finding.before, &oracle.target)?;
    let replaying = oracle.with_effort(Effort { inputs: 1, ..oracle.options.effort });
    let history = History { oracle, replaying, finding, steps: &steps };
    let bisected = |is_long: bool| {
        let applies = finding.kind() == Kind::Miscompile && (steps.len() > LONGEST_READ) == is_long;
        steps.last().filter(|_| applies).into_iter().map(|_| history.bisect())
    };
    let mut input = Some(finding.before.clone());
    let read_through = (0..steps.len()).filter(|&step| {
        let output = history.module_before(step + 1);
        let input = std::mem::replace(&mut input, output.clone());
        input.is_some_and(|input| output.is_none_or(|output| history.diverges(&input, &output)))
    });
    // A step whose input cannot be judged shows only against the original.
    let suspects = bisected(true).chain(read_through).chain(bisected(false));
    let suspects = suspects.map(|step| (step, MOST_ACCOMPLICES));
    // Our verifier may miss what the subject's rejects, and a pass need not do the same each time.
    let all = (0..steps.len()).take(LONGEST_READ).map(|step| (step, 0));
    for (step, accomplices) in suspects.chain(all) {
        interrupt::check()?;
        for first in (step.saturating_sub(accomplices)..=step).rev() {
            if let Some(blamed) = history.rerun(first, step)? {
                return Ok(Some(blamed));
            }
        }
    }
    Ok(None)
}

/// Drops the passes of a list that a finding does not need, for when no history shows the cause.
/// `keeps` has the last word on each shorter list.
pub(super) fn shorten(
    oracle: &Oracle,
    finding: &Finding,
    keeps: impl Fn(&Finding) -> Result<bool>,
) -> Result<Option<(Oracle, Finding)>> {
    let mut depth = 0;
    let mut passes: Vec<&str> = (finding.pass.split(|c| {
        depth += i32::from("(<".contains(c)) - i32::from(")>".contains(c));
        c == ',' && depth == 0
    }))
    .collect();
    let mut shortest = None;
    for dropped in (0..passes.len()).rev() {
        let mut others = passes.clone();
        others.remove(dropped);
        let Ok(subject) = oracle.subject.with_passes(&others.join(",")) else { continue };
        let oracle = oracle.with_subject(subject);
        if !others.is_empty()
            && let Some(found) = oracle.recheck(finding, &finding.before)?
            && symptom(&found) == symptom(finding)
            && keeps(&found)?
        {
            (passes, shortest) = (others, Some((oracle, found)));
        }
    }
    Ok(shortest)
}

struct History<'a> {
    oracle: &'a Oracle,
    replaying: Oracle,
    finding: &'a Finding,
    steps: &'a [Step],
}

impl History<'_> {
    /// What a step was given, if that is valid.
    fn module_before(&self, step: usize) -> Option<Arc<Module>> {
        let Some(earlier) = step.checked_sub(1) else { return Some(self.finding.before.clone()) };
        let mut module = text::parse(self.steps[earlier].text.as_deref()?).ok()?;
        verify(&module).ok()?;
        crate::source::name_globals(&mut module);
        Some(Arc::new(module))
    }

    fn diverges(&self, before: &Arc<Module>, after: &Arc<Module>) -> bool {
        let entry = Entry::of(self.finding, before).filter(|_| self.finding.witness().is_some());
        let examined =
            entry.and_then(|entry| self.replaying.compare(before, after, &[entry]).pop());
        // On the witness alone, a bug may look like a tolerated one. The rerun tells them apart.
        examined.and_then(Examined::into_finding).is_some()
    }

    /// A step before which the original is refined, and after which it is not.
    fn bisect(&self) -> usize {
        let steps: Vec<usize> = (0..self.steps.len()).collect();
        let is_sound = |&step: &usize| {
            let output = self.module_before(step + 1);
            output.is_some_and(|output| !self.diverges(&self.finding.before, &output))
        };
        steps.partition_point(is_sound).min(steps.len() - 1)
    }

    /// Runs the steps from `first` to `last` without the others.
    fn rerun(&self, first: usize, last: usize) -> Result<Option<(Oracle, Finding)>> {
        let Some(input) = self.module_before(first) else { return Ok(None) };
        let earlier = self.steps[first..last].iter().filter_map(|step| step.passes.first());
        let earlier: String = earlier.map(|passes| format!("{passes},")).collect();
        for passes in &self.steps[last].passes {
            let Ok(subject) = self.oracle.subject.with_passes(&format!("{earlier}{passes}")) else {
                continue;
            };
            let oracle = self.oracle.with_subject(subject);
            let found = oracle.recheck(self.finding, &input)?;
            let is_cause = |found: &Finding| {
                found.is_tolerated() == self.finding.is_tolerated()
                    && (found.kind() == self.finding.kind() || found.kind() == Kind::InvalidIr)
            };
            if let Some(found) = found.filter(is_cause) {
                return Ok(Some((oracle, found)));
            }
        }
        Ok(None)
    }
}
