//! A bound on how many tables hold pages of rows in memory at a time.

use std::sync::Arc;

use tokio::sync::{OnceCell, OwnedSemaphorePermit, Semaphore};

/// One table's claim to a place among the readers. Once taken, the place is held until this is dropped.
#[derive(Debug)]
pub struct ReaderSlot {
    readers: Arc<Semaphore>,
    place: OnceCell<OwnedSemaphorePermit>,
}

impl ReaderSlot {
    pub fn among(readers: Arc<Semaphore>) -> Self {
        Self { readers, place: OnceCell::new() }
    }

    pub async fn take(&self) {
        let wait = async || Arc::clone(&self.readers).acquire_owned().await.expect("it is never closed");
        self.place.get_or_init(wait).await;
    }
}
