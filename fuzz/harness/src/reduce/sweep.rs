//! Clears away what an edit left idle: decided branches, unreachable blocks, phis of one value,
//! jumps between blocks that could be one, unused values and unused globals.
//!
//! Many bugs need some such thing, so whatever was idle before the edit is spared. A step of its own
//! offers those to the sweep, a few at a time.

use miscomp_core::{analysis::Cfg, ir::*};
use miscomp_interp::Site;
use rustc_hash::{FxHashMap, FxHashSet};

use super::Program;

type Globals = PrimaryMap<GlobalId, Global>;
type Replaced = FxHashMap<InstId, Value>;

/// What is idle in a program. An unreachable block is named by its terminator.
pub(super) struct Spared {
    pub sites: Vec<Site>,
    index: FxHashSet<Site>,
    /// The globals that stay whether or not anything refers to them.
    roots: Vec<GlobalId>,
}

impl Spared {
    pub fn of(Program { module, entry, .. }: &Program) -> Self {
        let mut sites = Vec::new();
        for function in module.definitions() {
            let (body, all) = (&module.bodies[function], &|_| true);
            let cfg = Cfg::new(body);
            let live = live_insts(&module.globals, &module.ctx, body, all);
            let is_idle = |&(block, inst): &(BlockId, InstId)| {
                !live.contains(inst)
                    || decided_target(&module.ctx, &body[inst].kind).is_some()
                    || only_value(body, inst).is_some()
                    || mergeable_target(body, &cfg, block, inst).is_some()
                    || (body[inst].kind.is_terminator() && !cfg.is_reachable(block))
            };
            sites.extend(body.placed().filter(is_idle).map(|(_, inst)| Site { function, inst }));
        }
        let is_defined = |id: GlobalId| match &module.globals[id].kind {
            GlobalKind::Variable(variable) => variable.initializer.is_some(),
            _ => !module.bodies[id].is_declaration(),
        };
        let all = || module.live_globals().map(|(id, _)| id);
        let mut roots: Vec<GlobalId> = match entry {
            Some(entry) => vec![*entry],
            None => all().filter(|&id| is_defined(id)).collect(),
        };
        let reached = module.reached_from(&roots);
        roots.extend(all().filter(|id| reached.binary_search(id).is_err()));
        Self { index: sites.iter().copied().collect(), sites, roots }
    }

    pub fn holds(&self, site: Site) -> bool {
        self.index.contains(&site)
    }
}

/// Erases the globals that are no longer reached.
pub(super) fn globals(Program { module, entry, .. }: &mut Program, spared: &Spared) {
    let roots: Vec<GlobalId> = spared.roots.iter().copied().chain(*entry).collect();
    let reached = module.reached_from(&roots);
    for id in module.globals.keys() {
        if reached.binary_search(&id).is_err() {
            module.erase(id);
        }
    }
}

/// Sweeps one function, taking only what `may_take` allows.
pub(super) fn body(
    globals: &Globals,
    ctx: &mut Context,
    body: &mut Body,
    may_take: &dyn Fn(InstId) -> bool,
) {
    loop {
        let mut replaced = Replaced::default();
        let changed = simplify_branches(ctx, body, may_take)
            || drop_unreachable(body, may_take)
            || forward_phis(body, &mut replaced, may_take)
            || merge_blocks(body, &mut replaced, may_take);
        if !changed {
            break;
        }
        mend(ctx, body, &replaced);
    }
    let live = live_insts(globals, ctx, body, may_take);
    for &block in &body.order {
        body.blocks[block].insts.retain(|&inst| live.contains(inst));
    }
}

/// Records that `value` stands for `inst`, unless that would go round in a circle.
pub(super) fn forward(replaced: &mut Replaced, inst: InstId, value: Value) {
    let value = resolve(replaced, value);
    if value != Value::Inst(inst) {
        replaced.entry(inst).or_insert(value);
    }
}

