//! Where the vault's key is kept. Tokens themselves are too long for Windows Credential Manager.

use std::sync::{Mutex, PoisonError};

const SERVICE: &str = "dvdelta";
const NAME: &str = "sign-in key";

/// Holds one small secret. Calls may block, and errors are phrases for the user.
pub trait KeyStore: Send + Sync {
    /// `Ok(None)` only when the store works and has no key. A locked or missing store is an error.
    fn get(&self) -> Result<Option<Vec<u8>>, String>;

    fn set(&self, key: &[u8]) -> Result<(), String>;
}

/// Credential Manager, Keychain or the Secret Service.
pub(super) struct SystemKeyStore;

impl KeyStore for SystemKeyStore {
    fn get(&self) -> Result<Option<Vec<u8>>, String> {
        match with_entry(keyring::Entry::get_secret) {
            Err(keyring::Error::NoEntry) => Ok(None),
            found => found.map(Some).map_err(describe),
        }
    }

    fn set(&self, key: &[u8]) -> Result<(), String> {
        with_entry(|entry| entry.set_secret(key)).map_err(describe)
    }
}

fn with_entry<T>(call: impl FnOnce(&keyring::Entry) -> keyring::Result<T>) -> keyring::Result<T> {
    // Some platforms' stores misbehave under concurrent calls.
    static ONE_CALL_AT_A_TIME: Mutex<()> = Mutex::new(());
    let _guard = ONE_CALL_AT_A_TIME.lock().unwrap_or_else(PoisonError::into_inner);
    call(&entry()?)
}

#[cfg(not(windows))]
fn entry() -> keyring::Result<keyring::Entry> {
    keyring::Entry::new(SERVICE, NAME)
}

/// By default the key would roam with the user's profile, and could replace another machine's. The vault does not roam.
#[cfg(windows)]
fn entry() -> keyring::Result<keyring::Entry> {
    // Asking for its status is what opens the store.
    keyring::Entry::store_status().as_ref().map_err(|_| keyring::Error::NoDefaultStore)?;
    let inner = keyring_core::Entry::new_with_modifiers(SERVICE, NAME, &[("persistence", "Local")].into())?;
    Ok(keyring::Entry { inner })
}

fn describe(error: keyring::Error) -> String {
    match error {
        keyring::Error::NoDefaultStore => "this system has no credential store".to_owned(),
        other => format!("the system's credential store failed ({other})"),
    }
}
