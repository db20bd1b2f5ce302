//! Brings intrinsics to the form that LLVM gives them when it reads a file: each is declared once,
//! under the name that its types call for, with the operands that later releases added.

use super::*;

/// The declarations of intrinsics, by their right names.
#[derive(Default)]
struct Declarations {
    by_name: FxHashMap<Symbol, GlobalId>,
    /// The function that a call of this global with this signature really calls.
    redirects: FxHashMap<(GlobalId, TypeId), ConstId>,
    superseded: EntitySet<GlobalId>,
}

impl Reader<'_, '_> {
    pub(super) fn upgrade_intrinsics(&mut self) -> Read<()> {
        let module = &mut *self.module;
        let mut declarations = Declarations::default();
        let mut stale = Vec::new();
        for id in module.globals.keys() {
            let (global, name) = (&module.globals[id], module.name_of(id));
            let Some(symbol) = global.name.filter(|_| name.starts_with("llvm.")) else { continue };
            let is_right = match global.kind {
                GlobalKind::Erased => false,
                GlobalKind::Function(_) if module.bodies[id].is_declaration() => {
                    added_operands(&module.ctx, name, global.value_ty).is_none()
                        && right_name(module, name, global.value_ty) == name
                }
                _ => true,
            };
            if is_right {
                declarations.by_name.insert(symbol, id);
            } else {
                stale.push(id);
            }
        }
        if stale.is_empty() {
            return Ok(());
        }
        // As in LLVM, what is upgraded moves to the end of the module.
        self.global_order.sort_by_cached_key(|id| stale.binary_search(id).is_ok());
        let mut replaced = SecondaryMap::<GlobalId, bool>::new();
        for &id in &stale {
            replaced[id] =
                module.globals[id].kind == GlobalKind::Erased || !declarations.rename(module, id);
        }
        if stale.iter().any(|&id| replaced[id]) {
            declarations.redirect_calls(module, &replaced);
        }
        for id in stale.into_iter().filter(|&id| replaced[id]) {
            let entry =
                self.module.globals[id].name.and_then(|name| self.globals.get(Name::Text(name)));
            if declarations.superseded.contains(id) {
                self.module.erase(id);
            } else if let Some(Entry { awaited: Some(at), .. }) = entry {
                return self.undefined(at);
            }
        }
        Ok(())
    }
}

impl Declarations {
    /// Gives a declaration its right name, unless it must give way to another.
    fn rename(&mut self, module: &mut Module, id: GlobalId) -> bool {
        let (name, signature) = (module.name_of(id), module.globals[id].value_ty);
        if added_operands(&module.ctx, name, signature).is_some() || gets_bare_calls(name) {
            return false;
        }
        let name = right_name(module, name, signature);
        let name = module.ctx.symbol(&name);
        match *self.by_name.entry(name).or_insert(id) {
            holder if holder == id => {
                let global = &mut module.globals[id];
                (global.name, global.unnamed_addr) = (Some(name), None);
            }
            holder if module.globals[holder].value_ty == signature => {
                self.superseded.insert(id);
                return false;
            }
            _ => {}
        }
        true
    }

    fn redirect_calls(&mut self, module: &mut Module, replaced: &SecondaryMap<GlobalId, bool>) {
        for function in module.globals.keys() {
            let mut body = std::mem::take(&mut module.bodies[function]);
            for call in body.insts.values_mut().filter_map(|inst| inst.kind.as_call_mut()) {
                let Some(old) = module.ctx.as_global(call.callee).filter(|&old| replaced[old])
                else {
                    continue;
                };
                let name = module.name_of(old).to_owned();
                if gets_bare_calls(&name) && module.globals[old].as_function().is_some() {
                    (call.tail, call.attrs) = (None, Attributes::default());
                }
                upgrade_operands(&mut module.ctx, &name, call);
                let key = (old, call.signature);
                let known = self.redirects.get(&key).copied();
                let callee = known.unwrap_or_else(|| self.declare(module, old, call.signature));
                self.redirects.insert(key, callee);
                self.superseded.insert(old);
                call.callee = callee.into();
            }
            module.bodies[function] = body;
        }
    }

