//! An error status from Dataverse: what it means and what to do about it.

use std::fmt;
use std::time::Duration;

use serde::Deserialize;

use crate::model::{ENABLE_STEPS, text};

pub(super) const TIMEOUT_HINT: &str =
    "Try again later. Nothing is lost. If it stays, take a baseline with fewer columns or a smaller --page-size.";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub status: u16,
    pub code: Option<u32>,
    /// Empty unless the body was a Dataverse error, so that a gateway's HTML is never shown.
    pub message: String,
    pub request_id: Option<String>,
    pub retry_after: Option<Duration>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Reason {
    Throttled,
    Unavailable,
    /// The query took too long, which a smaller page may not.
    TimedOut,
    LinkExpired,
    /// A next link that the service no longer follows.
    BadPagingCookie,
    /// On a delta link, this means that its token is malformed.
    InvalidArgument,
    TrackingOff,
    IntersectUntracked,
    UnknownProperty(String),
    Privilege(Option<String>),
    NotAMember,
    UserDisabled,
    AdminMode,
    EnvironmentDisabled,
    IpBlocked,
    Unauthenticated,
    Forbidden,
    ProxySignIn,
    UrlTooLong,
    Redirected,
    NotFound,
    Other,
}

impl Refusal {
    pub fn read(status: u16, body: &[u8]) -> Self {
        #[derive(Deserialize)]
        struct Body {
            error: Fault,
        }
        #[derive(Default, Deserialize)]
        struct Fault {
            code: Option<Code>,
            message: Option<String>,
        }
        #[derive(Deserialize)]
        #[serde(untagged)]
        enum Code {
            Text(String),
            Number(i64),
        }
        let fault = serde_json::from_slice(super::client::without_bom(body))
            .map_or_else(|_| Fault::default(), |body: Body| body.error);
        // Codes come in hex or as signed decimals.
        let code = fault.code.and_then(|code| match code {
            Code::Number(number) => Some(number),
            Code::Text(code) => match code.to_lowercase().strip_prefix("0x") {
                Some(hex) => i64::from_str_radix(hex, 16).ok(),
                None => code.parse().ok(),
            },
        });
        let message = fault.message.unwrap_or_default();
        Self { status, code: code.map(|code| code as u32), message, request_id: None, retry_after: None }
    }

    /// By code, then by message, then by status, since few of the statuses are documented.
    pub fn reason(&self) -> Reason {
        let lower_case = self.message.to_lowercase();
        let says = |words: &str| self.message.contains(words);
        let after = |start: &str, end: char| Some(self.message.split_once(start)?.1.split(end).next()?.to_owned());
        if let Some(property) = after("Could not find a property named '", '\'') {
            return Reason::UnknownProperty(property);
        }
        match (self.code.unwrap_or_default(), self.status) {
            // The database's troubles and query throttling pass, whatever status they come under.
            (0x8004_4151 | 0x8004_8573..=0x8004_8575, _) => Reason::TimedOut,
            (0x8004_8544 | 0x8004_8644 | 0x8004_8744 | 0x8004_8745, _) => Reason::Throttled,
            _ if ["sql timeout", "timeout expired"].iter().any(|words| lower_case.contains(words)) => Reason::TimedOut,
            (0x8004_4150 | 0x8007_3000..=0x8007_3003, _) => Reason::Unavailable,
            _ if ["sql error", "sql number:"].iter().any(|words| lower_case.contains(words)) => Reason::Unavailable,
            (0x8004_4352, _) | (_, 410) => Reason::LinkExpired,
            (0x8004_112a, _) => Reason::BadPagingCookie,
            (0x8007_2321 | 0x8007_2322 | 0x8007_2326, _) | (_, 429) => Reason::Throttled,
            (0x8004_0203, _) => Reason::InvalidArgument,
            (0x8007_2491, _) => Reason::TrackingOff,
            (0x8007_2492, _) => Reason::IntersectUntracked,
            (0x8007_2560, _) => Reason::NotAMember,
            (0x8004_0225, _) => Reason::UserDisabled,
            (code, _) if code == 0x8004_0220 || says("CheckPrivilege failed") => {
                Reason::Privilege(after("prv", ',').and_then(|rest| Some(format!("prv{}", rest.split(' ').next()?))))
            }
            _ if says("isn't enabled for change tracking") => Reason::TrackingOff,
            _ if says("not a member of the organization") => Reason::NotAMember,
            _ if says("Admin Only mode") => Reason::AdminMode,
            _ if says("is currently disabled") => Reason::EnvironmentDisabled,
            _ if says("your IP is blocked") => Reason::IpBlocked,
            (_, 408 | 504) => Reason::TimedOut,
            (_, 502 | 503) => Reason::Unavailable,
            (_, 300..=399) => Reason::Redirected,
            (_, 401) => Reason::Unauthenticated,
            (_, 403) => Reason::Forbidden,
            (_, 404) => Reason::NotFound,
            (_, 407) => Reason::ProxySignIn,
            (_, 414) => Reason::UrlTooLong,
            _ => Reason::Other,
        }
    }

