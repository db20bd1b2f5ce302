//! Lists of passes, in the syntax of `opt -passes=`.

use std::{fmt, str::FromStr};

use super::{Pass, PassError, Scope};
use crate::{
    ir::{AddrSpace, Module},
    target::{SpaceMap, Target},
};

/// What `opt` wraps passes in. Each built-in pass knows its own unit, so they only group.
const ADAPTORS: [&str; 5] = ["module(", "cgscc(", "function(", "loop(", "loop-mssa("];

/// Passes that run one after the other, such as `sroa,function(loop-rotate,lcssa)`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Pipeline(Vec<Pass>);

/// Why the text of a pipeline was refused.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PipelineError {
    /// No pass has this name.
    #[error("unknown built-in pass `{0}`; the known ones are {known}", known = known_passes())]
    UnknownPass(String),
    /// What stands between `<` and `>` means nothing to the pass.
    #[error("`{pass}` does not take the parameter `{parameter}`")]
    UnknownParameter {
        /// The name of the pass.
        pass: &'static str,
        /// The parameter as it was written.
        parameter: String,
    },
    /// A parenthesis has no partner.
    #[error("unbalanced parentheses in the pipeline `{0}`")]
    Unbalanced(String),
}

fn known_passes() -> String {
    Pass::all().map(|pass| pass.name()).collect::<Vec<_>>().join(", ")
}

impl Pipeline {
    /// The passes, in order.
    pub fn passes(&self) -> &[Pass] {
        &self.0
    }

    /// The widest scope among the passes.
    pub fn scope(&self) -> Scope {
        self.0.iter().map(Pass::scope).max().unwrap_or(Scope::Function)
    }

    /// The map that relates a module for `target` to its result, if the pipeline renumbers it:
    /// the one given, or else the target's own.
    pub fn space_map(&self, target: &Target, given: Option<&SpaceMap>) -> Option<SpaceMap> {
        let renumbers = self.0.contains(&Pass::RenumberAddressSpaces);
        renumbers.then(|| given.cloned().or_else(|| SpaceMap::default_for(target)))?
    }

    /// Runs each pass on a verified module that is meant for `target`. The passes after a
    /// renumbering run for the target that it leads to.
    pub fn run(
        &self,
        module: &mut Module,
        target: &Target,
        space_map: Option<&SpaceMap>,
    ) -> Result<(), PassError> {
        let map = self.space_map(target, space_map);
        let (mut target, mut unused_map) = (target, map.as_ref());
        for pass in &self.0 {
            pass.run(module, target, unused_map)?;
            if let Some(map) = unused_map.take_if(|_| *pass == Pass::RenumberAddressSpaces) {
                target = &map.to;
            }
        }
        Ok(())
    }
}

impl FromIterator<Pass> for Pipeline {
    fn from_iter<I: IntoIterator<Item = Pass>>(passes: I) -> Self {
        Self(passes.into_iter().collect())
    }
}

impl FromStr for Pipeline {
    type Err = PipelineError;

    fn from_str(text: &str) -> Result<Self, PipelineError> {
        let unbalanced = || PipelineError::Unbalanced(text.to_owned());
        let (mut passes, mut depth) = (Vec::new(), 0usize);
        for item in text.split(',').filter(|_| !text.trim().is_empty()) {
            let mut item = item.trim();
            while let Some(inner) = ADAPTORS.iter().find_map(|adaptor| item.strip_prefix(adaptor)) {
                (item, depth) = (inner.trim_start(), depth + 1);
            }
            while let Some(inner) = item.strip_suffix(')') {
                (item, depth) = (inner.trim_end(), depth.checked_sub(1).ok_or_else(unbalanced)?);
            }
            // The harness verifies the result in any case.
            if item != "verify" {
                passes.push(parse_pass(item)?);
            }
        }
        if depth == 0 { Ok(Self(passes)) } else { Err(unbalanced()) }
    }
}

fn parse_pass(text: &str) -> Result<Pass, PipelineError> {
    let split = text.strip_suffix('>').and_then(|open| open.split_once('<'));
    let (name, parameters) = split.unwrap_or((text, ""));
    let mut pass: Pass = name.parse().map_err(|_| PipelineError::UnknownPass(name.to_owned()))?;
    for parameter in parameters.split_terminator(';') {
        set_parameter(&mut pass, parameter).ok_or_else(|| PipelineError::UnknownParameter {
            pass: pass.name(),
            parameter: parameter.to_owned(),
        })?;
    }
    Ok(pass)
}

fn set_parameter(pass: &mut Pass, parameter: &str) -> Option<()> {
    match (pass, parameter.split_once('=').unwrap_or((parameter, ""))) {
        (Pass::Sroa, ("modify-cfg", "")) => {}
        (Pass::MoveToSpace(choice), ("object", name)) => choice.object = Some(name.to_owned()),
        (Pass::MoveToSpace(choice), ("space", number)) => {
            choice.space = Some(AddrSpace(number.parse().ok()?));
        }
        _ => return None,
    }
    Some(())
}

impl fmt::Display for Pipeline {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Pass::to_string).collect::<Vec<_>>().join(","))
    }
}
