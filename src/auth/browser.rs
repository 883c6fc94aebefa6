//! The authorization code flow with PKCE, answered on loopback.

use std::io;
use std::net::{Ipv4Addr, Ipv6Addr};
use std::sync::Arc;
use std::time::{Duration, Instant};

use axum::extract::{Query, State};
use axum::http::StatusCode;
use oauth2::basic::BasicClient;
use oauth2::{AuthUrl, ClientId, CsrfToken, PkceCodeChallenge, RedirectUrl, Scope};
use serde::Deserialize;
use tokio::net::TcpListener;
use tokio::sync::mpsc;
use tokio::task::JoinSet;

use super::entra::{Entra, Tokens};
use super::{AuthError, Prompt, blocking};

/// Opens an address in a browser, and says whether it could.
pub(super) type Opener = Arc<dyn Fn(&str) -> bool + Send + Sync>;

const OPENER_TIMEOUT: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub(super) struct Browser {
    pub opener: Opener,
    /// How long the user has to finish.
    pub timeout: Duration,
}

#[derive(Deserialize)]
struct Callback {
    state: Option<String>,
    code: Option<String>,
    error: Option<String>,
    error_description: Option<String>,
}

impl Default for Browser {
    fn default() -> Self {
        Self { opener: Arc::new(open_system_browser), timeout: Duration::from_secs(300) }
    }
}

impl Browser {
    pub async fn sign_in(
        &self,
        entra: &Entra,
        account: Option<&str>,
        on_prompt: &(impl Fn(Prompt) + Sync),
    ) -> Result<Tokens, AuthError> {
        let (port, listeners) = listen().await.map_err(listener_error)?;
        // No path and no slash: Entra compares this text with the registered `http://localhost`.
        let redirect = format!("http://localhost:{port}");
        let scope = entra.user_scope();
        let (challenge, verifier) = PkceCodeChallenge::new_random_sha256();
        let (hint_name, hint) = account.map_or(("prompt", "select_account"), |account| ("login_hint", account));
        let (url, state) = BasicClient::new(ClientId::new(entra.client_id.clone()))
            .set_auth_uri(AuthUrl::new(entra.authority.endpoint("authorize")).map_err(|_| AuthError::InvalidTenant)?)
            .set_redirect_uri(RedirectUrl::new(redirect.clone()).map_err(listener_error)?)
            .authorize_url(CsrfToken::new_random)
            .add_scope(Scope::new(scope.clone()))
            .set_pkce_challenge(challenge)
            .add_extra_param("response_mode", "query")
            .add_extra_param(hint_name, hint)
            .url();

        let (sender, mut callbacks) = mpsc::channel(1);
        let router =
            axum::Router::new().route("/", axum::routing::get(receive)).with_state((state.into_secret(), sender));
        // Dropping the set, as cancelling does, closes the port.
        let servers: JoinSet<_> =
            listeners.into_iter().map(|listener| axum::serve(listener, router.clone()).into_future()).collect();

        let deadline = Instant::now() + self.timeout;
        let opener = self.opener.clone();
        let address = url.to_string();
        let opened = blocking::run(OPENER_TIMEOUT, move || opener(&address)).await.unwrap_or(false);
        on_prompt(Prompt::Browser { url: url.into(), opened, deadline });
        let callback = tokio::time::timeout_at(deadline.into(), callbacks.recv()).await;
        drop(servers);

        let Callback { code, error, error_description, .. } = callback.ok().flatten().ok_or(AuthError::TimedOut)?;
        let Some(code) = code else {
            return Err(entra.refusal(&error.unwrap_or_default(), &error_description.unwrap_or_default()).into());
        };
        let fields =
            [("code", &code), ("redirect_uri", &redirect), ("code_verifier", verifier.secret()), ("scope", &scope)];
        entra.redeem("authorization_code", &fields.map(|(name, value)| (name, value.as_str()))).await
    }
}

/// A browser may take `localhost` for either address, so both are held where the machine has IPv6.
async fn listen() -> io::Result<(u16, Vec<TcpListener>)> {
    let v4 = TcpListener::bind((Ipv4Addr::LOCALHOST, 0)).await?;
    let port = v4.local_addr()?.port();
    let v6 = TcpListener::bind((Ipv6Addr::LOCALHOST, port)).await;
    Ok((port, std::iter::once(v4).chain(v6).collect()))
}

/// Answers in plain text and echoes nothing, since any web page can send requests here.
async fn receive(
    State((state, sender)): State<(String, mpsc::Sender<Callback>)>,
    Query(callback): Query<Callback>,
) -> (StatusCode, &'static str) {
    let page = match (&callback.code, &callback.error) {
        _ if callback.state.as_ref() != Some(&state) => None,
        (Some(_), _) => Some("dvdelta has your sign-in. Close this tab and return to the terminal."),
        (None, Some(_)) => Some("The sign-in did not succeed. The terminal says why."),
        (None, None) => None,
    };
    match page.filter(|_| sender.try_send(callback).is_ok()) {
        Some(page) => (StatusCode::OK, page),
        None => {
            (StatusCode::BAD_REQUEST, "dvdelta is not waiting for this sign-in. Use the newest link in the terminal.")
        }
    }
}

/// With no desktop, the fallback would be a text browser that takes over the terminal.
fn open_system_browser(url: &str) -> bool {
    let any_set =
        |names: &[&str]| names.iter().any(|name| std::env::var_os(name).is_some_and(|value| !value.is_empty()));
    let has_desktop = if cfg!(any(windows, target_os = "macos")) {
        !any_set(&["SSH_CONNECTION"])
    } else {
        any_set(&["BROWSER", "DISPLAY", "WAYLAND_DISPLAY", "WSL_DISTRO_NAME"])
    };
    has_desktop && webbrowser::open(url).is_ok()
}

fn listener_error(error: impl ToString) -> AuthError {
    AuthError::Listener(error.to_string())
}
