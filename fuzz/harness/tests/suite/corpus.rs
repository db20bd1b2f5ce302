//! Case files, and `miscomp corpus`.

use std::{process::Command, thread};

use miscomp::{Finding, Kind};
use serde_json::Value;

use crate::{
    llvms::release,
    support::{ADDITION, ADDS_NSW, DROPS_NSW, LOCAL, Sandbox},
};

/// A case as the first release wrote it. It must open in every later one, so it is never edited.
const FORMAT_1: &str = r#"; RUN: opt -S -passes=sroa %s
; END.
; miscomp-case: 1
; kind: "miscompile"
; subject: "LLVM 16"
; passes: "sroa"
; fails: [16]
; rules: 16
; function: "f"
; input: {"args":[["buffer0+0"]],"buffers":[{"align":1,"contents":{"bytes":"0206"}}]}
; arguments: ["ptr buffer0+0"]
; before: "returns i8 6"
; after: "returns i8 0"
; difference: {"kind":"return-value","fault":"value"}
;
; Prose, which is not read.

define i8 @f(ptr %p) {
  %q = getelementptr i8, ptr %p, i64 1
  %r = load i8, ptr %q
  ret i8 %r
}

; What the subject made of it:
;| define i8 @f(ptr %p) {
;|   ret i8 0
;| }
"#;

/// Up to LLVM 16, `sroa` copies a byte whose declared type is `i1` as an `i1`.
const COPIES_A_BIT: &str = "declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)
define void @f(ptr %to, ptr %from) {
  %flags = alloca { i16, i1 }
  call void @llvm.memcpy.p0.p0.i64(ptr %flags, ptr %from, i64 3, i1 false)
  store i16 1, ptr %flags
  call void @llvm.memcpy.p0.p0.i64(ptr %to, ptr %flags, i64 3, i1 false)
  ret void
}
";

fn statuses(report: &Value) -> Vec<&str> {
    report["cases"]
        .as_array()
        .unwrap()
        .iter()
        .map(|case| case["status"].as_str().unwrap())
        .collect()
}

#[test]
fn the_first_format_opens_however_it_was_saved() {
    for text in [
        FORMAT_1.to_owned(),
        FORMAT_1.replace('\n', "\r"),
        format!("\u{feff}{}", FORMAT_1.replace('\n', "\r\n")),
    ] {
        let finding = Finding::from_case(&text).unwrap();
        assert_eq!((finding.kind(), &*finding.pass), (Kind::Miscompile, "sroa"));
        assert_eq!(finding.witness().unwrap().input.buffers[0].contents.bytes, [2, 6]);
        assert_eq!(finding.after.as_ref().unwrap().size(), 1);
        assert_eq!(Finding::from_case(&finding.to_case()).unwrap().evidence, finding.evidence);
    }
}

#[test]
fn users_text_in_a_case_stays_text() {
    let sandbox = Sandbox::with(&[("a.ll", &ADDITION.replace("@f", "@\"RUN: x\\0D\\0Adefine\""))]);
    let noisy = r#"--cmd "sh -c 'printf \"RUN: x\\rgarbage\\n\" >&2; exit 1'""#;
    for subject in [ADDS_NSW, noisy] {
        let report = sandbox.json(1, &format!("check {subject} a.ll"));
        let text = sandbox.read(report["findings"][0]["path"].as_str().unwrap());
        assert_eq!(text.lines().nth(1), Some("; END."));
        assert!(!text.contains('\r') && Finding::from_case(&text).is_ok(), "{text}");
    }
}

#[test]
fn a_case_knows_which_releases_fail_it() {
    let (Some(_), Some(_), Some(_)) = (release(15), release(16), release(22)) else { return };
    let sandbox = Sandbox::with(&[("a.ll", COPIES_A_BIT)]);
    sandbox.run("corpus add --llvm 22 --passes sroa a.ll").exits(2).says("no finding");
    sandbox.run("corpus add --llvm 16 --passes sroa a.ll --name bit").exits(0);
    let stock =
        Command::new("opt-16").arg("-disable-output").arg(sandbox.path("corpus/bit.ll")).status();
    assert!(stock.unwrap().success());
    assert_eq!(statuses(&sandbox.json(0, "corpus check --llvm 16")), ["expected-failure"]);
    assert_eq!(statuses(&sandbox.json(0, "corpus check --llvm 22")), ["passed"]);
    assert_eq!(statuses(&sandbox.json(1, "corpus check --llvm 15")), ["unexpected-failure"]);
    sandbox.run("corpus check --llvm 15 --update").exits(0);
    let updated = sandbox.read("corpus/bit.ll");
    assert!(updated.contains("; fails: [15,16]\n"));
    sandbox.write("corpus/bit.ll", updated.replace("[15,16]", "[22]"));
    assert_eq!(statuses(&sandbox.json(1, "corpus check --llvm 22")), ["unexpected-pass"]);
    sandbox.write("corpus/bit.ll", updated.replace("[15,16]", "[]\n; skip: [16]"));
    assert_eq!(statuses(&sandbox.json(3, "corpus check --llvm 16")), ["skipped"]);
    sandbox.write("bit.ll", updated);
    sandbox.run("corpus add bit.ll --out again --name bit").exits(0);
    assert!(
        sandbox.read("again/bit.ll").contains("; fails: [16]\n"),
        "a case names its own subject"
    );
}

