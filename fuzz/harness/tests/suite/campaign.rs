//! `miscomp fuzz`, and what befalls a long run.

use std::{
    process::{Child, Stdio},
    thread,
    time::{Duration, Instant},
};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::Value;

use crate::{
    llvms::rustc,
    support::{ADDITION, ADDS_NSW, DROPS_NSW, LOCAL, Ran, Sandbox, kinds},
};

/// A subject that is quick to reduce against: it dies on any `select`.
const DIES_ON_SELECT: &str = "--cmd \"sed '/ select /Q1'\"";

fn counts(report: &Value) -> [u64; 4] {
    ["programs", "changed", "conclusive", "instructions"].map(|key| report[key].as_u64().unwrap())
}

#[test]
fn the_built_in_passes_pass() {
    let sandbox = Sandbox::new();
    let report = sandbox.json(0, "fuzz --programs 300 --seed 1 --strict");
    let [programs, changed, conclusive, _] = counts(&report);
    assert!(programs == 300 && changed > 150 && conclusive > 250, "{report}");
    assert!(sandbox.list(".").is_empty());
}

#[test]
fn jobs_and_shards_only_distribute_the_programs() {
    let Some(_) = rustc() else { return };
    let run = |args| {
        counts(
            &Sandbox::new()
                .run(&format!(
                    "fuzz --llvm rustc --passes mem2reg --programs 100 --format json {args}"
                ))
                .json(),
        )
    };
    let whole = run("--seed 3 --jobs 1");
    assert_eq!(whole, run("--seed 3 --jobs 3"));
    assert_ne!(whole, run("--seed 4"));
    let (first, second) = (run("--seed 3 --shard 1/2"), run("--seed 3 --shard 2/2"));
    assert_eq!(whole, std::array::from_fn(|index| first[index] + second[index]));
    assert_eq!(second, run("--seed 3 --shard 0/2"));
}

#[test]
fn a_miscompile_is_found_and_a_sound_command_passes() {
    let sandbox = Sandbox::new();
    let report =
        sandbox.json(1, &format!("fuzz {ADDS_NSW} --programs 2000 --seed 1 --jobs 1 --fail-fast"));
    assert_eq!(kinds(&report), ["miscompile"]);
    sandbox.run(&format!("corpus check {ADDS_NSW} findings")).exits(1);
    sandbox.run(&format!("fuzz {DROPS_NSW} --programs 40 --seed 1")).exits(0);
}

#[test]
fn the_campaign_goes_on_after_a_crash() {
    let report = Sandbox::new()
        .json(1, &format!("fuzz {DIES_ON_SELECT} --programs 48 --seed 1 --shard 1/4"));
    assert_eq!((kinds(&report), counts(&report)[0]), (vec!["crash"], 12));
    assert!(report["findings"][0]["count"].as_u64().unwrap() > 1);
}

#[test]
fn a_campaign_that_changed_nothing_is_no_pass() {
    Sandbox::new().run("fuzz --cmd cat --programs 20").exits(3).says("changed nothing");
}

#[test]
fn from_mutates_users_tests() {
    let sandbox = Sandbox::with(&[("t/a.ll", LOCAL), ("t/b.ll", "garbage")]);
    let report = sandbox.json(0, "fuzz --builtin --passes sroa --from t --programs 50 --seed 1");
    assert!(
        counts(&report)[1] > 0 && report["notes"][0].as_str().unwrap().contains("b.ll"),
        "{report}"
    );
}

#[test]
fn from_needs_a_function() {
    let sandbox = Sandbox::with(&[("a.ll", "declare void @f()")]);
    sandbox.run("fuzz --builtin --passes sroa --from a.ll").exits(2).says("no function");
}

#[test]
fn a_finding_that_cannot_be_stored_is_still_reported() {
    let sandbox = Sandbox::with(&[("a.ll", ADDITION)]);
    sandbox
        .run(&format!("check {ADDS_NSW} a.ll --out a.ll/cases"))
        .exits(1)
        .says("cannot write a case")
        .says("add nsw");
}

fn start(sandbox: &Sandbox, args: &str) -> Child {
    sandbox.command(args).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap()
}

#[track_caller]
fn wait_until(condition: impl Fn() -> bool) {
    let start = Instant::now();
    while !condition() {
        assert!(start.elapsed() < Duration::from_secs(120));
        thread::sleep(Duration::from_millis(2));
    }
}

fn has_case(sandbox: &Sandbox, folder: &str) -> bool {
    sandbox.list(folder).iter().any(|name| name.ends_with(".ll"))
}

#[test]
fn an_interrupt_ends_the_run_with_a_report() {
    let sandbox = Sandbox::new();
    let child = start(
        &sandbox,
        &format!("fuzz --cmd 'tee {}' --time 600 --format json", sandbox.path("seen").display()),
    );
    wait_until(|| sandbox.path("seen").exists());
    kill_process(Pid::from_child(&child), Signal::INT).unwrap();
    let report = Ran::from(child.wait_with_output().unwrap()).exits(130).json();
    assert_eq!(
        (&report["interrupted"], &report["verdict"]),
        (&true.into(), &"inconclusive".into())
    );
}

#[test]
fn after_twenty_kills_every_case_opens() {
    let sandbox = Sandbox::new();
    for round in 0..20 {
        let folder = format!("out/{round}");
        let mut child = start(
            &sandbox,
            &format!("fuzz {DIES_ON_SELECT} --time 600 --seed {round} --out {folder}"),
        );
        wait_until(|| has_case(&sandbox, &folder));
        thread::sleep(Duration::from_millis(round * 37 % 150));
        child.kill().unwrap();
        child.wait().unwrap();
        assert!(has_case(&sandbox, &folder));
    }
    let report = sandbox.json(1, &format!("corpus check {DIES_ON_SELECT} out"));
    assert!(
        report["cases"]
            .as_array()
            .unwrap()
            .iter()
            .all(|case| case["status"] == "unexpected-failure"),
        "{report}"
    );
}
