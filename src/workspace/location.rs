//! Places where a session that is being written to is not safe.

use std::path::{Component, Path, PathBuf, Prefix};

const INSTEAD: &str = "Keep it on a local disk while you fetch, and save a copy here afterwards.";

/// What to tell a user who is about to write to the session at `path`. It may wait for a network.
pub fn caution(path: &Path) -> Option<String> {
    // This also gives the share behind a drive letter.
    let path = path.canonicalize().ok()?;
    let roots = ["OneDrive", "OneDriveCommercial", "OneDriveConsumer"].map(std::env::var_os);
    let mut roots = roots.into_iter().flatten().filter_map(|root| PathBuf::from(root).canonicalize().ok());
    if matches!(path.components().next(), Some(Component::Prefix(it)) if matches!(it.kind(), Prefix::UNC(..) | Prefix::VerbatimUNC(..)))
    {
        Some(format!(
            "This session lies on a network share, where a second computer that opens it can damage it. {INSTEAD}"
        ))
    } else if roots.any(|root| path.starts_with(root)) {
        Some(format!("This session lies in OneDrive, which may lock it or upload it half written. {INSTEAD}"))
    } else {
        None
    }
}
