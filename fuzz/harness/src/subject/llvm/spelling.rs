//! Rewrites a pipeline so that a release takes it, and so that no misuse of a pass looks like a bug.

use miscomp_core::{
    Release,
    analysis::{Cfg, Dominators},
    ir::{Body, EntitySet, InstKind},
};

use super::syntax::{Pass, Passes};

/// The old and new names of the passes that were renamed, all in LLVM 19.
const RENAMED: [(&str, &str); 4] = [
    ("flattencfg", "flatten-cfg"),
    ("loweratomic", "lower-atomic"),
    ("lowerinvoke", "lower-invoke"),
    ("lowerswitch", "lower-switch"),
];

/// Parameters that spell out what a pass always did before the release that brought them.
const IMPLIED: [(&str, &str, Release); 3] = [
    ("instcombine", "no-verify-fixpoint", Release(18)),
    ("licm", "allowspeculation", Release(15)),
    ("sroa", "modify-cfg", Release(16)),
];

/// Loop passes that abort unless their adaptor keeps MemorySSA.
const NEED_MEMORY_SSA: [&str; 2] = ["licm", "lnicm"];

/// Passes that crash unless `require<profile-summary>` ran before them.
pub(super) const NEED_PROFILE_SUMMARY: [&str; 2] = ["codegenprepare", "select-optimize"];

/// Passes that take plain control flow for granted, with what their back end runs to get it.
const NEED_PLAIN_FLOW: [(&str, &[&str]); 2] = [
    ("fix-irreducible", &["lower-invoke", "lower-switch"]),
    ("structurizecfg", &["lower-invoke", "lower-switch", "fix-irreducible", "unify-loop-exits"]),
];

/// Passes of the code generator that crash without a target machine.
const NEED_MACHINE: [&str; 15] = [
    "atomic-expand",
    "codegenprepare",
    "complex-deinterleaving",
    "dwarf-eh-prepare",
    "expand-fp",
    "expand-ir-insts",
    "expand-large-div-rem",
    "expand-large-fp-convert",
    "expand-memcmp",
    "indirectbr-expand",
    "interleaved-access",
    "interleaved-load-combine",
    "safe-stack",
    "select-optimize",
    "typepromotion",
];

/// How the names of a back end's passes start, and how its triples do. The legacy pass manager runs
/// them for any target, where they crash.
const BACK_ENDS: [(&str, &str); 6] = [
    ("aarch64-", "aarch64"),
    ("amdgpu-", "amdgcn"),
    ("generic-to-nvvm", "nvptx"),
    ("nvptx-", "nvptx"),
    ("riscv-", "riscv"),
    ("x86-", "x86"),
];

/// Why running the passes for this triple would be misuse.
pub(super) fn misfit(passes: &Passes, is_legacy: bool, triple: Option<&str>) -> Option<String> {
    if triple.is_none() && passes.mentions(&NEED_MACHINE) {
        return Some("the passes need a target triple".to_owned());
    }
    let (_, needed) = BACK_ENDS.iter().filter(|_| is_legacy).find(|(prefix, needed)| {
        passes.0.iter().any(|pass| pass.name.starts_with(prefix))
            && !triple.is_some_and(|triple| triple.starts_with(needed))
    })?;
    Some(format!("the passes are for `{needed}` targets only"))
}

/// Whether a function has no `switch`, no `invoke` and no irreducible loop.
pub(super) fn has_plain_flow(body: &Body) -> bool {
    let mut kinds = body.placed().map(|(_, inst)| &body[inst].kind);
    if kinds.any(|kind| matches!(kind, InstKind::Switch { .. } | InstKind::Invoke { .. })) {
        return false;
    }
    let (cfg, mut seen) = (Cfg::new(body), EntitySet::new());
    let dominators = Dominators::new(&cfg);
    cfg.rpo().iter().all(|&block| {
        seen.insert(block);
        cfg.succs(block).iter().all(|&to| !seen.contains(to) || dominators.dominates(to, block))
    })
}

/// The passes for a module without plain flow, if they must be other ones.
pub(super) fn with_lowering(passes: &Passes, release: Release) -> Option<Passes> {
    let lower = |pass: &Pass| {
        let mut pass = pass.clone();
        let nested = pass.nested.as_ref().and_then(|nested| with_lowering(nested, release));
        pass.nested = nested.or(pass.nested);
        let needs = NEED_PLAIN_FLOW.iter().filter(|(name, _)| *name == pass.name);
        let mut lowering: Vec<Pass> = needs.flat_map(|it| it.1).map(|it| Pass::parse(it)).collect();
        lowering.iter_mut().for_each(|pass| respell(pass, release));
        lowering.into_iter().chain([pass])
    };
    let is_needed = passes.mentions(&NEED_PLAIN_FLOW.map(|(name, _)| name));
    is_needed.then(|| Passes(passes.0.iter().flat_map(lower).collect()))
}

pub(super) fn adapt(passes: &mut Passes, release: Release) {
    adapt_within(passes, release, false);
}

fn adapt_within(passes: &mut Passes, release: Release, in_loop: bool) {
    for pass in &mut passes.0 {
        if let Some(nested) = &mut pass.nested {
            if pass.name == "loop" && nested.mentions(&NEED_MEMORY_SSA) {
                pass.name = "loop-mssa".to_owned();
            }
            adapt_within(nested, release, in_loop || pass.name.starts_with("loop"));
        } else {
            respell(pass, release);
            if !in_loop && NEED_MEMORY_SSA.contains(&&*pass.name) {
                *pass = Passes(vec![std::mem::take(pass)]).inside("loop-mssa");
            }
        }
    }
}

fn respell(pass: &mut Pass, release: Release) {
    if let Some(&(old, new)) = RENAMED.iter().find(|(old, new)| [*old, *new].contains(&&*pass.name))
    {
        pass.name = if release < Release(19) { old } else { new }.to_owned();
    }
    // Not reaching a fixpoint in one round is a missed optimization, which `opt` makes an abort.
    let has_choice = pass.params.iter().any(|param| param.ends_with("verify-fixpoint"));
    if pass.name == "instcombine" && !has_choice {
        pass.params.push("no-verify-fixpoint".to_owned());
    }
    for (name, implied, since) in IMPLIED {
        pass.params.retain(|param| !(pass.name == name && param == implied && release < since));
    }
}
