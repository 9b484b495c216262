//! The optional parts, each behind the Cargo feature of its name.

#[cfg(feature = "apps")]
pub mod apps;
#[cfg(feature = "auth")]
pub mod auth;
#[cfg(feature = "bundle")]
pub(crate) mod bundle;
#[cfg(feature = "cli")]
pub(crate) mod cli;
#[cfg(feature = "code-mode")]
pub mod code_mode;
#[cfg(feature = "main")]
pub(crate) mod main;
#[cfg(feature = "otel")]
pub(crate) mod otel;
#[cfg(feature = "redis")]
pub(crate) mod redis;
#[cfg(feature = "skills")]
pub(crate) mod skills;
#[cfg(feature = "tasks")]
pub(crate) mod tasks;
#[cfg(feature = "testing")]
pub mod testing;
#[cfg(any(feature = "auth", feature = "otel", feature = "redis"))]
mod tls;
