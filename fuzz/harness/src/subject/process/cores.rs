//! Keeps a job on one core as it passes from process to process.
//!
//! While all cores are busy, Linux wakes a process where it last ran. That is often the core of
//! another job, and the waker's own then idles until the load is next balanced.

use rustix::process::Pid;
#[cfg(target_os = "linux")]
use rustix::thread::{CpuSet, sched_getaffinity, sched_getcpu, sched_setaffinity};

/// The cores that the user lets a thread run on.
pub(super) struct Cores {
    #[cfg(target_os = "linux")]
    allowed: Option<CpuSet>,
}

impl Default for Cores {
    fn default() -> Self {
        Self {
            #[cfg(target_os = "linux")]
            allowed: sched_getaffinity(None).ok(),
        }
    }
}

impl Cores {
    /// Calls `wake`, so that `sleeper` starts on this thread's core. After that it may move freely.
    /// It is only for speed, so failures are ignored.
    #[cfg_attr(not(target_os = "linux"), expect(unused_variables))]
    pub fn hand_over<T>(&self, sleeper: Pid, wake: impl FnOnce() -> T) -> T {
        #[cfg(target_os = "linux")]
        if let (Some(allowed), core @ ..CpuSet::MAX_CPU) = (&self.allowed, sched_getcpu()) {
            let mut here = CpuSet::new();
            here.set(core);
            let _ = sched_setaffinity(Some(sleeper), &here);
            let woken = wake();
            let _ = sched_setaffinity(Some(sleeper), allowed);
            return woken;
        }
        wake()
    }
}
