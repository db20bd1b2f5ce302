//! Intrinsics that work across the lanes of a vector.

use std::rc::Rc;

use miscomp_core::ir::{Access, Align, Call, Flags, InstId};

use super::{
    Compiler, Lowered, Rule,
    inst::format,
    intrinsic::{float_op, is_shaped_like},
};
use crate::{
    Reason,
    choices::Role,
    code::{Offset, Operand, Reg},
    memory::SpaceInfo,
    semantics::{Pure, float::FloatOp, int::IntOp},
    shape::{Field, Shape},
    value::{Val, words_for},
};

/// Where the lanes of a masked access lie.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Addressing {
    Consecutive,
    /// Only the active lanes take room.
    Compressed,
    Scattered,
}

impl Compiler<'_, '_> {
    pub(super) fn vector_intrinsic(
        &mut self,
        id: InstId,
        call: &Call,
        name: &str,
        args: &[Operand],
        result: &Operand,
    ) -> Lowered<bool> {
        let name = name.trim_start_matches("experimental.");
        if let Some(name) = name.strip_prefix("masked.") {
            return self.masked(id, call, name, args, result);
        }
        if let Some(name) = name.strip_prefix("vector.reduce.") {
            return self.reduce(name, self.body[id].flags, args, result);
        }
        let (width, lanes) = (result.width(), result.shape.fields.len());
        let count = |operand: &Operand| operand.shape.fields.len();
        let joined: Vec<Reg> = args
            .iter()
            .take(2)
            .flat_map(|arg| (0..count(arg)).map(|lane| arg.lane(lane)))
            .collect();
        let at = self.immediate(call, args.len().saturating_sub(1)) as usize;
        let source: Box<dyn Fn(usize) -> usize> = match (name, args) {
            ("stepvector", []) => {
                for lane in 0..lanes {
                    let step = self.int(width, lane as i128)?;
                    self.copy(result.lane(lane), step, words_for(width));
                }
                return Ok(true);
            }
            _ if args.first().is_none_or(|first| first.width() != width) => return Ok(false),
            ("vector.reverse", [_]) => Box::new(|lane| lanes - 1 - lane),
            ("vector.extract", [_, _]) => Box::new(|lane| at.saturating_add(lane)),
            ("vector.insert", [_, part, _]) => Box::new(|lane| {
                if (at..at.saturating_add(count(part))).contains(&lane) {
                    lanes + lane - at
                } else {
                    lane
                }
            }),
            ("vector.interleave2", [_, _]) => Box::new(|lane| lane / 2 + lane % 2 * (lanes / 2)),
            ("vector.deinterleave2", [_]) => Box::new(|lane| lane * 2 % lanes + lane * 2 / lanes),
            _ => return Ok(false),
        };
        let poison = self.literal(Val::poison(width))?;
        let available = if name == "vector.extract" { count(&args[0]) } else { joined.len() };
        for lane in 0..lanes {
            self.copy(
                result.lane(lane),
                joined[..available].get(source(lane)).copied().unwrap_or(poison),
                words_for(width),
            );
        }
        Ok(true)
    }

    fn reduce(
        &mut self,
        name: &str,
        flags: Flags,
        args: &[Operand],
        result: &Operand,
    ) -> Lowered<bool> {
        let float = |op| Pure::Float(op, format(result));
        let pure = match name {
            "add" => Pure::Int(IntOp::Add),
            "mul" => Pure::Int(IntOp::Mul),
            "and" => Pure::Int(IntOp::And),
            "or" => Pure::Int(IntOp::Or),
            "xor" => Pure::Int(IntOp::Xor),
            "smin" => Pure::Int(IntOp::SMin),
            "smax" => Pure::Int(IntOp::SMax),
            "umin" => Pure::Int(IntOp::UMin),
            "umax" => Pure::Int(IntOp::UMax),
            "fadd" => float(FloatOp::Add),
            "fmul" => float(FloatOp::Mul),
            _ => match float_op(name)
                .or_else(|| float_op(name.strip_prefix('f')?))
                .filter(|op| op.arity() == 2)
            {
                Some(op) => float(op),
                None => return Ok(false),
            },
        };
        let width = result.width();
        if width == 0 || args.is_empty() || args.iter().any(|arg| arg.width() != width) {
            return Ok(false);
        }
        let mut lanes =
            args.iter().flat_map(|arg| (0..arg.shape.fields.len()).map(|lane| arg.lane(lane)));
        self.copy(result.reg, lanes.next().unwrap_or_default(), words_for(width));
        self.flag_result(result, flags);
        for lane in lanes {
            self.calc(result.reg, pure, flags, &[result.reg, lane], width, width);
        }
        Ok(true)
    }

