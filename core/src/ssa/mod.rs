//! Keeps a function in SSA form when a value gains several definitions.

mod finish;
mod frontiers;
mod poison;
mod redundant;
mod replacements;
mod sites;

use std::ops::Range;

pub(crate) use replacements::Replacements;

use self::{
    frontiers::Frontiers,
    sites::{Merge, Sites},
};
use crate::{
    analysis::{Cfg, Dominators, Loops},
    ir::*,
};

/// A value that has several definitions, in one [`SsaUpdater`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Variable(u32);
cranelift_entity::entity_impl!(Variable);

#[derive(Debug)]
struct Definitions {
    ty: TypeId,
    name: Option<Symbol>,
    at_end: Vec<(BlockId, Value)>,
    /// Worked out at the first question, and again after each new definition.
    sites: Option<Sites>,
}

/// Places the phis that variables with several definitions need, and no others.
///
/// Change the edges first, and give each existing phi its entries. Then register the definitions,
/// ask for values or let the updater rewrite the uses, and call [`SsaUpdater::finish`]. Any graph
/// will do, irreducible or with unreachable blocks. Where no definition reaches, the value is
/// poison.
///
/// ```
/// use miscomp_core::{analysis::{Cfg, Dominators}, ssa::SsaUpdater, text, verify};
///
/// // `%b` is a second definition of `%a`, and the `ret` does not know yet.
/// let mut module = text::parse("
///     define i32 @f(i1 %c, i32 %x) {
///       br i1 %c, label %left, label %right
///     left:
///       %a = add i32 %x, 1
///       br label %join
///     right:
///       %b = sub i32 %x, -1
///       br label %join
///     join:
///       ret i32 %a
///     }")?;
/// let f = module.find("f").unwrap();
/// let body = &module.bodies[f];
/// let [_, left, right, join] = body.order[..] else { unreachable!() };
/// let (a, b) = (body[left].insts[0], body[right].insts[0]);
///
/// let cfg = Cfg::new(body);
/// let dominators = Dominators::new(&cfg);
/// let mut ssa = SsaUpdater::new(&mut module, f, &cfg, &dominators);
/// let variable = ssa.rewrite_uses_of(a, left);
/// ssa.define(variable, right, b.into());
/// ssa.finish();
///
/// verify::verify(&module)?;
/// assert_eq!(module.bodies[f].phis(join).len(), 1);
/// # Ok::<(), Box<dyn std::error::Error>>(())
/// ```
#[derive(Debug)]
#[must_use = "the function changes only in `finish`"]
pub struct SsaUpdater<'a> {
    ctx: &'a mut Context,
    body: &'a mut Body,
    attrs: Option<&'a Attributes>,
    cfg: &'a Cfg,
    dominators: &'a Dominators,
    frontiers: Frontiers<'a>,
    closed_loops: Option<&'a Loops>,
    variables: PrimaryMap<Variable, Definitions>,
    /// The instructions whose uses are to be rewritten, each with its block.
    originals: SecondaryMap<InstId, Option<(Variable, BlockId)>>,
    /// Phis that no block lists yet.
    phis: Vec<Phi>,
    adopted: Vec<BlockId>,
    replacements: Replacements,
    /// Empty between two uses by [`Sites::plan`].
    site_numbers: SecondaryMap<BlockId, Option<u32>>,
}

#[derive(Clone, Copy, Debug)]
struct Phi {
    inst: InstId,
    block: BlockId,
    /// Whether it stays even if it merges only one value.
    required: bool,
}

impl<'a> SsaUpdater<'a> {
    /// An updater for `function`, whose edges are those of `cfg` and stay so until it finishes.
    pub fn new(
        module: &'a mut Module,
        function: GlobalId,
        cfg: &'a Cfg,
        dominators: &'a Dominators,
    ) -> Self {
        Self {
            ctx: &mut module.ctx,
            body: &mut module.bodies[function],
            attrs: module.globals[function].as_function().map(|function| &function.attrs),
            cfg,
            dominators,
            frontiers: Frontiers::new(cfg, dominators),
            closed_loops: None,
            variables: PrimaryMap::new(),
            originals: SecondaryMap::new(),
            phis: Vec::new(),
            adopted: Vec::new(),
            replacements: Replacements::default(),
            site_numbers: SecondaryMap::new(),
        }
    }

    /// The module's types and constants.
    pub fn ctx(&mut self) -> &mut Context {
        self.ctx
    }

    /// The function's code, to use the values that were asked for. Its edges must not change.
    pub fn body(&mut self) -> &mut Body {
        self.body
    }

    /// A variable without definitions. Its phis are given `name`.
    pub fn variable(&mut self, ty: TypeId, name: Option<Symbol>) -> Variable {
        self.variables.push(Definitions { ty, name, at_end: Vec::new(), sites: None })
    }

    /// A variable that `inst` defines in `block`. On finishing, each use of `inst` is given the
    /// definition that reaches it. A phi uses its operand at the end of the incoming block.
    pub fn rewrite_uses_of(&mut self, inst: InstId, block: BlockId) -> Variable {
        let variable = self.variable(self.body[inst].ty, self.body[inst].name);
        self.define(variable, block, inst.into());
        self.originals[inst] = Some((variable, block));
        variable
    }

