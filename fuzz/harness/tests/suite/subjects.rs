//! The standard subjects, through the library, on real LLVMs.

use std::{process::Command, sync::Arc};

use miscomp::subject::{self, Kind, Llvm, Outcome, Scope, Spec, Subject, SubjectError};
use miscomp_core::{Release, ir::Module, target::Target, text};

use crate::{
    llvms::{has_llvm, opt, release, rustc},
    support::{Ran, Sandbox},
};

const THROUGH_MEMORY: &str = "define i32 @f(i32 %x) {
  %p = alloca i32
  store i32 %x, ptr %p
  %v = load i32, ptr %p
  %w = add i32 %v, 0
  ret i32 %w
}";

const THROUGH_FLAT: &str = "define i32 @f(ptr addrspace(1) %g) {
  %p = addrspacecast ptr addrspace(1) %g to ptr
  %v = load i32, ptr %p
  ret i32 %v
}";

pub fn module_for(target: &str, text: &str) -> (Module, Arc<Target>) {
    let (mut module, target) = (text::parse(text).unwrap(), Target::builtin(target).unwrap());
    target.apply_to(&mut module);
    (module, target)
}

pub fn run(subject: &dyn Subject, target: &str, text: &str) -> Outcome {
    let (module, target) = module_for(target, text);
    subject.run(&module, &target).unwrap()
}

#[track_caller]
pub fn printed(outcome: Outcome) -> String {
    let Outcome::Transformed { module, .. } = outcome else { panic!("{outcome:?}") };
    text::print(&module, Release::NEWEST)
}

#[track_caller]
fn refusal(spec: &Spec, passes: &str) -> String {
    spec.open(passes, None).err().expect("it is refused").to_string()
}

#[test]
fn every_kind_of_subject_runs_sroa() {
    let command = has_llvm("22")
        .then(|| Kind::Command("opt-22 -S -passes={passes} {in} -o {out}".into()).into());
    let others = [Some(Spec::default()), rustc(), opt(14), opt(22), command];
    for spec in [14, 15, 16, 19, 22].map(release).into_iter().chain(others).flatten() {
        let after = printed(run(&*spec.open("sroa", None).unwrap(), "x86_64", THROUGH_MEMORY));
        assert!(after.contains("add i32 %x, 0") && !after.contains("alloca"), "{spec:?}: {after}");
    }
}

#[test]
fn screening_gives_the_same_module_but_for_names() {
    let named = "define i32 @f(i32 %x, i1 %c) {
      entry:
        %pair = alloca { i32, i32 }
        %second = getelementptr { i32, i32 }, ptr %pair, i32 0, i32 1
        store i32 %x, ptr %second
        br i1 %c, label %then, label %join
      then:
        %doubled = mul i32 %x, 2
        store i32 %doubled, ptr %second
        br label %join
      join:
        %result = load i32, ptr %second
        ret i32 %result
    }";
    let (module, target) = module_for("x86_64", named);
    for spec in [14, 16, 19, 22].map(release).into_iter().flatten() {
        let subject = spec.open("sroa,instcombine,simplifycfg", None).unwrap();
        let outcomes = [subject.run(&module, &target), subject.run_batch(&module, &target)];
        let read = |outcome: Result<_, _>| text::parse(&printed(outcome.unwrap())).unwrap();
        let [careful, screened] = outcomes.map(read);
        assert_eq!(careful.fingerprint(), screened.fingerprint());
    }
}

#[test]
fn passes_get_a_target_machine_and_opt_adds_no_attributes() {
    for spec in [rustc(), release(14), opt(22)].into_iter().flatten() {
        let subject = spec.open("infer-address-spaces", None).unwrap();
        let after = printed(run(&*subject, "amdgcn", THROUGH_FLAT));
        assert!(after.contains("load i32, ptr addrspace(1) %g"), "{after}");
        assert!(!after.contains("target-cpu"), "{after}");
    }
}

