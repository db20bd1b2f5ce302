//! The glue between a harness and libFuzzer.

use super::{Failure, Harness, Program, coverage::Coverage};

/// Defines a `cargo fuzz` target from an expression that gives a [`Harness`].
///
/// The crate must depend on `libfuzzer-sys`. A failure prints the reduced case, and `cargo fuzz fmt`
/// prints the program. The target has a mutator of its own, which edits whole statements, and on
/// Linux only the coverage of the subject steers it.
///
/// ```ignore
/// #![no_main]
///
/// use miscomp::{Harness, subject};
///
/// miscomp::fuzz_target!(Harness::new(subject::from_module_fn(my_crate::my_pass)));
/// ```
#[macro_export]
macro_rules! fuzz_target {
    ($harness:expr $(,)?) => {
        static MISCOMP_HARNESS: ::std::sync::LazyLock<$crate::Harness> =
            ::std::sync::LazyLock::new(|| $harness);

        struct MiscompProgram($crate::Program);

        impl ::std::fmt::Debug for MiscompProgram {
            fn fmt(&self, f: &mut ::std::fmt::Formatter<'_>) -> ::std::fmt::Result {
                ::std::fmt::Display::fmt(&self.0, f)
            }
        }

        impl<'a> ::libfuzzer_sys::arbitrary::Arbitrary<'a> for MiscompProgram {
            fn arbitrary(
                bytes: &mut ::libfuzzer_sys::arbitrary::Unstructured<'a>,
            ) -> ::libfuzzer_sys::arbitrary::Result<Self> {
                Ok(Self(MISCOMP_HARNESS.program(bytes.bytes(bytes.len())?)))
            }
        }

        ::libfuzzer_sys::fuzz_target!(|program: MiscompProgram| {
            if let Err(failure) = MISCOMP_HARNESS.check_for_libfuzzer(&program.0) {
                panic!("{failure}");
            }
        });

        ::libfuzzer_sys::fuzz_mutator!(|data: &mut [u8], size: usize, limit: usize, seed: u32| {
            let mutant = $crate::Harness::mutate_for_libfuzzer(&data[..size], limit, seed);
            data[..mutant.len()].copy_from_slice(&mutant);
            mutant.len()
        });
    };
}

#[doc(hidden)]
impl Harness {
    /// Like [`Harness::check`], and leaves libFuzzer only what the subject covered.
    pub fn check_for_libfuzzer(&self, program: &Program) -> Result<(), Failure> {
        let (outcome, _restored_last) = Coverage::of(|| self.screen(program));
        self.judge(program, outcome)
    }

    /// At most `limit` bytes for [`Harness::program`], much like `bytes`.
    pub fn mutate_for_libfuzzer(bytes: &[u8], limit: usize, seed: u32) -> Vec<u8> {
        let [keeps_trial, other_trial, ..] = seed.to_le_bytes();
        let (trial, rest) = match bytes {
            [trial, rest @ ..] if keeps_trial % 4 != 0 => (*trial, rest),
            _ => (other_trial, bytes.get(1..).unwrap_or_default()),
        };
        let rest = miscomp_smith::mutate_bytes(rest, limit.saturating_sub(1), seed.into());
        [trial].into_iter().chain(rest).take(limit).collect()
    }
}
