//! `move-to-space`: moves one internal variable or one alloca to another address space.
//!
//! Its accesses are retyped to the new space. Every other user gets a cast back, so the object may
//! only go where that cast gives the address that it had.

use super::{constants::*, infer::narrow};
use crate::{
    builder::{Builder, Built},
    ir::*,
    passes::{Move, edit::*, query::*},
    target::{Cast, Gpu, Role, Space, Target},
};

pub(in crate::passes) fn move_to_space(
    module: &mut Module,
    target: &Target,
    choice: &Move,
) -> Built<()> {
    let mover = Mover { target, choice };
    if let Some((variable, space)) = mover.variable(module) {
        move_variable(module, target, variable, space)?;
    } else if let Some((function, alloca, space)) = mover.alloca(module) {
        move_alloca(&mut Builder::new(module, function), target, alloca, space)?;
    }
    Ok(())
}

struct Mover<'a> {
    target: &'a Target,
    choice: &'a Move,
}

impl Mover<'_> {
    fn is_chosen(&self, ctx: &Context, name: Option<Symbol>) -> bool {
        self.choice
            .object
            .as_deref()
            .is_none_or(|object| name.is_some_and(|name| ctx[name] == *object))
    }

    fn variable(&self, module: &Module) -> Option<(GlobalId, AddrSpace)> {
        let ctx = &module.ctx;
        // These name the variable itself, and would not take a cast of it.
        let mut pinned = SecondaryMap::<GlobalId, bool>::new();
        for (id, global) in module.live_globals() {
            if global.linkage == Linkage::Appending || matches!(global.kind, GlobalKind::Alias(_)) {
                module.for_each_reference(id, |used| pinned[used] = true);
            }
        }
        module.live_globals().find_map(|(id, global)| {
            let variable = global.as_variable()?;
            let movable = global.linkage.is_local() && global.linking.thread_local.is_none();
            // A flat pointer that is loaded from a constant space is promised to be global.
            let mut holds_address = false;
            ctx.for_each_global_in(variable.initializer?, &mut |_| holds_address = true);
            let read_only = variable.constant && !variable.externally_initialized && !holds_address;
            let fits = |to: &Space| {
                self.keeps_addresses(ctx, global.space, to)
                    && (read_only || to.role != Role::Constant)
            };
            let wanted = movable && !pinned[id] && self.is_chosen(ctx, global.name);
            Some((id, wanted.then(|| self.destination(global.space, fits))??))
        })
    }

    fn alloca(&self, module: &Module) -> Option<(GlobalId, InstId, AddrSpace)> {
        let pins_allocas =
            ["llvm.localescape", "llvm.gcroot"].iter().any(|f| module.find(f).is_some());
        // On amdgcn, LLVM accepts allocas only in the private space.
        if pins_allocas || self.target.gpu == Some(Gpu::Amdgcn) {
            return None;
        }
        let ctx = &module.ctx;
        module.definitions().find_map(|function| {
            let body = &module.bodies[function];
            body.placed().find_map(|(_, inst)| {
                let Inst { kind, ty, name, .. } = &body[inst];
                let is_plain = matches!(kind, InstKind::Alloca { usage: AllocaUsage::Plain, .. });
                let from = ctx.space_of(*ty).filter(|_| is_plain && self.is_chosen(ctx, *name))?;
                // Where there is a private space, that is where a flat alloca really lies.
                let fits = |to: &Space| match self.target.space_with(Role::Private) {
                    Some(private) => {
                        to == private
                            && matches!(self.target.cast(to.number, from), Cast::IntoFlat { .. })
                    }
                    None => to.role != Role::Constant && self.keeps_addresses(ctx, from, to),
                };
                Some((function, inst, self.destination(from, fits)?))
            })
        })
    }

    /// The chosen space if it fits, or else the most specific one that does.
    fn destination(&self, from: AddrSpace, fits: impl Fn(&Space) -> bool) -> Option<AddrSpace> {
        let allowed =
            |to: &&Space| to.number != from && self.choice.space.is_none_or(|s| s == to.number);
        let spaces = self.target.spaces.iter().filter(allowed).filter(|to| fits(to));
        spaces
            .min_by_key(|to| (to.role != Role::Constant, to.role == Role::Flat))
            .map(|to| to.number)
    }

    /// Whether two spaces name the same bytes by the same bits.
    fn keeps_addresses(&self, ctx: &Context, from: AddrSpace, to: &Space) -> bool {
        let shape = |space| {
            let PointerLayout { width, index_width, .. } = *ctx.layout().pointer(space);
            (width, index_width, self.target.null(ctx.layout(), space))
        };
        matches!(self.target.cast(from, to.number), Cast::Resize { .. })
            && shape(from) == shape(to.number)
    }
}

fn move_variable(
    module: &mut Module,
    target: &Target,
    variable: GlobalId,
    space: AddrSpace,
) -> Built<()> {
    let old = module.address_of(variable);
    let old_space = std::mem::replace(&mut module.globals[variable].space, space);
    let new = module.address_of(variable);
    rewrite_constants(module, |ctx, constant| {
        if constant == old { cast(ctx, CastOp::AddrSpaceCast, new, ctx[old].ty) } else { constant }
    });
    for function in module.definitions().collect::<Vec<_>>() {
        narrow(&mut Builder::new(module, function), target, old_space, Some(new.into()))?;
    }
    Ok(())
}

/// The old instruction becomes the cast back, so that its users need no change.
fn move_alloca(b: &mut Builder, target: &Target, alloca: InstId, space: AddrSpace) -> Built<()> {
    let old_space = b.module.ctx.space_of(b.body()[alloca].ty).unwrap_or_default();
    let moved = Inst { ty: b.ctx().ptr_ty(space), ..b.body()[alloca].clone() };
    let moved = b.body_mut().insts.push(moved);
    let cast = InstKind::Cast { op: CastOp::AddrSpaceCast, value: moved.into() };
    b.body_mut()[alloca] = Inst::new(cast, b.body()[alloca].ty);
    rebuild(b, |b, inst| {
        if inst == alloca {
            b.place(moved);
        }
        // A lifetime marker must name the alloca itself.
        if let Some((Intrinsic::LifetimeStart | Intrinsic::LifetimeEnd, call)) =
            intrinsic(b.module, &b.body()[inst].kind)
            && let Some(index) = call.args.iter().position(|&arg| arg == alloca.into())
        {
            replace_arguments(b, inst, [(index, moved.into())]);
        }
        b.place(inst);
        Ok(())
    })?;
    narrow(b, target, old_space, Some(moved.into()))
}
