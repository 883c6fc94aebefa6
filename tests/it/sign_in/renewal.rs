//! Tokens renew by themselves.

use axum::http::StatusCode;
use axum::response::{IntoResponse, Redirect};
use dvdelta::auth::{AuthError, Credential, Method};
use dvdelta::problem::{Hinted, Remedy};
use futures_util::future::try_join_all;
use secrecy::ExposeSecret;
use serde_json::json;

use super::fake_entra::FakeEntra;
use super::rig::Rig;

async fn signed_in_for(lifetime: serde_json::Value) -> (Rig, Credential) {
    let rig = Rig::start().await;
    rig.fake.books().lifetime = lifetime;
    let credential = rig.sign_in(&rig.profile(Method::Browser), None).await.unwrap().credential;
    rig.fake.books().lifetime = json!(3600);
    rig.fake.books().token_requests.clear();
    (rig, credential)
}

#[tokio::test]
async fn renews_once_in_the_last_five_minutes_and_not_before() {
    for (lifetime, renewals) in [(json!(600), 0), (json!(290), 1), (json!("290"), 1)] {
        let (rig, credential) = signed_in_for(lifetime).await;
        try_join_all((0..8).map(|_| credential.token())).await.unwrap();
        assert_eq!(rig.fake.books().token_requests.len(), renewals);
    }
}

#[tokio::test]
async fn requests_refused_together_share_one_renewal() {
    let (rig, credential) = signed_in_for(json!(3600)).await;
    let rejected = credential.token().await.unwrap();
    let renewed = try_join_all((0..8).map(|_| credential.renew(&rejected))).await.unwrap();
    assert!(renewed.iter().all(|token| token.expose_secret() != rejected.expose_secret()));
    assert_eq!(rig.fake.books().token_requests.len(), 1);
}

#[tokio::test]
async fn a_failed_renewal_matters_only_once_the_token_has_expired() {
    let (rig, credential) = signed_in_for(json!(290)).await;
    rig.fake.books().refresh_tokens.clear();
    assert_eq!(rig.audience(&credential).await, rig.fake.origin());

    let (rig, credential) = signed_in_for(json!(0)).await;
    rig.fake.books().refresh_tokens.clear();
    assert_eq!(credential.token().await.unwrap_err().remedy(), Some(Remedy::SignIn));
}

#[tokio::test]
async fn an_outage_is_retried_and_a_missing_refresh_token_keeps_the_old_one() {
    let (rig, credential) = signed_in_for(json!(0)).await;
    let bare = json!({"access_token": "bare", "expires_in": 3600}).to_string();
    rig.fake.books().scripted.extend([StatusCode::SERVICE_UNAVAILABLE.into_response(), bare.into_response()]);
    let token = credential.token().await.unwrap();
    assert_eq!(token.expose_secret(), "bare");
    credential.renew(&token).await.unwrap();
    assert_eq!(rig.audience(&credential).await, rig.fake.origin());
}

#[tokio::test]
async fn a_refresh_token_does_not_follow_a_redirect() {
    let (rig, credential) = signed_in_for(json!(0)).await;
    let elsewhere = FakeEntra::start().await;
    let redirect = Redirect::temporary(&format!("{}/t/oauth2/v2.0/token", elsewhere.origin()));
    rig.fake.books().scripted.push_back(redirect.into_response());
    assert!(matches!(credential.token().await, Err(AuthError::UnreadableReply { status: 307, .. })));
    assert!(elsewhere.books().token_requests.is_empty());
}

#[tokio::test]
async fn a_fixed_token_is_cleaned_and_cannot_be_renewed() {
    for pasted in ["eyJ.a.b", " Bearer eyJ.a.b\r\n", "\"Authorization: bearer eyJ.a.b\"", "\u{feff}eyJ.\n a.b"] {
        let credential = Credential::fixed(pasted);
        let token = credential.token().await.unwrap();
        assert_eq!(token.expose_secret(), "eyJ.a.b");
        assert!(credential.renew(&token).await.unwrap_err().hint().contains("DVDELTA_TOKEN"));
    }
}
