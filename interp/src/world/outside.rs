//! Calls of functions that the module only declares.
//!
//! A callee that can keep state of its own is an event, with a place in the order. Any other call
//! may be moved, merged or dropped, so it is keyed by what it can see: equal calls act alike.

use std::rc::Rc;

use miscomp_core::ir::{Captures, ModRef};

use smallvec::SmallVec;

use super::{
    EventKind, Link, Meaning, Mismatch, Observation, OutsideCall, Produced, Record, Rights, Shown,
    Write,
    matching::{Matcher, Shaped},
    survey::Reach,
};
use crate::{
    Difference, Limit, Reason, UbKind,
    choices::Role,
    code::{CallSite, Callee},
    compile::Promises,
    machine::{Flow, Machine, Stop},
    memory::{Byte, Intent, Origin, Request},
    value::{Prov, Val, Word},
};

/// The most keyed calls that one run tells apart.
const MAX_KEYED_CALLS: usize = 256;

/// A recorded call that this one matches.
struct Found {
    call: Rc<OutsideCall>,
    links: Vec<Link>,
    unsure: bool,
}

impl Machine<'_> {
    pub fn call_outside(&mut self, site: &CallSite) -> Flow {
        let callee = match site.callee {
            Callee::Pointer(pointer) => {
                format!("the function at {:#x}", self.word(pointer).bits).into()
            }
            _ => site.outside_name.clone().unwrap_or_default(),
        };
        if self.role() == Role::Alone {
            return Err(Reason::Unsupported(format!("a call of {callee}")).into());
        }
        self.world.calls += 1;
        let rights = self.rights(site);
        match self.replay() {
            Some(record) => self.replay_call(&record, site, &callee, &rights),
            None => self.record_call(site, callee, rights),
        }
    }

    /// What the attributes in force let the callee do.
    fn rights(&self, site: &CallSite) -> Rights {
        let effects = &site.contract.effects;
        let inaccessible = effects.inaccessible & self.ambient.inaccessible;
        let args = site.args.iter().zip(&site.contract.params).map(|(arg, param)| {
            let prov = self
                .words(arg)
                .first()
                .filter(|word| word.is_defined())
                .map_or(Prov::NONE, Word::prov);
            let object = self
                .memory
                .object(prov)
                .filter(|_| arg.shape.fields.len() == 1 && param.byval.is_none());
            let access = object.map_or(ModRef::empty(), |object| {
                param.terms.access
                    & if object.constant { ModRef::READ } else { self.memory.allowed(prov) }
            });
            let may_keep = (param.terms.captures & self.memory.capturable(prov))
                .contains(Captures::PROVENANCE);
            (access, object.is_some() && may_keep && inaccessible.is_all())
        });
        Rights { other: effects.other & self.ambient.other, inaccessible, args: args.collect() }
    }

    fn attempt(
        &self,
        recorded: &Rc<OutsideCall>,
        site: &CallSite,
        is_trial: bool,
    ) -> Flow<Result<Found, Mismatch>> {
        let values: SmallVec<[Shaped; 4]> =
            site.args.iter().map(|arg| (&*arg.shape, self.words(arg))).collect();
        let callee = &recorded.callee;
        let name = |index: usize, fault| {
            (
                Difference::Argument { callee: callee.to_string(), index: index as u32, fault },
                format!("calls {callee} with argument {index} ="),
            )
        };
        let mut matcher = Matcher::new(self);
        matcher.is_trial = is_trial;
        Ok(match matcher.observation(&recorded.observation, &values, name)? {
            Some(mismatch @ Mismatch { bytes: Some(_), .. }) => {
                Err(Mismatch { context: format!("when it calls {callee}"), ..mismatch })
            }
            Some(mismatch) => Err(mismatch),
            None => {
                Ok(Found { call: recorded.clone(), links: matcher.links, unsure: matcher.unsure })
            }
        })
    }

    /// The best match among keyed calls, or else the last one of this callee.
    fn find_keyed(
        &mut self,
        keyed: &[Rc<OutsideCall>],
        site: &CallSite,
        callee: &str,
        rights: &Rights,
    ) -> Flow<Result<Found, Option<Rc<OutsideCall>>>> {
        let (mut best, mut is_ambiguous) = (Err(None), false);
        self.charge(keyed.len() as u64 * 64);
        for recorded in keyed.iter().filter(|call| {
            *call.callee == *callee && call.epoch.is_none_or(|epoch| epoch == self.world.epoch)
        }) {
            match (self.attempt(recorded, site, true)?, &best) {
                // A local matches any object that looks alike, but the callee may not act on each alike.
                (Ok(found), Ok(_)) if !self.can_repeat(&found, rights, site) => {}
                (Ok(found), Err(_)) if !self.can_repeat(&found, rights, site) => {
                    best = if self.role() == Role::Before { best } else { Ok(found) };
                }
                // A call that was shown undef matches much, so an earlier one may be the one meant.
                (Ok(found), _) if !found.unsure => {
                    return Ok(Ok(Found { unsure: is_ambiguous, ..found }));
                }
                (Ok(found), _) => (best, is_ambiguous) = (Ok(found), true),
                (Err(_), Err(_)) => best = Err(Some(recorded.clone())),
                (Err(_), Ok(_)) => {}
            }
        }
        Ok(best)
    }

    /// Whether this call has the rights and the room to do what a recorded one did.
    fn can_repeat(&self, found: &Found, rights: &Rights, site: &CallSite) -> bool {
        let has_room = |write: &Write| {
            let link = found.links.iter().find(|link| link.recorded == write.root);
            link.and_then(|link| Some((link, self.memory.object(link.own)?))).is_none_or(
                |(link, object)| {
                    write
                        .offset
                        .checked_add_signed(link.shift)
                        .is_some_and(|start| start + write.data.len() as u64 <= object.size.into())
                },
            )
        };
        (site.known_to_llvm || self.check_rights(found, rights, site).is_ok())
            && found.call.writes.iter().all(has_room)
    }

    fn record_call(&mut self, site: &CallSite, callee: Rc<str>, rights: Rights) -> Flow {
        let is_event = rights.inaccessible.is_all();
        if !is_event {
            let keyed = std::mem::take(&mut self.world.record.keyed);
            let (found, is_full) =
                (self.find_keyed(&keyed, site, &callee, &rights), keyed.len() == MAX_KEYED_CALLS);
            self.world.record.keyed = keyed;
            if let Ok(found) = found? {
                if found.unsure || site.contract.promises.contains(Promises::ALLOCATES) {
                    self.choices.doubt(|| Reason::Choices);
                }
                return self.act(&found.call, found.links, site);
            }
            if is_full {
                return Err(Limit::Steps.into());
            }
        }
        let (observation, reach) = self.observe_call(site, &rights)?;
        let epoch =
            (!is_event && rights.inaccessible.contains(ModRef::READ)).then_some(self.world.epoch);
        let mut call = OutsideCall {
            callee,
            observation,
            rights,
            epoch,
            writes: Vec::new(),
            result: Vec::new(),
            halts: false,
        };
        self.behave(&mut call, site, &reach)?;
        let call = Rc::new(call);
        if is_event {
            self.record(EventKind::Call(call.clone()))?;
            self.world.epoch += 1;
        } else {
            self.world.record.keyed.push(call.clone());
        }
        self.finish_call(&call, &[], site)
    }

    /// What the callee is shown, and the objects that it can get at.
    fn observe_call(
        &mut self,
        site: &CallSite,
        rights: &Rights,
    ) -> Flow<(Observation, Vec<Reach>)> {
        let mut observation = Observation::default();
        let mut reach = Vec::with_capacity(site.args.len() + self.memory.views.len().min(32));
        for (index, (arg, param)) in site.args.iter().zip(&site.contract.params).enumerate() {
            let mut seen = self.see(&arg.shape, self.words(arg))?;
            if let Some((size @ 1.., _)) = param.byval {
                let (pointer, space) = (self.address(arg.reg, arg.width())?, self.space_of(arg));
                let source = self.reach(&pointer, &space, Intent::read(size))?;
                let (mut copy, pointers) =
                    self.snapshot(source.root, source.offset..source.offset + size)?;
                source.poisoned.into_iter().for_each(|range| copy.ignore(range));
                observation.copies.push((index, copy));
                reach.extend(pointers.into_iter().map(|prov| Reach {
                    prov,
                    access: rights.other,
                    via: None,
                }));
            }
            if param.byval.is_some() {
                seen.iter_mut().for_each(|seen| seen.meaning = Meaning::Irrelevant);
            }
            observation.values.push(seen);
            reach.extend(self.words(arg).first().map(|word| Reach {
                prov: word.prov(),
                access: rights.args[index].0,
                via: Some(index),
            }));
        }
        reach.extend(self.ambient_objects(rights.other));
        let hidden = if site.contract.promises.contains(Promises::TAIL) {
            self.own_objects().to_vec()
        } else {
            Vec::new()
        };
        if reach.iter().any(|reach| {
            reach.via.is_some() && !reach.access.is_empty() && hidden.contains(&reach.prov)
        }) {
            self.suspect(UbKind::InvalidCall);
        }
        observation.memory = self.survey(&mut reach, rights.other, &hidden)?;

        for (index, param) in site
            .contract
            .params
            .iter()
            .enumerate()
            .filter(|(_, param)| !param.terms.initializes.is_empty())
        {
            let Some((root, start)) = self
                .memory
                .pointee(&self.word(site.args[index].reg), &self.space_of(&site.args[index]))
            else {
                continue;
            };
            for snapshot in observation.memory.iter_mut().filter(|snapshot| snapshot.root == root) {
                let size = snapshot.bytes.len() as i64;
                let bound = |offset: i64| offset.saturating_add(start).clamp(0, size) as usize;
                param
                    .terms
                    .initializes
                    .iter()
                    .for_each(|&(from, to)| snapshot.ignore(bound(from)..bound(to.max(from))));
            }
        }
        Ok((observation, reach))
    }

    fn replay_call(
        &mut self,
        record: &Record,
        site: &CallSite,
        callee: &str,
        rights: &Rights,
    ) -> Flow {
        let next = match record.events.get(self.world.cursor).map(|event| &event.kind) {
            Some(EventKind::Call(call)) if *call.callee == *callee => Some(call),
            _ => None,
        };
        let keyed = if next.is_some() && rights.inaccessible.is_all() {
            Err(None)
        } else {
            self.find_keyed(&record.keyed, site, callee, rights)?
        };
        let (found, is_event) = match (keyed, next) {
            (Ok(found), _) => (found, false),
            (Err(_), Some(next)) => match self.attempt(next, site, false)? {
                Ok(found) => (found, true),
                Err(mismatch) => (
                    self.find_keyed(&record.keyed, site, callee, rights)?.map_err(|_| mismatch)?,
                    false,
                ),
            },
            (Err(_), None) if site.contract.promises.contains(Promises::SPECULATABLE) => {
                // A result that `before` never saw may be anything, and nothing may depend on it.
                if site.contract.constrains_result {
                    self.choices.doubt(|| Reason::Choices);
                }
                for field in &site.result.shape.fields {
                    let bits = self.choices.pick(field.width);
                    self.write(site.result.reg + field.word, &Val::defined(bits));
                }
                return Ok(());
            }
            (Err(nearest), None) => {
                let mismatch = nearest
                    .map(|call| self.attempt(&call, site, false))
                    .transpose()?
                    .and_then(Result::err);
                return Err(mismatch
                    .unwrap_or_else(|| self.out_of_turn(format!("calls {callee}"), false))
                    .into());
            }
        };
        if !is_event && !self.world.answered.contains(&found.call.callee) {
            self.world.answered.push(found.call.callee.clone());
        }
        if found.unsure {
            self.world.unsure = Some(Reason::Choices);
            if !is_event {
                self.choices.doubt(|| Reason::Choices);
            }
        }
        if !site.known_to_llvm {
            self.check_rights(&found, rights, site)?;
        }
        if is_event {
            let kept = |link: &&Link| {
                self.world.links.iter().all(|known| known.recorded != link.recorded)
                    && found.call.keeps(link.recorded)
            };
            let kept: Vec<Link> = found.links.iter().filter(kept).copied().collect();
            self.world.links.extend(kept);
            self.world.cursor += 1;
            self.world.epoch += 1;
        }
        self.act(&found.call, found.links, site)
    }

    /// `after` may promise no more of a call than `before` did.
    fn check_rights(&self, found: &Found, own: &Rights, site: &CallSite) -> Flow {
        let recorded = &*found.call;
        let touched = recorded
            .observation
            .memory
            .iter()
            .map(|snapshot| snapshot.root)
            .chain(recorded.writes.iter().map(|write| write.root));
        let is_alloca = |link: &Link| {
            self.is_own(link.own)
                && self
                    .memory
                    .object(link.own)
                    .is_some_and(|object| matches!(object.origin, Origin::Stack(_)))
        };
        let mut allocas = touched.filter_map(|root| {
            found.links.iter().chain(&self.world.links).find(|link| link.recorded == root)
        });
        if site.contract.promises.contains(Promises::TAIL) && allocas.any(is_alloca) {
            return Err(UbKind::InvalidCall.into());
        }
        // Reading what one may write is not told apart from writing it.
        let covers = |own: ModRef, used: ModRef| own.contains(used) || own.contains(ModRef::WRITE);
        let used = &recorded.rights;
        let is_known = |index: usize| {
            self.word(site.args[index].reg).prov().is_view()
                && site.contract.params[index].byval.is_none()
        };
        let args = || {
            own.args
                .iter()
                .zip(&used.args)
                .enumerate()
                .filter(|(index, _)| is_known(*index))
                .map(|(_, pair)| pair)
        };
        if !covers(own.other, used.other)
            || !covers(own.inaccessible, used.inaccessible)
            || args().any(|(own, used)| !covers(own.0, used.0))
        {
            return Err(UbKind::MemoryAttribute.into());
        }
        if args().any(|(own, used)| used.1 && !own.1) {
            return Err(UbKind::Captured.into());
        }
        if recorded.halts && site.contract.promises.contains(Promises::WILL_RETURN) {
            return Err(UbKind::NoProgress.into());
        }
        Ok(())
    }

    /// Does again what a recorded call did.
    fn act(&mut self, call: &OutsideCall, links: Vec<Link>, site: &CallSite) -> Flow {
        for write in &call.writes {
            let mut matcher = Matcher::new(self);
            matcher.links.clone_from(&links);
            let Some((root, shift)) = matcher.counterpart(write.root) else { continue };
            let Some(space) = self.memory.object(root).map(|object| self.space(object.home)) else {
                continue;
            };
            let through = write
                .via
                .map(|index| self.word(site.args[index].reg).prov())
                .filter(|prov| prov.is_view());
            let pointer = self
                .memory
                .pointer_into(through.unwrap_or(root), write.offset as i64 + shift, &space)
                .unwrap_or_default();
            let size = write.data.len() as u64;
            let reached = if through.is_some() {
                self.reach(&pointer, &space, Intent::write(size))?
            } else {
                self.memory.bound(&pointer, &space, size)?
            };
            self.memory.update(root, |object| object.written = true);
            self.memory.bytes.write_plain(reached.at, &write.data);
        }
        self.finish_call(call, &links, site)
    }

    fn finish_call(&mut self, call: &OutsideCall, links: &[Link], site: &CallSite) -> Flow {
        if call.halts {
            self.check_may_not_return()?;
            return Err(Box::new(Stop::Halted));
        }
        if site.contract.promises.contains(Promises::NO_RETURN) {
            return Err(UbKind::NoReturn.into());
        }
        for (lane, (produced, field)) in
            call.result.iter().zip(&site.result.shape.fields).enumerate()
        {
            let space = self.space_of_field(field);
            let pointer = |pointer: Word| Val {
                prov: pointer.prov(),
                ..Val::defined(miscomp_core::ir::ApInt::new(field.width, pointer.bits.into()))
            };
            let value = match produced {
                Produced::Bits(bits) => Val::defined(bits.zext(field.width)),
                Produced::Null => pointer(Word::int(space.null)),
                Produced::Argument(index) => self.read(site.args[*index].lane(lane), field.width),
                Produced::Object(recorded) => {
                    let mut matcher = Matcher::new(self);
                    matcher.links = links.to_vec();
                    let own = matcher
                        .counterpart(*recorded)
                        .and_then(|(root, shift)| self.memory.pointer_into(root, shift, &space));
                    pointer(own.ok_or(Reason::Choices)?)
                }
            };
            self.write(site.result.reg + field.word, &value);
        }
        let returned = site.contract.returned.map(|index| &site.args[index]);
        if let Some(arg) = returned.filter(|arg| {
            arg.width() != site.result.width() && arg.shape.size == site.result.shape.size
        }) {
            self.bitcast(arg, &site.result);
        }
        Ok(())
    }

    /// A call that writes memory which the module cannot name may be merged, but not dropped.
    pub fn check_no_write_was_dropped(&self) -> Flow {
        let keyed = self.world.replay.iter().flat_map(|record| &record.keyed);
        let mut writers = keyed.filter(|call| call.rights.inaccessible.contains(ModRef::WRITE));
        let Some(dropped) = writers.find(|call| !self.world.answered.contains(&call.callee)) else {
            return Ok(());
        };
        let (before, context) =
            (Shown::Text(format!("a call of {}", dropped.callee)), "makes".to_owned());
        Err(Mismatch {
            difference: Difference::Effects,
            context,
            before,
            after: "no such call".to_owned(),
            bytes: None,
        }
        .into())
    }

    /// Makes the objects that outside functions made in the record. Calls may come in another order.
    pub fn make_recorded_objects(&mut self) -> Flow {
        for object in self.replay().iter().flat_map(|record| &record.objects) {
            let own = self.make_outside_object(object)?;
            self.world.links.push(Link { recorded: object.root, own, shift: 0 });
        }
        Ok(())
    }

    pub(super) fn make_outside_object(&mut self, object: &super::OutsideObject) -> Flow<Prov> {
        let space =
            self.space(self.scene.space_on(usize::from(self.role() == Role::After), object.space));
        let request =
            Request::new(Origin::Outside, object.contents.len() as u64, object.align, space);
        let root = self
            .allocate(&Request { address: Some(object.address), ..request }, Byte::UNDEF)?
            .prov();
        let view = &mut self.memory.views[root.index()];
        view.born = if object.is_new { u64::MAX } else { 0 };
        self.memory.bytes.write_plain(view.start as usize, &object.contents);
        Ok(root)
    }
}

impl OutsideCall {
    /// Whether the callee may know this object again at a later call.
    fn keeps(&self, root: Prov) -> bool {
        let passed = |(seen, (_, kept)): (&Vec<super::Seen>, &(ModRef, bool))| {
            matches!(seen[..], [super::Seen { meaning: Meaning::Into { root: passed, .. }, .. }] if passed == root).then_some(*kept)
        };
        self.observation.values.iter().zip(&self.rights.args).filter_map(passed).any(|kept| kept)
    }
}
