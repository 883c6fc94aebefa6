//! What is saved, where, and what is never shown.

use axum::response::IntoResponse;
use dvdelta::auth::{AuthError, ConnectionString, Environment, Method, Profile, Settings};
use dvdelta::dataverse::Connector;
use dvdelta::problem::{Hinted, Problem, Remedy};
use futures_util::future::join_all;

use super::applications::pfx_profile;
use super::fake_entra::{CLIENT_SECRET, FakeEntra};
use super::rig::Rig;

async fn is_signed_in(rig: &Rig, profile: &Profile) -> bool {
    let authenticator = rig.authenticator();
    let profile = profile.clone();
    // Spawning shows that the future is Send.
    let resumed = tokio::spawn(async move { authenticator.resume(&profile).await }).await.unwrap();
    resumed.inspect_err(|error| assert_eq!(error.remedy(), Some(Remedy::SignIn), "{error}")).is_ok()
}

async fn another_environment() -> Profile {
    Profile::new(Environment::parse(&FakeEntra::start().await.origin()).unwrap())
}

#[tokio::test]
async fn only_a_remembered_sign_in_resumes_and_each_run_saves_its_successor() {
    let rig = Rig::start().await;
    let profile = rig.profile(Method::Browser);
    let signed_in = rig.sign_in(&profile, None).await.unwrap();
    signed_in.credential.renew(&signed_in.credential.token().await.unwrap()).await.unwrap();
    assert!(!is_signed_in(&rig, &profile).await);

    rig.authenticator().remember(&signed_in).await;
    assert!(is_signed_in(&rig, &profile).await && is_signed_in(&rig, &signed_in.profile).await);
    for other in [
        Profile { account: Some("kofi@fabrikam.example".into()), ..profile.clone() },
        Profile { client_id: "another-app".into(), ..profile.clone() },
        Profile { tenant: Some("customer.example".into()), ..profile.clone() },
        another_environment().await,
    ] {
        assert!(!is_signed_in(&rig, &other).await);
    }
}

#[tokio::test]
async fn a_refusal_does_not_discard_the_saved_sign_in() {
    let rig = Rig::start().await;
    let profile = rig.sign_in_and_remember(&rig.profile(Method::Browser), None).await.profile;
    rig.fake.refuse_next("interaction_required", 50076);
    assert!(!is_signed_in(&rig, &profile).await);
    assert!(is_signed_in(&rig, &profile).await);
}

#[tokio::test]
async fn sign_ins_saved_at_once_all_last_until_their_own_sign_out() {
    let rig = Rig::start().await;
    let profiles = join_all((0..4).map(|_| another_environment())).await;
    let signed_in = join_all(profiles.iter().map(|profile| rig.sign_in_and_remember(profile, None))).await;

    assert!(rig.authenticator().sign_out(&profiles[0]).await.unwrap());
    assert!(!rig.authenticator().sign_out(&profiles[0]).await.unwrap());
    // A run that is still open must not save the sign-in again when it renews.
    signed_in[0].credential.renew(&signed_in[0].credential.token().await.unwrap()).await.unwrap();
    assert_eq!(join_all(profiles.iter().map(|profile| is_signed_in(&rig, profile))).await, [false, true, true, true]);

    assert!(rig.authenticator().sign_out_all().await.unwrap());
    assert!(!is_signed_in(&rig, &profiles[1]).await);
}

#[tokio::test]
async fn signing_out_works_while_the_network_settings_are_broken() {
    let rig = Rig::start().await;
    let profile = rig.sign_in_and_remember(&rig.profile(Method::Browser), None).await.profile;
    std::fs::create_dir_all(rig.home().config).unwrap();
    std::fs::write(rig.home().config.join("settings.toml"), "[network]\nextra_ca = 'gone.pem'").unwrap();
    let authenticator = rig.authenticator();
    let connector = Connector::new(rig.home()).equipped(move |_| authenticator.clone());
    assert!(connector.authenticator().is_err());
    assert!(connector.sign_out(Some(&profile)).await.unwrap());
    assert!(!is_signed_in(&rig, &profile).await);
}

