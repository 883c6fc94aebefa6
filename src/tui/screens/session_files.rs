//! Opening, renaming, copying and deleting session files.

use std::path::PathBuf;

use crate::background::blocking;
use crate::model::names;
use crate::problem::Problem;
use crate::session::{self, EXTENSION, Session, library};
use crate::tui::app::App;
use crate::tui::errands::Work;
use crate::tui::explorer::Opened;
use crate::tui::overlay::{Choice, Menu, Prompt};
use crate::tui::widgets::Field;

/// A typed path, made absolute so that messages say where a file really is. No shell expands `~` here.
pub fn typed_path(typed: &str) -> Result<PathBuf, Problem> {
    let path = names::pasted_path(typed).ok_or_else(|| Problem::new("No path was given.", "Type or paste one."))?;
    let in_home = path.strip_prefix("~").ok().and_then(|rest| Some(std::env::home_dir()?.join(rest)));
    Ok(in_home.or_else(|| std::path::absolute(&path).ok()).unwrap_or(path))
}

impl App {
    pub fn open_session(&mut self, path: PathBuf) {
        let home = self.edges.connector.home().clone();
        let open = blocking(move || Opened::read(&home, Session::open(&path)?));
        self.begin(Work::holding("Opening the session"), open, |app, opened| match app.checked(opened) {
            Some(opened) => app.show_session(opened, None),
            None => app.reload_home(),
        });
    }

    pub(super) fn ask_for_session_path(&mut self) {
        self.open(Prompt::new("Open a session", "The path of a .dvdelta file:", Field::default(), |app, typed| {
            let path = typed_path(typed)?;
            if !path.is_file() {
                return Err(session::SessionError::Missing(path).into());
            }
            app.open_session(path);
            Ok(())
        }));
    }

    pub(super) fn ask_for_new_name(&mut self, path: PathBuf) {
        let field = Field::suggesting(library::name_of(&path));
        self.open(Prompt::new(
            "Rename",
            "The session's new name, which is also its file's:",
            field,
            move |app, typed| {
                let (home, path, name) = (app.edges.connector.home().clone(), path.clone(), typed.to_owned());
                if !name.is_empty() {
                    app.change_files("Renaming", move || {
                        library::rename(&home, &path, &name).map(|_| "Renamed.".into())
                    });
                }
                Ok(())
            },
        ));
    }

    pub(in crate::tui) fn ask_where_to_copy(&mut self, path: PathBuf) {
        let name = format!("{} copy.{EXTENSION}", library::name_of(&path));
        let intro = "The copy holds every finished fetch, with the customer's data, and no credential. Save it as:";
        self.open(Prompt::new("Save a copy", intro, Field::suggesting(name.clone()), move |app, typed| {
            let mut target = typed_path(typed)?;
            if target.is_dir() {
                target.push(&name);
            } else if target.extension().is_none_or(|extension| !extension.eq_ignore_ascii_case(EXTENSION)) {
                target.add_extension(EXTENSION);
            }
            if !Session::is_vacant(&target) {
                return Err(session::SessionError::Exists(target).into());
            }
            let path = path.clone();
            app.change_files("Saving a copy", move || {
                Session::open(&path)?.save_copy(&target).map(|()| format!("Saved a copy as {}.", target.display()))
            });
            Ok(())
        }));
    }

    pub(super) fn confirm_deletion(&mut self, path: PathBuf) {
        let intro = format!("This deletes {} with all its history, for good.", path.display());
        let delete = Choice::new("Delete it", move |app| {
            let path = path.clone();
            app.change_files("Deleting", move || library::delete(&path).map(|()| "Deleted.".into()));
        });
        self.open(Menu::confirming("Delete this session?", intro, "Keep it", delete));
    }

    /// Not as [`Work`], so that a copy can be made during a fetch. `change` returns what to tell the user.
    fn change_files(&mut self, doing: &str, change: impl FnOnce() -> session::Result<String> + Send + 'static) {
        self.say(format!("{doing}…"));
        self.saves_running += 1;
        self.tasks.spawn_blocking(change, |app, outcome| {
            app.saves_running -= 1;
            app.toast = app.checked(outcome);
            if app.explorer.is_none() {
                app.reload_home();
            }
        });
    }
}
