//! Gives each value its registers.
//!
//! A value that dies within its block, before any call, shares registers with those of other
//! blocks, and need not be saved when the function recurses. A scalar `alloca` that is only loaded
//! and stored whole lives in a register, and its loads read that register in place where they can.
//! A chain of `insertvalue` builds its aggregate in one place.

use std::ops::Range;

use miscomp_core::ir::{
    Access, BlockId, Body, CastOp, Context, EntityRef, InstId, InstKind, SecondaryMap, Type, Value,
};

use super::{Instrument, Lowered, Program};
use crate::{choices::Role, code::Reg};

/// What is known of an instruction and its uses.
#[derive(Clone, Copy, Debug, Default)]
struct Facts {
    reg: Reg,
    block: u32,
    position: u32,
    /// The calls up to and including this instruction.
    calls: u32,
    last_use: u32,
    uses: u32,
    /// Whether it is used in another block, by a phi, or after a call.
    lasts: bool,
    /// Whether it is used in another block or by a phi.
    leaves: bool,
    in_register: bool,
    has_lifetime: bool,
    /// The instruction whose register it uses.
    shares: Option<InstId>,
    /// For an `alloca` in a register, the position of the next store, during the backward walk.
    next_store: u32,
}

/// The registers of a function's values.
#[derive(Debug, Default)]
pub struct Homes {
    pub params: Vec<Reg>,
    pub lasting: Range<usize>,
    facts: SecondaryMap<InstId, Facts>,
}

impl Homes {
    #[inline]
    pub fn of(&self, inst: InstId) -> Reg {
        self.facts[inst].reg
    }

    pub fn block_of(&self, inst: InstId) -> BlockId {
        BlockId::from_u32(self.facts[inst].block)
    }

    pub fn uses(&self, inst: InstId) -> usize {
        self.facts[inst].uses as usize
    }

    /// The register that holds the contents, if `pointer` is an `alloca` that lives in one.
    #[inline]
    pub fn slot(&self, pointer: Value) -> Option<Reg> {
        pointer
            .as_inst()
            .map(|inst| &self.facts[inst])
            .filter(|facts| facts.in_register)
            .map(|facts| facts.reg)
    }

    /// Whether `llvm.lifetime.start` is applied to this `alloca`.
    pub fn has_lifetime(&self, alloca: InstId) -> bool {
        self.facts[alloca].has_lifetime
    }

    pub fn assign(program: &mut Program, body: &Body) -> Lowered<Self> {
        let mut homes = Self::default();
        homes.facts.resize(body.insts.len());
        homes.number(program, body);
        homes.find_uses(program, body);
        if program.instrument != Instrument::Trace {
            for &block in &body.order {
                homes.share_registers(body, block, program.role);
            }
        }
        homes.place(program, body)?;
        Ok(homes)
    }

    fn number(&mut self, program: &Program, body: &Body) {
        let (ctx, mut calls) = (&program.module.ctx, 0);
        for (position, (block, inst)) in body.placed().enumerate() {
            let kind = &body[inst].kind;
            calls += u32::from(kind.as_call().is_some());
            let is_scalar = |ty| {
                let bits = ctx.layout_of(ty).bits;
                matches!(ctx[ty], Type::Int(_) | Type::Float(_) | Type::Ptr(_))
                    && bits <= 64
                    && bits.is_multiple_of(8)
            };
            let in_register = matches!(*kind, InstKind::Alloca { allocated, count: None, .. } if is_scalar(allocated))
                && block == body.order[0]
                && program.instrument != Instrument::Trace;
            let (block, position) = (block.index() as u32, position as u32);
            self.facts[inst] = Facts {
                block,
                position,
                calls,
                in_register,
                next_store: u32::MAX,
                ..Facts::default()
            };
        }
    }

    fn find_uses(&mut self, program: &Program, body: &Body) {
        let ctx = &program.module.ctx;
        for (_, user) in body.placed() {
            let (inst, at) = (&body[user], self.facts[user]);
            let calls_before = at.calls - u32::from(inst.kind.as_call().is_some());
            let is_phi = matches!(inst.kind, InstKind::Phi(_));
            // The result of an `invoke` is a phi's operand before its block has ended.
            self.facts[user].lasts |= is_phi || inst.kind.is_terminator();
            inst.kind.for_each_operand(|operand| {
                let Some(used) = operand.as_inst() else { return };
                let facts = &mut self.facts[used];
                facts.uses += 1;
                facts.last_use = facts.last_use.max(at.position);
                facts.leaves |= is_phi || facts.block != at.block;
                facts.lasts |= facts.leaves || facts.calls < calls_before;
                facts.in_register = facts.in_register && accesses_whole(ctx, body, user, used);
            });
            if let InstKind::Call(call) = &inst.kind
                && let Some(callee) = ctx.as_global(call.callee)
                && program.module.name_of(callee).starts_with("llvm.lifetime.start")
                && let Some(alloca) =
                    call.args.last().and_then(|pointer| strip(ctx, body, *pointer))
            {
                self.facts[alloca].has_lifetime = true;
            }
        }
    }

