//! Addresses, links, challenges and connection strings, as they really arrive.

use dvdelta::auth::{
    AddressError, Cloud, ConnectionString, ConnectionStringError, Environment, Method, parse_challenge,
};
use secrecy::ExposeSecret;

use super::fake_entra::{APP, TENANT};

fn environment(address: &str) -> Environment {
    Environment::parse(address).unwrap()
}

#[test]
fn every_way_of_pasting_an_address_gives_its_origin() {
    for pasted in [
        "contoso.crm4.dynamics.com",
        "contoso.crm4",
        " \"HTTPS://Contoso.CRM4.Dynamics.com/\"\r\n",
        "\u{feff}\u{200e}<https://contoso.crm4.dyna\u{200b}mics.com>.\u{a0}",
        "“contoso.crm4.dynamics.com.”",
        "https://contoso.crm4.dynamics.com:443/api/data/v9.2/accounts?$select=name",
        "contoso.crm4.dynamics.com/main.aspx?etn=account&id=%7B1%7D&back=https://a.invalid#top",
        "https://contoso.crm4.dynamics.com.mcas.ms/main.aspx?etn=lead&McasTsid=1",
        "contoso.crm4.dynamics.com.mcas-gov.us",
        "contoso.crm4.dynamics.com.admin-mcas-gov.ms",
        "contoso.crm4.dynamics.com.eu2.cas.ms",
        "tcp:contoso.crm4.dynamics.com, 1433;",
        "contoso.crm4.dynamics.com:5558",
        "contoso.crm4,5558",
    ] {
        assert_eq!(environment(pasted).origin(), "https://contoso.crm4.dynamics.com", "{pasted:?}");
    }
    assert_eq!(environment("localhost:5558").origin(), "http://localhost:5558");
    assert_eq!(environment("127.0.0.1:8080/api").origin(), "http://127.0.0.1:8080");
    assert_eq!(environment("https://[::1]:8080").short_name(), "[::1]:8080");
    assert_eq!(environment("contoso.api.crm4.dynamics.com").short_name(), "contoso.crm4");
}

#[test]
fn only_whole_microsoft_suffixes_and_loopback_are_known() {
    assert_eq!(environment("operations.crm21.dynamics.com").cloud(), Some(Cloud::Commercial));
    assert!(environment("localhost:1").is_known());
    for lookalike in [
        "contoso.crm4.dynamics.com.invalid",
        "contoso.crm4.notdynamics.com",
        "contoso.crmx.dynamics.com",
        "contoso.crm4.dynamics.com:8443",
        "a.invalid\\.crm4.dynamics.com",
        "127.0.0.1.invalid",
    ] {
        assert!(!environment(lookalike).is_known(), "{lookalike}");
    }
}

#[test]
fn other_addresses_are_explained() {
    let maker = |id: Option<&str>| AddressError::MakerPortal { environment_id: id.map(Into::into) };
    for (pasted, error) in [
        (" \"\" ", AddressError::Empty),
        ("contoso", AddressError::Malformed),
        ("a&calc.crm4.dynamics.com", AddressError::Malformed),
        ("file:///etc/hosts", AddressError::Malformed),
        ("http://contoso.crm4.dynamics.com", AddressError::Unencrypted),
        ("https://contoso.crm4.dynamics.com@a.invalid", AddressError::Credentials),
        ("https://uat.sandbox.operations.eu.dynamics.com/?cmp=usmf", AddressError::FinanceAndOperations),
        ("http://crmserver/Contoso/main.aspx#1", AddressError::OnPremises),
        ("https://crm.contoso.invalid:444/Contoso/XRMServices/2011/Organization.svc", AddressError::OnPremises),
        ("localhost:1/Contoso/api/data/v8.2", AddressError::OnPremises),
        ("dev1aos.cloudax.dynamics.com", AddressError::FinanceAndOperations),
        (&format!("make.preview.powerapps.com/environments/{}/entities", APP.to_uppercase()), maker(Some(APP))),
        (&format!("admin.powerplatform.microsoft.com/manage/environments/environment/{APP}/hub"), maker(Some(APP))),
        ("https://make.gov.powerapps.us/", maker(None)),
    ] {
        assert_eq!(Environment::parse(pasted), Err(error), "{pasted}");
    }
}

