//! Says what a finding is: for a terminal or a case file, for a bug tracker, and as a page.
//!
//! [`story::Story`] gathers what there is to say. The other modules only lay it out.

mod bytes;
mod chart;
mod diff;
mod html;
mod markdown;
mod plain;
mod story;
mod wrong_value;

pub(crate) use html::html;
pub(crate) use markdown::markdown;
pub(crate) use plain::{terminal, text};
pub(crate) use wrong_value::first_wrong_value;
