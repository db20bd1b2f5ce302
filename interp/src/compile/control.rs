//! Blocks, terminators and phis.

use miscomp_core::ir::{Attr, AttrFlag, BlockId, Flags, InstId, InstKind, SecondaryMap, Value};
use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::{Compiler, Instrument, Lowered, Rule, promises};
use crate::{
    Reason, UbKind,
    code::{IndirectBranch, Op, Operand, Pc, Reg, Switch},
};

/// Where blocks start, and the jumps that wait to know it.
#[derive(Debug, Default)]
pub struct Labels {
    starts: SecondaryMap<BlockId, Pc>,
    /// Ops whose targets are still the numbers of blocks.
    unresolved: Vec<Pc>,
    /// For blocks with many predecessors: the place of each among the entries of the first phi.
    entries: FxHashMap<(BlockId, BlockId), usize>,
}

/// Marks a target as the number of a block.
const BLOCK: Pc = 1 << 31;

impl Compiler<'_, '_> {
    /// What the attributes of the function ask of its parameters.
    pub(super) fn prologue(&mut self, params: &[Operand]) {
        let Some(function) = self.module.globals[self.function].as_function() else { return };
        if let Some(unknown) = promises::unknown_attribute(self.ctx, &function.attrs) {
            self.doubt(unknown);
        }
        // These two let a pass add calls or uses on which only the body can say whether they hold.
        let is_total = |attr: &Attr| match *attr {
            Attr::Other { name, .. } => self.ctx[name] == *"nocreateundeforpoison",
            _ => *attr == Attr::Flag(AttrFlag::Speculatable),
        };
        if self.ctx[function.attrs.function].iter().any(is_total) {
            self.doubt(Reason::UnknownPromise(
                "speculatable or nocreateundeforpoison on a definition".to_owned(),
            ));
        }
        for (index, param) in params.iter().enumerate() {
            let rule = Rule::of_attributes(self.ctx, &[function.attrs.param(index)]);
            self.check(param, rule);
        }
    }

    pub(super) fn blocks(&mut self) {
        let body = self.body;
        for &block in &body.order {
            self.labels.starts[block] = self.here();
            if self.program.instrument == Instrument::Probes {
                self.emit(Op::Cover(self.program.probes));
                self.program.probes += 1;
            }
            let mut cost = 0;
            for &inst in &body[block].insts {
                if matches!(body[inst].kind, InstKind::DebugRecord { .. }) {
                    continue;
                }
                cost += 1;
                self.site = inst;
                let (start, unresolved) = (self.ops.len(), self.labels.unresolved.len());
                if let Err(reason) = self.statement(block, inst, cost) {
                    self.ops.truncate(start);
                    self.sites.truncate(start);
                    self.labels.unresolved.truncate(unresolved);
                    self.emit(Op::Undecided(Box::new(reason)));
                    break;
                }
            }
        }
        for pc in std::mem::take(&mut self.labels.unresolved) {
            for_each_target(&mut self.ops[pc as usize], |target| {
                if *target & BLOCK != 0 {
                    *target = self.labels.starts[BlockId::from_u32(*target & !BLOCK)];
                }
            });
        }
    }

    fn statement(&mut self, block: BlockId, id: InstId, cost: u32) -> Lowered {
        let inst = &self.body[id];
        let result = self.operand(id.into())?;
        let moved = match inst.kind {
            InstKind::Store { value, .. } => self.operand(value)?.shape.words,
            InstKind::InsertValue { aggregate: Value::Inst(earlier), member, .. }
                if self.homes.of(earlier) == result.reg =>
            {
                self.operand(member)?.shape.words
            }
            _ => result.shape.words,
        };
        if let words @ 33.. = moved {
            self.emit(Op::Charge(words * 32));
        }
        if !inst.metadata.is_empty() {
            self.note_metadata(id);
        }
        if inst.kind.as_call().is_some() {
            self.call(id, &result)?;
        } else if !inst.kind.is_terminator() {
            self.instruction(id, &result)?;
        }
        if self.program.instrument == Instrument::Trace {
            self.emit(Op::Trace(Box::new(result)));
        }
        if inst.kind.is_terminator() { self.terminator(block, &inst.kind, cost) } else { Ok(()) }
    }

    fn terminator(&mut self, block: BlockId, kind: &InstKind, cost: u32) -> Lowered {
        let unresolved = |block: BlockId| BLOCK | block.as_u32();
        let op = match *kind {
            InstKind::Ret(value) => return self.ret(value, cost),
            InstKind::Br(to) | InstKind::Invoke { normal: to, .. } => {
                return self.edge(block, to, cost);
            }
            InstKind::Unreachable => Op::Undefined(UbKind::Unreachable),
            InstKind::CondBr { condition, if_true, if_false } => {
                let condition = self.operand(condition)?.reg;
                if self.here() > self.labels.starts[block]
                    && let Some(last) = self.ops.last_mut()
                    && let Op::Compare(calc) = *last
                    && calc.dst == condition
                {
                    *last = Op::CompareAndBranch(calc);
                }
                Op::Branch { condition, targets: [if_false, if_true].map(unresolved), cost }
            }
            InstKind::Switch { value, default, ref cases } => {
                let value = self.operand(value)?;
                let case = |&(case, to)| {
                    self.ctx.as_int(case).map(|int| (int.word(0), int.clone(), unresolved(to)))
                };
                let mut sorted: Vec<_> = cases.iter().filter_map(case).collect();
                sorted.sort_by_key(|case| case.0);
                for &(case, _) in cases
                    .iter()
                    .take(16)
                    .filter(|_| self.program.instrument == Instrument::Probes)
                    .collect::<Vec<_>>()
                {
                    let case = self.constant(case)?;
                    self.emit(Op::Compared { a: value.reg, b: case, width: value.width() });
                }
                Op::Switch(Box::new(Switch {
                    value: value.reg,
                    width: value.width(),
                    cases: sorted,
                    default: unresolved(default),
                    cost,
                }))
            }
            InstKind::IndirectBr { address, ref targets } => {
                let targets = targets.iter().map(|&target| (target, unresolved(target))).collect();
                Op::IndirectBranch(Box::new(IndirectBranch {
                    address: self.operand(address)?,
                    targets,
                    cost,
                }))
            }
            InstKind::CallBr { .. } => return Err(Reason::unsupported("callbr")),
            _ => return Err(Reason::unsupported("exceptions")),
        };
        self.branch(block, op)
    }

