//! The datalayout string, and the sizes and alignments that follow from it.

use std::str::FromStr;

use super::{AddrSpace, Context, Type, TypeId};

/// A power of two, in bytes.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Align(u8);

impl Align {
    /// No alignment at all.
    pub const ONE: Self = Self(0);

    /// `None` unless `bytes` is a power of two that LLVM allows.
    pub fn new(bytes: u64) -> Option<Self> {
        (bytes.is_power_of_two() && bytes <= 1 << 32).then(|| Self(bytes.trailing_zeros() as u8))
    }

    /// The smallest alignment of at least `bytes`, up to LLVM's limit.
    pub fn at_least(bytes: u64) -> Self {
        Self(bytes.clamp(1, 1 << 32).next_power_of_two().trailing_zeros() as u8)
    }

    /// The alignment in bytes.
    #[inline]
    pub fn bytes(self) -> u64 {
        1 << self.0
    }

    /// What remains of this alignment `offset` bytes further on.
    pub fn at_offset(self, offset: u64) -> Self {
        Self(self.0.min(offset.trailing_zeros() as u8))
    }

    /// Rounds `size` up to a multiple, saturating.
    pub fn round_up(self, size: u64) -> u64 {
        size.checked_next_multiple_of(self.bytes()).unwrap_or(u64::MAX)
    }
}

/// How pointers of one address space are represented.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct PointerLayout {
    pub width: u32,
    pub index_width: u32,
    pub align: Alignments,
    /// Set by the `z` and `o` flags, under which the literal `null` is the target's null.
    pub null: Option<NullBits>,
}

/// The bits of a null pointer.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum NullBits {
    #[default]
    Zero,
    Ones,
}

/// The alignment that the ABI requires of a type, and the one preferred for new objects.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Alignments {
    pub abi: Align,
    pub preferred: Align,
}

impl Alignments {
    fn both(align: Align) -> Self {
        Self { abi: align, preferred: align }
    }
}

/// A parsed `target datalayout`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DataLayout {
    text: String,
    pub big_endian: bool,
    pub alloca_space: AddrSpace,
    pub globals_space: AddrSpace,
    pub program_space: AddrSpace,
    pub non_integral: Vec<AddrSpace>,
    /// The widths of the `n` specification.
    pub native_ints: Vec<u32>,
    pointers: Vec<(AddrSpace, PointerLayout)>,
    ints: Vec<(u32, Alignments)>,
    floats: Vec<(u32, Alignments)>,
    vectors: Vec<(u32, Alignments)>,
    aggregate: Alignments,
}

/// A specification in a datalayout string that makes no sense.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("malformed datalayout specification `{0}`")]
pub struct LayoutError(String);

impl Default for DataLayout {
    fn default() -> Self {
        let natural = |bits: u32| (bits, Alignments::both(Align::at_least(u64::from(bits / 8))));
        let long = Alignments { abi: Align(2), preferred: Align(3) };
        let pointer =
            PointerLayout { width: 64, index_width: 64, align: natural(64).1, null: None };
        Self {
            text: String::new(),
            big_endian: false,
            alloca_space: AddrSpace(0),
            globals_space: AddrSpace(0),
            program_space: AddrSpace(0),
            non_integral: Vec::new(),
            native_ints: Vec::new(),
            pointers: vec![(AddrSpace(0), pointer)],
            ints: vec![natural(1), natural(8), natural(16), natural(32), (64, long)],
            floats: [16, 32, 64, 128].map(natural).into(),
            vectors: [64, 128].map(natural).into(),
            aggregate: Alignments { abi: Align::ONE, preferred: Align(3) },
        }
    }
}

impl FromStr for DataLayout {
    type Err = LayoutError;

    fn from_str(text: &str) -> Result<Self, LayoutError> {
        let mut layout = Self { text: text.to_owned(), ..Self::default() };
        for spec in text.split('-').filter(|_| !text.is_empty()) {
            layout.apply(spec).ok_or_else(|| LayoutError(spec.to_owned()))?;
        }
        Ok(layout)
    }
}

impl DataLayout {
    /// The string that this was parsed from; empty for the default.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The pointers of `space`. A space that is not listed is laid out like space 0.
    #[inline]
    pub fn pointer(&self, space: AddrSpace) -> &PointerLayout {
        &self.pointers.iter().find(|(listed, _)| *listed == space).unwrap_or(&self.pointers[0]).1
    }

