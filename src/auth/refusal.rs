//! Entra's refusals: the cause and the fix for each AADSTS code.

use std::fmt;

use crate::problem::{Hinted, Problem, Remedy};

/// A refusal from the token endpoint, the browser's callback or the Azure CLI.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The OAuth error, such as `invalid_grant`. Behaviour depends on this alone, since Microsoft may change codes.
    pub error: String,
    pub code: Option<u32>,
    /// The first line of Entra's description.
    pub message: String,
    pub correlation_id: Option<String>,
    pub timestamp: Option<String>,
    /// Where an admin can consent for the whole tenant.
    pub consent_url: Option<String>,
}

const NEEDS_CONSENT: &[u32] = &[65001, 90094, 90095, 90099];

#[rustfmt::skip]
const CODES: &[(&[u32], &str, &str)] = &[
    (&[50020, 90072, 50034], "This account is not in the environment's tenant.",
        "Sign in with another account, or get invited as a guest and accept the invitation."),
    (&[50076, 50078, 50079], "Multi-factor authentication is needed, has lapsed or is not set up.",
        "Sign in to this environment again, in the browser."),
    (&[53003], "A Conditional Access policy blocked the sign-in.",
        "If you used a device code, use the browser. Otherwise send the correlation id to the customer's admin."),
    (&[53000, 53001], "The tenant admits only compliant or joined devices.",
        "Use a device that the customer trusts, or sign in as an application user."),
    (&[530035], "The tenant's security defaults blocked the sign-in.", "Use the browser method."),
    (&[65001, 90094, 90095], "Nobody has consented to this app in the tenant.", "Ask the tenant's admin to grant consent."),
    (&[65004], "Consent to the app was declined.", "Sign in again and accept."),
    (&[90099], "The app is not authorised for delegated admins in this tenant.",
        "Ask the customer's admin to grant consent."),
    (&[700082, 70008, 70043, 50173], "The saved sign-in has expired or was revoked.", "Sign in again."),
    (&[7000215], "The client secret is wrong.", "Use the secret's Value, not its Secret ID."),
    (&[7000222], "The client secret has expired.", "Create a new one under Certificates & secrets in the app registration."),
    (&[700027], "The app registration does not accept this certificate.",
        "Upload the certificate under Certificates & secrets, and check that the private key belongs to it."),
    (&[700016], "The tenant does not know this app.", "Check the client id, the tenant and the cloud."),
    (&[7000112], "The app is disabled in this tenant.", "Ask the tenant's admin to enable it, or use another client id."),
    (&[50011], "The app registration lacks dvdelta's redirect URI.",
        "Add http://localhost under Authentication > Mobile and desktop applications."),
    (&[7000218], "The app is registered as a confidential client.",
        "Allow public client flows, and move http://localhost from the Web platform to Mobile and \
         desktop applications."),
    (&[700025], "The app is a public client, which takes no secret.", "Remove the secret and use the browser method."),
    (&[500011], "The tenant does not know this environment.", "Check the address, the tenant setting and the cloud."),
    (&[90002], "There is no such tenant.", "Check the tenant setting and the cloud."),
    (&[50105], "You are not assigned to this app.", "Ask the tenant's admin to assign you under Enterprise applications."),
    (&[500021], "This network restricts which tenants may be used.", "Ask the network's IT staff to allow the tenant."),
    (&[500212], "Your own organisation's outbound policy blocks this tenant.", "Ask your own admin to allow it."),
    (&[500213], "The customer's inbound policy blocks your organisation.", "Ask the customer's admin to allow it."),
    (&[650057], "The app registration has no permission for Dataverse.",
        "Add the delegated permission Dynamics CRM > user_impersonation."),
    (&[65002], "This client id belongs to one of Microsoft's own apps.", "Use your own app registration's client id."),
];

