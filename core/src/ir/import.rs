//! Copying globals from one module to another.

use rustc_hash::{FxHashMap, FxHashSet};

use super::*;

impl Module {
    /// A compact module of `roots` and all that they reach, in their order and under their names.
    ///
    /// Block ids stay the same, and all other ids change.
    pub fn extract(&self, roots: &[GlobalId]) -> Self {
        let mut extracted = Self::default();
        extracted.ctx.set_layout(self.ctx.layout().clone());
        let mut importer = Importer::new(self, &mut extracted, "");
        importer.globals(roots);
        importer.header();
        extracted
    }

    /// `roots` and the globals that they refer to, directly or not, in the module's order.
    pub fn reached_from(&self, roots: &[GlobalId]) -> Vec<GlobalId> {
        let mut seen = FxHashSet::with_capacity_and_hasher(roots.len() + 16, Default::default());
        let mut reached = Vec::with_capacity(seen.capacity());
        reached.extend(roots.iter().copied().filter(|&root| seen.insert(root)));
        let mut next = 0;
        while let Some(&global) = reached.get(next) {
            self.for_each_reference(global, |other| {
                reached.extend(seen.insert(other).then_some(other));
            });
            next += 1;
        }
        reached.sort_unstable();
        reached
    }

    /// Visits the globals that the code, initializer or attachments of `global` name. One may come
    /// up several times.
    pub fn for_each_reference(&self, global: GlobalId, mut visit: impl FnMut(GlobalId)) {
        let mut constant = |constant: ConstId| self.ctx.for_each_global_in(constant, &mut visit);
        let (header, body) = (&self.globals[global], &self.bodies[global]);
        match &header.kind {
            GlobalKind::Variable(variable) => {
                variable.initializer.into_iter().for_each(&mut constant)
            }
            GlobalKind::Function(Function { prefix, prologue, personality, .. }) => {
                [prefix, prologue, personality].into_iter().flatten().for_each(|&c| constant(c));
            }
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => constant(*target),
            GlobalKind::Erased => {}
        }
        let mut attachments = Vec::new();
        for &block in &body.order {
            for inst in body[block].insts.iter().map(|&inst| &body[inst]) {
                inst.kind
                    .for_each_operand(|value| value.as_const().into_iter().for_each(&mut constant));
                attachments.extend(&inst.metadata);
            }
        }
        for attachment in attachments.into_iter().chain(&header.metadata) {
            for operand in self.metadata[attachment.node].operands() {
                if let Metadata::Const(operand) = operand {
                    constant(*operand);
                }
            }
        }
    }
}

/// Copies globals, types and constants from one module into another, each of them once.
pub struct Importer<'a> {
    from: &'a Module,
    into: &'a mut Module,
    suffix: &'a str,
    spaces: &'a dyn Fn(AddrSpace) -> AddrSpace,
    globals: FxHashMap<GlobalId, GlobalId>,
    types: FxHashMap<TypeId, TypeId>,
    constants: FxHashMap<ConstId, ConstId>,
    nodes: FxHashMap<MdNodeId, MdNodeId>,
    /// Nodes that have an id and no contents yet. Debug information is too deep to recurse on.
    unfilled: Vec<MdNodeId>,
}

impl<'a> Importer<'a> {
    /// `suffix` is appended to the names of definitions, variables, comdats and identified structs,
    /// so that they do not clash. Declared functions keep their names, and are shared.
    pub fn new(from: &'a Module, into: &'a mut Module, suffix: &'a str) -> Self {
        Self {
            from,
            into,
            suffix,
            spaces: &|space| space,
            globals: FxHashMap::default(),
            types: FxHashMap::default(),
            constants: FxHashMap::default(),
            nodes: FxHashMap::default(),
            unfilled: Vec::new(),
        }
    }

    /// Gives the pointers and globals that are copied other address spaces.
    pub fn renumbering(self, spaces: &'a dyn Fn(AddrSpace) -> AddrSpace) -> Self {
        Self { spaces, ..self }
    }

