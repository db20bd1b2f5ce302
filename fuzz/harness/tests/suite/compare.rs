//! `miscomp compare`.

use serde_json::json;

use crate::support::{ADDITION, Sandbox, kinds};

fn pair(before: &str, after: &str) -> Sandbox {
    Sandbox::with(&[("a.ll", before), ("b.ll", after)])
}

#[test]
fn refinement_has_a_direction() {
    let sandbox = pair(ADDITION, &ADDITION.replace("add", "add nsw"));
    let wrong = sandbox.json(1, "compare a.ll b.ll");
    assert_eq!((&wrong["schema"], &wrong["verdict"]), (&json!(1), &json!("finding")));
    assert_eq!(kinds(&wrong), ["miscompile"]);
    assert_eq!(wrong["findings"][0]["tolerated"], false);
    assert_eq!(wrong["findings"][0]["witness"]["function"], "f");
    let right = sandbox.json(0, "compare b.ll a.ll");
    for (key, value) in [("programs", 1), ("changed", 1), ("conclusive", 1), ("instructions", 3)] {
        assert_eq!(right[key], value, "{key}");
    }
    assert_eq!((&right["verdict"], &right["inconclusive"]), (&json!("ok"), &json!({})));
}

#[test]
fn one_file_holds_src_and_tgt() {
    let named = |name: &str, operation| ADDITION.replace("@f", name).replace("add", operation);
    let text =
        [named("@src", "add"), named("@tgt", "add"), named("@src2", "add"), named("@tgt2", "sub")]
            .concat();
    let report = Sandbox::with(&[("a.ll", &text)]).json(1, "compare a.ll");
    assert_eq!(
        (&report["programs"], &report["findings"][0]["function"]),
        (&json!(2), &json!("src2"))
    );
}

#[test]
fn an_after_that_fails_verification_is_a_finding() {
    let invalid = ADDITION.replace("mul i32 %y", "mul i32 %r");
    assert_eq!(kinds(&pair(ADDITION, &invalid).json(1, "compare a.ll b.ll")), ["invalid-ir"]);
    let one_file = ADDITION.replace("@f", "@src") + &invalid.replace("@f", "@tgt");
    assert_eq!(kinds(&pair(&one_file, "").json(1, "compare a.ll")), ["invalid-ir"]);
    pair(ADDITION, "garbage").run("compare a.ll b.ll").exits(2).says("b.ll:1:1");
}

#[test]
fn initializers_are_compared() {
    let sandbox = pair("@g = global [2 x i8] [i8 1, i8 2]", "@g = global [2 x i8] [i8 1, i8 3]");
    assert_eq!(
        sandbox.json(1, "compare a.ll b.ll")["findings"][0]["witness"]["difference"]["offset"],
        1
    );
    sandbox.run("compare a.ll a.ll").exits(0);
}

#[test]
fn what_cannot_be_decided_is_no_pass() {
    let undefined = "define i32 @u() {\n  unreachable\n}\n";
    assert_eq!(pair(undefined, undefined).json(3, "compare a.ll b.ll")["verdict"], "inconclusive");
    pair(ADDITION, "").run("compare a.ll b.ll").exits(3).says("gone");
    let half = pair(
        &format!("{undefined}{ADDITION}"),
        &format!("{undefined}{}", ADDITION.replace("%x, %m", "%m, %x")),
    );
    half.run("compare a.ll b.ll --min-conclusive 0.5").exits(0);
    half.run("compare a.ll b.ll --min-conclusive 51%").exits(3).says("50.0%");
}

#[test]
fn internal_functions_may_change_or_go() {
    let before = "define internal i32 @g(i32 %x) { ret i32 %x }
        define linkonce_odr i32 @h() { ret i32 1 }
        define i32 @f() { %r = call i32 @g(i32 7) ret i32 %r }";
    let after = "define internal i32 @g(i32 %x) { ret i32 7 }
        define i32 @f() { %r = call i32 @g(i32 0) ret i32 %r }";
    assert_eq!(pair(before, after).json(0, "compare a.ll b.ll")["programs"], 1);
}

#[test]
fn a_tolerated_divergence_fails_only_under_strict() {
    let copy = "declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
        define void @f(ptr noalias %to, ptr noalias %from) {
          call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %from, i64 2, i1 false)
          ret void
        }";
    let load = "define void @f(ptr noalias %to, ptr noalias %from) {
          %v = load i16, ptr %from, align 1
          store i16 %v, ptr %to, align 1
          ret void
        }";
    let sandbox = pair(copy, load);
    let report = sandbox.json(0, "compare a.ll b.ll");
    assert_eq!(
        (&report["verdict"], &report["findings"][0]["tolerated"]),
        (&json!("tolerated"), &json!(true))
    );
    assert_eq!(sandbox.json(1, "compare a.ll b.ll --strict")["verdict"], "finding");
}

#[test]
fn a_space_map_relates_two_numberings() {
    let target = |name: &str, space: u32| {
        format!(
            "[{name}]\nname = \"{name}\"\ndatalayout = \"e-p{space}:32:32\"\n\
             space = [{{ number = 0, role = \"flat\", store = \"memory\" }}, \
             {{ number = {space}, role = \"global\", store = \"scratch\" }}]\n"
        )
    };
    let store = |space: u32, value: u32| {
        format!(
            "target datalayout = \"e-p{space}:32:32\"\ndefine void @f(ptr addrspace({space}) %p) {{ store i8 {value}, ptr addrspace({space}) %p ret void }}"
        )
    };
    let map = format!("pairs = [[1, 2]]\n{}{}", target("from", 1), target("to", 2));
    let sandbox = Sandbox::with(&[
        ("map.toml", &map),
        ("a.ll", &store(1, 7)),
        ("b.ll", &store(2, 7)),
        ("c.ll", &store(2, 8)),
    ]);
    sandbox.run("compare a.ll b.ll --space-map map.toml").exits(0);
    sandbox.run("compare a.ll c.ll --space-map map.toml").exits(1);
}
