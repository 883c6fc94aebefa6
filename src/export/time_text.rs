//! A time as files spell it.

use std::fmt::Write;

use jiff::Timestamp;

/// Keeps the last one, since a million lines can share it.
#[derive(Default)]
pub struct TimeText {
    time: Option<Timestamp>,
    text: String,
}

impl TimeText {
    /// In UTC, to the second.
    pub fn of(&mut self, time: Timestamp) -> &str {
        if self.time.replace(time) != Some(time) {
            self.text.clear();
            let _ = write!(self.text, "{time:.0}");
        }
        &self.text
    }
}
