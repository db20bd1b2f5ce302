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

/// What makes a program worth keeping.
trait Test {
    /// The position of the first candidate that fails as the original did. With `searches` it may
    /// fail on another input, which then becomes its own.
    fn first_failing(
        &mut self,
        candidates: &mut [Program],
        searches: bool,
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
