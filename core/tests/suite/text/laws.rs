//! What holds for every type, constant, name and text.

use miscomp_core::ir::*;
use proptest::{
    collection::vec,
    prelude::*,
    sample::{Index, select},
    test_runner::RngSeed,
};
use strum::VariantArray;

use super::*;

fn types() -> impl Strategy<Value = String> {
    let scalar = prop_oneof![
        (1..300u32).prop_map(|width| format!("i{width}")),
        select(FloatKind::VARIANTS).prop_map(|kind| <&str>::from(kind).to_owned()),
        (1..1u32 << 24).prop_map(|space| format!("ptr addrspace({space})")),
    ];
    let vector = (1..5, scalar.clone()).prop_map(|(len, lane)| format!("<{len} x {lane}>"));
    prop_oneof![scalar, vector].prop_recursive(3, 16, 3, |member| {
        let fields = vec(member.clone(), 1..4).prop_map(|fields| fields.join(", "));
        prop_oneof![
            (0..3, member).prop_map(|(len, element)| format!("[{len} x {element}]")),
            fields.clone().prop_map(|fields| format!("{{ {fields} }}")),
            fields.prop_map(|fields| format!("<{{ {fields} }}>")),
        ]
    })
}

/// A constant of type `ty`, with its bits drawn from `words`.
fn constant(ctx: &mut Context, ty: TypeId, words: &mut impl Iterator<Item = u64>) -> ConstId {
    match (ctx.member_count(ty), &ctx[ty]) {
        (Some(count), _) => {
            let members =
                (0..count).map(|index| constant(ctx, ctx.member(ty, index).unwrap(), words));
            let kind = ConstKind::Aggregate(members.collect());
            ctx.constant(ty, kind)
        }
        (_, Type::Ptr(_)) => ctx.zero(ty),
        _ => ctx.bits(ty, ApInt::from_words(ctx.layout_of(ty).bits as u32, words)),
    }
}

/// Bits that make NaNs, denormals and short decimals likely.
fn words() -> impl Strategy<Value = Vec<u64>> {
    let decimal = (-999..999i32).prop_map(|tenths| (f64::from(tenths) / 10.0).to_bits());
    let nan = any::<u64>().prop_map(|bits| bits | 0x7ff0_0000_7f80_7c00);
    vec(prop_oneof![any::<u64>(), 0..4u64, decimal, nan], 1..8)
}

proptest! {
    #![proptest_config(ProptestConfig { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default() })]

    #[test]
    fn types_and_constants_read_back_exactly(spelled in types(), words in words()) {
        let mut module = Module::default();
        let poison = text::parse_const(&mut module, &format!("{spelled} poison")).unwrap();
        let ty = module.ctx[poison].ty;
        prop_assert_eq!(text::print_type(&module.ctx, ty), spelled);
        let constant = constant(&mut module.ctx, ty, &mut words.into_iter().cycle());
        let printed = text::print_const(&module, constant);
        prop_assert_eq!(text::parse_const(&mut module, &printed), Ok(constant));
    }

    #[test]
    fn any_bytes_make_a_name(bytes in vec(prop_oneof![any::<u8>(), select(&b"\"\\$-.09az"[..])], 1..12)) {
        let name = text::escape(&bytes);
        prop_assert_eq!(&*text::unescape(&name), &bytes[..]);
        let module = read(&reprint(&format!("define void @\"{name}\"() {{ \"{name}\": ret void }}")));
        let body = &module.bodies[module.find(&name).unwrap()];
        prop_assert_eq!(&module.ctx[body[body.order[0]].name.unwrap()], &*name);
    }

    /// Damaged text is refused or read, and what is read prints as a text that reads the same.
    #[test]
    fn printing_is_a_fixed_point(
        source in select(&[MODERN, LEGACY, RESPELLED][..]),
        edits in vec((any::<Index>(), any::<Index>(), 0..3), 0..3),
        release in 14..=22u32,
    ) {
        let mut words: Vec<&str> = source.split_inclusive([' ', '(', ')', ',', '\n']).collect();
        for (at, other, edit) in edits {
            let (at, other) = (at.index(words.len()), *other.get(&words));
            match edit {
                0 => words[at] = other,
                1 => words.insert(at, other),
                _ => drop(words.remove(at)),
            }
        }
        if let Some(module) = text::parse(&words.concat()).ok().filter(|module| verify::verify(module).is_ok()) {
            let once = text::print(&read(&text::print(&module, Release(release))), Release(release));
            prop_assert_eq!(text::print(&read(&once), Release(release)), once);
        }
    }
}
