//! Calls of functions with code, and the promises that hold while they run.

use std::{ops::Range, rc::Rc};

use miscomp_core::ir::{GlobalId, ModRef};

use super::{Flow, Machine};
use crate::{
    Limit, Reason, Site, UbKind,
    choices::Role,
    code::{CallSite, Callee, Code, IndirectCall, Operand, Pc, Reg, Scopes},
    compile::{Contract, Promises},
    limits,
    memory::{Floors, Footprint, Intent, Origin, Request},
    value::{Prov, State, Word},
};

/// What the calls under way have promised, together.
#[derive(Clone, Copy, Debug)]
pub struct Ambient {
    pub other: ModRef,
    pub inaccessible: ModRef,
    pub promises: Promises,
    /// Objects born before this may not be freed.
    pub free_floor: u64,
}

impl Default for Ambient {
    fn default() -> Self {
        Self {
            other: ModRef::all(),
            inaccessible: ModRef::all(),
            promises: Promises::empty(),
            free_floor: 0,
        }
    }
}

/// The promises that bind every function that a call reaches.
const INHERITED: Promises =
    Promises::WILL_RETURN.union(Promises::MUST_PROGRESS).union(Promises::NO_SYNC);

/// What to restore when a call returns.
#[derive(Clone, Copy, Debug)]
pub struct Restore {
    ambient: Ambient,
    floors: Floors,
    loans: usize,
    /// When the call began.
    began: u64,
}

/// A call under way.
#[derive(Debug)]
pub struct Frame {
    /// The function's code, or a stub within it.
    pub code: Rc<Code>,
    /// The next op.
    pub pc: Pc,
    /// Where the result goes; nowhere for an outermost call.
    result: Option<Reg>,
    /// Where its objects start in the machine's stack.
    pub stack: usize,
    /// Where the registers of an outer call of the same function are kept.
    spill: Option<usize>,
    restore: Restore,
    pub promises: Promises,
    /// The caller's objects, if this is a tail call.
    hidden: Range<usize>,
    pub rare: Option<Box<Rare>>,
}

/// What few frames need.
#[derive(Debug, Default)]
pub struct Rare {
    /// Where the function goes on after the stub.
    pub resume: Option<(Rc<Code>, Pc)>,
    returned: Option<Vec<Word>>,
    pub variable_arguments: Option<Word>,
    pub scoped: Vec<(Rc<Scopes>, Footprint)>,
    /// Whether one of those accesses has run twice.
    pub scopes_repeat: bool,
}

impl Frame {
    pub fn rare(&mut self) -> &mut Rare {
        self.rare.get_or_insert_default()
    }

    /// The function's own code, even while a stub runs.
    pub fn own_code(&self) -> &Rc<Code> {
        self.rare
            .as_ref()
            .and_then(|rare| rare.resume.as_ref())
            .map_or(&self.code, |(code, _)| code)
    }

    pub fn site(&self) -> Site {
        Site {
            function: self.code.function,
            inst: self.code.sites[self.pc.saturating_sub(1) as usize],
        }
    }
}

/// Copies as many words as both have, field by field: the fast path has only just written them so.
#[inline]
fn copy_words(to: &mut [Word], from: &[Word]) {
    for (to, from) in to.iter_mut().zip(from) {
        (to.bits, to.meta) = (from.bits, from.meta);
        if !from.is_defined() {
            to.mask = from.mask;
        }
    }
}

