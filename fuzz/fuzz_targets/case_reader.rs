//! No text makes the reader of case files panic, and a case that it accepts can be written again.

#![no_main]

use miscomp::Finding;

libfuzzer_sys::fuzz_target!(|text: &str| {
    if let Ok(finding) = Finding::from_case(text) {
        let again = Finding::from_case(&finding.to_case()).unwrap();
        assert_eq!(finding.kind(), again.kind());
    }
});
