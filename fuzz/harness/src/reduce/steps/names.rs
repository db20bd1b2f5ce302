//! Gives a reduced program short names and a natural order.

use miscomp_core::analysis::Cfg;
use miscomp_interp::Scalar;
use rustc_hash::FxHashMap;

use super::*;

/// Hands out `p`, `p1`, `p2` and so on.
#[derive(Default)]
struct Namer(FxHashMap<&'static str, u32>);

impl Namer {
    fn next(&mut self, stem: &'static str) -> String {
        let count = self.0.entry(stem).or_default();
        *count += 1;
        if *count == 1 { stem.to_owned() } else { format!("{stem}{count}") }
    }
}

/// Puts each block after those that dominate it.
pub fn order_blocks(Program { module, .. }: &mut Program) {
    for body in module.bodies.values_mut().filter(|body| !body.is_declaration()) {
        let cfg = Cfg::new(body);
        let unreachable = body.order.iter().filter(|&&block| !cfg.is_reachable(block));
        body.order = cfg.rpo().iter().chain(unreachable).copied().collect();
    }
}

pub fn shorten_locals(Program { module, .. }: &mut Program) {
    let Module { ctx, bodies, .. } = module;
    for body in bodies.values_mut().filter(|body| !body.is_declaration()) {
        let mut namer = Namer::default();
        for param in &mut body.params {
            let stem = match ctx[param.ty] {
                Type::Ptr(_) => "p",
                Type::Int(1) => "c",
                _ => "x",
            };
            param.name = Some(ctx.symbol(&namer.next(stem)));
        }
        for (position, &block) in body.order.iter().enumerate() {
            let name = if position == 0 { "entry".to_owned() } else { format!("bb{position}") };
            body.blocks[block].name = (body.order.len() > 1).then(|| ctx.symbol(&name));
            for &inst in &body.blocks[block].insts {
                let inst = &mut body.insts[inst];
                inst.name =
                    (inst.ty != TypeId::VOID).then(|| ctx.symbol(&namer.next(stem(&inst.kind))));
            }
        }
    }
}

fn stem(kind: &InstKind) -> &'static str {
    match kind {
        InstKind::Alloca { .. } => "a",
        InstKind::Gep { .. } => "gep",
        InstKind::Load { .. } => "load",
        InstKind::Phi(_) => "phi",
        InstKind::Select { .. } => "sel",
        InstKind::ICmp { .. } | InstKind::FCmp { .. } => "cmp",
        InstKind::Binary { op, .. } => op.into(),
        InstKind::Cast { op: CastOp::AddrSpaceCast | CastOp::BitCast, .. } => "cast",
        InstKind::Cast { op, .. } => op.into(),
        InstKind::Call(_) => "call",
        _ => "v",
    }
}

/// Renames what the module defines. A declared function keeps its name, which may mean something.
pub fn shorten_globals(Program { module, entry, input }: &mut Program) {
    let is_fixed = |module: &Module, id: GlobalId| {
        module.name_of(id).starts_with("llvm.")
            || (module.globals[id].as_function().is_some() && module.bodies[id].is_declaration())
    };
    let mut ids: Vec<GlobalId> = module.live_globals().map(|(id, _)| id).collect();
    ids.retain(|&id| !is_fixed(module, id));
    ids.sort_by_key(|&id| Some(id) != *entry);
    let (mut namer, mut renamed) = (Namer::default(), FxHashMap::default());
    for id in ids {
        let stem = if module.globals[id].as_function().is_some() { "f" } else { "g" };
        let is_free =
            |name: &String| module.find(name).is_none_or(|other| !is_fixed(module, other));
        let name = std::iter::repeat_with(|| namer.next(stem)).find(is_free).unwrap_or_default();
        renamed.insert(module.name_of(id).to_owned(), name.clone());
        module.globals[id].name = Some(module.ctx.symbol(&name));
    }
    let rename =
        |name: &mut String| renamed.get(name).into_iter().for_each(|new| name.clone_from(new));
    input.globals.iter_mut().for_each(|global| rename(&mut global.name));
    input::for_each_scalar(input, |scalar| {
        if let Scalar::Global { name, .. } = scalar {
            rename(name);
        }
    });
}

/// Drops from the names of declared functions the suffixes that told many of them apart.
pub fn shorten_declarations(Program { module, .. }: &mut Program) {
    for id in module.globals.keys() {
        let name = module.name_of(id);
        let stem = name.split('.').next().unwrap_or(name).to_owned();
        let is_declared =
            module.globals[id].as_function().is_some() && module.bodies[id].is_declaration();
        if is_declared && stem != name && !matches!(&*stem, "" | "llvm") {
            let mut names = [stem.clone()].into_iter().chain((2..).map(|n| format!("{stem}{n}")));
            let name = names.find(|name| module.find(name).is_none()).unwrap_or(stem);
            module.globals[id].name = Some(module.ctx.symbol(&name));
        }
    }
}

/// Gives locals and accesses the alignment of their type, so that any other one means something.
pub fn natural_alignments(Program { module, .. }: &mut Program) {
    let Module { ctx, bodies, .. } = module;
    for body in bodies.values_mut() {
        for id in body.insts.keys() {
            let ty = match body[id].kind {
                InstKind::Alloca { allocated, .. } => allocated,
                InstKind::Store { value, .. } => body.type_of(ctx, value),
                _ => body[id].ty,
            };
            if let InstKind::Alloca { align, .. }
            | InstKind::Load { access: Access { align, .. }, .. }
            | InstKind::Store { access: Access { align, .. }, .. } = &mut body[id].kind
            {
                *align = ctx.layout_of(ty).align.abi.max(*align);
            }
        }
    }
}
