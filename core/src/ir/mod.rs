//! LLVM IR in arenas.
//!
//! A [`Module`] owns a [`Context`] of interned types, constants, attributes and names, a table of
//! [`Global`]s, and one [`Body`] per defined function. The three are separate fields so that a
//! pass can borrow them apart. Everything is named by a typed 32-bit id, valid in that module only.
//! Pointers are always opaque.

mod apint;
mod attrs;
mod body;
mod changes;
mod consts;
mod context;
mod fingerprint;
mod global;
mod import;
mod inst;
mod intrinsic;
mod layout;
mod metadata;
mod module;
mod opcodes;
mod types;
mod typing;

pub use apint::ApInt;
pub use attrs::*;
pub use body::*;
pub use changes::Changes;
pub use consts::*;
pub use context::*;
pub use cranelift_entity::{EntityRef, EntitySet, PrimaryMap, SecondaryMap};
pub use global::*;
pub use import::Importer;
pub use inst::*;
pub use intrinsic::intrinsic_base;
pub use layout::*;
pub use metadata::*;
pub use module::*;
pub use opcodes::*;
pub use types::*;
pub use typing::TypeError;

/// Declares a typed 32-bit index.
macro_rules! id {
    ($(#[$doc:meta])* $name:ident, $prefix:literal) => {
        $(#[$doc])*
        #[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Hash)]
        pub struct $name(u32);
        const _: () = {
            use cranelift_entity::entity_impl;
            entity_impl!($name, $prefix);
        };
    };
}
use id;
