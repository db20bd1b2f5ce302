//! What is being reduced, and the order in which one program is smaller than another.

use miscomp_core::ir::*;
use miscomp_interp::{Contents, Input, Scalar};

/// A verified module, with the run that shows its failure if it takes a run to show it.
#[derive(Clone, Debug)]
pub(super) struct Program {
    pub module: Module,
    pub entry: Option<GlobalId>,
    pub input: Input,
}

/// Only a candidate of lower cost is tried, so every reduction ends. The weights also decide which
/// of two equivalent spellings survives, which makes cases of one bug look alike.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub(crate) struct Cost {
    pub instructions: usize,
    /// The operations that a reader would take for part of the bug, where plainer ones might do.
    oddities: u64,
    /// Everything else that a reader has to take in.
    clutter: u64,
    /// The sum of all numbers.
    magnitude: u128,
    input: (u64, u128),
}

impl Program {
    /// The same program without what its arenas no longer use.
    pub fn compacted(&self) -> Self {
        let live: Vec<GlobalId> = self.module.live_globals().map(|(id, _)| id).collect();
        let entry = live.iter().position(|&id| Some(id) == self.entry).map(GlobalId::new);
        Self { module: self.module.extract(&live), entry, input: self.input.clone() }
    }

    pub fn cost(&self) -> Cost {
        Cost { input: input_cost(&self.input), ..Cost::of(&self.module) }
    }
}

impl Cost {
    pub fn of(module: &Module) -> Self {
        let mut scale = Scale { module, cost: Self::default() };
        let header = module.named_metadata.len() + module.asm.len() + module.comdats.len();
        scale.cost.clutter += header as u64;
        module.live_globals().for_each(|(id, global)| scale.global(global, &module.bodies[id]));
        scale.cost
    }
}

struct Scale<'a> {
    module: &'a Module,
    cost: Cost,
}

impl Scale<'_> {
    fn global(&mut self, global: &Global, body: &Body) {
        let marks = [
            global.linkage != Linkage::External,
            global.unnamed_addr.is_some(),
            global.linking != Linking::default(),
        ];
        self.cost.clutter += 16 + count(marks) + global.metadata.len() as u64;
        self.number(global.align.map_or(0, Align::bytes));
        self.ty(global.value_ty);
        match &global.kind {
            GlobalKind::Variable(variable) => {
                let marks = [variable.constant, variable.externally_initialized];
                self.cost.clutter += count(marks) + self.module.ctx[variable.attrs].len() as u64;
                variable.initializer.into_iter().for_each(|value| self.constant(value));
            }
            GlobalKind::Function(Function { attrs, convention, gc, personality, .. }) => {
                self.attributes(attrs);
                self.cost.clutter += count([convention.is_some(), gc.is_some()]);
                personality.iter().for_each(|&value| self.constant(value));
                self.cost.clutter += 4 * body.order.len() as u64;
                body.placed().for_each(|(_, inst)| self.inst(&body[inst]));
            }
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => self.constant(*target),
            GlobalKind::Erased => {}
        }
    }

    fn inst(&mut self, inst: &Inst) {
        self.cost.instructions += 1;
        self.cost.clutter += u64::from(inst.flags.bits().count_ones()) + inst.metadata.len() as u64;
        self.cost.oddities += oddity(self.module, &inst.kind);
        self.ty(inst.ty);
        self.operation(&inst.kind);
    }

    fn operation(&mut self, kind: &InstKind) {
        kind.for_each_successor(|_| self.cost.clutter += 4);
        kind.for_each_operand(|operand| match operand {
            Value::Const(constant) => self.constant(constant),
            Value::Param(_) | Value::Metadata(_) => self.cost.clutter += 12,
            Value::Inst(_) => self.cost.clutter += 13,
        });
        match kind {
            InstKind::Alloca { allocated, align, .. } => {
                self.ty(*allocated);
                self.number(align.bytes());
            }
            // A byte offset may be as large as it likes: it frees the type to shrink.
            InstKind::Gep { source, .. } => {
                self.cost.clutter += if *source == TypeId::I8 { 0 } else { 16 };
                self.ty(*source);
            }
            InstKind::Load { access, .. }
            | InstKind::Store { access, .. }
            | InstKind::CmpXchg { access, .. }
            | InstKind::AtomicRmw { access, .. } => {
                self.cost.clutter += count([access.volatile, access.atomic.is_some()]);
                self.number(access.align.bytes());
            }
            InstKind::Binary { op, .. } => self.cost.clutter += count([*op != BinaryOp::Add]),
            InstKind::ICmp { predicate, .. } => {
                self.cost.clutter += count([*predicate != IntPredicate::Eq]);
            }
            InstKind::Switch { .. } => self.cost.clutter += 16,
            _ => {}
        }
        if let Some(call) = kind.as_call() {
            self.attributes(&call.attrs);
            self.cost.clutter += count([call.convention.is_some(), call.tail.is_some()]);
            self.cost.clutter += 8 + call.bundles.len() as u64;
        }
    }

    fn attributes(&mut self, Attributes { function, result, params }: &Attributes) {
        for &set in [function, result].into_iter().chain(params) {
            self.cost.clutter += self.module.ctx[set].len() as u64;
        }
    }

    fn ty(&mut self, ty: TypeId) {
        let ctx = &self.module.ctx;
        self.cost.clutter += match &ctx[ty] {
            Type::Void => 0,
            Type::Int(8) => 1,
            Type::Int(32) => 2,
            Type::Int(16) => 3,
            Type::Int(1 | 64) => 4,
            Type::Int(width) => {
                self.number(*width);
                5
            }
            Type::Ptr(space) => 5 + count([space.0 != 0]),
            Type::Float(kind) => 6 + count([*kind != FloatKind::Float]),
            Type::Vector { len, element, .. } => {
                self.number(*len);
                self.ty(*element);
                8
            }
            Type::Array { len, element } => {
                self.number(*len);
                self.ty(*element);
                4
            }
            Type::Struct(_) | Type::Named(_) => {
                let body = ctx.struct_body(ty);
                body.iter().flat_map(|body| &body.fields).for_each(|&field| self.ty(field));
                let is_named = matches!(ctx[ty], Type::Named(_));
                6 + count([is_named, body.is_some_and(|body| body.packed)])
            }
            Type::Function(Signature { result, params, variadic }) => {
                params.iter().chain([result]).for_each(|&ty| self.ty(ty));
                2 * params.len() as u64 + count([*variadic])
            }
            _ => 8,
        };
    }

    fn constant(&mut self, constant: ConstId) {
        let Const { ty, kind } = &self.module.ctx[constant];
        self.ty(*ty);
        match kind {
            ConstKind::Int(bits) | ConstKind::Float(bits) => self.number(magnitude(bits)),
            ConstKind::Null | ConstKind::Zero | ConstKind::NoneToken => {}
            ConstKind::Bytes(bytes) => self.cost.clutter += 1 + bytes.len() as u64,
            // Dearer than a parameter, so that a case needs them only if the bug does.
            ConstKind::Undef | ConstKind::Poison => self.cost.clutter += 24,
            ConstKind::Expr(expr) => {
                self.cost.clutter += 8 + u64::from(expr.flags.bits().count_ones());
                self.operation(&expr.kind);
            }
            ConstKind::Global(_) => self.cost.clutter += 8,
            _ => {
                self.cost.clutter += 1;
                kind.for_each_operand(|member| self.constant(member));
            }
        }
    }

    fn number(&mut self, number: impl Into<u128>) {
        self.cost.magnitude += number.into();
    }
}

