//! What is checked in a module.

use std::sync::Arc;

use miscomp_core::ir::{GlobalId, Module};
use miscomp_interp::Input;

use super::{Conclusion, Examined};
use crate::{Finding, subject::Scope};

/// One thing that is judged by itself.
#[derive(Clone, Debug)]
pub enum Entry {
    /// A function, on these inputs first.
    Function { id: GlobalId, hints: Arc<[Input]> },
    /// The initial contents of the variables.
    Initializers,
}

impl Entry {
    /// The entries of a module that nobody generated.
    pub fn all(module: &Module, scope: Scope) -> Vec<Self> {
        let is_entry =
            |&id: &GlobalId| scope == Scope::Function || !module.globals[id].linkage.is_local();
        let functions = module.definitions().filter(is_entry).map(Self::function);
        functions.chain((scope != Scope::Function).then_some(Self::Initializers)).collect()
    }

    pub fn function(id: GlobalId) -> Self {
        Self::Function { id, hints: Arc::default() }
    }

    pub fn id(&self) -> Option<GlobalId> {
        if let Self::Function { id, .. } = self { Some(*id) } else { None }
    }

    /// Its instructions, with those of the internal functions that are checked through it.
    pub fn size(&self, module: &Module, scope: Scope) -> usize {
        let Some(id) = self.id() else { return 0 };
        let reached = if scope == Scope::Function { vec![id] } else { module.reached_from(&[id]) };
        let counts = |&other: &GlobalId| other == id || module.globals[other].linkage.is_local();
        reached.into_iter().filter(counts).map(|function| module.bodies[function].size()).sum()
    }

    /// Whether it counts as a program. Initializers do where they are the point, or are wrong.
    pub fn is_counted(&self, examined: &Examined, scope: Scope) -> bool {
        self.id().is_some()
            || scope == Scope::Data
            || matches!(examined.conclusion, Conclusion::Finding(_)) && !examined.failed()
    }

    /// What shows `finding`, in a module that is like its own. `None` if the function is not there.
    pub fn of(finding: &Finding, module: &Module) -> Option<Self> {
        let Some(name) = &finding.function else { return Some(Self::Initializers) };
        let id = module.find(name).filter(|&id| !module.bodies[id].is_declaration())?;
        let hints = finding.witness().map(|witness| witness.input.clone()).into_iter().collect();
        Some(Self::Function { id, hints })
    }

    /// The same entry in a module that was extracted from `from`.
    pub(super) fn moved(&self, from: &Module, to: &Module) -> Self {
        let mut moved = self.clone();
        if let Self::Function { id, .. } = &mut moved {
            *id = to.find(from.name_of(*id)).expect("entries have names, and were extracted");
        }
        moved
    }
}
