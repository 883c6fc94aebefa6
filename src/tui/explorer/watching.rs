//! Fetching on an interval, whatever is on screen meanwhile.

use std::time::{Duration, Instant};

use crate::model::{TrackerId, text};
use crate::problem::Problem;
use crate::tracking::Operation;
use crate::tui::app::App;
use crate::tui::overlay::Prompt;
use crate::tui::widgets::Field;

pub struct Watch {
    interval: Duration,
    /// `None` while it waits for a sign-in.
    pub due: Option<Instant>,
    /// Trackers that failed for a reason that waiting does not cure.
    pub(super) given_up: Vec<TrackerId>,
    last_word: String,
}

impl Watch {
    pub fn in_words(&self) -> String {
        let Some(due) = self.due else { return "Watching goes on after a sign-in (F5 signs in, w stops).".into() };
        let seconds = due.saturating_duration_since(Instant::now()).as_secs_f64().ceil();
        format!("Watching: next fetch in {seconds} s (w stops). {}", self.last_word)
    }

    pub(super) fn rest_after(&mut self, outcome: String) {
        (self.due, self.last_word) = (Some(Instant::now() + self.interval), outcome);
    }
}

impl App {
    pub(super) fn toggle_watch(&mut self) {
        if self.explorer.as_mut().and_then(|explorer| explorer.watch.take()).is_some() {
            return self.say("Stopped watching.");
        }
        let intro = "Fetch again and again, with this pause in between:";
        self.open(Prompt::new("Watch", intro, Field::suggesting("30s"), |app, typed| {
            let interval =
                text::interval(typed).map_err(|hint| Problem::new("That is no interval:", format!("{hint}.")))?;
            app.connected(move |app, _| {
                let due = Some(Instant::now());
                if let Some(explorer) = &mut app.explorer {
                    explorer.watch = Some(Watch { interval, due, given_up: Vec::new(), last_word: String::new() });
                }
            });
            Ok(())
        }));
    }

    pub(in crate::tui) fn fetch_if_due(&mut self) {
        let (Some(explorer), Some(connection)) = (&self.explorer, &self.connection) else { return };
        let is_due = explorer.watch.as_ref().and_then(|watch| watch.due).is_some_and(|due| due <= Instant::now());
        if is_due && !self.is_working() {
            self.run_step(connection.clone(), Operation::Fetch { note: explorer.next_note.clone() }, None);
        }
    }
}
