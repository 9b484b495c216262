//! Joins the replicas of a server through Redis or Valkey.
//!
//! Every key starts with `mcp:NAME:`, so that servers with other names can use the same Redis.
//!
//! | Key | Holds |
//! |---|---|
//! | `epoch` | a random value, whose change shows that the data was lost |
//! | `replica:ID` | a lease, which a running replica renews |
//! | `journal` | the recent changes |
//! | anything else | a record of another module, as a hash |

mod bus;
mod connection;
mod link;

use std::sync::Arc;

use redis::IntoConnectionInfo;
use redis::io::tcp::TcpSettings;
use tokio::task::AbortHandle;

use self::link::Link;
use crate::Error;
use crate::dispatch::{Blueprint, Extension, KEY_VARIABLE};
use crate::support::BoxFuture;

/// Does not wait for Redis, so that a replica can start during an outage.
pub(crate) fn install(blueprint: &mut Blueprint) -> Result<(), Error> {
    let Some(url) = &blueprint.settings.redis else {
        return Ok(());
    };
    if std::env::var_os(KEY_VARIABLE).is_none_or(|secret| secret.is_empty()) {
        return Err(Error::setup(format_args!(
            "--redis needs {KEY_VARIABLE}: give every replica the same secret of 32 characters or more, \
             so that one can finish a call that another began"
        )));
    }
    let runtime = tokio::runtime::Handle::try_current()
        .map_err(|_| Error::setup("a server that uses Redis must start inside a tokio runtime"))?;
    let hub = blueprint.handle.hub();
    let link = Arc::new(Link::new(
        client(url)?,
        &blueprint.settings.name,
        hub,
        runtime.clone(),
    )?);
    hub.replicas.get_or_init(|| link.clone());
    let connecting = runtime.spawn(link.clone().stay_connected()).abort_handle();
    blueprint
        .extensions
        .push(Arc::new(Member { link, connecting }));
    Ok(())
}

/// No error quotes the URL, which may hold a password.
fn client(url: &str) -> Result<redis::Client, Error> {
    let invalid = |cause| {
        Error::setup(format_args!(
            "--redis takes a URL such as redis://:PASSWORD@HOST:6379/0, or rediss:// for TLS: {cause}"
        ))
    };
    let info = url.trim().into_connection_info().map_err(invalid)?;
    if let redis::ConnectionAddr::TcpTls { .. } = info.addr() {
        // This fails only if the application has chosen a provider, which then serves us too.
        #[allow(deprecated, reason = "the other provider needs a far heavier C build")]
        let _ = rustls::crypto::ring::default_provider().install_default();
    }
    redis::Client::open(info.set_tcp_settings(TcpSettings::default().set_nodelay(true)))
        .map_err(invalid)
}

/// Keeps the connection for as long as the server lives.
struct Member {
    link: Arc<Link>,
    connecting: AbortHandle,
}

impl Extension for Member {
    fn finish(&self) -> BoxFuture<'_, ()> {
        Box::pin(async {
            self.link.finish_work().await;
            self.connecting.abort();
            self.link.give_up_lease().await;
        })
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.connecting.abort();
        self.link.disconnected();
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_bad_url_is_refused_without_its_password() {
        for url in [
            "http://:hunter2@127.0.0.1",
            ":hunter2@127.0.0.1:6379",
            "redis://:hunter2@127.0.0.1/first",
            "redis://:hunter2@127.0.0.1:port",
            "rediss://:hunter2@127.0.0.1#other",
        ] {
            let message = super::client(url).unwrap_err().to_string();
            assert!(
                message.contains("--redis takes a URL") && !message.contains("hunter2"),
                "{message}"
            );
        }
    }
}
