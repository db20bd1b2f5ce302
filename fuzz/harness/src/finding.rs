//! Something that a subject did wrong.

use std::sync::Arc;

use miscomp_core::{
    Release,
    ir::Module,
    target::{SpaceMap, Target},
};
use miscomp_interp::Witness;
use serde::{Deserialize, Serialize};

use crate::subject::Crash;

/// One misdeed of a subject on one module, with all that is needed to see it again.
#[derive(Clone, Debug)]
pub struct Finding {
    /// What went wrong.
    pub evidence: Evidence,
    /// What the subject was given.
    pub before: Arc<Module>,
    /// What it made of that, if that is valid IR.
    pub after: Option<Arc<Module>>,
    /// The entry that shows it. `None` for initializers, and for a failure on the whole module.
    pub function: Option<String>,
    /// The subject's name, such as `LLVM 22`.
    pub subject: String,
    /// The release of LLVM that the subject is, if it is one.
    pub release: Option<Release>,
    /// The passes that ran, in `opt`'s syntax.
    pub pass: String,
    /// A shell command that runs them on the file `%s`.
    pub run_line: Option<String>,
    /// The target of `before`.
    pub target: Arc<Target>,
    /// How the spaces of `after` relate to those of `before`, if its target is another.
    pub space_map: Option<SpaceMap>,
    /// The release whose rules were applied.
    pub rules: Release,
    /// Where the program came from: a file and function, or a place in a campaign.
    pub origin: String,
}

/// What shows that a subject is wrong.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Evidence {
    /// A run of `after` that `before` does not allow.
    Diverges(Box<Witness>),
    /// The subject died.
    Crash(Crash),
    /// The subject ran out of time.
    Hang,
    /// The subject's output is not valid IR.
    InvalidIr {
        /// What the verifier says.
        message: String,
        /// The output, where it could be had.
        text: Option<String>,
    },
}

/// The four kinds of finding.
#[derive(
    Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize, strum::Display,
)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Kind {
    /// The meaning of the program changed.
    Miscompile,
    /// The subject died.
    Crash,
    /// The subject ran out of time.
    Hang,
    /// The subject's output is not valid IR.
    InvalidIr,
}

impl Finding {
    /// Which kind of finding it is.
    pub fn kind(&self) -> Kind {
        match self.evidence {
            Evidence::Diverges(_) => Kind::Miscompile,
            Evidence::Crash(_) => Kind::Crash,
            Evidence::Hang => Kind::Hang,
            Evidence::InvalidIr { .. } => Kind::InvalidIr,
        }
    }

    /// The input and the two results, if it is a miscompile.
    pub fn witness(&self) -> Option<&Witness> {
        if let Evidence::Diverges(witness) = &self.evidence { Some(witness) } else { None }
    }

    /// Whether it depends on a rule that LLVM knowingly breaks.
    pub fn is_tolerated(&self) -> bool {
        self.witness().is_some_and(|witness| witness.tolerated.is_some())
    }

    /// The target of `after`.
    pub fn after_target(&self) -> &Target {
        self.space_map.as_ref().map_or(&self.target, |map| &map.to)
    }
}