impl Machine<'_> {
    pub(super) fn call(&mut self, site: &CallSite) -> Flow {
        let Callee::Function(function) = site.callee else { return Ok(()) };
        let code = self.program.function(function, &mut self.memory.tbaa)?;
        self.arguments.resize(Operand::total_words(&site.args), Word::default());
        let mut next = 0;
        for arg in &site.args {
            copy_words(&mut self.arguments[next..], &self.program.registers[arg.span()]);
            next += arg.shape.words as usize;
        }
        self.enter(code, &site.contract, &site.args, Some(site.result.reg))
    }

    /// Calls a function from outside the program, and runs it to its end. `result` has its value.
    pub fn invoke(&mut self, function: GlobalId, args: &[Word]) -> Flow {
        if self.nesting == 64 {
            return Err(Limit::CallDepth.into());
        }
        let depth = self.frames.len();
        self.start(function, args)?;
        self.nesting += 1;
        let ended = self.execute(depth);
        self.nesting -= 1;
        ended
    }

    /// Makes the frame of a call from outside the program.
    pub(super) fn start(&mut self, function: GlobalId, args: &[Word]) -> Flow {
        let code = self.program.function(function, &mut self.memory.tbaa)?;
        let contract = self.program.entry_contract(function);
        self.arguments.clear();
        self.arguments.extend_from_slice(args);
        self.arguments.resize(Operand::total_words(&code.params), Word::default());
        self.enter(code.clone(), &contract, &code.params, None)
    }

    /// Runs code that belongs to no function.
    pub(super) fn run_setup(&mut self, code: Rc<Code>) -> Flow {
        let depth = self.frames.len();
        let frame = self.new_frame(code, None, self.checkpoint());
        self.frames.push(frame);
        self.execute(depth)
    }

    #[inline]
    fn checkpoint(&self) -> Restore {
        Restore {
            ambient: self.ambient,
            floors: self.memory.floors,
            loans: self.memory.loans(),
            began: self.memory.now(),
        }
    }

    #[inline]
    fn new_frame(&mut self, code: Rc<Code>, result: Option<Reg>, restore: Restore) -> Frame {
        let pc = if code.prepared.replace(self.run) == self.run { 0 } else { code.setup };
        let spill = (code.active.replace(code.active.get() + 1) > 0).then(|| {
            self.spill.extend_from_slice(&self.program.registers[code.lasting.clone()]);
            self.spill.len() - code.lasting.len()
        });
        Frame {
            code,
            pc,
            result,
            stack: self.stack.len(),
            spill,
            restore,
            promises: Promises::empty(),
            hidden: 0..0,
            rare: None,
        }
    }

    /// Starts a call with the words in `arguments`, which have the shapes of `args`.
    #[inline]
    fn enter(
        &mut self,
        code: Rc<Code>,
        contract: &Contract,
        args: &[Operand],
        result: Option<Reg>,
    ) -> Flow {
        if self.frames.len() == limits::CALL_DEPTH || self.spill.len() > limits::REGISTERS {
            return Err(Limit::CallDepth.into());
        }
        if contract.promises.contains(Promises::NO_RECURSE) && code.active.get() > 0 {
            return Err(UbKind::NoRecurse.into());
        }
        let (restore, stack) = (self.checkpoint(), self.stack.len());
        let returned = contract.returned.map(|index| {
            let start = Operand::total_words(&args[..index]);
            self.arguments[start..][..args[index].shape.words as usize].to_vec()
        });
        if contract.binds_params {
            self.copy_arguments(contract, args)?;
        }
        let is_variadic = args.len() > code.params.len();
        let variable_arguments = is_variadic
            .then(|| self.pack_variable_arguments(contract, args, code.params.len()))
            .transpose()?;
        // Work-items take turns, so only what their whole launch promises can be held in force.
        if self.memory.races.is_none() {
            self.bind(contract, args)?;
        } else if !self.frames.is_empty() && contract.params.iter().any(|param| param.terms.noalias)
        {
            self.choices.doubt_before(Reason::UnknownPromise(
                "noalias in a function that a kernel calls".to_owned(),
            ));
        }

        let hidden = self
            .frames
            .last()
            .filter(|_| contract.promises.contains(Promises::TAIL))
            .map_or(0..0, |caller| caller.stack..stack);
        self.hide(hidden.clone(), 1);
        let mut frame = Frame {
            stack,
            promises: contract.promises,
            hidden,
            ..self.new_frame(code, result, restore)
        };
        if returned.is_some() || is_variadic {
            (frame.rare().returned, frame.rare().variable_arguments) =
                (returned, variable_arguments);
        }
        if let (Some(first), Some(last)) = (frame.code.params.first(), frame.code.params.last()) {
            let params = &mut self.program.registers[first.reg.index()..last.span().end];
            copy_words(params, &self.arguments);
        }
        self.frames.push(frame);
        Ok(())
    }

    #[inline]
    fn hide(&mut self, objects: Range<usize>, change: i32) {
        for index in objects {
            // LLVM's own `tail` markers take no heed of variable arguments.
            let covers_all = self.choices.covers_all();
            let is_alloca = |origin| covers_all || matches!(origin, Origin::Stack(_));
            self.memory.update(self.stack[index], |object| {
                object.hidden = object
                    .hidden
                    .saturating_add_signed(change * i32::from(is_alloca(object.origin)))
            });
        }
    }

    /// Replaces each `byval` argument by a pointer to a copy.
    fn copy_arguments(&mut self, contract: &Contract, args: &[Operand]) -> Flow {
        let mut word = 0;
        for (arg, param) in args.iter().zip(&contract.params) {
            if let Some((size, align)) = param.byval {
                let (pointer, space) = (self.arguments[word], self.space_of(arg));
                if !pointer.is_defined() {
                    return Err(UbKind::UndefinedOperand.into());
                }
                let source = (size > 0)
                    .then(|| self.reach(&pointer, &space, Intent::read(size)))
                    .transpose()?;
                let home = self.memory.spaces.stack_home(space.number);
                let copy = self.push_object(&Request {
                    home,
                    ..Request::new(Origin::Argument, size, align, space)
                })?;
                if let Some(source) = source {
                    self.copy_bytes(
                        &source,
                        size as usize,
                        self.memory.views[copy.prov().index()].start as usize,
                    );
                }
                // It counts as the callee's own, whatever the callee's memory attributes say.
                self.memory.views[copy.prov().index()].born = u64::MAX;
                self.arguments[word] = copy;
            }
            word += arg.shape.words as usize;
        }
        Ok(())
    }

    /// Puts a contract in force: lends the pointers in `arguments`, and shuts out other memory.
    #[inline]
    pub(super) fn bind(&mut self, contract: &Contract, args: &[Operand]) -> Flow<Restore> {
        let (restore, now) = (self.checkpoint(), self.memory.now());
        if contract.binds_params {
            self.lend_arguments(contract, args)?;
        }
        let (effects, floors) = (&contract.effects, &mut self.memory.floors);
        floors.read = if effects.other.contains(ModRef::READ) { floors.read } else { now };
        floors.write = if effects.other.contains(ModRef::WRITE) { floors.write } else { now };
        self.ambient = Ambient {
            other: self.ambient.other & effects.other,
            inaccessible: self.ambient.inaccessible & effects.inaccessible,
            promises: self.ambient.promises | contract.promises & INHERITED,
            free_floor: if contract.promises.contains(Promises::NO_FREE) {
                now
            } else {
                self.ambient.free_floor
            },
        };
        Ok(restore)
    }

    fn lend_arguments(&mut self, contract: &Contract, args: &[Operand]) -> Flow {
        let mut first = 0;
        for (arg, param) in args.iter().zip(&contract.params) {
            for field in arg.shape.fields.iter().filter(|field| param.is_lent && field.is_pointer())
            {
                let (index, space) = (first + field.word as usize, self.space_of(arg));
                let mut pointer = self.arguments[index];
                let needs_place = !param.terms.initializes.is_empty() || !pointer.prov().is_view();
                let place = if needs_place { self.memory.pointee(&pointer, &space) } else { None };
                if let (Some((root, _)), Prov::CAST | Prov::BYTES) = (place, pointer.prov()) {
                    // Which object an integer points to is settled here, for the length of the call.
                    self.suspect(UbKind::WildAccess);
                    pointer = Word::new(pointer.bits, pointer.mask, pointer.state(), root);
                    if self.memory.allowed(root) != ModRef::all()
                        || !self.memory.respects_noalias(root)
                    {
                        continue;
                    }
                }
                self.memory.lend(
                    &mut pointer,
                    place.map_or(0, |(_, offset)| offset),
                    &param.terms,
                )?;
                self.arguments[index] = pointer;
            }
            first += arg.shape.words as usize;
        }
        Ok(())
    }

    /// Lifts what [`Machine::bind`] put in force.
    #[inline]
    pub(super) fn unbind(&mut self, restore: Restore) {
        if self.memory.loans() > restore.loans {
            self.memory.end_loans(restore.loans, &mut self.result);
        }
        (self.ambient, self.memory.floors) = (restore.ambient, restore.floors);
    }

    /// Returns the value in these registers.
    pub(super) fn leave(&mut self, value: Range<usize>) -> Flow {
        self.result.resize(value.len(), Word::default());
        copy_words(&mut self.result, &self.program.registers[value]);
        let Some(frame) = self.frames.last() else { return Ok(()) };
        if frame.promises.contains(Promises::NO_RETURN) {
            return Err(UbKind::NoReturn.into());
        }
        if let Some(promised) = frame.rare.as_ref().and_then(|rare| rare.returned.as_ref()) {
            // The result may be a `bitcast` of the argument, whose lanes do not line up.
            let is_alike = promised.len() == self.result.len();
            let pairs = || promised.iter().zip(&self.result);
            if is_alike
                && pairs().any(|(promised, given)| {
                    promised.is_defined() && given.is_defined() && promised.bits != given.bits
                })
            {
                return Err(UbKind::Returned.into());
            }
            if !is_alike
                || pairs().any(|(promised, given)| {
                    promised.state() != given.state() && !given.state().contains(State::POISON)
                })
            {
                self.suspect(UbKind::Returned);
            }
        }
        if let Some(began) = self
            .frames
            .last()
            .filter(|frame| frame.promises.contains(Promises::ALLOCATES))
            .map(|frame| frame.restore.began)
        {
            self.check_allocation(began)?;
        }
        let Some(frame) = self.frames.pop() else { return Ok(()) };
        self.unbind(frame.restore);
        self.pop_objects(frame.stack);
        self.hide(frame.hidden.clone(), -1);
        frame.code.active.set(frame.code.active.get() - 1);
        if let Some(start) = frame.spill {
            self.program.registers[frame.code.lasting.clone()]
                .copy_from_slice(&self.spill[start..]);
            self.spill.truncate(start);
        }
        match frame.result {
            Some(reg) => copy_words(&mut self.program.registers[reg.index()..], &self.result),
            None => self.last_site = Some(frame.site()),
        }
        self.fuel.note_return(self.frames.len());
        Ok(())
    }

    /// `noalias` on a result: it points to an object that was made since `began`.
    #[cold]
    fn check_allocation(&mut self, began: u64) -> Flow {
        let pointer = self.result.first().copied().unwrap_or_default();
        let Some(root) = self.memory.root(pointer.prov()) else { return Ok(()) };
        let is_new = self.memory.views[root.index()].born >= began
            && self.memory.object(root).is_some_and(|object| !object.constant);
        match self.role() {
            Role::After
                if !is_new && self.memory.object(root).is_some_and(|object| !object.chosen) =>
            {
                return Err(UbKind::NoAlias.into());
            }
            _ if !is_new => self.suspect(UbKind::NoAlias),
            _ => {}
        }
        Ok(())
    }

    /// Ends the objects of the stack from `kept` on.
    #[inline]
    pub(super) fn pop_objects(&mut self, kept: usize) {
        while self.stack.len() > kept {
            self.stack.pop().into_iter().for_each(|object| self.memory.release(object));
        }
    }

    /// The function that a defined pointer names, or `None` for one that the caller passed in.
    pub fn function_at(&mut self, pointer: &Operand) -> Flow<Option<GlobalId>> {
        let address = self.address(pointer.reg, pointer.width())?;
        let target = self.memory.pointee(&address, &self.space_of(pointer));
        match target.and_then(|(root, offset)| Some((self.memory.object(root)?.origin, offset))) {
            Some((Origin::Function(function), 0)) => Ok(Some(function)),
            Some((Origin::Buffer(_) | Origin::Outside, _)) => Ok(None),
            _ => Err(UbKind::InvalidCall.into()),
        }
    }

    pub(super) fn call_indirectly(&mut self, site: &IndirectCall) -> Flow {
        let function = self.function_at(&site.pointer)?;
        if site
            .allowed
            .as_ref()
            .is_some_and(|allowed| function.is_none_or(|function| !allowed.contains(&function)))
        {
            return Err(UbKind::InvalidCall.into());
        }
        let callee = function.map_or(Callee::Pointer(site.pointer.reg), Callee::Function);
        let Some(frame) = self.frames.last_mut() else { return Ok(()) };
        let known = site
            .stubs
            .borrow()
            .iter()
            .find(|(known, _)| *known == callee)
            .map(|(_, stub)| stub.clone());
        let stub = match known {
            Some(stub) => stub,
            None => {
                let stub =
                    self.program.stub(frame.code.function, site, callee, &mut self.memory.tbaa)?;
                site.stubs.borrow_mut().push((callee, stub.clone()));
                stub
            }
        };
        let pc = std::mem::replace(&mut frame.pc, stub.setup);
        let code = std::mem::replace(&mut frame.code, stub);
        frame.rare().resume = Some((code, pc));
        Ok(())
    }

    pub(super) fn resume(&mut self) {
        if let Some(frame) = self.frames.last_mut()
            && let Some(resume) = frame.rare().resume.take()
        {
            (frame.code, frame.pc) = resume;
        }
    }

    /// Drops the frames of a run that did not finish.
    pub(super) fn abandon_frames(&mut self) {
        self.frames.drain(..).for_each(|frame| frame.own_code().active.set(0));
        self.stack.clear();
        self.spill.clear();
        self.nesting = 0;
    }

    /// Whether `prov` is of an object of the running function's frame.
    pub fn is_own(&self, prov: Prov) -> bool {
        self.memory.root(prov).is_some_and(|root| self.own_objects().contains(&root))
    }

    /// The objects of the running function's frame.
    pub fn own_objects(&self) -> &[Prov] {
        self.frames.last().map_or(&[], |frame| &self.stack[frame.stack..])
    }
}
