//! The state of a function being written, and its header once it is complete.

use miscomp_core::{ir::*, target::Gpu};
use smallvec::SmallVec;

use super::{
    Known, LabelId, Need, Risk, Smith, Val, flow::Label, observe::Uses, parameters::Parameter,
};
use crate::{features::Feature, workshop::Workshop};

pub struct Frame {
    pub function: GlobalId,
    pub block: BlockId,
    /// The number of instructions in `block` after the current point.
    pub following: usize,
    pub known: Known,
    pub params: Vec<Parameter>,
    /// The labels that a jump may go to from here.
    pub open_labels: Vec<LabelId>,
    /// The counter of the innermost loop, if it is a small number.
    pub counter: Option<Val>,
    /// The same of the loop around that.
    pub outer_counter: Option<Val>,
    /// The latest choice of where to load or store, and what.
    pub location: Option<(Val, TypeId)>,
    /// The destination and the length of the latest memory intrinsic.
    pub span: Option<(Val, u32)>,
    /// What is known of every value returned so far; its type is `void` for none.
    pub result: Option<Val>,
    /// The number of statements around the current one, and the limit on it.
    pub depth: u32,
    pub max_depth: u32,
    /// How often one run of the entry may get here.
    pub trips: u32,
    /// The number of calls between the entry and this function.
    pub call_depth: u32,
    /// The function's call of itself, whose arguments are filled in last, and the parameter that
    /// counts down with its new value.
    pub recursion: Option<(Val, Value, Value)>,
    /// The number of `alloca`s that start the entry block.
    pub allocas: usize,
    pub(super) labels: Vec<Label>,
    pub uses: Uses,
}

impl Frame {
    /// Starts a function whose name begins with `stem`.
    pub fn new(shop: &mut Workshop, stem: &str) -> Self {
        let name = shop.fresh_name(stem);
        let signature = shop.module.ctx.function_ty(TypeId::VOID, &[]);
        let function = shop.module.add_function(&name, signature);
        let body = &mut shop.module.bodies[function];
        Self::at(function, body.add_block(None), 0)
    }

    /// Continues a function before the last `following` instructions of `block`.
    pub fn at(function: GlobalId, block: BlockId, following: usize) -> Self {
        Self {
            function,
            block,
            following,
            known: Known::default(),
            params: Vec::new(),
            open_labels: Vec::new(),
            counter: None,
            outer_counter: None,
            location: None,
            span: None,
            result: None,
            depth: 0,
            max_depth: 4,
            trips: 1,
            call_depth: 0,
            recursion: None,
            allocas: 0,
            labels: Vec::new(),
            uses: Uses::default(),
        }
    }
}

/// A finished function other than the entry.
#[derive(Clone)]
pub struct Helper {
    pub function: GlobalId,
    /// The function whose pointers it was written for.
    pub caller: GlobalId,
    pub params: Vec<Parameter>,
    pub result: Val,
    /// How often it was written to be called in one run.
    pub trips: u32,
}

/// What a program does that attributes can rule out.
#[derive(Default)]
struct Conduct {
    /// It calls an outside function, or has volatile or atomic accesses.
    interacts: bool,
    /// It uses a pointer for more than to access memory.
    captures: bool,
}

