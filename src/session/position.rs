//! Where each tracker stands: the part of it that every fetch rewrites.

use serde::{Deserialize, Serialize};

use super::records::Record;
use super::{Bookmark, Result, Session};
use crate::model::{Cursor, Exchange, Recorded, TrackerId, User};

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Position {
    pub cursor: Cursor,
    pub fetched_by: User,
    /// Where an unfinished baseline goes on, and the first version that it has not staged.
    pub bookmark: Option<(Bookmark, u32)>,
    /// The first number in the latest record of `fetches`.
    pub latest: Option<u32>,
    pub fetch_records: u32,
    pub failure_records: u32,
    pub is_failing: bool,
    pub maybe_restored: bool,
    /// Those of the latest fetch if it was empty. Earlier empty fetches keep none.
    pub last_requests: Vec<Exchange>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub recorded: Option<Recorded>,
}

impl Record for Position {
    const TABLE: &'static str = "positions";
}

impl Position {
    pub fn at_start(user: User) -> Self {
        Self {
            cursor: Cursor::Start,
            fetched_by: user,
            bookmark: None,
            latest: None,
            fetch_records: 0,
            failure_records: 0,
            is_failing: false,
            maybe_restored: false,
            last_requests: Vec::new(),
            recorded: None,
        }
    }
}

impl Session {
    pub(super) fn position(&self, tracker: TrackerId) -> Result<Position> {
        Position::load(&self.connection, tracker.0.into())
    }

    /// Call it within a write.
    pub(super) fn change_position(
        &self,
        tracker: TrackerId,
        change: impl FnOnce(&mut Position) -> Result<()>,
    ) -> Result<()> {
        let mut position = self.position(tracker)?;
        change(&mut position)?;
        position.save(&self.connection, tracker.0.into())
    }
}