#[test]
fn links_are_admitted_byte_for_byte_or_not_at_all() {
    let contoso = environment("contoso.crm4");
    let tail = "/api/data/v9.2/../accounts?$deltatoken=9%2108%2f22 '{é}'&x=%zz";
    for origin in ["https://contoso.crm4.dynamics.com", "HTTPS://Contoso.api.crm4.dynamics.com:443"] {
        assert_eq!(contoso.admit(&format!("{origin}{tail}")).unwrap(), format!("{contoso}{tail}"));
    }
    for origin in [
        "http://contoso.crm4.dynamics.com",
        "https://contoso.crm4.dynamics.com:444",
        "https://contoso.crm5.dynamics.com",
        "https://fabrikam.crm4.dynamics.com",
        "https://contoso.crm4.dynamics.com@a.invalid",
        "https://contoso.crm4.dynamics.com\\@a.invalid",
        "https://dana@contoso.crm4.dynamics.com",
        "//contoso.crm4.dynamics.com",
        "",
    ] {
        assert!(!contoso.admit(&format!("{origin}{tail}")).unwrap_err().to_string().contains("deltatoken"), "{origin}");
    }
    assert!(environment("127.0.0.1:1").admit("http://127.0.0.1:2/api").is_err());
}

#[test]
fn a_pasted_link_may_be_relative_or_proxied_but_not_foreign() {
    let contoso = environment("contoso.crm4");
    let tail = "/api/data/v9.1/leads?$deltatoken=9";
    for origin in ["", "https://contoso.crm4.dynamics.com.mcas.ms"] {
        assert_eq!(contoso.admit_pasted(&format!("{origin}{tail}")).unwrap(), format!("{contoso}{tail}"));
    }
    assert!(contoso.admit_pasted(&format!("https://fabrikam.crm4.dynamics.com.mcas.ms{tail}")).is_err());
}

