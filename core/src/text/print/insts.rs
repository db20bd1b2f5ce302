use super::{attrs::Trailing, *};
use crate::text::dialect;

/// `label %name`.
struct Target(BlockId);

impl Piece for Target {
    #[inline]
    fn write(self, printer: &mut Printer) {
        put!(printer, "label ", self.0);
    }
}

fn targets(blocks: &[BlockId]) -> impl Piece {
    ("[", List(blocks.iter().copied().map(Target)), "]")
}

fn operands(values: &[Value]) -> impl Piece {
    List(values.iter().copied().map(Typed))
}

fn unwind_to(block: Option<BlockId>) -> impl Piece {
    (" unwind ", block.map(Target), block.is_none().then_some("to caller"))
}

/// `, align N`.
impl Piece for Align {
    #[inline]
    fn write(self, printer: &mut Printer) {
        put!(printer, ", align ", self.bytes());
    }
}

impl Piece for Atomic {
    fn write(self, printer: &mut Printer) {
        let scope = self.scope.map(|scope| (" syncscope(", Quoted(scope), ")"));
        put!(printer, scope, " ", word(self.ordering));
    }
}

impl Piece for InstId {
    fn write(self, p: &mut Printer) {
        let inst = &p.body()[self];
        if inst.ty != TypeId::VOID {
            put!(p, "%", p.labels.locals.insts[self.index()], " = ");
        }
        p.operation(self, inst);
        for attachment in &inst.metadata {
            let is_too_new = p.release < dialect::VECTOR_RANGES
                && p.ctx.lanes(inst.ty).is_some()
                && p.ctx[attachment.kind] == *"range";
            put!(p, (!is_too_new).then_some((", ", attachment)));
        }
    }
}

