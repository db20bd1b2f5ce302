//! `emit-data`: the bytes and relocations that a code generator emits for each variable.

mod fold;

use self::fold::{Folder, Scalar};
use super::query::member_offset;
use crate::{ir::*, target::Target};

/// The largest variable that is emitted, in bytes.
const MAX_SIZE: u64 = 1 << 26;

/// The initial contents of a variable, as an object file holds them.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Data {
    /// Padding, undef and the bytes under a relocation are zero.
    pub bytes: Vec<u8>,
    /// In the order of their offsets.
    pub relocations: Vec<Relocation>,
}

/// Bytes that the linker fills with an address.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Relocation {
    /// Where the bytes start.
    pub offset: u64,
    /// Their number. The address is truncated or zero-extended to it.
    pub size: u64,
    /// Whose address it is.
    pub symbol: GlobalId,
    /// What is added to it.
    pub addend: i64,
    /// The space that the address is in, to which the symbol is cast if it is in another.
    pub space: AddrSpace,
}

/// Why a global has no [`Data`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum DataError {
    /// It is a declaration, or no variable.
    #[error("the global has no initializer")]
    NoInitializer,
    /// Its size is not fixed, or is over the limit.
    #[error("the variable does not have a fixed size of at most {MAX_SIZE} bytes")]
    TooLarge,
    /// This part of the initializer is neither a number nor a symbol with an addend.
    #[error("the initializer holds an expression that no relocation can express")]
    Unsupported(ConstId),
    /// No constant takes just the bytes of an address, as with a pointer of 40 bits.
    #[error("an address has a size that no constant has")]
    OddAddress,
}

/// Replaces each initializer that can be emitted. One that is all zero or undef takes no bytes in
/// an object file, and stays. So do the tables that LLVM itself reads.
pub(super) fn emit_data(module: &mut Module, target: &Target) {
    for global in module.globals.keys() {
        let initializer = module.globals[global].as_variable().and_then(|v| v.initializer);
        let is_blank = initializer.is_none_or(|initializer| {
            matches!(
                module.ctx[initializer].kind,
                ConstKind::Zero | ConstKind::Undef | ConstKind::Poison
            )
        });
        let is_special =
            matches!(module.globals[global].linkage, Linkage::Appending | Linkage::Common)
                || module.name_of(global).starts_with("llvm.");
        if !is_blank && !is_special {
            // One that cannot be emitted stays as it is.
            let _ = Data::of(module, target, global).and_then(|data| data.install(module, global));
        }
    }
}

impl Data {
    /// Lowers the initializer of `global`.
    pub fn of(module: &Module, target: &Target, global: GlobalId) -> Result<Self, DataError> {
        let initializer = module.globals[global].as_variable().and_then(|v| v.initializer);
        let initializer = initializer.ok_or(DataError::NoInitializer)?;
        let layout = module.ctx.layout_of(module.globals[global].value_ty);
        if !layout.fixed || layout.alloc_size > MAX_SIZE {
            return Err(DataError::TooLarge);
        }
        let mut data = Self { bytes: vec![0; layout.alloc_size as usize], relocations: Vec::new() };
        data.write(&Folder { module, target }, initializer, 0)?;
        Ok(data)
    }

    fn write(&mut self, folder: &Folder, constant: ConstId, offset: u64) -> Result<(), DataError> {
        let ctx = &folder.module.ctx;
        let Const { ty, kind } = &ctx[constant];
        let unsupported = DataError::Unsupported(constant);
        match kind {
            ConstKind::Zero | ConstKind::Undef | ConstKind::Poison => {}
            ConstKind::Bytes(bytes) => {
                self.bytes[offset as usize..][..bytes.len()].copy_from_slice(bytes)
            }
            ConstKind::Aggregate(members) if ctx.is_aggregate(*ty) => {
                for (index, &member) in members.iter().enumerate() {
                    let within = member_offset(ctx, *ty, index as u64);
                    self.write(folder, member, offset + within)?;
                }
            }
            _ if !ctx.layout_of(ctx.scalar_of(*ty)).bits.is_multiple_of(8) => {
                self.write_bits(ctx, &folder.bits(constant).ok_or(unsupported)?, offset);
            }
            _ => {
                let size = ctx.layout_of(ctx.scalar_of(*ty)).store_size;
                for lane in 0..ctx.lanes(*ty).unwrap_or(1) {
                    let offset = offset + size * u64::from(lane);
                    match folder.lane(constant, lane).ok_or(unsupported)? {
                        Scalar::Bits(bits) => self.write_bits(ctx, &bits, offset),
                        Scalar::Address { symbol, space, addend, .. } => {
                            self.relocations.push(Relocation {
                                offset,
                                size,
                                symbol,
                                addend,
                                space,
                            });
                        }
                    }
                }
            }
        }
        Ok(())
    }

