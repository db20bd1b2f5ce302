//! `miscomp check`.

use std::process::Command;

use serde_json::json;

use crate::{
    llvms::{release, rustc},
    support::{ADDITION, ADDS_NSW, LOCAL, Sandbox, kinds},
};

/// Reads the first byte of a word, so it tells the byte orders apart.
const FIRST_BYTE: &str = "define i8 @f(i32 %x) {
  %p = alloca i32
  store i32 %x, ptr %p
  %r = load i8, ptr %p
  ret i8 %r
}
";

fn lit(run_lines: &str, body: &str) -> Sandbox {
    Sandbox::with(&[("a.ll", &format!("{run_lines}\n; CHECK: nothing\n{body}"))])
}

#[test]
fn a_finding_becomes_a_reduced_case() {
    let sandbox = Sandbox::with(&[("a.ll", ADDITION)]);
    let report = sandbox.json(1, &format!("check {ADDS_NSW} a.ll"));
    let finding = &report["findings"][0];
    assert_eq!((kinds(&report), &finding["origins"]), (vec!["miscompile"], &json!(["a.ll: @f"])));
    let path = finding["path"].as_str().unwrap();
    assert_eq!(sandbox.list("findings"), [path.strip_prefix("findings/").unwrap()]);
    assert!(!sandbox.read(path).contains("mul"));
    assert_eq!(
        sandbox.json(1, &format!("check {ADDS_NSW} ."))["programs"],
        1,
        "its own cases are not checked"
    );
    let known = sandbox.json(0, &format!("check {ADDS_NSW} a.ll --known findings"));
    assert_eq!((kinds(&known).len(), &known["known"][0]["count"]), (0, &json!(1)));
}

#[test]
fn each_different_run_line_is_checked_once() {
    let lines = "; RUN: opt < %s -passes=sroa -S | FileCheck %s
; RUN: opt < %s -sroa -S -verify -basic-aa | FileCheck %s
; RUN: opt -S -data-layout E \\
; RUN:     -passes='sroa' %s
; RUN: not opt -passes=mem2reg %s
; RUN: touch executed";
    let sandbox = lit(lines, FIRST_BYTE);
    let report = sandbox.json(0, "check --builtin a.ll");
    assert_eq!((&report["programs"], &report["decided"]), (&json!(2), &json!(2)));
    assert_eq!(sandbox.list("."), ["a.ll"]);
}

#[test]
fn old_flags_become_a_pipeline_of_any_mix_of_passes() {
    let Some(_) = rustc() else { return };
    let sandbox = lit("; RUN: opt -basic-aa -licm -sroa -globaldce -S < %s", LOCAL);
    assert_eq!(sandbox.json(0, "check --llvm rustc a.ll")["decided"], 1);
}

#[test]
fn the_target_comes_from_the_run_line_and_its_absence_is_named() {
    let Some(_) = rustc() else { return };
    let body = "define i32 @f(ptr addrspace(3) %p) {
      %q = addrspacecast ptr addrspace(3) %p to ptr
      %r = load i32, ptr %q
      ret i32 %r
    }";
    let args = "check --llvm rustc --passes infer-address-spaces a.ll";
    assert_eq!(
        lit("; RUN: opt -mtriple=amdgcn-- -mcpu=gfx90a %s", body).json(0, args)["decided"],
        1
    );
    lit("", body).run(args).exits(3).says("--target");
    assert_eq!(lit("", body).json(0, &format!("{args} --target amdgcn"))["decided"], 1);
}

#[test]
fn a_run_that_changed_nothing_says_why() {
    let skipped = lit("", &LOCAL.replace(") {", ") noinline optnone {"));
    skipped.run("check --builtin --passes sroa a.ll").exits(3).says("-disable-O0-optnone");
    lit("", ADDITION).run("check --builtin --passes sroa a.ll").exits(0).says("changed nothing");
}

#[test]
fn what_llvms_reader_respells_is_no_change() {
    let Some(_) = rustc() else { return };
    let old = "declare i32 @g(i8* nocapture) readonly
        define i32 @f(i8* %p) noinline optnone { %r = call i32 @g(i8* %p) ret i32 %r }";
    lit("", old).run("check --llvm rustc --passes sroa a.ll").exits(3).says("-disable-O0-optnone");
}

