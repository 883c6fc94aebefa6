//! What a session says about itself as a whole.

use serde::{Deserialize, Serialize};
use uuid::Uuid;

use super::records::Record;
use super::{Result, Session, SessionError};
use crate::auth::Environment;
use crate::model::User;

#[derive(Debug, Serialize, Deserialize)]
pub(super) struct Header {
    pub environment: Environment,
    pub demo: bool,
    /// An address can come to stand for another organization, as when an environment is deleted and made again.
    pub organization: Option<Uuid>,
    pub trackers: u32,
    pub last_fetch: u32,
    pub last_user: Option<User>,
}

impl Record for Header {
    const TABLE: &'static str = "session";
}

impl Header {
    pub fn new(environment: Environment, demo: bool) -> Self {
        Self { environment, demo, organization: None, trackers: 0, last_fetch: 0, last_user: None }
    }
}

impl Session {
    pub(super) fn header(&self) -> Result<Header> {
        self.reading(|| Header::load(&self.connection, 0))
    }

    /// Call it within a write.
    pub(super) fn change_header(&self, change: impl FnOnce(&mut Header)) -> Result<()> {
        let mut header = self.header()?;
        change(&mut header);
        header.save(&self.connection, 0)
    }

    /// The number of the latest fetch of any table. It is 0 while there are only baselines.
    pub fn last_fetch_number(&self) -> Result<u32> {
        Ok(self.header()?.last_fetch)
    }

    /// Who fetched last, from any table.
    pub fn last_user(&self) -> Result<Option<User>> {
        Ok(self.header()?.last_user)
    }

    /// Remembers the first organization that it is given, and refuses any other.
    pub fn check_organization(&self, organization: Uuid) -> Result<()> {
        match self.header()?.organization {
            Some(saved) if saved == organization => Ok(()),
            Some(saved) => Err(SessionError::OtherOrganization { saved, found: organization }),
            None => self.write(|| self.change_header(|header| header.organization = Some(organization))),
        }
    }
}
