//! One subject under the many pipelines that files name.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock, PoisonError},
};

use crate::{
    Result,
    subject::{Kind, Spec, Subject},
};

type Opened = Result<Arc<dyn Subject>, String>;

/// The subject that the user named, and its variants with the passes of each file.
pub struct Pipelines {
    pub base: Arc<dyn Subject>,
    /// Whether `base` already does all that it will, whatever the files say.
    pub fixed: bool,
    opened: Mutex<HashMap<String, Arc<OnceLock<Opened>>>>,
}

impl Pipelines {
    /// Opens the subject. Without `passes`, files bring their own.
    pub fn open(spec: &Spec, passes: Option<&str>) -> Result<Self> {
        let ignores_passes =
            matches!(&spec.kind, Kind::Command(command) if !command.contains("{passes}"));
        let base = spec.open(passes.unwrap_or(""), None)?;
        Ok(Self { base, fixed: passes.is_some() || ignores_passes, opened: Mutex::default() })
    }

    /// The subject for a file that names `passes`, or why it refuses them.
    pub fn with(&self, passes: &str) -> Opened {
        if self.fixed {
            return Ok(self.base.clone());
        }
        let slot = {
            let mut opened = self.opened.lock().unwrap_or_else(PoisonError::into_inner);
            opened.entry(passes.to_owned()).or_default().clone()
        };
        slot.get_or_init(|| self.base.with_passes(passes).map_err(|error| error.to_string()))
            .clone()
    }
}
