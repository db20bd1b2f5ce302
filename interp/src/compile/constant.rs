//! Constants in registers, and the first contents of globals.

use std::rc::Rc;

use miscomp_core::ir::{ApInt, BinaryOp, ConstId, ConstKind, GlobalId, GlobalKind, InstKind, Type};

use super::{Compiler, Lowered, Program};
use crate::{
    Limit, Reason,
    choices::Role,
    code::{Code, Op, Operand, Reg},
    limits,
    memory::{Byte, Bytes, Order, Tbaa},
    shape::Kind,
    value::Val,
};

/// The initializer of a global.
#[derive(Debug)]
pub struct Initializer {
    /// What every byte holds, unless there is an image.
    pub fill: Byte,
    pub image: Option<Bytes>,
    /// Values that hold addresses, with their offsets. They are ready once `setup` has run.
    pub relocations: Vec<(usize, Operand)>,
    pub setup: Rc<Code>,
}

impl Initializer {
    /// Whether it is known to leave no poison, without a look at the bytes.
    pub fn is_plain(&self) -> bool {
        let is_defined = |image: &Bytes| image.state.is_empty();
        self.relocations.is_empty()
            && self.image.as_ref().map_or(!self.fill.is_poison(), is_defined)
    }
}

impl Program<'_> {
    pub fn initializer(
        &mut self,
        global: GlobalId,
        constant: ConstId,
        tbaa: &mut Tbaa,
    ) -> Lowered<Rc<Initializer>> {
        if let Some(known) = &self.initializers[global] {
            return Ok(known.clone());
        }
        let mut compiler = Compiler::new(self, tbaa, global);
        let (mut image, mut relocations) = (None, Vec::new());
        let fill = uniform(&compiler.ctx[constant].kind);
        if fill.is_none() {
            let size = compiler.ctx.layout_of(compiler.ctx[constant].ty).alloc_size;
            if size > limits::RUN_MEMORY {
                return Err(Reason::Limit(Limit::Memory));
            }
            let mut bytes = Bytes::undef(size as usize);
            if compiler.program.role != Role::Before {
                // Code generators fill padding with zeros, and LLVM folds loads of it accordingly.
                bytes.fill(0..size as usize, Byte::defined(0));
            }
            compiler.paint(constant, 0, &mut bytes, &mut relocations)?;
            image = Some(bytes.slice(0..bytes.len()));
        }
        compiler.emit(Op::Return { src: Reg(0), words: 0, cost: 0 });
        let setup = Rc::new(compiler.finish(Vec::new()));
        let initializer =
            Initializer { fill: fill.unwrap_or(Byte::UNDEF), image, relocations, setup };
        Ok(self.initializers[global].insert(Rc::new(initializer)).clone())
    }
}

/// The byte that a constant consists of, padding included.
fn uniform(kind: &ConstKind) -> Option<Byte> {
    match kind {
        ConstKind::Zero => Some(Byte::defined(0)),
        ConstKind::Undef => Some(Byte::UNDEF),
        ConstKind::Poison => Some(Byte::POISON),
        _ => None,
    }
}

impl Compiler<'_, '_> {
    /// The registers that hold a constant.
    #[inline]
    pub(super) fn constant(&mut self, constant: ConstId) -> Lowered<Reg> {
        match self.program.constants[constant].or_else(|| self.set_up.get(&constant).copied()) {
            Some(reg) => Ok(reg),
            None => self.new_constant(constant),
        }
    }

    fn new_constant(&mut self, constant: ConstId) -> Lowered<Reg> {
        let shape = self.program.shape(self.ctx[constant].ty)?;
        let result = Operand { reg: self.program.reserve(shape.words as usize)?, shape };
        // The ops go to the setup, after those of any constant that this one is made of.
        let outer = (std::mem::take(&mut self.ops), std::mem::take(&mut self.sites));
        let filled = self.fill(constant, &result);
        let ops = std::mem::replace(&mut self.ops, outer.0);
        self.sites = outer.1;
        filled?;
        if ops.is_empty() {
            self.program.constants[constant] = Some(result.reg);
        } else {
            self.setup.extend(ops);
            self.set_up.insert(constant, result.reg);
        }
        Ok(result.reg)
    }

