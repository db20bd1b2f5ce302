//! What the examples share: a short campaign, and the command line around it.

use std::{error::Error, process::ExitCode};

use miscomp::{Harness, Report, Verdict, ir::Module, subject, target::Target};

/// A small pass, which makes its classic mistake if it is told to.
#[derive(Clone, Copy)]
pub struct Example {
    pub pass: fn(&mut Module, Version),
    pub target: &'static str,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Version {
    Mistaken,
    Fixed,
}

impl Example {
    fn fuzz(self, version: Version, seed: u64, programs: u64) -> Result<Report, Box<dyn Error>> {
        let subject = subject::from_module_fn(move |module| (self.pass)(module, version));
        let harness = Harness::new(subject).target(Target::builtin(self.target)?).strict();
        Ok(harness.campaign().seed(seed).programs(programs).stop_at_first_finding().run()?)
    }

    /// Fuzzes the mistaken pass from the seed on the command line, and prints the reduced case.
    /// Then fuzzes the fixed one.
    pub fn main(self) -> Result<ExitCode, Box<dyn Error>> {
        let seed = std::env::args().nth(1).map_or(Ok(1), |seed| seed.parse())?;
        let mistaken = self.fuzz(Version::Mistaken, seed, 20_000)?;
        println!("With the mistake:\n{mistaken}");
        let fixed = self.fuzz(Version::Fixed, seed, 200)?;
        println!("Without it:\n{fixed}");
        let is_caught = (mistaken.verdict(), fixed.verdict()) == (Verdict::Finding, Verdict::Ok);
        Ok(if is_caught { ExitCode::SUCCESS } else { ExitCode::FAILURE })
    }

    /// The mistake is caught, and it is the only one.
    #[cfg(test)]
    pub fn test(self) {
        let mistaken = self.fuzz(Version::Mistaken, 1, 20_000).unwrap();
        assert_eq!(mistaken.verdict(), Verdict::Finding, "{mistaken}");
        assert_eq!(mistaken.groups[0].finding.kind(), miscomp::Kind::Miscompile, "{mistaken}");
        let fixed = self.fuzz(Version::Fixed, 1, 500).unwrap();
        assert!(fixed.verdict() == Verdict::Ok && fixed.tally.decided > 0, "{fixed}");
    }
}
