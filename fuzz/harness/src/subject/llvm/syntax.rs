//! The shape of a pipeline in `opt`'s syntax. What the names mean is left to LLVM.

use std::fmt;

/// Pipelines nest four deep in practice.
const MAX_DEPTH: usize = 32;

/// A list of passes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Passes(pub Vec<Pass>);

/// `name<param;param>(nested)`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(super) struct Pass {
    pub name: String,
    pub params: Vec<String>,
    pub nested: Option<Passes>,
}

impl Passes {
    /// `None` if the parentheses do not match. Like LLVM, it splits at every `,`, `(` and `)`.
    pub fn parse(mut text: &str) -> Option<Self> {
        let passes = Self::parse_list(&mut text, 0)?;
        text.is_empty().then_some(passes)
    }

    fn parse_list(text: &mut &str, depth: usize) -> Option<Self> {
        let mut passes = Vec::new();
        loop {
            let (word, rest) = text.split_at(text.find([',', '(', ')']).unwrap_or(text.len()));
            let mut pass = Pass::parse(word.trim());
            *text = rest;
            if let Some(inside) = rest.strip_prefix('(').filter(|_| depth < MAX_DEPTH) {
                *text = inside;
                pass.nested = Some(Self::parse_list(text, depth + 1)?);
                *text = text.strip_prefix(')')?.trim_start();
            }
            passes.push(pass);
            match text.strip_prefix(',') {
                Some(rest) => *text = rest,
                None => return Some(Self(passes)),
            }
        }
    }

    /// Each pass by itself, inside the adaptors that it has here.
    pub fn leaves(&self) -> Vec<Pass> {
        let of = |pass: &Pass| match &pass.nested {
            None => vec![pass.clone()],
            Some(nested) => {
                let wrap = |leaf| Self(vec![leaf]).inside(&pass.name);
                let is_adaptor = ["function", "cgscc", "loop", "loop-mssa"].contains(&&*pass.name);
                let leaves = nested.leaves().into_iter();
                leaves.map(|leaf| if is_adaptor { wrap(leaf) } else { leaf }).collect()
            }
        };
        self.0.iter().flat_map(of).collect()
    }

    /// Whether some pass, at any depth, has one of the names.
    pub fn mentions(&self, names: &[&str]) -> bool {
        self.0.iter().any(|pass| {
            names.contains(&&*pass.name) || pass.nested.iter().any(|nested| nested.mentions(names))
        })
    }

    /// `adaptor(self)`.
    pub fn inside(self, adaptor: &str) -> Pass {
        Pass { name: adaptor.to_owned(), params: Vec::new(), nested: Some(self) }
    }
}

impl Pass {
    pub fn parse(word: &str) -> Self {
        let parts = word.strip_suffix('>').and_then(|word| word.split_once('<'));
        let (name, params) = parts.unwrap_or((word, ""));
        let params = params.split(';').filter(|param| !param.is_empty()).map(str::to_owned);
        Self { name: name.to_owned(), params: params.collect(), nested: None }
    }
}

impl fmt::Display for Passes {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0.iter().map(Pass::to_string).collect::<Vec<_>>().join(","))
    }
}

impl fmt::Display for Pass {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.name)?;
        if !self.params.is_empty() {
            write!(f, "<{}>", self.params.join(";"))?;
        }
        self.nested.iter().try_for_each(|nested| write!(f, "({nested})"))
    }
}