    fn masked(
        &mut self,
        id: InstId,
        call: &Call,
        name: &str,
        args: &[Operand],
        result: &Operand,
    ) -> Lowered<bool> {
        let (write, addressing) = match name {
            "load" | "store" => (name == "store", Addressing::Consecutive),
            "gather" | "scatter" => (name == "scatter", Addressing::Scattered),
            "expandload" | "compressstore" => (name == "compressstore", Addressing::Compressed),
            _ => return Ok(false),
        };
        // Up to LLVM 21 the alignment is an operand after the pointer, and later an attribute on it.
        let (value, pointer, mask) = match args {
            [value, pointer, .., mask] if write => (value, pointer, mask),
            [pointer, .., mask, passthrough] if !write && passthrough.shape == result.shape => {
                self.copy(result.reg, passthrough.reg, result.shape.words);
                (result, pointer, mask)
            }
            _ => return Ok(false),
        };
        let position = usize::from(write);
        let stated = self.ctx[call.attrs.param(position)].align();
        let align =
            if args.len() == 4 { Align::new(self.immediate(call, position + 1)) } else { stated }
                .unwrap_or(Align::ONE);
        let pointers =
            if addressing == Addressing::Scattered { mask.shape.fields.len() } else { 1 };
        if !is_shaped_like(mask, value, |_, width| width == 1)
            || pointer.shape.fields.len() != pointers
        {
            return Ok(false);
        }
        let (space, field) =
            (self.space_of(pointer)?, Field::new(value.shape.fields[0].kind, value.width()));
        if !field.is_whole() && addressing != Addressing::Scattered {
            return Err(Reason::unsupported("masked access to lanes that are not whole bytes"));
        }
        let (shape, stride) = (Rc::new(Shape::single(field)), u64::from(field.bytes));
        let cursor = self.duplicate(pointer)?;
        if args.len() == 4
            && addressing == Addressing::Consecutive
            && self.program.role == Role::Before
        {
            // As an operand, the alignment binds even if the first lane is off.
            self.check(&cursor, Rule { align: align.bytes(), noundef: true, ..Rule::default() });
        }
        let cursor = cursor.reg;
        for lane in 0..value.shape.fields.len() {
            let (address, align) = match addressing {
                Addressing::Consecutive => (cursor, align.at_offset(lane as u64 * stride)),
                Addressing::Compressed => (cursor, align.at_offset(stride)),
                Addressing::Scattered => (pointer.lane(lane), align),
            };
            let scalar = Operand { reg: value.lane(lane), shape: shape.clone() };
            self.when(mask.lane(lane), |compiler| {
                compiler.transfer(id, &scalar, address, space, Access::plain(align), write);
                if addressing == Addressing::Compressed {
                    compiler.advance(cursor, stride, space)
                } else {
                    Ok(())
                }
            })?;
            if addressing == Addressing::Consecutive {
                self.advance(cursor, stride, space)?;
            }
        }
        Ok(true)
    }

    fn advance(&mut self, pointer: Reg, bytes: u64, space: SpaceInfo) -> Lowered {
        let index = self.int(64, bytes.into())?;
        let offset = Offset {
            dst: pointer,
            base: pointer,
            origin: pointer,
            index,
            index_width: 64,
            scale: 1,
            flags: Flags::empty(),
            space,
            checks_zero: false,
            null_is_valid: false,
        };
        self.offset(offset, Some(bytes))
    }
}
