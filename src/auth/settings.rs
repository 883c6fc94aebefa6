//! `settings.toml`: profiles and network settings, for people to edit.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};
use toml_edit::{DocumentMut, Item, Table, TableLike, Value};

use super::{AddressError, ConnectionString, Environment, Method, Network, Profile, SAMPLE_CLIENT_ID, files, pasted};
use crate::atomic_file;
use crate::home::Home;
use crate::problem::Hinted;

#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// In order of name.
    pub profiles: Vec<Profile>,
    pub network: Network,
}

#[derive(Clone, Debug, thiserror::Error)]
pub enum SettingsError {
    #[error("{} could not be read or saved: {reason}.", path.display())]
    File { path: PathBuf, reason: String },
    /// The line itself is never quoted, in case someone wrote a secret on it.
    #[error("{}, line {line}: {reason}.", path.display())]
    Invalid { path: PathBuf, line: usize, reason: String },
    #[error("There is no profile called \"{name}\".")]
    UnknownProfile { name: String, saved: Vec<String> },
    #[error("A profile needs a name.")]
    Unnamed,
    #[error("That is a connection string, not a profile or an address.")]
    ConnectionString,
    #[error(transparent)]
    Address(#[from] AddressError),
}

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct SettingsFile {
    #[serde(default)]
    network: Network,
    #[serde(default)]
    profiles: BTreeMap<String, SavedProfile>,
}

#[derive(Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
struct SavedProfile {
    environment: Environment,
    #[serde(default)]
    method: Method,
    account: Option<String>,
    tenant: Option<String>,
    client_id: Option<String>,
    certificate: Option<PathBuf>,
}

impl Settings {
    pub fn path(home: &Home) -> PathBuf {
        home.config.join("settings.toml")
    }

    /// A missing file is empty settings. Relative paths in it start at its folder.
    pub fn load(home: &Home) -> Result<Self, SettingsError> {
        let path = Self::path(home);
        let SettingsFile { mut network, profiles } = parse(&path, &read_text(&path)?)?;
        let resolve = |file: Option<PathBuf>| file.filter(|file| file != "").map(|file| home.config.join(file));
        let filled = |text: Option<String>| text.map(|text| pasted::clean(&text)).filter(|text| !text.is_empty());
        network.extra_ca = resolve(network.extra_ca);
        let profiles = profiles.into_iter().map(|(name, saved)| Profile {
            name,
            environment: saved.environment,
            method: saved.method,
            account: filled(saved.account),
            tenant: filled(saved.tenant),
            client_id: filled(saved.client_id).unwrap_or_else(|| SAMPLE_CLIENT_ID.to_owned()),
            certificate: resolve(saved.certificate),
        });
        Ok(Self { profiles: profiles.collect(), network })
    }

    /// The saved profile with this name or environment, else a new browser profile for the address.
    pub fn find(&self, name_or_address: &str) -> Result<Profile, SettingsError> {
        let wanted = pasted::clean(name_or_address);
        if let Some(profile) = self.named(&wanted) {
            return Ok(profile.clone());
        }
        if ConnectionString::looks_like(&wanted) {
            return Err(SettingsError::ConnectionString);
        }
        match Environment::parse(&wanted) {
            Ok(environment) => Ok(self.for_environment(&environment)),
            Err(AddressError::Malformed) if wanted.chars().all(|c| c.is_alphanumeric() || " -_".contains(c)) => {
                let saved = self.profiles.iter().map(|profile| profile.name.clone()).collect();
                Err(SettingsError::UnknownProfile { name: wanted, saved })
            }
            Err(error) => Err(error.into()),
        }
    }

    /// The saved profile with this name, in any letter case.
    pub fn named(&self, name: &str) -> Option<&Profile> {
        let name = pasted::clean(name);
        self.profiles.iter().find(|profile| same_name(&profile.name, &name))
    }

    /// The environment's saved profiles, in order of name.
    pub fn profiles_of(&self, environment: &Environment) -> impl Iterator<Item = &Profile> {
        self.profiles.iter().filter(|profile| profile.environment.same_as(environment))
    }

    /// A name under which to save `profile` so that it takes the place of no other way of signing in.
    pub fn safe_name(&self, profile: &Profile) -> String {
        let may_take = |name: &str| self.named(name).is_none_or(|saved| saved.signs_in_like(profile));
        let is_default = profile.name == profile.environment.short_name() && self.named(&profile.name).is_none();
        if !is_default && may_take(&profile.name) {
            return profile.name.clone();
        }
        if let Some(same) = self.profiles.iter().find(|saved| saved.signs_in_like(profile)) {
            return same.name.clone();
        }
        // An address picks the first of its profiles by name, so the new one has to sort after that.
        let stem = self.profiles_of(&profile.environment).next().map_or(&profile.name, |first| &first.name);
        let mut name = stem.clone();
        let method = profile.method.label().to_lowercase().replace(' ', "-");
        for number in 1.. {
            if may_take(&name) {
                break;
            }
            name = if number == 1 { format!("{stem}-{method}") } else { format!("{stem}-{method}-{number}") };
        }
        name
    }

