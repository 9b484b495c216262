pub mod collector;
pub mod issuer;
pub mod server;

use std::sync::LazyLock;

pub use test_support::assert_contains;
use tokio::net::TcpListener;
use tokio::runtime::Runtime;

/// Runs the issuers and collectors, since the tests' own threads block.
pub static RUNTIME: LazyLock<Runtime> = LazyLock::new(|| Runtime::new().unwrap());

pub fn loopback_listener() -> TcpListener {
    RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap()
}

#[allow(deprecated, reason = "the provider that the runtime uses")]
fn tls_provider() -> rustls::crypto::CryptoProvider {
    rustls::crypto::ring::default_provider()
}