    fn apply(&mut self, spec: &str) -> Option<()> {
        let number = |text: &str| text.parse::<u32>().ok().filter(|number| *number < 1 << 24);
        let mut parts = spec.split(':');
        let head = parts.next()?;
        let (kind, digits) =
            head.split_at(head.find(|c: char| c.is_ascii_digit()).unwrap_or(head.len()));
        if kind == "m" {
            return Some(());
        }
        // Up to LLVM 19, whatever follows the alignments of a type is ignored.
        let fields = if matches!(kind, "i" | "f" | "v" | "a") { 2 } else { usize::MAX };
        let values = parts.take(fields).map(number).collect::<Option<Vec<u32>>>()?;
        let alignments = |bits: &[u32]| {
            let align = |bits: u32| Align::new(u64::from(bits / 8).max(1));
            let abi = align(*bits.first()?)?;
            Some(Alignments { abi, preferred: bits.get(1).map_or(Some(abi), |bits| align(*bits))? })
        };
        match kind {
            "e" | "E" => self.big_endian = kind == "E",
            "A" => self.alloca_space = AddrSpace(number(digits)?),
            "G" => self.globals_space = AddrSpace(number(digits)?),
            "P" => self.program_space = AddrSpace(number(digits)?),
            "ni" => self.non_integral.extend(values.into_iter().map(AddrSpace)),
            "n" => self.native_ints = [number(digits)?].into_iter().chain(values).collect(),
            "i" => set(&mut self.ints, number(digits)?, alignments(&values)?),
            "f" => set(&mut self.floats, number(digits)?, alignments(&values)?),
            "v" => set(&mut self.vectors, number(digits)?, alignments(&values)?),
            "a" => self.aggregate = alignments(&values)?,
            "S" | "s" | "Fi" | "Fn" => {}
            _ => {
                let flags = kind.strip_prefix('p')?;
                let space = AddrSpace(if digits.is_empty() { 0 } else { number(digits)? });
                let width = *values.first().filter(|width| **width > 0)?;
                let index_width = values.get(3).copied().unwrap_or(width);
                let mut null = None;
                for flag in flags.chars() {
                    match flag {
                        'z' => null = Some(NullBits::Zero),
                        'o' => null = Some(NullBits::Ones),
                        'u' | 'e' => self.non_integral.push(space),
                        _ => return None,
                    }
                }
                let align =
                    alignments(&values[1..]).filter(|_| (1..=width).contains(&index_width))?;
                set(&mut self.pointers, space, PointerLayout { width, index_width, align, null });
            }
        }
        Some(())
    }

    pub(super) fn compute(&self, ctx: &Context, ty: TypeId) -> TypeLayout {
        let exact = |table: &[(u32, Alignments)], bits: u64| {
            let listed = table.iter().find(|(width, _)| u64::from(*width) == bits);
            listed.map_or(Alignments::both(Align::at_least(bits.div_ceil(8))), |entry| entry.1)
        };
        let vector = |bits: u64| TypeLayout::scalar(bits, exact(&self.vectors, bits));
        match ctx[ty] {
            Type::Int(width) => {
                let listed = self.ints.iter().find(|(listed, _)| *listed >= width);
                let align = listed.or(self.ints.last()).map(|entry| entry.1).unwrap_or_default();
                TypeLayout::scalar(width.into(), align)
            }
            Type::Float(kind) => {
                TypeLayout::scalar(kind.width().into(), exact(&self.floats, kind.width().into()))
            }
            Type::Ptr(space) => {
                TypeLayout::scalar(self.pointer(space).width.into(), self.pointer(space).align)
            }
            Type::Vector { len, element, scalable } => {
                let bits = ctx.layout_of(element).bits.saturating_mul(len.into());
                TypeLayout { fixed: !scalable, ..vector(bits) }
            }
            Type::X86Mmx => vector(64),
            Type::Array { len, element } => {
                let element = ctx.layout_of(element);
                let size = element.alloc_size.saturating_mul(len);
                let array =
                    TypeLayout::aggregate(size, element.align, element.fixed, Box::default());
                TypeLayout { sized: element.sized, ..array }
            }
            Type::X86Amx | Type::Target { .. } => {
                TypeLayout { sized: true, ..TypeLayout::default() }
            }
            _ => match ctx.struct_body(ty) {
                Some(body) => self.compute_struct(ctx, &body.fields, body.packed),
                None => TypeLayout::default(),
            },
        }
    }

    fn compute_struct(&self, ctx: &Context, fields: &[TypeId], packed: bool) -> TypeLayout {
        let (mut size, mut align, mut fixed) = (0u64, Align::ONE, true);
        let offsets = fields.iter().map(|&field| {
            let field = ctx.layout_of(field);
            let field_align = if packed { Align::ONE } else { field.align.abi };
            let offset = field_align.round_up(size);
            size = offset.saturating_add(field.alloc_size);
            align = align.max(field_align);
            fixed &= field.fixed;
            offset
        });
        let offsets = offsets.collect();
        let alignments = Alignments {
            abi: if packed { Align::ONE } else { align.max(self.aggregate.abi) },
            preferred: align.max(self.aggregate.preferred),
        };
        let sized = fields.iter().all(|&field| ctx.layout_of(field).sized);
        TypeLayout {
            sized,
            ..TypeLayout::aggregate(align.round_up(size), alignments, fixed, offsets)
        }
    }
}

/// Sets an entry of a table that is kept sorted by key.
fn set<K: Ord + Copy, V>(table: &mut Vec<(K, V)>, key: K, value: V) {
    match table.binary_search_by_key(&key, |entry| entry.0) {
        Ok(index) => table[index].1 = value,
        Err(index) => table.insert(index, (key, value)),
    }
}

/// Where a type's values lie in memory. Sizes saturate at `u64::MAX`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TypeLayout {
    /// Whether the sizes hold: false for scalable, opaque and unsized types.
    pub fixed: bool,
    /// Whether values can be in memory, which those of scalable types can too.
    pub sized: bool,
    /// The number of bits in a value.
    pub bits: u64,
    /// The bytes that a store may overwrite.
    pub store_size: u64,
    /// The distance between elements of an array, and the size of an `alloca`.
    pub alloc_size: u64,
    pub align: Alignments,
    /// The byte offset of each field of a struct.
    pub field_offsets: Box<[u64]>,
}

impl TypeLayout {
    fn scalar(bits: u64, align: Alignments) -> Self {
        Self { bits, ..Self::aggregate(bits.div_ceil(8), align, true, Box::default()) }
    }

    fn aggregate(size: u64, align: Alignments, fixed: bool, field_offsets: Box<[u64]>) -> Self {
        let (bits, alloc_size) = (size.saturating_mul(8), align.abi.round_up(size));
        Self { fixed, sized: true, bits, store_size: size, alloc_size, align, field_offsets }
    }
}
