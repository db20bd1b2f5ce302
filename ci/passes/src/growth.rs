use std::fmt::Write;

use anyhow::Result;
use miscomp_core::text;

use crate::support::run;

const PASSES: [&str; 6] = ["sroa", "redefine", "tail-duplicate", "loop-rotate", "lcssa", "reg2mem"];
const SIZES: [usize; 3] = [100, 1000, 10_000];

pub fn measure() -> Result<()> {
    println!("{:16}{:8}{:>12}{:>12}{:>12}   growth", "pass", "shape", SIZES[0], SIZES[1], SIZES[2]);
    for (shape, nested) in [("row", false), ("nest", true)] {
        let mut modules = Vec::new();
        for units in SIZES {
            modules.push(text::parse(&function(units, nested)?)?);
        }
        for pass in PASSES {
            let mut times = Vec::new();
            for module in &mut modules {
                let runs =
                    (0..7).map(|_| run(pass, &mut module.clone())).collect::<Result<Vec<_>>>()?;
                times.extend(runs.into_iter().min().map(|least| 1e3 * least.as_secs_f64()));
                // The others work on registers.
                if pass == "sroa" {
                    run(pass, module)?;
                }
            }
            let columns: String = times.iter().map(|time| format!("{time:9.2} ms")).collect();
            println!(
                "{pass:16}{shape:8}{columns}   {:.1} {:.1}",
                times[1] / times[0],
                times[2] / times[1]
            );
        }
    }
    Ok(())
}

/// A row of loops, or a nest of conditions around loops. Each has a struct of its own that is copied
/// from the one before, and all are read again at the end, so that they are live throughout.
fn function(units: usize, nested: bool) -> Result<String, std::fmt::Error> {
    let mut out = "declare void @llvm.memcpy.p0.p0.i64(ptr, ptr, i64, i1)\n".to_owned();
    writeln!(out, "declare void @put(i64)\ndefine void @f(i32 %x, i1 %c) {{")?;
    (0..=units).try_for_each(|n| writeln!(out, "%s{n} = alloca {{ i32, i32 }}"))?;
    writeln!(out, "store i64 1, ptr %s0\nbr label %start1")?;
    for n in 1..=units {
        let (before, after) = (n - 1, n + 1);
        let skip = if nested { format!("end{n}") } else { format!("start{after}") };
        writeln!(
            out,
            "start{n}:
              call void @llvm.memcpy.p0.p0.i64(ptr %s{n}, ptr %s{before}, i64 8, i1 false)
              %second{n} = getelementptr {{ i32, i32 }}, ptr %s{n}, i32 0, i32 1
              br label %head{n}
            head{n}:
              %i{n} = load i32, ptr %s{n}
              %more{n} = icmp ult i32 %i{n}, %x
              br i1 %more{n}, label %body{n}, label %exit{n}
            body{n}:
              br i1 %c, label %then{n}, label %latch{n}
            then{n}:
              store i32 %i{n}, ptr %second{n}
              br label %latch{n}
            latch{n}:
              %next{n} = add i32 %i{n}, 1
              store i32 %next{n}, ptr %s{n}
              br label %head{n}
            exit{n}:
              br i1 %c, label %start{after}, label %{skip}"
        )?;
    }
    writeln!(out, "start{}:", units + 1)?;
    for n in (1..=units).rev() {
        writeln!(
            out,
            "br label %end{n}\nend{n}:\n%w{n} = load i64, ptr %s{n}\ncall void @put(i64 %w{n})"
        )?;
    }
    Ok(out + "ret void\n}\n")
}
