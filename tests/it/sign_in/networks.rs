//! Proxies, private CAs and the five clouds. Microsoft's host names reach only the gateway on loopback.

use std::sync::Arc;

use dvdelta::auth::{AuthError, Cloud, Environment, Method, Network, Profile, SAMPLE_CLIENT_ID, explain_transport};
use dvdelta::problem::Problem;
use serde_json::json;

use super::fake_entra::{CLIENT_SECRET, TENANT};
use super::gateway::Gateway;
use super::rig::{Rig, is_rerun, rerun_with};

const HOST: &str = "https://fabrikam.invalid/api/data/v9.2/WhoAmI?$deltatoken=private";

async fn behind_gateway() -> (Rig, Arc<Gateway>) {
    let mut rig = Rig::start().await;
    let gateway = Gateway::start(rig.fake.address, None).await;
    let extra_ca = Some(rig.write("root.pem", format!("\u{feff}{}", gateway.ca.pem())));
    rig.http = Network { proxy: Some(gateway.address.to_string()), extra_ca }.client().unwrap();
    (rig, gateway)
}

async fn failure(network: Network) -> (String, String) {
    explain_transport(&network.client().unwrap().get(HOST).send().await.unwrap_err())
}

#[tokio::test]
async fn each_cloud_discovers_and_signs_in_at_its_own_hosts() {
    for (cloud, suffix, discovery, authority) in [
        (Cloud::Commercial, "crm4.dynamics.com", "crm.dynamics.com", "login.microsoftonline.com"),
        (Cloud::Gcc, "crm9.dynamics.com", "crm9.dynamics.com", "login.microsoftonline.com"),
        (Cloud::GccHigh, "crm.microsoftdynamics.us", "crm.microsoftdynamics.us", "login.microsoftonline.us"),
        (Cloud::Dod, "crm.appsplatform.us", "crm.appsplatform.us", "login.microsoftonline.us"),
        (Cloud::China, "crm.dynamics.cn", "crm.dynamics.cn", "login.chinacloudapi.cn"),
    ] {
        let (rig, gateway) = behind_gateway().await;
        rig.fake.books().authority = Some(format!("https://{authority}"));
        rig.fake.books().instances = json!([{"Url": format!("https://fabrikam.{suffix}")}]);

        let found =
            rig.authenticator().discover(cloud, None, SAMPLE_CLIENT_ID, Method::Browser, rig.user()).await.unwrap();
        assert_eq!(found[0].environment.cloud(), Some(cloud));
        let signed_in = rig.sign_in(&Profile::new(found[0].environment.clone()), None).await.unwrap();

        assert_eq!(rig.audience(&signed_in.credential).await, format!("https://fabrikam.{suffix}"));
        let request = rig.fake.last_token_request();
        assert_eq!((&*request["host"], &*request["tenant"]), (authority, TENANT));
        assert_eq!(rig.fake.books().authorize_requests.len(), 1);
        assert!(gateway.hosts.lock().unwrap().contains(&format!("globaldisco.{discovery}")));
    }
}

#[tokio::test]
async fn a_secret_is_not_sent_to_an_authority_outside_the_environments_cloud() {
    let (rig, _gateway) = behind_gateway().await;
    let loopback = rig.fake.origin();
    for (environment, authority) in [
        ("fabrikam.crm9.dynamics.com", "https://login.microsoftonline.us"),
        ("fabrikam.crm4.dynamics.com", "https://login.microsoftonline.com.invalid"),
        ("fabrikam.crm4.dynamics.com", &loopback),
        ("fabrikam.invalid", &loopback),
        (&loopback, "https://login.invalid"),
    ] {
        rig.fake.books().authority = Some(authority.into());
        let profile =
            Profile { environment: Environment::parse(environment).unwrap(), ..rig.profile(Method::ClientSecret) };
        let error = rig.sign_in(&profile, Some(CLIENT_SECRET)).await.unwrap_err();
        assert!(matches!(error, AuthError::UntrustedAuthority { .. }), "{environment}: {error}");
    }
    assert!(rig.fake.books().token_requests.is_empty());
}

