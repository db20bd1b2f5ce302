//! Hashes of what code means, which can be compared between modules.
//!
//! They are blind to the names of values, blocks and types, to the order of attributes, to debug
//! information, and to the several spellings of one constant or attribute. The names of globals count.

use std::{
    hash::{BuildHasher, Hash, Hasher},
    mem::discriminant,
};

use rustc_hash::{FxBuildHasher, FxHasher};

use super::*;

/// How deep metadata is followed. That covers `!range`, `!tbaa` and scopes, and cuts cycles.
const METADATA_DEPTH: u32 = 4;

impl Module {
    /// A hash of the datalayout, the triple and every global. It is not stable between releases of
    /// this crate.
    pub fn fingerprint(&self) -> u64 {
        let mut prints = Fingerprints::new(self);
        let globals = self.live_globals().map(|(id, _)| (self.name_of(id), prints.global(id)));
        let triple = self.triple.map(|triple| &self.ctx[triple]);
        hash((self.ctx.layout().as_str(), triple, globals.collect::<Vec<_>>()))
    }
}

fn hash(value: impl Hash) -> u64 {
    FxBuildHasher.hash_one(value)
}

/// Hashes the globals of one module, remembering its types and constants.
pub(super) struct Fingerprints<'m> {
    module: &'m Module,
    /// Zero stands for not yet known.
    types: SecondaryMap<TypeId, u64>,
    constants: SecondaryMap<ConstId, u64>,
    /// Positions in the function being hashed.
    insts: SecondaryMap<InstId, u32>,
    blocks: SecondaryMap<BlockId, u32>,
}

impl<'m> Fingerprints<'m> {
    pub(super) fn new(module: &'m Module) -> Self {
        let (types, constants) = (SecondaryMap::new(), SecondaryMap::new());
        Self { module, types, constants, insts: SecondaryMap::new(), blocks: SecondaryMap::new() }
    }

    /// One global without its name, and without the contents of those that it refers to.
    pub(super) fn global(&mut self, id: GlobalId) -> u64 {
        let global = &self.module.globals[id];
        let state = &mut FxHasher::default();
        (self.ty(global.value_ty), global.space, global.linkage).hash(state);
        (global.unnamed_addr, global.align, discriminant(&global.kind)).hash(state);
        self.attachments(&global.metadata).hash(state);
        match &global.kind {
            GlobalKind::Variable(variable) => {
                let initializer = variable.initializer.map(|value| self.constant(value));
                (initializer, variable.constant, variable.externally_initialized).hash(state);
            }
            // LLVM's reader gives each intrinsic its own attributes, whatever was written.
            GlobalKind::Function(_) if self.module.name_of(id).starts_with("llvm.") => {}
            GlobalKind::Function(function) => {
                (self.attributes(&function.attrs), self.text(function.convention)).hash(state);
                function.personality.map(|personality| self.constant(personality)).hash(state);
                self.body(&self.module.bodies[id], state);
            }
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => {
                self.constant(*target).hash(state)
            }
            GlobalKind::Erased => {}
        }
        state.finish()
    }

    fn body(&mut self, body: &Body, state: &mut FxHasher) {
        let module = self.module;
        let code = || body.placed().filter(|&(_, inst)| !module.is_debug_info(&body[inst]));
        (0..).zip(&body.order).for_each(|(position, &block)| self.blocks[block] = position);
        (0..).zip(code()).for_each(|(position, (_, inst))| self.insts[inst] = position);
        for (_, inst) in code() {
            let inst = &body[inst];
            (self.ty(inst.ty), inst.flags, self.attachments(&inst.metadata)).hash(state);
            self.operation(&inst.kind, state);
            inst.kind.for_each_operand(|value| {
                if let Value::Metadata(operand) = value
                    && let MdOperand::Global(metadata) = body.metadata_operands[operand]
                {
                    self.metadata(metadata, METADATA_DEPTH).hash(state);
                }
            });
        }
    }

