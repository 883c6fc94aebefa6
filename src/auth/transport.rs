//! Says why a request got no answer.

use std::error::Error;

use super::environment::is_loopback;

const SET_PROXY: &str = "If this network needs a proxy, set proxy under [network] in settings.toml, or HTTPS_PROXY.";
#[cfg(windows)]
const PAC: &str = "Windows finds its proxy through a PAC script, which dvdelta cannot run. Ask IT for the proxy's \
                   address and set proxy under [network] in settings.toml.";
#[cfg(windows)]
const DETECTED: &str = "Windows is set to detect a proxy automatically, which dvdelta cannot do. If this network has \
                        one, ask IT for its address and set proxy under [network] in settings.toml.";

/// The cause and the next step. Only the host is quoted: a URL may hold a delta token, and a proxy's a password.
pub fn explain_transport(error: &reqwest::Error) -> (String, String) {
    let host = error.url().map_or("the server", |url| &url[url::Position::BeforeHost..url::Position::AfterPort]);
    // reqwest keeps its connectors' error types private, so their texts are all there is to go by.
    let causes: Vec<String> =
        std::iter::successors(error.source(), |&cause| cause.source()).map(ToString::to_string).collect();
    let mentions = |text: &str| causes.iter().any(|cause| cause.to_lowercase().contains(text));
    let root = causes.last().map_or("no reason was given", |cause| cause.trim_end_matches('.'));
    let proxy_advice = advice_on_windows_proxy().unwrap_or(SET_PROXY);

    if mentions("proxy authorization required") {
        let hint = "Put user:password@ before the proxy's host, in HTTPS_PROXY or settings.toml. If it wants Windows \
                    sign-in (NTLM or Kerberos), run a local relay such as Px and use that as the proxy.";
        ("The proxy wants a user name and password (407).".to_owned(), hint.to_owned())
    } else if mentions("tunnel") {
        let hint = "Check the environment's address, and the proxy's in settings.toml, HTTPS_PROXY or the system \
                    settings. The proxy may block this host.";
        (format!("The proxy gave no connection to {host}: {root}."), hint.to_owned())
    } else if mentions("certificate") {
        let hint = "If this network inspects TLS, add its root certificate to the operating system's store, or set \
                    extra_ca under [network] in settings.toml. Check the computer's clock too.";
        (format!("The TLS certificate of {host} is not trusted: {root}."), hint.to_owned())
    } else if mentions("dns error") {
        (format!("The name {host} was not found."), format!("Check its spelling and your connection. {proxy_advice}"))
    } else if error.is_connect() && error.url().is_some_and(is_loopback) {
        (format!("Could not connect to {host}: {root}."), "Check that the local service is still running.".to_owned())
    } else if error.is_connect() {
        (format!("Could not connect to {host}: {root}."), format!("Check your connection and VPN. {proxy_advice}"))
    } else if error.is_timeout() {
        (format!("No answer came from {host} in time."), "Check your connection, then try again.".to_owned())
    } else {
        (format!("The connection to {host} broke: {root}."), "Check your connection, then try again.".to_owned())
    }
}

/// For the two ways in which Windows finds a proxy that it does not tell other programs.
#[cfg(windows)]
fn advice_on_windows_proxy() -> Option<&'static str> {
    // A bit of the flags that follow a version and a counter, of four bytes each.
    const AUTO_DETECT: u8 = 0x08;
    let settings =
        windows_registry::CURRENT_USER.open(r"Software\Microsoft\Windows\CurrentVersion\Internet Settings").ok()?;
    if settings.get_string("AutoConfigURL").is_ok_and(|script| !script.is_empty()) {
        return Some(PAC);
    }
    let connection = settings.open("Connections").ok()?.get_value("DefaultConnectionSettings").ok()?;
    (connection.get(8)? & AUTO_DETECT != 0).then_some(DETECTED)
}

#[cfg(not(windows))]
fn advice_on_windows_proxy() -> Option<&'static str> {
    None
}
