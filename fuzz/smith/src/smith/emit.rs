//! Instructions over [`Val`]s. A result is as risky as its operands.

use std::cmp::Ordering;

use miscomp_core::{builder::Builder, ir::*};
use smallvec::SmallVec;

use super::{Risk, Smith, Val};

impl Smith<'_> {
    /// Adds an instruction at the current point.
    #[inline]
    pub fn emit(&mut self, kind: InstKind, ty: TypeId) -> Val {
        let (block, following) = (self.frame.block, self.frame.following);
        let index = self.body()[block].insts.len() - following;
        self.emit_at(block, index, kind, ty)
    }

    /// Adds an instruction at a position in any block.
    pub fn emit_at(&mut self, block: BlockId, index: usize, kind: InstKind, ty: TypeId) -> Val {
        kind.for_each_operand(|operand| self.frame.uses.note(operand));
        let mut builder = Builder::new(&mut self.shop.module, self.frame.function);
        let inst = builder.at(block, index).insert(Inst::new(kind, ty));
        self.val(inst, ty)
    }

    /// A value of which only the type is known.
    #[inline]
    pub fn val(&self, value: impl Into<Value>, ty: TypeId) -> Val {
        match self.ctx()[ty] {
            Type::Int(width @ ..32) => Val::new(value, ty).at_most((1 << width) - 1),
            _ => Val::new(value, ty),
        }
    }

    /// Lets later statements use `val`, and has it observed unless one does.
    pub fn offer(&mut self, val: Val) -> Val {
        self.frame.uses.expect(val, self.frame.block);
        self.frame.known.vals.push(Val { fresh: true, ..val });
        val
    }

    /// Lets later statements use `val`.
    pub fn remember(&mut self, val: Val) -> Val {
        self.frame.known.vals.push(Val { fresh: false, ..val });
        val
    }

    /// Adds those of `flags` that the release has.
    pub fn flag(&mut self, val: Val, flags: Flags) -> Val {
        if let Value::Inst(inst) = val.value {
            let accepted = crate::families::accepted_flags(&self.body()[inst].kind, self.release);
            self.body_mut()[inst].flags |= flags & accepted;
        }
        val
    }

    /// Attaches `!kind !{operands}`.
    pub fn annotate(&mut self, val: Val, kind: &str, operands: &[ConstId]) {
        let node = MdNode::tuple(operands.iter().copied().map(Metadata::Const));
        let node = self.shop.module.metadata.push(node);
        self.attach(val, kind, node);
    }

    pub fn attach(&mut self, val: Val, kind: &str, node: MdNodeId) {
        if let Value::Inst(inst) = val.value {
            let kind = self.ctx_mut().symbol(kind);
            self.body_mut()[inst].metadata.push(Attachment { kind, node });
        }
    }

    /// The instruction that computes `val`.
    pub fn definition(&self, val: &Val) -> Option<&InstKind> {
        val.value.as_inst().map(|inst| &self.body()[inst].kind)
    }

    /// The call that computes `val`, to change it.
    pub fn call_of(&mut self, val: Val) -> &mut Call {
        let inst = val.value.as_inst().expect("the result of a call");
        self.body_mut()[inst].kind.as_call_mut().expect("the result of a call")
    }

    pub fn binary(&mut self, op: BinaryOp, lhs: Val, rhs: Val) -> Val {
        let kind = InstKind::Binary { op, lhs: lhs.value, rhs: rhs.value };
        self.emit(kind, lhs.ty).risking(lhs.risk.max(rhs.risk))
    }

    /// An operation with a constant on the right.
    pub fn binary_with(&mut self, op: BinaryOp, lhs: Val, rhs: impl Into<i128>) -> Val {
        let rhs = self.int(lhs.ty, rhs);
        self.binary(op, lhs, rhs)
    }

    pub fn cast(&mut self, op: CastOp, val: Val, ty: TypeId) -> Val {
        self.emit(InstKind::Cast { op, value: val.value }, ty).risking(val.risk)
    }

    /// Truncates an integer to `ty`, or extends it with `extension`.
    pub fn resize(&mut self, val: Val, ty: TypeId, extension: CastOp) -> Val {
        match self.width(val.ty).cmp(&self.width(ty)) {
            Ordering::Equal => val,
            Ordering::Greater => self.cast(CastOp::Trunc, val, ty),
            Ordering::Less => self.cast(extension, val, ty),
        }
    }

    pub fn icmp(&mut self, predicate: IntPredicate, lhs: Val, rhs: Val) -> Val {
        let ty = self.ctx_mut().shaped_like(lhs.ty, TypeId::I1);
        let kind = InstKind::ICmp { predicate, lhs: lhs.value, rhs: rhs.value };
        self.emit(kind, ty).risking(lhs.risk.max(rhs.risk))
    }

    /// A comparison with a constant on the right.
    pub fn icmp_with(&mut self, predicate: IntPredicate, lhs: Val, rhs: impl Into<i128>) -> Val {
        let rhs = self.int(lhs.ty, rhs);
        self.icmp(predicate, lhs, rhs)
    }

    pub fn select(&mut self, condition: Val, if_true: Val, if_false: Val) -> Val {
        let merged = self.either(if_true, if_false).risking(condition.risk);
        let (condition, if_true, if_false) = (condition.value, if_true.value, if_false.value);
        let select = self.emit(InstKind::Select { condition, if_true, if_false }, merged.ty);
        Val { value: select.value, ..merged }
    }

    pub fn extract_lane(&mut self, vector: Val, index: Val) -> Val {
        let kind = InstKind::ExtractElement { vector: vector.value, index: index.value };
        let lane = self.emit(kind, self.ctx().scalar_of(vector.ty)).risking(vector.risk);
        self.as_stored(lane)
    }

    pub fn insert_lane(&mut self, vector: Val, element: Val, index: Val) -> Val {
        let kind = InstKind::InsertElement {
            vector: vector.value,
            element: element.value,
            index: index.value,
        };
        self.emit(kind, vector.ty).risking(vector.risk.max(element.risk))
    }

    pub fn extract_member(&mut self, aggregate: Val, path: &[u32]) -> Val {
        let ty = self.ctx().member_at(aggregate.ty, path).expect("a path inside the type");
        let kind = InstKind::ExtractValue { aggregate: aggregate.value, path: path.into() };
        let member = self.emit(kind, ty).risking(aggregate.risk);
        self.as_stored(member)
    }

    pub fn insert_member(&mut self, aggregate: Val, member: Val, path: &[u32]) -> Val {
        let kind = InstKind::InsertValue {
            aggregate: aggregate.value,
            member: member.value,
            path: path.into(),
        };
        self.emit(kind, aggregate.ty).risking(aggregate.risk.max(member.risk))
    }

    /// The type of a function from `args` to `result`.
    pub fn signature(&mut self, result: TypeId, args: &[Val]) -> TypeId {
        let params: SmallVec<[_; 6]> = args.iter().map(|arg| arg.ty).collect();
        self.ctx_mut().function_ty(result, &params)
    }

    pub fn call(&mut self, function: GlobalId, result: TypeId, args: &[Val]) -> Val {
        let callee = self.shop.module.address_of(function).into();
        let global = &self.shop.module.globals[function];
        let convention = global.as_function().and_then(|function| function.convention);
        let values: SmallVec<[_; 6]> = args.iter().map(|arg| arg.value).collect();
        let call = Call { convention, ..Call::new(callee, global.value_ty, &values) };
        let risk = args.iter().map(|arg| arg.risk).max().unwrap_or(Risk::None);
        self.emit(InstKind::Call(Box::new(call)), result).risking(risk)
    }

    pub fn intrinsic(
        &mut self,
        base: &'static str,
        overloads: &[TypeId],
        result: TypeId,
        args: &[Val],
    ) -> Val {
        let signature = self.signature(result, args);
        let function = self.shop.declaration(base, overloads, signature, |_| Attributes::default());
        self.call(function, result, args)
    }

    /// An intrinsic whose name and result have the type of its first argument.
    pub fn uniform_intrinsic(&mut self, base: &'static str, args: &[Val]) -> Val {
        self.intrinsic(base, &[args[0].ty], args[0].ty, args)
    }
}