    fn fill(&mut self, constant: ConstId, result: &Operand) -> Lowered {
        let (ctx, dst) = (self.ctx, result.reg);
        let mut each = |value: &dyn Fn(usize, u32) -> Val| {
            for (index, field) in result.shape.fields.iter().enumerate() {
                value(index, field.width)
                    .write(&mut self.program.registers[(dst + field.word).index()..]);
            }
        };
        match &ctx[constant].kind {
            ConstKind::Int(bits) | ConstKind::Float(bits) => {
                each(&|_, _| Val::defined(bits.clone()))
            }
            ConstKind::Zero | ConstKind::NoneToken => {}
            ConstKind::Undef => each(&|_, width| Val::undef(width)),
            ConstKind::Poison => each(&|_, width| Val::poison(width)),
            ConstKind::Bytes(bytes) => {
                each(&|index, _| Val::defined(ApInt::new(8, bytes[index].into())))
            }
            ConstKind::Null => {
                let Some(Kind::Ptr(space)) = result.shape.fields.first().map(|field| field.kind)
                else {
                    return Ok(());
                };
                let ones = self.program.spaces.literal_null(space) != 0;
                Val::defined(ApInt::signed(result.width(), -i128::from(ones)))
                    .write(&mut self.program.registers[dst.index()..]);
            }
            ConstKind::Aggregate(members) => self.fill_members(members.iter().copied(), dst)?,
            ConstKind::Splat(lane) => {
                self.fill_members(std::iter::repeat_n(*lane, result.shape.fields.len()), dst)?
            }
            ConstKind::Global(global)
            | ConstKind::DsoLocalEquivalent(global)
            | ConstKind::NoCfi(global) => match self.module.globals[*global].kind {
                GlobalKind::Alias(aliasee) => self.fill(aliasee, result)?,
                GlobalKind::IFunc(_) => return Err(Reason::unsupported("ifuncs")),
                _ => self.emit(Op::Global { dst, global: *global }),
            },
            &ConstKind::BlockAddress { function, block } => {
                self.emit(Op::Label { dst, function, block })
            }
            ConstKind::Expr(expr) => {
                if matches!(expr.kind, InstKind::Binary { op, .. } if BinaryOp::is_division(op)) {
                    return Err(Reason::unsupported("constant expressions that may trap"));
                }
                if expr.in_range.is_some() {
                    self.doubt(Reason::UnknownPromise("inrange".to_owned()));
                }
                self.operation(&expr.kind, expr.flags, result)?;
                // Without an op of its own it would pass for a constant that needs no setup.
                self.emit(Op::Move { dst: Reg(0), src: Reg(0) });
            }
            ConstKind::Asm(_) | ConstKind::PtrAuth(_) => {
                return Err(Reason::unsupported("signed pointers"));
            }
        }
        Ok(())
    }

    fn fill_members(&mut self, members: impl Iterator<Item = ConstId>, mut reg: Reg) -> Lowered {
        for member in members {
            let member_result = Operand { reg, shape: self.program.shape(self.ctx[member].ty)? };
            self.fill(member, &member_result)?;
            reg = reg + member_result.shape.words;
        }
        Ok(())
    }

    /// Writes a constant into the image of a global.
    fn paint(
        &mut self,
        constant: ConstId,
        at: usize,
        image: &mut Bytes,
        relocations: &mut Vec<(usize, Operand)>,
    ) -> Lowered {
        let (ctx, ty) = (self.ctx, self.ctx[constant].ty);
        let layout = ctx.layout_of(ty);
        match (&ctx[constant].kind, &ctx[ty]) {
            (ConstKind::Bytes(bytes), _) => image.write_plain(at, bytes),
            (
                ConstKind::Aggregate(members),
                Type::Array { .. } | Type::Struct(_) | Type::Named(_),
            ) => {
                for (index, &member) in members.iter().enumerate() {
                    let offset = ctx.stride(ty).map_or_else(
                        || layout.field_offsets[index],
                        |stride| stride * index as u64,
                    );
                    self.paint(member, at + offset as usize, image, relocations)?;
                }
            }
            (kind, _) => match uniform(kind).filter(|_| ctx.is_aggregate(ty)) {
                Some(byte) => image.fill(at..at + layout.store_size as usize, byte),
                None => {
                    let value =
                        Operand { reg: self.constant(constant)?, shape: self.program.shape(ty)? };
                    if self.set_up.contains_key(&constant) {
                        relocations.push((at, value));
                    } else {
                        let order = Order::of(ctx.layout());
                        let widens = self.program.role == Role::Before;
                        image.store(
                            at,
                            &value.shape,
                            &self.program.registers[value.span()],
                            order,
                            widens,
                        );
                    }
                }
            },
        }
        Ok(())
    }
}
