//! The explorer. `shell` runs a stack of `screens`. Both are built from `kit`, which knows neither.

mod kit;
mod screens;
mod shell;

use std::io::{self, IsTerminal};

pub use kit::{Clipboard, Platform, Theme};
pub use screens::Start;
pub use shell::EventLoop;

use self::shell::terminal;
use crate::dataverse::Connector;
use crate::problem::Problem;
use crate::session::Session;

/// The explorer on any backend.
pub fn event_loop<B: ratatui::backend::Backend>(
    terminal: ratatui::Terminal<B>,
    platform: Platform,
    start: Start,
) -> EventLoop<B> {
    EventLoop::new(terminal, platform, screens::Home::new(start))
}

/// Every key as Markdown, for the manual.
pub fn key_reference() -> String {
    shell::key_reference(screens::keys())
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
    let platform = Platform {
        connector,
        theme: Theme::detect(),
        clipboard: Box::new(kit::SystemClipboard::default()),
        open_url: std::sync::Arc::new(|url| webbrowser::open(url).is_ok()),
        capture_mouse: Box::new(terminal::capture_mouse),
        ring_bell: Box::new(terminal::ring_bell),
        zone: jiff::tz::TimeZone::system(),
        in_vs_code: std::env::var_os("TERM_PROGRAM").is_some_and(|program| program == "vscode"),
    };
    let (_restore, terminal) = terminal::enter().map_err(failed)?;
    let mut ui = event_loop(terminal, platform, start);
    terminal::forward_input(ui.input());
    let suspending = terminal::suspend_when_told(ui.repainter());
    let running = async {
        ui.step().await?;
        drop(checked);
        while ui.step().await? {}
        Ok(())
    };
    tokio::select! {
        biased;
        () = terminal::told_to_stop() => Ok(()),
        error = suspending => Err(failed(error)),
        ended = running => ended.map_err(failed),
    }
}

#[cfg(test)]
mod tests {
    use itertools::Itertools;

    use super::*;

    #[test]
    fn no_key_has_two_meanings_and_vs_code_leaves_each_action_one() {
        for (screen, own) in screens::keys() {
            let bindings = own.into_iter().chain(shell::common_keys()).collect_vec();
            let keys = bindings.iter().flat_map(|binding| binding.live_keys(false)).map(|key| key.to_string());
            assert_eq!(keys.duplicates().collect_vec(), [""; 0], "{screen}");
            for binding in bindings.iter().filter(|binding| !binding.keys.is_empty()) {
                assert!(binding.keys.iter().any(|key| !key.is_taken_by_vs_code()), "{}", binding.description);
            }
        }
    }
}