#[test]
fn a_connection_string_is_taken_from_a_line_of_a_settings_file() {
    let start = format!("AuthType=ClientSecret;Url=https://contoso.crm4.dynamics.com;ClientId={APP};ClientSecret=");
    for line in [
        format!(r#"  <add name="Dev" connectionString="{start}a+b&amp;c/d" providerName="x" />"#),
        format!("<add key='Dev'\r\n value='{start}&quot;a&#43;b&amp;c/d&quot;'/>"),
        format!("<value>{start}a+b&amp;c/d</value>"),
        format!(r#"connectionString="{start}a+b&amp;c/d""#),
        format!(r#"    "Dataverse": "{start}a\u002Bb\u0026c\/d","#),
        format!(r#""Dataverse": "{start}a+b&c/d""#),
        format!(r#"{{"Values": {{"Level": "debug", "Dataverse": "{start}\"a+b&c/d\""}}}}"#),
        format!(r#""{start}a\u002Bb&c/d""#),
        format!(r#""{start}a+b&c/d","#),
    ] {
        assert!(ConnectionString::looks_like(&line), "{line}");
        let parsed = ConnectionString::parse(&line).unwrap();
        assert_eq!(parsed.secret.unwrap().expose_secret(), "a+b&c/d", "{line}");
        assert_eq!(parsed.profile.method, Method::ClientSecret);
    }
    let in_shell = ConnectionString::parse(&format!(r#""{start}a\nb""#)).unwrap();
    assert_eq!(in_shell.secret.unwrap().expose_secret(), r"a\nb");
    let two = format!(r#"{{"Dev": "{start}a", "Prod": "{start}b"}}"#);
    assert_eq!(ConnectionString::parse(&two).unwrap_err(), ConnectionStringError::Several);
}

#[test]
fn a_record_link_opens_the_app_and_keeps_its_text_as_text() {
    let link = environment("contoso.api.crm4.dynamics.com").record_url("a&b", APP);
    assert_eq!(link, format!("https://contoso.crm4.dynamics.com/main.aspx?etn=a%26b&pagetype=entityrecord&id={APP}"));
}

#[test]
fn challenges_are_read_in_any_dress() {
    let uri = format!("https://login.microsoftonline.com/{TENANT}/oauth2/authorize");
    for header in [
        format!("Bearer authorization_uri={uri}, resource_id=https://contoso.crm4.dynamics.com/"),
        format!(
            "bearer error=invalid_token, error_description=Error during token validation!, Authorization_URI = {uri}"
        ),
        format!("Bearer error_description=\"a, authorization_uri=https://a.invalid/t\",authorization_uri=\"{uri}\""),
    ] {
        let authority = parse_challenge(&header).unwrap();
        assert_eq!((&*authority.origin, &*authority.tenant), ("https://login.microsoftonline.com", TENANT), "{header}");
    }
    assert_eq!(parse_challenge("Bearer authorization_uri=https://a.invalid/Common/x").unwrap().tenant, "organizations");
    for header in
        ["Negotiate", "Bearer authorization_uri=https://a.invalid/", "Bearer authorization_uri=https://a.invalid/a%20b"]
    {
        assert_eq!(parse_challenge(header), None);
    }
}

#[test]
fn connection_strings_are_read_as_people_keep_them() {
    let url = "https://contoso.crm4.dynamics.com/XRMServices/2011/Organization.svc";
    for (text, secret) in [
        (format!("AuthType=ClientSecret;Url={url};ClientId={APP};ClientSecret=a=b~c"), "a=b~c"),
        (
            format!(
                "\u{feff}\"authtype = clientsecret;\r\n Service Uri = {url};\r\n AppId = {{{APP}}};\r\n Secret = 'a;''b' ;\"\r\n"
            ),
            "a;'b",
        ),
        (format!("Url={url}\nClientId={APP}\nClientSecret=\nSecret=old\nSecret=\"new\""), "new"),
    ] {
        assert!(ConnectionString::looks_like(&text));
        let parsed = ConnectionString::parse(&text).unwrap();
        assert_eq!(
            (parsed.profile.method, &*parsed.profile.name, &*parsed.profile.client_id),
            (Method::ClientSecret, "contoso.crm4", APP)
        );
        assert_eq!(parsed.secret.unwrap().expose_secret(), secret);
    }
    let user = ConnectionString::parse(&format!(
        "AuthType=OAuth;Url={url};User Id=dana@a.example;Password=x;RedirectUri=app://1"
    ))
    .unwrap();
    assert_eq!((user.profile.method, user.profile.account.as_deref()), (Method::Browser, Some("dana@a.example")));
    assert!(user.secret.is_none() && user.notices[0].contains("discarded"));
    assert!(!ConnectionString::looks_like("https://contoso.crm4.dynamics.com/main.aspx?appid=1&url=2"));
}

#[test]
fn faulty_connection_strings_are_explained() {
    for (text, error) in [
        ("AuthType=OAuth", ConnectionStringError::Missing("Url")),
        ("Url=a.crm4;AuthType=Certificate", ConnectionStringError::Missing("ClientId")),
        ("Url=a.crm4;AuthType=IFD", ConnectionStringError::OnPremises),
        ("Url=a.crm4;Secret=a;b;ClientId=1", ConnectionStringError::Syntax(3)),
        ("Url=a.operations.dynamics.com", AddressError::FinanceAndOperations.into()),
    ] {
        assert_eq!(ConnectionString::parse(text).unwrap_err(), error);
    }
}

#[test]
fn no_mixture_of_fragments_panics_or_moves_a_link_off_its_origin() {
    let fragments = [
        "https://",
        "contoso",
        ".api",
        ".crm4",
        ".dynamics.com",
        "a.invalid",
        "/",
        "\\",
        "@",
        ":",
        "?",
        "#",
        "=",
        ";",
        "\"",
        "'",
        ",",
        " ",
        "\n",
        "é",
        "Url=",
        "authorization_uri=",
        "AADSTS",
        "9",
        "https://contoso.crm4.dynamics.com",
    ];
    let contoso = environment("contoso.crm4");
    let mut random = fastrand::Rng::with_seed(4);
    for _ in 0..5000 {
        let text: String = (0..random.usize(1..7)).map(|_| fragments[random.usize(..fragments.len())]).collect();
        if let Ok(link) = contoso.admit(&text) {
            assert_eq!(url::Url::parse(&link).unwrap().origin().ascii_serialization(), contoso.origin(), "{text:?}");
        }
        if let Ok(parsed) = Environment::parse(&text) {
            assert_eq!(Environment::parse(parsed.origin()), Ok(parsed), "{text:?}");
        }
        drop((parse_challenge(&text), ConnectionString::parse(&text), dvdelta::auth::explain_aadsts(&text)));
    }
}
