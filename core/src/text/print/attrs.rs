//! Attributes, in the spelling of the release.

use super::*;
use crate::text::dialect;

/// The attributes of a result or a parameter, each after a space.
impl Piece for AttrSetId {
    #[inline]
    fn write(self, printer: &mut Printer) {
        if self != Self::EMPTY {
            printer.ctx[self].iter().for_each(|attr| printer.attr(attr, false));
        }
    }
}

/// The attributes of a function, a call or a variable. A few keywords read best in place;
/// the long lists that compilers emit go into a group.
pub(super) struct Trailing(pub AttrSetId);

impl Piece for Trailing {
    fn write(self, printer: &mut Printer) {
        let attrs = &printer.ctx[self.0];
        let is_long =
            attrs.len() > 12 || attrs.iter().any(|attr| matches!(attr, Attr::String { .. }));
        match &mut printer.groups {
            Some(groups) if is_long => {
                let number = groups.insert_full(self.0).0;
                put!(printer, " #", number);
            }
            _ => put!(printer, self.0),
        }
    }
}

impl Printer<'_> {
    pub(super) fn groups(&mut self) {
        for (number, group) in self.groups.take().into_iter().flatten().enumerate() {
            put!(self, "attributes #", number, " = {");
            self.ctx[group].iter().for_each(|attr| self.attr(attr, true));
            put!(self, " }\n");
        }
    }

    fn knows(&self, name: &str) -> bool {
        self.release >= Release::NEWEST
            || dialect::attribute_since(name).is_none_or(|since| since <= self.release)
    }

    fn attr(&mut self, attr: &Attr, in_group: bool) {
        match *attr {
            Attr::Flag(flag) if self.knows(flag.into()) => put!(self, " ", word(flag)),
            Attr::Typed(kind, ty) => put!(self, " ", word(kind), "(", ty, ")"),
            Attr::Align(align) => {
                put!(self, if in_group { " align=" } else { " align " }, align.bytes())
            }
            Attr::Dereferenceable(bytes) => put!(self, " dereferenceable(", bytes, ")"),
            Attr::DereferenceableOrNull(bytes) => {
                put!(self, " dereferenceable_or_null(", bytes, ")")
            }
            Attr::Range(ref range) if self.knows("range") => {
                put!(self, " range(i", range.0.width(), " ", &range.0, ", ", &range.1, ")");
            }
            Attr::NoFpClass(mask) if self.knows("nofpclass") => self.float_classes(mask),
            Attr::Memory(effects) if self.release >= dialect::MEMORY_ATTRIBUTE => {
                self.memory(effects)
            }
            Attr::Memory(effects) => self.memory_as_flags(effects),
            Attr::Captures { other, result } if self.release >= dialect::CAPTURES => {
                self.captures(other, result)
            }
            Attr::Captures { other, result } => {
                put!(self, (other | result).is_empty().then_some(" nocapture"))
            }
            Attr::Initializes(ref ranges) if self.knows("initializes") => {
                let ranges = ranges.iter().map(|&(start, end)| ("(", (start, ", ", end), ")"));
                put!(self, " initializes(", List(ranges), ")");
            }
            Attr::String { key, value } => {
                put!(self, " ", Quoted(key), value.map(|value| ("=", Quoted(value))))
            }
            Attr::Other { name, args } if self.knows(&self.ctx[name]) => {
                match (&self.ctx[name], args) {
                    ("alignstack", Some(bytes)) if in_group => put!(self, " alignstack=", bytes),
                    ("uwtable", _) if self.release < dialect::UWTABLE_KINDS => {
                        put!(self, " uwtable")
                    }
                    _ => put!(self, " ", name, args.map(|args| ("(", args, ")"))),
                }
            }
            // A promise that the release cannot spell.
            Attr::Flag(_)
            | Attr::Range(_)
            | Attr::NoFpClass(_)
            | Attr::Initializes(_)
            | Attr::Other { .. } => {}
        }
    }

    fn float_classes(&mut self, mut mask: u16) {
        let mut separator = " nofpclass(";
        for (name, class) in dialect::FLOAT_CLASSES {
            if mask & class == class {
                put!(self, std::mem::replace(&mut separator, " "), name);
                mask &= !class;
            }
        }
        put!(self, (separator == " ").then_some(")"));
    }

    fn memory(&mut self, effects: MemoryEffects) {
        let MemoryEffects { argument, mut inaccessible, mut errno, mut target, mut other } =
            effects;
        // A kind of memory that the release cannot name joins the kind that it was split from.
        if self.release < dialect::TARGET_MEMORY {
            inaccessible |= target.into_iter().filter(|&access| access != other).collect();
        }
        if self.release < dialect::ERRNO_MEMORY {
            other |= errno;
            errno = other;
        }
        if self.release < dialect::TARGET_MEMORY {
            target = [other; 2];
        }
        let spell = |access: ModRef| dialect::ACCESSES[usize::from(access.bits())];
        let locations = [
            ("argmem: ", argument),
            ("inaccessiblemem: ", inaccessible),
            ("errnomem: ", errno),
            ("target_mem0: ", target[0]),
            ("target_mem1: ", target[1]),
        ];
        let special = locations.into_iter().filter(|&(_, access)| access != other);
        let default =
            (!other.is_empty() || special.clone().next().is_none()).then_some(("", other));
        let items =
            default.into_iter().chain(special).map(|(location, access)| (location, spell(access)));
        put!(self, " memory(", List(items), ")");
    }

    /// The old attributes that come nearest to `effects` and promise no more.
    fn memory_as_flags(&mut self, effects: MemoryEffects) {
        let MemoryEffects { argument, inaccessible, errno, target, other } = effects;
        let (hidden, other) = (inaccessible | target[0] | target[1], other | errno);
        let access = match argument | hidden | other {
            ModRef::READ => " readonly",
            ModRef::WRITE => " writeonly",
            access if access.is_empty() => return put!(self, " readnone"),
            _ => "",
        };
        let place = match (other.is_empty(), argument.is_empty(), hidden.is_empty()) {
            (false, ..) => "",
            (_, _, true) => " argmemonly",
            (_, true, _) => " inaccessiblememonly",
            _ => " inaccessiblemem_or_argmemonly",
        };
        put!(self, place, access);
    }

    fn captures(&mut self, other: Captures, result: Captures) {
        let components = |printer: &mut Self, mut rest: Captures| {
            put!(printer, rest.is_empty().then_some("none"));
            let held = dialect::CAPTURE_COMPONENTS.into_iter().filter(|&(_, component)| {
                let is_held = rest.contains(component);
                if is_held {
                    rest.remove(component);
                }
                is_held
            });
            put!(printer, List(held.map(|(name, _)| name)));
        };
        put!(self, " captures(");
        if !other.is_empty() || other == result {
            components(self, other);
        }
        if other != result {
            put!(self, (!other.is_empty()).then_some(", "), "ret: ");
            components(self, result);
        }
        put!(self, ")");
    }
}