/// Zero for the operations that any case may be built from.
pub(super) fn oddity(module: &Module, kind: &InstKind) -> u64 {
    match kind {
        InstKind::Call(call) => {
            let name = module.ctx.as_global(call.callee).map_or("", |id| module.name_of(id));
            count([name.starts_with("llvm."), name.starts_with("llvm.memmove")])
        }
        InstKind::Binary { op, .. } => count([!matches!(op, BinaryOp::Add | BinaryOp::FAdd)]),
        InstKind::Cast { .. }
        | InstKind::FNeg(_)
        | InstKind::FCmp { .. }
        | InstKind::Freeze(_)
        | InstKind::ExtractElement { .. }
        | InstKind::InsertElement { .. }
        | InstKind::ShuffleVector { .. }
        | InstKind::ExtractValue { .. }
        | InstKind::InsertValue { .. } => 1,
        _ => 0,
    }
}

fn count<const N: usize>(marks: [bool; N]) -> u64 {
    marks.into_iter().map(u64::from).sum()
}

/// Orders numbers as 0, 1, -1, 2, -2 and so on.
fn magnitude(bits: &ApInt) -> u128 {
    2 * u128::from(bits.abs().to_u64().unwrap_or(u64::MAX)) + u128::from(bits.is_negative())
}

fn input_cost(input: &Input) -> (u64, u128) {
    let buffers = input.buffers.iter().map(|buffer| &buffer.contents);
    let objects: Vec<&Contents> =
        buffers.chain(input.globals.iter().map(|global| &global.contents)).collect();
    let mut parts = count([input.world != 0, input.placement != 0, input.twice]);
    parts += input.results.len() as u64;
    let mut sum = 0;
    if let Some(launch) = input.launch {
        parts += 1;
        sum += launch.group.iter().chain(&launch.groups).map(|&n| u128::from(n)).sum::<u128>();
    }
    for Contents { bytes, cells } in &objects {
        parts += (1 + bytes.len() + cells.len()) as u64;
        sum += bytes.iter().map(|&byte| u128::from(byte)).sum::<u128>();
    }
    let cells = objects.iter().flat_map(|contents| &contents.cells).map(|cell| &cell.value);
    for scalar in input.args.iter().flatten().chain(cells).chain(&input.results) {
        match scalar {
            Scalar::Bits(bits) => sum += magnitude(bits),
            Scalar::Null => {}
            Scalar::Poison | Scalar::Undef => parts += 1,
            Scalar::Buffer { offset, .. } | Scalar::Global { offset, .. } => {
                sum += 1 + u128::from(offset.unsigned_abs());
            }
        }
    }
    (parts, sum)
}
