//! `miscomp reduce`, with a subject and with a script.

use std::{fs, os::unix::fs::PermissionsExt, time::Duration};

use miscomp::text;
use rustix::process::{Pid, Signal, kill_process};

use crate::{
    llvms::has_llvm,
    support::{ADDITION, ADDS_NSW, DROPS_NSW, Sandbox, kinds},
};

/// LLVM 16's `sroa` moves a byte through an `i1`. All else here is beside the point.
pub const BURIED_SROA_BUG: &str = r#"
%record = type { i64, [3 x i16], i1, i8, float }
@counter = global i32 5, align 4
@table = internal constant [4 x i32] [i32 3, i32 5, i32 8, i32 13]

declare void @notify(i32) nounwind
declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)

define internal i32 @mix(i32 %a, i32 %b) noinline {
  %x = xor i32 %a, %b
  %y = mul i32 %x, 31
  ret i32 %y
}

define i32 @process_record(ptr noundef %in, ptr noundef %out, i32 noundef %seed) nounwind {
entry:
  %record = alloca %record, align 8
  %sum = alloca i32, align 4
  store i32 %seed, ptr %sum, align 4
  call void @llvm.memcpy.p0.p0.i64(ptr %record, ptr %in, i64 15, i1 false)
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %slot = getelementptr inbounds [4 x i32], ptr @table, i32 0, i32 %i
  %weight = load i32, ptr %slot, align 4, !range !0
  %old = load i32, ptr %sum, align 4
  %new = call i32 @mix(i32 %old, i32 %weight)
  store i32 %new, ptr %sum, align 4
  %next = add nuw nsw i32 %i, 1
  %more = icmp ult i32 %next, 4
  br i1 %more, label %loop, label %done
done:
  store i64 7, ptr %record, align 8
  %last = getelementptr inbounds %record, ptr %record, i32 0, i32 1, i32 2
  store i16 300, ptr %last, align 2
  call void @llvm.memcpy.p0.p0.i64(ptr %out, ptr %record, i64 15, i1 false)
  %total = load i32, ptr %sum, align 4
  store i32 %total, ptr @counter, align 4
  call void @notify(i32 %total)
  ret i32 %total
}
!0 = !{i32 0, i32 14}
"#;

fn size(case: &str) -> usize {
    text::parse(case).unwrap().size()
}

/// The module of a case, without its comments.
fn code(case: &str) -> String {
    case.lines().filter(|line| !line.starts_with(';')).map(|line| format!("{line}\n")).collect()
}

fn script(sandbox: &Sandbox, name: &str, body: &str) {
    sandbox.write(name, format!("#!/bin/sh\n{body}\n"));
    fs::set_permissions(sandbox.path(name), fs::Permissions::from_mode(0o755)).unwrap();
}

#[test]
fn a_real_bug_comes_out_small_and_tidy_and_still_fails() {
    if !has_llvm("16") {
        return;
    }
    let sandbox = Sandbox::with(&[("big.ll", BURIED_SROA_BUG)]);
    sandbox.run("reduce --llvm 16 --passes sroa big.ll").exits(1).says("big.reduced.ll");
    let case = sandbox.read("big.reduced.ll");
    assert!(size(&case) <= 6, "{case}");
    for clutter in ["@notify", "@table", "%record", "nounwind", "noundef", "!range", "inbounds"] {
        assert!(!code(&case).contains(clutter), "{clutter} in {case}");
    }
    assert_eq!(sandbox.read("big.ll"), BURIED_SROA_BUG);
    sandbox.run("opt --llvm 16 --passes sroa big.reduced.ll -o after.ll").exits(0);
    sandbox.run("compare --rules 16 big.reduced.ll after.ll").exits(1);
}

#[test]
fn the_result_does_not_depend_on_the_number_of_jobs() {
    let sandbox = Sandbox::with(&[("in.ll", ADDITION)]);
    let reduced =
        |jobs| sandbox.run(&format!("reduce {ADDS_NSW} in.ll -o - -j {jobs}")).exits(1).stdout;
    let case = reduced(1);
    assert_eq!(size(&case), 2, "{case}");
    assert_eq!(case, reduced(3));
}

#[test]
fn a_pipeline_is_blamed_on_its_guilty_pass() {
    if !has_llvm("16") {
        return;
    }
    let sandbox = Sandbox::with(&[("big.ll", BURIED_SROA_BUG)]);
    let passes = "mem2reg,lcssa,reassociate,dce,sccp,adce,sroa,early-cse,simplifycfg,gvn";
    let report = sandbox.json(1, &format!("reduce --llvm 16 --passes {passes} big.ll -o small.ll"));
    assert!(report["findings"][0]["pass"].as_str().unwrap().contains("sroa"), "{report}");
    assert!(!sandbox.read("small.ll").contains("gvn"));
}

