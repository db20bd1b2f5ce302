//! Takes LLVM's crash handlers away for a while.

#![allow(unsafe_code, reason = "this is the boundary to LLVM")]

use std::{ffi::c_int, mem, ptr::null_mut};

const CRASHES: [c_int; 6] =
    [libc::SIGABRT, libc::SIGBUS, libc::SIGFPE, libc::SIGILL, libc::SIGSEGV, libc::SIGTRAP];

/// While it lives, a crash ends the process at once.
pub(super) struct SilentCrashes([libc::sigaction; CRASHES.len()]);

impl SilentCrashes {
    pub fn begin() -> Self {
        // SAFETY: an action of all zeros is the default one, which is valid for every signal.
        Self(CRASHES.map(|signal| unsafe {
            let mut handler = mem::zeroed();
            libc::sigaction(signal, &mem::zeroed(), &mut handler);
            handler
        }))
    }
}

impl Drop for SilentCrashes {
    fn drop(&mut self) {
        for (signal, handler) in CRASHES.into_iter().zip(&self.0) {
            // SAFETY: this is the action that the signal had before.
            unsafe { libc::sigaction(signal, handler, null_mut()) };
        }
    }
}
