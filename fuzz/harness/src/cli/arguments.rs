//! Typed IR constants as the arguments of a run, and buffers as typed constants afterwards.

use miscomp_core::{
    ir::{
        ApInt, CastOp, ConstId, ConstKind, Flags, Global, GlobalId, GlobalKind, InstKind, Module,
        Type, TypeId, Variable,
    },
    passes::Data,
    target::Target,
    text,
};
use miscomp_interp::{Buffer, Cell, Contents, Input, Scalar};

/// An input, with the type of each of its buffers.
pub struct Arguments {
    pub input: Input,
    pub buffer_types: Vec<TypeId>,
}

impl Arguments {
    /// Reads one constant for each parameter of `entry`. An aggregate given for a pointer becomes a
    /// buffer that holds it.
    pub fn parse(
        module: &mut Module,
        target: &Target,
        entry: GlobalId,
        texts: &[String],
    ) -> Result<Self, String> {
        let params: Vec<_> = module.bodies[entry].params.iter().map(|param| param.ty).collect();
        if params.len() != texts.len() {
            let types: Vec<_> =
                params.iter().map(|&ty| text::print_type(&module.ctx, ty)).collect();
            let (name, types, given) = (module.name_of(entry), types.join(", "), texts.len());
            return Err(format!(
                "@{name} takes ({types}), one `--arg` for each, and was given {given}"
            ));
        }
        let mut arguments = Self { input: Input::default(), buffer_types: Vec::new() };
        for (param, text) in params.into_iter().zip(texts) {
            let scalars = arguments.read(module, target, param, text);
            arguments
                .input
                .args
                .push(scalars.map_err(|cause| format!("`--arg '{text}'`: {cause}"))?);
        }
        Ok(arguments)
    }

    fn read(
        &mut self,
        module: &mut Module,
        target: &Target,
        param: TypeId,
        text: &str,
    ) -> Result<Vec<Scalar>, String> {
        let constant = text::parse_const(module, text).map_err(|error| error.cause.to_string())?;
        let ty = module.ctx[constant].ty;
        match module.ctx[param] {
            _ if ty == param => {
                let mut scalars = Vec::new();
                flatten(module, target, constant, &mut scalars).map(|()| scalars)
            }
            Type::Ptr(space) if module.ctx.is_aggregate(ty) => {
                let index = self.input.buffers.len() as u32;
                let contents = contents(module, target, constant)?;
                self.input.buffers.push(Buffer { space, align: BUFFER_ALIGN, contents });
                self.buffer_types.push(ty);
                Ok(vec![Scalar::Buffer { index, offset: 0 }])
            }
            Type::Ptr(_) => Err(format!(
                "the parameter is a `{}`; for a buffer, give its contents, as in '[4 x i32] zeroinitializer'",
                text::print_type(&module.ctx, param)
            )),
            _ => {
                Err(format!("the parameter is of type `{}`", text::print_type(&module.ctx, param)))
            }
        }
    }
}

/// What a GPU's runtime gives, which is more than any type needs.
const BUFFER_ALIGN: u64 = 256;

/// The most scalars in one argument.
const MAX_SCALARS: usize = 1 << 16;

fn flatten(
    module: &mut Module,
    target: &Target,
    constant: ConstId,
    scalars: &mut Vec<Scalar>,
) -> Result<(), String> {
    let (ty, kind) = (module.ctx[constant].ty, module.ctx[constant].kind.clone());
    let Some(count) = module.ctx.member_count(ty) else {
        scalars.push(match kind {
            ConstKind::Int(bits) | ConstKind::Float(bits) => Scalar::Bits(bits),
            ConstKind::Poison => Scalar::Poison,
            ConstKind::Undef => Scalar::Undef,
            _ => address(module, target, constant)?,
        });
        return Ok(());
    };
    if count > MAX_SCALARS.saturating_sub(scalars.len()) as u64 {
        return Err(format!("it has more than {MAX_SCALARS} scalars"));
    }
    for index in 0..count {
        let member_ty = module.ctx.member(ty, index).expect("the index is in range");
        let member = match &kind {
            ConstKind::Aggregate(members) => members[index as usize],
            ConstKind::Bytes(bytes) => module.ctx.int(member_ty, bytes[index as usize].into()),
            ConstKind::Splat(lane) => *lane,
            ConstKind::Zero => module.ctx.zero(member_ty),
            ConstKind::Undef | ConstKind::Poison => module.ctx.constant(member_ty, kind.clone()),
            _ => return Err("an expression must be a scalar".to_owned()),
        };
        flatten(module, target, member, scalars)?;
    }
    Ok(())
}