#[tokio::test]
async fn a_private_ca_is_trusted_only_when_named_and_only_for_the_right_host() {
    let rig = Rig::start().await;
    let gateway = Gateway::start(rig.fake.address, None).await;
    let plain = Network { proxy: Some(format!("http://{}", gateway.address)), extra_ca: None };
    let (cause, hint) = failure(plain.clone()).await;
    assert!(cause.starts_with("The TLS certificate of fabrikam.invalid") && hint.contains("extra_ca"), "{cause}");

    let trusting = Network { extra_ca: Some(rig.write("root.cer", gateway.ca.der())), ..plain };
    assert_eq!(trusting.client().unwrap().get(HOST).send().await.unwrap().status(), 401);

    *gateway.impostor.lock().unwrap() = Some("other.invalid".into());
    assert!(failure(trusting).await.0.starts_with("The TLS certificate"));
}

#[tokio::test]
async fn a_proxy_gets_its_password_and_no_message_shows_it() {
    let rig = Rig::start().await;
    let gateway = Gateway::start(rig.fake.address, Some("dana:p@ss:1")).await;
    let extra_ca = Some(rig.write("root.pem", gateway.ca.pem()));
    let with = |password: &str| Network {
        proxy: Some(format!("http://dana:{password}@{}", gateway.address)),
        extra_ca: extra_ca.clone(),
    };
    assert_eq!(with("p%40ss%3A1").client().unwrap().get(HOST).send().await.unwrap().status(), 401);

    let (cause, hint) = failure(with("hunter2")).await;
    assert!(cause.contains("407") && hint.contains("Px"), "{cause}");
    let malformed = Problem::from(with("hunter2/x").client().unwrap_err());
    assert!(!format!("{cause} {hint} {malformed} {:?}", with("hunter2")).contains("hunter2"));
}

#[tokio::test]
async fn the_system_proxy_serves_everything_but_loopback() {
    let rig = Rig::start().await;
    if !is_rerun() {
        let gateway = Gateway::start(rig.fake.address, Some("dana:p@ss")).await;
        let proxy = format!("http://dana:p%40ss@{}", gateway.address);
        let ca = gateway.ca.pem();
        rerun_with(&[("HTTPS_PROXY", &proxy), ("HTTP_PROXY", &proxy), ("NO_PROXY", "none.invalid"), ("TEST_CA", &ca)])
            .await;
        return assert_eq!(*gateway.hosts.lock().unwrap(), ["fabrikam.invalid"]);
    }
    let extra_ca = Some(rig.write("root.pem", std::env::var("TEST_CA").unwrap()));
    let http = Network { proxy: None, extra_ca }.client().unwrap();
    assert_eq!(http.get(HOST).send().await.unwrap().status(), 401);
    assert_eq!(http.get(rig.fake.origin()).send().await.unwrap().status(), 404);
}

#[tokio::test]
async fn an_unknown_name_is_explained_without_the_rest_of_the_link() {
    struct NoNames;
    impl reqwest::dns::Resolve for NoNames {
        fn resolve(&self, _: reqwest::dns::Name) -> reqwest::dns::Resolving {
            Box::pin(async { Err("no such host".into()) })
        }
    }
    let http = reqwest::Client::builder().no_proxy().dns_resolver(NoNames).build().unwrap();
    let (cause, hint) = explain_transport(&http.get(HOST).send().await.unwrap_err());
    assert_eq!(cause, "The name fabrikam.invalid was not found.");
    assert!(hint.contains("spelling") && hint.contains("proxy"));
}

#[tokio::test]
async fn an_unusable_ca_file_is_named() {
    let rig = Rig::start().await;
    for path in [rig.write("notes.pem", "not a certificate"), rig.folder.path().join("missing.pem")] {
        let error = Network { proxy: None, extra_ca: Some(path.clone()) }.client().unwrap_err();
        assert!(error.to_string().contains(path.to_str().unwrap()));
    }
}
