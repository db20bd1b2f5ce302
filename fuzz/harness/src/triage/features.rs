//! The unusual things in a program: those that could be the trigger of a bug.

use std::{borrow::Cow, collections::BTreeSet};

use miscomp_core::{analysis::Cfg, ir::*};
use rustc_hash::FxHashSet;

use crate::Finding;

pub(super) type Features = BTreeSet<Cow<'static, str>>;

/// The features of the entry of a finding and all that it reaches, or of its whole module.
pub(super) fn of(finding: &Finding) -> Features {
    let module = &*finding.before;
    let globals = match finding.function.as_ref().and_then(|name| module.find(name)) {
        Some(entry) => module.reached_from(&[entry]),
        None => module.live_globals().map(|(id, _)| id).collect(),
    };
    let mut survey = Survey { module, found: Features::new(), constants: FxHashSet::default() };
    globals.into_iter().for_each(|id| survey.global(id));
    survey.found
}

struct Survey<'a> {
    module: &'a Module,
    found: Features,
    constants: FxHashSet<ConstId>,
}

impl Survey<'_> {
    fn add(&mut self, feature: impl Into<Cow<'static, str>>) {
        self.found.insert(feature.into());
    }

    fn global(&mut self, id: GlobalId) {
        let module = self.module;
        let (global, body) = (&module.globals[id], &module.bodies[id]);
        match &global.kind {
            GlobalKind::Variable(variable) => {
                self.ty(global.value_ty);
                variable.initializer.into_iter().for_each(|value| self.constant(value));
            }
            GlobalKind::Function(_) if module.name_of(id).starts_with("llvm.") => {
                match intrinsic_base(module.name_of(id)) {
                    "llvm.memmove" => self.add("llvm.memcpy"),
                    name => self.add(name.to_owned()),
                }
            }
            GlobalKind::Function(function) => self.attributes(&function.attrs),
            _ => self.add("alias"),
        }
        if body.is_declaration() {
            return;
        }
        let cfg = Cfg::new(body);
        let mut seen = EntitySet::new();
        for &block in cfg.rpo() {
            seen.insert(block);
            if cfg.succs(block).iter().any(|&next| seen.contains(next)) {
                self.add("loop");
            }
        }
        if cfg.rpo().len() < body.order.len() {
            self.add("unreachable block");
        }
        for (_, inst) in body.placed() {
            let inst = &body[inst];
            self.operation(&inst.kind, inst.ty, inst.flags);
            for attachment in &inst.metadata {
                self.add(format!("!{}", &module.ctx[attachment.kind]));
            }
        }
    }

    fn operation(&mut self, kind: &InstKind, ty: TypeId, flags: Flags) {
        let ctx = &self.module.ctx;
        let is_pointer = ctx.space_of(ty).is_some();
        self.ty(ty);
        flags.iter_names().for_each(|(name, _)| self.add(name));
        kind.for_each_operand(|operand| {
            operand.as_const().into_iter().for_each(|c| self.constant(c))
        });
        match kind {
            InstKind::Binary { op, .. } => self.add(<&str>::from(op)),
            InstKind::Cast { op, .. } => self.add(<&str>::from(op)),
            InstKind::FNeg(_) => self.add("fneg"),
            InstKind::ICmp { .. } => self.add("icmp"),
            InstKind::FCmp { .. } => self.add("fcmp"),
            InstKind::Select { .. } => {
                self.add(if is_pointer { "pointer choice" } else { "select" })
            }
            InstKind::Phi(_) => self.add(if is_pointer { "pointer choice" } else { "phi" }),
            InstKind::Freeze(_) => self.add("freeze"),
            InstKind::ExtractElement { .. } => self.add("extractelement"),
            InstKind::InsertElement { .. } => self.add("insertelement"),
            InstKind::ShuffleVector { .. } => self.add("shufflevector"),
            InstKind::Alloca { allocated, .. } => self.ty(*allocated),
            InstKind::Load { access, .. } | InstKind::Store { access, .. } => {
                self.found.extend(access.volatile.then_some("volatile".into()));
                self.found.extend(access.atomic.map(|_| "atomic".into()));
            }
            InstKind::Gep { indices, .. }
                if indices.iter().any(|index| index.as_const().is_none()) =>
            {
                self.add("variable index");
            }
            InstKind::Fence(_) | InstKind::CmpXchg { .. } | InstKind::AtomicRmw { .. } => {
                self.add("atomic")
            }
            InstKind::Switch { .. } => self.add("switch"),
            InstKind::Invoke { .. } => self.add("invoke"),
            _ => {}
        }
        if let Some(call) = kind.as_call() {
            self.attributes(&call.attrs);
        }
    }

    fn attributes(&mut self, Attributes { function, result, params }: &Attributes) {
        let ctx = &self.module.ctx;
        for attr in [function, result].into_iter().chain(params).flat_map(|&set| ctx[set].iter()) {
            match attr {
                Attr::Flag(flag) => self.add(<&str>::from(flag)),
                Attr::Typed(kind, _) => self.add(<&str>::from(kind)),
                Attr::Align(_) => self.add("align"),
                Attr::Dereferenceable(_) | Attr::DereferenceableOrNull(_) => {
                    self.add("dereferenceable")
                }
                Attr::Range(_) => self.add("range"),
                Attr::NoFpClass(_) => self.add("nofpclass"),
                Attr::Memory(_) => self.add("memory"),
                Attr::Captures { .. } => self.add("nocapture"),
                Attr::Initializes(_) => self.add("initializes"),
                Attr::String { key: name, .. } | Attr::Other { name, .. } => {
                    self.add(ctx[*name].to_owned())
                }
            }
        }
    }

    fn constant(&mut self, constant: ConstId) {
        if !self.constants.insert(constant) {
            return;
        }
        let Const { ty, kind } = &self.module.ctx[constant];
        self.ty(*ty);
        match kind {
            ConstKind::Undef | ConstKind::Poison => self.add("undef"),
            ConstKind::Expr(expr) => self.operation(&expr.kind, *ty, expr.flags),
            _ => kind.for_each_operand(|part| self.constant(part)),
        }
    }

    fn ty(&mut self, ty: TypeId) {
        let ctx = &self.module.ctx;
        match &ctx[ty] {
            Type::Int(width) if *width != 1 && width % 8 != 0 => self.add("odd width"),
            Type::Float(_) => self.add("float"),
            Type::Ptr(space) if space.0 != 0 => self.add("address space"),
            Type::Vector { element, .. } => {
                self.add("vector");
                self.ty(*element);
            }
            Type::Array { element, .. } => self.ty(*element),
            _ => ctx.struct_body(ty).iter().flat_map(|body| &body.fields).for_each(|&f| self.ty(f)),
        }
    }
}
