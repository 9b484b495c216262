//! Lets every replica serve the rest of a cut result.

use std::sync::Arc;
use std::time::Duration;

use super::bus::Bus;
use super::capacity::Capacity;
use crate::dispatch::ResultStore;
use crate::support::BoxFuture;
use crate::{Error, Settings};

/// A record is written in batches, so that no command keeps Redis from the other replicas for long.
const BATCH_SIZE: usize = 1 << 20;

pub(super) struct RedisResults {
    bus: Arc<Bus>,
    capacity: Capacity,
}

impl RedisResults {
    pub(super) fn new(bus: Arc<Bus>, settings: &Settings) -> Self {
        Self {
            bus,
            capacity: Capacity::new("result", settings),
        }
    }
}

impl ResultStore for RedisResults {
    fn save<'a>(
        &'a self,
        id: &'a str,
        record: Box<dyn Iterator<Item = String> + Send + 'a>,
        ttl: Duration,
    ) -> BoxFuture<'a, ()> {
        Box::pin(async move {
            let (database, mut fields, mut size) =
                (&self.bus.database, record.enumerate().peekable(), 0);
            let stored_at = database.key(&key(id));
            while fields.peek().is_some() {
                let (mut pipeline, end) = (redis::pipe(), size + BATCH_SIZE);
                while let Some((index, text)) = fields.next_if(|_| size < end) {
                    size += text.len();
                    pipeline.hset(&stored_at, index, text);
                }
                pipeline
                    .atomic()
                    .pexpire(&stored_at, ttl.as_millis() as i64);
                if database.try_run::<()>(&pipeline).await.is_none() {
                    return tracing::warn!(
                        "Redis did not take the rest of a cut result, so only this replica has it"
                    );
                }
            }
            self.capacity
                .note(database, &key(id), size, ttl + Duration::from_secs(1))
                .await;
        })
    }

    fn load<'a>(
        &'a self,
        id: &'a str,
        index: usize,
    ) -> BoxFuture<'a, Result<Option<[String; 2]>, Error>> {
        Box::pin(async move {
            let stored_at = self.bus.database.key(&key(id));
            let (origin, part): (Option<String>, Option<String>) = self
                .bus
                .database
                .run(redis::pipe().hget(&stored_at, 0).hget(&stored_at, index))
                .await?;
            Ok(origin.zip(part).map(Into::into))
        })
    }
}

fn key(id: &str) -> String {
    format!("result1:{id}")
}
