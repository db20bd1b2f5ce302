//! Subjects that misbehave, each a real process.

use std::{
    fs,
    os::unix::process::CommandExt,
    path::Path,
    process::{Command, Stdio},
    sync::Arc,
    thread,
    time::{Duration, Instant},
};

use miscomp::subject::{Kind, Limits, Outcome, Spec, Subject};
use rustix::process::{Pid, Signal, kill_process_group, test_kill_process};

use crate::{
    llvms::{opt, release, rustc},
    subjects::{module_for, printed, run},
};

const PROGRAM: &str = "define i32 @f(i32 %x) {\n  ret i32 %x\n}\n";

fn script_line(script: &str) -> String {
    shlex::try_join(["sh", "-c", script, "sh"]).unwrap()
}

fn script(script: &str) -> Arc<dyn Subject> {
    let limits = Limits { memory: 64 << 20, timeout: Duration::from_secs(60) };
    Spec { limits, ..Kind::Command(script_line(script)).into() }.open("", None).unwrap()
}

fn outcome(text: &str) -> Outcome {
    run(&*script(text), "x86_64", PROGRAM)
}

#[track_caller]
fn site(outcome: Outcome) -> String {
    let Outcome::Crash(crash) = outcome else { panic!("{outcome:?}") };
    crash.site
}

#[track_caller]
fn eventually(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(60));
        thread::sleep(Duration::from_millis(10));
    }
}

/// The processes whose ids a script wrote to `file`, one a line.
fn recorded(file: &Path) -> Vec<Pid> {
    let ids = fs::read_to_string(file).unwrap_or_default();
    ids.lines().map(|id| Pid::from_raw(id.parse().unwrap()).unwrap()).collect()
}

fn are_gone(processes: &[Pid]) -> bool {
    processes.iter().all(|&process| test_kill_process(process).is_err())
}

#[test]
fn a_crash_is_named_by_its_cause() {
    assert_eq!(site(outcome("kill -SEGV $$")), "SIGSEGV");
    assert_eq!(site(outcome("exit 3")), "exit status 3");
    let assertion =
        "echo 'opt: /src/SROA.cpp:12: void f(int): Assertion `x > 0 failed.' >&2; kill -ABRT $$";
    assert_eq!(site(outcome(assertion)), "SROA.cpp: Assertion `x > 0 failed.");
}

#[test]
fn a_hang_is_cut_short_and_the_subject_goes_on() {
    let subject = script("text=$(cat); case $text in *@f*) sleep 1000;; esac; echo \"$text\"");
    let hasty = subject.with_timeout(Duration::from_millis(100)).unwrap();
    assert!(matches!(run(&*hasty, "x86_64", PROGRAM), Outcome::Hang));
    assert!(printed(run(&*subject, "x86_64", &PROGRAM.replace("@f", "@g"))).contains("@g"));
}

#[test]
fn memory_is_bounded_in_children_too() {
    let hoard = "dd if=/dev/zero bs=128M count=1 iflag=fullblock | sleep 1000";
    assert_eq!(site(outcome(hoard)), "memory limit exceeded");
}

#[test]
fn endless_output_is_a_crash_wherever_it_goes() {
    assert_eq!(site(outcome("yes")), "output without end");
    assert_eq!(site(outcome("yes >&2")), "output without end");
    assert_eq!(site(outcome("yes > {out}")), "output without end");
}

#[test]
fn garbage_and_silence_are_invalid() {
    for text in ["head -c 999 /dev/urandom", "echo hello", "true", "cat; : {out}", "head -c -3"] {
        let outcome = outcome(text);
        assert!(matches!(outcome, Outcome::Invalid { .. }), "{text}: {outcome:?}");
    }
}

#[test]
fn what_a_newer_llvm_prints_is_not_held_against_it() {
    let newer = outcome("echo \"; ModuleID = 'x'\"; sed 's/ret /yield /'");
    assert!(matches!(newer, Outcome::Unreadable { .. }), "{newer:?}");
}

#[test]
fn children_and_files_that_a_command_leaves_are_removed() {
    let folder = tempfile::tempdir().unwrap();
    let (ids, file) = (folder.path().join("ids"), folder.path().join("file"));
    let text = format!(
        "sleep 1000 & echo $! >> {0}; setsid sleep 1000 & echo $! >> {0}; mktemp > {1}; cat",
        ids.display(),
        file.display()
    );
    let subject = script(&text);
    assert!(printed(run(&*subject, "x86_64", PROGRAM)).contains("ret i32 %x"));
    assert_eq!(recorded(&ids).len(), 2);
    assert!(are_gone(&recorded(&ids)));
    assert!(!Path::new(fs::read_to_string(file).unwrap().trim()).exists());
}

