//! Targets as data: which memory each address space views, and what its null is.
//!
//! Pointer and index widths come from the datalayout. The built-in targets are TOML files in the
//! same format as a user's.

mod builtin;
mod cast;
mod space_map;

use std::sync::Arc;

use serde::{Deserialize, Serialize};

pub use cast::Cast;
pub use space_map::SpaceMap;

use crate::ir::{AddrSpace, DataLayout, LayoutError, Module, NullBits};

/// A machine that IR runs on.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Target {
    pub name: String,
    pub triple: Option<String>,
    pub datalayout: String,
    /// The processor that LLVM is given unless the user names one.
    pub cpu: Option<String>,
    /// The family of kernel conventions and intrinsics.
    pub gpu: Option<Gpu>,
    /// Whether the literal `null` stands for each space's own null, not for address 0.
    #[serde(default)]
    pub literal_null_is_target_null: bool,
    #[serde(default, rename = "space")]
    pub spaces: Vec<Space>,
}

/// A family of GPUs.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Gpu {
    Amdgcn,
    Nvptx,
}

/// One address space of a target.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct Space {
    pub number: AddrSpace,
    pub role: Role,
    /// The name of the physical memory. Spaces of different stores never alias.
    pub store: String,
    #[serde(default)]
    pub null: NullBits,
    /// Where this space's store appears in the flat space, if it is another store.
    pub aperture: Option<u64>,
    /// Whether an object may start at address 0.
    #[serde(default)]
    pub object_at_zero: bool,
    /// Whether a cast to a wider space of the same store extends the sign.
    #[serde(default)]
    pub sign_extends: bool,
}

/// What an address space is for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Reaches its own store and every aperture.
    Flat,
    /// Ordinary memory.
    Global,
    /// Memory that does not change while a kernel runs.
    Constant,
    /// One copy per work-group.
    Shared,
    /// One copy per work-item.
    Private,
}

/// Why a description of a target or a space map was refused.
#[derive(Debug, thiserror::Error)]
pub enum TargetError {
    #[error(transparent)]
    Syntax(#[from] toml::de::Error),
    #[error(transparent)]
    Layout(#[from] LayoutError),
    #[error("address space {0} is described twice")]
    DuplicateSpace(AddrSpace),
    #[error("address space {0} has an aperture, but no space has the role `flat`")]
    ApertureWithoutFlat(AddrSpace),
    #[error("the aperture of address space {0} must be a non-zero multiple of 2^32 of its own")]
    BadAperture(AddrSpace),
    #[error("unknown target `{0}`; the built-in ones are {known}", known = builtin::names())]
    Unknown(String),
}

impl Target {
    /// Reads a description in TOML.
    pub fn from_toml(text: &str) -> Result<Self, TargetError> {
        let target: Self = toml::from_str(text)?;
        target.validate()?;
        Ok(target)
    }

    fn validate(&self) -> Result<(), TargetError> {
        self.datalayout.parse::<DataLayout>()?;
        for (index, space) in self.spaces.iter().enumerate() {
            let earlier = &self.spaces[..index];
            if earlier.iter().any(|other| other.number == space.number) {
                return Err(TargetError::DuplicateSpace(space.number));
            }
            let Some(aperture) = space.aperture else { continue };
            if self.space_with(Role::Flat).is_none() {
                return Err(TargetError::ApertureWithoutFlat(space.number));
            }
            let clashes =
                |other: &Space| other.aperture == space.aperture && other.store != space.store;
            if aperture == 0 || aperture % cast::APERTURE_SIZE != 0 || earlier.iter().any(clashes) {
                return Err(TargetError::BadAperture(space.number));
            }
        }
        Ok(())
    }

    /// The target that a module's own triple and datalayout choose.
    pub fn of(module: &Module) -> Arc<Self> {
        let triple = module.triple.map(|triple| &module.ctx[triple]);
        builtin::detect(triple, module.ctx.layout())
    }

    /// Gives `module` this target's triple and datalayout.
    pub fn apply_to(&self, module: &mut Module) {
        module.triple = self.triple.as_deref().map(|triple| module.ctx.symbol(triple));
        module.ctx.set_layout(self.datalayout.parse().unwrap_or_default());
    }

    /// The description of a space, if the target has one.
    pub fn space(&self, number: AddrSpace) -> Option<&Space> {
        self.spaces.iter().find(|space| space.number == number)
    }

    /// The first space with this role.
    pub fn space_with(&self, role: Role) -> Option<&Space> {
        self.spaces.iter().find(|space| space.role == role)
    }

    /// The bits of the real null of a space. A `z` or `o` flag in the datalayout has the last word.
    pub fn null(&self, layout: &DataLayout, space: AddrSpace) -> NullBits {
        let described = || self.space(space).map(|space| space.null);
        layout.pointer(space).null.or_else(described).unwrap_or_default()
    }

    /// The bits of the literal `null`: zero, unless the datalayout or the target says otherwise.
    pub fn literal_null(&self, layout: &DataLayout, space: AddrSpace) -> NullBits {
        if self.literal_null_is_target_null {
            return self.null(layout, space);
        }
        layout.pointer(space).null.unwrap_or_default()
    }
}
