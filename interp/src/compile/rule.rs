//! What attributes and metadata promise of one value.

use miscomp_core::ir::{
    ApInt, Attachment, Attr, AttrFlag, AttrSetId, Context, Metadata, Module, TypeAttr,
};

use super::{Compiler, Lowered};
use crate::code::{Op, Operand};

/// The promises about a value. Breaking the first five makes it poison.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Rule {
    pub nonnull: bool,
    /// Zero if there is none.
    pub align: u64,
    /// Each list is a union of half-open ranges, which may wrap.
    pub ranges: Vec<Vec<(ApInt, ApInt)>>,
    pub excluded_classes: u16,
    /// Whether breaking those is undefined at once, as it was for metadata up to LLVM 15.
    pub is_binding: bool,
    pub noundef: bool,
    pub dereferenceable: u64,
    pub dereferenceable_or_null: u64,
    /// Whether they must stay so once the function has returned.
    pub outlives_frame: bool,
    /// Whether the dereferenceable bytes may be written.
    pub writable: bool,
}

impl Rule {
    /// The promises of all these sets together.
    pub fn of_attributes(ctx: &Context, sets: &[AttrSetId]) -> Self {
        let mut rule = Self::default();
        let mut is_copied = false;
        for attr in sets.iter().flat_map(|&set| ctx[set].iter()) {
            match *attr {
                Attr::Flag(AttrFlag::NonNull) => rule.nonnull = true,
                Attr::Flag(AttrFlag::NoUndef) => rule.noundef = true,
                Attr::Flag(AttrFlag::Writable) => rule.writable = true,
                Attr::Align(align) => rule.align = rule.align.max(align.bytes()),
                Attr::Range(ref range) => rule.ranges.push(vec![(**range).clone()]),
                Attr::NoFpClass(classes) => rule.excluded_classes |= classes,
                Attr::Dereferenceable(size) => {
                    rule.dereferenceable = rule.dereferenceable.max(size)
                }
                Attr::DereferenceableOrNull(size) => {
                    rule.dereferenceable_or_null = rule.dereferenceable_or_null.max(size)
                }
                Attr::Typed(TypeAttr::ElementType, _) => {}
                Attr::Typed(kind, ty) => {
                    is_copied |= kind == TypeAttr::ByVal;
                    rule.dereferenceable = rule.dereferenceable.max(ctx.layout_of(ty).store_size);
                    if kind == TypeAttr::SRet && !has_align(ctx, sets) {
                        rule.align = ctx.layout_of(ty).align.abi.bytes();
                    }
                }
                _ => {}
            }
        }
        rule.writable &= !is_copied;
        rule
    }

    pub fn of_metadata(module: &Module, attachments: &[Attachment]) -> Self {
        let mut rule = Self::default();
        for attachment in attachments {
            let int = |operand: &Metadata| {
                if let Metadata::Const(constant) = operand {
                    module.ctx.as_uniform_int(*constant)
                } else {
                    None
                }
            };
            let ints = || module.metadata[attachment.node].operands().iter().filter_map(int);
            let number = || ints().next().and_then(|number| number.to_u64()).unwrap_or(0);
            match &module.ctx[attachment.kind] {
                "nonnull" => rule.nonnull = true,
                "noundef" => rule.noundef = true,
                "align" => rule.align = number(),
                "nofpclass" => rule.excluded_classes = number() as u16,
                "dereferenceable" => rule.dereferenceable = number(),
                "dereferenceable_or_null" => rule.dereferenceable_or_null = number(),
                "range" => {
                    rule.ranges.push(ints().step_by(2).zip(ints().skip(1).step_by(2)).collect())
                }
                _ => {}
            }
        }
        rule
    }

    /// Whether a value may become poison by it.
    pub fn may_poison(&self) -> bool {
        self.nonnull || self.align > 1 || !self.ranges.is_empty() || self.excluded_classes != 0
    }

    /// Whether poison and undef are undefined behaviour.
    pub fn needs_defined(&self) -> bool {
        self.noundef || self.dereferenceable > 0 || self.dereferenceable_or_null > 0
    }
}

/// LLVM takes an `sret` pointer without `align` to be aligned for its type.
fn has_align(ctx: &Context, sets: &[AttrSetId]) -> bool {
    sets.iter().flat_map(|&set| ctx[set].iter()).any(|attr| matches!(attr, Attr::Align(_)))
}

impl Compiler<'_, '_> {
    /// Enforces a rule on a value in place.
    pub(super) fn check(&mut self, value: &Operand, rule: Rule) {
        if rule.may_poison() || rule.dereferenceable > 0 || rule.dereferenceable_or_null > 0 {
            self.emit(Op::Check(Box::new((value.clone(), rule))));
        } else if rule.noundef {
            self.emit(Op::Require { reg: value.reg, words: value.shape.words });
        }
    }

    /// Enforces a rule on one use of a value, and returns what that use sees.
    pub(super) fn checked(&mut self, value: Operand, rule: Rule) -> Lowered<Operand> {
        let value = if rule.may_poison() && !rule.needs_defined() {
            self.duplicate(&value)?
        } else {
            value
        };
        self.check(&value, rule);
        Ok(value)
    }
}
