//! What a reduced case is and does, in terms that other cases of the same bug share.
//!
//! Whatever is left in a reduced case is needed for the bug, or is scaffolding that the reducer could
//! not take away. So two cases are taken for one bug if they fail in the same way under the same
//! pass, and their [`Features`] differ only in that one has more scaffolding.

use miscomp_interp::{Difference, Fault, UbKind};

use super::features::Features;
use crate::{Evidence, Finding};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Signature {
    pub pass: String,
    pub symptom: String,
    pub features: Features,
}

impl Signature {
    /// Without `strict`, all divergences that a pass owes to one tolerated rule are alike.
    pub fn of(finding: &Finding, strict: bool) -> Self {
        let features = match is_told_by_symptom(finding, strict) {
            true => Features::default(),
            false => Features::of(finding),
        };
        Self { pass: pass_name(&finding.pass), symptom: symptom(finding), features }
    }

    /// Whether `other` is this bug, perhaps with more around it.
    pub fn covers(&self, other: &Self) -> bool {
        self.pass == other.pass
            && self.symptom == other.symptom
            && self.features.covers(&other.features)
    }

    /// A name for a file, which is the same on every machine.
    pub fn name(&self, finding: &Finding) -> String {
        let words = [&self.pass, &self.symptom].into_iter().map(String::as_str);
        let text = words.chain(self.features.words()).collect::<Vec<_>>().join("\n");
        let hash = crc32fast::hash(text.as_bytes());
        let is_plain = |c: char| c.is_ascii_alphanumeric();
        let words: Vec<&str> =
            self.pass.split(|c| !is_plain(c)).filter(|w| !w.is_empty()).take(6).collect();
        let kind =
            if finding.is_tolerated() { "tolerated".into() } else { finding.kind().to_string() };
        let stem: String = words.join("-").chars().take(48).collect();
        format!("{stem}-{kind}-{hash:08x}").trim_start_matches('-').to_owned()
    }
}

/// Whether the symptom alone says which group a finding is in, so that no reduction is needed.
pub(super) fn is_told_by_symptom(finding: &Finding, strict: bool) -> bool {
    match finding.evidence {
        Evidence::Crash(_) | Evidence::Hang => true,
        Evidence::Diverges(_) => finding.is_tolerated() && !strict,
        Evidence::InvalidIr { .. } => false,
    }
}

/// How a finding shows, apart from where.
pub(crate) fn symptom(finding: &Finding) -> String {
    let witness = match &finding.evidence {
        Evidence::Diverges(witness) => witness,
        Evidence::Crash(crash) => return format!("crash: {}", crash.site),
        Evidence::Hang => return "hang".to_owned(),
        Evidence::InvalidIr { message, .. } => return format!("invalid: {}", gist(message)),
    };
    if let Some(rule) = witness.tolerated {
        return format!("tolerated: {rule}");
    }
    let fault = match &witness.difference {
        Difference::ReturnValue { fault } | Difference::Argument { fault, .. } => fault,
        Difference::Memory(memory) => &memory.fault,
        Difference::UndefinedBehavior { rule: UbKind::BranchOnPoison | UbKind::BranchOnUndef } => {
            return "branch".to_owned();
        }
        Difference::UndefinedBehavior { rule } => return rule.to_string(),
        Difference::Ending | Difference::Effects => &Fault::Value,
    };
    match fault {
        Fault::Poison => "poison",
        Fault::Undef | Fault::Value => "value",
    }
    .to_owned()
}

/// A verifier's complaint without the names, numbers and types in it.
fn gist(message: &str) -> String {
    let line = message.lines().find(|line| !line.trim().is_empty()).unwrap_or("");
    let prose = line.split('`').step_by(2).flat_map(str::split_whitespace);
    let is_word =
        |word: &&str| !word.contains(|c: char| c.is_ascii_digit() || "%@<>[]{}".contains(c));
    prose.filter(is_word).collect::<Vec<_>>().join(" ")
}

/// `sroa` for `function(sroa<modify-cfg>)`: the passes without adaptors and parameters.
pub(super) fn pass_name(passes: &str) -> String {
    let innermost = passes.split(',').filter_map(|part| {
        let pass = part.rsplit('(').next()?.trim_end_matches(')').trim();
        let is_level = pass.contains("<O");
        let name = if is_level { pass } else { pass.split('<').next()? };
        (name != "require").then_some(name)
    });
    innermost.collect::<Vec<_>>().join(",")
}