#[test]
fn nothing_outlives_an_interrupt_or_a_kill() {
    for signal in [Signal::INT, Signal::TERM, Signal::KILL] {
        let folder = tempfile::tempdir().unwrap();
        let [ids, input, temporary] = ["ids", "f.ll", "tmp"].map(|name| folder.path().join(name));
        fs::write(&input, PROGRAM).unwrap();
        fs::create_dir(&temporary).unwrap();
        let text =
            format!("setsid sleep 1000 & printf '%s\\n' $! $$ > {}; sleep 1000", ids.display());
        let mut miscomp = Command::new(env!("CARGO_BIN_EXE_miscomp"))
            .args(["check", "--timeout", "1000", "--cmd", &script_line(&text)])
            .arg(&input)
            .env("TMPDIR", &temporary)
            .current_dir(&folder)
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .process_group(0)
            .spawn()
            .unwrap();
        eventually(|| recorded(&ids).len() == 2);
        assert_eq!(fs::read_dir(&temporary).unwrap().count(), 1);
        kill_process_group(Pid::from_child(&miscomp), signal).unwrap();
        eventually(|| are_gone(&recorded(&ids)) && fs::read_dir(&temporary).unwrap().count() == 0);
        assert!(!miscomp.wait().unwrap().success());
    }
}

#[test]
fn a_crash_of_llvm_has_one_site_and_costs_one_run() {
    for spec in [rustc(), release(16), opt(22)].into_iter().flatten() {
        let passes = if spec.kind == Kind::Llvm("16".parse().unwrap()) {
            "trigger-crash"
        } else {
            "trigger-crash-function"
        };
        let crashing = spec.open(passes, None).unwrap();
        let first = site(run(&*crashing, "x86_64", PROGRAM));
        assert!(first.starts_with("SIG"), "{first}");
        assert_eq!(site(run(&*crashing, "ppc64", &PROGRAM.replace("i32", "i8"))), first);
        let [once, again] = [(); 2].map(|()| format!("{:?}", run(&*crashing, "x86_64", PROGRAM)));
        assert_eq!(once, again);
        printed(run(&*crashing.with_passes("sroa").unwrap(), "x86_64", PROGRAM));
    }
}

#[test]
fn the_pass_that_crashed_is_the_last_step() {
    let Some(spec) = rustc() else { return };
    let subject = spec.open("sroa,trigger-crash-function,gvn", None).unwrap();
    let (module, target) = module_for("x86_64", PROGRAM);
    let last = subject.steps(&module, &target).unwrap().pop().unwrap();
    assert_eq!((last.passes, last.text), (vec!["trigger-crash-function".to_owned()], None));
}

#[test]
fn output_that_fails_llvms_verifier_is_invalid() {
    for spec in [rustc(), opt(22)].into_iter().flatten() {
        let outcome = run(&*spec.open("trigger-verifier-error", None).unwrap(), "x86_64", PROGRAM);
        assert!(matches!(outcome, Outcome::Invalid { text: Some(_), .. }), "{outcome:?}");
    }
}

#[test]
fn llvm_is_bounded_in_time_and_memory() {
    let endless = "define void @f() {
      entry:
        br label %loop
      loop:
        %i = phi i64 [ 0, %entry ], [ %next, %loop ]
        store volatile i64 %i, ptr null
        %next = add i64 %i, 1
        %done = icmp eq i64 %next, 100000000
        br i1 %done, label %exit, label %loop
      exit:
        ret void
    }";
    let Some(spec) = rustc() else { return };
    let unroll = ["-unroll-count=100000000", "-unroll-threshold=2000000000"].map(String::from);
    let limits = Limits { memory: 32 << 20, timeout: Duration::from_secs(60) };
    let subject =
        Spec { llvm_args: unroll.into(), limits, ..spec }.open("loop-unroll", None).unwrap();
    assert_eq!(site(run(&*subject, "x86_64", endless)), "memory limit exceeded");
    let hasty = subject.with_timeout(Duration::from_millis(50)).unwrap();
    assert!(matches!(run(&*hasty, "x86_64", endless), Outcome::Hang));
    printed(run(&*subject, "x86_64", PROGRAM));
}
