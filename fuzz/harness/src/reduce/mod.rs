//! Shrinks a failing program, on the IR in memory.
//!
//! [`steps`] list edits, [`search`] decides which to try together, and a [`Test`] says whether a
//! candidate still fails. A candidate reaches the test only if it is smaller, valid and new.
//! `docs/reducing.md` has the whole method.

mod draft;
mod failure;
mod profile;
mod program;
mod script;
mod search;
mod steps;
mod sweep;

use miscomp_interp::Site;

pub(crate) use failure::Reducer;
use profile::Profile;
pub(crate) use program::Cost;
use program::Program;
pub(crate) use script::Script;

use crate::Result;

/// How far the failure of a candidate may be from that of the best program so far.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
enum Latitude {
    /// The same symptom, on the candidate's own input.
    ThisInput,
    /// The same symptom, on some input. An edit that changes the symptom has likely met another bug.
    AnyInput,
    /// For edits that look at an earlier value, which may be wrong in another way.
    AnySymptom,
}

/// What makes a program worth keeping.
trait Test {
    /// The position of the first candidate that fails as the original did. If it does so on another
    /// input, that becomes its own.
    fn first_failing(
        &mut self,
        candidates: &mut [Program],
        latitude: Latitude,
    ) -> Result<Option<usize>>;

    /// How many candidates of this many instructions are best tested at once.
    fn width(&self, instructions: usize) -> usize;

    /// Hears of each new best program: the last that [`Test::first_failing`] chose.
    fn improved(&mut self, best: &Program) -> Result<()>;

    /// Rules a candidate out where that costs less than the test.
    fn is_plausible(&self, _candidate: &Program) -> bool {
        true
    }

    /// What the failing run of `program` does.
    fn profile(&self, program: &Program) -> Profile;

    /// An instruction of the entry whose value is the first to go wrong, if that can be told.
    fn first_wrong_value(&mut self, _program: &Program) -> Result<Option<Site>> {
        Ok(None)
    }
}