    fn operation(&mut self, kind: &InstKind, state: &mut FxHasher) {
        discriminant(kind).hash(state);
        match kind {
            InstKind::Binary { op, .. } => op.hash(state),
            InstKind::Cast { op, .. } => op.hash(state),
            InstKind::ICmp { predicate, .. } => predicate.hash(state),
            InstKind::FCmp { predicate, .. } => predicate.hash(state),
            InstKind::Phi(incoming) => {
                incoming.iter().for_each(|edge| self.blocks[edge.1].hash(state))
            }
            InstKind::ShuffleVector { mask, .. } => mask.hash(state),
            InstKind::ExtractValue { path, .. } | InstKind::InsertValue { path, .. } => {
                path.hash(state)
            }
            InstKind::Alloca { allocated, align, usage, .. } => {
                (self.ty(*allocated), align, usage).hash(state);
            }
            InstKind::Load { access, .. } | InstKind::Store { access, .. } => {
                self.access(*access).hash(state);
            }
            InstKind::Gep { source, .. } => self.ty(*source).hash(state),
            InstKind::Fence(atomic) => (atomic.ordering, self.text(atomic.scope)).hash(state),
            InstKind::CmpXchg { access, failure, weak, .. } => {
                (self.access(*access), failure, weak).hash(state);
            }
            InstKind::AtomicRmw { op, access, .. } => (op, self.access(*access)).hash(state),
            InstKind::LandingPad { cleanup, .. } => cleanup.hash(state),
            InstKind::Switch { cases, .. } => {
                cases.iter().for_each(|case| self.constant(case.0).hash(state));
            }
            _ => {}
        }
        if let Some(call) = kind.as_call() {
            (self.ty(call.signature), self.attributes(&call.attrs)).hash(state);
            (self.text(call.convention), call.tail).hash(state);
            for bundle in &call.bundles {
                (&self.module.ctx[bundle.tag], bundle.args.len()).hash(state);
            }
        }
        kind.for_each_successor(|block| self.blocks[block].hash(state));
        kind.for_each_operand(|value| match value {
            Value::Param(index) => (0u8, index).hash(state),
            Value::Inst(inst) => (1u8, self.insts[inst]).hash(state),
            Value::Const(constant) => self.constant(constant).hash(state),
            Value::Metadata(_) => 2u8.hash(state),
        });
    }