#[test]
fn only_function_passes_let_programs_share_a_module() {
    let Some(spec) = rustc() else { return };
    let subject = spec.open("", None).unwrap();
    let scope = |passes| subject.with_passes(passes).unwrap().scope();
    for passes in ["sroa,gvn", "function(sroa),function(gvn)", "loop-rotate,sroa", "codegenprepare"]
    {
        assert_eq!(scope(passes), Scope::Function, "{passes}");
    }
    for passes in ["default<O2>", "inline", "function(sroa),globalopt", "amdgpu-lower-module-lds"] {
        assert_eq!(scope(passes), Scope::Module, "{passes}");
    }
    assert_eq!(scope("emit-data"), Scope::Data);
}

#[test]
fn misuse_of_a_pass_is_repaired_and_the_run_line_shows_it() {
    let cases = [
        (22, "instcombine", "opt-22 -passes='instcombine<no-verify-fixpoint>' -S %s"),
        (22, "instcombine<verify-fixpoint>", "opt-22 -passes='instcombine<verify-fixpoint>' -S %s"),
        (16, "instcombine<no-verify-fixpoint>", "opt-16 -passes=instcombine -S %s"),
        (22, "lowerswitch", "opt-22 -passes=lower-switch -S %s"),
        (14, "lower-switch", "opt-14 -opaque-pointers -passes=lowerswitch -S %s"),
        (22, "sroa,licm", "opt-22 -passes='sroa,loop-mssa(licm)' -S %s"),
        (16, "codegenprepare", "opt-16 -enable-new-pm=0 -codegenprepare -S %s"),
        (
            22,
            "codegenprepare",
            "opt-22 -passes='require<profile-summary>,function(codegenprepare)' -S %s",
        ),
    ];
    let (module, target) = module_for("x86_64", THROUGH_MEMORY);
    for (number, passes, line) in cases {
        let Some(spec) = release(number) else { continue };
        let subject = spec.open(passes, Some(&target)).unwrap();
        assert_eq!(subject.run_line(&module, &target).unwrap(), line);
        assert_eq!(subject.scope(), Scope::Function, "{line}");
        printed(subject.run(&module, &target).unwrap());
    }
}

#[test]
fn a_run_line_keeps_every_word_whole() {
    let words = ["two words", "it's", "$(false);", "100%", "<a|b>"];
    let line = format!("printf '[%s]' {} {{in}}", shlex::try_join(words).unwrap());
    let subject = Spec::from(Kind::Command(line)).open("", None).unwrap();
    let (module, target) = module_for("x86_64", "");
    // What lit does before it gives the line to a shell.
    let line = subject.run_line(&module, &target).unwrap();
    let line = line.replace("%%", "\0").replace("%s", "case.ll").replace('\0', "%");
    let output = Command::new("sh").args(["-c", &line]).output().unwrap().stdout;
    assert_eq!(String::from_utf8(output).unwrap(), format!("[{}][case.ll]", words.join("][")));
}

#[test]
fn bad_passes_options_and_processors_are_refused_at_once() {
    assert!(refusal(&Spec::default(), "srao").contains("`srao`"));
    for spec in [rustc(), release(14), opt(22)].into_iter().flatten() {
        assert!(refusal(&spec, "srao").contains("unknown pass name 'srao'"));
        assert!(refusal(&spec, "function(sroa").contains("parentheses"));
        // It is an option of `opt`, which must not pass for a legacy pass.
        assert!(refusal(&spec, "stats").contains("unknown pass name"));
        for arg in ["-no-such-option", "-inline-threshold=many"] {
            let refused = refusal(&Spec { llvm_args: vec![arg.into()], ..spec.clone() }, "sroa");
            assert!(refused.contains(arg.split('=').next().unwrap()), "{refused}");
        }
        let x86 = Target::builtin("x86_64").unwrap();
        assert!(spec.open("amdgpu-promote-alloca", Some(&x86)).is_err());
        let refused = Spec { cpu: Some("z80".into()), ..spec }.open("sroa", Some(&x86));
        assert!(refused.err().unwrap().to_string().contains("'z80' is not a recognized processor"));
    }
    let missing = Spec::from(Llvm::Release(Release(99))).open("sroa", None);
    assert!(matches!(missing, Err(SubjectError::NotFound(_))));
    assert!(refusal(&Llvm::Path("true".into()).into(), "sroa").contains("--cmd"));
}

