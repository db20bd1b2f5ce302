//! Questions about instructions that several passes ask.

use crate::{
    ir::*,
    target::{Cast, Target},
};

/// The intrinsics that touch memory in ways that the passes understand.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Intrinsic {
    /// `memcpy` and `memmove`: destination, source, length, volatile.
    Copy,
    /// `memset`: destination, byte, length, volatile.
    Fill,
    LifetimeStart,
    LifetimeEnd,
    /// Returns its operand, without what `!invariant.group` promised of it.
    Launder,
    Assume,
}

/// The name of the function that a direct call names.
pub(super) fn callee_name<'m>(module: &'m Module, call: &Call) -> Option<&'m str> {
    module.ctx.as_global(call.callee).map(|callee| module.name_of(callee))
}

/// The intrinsic that a plain `call` names, if it is one of those that are understood.
pub(super) fn intrinsic<'i>(module: &Module, kind: &'i InstKind) -> Option<(Intrinsic, &'i Call)> {
    let InstKind::Call(call) = kind else { return None };
    let name = callee_name(module, call)?.strip_prefix("llvm.")?;
    let (first, rest) = name.split_once('.').unwrap_or((name, ""));
    let is_plain =
        || call.args.len() == 4 && call.bundles.is_empty() && !rest.starts_with("element");
    let intrinsic = match first {
        "memcpy" | "memmove" if is_plain() => Intrinsic::Copy,
        "memset" if is_plain() && !rest.starts_with("pattern") => Intrinsic::Fill,
        "lifetime" if rest.starts_with("start") => Intrinsic::LifetimeStart,
        "lifetime" if rest.starts_with("end") => Intrinsic::LifetimeEnd,
        "launder" | "strip" if rest.starts_with("invariant.group") && call.args.len() == 1 => {
            Intrinsic::Launder
        }
        "assume" => Intrinsic::Assume,
        _ => return None,
    };
    Some((intrinsic, call))
}

/// Whether a `memcpy`, `memmove` or `memset` is volatile.
pub(super) fn is_volatile(ctx: &Context, call: &Call) -> bool {
    !ctx.as_int(call.args[3]).is_some_and(ApInt::is_zero)
}

/// The alignment that a call promises of an argument.
pub(super) fn argument_align(ctx: &Context, call: &Call, index: usize) -> Align {
    ctx[call.attrs.param(index)].align().unwrap_or(Align::ONE)
}

/// Whether `inst` only informs the debugger.
pub(super) fn is_debug(module: &Module, inst: &Inst) -> bool {
    let name = inst.kind.as_call().and_then(|call| callee_name(module, call));
    matches!(inst.kind, InstKind::DebugRecord { .. })
        || name.is_some_and(|name| name.starts_with("llvm.dbg."))
}

/// Whether an instruction other than a terminator may be copied onto separate paths.
pub(super) fn is_duplicable(module: &Module, inst: &Inst) -> bool {
    /// Intrinsics that are tied to their place or to other work-items, whatever their declaration
    /// says.
    const PINNED: [&str; 9] = [
        "amdgcn.",
        "nvvm.",
        "r600.",
        "coro.",
        "experimental.",
        "callbr.",
        "localescape",
        "gcroot",
        "stackprotector",
    ];
    let forbids = |attrs: &Attributes| {
        let attrs = &module.ctx[attrs.function];
        [AttrFlag::Convergent, AttrFlag::NoDuplicate, AttrFlag::ReturnsTwice]
            .into_iter()
            .any(|flag| attrs.has(flag))
    };
    match &inst.kind {
        _ if inst.ty == TypeId::TOKEN => false,
        InstKind::Alloca { .. } | InstKind::LandingPad { .. } => false,
        InstKind::Call(call) => {
            let callee = module.ctx.as_global(call.callee).map(|callee| &module.globals[callee]);
            let intrinsic = callee_name(module, call).and_then(|name| name.strip_prefix("llvm."));
            !forbids(&call.attrs)
                && !callee
                    .and_then(Global::as_function)
                    .is_some_and(|callee| forbids(&callee.attrs))
                && !intrinsic
                    .is_some_and(|name| PINNED.iter().any(|&start| name.starts_with(start)))
                && call.tail != Some(TailKind::MustTail)
                && call.bundles.iter().all(|bundle| &module.ctx[bundle.tag] != "preallocated")
        }
        kind => !kind.is_terminator(),
    }
}

/// The bytes that a `getelementptr` with constant indices adds, wrapped to 64 bits. `index` gives
/// the value of each.
pub(super) fn gep_offset(
    ctx: &Context,
    source: TypeId,
    indices: &[Value],
    mut index: impl FnMut(Value) -> Option<i64>,
) -> Option<i64> {
    let Some((&first, rest)) = indices.split_first() else { return Some(0) };
    let layout = Some(ctx.layout_of(source)).filter(|layout| layout.fixed)?;
    let mut offset = index(first)?.wrapping_mul(layout.alloc_size as i64);
    let mut within = source;
    for &operand in rest {
        let index = index(operand)?;
        let member = ctx.member(within, index as u64)?;
        offset = offset.wrapping_add(member_offset(ctx, within, index as u64) as i64);
        // What an index into lanes with padding means has changed between releases.
        let lane = ctx.layout_of(member);
        if ctx.lanes(within).is_some() && lane.bits != 8 * lane.alloc_size && index != 0 {
            return None;
        }
        within = member;
    }
    Some(offset)
}

/// An index as `getelementptr` reads it: sign-extended or truncated.
#[inline]
pub(super) fn as_index(int: &ApInt) -> i64 {
    let unused = 64u32.saturating_sub(int.width());
    (int.word(0) as i64) << unused >> unused
}

/// `offset` wrapped to the index width of `space`, as a signed number.
pub(super) fn wrap_offset(ctx: &Context, space: AddrSpace, offset: i64) -> i64 {
    let unused = 64u32.saturating_sub(ctx.layout().pointer(space).index_width);
    offset << unused >> unused
}

/// The byte offset of an element of an array or a field of a struct.
pub(super) fn member_offset(ctx: &Context, aggregate: TypeId, index: u64) -> u64 {
    match ctx.stride(aggregate) {
        Some(stride) => index.wrapping_mul(stride),
        None => ctx.layout_of(aggregate).field_offsets[index as usize],
    }
}

/// Whether the target gives a cast between two spaces a meaning.
pub(super) fn is_castable(target: &Target, from: AddrSpace, to: AddrSpace) -> bool {
    !matches!(target.cast(from, to), Cast::Disjoint | Cast::Undescribed(_))
}