#[test]
fn crashes_hangs_and_invalid_output_keep_their_kind() {
    let faults = [
        ("crash", "kill -SEGV $$"),
        ("hang", "exec sleep 60"),
        ("invalid-ir", "echo 'define i8 @f() { ret i16 0 }'; exit"),
    ];
    for (kind, fault) in faults {
        let sandbox = Sandbox::with(&[("in.ll", ADDITION)]);
        script(
            &sandbox,
            "pass",
            &format!("if grep -q ' mul ' \"$1\"; then {fault}; fi; cat \"$1\""),
        );
        let report = sandbox.json(1, "reduce --cmd './pass {in}' --timeout 0.5 in.ll -o out.ll");
        assert_eq!(kinds(&report), [kind]);
        let case = sandbox.read("out.ll");
        assert!(size(&case) == 2 && code(&case).contains(" mul "), "{case}");
    }
}

#[test]
fn a_crash_that_moves_with_each_edit_is_reduced_all_the_same() {
    let sandbox = Sandbox::with(&[("in.ll", BURIED_SROA_BUG)]);
    let crash = "echo \"LLVM ERROR: at $(wc -c < \"$1\" | tr 0-9 a-j)\" >&2; kill -ABRT $$";
    script(&sandbox, "pass", &format!("if grep -q ' mul ' \"$1\"; then {crash}; fi; cat \"$1\""));
    let report = sandbox.json(1, "reduce --cmd './pass {in}' in.ll -o out.ll");
    assert_eq!(kinds(&report), ["crash"]);
    assert_eq!(size(&sandbox.read("out.ll")), 2);
}

#[test]
fn wrong_bytes_that_vary_are_one_finding() {
    let sandbox = Sandbox::with(&[(
        "in.ll",
        "define i64 @f(i64 %x) {\n  %y = mul i64 %x, 9\n  %z = xor i64 %y, %x\n  ret i64 %z\n}\n",
    )]);
    script(&sandbox, "pass", "sed -E \"s/ret i64 %.*/ret i64 $$/\" \"$1\"");
    sandbox.run("reduce --cmd './pass {in}' in.ll -o out.ll").exits(1);
    assert_eq!(size(&sandbox.read("out.ll")), 1);
}

#[test]
fn what_cannot_be_reduced_is_refused_with_the_reason() {
    let sandbox = Sandbox::with(&[("in.ll", ADDITION)]);
    sandbox.run(&format!("reduce {DROPS_NSW} in.ll")).exits(2).says("shows no finding");
    script(&sandbox, "once", "if mkdir ran 2>/dev/null; then kill -SEGV $$; fi; cat \"$1\"");
    sandbox.run("reduce --cmd './once {in}' in.ll").exits(2).says("does not recur");
    sandbox.run("reduce --test false in.ll").exits(2).says("does not find it interesting");
    sandbox.run("reduce --test true in.ll").exits(2).says("empty module");
    assert_eq!(sandbox.list("."), ["in.ll", "once", "ran"]);
}

#[test]
fn no_file_is_overwritten_unasked_and_the_input_never() {
    let sandbox = Sandbox::with(&[("in.ll", ADDITION), ("in.reduced.ll", "mine")]);
    std::os::unix::fs::symlink("in.ll", sandbox.path("link.ll")).unwrap();
    for output in ["in.ll", "./in.ll", "link.ll"] {
        sandbox
            .run(&format!("reduce {ADDS_NSW} in.ll -o {output}"))
            .exits(2)
            .says("never overwritten");
    }
    sandbox.run(&format!("reduce {ADDS_NSW} in.ll")).exits(1).says("in.reduced-2.ll");
    assert_eq!([sandbox.read("in.ll"), sandbox.read("in.reduced.ll")], [ADDITION, "mine"]);
}

#[test]
fn scripts_for_llvm_reduce_work_as_they_are() {
    let sandbox = Sandbox::with(&[("big.ll", BURIED_SROA_BUG)]);
    script(
        &sandbox,
        "test.sh",
        "echo noise; grep -q '%y = mul i32' \"$1\" && grep -q '@mix' \"$1\"",
    );
    sandbox.run("reduce --test test.sh big.ll -o small.ll").exits(1);
    let small = sandbox.read("small.ll");
    assert!(
        size(&small) == 2 && small.contains("%y = mul i32") && small.contains("@mix"),
        "{small}"
    );
}

#[test]
fn an_interrupt_leaves_the_best_result_so_far() {
    let sandbox = Sandbox::with(&[("big.ll", BURIED_SROA_BUG)]);
    script(&sandbox, "test.sh", "sleep 0.05; grep -q ' mul ' \"$1\"");
    let mut child =
        sandbox.command("reduce --test test.sh big.ll -o small.ll -j 1").spawn().unwrap();
    let has_shrunk = || {
        fs::read_to_string(sandbox.path("small.ll")).is_ok_and(|t| size(&t) < size(BURIED_SROA_BUG))
    };
    while !has_shrunk() {
        assert!(child.try_wait().unwrap().is_none());
        std::thread::sleep(Duration::from_millis(10));
    }
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    assert_eq!(child.wait().unwrap().code(), Some(130));
    assert!(has_shrunk() && sandbox.read("small.ll").contains(" mul "));
}
