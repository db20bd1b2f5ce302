//! What an outside function does, drawn from the input's seed within what it is allowed.

use miscomp_core::ir::{ApInt, Captures, ModRef};
use rand::{Rng, seq::IndexedRandom};

use super::{OutsideCall, OutsideObject, Produced, Write, survey::Reach};
use crate::{
    Limit, Scalar, UbKind,
    code::CallSite,
    compile::Promises,
    draw,
    machine::{Flow, Machine},
    memory::{HAS_PROV, Intent, Region},
    shape::{Field, Kind},
    value::Prov,
};

/// After so many calls, the first that may do so never returns. That ends loops which only call.
const LAST_CALL: usize = 100;
/// The bytes of an object that is returned, unless more are promised.
const OBJECT_SIZE: u64 = 64;

impl Machine<'_> {
    /// Decides what a call does, and does it to memory.
    pub(super) fn behave(
        &mut self,
        call: &mut OutsideCall,
        site: &CallSite,
        reach: &[Reach],
    ) -> Flow {
        let promises = site.contract.promises | self.ambient.promises;
        let is_event = call.rights.inaccessible.is_all();
        // LLVM takes a callee without effects to return if progress is promised.
        let must_return = promises.contains(Promises::WILL_RETURN)
            || !is_event && promises.contains(Promises::MUST_PROGRESS);
        let is_lively = self.world.seed != 0 && !site.known_to_llvm;
        let wants_to_halt = self.world.calls > LAST_CALL && is_event
            || is_lively && self.world.seed % 4 == 3 && self.world.rng.random_bool(0.4);
        call.halts = !must_return
            && (wants_to_halt && !promises.contains(Promises::SPECULATABLE)
                || promises.contains(Promises::NO_RETURN));
        if call.halts {
            return Ok(());
        }

        for (index, param) in
            site.contract.params.iter().enumerate().filter(|(_, param)| param.byval.is_none())
        {
            for &(start, end) in &param.terms.initializes {
                let pointer = self.word(site.args[index].reg);
                let (_, base) = self
                    .memory
                    .pointee(&pointer, &self.space_of(&site.args[index]))
                    .ok_or(UbKind::Initializes)?;
                let reach = Reach { prov: pointer.prov(), access: ModRef::WRITE, via: Some(index) };
                let size = u64::try_from(end.saturating_sub(start))
                    .ok()
                    .filter(|size| *size < 1 << 20)
                    .ok_or(Limit::Memory)?;
                call.writes.push(
                    self.scribble(&reach, base.saturating_add(start) as u64, size)
                        .ok_or(UbKind::Initializes)?,
                );
            }
        }
        for reach in reach.iter().filter(|reach| is_lively && reach.access.contains(ModRef::WRITE))
        {
            let is_dead_after =
                reach.via.is_some_and(|index| site.contract.params[index].terms.dead_on_return);
            if !is_dead_after
                && self.world.rng.random_bool(if reach.via.is_some() { 0.8 } else { 0.3 })
            {
                self.overwrite(reach, &mut call.writes);
            }
        }
        for (arg, &(access, _)) in
            site.args.iter().zip(&call.rights.args).filter(|(_, (_, kept))| *kept)
        {
            let prov = self.word(arg.reg).prov();
            self.memory.note_stored(prov);
            if !self.world.escaped.contains(&(prov, access)) {
                self.world.escaped.push((prov, access));
            }
        }
        for field in &site.result.shape.fields {
            let produced = self.produce(field, site, is_event)?;
            call.result.push(produced);
        }
        Ok(())
    }

    /// Writes over an object, or a part of it, but leaves its pointers whole.
    fn overwrite(&mut self, reach: &Reach, writes: &mut Vec<Write>) {
        let Some(range) = self.memory.object(reach.prov).map(|object| object.range()) else {
            return;
        };
        let size = range.len().min(256);
        let is_free =
            |at: usize| !self.memory.bytes.byte(range.start + at).state.intersects(HAS_PROV);
        let free: Vec<bool> = (0..size).map(is_free).collect();
        let mut start = 0;
        for run in free.chunk_by(|a, b| a == b) {
            if run[0] {
                writes.extend(self.scribble(reach, start, run.len() as u64));
            }
            start += run.len() as u64;
        }
    }

    /// Writes some bytes, unless a promise forbids it.
    fn scribble(&mut self, reach: &Reach, offset: u64, size: u64) -> Option<Write> {
        let space = self.space(self.memory.object(reach.prov)?.home);
        let pointer = self.memory.pointer_into(reach.prov, offset as i64, &space)?;
        let reached =
            self.memory.reach(&pointer, &space, Intent::write(size), &mut self.choices).ok()?;
        let data = draw::bytes(&mut self.world.rng, size as usize, self.memory.order, &[]);
        self.memory.bytes.write_plain(reached.at, &data);
        Some(Write { via: reach.via, root: reached.root, offset, data })
    }

    fn produce(&mut self, field: &Field, site: &CallSite, is_event: bool) -> Flow<Produced> {
        if let Some(index) = site.contract.returned.filter(|&index| {
            (site.args[index].shape.words, site.args[index].width())
                == (site.result.shape.words, site.result.width())
        }) {
            return Ok(Produced::Argument(index));
        }
        if let Kind::Ptr(_) = field.kind {
            return self.produce_pointer(field, site, is_event);
        }
        let world = &mut self.world;
        let drawn = if world.seed == 0 {
            ApInt::zero(field.width)
        } else {
            draw::scalar(&mut world.rng, field, &[])
        };
        let bits = match (world.given.get(world.produced.len()), site.contract.result_range) {
            (Some(Scalar::Bits(given)), _) => given.sext(field.width),
            (_, Some((start, count @ 1..))) => {
                ApInt::new(field.width, start.wrapping_add(drawn.word(0) % count).into())
            }
            _ => drawn,
        };
        world.produced.push(bits.clone());
        Ok(Produced::Bits(bits))
    }

    fn produce_pointer(
        &mut self,
        field: &Field,
        site: &CallSite,
        is_event: bool,
    ) -> Flow<Produced> {
        let space = self.space_of_field(field);
        let (is_new, (size, align)) =
            (site.contract.promises.contains(Promises::ALLOCATES), site.contract.result_bytes);
        let may_return = |&index: &usize| {
            let (arg, param) = (&site.args[index], &site.contract.params[index]);
            let captures =
                param.terms.captures_by_return & self.memory.capturable(self.word(arg.reg).prov());
            arg.shape == site.result.shape
                && param.byval.is_none()
                && captures.contains(Captures::PROVENANCE)
        };
        let args: Vec<usize> = (0..site.args.len()).filter(may_return).collect();
        let is_plain = |prov: &Prov| {
            self.memory
                .object(*prov)
                .is_some_and(|object| object.loans.is_empty() && object.home == space.number)
                && !prov.is_loan()
        };
        let known: Vec<Prov> = self
            .ambient_objects(ModRef::all())
            .filter(|reach| reach.access.is_all())
            .map(|reach| reach.prov)
            .filter(is_plain)
            .collect();
        let rng = &mut self.world.rng;
        match if self.world.seed == 0 { 8 } else { rng.random_range(0..8) } {
            0 => return Ok(Produced::Null),
            1 | 2 if !is_new && let Some(&index) = args.choose(rng) => {
                return Ok(Produced::Argument(index));
            }
            3 | 4
                if !is_new
                    && is_event
                    && let Some(&root) = known.choose(rng) =>
            {
                return Ok(Produced::Object(root));
            }
            _ => {}
        }
        let size = size.max(OBJECT_SIZE);
        let align = if self.world.seed != 0 && rng.random_ratio(1, 8) { 1 } else { align.max(16) };
        let address = self
            .world
            .addresses
            .take(&space, Region::Fixed, size, align, 16)
            .filter(|_| size < 1 << 20)
            .ok_or(Limit::Memory)?;
        let contents = draw::bytes(rng, size as usize, self.memory.order, &[]);
        let mut object = OutsideObject {
            root: Prov::NONE,
            space: space.number,
            address,
            align,
            contents,
            is_new,
        };
        object.root = self.make_outside_object(&object)?;
        if !is_new {
            self.world.escaped.push((object.root, ModRef::all()));
        }
        let produced = Produced::Object(object.root);
        self.world.record.objects.push(object);
        Ok(produced)
    }
}
