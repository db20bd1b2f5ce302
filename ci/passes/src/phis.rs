use std::fmt::Write;

use anyhow::Result;
use miscomp_core::{ir::*, text};
use rand::{Rng, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::support::{count, opt, run};

const FUNCTIONS: usize = 5000;

pub fn measure() -> Result<()> {
    let mut rng = Xoshiro256PlusPlus::seed_from_u64(1);
    let mut source = "declare i32 @get()\ndeclare void @put(i32)\n".to_owned();
    for number in 0..FUNCTIONS {
        function(&mut source, number, &mut rng)?;
    }
    let mut builtin = text::parse(&source)?;
    let llvm = text::parse(&opt(&builtin, &["-S", "-passes=mem2reg"])?.0)?;
    run("mem2reg", &mut builtin)?;
    let phis = |module: &Module| -> Vec<usize> {
        let of =
            |function| count(&module.bodies[function], |kind| matches!(kind, InstKind::Phi(_)));
        module.definitions().map(of).collect()
    };
    let (ours, theirs) = (phis(&builtin), phis(&llvm));
    let those = |order| ours.iter().zip(&theirs).filter(|(a, b)| a.cmp(b) == order).count();
    println!(
        "{FUNCTIONS} variables: {} phis against LLVM's {}; fewer for {}, more for {}",
        ours.iter().sum::<usize>(),
        theirs.iter().sum::<usize>(),
        those(std::cmp::Ordering::Less),
        those(std::cmp::Ordering::Greater),
    );
    Ok(())
}

/// Random edges that lead forward, and back edges to dominators only. The variable may start
/// undefined, and is given constants, a parameter, new values and its own.
fn function(out: &mut String, number: usize, rng: &mut impl Rng) -> std::fmt::Result {
    writeln!(out, "define void @f{number}(i32 %x, i1 %c) {{\n%v = alloca i32\nbr label %b0")?;
    let blocks = rng.random_range(3..40);
    // One bit for each dominator.
    let mut dominators = vec![u64::MAX; blocks + 1];
    dominators[0] = 0;
    for block in 0..blocks {
        dominators[block] |= 1 << block;
        writeln!(out, "b{block}:")?;
        if rng.random_ratio(1, 3) {
            writeln!(out, "%r{block} = load i32, ptr %v\ncall void @put(i32 %r{block})")?;
        }
        match rng.random_range(0..16) {
            0 => writeln!(out, "store i32 {}, ptr %v", rng.random_range(0..2))?,
            1 => writeln!(out, "store i32 %x, ptr %v")?,
            2 | 3 => writeln!(out, "%n{block} = call i32 @get()\nstore i32 %n{block}, ptr %v")?,
            4 => writeln!(out, "%n{block} = load i32, ptr %v\nstore i32 %n{block}, ptr %v")?,
            _ => {}
        }
        let other = rng.random_range(0..=blocks.min(block + 6));
        let is_reducible = other > block || dominators[block] >> other & 1 == 1;
        let other = if is_reducible { other } else { block + 1 };
        for succ in [block + 1, other].into_iter().filter(|&succ| succ > block) {
            dominators[succ] &= dominators[block];
        }
        writeln!(out, "br i1 %c, label %b{}, label %b{other}", block + 1)?;
    }
    writeln!(out, "b{blocks}:\nret void\n}}")
}
