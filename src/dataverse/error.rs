//! What can go wrong between asking Dataverse and holding its answer.

use super::{Reason, Refusal};
use crate::auth::{AuthError, ForeignLink};
use crate::problem::{Hinted, Remedy};

#[derive(Debug, thiserror::Error)]
pub enum DataverseError {
    #[error("{0}")]
    Refused(Refusal),
    #[error("{cause}")]
    Unreachable { cause: String, hint: String },
    #[error("The answer from Dataverse stalled or broke off{}.", quote(.request_id))]
    BrokenOff { request_id: Option<String> },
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
            Self::Unreachable { .. } | Self::BrokenOff { .. } | Self::NotJson { .. } => true,
            Self::SignIn(error) => matches!(error, AuthError::Transport { .. } | AuthError::UnreadableReply { .. }),
            _ => matches!(self.reason(), Some(Reason::Throttled | Reason::Unavailable)),
        }
    }

    /// Whether the service refuses this link for good, as opposed to this user or this moment.
    pub fn invalidates_link(&self) -> bool {
        use Reason::{InvalidArgument, LinkExpired, NotFound, Other, UnknownProperty};
        matches!(self.reason(), Some(LinkExpired | InvalidArgument | UnknownProperty(_) | NotFound | Other))
    }
}

impl Hinted for DataverseError {
    fn hint(&self) -> String {
        match self {
            Self::Refused(refusal) => refusal.hint(),
            Self::Unreachable { hint, .. } => hint.clone(),
            Self::BrokenOff { .. } => "Check the network, then try again. Nothing is lost.".into(),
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
