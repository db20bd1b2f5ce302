//! The same seed gives the same program, and nearly the same bytes nearly the same program.

use std::collections::HashMap;

use arbitrary::Unstructured;
use miscomp_core::ir::InstKind;
use miscomp_smith::{Program, Stream, mutate_bytes};
use rand::{RngCore, SeedableRng};
use rand_xoshiro::Xoshiro256PlusPlus;

use crate::{generator, text_of};

#[test]
fn seeds_decide_programs_and_hints() {
    let (first, again, other) = [5, 5, 6].map(|seed| generator("amdgcn").seeded(seed)).into();
    assert_eq!(text_of(&first), text_of(&again));
    assert_eq!(first.entry().hints, again.entry().hints);
    assert_ne!(text_of(&first), text_of(&other));
}

#[test]
fn a_batch_has_as_many_programs_as_asked_and_counts_their_instructions() {
    let batch = Stream::new(generator("x86_64"), 1, None).next(20);
    assert_eq!(batch.entries.len(), 20);
    assert_eq!(batch.entries.iter().map(|entry| entry.size).sum::<usize>(), batch.module.size());
}

#[test]
fn large_programs_on_request() {
    let program = generator("x86_64").at_least(3000).seeded(1);
    assert!((3000..9000).contains(&program.module.size()), "{}", program.module.size());
}

/// The share of the two programs' instructions that has no counterpart of the same kind.
fn distance(a: &Program, b: &Program) -> f64 {
    let mut balance = HashMap::<std::mem::Discriminant<InstKind>, i32>::new();
    for (module, sign) in [(&a.module, 1), (&b.module, -1)] {
        for inst in module.bodies.values().flat_map(|body| body.insts.values()) {
            *balance.entry(std::mem::discriminant(&inst.kind)).or_default() += sign;
        }
    }
    f64::from(balance.values().map(|it| it.abs()).sum::<i32>())
        / (a.module.size() + b.module.size()) as f64
}

#[test]
fn one_changed_byte_changes_far_less_than_new_statements_do() {
    let (generator, mut rng) = (generator("x86_64"), Xoshiro256PlusPlus::seed_from_u64(1));
    let program = |bytes: &[u8]| generator.arbitrary(&mut Unstructured::new(bytes));
    let (mut near, mut far) = (0.0, 0.0);
    for _ in 0..60 {
        let mut bytes = [0; 128];
        rng.fill_bytes(&mut bytes);
        let original = program(&bytes);
        bytes[8 + rng.next_u32() as usize % 120] ^= 0x55;
        near += distance(&original, &program(&bytes));
        rng.fill_bytes(&mut bytes[8..]);
        far += distance(&original, &program(&bytes));
    }
    assert!(near > 0.0 && 3.0 * near < far, "{near} against {far}");
}

#[test]
fn mutated_bytes_start_from_nothing_and_keep_to_their_limit() {
    let (generator, mut bytes) = (generator("x86_64"), Vec::new());
    let mut sizes = Vec::new();
    for seed in 0..200 {
        assert!(mutate_bytes(&bytes, 13, seed).len() <= 13);
        bytes = mutate_bytes(&bytes, 4096, seed);
        sizes.push(generator.arbitrary(&mut Unstructured::new(&bytes)).entry().size);
    }
    let mean = sizes.iter().sum::<usize>() / sizes.len();
    assert!((15..100).contains(&mean), "{mean}");
}