#[tokio::test]
async fn a_locked_store_means_memory_only_and_harms_nothing_saved() {
    let rig = Rig::start().await;
    let earlier = rig.sign_in_and_remember(&another_environment().await, None).await.profile;
    *rig.keys.locked.lock().unwrap() = true;

    let authenticator = rig.authenticator();
    let profile = rig.profile(Method::Browser);
    let signed_in = authenticator.sign_in(&profile, None, rig.user()).await.unwrap();
    let notices = [signed_in.notices.clone(), authenticator.remember(&signed_in).await].concat();
    assert_eq!(notices, ["This sign-in lasts only until dvdelta exits, because the store is locked."]);
    authenticator.resume(&profile).await.unwrap();
    authenticator.resume(&profile).await.unwrap();
    assert!(matches!(rig.authenticator().sign_out(&earlier).await, Err(AuthError::Store(_))));

    *rig.keys.locked.lock().unwrap() = false;
    assert!(is_signed_in(&rig, &earlier).await && !is_signed_in(&rig, &profile).await);
}

#[tokio::test]
async fn a_damaged_file_or_a_lost_key_means_signing_in_again() {
    let rig = Rig::start().await;
    let profile = rig.profile(Method::Browser);
    let file = rig.home().data.join("sign-ins.bin");
    let damages: [&dyn Fn(); 3] = [
        &|| std::fs::write(&file, [1]).unwrap(),
        &|| std::fs::write(&file, [std::fs::read(&file).unwrap(), vec![0]].concat()).unwrap(),
        &|| *rig.keys.key.lock().unwrap() = None,
    ];
    for damage in damages {
        rig.sign_in_and_remember(&profile, None).await;
        assert!(is_signed_in(&rig, &profile).await);
        damage();
        assert!(!is_signed_in(&rig, &profile).await);
    }
}

#[tokio::test]
async fn no_file_or_message_holds_a_secret() {
    const PFX_PASSWORD: &str = "pfx-password-7";
    const WRONG: &str = "wrong-secret-8";
    let rig = Rig::start().await;
    let mut shown = String::new();
    let mut show = |problem: Problem| shown += &format!("{problem:?}\n");

    let user = rig.profile(Method::Browser);
    let app = rig.profile(Method::ClientSecret);
    let pfx = pfx_profile(&rig, PFX_PASSWORD);
    let mut debugged = Vec::new();
    for (profile, secret) in [(&user, None), (&app, Some(CLIENT_SECRET)), (&pfx, Some(PFX_PASSWORD))] {
        let signed_in = rig.sign_in_and_remember(profile, secret).await;
        Settings::save_profile(&rig.home(), &Profile { name: profile.method.label().into(), ..profile.clone() })
            .unwrap();
        debugged.push(format!("{signed_in:?} {:?}", signed_in.credential));
    }
    show(rig.sign_in(&app, Some(WRONG)).await.unwrap_err().into());
    show(rig.sign_in(&pfx, Some(WRONG)).await.unwrap_err().into());
    rig.fake.books().certificate = None;
    show(rig.authenticator().resume(&pfx).await.unwrap_err().into());
    rig.fake.books().refresh_tokens.clear();
    show(rig.authenticator().resume(&user).await.unwrap_err().into());
    rig.fake.books().scripted.push_back(format!(r#"{{"access_token": "{WRONG}", "#).into_response());
    show(rig.authenticator().resume(&user).await.unwrap_err().into());
    for text in
        [format!("Url=;Secret={WRONG}"), format!("Url=x y;Secret='{WRONG}"), format!("Url=https://a:{WRONG}@b.invalid")]
    {
        show(ConnectionString::parse(&text).unwrap_err().into());
        show(Environment::parse(&text).unwrap_err().into());
        show(Settings::default().find(&text).unwrap_err().into());
    }
    debugged.push(format!("{:?}", ConnectionString::parse(&format!("Url=a.crm4;ClientId=1;Secret={WRONG}")).unwrap()));

    let mut places = vec![shown, debugged.concat()];
    for file in std::fs::read_dir(rig.home().data).unwrap().map(Result::unwrap) {
        places.push(String::from_utf8_lossy(&std::fs::read(file.path()).unwrap()).into_owned());
        #[cfg(unix)]
        if file.file_name() == "sign-ins.bin" {
            assert_eq!(std::os::unix::fs::MetadataExt::mode(&file.metadata().unwrap()) & 0o777, 0o600);
        }
    }
    let books = rig.fake.books();
    let assertions =
        books.token_requests.iter().filter_map(|request| request.get("client_assertion")).map(|jwt| &jwt[..40]);
    let secrets = books.issued.iter().map(String::as_str).chain(assertions).chain([
        CLIENT_SECRET,
        PFX_PASSWORD,
        WRONG,
        "long-refresh",
    ]);
    assert!(places.len() >= 4 && places[0].contains("[hidden]"));
    for secret in secrets {
        assert!(!places.iter().any(|place| place.contains(secret)), "{secret} leaked");
    }
}
