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
pub(super) struct Retries {
    spent: u32,
    /// A read of rows has much to lose, so there even an answer that is not understood gets another try.
    reads_rows: bool,
}

impl Retries {
    pub fn for_rows() -> Self {
        Self { spent: 0, reads_rows: true }
    }

    /// Pauses if `error` deserves another try, and otherwise hands it back.
    pub async fn pause(&mut self, client: &Client, error: DataverseError) -> Result<()> {
        let (reason, retries) = match (&error, error.reason()) {
            (_, Some(Reason::Throttled)) => ("Dataverse is busy", 8),
            (_, Some(Reason::Unavailable)) => ("Dataverse is not available", 5),
            _ if error.is_timeout() => ("the request timed out", 2),
            (DataverseError::BrokenOff { .. }, _) => ("the answer broke off", 5),
            // An address that has never answered is more likely wrong than flaky.
            (DataverseError::Unreachable { .. }, _) if client.has_reached() => ("no connection", 5),
            (DataverseError::SignIn(_), _) if error.is_transient() => ("the sign-in could not be renewed", 3),
            (DataverseError::NotJson { .. }, _) => ("the answer was not JSON", 2),
            (DataverseError::Refused(refusal), Some(Reason::Other)) if refusal.status == 500 => ("server error", 2),
            _ if self.reads_rows && error.is_unexplained() => ("the request was refused", 2),
            _ => return Err(error),
        };
        let asked = if let DataverseError::Refused(refusal) = &error { refusal.retry_after } else { None };
        let pause = asked.unwrap_or(client.retry_policy().first_pause * (1 << self.spent.min(6)));
        self.spent += 1;
        if !client.retry_policy().retries || self.spent > retries || pause > LONGEST_WAIT {
            return Err(error);
        }
        client.request_log().set_waiting(Some(Waiting {
            reason,
            until: Instant::now() + pause,
            retry: Some((self.spent, retries)),
        }));
        tracing::info!(reason, retry = self.spent, seconds = pause.as_secs_f32(), "retrying");
        tokio::time::sleep(pause).await;
        client.request_log().set_waiting(None);
        Ok(())
    }
}
