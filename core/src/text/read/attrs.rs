//! Attributes, their groups, and calling conventions.

use smallvec::SmallVec;

use super::{consts::starts_const, types::starts_type, *};
use crate::text::dialect;

/// Where attributes stand, which decides what ends them.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Place {
    /// Before the type of a result.
    Result,
    /// Between the type of a parameter and its name or value.
    Param,
    /// After the parameters of a function or a call, or after a variable.
    Trailing,
    /// In `attributes #0 = { ... }`.
    Group,
}

impl Reader<'_, '_> {
    #[inline]
    pub(super) fn attrs(&mut self, place: Place) -> Read<AttrSetId> {
        match self.token.kind {
            Kind::Word if self.word_types.get(self.token.key).is_some() => Ok(AttrSetId::EMPTY),
            Kind::Word | Kind::String | Kind::Hash(Spelling::Number) => self.attr_list(place),
            _ => Ok(AttrSetId::EMPTY),
        }
    }

    fn attr_list(&mut self, place: Place) -> Read<AttrSetId> {
        let mut attrs = SmallVec::<[Attr; 8]>::new();
        loop {
            check_count(attrs.len(), self.token.start)?;
            match self.token.kind {
                Kind::Word if self.at_attribute(place) => attrs.push(self.keyword_attr(place)?),
                Kind::String => {
                    let key = self.string()?;
                    let value = if self.eat(b'=') { Some(self.string()?) } else { None };
                    attrs.push(Attr::String { key, value });
                }
                Kind::Hash(Spelling::Number) if place == Place::Trailing => {
                    let (at, group) = (self.token.start, self.number()?);
                    self.group_refs.push((group, at));
                }
                _ if attrs.is_empty() => return Ok(AttrSetId::EMPTY),
                _ => return Ok(self.module.ctx.attr_set(attrs)),
            }
        }
    }

    /// Whether the next word is an attribute. One from a newer LLVM is known only by its place.
    fn at_attribute(&self, place: Place) -> bool {
        let word = self.text();
        let known = || dialect::attribute_since(word).is_some();
        match place {
            Place::Result => !starts_type(word) && word != "addrspace",
            Place::Param => known() || !(starts_const(word) || starts_type(word)),
            Place::Trailing => known() || self.on_same_line() && !follows_attributes(word),
            Place::Group => known() || !follows_attributes(word),
        }
    }

    fn keyword_attr(&mut self, place: Place) -> Read<Attr> {
        let word = self.bump_text();
        let in_group = place == Place::Group && self.eat(b'=');
        if word == "align" {
            let parenthesized = self.eat(b'(');
            let align = self.alignment()?;
            return if parenthesized { self.expect(b')') } else { Ok(()) }
                .map(|()| Attr::Align(align));
        }
        if in_group {
            let bytes = self.int::<u64>()?.to_string();
            return Ok(self.other_attr(word, Some(&bytes)));
        }
        if !self.at(b'(') {
            return Ok(word.parse().map_or_else(|_| self.other_attr(word, None), Attr::Flag));
        }
        let read: fn(&mut Self, &str) -> Read<Attr> = match word {
            "dereferenceable" => |reader, _| reader.int().map(Attr::Dereferenceable),
            "dereferenceable_or_null" => |reader, _| reader.int().map(Attr::DereferenceableOrNull),
            "range" => |reader, _| reader.range(),
            "initializes" => |reader, _| reader.initializes(),
            _ if word.parse::<TypeAttr>().is_ok() => |reader, word| {
                Ok(Attr::Typed(word.parse().unwrap_or(TypeAttr::ByVal), reader.ty()?))
            },
            _ => {
                let args = self.parenthesized()?;
                let known = match word {
                    "memory" => memory(&args),
                    "captures" => captures(&args),
                    "nofpclass" => float_classes(&args),
                    _ => None,
                };
                return Ok(known.unwrap_or_else(|| self.other_attr(word, Some(&args))));
            }
        };
        self.expect(b'(')?;
        let attr = read(self, word)?;
        self.expect(b')')?;
        Ok(attr)
    }

    fn other_attr(&mut self, name: &str, args: Option<&str>) -> Attr {
        let ctx = &mut self.module.ctx;
        Attr::Other { name: ctx.symbol(name), args: args.map(|args| ctx.symbol(args)) }
    }

    fn range(&mut self) -> Read<Attr> {
        let at = self.token.start;
        let ty = self.ty()?;
        let start = self.constant(ty)?;
        self.expect(b',')?;
        let end = self.constant(ty)?;
        match (self.module.ctx.as_int(start), self.module.ctx.as_int(end)) {
            (Some(start), Some(end)) => Ok(Attr::Range(Box::new((start.clone(), end.clone())))),
            _ => self.bad_type(at, ty, "the type of a range"),
        }
    }

    fn initializes(&mut self) -> Read<Attr> {
        let mut ranges = Vec::new();
        loop {
            self.expect(b'(')?;
            let start = self.int()?;
            self.expect(b',')?;
            ranges.push((start, self.int()?));
            self.expect(b')')?;
            if !self.eat(b',') {
                return Ok(Attr::Initializes(ranges.into()));
            }
        }
    }

