//! Saved refresh tokens and secrets: one encrypted file, or memory where there is nowhere to keep its key.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use chacha20poly1305::aead::{Aead, Generate, KeyInit};
use chacha20poly1305::{ChaCha20Poly1305, Key, Nonce};
use secrecy::{ExposeSecret, SecretString};
use serde::{Deserialize, Serialize};

use super::entra::Entra;
use super::profile::effective_client_id;
use super::{Authority, Environment, KeyStore, Method, Profile, blocking, files};
use crate::atomic_file;
use crate::home::Home;

/// The file is this byte, a nonce, and the entries as encrypted JSON.
const FORMAT: u8 = 1;
const NONCE_BYTES: usize = 12;
/// Long enough to type a keyring's password.
const TIMEOUT: Duration = Duration::from_secs(30);

/// One sign-in. Each environment has its own, so that a refusal or a sign-out in one leaves the others alone.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Entry {
    #[serde(rename = "slot")]
    pub key: EntryKey,
    /// The refresh token, client secret or PFX password.
    #[serde(serialize_with = "serialize_secret", deserialize_with = "deserialize_secret")]
    pub secret: SecretString,
    /// For Global Discovery: the environments that it listed, each of which may use this sign-in once.
    pub listed: Vec<Environment>,
}

/// What tells one sign-in from another.
#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
pub(super) struct EntryKey {
    pub resource: Environment,
    pub authority: Authority,
    pub client_id: String,
    pub method: Method,
    pub account: Option<String>,
}

impl EntryKey {
    pub fn new(entra: &Entra, method: Method, account: Option<String>) -> Self {
        let Entra { resource, authority, client_id, .. } = entra.clone();
        Self { resource, authority, client_id, method, account }
    }

    /// Whether this is the app, and the user or kind of secret, that the profile asks for.
    pub fn matches(&self, profile: &Profile) -> bool {
        let is_mine = |account: &String| self.account.as_ref().is_some_and(|mine| mine.eq_ignore_ascii_case(account));
        self.client_id == effective_client_id(&profile.client_id)
            && if profile.method.is_interactive() {
                self.method.is_interactive() && profile.account.as_ref().is_none_or(is_mine)
            } else {
                self.method == profile.method
            }
    }
}

/// Errors are phrases for the user.
#[derive(Clone)]
pub(super) struct Vault {
    path: PathBuf,
    pub key_store: Arc<dyn KeyStore>,
    /// Entries that were not to be written, or could not be.
    memory: Arc<Mutex<Vec<Entry>>>,
}

impl Vault {
    pub fn new(home: &Home, key_store: Arc<dyn KeyStore>) -> Self {
        Self { path: home.data.join("sign-ins.bin"), key_store, memory: Arc::default() }
    }

    /// Newest first. A file that cannot be read has none, which means signing in again.
    pub async fn entries(&self) -> Vec<Entry> {
        let saved = self.run_blocking(Self::read).await.unwrap_or_default();
        self.memory().iter().cloned().chain(saved).collect()
    }

    pub async fn check_key_store(&self) -> Result<(), String> {
        self.run_blocking(|vault| vault.cipher().map(drop)).await
    }

    /// Keeps the entry until the process exits.
    pub fn hold(&self, entry: Entry) {
        let mut memory = self.memory();
        memory.retain(|old| old.key != entry.key);
        memory.insert(0, entry);
    }

    /// After an error the entry is still held in memory.
    pub async fn put(&self, entry: Entry) -> Result<(), String> {
        let key = entry.key.clone();
        self.memory().retain(|old| old.key != key);
        let copy = entry.clone();
        let saved = self.run_blocking(move |vault| {
            vault.rewrite(|entries| {
                entries.retain(|old| old.key != key);
                entries.insert(0, copy);
            })
        });
        saved.await.inspect_err(|_| self.hold(entry))
    }

    /// Applies `change` to the entries in memory and to those in the file. True if it returned true for either.
    pub async fn change(&self, change: impl Fn(&mut Vec<Entry>) -> bool + Send + 'static) -> Result<bool, String> {
        let in_memory = change(&mut self.memory());
        let in_file = self.path.exists() && self.run_blocking(move |vault| vault.rewrite(change)).await?;
        Ok(in_memory || in_file)
    }

    /// Needs no key, so it works when the store is locked or gone.
    pub async fn clear(&self) -> Result<bool, String> {
        let in_memory = !std::mem::take(&mut *self.memory()).is_empty();
        let in_file = self.path.exists();
        if in_file {
            self.run_blocking(|vault| {
                let _lock = files::lock(&vault.path).map_err(|error| vault.failed(error))?;
                std::fs::remove_file(&vault.path).map_err(|error| vault.failed(error))
            })
            .await?;
        }
        Ok(in_memory || in_file)
    }

    fn memory(&self) -> MutexGuard<'_, Vec<Entry>> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    async fn run_blocking<T: Send + 'static>(
        &self,
        work: impl FnOnce(&Self) -> Result<T, String> + Send + 'static,
    ) -> Result<T, String> {
        let vault = self.clone();
        blocking::run(TIMEOUT, move || work(&vault)).await.ok_or("the system's credential store did not answer")?
    }

    fn read(&self) -> Result<Vec<Entry>, String> {
        let Some(bytes) = files::read_if_present(&self.path).map_err(|error| self.failed(error))? else {
            return Ok(Vec::new());
        };
        Ok(self.cipher()?.and_then(|cipher| decrypt(&cipher, &bytes)).unwrap_or_default())
    }

    fn rewrite<T>(&self, change: impl FnOnce(&mut Vec<Entry>) -> T) -> Result<T, String> {
        let _lock = files::lock(&self.path).map_err(|error| self.failed(error))?;
        let mut entries = self.read()?;
        let outcome = change(&mut entries);
        let cipher = match self.cipher()? {
            Some(cipher) => cipher,
            None => {
                let key = Key::generate();
                self.key_store.set(&key)?;
                ChaCha20Poly1305::new(&key)
            }
        };
        let nonce = Nonce::generate();
        let plain = serde_json::to_vec(&entries).map_err(|error| self.failed(error))?;
        let encrypted = cipher.encrypt(&nonce, plain.as_slice()).map_err(|error| self.failed(error))?;
        atomic_file::replace(&self.path, &[&[FORMAT], &nonce[..], &encrypted].concat())
            .map_err(|error| self.failed(error))?;
        Ok(outcome)
    }

    fn cipher(&self) -> Result<Option<ChaCha20Poly1305>, String> {
        Ok(self.key_store.get()?.and_then(|key| ChaCha20Poly1305::new_from_slice(&key).ok()))
    }

    fn failed(&self, error: impl std::fmt::Display) -> String {
        format!("{} could not be used ({error})", self.path.display())
    }
}

fn decrypt(cipher: &ChaCha20Poly1305, file: &[u8]) -> Option<Vec<Entry>> {
    let (nonce, encrypted) = file.strip_prefix(&[FORMAT])?.split_first_chunk::<NONCE_BYTES>()?;
    serde_json::from_slice(&cipher.decrypt(nonce.into(), encrypted).ok()?).ok()
}

fn serialize_secret<S: serde::Serializer>(secret: &SecretString, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(secret.expose_secret())
}

fn deserialize_secret<'de, D: serde::Deserializer<'de>>(deserializer: D) -> Result<SecretString, D::Error> {
    String::deserialize(deserializer).map(Into::into)
}