impl Smith<'_> {
    /// Ends the current block with a `ret`. The first one decides the function's type.
    pub fn ret(&mut self) {
        let val = match self.frame.result {
            _ if self.is_kernel && self.frame.call_depth == 0 => None,
            Some(result) if result.ty == TypeId::VOID => None,
            Some(result) => Some(self.value(result.ty, self.leeway())),
            None => self.best_result(),
        };
        let val = val.map(|val| self.fold_unused(val, 0));
        let returned = val.unwrap_or(Val::new(Value::Param(0), TypeId::VOID));
        self.frame.result =
            Some(self.frame.result.map_or(returned, |it| self.either(it, returned)));
        self.emit(InstKind::Ret(val.map(|val| val.value)), TypeId::VOID);
    }

    /// The unused value that is most worth returning: one that is hard to observe otherwise, or
    /// the widest.
    fn best_result(&mut self) -> Option<Val> {
        let is_last = self.frame.depth == 0;
        let vals = self.frame.known.vals.iter().enumerate();
        let candidates = vals.filter(|(_, val)| {
            val.fresh && self.is_observable(val) && (is_last || !self.is_pointer(val.ty))
        });
        let worth = |val: &Val| (val.risk, self.is_int(val.ty), self.size_of(val.ty));
        let index = candidates.max_by_key(|(_, val)| worth(val))?.0;
        Some(self.take(index))
    }

    /// Returns, observes what is left, and gives the function its type and attributes.
    pub fn finish_function(&mut self) -> Val {
        self.ret();
        self.observe_unused();
        self.forked(Self::disorder);
        let result = self.frame.result.expect("it has returned");
        let params: SmallVec<[_; 8]> = self.frame.params.iter().map(|param| param.val).collect();
        let signature = self.signature(result.ty, &params);
        if let Some((call, counter, lowered)) = self.frame.recursion {
            let pass = |param: &Val| if param.value == counter { lowered } else { param.value };
            let call = self.call_of(call);
            (call.signature, call.args) = (signature, params.iter().map(pass).collect());
        }
        let attrs = self.attributes(result);
        if let Some((call, ..)) = self.frame.recursion {
            self.call_of(call).attrs = self.call_site_attributes(&attrs);
        }
        let convention = match self.target.gpu {
            _ if !self.is_kernel || self.frame.call_depth > 0 => None,
            Some(Gpu::Nvptx) => Some(self.ctx_mut().symbol("ptx_kernel")),
            _ => Some(self.ctx_mut().symbol("amdgpu_kernel")),
        };
        let global = &mut self.shop.module.globals[self.frame.function];
        global.value_ty = signature;
        let function = global.as_function_mut().expect("a function");
        (function.attrs, function.convention) = (attrs, convention);
        result
    }

    /// Those attributes of a callee that its calls must repeat.
    pub fn call_site_attributes(&mut self, callee: &Attributes) -> Attributes {
        let ctx = self.ctx_mut();
        let params = callee.params.iter().map(|&set| match ctx[set].typed(TypeAttr::ByVal) {
            Some(_) => set,
            None => AttrSetId::EMPTY,
        });
        Attributes { params: params.collect(), ..Attributes::default() }
    }

    fn attributes(&mut self, result: Val) -> Attributes {
        let promises = self.has(Feature::Attributes);
        let conduct = if promises { self.conduct() } else { Conduct::default() };
        let mut function: SmallVec<[Attr; 8]> = SmallVec::new();
        let ends = !conduct.interacts && !self.may_spin;
        for (flag, holds) in [
            (AttrFlag::NoUnwind, true),
            (AttrFlag::MustProgress, !self.may_spin),
            (AttrFlag::WillReturn, ends),
            (AttrFlag::NoFree, !conduct.interacts),
            (AttrFlag::NoSync, !conduct.interacts && self.group_size == 1),
        ] {
            if holds && self.sometimes(Feature::Attributes) {
                function.push(flag.into());
            }
        }
        function.extend(self.launch_attribute());
        let is_defined = result.ty != TypeId::VOID && result.risk == Risk::None;
        let noundef = is_defined && self.rarely(Feature::Attributes);
        Attributes {
            function: self.ctx_mut().attr_set(function),
            result: self.ctx_mut().attr_set(noundef.then_some(AttrFlag::NoUndef.into())),
            params: (0..self.frame.params.len())
                .map(|index| self.parameter_attributes(self.frame.params[index], &conduct))
                .collect(),
        }
    }

    fn parameter_attributes(&mut self, parameter: Parameter, conduct: &Conduct) -> AttrSetId {
        let Parameter { val, need, .. } = parameter;
        let mut attrs: SmallVec<[Attr; 4]> = SmallVec::new();
        if !self.has(Feature::LooseParameters) {
            attrs.push(AttrFlag::NoUndef.into());
        }
        if let Need::AtMost(max) = need
            && self.since(19)
            && max < self.val(val.value, val.ty).max
            && self.rarely(Feature::Attributes)
        {
            let bound = |value: u32| ApInt::new(self.width(val.ty), value.into());
            attrs.push(Attr::Range(Box::new((bound(0), bound(max + 1)))));
        }
        let Some(place) = val.pointer.place else { return self.ctx_mut().attr_set(attrs) };
        let by_value = match need {
            Need::Buffer(buffer) => buffer.by_value.then_some(buffer.ty),
            Need::Given { by_value, .. } => by_value,
            _ => None,
        };
        if let Some(ty) = by_value {
            attrs.extend([Attr::Typed(TypeAttr::ByVal, ty), Attr::Align(place.align)]);
        } else if self.has(Feature::Attributes) {
            let (object, nullable) = (self.objects[place.object], val.pointer.nullable);
            let (room, is_buffer) = (object.room(place).into(), matches!(need, Need::Buffer(_)));
            let sized = room > 0 && !object.mortal && self.dice.chance(70);
            let alone = self.group_size == 1;
            let offers = [
                (Attr::Dereferenceable(room), sized && !nullable),
                (Attr::DereferenceableOrNull(room), sized && nullable && val.ty == TypeId::PTR),
                (Attr::Align(place.align), !nullable),
                (AttrFlag::NonNull.into(), !nullable && val.ty == TypeId::PTR),
                (
                    AttrFlag::NoAlias.into(),
                    is_buffer && !object.overlaps && !self.has(Feature::IntegerPointers),
                ),
                (AttrFlag::NoCapture.into(), !conduct.captures),
                (AttrFlag::ReadOnly.into(), !object.writable),
                (
                    AttrFlag::Writable.into(),
                    object.writable && !nullable && alone && self.since(18),
                ),
            ];
            let holding = offers.into_iter().filter(|(_, holds)| *holds && self.dice.chance(65));
            attrs.extend(holding.map(|(attr, _)| attr));
        }
        self.ctx_mut().attr_set(attrs)
    }

    /// The conduct of this function and of every finished helper.
    fn conduct(&self) -> Conduct {
        let module = &self.shop.module;
        let mut conduct = Conduct::default();
        let functions = self.helpers.iter().map(|it| it.function).chain([self.frame.function]);
        for body in functions.map(|function| &module.bodies[function]) {
            let is_pointer = |value| self.holds_pointer(body.type_of(&module.ctx, value));
            for inst in body.insts.values() {
                match &inst.kind {
                    InstKind::Load { access, .. } => conduct.interacts |= !access.is_plain(),
                    InstKind::Store { value, access, .. } => {
                        conduct.interacts |= !access.is_plain();
                        conduct.captures |= is_pointer(*value);
                    }
                    InstKind::Fence(_)
                    | InstKind::AtomicRmw { .. }
                    | InstKind::CmpXchg { .. }
                    | InstKind::Invoke { .. } => {
                        conduct.interacts = true;
                    }
                    InstKind::Call(call) => {
                        let name = module.ctx.as_global(call.callee).map(|id| module.name_of(id));
                        let name = name.unwrap_or_default();
                        conduct.interacts |= !name.starts_with("llvm.");
                        conduct.captures |= !name.starts_with("llvm.mem")
                            && call.args.iter().copied().any(is_pointer);
                    }
                    InstKind::Gep { .. } | InstKind::Select { .. } | InstKind::Phi(_) => {}
                    other => other.for_each_operand(|value| conduct.captures |= is_pointer(value)),
                }
            }
        }
        // A volatile copy is a volatile access, and a volatile access shows its address.
        conduct.interacts |= self.has(Feature::Volatile);
        conduct.captures |= self.has(Feature::Volatile);
        conduct
    }
}
