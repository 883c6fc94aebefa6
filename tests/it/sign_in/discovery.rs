//! Global Discovery.

use dvdelta::auth::{AuthError, Cloud, Environment, Instance, Method, SAMPLE_CLIENT_ID};
use serde_json::json;

use super::fake_entra::{DANA, TENANT};
use super::rig::Rig;

async fn discover(rig: &Rig, tenant: Option<&str>, method: Method) -> Result<Vec<Instance>, AuthError> {
    let authenticator = rig.authenticator().with_discovery_url(&rig.fake.origin());
    // Spawning shows that the future is Send.
    let tenant = tenant.map(str::to_owned);
    let user = rig.user();
    tokio::spawn(async move {
        authenticator.discover(Cloud::Commercial, tenant.as_deref(), SAMPLE_CLIENT_ID, method, user).await
    })
    .await
    .unwrap()
}

fn browser_visits(rig: &Rig) -> usize {
    rig.fake.books().authorize_requests.len()
}

#[tokio::test]
async fn lists_known_hosts_by_name_and_matches_a_maker_link() {
    let rig = Rig::start().await;
    rig.fake.books().instances = json!([
        {"FriendlyName": "UAT", "Url": "https://uat.crm4.dynamics.com", "State": 1, "Region": "EUR", "EnvironmentId": format!("Default-{TENANT}")},
        {"FriendlyName": null, "ApiUrl": "https://dev.api.crm4.dynamics.com"},
        {"FriendlyName": "Elsewhere", "Url": "https://elsewhere.invalid"},
        {},
    ]);
    let found = discover(&rig, None, Method::Browser).await.unwrap();
    let summary: Vec<_> =
        found.iter().map(|instance| (&*instance.name, instance.enabled, instance.region.as_deref())).collect();
    assert_eq!(summary, [("dev.crm4", true, None), ("UAT", false, Some("EUR"))]);
    assert_eq!(rig.fake.last_token_request()["tenant"], "organizations");

    let link =
        Environment::parse(&format!("https://make.powerapps.com/environments/Default-{TENANT}/home")).unwrap_err();
    assert_eq!(link.maker_environment_id().unwrap(), found[1].environment_id.as_deref().unwrap());
}

#[tokio::test]
async fn a_listed_environment_skips_the_browser_once() {
    let rig = Rig::start().await;
    let mut profile = rig.profile(Method::Browser);
    profile.environment = Environment::parse(&format!("localhost:{}", rig.fake.address.port())).unwrap();
    rig.fake.books().instances = json!([{"Url": profile.environment}]);
    discover(&rig, None, Method::Browser).await.unwrap();
    discover(&rig, None, Method::Browser).await.unwrap();

    let signed_in = rig.sign_in(&profile, None).await.unwrap();
    assert_eq!(rig.audience(&signed_in.credential).await, profile.environment.origin());
    assert_eq!((signed_in.profile.account.as_deref(), browser_visits(&rig)), (Some(DANA), 1));

    rig.sign_in(&profile, None).await.unwrap();
    assert_eq!(browser_visits(&rig), 2);
}

#[tokio::test]
async fn a_saved_sign_in_serves_its_own_tenant_and_no_other() {
    let rig = Rig::start().await;
    rig.fake.books().instances = json!([]);
    rig.sign_in_and_remember(&rig.profile(Method::Browser), None).await;
    assert_eq!(discover(&rig, Some(TENANT), Method::Browser).await.unwrap(), []);
    assert_eq!(browser_visits(&rig), 1);
    discover(&rig, Some("customer.example"), Method::Browser).await.unwrap();
    assert_eq!(browser_visits(&rig), 2);
    assert!(matches!(discover(&rig, None, Method::ClientSecret).await, Err(AuthError::DiscoveryNeedsUser)));
}

#[tokio::test]
async fn the_override_must_be_on_loopback() {
    let mut rig = Rig::start().await;
    // Were the check to fail, the request would still go no further than the fake.
    rig.http = dvdelta::auth::Network { proxy: Some(rig.fake.origin()), extra_ca: None }.client().unwrap();
    let authenticator = rig.authenticator().with_discovery_url("https://elsewhere.invalid");
    let refused = authenticator.discover(Cloud::Commercial, None, SAMPLE_CLIENT_ID, Method::Browser, rig.user()).await;
    assert!(matches!(refused, Err(AuthError::DiscoveryOverride)));
}

#[tokio::test]
async fn after_a_sign_out_discovery_does_not_sign_back_in() {
    let rig = Rig::start().await;
    let mut profile = rig.profile(Method::Browser);
    profile.environment = Environment::parse(&format!("localhost:{}", rig.fake.address.port())).unwrap();
    rig.fake.books().instances = json!([{"Url": profile.environment}]);
    discover(&rig, None, Method::Browser).await.unwrap();
    rig.sign_in_and_remember(&profile, None).await;
    assert!(rig.authenticator().with_discovery_url(&rig.fake.origin()).sign_out(&profile).await.unwrap());
    discover(&rig, None, Method::Browser).await.unwrap();
    assert_eq!(browser_visits(&rig), 2);
}

#[tokio::test]
async fn discovery_can_be_made_to_ask_for_another_account() {
    let rig = Rig::start().await;
    rig.fake.books().instances = json!([]);
    discover(&rig, None, Method::Browser).await.unwrap();
    let authenticator = rig.authenticator().with_discovery_url(&rig.fake.origin()).choosing_account();
    authenticator.discover(Cloud::Commercial, None, SAMPLE_CLIENT_ID, Method::Browser, rig.user()).await.unwrap();
    assert_eq!(rig.fake.books().authorize_requests[1]["prompt"], "select_account");
}
