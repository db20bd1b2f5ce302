//! Edits that strip flags, attributes, metadata and the like.

use super::*;

/// Removes all debug information at once: it is valid only as a whole.
pub fn strip_debug_info<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    if base.module.metadata.is_empty() {
        return Vec::new();
    }
    vec![edit(|draft| {
        let is_debug = |kind: Symbol| {
            matches!(&base.ctx[kind], "dbg" | "DIAssignID" | "heapallocsite" | "llvm.dbg.cu")
        };
        let has_locations = |attachment: &Attachment| {
            let operands = base.module.metadata[attachment.node].operands();
            &base.ctx[attachment.kind] == "llvm.loop"
                && operands.iter().any(|operand| match operand {
                    Metadata::Node(node) => {
                        matches!(base.module.metadata[*node].kind, MdKind::Specialized { .. })
                    }
                    _ => false,
                })
        };
        for (site, inst) in base.insts() {
            if base.module.is_debug_info(inst) {
                draft.remove(site);
            } else if !inst.metadata.is_empty() {
                draft
                    .inst(site)
                    .metadata
                    .retain(|held| !is_debug(held.kind) && !has_locations(held));
            }
        }
        let module = draft.module();
        module.named_metadata.retain(|named| !is_debug(named.name));
        for global in module.globals.values_mut() {
            global.metadata.retain(|held| !is_debug(held.kind));
        }
    })]
}

/// What carries attributes: a function, or a call.
#[derive(Clone, Copy)]
enum Holder {
    Function(GlobalId),
    Call(Site),
}

impl Holder {
    fn all<'a>(base: &'a Base<'a>) -> impl Iterator<Item = (Self, &'a Attributes)> {
        let functions = (base.module.live_globals())
            .filter_map(|(id, global)| Some((Self::Function(id), &global.as_function()?.attrs)));
        let calls = base
            .insts()
            .filter_map(|(site, inst)| Some((Self::Call(site), &inst.kind.as_call()?.attrs)));
        calls.chain(functions)
    }

    /// Keeps the attributes that `keep` accepts, given their position.
    fn retain(self, draft: &mut Draft<'_>, keep: impl Fn(usize, &Attr) -> bool) {
        let Module { ctx, globals, bodies, .. } = draft.module();
        let attrs = match self {
            Self::Function(id) => globals[id].as_function_mut().map(|header| &mut header.attrs),
            Self::Call(site) => {
                bodies[site.function][site.inst].kind.as_call_mut().map(|call| &mut call.attrs)
            }
        };
        let Some(Attributes { function, result, params }) = attrs else { return };
        for (position, set) in [function, result].into_iter().chain(params).enumerate() {
            let kept: Vec<Attr> = ctx[*set].iter().filter(|a| keep(position, a)).cloned().collect();
            *set = ctx.attr_set(kept);
        }
    }
}

fn positions(attrs: &Attributes) -> impl Iterator<Item = (usize, AttrSetId)> {
    [attrs.function, attrs.result].into_iter().chain(attrs.params.iter().copied()).enumerate()
}

fn access_of(kind: &mut InstKind) -> Option<&mut Access> {
    match kind {
        InstKind::Load { access, .. } | InstKind::Store { access, .. } => Some(access),
        _ => None,
    }
}

/// Strips one instruction or global of everything.
pub fn strip_all<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    if !base.module.named_metadata.is_empty() || !base.module.asm.is_empty() {
        edits.push(edit(|draft| {
            draft.module().named_metadata.clear();
            draft.module().asm.clear();
        }));
    }
    for (site, inst) in base.insts() {
        if !inst.flags.is_empty() || !inst.metadata.is_empty() {
            edits.push(edit(move |draft| draft.rewrite(site, inst.kind.clone())));
        }
    }
    for (holder, attrs) in Holder::all(base) {
        if positions(attrs).any(|(_, set)| set != AttrSetId::EMPTY) {
            edits.push(edit(move |draft| holder.retain(draft, |_, _| false)));
        }
    }
    edits
}

/// Strips one thing.
pub fn strip_each<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let mut edits = Vec::new();
    for (site, inst) in base.insts() {
        let mut add =
            |change: Box<dyn Fn(&mut Inst)>| edits.push(edit(move |d| change(d.inst(site))));
        for flag in inst.flags.iter() {
            add(Box::new(move |inst| inst.flags.remove(flag)));
        }
        for &attachment in &inst.metadata {
            add(Box::new(move |inst| inst.metadata.retain(|held| *held != attachment)));
        }
        if let Some(access) = access_of(&mut inst.kind.clone()).filter(|access| !access.is_plain())
        {
            let plain = Access::plain(access.align);
            add(Box::new(move |inst| {
                access_of(&mut inst.kind).into_iter().for_each(|a| *a = plain)
            }));
        }
        if inst.kind.as_call().is_some_and(|call| call.tail.is_some() || !call.bundles.is_empty()) {
            add(Box::new(|inst| {
                if let Some(call) = inst.kind.as_call_mut() {
                    (call.tail, call.bundles) = (None, Vec::new());
                }
            }));
        }
    }
    for (holder, attrs) in Holder::all(base) {
        for (position, set) in positions(attrs) {
            for attr in base.ctx[set].iter() {
                let keep = move |place, other: &Attr| place != position || other != attr;
                edits.push(edit(move |draft| holder.retain(draft, keep)));
            }
        }
    }
    for named in &base.module.named_metadata {
        edits.push(edit(|draft| draft.module().named_metadata.retain(|n| n.name != named.name)));
    }
    for (id, global) in base.module.live_globals() {
        strip_global(id, global, &mut edits);
    }
    edits
}

fn strip_global(id: GlobalId, global: &Global, edits: &mut Vec<Edit<'_>>) {
    let strips: [fn(&mut Global); 5] = [
        |global| (global.linking, global.unnamed_addr) = Default::default(),
        |global| global.metadata.clear(),
        |global| global.linkage = Linkage::External,
        |global| global.align = None,
        |global| match &mut global.kind {
            GlobalKind::Variable(variable) => {
                *variable = Variable { initializer: variable.initializer, ..Variable::default() };
            }
            GlobalKind::Function(function) => (function.gc, function.personality) = (None, None),
            _ => {}
        },
    ];
    for strip in strips {
        let mut stripped = global.clone();
        strip(&mut stripped);
        if stripped != *global {
            edits.push(edit(move |draft| strip(&mut draft.module().globals[id])));
        }
    }
    if global.as_function().is_some_and(|function| function.convention.is_some()) {
        edits.push(edit(move |draft| {
            for site in signature::calls_of(draft.module(), id) {
                draft.inst(site).kind.as_call_mut().into_iter().for_each(|c| c.convention = None);
            }
            let header = draft.module().globals[id].as_function_mut();
            header.into_iter().for_each(|header| header.convention = None);
        }));
    }
}

/// Takes away the alignment of accesses, which frees their offsets, and then that of locals.
pub fn lower_alignments<'a>(base: &'a Base<'a>) -> Vec<Edit<'a>> {
    let lower = |(site, inst): (Site, &Inst)| {
        let mut kind = inst.kind.clone();
        match &mut kind {
            InstKind::Alloca { align, .. } => *align = Align::ONE,
            other => access_of(other).filter(|access| access.atomic.is_none())?.align = Align::ONE,
        }
        (kind != inst.kind).then(|| edit(move |draft| draft.inst(site).kind = kind.clone()))
    };
    base.insts().filter_map(lower).collect()
}
