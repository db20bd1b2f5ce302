//! Progress on standard error.

use std::{
    io::{self, IsTerminal, Write},
    time::Duration,
};

use indicatif::ProgressBar;

/// How often a line is written where standard error is no terminal.
const LOG_INTERVAL: Duration = Duration::from_secs(5);

/// Where progress is shown.
#[derive(Default)]
pub enum Progress {
    #[default]
    Hidden,
    /// One line that is redrawn.
    Terminal(ProgressBar),
    /// A line now and then.
    Log { last: Duration },
}

impl Progress {
    /// What suits standard error.
    pub fn on_stderr() -> Self {
        if io::stderr().is_terminal() {
            Self::Terminal(ProgressBar::new_spinner())
        } else {
            Self::Log { last: Duration::ZERO }
        }
    }

    /// Shows how far the run is.
    pub fn update(&mut self, elapsed: Duration, status: impl FnOnce() -> String) {
        match self {
            Self::Terminal(bar) => bar.set_message(status()),
            Self::Log { last } if elapsed >= *last + LOG_INTERVAL => {
                *last = elapsed;
                self.announce(&status());
            }
            _ => {}
        }
    }

    /// Writes a line that stays.
    pub fn announce(&self, line: &str) {
        match self {
            Self::Hidden => {}
            Self::Terminal(bar) => bar.suspend(|| tell(line)),
            Self::Log { .. } => tell(line),
        }
    }
}

impl Drop for Progress {
    fn drop(&mut self) {
        if let Self::Terminal(bar) = self {
            bar.finish_and_clear();
        }
    }
}

/// Writes a line to standard error. Nobody may be listening there, and that stops nothing.
pub fn tell(line: &str) {
    let _ = writeln!(io::stderr(), "{line}");
}
