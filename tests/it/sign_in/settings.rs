//! The settings file, as people edit it.

use dvdelta::auth::{Environment, Method, Profile, SAMPLE_CLIENT_ID, Settings};
use dvdelta::home::Home;
use dvdelta::problem::Problem;

const EDITED: &str = "# My customers
[network]
extra_ca = 'root.pem'

# Ask Dana before using this one
[profiles.UAT]
environment = 'Contoso.crm4.dynamics.com/main.aspx'
method = \"device-code\" # no browser on the jump host
tenant = \"contoso.example\"
";

fn home_with(text: impl AsRef<[u8]>) -> (tempfile::TempDir, Home) {
    let folder = tempfile::tempdir().unwrap();
    let home = Home::within(folder.path());
    std::fs::write(Settings::path(&home), text).unwrap();
    (folder, home)
}

#[test]
fn a_profile_is_found_by_name_or_address_however_the_file_was_saved() {
    let utf16: Vec<u8> = format!("\u{feff}{EDITED}").encode_utf16().flat_map(u16::to_le_bytes).collect();
    for bytes in [EDITED.into(), format!("\u{feff}{}", EDITED.replace('\n', "\r\n")).into_bytes(), utf16] {
        let (_folder, home) = home_with(bytes);
        let settings = Settings::load(&home).unwrap();
        assert_eq!(settings.network.extra_ca, Some(home.config.join("root.pem")));
        for wanted in [" uat ", "contoso.crm4", "https://contoso.api.crm4.dynamics.com/api/data/v9.2"] {
            let profile = settings.find(wanted).unwrap();
            assert_eq!(
                (&*profile.name, profile.method, &*profile.client_id),
                ("UAT", Method::DeviceCode, SAMPLE_CLIENT_ID)
            );
        }
        assert_eq!(settings.find("fabrikam.crm.dynamics.com").unwrap().method, Method::Browser);
        assert!(Problem::from(settings.find("prod").unwrap_err()).hint.contains("UAT"));
    }
}

#[test]
fn saving_keeps_comments_line_ends_and_other_profiles() {
    let (_folder, home) = home_with(EDITED.replace('\n', "\r\n"));
    let changed =
        Profile { method: Method::AzureCli, tenant: None, ..Settings::load(&home).unwrap().profiles[0].clone() };
    let added = Profile {
        name: "Zoë's \"dev\".1".into(),
        certificate: Some(home.config.join("my app.pfx")),
        ..Profile::new(Environment::parse("fabrikam.crm").unwrap())
    };
    Settings::save_profile(&home, &Profile { name: "uat".into(), ..changed.clone() }).unwrap();
    Settings::save_profile(&home, &added).unwrap();

    assert_eq!(Settings::load(&home).unwrap().profiles, [changed, added]);
    let text = std::fs::read_to_string(Settings::path(&home)).unwrap();
    for kept in [
        "# My customers\r\n",
        "# Ask Dana before using this one\r\n",
        "\"azure-cli\" # no browser on the jump host\r\n",
    ] {
        assert!(text.contains(kept), "{text}");
    }
}

#[test]
fn saving_works_on_no_file_a_bare_comment_and_inline_tables() {
    let profile = Profile::new(Environment::parse("fabrikam.crm").unwrap());
    let (folder, commented) = home_with("# Nothing yet\n");
    let (_other, inline) = home_with("profiles = { uat = { environment = 'contoso.crm4' } }\n");
    for home in [&Home::within(&folder.path().join("new")), &commented, &inline] {
        Settings::save_profile(home, &profile).unwrap();
        assert_eq!(Settings::load(home).unwrap().profiles[0], profile);
    }
    assert!(std::fs::read_to_string(Settings::path(&commented)).unwrap().contains("# Nothing yet"));
}

#[test]
fn a_faulty_file_is_located_never_quoted_and_never_overwritten() {
    for fault in ["client_secret = \"hunter2\"", "certificate = \"C:\\Users\\hunter2.pfx\"", "account = hunter2"] {
        let text = format!("{EDITED}{fault}\n");
        let (_folder, home) = home_with(&text);
        let problem = Problem::from(Settings::load(&home).unwrap_err()).to_string();
        assert!(problem.contains("settings.toml, line 10") && !problem.contains("hunter2"), "{problem}");
        Settings::save_profile(&home, &Profile::new(Environment::parse("fabrikam.crm").unwrap())).unwrap_err();
        assert_eq!(std::fs::read_to_string(Settings::path(&home)).unwrap(), text);
    }
}