    fn write_bits(&mut self, ctx: &Context, bits: &ApInt, offset: u64) {
        let bytes = &mut self.bytes[offset as usize..][..bits.width().div_ceil(8) as usize];
        for (index, chunk) in bytes.chunks_mut(8).enumerate() {
            chunk.copy_from_slice(&bits.word(index).to_le_bytes()[..chunk.len()]);
        }
        if ctx.layout().big_endian {
            bytes.reverse();
        }
    }

    /// Makes these the contents of the variable `global`, as a packed struct of byte arrays and
    /// addresses. It keeps its alignment. A relocation that overlaps the one before it, or lies past
    /// the end, is left out.
    pub fn install(&self, module: &mut Module, global: GlobalId) -> Result<(), DataError> {
        let mut members = Vec::new();
        let mut done = 0;
        let run = |ctx: &mut Context, bytes: &[u8]| {
            let ty = ctx.array_ty(bytes.len() as u64, TypeId::I8);
            (!bytes.is_empty()).then(|| ctx.constant(ty, ConstKind::Bytes(bytes.into())))
        };
        for relocation in &self.relocations {
            let end = relocation.offset.saturating_add(relocation.size) as usize;
            if let Some(before) = self.bytes.get(done..relocation.offset as usize)
                && end <= self.bytes.len()
            {
                let address = relocation.to_constant(module).ok_or(DataError::OddAddress)?;
                members.extend(run(&mut module.ctx, before).into_iter().chain([address]));
                done = end;
            }
        }
        let ctx = &mut module.ctx;
        members.extend(run(ctx, &self.bytes[done..]));
        let fields: Vec<_> = members.iter().map(|&member| ctx[member].ty).collect();
        let ty = ctx.struct_ty(&fields, true);
        let global = &mut module.globals[global];
        if let GlobalKind::Variable(variable) = &mut global.kind {
            variable.initializer = Some(ctx.constant(ty, ConstKind::Aggregate(members.into())));
            global.align.get_or_insert(ctx.layout_of(global.value_ty).align.preferred);
            global.value_ty = ty;
        }
        Ok(())
    }
}

impl Relocation {
    /// The address as a constant of exactly `size` bytes, if there is such a type.
    fn to_constant(self, module: &mut Module) -> Option<ConstId> {
        let mut address = module.address_of(self.symbol);
        let ctx = &mut module.ctx;
        let cast = |ctx: &mut Context, op, value: ConstId, to| match ctx[value].ty == to {
            true => value,
            false => ctx.expr(to, InstKind::Cast { op, value: value.into() }, Flags::empty()),
        };
        let pointer = ctx.ptr_ty(self.space);
        address = cast(ctx, CastOp::AddrSpaceCast, address, pointer);
        if self.addend != 0 {
            let indices = [ctx.int(TypeId::I64, self.addend.into()).into()][..].into();
            let gep = InstKind::Gep { source: TypeId::I8, base: address.into(), indices };
            address = ctx.expr(pointer, gep, Flags::empty());
        }
        let bits = u32::try_from(self.size).ok()?.checked_mul(8).filter(|&bits| bits > 0)?;
        let ty =
            if ctx.layout_of(pointer).bits == bits.into() { pointer } else { ctx.int_ty(bits) };
        (ctx.layout_of(ty).alloc_size == self.size)
            .then(|| cast(ctx, CastOp::PtrToInt, address, ty))
    }
}
