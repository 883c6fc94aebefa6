//! Moving a column between compared and ignored. It shows at once, and is saved behind.

use std::collections::BTreeMap;
use std::path::PathBuf;

use super::Pane;
use crate::model::{ColumnSet, TrackerId};
use crate::session::Session;
use crate::tui::app::App;
use crate::tui::widgets::Motion;

/// Saves one at a time, so that the last choice is the one that stays. It outlives the explorer that made the choice.
#[derive(Default)]
pub struct RoleSaver {
    unsaved: BTreeMap<(PathBuf, TrackerId), ColumnSet>,
    saving: bool,
}

impl App {
    pub(super) fn toggle_compared(&mut self) {
        let Some(explorer) = &mut self.explorer else { return };
        let Some(column) = explorer.selected_column() else { return };
        // The row may change its kind, and the selection should follow it.
        explorer.go(Pane::Changes, Motion::By(0));
        explorer.tab_mut().toggle_compared(column);
        let tracker = &explorer.tab().history.tracker;
        if !explorer.file.read_only {
            self.roles.unsaved.insert((explorer.file.path.clone(), tracker.id), tracker.compared.clone());
        }
        let name = &tracker.layout.columns[column].display_name;
        let role = if tracker.compared.contains(column) { "compared" } else { "ignored" };
        self.toast = Some(format!("{name} is now {role}, and every fetch is judged again. c undoes it."));
    }

    pub(in crate::tui) fn save_roles(&mut self) {
        if self.roles.saving {
            return;
        }
        let Some(((path, tracker), compared)) = self.roles.unsaved.pop_first() else { return };
        self.roles.saving = true;
        self.saves_running += 1;
        let save = move || Session::open(&path)?.set_compared(tracker, &compared);
        self.tasks.spawn_blocking(save, |app, saved| {
            app.roles.saving = false;
            app.saves_running -= 1;
            app.checked(saved);
        });
    }
}
