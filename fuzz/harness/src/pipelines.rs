//! One subject under the many pipelines that files name.

use std::{
    collections::HashMap,
    sync::{Arc, Mutex, OnceLock, PoisonError},
    time::Duration,
};

use miscomp_core::ir::Module;

use crate::{
    Result,
    subject::{Kind, Limits, Spec, Subject},
};

/// Far fewer than `default<O3>` gets through, even with assertions on.
const INSTRUCTIONS_A_SECOND: u64 = 1000;

type Opened = Result<Arc<dyn Subject>, String>;

/// The subject that the user named, and its variants with the passes of each file.
pub struct Pipelines {
    pub base: Arc<dyn Subject>,
    /// Whether `base` already does all that it will, whatever the files say.
    pub fixed: bool,
    /// The usual timeout, unless the user chose another.
    usual_timeout: Option<Duration>,
    opened: Mutex<HashMap<String, Arc<OnceLock<Opened>>>>,
}

impl Pipelines {
    /// Opens the subject. Without `passes`, files bring their own.
    pub fn open(spec: &Spec, passes: Option<&str>) -> Result<Self> {
        let ignores_passes =
            matches!(&spec.kind, Kind::Command(command) if !command.contains("{passes}"));
        let base = spec.open(passes.unwrap_or(""), None)?;
        let usual_timeout =
            Some(Limits::default().timeout).filter(|&usual| usual == spec.limits.timeout);
        Ok(Self {
            base,
            usual_timeout,
            fixed: passes.is_some() || ignores_passes,
            opened: Mutex::default(),
        })
    }

    /// `subject`, with time enough that a large module is not taken for a hang.
    pub fn with_time_for(&self, subject: Arc<dyn Subject>, module: &Module) -> Arc<dyn Subject> {
        let extra = Duration::from_secs(module.size() as u64 / INSTRUCTIONS_A_SECOND);
        let timeout = self.usual_timeout.filter(|_| !extra.is_zero());
        timeout.and_then(|usual| subject.with_timeout(usual + extra)).unwrap_or(subject)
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
