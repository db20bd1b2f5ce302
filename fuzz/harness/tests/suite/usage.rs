//! What holds for every command.

use std::{fs::File, process::Stdio};

use crate::support::{LOCAL, Ran, Sandbox};

#[test]
fn every_command_has_an_example() {
    let commands = "fuzz,check,compare,reduce,corpus,corpus check,corpus add,corpus merge,run,gen,opt,doctor,completions";
    for command in commands.split(',') {
        Sandbox::new()
            .run(&format!("{command} --help"))
            .exits(0)
            .says("Example")
            .says(&format!("\n  miscomp {command}"));
    }
}

#[test]
fn bad_usage_is_refused_before_anything_runs() {
    let sandbox = Sandbox::with(&[("a.ll", LOCAL)]);
    for (args, cause) in [
        ("fuzz --passes sroa", "--builtin"),
        ("fuzz --builtin --passes srao", "srao"),
        ("fuzz --builtin --llvm rustc", "cannot be used with"),
        ("fuzz --llvm rustc", "name the passes"),
        ("fuzz --target vax", "x86_64"),
        ("fuzz --shard 5/4", "I/N"),
        ("fuzz --time 0", "positive"),
        ("fuzz --known nowhere", "nowhere"),
        ("fuzz --out a.ll", "folder"),
        ("check a.ll", "name the subject"),
        ("check --builtin a.ll", "--passes"),
        ("check --builtin --passes sroa b.ll", "b.ll"),
        ("check --builtin --passes sroa a.ll --function g", "@g"),
        ("check --builtin --passes sroa a.ll --min-conclusive 200", "share"),
        ("compare a.ll", "@src"),
        ("gen --count 3", "--out"),
    ] {
        sandbox.run(args).exits(2).says(cause);
    }
    assert_eq!(sandbox.list("."), ["a.ll"]);
}

#[test]
fn bad_input_is_named_by_file_line_and_column() {
    let late = "define i32 @f() {\n  %a = add i32 %b, 1\n  %b = add i32 1, 1\n  ret i32 %a\n}\n";
    let sandbox =
        Sandbox::with(&[("typo.ll", "define i32 @f() {\n  rte i32 0\n}\n"), ("late.ll", late)]);
    for command in ["opt --builtin", "check --builtin --passes sroa", "compare late.ll --"] {
        let file = if command.starts_with("compare") { "late.ll" } else { "typo.ll" };
        sandbox.run(&format!("{command} {file}")).exits(2).says(&format!("{file}:2:3: "));
    }
    sandbox.run("run typo.ll").exits(125).says("typo.ll:2:3: ");
}

#[test]
fn completions_know_the_options() {
    Sandbox::new().run("completions bash").exits(0).says("--min-conclusive");
}

#[test]
fn colour_is_for_terminals_and_those_who_force_it() {
    let sandbox = Sandbox::with(&[("a.ll", LOCAL)]);
    let is_coloured = |variables: &[(&str, &str)]| {
        let mut command = sandbox.command("compare a.ll a.ll");
        command.env_remove("NO_COLOR").env_remove("CLICOLOR_FORCE").envs(variables.iter().copied());
        command.output().unwrap().stdout.contains(&0x1b)
    };
    assert!(!is_coloured(&[]));
    assert!(is_coloured(&[("CLICOLOR_FORCE", "1")]));
    assert!(!is_coloured(&[("CLICOLOR_FORCE", "1"), ("NO_COLOR", "1")]));
}

#[test]
fn a_closed_pipe_ends_it_quietly() {
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let ran = Ran::from(Sandbox::new().command("gen").stdout(writer).output().unwrap());
    assert_eq!(ran.exits(0).stderr, "");
}

#[test]
fn a_full_disk_under_standard_output_is_an_error() {
    let Ok(full) = File::options().write(true).open("/dev/full") else {
        return eprintln!("skipped: no /dev/full");
    };
    let ran = Ran::from(Sandbox::new().command("gen").stdout(full).output().unwrap());
    ran.exits(2).says("standard output: No space left");
}

#[test]
fn gen_depends_on_the_seed_alone() {
    let sandbox = Sandbox::new();
    sandbox.run("gen --target amdgcn --seed 5 --count 3 --out programs").exits(0);
    assert_eq!(sandbox.list("programs"), ["5.ll", "6.ll", "7.ll"]);
    let sixth =
        sandbox.run("gen --target amdgcn --seed 6").exits(0).says("amdgcn-amd-amdhsa").stdout;
    assert_eq!(sixth, sandbox.read("programs/6.ll"));
    assert_ne!(sixth, sandbox.read("programs/7.ll"));
}

#[test]
fn opt_reads_standard_input_and_adds_nothing() {
    let sandbox = Sandbox::with(&[("a.ll", &format!("; RUN: opt -mtriple=amdgcn %s\n{LOCAL}"))]);
    let input = || Stdio::from(File::open(sandbox.path("a.ll")).unwrap());
    let plain = Ran::from(sandbox.command("opt --builtin -").stdin(input()).output().unwrap());
    assert!(plain.exits(0).says("alloca").stdout.starts_with("define"));
    sandbox.run("opt --builtin --passes mem2reg a.ll -o b.ll").exits(0);
    assert_eq!(sandbox.read("b.ll"), "define i32 @f(i32 %x) {\n  ret i32 %x\n}\n");
}
