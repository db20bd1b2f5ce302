use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::{Target, TargetError};
use crate::ir::AddrSpace;

/// Relates the address spaces of two targets, for passes that renumber them or change their nulls.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct SpaceMap {
    pub from: Arc<Target>,
    pub to: Arc<Target>,
    /// Spaces of `from` with their numbers in `to`. A space that is not listed keeps its number.
    pub pairs: Vec<(AddrSpace, AddrSpace)>,
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Description {
    from: toml::Value,
    to: toml::Value,
    pairs: Vec<(AddrSpace, AddrSpace)>,
}

impl SpaceMap {
    /// Reads a map in TOML. `from` and `to` each name a built-in target or describe one in a table.
    pub fn from_toml(text: &str) -> Result<Self, TargetError> {
        let resolve = |value: toml::Value| match value {
            toml::Value::String(name) => Target::builtin(&name),
            table => {
                let target: Target = table.try_into()?;
                target.validate().map(|()| Arc::new(target))
            }
        };
        let Description { from, to, pairs } = toml::from_str(text)?;
        for (index, &(old, new)) in pairs.iter().enumerate() {
            if let Some(clash) = pairs[..index].iter().find(|pair| pair.0 == old || pair.1 == new) {
                return Err(TargetError::DuplicateSpace(if clash.0 == old { old } else { new }));
            }
        }
        Ok(Self { from: resolve(from)?, to: resolve(to)?, pairs })
    }

    /// The map that applies to `target` when the user gives none.
    pub fn default_for(target: &Target) -> Option<Self> {
        let text = include_str!("../../targets/amdgcn-2017.map.toml");
        (target.name == "amdgcn-2017").then(|| Self::from_toml(text).expect("the map is tested"))
    }

    /// The number in `to` of a space of `from`.
    pub fn map(&self, space: AddrSpace) -> AddrSpace {
        self.pairs.iter().find(|pair| pair.0 == space).map_or(space, |pair| pair.1)
    }
}
