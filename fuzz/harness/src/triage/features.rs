//! The unusual things in a program: those that could be the trigger of a bug.

use std::{
    borrow::Cow,
    collections::{BTreeMap, BTreeSet},
};

use miscomp_core::{analysis::Cfg, ir::*};
use rustc_hash::FxHashSet;

use crate::Finding;

type Feature = Cow<'static, str>;

/// What is unusual in a reduced case.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub(super) struct Features {
    /// What the reducer can nearly always remove where it is not needed, such as a flag or a vector,
    /// and the operations that the pass took out.
    pub triggers: BTreeSet<Feature>,
    /// What may only be holding the case together, such as a phi or a loop.
    pub scaffolding: BTreeSet<Feature>,
}

/// How much the presence of something says.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Weight {
    Trigger,
    /// A trigger if the pass leaves fewer of them.
    Operation,
    Scaffolding,
}

/// All that is in a program, reduced or not, and how often.
pub(super) struct Inventory(BTreeMap<Feature, (Weight, u32)>);

impl Features {
    pub fn of(finding: &Finding) -> Self {
        let after = finding.after.as_ref().map(|after| Inventory::of(after, finding));
        let mut features = Self::default();
        for (feature, (weight, count)) in Inventory::of(&finding.before, finding).0 {
            let shrank =
                |after: &Inventory| after.0.get(&feature).is_none_or(|left| left.1 < count);
            let is_trigger = weight == Weight::Trigger
                || (weight == Weight::Operation && after.as_ref().is_some_and(shrank));
            let set = if is_trigger { &mut features.triggers } else { &mut features.scaffolding };
            set.insert(feature);
        }

        features
    }

    /// The triggers, an empty word, and the scaffolding.
    pub fn words(&self) -> impl Iterator<Item = &str> {
        let triggers = self.triggers.iter().map(|feature| &**feature);
        triggers.chain([""]).chain(self.scaffolding.iter().map(|feature| &**feature))
    }

    /// Whether `other` is the same but for more scaffolding.
    pub fn covers(&self, other: &Self) -> bool {
        self.triggers == other.triggers && self.scaffolding.is_subset(&other.scaffolding)
    }
}

impl Inventory {
    /// Of the entry of `finding` in `module` and all that it reaches, or of the whole module.
    pub fn of(module: &Module, finding: &Finding) -> Self {
        let globals = match finding.function.as_ref().and_then(|name| module.find(name)) {
            Some(entry) => module.reached_from(&[entry]),
            None => module.live_globals().map(|(id, _)| id).collect(),
        };
        let mut survey = Survey { module, found: BTreeMap::new(), constants: FxHashSet::default() };
        globals.into_iter().for_each(|id| survey.global(id));
        if let (None, Some(_), Some(gpu)) =
            (&finding.function, finding.witness(), finding.target.gpu)
        {
            // Each back end has its own code for initializers.
            survey.trigger(format!("{gpu:?}"));
        }
        Self(survey.found)
    }

    /// Whether the program could be reduced to a case with these features.
    pub fn has(&self, features: &Features) -> bool {
        features.triggers.iter().all(|feature| self.0.contains_key(feature))
    }
}

struct Survey<'a> {
    module: &'a Module,
    found: BTreeMap<Feature, (Weight, u32)>,
    constants: FxHashSet<ConstId>,
}