    /// Says that `variable` is `value` at the end of `block`. The last word on a block holds.
    pub fn define(&mut self, variable: Variable, block: BlockId, value: Value) {
        let definitions = &mut self.variables[variable];
        definitions.at_end.push((block, value));
        definitions.sites = None;
    }

    /// The value of `variable` after the last instruction of `block`.
    ///
    /// It may be a phi that [`SsaUpdater::finish`] finds redundant. So use it in the function, where
    /// it is then replaced, and do not keep it.
    pub fn value_at_end(&mut self, variable: Variable, block: BlockId) -> Value {
        self.plan(variable, block);
        self.completed(variable, |ssa| ssa.reaching_end(variable, block))
    }

    /// Like [`SsaUpdater::value_at_end`], in the middle of `block`: after its phis, and before its
    /// own definition if it has one.
    pub fn value_in_middle(&mut self, variable: Variable, block: BlockId) -> Value {
        let Some(idom) = self.dominators.idom(block) else { return self.poison(variable) };
        self.plan(variable, idom);
        let subtree = self.dominators.subtree(block);
        let sites = self.sites(variable);
        let merges = |&site: &usize| sites[site].block == block && sites[site].merge != Merge::None;
        match sites.dominating(subtree).filter(merges) {
            Some(site) => self.completed(variable, |ssa| ssa.phi_at(variable, site)),
            None => self.completed(variable, |ssa| ssa.reaching_end(variable, idom)),
        }
    }

    /// On finishing, removes `inst` and gives its users `value`.
    pub fn replace(&mut self, inst: InstId, value: Value) {
        self.replacements.replace(inst, value);
    }

    /// On finishing, removes `inst`, which nothing uses by then.
    pub fn remove(&mut self, inst: InstId) {
        self.replacements.remove(inst);
    }

    /// Treats the phis of `block` like the updater's own: they go if they are redundant or unused.
    pub fn adopt_phis(&mut self, block: BlockId) {
        self.adopted.extend(self.cfg.is_reachable(block).then_some(block));
    }

    /// Lets values leave these loops only through a phi in an exit block. Call it before asking
    /// for any value.
    pub fn close_loops(&mut self, loops: &'a Loops) {
        self.closed_loops = Some(loops);
    }

    /// Makes sure that the sites are known for `block` and for all that it dominates.
    fn plan(&mut self, variable: Variable, block: BlockId) {
        let Definitions { at_end, sites, .. } = &self.variables[variable];
        match sites {
            None => self.plan_within(variable, Sites::scope_around(block, at_end, self.dominators)),
            Some(sites) if sites.scope.contains(&self.dominators.subtree(block).start) => {}
            Some(_) => self.plan_within(variable, None),
        }
    }

    /// Without a scope, plans for the whole function.
    fn plan_within(&mut self, variable: Variable, scope: Option<Range<usize>>) {
        let Definitions { at_end, sites, .. } = &mut self.variables[variable];
        let scope = scope.unwrap_or(0..self.dominators.preorder().len());
        let mut planned = Sites::plan(
            scope,
            at_end,
            &mut self.frontiers,
            self.closed_loops,
            &mut self.site_numbers,
        );
        sites.iter().for_each(|narrower| planned.inherit_phis(narrower, self.dominators));
        *sites = Some(planned);
    }

    fn sites(&mut self, variable: Variable) -> &mut Sites {
        self.variables[variable].sites.as_mut().expect("each question starts with a plan")
    }

    fn poison(&mut self, variable: Variable) -> Value {
        self.ctx.poison(self.variables[variable].ty).into()
    }

    fn reaching_end(&mut self, variable: Variable, block: BlockId) -> Value {
        let subtree = self.dominators.subtree(block);
        let sites = self.sites(variable);
        match sites.dominating(subtree.clone()) {
            Some(site) => sites[site].at_end.unwrap_or_else(|| self.phi_at(variable, site)),
            None if sites.scope.start > 0 && !subtree.is_empty() => {
                self.plan_within(variable, None);
                self.reaching_end(variable, block)
            }
            None => self.poison(variable),
        }
    }

    /// The phi of a site. A new one has no entries until [`SsaUpdater::completed`] adds them.
    fn phi_at(&mut self, variable: Variable, site: usize) -> Value {
        let sites::Site { block, merge, phi, .. } = self.sites(variable)[site];
        let phi = phi.unwrap_or_else(|| {
            let Definitions { ty, name, .. } = self.variables[variable];
            let inst =
                self.body.insts.push(Inst { name, ..Inst::new(InstKind::Phi(Vec::new()), ty) });
            self.phis.push(Phi { inst, block, required: merge == Merge::Required });
            inst
        });
        self.sites(variable)[site].phi = Some(phi);
        phi.into()
    }

    /// Answers a question, and fills the phis that it made, and those that they make in turn.
    fn completed(&mut self, variable: Variable, ask: impl FnOnce(&mut Self) -> Value) -> Value {
        let mut next = self.phis.len();
        let value = ask(self);
        while let Some(&Phi { inst, block, .. }) = self.phis.get(next) {
            let preds = self.cfg.preds(block).iter();
            let incoming = preds.map(|&pred| (self.reaching_end(variable, pred), pred)).collect();
            self.body[inst].kind = InstKind::Phi(incoming);
            next += 1;
        }
        value
    }
}
