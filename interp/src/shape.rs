//! Types as flat lists of scalars: how a value lies in registers and in memory.

use miscomp_core::ir::{AddrSpace, Context, FloatKind, Type, TypeId};
use smallvec::SmallVec;

use crate::{Limit, Reason, limits, value::words_for};

/// What a scalar is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Int,
    Float(FloatKind),
    Ptr(AddrSpace),
}

/// One scalar of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Field {
    pub kind: Kind,
    pub width: u32,
    /// Its first register, counted from the value's first.
    pub word: u32,
    /// The bytes that hold it, read as one integer. Lanes that are not whole bytes share theirs.
    pub offset: u32,
    pub bytes: u32,
    /// Its lowest bit in that integer.
    pub shift: u32,
}

impl Field {
    /// A scalar on its own.
    pub fn new(kind: Kind, width: u32) -> Self {
        Self { kind, width, word: 0, offset: 0, bytes: width.div_ceil(8), shift: 0 }
    }

    /// Whether it has its bytes to itself and fills them.
    #[inline]
    pub fn is_whole(&self) -> bool {
        self.width == self.bytes * 8
    }

    pub fn is_pointer(&self) -> bool {
        matches!(self.kind, Kind::Ptr(_))
    }

    /// Its bytes, in a value that starts at `at`.
    #[inline]
    pub fn span(&self, at: usize) -> std::ops::Range<usize> {
        at + self.offset as usize..at + (self.offset + self.bytes) as usize
    }

    /// Its registers among those of the whole value.
    #[inline]
    pub fn words(&self) -> std::ops::Range<usize> {
        self.word as usize..(self.word + words_for(self.width)) as usize
    }
}

/// The scalars of a type, in order.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Shape {
    pub fields: SmallVec<[Field; 1]>,
    pub words: u32,
    /// The store size.
    pub size: u32,
    /// Whether some bits of the store size belong to no scalar.
    pub padded: bool,
    /// The bytes whose high bits are padding, each with the number of its bits in use.
    pub partial_bytes: Vec<(u32, u32)>,
}

impl Shape {
    pub fn of(ctx: &Context, ty: TypeId) -> Result<Self, Reason> {
        let mut shape = Self::default();
        if matches!(ctx[ty], Type::Void | Type::Token | Type::Metadata | Type::Label) {
            return Ok(shape);
        }
        let size = ctx.layout_of(ty).store_size;
        if size > limits::VALUE_BYTES {
            return Err(Reason::Limit(Limit::ValueSize));
        }
        shape.size = size as u32;
        shape.add(ctx, ty, 0)?;
        let used: u64 = shape.fields.iter().map(|field| u64::from(field.width)).sum();
        shape.padded = used != size * 8;
        Ok(shape)
    }

    /// The shape of one scalar. Its padding, if it has any, is not marked.
    pub fn single(field: Field) -> Self {
        let (words, size, padded) = (words_for(field.width), field.bytes, !field.is_whole());
        Self { fields: [field].into(), words, size, padded, partial_bytes: Vec::new() }
    }

    fn add(&mut self, ctx: &Context, ty: TypeId, offset: u32) -> Result<(), Reason> {
        let layout = ctx.layout_of(ty);
        match ctx[ty] {
            Type::Array { len, element } => {
                let stride = ctx.layout_of(element).alloc_size as u32;
                let len = if stride == 0 { len.min(1) } else { len };
                (0..len as u32)
                    .try_for_each(|index| self.add(ctx, element, offset + index * stride))
            }
            Type::Vector { scalable: true, .. } => Err(Reason::unsupported("scalable vectors")),
            Type::Struct(_) | Type::Named(_) => {
                let body =
                    ctx.struct_body(ty).ok_or_else(|| Reason::unsupported("opaque types"))?;
                let mut fields = body.fields.iter().zip(&layout.field_offsets);
                fields.try_for_each(|(&field, &at)| self.add(ctx, field, offset + at as u32))
            }
            _ => {
                let (lane, lanes) = (scalar(ctx, ctx.scalar_of(ty))?, ctx.lanes(ty).unwrap_or(1));
                let (bytes, big_endian) = (layout.store_size as u32, ctx.layout().big_endian);
                for index in 0..lanes {
                    let mut field = Field { word: self.words, offset, ..lane };
                    if lane.is_whole() {
                        field.offset += index * lane.bytes;
                    } else {
                        field.bytes = bytes;
                        field.shift =
                            if big_endian { lanes - 1 - index } else { index } * lane.width;
                    }
                    self.words += words_for(lane.width);
                    self.fields.push(field);
                }
                if !layout.bits.is_multiple_of(8) {
                    let top = if big_endian { offset } else { offset + bytes - 1 };
                    self.partial_bytes.push((top, (layout.bits % 8) as u32));
                }
                Ok(())
            }
        }
    }
}

/// A type that is one scalar.
#[inline]
pub fn scalar(ctx: &Context, ty: TypeId) -> Result<Field, Reason> {
    match ctx[ty] {
        Type::Int(width) if width > limits::INT_WIDTH => Err(Reason::Limit(Limit::ValueSize)),
        Type::Int(width) => Ok(Field::new(Kind::Int, width)),
        Type::Float(kind) => Ok(Field::new(Kind::Float(kind), kind.width())),
        Type::Ptr(space) => Ok(Field::new(Kind::Ptr(space), ctx.layout().pointer(space).width)),
        _ => Err(Reason::unsupported("target-specific types")),
    }
}
