//! The count of steps, and the proof that a loop is endless.
//!
//! From time to time the machine remembers its state at the start of a block, and then goes block
//! by block for a while. If it comes to the same state, having shown the outside world nothing, it
//! will do so for ever.

use super::{Flow, Machine, Stop};
use crate::{
    Limit, Reason, UbKind, choices::Role, code::Pc, compile::Promises, memory::Bytes, value::Word,
};

/// The steps before the first look for a repeated state.
const FIRST_LOOK: u64 = 2000;
/// The bytes moved that take as much fuel as an instruction.
const BYTES_PER_STEP: u64 = 32;

/// What is left to spend.
#[derive(Debug, Default)]
pub struct Fuel {
    /// The machine pauses when this goes below zero.
    pub left: i64,
    granted: u64,
    /// The part of what was spent that went to bytes moved and not to instructions.
    surcharge: u64,
    /// The surcharge for setting the stage, which is not part of what was spent.
    staging: u64,
    limit: u64,
    watched: Option<Watched>,
}

#[derive(Debug)]
struct Watched {
    depth: usize,
    pc: Pc,
    registers: Vec<Word>,
    bytes: Bytes,
    history: usize,
    until: u64,
}

impl Fuel {
    pub fn new(limit: u64) -> Self {
        let mut fuel = Self { limit, ..Self::default() };
        fuel.grant(FIRST_LOOK);
        fuel
    }

    /// Fuel for a run whose stage took `self` to set. One that looks for a repeated state may go
    /// through that much memory once more.
    pub fn after_staging(&self, limit: u64, role: Role) -> Self {
        let look = if role == Role::Alone { 0 } else { self.surcharge };
        Self { staging: self.surcharge, ..Self::new(limit.saturating_add(look)) }
    }

    fn spent(&self) -> u64 {
        self.granted.wrapping_add_signed(-self.left)
    }

    fn grant(&mut self, steps: u64) {
        let spent = self.spent();
        self.left = steps.min(self.limit.saturating_sub(spent)).min(1 << 60) as i64;
        self.granted = spent + self.left as u64;
    }

    /// Pays for a block that ends in no jump. A tree of calls may take for ever without one.
    #[inline]
    pub fn spend(&mut self, cost: u32) -> Result<(), Limit> {
        self.left -= i64::from(cost);
        if self.left < 0 && self.spent() > self.limit { Err(Limit::Steps) } else { Ok(()) }
    }

    /// Forgets a state whose frame has gone.
    #[inline]
    pub fn note_return(&mut self, depth: usize) {
        if self.watched.as_ref().is_some_and(|watched| depth < watched.depth) {
            self.watched = None;
        }
    }
}

impl Machine<'_> {
    /// The instructions that this run has executed.
    pub fn steps(&self) -> u64 {
        self.fuel.spent() - self.fuel.surcharge
    }

    /// What this run counts for in a search: its instructions, and one for each kibibyte moved.
    pub fn work(&self) -> u64 {
        self.steps() + (self.fuel.staging + self.fuel.surcharge) * BYTES_PER_STEP / 1024
    }

    /// Spends fuel on going through some bytes.
    #[inline]
    pub fn charge(&mut self, bytes: u64) {
        self.fuel.left -= (bytes / BYTES_PER_STEP) as i64;
        self.fuel.surcharge += bytes / BYTES_PER_STEP;
    }

    /// Whether the run may go on: it is neither out of fuel nor in an endless loop.
    pub(super) fn refuel(&mut self) -> Flow {
        let spent = self.fuel.spent();
        if spent > self.fuel.limit {
            return Err(Limit::Steps.into());
        }
        // A loop that waits for another work-item is not endless.
        let can_prove = self.role() != Role::Alone && self.memory.races.is_none();
        let Some(frame) = self.frames.last().filter(|_| can_prove) else {
            self.fuel.grant(u64::MAX);
            return Ok(());
        };
        let (depth, pc, history) = (self.frames.len(), frame.pc, self.world.history());
        let registers = &self.program.registers[frame.code.lasting.clone()];
        let bytes = || self.memory.bytes.slice(0..self.memory.used());
        match &self.fuel.watched {
            None => {
                let (registers, until) = (registers.to_vec(), spent + spent / 2);
                self.fuel.watched =
                    Some(Watched { depth, pc, registers, bytes: bytes(), history, until });
                self.charge(self.memory.used() as u64);
            }
            Some(watched) if spent > watched.until || watched.history != history => {
                self.fuel.watched = None;
                self.fuel.grant(spent * 3);
                return Ok(());
            }
            Some(watched)
                if (watched.depth, watched.pc) == (depth, pc) && watched.registers == registers =>
            {
                if watched.bytes == bytes() {
                    return Err(self.endless());
                }
                self.charge(self.memory.used() as u64);
            }
            Some(_) => {}
        }
        self.fuel.grant(0);
        Ok(())
    }

    fn endless(&mut self) -> Box<Stop> {
        // A `cmpxchg` of undef may fail each time, which no machine's does for ever.
        if self.choices.consulted && self.frames.iter().any(|frame| frame.own_code().exchanges) {
            return Reason::Choices.into();
        }
        let own = self.frames.last().map_or(Promises::empty(), |frame| frame.promises);
        if own.contains(Promises::MUST_PROGRESS)
            || self.ambient.promises.contains(Promises::WILL_RETURN)
        {
            return UbKind::NoProgress.into();
        }
        // Which loop the metadata is on is not tracked, and inlining brings a callee under its
        // caller's `mustprogress`.
        if self.ambient.promises.contains(Promises::MUST_PROGRESS)
            || self.frames.iter().any(|frame| frame.own_code().loops_progress)
        {
            self.suspect(UbKind::NoProgress);
        }
        Box::new(Stop::Endless)
    }
}
