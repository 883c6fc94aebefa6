//! A relay in front of the service that keeps each answer, so that a test can judge the same bytes as dvdelta.

use std::sync::{Arc, Mutex};

use axum::Router;
use axum::http::request::Parts;
use axum::serve::ListenerExt;
use tokio::net::TcpListener;

use super::Rig;

pub struct Answer {
    pub target: String,
    pub status: u16,
    pub body: String,
}

#[derive(Clone, Default)]
pub struct Tap(Arc<Mutex<Vec<Answer>>>);

impl Tap {
    /// Call this before the rig's first baseline.
    pub async fn insert(rig: &mut Rig) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").await.unwrap();
        rig.origin = format!("http://{}", listener.local_addr().unwrap());
        let tap = Self::default();
        let http = rig.http.clone();
        let answers = tap.0.clone();
        let outer = rig.origin.clone();
        let inner = rig.service.url().to_owned();
        let relay = async move |request: Parts| {
            let target = request.uri.to_string();
            let response = http.get(format!("{inner}{target}")).headers(request.headers).send().await.unwrap();
            let status = response.status();
            let body = response.text().await.unwrap().replace(&inner, &outer);
            answers.lock().unwrap().push(Answer { target, status: status.as_u16(), body: body.clone() });
            (status, body)
        };
        let listener = listener.tap_io(|stream| stream.set_nodelay(true).unwrap());
        tokio::spawn(axum::serve(listener, Router::new().fallback(relay)).into_future());
        tap
    }

    pub fn take(&self) -> Vec<Answer> {
        std::mem::take(&mut self.0.lock().unwrap())
    }
}
