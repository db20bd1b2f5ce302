//! Whether an unpatched build has a finding too.

use std::sync::Arc;

use miscomp_interp::{Effort, Options};

use crate::{Finding, Kind, Result, oracle::Oracle, subject::Subject};

/// Judges what `baseline` does under the passes of `finding`. `None` if it lacks them.
pub(crate) fn oracle_for(baseline: &Arc<dyn Subject>, finding: &Finding) -> Option<Oracle> {
    let subject = match baseline.passes() == finding.pass {
        true => baseline.clone(),
        false => baseline.with_passes(&finding.pass).ok()?,
    };
    // Rules that the user chose hold for both. Otherwise each release has its own.
    let own_rules = subject.release().filter(|_| finding.release == Some(finding.rules));
    let options = Options {
        rules: own_rules.unwrap_or(finding.rules),
        space_map: finding.space_map.clone(),
        effort: Effort::QUICK,
        ..Options::default()
    };
    Some(Oracle { subject, target: finding.target.clone(), options })
}

/// Whether the baseline fails on the program of `finding` too. Crash sites differ between builds,
/// and one build's crash is another's invalid output, so only the broad kind must agree.
pub(crate) fn shows(baseline: &Oracle, finding: &Finding) -> Result<bool> {
    let is_miscompile = |finding: &Finding| finding.kind() == Kind::Miscompile;
    Ok(baseline.recheck(finding, &finding.before)?.is_some_and(|theirs| {
        is_miscompile(&theirs) == is_miscompile(finding)
            && (finding.is_tolerated() || !theirs.is_tolerated())
    }))
}
