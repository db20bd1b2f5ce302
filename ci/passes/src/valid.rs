use std::path::PathBuf;

use anyhow::{Result, ensure};
use miscomp_core::{
    Release,
    ir::{Importer, Module},
    passes::{Pass, Pipeline},
    target::Target,
    verify::verify_for,
};
use miscomp_smith::{Generator, Scope};

use crate::support::{opt, read};

/// The programs that share one run of `opt`.
const BATCH: u64 = 500;

pub fn measure(files: &[PathBuf], programs: u64) -> Result<()> {
    let (mut checked, mut failures) = (0, 0);
    let mut note = |what: String, count: u64, result: Result<()>| {
        checked += count;
        if let Err(error) = result {
            println!("{what}: {error}");
            failures += 1;
        }
    };
    for path in files {
        let Some(before) = read(path)?.filter(|module| accepts(module).is_ok()) else { continue };
        let target = Target::of(&before);
        for pass in Pass::all().filter(|pass| pass.applies_to(&target)) {
            let result = transformed(&pass, before.clone(), &target).and_then(|after| {
                if after.fingerprint() == before.fingerprint() { Ok(()) } else { accepts(&after) }
            });
            note(format!("{pass} on {}", path.display()), 1, result);
        }
    }
    for target in Target::builtin_names().flat_map(Target::builtin) {
        let generator = Generator::new(target.clone(), Release::NEWEST, Scope::Module);
        for pass in Pass::all().filter(|pass| pass.applies_to(&target)) {
            for first in (0..programs).step_by(BATCH as usize) {
                let seeds = first..programs.min(first + BATCH);
                let what = format!("{pass} on {} from seeds {seeds:?}", target.name);
                note(what, seeds.end - seeds.start, batch(&pass, &generator, &target, seeds));
            }
        }
    }
    println!("{checked} runs of a pass, {failures} failures");
    ensure!(failures == 0, "some output is invalid");
    Ok(())
}

fn batch(
    pass: &Pass,
    generator: &Generator,
    target: &Target,
    seeds: std::ops::Range<u64>,
) -> Result<()> {
    let mut all = Module::default();
    for seed in seeds {
        let after = transformed(pass, generator.seeded(seed).module, target)?;
        if all.globals.is_empty() {
            all = after;
        } else {
            let globals: Vec<_> = after.definitions().collect();
            let data = after.live_globals().filter(|(_, global)| global.as_variable().is_some());
            let roots: Vec<_> = data.map(|(id, _)| id).chain(globals).collect();
            Importer::new(&after, &mut all, &format!(".{seed}")).globals(&roots);
        }
    }
    accepts(&all)
}

fn transformed(pass: &Pass, mut module: Module, target: &Target) -> Result<Module> {
    Pipeline::from_iter([pass.clone()]).run(&mut module, target, None)?;
    verify_for(&module, Release::NEWEST)?;
    Ok(module)
}

fn accepts(module: &Module) -> Result<()> {
    opt(module, &["-disable-output"]).map(drop)
}
