//! Reports as JSON. `docs/json.md` defines the format.

use serde_json::{Value, json};

use crate::{Evidence, Group, Report, Status, corpus::Checked};

/// The version of the format. Fields may be added without raising it.
pub const SCHEMA: u32 = 1;

/// The object for `fuzz`, `check`, `compare` and `reduce`.
pub fn report(report: &Report) -> Value {
    let listed = |statuses: &[Status]| -> Value {
        report.groups.iter().filter(|group| statuses.contains(&group.status)).map(finding).collect()
    };
    let tally = &report.tally;
    json!({
        "schema": SCHEMA,
        "verdict": report.verdict(),
        "programs": tally.programs,
        "changed": tally.changed,
        "conclusive": tally.conclusive,
        "decided": tally.decided,
        "instructions": tally.instructions,
        "inconclusive": tally.inconclusive,
        "findings": listed(&[Status::New, Status::Tolerated]),
        "known": listed(&[Status::Known]),
        "baseline": listed(&[Status::InBaseline]),
        "notes": report.notes,
        "errors": report.errors,
        "title": report.title,
        "seed": report.seed,
        "seconds": report.elapsed.as_secs_f64(),
        "interrupted": report.interrupted,
    })
}

/// The object for `corpus check`.
pub fn corpus(checked: &Checked) -> Value {
    let mut object = report(&checked.report);
    object["verdict"] = json!(checked.verdict());
    object["cases"] = json!(checked.cases);
    object
}

fn finding(group: &Group) -> Value {
    let finding = &group.finding;
    let witness = match &finding.evidence {
        Evidence::Diverges(witness) => json!(witness),
        Evidence::Crash(crash) => json!({ "site": crash.site, "message": crash.message }),
        Evidence::Hang => json!({}),
        Evidence::InvalidIr { message, .. } => json!({ "message": message }),
    };
    json!({
        "kind": finding.kind(),
        "pass": finding.pass,
        "tolerated": finding.is_tolerated(),
        "witness": witness,
        "path": group.path.as_ref().map(|path| path.to_string_lossy()),
        "name": group.name,
        "function": finding.function,
        "target": finding.target.name,
        "instructions": finding.before.size(),
        "count": group.count,
        "origins": group.origins,
    })
}