impl Printer<'_> {
    #[inline]
    fn operation(&mut self, id: InstId, inst: &Inst) {
        use InstKind::*;
        let (p, ty) = (self, inst.ty);
        let volatile = |access: Access| access.volatile.then_some("volatile ");
        let atomic = |access: Access| access.atomic.map(|_| "atomic ");
        match inst.kind {
            Binary { lhs, rhs, .. } | ICmp { lhs, rhs, .. } | FCmp { lhs, rhs, .. } => {
                p.opcode(&inst.kind, inst.flags);
                put!(p, Typed(lhs), ", ", rhs);
            }
            FNeg(_)
            | Cast { .. }
            | Select { .. }
            | Freeze(_)
            | ExtractElement { .. }
            | InsertElement { .. }
            | ShuffleVector { .. }
            | ExtractValue { .. }
            | InsertValue { .. }
            | Gep { .. } => {
                p.opcode(&inst.kind, inst.flags);
                p.typed_operands(&inst.kind, ty);
            }
            Phi(ref incoming) => {
                p.opcode(&inst.kind, inst.flags);
                put!(p, ty, " ");
                p.list(incoming, |p, &(value, block)| put!(p, "[ ", value, ", ", block, " ]"));
            }
            Alloca { allocated, count, align, usage } => {
                let usage = match usage {
                    AllocaUsage::Plain => None,
                    AllocaUsage::InAlloca => Some("inalloca "),
                    AllocaUsage::SwiftError => Some("swifterror "),
                };
                let space = p.ctx.space_of(ty).filter(|space| space.0 != 0);
                put!(
                    p,
                    "alloca ",
                    usage,
                    allocated,
                    count.map(|count| (", ", Typed(count))),
                    p.stated(id, align)
                );
                put!(p, space.map(|space| (",", space)));
            }
            Load { ptr, access } => {
                put!(p, "load ", atomic(access), volatile(access), ty, ", ", Typed(ptr));
                put!(p, access.atomic, p.stated(id, access.align));
            }
            Store { value, ptr, access } => {
                put!(p, "store ", atomic(access), volatile(access), Typed(value), ", ", Typed(ptr));
                put!(p, access.atomic, p.stated(id, access.align));
            }
            Fence(atomic) => put!(p, "fence", atomic),
            CmpXchg { ptr, expected, new, access, failure, weak } => {
                put!(
                    p,
                    "cmpxchg ",
                    weak.then_some("weak "),
                    volatile(access),
                    operands(&[ptr, expected, new])
                );
                put!(p, access.atomic, " ", word(failure), p.stated(id, access.align));
            }
            AtomicRmw { op, ptr, value, access } => {
                put!(p, "atomicrmw ", volatile(access), word(op), " ", operands(&[ptr, value]));
                put!(p, access.atomic, p.stated(id, access.align));
            }
            Call(ref call) => {
                put!(p, call.tail.map(|tail| (word(tail), " ")), "call");
                p.flags(&inst.kind, inst.flags);
                p.call(call);
            }
            Invoke { ref call, normal, unwind } => {
                put!(p, "invoke");
                p.call(call);
                put!(p, " to ", Target(normal), " unwind ", Target(unwind));
            }
            CallBr { ref call, normal, ref indirect } => {
                put!(p, "callbr");
                p.call(call);
                put!(p, " to ", Target(normal), " ", targets(indirect));
            }
            VaArg(list) => put!(p, "va_arg ", Typed(list), ", ", ty),
            LandingPad { cleanup, ref clauses } => {
                put!(p, "landingpad ", ty, cleanup.then_some(" cleanup"));
                for &clause in clauses {
                    let filters =
                        matches!(p.ctx[p.body().type_of(p.ctx, clause)], Type::Array { .. });
                    put!(p, if filters { " filter " } else { " catch " }, Typed(clause));
                }
            }
            CatchPad { parent, ref args } => {
                put!(p, "catchpad within ", parent, " [", operands(args), "]")
            }
            CleanupPad { parent, ref args } => {
                put!(p, "cleanuppad within ", parent, " [", operands(args), "]")
            }
            DebugRecord { kind, ref args } => {
                put!(p, "#dbg_", word(kind), "(", List(args.iter().copied()), ")")
            }
            Ret(None) => put!(p, "ret void"),
            Ret(Some(value)) => put!(p, "ret ", Typed(value)),
            Br(target) => put!(p, "br ", Target(target)),
            CondBr { condition, if_true, if_false } => {
                put!(p, "br ", Typed(condition), ", ", Target(if_true), ", ", Target(if_false));
            }
            Switch { value, default, ref cases } => {
                put!(p, "switch ", Typed(value), ", ", Target(default), " [\n");
                cases
                    .iter()
                    .for_each(|&(case, to)| put!(p, "    ", Typed(case), ", ", Target(to), "\n"));
                put!(p, "  ]");
            }
            IndirectBr { address, targets: ref to } => {
                put!(p, "indirectbr ", Typed(address), ", ", targets(to))
            }
            Resume(value) => put!(p, "resume ", Typed(value)),
            CatchSwitch { parent, ref handlers, unwind } => {
                put!(p, "catchswitch within ", parent, " ", targets(handlers), unwind_to(unwind));
            }
            CatchRet { pad, target } => put!(p, "catchret from ", pad, " to ", Target(target)),
            CleanupRet { pad, unwind } => put!(p, "cleanupret from ", pad, unwind_to(unwind)),
            Unreachable => put!(p, "unreachable"),
        }
    }

    /// The alignment of an instruction, unless it was left open and still is.
    #[inline]
    fn stated(&self, inst: InstId, align: Align) -> Option<Align> {
        let (ctx, body) = (self.ctx, self.body());
        let is_open = body.omitted_aligns.binary_search(&inst).is_ok()
            && ctx.layout().as_str().is_empty()
            && align == dialect::default_alignment(ctx, body, inst);
        (!is_open).then_some(align)
    }

    /// The opcode, flags and predicate of an operation on values, and a space.
    pub(super) fn opcode(&mut self, kind: &InstKind, flags: Flags) {
        use InstKind::*;
        let (opcode, predicate) = match *kind {
            Binary { op, .. } => (word(op), None),
            Cast { op, .. } => (word(op), None),
            ICmp { predicate, .. } => ("icmp", Some(word(predicate))),
            FCmp { predicate, .. } => ("fcmp", Some(word(predicate))),
            Gep { .. } => ("getelementptr", None),
            Select { .. } => ("select", None),
            Phi(_) => ("phi", None),
            FNeg(_) => ("fneg", None),
            Freeze(_) => ("freeze", None),
            ExtractElement { .. } => ("extractelement", None),
            InsertElement { .. } => ("insertelement", None),
            ShuffleVector { .. } => ("shufflevector", None),
            ExtractValue { .. } => ("extractvalue", None),
            InsertValue { .. } => ("insertvalue", None),
            _ => ("<no constant expression>", None),
        };
        put!(self, opcode);
        self.flags(kind, flags);
        put!(self, " ", predicate.map(|predicate| (predicate, " ")));
    }

    #[inline]
    fn flags(&mut self, kind: &InstKind, flags: Flags) {
        if flags.is_empty() {
            return;
        }
        let mut rest = flags & dialect::flags_in(kind, self.release);
        for &(spelling, flag) in dialect::FLAG_SPELLINGS {
            if rest.contains(flag) {
                put!(self, " ", spelling);
                rest.remove(flag);
            }
        }
    }

    /// The operands, each with its type, and whatever else stands among them.
    pub(super) fn typed_operands(&mut self, kind: &InstKind, result: TypeId) {
        if let InstKind::Gep { source, .. } = *kind {
            put!(self, source, ", ");
        }
        let mut first = true;
        kind.for_each_operand(|operand| {
            put!(self, (!std::mem::take(&mut first)).then_some(", "), Typed(operand))
        });
        match kind {
            InstKind::Cast { .. } => put!(self, " to ", result),
            InstKind::ExtractValue { path, .. } | InstKind::InsertValue { path, .. } => {
                path.iter().for_each(|&index| put!(self, ", ", index));
            }
            InstKind::ShuffleVector { mask, .. } => self.shuffle_mask(mask, result),
            _ => {}
        }
    }

    fn shuffle_mask(&mut self, mask: &[Option<u32>], result: TypeId) {
        let scalable = matches!(self.ctx[result], Type::Vector { scalable: true, .. });
        let unused = if self.release >= dialect::POISON_SHUFFLE_MASKS { "poison" } else { "undef" };
        put!(self, ", <", scalable.then_some("vscale x "), mask.len(), " x i32> ");
        if mask.iter().all(|&lane| lane == Some(0)) {
            put!(self, "zeroinitializer");
        } else if mask.iter().all(Option::is_none) {
            put!(self, unused);
        } else {
            let lanes = mask.iter().map(|&lane| ("i32 ", lane, lane.is_none().then_some(unused)));
            put!(self, "<", List(lanes), ">");
        }
    }

    /// What follows the keyword of a call.
    fn call(&mut self, call: &Call) {
        let (ctx, body) = (self.ctx, self.body());
        let Some(signature) = ctx.signature(call.signature) else { return };
        let space =
            ctx.space_of(body.type_of(ctx, call.callee)).and_then(|space| self.code_space(space));
        put!(self, call.convention.map(|convention| (" ", convention)), call.attrs.result, space);
        put!(
            self,
            " ",
            if signature.variadic { call.signature } else { signature.result },
            " ",
            call.callee,
            "("
        );
        self.list(call.args.iter().enumerate(), |printer, (index, &arg)| {
            put!(printer, body.type_of(ctx, arg), call.attrs.param(index), " ", arg);
        });
        let caller = || ctx.signature(self.module.globals[self.function?.0].value_ty);
        let forwards =
            call.tail == Some(TailKind::MustTail) && caller().is_some_and(|caller| caller.variadic);
        put!(self, types::close_params(forwards, call.args.len()), Trailing(call.attrs.function));
        if !call.bundles.is_empty() {
            let bundles = call
                .bundles
                .iter()
                .map(|bundle| (Quoted(bundle.tag), ("(", operands(&bundle.args), ")")));
            put!(self, " [ ", List(bundles), " ]");
        }
    }
}
