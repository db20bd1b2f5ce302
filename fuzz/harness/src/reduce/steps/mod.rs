//! The edits that a reduction tries. Each step lists those of one kind for the best program so far.

mod calls;
mod constants;
mod control;
mod globals;
mod input;
mod memory;
mod names;
mod objects;
mod promises;
mod retype;
mod signature;
mod values;

use miscomp_core::ir::*;
use miscomp_interp::Site;

pub(super) use control::return_after;
pub(super) use input::for_each_scalar;

use super::{Latitude, Profile, Program, draft::Draft, sweep::Spared};

/// One change to a program.
pub(super) type Edit<'a> = Box<dyn Fn(&mut Draft<'_>) + 'a>;

fn edit<'a>(apply: impl Fn(&mut Draft<'_>) + 'a) -> Edit<'a> {
    Box::new(apply)
}

/// One kind of edit.
pub(super) struct Step {
    pub list: for<'a> fn(&'a Base<'a>) -> Vec<Edit<'a>>,
    /// Whether its edits are tried many at a time. The others are alternatives to each other.
    pub combines: bool,
    pub needs_profile: bool,
    /// Whether it is worth a test for what it lets other steps do, however little it removes.
    pub enables: bool,
    /// Whether what an edit leaves idle goes with it.
    pub sweeps: bool,
    pub latitude: Latitude,
}

impl Step {
    const fn many(list: for<'a> fn(&'a Base<'a>) -> Vec<Edit<'a>>) -> Self {
        Self {
            list,
            combines: true,
            needs_profile: false,
            enables: false,
            sweeps: true,
            latitude: Latitude::AnyInput,
        }
    }

    const fn each(list: for<'a> fn(&'a Base<'a>) -> Vec<Edit<'a>>) -> Self {
        Self { combines: false, ..Self::many(list) }
    }

    const fn profiled(self) -> Self {
        Self { needs_profile: true, ..self }
    }

    const fn enabling(self) -> Self {
        Self { enables: true, ..self }
    }

    const fn unswept(self) -> Self {
        Self { sweeps: false, ..self }
    }

    const fn on_this_input(self) -> Self {
        Self { latitude: Latitude::ThisInput, ..self }
    }

    const fn observing(self) -> Self {
        Self { latitude: Latitude::AnySymptom, ..self }
    }
}

/// The steps that can remove much at once.
pub(super) const ROUGH: &[Step] = &[
    Step::many(promises::strip_debug_info).enabling(),
    Step::many(globals::drop_definitions),
    Step::many(control::drop_untaken_edges).profiled(),
    Step::many(control::release_idle),
    Step::many(calls::drop_calls).profiled(),
    Step::many(calls::inline).enabling(),
    Step::many(memory::drop_objects).profiled(),
    Step::many(values::drop_effects).profiled(),
    Step::many(values::forward_equal_values).profiled(),
    Step::many(values::fold).profiled(),
    Step::many(values::bypass),
    Step::many(memory::anchor_pointers).profiled(),
    Step::many(promises::strip_all),
];

/// The steps that need a try for each instruction, or several.
pub(super) const FINE: &[Step] = &[
    Step::many(signature::drop_unused_parameters),
    Step::each(calls::enter_callee).profiled(),
    Step::each(control::return_early).profiled().observing(),
    Step::each(control::force_branches),
    // What only the other arm used may be the trigger, though it is dead.
    Step::each(control::force_branches).unswept(),
    Step::each(control::skip_blocks),
    Step::many(signature::lift_to_parameters).profiled(),
    Step::each(signature::return_other_values).observing(),
    Step::each(values::substitute),
    Step::many(values::fold).profiled().unswept(),
    Step::many(signature::fold_parameters),
    Step::many(promises::strip_each),
    Step::many(memory::flatten_offsets),
    Step::many(promises::lower_alignments),
    Step::each(memory::rebase),
    Step::each(values::simplify_operands),
    Step::each(values::simplify_operations),
    Step::each(values::simplify_definitions),
    Step::each(values::simplify_uses).observing(),
    Step::each(retype::retype),
    Step::many(globals::zero_initializers),
    Step::each(objects::reshape),
    Step::each(memory::simplify_accesses),
    Step::each(globals::replace_globals),
    Step::each(constants::simplify),
    Step::many(input::drop_parts).on_this_input(),
    Step::many(input::zero_values).on_this_input(),
    Step::each(input::shrink_values).on_this_input(),
];

/// Changes of looks alone, which are tried once, at the end.
pub(super) const TIDY: &[fn(&mut Program)] = &[
    names::order_blocks,
    names::shorten_locals,
    names::shorten_globals,
    names::shorten_declarations,
    names::natural_alignments,
];

/// The program that edits are listed for, and what is known of it.
pub(super) struct Base<'a> {
    pub program: &'a Program,
    pub spared: Spared,
    module: &'a Module,
    ctx: &'a Context,
    profile: Profile,
}

impl<'a> Base<'a> {
    pub fn new(program: &'a Program, profile: Option<Profile>) -> Self {
        let (module, profile) = (&program.module, profile.unwrap_or_default());
        Self { program, spared: Spared::of(program), module, ctx: &module.ctx, profile }
    }

    /// Every instruction, the last first: users then go before what they use.
    fn insts(&self) -> impl Iterator<Item = (Site, &'a Inst)> + use<'a> {
        let module = self.module;
        let mut insts = Vec::new();
        for function in module.definitions() {
            let body = &module.bodies[function];
            insts.extend(body.placed().map(|(_, inst)| (Site { function, inst }, &body[inst])));
        }
        insts.into_iter().rev()
    }

    fn type_of(&self, site: Site, value: Value) -> TypeId {
        self.module.bodies[site.function].type_of(self.ctx, value)
    }

    /// The function that `inst` calls by name.
    fn callee(&self, inst: &Inst) -> Option<GlobalId> {
        self.ctx.as_global(inst.kind.as_call()?.callee)
    }

    fn is_intrinsic(&self, global: GlobalId) -> bool {
        self.module.name_of(global).starts_with("llvm.")
    }
}

fn operands(kind: &InstKind) -> Vec<Value> {
    let mut operands = Vec::new();
    kind.for_each_operand(|operand| operands.push(operand));
    operands
}

fn successors(kind: &InstKind) -> Vec<BlockId> {
    let mut successors = Vec::new();
    kind.for_each_successor(|block| successors.push(block));
    successors
}

/// The block of an instruction, and its place there.
fn locate(body: &Body, inst: InstId) -> Option<(BlockId, usize)> {
    let within =
        |&block: &BlockId| Some((block, body[block].insts.iter().position(|&i| i == inst)?));
    body.order.iter().find_map(within)
}

/// Whether values of `ty` can be constants, parameters and results.
fn is_plain_value(ctx: &Context, ty: TypeId) -> bool {
    ctx.is_sized(ty) && !matches!(ctx[ty], Type::Target { .. } | Type::X86Amx | Type::X86Mmx)
}
