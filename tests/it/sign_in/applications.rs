//! Client secrets and certificates.

use std::path::PathBuf;
use std::sync::LazyLock;

use dvdelta::auth::{AuthError, ConnectionString, Method, Profile, SAMPLE_CLIENT_ID};
use dvdelta::problem::{Hinted, Problem, Remedy};
use p12_keystore::{KeyStore, KeyStoreEntry, PrivateKey, PrivateKeyChain};
use rcgen::{Certificate, CertificateParams, KeyPair};

use super::fake_entra::{APP, CLIENT_SECRET, CORRELATION_ID, FakeEntra};
use super::rig::{Rig, is_rerun, rerun_with};

static RSA: LazyLock<(KeyPair, Certificate)> = LazyLock::new(|| identity(&rcgen::PKCS_RSA_SHA256));

fn identity(algorithm: &'static rcgen::SignatureAlgorithm) -> (KeyPair, Certificate) {
    let key = KeyPair::generate_for(algorithm).unwrap();
    let certificate = CertificateParams::default().self_signed(&key).unwrap();
    (key, certificate)
}

fn registered(rig: &Rig, file: PathBuf) -> Profile {
    rig.fake.books().certificate = Some((RSA.1.der().to_vec(), RSA.0.public_key_pem()));
    Profile { certificate: Some(file), ..rig.profile(Method::Certificate) }
}

pub fn pfx_profile(rig: &Rig, password: &str) -> Profile {
    let certificate = p12_keystore::Certificate::from_der(RSA.1.der()).unwrap();
    let chain = PrivateKeyChain::new("id", PrivateKey::from_der(&RSA.0.serialize_der()).unwrap(), [certificate]);
    let mut store = KeyStore::new();
    store.add_entry("app", KeyStoreEntry::PrivateKeyChain(chain));
    let pfx = store.writer(password).encryption_iterations(10).mac_iterations(10).write().unwrap();
    registered(rig, rig.write("app é.PFX", pfx))
}

#[tokio::test]
async fn a_client_secret_signs_in_renews_and_is_remembered() {
    let rig = Rig::start().await;
    let profile = rig.profile(Method::ClientSecret);
    assert_eq!(rig.authenticator().resume(&profile).await.unwrap_err().remedy(), Some(Remedy::SignIn));

    rig.sign_in_and_remember(&profile, Some(&format!(" {CLIENT_SECRET}\r\n"))).await;
    let credential = rig.authenticator().resume(&profile).await.unwrap();
    credential.renew(&credential.token().await.unwrap()).await.unwrap();
    assert_eq!(rig.audience(&credential).await, rig.fake.origin());
    assert_eq!(rig.fake.books().token_requests.len(), 3);
}

#[tokio::test]
async fn mistakes_in_an_applications_profile_are_named() {
    let rig = Rig::start().await;
    let profile = rig.profile(Method::ClientSecret);
    let wrong = Problem::from(rig.sign_in(&profile, Some("the-secret-id")).await.unwrap_err());
    assert!(
        wrong.cause.contains("AADSTS7000215") && wrong.cause.contains(CORRELATION_ID) && wrong.hint.contains("Value")
    );

    let sample = Profile { client_id: SAMPLE_CLIENT_ID.into(), ..profile.clone() };
    assert!(matches!(rig.sign_in(&sample, Some(CLIENT_SECRET)).await, Err(AuthError::ClientIdNeeded)));
    let common = Profile { tenant: Some("common".into()), ..profile };
    assert!(matches!(rig.sign_in(&common, Some(CLIENT_SECRET)).await, Err(AuthError::TenantNeeded)));
    assert!(matches!(rig.sign_in(&rig.profile(Method::Certificate), None).await, Err(AuthError::CertificateNeeded)));
}

#[tokio::test]
async fn a_secret_from_a_variable_is_used_and_not_saved() {
    if !is_rerun() {
        return rerun_with(&[("DVDELTA_SECRET", CLIENT_SECRET)]).await;
    }
    let rig = Rig::start().await;
    let profile = rig.profile(Method::ClientSecret);
    assert_eq!(rig.audience(&rig.authenticator().resume(&profile).await.unwrap()).await, rig.fake.origin());
    rig.sign_in_and_remember(&profile, None).await;
    assert!(!rig.home().data.exists());
}

#[tokio::test]
async fn a_connection_variable_supplies_its_secret_to_its_own_environment_only() {
    if !is_rerun() {
        let origin = FakeEntra::start().await.origin();
        let connection = format!("AuthType=ClientSecret;Url={origin};ClientId={APP};ClientSecret={CLIENT_SECRET}");
        return rerun_with(&[("DVDELTA_CONNECTION", &connection)]).await;
    }
    let rig = Rig::start().await;
    let connection = ConnectionString::parse(&std::env::var("DVDELTA_CONNECTION").unwrap()).unwrap();
    rig.authenticator().resume(&connection.profile).await.unwrap();
    rig.sign_in_and_remember(&connection.profile, None).await;
    assert!(!rig.home().data.exists());
    assert!(matches!(
        rig.authenticator().resume(&rig.profile(Method::ClientSecret)).await,
        Err(AuthError::SecretNeeded)
    ));
}

#[tokio::test]
async fn a_pem_file_signs_a_new_assertion_each_time_whatever_else_it_holds() {
    let rig = Rig::start().await;
    let issuer = identity(&rcgen::PKCS_ECDSA_P256_SHA256).1;
    let pem = format!("\u{feff}{}Bag Attributes\n{}{}", issuer.pem(), RSA.0.serialize_pem(), RSA.1.pem());
    let profile = registered(&rig, rig.write("app.pem", pem.replace("\r\n", "\n").replace('\n', "\r\n")));
    assert!(!profile.needs_secret());
    let credential = rig.authenticator().resume(&profile).await.unwrap();
    credential.renew(&credential.token().await.unwrap()).await.unwrap();
    assert_eq!(rig.audience(&credential).await, rig.fake.origin());
}

#[tokio::test]
async fn a_pfx_file_needs_its_password_once() {
    let rig = Rig::start().await;
    rig.authenticator().resume(&pfx_profile(&rig, "")).await.unwrap();

    let profile = pfx_profile(&rig, " pässword ");
    assert_eq!(rig.authenticator().resume(&profile).await.unwrap_err().remedy(), Some(Remedy::SignIn));
    assert!(matches!(rig.sign_in(&profile, Some("wrong")).await, Err(AuthError::PfxPassword(_))));
    rig.sign_in_and_remember(&profile, Some(" pässword ")).await;
    assert_eq!(rig.audience(&rig.authenticator().resume(&profile).await.unwrap()).await, rig.fake.origin());
}

#[tokio::test]
async fn an_unusable_certificate_is_refused_before_any_request() {
    let rig = Rig::start().await;
    let (elliptic_key, elliptic) = identity(&rcgen::PKCS_ECDSA_P256_SHA256);
    for (pem, reason) in [
        (RSA.1.pem(), "no unencrypted private key"),
        (RSA.0.serialize_pem() + &elliptic.pem(), "no certificate for its private key"),
        (elliptic_key.serialize_pem() + &elliptic.pem(), "not an RSA key"),
    ] {
        let error = rig.sign_in(&registered(&rig, rig.write("app.pem", pem)), None).await.unwrap_err();
        assert!(error.to_string().contains(reason), "{error}");
    }
    assert!(rig.fake.books().token_requests.is_empty());
}