    fn share_registers(&mut self, body: &Body, block: BlockId, role: Role) {
        let slot = |facts: &SecondaryMap<InstId, Facts>, pointer: Value| {
            pointer.as_inst().filter(|&inst| facts[inst].in_register)
        };
        for &inst in body[block].insts.iter().rev() {
            let at = self.facts[inst];
            match body[inst].kind {
                InstKind::Load { ptr, .. } if body[inst].metadata.is_empty() && !at.leaves => {
                    // A store that was seen in another block lies before this one or after it all.
                    let unchanged = |slot: &InstId| {
                        !(at.position..at.last_use).contains(&self.facts[*slot].next_store)
                    };
                    self.facts[inst].shares = slot(&self.facts, ptr).filter(unchanged);
                }
                InstKind::Store { value, ptr, .. } => {
                    let Some(slot) = slot(&self.facts, ptr) else { continue };
                    self.facts[slot].next_store = at.position;
                    // `before` needs to see each store, to learn whether memory ever holds poison.
                    if let Some(value) = value.as_inst().filter(|_| role != Role::Before)
                        && matches!(body[value].kind, InstKind::Binary { .. })
                        && (self.facts[value].uses, self.facts[value].position + 1)
                            == (1, at.position)
                        && !self.facts[value].leaves
                    {
                        self.facts[value].shares = Some(slot);
                    }
                }
                InstKind::InsertValue { aggregate: Value::Inst(earlier), .. } => {
                    let Facts { uses, leaves, lasts, position, .. } = self.facts[earlier];
                    if matches!(body[earlier].kind, InstKind::InsertValue { .. })
                        && (uses, leaves) == (1, false)
                        && position < at.position
                    {
                        let last = at.shares.unwrap_or(inst);
                        self.facts[earlier].shares = Some(last);
                        self.facts[last].lasts |= lasts;
                    }
                }
                _ => {}
            }
        }
    }

    fn place(&mut self, program: &mut Program, body: &Body) -> Lowered {
        let mut words = |ty| program.shape(ty).map_or(0, |shape| shape.words as usize);
        let (mut lasting, mut passing) = (0, 0);
        for param in &body.params {
            self.params.push(Reg(lasting as u32));
            lasting += words(param.ty);
        }
        for &block in &body.order {
            let mut used = 0;
            for &inst in &body[block].insts {
                let facts = &mut self.facts[inst];
                facts.lasts |= facts.in_register;
                let next = if facts.lasts { &mut lasting } else { &mut used };
                facts.reg = Reg(*next as u32);
                *next += if facts.shares.is_some() {
                    0
                } else if facts.in_register {
                    1
                } else {
                    words(body[inst].ty)
                };
            }
            passing = passing.max(used);
        }
        let first = program.reserve(lasting + passing + 1)?;
        self.lasting = first.span(lasting as u32);
        self.params.iter_mut().for_each(|reg| *reg = first + reg.0);
        for (_, inst) in body.placed() {
            let Facts { reg, lasts, .. } = self.facts[inst];
            self.facts[inst].reg = first + reg.0 + if lasts { 0 } else { lasting as u32 };
        }
        for (_, inst) in body.placed() {
            if let Some(owner) = self.facts[inst].shares {
                self.facts[inst].reg = self.facts[owner].reg;
            }
        }
        Ok(())
    }
}

/// Whether `user` is a plain load or store of all of `alloca`, with no promise about aliasing.
fn accesses_whole(ctx: &Context, body: &Body, user: InstId, alloca: InstId) -> bool {
    let InstKind::Alloca { allocated, align, .. } = body[alloca].kind else { return false };
    let plain = |access: Access| access.is_plain() && access.align <= align;
    let whole = match body[user].kind {
        InstKind::Load { access, .. } => plain(access) && body[user].ty == allocated,
        InstKind::Store { value, access, .. } => {
            plain(access) && value != alloca.into() && body.type_of(ctx, value) == allocated
        }
        _ => false,
    };
    whole && body[user].metadata.iter().all(|attachment| ctx[attachment.kind] == *"dbg")
}

/// The instruction behind casts and offsets of zero.
fn strip(ctx: &Context, body: &Body, mut pointer: Value) -> Option<InstId> {
    // Unreachable code may cast a value to itself.
    for _ in 0..16 {
        let is_zero = |index: &Value| ctx.as_int(*index).is_some_and(|index| index.is_zero());
        pointer = match &body[pointer.as_inst()?].kind {
            InstKind::Cast { op: CastOp::BitCast | CastOp::AddrSpaceCast, value } => *value,
            InstKind::Gep { base, indices, .. } if indices.iter().all(is_zero) => *base,
            _ => break,
        };
    }
    pointer.as_inst()
}
