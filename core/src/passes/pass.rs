//! The list of passes, and what each one is.

use std::fmt;

use strum::{EnumIter, EnumString, IntoEnumIterator, IntoStaticStr};

use super::{data, flow, memory, spaces};
use crate::{
    builder::{Builder, Built},
    ir::*,
    target::{SpaceMap, Target},
};

/// A built-in pass. It displays as `--passes` spells it.
#[derive(Clone, Debug, PartialEq, Eq, EnumIter, EnumString, IntoStaticStr)]
#[strum(serialize_all = "kebab-case")]
pub enum Pass {
    /// Promotes to registers the allocas that are only loaded and stored whole.
    #[strum(serialize = "mem2reg")]
    Mem2Reg,
    /// Splits allocas into the parts that are used, and promotes those.
    Sroa,
    /// Splits blocks into diamonds, with a copy of their definitions in each arm.
    Redefine,
    /// Gives the predecessors of small blocks their own copies.
    TailDuplicate,
    /// Moves the test at the top of each loop to its bottom.
    LoopRotate,
    /// Lets values leave a loop only through phis in its exit blocks.
    Lcssa,
    /// Demotes phis, and values that outlive their block, to allocas.
    #[strum(serialize = "reg2mem")]
    Reg2Mem,
    /// Spells out the target's null pointers, and the null checks of casts.
    LowerNull,
    /// Replaces each initializer by its bytes and relocations.
    EmitData,
    /// Maps a module from one numbering of address spaces to another.
    RenumberAddressSpaces,
    /// Moves one object to another address space.
    MoveToSpace(Move),
    /// Narrows flat accesses to the space that they come from.
    InferAddressSpaces,
}

/// The parameters of `move-to-space`. The pass takes the first choice that fits those given.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Move {
    /// The name of a variable or an alloca, without its `@` or `%`.
    pub object: Option<String>,
    /// Where it goes.
    pub space: Option<AddrSpace>,
}

/// How much of a module a transformation may look at and change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Scope {
    /// Each function by itself. All functions are entries, and programs may share a module.
    Function,
    /// The whole module. Its externally visible functions are the entries.
    Module,
    /// The initializers of variables: the result holds what `emit-data` emitted in their place.
    Data,
}

/// Why a pass did not finish.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
pub enum PassError {
    /// There is nothing to renumber by. The module is as it was.
    #[error("`renumber-address-spaces` needs a space map (--space-map) for the target `{0}`")]
    NoSpaceMap(String),
    /// The map does not fit the module, which is as it was.
    #[error("the space map gives the module's address spaces {0} and {1} the same number")]
    MergedSpaces(AddrSpace, AddrSpace),
    /// A bug in the pass. The module may be left invalid.
    #[error("the pass built an ill-typed instruction: {0}")]
    Mistyped(#[from] TypeError),
}

impl Pass {
    /// Every pass, without parameters.
    pub fn all() -> impl Iterator<Item = Self> {
        Self::iter()
    }

    /// The name, without parameters.
    pub fn name(&self) -> &'static str {
        self.into()
    }

    /// What the pass may look at and change.
    pub fn scope(&self) -> Scope {
        match self {
            Self::EmitData => Scope::Data,
            Self::LowerNull | Self::RenumberAddressSpaces | Self::MoveToSpace(_) => Scope::Module,
            _ => Scope::Function,
        }
    }

    /// Whether the pass has work to do on `target`, with that target's default space map.
    pub fn applies_to(&self, target: &Target) -> bool {
        let mut spaces = target.spaces.iter();
        match self {
            Self::LowerNull => spaces.any(|space| space.null != NullBits::Zero),
            Self::RenumberAddressSpaces => SpaceMap::default_for(target).is_some(),
            Self::MoveToSpace(_) => spaces.len() > 1,
            Self::InferAddressSpaces => spaces.any(|space| space.aperture.is_some()),
            _ => true,
        }
    }

    /// Runs the pass on a verified module. Only renumbering needs `map`.
    pub(super) fn run(
        &self,
        module: &mut Module,
        target: &Target,
        map: Option<&SpaceMap>,
    ) -> Result<(), PassError> {
        match self {
            Self::Mem2Reg => optimize(module, memory::mem2reg)?,
            Self::Sroa => optimize(module, memory::sroa)?,
            Self::Redefine => optimize(module, flow::redefine)?,
            Self::TailDuplicate => optimize(module, flow::tail_duplicate)?,
            Self::LoopRotate => optimize(module, flow::loop_rotate)?,
            Self::Lcssa => optimize(module, flow::lcssa)?,
            Self::Reg2Mem => optimize(module, |b| memory::reg2mem(b, target))?,
            Self::InferAddressSpaces => optimize(module, |b| spaces::infer(b, target))?,
            Self::LowerNull => spaces::lower_null(module, target)?,
            Self::MoveToSpace(choice) => spaces::move_to_space(module, target, choice)?,
            Self::EmitData => data::emit_data(module, target),
            Self::RenumberAddressSpaces => {
                let map = map.ok_or_else(|| PassError::NoSpaceMap(target.name.clone()))?;
                spaces::renumber(module, map)?;
            }
        }
        Ok(())
    }
}

/// Runs a function pass. Like LLVM's, it skips what is marked `optnone`.
fn optimize(module: &mut Module, pass: impl Fn(&mut Builder) -> Built<()>) -> Built<()> {
    for function in module.definitions().collect::<Vec<_>>() {
        let header = module.globals[function].as_function();
        if !header.is_some_and(|header| module.ctx[header.attrs.function].has(AttrFlag::OptNone)) {
            pass(&mut Builder::new(module, function))?;
        }
    }
    Ok(())
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.name())?;
        let Self::MoveToSpace(Move { object, space }) = self else { return Ok(()) };
        match (object, space) {
            (None, None) => Ok(()),
            (Some(object), None) => write!(f, "<object={object}>"),
            (None, Some(space)) => write!(f, "<space={space}>"),
            (Some(object), Some(space)) => write!(f, "<object={object};space={space}>"),
        }
    }
}
