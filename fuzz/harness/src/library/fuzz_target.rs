/// Defines a `cargo fuzz` target from an expression that gives a [`Harness`].
///
/// The crate must depend on `libfuzzer-sys`. A failure prints the reduced case, and `cargo fuzz fmt`
/// prints the program.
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
            if let Err(failure) = MISCOMP_HARNESS.check(&program.0) {
                panic!("{failure}");
            }
        });
    };
}
