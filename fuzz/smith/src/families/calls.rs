//! Calls: of the outside world, of helpers that are written on the spot, and of a helper by itself.

use miscomp_core::ir::{AttrFlag::*, *};
use smallvec::SmallVec;

use crate::{
    features::Feature,
    smith::{Frame, Helper, Need, Object, Place, Pointer, Risk, Smith, Val},
};

/// Kinds of outside function. The attributes are in the spelling that every release reads.
const OUTSIDE: &[(&str, &[AttrFlag])] = &[
    ("opaque", &[]),
    ("opaque", &[]),
    ("returns", &[NoUnwind, WillReturn]),
    ("pure", &[ReadNone, NoUnwind, WillReturn]),
    ("reads", &[ReadOnly, NoUnwind, WillReturn]),
    ("peeks", &[ReadOnly, NoUnwind]),
    ("local", &[ArgMemOnly, NoUnwind, WillReturn]),
    ("writes", &[ArgMemOnly, WriteOnly, NoUnwind, WillReturn]),
    ("aside", &[InaccessibleMemOnly]),
    ("aside", &[InaccessibleMemOnly]),
];

impl Smith<'_> {
    /// Calls the function `stem`, which is declared with `flags` on itself and on its pointers.
    fn call_outside(
        &mut self,
        stem: &'static str,
        flags: &[AttrFlag],
        result: TypeId,
        args: &[Val],
    ) -> Val {
        let signature = self.signature(result, args);
        let function = self.shop.outside(stem, signature, |ctx| {
            let captures = flags.is_empty() || stem == "report";
            let params = args.iter().map(|arg| match ctx[arg.ty] {
                Type::Ptr(_) if !captures => ctx.attr_set([NoCapture.into()]),
                _ => AttrSetId::EMPTY,
            });
            let params = params.collect();
            Attributes {
                params,
                function: ctx.attr_set(flags.iter().map(|&it| it.into())),
                ..Attributes::default()
            }
        });
        self.call(function, result, args)
    }

    /// Shows `val` to the outside world, in a call that disturbs nothing.
    pub fn report(&mut self, val: Val) {
        self.call_outside(
            "report",
            &[InaccessibleMemOnly, NoUnwind, WillReturn],
            TypeId::VOID,
            &[val],
        );
    }

    pub fn outside_statement(&mut self) {
        let (stem, flags) = self.dice.pick(OUTSIDE);
        let mut args: SmallVec<[Val; 3]> = SmallVec::new();
        let takes_pointer = !flags.contains(&ReadNone) && !flags.contains(&InaccessibleMemOnly);
        if takes_pointer && (flags.contains(&ArgMemOnly) || self.dice.flip()) {
            let pointer = self.pointer(true);
            // The callee may write any bytes at all.
            args.extend(
                pointer.place().filter(|it| self.objects[it.object].reserved == 0).map(|_| pointer),
            );
        }
        for _ in 0..self.dice.below(2) {
            let ty = self.int_ty();
            args.push(self.operand(ty));
        }
        let only_reads = flags.contains(&ReadNone) || flags.contains(&ReadOnly);
        let result = if only_reads || self.dice.chance(40) { self.int_ty() } else { TypeId::VOID };
        let call = self.call_outside(stem, flags, result, &args);
        if result != TypeId::VOID {
            let result = self.claim_range(call, self.leeway());
            self.offer(result);
        }
        // Runs in which the pointer is null are defined if the call never returns.
        if !flags.contains(&WillReturn) && self.sometimes(Feature::Daring) {
            let pointer = self.optional_pointer();
            self.use_soon(pointer.pointing(Pointer { nullable: false, ..pointer.pointer }));
        }
    }

    /// An `invoke`, whose handler never runs.
    pub fn invoke_statement(&mut self) {
        let result = if self.dice.chance(70) { self.int_ty() } else { TypeId::VOID };
        let val = self.call_outside("opaque", &[], result, &[]);
        let [handler, after] = [(); 2].map(|()| self.label());
        let (from, normal) =
            (self.frame.block, if self.dice.chance(30) { after } else { self.label() });
        let call = Box::new(self.call_of(val).clone());
        let invoke =
            InstKind::Invoke { call, normal: self.edge(normal), unwind: self.edge(handler) };
        self.body_mut()[val.value.as_inst().expect("a call")].kind = invoke;
        self.never_taken(handler);
        let signature = self.signature(TypeId::I32, &[]);
        let personality =
            self.shop.declaration("personality", &[], signature, |_| Attributes::default());
        let personality = Some(self.shop.module.address_of(personality));
        let function =
            self.shop.module.globals[self.frame.function].as_function_mut().expect("a function");
        function.personality = function.personality.or(personality);

        self.enter(handler);
        let exception = self.ctx_mut().struct_ty(&[TypeId::PTR, TypeId::I32], false);
        let exception =
            self.emit(InstKind::LandingPad { cleanup: true, clauses: Vec::new() }, exception);
        self.nested(0, 1);
        if self.dice.flip() {
            self.jump(after);
        } else {
            self.emit(InstKind::Resume(exception.value), TypeId::VOID);
        }
        let mut edges = self.enter(normal);
        if result != TypeId::VOID && edges.is_empty() {
            self.offer(val);
        } else if result != TypeId::VOID {
            // On this edge there is no place for code that takes the result.
            let incoming =
                |it: &mut Self| if it.frame.block == from { val } else { it.constant(result) };
            let phi = self.phi(&mut edges, result, incoming);
            self.offer(phi);
        }
        if normal != after {
            self.nested(0, 1);
            self.jump(after);
            self.join(after);
        }
    }

    /// Calls a helper: one that suits the pointers at hand, or a new one.
    pub fn helper_statement(&mut self) {
        let suits = |smith: &Self, helper: &Helper| {
            helper.caller == smith.frame.function
                && smith.frame.trips <= 8 * helper.trips
                && helper.params.iter().all(|param| match param.need {
                    Need::Given { argument, .. } => {
                        smith.frame.known.vals.iter().any(|it| it.value == argument)
                    }
                    _ => true,
                })
        };
        let earlier = self.helpers.iter().rposition(|helper| suits(self, helper));
        let index = match earlier.filter(|_| self.dice.chance(45)) {
            Some(index) => index,
            None => self.forked(|smith| smith.define_helper(None)),
        };
        self.call_helper(index);
    }

    /// Has a new helper give an object its first contents.
    pub fn fill_by_call(&mut self, pointer: Val) {
        let index = self.forked(|smith| smith.define_helper(Some(pointer)));
        self.call_helper(index);
    }

    fn call_helper(&mut self, index: usize) {
        let Helper { function, params, result, .. } = self.helpers[index].clone();
        let args: SmallVec<[Val; 6]> =
            params.iter().map(|it| self.forked(|smith| smith.argument(it.val, it.need))).collect();
        let call = self.call(function, result.ty, &args);
        let callee = self.shop.module.globals[function].as_function().map(|it| it.attrs.clone());
        self.call_of(call).attrs = self.call_site_attributes(&callee.unwrap_or_default());
        if result.ty != TypeId::VOID {
            self.offer(Val { value: call.value, ..result });
        }
    }

    fn argument(&mut self, like: Val, need: Need) -> Val {
        match need {
            Need::Given { argument, .. } => Val { value: argument, ..like },
            Need::AtMost(max) => self.bounded(like.ty, max),
            Need::Wrapping { .. } => self.parameter(like.ty, need),
            Need::Anything | Need::Buffer(_) => self.right_operand(like.ty, Risk::None),
        }
    }

    /// Writes a function that is given some of the pointers known here, and knows the globals.
    /// It starts by initializing what `blank` points to.
    fn define_helper(&mut self, blank: Option<Val>) -> usize {
        let given: SmallVec<[Val; 2]> =
            (0..self.dice.below(3)).map(|_| self.pointer(false)).collect();
        given.iter().for_each(|&pointer| _ = self.remember(pointer));
        let mut frame = Frame::new(self.shop, "h");
        (frame.call_depth, frame.trips, frame.max_depth) =
            (self.frame.call_depth + 1, self.frame.trips, 3);
        let known = &self.frame.known;
        let globals =
            known.vals.iter().filter(|val| val.value.as_const().is_some() && val.place().is_some());
        frame.known.vals = globals.copied().collect();
        let caller = std::mem::replace(&mut self.frame, frame);
        self.frame.known.written.clone_from(&caller.known.written);
        for pointer in given {
            self.receive(pointer);
        }
        if let Some(pointer) = blank {
            let parameter = self
                .add_parameter(pointer, Need::Given { argument: pointer.value, by_value: None });
            self.tile(parameter, false);
            self.remember(parameter);
        }
        let most = self.dice.pick(&[2, 4, 8]);
        let count = self.dice.between(1, most);
        self.statements(count);
        let result = self.finish_function();
        let frame = std::mem::replace(&mut self.frame, caller);
        if self.dice.chance(80) {
            self.shop.module.globals[frame.function].linkage = Linkage::Internal;
        }
        let (function, caller) = (frame.function, self.frame.function);
        self.helpers.push(Helper {
            function,
            caller,
            params: frame.params,
            result,
            trips: frame.trips,
        });
        self.helpers.len() - 1
    }

    /// Adds the parameter for a pointer of the caller's, or for a copy of what it points to.
    fn receive(&mut self, pointer: Val) {
        let mut like = pointer;
        let copyable = pointer.place().filter(|place| {
            place.view != TypeId::VOID
                && self.space_of(pointer.ty) == self.shop.spaces.stack
                && self.objects[place.object].room(*place) >= self.stride_of(place.view)
                && self.objects[place.object].reserved == 0
                && self.is_initialized(*place, self.stride_of(place.view))
        });
        let by_value = copyable.filter(|_| self.sometimes(Feature::ByValue)).map(|place| {
            self.objects.push(Object::plain(self.stride_of(place.view)));
            like = like.at(Place { object: self.objects.len() - 1, offset: 0, slack: 0, ..place });
            (like.pointer.secret, like.pointer.home) = (true, None);
            place.view
        });
        if let Some(place) = like.place().filter(|_| self.dice.chance(40)) {
            // The helper only reads through this pointer, though it may write there through others.
            self.objects.push(Object {
                writable: false,
                overlaps: true,
                ..self.objects[place.object]
            });
            like = like.at(Place { object: self.objects.len() - 1, ..place });
        }
        let parameter = self.add_parameter(like, Need::Given { argument: pointer.value, by_value });
        self.remember(parameter);
    }

    /// A helper calls itself while a parameter counts down, perhaps as the last thing that it does.
    pub fn recursion_statement(&mut self) {
        let counter_ty = self.int_ty_holding(3);
        let counter = self.parameter(counter_ty, Need::AtMost(3));
        let is_zero = self.icmp_with(IntPredicate::Eq, counter, 0);
        let after = self.label();
        self.leave_if(is_zero, true, after);
        let lowered = self.binary_with(BinaryOp::Add, counter, -1);
        let ty = self.frame.result.map_or(self.int_ty(), |result| result.ty);
        self.frame.result.get_or_insert(Val::new(counter.value, ty));
        let call = self.call(self.frame.function, ty, &[]).risking(self.leeway());
        self.frame.recursion = Some((call, counter.value, lowered.value));
        if self.dice.flip() {
            if ty != TypeId::VOID {
                self.offer(call);
            }
            self.jump(after);
        } else {
            let is_accumulated = self.is_int(ty) && self.dice.flip();
            let result = if is_accumulated { self.changed(call) } else { call };
            self.emit(InstKind::Ret((ty != TypeId::VOID).then_some(result.value)), TypeId::VOID);
        }
        self.join(after);
    }
}
