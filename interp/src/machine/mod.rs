//! The machine that runs register code.

mod access;
mod address;
mod builtin;
mod call;
mod check;
mod describe;
mod fast;
mod gpu;
mod launch;
mod pointer;
mod progress;
mod scalar;
mod stage;
mod step;
mod varargs;

use std::{cell::RefCell, rc::Rc};

use miscomp_core::{
    Release,
    ir::{AddrSpace, ApInt, BlockId, GlobalId, SecondaryMap},
    text::Listing,
};
use rustc_hash::FxHashMap;

use self::{
    call::{Ambient, Frame},
    fast::Pause,
    launch::Kernel,
    progress::Fuel,
};
pub use self::{gpu::Gpu, launch::is_kernel};
use crate::{
    Limit, Reason, Side, Site, UbKind,
    choices::{Choices, Role},
    code::{Operand, Reg},
    compile::{Instrument, Program},
    limits,
    memory::{Bytes, Memory, Origin, Spaces, Violation},
    scene::Scene,
    value::{Prov, Val, Word},
    world::{Mismatch, World},
};

/// Why a run goes no further.
#[derive(Debug)]
pub enum Stop {
    Undefined(Violation),
    Undecided(Reason),
    /// An outside function never returns.
    Halted,
    /// A state has repeated.
    Endless,
    Exited(i32),
    /// The work-item waits for the others.
    Barrier,
    /// `after` has done something that the record of `before` does not allow.
    Differs(Box<Mismatch>),
}

/// The result of anything that may end the run.
pub type Flow<T = ()> = Result<T, Box<Stop>>;

macro_rules! stops_run {
    ($($from:ty => $stop:expr),*) => {
        $(impl From<$from> for Box<Stop> {
            #[cold]
            fn from(cause: $from) -> Self {
                Box::new($stop(cause))
            }
        })*
    };
}
stops_run!(
    Violation => Stop::Undefined,
    UbKind => |kind: UbKind| Stop::Undefined(kind.into()),
    Reason => Stop::Undecided,
    Limit => |limit| Stop::Undecided(Reason::Limit(limit)),
    Mismatch => |mismatch| Stop::Differs(Box::new(mismatch))
);

/// What a run did that bears on how a divergence is judged, or on the next input.
#[derive(Debug, Default)]
pub struct Notes {
    pub poison_in_memory: bool,
    /// The first access through a pointer that went through memory as an integer.
    pub integer_provenance: Option<Site>,
    pub left_aperture: bool,
    pub wants: Vec<Want>,
    /// The last instruction that wrote the watched byte before each event, by the event's number.
    pub watched_writes: Vec<(usize, Site)>,
    /// The unequal operands of the first comparisons.
    pub comparisons: Vec<(ApInt, ApInt)>,
    pub comparisons_left: u32,
}

/// A change to the input that may let a run get further.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Want {
    /// That a buffer has these offsets.
    Room { buffer: u32, offsets: std::ops::Range<i64> },
    /// That an object holds a pointer there.
    Pointer { holder: Origin, offset: u64, space: AddrSpace },
}

/// Sees the result of each instruction.
pub type Observer<'m> = Box<dyn FnMut(&Machine, &Operand) + 'm>;