#[test]
fn options_reach_llvm_and_counters_start_afresh_for_each_module() {
    let Some(spec) = rustc() else { return };
    let spec = Spec { llvm_args: vec!["-opt-bisect-limit=1".into()], ..spec };
    let subject = spec.open("sroa,instsimplify", None).unwrap();
    for _ in 0..2 {
        let after = printed(run(&*subject, "x86_64", THROUGH_MEMORY));
        assert!(after.contains("add i32 %x, 0"), "{after}");
    }
}

#[test]
fn input_that_llvm_rejects_is_refused_and_no_finding() {
    let newer = "define i32 @f(i32 %x) { %y = or disjoint i32 %x, 1 \n call void @g() no_such_attribute \n ret i32 %y } declare void @g()";
    let misdeclared = "declare i8 @llvm.vscale.i8(i8)\n define i8 @f() { %v = call i8 @llvm.vscale.i8(i8 0) \n ret i8 %v }";
    for spec in [release(16), opt(16)].into_iter().flatten() {
        let subject = spec.open("sroa", None).unwrap();
        for text in [newer, misdeclared] {
            let outcome = run(&*subject, "x86_64", text);
            assert!(matches!(outcome, Outcome::Refused(_)), "{outcome:?}");
        }
        printed(run(&*subject, "x86_64", THROUGH_MEMORY));
    }
}

#[test]
fn steps_name_each_pass_so_that_it_can_be_run_alone() {
    let cases = [
        (Some(Spec::default()), "lcssa,sroa"),
        (rustc(), "default<O2>"),
        (release(14), "default<O2>"),
        (opt(22), "gvn-sink,sroa,instsimplify"),
    ];
    for (spec, passes) in cases {
        let Some(subject) = spec.map(|spec| spec.open(passes, None).unwrap()) else { continue };
        let (mut module, target) = module_for("x86_64", THROUGH_MEMORY);
        let steps = subject.steps(&module, &target).unwrap();
        assert!(steps.iter().any(|step| step.name.to_lowercase().contains("sroa")), "{steps:?}");
        for step in steps {
            let after = text::parse(step.text.as_ref().unwrap()).unwrap();
            let reproduces = |passes: &String| {
                let alone = subject.with_passes(passes).unwrap().run(&module, &target).unwrap();
                matches!(alone, Outcome::Transformed { module, .. } if module.fingerprint() == after.fingerprint())
            };
            assert!(step.passes.iter().any(reproduces), "{step:?}");
            module = after;
        }
    }
}

#[test]
fn bitcode_goes_through_the_subjects_llvm() {
    let Some(old) = release(14) else { return };
    let mut assembler = assert_cmd::Command::new("opt-14");
    let assembled = assembler.args(["-f", "-opaque-pointers"]).write_stdin(THROUGH_MEMORY).unwrap();
    for spec in [Some(old), rustc(), opt(22)].into_iter().flatten() {
        let subject = spec.open("sroa", None).unwrap();
        assert!(subject.disassemble(&assembled.stdout).unwrap().contains("store i32 %x, ptr %p"));
        let truncated = subject.disassemble(&assembled.stdout[..100]);
        assert!(matches!(truncated, Err(SubjectError::Bitcode(_))), "{truncated:?}");
    }
}

#[test]
fn a_switch_is_lowered_before_a_pass_that_cannot_take_it() {
    let with_switch = "define i8 @f(i8 %x) {
        switch i8 %x, label %other [i8 0, label %zero]
      zero:
        br label %other
      other:
        %result = phi i8 [1, %0], [2, %zero]
        ret i8 %result
    }";
    for spec in [14, 22].map(release).into_iter().flatten() {
        let subject = spec.open("structurizecfg", None).unwrap();
        let after = printed(run(&*subject, "x86_64", with_switch));
        assert!(after.contains(" i8 %x, 0") && !after.contains("undef"), "{after}");
        let (plain, target) = module_for("x86_64", THROUGH_MEMORY);
        assert!(subject.run_line(&plain, &target).unwrap().contains("-passes=structurizecfg "));
    }
}

