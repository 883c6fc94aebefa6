//! The device code flow.

use std::sync::Mutex;

use dvdelta::auth::{AuthError, Method, Prompt};
use dvdelta::problem::Problem;

use super::fake_entra::{CORRELATION_ID, DANA};
use super::rig::Rig;

#[tokio::test]
async fn polls_until_the_user_has_signed_in() {
    let rig = Rig::start().await;
    rig.fake.refuse_next("authorization_pending", 70016);
    rig.fake.refuse_next("authorization_pending", 70016);
    let prompts = Mutex::new(Vec::new());
    let show = |prompt| prompts.lock().unwrap().push(prompt);
    let signed_in = rig.authenticator().sign_in(&rig.profile(Method::DeviceCode), None, show).await.unwrap();

    let prompts = prompts.into_inner().unwrap();
    assert!(
        matches!(&prompts[..], [Prompt::DeviceCode { url, code, .. }] if code == "K7QF2MZP9" && url.ends_with("/device"))
    );
    assert_eq!(rig.fake.books().token_requests.len(), 3);
    assert_eq!(signed_in.profile.account.as_deref(), Some(DANA));
    rig.authenticator().remember(&signed_in).await;
    assert_eq!(rig.audience(&rig.authenticator().resume(&signed_in.profile).await.unwrap()).await, rig.fake.origin());
}

#[tokio::test]
async fn a_policy_block_stops_the_polling_and_points_to_the_browser() {
    let rig = Rig::start().await;
    rig.fake.refuse_next("invalid_grant", 530035);
    let problem = Problem::from(rig.sign_in(&rig.profile(Method::DeviceCode), None).await.unwrap_err());
    assert!(problem.cause.contains(CORRELATION_ID) && problem.hint.contains("browser"), "{problem}");
}

#[tokio::test]
async fn slowing_down_past_the_codes_life_ends_at_the_deadline() {
    let rig = Rig::start().await;
    rig.fake.books().device_code_lifetime = 1;
    // The next poll would succeed, were it made at the old pace.
    rig.fake.refuse_next("slow_down", 70016);
    assert!(matches!(rig.sign_in(&rig.profile(Method::DeviceCode), None).await, Err(AuthError::TimedOut)));
}
