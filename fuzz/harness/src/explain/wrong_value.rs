//! The first value that differs between the two runs of a witness.

use miscomp_core::ir::{Module, Symbol};
use miscomp_interp::{Lane, Side, Site, trace};
use rustc_hash::FxHashMap;

use crate::Finding;

/// The most steps of either run that are looked at.
const STEPS: u64 = 200_000;

/// An instruction that kept its name through the pass, and not its value.
pub(crate) struct WrongValue {
    pub before: Site,
    pub after: Site,
    pub was: Vec<Lane>,
    pub is: Vec<Lane>,
}

/// The first named value of `after` that no run of its namesake in `before` allows. It is a guide
/// and no proof: a pass may change a value in ways that its users cannot see.
pub(crate) fn first_wrong_value(finding: &Finding) -> Option<WrongValue> {
    let (input, name) = (&finding.witness()?.input, finding.function.as_ref()?);
    let (before, after) = (&*finding.before, &**finding.after.as_ref()?);
    let label = |module: &Module, site: Site| -> Option<(Symbol, Symbol)> {
        Some((module.globals[site.function].name?, module.bodies[site.function][site.inst].name?))
    };
    let mut history = FxHashMap::<_, (Site, Vec<Vec<Lane>>)>::default();
    let side = Side { module: before, target: &finding.target };
    // A run that was cut short may have missed the values that `after` has.
    trace(side, finding.rules, before.find(name)?, input, STEPS, &mut |step| {
        if let Some(label) = label(before, step.site) {
            history.entry(label).or_insert((step.site, Vec::new())).1.push(step.result.to_vec());
        }
    })
    .ok()?;
    let (mut counts, mut wrong) = (FxHashMap::<Site, usize>::default(), None);
    let side = Side { module: after, target: finding.after_target() };
    let _ = trace(side, finding.rules, after.find(name)?, input, STEPS, &mut |step| {
        let old = |symbol| before.ctx.find_symbol(&after.ctx[symbol]);
        let label = label(after, step.site).and_then(|(f, inst)| Some((old(f)?, old(inst)?)));
        let Some((site, values)) = label.filter(|_| wrong.is_none()).and_then(|l| history.get(&l))
        else {
            return;
        };
        let count = counts.entry(step.site).or_default();
        let was = &values[(*count).min(values.len() - 1)];
        *count += 1;
        let allows =
            |was: &Vec<Lane>| was.iter().zip(step.result).all(|(was, is)| refines(was, is));
        if was.len() == step.result.len() && !allows(was) && !values.iter().take(256).any(allows) {
            let (was, is) = (was.clone(), step.result.to_vec());
            wrong = Some(WrongValue { before: *site, after: step.site, was, is });
        }
    });
    wrong
}

/// Addresses may move and types may change, so only plain cases count as a difference.
fn refines(was: &Lane, is: &Lane) -> bool {
    match (was, is) {
        (Lane::Poison, _) => true,
        (_, Lane::Poison) => false,
        (Lane::Bits { bits: old, unknown: free }, Lane::Bits { bits: new, unknown })
            if old.width() == new.width() =>
        {
            (&(&(old ^ new) | unknown) & &!free).is_zero()
        }
        _ => true,
    }
}
