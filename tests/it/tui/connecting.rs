//! Signing in from the explorer, against the demo environment and a stand-in for Entra.

use std::sync::Arc;

use dvdelta::auth::{Environment, Network, Settings};
use dvdelta::dataverse::Connector;
use dvdelta::demo::{Experiment, Fault, FaultKind, Quirks, Service};
use dvdelta::home::Home;
use dvdelta::session::Session;
use dvdelta::tui::{Start, Theme};
use serde_json::json;

use super::driver::{Driver, connector};
use crate::sign_in::fake_entra::{APP, CLIENT_SECRET, CORRELATION_ID, FakeEntra, TENANT};
use crate::sign_in::rig::{Keys, visit};
use crate::support::Rig;

struct Tenant {
    entra: FakeEntra,
    keys: Arc<Keys>,
    rig: Rig,
}

impl Tenant {
    async fn start() -> Self {
        let tenant = Self { entra: FakeEntra::start().await, keys: Arc::default(), rig: Rig::new() };
        tenant.adopt(&tenant.rig.service);
        tenant
    }

    /// Makes an environment send its users here, and accept the tokens that are still on the books.
    fn adopt(&self, service: &Service) {
        let challenge_authority = Some(format!("{}/{TENANT}/oauth2/authorize", self.entra.origin()));
        service.set_quirks(Quirks { challenge_authority, ..Quirks::default() });
        let entra = self.entra.clone();
        service
            .on_request(move |service, _| entra.books().audiences.keys().for_each(|token| service.accept_token(token)));
    }

    fn home(&self) -> Home {
        Home::within(self.rig.folder.path())
    }

    /// A new run of dvdelta, whose user finishes each sign-in in the browser.
    async fn run(&self, start: Start) -> Driver {
        let keys = self.keys.clone();
        let runtime = tokio::runtime::Handle::current();
        let discovery = self.entra.origin();
        let connector = Connector::new(self.home()).equipped(move |authenticator| {
            let runtime = runtime.clone();
            authenticator.with_key_store(keys.clone()).with_discovery_url(&discovery).with_browser(move |url| {
                runtime.spawn(visit(Network::default().client().unwrap(), url.to_owned()));
                true
            })
        });
        Driver::start(connector, start, Theme::Dark, (120, 30)).await
    }

    fn browser_visits(&self) -> usize {
        self.entra.books().authorize_requests.len()
    }
}

#[tokio::test]
async fn a_pasted_link_leads_through_the_browser_to_a_session_that_resumes_silently() {
    let tenant = Tenant::start().await;
    let service = &tenant.rig.service;
    let mut ui = tenant.run(Start::Home).await;
    ui.press("Enter").await.sees("meant for development");
    ui.paste(&format!(" {}/main.aspx?etn=account&id=1\r\n", service.url()))
        .await
        .press("Enter")
        .await
        .sees("· Dana Ruiz");
    ui.write("account").await.press("Enter Enter").await.sees("change something in Dataverse").press("q").await;

    service.run(Experiment::BusyMorning, Some("account"));
    let mut ui = tenant.run(Start::Home).await;
    ui.press("End Enter").await.sees("offline").press("F5").await.sees("2 unchanged").sees("· Dana Ruiz");
    ui.press("H n").await.sees("Saved profiles").press("Enter").await.sees("Pick a table");
    assert_eq!(tenant.browser_visits(), 1);
    ui.press("Esc F8").await.sees("Signed out").press("Enter").await.sees("Pick a table");
    assert_eq!(tenant.browser_visits(), 2);
}

#[tokio::test]
async fn a_colleague_signs_in_and_is_back_where_they_were() {
    let tenant = Tenant::start().await;
    tenant.rig.baseline("account", &["fax"]).await;
    tenant.rig.service.set_user("Sam Okoye");
    let mut ui = tenant.run(Start::Session(tenant.rig.path.clone())).await;
    ui.press("F5").await.sees("Sign-in needed").press("Enter Enter").await;
    ui.sees("Fetch 1 (by another user) ·");

    // The sign-in is revoked in mid-session.
    tenant.entra.books().audiences.clear();
    tenant.entra.books().refresh_tokens.clear();
    tenant.rig.service.rotate_token();
    ui.press("F5").await.sees("Sign-in needed").press("Enter Enter").await.sees("Fetch 2 ·");
}