    /// The first saved profile for the environment, else a new browser profile.
    pub fn for_environment(&self, environment: &Environment) -> Profile {
        self.profiles_of(environment).next().cloned().unwrap_or_else(|| Profile::new(environment.clone()))
    }

    /// Adds the profile, or updates the one with its name. The rest of the file stays as the user wrote it.
    pub fn save_profile(home: &Home, profile: &Profile) -> Result<(), SettingsError> {
        let name = pasted::clean(&profile.name);
        if name.is_empty() {
            return Err(SettingsError::Unnamed);
        }
        let path = Self::path(home);
        let _lock = files::lock(&path).map_err(|error| file_error(&path, error))?;
        let before = read_text(&path)?;
        let name = parse(&path, &before)?.profiles.into_keys().find(|saved| same_name(saved, &name)).unwrap_or(name);
        let mut after = with_profile(&before, &name, profile).map_err(|error| file_error(&path, error))?;
        if before.contains("\r\n") {
            after = after.replace("\r\n", "\n").replace('\n', "\r\n");
        }
        atomic_file::replace(&path, after.as_bytes()).map_err(|error| file_error(&path, error))
    }
}

fn with_profile(text: &str, name: &str, profile: &Profile) -> Result<String, Box<dyn std::error::Error>> {
    let wanted: DocumentMut = toml::to_string(&SavedProfile {
        environment: profile.environment.clone(),
        method: profile.method,
        account: profile.account.clone(),
        tenant: profile.tenant.clone(),
        client_id: Some(profile.client_id.clone()),
        certificate: profile.certificate.as_deref().map(std::path::absolute).transpose()?,
    })?
    .parse()?;
    let mut document: DocumentMut = text.parse()?;
    let mut implicit_table = Table::new();
    implicit_table.set_implicit(true);
    let profiles = document.entry("profiles").or_insert(Item::Table(implicit_table));
    if profiles.get(name).is_none() {
        profiles[name] = if profiles.is_inline_table() {
            toml_edit::value(toml_edit::InlineTable::new())
        } else {
            toml_edit::table()
        };
    }
    update(profiles[name].as_table_like_mut().ok_or("the profile is not a table")?, &wanted);
    Ok(document.to_string())
}

/// Makes `table` hold the values of `wanted`, keeping the comments around those that it already has.
fn update(table: &mut dyn TableLike, wanted: &Table) {
    let dropped: Vec<_> = table.iter().map(|(key, _)| key.to_owned()).filter(|key| !wanted.contains_key(key)).collect();
    for key in dropped {
        table.remove(&key);
    }
    for (key, item) in wanted {
        match (table.get_mut(key).and_then(Item::as_value_mut), item.as_str()) {
            (Some(old), Some(new)) if old.as_str() == Some(new) => {}
            (Some(old), Some(new)) => {
                let comments = old.decor().clone();
                *old = Value::from(new);
                *old.decor_mut() = comments;
            }
            _ => drop(table.insert(key, item.clone())),
        }
    }
}

fn same_name(one: &str, other: &str) -> bool {
    one.to_lowercase() == other.to_lowercase()
}

fn read_text(path: &Path) -> Result<String, SettingsError> {
    let bytes = files::read_if_present(path).map_err(|error| file_error(path, error))?.unwrap_or_default();
    match encoding_rs::UTF_8.decode(&bytes) {
        (text, _, false) => Ok(text.into_owned()),
        (_, _, true) => Err(file_error(path, "it is not UTF-8 text")),
    }
}

fn parse(path: &Path, text: &str) -> Result<SettingsFile, SettingsError> {
    toml::from_str(text).map_err(|error| SettingsError::Invalid {
        path: path.to_owned(),
        line: 1 + text.bytes().take(error.span().map_or(0, |span| span.start)).filter(|&byte| byte == b'\n').count(),
        reason: error.message().trim_end_matches(['.', '\n']).to_owned(),
    })
}

fn file_error(path: &Path, reason: impl ToString) -> SettingsError {
    SettingsError::File { path: path.to_owned(), reason: reason.to_string() }
}

impl Hinted for SettingsError {
    fn hint(&self) -> String {
        match self {
            Self::File { .. } => {
                "Check that the file is UTF-8 and yours to change, or set DVDELTA_HOME to another folder.".into()
            }
            Self::Invalid { .. } => {
                "Correct that line. Put Windows paths in single quotes, and keep secrets out of this file.".into()
            }
            Self::UnknownProfile { saved, .. } if saved.is_empty() => {
                "None is saved yet. Give the environment's address, such as contoso.crm4.dynamics.com.".into()
            }
            Self::UnknownProfile { saved, .. } => {
                format!("Use one of {}, or an address such as contoso.crm4.dynamics.com.", saved.join(", "))
            }
            Self::Unnamed => "Give it one, such as contoso-uat.".into(),
            Self::ConnectionString => "Put it in DVDELTA_CONNECTION, or paste it on the Connect screen.".into(),
            Self::Address(error) => error.hint(),
        }
    }
}
