//! The targets that need no file, and the choice of one from a module's header.

use std::sync::{Arc, OnceLock};

use super::{Role, Space, Target, TargetError};
use crate::ir::{AddrSpace, DataLayout, NullBits};

macro_rules! descriptions {
    ($($name:literal),*) => {
        [$(($name, include_str!(concat!("../../targets/", $name, ".toml")))),*]
    };
}

const DESCRIPTIONS: [(&str, &str); 6] =
    descriptions!("x86_64", "i686", "ppc64", "amdgcn", "amdgcn-2017", "nvptx64");

static PARSED: [OnceLock<Arc<Target>>; DESCRIPTIONS.len()] = [const { OnceLock::new() }; _];

pub(super) fn names() -> String {
    Target::builtin_names().collect::<Vec<_>>().join(", ")
}

impl Target {
    /// The names that [`Target::builtin`] knows.
    pub fn builtin_names() -> impl Iterator<Item = &'static str> {
        DESCRIPTIONS.iter().map(|(name, _)| *name)
    }

    /// The built-in target with this name.
    pub fn builtin(name: &str) -> Result<Arc<Self>, TargetError> {
        let index = Self::builtin_names().position(|known| known == name);
        let index = index.ok_or_else(|| TargetError::Unknown(name.to_owned()))?;
        let parse = || Self::from_toml(DESCRIPTIONS[index].1).expect("built-in targets are tested");
        Ok(PARSED[index].get_or_init(|| Arc::new(parse())).clone())
    }
}

pub(super) fn detect(triple: Option<&str>, layout: &DataLayout) -> Arc<Target> {
    let name = match triple.and_then(|triple| triple.split('-').next()).unwrap_or("") {
        "x86_64" | "amd64" => "x86_64",
        "i386" | "i486" | "i586" | "i686" => "i686",
        "powerpc64" | "ppc64" => "ppc64",
        "nvptx64" => "nvptx64",
        "" | "amdgcn" if has_2017_numbering(layout) => "amdgcn-2017",
        "amdgcn" => "amdgcn",
        _ => "plain",
    };
    Target::builtin(name).unwrap_or_else(|_| Arc::new(plain(triple, layout)))
}

fn has_2017_numbering(layout: &DataLayout) -> bool {
    layout.as_str().starts_with("e-p:32:32-p1:64:64-p2:64:64-p3:32:32-p4:64:64-p5:32:32")
}

/// A target of which only the datalayout is known: ordinary memory in space 0.
fn plain(triple: Option<&str>, layout: &DataLayout) -> Target {
    let memory = Space {
        number: AddrSpace(0),
        role: Role::Flat,
        store: "memory".to_owned(),
        null: NullBits::Zero,
        aperture: None,
        object_at_zero: false,
        sign_extends: false,
    };
    Target {
        name: triple.unwrap_or("plain").to_owned(),
        triple: triple.map(str::to_owned),
        datalayout: layout.as_str().to_owned(),
        cpu: None,
        gpu: None,
        literal_null_is_target_null: false,
        spaces: vec![memory],
    }
}