    /// Emits a terminator, and after it the moves of each edge that leads to phis.
    fn branch(&mut self, from: BlockId, mut op: Op) -> Lowered {
        let at = self.here();
        self.emit(Op::Resume);
        let (mut edges, mut lowered) = (FxHashMap::default(), Ok(()));
        for_each_target(&mut op, |target| {
            let to = BlockId::from_u32(*target & !BLOCK);
            if !self.body.phis(to).is_empty() {
                *target = *edges.entry(to).or_insert_with(|| {
                    let start = self.here();
                    lowered = std::mem::replace(&mut lowered, Ok(())).and(self.edge(from, to, 0));
                    start
                });
            }
        });
        self.ops[at as usize] = op;
        self.labels.unresolved.push(at);
        lowered
    }

    /// Gives the phis of `to` their values, all at once, and jumps there.
    fn edge(&mut self, from: BlockId, to: BlockId, cost: u32) -> Lowered {
        let mut moves: SmallVec<[(Operand, Operand); 4]> = SmallVec::new();
        for &phi in self.body.phis(to) {
            let InstKind::Phi(incoming) = &self.body[phi].kind else { continue };
            let Some(value) = self.incoming(incoming, from, to) else { continue };
            let (dst, mut src) = (self.operand(phi.into())?, self.operand(value)?);
            let is_sibling = |inst: InstId| {
                matches!(self.body[inst].kind, InstKind::Phi(_)) && self.homes.block_of(inst) == to
            };
            if value.as_inst().is_some_and(|inst| inst != phi && is_sibling(inst)) {
                src = self.duplicate(&src)?;
            }
            moves.push((dst, src));
        }
        for (dst, src) in moves {
            self.copy(dst.reg, src.reg, dst.shape.words);
        }
        self.labels.unresolved.push(self.here());
        self.emit(Op::Jump { to: BLOCK | to.as_u32(), cost });
        Ok(())
    }

    fn incoming(
        &mut self,
        incoming: &[(Value, BlockId)],
        from: BlockId,
        to: BlockId,
    ) -> Option<Value> {
        if incoming.len() > 16 {
            if !self.labels.entries.contains_key(&(to, from)) {
                self.labels.entries.extend(
                    incoming.iter().enumerate().map(|(index, entry)| ((to, entry.1), index)),
                );
            }
            let guess = self.labels.entries.get(&(to, from)).and_then(|&index| incoming.get(index));
            if let Some(entry) = guess.filter(|entry| entry.1 == from) {
                return Some(entry.0);
            }
        }
        incoming.iter().find(|entry| entry.1 == from).map(|entry| entry.0)
    }

    fn ret(&mut self, value: Option<Value>, cost: u32) -> Lowered {
        let (mut src, mut words) = (Reg(0), 0);
        if let (Some(value), Some(function)) =
            (value, self.module.globals[self.function].as_function())
        {
            let value = self.operand(value)?;
            let value = self.checked(
                value,
                Rule {
                    outlives_frame: true,
                    ..Rule::of_attributes(self.ctx, &[function.attrs.result])
                },
            )?;
            (src, words) = (value.reg, value.shape.words);
        }
        self.emit(Op::Return { src, words, cost });
        Ok(())
    }

    /// Emits `then` so that it only runs if `condition` holds.
    pub(super) fn when(
        &mut self,
        condition: Reg,
        then: impl FnOnce(&mut Self) -> Lowered,
    ) -> Lowered {
        let chosen = self.temporary(1)?;
        self.emit(Op::Choose { dst: chosen, src: condition });
        let at = self.here();
        self.emit(Op::Resume);
        then(self)?;
        self.ops[at as usize] =
            Op::Branch { condition: chosen, targets: [self.here(), at + 1], cost: 0 };
        Ok(())
    }

    /// Applies the fast-math flags of a `phi`, `select` or call to its result.
    pub(super) fn flag_result(&mut self, result: &Operand, flags: Flags) {
        use crate::{
            semantics::{Pure, float::FloatOp},
            shape::Kind,
        };
        let flags = flags & (Flags::NNAN | Flags::NINF | Flags::NSZ);
        for field in result.shape.fields.iter().filter(|_| !flags.is_empty()) {
            if let Kind::Float(kind) = field.kind {
                let reg = result.reg + field.word;
                self.calc(
                    reg,
                    Pure::Float(FloatOp::Identity, kind),
                    flags,
                    &[reg],
                    field.width,
                    field.width,
                );
            }
        }
    }
}

fn for_each_target(op: &mut Op, mut visit: impl FnMut(&mut Pc)) {
    match op {
        Op::Jump { to, .. } => visit(to),
        Op::Branch { targets, .. } => targets.iter_mut().for_each(visit),
        Op::Switch(switch) => switch
            .cases
            .iter_mut()
            .map(|case| &mut case.2)
            .chain([&mut switch.default])
            .for_each(visit),
        Op::IndirectBranch(branch) => {
            branch.targets.iter_mut().for_each(|target| visit(&mut target.1))
        }
        _ => {}
    }
}