fn resolve(replaced: &Replaced, mut value: Value) -> Value {
    while let Some(&next) = value.as_inst().and_then(|inst| replaced.get(&inst)) {
        value = next;
    }
    value
}

/// Gives each phi one entry per edge, and each use a value that exists.
pub(super) fn mend(ctx: &mut Context, body: &mut Body, replaced: &Replaced) {
    let cfg = Cfg::new(body);
    let mut placed = SecondaryMap::<InstId, bool>::with_capacity(body.insts.len());
    for &block in &body.order {
        let preds = cfg.preds(block);
        body.blocks[block].insts.retain(|&id| {
            let Inst { kind, ty, .. } = &mut body.insts[id];
            placed[id] = !(preds.is_empty() && matches!(kind, InstKind::Phi(_)));
            if let InstKind::Phi(incoming) = kind
                && !incoming.iter().map(|edge| edge.1).eq(preds.iter().copied())
            {
                let old: FxHashMap<BlockId, Value> =
                    incoming.iter().rev().map(|&(value, block)| (block, value)).collect();
                let mut value = |pred| old.get(pred).copied().unwrap_or(ctx.zero(*ty).into());
                // Entries stay in their order where they can, which some passes depend on.
                let place: FxHashMap<BlockId, usize> =
                    incoming.iter().enumerate().map(|(place, edge)| (edge.1, place)).collect();
                *incoming = preds.iter().map(|pred| (value(pred), *pred)).collect();
                incoming.sort_by_key(|edge| place.get(&edge.1).copied().unwrap_or(usize::MAX));
            }
            placed[id]
        });
    }
    let types: Vec<TypeId> = body.insts.values().map(|inst| inst.ty).collect();
    body.map_values(|value| match resolve(replaced, value) {
        Value::Inst(inst) if !placed[inst] => ctx.zero(types[inst.index()]).into(),
        value => value,
    });
}

/// The one block that a branch can go to.
fn decided_target(ctx: &Context, kind: &InstKind) -> Option<BlockId> {
    match kind {
        InstKind::CondBr { if_true, if_false, .. } if if_true == if_false => Some(*if_true),
        InstKind::CondBr { condition, if_true, if_false } => {
            Some(if ctx.as_int(*condition)?.is_zero() { *if_false } else { *if_true })
        }
        InstKind::Switch { default, cases, .. } if cases.is_empty() => Some(*default),
        InstKind::Switch { value, default, cases } => {
            let value = ctx.as_int(*value)?;
            let case = cases.iter().find(|(case, _)| ctx.as_int(*case) == Some(value));
            Some(case.map_or(*default, |(_, target)| *target))
        }
        _ => None,
    }
}

fn simplify_branches(ctx: &Context, body: &mut Body, may_take: &dyn Fn(InstId) -> bool) -> bool {
    let mut changed = false;
    for &block in &body.order {
        if let Some(&inst) = body.blocks[block].insts.last()
            && let Some(target) = decided_target(ctx, &body.insts[inst].kind)
            && may_take(inst)
        {
            body.insts[inst] = Inst::new(InstKind::Br(target), TypeId::VOID);
            changed = true;
        }
    }
    changed
}

fn drop_unreachable(body: &mut Body, may_take: &dyn Fn(InstId) -> bool) -> bool {
    let cfg = Cfg::new(body);
    if cfg.rpo().len() == body.order.len() {
        return false;
    }
    // A block may be spared for its branch alone. It stays only if nothing live ever led to it.
    let is_root = |&block: &BlockId| {
        cfg.is_reachable(block)
            || (cfg.preds(block).is_empty()
                && body.terminator(block).is_some_and(|inst| !may_take(inst)))
    };
    let mut pending: Vec<BlockId> = body.order.iter().copied().filter(is_root).collect();
    let mut kept = EntitySet::new();
    while let Some(block) = pending.pop() {
        if kept.insert(block) {
            pending.extend(cfg.succs(block));
        }
    }
    let count = body.order.len();
    body.order.retain(|&block| kept.contains(block));
    body.order.len() < count
}