#[test]
fn the_library_of_each_installed_release_is_found() {
    let library = rustc().map(|spec| spec.open("sroa", None).unwrap().batch_size());
    for spec in [14, 15, 16, 19, 22].map(release).into_iter().flatten() {
        let batch_size = spec.open("sroa", None).unwrap().batch_size();
        assert!(library.is_none_or(|library| library == batch_size), "{spec:?} starts `opt`");
    }
}

#[test]
fn a_pass_that_does_nothing_changes_few_programs() {
    for release in ["14", "22"].into_iter().filter(|release| has_llvm(release)) {
        let args = format!("fuzz --llvm {release} --passes no-op-function --programs 320 --seed 1");
        let report = Sandbox::new().run(&format!("{args} --format json")).json();
        // LLVM's reader folds some constants.
        assert!(report["changed"].as_u64().unwrap() < 32, "{report}");
    }
}

#[test]
fn a_command_may_write_bitcode_and_its_misuse_is_no_finding() {
    if !has_llvm("16") || !has_llvm("rustc") {
        return;
    }
    let spec = Spec::from(Kind::Command("opt-16 -passes={passes} {in} -o {out}".into()));
    let after = printed(run(&*spec.open("sroa", None).unwrap(), "x86_64", THROUGH_MEMORY));
    assert!(after.contains("add i32 %x, 0"), "{after}");
    let (module, target) = module_for("x86_64", THROUGH_MEMORY);
    let misspelled = spec.open("srao", None).unwrap().run(&module, &target);
    assert!(misspelled.unwrap_err().to_string().contains("unknown pass name 'srao'"));
}

#[test]
fn a_triple_without_a_back_end_still_gets_the_generic_passes() {
    let module = text::parse(&format!("target triple = \"spir64\"\n{THROUGH_MEMORY}")).unwrap();
    for spec in [rustc(), opt(22)].into_iter().flatten() {
        let run = |passes| spec.open(passes, None).unwrap().run(&module, &Target::of(&module));
        assert!(!printed(run("sroa").unwrap()).contains("alloca"));
        assert!(matches!(run("codegenprepare"), Ok(Outcome::Refused(_))));
    }
}

#[test]
fn a_closure_that_panics_crashes_and_one_that_breaks_the_module_is_invalid() {
    let panics = subject::from_module_fn(|module| panic!("{} instructions", module.size()));
    let Outcome::Crash(crash) = run(&panics, "x86_64", THROUGH_MEMORY) else { panic!() };
    assert!(crash.site.contains("subjects.rs") && crash.message.contains("5 instructions"));

    for (from, to) in [("i32 %v, 0", "i32 %w, 0"), ("add", "plus")] {
        let breaks = subject::from_text_fn(|text| text.replace(from, to));
        let outcome = run(&breaks, "x86_64", THROUGH_MEMORY);
        assert!(matches!(outcome, Outcome::Invalid { text: Some(_), .. }), "{outcome:?}");
    }
}

#[test]
fn doctor_lists_what_it_finds_and_says_how_to_get_more() {
    let sandbox = Sandbox::new();
    let mut bare = sandbox.command("doctor --llvm nowhere");
    let ran = Ran::from(bare.env("PATH", "").output().unwrap()).exits(0);
    ran.says("No LLVM was found").says("--llvm nowhere: cannot be used").says("apt-get install");
    if has_llvm("16") {
        let survey = sandbox.json(0, "doctor");
        let found = survey["llvms"].as_array().unwrap().iter().find(|found| found["llvm"] == "16");
        assert!(found.unwrap()["version"].as_str().unwrap().starts_with("16."));
        assert!(found.unwrap()["targets"].as_array().unwrap().contains(&"amdgcn".into()));
    }
}
