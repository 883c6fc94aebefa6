//! Writing an export: to where, and whether to replace a file.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::paths::typed_path;
use crate::background::blocking;
use crate::export::{ExportError, ExportProgress, Exported, Format};
use crate::model::text;
use crate::problem::Problem;
use crate::tui::kit::{Field, Job, Menu, Outcome, Prompt, Ui};

/// Asks for a path, suggesting `file`, and has `write` write there, off the loop. Its flag allows replacing a file.
pub async fn to_file(
    ui: &Ui,
    file: String,
    write: impl Fn(&Path, bool, &ExportProgress) -> Result<Exported, ExportError> + Send + Sync + 'static,
) -> Outcome {
    let intro = format!(
        "The file to write: .xlsx, .csv, .jsonl, or .html for a report. Without a folder, it goes to {}",
        std::env::current_dir().unwrap_or_default().display()
    );
    let check = async |typed: String| {
        let file = file.clone();
        ui.wait_blocking("Looking at the folder", move || target(&typed, &file)).await
    };
    let path = ui.prompt(Prompt::new("Export", intro, Field::suggesting(&file)), check).await?;
    let write = Arc::new(write);
    for overwrite in [false, true] {
        let job = Job::new("Exporting");
        let progress = Arc::new(ExportProgress::stopped_by(job.cancel.clone()));
        let shown = Arc::clone(&progress);
        let job = job.showing(move || Vec::from_iter((shown.rows() > 0).then(|| text::count(shown.rows(), "row"))));
        let write = Arc::clone(&write);
        let out = path.clone();
        match ui.hold(job, ui.write(blocking(move || write(&out, overwrite, &progress)))).await {
            Ok(exported) => ui.toast(format!("Wrote {}. {}", path.display(), exported.notices.join(" "))),
            Err(ExportError::Cancelled) => ui.toast("Cancelled. No file was written."),
            Err(ExportError::Exists(_)) if !overwrite => {
                let intro = format!("{} already exists.", path.display());
                ui.choose(Menu::confirming("Replace the file?", intro, "Keep it", "Replace it")).await?;
                continue;
            }
            Err(error) => return Err(error.into()),
        }
        break;
    }
    Ok(())
}

fn target(typed: &str, file: &str) -> Result<PathBuf, Problem> {
    let mut path = typed_path(typed)?;
    if path.is_dir() {
        path.push(file);
    } else if path.extension().is_none() {
        path.set_extension(Path::new(file).extension().unwrap_or_default());
    }
    Format::from_path(&path)?;
    Ok(path)
}
