//! Laws of memory and of refinement, on random types and values.

use miscomp_core::Release;
use miscomp_interp::Verdict;
use proptest::{prelude::*, test_runner::RngSeed};

use crate::support::{judge, result_on};

/// A type, and a constant of it.
fn scalar() -> impl Strategy<Value = (String, String)> {
    let int = (1..140u32, any::<i128>()).prop_map(|(width, value)| {
        (format!("i{width}"), (value >> 128u32.saturating_sub(width)).to_string())
    });
    let pointer = (0..4)
        .prop_map(|offset| ("ptr".to_owned(), format!("getelementptr (i8, ptr @g, i64 {offset})")));
    let float = (-99..99).prop_map(|value| ("double".to_owned(), format!("{value}.5")));
    (prop_oneof![4 => int, 1 => pointer, 1 => float], 0..8).prop_map(|((ty, value), kind)| {
        match kind {
            0 => (ty, "poison".to_owned()),
            1 => (ty, "undef".to_owned()),
            _ => (ty, value),
        }
    })
}

fn value() -> impl Strategy<Value = (String, String)> {
    let vector = (scalar(), 1..6usize).prop_map(|((ty, lane), lanes)| {
        let rest = format!(", {ty} zeroinitializer").repeat(lanes - 1);
        (format!("<{lanes} x {ty}>"), format!("<{ty} {lane}{rest}>"))
    });
    prop_oneof![scalar(), vector].prop_recursive(2, 8, 3, |member| {
        prop::collection::vec(member, 1..4).prop_map(|members| {
            let list = |item: fn(&(String, String)) -> String| {
                format!("{{ {} }}", members.iter().map(item).collect::<Vec<_>>().join(", "))
            };
            (list(|(ty, _)| ty.clone()), list(|(ty, value)| format!("{ty} {value}")))
        })
    })
}

fn target() -> impl Strategy<Value = &'static str> {
    prop::sample::select(&["x86_64", "i686", "ppc64"][..])
}

fn function(name: &str, ty: &str, body: &str) -> String {
    format!("define {ty} @{name}() {{; {body}; }}; ")
}

const GLOBAL: &str = "@g = global i32 0; ";

proptest! {
    #![proptest_config(ProptestConfig { cases: 96, rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn a_value_survives_a_store_a_copy_and_a_load((ty, value) in value(), target in target()) {
        let size = format!("i64 ptrtoint (ptr getelementptr ({ty}, ptr null, i32 1) to i64)");
        let trip = format!("%a = alloca {ty}; %b = alloca {ty}; store {ty} {value}, ptr %a; \
            call void @llvm.memcpy(ptr %b, ptr %a, {size}, i1 false); %r = load {ty}, ptr %b; ret {ty} %r");
        let direct = format!("ret {ty} {value}");
        let result = |body: &str| result_on(&(GLOBAL.to_owned() + &function("f", &ty, body)), target);
        prop_assert_eq!(result(&trip), result(&direct));
        for (before, after) in [(&trip, &direct), (&direct, &trip)] {
            let verdict = judge(&[GLOBAL, &function("src", &ty, before), &function("tgt", &ty, after)].concat(), target, Release::NEWEST);
            prop_assert!(matches!(verdict, Verdict::Refines), "{:?}", verdict);
        }
    }

    #[test]
    fn an_initializer_means_a_store((ty, value) in value(), target in target()) {
        let load = format!("%r = load {ty}, ptr @c; ret {ty} %r");
        let source = format!("{GLOBAL}@c = constant {ty} {value}; {}", function("f", &ty, &load));
        prop_assert_eq!(result_on(&source, target), result_on(&(GLOBAL.to_owned() + &function("f", &ty, &format!("ret {ty} {value}"))), target));
    }

    /// Whatever `before` makes of open bits must cover each value that they may take.
    #[test]
    fn undef_covers_every_choice(
        op in prop::sample::select(&["add", "sub nsw", "mul", "mul nuw", "shl", "ashr exact", "udiv", "srem", "or disjoint", "xor"][..]),
        [a, a_mask, a_choice, b, b_mask, b_choice] in any::<[i16; 6]>(),
        small in any::<bool>(),
    ) {
        let (b, b_mask) = if small { (b & 15, b_mask & 3) } else { (b, b_mask) };
        let body = |a_open: &str, b_open: &str| format!(
            "%x = and i16 {a_open}, {a_mask}; %a = xor i16 %x, {a}; %y = and i16 {b_open}, {b_mask}; %b = xor i16 %y, {b}; %r = {op} i16 %a, %b; ret i16 %r"
        );
        let source = function("src", "i16", &body("undef", "undef")) + &function("tgt", "i16", &body(&a_choice.to_string(), &b_choice.to_string()));
        let verdict = judge(&source, "x86_64", Release::NEWEST);
        prop_assert!(!matches!(verdict, Verdict::Diverges(_)), "{:?}", verdict);
    }
}