#[test]
fn a_case_for_your_own_pass_fails_until_it_is_fixed() {
    let sandbox = Sandbox::with(&[("a.ll", ADDITION), ("b.ll", &ADDITION.replace("mul", "xor"))]);
    let added = sandbox.json(0, &format!("corpus add {ADDS_NSW} a.ll b.ll"));
    assert_eq!((sandbox.list("corpus").len(), &added["duplicates"]), (1, &1.into()));
    let junit = sandbox.run(&format!("corpus check {ADDS_NSW} --format junit")).exits(1);
    junit.says("failures=\"1\"").says("<failure message=\"failed unexpectedly\"");
    sandbox.run(&format!("corpus check {DROPS_NSW} --junit results.xml")).exits(0);
    assert!(sandbox.read("results.xml").contains("tests=\"1\""));
}

#[test]
fn a_bad_case_fails_the_check_and_the_others_run() {
    let sandbox = Sandbox::with(&[("a.ll", LOCAL)]);
    sandbox.run("corpus add --passing --builtin --passes sroa a.ll").exits(0);
    let good = sandbox.read("corpus/a.ll");
    for (damaged, cause) in [
        (good.replace("miscomp-case: 1", "miscomp-case: 2"), "format 2"),
        (good.replace("\"sroa\"", "\"sroa"), "line 5"),
        (good.replace("; fails: []\n", ""), "fails"),
        (good[..good.find("define").unwrap()].to_owned(), "empty"),
        (FORMAT_1.replace("@f", "@g"), "@f"),
        (LOCAL.to_owned(), "not a case"),
    ] {
        sandbox.write("corpus/b.ll", damaged);
        let ran = sandbox
            .run("corpus check --builtin --format json")
            .exits(2)
            .says("corpus/b.ll")
            .says(cause);
        assert_eq!(statuses(&ran.json()), ["passed", "unreadable"]);
    }
    sandbox.write("corpus/b.ll", good.replace("ret i32 %r", "unreachable"));
    assert_eq!(statuses(&sandbox.json(3, "corpus check --builtin")), ["passed", "inconclusive"]);
}

#[test]
fn the_case_of_a_crash_passes_once_the_output_is_valid() {
    let header = FORMAT_1.split("; function").next().unwrap().replace("miscompile", "crash");
    let undefined = "define void @f() {\n  %a = alloca i8\n  store i8 0, ptr null\n  ret void\n}";
    let sandbox = Sandbox::with(&[("corpus/crash.ll", &format!("{header};\n{undefined}"))]);
    assert_eq!(statuses(&sandbox.json(0, "corpus check --builtin corpus")), ["passed"]);
}

#[test]
fn a_target_from_a_file_is_kept_in_the_case() {
    let target = "name = \"toy\"\ndatalayout = \"E-p:16:16\"\n[[space]]\nnumber = 0\nrole = \"flat\"\nstore = \"ram\"\n";
    let sandbox = Sandbox::with(&[("toy.toml", target), ("a.ll", ADDITION)]);
    sandbox.run(&format!("corpus add {ADDS_NSW} --target toy.toml a.ll --name toy")).exits(0);
    assert_eq!(
        Finding::from_case(&sandbox.read("corpus/toy.ll")).unwrap().target.spaces[0].store,
        "ram"
    );
}

#[test]
fn merge_keeps_each_distinct_case_once_even_with_concurrent_writers() {
    let sandbox = Sandbox::with(&[("add.ll", ADDITION), ("local.ll", LOCAL)]);
    sandbox.run(&format!("corpus add {ADDS_NSW} add.ll --out one --name same")).exits(0);
    sandbox.run(&format!("corpus add {ADDS_NSW} add.ll --out two --name other")).exits(0);
    for pass in ["sroa", "mem2reg"] {
        sandbox
            .run(&format!(
                "corpus add --passing --builtin --passes {pass} local.ll --out {pass} --name same"
            ))
            .exits(0);
    }
    let merged = sandbox.json(0, "corpus merge one two sroa mem2reg --out all");
    assert_eq!((sandbox.list("all").len(), &merged["duplicates"]), (3, &1.into()));
    assert_eq!(sandbox.json(0, "corpus merge one two sroa --out all")["duplicates"], 3);
    thread::scope(|scope| {
        for folder in ["one", "sroa", "mem2reg", "sroa"] {
            let sandbox = &sandbox;
            scope
                .spawn(move || sandbox.run(&format!("corpus merge {folder} --out raced")).exits(0));
        }
    });
    assert_eq!(sandbox.list("raced").len(), 3);
}
