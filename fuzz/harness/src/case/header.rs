//! The comments at the top of a case file: one `; key: JSON` a line, up to the first blank one.

use std::{fmt, sync::Arc};

use miscomp_core::{
    Release,
    target::{SpaceMap, Target},
};
use miscomp_interp::{Input, Witness};
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::Kind;

/// The version of the format that is written. Every earlier one is read.
pub const VERSION: u64 = 1;
const VERSION_KEY: &str = "miscomp-case";

/// What a case says about its module.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub struct Header {
    /// `None` in a case that records no failure.
    pub kind: Option<Kind>,
    pub subject: String,
    pub passes: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub llvm_args: Vec<String>,
    /// The releases of LLVM that are expected to fail.
    pub fails: Vec<Release>,
    /// The releases that cannot run the case, or whose output cannot be decided.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub skip: Vec<Release>,
    #[serde(default)]
    pub rules: Release,
    /// Absent where the module's own triple and datalayout choose the target.
    pub target: Option<Arc<Target>>,
    pub cpu: Option<String>,
    pub space_map: Option<SpaceMap>,
    /// Whether the fault lies in initializers, and not in a function.
    #[serde(default)]
    pub initializers: bool,
    pub function: Option<String>,
    /// The input that is tried first.
    pub input: Option<Input>,
    /// Where a crash happened.
    pub site: Option<String>,
    /// What the subject or the verifier said.
    pub message: Option<String>,
    /// Its fields are keys of the header, and it shares `function` and `input`.
    #[serde(skip)]
    pub witness: Option<Witness>,
}

/// Why a header was refused.
#[derive(Debug, thiserror::Error)]
pub enum HeaderError {
    #[error("the case has format {0}, and this miscomp reads formats up to {VERSION}; upgrade it")]
    Newer(u64),
    #[error("damaged case: line {0} is not `; key: JSON`")]
    Line(usize),
    #[error("damaged case: line {0} repeats a key")]
    Repeated(usize),
    #[error("damaged case: {0}")]
    Field(#[from] serde_json::Error),
}

impl Header {
    /// The header among the leading comments of `text`; `None` if it is no case file.
    pub fn parse(text: &str) -> Result<Option<Self>, HeaderError> {
        let lines = text.lines().map(str::trim).zip(1..).filter(|(line, _)| !line.is_empty());
        let comments =
            lines.map_while(|(line, number)| Some((line.strip_prefix(';')?.trim(), number)));
        let block = comments.skip_while(|(line, _)| !line.starts_with(VERSION_KEY));
        let mut fields = Map::new();
        for (line, number) in block.take_while(|(line, _)| !line.is_empty()) {
            let field = line.split_once(':').and_then(|(key, value)| {
                Some((key.trim_end(), serde_json::from_str::<Value>(value).ok()?))
            });
            let (key, value) = field.ok_or(HeaderError::Line(number))?;
            match (fields.is_empty(), value.as_u64()) {
                (true, Some(version)) if version > VERSION => {
                    return Err(HeaderError::Newer(version));
                }
                (true, None | Some(0)) => return Err(HeaderError::Line(number)),
                _ => {}
            }
            if fields.insert(key.to_owned(), value).is_some() {
                return Err(HeaderError::Repeated(number));
            }
        }
        if fields.is_empty() {
            return Ok(None);
        }
        let fields = Value::Object(fields);
        let mut header = Self::deserialize(&fields)?;
        if header.kind == Some(Kind::Miscompile) {
            header.witness = Some(Witness::deserialize(&fields)?);
        }
        Ok(Some(header))
    }

    /// `text`, a case file, with other releases expected to fail and nothing else changed.
    pub fn with_fails(text: &str, fails: &[Release]) -> String {
        let is_fails = |line: &str| {
            let key = line.trim_start_matches([';', ' ', '\t']).split(':').next();
            key.is_some_and(|key| key.trim_end() == "fails")
        };
        let old = text.lines().find(|line| is_fails(line)).expect("a header has `fails`");
        text.replacen(old, &format!("; fails: {}", serde_json::json!(fails)), 1)
    }
}

impl fmt::Display for Header {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let object = |value| match value {
            Ok(Value::Object(fields)) => fields,
            _ => Map::new(),
        };
        let mut fields = object(serde_json::to_value(self));
        fields.extend(object(serde_json::to_value(&self.witness)));
        writeln!(f, "; {VERSION_KEY}: {VERSION}")?;
        for (key, value) in fields {
            if !value.is_null() && value != false {
                writeln!(f, "; {key}: {value}")?;
            }
        }
        Ok(())
    }
}
