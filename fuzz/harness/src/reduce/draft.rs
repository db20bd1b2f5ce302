//! A program under edit.

use miscomp_core::ir::*;
use miscomp_interp::Site;
use rustc_hash::{FxHashMap, FxHashSet};

use super::{
    Program,
    sweep::{self, Spared},
};

/// A copy of the best program so far, to which edits are applied. They need not keep it valid:
/// [`Draft::finish`] mends phis and dangling uses, and the verifier has the last word.
pub(super) struct Draft<'a> {
    pub program: Program,
    spared: &'a Spared,
    /// Spared sites that the sweep may take after all.
    released: FxHashSet<Site>,
    pending: FxHashMap<GlobalId, Pending>,
}

/// Edits of one function, which are carried out together in linear time.
#[derive(Default)]
struct Pending {
    replaced: FxHashMap<InstId, Value>,
    removed: EntitySet<InstId>,
}

impl<'a> Draft<'a> {
    pub fn new(program: &Program, spared: &'a Spared) -> Self {
        let (released, pending) = Default::default();
        Self { program: program.clone(), spared, released, pending }
    }

    pub fn module(&mut self) -> &mut Module {
        &mut self.program.module
    }

    pub fn ctx(&mut self) -> &mut Context {
        &mut self.program.module.ctx
    }

    /// The code of `function`, which will be mended and swept.
    pub fn body(&mut self, function: GlobalId) -> &mut Body {
        self.pending.entry(function).or_default();
        &mut self.program.module.bodies[function]
    }

    pub fn inst(&mut self, site: Site) -> &mut Inst {
        &mut self.body(site.function)[site.inst]
    }

    /// Removes an instruction. What still uses it gets zero.
    pub fn remove(&mut self, site: Site) {
        self.pending.entry(site.function).or_default().removed.insert(site.inst);
    }

    /// Removes an instruction, and gives its users `value`.
    pub fn replace(&mut self, site: Site, value: Value) {
        let pending = self.pending.entry(site.function).or_default();
        pending.removed.insert(site.inst);
        sweep::forward(&mut pending.replaced, site.inst, value);
    }

    /// Makes an instruction do something else, without the promises that it made.
    pub fn rewrite(&mut self, site: Site, kind: InstKind) {
        let inst = self.inst(site);
        *inst = Inst { name: inst.name, ..Inst::new(kind, inst.ty) };
    }

    /// Replaces the operand at `position`.
    pub fn set_operand(&mut self, site: Site, position: usize, value: Value) {
        let mut positions = 0..;
        self.inst(site).kind.for_each_operand_mut(|operand| {
            if positions.next() == Some(position) {
                *operand = value;
            }
        });
    }

    /// Lets the sweep take something that it has spared so far.
    pub fn release(&mut self, site: Site) {
        self.body(site.function);
        self.released.insert(site);
    }

    /// A `ret` of zero that suits `function`.
    pub fn plain_return(&mut self, function: GlobalId) -> InstKind {
        let result = result_of(&self.program.module, function);
        InstKind::Ret((result != TypeId::VOID).then(|| self.ctx().zero(result).into()))
    }

    /// Carries out the edits. With `sweeps`, what they left idle goes too.
    pub fn finish(mut self, sweeps: bool) -> Program {
        let Module { ctx, bodies, globals, .. } = &mut self.program.module;
        let mut pending: Vec<_> = self.pending.into_iter().collect();
        pending.sort_unstable_by_key(|(function, _)| *function);
        for (function, Pending { replaced, removed }) in pending {
            let body = &mut bodies[function];
            if body.is_declaration() {
                continue;
            }
            for &block in &body.order {
                let insts = &mut body.blocks[block].insts;
                insts.retain(|&inst| !removed.contains(inst));
                // An edit may have turned a phi into something else.
                insts.sort_by_key(|&inst| !matches!(body.insts[inst].kind, InstKind::Phi(_)));
            }
            sweep::mend(ctx, body, &replaced);
            let may_take = |inst| {
                let site = Site { function, inst };
                self.released.contains(&site) || (sweeps && !self.spared.holds(site))
            };
            sweep::body(globals, ctx, body, &may_take);
        }
        if sweeps {
            sweep::globals(&mut self.program, self.spared);
        }
        self.program
    }
}

/// The type that a function returns.
pub(super) fn result_of(module: &Module, function: GlobalId) -> TypeId {
    let signature = module.ctx.signature(module.globals[function].value_ty);
    signature.map_or(TypeId::VOID, |signature| signature.result)
}
