//! The statements of the table in `features`, one family to a file.

mod accesses;
mod addresses;
mod arithmetic;
mod branches;
mod bursts;
mod calls;
mod composites;
mod conditions;
mod counters;
mod echo;
mod floats;
mod gpu;
mod guards;
mod idioms;
mod initializers;
mod library;
mod locations;
mod loops;
mod masked;
mod nests;
mod objects;
mod pointers;
mod subscripts;
mod temporaries;
mod transfers;
mod webs;

pub use arithmetic::accepted_flags;
pub use pointers::STORABLE;