impl Survey<'_> {
    fn add(&mut self, weight: Weight, feature: impl Into<Feature>) {
        self.found.entry(feature.into()).or_insert((weight, 0)).1 += 1;
    }

    fn trigger(&mut self, feature: impl Into<Feature>) {
        self.add(Weight::Trigger, feature);
    }

    fn global(&mut self, id: GlobalId) {
        let module = self.module;
        let (global, body) = (&module.globals[id], &module.bodies[id]);
        match &global.kind {
            GlobalKind::Variable(variable) => {
                self.stored_ty(global.value_ty, true);
                variable.initializer.into_iter().for_each(|value| self.constant(value));
            }
            GlobalKind::Function(_) if module.name_of(id).starts_with("llvm.") => {}
            GlobalKind::Function(function) => self.attributes(&function.attrs),
            _ => self.trigger("alias"),
        }
        if body.is_declaration() {
            return;
        }
        let cfg = Cfg::new(body);
        let mut seen = EntitySet::new();
        for &block in cfg.rpo() {
            seen.insert(block);
            if cfg.succs(block).iter().any(|&next| seen.contains(next)) {
                self.add(Weight::Scaffolding, "loop");
            }
        }
        if cfg.rpo().len() < body.order.len() {
            self.add(Weight::Scaffolding, "unreachable block");
        }
        for (_, inst) in body.placed() {
            let inst = &body[inst];
            self.operation(&inst.kind, inst.ty, inst.flags);
            match inst.kind {
                InstKind::Load { .. } => self.stored_ty(inst.ty, false),
                InstKind::Store { value, .. } => {
                    self.stored_ty(body.type_of(&module.ctx, value), false)
                }
                _ => {}
            }
            inst.metadata
                .iter()
                .for_each(|held| self.trigger(format!("!{}", &module.ctx[held.kind])));
        }
    }

    fn operation(&mut self, kind: &InstKind, ty: TypeId, flags: Flags) {
        use Weight::{Operation, Scaffolding, Trigger};
        let ctx = &self.module.ctx;
        let is_pointer = ctx.space_of(ty).is_some();
        self.ty(ty);
        flags.iter_names().for_each(|(name, _)| self.trigger(name));
        kind.for_each_operand(|operand| {
            operand.as_const().into_iter().for_each(|c| self.constant(c))
        });
        if let Some(call) = kind.as_call() {
            self.call(call);
        }
        let (weight, feature) = match kind {
            // The reducer puts it wherever any operation would do.
            InstKind::Binary { op: BinaryOp::Add | BinaryOp::FAdd, .. } => return,
            InstKind::Binary { op, .. } => (Operation, op.into()),
            InstKind::Cast { op: CastOp::AddrSpaceCast, .. } => (Scaffolding, "addrspacecast"),
            InstKind::Cast { op, .. } => (Operation, op.into()),
            InstKind::FNeg(_) => (Operation, "fneg"),
            InstKind::FCmp { .. } => (Operation, "fcmp"),
            InstKind::Freeze(_) => (Operation, "freeze"),
            InstKind::ExtractElement { .. } => (Operation, "extractelement"),
            InstKind::InsertElement { .. } => (Operation, "insertelement"),
            InstKind::ShuffleVector { .. } => (Operation, "shufflevector"),
            InstKind::ICmp { .. } => (Scaffolding, "icmp"),
            InstKind::Select { .. } | InstKind::Phi(_) if is_pointer => {
                (Scaffolding, "pointer choice")
            }
            InstKind::Select { .. } => (Scaffolding, "select"),
            InstKind::Phi(_) => (Scaffolding, "phi"),
            InstKind::CondBr { .. } | InstKind::Switch { .. } => (Scaffolding, "branch"),
            InstKind::Alloca { allocated, .. } => return self.stored_ty(*allocated, true),
            InstKind::Load { access, .. } | InstKind::Store { access, .. }
                if !access.is_plain() =>
            {
                (Trigger, if access.volatile { "volatile" } else { "atomic" })
            }
            InstKind::Gep { indices, .. }
                if indices.iter().any(|index| index.as_const().is_none()) =>
            {
                (Trigger, "variable index")
            }
            InstKind::Fence(_) | InstKind::CmpXchg { .. } | InstKind::AtomicRmw { .. } => {
                (Trigger, "atomic")
            }
            InstKind::Invoke { .. } => (Trigger, "invoke"),
            _ => return,
        };
        self.add(weight, feature);
    }

    fn call(&mut self, call: &Call) {
        let module = self.module;
        self.attributes(&call.attrs);
        let name = module.ctx.as_global(call.callee).map_or("", |callee| module.name_of(callee));
        let Some(name) = intrinsic_base(name).strip_prefix("llvm.") else { return };
        let words: Vec<&str> = name.split('.').collect();
        match words[..] {
            ["memcpy" | "memmove" | "memset", ..] => {
                self.add(Weight::Operation, words[0].to_owned());
                if call
                    .args
                    .get(3)
                    .and_then(|&flag| module.ctx.as_int(flag))
                    .is_some_and(ApInt::is_ones)
                {
                    self.trigger("volatile");
                }
            }
            // Such as `is.shared` and `is.private`, or the start and the end of a lifetime.
            ["amdgcn" | "nvvm", family, ..] | [family @ ("lifetime" | "vector"), ..] => {
                self.trigger(format!("llvm.{family}"));
            }
            _ => self.trigger(format!("llvm.{name}")),
        }
    }

    fn attributes(&mut self, Attributes { function, result, params }: &Attributes) {
        let ctx = &self.module.ctx;
        for attr in [function, result].into_iter().chain(params).flat_map(|&set| ctx[set].iter()) {
            match attr {
                Attr::Flag(AttrFlag::NoUndef) => self.add(Weight::Scaffolding, "noundef"),
                Attr::Flag(flag) => self.trigger(<&str>::from(flag)),
                Attr::Typed(kind, _) => self.trigger(<&str>::from(kind)),
                Attr::Align(_) => self.trigger("align"),
                Attr::Dereferenceable(_) | Attr::DereferenceableOrNull(_) => {
                    self.trigger("dereferenceable")
                }
                Attr::Range(_) => self.trigger("range"),
                Attr::NoFpClass(_) => self.trigger("nofpclass"),
                Attr::Memory(_) => self.trigger("memory"),
                Attr::Captures { .. } => self.trigger("nocapture"),
                Attr::Initializes(_) => self.trigger("initializes"),
                Attr::String { key: name, .. } | Attr::Other { name, .. } => {
                    self.trigger(ctx[*name].to_owned())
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
            ConstKind::Undef | ConstKind::Poison => self.add(Weight::Scaffolding, "undef"),
            ConstKind::Expr(expr) => self.operation(&expr.kind, *ty, expr.flags),
            _ => kind.for_each_operand(|part| self.constant(part)),
        }
    }

    fn ty(&mut self, ty: TypeId) {
        let ctx = &self.module.ctx;
        if ctx.lanes(ty).is_some() {
            self.trigger("vector");
        }
        match ctx[ctx.scalar_of(ty)] {
            Type::Int(width) if width != 1 && width % 8 != 0 => {
                self.add(Weight::Scaffolding, "odd width")
            }
            Type::Float(_) => self.trigger("float"),
            _ => {}
        }
    }

    /// A type in memory, where its padding matters. An access may have an odd number of bytes only
    /// to cover what it must, but an `object` need not.
    fn stored_ty(&mut self, ty: TypeId, object: bool) {
        let ctx = &self.module.ctx;
        match ctx[ty] {
            Type::Int(width) if width % 8 != 0 => self.trigger("part of a byte"),
            Type::Int(width) if object && !width.is_power_of_two() => {
                self.trigger("padded integer")
            }
            Type::Ptr(_) if object => self.trigger("stored pointer"),
            Type::Vector { element, .. } | Type::Array { element, .. } => {
                self.stored_ty(element, object)
            }
            _ => {
                let fields = ctx.struct_body(ty).into_iter().flat_map(|body| &body.fields);
                fields.for_each(|&field| self.stored_ty(field, object));
            }
        }
        self.ty(ty);
    }
}
