//! Joining folders of cases.

use std::{
    collections::BTreeMap,
    path::{Path, PathBuf},
};

use miscomp_core::{Release, text};
use rayon::prelude::*;

use crate::{Error, Finding, Result, case::Case, source::files, store, triage};

/// What was done to a folder of cases.
#[derive(Default)]
pub struct Stocked {
    pub added: Vec<PathBuf>,
    pub duplicates: usize,
    /// The files that could not be read. The others were still added.
    pub errors: Vec<Error>,
}

/// Copies into `folder` one case for each bug under `paths` that it lacks. Nothing is removed.
pub fn merge(paths: &[PathBuf], folder: &Path) -> Result<Stocked> {
    let mut merged = Stocked::default();
    let mut cases =
        read_all(&[folder.to_owned()][..usize::from(folder.exists())], None, &mut merged.errors);
    let existing = cases.len();
    cases.extend(read_all(paths, Some(folder), &mut merged.errors));
    std::fs::create_dir_all(folder).map_err(Error::io(folder))?;
    for group in same_bugs(&cases) {
        if group.iter().any(|&index| index < existing) {
            merged.duplicates += group.iter().filter(|&&index| index >= existing).count();
            continue;
        }
        merged.duplicates += group.len() - 1;
        let members = group.iter().map(|&index| &cases[index]);
        let Some(smallest) =
            members.min_by_key(|case| (case.loaded.module.size(), &case.source.text))
        else {
            continue;
        };
        let stem = smallest.source.path.file_stem().unwrap_or_default().to_string_lossy();
        merged.added.push(store::add(folder, &stem, &smallest.source.text)?.path);
    }
    merged.added.sort();
    Ok(merged)
}

/// The cases under `paths` that can be read.
pub fn read_all(paths: &[PathBuf], except: Option<&Path>, errors: &mut Vec<Error>) -> Vec<Case> {
    let cases: Vec<_> =
        files::expand(paths, except).into_par_iter().map(|path| Case::read(&path?)).collect();
    cases.into_iter().filter_map(|case| case.map_err(|error| errors.push(error)).ok()).collect()
}

/// Partitions cases. Two that expect different things are distinct, even for one bug, and so are two
/// that record no finding and differ at all.
pub fn same_bugs(cases: &[Case]) -> Vec<Vec<usize>> {
    let findings: Vec<Option<Finding>> = cases.par_iter().map(Case::finding).collect();
    let mut alike = BTreeMap::<_, Vec<_>>::new();
    for (index, (case, finding)) in cases.iter().zip(findings).enumerate() {
        let header = &case.header;
        let whole = finding
            .is_none()
            .then(|| format!("{header}{}", text::print(&case.loaded.module, Release::NEWEST)));
        alike.entry((&header.fails, &header.llvm_args, whole)).or_default().push((index, finding));
    }
    let partition = |members: Vec<(usize, Option<Finding>)>| {
        let (indices, findings): (Vec<_>, Vec<_>) = members.into_iter().unzip();
        match findings.into_iter().collect() {
            None => vec![indices],
            Some(findings) => {
                let groups = triage::group(findings).into_iter();
                groups
                    .map(|group| group.into_iter().map(|member| indices[member]).collect())
                    .collect()
            }
        }
    };
    alike.into_values().flat_map(partition).collect()
}
