//! The builder. Its guide has the common uses, as tested examples.

use miscomp_core::{Release, builder::Builder, ir::*, text, verify::verify};

const FUNCTION: &str = "
define i32 @f(i32 %i, double %d, ptr %p, ptr addrspace(3) %shared) {
entry:
  br label %next
next:
  %first = phi i32 [ %i, %entry ]
  ret i32 %first
}";
const I: Value = Value::Param(0);
const D: Value = Value::Param(1);
const P: Value = Value::Param(2);
const SHARED: Value = Value::Param(3);

fn built(build: impl FnOnce(&mut Builder)) -> String {
    let mut module = text::parse(FUNCTION).unwrap();
    let function = module.find("f").unwrap();
    let mut b = Builder::new(&mut module, function);
    build(b.before_terminator(b.block()));
    verify(&module).unwrap();
    text::print(&module, Release::NEWEST)
}

#[test]
fn an_error_names_the_operand_and_changes_nothing() {
    let after_errors = built(|b| {
        let errors = [
            (
                b.binary(BinaryOp::Add, I, D),
                "the right operand has type `double`, but must be `i32`",
            ),
            (
                b.binary(BinaryOp::FAdd, I, I),
                "the left operand has type `i32`, but must be a float",
            ),
            (b.load(TypeId::I8, I), "the address has type `i32`, but must be a pointer"),
            (b.alloca_array(TypeId::I8, D), "the count has type `double`, but must be an integer"),
            (
                b.cast(CastOp::Trunc, I, TypeId::I64),
                "the result has type `i64`, but must be narrower",
            ),
            (b.gep(TypeId::I32, P, &[I, I]), "the index at 1 has type `i32`, but must be left out"),
            (b.select(I, D, D), "the condition has type `i32`, but must be `i1`"),
            (
                b.extract_value(I, &[0]),
                "the aggregate has type `i32`, but must be an array or struct",
            ),
            (b.memset((P, Align::ONE), I, I), "the byte has type `i32`, but must be `i8`"),
            (b.ret(None), "the returned value has type `void`, but must be `i32`"),
        ];
        for (result, start) in errors {
            let message = result.unwrap_err().to_string();
            assert!(message.starts_with(start), "{message}");
        }
    });
    assert_eq!(after_errors, built(|_| {}));
}

#[test]
fn a_phi_joins_the_other_phis_and_the_insertion_point_stays() {
    let printed = built(|b| {
        let entry = b.body().order[0];
        let values = [b.freeze(I), b.phi(TypeId::DOUBLE, &[(D, entry)]), b.freeze(D)];
        for (value, name) in values.into_iter().zip(["early", "second", "late"]) {
            b.name(value.unwrap(), name);
        }
    });
    let order = ["%first =", "%second =", "%early =", "%late =", "ret "]
        .map(|text| printed.find(text).unwrap());
    assert!(order.is_sorted(), "{printed}");
}

#[test]
fn an_intrinsic_is_declared_once_under_its_mangled_name() {
    let printed = built(|b| {
        for _ in 0..2 {
            b.memcpy((SHARED, Align::at_least(4)), (P, Align::ONE), I).unwrap();
        }
    });
    assert_eq!(printed.matches("declare void @llvm.memcpy.p3.p0.i32(").count(), 1, "{printed}");
    assert_eq!(
        printed.matches("(ptr addrspace(3) align 4 %shared, ptr %p, i32 %i, i1 false)").count(),
        2
    );
}
