//! Parameters, which a function gains as its statements ask for them.
//!
//! A parameter with a [`Need`] is a value that we know and the compiler does not. Zero meets every
//! need of a number, so that programs are defined on more than their hints.

use miscomp_core::ir::*;

use super::{Smith, Val};

/// What the caller must pass.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Need {
    Anything,
    AtMost(u32),
    /// At most `max` in the low `bits`, and anything above them.
    Wrapping {
        max: u32,
        bits: u32,
    },
    Buffer(BufferNeed),
    /// A pointer that a helper's first caller chose.
    Given {
        argument: Value,
        by_value: Option<TypeId>,
    },
}

/// A pointer to memory of the entry's caller.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct BufferNeed {
    /// Its position in the program's list of objects.
    pub object: usize,
    pub ty: TypeId,
    pub align: Align,
    pub home: AddrSpace,
    pub nullable: bool,
    pub by_value: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Parameter {
    pub val: Val,
    pub need: Need,
    /// Tells apart those of one type and need.
    pub slot: u32,
}

impl Smith<'_> {
    /// One of the few parameters with this type and need.
    pub fn parameter(&mut self, ty: TypeId, need: Need) -> Val {
        let slot = self.dice.below(if need == Need::Anything { 3 } else { 2 });
        let matches = |it: &&Parameter| (it.val.ty, it.need, it.slot) == (ty, need, slot);
        if let Some(parameter) = self.frame.params.iter().find(matches) {
            return parameter.val;
        }
        let mut val = self.val(Value::Param(0), ty);
        if let Need::AtMost(max) = need {
            val.max = max;
        }
        let val = self.add_parameter(val, need);
        self.frame.params.last_mut().expect("just added").slot = slot;
        val
    }

    /// Adds a parameter with the type and facts of `like`.
    pub fn add_parameter(&mut self, like: Val, need: Need) -> Val {
        let params = &mut self.body_mut().params;
        let val = Val { value: Value::Param(params.len() as u32), ..like };
        params.push(Param { ty: like.ty, name: None });
        self.frame.params.push(Parameter { val, need, slot: u32::MAX });
        val
    }
}
