//! The verifier: the rules that the interpreter and the passes rely on without checking.
//!
//! It checks types, control flow, dominance, and the form of whatever carries a promise. It leaves
//! alone what only a back end or a debugger reads, so LLVM's own verifier may refuse more. It takes
//! time linear in the size of the module.

mod attrs;
mod calls;
mod consts;
mod error;
mod flow;
mod globals;
mod insts;
mod metadata;

pub use error::{Problem, VerifyError};

use crate::{Release, ir::*};

/// Checks the rules that hold in every release of LLVM from 14 to 22.
pub fn verify(module: &Module) -> Result<(), VerifyError> {
    Verifier::new(module, None).module()
}

/// Like [`verify`], with the rules of one release as well: it also refuses a module whose text,
/// printed for `release`, that release would refuse for a rule that has changed.
pub fn verify_for(module: &Module, release: Release) -> Result<(), VerifyError> {
    Verifier::new(module, Some(release)).module()
}

/// Like [`verify`], for one function and the constants that it uses.
pub fn verify_function(module: &Module, function: GlobalId) -> Result<(), VerifyError> {
    Verifier::new(module, None).global(function)
}

type Checked = Result<(), Problem>;

#[inline]
fn require(holds: bool, otherwise: Problem) -> Checked {
    if holds { Ok(()) } else { Err(otherwise) }
}

struct Verifier<'m> {
    module: &'m Module,
    ctx: &'m Context,
    release: Option<Release>,
    checked_consts: EntitySet<ConstId>,
    /// The `!range` nodes that are known to fit a type.
    checked_ranges: rustc_hash::FxHashSet<(MdNodeId, TypeId)>,
    /// The aliases that are known to lead to a definition.
    checked_aliases: EntitySet<GlobalId>,
    /// The base name of each intrinsic whose signature has been checked.
    intrinsics: SecondaryMap<GlobalId, &'m str>,
    /// The blocks of each function that a `blockaddress` names.
    addressed: rustc_hash::FxHashMap<GlobalId, EntitySet<BlockId>>,
}

impl<'m> Verifier<'m> {
    fn new(module: &'m Module, release: Option<Release>) -> Self {
        Self {
            module,
            ctx: &module.ctx,
            release,
            checked_consts: EntitySet::with_capacity(module.ctx.constants().len()),
            checked_ranges: Default::default(),
            checked_aliases: EntitySet::new(),
            intrinsics: SecondaryMap::new(),
            addressed: Default::default(),
        }
    }

    /// Whether a release was named, and is `first` or later.
    fn since(&self, first: u32) -> bool {
        self.release.is_some_and(|release| release.0 >= first)
    }

    /// Whether a release was named, and is older than `first`.
    fn before(&self, first: u32) -> bool {
        self.release.is_some_and(|release| release.0 < first)
    }

    fn module(&mut self) -> Result<(), VerifyError> {
        self.names()?;
        self.module.live_globals().try_for_each(|(id, _)| self.global(id))
    }

    fn global(&mut self, id: GlobalId) -> Result<(), VerifyError> {
        self.header(id).map_err(|problem| VerifyError::new(self.module, id, None, problem))?;
        if self.module.bodies[id].is_declaration() {
            return Ok(());
        }
        self.body(id).map_err(|(inst, problem)| VerifyError::new(self.module, id, inst, problem))
    }
}
