//! Which Dataverse user each profile last signed in as. It is kept apart from the settings, which people edit.

use std::collections::BTreeMap;
use std::path::PathBuf;

use uuid::Uuid;

use super::Profile;
use crate::home::Home;

pub struct ProfileUsers {
    path: PathBuf,
    users: BTreeMap<String, Uuid>,
}

impl ProfileUsers {
    pub fn load(home: &Home) -> Self {
        let path = home.data.join("profile-users.json");
        Self { users: Home::load_json(&path).unwrap_or_default(), path }
    }

    /// The first profile that signed in as `user`, else the first that is not known to be someone else's.
    pub fn choose<'a>(&self, profiles: impl Iterator<Item = &'a Profile>, user: Uuid) -> Option<&'a Profile> {
        profiles.min_by_key(|profile| match self.users.get(&key(profile)) {
            Some(known) if *known == user => 0,
            None => 1,
            Some(_) => 2,
        })
    }

    pub fn record(mut self, profile: &Profile, user: Uuid) {
        if self.users.insert(key(profile), user) != Some(user) {
            // The list only guides a choice, and the user is checked again before each fetch.
            Home::save_json(&self.path, &self.users).ok();
        }
    }
}

/// What decides who signs in. The name is left out, so that a profile can be renamed.
fn key(profile: &Profile) -> String {
    let account = profile.account.as_deref().unwrap_or_default().to_lowercase();
    format!("{} {} {} {account}", profile.environment.short_name(), profile.method.label(), profile.client_id)
}