/// The value of a phi that has one, apart from itself.
fn only_value(body: &Body, inst: InstId) -> Option<Value> {
    let InstKind::Phi(incoming) = &body[inst].kind else { return None };
    let mut values = incoming.iter().map(|edge| edge.0).filter(|&value| value != inst.into());
    let first = values.next()?;
    values.all(|value| value == first).then_some(first)
}

fn forward_phis(
    body: &mut Body,
    replaced: &mut Replaced,
    may_take: &dyn Fn(InstId) -> bool,
) -> bool {
    for &phi in body.order.iter().flat_map(|&block| body.phis(block)) {
        if let Some(value) = only_value(body, phi).filter(|_| may_take(phi)) {
            forward(replaced, phi, value);
        }
    }
    if !replaced.is_empty() {
        for &block in &body.order {
            body.blocks[block].insts.retain(|inst| !replaced.contains_key(inst));
        }
    }
    !replaced.is_empty()
}

/// The block that only this jump leads to.
fn mergeable_target(body: &Body, cfg: &Cfg, block: BlockId, inst: InstId) -> Option<BlockId> {
    let InstKind::Br(target) = body[inst].kind else { return None };
    (target != block && cfg.preds(target).len() == 1).then_some(target)
}

fn merge_blocks(
    body: &mut Body,
    replaced: &mut Replaced,
    may_take: &dyn Fn(InstId) -> bool,
) -> bool {
    let cfg = Cfg::new(body);
    let mut merged_into = SecondaryMap::<BlockId, Option<BlockId>>::new();
    for &block in cfg.rpo() {
        while let Some(jump) = body.terminator(block).filter(|&jump| may_take(jump))
            && let Some(target) = mergeable_target(body, &cfg, block, jump)
        {
            body[block].insts.pop();
            for inst in std::mem::take(&mut body[target].insts) {
                match only_value(body, inst) {
                    Some(value) => forward(replaced, inst, value),
                    None => body[block].insts.push(inst),
                }
            }
            merged_into[target] = Some(block);
        }
    }
    let count = body.order.len();
    body.order.retain(|&block| merged_into[block].is_none());
    for inst in body.insts.values_mut() {
        if let InstKind::Phi(incoming) = &mut inst.kind {
            incoming.iter_mut().for_each(|(_, from)| *from = merged_into[*from].unwrap_or(*from));
        }
    }
    body.order.len() < count
}

/// Whether an instruction may matter though nothing uses its result. A wrong guess costs only a try.
pub(super) fn has_effect(globals: &Globals, ctx: &Context, inst: &Inst) -> bool {
    match &inst.kind {
        _ if inst.ty == TypeId::VOID || inst.kind.is_terminator() => true,
        InstKind::Call(call) => {
            let name = ctx.as_global(call.callee).and_then(|callee| globals[callee].name);
            !name.is_some_and(|name| ctx[name].starts_with("llvm."))
        }
        InstKind::Load { access, .. } => !access.is_plain(),
        InstKind::CmpXchg { .. }
        | InstKind::AtomicRmw { .. }
        | InstKind::VaArg(_)
        | InstKind::LandingPad { .. }
        | InstKind::CatchPad { .. }
        | InstKind::CleanupPad { .. } => true,
        _ => false,
    }
}

fn live_insts(
    globals: &Globals,
    ctx: &Context,
    body: &Body,
    may_take: &dyn Fn(InstId) -> bool,
) -> EntitySet<InstId> {
    let is_root = |&inst: &InstId| has_effect(globals, ctx, &body[inst]) || !may_take(inst);
    let mut pending: Vec<InstId> = body.placed().map(|(_, inst)| inst).filter(is_root).collect();
    let mut live = EntitySet::with_capacity(body.insts.len());
    while let Some(inst) = pending.pop() {
        if live.insert(inst) {
            body[inst].kind.for_each_operand(|operand| pending.extend(operand.as_inst()));
        }
    }
    live
}