    /// "HTTP 400, code 0x80044352, request id …", for a support case.
    pub fn evidence(&self) -> String {
        let code = self.code.map(|code| format!(", code {code:#010x}")).unwrap_or_default();
        let request = self.request_id.as_ref().map(|id| format!(", request id {id}")).unwrap_or_default();
        format!("HTTP {}{code}{request}", self.status)
    }

    pub fn hint(&self) -> String {
        let admin = "Ask the environment's admin to";
        match self.reason() {
            Reason::Throttled => "Wait a few minutes, then try again. Nothing is lost.".into(),
            Reason::Unavailable => "Try again later. Nothing is lost.".into(),
            Reason::TimedOut => TIMEOUT_HINT.into(),
            Reason::TrackingOff => ENABLE_STEPS.into(),
            Reason::IntersectUntracked => "Turn on change tracking for both related tables.".into(),
            Reason::UnknownProperty(_) => "Leave that column out.".into(),
            Reason::Privilege(name) => format!(
                "{admin} grant {} at organization level. Change tracking refuses a narrower depth, even on a table \
                 that you can browse.",
                name.as_deref().unwrap_or("Read on this table")
            ),
            Reason::NotAMember => format!(
                "Check that this is the right account. {admin} add it with a security role; an app needs an \
                 application user."
            ),
            Reason::UserDisabled => format!("{admin} enable the user."),
            Reason::AdminMode => "Use a System Administrator or System Customizer account, or wait.".into(),
            Reason::EnvironmentDisabled => format!("{admin} enable it in the Power Platform admin center."),
            Reason::IpBlocked => "Connect from the customer's network or VPN.".into(),
            Reason::Unauthenticated => "Sign in again, with an account of this environment's tenant.".into(),
            Reason::Forbidden => format!(
                "{admin} check your licence, roles and security group, and whether guests or this app's client id \
                 are blocked."
            ),
            Reason::ProxySignIn => "Put the proxy, with its user and password, in the network settings.".into(),
            Reason::UrlTooLong => "Choose fewer columns.".into(),
            Reason::Redirected | Reason::NotFound => "Check the environment's address and the table's name.".into(),
            Reason::LinkExpired | Reason::BadPagingCookie | Reason::InvalidArgument | Reason::Other => {
                "Try again. If it stays, give the request id to the environment's admin.".into()
            }
        }
    }
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let said = text::clip(self.message.lines().next().unwrap_or_default(), 400);
        let said = said.trim_end_matches('.');
        let cause = match self.reason() {
            Reason::Throttled => "Dataverse is throttling this user".into(),
            Reason::Unavailable => "Dataverse is not available".into(),
            Reason::TimedOut => "The request timed out".into(),
            Reason::TrackingOff => "Change tracking is off for this table".into(),
            Reason::UnknownProperty(name) => format!("The table has no column {name}"),
            Reason::Privilege(name) => {
                format!("Your roles lack {} at the depth needed", name.as_deref().unwrap_or("a privilege"))
            }
            Reason::NotAMember => "This account is not a member of the environment".into(),
            Reason::UserDisabled => "This user is disabled in the environment".into(),
            Reason::AdminMode => "The environment is in administration mode".into(),
            Reason::EnvironmentDisabled => "The environment is disabled".into(),
            Reason::IpBlocked => "The environment's IP firewall blocks this address".into(),
            Reason::Unauthenticated => "Dataverse did not accept the sign-in".into(),
            Reason::ProxySignIn => "The proxy asks for a sign-in".into(),
            Reason::UrlTooLong => "The column list is too long for one request".into(),
            Reason::Redirected => "The address redirects elsewhere, and a token never follows a redirect".into(),
            _ if said.is_empty() => "Dataverse refused the request".into(),
            _ => format!("Dataverse says: {said}"),
        };
        write!(f, "{cause} ({}).", self.evidence())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_code_is_read_in_any_spelling() {
        for code in [r#""0x80044352""#, r#""0X80044352""#, r#""-2147204270""#, "-2147204270"] {
            let body = format!(r#"{{"error":{{"code":{code},"message":"x"}}}}"#);
            assert_eq!(Refusal::read(400, body.as_bytes()).reason(), Reason::LinkExpired, "{code}");
        }
    }

    #[test]
    fn access_refusals_name_their_cause_fix_and_request() {
        let cases = [
            ("0x80072560", "The user is not a member of the organization.", "not a member", "application user"),
            ("", "The org is in Admin Only mode", "administration mode", "System Administrator"),
            ("", "The organization is currently disabled", "environment is disabled", "admin center"),
            ("", "Sorry, your IP is blocked", "IP firewall", "VPN"),
            ("0x80040225", "x", "user is disabled", "enable the user"),
            ("0x80040220", "is missing prvReadAccount privilege", "prvReadAccount", "organization level"),
            ("", "No.", "Dataverse says: No", "guests"),
        ];
        for (code, message, cause, fix) in cases {
            let body = serde_json::json!({"error": {"code": code, "message": message}}).to_string();
            let refusal = Refusal { request_id: Some("r-1".into()), ..Refusal::read(403, body.as_bytes()) };
            assert!(refusal.to_string().contains(cause) && refusal.to_string().contains("r-1"), "{refusal}");
            assert!(refusal.hint().contains(fix), "{}", refusal.hint());
        }
    }
}