#[tokio::test]
async fn a_connection_string_fills_the_form_and_its_secret_never_shows() {
    let tenant = Tenant::start().await;
    let string = format!(
        "AuthType=ClientSecret;\r\nUrl={};ClientId={APP};ClientSecret={CLIENT_SECRET}",
        tenant.rig.service.url()
    );
    let mut ui = tenant.run(Start::Home).await;
    ui.press("n").await.write(&string.replace("\r\n", "")).await.sees_no(CLIENT_SECRET).press("^u").await;
    ui.paste(&string).await.sees(APP).sees_no(CLIENT_SECRET);
    tenant.entra.refuse_next("invalid_client", 7_000_222);
    ui.press("Enter").await.sees("AADSTS7000222").sees(CORRELATION_ID);
    assert_eq!(Settings::load(&tenant.home()).unwrap().profiles, []);
    ui.press("Esc Enter").await.sees("Pick a table");
}

#[tokio::test]
async fn the_device_code_is_shown_and_the_wait_can_be_cancelled() {
    let tenant = Tenant::start().await;
    let pending = || {
        axum::response::IntoResponse::into_response((
            axum::http::StatusCode::BAD_REQUEST,
            r#"{"error":"authorization_pending"}"#,
        ))
    };
    tenant.entra.books().scripted.extend(std::iter::repeat_with(pending).take(1000));
    let mut ui = tenant.run(Start::Home).await;
    ui.press("n").await.paste(tenant.rig.service.url()).await.press("Down Right").await;
    ui.hit("Enter").wait_for("and enter the code").await.press("Esc").await.sees("Cancelled").sees("Environment");
}

#[tokio::test]
async fn discovery_offers_a_list_and_an_fno_address_is_explained() {
    let tenant = Tenant::start().await;
    tenant.entra.books().instances =
        json!([{"FriendlyName": "Fabrikam UAT", "Url": tenant.rig.service.url(), "State": 0}]);
    let mut ui = tenant.run(Start::Home).await;
    ui.press("n").await.paste("https://fabrikam.operations.dynamics.com/?cmp=usmf").await.press("Enter").await;
    ui.sees("finance and operations").press("Esc F3 Enter").await.sees("Fabrikam UAT");
    ui.press("Enter").await.sees("Pick a table");
    assert_eq!(tenant.browser_visits(), 1);
}

#[tokio::test]
async fn a_new_session_like_this_works_in_another_environment_that_lacks_a_column() {
    let tenant = Tenant::start().await;
    let other = Service::start().await.unwrap();
    tenant.adopt(&other);
    other.drop_column("account", "fax");
    tenant.rig.baseline("account", &["fax", "telephone1"]).await;
    tenant.rig.baseline("contact", &["jobtitle"]).await;
    let mut ui = tenant.run(Start::Session(tenant.rig.path.clone())).await;
    ui.press("H End l").await.paste(other.url()).await.press("Enter").await;
    ui.sees("Account · Baseline").sees("Contact").sees("This environment lacks account.fax").sees("Main Phone");
}

#[tokio::test]
async fn a_host_that_only_the_session_file_names_is_not_contacted() {
    let rig = Rig::new();
    Session::create(&rig.path, &Environment::parse("https://dataverse.invalid").unwrap(), false).unwrap();
    rig.baseline("account", &["fax"]).await;
    let connector = connector(rig.folder.path()).with_token("a token for elsewhere");
    let mut ui = Driver::start(connector, Start::Session(rig.path.clone()), Theme::Dark, (120, 30)).await;
    ui.press("o").await.sees("Not opened").press("F5").await.sees("not a known Dataverse");
    ui.press("Enter Enter").await.sees("No environment was given");
    assert!(ui.opened.lock().unwrap().is_empty());
}

