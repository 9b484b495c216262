//! How a client names itself.

use serde::{Deserialize, Serialize};

use super::json::RawJson;
use crate::support::excerpt;

pub(crate) const CLIENT_INFO_KEY: &str = "io.modelcontextprotocol/clientInfo";

/// Its JSON is part of a session's stored record.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct ClientInfo {
    pub name: Option<String>,
    pub version: Option<String>,
}

impl ClientInfo {
    pub(crate) fn read(json: RawJson<'_>) -> Self {
        let text = |key| Some(excerpt(&json.member(key)?.string()?));
        Self {
            name: text("name"),
            version: text("version"),
        }
    }
}
