//! What is concluded of an entry.

use std::sync::Arc;

use miscomp_core::ir::{GlobalId, Module};

use crate::Finding;

/// What became of one [`Entry`](super::Entry).
#[derive(Clone, Debug)]
pub struct Examined {
    pub conclusion: Conclusion,
    /// Whether the subject altered the entry or anything that it reaches.
    pub changed: bool,
    /// The function after the pass.
    pub after: Option<(Arc<Module>, GlobalId)>,
}

#[derive(Clone, Debug)]
pub enum Conclusion {
    /// It is unchanged, or it refines the original on every input that could be decided.
    Sound,
    /// The subject dropped a definition that nobody outside may count on.
    Discarded,
    Inconclusive(String),
    /// It is not confirmed yet.
    Finding(Box<Finding>),
}

impl Examined {
    pub fn changed(conclusion: Conclusion) -> Self {
        Self { conclusion, changed: true, after: None }
    }

    pub fn unchanged(conclusion: Conclusion) -> Self {
        Self { conclusion, changed: false, after: None }
    }

    pub fn into_finding(self) -> Option<Finding> {
        if let Conclusion::Finding(finding) = self.conclusion { Some(*finding) } else { None }
    }

    /// What keeps it from being a pass, in a few words.
    pub fn problem(&self) -> Option<String> {
        match &self.conclusion {
            Conclusion::Sound | Conclusion::Discarded => None,
            Conclusion::Inconclusive(reason) => Some(reason.clone()),
            Conclusion::Finding(finding) => Some(finding.kind().to_string()),
        }
    }

    /// Whether the subject failed to give a module.
    pub fn failed(&self) -> bool {
        matches!(&self.conclusion, Conclusion::Finding(finding) if finding.after.is_none())
    }
}
