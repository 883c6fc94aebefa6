//! The browser flow and its loopback listener.

use std::collections::HashMap;
use std::time::Duration;

use dvdelta::auth::{AuthError, Authenticator, Method, Profile, Prompt, SAMPLE_CLIENT_ID, SignedIn, explain_aadsts};
use dvdelta::problem::{Problem, Remedy};
use tokio::io::AsyncWriteExt;
use tokio::net::TcpStream;
use tokio::task::JoinHandle;
use url::Url;

use super::fake_entra::{CORRELATION_ID, DANA, TENANT};
use super::rig::{Rig, visit};

/// A sign-in that is waiting for the browser.
struct Waiting {
    task: JoinHandle<Result<SignedIn, AuthError>>,
    url: String,
    opened: bool,
    listener: String,
    state: String,
}

async fn start(authenticator: Authenticator, profile: Profile) -> Waiting {
    let (sender, mut prompts) = tokio::sync::mpsc::unbounded_channel();
    let task =
        tokio::spawn(
            async move { authenticator.sign_in(&profile, None, move |prompt| sender.send(prompt).unwrap()).await },
        );
    let Some(Prompt::Browser { url, opened, .. }) = prompts.recv().await else { panic!("no browser prompt") };
    let query: HashMap<_, _> = Url::parse(&url).unwrap().query_pairs().into_owned().collect();
    let listener = query["redirect_uri"].replace("http://localhost", "127.0.0.1");
    Waiting { task, url, opened, listener, state: query["state"].clone() }
}

#[tokio::test]
async fn signs_in_at_the_challenges_tenant_for_the_environments_own_origin() {
    let rig = Rig::start().await;
    let first = rig.sign_in(&rig.profile(Method::Browser), None).await.unwrap();
    assert_eq!(rig.audience(&first.credential).await, rig.fake.origin());
    assert_eq!(rig.fake.last_token_request()["tenant"], TENANT);
    assert_eq!(first.profile.account.as_deref(), Some(DANA));
    assert!(first.notices.is_empty());

    rig.sign_in(&Profile { tenant: Some(" Fabrikam.example ".into()), ..first.profile }, None).await.unwrap();
    assert_eq!(rig.fake.last_token_request()["tenant"], "fabrikam.example");
    let asked = &rig.fake.books().authorize_requests;
    assert_eq!((&*asked[0]["prompt"], asked[0].get("login_hint")), ("select_account", None));
    assert_eq!((&*asked[1]["login_hint"], asked[1].get("prompt")), (DANA, None));
}

#[tokio::test]
async fn the_listener_outlasts_stray_requests() {
    let rig = Rig::start().await;
    let Waiting { task, url, opened, listener, state } = start(rig.authenticator(), rig.profile(Method::Browser)).await;
    assert!(!opened);

    let _idle = TcpStream::connect(&listener).await.unwrap();
    TcpStream::connect(&listener).await.unwrap().write_all(b"\x16\x03\x01 not http\r\n\r\n").await.unwrap();
    for (path, status) in [
        ("/favicon.ico".to_owned(), 404),
        ("/".to_owned(), 400),
        ("/?code=stale&state=<script>".to_owned(), 400),
        ("/?error=access_denied".to_owned(), 400),
        (format!("/?state={state}"), 400),
        (format!("/?code={}&state=wrong", "x".repeat(30_000)), 400),
    ] {
        let reply = rig.http.get(format!("http://{listener}{path}")).send().await.unwrap();
        assert_eq!(reply.status(), status, "{path:.40}");
        assert!(!reply.text().await.unwrap().contains("script"));
    }

    assert!(visit(rig.http.clone(), url).await.contains("return to the terminal"));
    assert_eq!(rig.audience(&task.await.unwrap().unwrap().credential).await, rig.fake.origin());
    assert_eq!(rig.fake.books().token_requests.len(), 1);
}

