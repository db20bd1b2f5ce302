//! A stream learns what its subject responds to.

use miscomp_core::{
    ir::{InstKind, Module},
    text,
};
use miscomp_smith::{Outcome, Stream};

use crate::{generator, text_of};

/// Runs a subject that only acts on `switch`, and returns the share of late programs that have one
/// and the text of the last batch.
fn share_of_switches(learns: bool) -> (f64, String) {
    let emptied: Module = text::parse("define void @f() {\n ret void\n}").unwrap();
    let changed = Outcome::Changed {
        module: &emptied,
        function: emptied.find("f").unwrap(),
        conclusive: true,
    };
    let (mut stream, mut hits, mut last) =
        (Stream::new(generator("x86_64"), 1, None), Vec::new(), String::new());
    for _ in 0..40 {
        let batch = stream.next(20);
        for (index, entry) in batch.entries.iter().enumerate() {
            let mut insts = batch.module.bodies[entry.function].insts.values();
            let has_switch = insts.any(|inst| matches!(inst.kind, InstKind::Switch { .. }));
            if learns {
                stream.learn(&batch, index, if has_switch { changed } else { Outcome::Unchanged });
            }
            hits.push(has_switch);
        }
        last = text_of(&batch);
    }
    (hits[400..].iter().filter(|&&hit| hit).count() as f64 / 400.0, last)
}

#[test]
fn what_the_subject_changes_becomes_common() {
    let ((blind, _), (taught, last)) = (share_of_switches(false), share_of_switches(true));
    assert!(blind < 0.3 && taught > 2.0 * blind, "from {blind} to {taught}");
    assert_eq!(last, share_of_switches(true).1);
}
