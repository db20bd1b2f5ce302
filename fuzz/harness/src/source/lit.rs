//! What the `RUN:` lines of a lit test say. They are read and never executed.

use std::path::Path;

/// What one `RUN:` line asks of `opt`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct RunLine {
    pub triple: Option<String>,
    pub cpu: Option<String>,
    pub datalayout: Option<String>,
    /// The value of `-passes`.
    pub pipeline: Option<String>,
    /// Flags that may name passes in the old syntax, spelled as `-passes` would.
    pub flags: Vec<String>,
}

/// Old flags that begin so are options, or passes that only print or check.
const NOT_TRANSFORMS: [&str; 9] =
    ["disable-", "enable-", "verify", "debug", "print", "dot-", "view-", "stats", "opaque-"];

/// The lines that run `opt` or `llc` and expect it to succeed.
pub fn run_lines(text: &str) -> Vec<RunLine> {
    if !text.contains("RUN:") {
        return Vec::new();
    }
    let mut commands = Vec::new();
    let mut pending = String::new();
    for comment in text.lines().filter_map(|line| line.trim_start().strip_prefix(';')) {
        if comment.trim() == "END." {
            break;
        }
        let Some((_, command)) = comment.split_once("RUN:") else { continue };
        match command.trim_end().strip_suffix('\\') {
            Some(start) => pending.push_str(start),
            None => commands.push(std::mem::take(&mut pending) + command),
        }
    }
    commands.iter().filter_map(|command| RunLine::parse(&shlex::split(command)?)).collect()
}

impl RunLine {
    fn parse(words: &[String]) -> Option<Self> {
        let start = words.iter().position(|word| matches!(tool(word), "opt" | "llc"))?;
        if words[..start].iter().any(|word| word == "not") {
            return None;
        }
        let mut line = Self::default();
        let mut words = words[start..].iter().take_while(|word| !word.starts_with(['|', '&', ';']));
        let is_opt = tool(words.next()?) == "opt";
        let mut architecture = None;
        while let Some(word) = words.next() {
            let Some(flag) = word.strip_prefix('-') else { continue };
            let flag = flag.trim_start_matches('-');
            let (name, value) = flag.split_once('=').map_or((flag, None), |(n, v)| (n, Some(v)));
            let slot = match name {
                "mtriple" => &mut line.triple,
                "march" => &mut architecture,
                "mcpu" => &mut line.cpu,
                "data-layout" => &mut line.datalayout,
                "passes" | "p" => &mut line.pipeline,
                _ => {
                    line.flags.extend(old_pass(name).filter(|_| is_opt && value.is_none()));
                    continue;
                }
            };
            let value = value.or_else(|| words.next().map(String::as_str));
            *slot = value.filter(|value| !value.is_empty()).map(str::to_owned);
        }
        let spelled = |name: String| name.replace("x86-64", "x86_64");
        line.triple = line.triple.or(architecture.map(spelled));
        Some(line)
    }

    /// The pipeline that the line runs. `accepts` tells which pipelines the subject knows, and so
    /// which old flags are passes rather than options or analyses.
    pub fn passes(&self, accepts: impl Fn(&str) -> bool) -> Option<String> {
        if self.pipeline.is_some() {
            return self.pipeline.clone();
        }
        let passes: Vec<_> = self.flags.iter().filter(|flag| accepts(flag)).cloned().collect();
        if passes.len() < 2 {
            return passes.into_iter().next();
        }
        // The first pass decides what a pipeline runs over, unless it is wrapped.
        let lifted = |pass: &String| {
            if pass.starts_with("loop-mssa(") { format!("function({pass})") } else { pass.clone() }
        };
        let list = passes.iter().map(lifted).collect::<Vec<_>>().join(",");
        let wrapped = [list.clone(), format!("function({list})"), format!("module({list})")];
        wrapped.into_iter().find(|pipeline| accepts(pipeline))
    }
}

/// `opt`, from `opt`, `%opt`, `opt-22` or `/usr/bin/opt`.
fn tool(word: &str) -> &str {
    let name = Path::new(word).file_name().and_then(|name| name.to_str()).unwrap_or(word);
    name.trim_start_matches('%').trim_end_matches(|c: char| c.is_ascii_digit() || c == '-')
}

fn old_pass(flag: &str) -> Option<String> {
    Some(match flag {
        "O0" | "O1" | "O2" | "O3" | "Os" | "Oz" => format!("default<{flag}>"),
        "licm" | "lnicm" | "simple-loop-unswitch" => format!("loop-mssa({flag})"),
        "early-cse-memssa" => "early-cse<memssa>".to_owned(),
        "functionattrs" => "function-attrs".to_owned(),
        _ if flag.len() < 2 || NOT_TRANSFORMS.iter().any(|start| flag.starts_with(start)) => {
            return None;
        }
        _ => flag.to_owned(),
    })
}