#[tokio::test]
async fn a_refusal_in_the_callback_shows_cause_consent_link_and_correlation_id() {
    let rig = Rig::start().await;
    let waiting = start(rig.authenticator(), rig.profile(Method::Browser)).await;
    let description = format!(
        "AADSTS65001: No consent. Trace ID: 1 Correlation ID: {CORRELATION_ID} Timestamp: 2027-01-05 09:00:00Z"
    );
    let query = [("error", "consent_required"), ("error_description", &description), ("state", &waiting.state)];
    rig.http
        .get(Url::parse_with_params(&format!("http://{}/", waiting.listener), query).unwrap())
        .send()
        .await
        .unwrap();

    let problem = Problem::from(waiting.task.await.unwrap().unwrap_err());
    let details = format!("(AADSTS65001: No consent; correlation id {CORRELATION_ID}; 2027-01-05 09:00:00Z)");
    assert_eq!(problem.cause, format!("Nobody has consented to this app in the tenant. {details}"));
    assert!(problem.hint.ends_with(&format!("/{TENANT}/adminconsent?client_id={SAMPLE_CLIENT_ID}")));
    assert_eq!(problem.remedy, Some(Remedy::SignIn));
}

#[tokio::test]
async fn cancelling_closes_the_port() {
    let rig = Rig::start().await;
    let waiting = start(rig.authenticator().with_browser(|_| true), rig.profile(Method::Browser)).await;
    assert!(waiting.opened);
    waiting.task.abort();
    assert!(waiting.task.await.unwrap_err().is_cancelled());
    // Binding, unlike connecting, cannot disturb another test's listener.
    let freed = async {
        while tokio::net::TcpListener::bind(&waiting.listener).await.is_err() {
            tokio::task::yield_now().await;
        }
    };
    tokio::time::timeout(Duration::from_secs(30), freed).await.unwrap();
}

#[tokio::test]
async fn a_closed_browser_ends_at_the_deadline() {
    let rig = Rig::start().await;
    let waiting = start(rig.authenticator().with_browser_timeout(Duration::ZERO), rig.profile(Method::Browser)).await;
    assert!(matches!(waiting.task.await.unwrap(), Err(AuthError::TimedOut)));
}

#[tokio::test]
async fn nothing_opens_for_a_bad_tenant_or_a_site_that_is_not_dataverse() {
    let rig = Rig::start().await;
    for tenant in ["a/b", "..", "--debug", "a&b"] {
        let profile = Profile { tenant: Some(tenant.into()), ..rig.profile(Method::Browser) };
        assert!(matches!(rig.sign_in(&profile, None).await, Err(AuthError::InvalidTenant)), "{tenant}");
    }
    rig.fake.books().authority = None;
    let error = rig.sign_in(&rig.profile(Method::Browser), None).await.unwrap_err();
    assert!(matches!(error, AuthError::NoChallenge { status: 404, .. }));
}

#[cfg(target_os = "linux")]
#[tokio::test]
async fn the_browser_variable_names_the_program_that_gets_the_address() {
    use std::os::unix::fs::PermissionsExt;

    use super::rig::{is_rerun, rerun_with};

    if !is_rerun() {
        let folder = tempfile::tempdir().unwrap();
        let script = folder.path().join("browser");
        std::fs::write(&script, "#!/bin/sh\nprintf %s \"$1\" > \"$0.pipe\"\n").unwrap();
        std::fs::set_permissions(&script, std::fs::Permissions::from_mode(0o700)).unwrap();
        assert!(std::process::Command::new("mkfifo").arg(script.with_extension("pipe")).status().unwrap().success());
        return rerun_with(&[("BROWSER", script.to_str().unwrap())]).await;
    }
    let rig = Rig::start().await;
    let authenticator = Authenticator::new(&rig.home(), rig.http.clone()).with_key_store(rig.keys.clone());
    let waiting = start(authenticator, rig.profile(Method::Browser)).await;
    assert!(waiting.opened);
    assert_eq!(std::fs::read_to_string(std::env::var("BROWSER").unwrap() + ".pipe").unwrap(), waiting.url);
}

#[test]
fn a_code_seen_in_the_browser_is_explained_by_its_whole_number() {
    let cause = |pasted| explain_aadsts(pasted).unwrap().cause;
    assert!(cause(" 53003 ").contains("Conditional Access"));
    assert!(cause("aadsts530035").contains("security defaults"));
    assert!(cause("AADSTS123").ends_with("refused the sign-in. (AADSTS123)"));
    let page = format!("Sorry.\r\nAADSTS50011: The redirect URI does not match.\r\nCorrelation Id: {CORRELATION_ID}");
    let problem = explain_aadsts(&page).unwrap();
    assert!(problem.cause.contains(CORRELATION_ID) && problem.hint.contains("http://localhost"));
    assert_eq!(explain_aadsts("it did not work"), None);
}
