//! When, and how often, a failed request is tried again.

use std::time::{Duration, Instant};

use super::{Client, DataverseError, Reason, Result, Waiting};

/// A longer `Retry-After` is reported instead of waited for.
const LONGEST_WAIT: Duration = Duration::from_secs(15 * 60);

#[derive(Clone, Copy, Debug)]
pub struct RetryPolicy {
    /// Doubles with each retry.
    pub first_pause: Duration,
    /// How long the service may stay silent. A page of a busy table can take minutes.
    pub silence: Duration,
    pub retries: bool,
}

impl RetryPolicy {
    /// For answers that are nice to have, and must not hold anything up.
    pub(super) const NONE: Self =
        Self { first_pause: Duration::ZERO, silence: Duration::from_secs(15), retries: false };
}

impl Default for RetryPolicy {
    fn default() -> Self {
        Self { first_pause: Duration::from_secs(1), silence: Duration::from_secs(150), retries: true }
    }
}

/// The retries spent on one request.
#[derive(Default)]
pub(super) struct Retries(u32);

impl Retries {
    /// Pauses if `error` deserves another try, and otherwise hands it back.
    pub async fn pause(&mut self, client: &Client, error: DataverseError) -> Result<()> {
        let (reason, retries) = match (&error, error.reason()) {
            (_, Some(Reason::Throttled)) => ("Dataverse is busy", 8),
            (_, Some(Reason::Unavailable)) => ("Dataverse is not available", 5),
            (DataverseError::BrokenOff { .. }, _) => ("the answer broke off", 5),
            // An address that has never answered is more likely wrong than flaky.
            (DataverseError::Unreachable { .. }, _) if client.has_reached() => ("no connection", 5),
            (DataverseError::SignIn(_), _) if error.is_transient() => ("the sign-in could not be renewed", 3),
            (DataverseError::NotJson { .. }, _) => ("the answer was not JSON", 2),
            (DataverseError::Refused(refusal), Some(Reason::Other)) if refusal.status == 500 => ("server error", 2),
            _ => return Err(error),
        };
        let asked = if let DataverseError::Refused(refusal) = &error { refusal.retry_after } else { None };
        let pause = asked.unwrap_or(client.retry_policy().first_pause * (1 << self.0.min(6)));
        self.0 += 1;
        if !client.retry_policy().retries || self.0 > retries || pause > LONGEST_WAIT {
            return Err(error);
        }
        client.request_log().set_waiting(Some(Waiting {
            reason,
            until: Instant::now() + pause,
            retry: self.0,
            retries,
        }));
        tokio::time::sleep(pause).await;
        client.request_log().set_waiting(None);
        Ok(())
    }
}