    fn text(&self, symbol: Option<Symbol>) -> Option<&'m str> {
        symbol.map(|symbol| &self.module.ctx[symbol])
    }

    fn access(&self, Access { align, volatile, atomic }: Access) -> u64 {
        hash((align, volatile, atomic.map(|atomic| (atomic.ordering, self.text(atomic.scope)))))
    }

    fn ty(&mut self, ty: TypeId) -> u64 {
        if self.types[ty] == 0 {
            let ctx = &self.module.ctx;
            let mut all =
                |types: &[TypeId]| types.iter().fold(1, |sum, &ty| hash((sum, self.ty(ty))));
            self.types[ty] = match (&ctx[ty], ctx.struct_body(ty)) {
                (_, Some(body)) => hash(("struct", body.packed, all(&body.fields))),
                (Type::Named(_), None) => hash("opaque"),
                (Type::Vector { len, element, scalable }, _) => {
                    hash(("vector", len, scalable, all(&[*element])))
                }
                (Type::Array { len, element }, _) => hash(("array", len, all(&[*element]))),
                (Type::Function(Signature { result, params, variadic }), _) => {
                    hash(("function", all(&[*result]), all(params), variadic))
                }
                (Type::Target { name, types, ints }, _) => hash((&ctx[*name], all(types), ints)),
                (scalar, _) => hash(("scalar", scalar)),
            };
        }
        self.types[ty]
    }

    fn constant(&mut self, id: ConstId) -> u64 {
        let id = self.without_zero_offsets(id);
        if self.constants[id] == 0 {
            let (module, ty) = (self.module, self.module.ctx[id].ty);
            let state = &mut FxHasher::default();
            self.ty(ty).hash(state);
            match (self.filler(id), &module.ctx[id].kind) {
                (Some(filler), _) => filler.hash(state),
                (_, ConstKind::Splat(lane)) => self.constant(*lane).hash(state),
                (_, ConstKind::Aggregate(members)) if members.iter().all(|&m| m == members[0]) => {
                    self.constant(members[0]).hash(state);
                }
                (_, ConstKind::Aggregate(members)) if self.is_string(members) => {
                    let byte =
                        |&member| module.ctx.as_int(member).map_or(0, |int| int.word(0) as u8);
                    members.iter().map(byte).collect::<Vec<_>>().hash(state);
                }
                (_, ConstKind::Bytes(bytes)) => bytes.hash(state),
                (_, ConstKind::Aggregate(members) | ConstKind::PtrAuth(members)) => {
                    members.iter().for_each(|&member| self.constant(member).hash(state));
                }
                (_, ConstKind::Expr(expr)) => {
                    (expr.flags, expr.in_range).hash(state);
                    self.operation(&expr.kind, state);
                }
                (_, ConstKind::Asm(asm)) => {
                    (&module.ctx[asm.text], &module.ctx[asm.constraints], asm.side_effect)
                        .hash(state);
                }
                (_, ConstKind::BlockAddress { function, block }) => {
                    let position = module.bodies[*function].order.iter().position(|b| b == block);
                    (self.identity(*function), position).hash(state);
                }
                (
                    _,
                    kind @ (ConstKind::Global(g)
                    | ConstKind::DsoLocalEquivalent(g)
                    | ConstKind::NoCfi(g)),
                ) => {
                    (discriminant(kind), self.identity(*g)).hash(state);
                }
                (_, scalar) => scalar.hash(state),
            }
            self.constants[id] = state.finish();
        }
        self.constants[id]
    }

    fn without_zero_offsets(&self, id: ConstId) -> ConstId {
        let ctx = &self.module.ctx;
        if let ConstKind::Expr(expr) = &ctx[id].kind
            && let InstKind::Gep { base: Value::Const(base), indices, .. } = &expr.kind
            && indices.iter().all(|&index| ctx.as_int(index).is_some_and(ApInt::is_zero))
            && ctx.as_global(*base).is_some()
            && expr.in_range.is_none()
        {
            return *base;
        }
        id
    }

    /// `Zero`, `Undef` or `Poison`, if that fills the whole constant.
    fn filler(&self, id: ConstId) -> Option<ConstKind> {
        match &self.module.ctx[id].kind {
            ConstKind::Null | ConstKind::Zero => Some(ConstKind::Zero),
            ConstKind::Int(bits) | ConstKind::Float(bits) => {
                bits.is_zero().then_some(ConstKind::Zero)
            }
            ConstKind::Bytes(bytes) => {
                bytes.iter().all(|&byte| byte == 0).then_some(ConstKind::Zero)
            }
            kind @ (ConstKind::Undef | ConstKind::Poison) => Some(kind.clone()),
            ConstKind::Splat(lane) => self.filler(*lane),
            ConstKind::Expr(expr) => match expr.kind {
                InstKind::Cast { op: CastOp::IntToPtr, value } => {
                    self.filler(value.as_const()?).filter(|filler| *filler == ConstKind::Zero)
                }
                _ => None,
            },
            ConstKind::Aggregate(members) => {
                let mut fillers = members.iter().map(|&member| self.filler(member));
                let first = fillers.next().unwrap_or(Some(ConstKind::Zero))?;
                fillers.all(|filler| filler.as_ref() == Some(&first)).then_some(first)
            }
            _ => None,
        }
    }

    fn is_string(&self, members: &[ConstId]) -> bool {
        members
            .iter()
            .all(|&member| self.module.ctx.as_int(member).is_some_and(|int| int.width() == 8))
    }

    /// The name of a global, or its position if it has none.
    fn identity(&self, global: GlobalId) -> u64 {
        self.text(self.module.globals[global].name).map_or(global.index() as u64, hash)
    }

    fn attributes(&mut self, Attributes { function, result, params }: &Attributes) -> u64 {
        let sets = (0u32..).zip([function, result].into_iter().chain(params));
        let effects = self.module.ctx[*function].iter().filter_map(MemoryEffects::allowed_by);
        let mut sum = hash(effects.reduce(MemoryEffects::intersection));
        for (position, &set) in sets {
            for attr in self.module.ctx[set].iter() {
                let attr = match attr {
                    _ if position == 0 && MemoryEffects::allowed_by(attr).is_some() => continue,
                    Attr::Flag(AttrFlag::NoCapture) => {
                        hash(Attr::Captures { other: Captures::empty(), result: Captures::empty() })
                    }
                    Attr::Typed(kind, ty) => hash((kind, self.ty(*ty))),
                    Attr::String { key: name, value: text } | Attr::Other { name, args: text } => {
                        hash((&self.module.ctx[*name], self.text(*text).unwrap_or("")))
                    }
                    plain => hash(plain),
                };
                sum = sum.wrapping_add(mix(hash((position, attr))));
            }
        }
        sum
    }

    fn attachments(&mut self, attachments: &[Attachment]) -> u64 {
        attachments.iter().fold(0, |sum, attachment| match &self.module.ctx[attachment.kind] {
            "dbg" | "DIAssignID" => sum,
            kind => {
                let node = self.metadata(Metadata::Node(attachment.node), METADATA_DEPTH);
                sum.wrapping_add(mix(hash((kind, node))))
            }
        })
    }

    fn metadata(&mut self, metadata: Metadata, depth: u32) -> u64 {
        match metadata {
            Metadata::String(text) => hash(&self.module.ctx[text]),
            Metadata::Const(constant) => self.constant(constant),
            Metadata::Node(node) if depth > 0 => {
                let operands = self.module.metadata[node].operands();
                operands.iter().fold(1, |sum, &op| hash((sum, self.metadata(op, depth - 1))))
            }
            Metadata::Node(_) | Metadata::Null => 0,
        }
    }
}

/// The hash is nearly linear, so a plain sum of hashes would not notice two terms trading parts.
fn mix(hash: u64) -> u64 {
    let product = u128::from(hash) * u128::from(hash ^ 0x9e37_79b9_7f4a_7c15);
    (product >> 64) as u64 ^ product as u64
}

impl Module {
    /// Whether `inst` is a debug record or a call of an `llvm.dbg.*` intrinsic.
    pub fn is_debug_info(&self, inst: &Inst) -> bool {
        match &inst.kind {
            InstKind::DebugRecord { .. } => true,
            InstKind::Call(call) => self
                .ctx
                .as_global(call.callee)
                .is_some_and(|f| self.name_of(f).starts_with("llvm.dbg.")),
            _ => false,
        }
    }
}
