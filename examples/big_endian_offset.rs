//! The heart of SROA: a load of part of a stored integer becomes a shift and a truncation.
//!
//! The mistake is to count the shift from the lowest address, which holds the *high* bits on a
//! big-endian target.

mod support;

use miscomp::{builder::Builder, ir::*};
use support::{Example, Version};

const EXAMPLE: Example = Example { pass: forward_stores, target: "ppc64" };

/// An access to an integer of whole bytes, at a known distance from some pointer.
#[derive(Clone, Copy)]
struct Slice {
    base: Value,
    start: i64,
    end: i64,
}

fn forward_stores(module: &mut Module, version: Version) {
    let big_endian = module.ctx.layout().big_endian;
    for function in module.definitions().collect::<Vec<_>>() {
        let mut b = Builder::new(module, function);
        let mut last_store = None;
        for (_, inst) in b.body().placed().collect::<Vec<_>>() {
            let Inst { kind, ty, .. } = b.body()[inst].clone();
            match kind {
                InstKind::Store { value, ptr, access } => {
                    last_store =
                        slice(&b, ptr, b.type_of(value), access).map(|slice| (slice, value));
                }
                InstKind::Load { ptr, access } => {
                    if let (Some((whole, value)), Some(part)) =
                        (last_store, slice(&b, ptr, ty, access))
                        && part.base == whole.base
                        && (whole.start <= part.start && part.end <= whole.end)
                        && ty != b.type_of(value)
                    {
                        let bytes_below = match version {
                            Version::Fixed if big_endian => whole.end - part.end,
                            _ => part.start - whole.start,
                        };
                        let amount = b.int(b.type_of(value), (8 * bytes_below).into());
                        let value =
                            b.before(inst).unwrap().binary(BinaryOp::LShr, value, amount).unwrap();
                        b.body_mut()[inst] =
                            Inst::new(InstKind::Cast { op: CastOp::Trunc, value }, ty);
                    }
                }
                InstKind::Call(_) | InstKind::AtomicRmw { .. } | InstKind::CmpXchg { .. } => {
                    last_store = None
                }
                kind if kind.is_terminator() => last_store = None,
                _ => {}
            }
        }
    }
}

fn slice(b: &Builder, mut base: Value, ty: TypeId, access: Access) -> Option<Slice> {
    let ctx = &b.module.ctx;
    let Type::Int(width) = ctx[ty] else { return None };
    let mut start = 0i64;
    if let Some(InstKind::Gep { source, base: inner, indices }) =
        b.definition(base).map(|gep| &gep.kind)
        && let [index] = indices[..]
        && let Some(index) = ctx.as_int(index).and_then(ApInt::to_i64)
    {
        (base, start) = (*inner, index.checked_mul(ctx.layout_of(*source).alloc_size as i64)?);
    }
    let end = start.checked_add((width / 8).into())?;
    (access.is_plain() && width % 8 == 0).then_some(Slice { base, start, end })
}

fn main() -> Result<std::process::ExitCode, Box<dyn std::error::Error>> {
    EXAMPLE.main()
}

#[test]
fn the_mistake_is_caught() {
    EXAMPLE.test();
}
