//! Sign-in, through real HTTP on loopback. No test touches the system's credential store or a real browser.

mod addresses;
mod applications;
mod azure_cli;
mod browser;
mod device_code;
mod discovery;
pub mod fake_entra;
mod gateway;
mod networks;
mod profiles;
mod renewal;
pub mod rig;
mod secrets;
mod settings;
