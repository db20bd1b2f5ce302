//! Folders of cases, as regression tests.

mod add;
mod check;
mod junit;
mod merge;

pub use add::{Added, Adding};
pub use check::{CaseResult, Checked, Checking, Standing};
pub use junit::junit;
pub use merge::{Stocked, merge};
