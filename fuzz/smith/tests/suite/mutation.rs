//! Mutants of users' modules.

use std::{collections::HashSet, sync::Arc};

use miscomp_core::{target::Target, text, verify::verify};
use miscomp_smith::{Sources, Stream};

use crate::{generator, meaning::is_decided, text_of};

const SUM: &str = r#"
define i32 @sum(ptr %p, i8 %n) {
entry:
  br label %loop
loop:
  %i = phi i8 [ 0, %entry ], [ %next, %loop ]
  %total = phi i32 [ 0, %entry ], [ %more, %loop ]
  %at = getelementptr i32, ptr %p, i8 %i
  %x = load i32, ptr %at
  %more = add i32 %total, %x
  %next = add i8 %i, 1
  %again = icmp ult i8 %next, 4
  br i1 %again, label %loop, label %done
done:
  ret i32 %more
}"#;

const REDUCED: &str = r#"
target triple = "powerpc64-unknown-linux-gnu"
target datalayout = "E-m:e-i64:64-n32:64"
define void @reduced() {
  %x = load i32, ptr undef
  %y = call i32 @llvm.bitreverse.i32(i32 %x)
  %z = xor i32 %y, 987654
  br i1 undef, label %a, label %b
a:
  ret void
b:
  ret void
}
declare i32 @llvm.bitreverse.i32(i32)"#;

fn stream(files: &[&str]) -> Stream {
    let modules = files.iter().map(|file| text::parse(file).unwrap()).collect();
    Stream::new(generator("i686"), 1, Some(Arc::new(Sources::new(modules))))
}

#[test]
fn mutants_are_valid_varied_and_mostly_defined() {
    let (mut stream, mut texts, mut decided) = (stream(&[SUM, REDUCED]), HashSet::new(), 0);
    for _ in 0..400 {
        let mutant = stream.next(8);
        verify(&mutant.module).unwrap();
        let target = Target::of(&mutant.module);
        let expected = match mutant.module.name_of(mutant.entry().function) {
            "sum" => "i686",
            "reduced" => "ppc64",
            other => panic!("@{other} is no mutant"),
        };
        assert_eq!(target.name, expected);
        decided += usize::from(is_decided(&mutant, &target));
        texts.insert(text_of(&mutant));
    }
    assert!(texts.len() > 300 && decided > 280, "{} different, {decided} decided", texts.len());
    assert!(
        texts.iter().any(|text| text.contains("@sum") && text.contains("987654")),
        "nothing was spliced"
    );
}

#[test]
fn files_without_functions_are_no_sources() {
    assert!(Sources::new(vec![text::parse("@g = global i32 0").unwrap()]).is_empty());
}