    /// Copies `roots` and all that they reach, and returns the copies of `roots`.
    pub fn globals(&mut self, roots: &[GlobalId]) -> Vec<GlobalId> {
        let from = self.from;
        let is_shared = |module: &Module, id: GlobalId| {
            module.globals[id].as_function().is_some() && module.bodies[id].is_declaration()
        };
        let declared: FxHashMap<Symbol, GlobalId> = (self.into.live_globals())
            .filter(|&(id, _)| is_shared(self.into, id))
            .filter_map(|(id, global)| Some((global.name?, id)))
            .collect();
        let mut fresh = from.reached_from(roots);
        fresh.retain(|&id| {
            if self.globals.contains_key(&id) {
                return false;
            }
            let name = from.globals[id].name.map(|name| {
                if is_shared(from, id) { self.symbol(name) } else { self.renamed(name) }
            });
            let existing = name.and_then(|name| declared.get(&name).copied());
            let placeholder = || Global::new(name, TypeId::VOID, GlobalKind::Erased);
            let copy = existing.unwrap_or_else(|| self.into.globals.push(placeholder()));
            self.globals.insert(id, copy);
            existing.is_none()
        });
        for id in fresh {
            let copy = self.globals[&id];
            self.into.globals[copy] = self.global(&from.globals[id], self.into.globals[copy].name);
            self.into.bodies[copy] = self.body(&from.bodies[id]);
        }
        self.fill_nodes();
        roots.iter().map(|root| self.globals[root]).collect()
    }

    /// Copies the triple, module assembly and the named metadata that concerns what was copied.
    pub fn header(&mut self) {
        let from = self.from;
        self.into.triple = from.triple.map(|triple| self.symbol(triple));
        self.into.asm = from.asm.iter().map(|&line| self.symbol(line)).collect();
        for named in &from.named_metadata {
            let mut nodes = named.nodes.clone();
            nodes.retain(|&node| from.metadata[node].operands().iter().all(|&op| self.keeps(op)));
            let nodes = nodes.into_iter().map(|node| self.node(node)).collect();
            let name = self.symbol(named.name);
            self.into.named_metadata.push(NamedMetadata { name, nodes });
        }
        self.fill_nodes();
    }

    /// The copy of a type.
    pub fn ty(&mut self, ty: TypeId) -> TypeId {
        if let Some(&copy) = self.types.get(&ty) {
            return copy;
        }
        let ctx = &self.from.ctx;
        let mut copy = ctx[ty].clone();
        match &mut copy {
            Type::Vector { element, .. } | Type::Array { element, .. } => {
                *element = self.ty(*element)
            }
            Type::Ptr(space) => *space = (self.spaces)(*space),
            Type::Struct(body) => self.all_types(&mut body.fields),
            Type::Named(Name::Text(name)) => *name = self.renamed(*name),
            Type::Named(name @ Name::Number(_)) if !self.suffix.is_empty() => {
                *name = Name::Text(self.into.ctx.symbol(&format!("{ty}{}", self.suffix)));
            }
            Type::Function(signature) => {
                signature.result = self.ty(signature.result);
                self.all_types(&mut signature.params);
            }
            Type::Target { name, types, .. } => {
                *name = self.symbol(*name);
                self.all_types(types);
            }
            _ => {}
        }
        let copy = self.into.ctx.ty(copy);
        if let (Type::Named(_), Some(body)) = (&ctx[ty], ctx.struct_body(ty)) {
            let mut body = body.clone();
            self.all_types(&mut body.fields);
            self.into.ctx.set_struct_body(copy, body);
        }
        self.types.insert(ty, copy);
        copy
    }

    /// The copy of a constant.
    ///
    /// # Panics
    /// If it names a global that was not copied.
    pub fn constant(&mut self, constant: ConstId) -> ConstId {
        if let Some(&copy) = self.constants.get(&constant) {
            return copy;
        }
        let Const { ty, mut kind } = self.from.ctx[constant].clone();
        match &mut kind {
            ConstKind::Aggregate(members) | ConstKind::PtrAuth(members) => {
                members.iter_mut().for_each(|member| *member = self.constant(*member));
            }
            ConstKind::Splat(lane) => *lane = self.constant(*lane),
            ConstKind::Global(global)
            | ConstKind::DsoLocalEquivalent(global)
            | ConstKind::NoCfi(global)
            | ConstKind::BlockAddress { function: global, .. } => *global = self.globals[global],
            ConstKind::Expr(expr) => self.operation(&mut expr.kind),
            ConstKind::Asm(asm) => {
                asm.text = self.symbol(asm.text);
                asm.constraints = self.symbol(asm.constraints);
            }
            _ => {}
        }
        let ty = self.ty(ty);
        let copy = self.into.ctx.constant(ty, kind);
        self.constants.insert(constant, copy);
        copy
    }