/// Explains an error that stayed in the browser, given the page's text or the bare number.
pub fn explain_aadsts(pasted: &str) -> Option<Problem> {
    let mut refusal = Refusal::new("", pasted);
    refusal.code = Some(refusal.code.or_else(|| super::pasted::clean(pasted).parse().ok())?);
    refusal.message.clear();
    Some(refusal.into())
}

impl Refusal {
    pub(super) fn new(error: &str, description: &str) -> Self {
        let code_in = |text: &str| after(text, "aadsts", |c| c.is_ascii_digit())?.parse().ok();
        let lines = || description.lines().map(str::trim).filter(|line| !line.is_empty());
        let first = lines().find(|line| code_in(line).is_some()).or_else(|| lines().next()).unwrap_or_default();
        Self {
            error: error.to_owned(),
            code: code_in(first),
            message: first.split(" Trace ID:").next().unwrap_or_default().chars().take(500).collect(),
            correlation_id: after(description, "correlation id:", |c| c.is_ascii_hexdigit() || c == '-'),
            timestamp: after(description, "timestamp:", |c| c.is_ascii_digit() || "-:.TZ ".contains(c)),
            consent_url: None,
        }
    }

    fn known(&self) -> Option<(&'static str, &'static str)> {
        let code = self.code?;
        CODES.iter().find(|(codes, ..)| codes.contains(&code)).map(|&(_, cause, fix)| (cause, fix))
    }

    fn cause_and_fix(&self) -> (&'static str, &'static str) {
        self.known().unwrap_or(match self.error.as_str() {
            "access_denied" | "authorization_declined" => ("The sign-in was declined.", "Sign in again and accept."),
            "expired_token" | "bad_verification_code" => {
                ("The device code is no longer valid.", "Sign in again for a new one.")
            }
            "temporarily_unavailable" => ("Microsoft Entra is unavailable.", "Try again in a minute."),
            "invalid_client" => {
                ("Microsoft Entra refused the app.", "Check the client id, and its secret or certificate.")
            }
            _ if self.remedy().is_some() => ("Microsoft Entra wants a new sign-in.", "Sign in again."),
            _ => (
                "Microsoft Entra refused the sign-in.",
                "Send this message to the tenant's admin, who can find the attempt in the sign-in logs.",
            ),
        })
    }
}

/// The run of `wanted` characters after `label`, which is given in lower case and found in any.
fn after(text: &str, label: &str, wanted: impl Fn(char) -> bool) -> Option<String> {
    let start = text.to_ascii_lowercase().find(label)? + label.len();
    let run: String = text[start..].trim_start().chars().take_while(|&c| wanted(c)).collect();
    Some(run.trim_end().to_owned()).filter(|run| !run.is_empty())
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let code = self.code.map(|code| format!("AADSTS{code}")).filter(|code| !self.message.contains(code));
        let details = [
            code.or_else(|| Some(self.error.clone()).filter(|_| self.code.is_none())),
            Some(self.message.trim_end_matches('.').to_owned()),
            self.correlation_id.as_ref().map(|id| format!("correlation id {id}")),
            self.timestamp.clone(),
        ];
        let details: Vec<_> = details.into_iter().flatten().filter(|detail| !detail.is_empty()).collect();
        write!(f, "{} ({})", self.cause_and_fix().0, details.join("; "))
    }
}

impl std::error::Error for Refusal {}

impl Hinted for Refusal {
    fn hint(&self) -> String {
        let fix = self.cause_and_fix().1;
        match &self.consent_url {
            Some(url) if self.code.is_some_and(|code| NEEDS_CONSENT.contains(&code)) => {
                format!("{fix} Send them {url}")
            }
            _ => fix.to_owned(),
        }
    }

    fn remedy(&self) -> Option<Remedy> {
        let errors = ["invalid_grant", "interaction_required", "consent_required", "login_required", "invalid_client"];
        errors.contains(&self.error.as_str()).then_some(Remedy::SignIn)
    }
}
