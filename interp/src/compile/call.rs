//! Calls: what is promised of their operands, and who carries them out.

use std::{cell::RefCell, rc::Rc};

use miscomp_core::text::{print_const, print_name};

use miscomp_core::ir::{
    AttrFlag, AttrSetId, Call, ConstKind, Flags, GlobalId, GlobalKind, InstId, InstKind, Metadata,
    TailKind, TypeAttr, Value,
};

use super::{Compiler, Lowered, Rule, contract::Key, inst::format, promises};
use crate::{
    Reason, UbKind,
    choices::Role,
    code::{Builtin, BuiltinCall, CallSite, Callee, IndirectCall, Op, Operand},
    libc::{self, Known},
    semantics::{Pure, float::FloatOp, int::IntOp},
};

impl<'m> Compiler<'_, 'm> {
    pub(super) fn call(&mut self, id: InstId, result: &Operand) -> Lowered {
        let Some(call) = self.body[id].kind.as_call() else { return Ok(()) };
        let callee = self.callee(call.callee);
        if let Some(Callee::Function(function)) = callee
            && self.module.name_of(function).starts_with("llvm.dbg.")
        {
            return Ok(());
        }
        let args = call.args.iter().map(|&arg| self.operand(arg)).collect::<Lowered<Vec<_>>>()?;
        if let Some(callee) = callee {
            return self.direct_call(id, callee, args, result);
        }
        let allowed = self.attachment(id, "callees").map(|node| {
            let listed = |operand: &Metadata| {
                if let Metadata::Const(constant) = operand {
                    self.ctx.as_global(*constant)
                } else {
                    None
                }
            };
            self.module.metadata[node].operands().iter().filter_map(listed).collect()
        });
        let (pointer, result) = (self.operand(call.callee)?, result.clone());
        self.emit(Op::CallIndirect(Box::new(IndirectCall {
            inst: id,
            pointer,
            args,
            result,
            allowed,
            stubs: RefCell::default(),
        })));
        Ok(())
    }

    fn callee(&self, value: Value) -> Option<Callee> {
        let constant = value.as_const()?;
        match self.ctx[constant].kind {
            ConstKind::Asm(_) => Some(Callee::Asm(constant)),
            ConstKind::Global(global)
                if matches!(self.module.globals[global].kind, GlobalKind::Function(_)) =>
            {
                Some(Callee::Function(global))
            }
            _ => None,
        }
    }

    /// A call whose callee is known.
    pub(super) fn direct_call(
        &mut self,
        id: InstId,
        callee: Callee,
        mut args: Vec<Operand>,
        result: &Operand,
    ) -> Lowered {
        let (module, inst) = (self.module, &self.body[id]);
        let Some(call) = inst.kind.as_call() else { return Ok(()) };
        let function = if let Callee::Function(function) = callee { Some(function) } else { None };
        let name = function.map_or("", |function| module.name_of(function));
        let internal = function.is_some_and(|function| !module.bodies[function].is_declaration());
        if function.is_some_and(|function| !self.fits(call, function)) {
            self.emit(Op::Undefined(UbKind::InvalidCall));
            return Ok(());
        }
        if function.is_some_and(|function| self.omits_byval(call, function)) {
            self.doubt(Reason::Undefined(UbKind::InvalidCall));
        }

        // A function with code checks its own attributes, and an intrinsic's say nothing new.
        let declared = function.filter(|_| !internal && !name.starts_with("llvm."));
        let declared = declared
            .and_then(|function| module.globals[function].as_function())
            .map(|function| &function.attrs);
        for (index, arg) in args.iter_mut().enumerate() {
            let sets = [
                call.attrs.param(index),
                declared.map_or(AttrSetId::EMPTY, |attrs| attrs.param(index)),
            ];
            if sets != [AttrSetId::EMPTY; 2] {
                let mut rule = Rule::of_attributes(self.ctx, &sets);
                if name.starts_with("llvm.mem") && !rule.needs_defined() {
                    // The copy checks the alignment itself, and a length of zero needs none.
                    rule.align = 0;
                }
                let own = function
                    .filter(|_| internal)
                    .and_then(|function| module.globals[function].as_function());
                rule.noundef &= rule.may_poison()
                    || !own
                        .is_some_and(|own| self.ctx[own.attrs.param(index)].has(AttrFlag::NoUndef));
                *arg = self.checked(arg.clone(), rule)?;
            }
        }
        if let Some(unknown) = promises::unknown_attribute(self.ctx, &call.attrs) {
            self.doubt(unknown);
        }

        let is_modelled = if name.starts_with("llvm.") {
            self.intrinsic(id, call, name, &args, result)?
        } else {
            !internal && self.library_call(id, name, &args, result)?
        };
        if !is_modelled {
            if let Some(unknown) =
                declared.and_then(|attrs| promises::unknown_attribute(self.ctx, attrs))
            {
                self.doubt(unknown);
            }
            self.ordinary_call(id, call, callee, internal, args, result);
            self.flag_result(result, inst.flags);
            if inst.flags.intersects(Flags::AFN | Flags::REASSOC)
                && self.program.role == Role::Before
                && !internal
            {
                self.doubt(Reason::UnknownPromise("fast-math flags on a call".to_owned()));
            }
        }
        let sets = [call.attrs.result, declared.map_or(AttrSetId::EMPTY, |attrs| attrs.result)];
        self.check(result, Rule::of_attributes(self.ctx, &sets));
        self.check_metadata(id, result);
        Ok(())
    }

    /// Whether the call passes what the function takes, in the way that it takes it.
    fn fits(&self, call: &Call, function: GlobalId) -> bool {
        let callee = &self.module.globals[function];
        let types = || call.args.iter().map(|&arg| self.body.type_of(self.ctx, arg));
        // C calls a function without a prototype as if it were variadic, and LLVM knows that.
        let is_old_style = |site: &miscomp_core::ir::Signature,
                            own: &miscomp_core::ir::Signature| {
            site.result == own.result && types().eq(own.params.iter().copied())
        };
        let signatures =
            self.ctx.signature(call.signature).zip(self.ctx.signature(callee.value_ty));
        (call.signature == callee.value_ty
            || signatures.is_some_and(|(site, own)| is_old_style(site, own)))
            && callee.as_function().is_some_and(|own| own.convention == call.convention)
    }

    fn ordinary_call(
        &mut self,
        id: InstId,
        call: &Call,
        callee: Callee,
        internal: bool,
        args: Vec<Operand>,
        result: &Operand,
    ) {
        let function = if let Callee::Function(function) = callee { Some(function) } else { None };
        let name = function.map_or("", |function| self.module.name_of(function));
        let is_exported =
            function.is_some_and(|function| !self.module.globals[function].linkage.is_local());
        let known_to_llvm = name.starts_with("llvm.")
            || is_exported
                && libc::is_known_to_llvm(name, self.program.spaces.target.gpu.is_some());
        if known_to_llvm {
            self.doubt(match name.starts_with("llvm.") {
                true => Reason::Unsupported(miscomp_core::ir::intrinsic_base(name).to_owned()),
                false => Reason::UnknownPromise(format!("library function {name}")),
            });
        }
        if let Some(bundle) =
            call.bundles.iter().find(|bundle| self.ctx[bundle.tag] != *"convergencectrl")
        {
            self.doubt(Reason::UnknownPromise(format!("operand bundle {}", &self.ctx[bundle.tag])));
        }
        let mut attachments = function.iter().flat_map(|&it| &self.module.globals[it].metadata);
        if attachments.any(|attachment| self.ctx[attachment.kind] == *"callback") {
            self.doubt(Reason::UnknownPromise("metadata !callback".to_owned()));
        }
        if matches!(callee, Callee::Asm(_)) {
            self.doubt(Reason::unsupported("inline assembly"));
        }
        let aliasing = self.aliasing(id);
        if self.program.role == Role::Before
            && (aliasing.scopes.is_some() || aliasing.tag != crate::memory::TagId::NONE)
        {
            self.doubt(Reason::UnknownPromise("aliasing metadata on a call".to_owned()));
        }
        let tail = matches!(call.tail, Some(TailKind::Tail | TailKind::MustTail));
        let key = Key {
            site: call.attrs.clone(),
            callee: function,
            args: args.len(),
            tail,
            bundled: !call.bundles.is_empty(),
        };
        let contract = self.program.contract(key);
        let outside_name = (!internal).then(|| match callee {
            Callee::Function(function) => print_name(self.module, function).into(),
            Callee::Asm(asm) => print_const(self.module, asm).into(),
            Callee::Pointer(_) => Rc::default(),
        });
        self.emit(Op::Call(Box::new(CallSite {
            callee,
            args,
            result: result.clone(),
            contract,
            outside_name,
            known_to_llvm,
        })));
    }

    /// Compiles a call of the C library, if it is one that is modelled.
    fn library_call(
        &mut self,
        id: InstId,
        name: &str,
        args: &[Operand],
        result: &Operand,
    ) -> Lowered<bool> {
        let Some(known) = libc::lookup(name, args, result) else { return Ok(false) };
        let operands: Vec<&Operand> = args.iter().collect();
        match known {
            Known::Float(op) => {
                // A real library branches on its arguments, and passes write such branches out.
                let noundef = self.program.role == Role::Before;
                args.iter().for_each(|arg| self.check(arg, Rule { noundef, ..Rule::default() }));
                // C does not order the two zeros, which LLVM spells as `nsz`.
                let is_unordered = self.program.role == Role::Before
                    && matches!(op, FloatOp::MinNum | FloatOp::MaxNum);
                let flags =
                    self.body[id].flags | if is_unordered { Flags::NSZ } else { Flags::empty() };
                self.lanewise(result, Pure::Float(op, format(result)), flags, &operands);
            }
            Known::Abs => self.lanewise(result, Pure::Int(IntOp::Abs), Flags::NSW, &operands),
            Known::Libc(function) => {
                let sign_only = function.compares()
                    && self.program.role == Role::Before
                    && self.is_only_compared_with_zero(id);
                let tail = self.program.role == Role::Before
                    && self.body[id]
                        .kind
                        .as_call()
                        .is_some_and(|call| call.tail == Some(TailKind::Tail));
                self.builtin(Builtin::Libc { function, sign_only, tail }, args.to_vec(), result);
            }
        }
        Ok(true)
    }

    fn is_only_compared_with_zero(&self, id: InstId) -> bool {
        let is_test = |inst: &&InstId| {
            matches!(self.body[**inst].kind, InstKind::ICmp { lhs, rhs, .. }
                if lhs == id.into() && self.ctx.as_int(rhs).is_some_and(|zero| zero.is_zero()))
        };
        // The stub of an indirect call knows nothing of the function around it.
        if self.homes.lasting == (0..0) {
            return false;
        }
        let block = self.homes.block_of(id);
        let nearby = self.body[block].insts.iter().skip_while(|inst| **inst != id).take(8);
        nearby.filter(is_test).count() == self.homes.uses(id)
    }

    /// Whether a call lacks a `byval` that its callee has, which may be undefined.
    fn omits_byval(&self, call: &Call, callee: GlobalId) -> bool {
        let is_byval = |set: AttrSetId| self.ctx[set].typed(TypeAttr::ByVal).is_some();
        let declared = self.module.globals[callee].as_function().into_iter();
        let mut params = declared.flat_map(|callee| callee.attrs.params.iter().enumerate());
        params.any(|(index, &set)| is_byval(set) && !is_byval(call.attrs.param(index)))
    }

    pub(super) fn builtin(&mut self, builtin: Builtin, args: Vec<Operand>, result: &Operand) {
        self.emit(Op::Builtin(Box::new(BuiltinCall { builtin, args, result: result.clone() })));
    }
}