/// A null, the address of a global, or any scalar expression.
fn address(module: &mut Module, target: &Target, constant: ConstId) -> Result<Scalar, String> {
    let Contents { bytes, mut cells } = contents(module, target, constant)?;
    Ok(cells.pop().map_or_else(
        || Scalar::Bits(number(module, &bytes, 8 * bytes.len() as u32)),
        |cell| cell.value,
    ))
}

/// The bytes that a variable with this initializer would hold.
fn contents(module: &mut Module, target: &Target, constant: ConstId) -> Result<Contents, String> {
    let variable =
        GlobalKind::Variable(Variable { initializer: Some(constant), ..Variable::default() });
    let holder = module.globals.push(Global::new(None, module.ctx[constant].ty, variable));
    let data = Data::of(module, target, holder);
    module.erase(holder);
    let Data { bytes, relocations } = data.map_err(|error| error.to_string())?;
    let cells = relocations.into_iter().map(|relocation| Cell {
        offset: relocation.offset,
        size: relocation.size as u32,
        space: relocation.space,
        value: Scalar::Global {
            name: module.name_of(relocation.symbol).to_owned(),
            offset: relocation.addend,
        },
    });
    Ok(Contents { bytes, cells: cells.collect() })
}

/// The integer of `width` bits that `bytes` hold, in the module's byte order.
fn number(module: &Module, bytes: &[u8], width: u32) -> ApInt {
    let mut bytes = bytes.to_vec();
    if module.ctx.layout().big_endian {
        bytes.reverse();
    }
    let word = |chunk: &[u8]| chunk.iter().rev().fold(0, |word, &byte| word << 8 | u64::from(byte));
    ApInt::from_words(width, bytes.chunks(8).map(word))
}

/// The contents of a buffer of type `ty`, as typed IR. A scalar with an unknown byte is `undef`.
pub fn describe_buffer(module: &mut Module, ty: TypeId, bytes: &[Option<u8>]) -> String {
    let constant = decode(module, ty, bytes);
    text::print_const(module, constant)
}

fn decode(module: &mut Module, ty: TypeId, bytes: &[Option<u8>]) -> ConstId {
    let layout = module.ctx.layout_of(ty).clone();
    let has_byte_lanes = module.ctx.layout_of(module.ctx.scalar_of(ty)).bits.is_multiple_of(8);
    if let Some(count) = module.ctx.member_count(ty).filter(|_| has_byte_lanes) {
        let member = |index: u64| {
            let offset = module
                .ctx
                .stride(ty)
                .map_or_else(|| layout.field_offsets[index as usize], |stride| stride * index);
            let member = module.ctx.member(ty, index).expect("the index is in range");
            decode(module, member, &bytes[offset as usize..])
        };
        let members = (0..count).map(member).collect();
        return module.ctx.constant(ty, ConstKind::Aggregate(members));
    }
    let known: Option<Vec<u8>> = bytes[..layout.store_size as usize].iter().copied().collect();
    let Some(bits) = known.map(|bytes| number(module, &bytes, layout.bits as u32)) else {
        return module.ctx.undef(ty);
    };
    let op = match module.ctx[ty] {
        Type::Int(_) | Type::Float(_) => return module.ctx.bits(ty, bits),
        _ if bits.is_zero() => return module.ctx.zero(ty),
        Type::Ptr(_) => CastOp::IntToPtr,
        _ => CastOp::BitCast,
    };
    let int = module.ctx.int_ty(bits.width());
    let value = module.ctx.bits(int, bits).into();
    module.ctx.expr(ty, InstKind::Cast { op, value }, Flags::empty())
}