#[tokio::test]
async fn a_token_that_expires_in_mid_fetch_is_renewed_without_the_user() {
    let tenant = Tenant::start().await;
    let Tenant { rig, entra, .. } = &tenant;
    rig.start(crate::support::Start::new("account", &["fax", "telephone1"]).pages_of(5)).await;
    let mut ui = tenant.run(Start::Session(rig.path.clone())).await;
    ui.press("F5 Enter Enter").await.sees("Fetch 1 ·");
    rig.service.run(Experiment::BulkUpdate, Some("account"));
    rig.service.inject(Fault::new(FaultKind::TokenExpiry).on(3));
    ui.press("F5").await.sees("Fetch 2: 25 updated");
    assert_eq!((entra.last_token_request()["grant_type"].as_str(), tenant.browser_visits()), ("refresh_token", 1));
    rig.assert_snapshot_equals_service("account");
}

#[tokio::test]
async fn going_back_to_connect_starts_again_at_the_tables() {
    let tenant = Tenant::start().await;
    let mut ui = tenant.run(Start::Home).await;
    ui.press("n").await.paste(tenant.rig.service.url()).await.press("Enter Enter").await.sees("Pick the columns");
    ui.press("Esc Esc Enter").await.sees("Pick a table");
}

#[tokio::test]
async fn a_watch_goes_on_after_a_sign_in() {
    let tenant = Tenant::start().await;
    tenant.rig.baseline("account", &["fax"]).await;
    let mut ui = tenant.run(Start::Session(tenant.rig.path.clone())).await;
    ui.press("F5 Enter Enter").await;
    tenant.entra.books().audiences.clear();
    tenant.entra.books().refresh_tokens.clear();
    tenant.rig.service.rotate_token();
    tenant.rig.service.run(Experiment::Create, Some("account"));
    ui.press("w Enter").await.sees("Sign-in needed").press("Enter Enter").await.sees("Watching").sees("1 created");
}

#[tokio::test]
async fn a_secret_is_saved_only_with_the_tick() {
    for (keys, is_saved) in [("Enter", false), ("Down Down Down Down Space Enter", true)] {
        let tenant = Tenant::start().await;
        tenant.rig.baseline("account", &["fax"]).await;
        let string = format!(
            "AuthType=ClientSecret;Url={};ClientId={APP};ClientSecret={CLIENT_SECRET}",
            tenant.rig.service.url()
        );
        let mut ui = tenant.run(Start::Home).await;
        ui.press("n").await.paste(&string).await.sees("[ ] Save the secret").press(keys).await.sees("Pick a table");
        let mut later = tenant.run(Start::Session(tenant.rig.path.clone())).await;
        later.press("F5").await.sees(if is_saved { "Fetch 1: no changes" } else { "Sign-in needed" });
    }
}

#[tokio::test]
async fn a_sign_in_takes_up_the_fetch_that_needed_it_and_not_a_later_question() {
    let tenant = Tenant::start().await;
    tenant.rig.baseline("account", &["fax"]).await;
    let mut ui = tenant.run(Start::Session(tenant.rig.path.clone())).await;
    ui.press("p").await.sees("Sign-in needed").press("Esc F5 Enter Enter").await.sees("Fetch 1: no changes");
    assert!(tenant.rig.service.requests().iter().all(|request| !format!("{request:?}").contains("$count")));
}

#[tokio::test]
async fn signing_out_in_mid_session_stops_its_requests() {
    let tenant = Tenant::start().await;
    tenant.rig.baseline("account", &["fax"]).await;
    let mut ui = tenant.run(Start::Session(tenant.rig.path.clone())).await;
    ui.press("F5 Enter Enter").await.choose(":", "Sign in again").await.press("Up F8").await.sees("Signed out");
    tenant.rig.service.clear_requests();
    ui.press("Esc").await.sees("offline").press("F5").await.sees("Sign-in needed");
    assert_eq!(tenant.rig.service.requests().len(), 0);
}
