//! Shows libFuzzer the coverage of the subject alone.
//!
//! `cargo fuzz` instruments every crate. The branches of the generator and the interpreter far
//! outnumber those of a pass, so they would steer the search, and libFuzzer would spend nine tenths
//! of its time on keeping their books.

/// libFuzzer's counters, as a run of the subject left them. They are put back when this is dropped.
pub struct Coverage(Vec<u8>);

impl Coverage {
    /// What `run` returns, and all that it covers.
    pub fn of<T>(run: impl FnOnce() -> T) -> (T, Self) {
        counters::clear();
        let result = run();
        let mut counts = counters::read();
        // How often a branch is taken only says how long the program is.
        counts.iter_mut().for_each(|count| *count = (*count).min(1));
        (result, Self(counts))
    }
}

impl Drop for Coverage {
    fn drop(&mut self) {
        counters::write(&self.0);
    }
}

/// Instrumented code changes the counters at every branch, so no reference to them is ever made.
#[cfg(all(fuzzing, target_os = "linux"))]
#[allow(unsafe_code, reason = "it makes a fuzz target several times as fast")]
mod counters {
    // The linker marks the bounds of the section that holds SanitizerCoverage's 8-bit counters.
    unsafe extern "C" {
        static mut __start___sancov_cntrs: u8;
        static mut __stop___sancov_cntrs: u8;
    }

    fn section() -> (*mut u8, usize) {
        let (start, stop) = (&raw mut __start___sancov_cntrs, &raw mut __stop___sancov_cntrs);
        (start, stop.addr() - start.addr())
    }

    pub fn clear() {
        let (start, len) = section();
        // SAFETY: the section is writable, and any byte is a valid count.
        unsafe { start.write_bytes(0, len) }
    }

    pub fn read() -> Vec<u8> {
        let (start, len) = section();
        let mut counts = vec![0; len];
        // SAFETY: both are `len` bytes long, and lie apart.
        unsafe { start.copy_to_nonoverlapping(counts.as_mut_ptr(), len) };
        counts
    }

    pub fn write(counts: &[u8]) {
        let (start, len) = section();
        // SAFETY: as in `clear` and `read`.
        unsafe { start.copy_from_nonoverlapping(counts[..len].as_ptr(), len) }
    }
}

/// Elsewhere libFuzzer sees everything.
#[cfg(not(all(fuzzing, target_os = "linux")))]
mod counters {
    pub fn clear() {}

    pub fn read() -> Vec<u8> {
        Vec::new()
    }

    pub fn write(_: &[u8]) {}
}