/// One side's program, memory and state of execution. It serves many runs.
pub struct Machine<'m> {
    pub program: Program<'m>,
    pub memory: Memory<'m>,
    pub choices: Choices,
    pub world: World,
    pub notes: Notes,
    pub scene: Rc<Scene>,
    /// Which `Cover` ops have run, in any run so far, and how many.
    covered: Vec<bool>,
    pub coverage: usize,
    pub observer: Option<Observer<'m>>,
    /// What the last outermost call returned.
    pub result: Vec<Word>,
    /// The instruction that ran last, once no frame is left to say.
    last_site: Option<Site>,
    frames: Vec<Frame>,
    /// The objects of all frames, oldest first.
    stack: Vec<Prov>,
    /// The registers of outer calls of recursive functions.
    spill: Vec<Word>,
    arguments: Vec<Word>,
    scratch: Bytes,
    /// The numbering of each function that has had an unnamed object described.
    listings: RefCell<FxHashMap<GlobalId, Listing<'m>>>,
    pub(crate) ambient: Ambient,
    globals: SecondaryMap<GlobalId, Option<(u64, Word)>>,
    labels: FxHashMap<(GlobalId, BlockId), Word>,
    kernel: Kernel,
    fuel: Fuel,
    /// Counts the runs, so that what belongs to an earlier one need not be cleared.
    run: u64,
    /// How many calls of [`Machine::execute`] are under way.
    nesting: u32,
}

impl<'m> Machine<'m> {
    pub fn new(side: Side<'m>, rules: Release, role: Role, instrument: Instrument) -> Self {
        let spaces = Spaces { target: side.target, layout: side.module.ctx.layout() };
        let limit = if role == Role::Alone { limits::RUN_MEMORY } else { limits::CHECK_MEMORY };
        Self {
            program: Program::new(side.module, spaces, rules, role, instrument),
            memory: Memory::new(spaces, limit, role == Role::Before),
            choices: Choices::new(role),
            world: World::default(),
            notes: Notes::default(),
            scene: Rc::default(),
            covered: Vec::new(),
            coverage: 0,
            observer: None,
            result: Vec::new(),
            last_site: None,
            frames: Vec::new(),
            stack: Vec::new(),
            spill: Vec::new(),
            arguments: Vec::new(),
            scratch: Bytes::default(),
            listings: RefCell::default(),
            ambient: Ambient::default(),
            globals: SecondaryMap::new(),
            labels: FxHashMap::default(),
            kernel: Kernel::default(),
            fuel: Fuel::default(),
            run: 0,
            nesting: 0,
        }
    }

    #[inline]
    pub fn role(&self) -> Role {
        self.choices.role
    }

    /// Runs until only `depth` frames are left.
    fn execute(&mut self, depth: usize) -> Flow {
        while self.frames.len() > depth {
            match self.run_fast() {
                Pause::Slow => self.step()?,
                Pause::Tired => self.refuel()?,
            }
        }
        Ok(())
    }

    /// The instruction that is running, or that ran last.
    pub fn site(&self) -> Option<Site> {
        self.frames.last().map(Frame::site).or(self.last_site)
    }

    #[inline]
    pub fn word(&self, reg: Reg) -> Word {
        self.program.registers[reg.index()]
    }

    #[inline]
    pub fn words(&self, operand: &Operand) -> &[Word] {
        &self.program.registers[operand.span()]
    }

    #[inline]
    pub fn set_word(&mut self, reg: Reg, word: Word) {
        self.program.registers[reg.index()] = word;
    }

    #[inline]
    pub fn read(&self, reg: Reg, width: u32) -> Val {
        Val::read(&self.program.registers[reg.index()..], width)
    }

    #[inline]
    pub fn write(&mut self, reg: Reg, value: &Val) {
        value.write(&mut self.program.registers[reg.index()..]);
    }

    /// Sets a result that is one integer, or nothing.
    pub fn set_int(&mut self, result: &Operand, value: i128) {
        if result.width() > 0 {
            self.write(result.reg, &Val::defined(ApInt::signed(result.width(), value)));
        }
    }

    /// Sets a result that is one pointer.
    pub fn set_pointer(&mut self, result: &Operand, pointer: Word) {
        let words = &mut self.program.registers[result.span()];
        words.fill(Word { bits: 0, ..pointer });
        words[0] = pointer;
    }

    /// Notes something that may be undefined, where the run cannot tell.
    pub fn suspect(&mut self, kind: UbKind) {
        self.choices.doubt_before(Reason::Undefined(kind));
    }
}