    fn symbol(&mut self, symbol: Symbol) -> Symbol {
        self.into.ctx.symbol(&self.from.ctx[symbol])
    }

    fn optional(&mut self, symbol: &mut Option<Symbol>) {
        *symbol = symbol.map(|symbol| self.symbol(symbol));
    }

    fn renamed(&mut self, name: Symbol) -> Symbol {
        self.into.ctx.symbol(&[&self.from.ctx[name], self.suffix].concat())
    }

    fn all_types(&mut self, types: &mut [TypeId]) {
        types.iter_mut().for_each(|ty| *ty = self.ty(*ty));
    }

    fn attr_set(&mut self, set: &mut AttrSetId) {
        let mut attrs = self.from.ctx[*set].to_vec();
        for attr in &mut attrs {
            match attr {
                Attr::Typed(_, ty) => *ty = self.ty(*ty),
                Attr::String { key: name, value: text } | Attr::Other { name, args: text } => {
                    *name = self.symbol(*name);
                    self.optional(text);
                }
                _ => {}
            }
        }
        *set = self.into.ctx.attr_set(attrs);
    }

    fn attributes(&mut self, Attributes { function, result, params }: &mut Attributes) {
        [function, result].into_iter().chain(params).for_each(|set| self.attr_set(set));
    }

    fn global(&mut self, global: &Global, name: Option<Symbol>) -> Global {
        let mut copy = Global { name, value_ty: self.ty(global.value_ty), ..global.clone() };
        copy.space = (self.spaces)(global.space);
        self.attachments(&mut copy.metadata);
        self.optional(&mut copy.linking.section);
        self.optional(&mut copy.linking.partition);
        copy.linking.other.iter_mut().for_each(|text| *text = self.symbol(*text));
        copy.linking.comdat = global.linking.comdat.map(|comdat| self.comdat(comdat));
        match &mut copy.kind {
            GlobalKind::Variable(variable) => {
                variable.initializer = variable.initializer.map(|value| self.constant(value));
                self.attr_set(&mut variable.attrs);
            }
            GlobalKind::Function(Function {
                attrs,
                convention,
                gc,
                prefix,
                prologue,
                personality,
            }) => {
                self.attributes(attrs);
                self.optional(convention);
                self.optional(gc);
                for constant in [prefix, prologue, personality].into_iter().flatten() {
                    *constant = self.constant(*constant);
                }
            }
            GlobalKind::Alias(target) | GlobalKind::IFunc(target) => {
                *target = self.constant(*target)
            }
            GlobalKind::Erased => {}
        }
        copy
    }

    fn comdat(&mut self, name: Symbol) -> Symbol {
        let copy = self.renamed(name);
        if self.into.comdats.iter().all(|&(other, _)| other != copy) {
            let kind = self.from.comdats.iter().find(|&&(other, _)| other == name);
            self.into.comdats.extend(kind.map(|&(_, kind)| (copy, kind)));
        }
        copy
    }

    /// Copies the instructions that are part of the function, and the metadata operands they use.
    fn body(&mut self, body: &Body) -> Body {
        let mut copy = Body { params: body.params.clone(), ..Body::default() };
        for param in &mut copy.params {
            param.ty = self.ty(param.ty);
            self.optional(&mut param.name);
        }
        copy.order.clone_from(&body.order);
        copy.blocks = body.blocks.keys().map(|_| Block::default()).collect();
        let mut moved = SecondaryMap::<InstId, Option<InstId>>::new();
        for &block in &body.order {
            copy[block].name = body[block].name.map(|name| self.symbol(name));
            for &inst in &body[block].insts {
                moved[inst] = Some(copy.append(block, self.inst(&body[inst])));
            }
        }
        let Body { insts, metadata_operands, .. } = &mut copy;
        let mut wrap = |this: &mut Self, operand: &mut MdOperandId| {
            let wrapped = this.metadata_operand(body, &moved, *operand);
            *operand = metadata_operands.push(wrapped);
        };
        for inst in insts.values_mut() {
            inst.kind.for_each_operand_mut(|value| match value {
                Value::Inst(inst) => {
                    *inst = moved[*inst].expect("operands are part of the function")
                }
                Value::Metadata(operand) => wrap(self, operand),
                Value::Param(_) | Value::Const(_) => {}
            });
            if let InstKind::DebugRecord { args, .. } = &mut inst.kind {
                args.iter_mut().for_each(|operand| wrap(self, operand));
            }
        }
        copy
    }

