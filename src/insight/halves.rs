//! Reading a long run of versions on two connections at once.

use std::ops::Range;

use crate::model::Version;
use crate::session::{Result, Session};

/// Below this many versions, a second thread costs more than it saves.
const WORTH_SPLITTING: u32 = 4000;

pub struct Halves<'a> {
    pub session: &'a Session,
    helper: Option<Session>,
}

impl<'a> Halves<'a> {
    pub fn new(session: &'a Session) -> Self {
        Self { session, helper: None }
    }

    /// The results for the parts of `versions`, in order.
    pub fn read<T: Send>(
        &mut self,
        versions: Range<Version>,
        read: impl Fn(&Session, Range<Version>) -> Result<T> + Sync,
    ) -> Result<Vec<T>> {
        if versions.end.0.saturating_sub(versions.start.0) < WORTH_SPLITTING {
            return Ok(vec![read(self.session, versions)?]);
        }
        let middle = Version(versions.start.0.midpoint(versions.end.0));
        Ok(self.session.side_by_side(self.helper()?, [versions.start..middle, middle..versions.end], read)?.into())
    }

    pub fn helper(&mut self) -> Result<&mut Session> {
        Ok(match &mut self.helper {
            Some(helper) => helper,
            unopened => unopened.insert(Session::open(self.session.path())?),
        })
    }
}
