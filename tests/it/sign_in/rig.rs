//! A user's machine: a home folder, a key store and a browser, beside the fake service.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use dvdelta::auth::{
    AuthError, Authenticator, Credential, Environment, KeyStore, Method, Network, Profile, Prompt, SignedIn,
};
use dvdelta::home::Home;
use secrecy::ExposeSecret;
use tempfile::TempDir;

use super::fake_entra::{APP, FakeEntra};

pub struct Rig {
    pub fake: FakeEntra,
    pub folder: TempDir,
    pub keys: Arc<Keys>,
    pub http: reqwest::Client,
}

#[derive(Default)]
pub struct Keys {
    pub key: Mutex<Option<Vec<u8>>>,
    pub locked: Mutex<bool>,
}

impl KeyStore for Keys {
    fn get(&self) -> Result<Option<Vec<u8>>, String> {
        if *self.locked.lock().unwrap() {
            Err("the store is locked".into())
        } else {
            Ok(self.key.lock().unwrap().clone())
        }
    }

    fn set(&self, key: &[u8]) -> Result<(), String> {
        *self.key.lock().unwrap() = Some(key.to_vec());
        Ok(())
    }
}

impl Rig {
    pub async fn start() -> Self {
        let folder = tempfile::Builder::new().prefix("Zoë Müller ").tempdir().unwrap();
        Self {
            fake: FakeEntra::start().await,
            folder,
            keys: Arc::default(),
            http: Network::default().client().unwrap(),
        }
    }

    pub fn home(&self) -> Home {
        Home::within(&self.folder.path().join("home"))
    }

    /// As a new run of dvdelta would have: it shares only the files and the key store with earlier ones.
    pub fn authenticator(&self) -> Authenticator {
        Authenticator::new(&self.home(), self.http.clone())
            .with_key_store(self.keys.clone())
            .with_browser(|_| false)
            .with_browser_timeout(std::time::Duration::from_secs(60))
    }

    pub fn profile(&self, method: Method) -> Profile {
        let profile = Profile { method, ..Profile::new(Environment::parse(&self.fake.origin()).unwrap()) };
        if method.is_application() { Profile { client_id: APP.into(), ..profile } } else { profile }
    }

    /// A user who finishes every sign-in that they are shown.
    pub fn user(&self) -> impl Fn(Prompt) + Send + Sync + use<> {
        let http = self.http.clone();
        move |prompt| {
            if let Prompt::Browser { url, .. } = prompt {
                tokio::spawn(visit(http.clone(), url));
            }
        }
    }

    pub async fn sign_in(&self, profile: &Profile, secret: Option<&str>) -> Result<SignedIn, AuthError> {
        self.authenticator().sign_in(profile, secret.map(Into::into), self.user()).await
    }

    pub async fn sign_in_and_remember(&self, profile: &Profile, secret: Option<&str>) -> SignedIn {
        let signed_in = self.sign_in(profile, secret).await.unwrap();
        assert_eq!(self.authenticator().remember(&signed_in).await, [""; 0]);
        if secret.is_some() {
            assert_eq!(self.authenticator().save_secret(&signed_in).await, [""; 0]);
        }
        signed_in
    }

    /// The resource that the service issued the credential's current token for.
    pub async fn audience(&self, credential: &Credential) -> String {
        let token = credential.token().await.unwrap();
        self.fake.books().audiences[token.expose_secret()].clone()
    }

    pub fn write(&self, name: &str, contents: impl AsRef<[u8]>) -> PathBuf {
        let path = self.folder.path().join(name);
        std::fs::write(&path, contents).unwrap();
        path
    }
}

/// Follows the redirect from the sign-in page to dvdelta's listener, and returns what that shows.
pub async fn visit(http: reqwest::Client, url: String) -> String {
    let redirect = http.get(url).send().await.unwrap();
    http.get(redirect.headers()["location"].to_str().unwrap()).send().await.unwrap().text().await.unwrap()
}

const RERUN: &str = "DVDELTA_TEST_RERUN";

pub fn is_rerun() -> bool {
    std::env::var_os(RERUN).is_some()
}

/// Runs the calling test again in a process of its own, since a test may not change this one's variables.
pub async fn rerun_with(variables: &[(&str, &str)]) {
    let test = std::thread::current().name().unwrap().to_owned();
    let mut command = tokio::process::Command::new(std::env::current_exe().unwrap());
    let output =
        command.args(["--exact", &test]).env(RERUN, "1").envs(variables.iter().copied()).output().await.unwrap();
    let report = String::from_utf8_lossy(&output.stdout);
    assert!(report.contains(" 1 passed"), "{report}");
}
