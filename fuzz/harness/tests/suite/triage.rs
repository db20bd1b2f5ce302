//! Grouping, `--known`, `--baseline`, and the reports.

use crate::{
    llvms::has_llvm,
    reducing::BURIED_SROA_BUG,
    support::{ADDITION, ADDS_NSW, Sandbox, kinds},
};

/// A subject with two bugs that look the same from outside: both return poison.
const TWO_BUGS: &str = r#"--cmd 'sed -E "s/= (shl|mul) (i[0-9])/= \1 nsw \2/"'"#;

fn arithmetic(name: &str, ty: &str, op: &str) -> String {
    format!(
        "define {ty} @{name}({ty} %x, {ty} %y) {{\n  %a = xor {ty} %x, %y\n  \
         %b = {op} {ty} %a, 3\n  ret {ty} %b\n}}\n"
    )
}

#[test]
fn one_bug_is_one_case_and_two_bugs_are_two() {
    let shifts = arithmetic("a", "i32", "shl") + &arithmetic("b", "i64", "shl");
    let sandbox = Sandbox::with(&[("shl.ll", &shifts), ("mul.ll", &arithmetic("c", "i16", "mul"))]);
    let report = sandbox.json(1, &format!("check {TWO_BUGS} shl.ll mul.ll"));
    let mut counts: Vec<_> =
        report["findings"].as_array().unwrap().iter().map(|f| f["count"].as_u64()).collect();
    counts.sort();
    assert_eq!(counts, [Some(1), Some(2)], "{report}");
    assert_eq!(sandbox.list("findings").len(), 2);
}

#[test]
fn a_known_bug_is_quiet_and_hides_no_other() {
    let sandbox = Sandbox::with(&[
        ("shl.ll", &arithmetic("a", "i32", "shl")),
        ("wider.ll", &arithmetic("b", "i64", "shl")),
        ("mul.ll", &arithmetic("c", "i32", "mul")),
    ]);
    sandbox.run(&format!("check {TWO_BUGS} shl.ll --out known")).exits(1);
    let report = sandbox.json(0, &format!("check {TWO_BUGS} wider.ll --known known"));
    assert_eq!(report["known"][0]["count"], 1);
    let report = sandbox.json(1, &format!("check {TWO_BUGS} wider.ll mul.ll --known known"));
    assert_eq!(kinds(&report), ["miscompile"]);
    assert!(sandbox.read(report["findings"][0]["path"].as_str().unwrap()).contains("= mul "));
}

#[test]
fn only_what_the_baseline_lacks_fails_the_run() {
    if !["15", "16", "22"].into_iter().all(has_llvm) {
        return;
    }
    let sandbox = Sandbox::with(&[("in.ll", BURIED_SROA_BUG)]);
    let check = "check --llvm 16 --passes sroa in.ll --baseline";
    let report = sandbox.json(0, &format!("{check} 15"));
    assert_eq!(report["baseline"][0]["kind"], "miscompile");
    assert_eq!(kinds(&sandbox.json(1, &format!("{check} 22"))), ["miscompile"]);
    sandbox.run("check --llvm 22 --passes sroa findings --out other").exits(0);
    sandbox
        .run("reduce --llvm 16 --passes sroa in.ll --baseline 15")
        .exits(2)
        .says("the baseline has");
}

#[test]
fn a_finding_explains_itself() {
    let sandbox = Sandbox::with(&[("in.ll", ADDITION)]);
    let ran = sandbox.run(&format!("reduce {ADDS_NSW} in.ll -o 'my case.ll'")).exits(1);
    let ran = ran.says("makes @f return poison").says("first in %add").says("+  %add = add nsw");
    ran.says("< 'my case.ll'");
    assert!(sandbox.read("my case.ll").contains("makes @f return poison"));
}

#[test]
fn wrong_memory_is_shown_with_its_field_and_bytes() {
    let module = |value| {
        format!(
            "@g = global {{ i8, [2 x i16] }} zeroinitializer\ndefine void @f() {{\n  \
             store i16 {value}, ptr getelementptr (i8, ptr @g, i64 4), align 2\n  ret void\n}}\n"
        )
    };
    let sandbox = Sandbox::with(&[("a.ll", &module(0x1234)), ("b.ll", &module(0x5634))]);
    let ran = sandbox.run("compare a.ll b.ll").exits(1);
    ran.says("offset 5 of @g, in field 1, element 1 (i16)").says("34 12").says("34 56");
}

#[test]
fn names_from_the_ir_stay_text_in_reports() {
    let name = "<script>alert(1)</script>```";
    let module = |value| format!("define i8 @\"{name}\"() {{\n  ret i8 {value}\n}}\n");
    let sandbox = Sandbox::with(&[("a.ll", &module(1)), ("b.ll", &module(2))]);
    let markdown =
        sandbox.run("compare a.ll b.ll --report page.html --format markdown").exits(1).stdout;
    assert!(markdown.contains("\n````llvm\n"), "{markdown}");
    let page = sandbox.read("page.html");
    assert!(page.contains("&lt;script&gt;alert(1)") && !page.contains("<script"), "{page}");
    assert!(page.contains("<mark>  ret i8 2</mark>"), "{page}");
}