    /// The address of the intrinsic that `old` stands for with this signature.
    fn declare(&mut self, module: &mut Module, old: GlobalId, signature: TypeId) -> ConstId {
        let mut name = right_name(module, module.name_of(old), signature);
        loop {
            let symbol = module.ctx.symbol(&name);
            let id = *self
                .by_name
                .entry(symbol)
                .or_insert_with(|| module.add_function(&name, signature));
            if module.globals[id].value_ty == signature {
                return module.address_of(id);
            }
            // An unlisted intrinsic with several signatures. LLVM puts any suffix right.
            name = format!("{name}.{}", signature.index());
        }
    }
}

/// Whether LLVM drops the attributes of calls when it renames this intrinsic.
fn gets_bare_calls(name: &str) -> bool {
    name.starts_with("llvm.objectsize")
}

fn right_name(module: &Module, name: &str, signature: TypeId) -> String {
    module.ctx.remangle(name, signature).unwrap_or_else(|| without_pointees(&module.ctx, name))
}

/// Drops the pointee from each typed pointer in a name: `p1i8` becomes `p1`, `v2p0f32` `v2p0`.
fn without_pointees(ctx: &Context, name: &str) -> String {
    let digits =
        |text: &'_ str| text.len() - text.trim_start_matches(|c: char| c.is_ascii_digit()).len();
    let numbered = |text: &str, prefix: &str| {
        text.strip_prefix(prefix).map(digits).filter(|&len| len > 0).map(|len| prefix.len() + len)
    };
    let mut parts = name.split('.');
    let mut plain = Vec::new();
    while let Some(part) = parts.next() {
        let vector = numbered(part, "v").or_else(|| numbered(part, "nxv")).unwrap_or(0);
        let (kept, pointee) =
            part.split_at(numbered(&part[vector..], "p").map_or(part.len(), |len| vector + len));
        plain.push(kept);
        // The name of a struct may hold dots. It ends with the first `s` that completes one.
        if let Some((_, start)) = pointee.split_once("s_") {
            let (mut name, mut rest) = (start.to_owned(), parts.clone());
            let is_struct = |name: &str| {
                name.strip_suffix('s').and_then(|name| ctx.find_symbol(name)).is_some()
            };
            for _ in 0..8 {
                if is_struct(&name) {
                    parts = rest;
                    break;
                }
                name.extend([".", rest.next().unwrap_or_default()]);
            }
        }
    }
    plain.join(".")
}

/// How an old form of an intrinsic differs from today's.
enum Change {
    /// So many `i1 false` were appended.
    Flags(usize),
    /// The fourth operand became `align` attributes on so many pointers.
    Alignment(usize),
}

fn added_operands(ctx: &Context, name: &str, signature: TypeId) -> Option<Change> {
    match (intrinsic_base(name), ctx.signature(signature)?.params.len()) {
        ("llvm.ctlz" | "llvm.cttz", 1) => Some(Change::Flags(1)),
        ("llvm.objectsize", count @ (2 | 3)) => Some(Change::Flags(4 - count)),
        ("llvm.memcpy" | "llvm.memmove", 5) => Some(Change::Alignment(2)),
        ("llvm.memset", 5) => Some(Change::Alignment(1)),
        _ => None,
    }
}

fn upgrade_operands(ctx: &mut Context, name: &str, call: &mut Call) {
    let Some(Signature { result, params, .. }) = ctx.signature(call.signature) else { return };
    let (result, mut params) = (*result, params.to_vec());
    match added_operands(ctx, name, call.signature).filter(|_| params.len() == call.args.len()) {
        None => return,
        Some(Change::Flags(count)) => {
            params.extend(std::iter::repeat_n(TypeId::I1, count));
            call.args.extend(std::iter::repeat_n(ctx.zero(TypeId::I1).into(), count));
        }
        Some(Change::Alignment(pointers)) => {
            params.remove(3);
            let align =
                ctx.as_int(call.args.remove(3)).and_then(ApInt::to_u64).and_then(Align::new);
            if call.attrs.params.len() > 3 {
                call.attrs.params.remove(3);
            }
            for (index, align) in (0..pointers).filter_map(|index| Some((index, align?))) {
                let align = ctx.attr_set([Attr::Align(align)]);
                call.attrs.set_param(index, attrs::merge(ctx, call.attrs.param(index), align));
            }
        }
    }
    call.signature = ctx.function_ty(result, &params);
    call.tail = None;
}
