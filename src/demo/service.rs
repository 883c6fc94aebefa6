//! Starts and stops the simulated environment.

use std::io;
use std::net::{Ipv4Addr, TcpListener};
use std::ops::Deref;

use axum::Router;
use axum::serve::ListenerExt;

use super::api;
use super::controls::Controls;
use super::environment::Environment;

/// A running demo environment, steered through its [`Controls`]. It stops when dropped.
pub struct Service {
    controls: Controls,
}

impl Service {
    /// The whole demo: the sample tables, a few hundred quiet ones and a very large one.
    pub async fn start() -> io::Result<Self> {
        let service = Self::start_sync()?;
        service.state().environment.add_quiet_and_large_tables();
        Ok(service)
    }

    /// Only the sample tables, on a free loopback port.
    ///
    /// The service has a thread of its own, so it needs no runtime and answers while its owner blocks.
    pub fn start_sync() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let environment = Environment::seeded().map_err(io::Error::other)?;
        let controls = Controls::new(format!("http://{}", listener.local_addr()?), environment);
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build()?;
        let listener = {
            let _context = runtime.enter();
            tokio::net::TcpListener::from_std(listener)?
        };
        let listener = listener.tap_io(|stream| drop(stream.set_nodelay(true)));
        let router = Router::new().fallback(api::handle).with_state(controls.clone());
        let stopped = controls.stopped().clone();
        std::thread::Builder::new().name("demo".to_owned()).spawn(move || {
            runtime.block_on(stopped.run_until_cancelled(axum::serve(listener, router).into_future()))
        })?;
        Ok(Self { controls })
    }

    /// A handle for other threads, which does not keep the service running.
    pub fn controls(&self) -> Controls {
        self.controls.clone()
    }
}

impl Deref for Service {
    type Target = Controls;

    fn deref(&self) -> &Controls {
        &self.controls
    }
}

impl Drop for Service {
    fn drop(&mut self) {
        self.controls.stopped().cancel();
    }
}
