//! What a user is told when something fails: the cause, and the next step.

use std::fmt;

/// An error that knows what the user should do about it.
pub trait Hinted: std::error::Error {
    /// One or two whole sentences that name the next step.
    fn hint(&self) -> String;

    fn remedy(&self) -> Option<Remedy> {
        None
    }
}

/// A next step that a front can offer in one key, or signal in its exit code.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Remedy {
    SignIn,
    /// The delta link is dead for certain.
    Resync,
    /// The service refused the link for a reason that dvdelta does not recognise. Only the user can give it up.
    TryResync,
    /// Someone else fetched last, and may have seen other rows or values.
    AcceptUser,
    /// This Web API property no longer exists.
    DropColumn(String),
    /// The command line is wrong.
    FixUsage,
}

/// Any failure, ready to show. Its texts may quote the service, so pass them through `model::text::visible`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    pub cause: String,
    pub hint: String,
    pub remedy: Option<Remedy>,
}

impl Problem {
    pub fn new(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { cause: cause.into(), hint: hint.into(), remedy: None }
    }

    pub fn no_loopback(error: std::io::Error) -> Self {
        Self::new(format!("The demo cannot listen on 127.0.0.1: {error}."), "Allow dvdelta in the firewall.")
    }

    pub fn cancelled() -> Self {
        Self::new("Cancelled.", "Nothing was changed.")
    }

    pub fn needing_sign_in(self) -> Self {
        Self { remedy: Some(Remedy::SignIn), ..self }
    }

    pub fn usage(cause: impl Into<String>, hint: impl Into<String>) -> Self {
        Self { remedy: Some(Remedy::FixUsage), ..Self::new(cause, hint) }
    }
}

impl<E: Hinted> From<E> for Problem {
    fn from(error: E) -> Self {
        Self { cause: error.to_string(), hint: error.hint(), remedy: error.remedy() }
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.cause, self.hint)
    }
}
