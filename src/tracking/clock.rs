//! The time that a fetch is given.

use jiff::{SignedDuration, Timestamp};

/// The system's by default. The demo sets it back, to live through a night in a second.
#[derive(Clone, Copy, Debug, Default)]
pub struct Clock {
    offset: SignedDuration,
}

impl Clock {
    pub fn showing(time: Timestamp) -> Self {
        Self { offset: time.duration_since(Timestamp::now()) }
    }

    pub fn now(self) -> Timestamp {
        Timestamp::now() + self.offset
    }
}
