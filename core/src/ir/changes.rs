//! What a pass changed.

use rustc_hash::FxHashMap;

use super::{fingerprint::Fingerprints, *};

/// Pairs the globals of a module with those of the same name after a pass, and tells which of them
/// differ. Local names, debug information and the spelling of constants are no difference, and
/// neither is the datalayout, which LLVM's reader upgrades.
///
/// Ids are those of the module before. It takes time in proportion to the code that kept its size.
#[derive(Clone, Debug)]
pub struct Changes {
    counterparts: SecondaryMap<GlobalId, Option<GlobalId>>,
    altered: EntitySet<GlobalId>,
    affected: EntitySet<GlobalId>,
}

impl Changes {
    /// Compares two modules.
    pub fn between(before: &Module, after: &Module) -> Self {
        let counterparts = pair(before, after);
        let (mut old, mut new) = (Fingerprints::new(before), Fingerprints::new(after));
        let (mut altered, mut pending) = (EntitySet::new(), Vec::new());
        let mut users = SecondaryMap::<GlobalId, Vec<GlobalId>>::new();
        for (id, _) in before.live_globals() {
            let is_same = match counterparts[id] {
                Some(other) => {
                    size(before, id) == size(after, other) && old.global(id) == new.global(other)
                }
                // LLVM's reader drops or renames these; any real change shows in their users.
                None => before.name_of(id).starts_with("llvm."),
            };
            if is_same {
                before.for_each_reference(id, |used| users[used].push(id));
            } else {
                altered.insert(id);
                pending.push(id);
            }
        }
        let mut affected = altered.clone();
        while let Some(id) = pending.pop() {
            pending.extend(users[id].iter().filter(|&&user| affected.insert(user)));
        }
        Self { counterparts, altered, affected }
    }

    /// The global of the same name after the pass. Numbered globals pair up in order.
    pub fn counterpart(&self, global: GlobalId) -> Option<GlobalId> {
        self.counterparts[global]
    }

    /// Whether the global itself differs or is gone.
    pub fn altered(&self, global: GlobalId) -> bool {
        self.altered.contains(global)
    }

    /// Whether the global, or any that it reaches, differs or is gone.
    pub fn affected(&self, global: GlobalId) -> bool {
        self.affected.contains(global)
    }
}

fn pair(before: &Module, after: &Module) -> SecondaryMap<GlobalId, Option<GlobalId>> {
    let named = after.live_globals().filter(|(_, global)| global.name.is_some());
    let by_name: FxHashMap<&str, GlobalId> = named.map(|(id, _)| (after.name_of(id), id)).collect();
    // LLVM prints variables before functions, so each kind keeps its own order.
    let numbered = |functions: bool| {
        let wanted = move |g: &Global| g.name.is_none() && g.as_function().is_some() == functions;
        after.live_globals().filter(move |(_, global)| wanted(global)).map(|(id, _)| id)
    };
    let mut numbered = [numbered(false), numbered(true)];
    let mut counterparts = SecondaryMap::with_capacity(before.globals.len());
    for (id, global) in before.live_globals() {
        counterparts[id] = match global.name {
            Some(name) => by_name.get(&before.ctx[name]).copied(),
            None => numbered[usize::from(global.as_function().is_some())].next(),
        };
    }
    counterparts
}

fn size(module: &Module, function: GlobalId) -> usize {
    let body = &module.bodies[function];
    body.placed().filter(|&(_, inst)| !module.is_debug_info(&body[inst])).count()
}
