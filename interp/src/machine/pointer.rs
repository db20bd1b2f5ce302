//! Arithmetic on pointers, their comparison, and casts from and to them.

use miscomp_core::{
    ir::{AddrSpace, ApInt, Flags},
    target::{Cast, Gpu, Role as SpaceRole},
};

use super::{Flow, Machine, Want};
use crate::{
    code::{Calc, Conversion, Convert, Offset, Operand, Reg, SpaceId},
    memory::{Origin, SpaceInfo},
    semantics::{
        self, Operation, Pure,
        int::{self, IntOp, Narrow},
    },
    shape::{Field, Kind},
    value::{Prov, State, Val, Word, low_mask, sign_extend},
};

/// The most open bits of an index that a run forks over.
const MAX_FORKED_INDEX_BITS: u32 = 4;

impl Machine<'_> {
    /// The address space of an operand that is a pointer.
    pub fn space_of(&self, pointer: &Operand) -> SpaceInfo {
        pointer
            .shape
            .fields
            .first()
            .map_or_else(|| self.space(AddrSpace(0)), |field| self.space_of_field(field))
    }

    pub fn space_of_field(&self, pointer: &Field) -> SpaceInfo {
        self.space(if let Kind::Ptr(space) = pointer.kind { space } else { AddrSpace(0) })
    }

    pub fn space(&self, number: AddrSpace) -> SpaceInfo {
        let known = self.program.space_list.iter().find(|known| known.number == number);
        known.copied().unwrap_or_else(|| self.memory.spaces.info(number))
    }

    /// Computes a value from one sample of some operands. If they are open, a run that covers all
    /// choices gets an unknown value. `compute` gives `None` for poison, which `fallible` foretells.
    fn derive<const N: usize>(
        &mut self,
        operands: [Val; N],
        width: u32,
        fallible: bool,
        compute: impl FnOnce(&mut Self, [ApInt; N]) -> Option<Val>,
    ) -> Val {
        let operands = operands.map(|operand| self.blur(operand));
        let state = operands.iter().fold(State::empty(), |state, operand| state | operand.state);
        if state.contains(State::POISON) {
            return Val::poison(width);
        }
        let samples = operands.each_ref().map(|operand| self.choices.sample(operand));
        match compute(self, samples) {
            None => Val::poison(width),
            Some(result) if state.is_empty() || !self.choices.covers_all() => result,
            Some(result) => {
                let risk = if fallible { State::MAYBE_POISON } else { State::empty() };
                let prov =
                    if result.state.contains(State::ADDRESS) { Prov::NONE } else { result.prov };
                Val { prov, ..Val::unknown(result.bits, state | risk) }
            }
        }
    }

    pub(super) fn offset(&mut self, offset: &Offset) {
        let mut index = self.read(offset.index, offset.index_width);
        if index.state & (State::CHOICE - State::APPROXIMATE) == State::MASKED
            && index.mask.count_ones() <= MAX_FORKED_INDEX_BITS
        {
            index = Val::defined(self.settle(offset.index, offset.index_width));
        }
        let (width, base) = (offset.space.width, self.read(offset.base, offset.space.width));
        let prov = base.prov;
        let result = self.derive(
            [base, index],
            width,
            !offset.flags.is_empty(),
            |machine, [base, index]| {
                let address =
                    machine.add_offset(offset, Word::pointer(base.word(0), prov), &index)?;
                let words = [address].into_iter().chain((1..).map(|word| base.word(word)));
                Some(Val { prov, ..Val::defined(ApInt::from_words(width, words)) })
            },
        );
        self.write(offset.dst, &result);
    }

    /// The low word of `base` after one index, unless a flag makes it poison.
    fn add_offset(&mut self, offset: &Offset, base: Word, index: &ApInt) -> Option<u64> {
        let Offset { space, flags, .. } = *offset;
        let width = space.index_width;
        let mut wraps = flags & Flags::NUW;
        wraps.set(Flags::NSW, flags.intersects(Flags::INBOUNDS | Flags::NUSW));
        let index = if index.width() > width {
            int::trunc(wraps, index, width).ok()?
        } else {
            index.sext(width)
        };
        let narrow = |bits: u64| Narrow { bits: bits & low_mask(width), width };
        let (index, scale, start) =
            (narrow(index.word(0)), narrow(offset.scale), narrow(base.bits));
        let distance = int::evaluate(IntOp::Mul, wraps, &index, &scale, &index).ok()?;
        let end = int::evaluate(IntOp::Add, wraps - Flags::NSW, &start, &distance, &start).ok()?;
        let address = base.bits & !low_mask(width) | end.bits;

        if flags.contains(Flags::INBOUNDS)
            && (distance.bits != 0 || offset.checks_zero)
            && !self.stays_in_bounds(offset, base, distance.signed())
        {
            return None;
        }
        if wraps.contains(Flags::NSW) {
            let total =
                i128::from(end.bits) - i128::from(narrow(self.word(offset.origin).bits).bits);
            let exact = i128::from(start.bits) + i128::from(distance.signed()) == end.bits.into();
            if !exact || total != sign_extend(total as u64, width).into() {
                return None;
            }
        }
        if space.has_apertures {
            let spaces = &self.memory.spaces;
            let store = |address: u64| spaces.locate(&space, address).store;
            let is_null = |segment: SpaceInfo| address % Cast::APERTURE_SIZE == segment.null;
            self.notes.left_aperture |= store(base.bits) != store(address)
                || spaces.segment_at(address).is_some_and(is_null);
        }
        Some(address)
    }

    fn stays_in_bounds(&mut self, offset: &Offset, base: Word, distance: i64) -> bool {
        let space = &offset.space;
        let is_null_based = base.prov() == Prov::NONE
            && space.number == AddrSpace(0)
            && !space.object_at_zero
            && !offset.null_is_valid;
        if !base.prov().is_view() && (is_null_based || !self.choices.covers_all()) {
            // An address that is only a number may lie in an object that nothing here knows of.
            return !is_null_based || distance == 0 && base.bits == 0;
        }
        let Some((root, start)) = self.memory.pointee(&base, space) else {
            return distance == 0 || !self.choices.covers_all();
        };
        let Some(object) = self.memory.object(root) else { return true };
        let end = start.saturating_add(distance);
        let within =
            [start, end].iter().all(|offset| (0..=i64::from(object.size)).contains(offset));
        if let (false, Origin::Buffer(buffer)) = (within, object.origin) {
            self.want(Want::Room { buffer, offsets: start.min(end)..start.max(end) });
        }
        within
    }

    pub(super) fn compare_pointers(&mut self, calc: &Calc, space: SpaceId) -> Flow {
        let Operation { pure, flags, from, to: compared } = calc.operation;
        let null = self.program.space_list[usize::from(space.0)].null;
        let mut args = [0, 1].map(|index| {
            let Val { bits, mask, state, prov } = self.read(calc.args[index], from.into());
            let value = Val::chosen(
                bits.zext(compared.into()),
                mask.zext(compared.into()),
                state & State::CHOICE,
            );
            Val { prov, state: value.state | state & State::POISON, ..value }
        });
        let operands = args.each_ref().map(|arg| (arg.bits.word(0), arg.prov));
        let is_open = args.iter().any(|arg| arg.is_masked() && self.is_chosen(arg.prov));
        let operation = Operation { pure, flags, from: compared, to: 1 };
        let mut result = semantics::apply(&operation, &mut args, false, &mut self.choices)?;
        let is_determined = !is_open
            && matches!(pure, Pure::Compare(predicate) if self.is_determined(predicate, flags, operands, null));
        if !is_determined && !result.is_poison() {
            let risk = if flags.is_empty() { State::empty() } else { State::MAYBE_POISON };
            result = Val::unknown(result.bits, result.state | risk);
        }
        self.write(calc.dst, &result);
        Ok(())
    }

    pub(super) fn convert(&mut self, convert: &Convert) {
        let space = &convert.space;
        let result = match convert.kind {
            Conversion::ToInt { kept, width } => {
                self.pointer_to_int(convert.src, space, kept, width)
            }
            Conversion::FromInt { width } => {
                let value = self.read(convert.src, width);
                if value.state.contains(State::ADDRESS) && width <= space.width
                    || self.is_near(value.prov, value.bits.zext(space.width).word(0))
                {
                    Val { prov: value.prov, ..Val::defined(value.bits.zext(space.width)) }
                } else {
                    Val { prov: Prov::CAST, ..resized(self.blur(value), space.width) }
                }
            }
            Conversion::Space { to, cast, nonnull } => {
                let pointer = self.read(convert.src, space.width);
                let prov = pointer.prov;
                if space.role == SpaceRole::Constant && to.role != SpaceRole::Constant {
                    self.expect_unchanging(prov);
                }
                self.derive([pointer], to.width, true, |machine, [address]| {
                    let (address, prov) = match address.word(0) {
                        null if null == space.null
                            && let Some(either) = machine.null_or_aperture(space, &to) =>
                        {
                            return Some(either);
                        }
                        null if null == space.null => (Some(to.null).filter(|_| !nonnull)?, prov),
                        address => (
                            machine.cast_address(address, space, &to, cast)?,
                            if prov == Prov::NONE { Prov::CAST } else { prov },
                        ),
                    };
                    Some(Val { prov, ..Val::defined(ApInt::new(to.width, address.into())) })
                })
            }
            Conversion::Mask { mask, width } => {
                let (pointer, mask) = (self.read(convert.src, space.width), self.read(mask, width));
                let prov = pointer.prov;
                self.derive([pointer, mask], space.width, false, |machine, [address, mask]| {
                    let cleared = (!&mask.zext(space.index_width)).zext(space.width);
                    let address = &address & &!&cleared;
                    let align = machine.memory.object(prov).map_or(1, |object| object.align);
                    let is_open = machine.is_chosen(prov)
                        && cleared.to_u64().is_none_or(|cleared| cleared >= align);
                    Some(Val {
                        prov,
                        ..if is_open {
                            Val::unknown(address, State::empty())
                        } else {
                            Val::defined(address)
                        }
                    })
                })
            }
        };
        self.write(convert.dst, &result);
    }

    /// Passes look through a cast out of a constant space, and take what lies behind it for constant.
    fn expect_unchanging(&mut self, prov: Prov) {
        let object =
            self.memory.object(prov).filter(|it| self.choices.covers_all() && !it.constant);
        let Some((written, whole)) = object.map(|it| (it.written, 0..it.size)) else { return };
        if written {
            self.suspect(crate::UbKind::Invariant);
        }
        self.memory.update(prov, |object| object.invariant = vec![whole]);
    }

    /// What `before` gets for the null of an NVPTX segment in the flat space. `cvta` has no case for
    /// it and gives the start of the aperture, while initializers and round trips give null.
    fn null_or_aperture(&self, from: &SpaceInfo, to: &SpaceInfo) -> Option<Val> {
        let is_open = self.choices.covers_all()
            && to.has_apertures
            && self.memory.spaces.target.gpu == Some(Gpu::Nvptx);
        let [null, aperture] = [to.null, from.aperture?].map(|it| ApInt::new(to.width, it.into()));
        is_open.then(|| Val::chosen(null, aperture, State::empty()))
    }

    fn pointer_to_int(&mut self, src: Reg, space: &SpaceInfo, kept: u32, width: u32) -> Val {
        let pointer = self.read(src, space.width);
        let prov = pointer.prov;
        if prov.is_view() {
            self.memory.expose(prov);
        }
        if prov.is_loan() && self.choices.covers_all() {
            self.memory.note_stored(prov);
            if !self.memory.capturable(prov).contains(miscomp_core::ir::Captures::ADDRESS) {
                self.suspect(crate::UbKind::Captured);
            }
        }
        if !self.is_chosen(prov) || pointer.is_poison() {
            return resized(resized(pointer, kept), width);
        }
        let bits = pointer.bits.zext(kept).zext(width);
        if pointer.is_masked() {
            return Val::unknown(bits, pointer.state);
        }
        let address = Val { state: State::ADDRESS, prov, ..Val::defined(bits) };
        let is_whole =
            width == space.width || width > space.width && self.is_near(prov, pointer.bits.word(0));
        if is_whole && kept == space.width { address } else { self.blur(address) }
    }

    /// A pointer that is not null, in another space. `None` is poison.
    fn cast_address(
        &self,
        address: u64,
        from: &SpaceInfo,
        to: &SpaceInfo,
        cast: Cast,
    ) -> Option<u64> {
        match cast {
            Cast::Resize { signed } => {
                let resize = |bits: u64, from: u32, to: u32| if signed { sign_extend(bits, from) as u64 } else { bits } & low_mask(to);
                let result = resize(address, from.width, to.width);
                // Passes delete a cast there and back, and merge two casts into one. So `before` may
                // not count on an address that the new space cannot name.
                let is_faithful = resize(result, to.width, from.width) == address
                    && self.memory.spaces.locate(from, address).store == to.store;
                (is_faithful || !self.choices.covers_all()).then_some(result)
            }
            // Passes take the result to lie in the aperture, though a wide segment may not fit.
            Cast::IntoFlat { aperture } => Some(aperture.wrapping_add(address))
                .filter(|_| address < Cast::APERTURE_SIZE || !self.choices.covers_all()),
            Cast::FromFlat { aperture } => {
                // Where null is address 0, `after` may get to it by arithmetic on its aperture.
                let may_be_null = to.null == 0 && !self.choices.covers_all();
                Some(address.wrapping_sub(aperture))
                    .filter(|&it| it < Cast::APERTURE_SIZE && (it != to.null || may_be_null))
            }
            Cast::Disjoint | Cast::Undescribed(_) => None,
        }
    }

    pub(super) fn want(&mut self, want: Want) {
        if self.choices.covers_all()
            && self.notes.wants.len() < 16
            && !self.notes.wants.contains(&want)
        {
            self.notes.wants.push(want);
        }
    }
}

/// Zero-extends or truncates, open bits and all.
fn resized(value: Val, width: u32) -> Val {
    if value.is_poison() {
        Val::poison(width)
    } else {
        Val::chosen(value.bits.zext(width), value.mask.zext(width), value.state)
    }
}