    /// `attributes #0 = { ... }`. A second definition adds to the first.
    pub(super) fn group_definition(&mut self) -> Read<()> {
        self.bump();
        if self.token.kind != Kind::Hash(Spelling::Number) {
            return self.expected("the number of an attribute group");
        }
        let name = Name::Number(self.number()?);
        self.expect(b'=')?;
        self.expect(b'{')?;
        let attrs = self.attrs(Place::Group)?;
        let earlier = self.groups.get(name).unwrap_or_default();
        let attrs = merge(&mut self.module.ctx, earlier, attrs);
        check_count(self.module.ctx[attrs].len(), self.token.start)?;
        self.groups.insert(name, attrs);
        self.expect(b'}')
    }

    /// Notes that the groups just read belong to `site`. They may be defined later.
    #[inline]
    pub(super) fn claim_groups(&mut self, site: Site) {
        self.group_uses.extend(self.group_refs.drain(..).map(|(group, at)| (site, group, at)));
    }

    /// An optional calling convention.
    #[inline]
    pub(super) fn convention(&mut self) -> Read<Option<Symbol>> {
        const FAMILIES: [&str; 7] =
            ["amdgpu_", "ptx_", "spir_", "aarch64_", "avr_", "riscv_", "cc"];
        let word = self.word();
        if !word.ends_with("cc") && !FAMILIES.iter().any(|family| word.starts_with(family)) {
            return Ok(None);
        }
        self.bump();
        let spelling = match word {
            "ccc" => return Ok(None),
            "cc" => format!("cc {}", self.int::<u32>()?).into(),
            _ if self.at(b'(') => format!("{word}({})", self.parenthesized()?).into(),
            _ => std::borrow::Cow::from(word),
        };
        Ok(Some(self.module.ctx.symbol(&spelling)))
    }
}

pub(super) fn check_count(count: usize, at: u32) -> Read<()> {
    if count > limits::ATTRIBUTES { fail(at, Cause::TooManyAttributes) } else { Ok(()) }
}

/// The words that may come right after the attributes of a function, a call or a variable.
fn follows_attributes(word: &str) -> bool {
    matches!(
        word,
        "section"
            | "partition"
            | "comdat"
            | "gc"
            | "prefix"
            | "prologue"
            | "personality"
            | "to"
            | "define"
            | "declare"
            | "attributes"
            | "uselistorder"
            | "ret"
            | "br"
            | "switch"
            | "unreachable"
            | "store"
            | "call"
            | "tail"
            | "invoke"
            | "fence"
            | "resume"
            | "load"
            | "alloca"
            | "phi"
            | "freeze"
            | "atomicrmw"
            | "cmpxchg"
            | "musttail"
            | "notail"
            | "callbr"
            | "indirectbr"
            | "va_arg"
    ) || starts_const(word)
}

/// The attributes of both sets. Where both have one of a kind, that of `later` counts.
pub(super) fn merge(ctx: &mut Context, earlier: AttrSetId, later: AttrSetId) -> AttrSetId {
    if earlier == AttrSetId::EMPTY {
        return later;
    }
    let kind = |attr: &Attr| {
        let name = match *attr {
            Attr::String { key: name, .. } | Attr::Other { name, .. } => Some(name),
            _ => None,
        };
        let flag = if let Attr::Flag(flag) = *attr { Some(flag) } else { None };
        (std::mem::discriminant(attr), name, flag)
    };
    let replaced: rustc_hash::FxHashSet<_> = ctx[later].iter().map(kind).collect();
    let kept = ctx[earlier].iter().filter(|attr| !replaced.contains(&kind(attr)));
    let merged: Vec<Attr> = kept.chain(ctx[later].iter()).cloned().collect();
    ctx.attr_set(merged)
}

fn memory(args: &str) -> Option<Attr> {
    let mut effects = MemoryEffects::uniform(ModRef::empty());
    for item in args.split(',') {
        let (location, access) = item.split_once(':').unwrap_or(("", item));
        let bits = dialect::ACCESSES.iter().position(|known| *known == access.trim())?;
        let access = ModRef::from_bits_retain(bits as u8);
        match location.trim() {
            "" => effects = MemoryEffects::uniform(access),
            "argmem" => effects.argument = access,
            "inaccessiblemem" => effects.inaccessible = access,
            "errnomem" => effects.errno = access,
            "target_mem0" => effects.target[0] = access,
            "target_mem1" => effects.target[1] = access,
            _ => return None,
        }
    }
    Some(Attr::Memory(effects))
}

/// The components before `ret:` also hold for the result, unless it has its own.
fn captures(args: &str) -> Option<Attr> {
    let components = |list: &str| {
        let words = list.split(',').map(str::trim).filter(|word| !matches!(*word, "" | "none"));
        let component = |word| dialect::CAPTURE_COMPONENTS.iter().find(|known| known.0 == word);
        words.map(|word| component(word).map(|known| known.1)).collect::<Option<Captures>>()
    };
    let (other, result) = args.split_once("ret:").unwrap_or((args, args));
    Some(Attr::Captures { other: components(other)?, result: components(result)? })
}

fn float_classes(args: &str) -> Option<Attr> {
    let class = |word: &str| {
        let named = dialect::FLOAT_CLASSES.iter().find(|known| known.0 == word);
        named
            .map(|known| known.1)
            .or_else(|| word.parse().ok().filter(|mask| (1..1024).contains(mask)))
    };
    let mask = args.split_whitespace().try_fold(0, |mask, word| Some(mask | class(word)?))?;
    (mask != 0).then_some(Attr::NoFpClass(mask))
}
