//! What can go wrong between asking Dataverse and holding its answer.

use super::{Reason, Refusal};
use crate::auth::{AuthError, ForeignLink};
use crate::problem::{Hinted, Remedy};

const SMALLEST_AFTER_TIMEOUT: u32 = 10;

#[derive(Debug, thiserror::Error)]
pub enum DataverseError {
    #[error("{0}")]
    Refused(Refusal),
    #[error("{cause}")]
    Unreachable { cause: String, hint: String },
    #[error("The answer from Dataverse stalled or broke off{}.", quote(.request_id))]
    BrokenOff { request_id: Option<String> },
    #[error("Dataverse did not answer in time.")]
    NoAnswer,
    #[error("The answer is a web page or other text, not Dataverse JSON{}.", quote(.request_id))]
    NotJson { request_id: Option<String> },
    #[error("The answer from Dataverse cannot be read: {why}{}.", quote(.request_id))]
    Unreadable { why: String, request_id: Option<String> },
    /// `rows` is how many had begun within the limit.
    #[error("An answer is larger than the limit of {} MB{}.", .limit >> 20, quote(.request_id))]
    TooLarge { limit: usize, rows: usize, request_id: Option<String> },
    #[error("The service's next links go round in a loop{}.", quote(.request_id))]
    Loop { request_id: Option<String> },
    #[error(transparent)]
    ForeignLink(#[from] ForeignLink),
    #[error(transparent)]
    SignIn(#[from] AuthError),
}

fn quote(request_id: &Option<String>) -> String {
    request_id.as_ref().map(|id| format!(" (request id {id})")).unwrap_or_default()
}

impl DataverseError {
    pub(super) fn from_json(error: &serde_json::Error, request_id: Option<String>) -> Self {
        if error.is_eof() {
            return Self::BrokenOff { request_id };
        }
        Self::Unreadable { why: crate::model::text::clip(&error.to_string(), 200), request_id }
    }

    pub fn reason(&self) -> Option<Reason> {
        match self {
            Self::Refused(refusal) => Some(refusal.reason()),
            _ => None,
        }
    }

    /// Whether the same request may well work later.
    pub fn is_transient(&self) -> bool {
        match self {
            Self::Unreachable { .. } | Self::BrokenOff { .. } | Self::NoAnswer | Self::NotJson { .. } => true,
            Self::SignIn(error) => matches!(error, AuthError::Transport { .. } | AuthError::UnreadableReply { .. }),
            _ => matches!(self.reason(), Some(Reason::Throttled | Reason::Unavailable | Reason::TimedOut)),
        }
    }

    pub fn is_timeout(&self) -> bool {
        matches!(self, Self::NoAnswer) || self.reason() == Some(Reason::TimedOut)
    }

    /// Whether this is one of the documented signs that a link is refused for good.
    pub fn invalidates_link(&self) -> bool {
        matches!(self.reason(), Some(Reason::LinkExpired | Reason::InvalidArgument | Reason::UnknownProperty(_)))
    }

    /// The page size with which a read that met this error could succeed.
    pub fn smaller_page_size(&self, page_size: u32) -> Option<u32> {
        let smaller = match self {
            Self::TooLarge { rows, .. } => u32::try_from(*rows).unwrap_or(page_size).min(page_size) / 2,
            // Each try costs the service minutes, so the steps are large, and end where size cannot be the cause.
            _ if self.is_timeout() && page_size > SMALLEST_AFTER_TIMEOUT => (page_size / 4).max(SMALLEST_AFTER_TIMEOUT),
            _ => return None,
        };
        (page_size > 1).then_some(smaller.max(1))
    }

    /// Whether Dataverse itself refuses this table for good, as opposed to this user everywhere, or to this moment.
    pub fn is_about_the_table(&self) -> bool {
        use Reason::*;
        let Self::Refused(refusal) = self else { return false };
        match refusal.reason() {
            LinkExpired | InvalidArgument | TrackingOff | IntersectUntracked | UnknownProperty(_) | Privilege(_) => {
                true
            }
            // Only Dataverse's own errors have a code, and a gateway's say nothing about the table.
            Forbidden | NotFound | Other => refusal.code.is_some() && refusal.status != 500,
            _ => false,
        }
    }

    /// A refusal that is not understood, and so is evidence of nothing.
    pub fn is_unexplained(&self) -> bool {
        matches!(self.reason(), Some(Reason::NotFound | Reason::Other))
    }
}

impl Hinted for DataverseError {
    fn hint(&self) -> String {
        match self {
            Self::Refused(refusal) => refusal.hint(),
            Self::Unreachable { hint, .. } => hint.clone(),
            Self::BrokenOff { .. } => "Check the network, then try again. Nothing is lost.".into(),
            Self::NoAnswer => super::refusal::TIMEOUT_HINT.into(),
            Self::NotJson { .. } => {
                "A proxy or a Wi-Fi sign-in page may be in the way. Open the environment in a browser, then try again."
                    .into()
            }
            Self::Unreadable { .. } | Self::Loop { .. } => {
                "Nothing of it was kept. Try again, and check that the address is a Dataverse environment.".into()
            }
            Self::TooLarge { .. } => "Leave out the columns that hold files or very long text.".into(),
            Self::ForeignLink(error) => error.hint(),
            Self::SignIn(error) => error.hint(),
        }
    }

    fn remedy(&self) -> Option<Remedy> {
        match self {
            Self::SignIn(error) => error.remedy(),
            _ => (self.reason() == Some(Reason::Unauthenticated)).then_some(Remedy::SignIn),
        }
    }
}
