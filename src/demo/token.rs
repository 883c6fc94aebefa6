//! The delta token: a database version and the time of issue.

use std::fmt;

use jiff::{Timestamp, civil::DateTime, tz::Offset};

const TIME_FORMAT: &str = "%m/%d/%Y %H:%M:%S";

#[derive(Clone, Copy)]
pub struct DeltaToken {
    pub version: u64,
    pub issued: Timestamp,
}

impl DeltaToken {
    pub fn parse(text: &str) -> Option<Self> {
        let (version, time) = text.split_once('!')?;
        let issued = Offset::UTC.to_timestamp(DateTime::strptime(TIME_FORMAT, time).ok()?).ok()?;
        Some(Self { version: version.parse().ok()?, issued })
    }

    /// With the lower-case escapes that Dataverse writes.
    pub fn encoded(self) -> String {
        self.to_string().replace('!', "%21").replace('/', "%2f").replace(' ', "%20").replace(':', "%3a")
    }
}

impl fmt::Display for DeltaToken {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}!{}", self.version, self.issued.strftime(TIME_FORMAT))
    }
}
