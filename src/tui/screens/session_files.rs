//! Finding, renaming, copying and deleting session files.

use std::path::PathBuf;

use super::paths::typed_path;
use crate::background::blocking;
use crate::problem::Problem;
use crate::session::{self, EXTENSION, Session, SessionError, library};
use crate::tui::kit::{Field, Menu, Outcome, Prompt, Ui};

pub async fn ask_for_path(ui: &Ui) -> Outcome<PathBuf> {
    let prompt = Prompt::new("Open a session", "The path of a .dvdelta file:", Field::default());
    ui.prompt(prompt, async |typed| {
        let path = typed_path(&typed)?;
        let find = move || if path.is_file() { Ok(path) } else { Err(SessionError::Missing(path)) };
        ui.wait_blocking("Looking for the file", find).await
    })
    .await
}

pub async fn rename(ui: &Ui, path: PathBuf) -> Outcome {
    let field = Field::suggesting(library::name_of(&path));
    let prompt = Prompt::new("Rename", "The session's new name, which is also its file's:", field);
    let name = ui.prompt(prompt, async |typed| Ok(typed)).await?;
    if name.is_empty() {
        return Ok(());
    }
    let home = ui.home();
    change_files(ui, "Renaming", move || library::rename(&home, &path, &name).map(|_| "Renamed.".into())).await
}

pub async fn save_copy(ui: &Ui, path: PathBuf) -> Outcome {
    let name = format!("{} copy.{EXTENSION}", library::name_of(&path));
    let intro = "The copy holds every finished fetch, with the customer's data, and no credential. Save it as:";
    let prompt = Prompt::new("Save a copy", intro, Field::suggesting(&name));
    let check = async |typed: String| {
        let name = name.clone();
        ui.wait_blocking("Looking at the folder", move || vacant_target(&typed, &name)).await
    };
    let target = ui.prompt(prompt, check).await?;
    let copy =
        move || Session::open(&path)?.save_copy(&target).map(|()| format!("Saved a copy as {}.", target.display()));
    change_files(ui, "Saving a copy", copy).await
}

fn vacant_target(typed: &str, name: &str) -> Result<PathBuf, Problem> {
    let mut target = typed_path(typed)?;
    if target.is_dir() {
        target.push(name);
    } else if target.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case(EXTENSION)) {
        target.add_extension(EXTENSION);
    }
    if Session::is_vacant(&target) { Ok(target) } else { Err(SessionError::Exists(target).into()) }
}

pub async fn delete(ui: &Ui, path: PathBuf) -> Outcome {
    let intro = format!("This deletes {} with all its history, for good.", path.display());
    ui.choose(Menu::confirming("Delete this session?", intro, "Keep it", "Delete it")).await?;
    change_files(ui, "Deleting", move || library::delete(&path).map(|()| "Deleted.".into())).await
}

/// The screen stays usable meanwhile. `change` returns what to tell the user.
async fn change_files(
    ui: &Ui,
    doing: &str,
    change: impl FnOnce() -> session::Result<String> + Send + 'static,
) -> Outcome {
    ui.toast(format!("{doing}…"));
    let outcome = ui.write(blocking(change)).await;
    ui.toast(outcome.as_deref().unwrap_or_default());
    Ok(outcome.map(drop)?)
}
