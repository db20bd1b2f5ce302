//! `miscomp run`.

use serde_json::json;

use crate::support::{ADDITION, Sandbox};

fn program(text: &str) -> Sandbox {
    Sandbox::with(&[("a.ll", text)])
}

#[test]
fn main_prints_and_gives_the_status() {
    let sandbox = program(
        r#"@s = constant [3 x i8] c"hi\00"
        declare i32 @puts(ptr)
        define i32 @main(i32 %argc, ptr %argv) { call i32 @puts(ptr @s) %r = add i32 %argc, 6 ret i32 %r }"#,
    );
    assert_eq!(sandbox.run("run a.ll").exits(7).stdout, "hi\n");
    let result = sandbox.json(7, "run a.ll");
    for (key, value) in [("outcome", "returned"), ("value", "i32 7"), ("stdout", "hi\n")] {
        assert_eq!(result[key], value);
    }
    assert_eq!((&result["schema"], &result["steps"]), (&json!(1), &json!(3)));
}

#[test]
fn each_other_ending_has_its_outcome() {
    for (body, status, outcome) in [
        ("call void @exit(i32 3) unreachable", 3, "exited"),
        ("%r = udiv i32 1, 0 ret i32 %r", 125, "ub"),
        (
            "br label %l l: %i = phi i64 [0, %0], [%j, %l] %j = add i64 %i, 1 br label %l",
            125,
            "limit",
        ),
        ("call void asm sideeffect \"nop\", \"\"() ret i32 0", 125, "unsupported"),
    ] {
        let sandbox = program(&format!("declare void @exit(i32) define i32 @main() {{ {body} }}"));
        assert_eq!(sandbox.json(status, "run a.ll --max-steps 1000")["outcome"], outcome);
    }
}

#[test]
fn arguments_are_typed_constants() {
    let sandbox = program(ADDITION);
    let traced = sandbox.run("run a.ll --arg 'i32 -1' --arg 'i32 2' --trace").exits(5);
    assert_eq!(traced.says("@f: %m = mul i32 %y, 3  ; 6\n").stdout, "i32 5\n");
    sandbox.run(r#"run a.ll --input '{"args": [["1"], ["1"]]}'"#).exits(4);
    sandbox.run("run a.ll --arg 'i32 1'").exits(125).says("(i32, i32)");
    sandbox.run("run a.ll --arg 'i32 1' --arg 'i8 1'").exits(125).says("`i32`");
    sandbox.run("run a.ll --entry g").exits(125).says("@g");
    sandbox.run("run a.ll --no-such-option").exits(125);
    let nested = program("@g = global i8 0
        define i8 @f({ <2 x i8>, ptr } %s) {
          %v = extractvalue { <2 x i8>, ptr } %s, 0  %p = extractvalue { <2 x i8>, ptr } %s, 1
          %a = extractelement <2 x i8> %v, i32 1  store i8 9, ptr @g  %b = load i8, ptr %p  %r = add i8 %a, %b  ret i8 %r
        }");
    nested.run("run a.ll --arg '{ <2 x i8>, ptr } { <2 x i8> <i8 1, i8 2>, ptr @g }'").exits(11);
}

#[test]
fn buffers_are_printed_afterwards_in_either_byte_order() {
    let sandbox = program("define void @f(ptr %p) { store i8 1, ptr %p ret void }");
    for (target, first) in [("x86_64", 1), ("ppc64", 256)] {
        let args =
            format!("run a.ll --target {target} --arg '{{ i16, float }} {{ i16 0, float 1.5 }}'");
        sandbox
            .run(&args)
            .exits(0)
            .says(&format!("buffer0 = {{ i16, float }} {{ i16 {first}, float 1.5"));
    }
}

#[test]
fn a_kernel_runs_on_a_grid() {
    let sandbox = program(
        "declare i32 @llvm.amdgcn.workitem.id.x()
        declare i32 @llvm.amdgcn.workgroup.id.x()
        define amdgpu_kernel void @k(ptr addrspace(1) %out) {
          %item = call i32 @llvm.amdgcn.workitem.id.x()
          %group = call i32 @llvm.amdgcn.workgroup.id.x()
          %p = getelementptr [2 x i32], ptr addrspace(1) %out, i32 %group, i32 %item
          store i32 %group, ptr addrspace(1) %p
          ret void
        }",
    );
    let args = "run a.ll --target amdgcn --arg '[4 x i32] zeroinitializer' --group 2";
    assert_eq!(
        sandbox.json(0, &format!("{args} --grid 4"))["buffers"],
        json!(["[4 x i32] [i32 0, i32 0, i32 1, i32 1]"])
    );
    sandbox.run(&format!("{args} --grid 3")).exits(125).says("multiple");
}

#[test]
fn a_large_global_neither_takes_steps_nor_gives_more() {
    let sandbox = program(
        "@table = global [8000000 x i8] zeroinitializer define i32 @main() { \
         %v = load i8, ptr @table br label %l l: %i = phi i32 [0, %0], [%j, %l] %j = add i32 %i, 1 \
         %more = icmp ult i32 %j, 1000 br i1 %more, label %l, label %x x: ret i32 0 }",
    );
    assert_eq!(sandbox.json(0, "run a.ll --max-steps 5000")["outcome"], "returned");
    assert_eq!(sandbox.json(125, "run a.ll --max-steps 3000")["outcome"], "limit");
}
