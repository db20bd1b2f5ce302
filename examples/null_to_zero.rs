//! Null lowering: a cast of the flat null becomes the null of the space that it is cast to.
//!
//! The mistake is to write that as `null`. The literal is address 0, where amdgcn keeps real objects
//! in its local and private spaces. Their null is all ones.

mod support;

use miscomp::{ir::*, target::Target};
use support::{Example, Version};

const EXAMPLE: Example = Example { pass: lower_null_casts, target: "amdgcn" };

fn lower_null_casts(module: &mut Module, version: Version) {
    let target = Target::of(module);
    let Module { ctx, bodies, .. } = module;
    let flat_null = ctx.zero(TypeId::PTR);
    let cast_of_null = InstKind::Cast { op: CastOp::AddrSpaceCast, value: flat_null.into() };
    for body in bodies.values_mut() {
        body.map_values(|value| {
            let Some(Const { ty, kind: ConstKind::Expr(expr) }) = value.as_const().map(|c| &ctx[c])
            else {
                return value;
            };
            match ctx[*ty] {
                Type::Ptr(space) if expr.kind == cast_of_null => {
                    null_of(ctx, &target, space, version).into()
                }
                _ => value,
            }
        });
    }
}

fn null_of(ctx: &mut Context, target: &Target, space: AddrSpace, version: Version) -> ConstId {
    let ty = ctx.ptr_ty(space);
    if version == Version::Fixed && target.null(ctx.layout(), space) == NullBits::Ones {
        let value = ctx.int(TypeId::I64, -1).into();
        return ctx.expr(ty, InstKind::Cast { op: CastOp::IntToPtr, value }, Flags::empty());
    }
    ctx.zero(ty)
}

fn main() -> Result<std::process::ExitCode, Box<dyn std::error::Error>> {
    EXAMPLE.main()
}

#[test]
fn the_mistake_is_caught() {
    EXAMPLE.test();
}
