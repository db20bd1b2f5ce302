//! Inputs that meet the needs of the entry's parameters.

use miscomp_core::ir::*;
use miscomp_interp::{Buffer, Cell, Contents, Input, Launch, Scalar};

use smallvec::SmallVec;

use super::{BufferNeed, Need, Smith, constants::float_bits, number};
use crate::{families::STORABLE, features::Feature};

const HINTS: u32 = 6;

/// The alignment of the buffers in hints. A pointer with less starts inside its buffer.
const BUFFER_ALIGN: u64 = 64;

impl Smith<'_> {
    pub fn hints(&mut self) -> Vec<Input> {
        let count = if self.frame.params.is_empty() { 2 } else { HINTS };
        let landmarks = self.landmarks();
        (0..count).map(|round| self.hint(round, &landmarks)).collect()
    }

    /// Some constants that the entry compares with, switches on or adds.
    fn landmarks(&self) -> SmallVec<[ConstId; 16]> {
        let mut landmarks = SmallVec::<[ConstId; 16]>::new();
        for inst in self.body().insts.values() {
            match &inst.kind {
                InstKind::ICmp { rhs, .. } | InstKind::Binary { op: BinaryOp::Add, rhs, .. } => {
                    landmarks.extend(rhs.as_const())
                }
                InstKind::Switch { cases, .. } => {
                    landmarks.extend(cases.iter().take(3).map(|case| case.0))
                }
                _ => {}
            }
        }
        landmarks.retain(|constant| self.ctx().as_int(*constant).is_some());
        landmarks
    }

    /// In round 0 the numbers are small and the buffers apart; in odd rounds buffers may overlap.
    /// In the last, a parameter without `noundef` may be poison.
    fn hint(&mut self, round: u32, landmarks: &[ConstId]) -> Input {
        let launch = Launch { group: [self.group_size, 1, 1], groups: [1; 3] };
        let mut input = Input {
            world: if round == 0 { 0 } else { self.dice.bits() as u32 },
            launch: (self.group_size > 1).then_some(launch),
            args: Vec::with_capacity(self.frame.params.len()),
            ..Input::default()
        };
        let mut overlapped = None;
        for index in 0..self.frame.params.len() {
            let parameter = self.frame.params[index];
            let ty = parameter.val.ty;
            let scalar = match parameter.need {
                Need::AtMost(max) => i64::from(self.up_to(max, round)).into(),
                Need::Wrapping { max, bits } => {
                    let width = self.width(ty);
                    let high = number(&mut self.dice, width).shl(bits);
                    Scalar::Bits(&high | &ApInt::new(width, self.up_to(max, round).into()))
                }
                Need::Buffer(need) if need.nullable && round > 0 && self.dice.flip() => {
                    Scalar::Null
                }
                Need::Buffer(need) => {
                    let overlaps = round % 2 == 1 && self.objects[need.object].overlaps;
                    let mut apart = None;
                    let shared = if overlaps { &mut overlapped } else { &mut apart };
                    self.buffer_argument(need, &mut input, shared)
                }
                Need::Anything
                    if round + 1 == HINTS && self.sometimes(Feature::LooseParameters) =>
                {
                    Scalar::Poison
                }
                Need::Anything
                    if round > 1
                        && self.width(ty) > 1
                        && self.is_int(ty)
                        && self.dice.chance(35)
                        && !landmarks.is_empty() =>
                {
                    let (landmark, width) = (self.dice.pick(landmarks), self.width(ty));
                    let step = ApInt::signed(width, self.dice.pick(&[0, 0, 0, 1, -1]));
                    Scalar::Bits(
                        &self.ctx().as_int(landmark).expect("an integer").sext(width) + &step,
                    )
                }
                Need::Anything | Need::Given { .. } => {
                    let lanes = self.ctx().lanes(ty).unwrap_or(1);
                    let lane = self.ctx().scalar_of(ty);
                    input.args.push((0..lanes).map(|_| self.any_scalar(lane, round)).collect());
                    continue;
                }
            };
            input.args.push(vec![scalar]);
        }
        input
    }

    fn up_to(&mut self, max: u32, round: u32) -> u32 {
        if round == 1 { max } else { self.dice.between(0, max) }
    }

    fn any_scalar(&mut self, ty: TypeId, round: u32) -> Scalar {
        let width = self.width(ty);
        Scalar::Bits(match self.ctx()[ty].clone() {
            Type::Float(kind) => float_bits(&mut self.dice, kind),
            Type::Ptr(_) if self.dice.chance(30) => return Scalar::Null,
            _ if width == 0 || self.ctx().is_aggregate(ty) => return 0.into(),
            _ if round == 0 => ApInt::new(width, self.dice.below(12).into()),
            _ => self.number(width),
        })
    }

    /// A pointer into a new buffer, or into the one that `shared` names if that will do.
    fn buffer_argument(
        &mut self,
        need: BufferNeed,
        input: &mut Input,
        shared: &mut Option<usize>,
    ) -> Scalar {
        let align = need.align.bytes();
        let reused = shared.filter(|&index| input.buffers[index].space == need.home);
        let index = reused.unwrap_or_else(|| self.empty_buffer(need.home, input));
        *shared = Some(index);
        let steps = if reused.is_some() { self.dice.below(3) } else { self.dice.below(2) };
        let offset = align * u64::from(steps);
        let size = u64::from(self.stride_of(need.ty) * self.group_size);
        self.grow(&mut input.buffers[index], offset + size);
        if self.objects[need.object].reserved != 0 {
            let element = self.objects[need.object].element.expect("a table of pointers");
            self.point_elsewhere(element, index, offset..offset + size, input);
        }
        Scalar::Buffer { index: index as u32, offset: offset as i64 }
    }

    fn empty_buffer(&self, space: AddrSpace, input: &mut Input) -> usize {
        input.buffers.push(Buffer { space, align: BUFFER_ALIGN, contents: Contents::default() });
        input.buffers.len() - 1
    }

    /// Grows a buffer to `len` bytes, which are noise or small numbers.
    fn grow(&mut self, buffer: &mut Buffer, len: u64) {
        let bytes = &mut buffer.contents.bytes;
        let len = bytes.len().max(len as usize);
        let mask =
            self.dice.pick(&[u64::MAX, u64::MAX, 0x3f3f_3f3f_3f3f_3f3f, 0x0300_0003_0300_0003]);
        bytes.reserve(len + 8);
        while bytes.len() < len {
            bytes.extend((self.dice.bits() & mask).to_le_bytes());
        }
        bytes.truncate(len);
    }

    /// Makes `range` of a buffer an array of `pointer`s, each to a buffer of its own.
    fn point_elsewhere(
        &mut self,
        pointer: TypeId,
        table: usize,
        range: std::ops::Range<u64>,
        input: &mut Input,
    ) {
        let (space, size) = (self.space_of(pointer), self.size_of(pointer));
        let home = if space == self.shop.spaces.flat { self.shop.spaces.global } else { space };
        for offset in range.step_by(size as usize) {
            let index = self.empty_buffer(home, input);
            self.grow(&mut input.buffers[index], STORABLE.into());
            let value = Scalar::Buffer { index: index as u32, offset: 0 };
            input.buffers[table].contents.cells.push(Cell { offset, size, space, value });
        }
    }
}
