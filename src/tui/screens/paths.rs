//! Paths as people type them.

use std::path::PathBuf;

use crate::model::names;
use crate::problem::Problem;

/// A typed path, made absolute so that messages say where a file really is. No shell expands `~` here.
pub fn typed_path(typed: &str) -> Result<PathBuf, Problem> {
    let path = names::pasted_path(typed).ok_or_else(|| Problem::new("No path was given.", "Type or paste one."))?;
    let in_home = path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    Ok(in_home.or_else(|| std::path::absolute(&path).ok()).unwrap_or(path))
}
