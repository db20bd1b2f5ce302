//! Whether attributes suit their types, their places and each other.

use super::*;

impl Verifier<'_> {
    /// The attributes of a function or a call with these types.
    #[inline]
    pub(super) fn attributes(
        &self,
        attrs: &Attributes,
        result: TypeId,
        params: impl Iterator<Item = TypeId>,
    ) -> Checked {
        if attrs.function != AttrSetId::EMPTY {
            function_attrs(&self.ctx[attrs.function])?;
        }
        if attrs.result != AttrSetId::EMPTY {
            self.value_attrs(attrs.result, result, false)?;
        }
        let mut returned = 0;
        for (&set, ty) in
            attrs.params.iter().zip(params).filter(|(set, _)| **set != AttrSetId::EMPTY)
        {
            self.value_attrs(set, ty, true)?;
            if self.ctx[set].has(AttrFlag::Returned) {
                returned += 1;
                let is_vector = |ty| self.ctx.lanes(ty).is_some();
                let bits = |ty| self.ctx.layout_of(ty).bits;
                let fits =
                    ty == result || is_vector(ty) && is_vector(result) && bits(ty) == bits(result);
                require(fits && returned == 1, Problem::MisplacedAttribute("returned"))?;
            }
        }
        Ok(())
    }

    fn value_attrs(&self, set: AttrSetId, ty: TypeId, is_param: bool) -> Checked {
        use AttrFlag::*;
        let (ctx, set) = (self.ctx, &self.ctx[set]);
        let is_pointer = matches!(ctx[ty], Type::Ptr(_));
        let pointer_param = is_pointer && is_param;
        for attr in set.iter() {
            let applies = match *attr {
                Attr::Flag(NoUndef) => ty != TypeId::VOID,
                Attr::Flag(SignExt | ZeroExt) => matches!(ctx[ty], Type::Int(_)),
                Attr::Flag(NoAlias | NonNull)
                | Attr::Dereferenceable(_)
                | Attr::DereferenceableOrNull(_) => is_pointer,
                Attr::Flag(ImmArg | Returned | NoFree) => is_param,
                Attr::Flag(
                    NoCapture | ReadNone | ReadOnly | WriteOnly | Writable | DeadOnReturn
                    | DeadOnUnwind,
                )
                | Attr::Captures { .. }
                | Attr::Initializes(_)
                | Attr::Typed(TypeAttr::ElementType | TypeAttr::SRet, _) => pointer_param,
                Attr::Typed(_, pointee) => pointer_param && ctx.is_sized(pointee),
                Attr::Align(_) => is_pointer || ctx.space_of(ty).is_some() && !self.before(15),
                Attr::Range(ref range) => ctx.int_width(ty) == Some(range.0.width()),
                Attr::NoFpClass(_) => holds_floats(ctx, ty),
                Attr::Flag(_) | Attr::Memory(_) => false,
                Attr::String { .. } | Attr::Other { .. } => true,
            };
            require(applies, Problem::MisplacedAttribute(name(attr)))?;
            let is_well_formed = match attr {
                Attr::Range(range) => {
                    range.0.width() == range.1.width() && (range.0 != range.1 || range.0.is_zero())
                }
                Attr::Initializes(ranges) => {
                    !ranges.is_empty()
                        && ranges
                            .iter()
                            .flat_map(|&(start, end)| [start, end])
                            .is_sorted_by(|a, b| a < b)
                }
                Attr::Dereferenceable(bytes) | Attr::DereferenceableOrNull(bytes) => *bytes > 0,
                Attr::NoFpClass(mask) => (1..1 << 10).contains(mask),
                _ => true,
            };
            require(is_well_formed, Problem::MalformedAttribute(name(attr)))?;
        }
        exclusive(set, &[ReadNone, ReadOnly, WriteOnly])?;
        exclusive(set, &[ReadNone, ReadOnly, Writable])?;
        exclusive(set, &[SignExt, ZeroExt])
    }
}

fn function_attrs(set: &AttrSet) -> Checked {
    use AttrFlag::*;
    for attr in set.iter() {
        let applies = match attr {
            Attr::Flag(flag) => !matches!(
                flag,
                ImmArg
                    | NoAlias
                    | NoCapture
                    | NonNull
                    | NoUndef
                    | Returned
                    | SignExt
                    | Writable
                    | ZeroExt
                    | DeadOnReturn
                    | DeadOnUnwind
            ),
            Attr::Memory(_) | Attr::String { .. } | Attr::Other { .. } => true,
            _ => matches!(attr, Attr::Typed(TypeAttr::Preallocated, _)),
        };
        require(applies, Problem::MisplacedAttribute(name(attr)))?;
    }
    require(!set.has(OptNone) || set.has(NoInline), Problem::OptNoneWithoutNoInline)
}

/// At most one of `flags` is in the set.
fn exclusive(set: &AttrSet, flags: &[AttrFlag]) -> Checked {
    let mut held = flags.iter().filter(|&&flag| set.len() > 1 && set.has(flag));
    match (held.next(), held.next()) {
        (Some(first), Some(second)) => {
            Err(Problem::ConflictingAttributes(first.into(), second.into()))
        }
        _ => Ok(()),
    }
}

/// Whether `ty` is a float, or a vector, array or struct of one kind of them.
pub(super) fn holds_floats(ctx: &Context, ty: TypeId) -> bool {
    match &ctx[ty] {
        Type::Array { element, .. } => holds_floats(ctx, *element),
        Type::Struct(StructBody { fields, .. }) => fields.first().is_some_and(|&first| {
            fields.iter().all(|&field| field == first) && holds_floats(ctx, first)
        }),
        _ => ctx.float_kind(ty).is_some(),
    }
}

fn name(attr: &Attr) -> &'static str {
    match attr {
        Attr::Flag(flag) => flag.into(),
        Attr::Typed(kind, _) => kind.into(),
        Attr::Align(_) => "align",
        Attr::Dereferenceable(_) => "dereferenceable",
        Attr::DereferenceableOrNull(_) => "dereferenceable_or_null",
        Attr::Range(_) => "range",
        Attr::NoFpClass(_) => "nofpclass",
        Attr::Memory(_) => "memory",
        Attr::Captures { .. } => "captures",
        Attr::Initializes(_) => "initializes",
        Attr::String { .. } | Attr::Other { .. } => "",
    }
}
