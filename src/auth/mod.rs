//! Sign-in: where an environment is, how to reach it, and how to get and keep its tokens.

mod cloud;
mod connection_string;
mod credential;
mod environment;
mod error;
mod files;
mod network;
mod pasted;
mod profile;
mod refusal;
mod settings;
mod transport;
mod trust;

pub use cloud::Cloud;
pub use connection_string::{ConnectionString, ConnectionStringError};
pub use credential::Credential;
pub use environment::{AddressError, Environment, ForeignLink};
pub use error::AuthError;
pub use network::{Network, NetworkError};
pub use profile::{Method, Profile, SAMPLE_CLIENT_ID};
pub use refusal::{Refusal, explain_aadsts};
pub use settings::{Settings, SettingsError};
pub use transport::explain_transport;
