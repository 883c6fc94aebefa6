//! `events` and `export`, which need only the session file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::Outcome;
use super::arguments::Export;
use super::console::{self, Console, with_status_line};
use super::selected::Selected;
use crate::background::blocking;
use crate::export::{self, ExportProgress, Options, Source};
use crate::insight;
use crate::model::text;
use crate::session::{Session, SessionError};

pub fn events(paths: &[PathBuf], session: &Path) -> Outcome {
    let imported = insight::import_events(&Session::open(session)?, paths, &Default::default())?;
    console::print(&format!("{}\n", text::visible(&imported.in_words())))
}

pub async fn export(console: &Console, asked: Export) -> Outcome {
    let scope = asked.extent.scope();
    let selected = Selected::open(&asked.trackers, &scope)?;
    let query = selected.query(scope, &asked.filter)?.of_kinds(asked.extent.only.kinds());
    let options = Options { overwrite: asked.force, without_data: asked.without_data };
    let cancel = console.cancel().clone();
    let progress = Arc::new(ExportProgress::stopped_by(cancel.clone()));
    let writing = blocking({
        let progress = Arc::clone(&progress);
        let out = asked.out.clone();
        move || {
            let sources = Source::all_of(&query.timeline(&selected.session, None, &cancel)?);
            sources.first().ok_or(SessionError::NoTracker)?;
            export::to_file(&selected.session, &sources, &out, options, &progress)
        }
    });
    let exported = with_status_line(writing, || format!("exporting, {}", text::count(progress.rows(), "row"))).await?;
    console::say_exported(&exported, &asked.out);
    Ok(())
}
