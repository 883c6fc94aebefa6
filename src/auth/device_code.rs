//! The device code flow: the user signs in on any other device.

use std::time::{Duration, Instant};

use serde::Deserialize;
use url::Url;

use super::entra::{Entra, Seconds, Tokens};
use super::{AuthError, Prompt};

const GRANT: &str = "urn:ietf:params:oauth:grant-type:device_code";
const USUAL_LIFETIME: Duration = Duration::from_secs(900);
const USUAL_INTERVAL: Duration = Duration::from_secs(5);
const SHORTEST_INTERVAL: Duration = Duration::from_millis(200);
const SLOW_DOWN: Duration = Duration::from_secs(5);
/// A laptop's network may drop for a moment while its user is busy on their phone.
const MAX_LOST_POLLS: u32 = 3;

#[derive(Deserialize)]
struct DeviceAuthorization {
    device_code: String,
    user_code: String,
    verification_uri: Url,
    expires_in: Option<Seconds>,
    interval: Option<Seconds>,
}

pub(super) async fn sign_in(entra: &Entra, on_prompt: &(impl Fn(Prompt) + Sync)) -> Result<Tokens, AuthError> {
    let offer: DeviceAuthorization = entra.post("devicecode", &[("scope", &entra.user_scope())]).await?;
    let deadline = Instant::now() + Seconds::or(offer.expires_in, USUAL_LIFETIME);
    let code = offer.user_code.replace(char::is_control, "");
    on_prompt(Prompt::DeviceCode { url: offer.verification_uri.into(), code, deadline });
    let interval = Seconds::or(offer.interval, USUAL_INTERVAL).max(SHORTEST_INTERVAL);
    tokio::time::timeout_at(deadline.into(), poll(entra, &offer.device_code, interval))
        .await
        .or(Err(AuthError::TimedOut))?
}

async fn poll(entra: &Entra, device_code: &str, mut interval: Duration) -> Result<Tokens, AuthError> {
    let mut lost_in_a_row = 0;
    loop {
        tokio::time::sleep(interval).await;
        match entra.redeem(GRANT, &[("device_code", device_code)]).await {
            Err(AuthError::Refused(refusal)) if refusal.error == "authorization_pending" => lost_in_a_row = 0,
            Err(AuthError::Refused(refusal)) if refusal.error == "slow_down" => interval += SLOW_DOWN,
            Err(AuthError::Transport { .. }) if lost_in_a_row < MAX_LOST_POLLS => lost_in_a_row += 1,
            outcome => return outcome,
        }
    }
}
