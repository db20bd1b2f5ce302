//! Returns, volatile accesses, output and exits: recorded in `before`, matched in `after`.

use std::rc::Rc;

use miscomp_core::ir::ModRef;

use super::{
    Event, EventKind, Mismatch, Observation, Record, Shown, Volatile, matching::Matcher,
    survey::Reach,
};
use crate::{
    Difference, Limit, Reason, UbKind,
    choices::Role,
    limits,
    machine::{Flow, Machine, Stop},
    memory::{Intent, Reached},
    shape::Shape,
    value::Prov,
};

/// The most events in one run of a comparison.
const MAX_EVENTS: usize = 1 << 16;

impl Machine<'_> {
    pub(super) fn record(&mut self, kind: EventKind) -> Flow {
        if self.world.cursor == MAX_EVENTS {
            return Err(Limit::Steps.into());
        }
        let site = self.site();
        self.world.record.events.push(Event { kind, site });
        self.world.cursor += 1;
        Ok(())
    }

    /// The record that this run is held against.
    pub(super) fn replay(&self) -> Option<Rc<Record>> {
        self.world.replay.clone()
    }

    /// The mismatch of doing something other than the record's next event.
    pub fn out_of_turn(&self, after: String, ends: bool) -> Mismatch {
        let next =
            self.world.replay.as_ref().and_then(|record| record.events.get(self.world.cursor));
        let before_ends = next.is_none_or(|event| {
            matches!(event.kind, EventKind::Return(_) | EventKind::Exit(_) | EventKind::Trap)
        });
        let difference = if ends && before_ends { Difference::Ending } else { Difference::Effects };
        Mismatch {
            difference,
            context: String::new(),
            before: Shown::NextEvent,
            after,
            bytes: None,
        }
    }

    /// Takes over what a matcher found, and goes on to the next event.
    fn accept(&mut self, (unsure, links): (bool, Vec<super::Link>)) {
        if unsure {
            self.world.unsure = Some(Reason::Choices);
        }
        self.world.links.extend(links);
        self.world.cursor += 1;
    }

    /// An event that is matched by being equal.
    fn plain_event(&mut self, kind: EventKind) -> Flow {
        let Some(record) = self.replay() else { return self.record(kind) };
        let is_same = match (record.events.get(self.world.cursor).map(|event| &event.kind), &kind) {
            (
                Some(EventKind::Output { stream, bytes }),
                EventKind::Output { stream: own, bytes: printed },
            ) => (stream, bytes) == (own, printed),
            (Some(EventKind::Exit(status)), EventKind::Exit(own)) => status == own,
            (Some(EventKind::Trap), EventKind::Trap) => true,
            _ => false,
        };
        if !is_same {
            return Err(self
                .out_of_turn(kind.summary(), !matches!(kind, EventKind::Output { .. }))
                .into());
        }
        self.world.cursor += 1;
        Ok(())
    }

    /// Shows the entry's result, the memory that the caller can reach, and the objects `also`.
    pub fn observe_return(&mut self, shape: &Shape, also: &[Prov]) -> Flow {
        let result = std::mem::take(&mut self.result);
        let observed = match self.replay() {
            Some(record) => self.match_return(&record, (shape, &result)),
            None => self.see(shape, &result).and_then(|seen| {
                let pointers = result.iter().map(|word| word.prov()).chain(also.iter().copied());
                let pointers = pointers.map(|prov| Reach { prov, access: ModRef::READ, via: None });
                let mut reach = pointers.chain(self.ambient_objects(ModRef::READ)).collect();
                let memory = self.survey(&mut reach, ModRef::READ, &[])?;
                self.record(EventKind::Return(Observation {
                    values: vec![seen],
                    copies: Vec::new(),
                    memory,
                }))
            }),
        };
        self.result = result;
        observed
    }

    fn match_return(&mut self, record: &Record, result: super::matching::Shaped) -> Flow {
        let Some(EventKind::Return(recorded)) =
            record.events.get(self.world.cursor).map(|event| &event.kind)
        else {
            return Err(self.out_of_turn("returns".to_owned(), true).into());
        };
        let mut matcher = Matcher::new(self);
        match matcher.observation(recorded, &[result], |_, fault| {
            (Difference::ReturnValue { fault }, "returns".to_owned())
        })? {
            Some(mismatch @ Mismatch { bytes: None, .. }) => {
                Err(Mismatch { before: Shown::Result, ..mismatch }.into())
            }
            Some(mismatch) => Err(mismatch.into()),
            None => {
                self.accept((matcher.unsure, Vec::new()));
                Ok(())
            }
        }
    }

    fn volatile(&self, reached: &Reached, size: u64, write: bool) -> Volatile {
        let fixed = self.memory.object(reached.root).filter(|object| !object.chosen);
        Volatile {
            write,
            size,
            address: fixed.map(|object| object.location.address + reached.offset),
            stored: None,
        }
    }

    /// A volatile access counts as one to memory that the module cannot name.
    fn check_volatile_is_allowed(&mut self) {
        if !self.ambient.inaccessible.is_all() {
            self.suspect(UbKind::MemoryAttribute);
        }
    }

    pub fn observe_volatile(&mut self, reached: &Reached, intent: Intent) -> Flow {
        let mut own = self.volatile(reached, intent.size, intent.write);
        self.check_volatile_is_allowed();
        let record = match (self.role(), self.replay()) {
            (Role::Alone, _) => return Ok(()),
            (_, Some(record)) => record,
            (_, None) => {
                own.stored = intent
                    .write
                    .then(|| {
                        self.snapshot(reached.root, reached.offset..reached.offset + intent.size)
                    })
                    .transpose()?
                    .map(|(bytes, _)| bytes);
                return self.record(EventKind::Volatile(own));
            }
        };
        match record.events.get(self.world.cursor).map(|event| &event.kind) {
            Some(EventKind::Volatile(recorded))
                if (recorded.write, recorded.size) == (own.write, own.size)
                    && recorded.address.is_none_or(|at| own.address == Some(at)) =>
            {
                let mut matcher = Matcher::new(self);
                if let Some(stored) = &recorded.stored
                    && let Some(mismatch) = matcher.memory(
                        stored,
                        reached.root,
                        reached.offset as i64 - stored.offset as i64,
                    )?
                {
                    return Err(
                        Mismatch { context: "at a volatile store".to_owned(), ..mismatch }.into()
                    );
                }
                self.accept((matcher.unsure, Vec::new()));
                Ok(())
            }
            _ => self.match_pieces(&record, &[own]),
        }
    }

    pub fn observe_volatile_bulk(
        &mut self,
        source: Option<&Reached>,
        destination: &Reached,
        size: u64,
    ) -> Flow {
        let ends = [
            source.map(|source| self.volatile(source, size, false)),
            Some(self.volatile(destination, size, true)),
        ];
        self.check_volatile_is_allowed();
        match (self.role(), self.replay()) {
            (Role::Alone, _) => Ok(()),
            (_, None) => self.record(EventKind::Bulk(ends)),
            (_, Some(record)) => {
                self.match_pieces(&record, &ends.into_iter().flatten().collect::<Vec<_>>())
            }
        }
    }

    /// Counts accesses towards the volatile `memcpy` or `memset` that the record has next.
    fn match_pieces(&mut self, record: &Record, pieces: &[Volatile]) -> Flow {
        for piece in pieces {
            let Some(EventKind::Bulk(ends)) =
                record.events.get(self.world.cursor).map(|event| &event.kind)
            else {
                return Err(self.out_of_turn(piece.summary(), false).into());
            };
            let mut left = self.world.pieces.take().unwrap_or_else(|| {
                ends.each_ref().map(|end| end.as_ref().map_or(0, |end| end.size))
            });
            let lies_within = |end: &Volatile| {
                end.address.is_none_or(|start| {
                    piece
                        .address
                        .is_some_and(|at| start <= at && at + piece.size <= start + end.size)
                })
            };
            let side = usize::from(piece.write);
            if piece.size > left[side] || !ends[side].as_ref().is_some_and(lies_within) {
                return Err(self.out_of_turn(piece.summary(), false).into());
            }
            left[side] -= piece.size;
            if left == [0, 0] { self.world.cursor += 1 } else { self.world.pieces = Some(left) }
        }
        Ok(())
    }

    /// Writes to a stream of the C library. Stream 2 is standard error.
    pub fn output(&mut self, stream: u64, bytes: Vec<u8>) -> Flow {
        self.charge(bytes.len() as u64);
        if self.role() == Role::Alone {
            let printed = &mut self.world.output[usize::from(stream == 2)];
            printed.extend(bytes);
            return if printed.len() > limits::OUTPUT { Err(Limit::Output.into()) } else { Ok(()) };
        }
        if !self.ambient.inaccessible.contains(ModRef::WRITE) && !bytes.is_empty() {
            return Err(UbKind::MemoryAttribute.into());
        }
        if !self.ambient.inaccessible.is_all() {
            self.suspect(UbKind::MemoryAttribute);
        }
        if bytes.is_empty() {
            Ok(())
        } else {
            self.plain_event(EventKind::Output { stream, bytes })
        }
    }

    pub fn exit(&mut self, status: i32) -> Flow {
        self.check_may_not_return()?;
        self.plain_event(EventKind::Exit(status))?;
        Err(Box::new(Stop::Exited(status)))
    }

    pub fn trap(&mut self) -> Flow {
        self.check_may_not_return()?;
        self.plain_event(EventKind::Trap)?;
        Err(Box::new(Stop::Halted))
    }

    pub(super) fn check_may_not_return(&mut self) -> Flow {
        if self.ambient.promises.contains(crate::compile::Promises::WILL_RETURN) {
            Err(UbKind::NoProgress.into())
        } else {
            Ok(())
        }
    }
}
