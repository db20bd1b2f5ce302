//! Rewrites what an older release says with other calls, and not just other words. Newer releases
//! upgrade the old forms themselves.

use std::borrow::Cow;

use rustc_hash::FxHashMap;

use super::dialect;
use crate::{Release, ir::*};

pub(super) fn downgrade(module: &Module, release: Release) -> Cow<'_, Module> {
    let mut module = Cow::Borrowed(module);
    if release < dialect::SHORT_INTRINSICS
        && module.globals.keys().any(|id| lost_operand(&module, id).is_some())
    {
        restore_operands(module.to_mut());
    }
    if release < dialect::MIN_MODULE_FLAGS {
        replace_min_flags(&mut module);
    }
    // LLVM refuses a module that has both forms of debug information.
    let has_debug_calls = || {
        let is_debug_call = |inst: &Inst| {
            let callee = inst.kind.as_call().and_then(|call| module.ctx.as_global(call.callee));
            callee.is_some_and(|callee| module.name_of(callee).starts_with("llvm.dbg."))
        };
        module.globals.keys().any(|id| module.name_of(id).starts_with("llvm.dbg."))
            && describes(&module, is_debug_call)
    };
    let has_records = describes(&module, |inst| matches!(inst.kind, InstKind::DebugRecord { .. }));
    if has_records && (release < dialect::DEBUG_RECORDS || has_debug_calls()) {
        records_to_calls(module.to_mut());
    }
    module
}

/// A module flag that links by `Min` gets `Max`, which only the linker can tell apart.
fn replace_min_flags(module: &mut Cow<Module>) {
    const MAX: i128 = 7;
    const MIN: u64 = 8;
    let is_min = |&flag: &MdNodeId| match module.metadata[flag].operands() {
        [Metadata::Const(behavior), ..] => {
            module.ctx.as_int(*behavior).and_then(ApInt::to_u64) == Some(MIN)
        }
        _ => false,
    };
    let lists =
        module.named_metadata.iter().filter(|list| module.ctx[list.name] == *"llvm.module.flags");
    let flags: Vec<MdNodeId> =
        lists.flat_map(|list| list.nodes.iter().copied()).filter(is_min).collect();
    for flag in flags {
        let Module { ctx, metadata, .. } = module.to_mut();
        if let MdKind::Tuple(operands) = &mut metadata[flag].kind {
            operands[0] = Metadata::Const(ctx.int(TypeId::I32, MAX));
        }
    }
}

/// Whether an instruction with metadata operands passes `test`.
fn describes(module: &Module, test: impl Fn(&Inst) -> bool) -> bool {
    let mut bodies = module.bodies.values().filter(|body| !body.metadata_operands.is_empty());
    bodies.any(|body| body.placed().any(|(_, inst)| test(&body[inst])))
}

/// The operand that LLVM 22 took from an intrinsic.
#[derive(Clone, Copy)]
enum Lost {
    /// The size that came first in a lifetime marker.
    Size,
    /// The alignment that followed the pointer at this position.
    Alignment(usize),
}

fn lost_operand(module: &Module, function: GlobalId) -> Option<Lost> {
    let name = Some(module.name_of(function)).filter(|name| name.starts_with("llvm."))?;
    let signature = module.ctx.signature(module.globals[function].value_ty)?;
    module.globals[function].as_function()?;
    match (intrinsic_base(name), signature.params.len()) {
        ("llvm.lifetime.start" | "llvm.lifetime.end", 1) => Some(Lost::Size),
        ("llvm.masked.load" | "llvm.masked.gather", 3) => Some(Lost::Alignment(0)),
        ("llvm.masked.store" | "llvm.masked.scatter", 3) => Some(Lost::Alignment(1)),
        _ => None,
    }
}

fn restore_operands(module: &mut Module) {
    let mut restored = FxHashMap::default();
    for id in module.globals.keys() {
        let Some(lost) = lost_operand(module, id) else { continue };
        // When LLVM 22 upgrades a marker it leaves `llvm.lifetime.start.i64(i64)` behind, unused.
        if module.name_of(id).ends_with(".i64") {
            module.erase(id);
            continue;
        }
        let global = &mut module.globals[id];
        let Some(Signature { result, params, .. }) = module.ctx.signature(global.value_ty) else {
            continue;
        };
        let (result, mut params) = (*result, params.to_vec());
        let (position, ty) = match lost {
            Lost::Size => (0, TypeId::I64),
            Lost::Alignment(pointer) => (pointer + 1, TypeId::I32),
        };
        params.insert(position, ty);
        global.value_ty = module.ctx.function_ty(result, &params);
        // LLVM gives an intrinsic its attributes itself.
        global.kind = GlobalKind::Function(Function::default());
        restored.insert(id, (lost, position, global.value_ty));
    }
    let Module { ctx, bodies, .. } = module;
    let insts = bodies.values_mut().flat_map(|body| body.insts.values_mut());
    for call in insts.filter_map(|inst| inst.kind.as_call_mut()) {
        let change = ctx.as_global(call.callee).and_then(|callee| restored.get(&callee));
        let Some(&(lost, position, signature)) =
            change.filter(|change| change.1 <= call.args.len())
        else {
            continue;
        };
        let operand = match lost {
            Lost::Size => ctx.int(TypeId::I64, -1),
            Lost::Alignment(pointer) => {
                let (mut attrs, mut align) = (ctx[call.attrs.param(pointer)].to_vec(), Align::ONE);
                attrs.retain(|attr| {
                    if let Attr::Align(held) = *attr {
                        align = held;
                        false
                    } else {
                        true
                    }
                });
                call.attrs.set_param(pointer, ctx.attr_set(attrs));
                ctx.int(TypeId::I32, align.bytes().min(1 << 31).into())
            }
        };
        call.args.insert(position, operand.into());
        if position < call.attrs.params.len() {
            call.attrs.params.insert(position, AttrSetId::EMPTY);
        }
        call.signature = signature;
    }
}

/// A record becomes a call of `llvm.dbg.*`, with its last operand as the call's location.
fn records_to_calls(module: &mut Module) {
    let dbg = module.ctx.symbol("dbg");
    let mut callees = FxHashMap::default();
    for function in module.globals.keys() {
        let mut body = std::mem::take(&mut module.bodies[function]);
        for inst in body.insts.values_mut() {
            let InstKind::DebugRecord { kind, args } = &inst.kind else { continue };
            let Some((&location, args)) = args.split_last() else { continue };
            let MdOperand::Global(Metadata::Node(node)) = body.metadata_operands[location] else {
                continue;
            };
            let (callee, signature) = *callees.entry(*kind).or_insert_with(|| {
                let name = format!("llvm.dbg.{}", <&str>::from(kind));
                let signature =
                    module.ctx.function_ty(TypeId::VOID, &vec![TypeId::METADATA; args.len()]);
                let callee =
                    module.find(&name).unwrap_or_else(|| module.add_function(&name, signature));
                (module.address_of(callee), signature)
            });
            let args: Vec<Value> = args.iter().copied().map(Value::Metadata).collect();
            inst.kind = InstKind::Call(Box::new(Call::new(callee.into(), signature, &args)));
            inst.metadata.push(Attachment { kind: dbg, node });
        }
        module.bodies[function] = body;
    }
}
