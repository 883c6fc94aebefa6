//! Proves an application's identity with a certificate's private key.

use std::path::{Path, PathBuf};

use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use p12_keystore::{KeyStore, Pkcs12ImportPolicy};
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};
use rustls::sign::CertifiedKey;
use serde::Serialize;
use sha2::{Digest, Sha256};
use uuid::Uuid;

use super::AuthError;
use super::entra::Entra;

const ASSERTION_SECONDS: i64 = 600;

pub(super) struct Certificate {
    path: PathBuf,
    key: EncodingKey,
    thumbprint: String,
}

#[derive(Serialize)]
struct Claims<'a> {
    aud: String,
    iss: &'a str,
    sub: &'a str,
    jti: Uuid,
    nbf: i64,
    iat: i64,
    exp: i64,
}

type KeyAndChain = (PrivateKeyDer<'static>, Vec<CertificateDer<'static>>);

impl Certificate {
    /// Reads a PFX file when given its password, which may be empty, and a PEM file otherwise.
    pub fn load(path: &Path, pfx_password: Option<&str>) -> Result<Self, AuthError> {
        let bytes = std::fs::read(path).map_err(|error| unusable(path, error))?;
        let (key, chain) = match pfx_password {
            Some(password) => read_pfx(path, &bytes, password)?,
            None => read_pem(path, &bytes)?,
        };
        let own =
            certificate_of(&key, chain).ok_or_else(|| unusable(path, "it holds no certificate for its private key"))?;
        // jsonwebtoken takes a PKCS#8 key only as PEM.
        let label = if matches!(key, PrivateKeyDer::Pkcs1(_)) { "RSA PRIVATE KEY" } else { "PRIVATE KEY" };
        let pem =
            format!("-----BEGIN {label}-----\n{}\n-----END {label}-----", BASE64_STANDARD.encode(key.secret_der()));
        Ok(Self {
            path: path.to_owned(),
            key: EncodingKey::from_rsa_pem(pem.as_bytes()).map_err(|_| unusable(path, "its key is not an RSA key"))?,
            thumbprint: BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&own)),
        })
    }

    /// A signed token that is good for one request.
    pub fn assertion(&self, entra: &Entra) -> Result<String, AuthError> {
        let header = Header { x5t_s256: Some(self.thumbprint.clone()), ..Header::new(Algorithm::PS256) };
        let now = jiff::Timestamp::now().as_second();
        let claims = Claims {
            aud: entra.authority.endpoint("token"),
            iss: &entra.client_id,
            sub: &entra.client_id,
            jti: Uuid::new_v4(),
            nbf: now,
            iat: now,
            exp: now + ASSERTION_SECONDS,
        };
        jsonwebtoken::encode(&header, &claims, &self.key).map_err(|error| unusable(&self.path, error))
    }
}

fn read_pem(path: &Path, bytes: &[u8]) -> Result<KeyAndChain, AuthError> {
    let (text, ..) = encoding_rs::UTF_8.decode(bytes);
    let key = PrivateKeyDer::from_pem_slice(text.as_bytes())
        .map_err(|_| unusable(path, "it holds no unencrypted private key"))?;
    Ok((key, CertificateDer::pem_slice_iter(text.as_bytes()).flatten().collect()))
}

fn read_pfx(path: &Path, bytes: &[u8], password: &str) -> Result<KeyAndChain, AuthError> {
    let store = KeyStore::from_pkcs12(bytes, password, Pkcs12ImportPolicy::Strict)
        .map_err(|_| AuthError::PfxPassword(path.to_owned()))?;
    let (_, chain) =
        store.private_key_chain().ok_or_else(|| unusable(path, "it was exported without its private key"))?;
    let key = PrivateKeyDer::Pkcs8(chain.key().as_der().to_vec().into());
    Ok((key, chain.certs().iter().map(|certificate| certificate.as_der().to_vec().into()).collect()))
}

/// A file may list the issuers' certificates too, in any order.
fn certificate_of(key: &PrivateKeyDer, chain: Vec<CertificateDer<'static>>) -> Option<CertificateDer<'static>> {
    let key = rustls::crypto::aws_lc_rs::sign::any_supported_type(key).ok()?;
    chain.into_iter().find(|certificate| CertifiedKey::new(vec![certificate.clone()], key.clone()).keys_match().is_ok())
}

fn unusable(path: &Path, reason: impl ToString) -> AuthError {
    AuthError::Certificate { path: path.to_owned(), reason: reason.to_string() }
}