    fn metadata_operand(
        &mut self,
        body: &Body,
        moved: &SecondaryMap<InstId, Option<InstId>>,
        operand: MdOperandId,
    ) -> MdOperand {
        let mut value = |value: Value| {
            let copy = match value {
                Value::Inst(inst) => moved[inst].map(Value::Inst),
                Value::Const(c) => self.keeps(Metadata::Const(c)).then(|| self.constant(c).into()),
                Value::Param(_) | Value::Metadata(_) => Some(value),
            };
            copy.unwrap_or_else(|| {
                let ty = self.ty(body.type_of(&self.from.ctx, value));
                self.into.ctx.poison(ty).into()
            })
        };
        match &body.metadata_operands[operand] {
            MdOperand::Value(wrapped) => MdOperand::Value(value(*wrapped)),
            MdOperand::ArgList(list) => {
                MdOperand::ArgList(list.iter().copied().map(value).collect())
            }
            MdOperand::Global(metadata) => MdOperand::Global(self.metadata(*metadata)),
        }
    }

    /// Copies an instruction, leaving its references to other instructions as they are.
    fn inst(&mut self, inst: &Inst) -> Inst {
        let mut copy = Inst { ty: self.ty(inst.ty), ..inst.clone() };
        self.optional(&mut copy.name);
        self.attachments(&mut copy.metadata);
        self.operation(&mut copy.kind);
        copy
    }

    fn operation(&mut self, kind: &mut InstKind) {
        kind.for_each_operand_mut(|value| {
            if let Value::Const(constant) = value {
                *constant = self.constant(*constant);
            }
        });
        match kind {
            InstKind::Alloca { allocated: ty, .. } | InstKind::Gep { source: ty, .. } => {
                *ty = self.ty(*ty);
            }
            InstKind::Load { access, .. }
            | InstKind::Store { access, .. }
            | InstKind::CmpXchg { access, .. }
            | InstKind::AtomicRmw { access, .. } => {
                access.atomic.iter_mut().for_each(|atomic| self.optional(&mut atomic.scope));
            }
            InstKind::Fence(atomic) => self.optional(&mut atomic.scope),
            InstKind::Switch { cases, .. } => {
                cases.iter_mut().for_each(|(case, _)| *case = self.constant(*case));
            }
            _ => {}
        }
        if let Some(call) = kind.as_call_mut() {
            call.signature = self.ty(call.signature);
            self.attributes(&mut call.attrs);
            self.optional(&mut call.convention);
            call.bundles.iter_mut().for_each(|bundle| bundle.tag = self.symbol(bundle.tag));
        }
    }

    fn attachments(&mut self, attachments: &mut Attachments) {
        for Attachment { kind, node } in attachments {
            (*kind, *node) = (self.symbol(*kind), self.node(*node));
        }
    }

    /// Whether every global that `metadata` names directly was copied.
    fn keeps(&self, metadata: Metadata) -> bool {
        let mut kept = true;
        if let Metadata::Const(constant) = metadata {
            let mut check = |global| kept &= self.globals.contains_key(&global);
            self.from.ctx.for_each_global_in(constant, &mut check);
        }
        kept
    }

    fn metadata(&mut self, metadata: Metadata) -> Metadata {
        match metadata {
            Metadata::String(text) => Metadata::String(self.symbol(text)),
            Metadata::Node(node) => Metadata::Node(self.node(node)),
            Metadata::Const(c) if self.keeps(metadata) => Metadata::Const(self.constant(c)),
            Metadata::Const(_) | Metadata::Null => Metadata::Null,
        }
    }

    fn node(&mut self, node: MdNodeId) -> MdNodeId {
        *self.nodes.entry(node).or_insert_with(|| {
            self.unfilled.push(node);
            self.into.metadata.push(MdNode::tuple([]))
        })
    }

    fn fill_nodes(&mut self) {
        while let Some(node) = self.unfilled.pop() {
            let mut copy = self.from.metadata[node].clone();
            match &mut copy.kind {
                MdKind::Tuple(operands) => {
                    operands.iter_mut().for_each(|op| *op = self.metadata(*op))
                }
                MdKind::Specialized { name, pieces } => {
                    *name = self.symbol(*name);
                    for piece in pieces {
                        if let MdPiece::Reference(operand) = piece {
                            *operand = self.metadata(*operand);
                        }
                    }
                }
            }
            self.into.metadata[self.nodes[&node]] = copy;
        }
    }
}
