//! Which profile is used, and what a sign-in stores without being asked.

use std::sync::Arc;

use dvdelta::auth::{ConnectionString, Method, Profile, Settings};
use dvdelta::dataverse::{Connection, Connector, Saving};
use dvdelta::demo::{Quirks, Service};
use dvdelta::problem::Remedy;

use super::fake_entra::{APP, CLIENT_SECRET, TENANT};
use super::rig::{Rig, is_rerun, rerun_with};

/// A demo environment that signs its users in at the rig's service.
struct Customer {
    rig: Rig,
    service: Service,
}

impl Customer {
    async fn start() -> Self {
        let rig = Rig::start().await;
        let service = Service::start().await.unwrap();
        let challenge_authority = Some(format!("{}/{TENANT}/oauth2/authorize", rig.fake.origin()));
        service.set_quirks(Quirks { challenge_authority, ..Quirks::default() });
        let entra = rig.fake.clone();
        service
            .on_request(move |service, _| entra.books().audiences.keys().for_each(|token| service.accept_token(token)));
        Self { rig, service }
    }

    /// As a new run of dvdelta has.
    fn connector(&self) -> Connector {
        let authenticator = self.rig.authenticator();
        Connector::new(self.rig.home()).equipped(move |_| authenticator.clone())
    }

    async fn sign_in_as_person(&self, name: Option<&str>) -> Connection {
        let mut profile = Settings::default().find(self.service.url()).unwrap();
        profile.name = name.map_or(profile.name, str::to_owned);
        self.connector().sign_in(&profile, None, Arc::default(), self.rig.user()).await.unwrap()
    }

    async fn paste_connection_string(&self, connector: &Connector) -> Connection {
        let text = format!("Url={};ClientId={APP};ClientSecret={CLIENT_SECRET}", self.service.url());
        let ConnectionString { profile, secret, .. } = ConnectionString::parse(&text).unwrap();
        connector.sign_in(&profile, secret, Arc::default(), self.rig.user()).await.unwrap()
    }

    fn profiles(&self) -> Vec<Profile> {
        Settings::load(&self.rig.home()).unwrap().profiles
    }
}

#[tokio::test]
async fn a_secret_lasts_for_one_run_unless_the_user_saves_it() {
    let customer = Customer::start().await;
    let first_run = customer.connector();
    let profile = customer.paste_connection_string(&first_run).await.profile;
    first_run.resume(&profile, Arc::default()).await.unwrap();
    let refused = customer.connector().resume(&profile, Arc::default()).await.unwrap_err();
    assert_eq!(refused.remedy, Some(Remedy::SignIn));
    assert!(!customer.rig.home().data.join("sign-ins.bin").exists());

    customer.paste_connection_string(&first_run.saving(Saving { secret: true, ..Saving::default() })).await;
    customer.connector().resume(&profile, Arc::default()).await.unwrap();
}

#[tokio::test]
async fn a_connection_string_neither_replaces_nor_outranks_the_users_own_profile() {
    for name in [None, Some("uat")] {
        let customer = Customer::start().await;
        let own = customer.sign_in_as_person(name).await.profile;
        let pasted = customer.paste_connection_string(&customer.connector()).await;
        assert!(pasted.notices[0].contains(&format!("{}-client-secret", own.name)), "{:?}", pasted.notices);
        assert_eq!(customer.paste_connection_string(&customer.connector()).await.notices, [""; 0]);
        assert_eq!(customer.profiles(), [own.clone(), pasted.profile]);
        assert_eq!(customer.connector().profile(Some(customer.service.url()), None, None).unwrap(), own);
    }
}

#[tokio::test]
async fn a_profile_is_replaced_on_request() {
    let customer = Customer::start().await;
    customer.sign_in_as_person(None).await;
    let replacing = customer.connector().saving(Saving { replace_profile: true, ..Saving::default() });
    let pasted = customer.paste_connection_string(&replacing).await.profile;
    assert_eq!(customer.profiles(), [pasted]);
}

#[tokio::test]
async fn a_session_goes_on_with_the_profile_of_the_user_who_fetched_last() {
    let customer = Customer::start().await;
    let dana = customer.sign_in_as_person(Some("admin")).await;
    customer.rig.fake.books().account = "sam@fabrikam.example".into();
    customer.service.set_user("Sam Okoye");
    let sam = customer.sign_in_as_person(Some("sales")).await;

    let environment = Some(&dana.profile.environment);
    let chosen = |typed, user| customer.connector().profile(typed, environment, user).unwrap().name;
    assert_eq!(chosen(None, Some(sam.user.id)), "sales");
    assert_eq!(chosen(Some(customer.service.url()), Some(sam.user.id)), "sales");
    assert_eq!(chosen(None, Some(dana.user.id)), "admin");
    assert_eq!(chosen(Some("admin"), Some(sam.user.id)), "admin");
    assert_eq!(chosen(None, None), "admin");
}

#[tokio::test]
async fn a_profile_named_by_the_user_beats_the_connection_variable() {
    if !is_rerun() {
        return rerun_with(&[("DVDELTA_CONNECTION", &format!("Url=localhost:1;ClientId={APP};Secret=x"))]).await;
    }
    let rig = Rig::start().await;
    let own = Profile { name: "mine".into(), ..Settings::default().find("localhost:1").unwrap() };
    Settings::save_profile(&rig.home(), &own).unwrap();
    let method = |typed| Connector::from_environment(rig.home()).profile(typed, None, None).unwrap().method;
    assert_eq!(method(Some("Mine")), Method::Browser);
    assert_eq!([method(Some("localhost:1")), method(None)], [Method::ClientSecret; 2]);
}
