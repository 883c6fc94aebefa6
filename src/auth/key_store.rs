//! Where the vault's key is kept. Tokens themselves are too long for Windows Credential Manager.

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
        match entry().and_then(|entry| entry.get_secret()) {
            Err(keyring::Error::NoEntry) => Ok(None),
            found => found.map(Some).map_err(describe),
        }
    }

    fn set(&self, key: &[u8]) -> Result<(), String> {
        entry().and_then(|entry| entry.set_secret(key)).map_err(describe)
    }
}

fn entry() -> keyring::Result<keyring::Entry> {
    keyring::Entry::new("dvdelta", "sign-in key")
}

fn describe(error: keyring::Error) -> String {
    match error {
        keyring::Error::NoDefaultStore => "this system has no credential store".to_owned(),
        other => format!("the system's credential store failed ({other})"),
    }
}
