//! Connects, renews the lease, notices an outage, and connects again.

use std::convert::Infallible;
use std::future::poll_fn;
use std::io;
use std::pin::Pin;
use std::sync::Arc;
use std::time::Duration;

use futures_core::Stream;
use redis::aio::{MultiplexedConnection, PubSubSink, PubSubStream};
use redis::{AsyncConnectionConfig, RedisError, RedisResult};
use tokio::sync::mpsc;

use super::link::{Link, State, TIMEOUT};

const HEARTBEAT: Duration = Duration::from_secs(1);
/// How long a replica may be silent before its tasks are reported failed.
const LEASE: Duration = Duration::from_secs(10);
const RETRY: Duration = Duration::from_millis(250);
/// How long after an outage the other replicas may need to connect and restore their records.
const SETTLING: Duration = Duration::from_secs(5);

struct Connection {
    commands: MultiplexedConnection,
    subscriber: PubSubSink,
    messages: PubSubStream,
    epoch: String,
    journal: Vec<String>,
}

impl Link {
    pub(super) async fn stay_connected(self: Arc<Self>) {
        let address = self.client.get_connection_info().addr().to_string();
        let (mut epoch, mut reported) = (None, None);
        loop {
            let Err(error) = match in_time(self.connect()).await {
                Ok(connection) => {
                    tracing::info!(address, "connected to Redis");
                    reported = None;
                    let before = epoch.replace(connection.epoch.clone());
                    let lost = before.is_some_and(|before| before != connection.epoch);
                    self.converse(connection, lost).await
                }
                Err(error) => Err(error),
            };
            self.disconnected();
            let error = error.to_string();
            if reported.as_ref() != Some(&error) {
                tracing::warn!(
                    address,
                    error,
                    "Redis is unavailable: plain calls go on, and the rest waits for it"
                );
                reported = Some(error);
            }
            tokio::time::sleep(RETRY).await;
        }
    }

    async fn connect(&self) -> RedisResult<Connection> {
        let config = AsyncConnectionConfig::new()
            .set_connection_timeout(Some(TIMEOUT))
            .set_response_timeout(Some(TIMEOUT));
        let mut commands = self
            .client
            .get_multiplexed_async_connection_with_config(&config)
            .await?;
        let (mut subscriber, messages) = self.client.get_async_pubsub().await?.split();
        subscriber.subscribe(self.channel(None)).await?;
        subscriber.subscribe(self.channel(Some(&self.id))).await?;
        // The journal is read after subscribing, so that no change falls between the two.
        let journal = redis::cmd("LRANGE")
            .arg((self.key("journal"), 0, -1))
            .query_async(&mut commands)
            .await?;
        let (_, epoch) = self.renew_lease(&mut commands).await?;
        Ok(Connection {
            commands,
            subscriber,
            messages,
            epoch,
            journal,
        })
    }

    /// Returns whether the lease was still held, and the epoch of the data.
    async fn renew_lease(
        &self,
        commands: &mut MultiplexedConnection,
    ) -> RedisResult<(bool, String)> {
        let (key, fresh) = (
            self.key("epoch"),
            crate::support::random_id().unwrap_or_default(),
        );
        let mut pipeline = redis::pipe();
        pipeline.atomic().exists(self.lease(&self.id));
        pipeline
            .set_ex(self.lease(&self.id), 1, LEASE.as_secs())
            .ignore();
        pipeline.set_nx(&key, fresh).ignore().get(&key);
        pipeline.query_async(commands).await
    }

    async fn converse(
        self: &Arc<Self>,
        connection: Connection,
        lost: bool,
    ) -> RedisResult<Infallible> {
        let Connection {
            mut commands,
            mut subscriber,
            mut messages,
            epoch,
            journal,
        } = connection;
        let starting = matches!(*self.state.borrow(), State::Starting);
        self.catch_up(&journal, starting);
        let (failed, mut failure) = mpsc::channel(1);
        self.health.send_modify(|health| {
            (health.up, health.settled) = (true, starting);
            health.connections += 1;
            health.losses += u64::from(lost);
            // Within this, so that whoever sees that the link is up can use it.
            let commands = commands.clone();
            self.state.send_replace(State::Up { commands, failed });
        });

        let listen = async {
            while let Some(message) = poll_fn(|task| Pin::new(&mut messages).poll_next(task)).await
            {
                self.receive(message.get_payload_bytes());
            }
            Err(broken("the connection was closed"))
        };
        let beat = async {
            loop {
                tokio::time::sleep(HEARTBEAT).await;
                in_time(subscriber.ping::<redis::Value>()).await?;
                match self.renew_lease(&mut commands).await? {
                    (_, now) if now != epoch => return Err(broken("its data was erased")),
                    // The others may have given this replica up, and connecting again finds out.
                    (false, _) => return Err(broken("this replica's lease ran out")),
                    (true, _) => {}
                }
            }
        };
        let settle = async {
            tokio::time::sleep(SETTLING).await;
            self.health.send_modify(|health| health.settled = true);
        };
        let send = async {
            tokio::join!(settle, self.keep_sending_changes());
            std::future::pending().await
        };
        tokio::select! {
            ended = listen => ended,
            ended = beat => ended,
            ended = send => ended,
            error = failure.recv() => Err(error.unwrap_or_else(|| broken("the server has stopped"))),
        }
    }
}

async fn in_time<T>(work: impl Future<Output = RedisResult<T>>) -> RedisResult<T> {
    let finished = tokio::time::timeout(TIMEOUT, work).await;
    finished.unwrap_or_else(|_| Err(broken("it does not answer")))
}

fn broken(why: &str) -> RedisError {
    io::Error::other(why).into()
}
