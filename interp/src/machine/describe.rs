//! Values, objects and undefined behaviour in words.

use miscomp_core::{
    ir::{Type, TypeId},
    text::{Listing, print_name, print_type},
};

use super::Machine;
use crate::{
    Lane, Pointee,
    memory::{Origin, Violation},
    semantics::float,
    shape::{Field, Kind, Shape},
    value::{Prov, State, Val, Word},
};

/// The most lanes or members of one value that are spelled out.
const MAX_SHOWN: u64 = 64;

impl Machine<'_> {
    /// `@name`, `buffer0` or `%local`.
    pub fn object_name(&self, prov: Prov) -> String {
        let module = self.program.module;
        match self.memory.object(prov).map(|object| object.origin) {
            Some(Origin::Variable(global) | Origin::Function(global)) => print_name(module, global),
            Some(Origin::Label(function, block)) => Listing::new(module, function).block(block),
            Some(Origin::Buffer(index)) => format!("buffer{index}"),
            Some(Origin::Stack(site)) => match module.bodies[site.function][site.inst].name {
                Some(name) => format!("%{}", &module.ctx[name]),
                None => {
                    let mut listings = self.listings.borrow_mut();
                    listings
                        .entry(site.function)
                        .or_insert_with(|| Listing::new(module, site.function))
                        .value(site.inst.into())
                }
            },
            Some(Origin::Argument) => "a copied argument".to_owned(),
            Some(Origin::Heap) => "a heap object".to_owned(),
            Some(Origin::Outside) => "an outside object".to_owned(),
            Some(Origin::Runtime(name)) => name.to_owned(),
            Some(Origin::Absent) => format!(
                "@{}",
                self.scene
                    .variables
                    .get(prov.index() - Prov::RESERVED)
                    .map_or("", |variable| &variable.name)
            ),
            None => "an object that has ended".to_owned(),
        }
    }

    /// One scalar, for an observer.
    pub fn lane(&self, field: &Field, words: &[Word]) -> Lane {
        let value = self.blur(Val::read(&words[field.words()], field.width));
        match field.kind {
            _ if value.is_poison() => Lane::Poison,
            Kind::Ptr(space) if !value.is_masked() => {
                let pointee = self
                    .memory
                    .pointee(&words[field.word as usize], &self.space(space))
                    .and_then(|(root, offset)| {
                        Some(Pointee {
                            name: self.object_name(root),
                            size: self.memory.object(root)?.size.into(),
                            offset,
                        })
                    });
                Lane::Pointer { address: value.bits.word(0), object: pointee }
            }
            _ => Lane::Bits { bits: value.bits, unknown: value.mask },
        }
    }

    /// A value as typed IR, such as `i32 7`. Pointers are written as an object and an offset.
    pub fn describe(&self, ty: TypeId, words: &[Word]) -> String {
        let ctx = &self.program.module.ctx;
        let name = print_type(ctx, ty);
        let Some(shape) = Shape::of(ctx, ty)
            .ok()
            .filter(|shape| shape.words as usize <= words.len() && shape.words > 0)
        else {
            return name;
        };
        let Some(count) = ctx.member_count(ty) else {
            return format!("{name} {}", self.describe_scalar(&shape.fields[0], words));
        };
        let mut rest = words;
        let mut members: Vec<String> = (0..count.min(MAX_SHOWN))
            .filter_map(|index| ctx.member(ty, index))
            .map(|member| {
                let text = self.describe(member, rest);
                rest = &rest[Shape::of(ctx, member).map_or(0, |shape| shape.words as usize)..];
                text
            })
            .collect();
        members.extend((count > MAX_SHOWN).then(|| "...".to_owned()));
        let members = members.join(", ");
        match ctx[ty] {
            Type::Vector { .. } => format!("{name} <{members}>"),
            Type::Array { .. } => format!("{name} [{members}]"),
            _ => format!("{name} {{ {members} }}"),
        }
    }

    /// A scalar whose registers start with the first of `words`.
    pub fn describe_scalar(&self, field: &Field, words: &[Word]) -> String {
        let field = Field { word: 0, ..*field };
        let value = self.blur(Val::read(words, field.width));
        let shown = match (field.kind, self.lane(&field, words)) {
            (_, Lane::Poison) => return "poison".to_owned(),
            _ if value.mask.is_ones() && value.state.contains(State::VARIES) => {
                return "undef".to_owned();
            }
            (Kind::Ptr(space), Lane::Pointer { address, object: None })
                if address == self.space(space).null =>
            {
                "null".to_owned()
            }
            (_, lane @ Lane::Pointer { .. }) => lane.to_string(),
            (Kind::Float(kind), _) => match float::to_f64(kind, value.bits.low_u128()) {
                number if number.is_finite() => format!("{number:?}"),
                number => format!("{number} ({:#x})", value.bits.to_big()),
            },
            _ if field.width == 1 => value.bits.bit(0).to_string(),
            _ => value.bits.to_string(),
        };
        match value.state {
            state if state.contains(State::VARIES) => {
                format!("{shown} with undef bits {:#x}", value.mask.to_big())
            }
            state if state.contains(State::MASKED) => {
                format!("{shown} with free bits {:#x}", value.mask.to_big())
            }
            _ => shown,
        }
    }

    /// Undefined behaviour with its object, such as `out-of-bounds access: bytes 4..8 of %a, ...`.
    pub fn describe_violation(&self, violation: &Violation) -> String {
        match violation
            .place
            .as_ref()
            .and_then(|(root, offsets)| Some((*root, offsets, self.memory.object(*root)?)))
        {
            Some((root, offsets, object)) => {
                format!(
                    "{}: bytes {offsets:?} of {}, which has {}",
                    violation.kind,
                    self.object_name(root),
                    object.size
                )
            }
            None => violation.kind.to_string(),
        }
    }
}
