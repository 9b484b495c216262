//! The wire format: data and pure functions, without I/O. Only this module knows how revisions differ.

pub(crate) mod capabilities;
pub(crate) mod client_info;
pub(crate) mod content;
pub(crate) mod envelope;
pub(crate) mod json;
pub(crate) mod listing;
pub(crate) mod metadata;
pub(crate) mod method;
pub(crate) mod mirror;
pub(crate) mod narrowing;
pub(crate) mod negotiate;
pub(crate) mod notification;
pub(crate) mod prompt;
pub(crate) mod question;
pub(crate) mod resource;
pub(crate) mod result;
pub(crate) mod revision;
pub(crate) mod rpc_error;
pub(crate) mod sampling;
pub(crate) mod shared;
pub(crate) mod tool_result;