#[test]
fn one_unreadable_file_hides_no_other() {
    let sandbox = Sandbox::with(&[
        ("t/a.ll", "garbage"),
        ("t/deep/b.ll", ADDITION),
        ("t/notes.txt", "garbage"),
    ]);
    let report = sandbox.json(1, &format!("check {ADDS_NSW} t"));
    assert_eq!((kinds(&report).len(), report["errors"].as_array().unwrap().len()), (1, 1));
    assert_eq!(sandbox.json(2, "check --builtin --passes sroa t")["programs"], 1);
}

#[test]
fn function_narrows() {
    let sandbox = lit("", &(ADDITION.to_owned() + &LOCAL.replace("@f", "@\"other one\"")));
    assert_eq!(
        sandbox.json(0, &format!("check {ADDS_NSW} a.ll --function 'other one'"))["programs"],
        1
    );
    sandbox.run(&format!("check {ADDS_NSW} a.ll --function @f")).exits(1);
}

#[test]
fn files_as_people_save_them_give_the_same_result() {
    let clean = format!("; RUN: opt -passes=sroa -data-layout=E %s\n{FIRST_BYTE}");
    let sandbox = Sandbox::new();
    sandbox.write("windows.ll", format!("\u{feff}{}", clean.replace('\n', "\r\n")));
    sandbox.write("latin.ll", [b"; caf\xe9\n", clean.as_bytes()].concat());
    assert_eq!(sandbox.json(0, "check --builtin .")["decided"], 2);
}

#[test]
fn bitcode_is_read_by_an_llvm() {
    let Some(_) = release(19) else { return };
    let sandbox = lit("", LOCAL);
    assert!(
        Command::new("opt-19")
            .arg(sandbox.path("a.ll"))
            .arg("-o")
            .arg(sandbox.path("a.bc"))
            .status()
            .unwrap()
            .success()
    );
    assert_eq!(sandbox.json(0, "check --llvm 19 --passes sroa a.bc")["decided"], 1);
}

#[test]
fn interprocedural_passes_are_judged_through_visible_functions() {
    let Some(_) = rustc() else { return };
    let body = "@0 = internal constant i32 5
        @1 = internal constant i32 7
        define internal i32 @g(ptr %p, i32 %unused) noinline { %r = load i32, ptr %p ret i32 %r }
        define linkonce_odr i32 @unused() { ret i32 1 }
        define i32 @f(i32 %x) { %r = call i32 @g(ptr @1, i32 %x) ret i32 %r }";
    let report = lit("", body).json(0, "check --llvm rustc --passes 'default<O2>' a.ll");
    assert_eq!((&report["programs"], &report["decided"]), (&json!(1), &json!(1)));
}

#[test]
fn a_datalayout_that_opt_infers_is_no_change_of_meaning() {
    let Some(_) = release(22) else { return };
    let body = "target triple = \"aarch64-linux-gnu\"
        define ptr @f(ptr %p) { %q = getelementptr {i8, i64}, ptr %p, i64 0, i32 1 ret ptr %q }";
    let report = lit("", body)
        .json(0, "check --cmd 'opt-22 -S -passes=instcombine<no-verify-fixpoint>' a.ll");
    assert_eq!(report["decided"], 1);
}

#[test]
fn a_subject_that_does_nothing_useful_never_passes() {
    let sandbox = lit("", &(ADDITION.to_owned() + &LOCAL.replace("@f", "@g")));
    for (command, kind) in [
        ("false", "crash"),
        ("true", "invalid-ir"),
        ("echo garbage", "invalid-ir"),
        ("sleep 60", "hang"),
    ] {
        let timeout = if kind == "hang" { 0.2 } else { 60.0 };
        let report = sandbox.json(1, &format!("check --cmd '{command}' --timeout {timeout} a.ll"));
        assert_eq!((kinds(&report), &report["findings"][0]["count"]), (vec![kind], &json!(1)));
    }
    sandbox.run("check --cmd 'echo ;' a.ll").exits(3).says("gone");
}

#[test]
fn a_failure_that_does_not_recur_is_not_reported() {
    let sandbox = lit("", ADDITION);
    let once = format!("mkdir {} && exit 1; cat", sandbox.path("once").display());
    sandbox
        .run(&format!("check --cmd 'sh -c \"{once}\"' a.ll"))
        .exits(3)
        .says("a crash that did not recur");
}
