//! The processes below a keeper.

use std::{fs, io};

use rustix::process::{self, Pid, Signal, WaitOptions};

use super::End;

/// A child that leads its own process group. Dropping it ends it and all that it started.
pub(super) struct Leader {
    pid: Pid,
    reaped: bool,
}

impl Leader {
    pub fn new(pid: Pid) -> Self {
        Self { pid, reaped: false }
    }

    pub fn pid(&self) -> Pid {
        self.pid
    }

    /// How it ended, if it has.
    pub fn end(&mut self) -> io::Result<Option<End>> {
        let Some((_, status)) = process::waitpid(Some(self.pid), WaitOptions::NOHANG)? else {
            return Ok(None);
        };
        self.reaped = true;
        let signaled = status.terminating_signal().map(End::Signaled);
        Ok(signaled.or(status.exit_status().map(End::Exited)))
    }
}

impl Drop for Leader {
    fn drop(&mut self) {
        // Each call fails only where there is nothing left to do.
        if !self.reaped {
            let _ = process::kill_process_group(self.pid, Signal::KILL);
            let _ = process::kill_process(self.pid, Signal::KILL);
            let _ = process::waitpid(Some(self.pid), WaitOptions::empty());
        }
        // What it left behind has become our children, even if it changed its group or session.
        while process::wait(WaitOptions::NOHANG).is_ok() {
            let _ = process::kill_process_group(self.pid, Signal::KILL);
            let kill = |pid: &Pid| process::kill_process(*pid, Signal::KILL).is_ok();
            if descendants().into_iter().filter(kill).count() == 0 {
                break;
            }
            let _ = process::wait(WaitOptions::empty());
        }
    }
}

/// Makes this process the parent of every descendant that loses its own.
pub(super) fn adopt_orphans() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    process::set_child_subreaper(Some(process::getpid()))?;
    Ok(())
}

/// Makes a new child die with its keeper, should the keeper itself be killed.
pub(super) fn die_with_parent() -> io::Result<()> {
    #[cfg(target_os = "linux")]
    process::set_parent_process_death_signal(Some(Signal::KILL))?;
    Ok(())
}

/// Every process below this one.
pub(super) fn descendants() -> Vec<Pid> {
    let with_parent = |entry: fs::DirEntry| {
        let pid = Pid::from_raw(entry.file_name().to_str()?.parse().ok()?)?;
        let stat = fs::read(entry.path().join("stat")).ok()?;
        // `pid (name) state parent ...`, where the name may hold anything.
        let stat = String::from_utf8_lossy(&stat);
        let parent = stat.rsplit_once(')')?.1.split_whitespace().nth(1)?;
        Some((pid, Pid::from_raw(parent.parse().ok()?)?))
    };
    let entries = fs::read_dir("/proc").into_iter().flatten().flatten();
    let mut others: Vec<(Pid, Pid)> = entries.filter_map(with_parent).collect();
    let mut found = vec![process::getpid()];
    let mut next = 0;
    while let Some(&parent) = found.get(next) {
        found.extend(others.extract_if(.., |other| other.1 == parent).map(|child| child.0));
        next += 1;
    }
    found.split_off(1)
}

/// The bytes that a process holds in memory, without the files that it has mapped.
pub(super) fn memory(pid: Pid) -> u64 {
    let statm = fs::read_to_string(format!("/proc/{}/statm", pid.as_raw_nonzero()));
    let statm = statm.unwrap_or_default();
    let mut pages = statm.split(' ').skip(1).map(|field| field.parse::<u64>().unwrap_or(0));
    let (resident, mapped) = (pages.next().unwrap_or(0), pages.next().unwrap_or(0));
    resident.saturating_sub(mapped) * rustix::param::page_size() as u64
}
