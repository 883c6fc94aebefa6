//! The diagnostic log. What is written to it is chosen where it is written: names, numbers and codes, and never a
//! secret, a query or a row's value.

use std::fs::File;
use std::path::PathBuf;

use tracing::Level;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::prelude::*;

use crate::model::names;
use crate::problem::Problem;

pub fn start(asked: Option<PathBuf>) -> Result<(), Problem> {
    let Some(path) = asked.or_else(|| names::pasted_path(&std::env::var("DVDELTA_LOG").ok()?)) else { return Ok(()) };
    // A slip of the hand must not write into a session.
    if path.extension().is_some_and(|extension| extension.eq_ignore_ascii_case(crate::session::EXTENSION)) {
        return Err(Problem::usage(
            format!("{} is named like a session.", path.display()),
            "Give the log another name.",
        ));
    }
    let file = File::options().create(true).append(true).open(&path).map_err(|error| {
        Problem::new(
            format!("Cannot write the log {}: {error}.", path.display()),
            "Name a file in a folder that exists.",
        )
    })?;
    // The libraries' own events quote URLs and headers.
    let only_ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), Level::INFO);
    tracing_subscriber::fmt().with_writer(file).finish().with(only_ours).init();
    tracing::info!(version = env!("CARGO_PKG_VERSION"), os = std::env::consts::OS, "started");
    Ok(())
}
