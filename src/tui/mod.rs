//! The explorer. One loop waits, applies what happened to [`app::App`], and draws; slow work runs as tasks.

mod actions;
mod app;
mod baselines;
mod chrome;
mod clipboard;
mod demo;
mod dispatch;
mod errands;
mod event_loop;
mod explorer;
mod input;
mod overlay;
mod screens;
mod tasks;
mod terminal;
mod theme;
mod widgets;

use std::io::{self, IsTerminal};
use std::path::PathBuf;

pub use actions::key_reference;
pub use app::Edges;
pub use clipboard::Clipboard;
pub use event_loop::Ui;
pub use theme::Theme;

use crate::dataverse::Connector;
use crate::problem::Problem;
use crate::session::Session;

pub enum Start {
    Home,
    Session(PathBuf),
    Demo,
}

/// Runs the explorer in this terminal until the user quits.
pub async fn run(connector: Connector, start: Start) -> Result<(), Problem> {
    // A wrong path is better told in the shell, where it can be corrected. Keeping the session open meanwhile
    // spares SQLite from removing its side files only to make them again.
    let checked = if let Start::Session(path) = &start { Some(Session::open(path)?) } else { None };
    if !(io::stdin().is_terminal() && io::stdout().is_terminal()) {
        return Err(Problem::usage(
            "The explorer needs a terminal.",
            "`dvdelta --help` lists the commands for scripts.",
        ));
    }
    let failed = |error: io::Error| Problem::new(format!("The terminal failed: {error}."), "The session is saved.");
    let edges = Edges {
        connector,
        theme: Theme::detect(),
        clipboard: Box::new(clipboard::SystemClipboard::default()),
        open_url: std::sync::Arc::new(|url| webbrowser::open(url).is_ok()),
        capture_mouse: Box::new(terminal::capture_mouse),
        zone: jiff::tz::TimeZone::system(),
    };
    let (_restore, terminal) = terminal::enter().map_err(failed)?;
    let mut ui = Ui::new(terminal, edges, start);
    terminal::forward_input(ui.input());
    let running = async {
        ui.step().await?;
        drop(checked);
        while ui.step().await? {}
        Ok(())
    };
    tokio::select! {
        ended = running => ended.map_err(failed),
        () = terminal::told_to_stop() => Ok(()),
    }
}
