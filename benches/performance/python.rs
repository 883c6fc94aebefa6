//! Rivals that are written in Python.

use std::path::{Path, PathBuf};
use std::process::Command;

use crate::command::{Run, SCRATCH};

/// Runs a script of `benches/script` in an environment of the benchmark's own, into which `packages` are installed.
pub fn script(name: &str, packages: &[&str]) -> Command {
    let python = interpreter();
    Run::of(Command::new(&python).args(["-m", "pip", "install", "--quiet"]).args(packages));
    let mut command = Command::new(python);
    command.arg(Path::new(env!("CARGO_MANIFEST_DIR")).join("benches/script").join(name));
    command
}

fn interpreter() -> PathBuf {
    let folder = Path::new(SCRATCH).join("python");
    let (system, own) = if cfg!(windows) { ("python", "Scripts/python.exe") } else { ("python3", "bin/python") };
    if !folder.join(own).exists() {
        Run::of(Command::new(system).args(["-m", "venv"]).arg(&folder));
    }
    folder.join(own)
}
