//! Follows the tutorials in `docs/` as they are written.
//!
//! A code block after "Save this as `NAME`:" becomes that file. Each line of an `sh` block is run,
//! and must end with the status that its comment gives, or with 0.

use std::{env, fs, path::Path, process::Command};

use crate::llvms::has_llvm;

fn follow(page: &str) {
    let docs = Path::new(env!("CARGO_MANIFEST_DIR")).join("../../docs");
    let page = fs::read_to_string(docs.join(page)).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let binaries = Path::new(env!("CARGO_BIN_EXE_miscomp")).parent().unwrap();
    let path = format!("{}:{}", binaries.display(), env::var("PATH").unwrap());
    let parts: Vec<&str> = page.split("```").collect();
    let mut findings = 0;
    for pair in parts.chunks_exact(2) {
        let (language, code) = pair[1].split_once('\n').unwrap();
        if let Some((_, name)) = pair[0].replace('\n', " ").rsplit_once("Save this as `") {
            fs::write(folder.path().join(name.split('`').next().unwrap()), code).unwrap();
        } else if language == "sh" {
            for line in code.lines() {
                let status =
                    line.split_once("# exits with ").map_or(0, |(_, n)| n.parse().unwrap());
                let mut shell = Command::new("sh");
                let shell = shell.args(["-c", line]).current_dir(&folder).env("PATH", &path);
                let output = shell.output().unwrap();
                let printed = [output.stdout, output.stderr].concat();
                let printed = String::from_utf8_lossy(&printed);
                assert_eq!(output.status.code(), Some(status), "{line}\n{printed}");
                findings += status;
            }
        }
    }
    assert!(findings > 0, "the tutorial shows no finding");
}

#[test]
fn plugin() {
    if has_llvm("22") {
        follow("tutorial-plugin.md");
    }
}

#[test]
fn command() {
    follow("tutorial-command.md");
}
