//! Settings of authorization.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};

/// Authorization, which applies to HTTP alone.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
#[non_exhaustive]
pub struct Auth {
    /// The OAuth 2.1 authorization server whose access tokens are accepted, exactly as it names itself.
    pub issuer: Option<String>,
    /// This server's public URL, which tokens must name as their audience.
    pub resource: Option<String>,
    /// Other names for this server in a token's `aud`, for an issuer that does not put the URL there.
    pub audiences: Vec<String>,
    /// Scopes that every request needs.
    pub required_scopes: Vec<String>,
    /// The scopes that clients are told to ask for when they first sign in, besides the required ones.
    /// Default: all that the server's items name when it starts.
    pub scopes_supported: Option<Vec<String>>,
    /// The narrower scopes that each scope includes. Chains are followed.
    pub implied_scopes: BTreeMap<String, Vec<String>>,
    /// Lists items whose scope the caller lacks, so that a client can ask for more. Default: off.
    pub list_forbidden: bool,
}

impl Auth {
    /// Holds the static bearer token, which is no setting so that nothing prints or stores it.
    pub(crate) const TOKEN_VARIABLE: &str = "MCP_AUTH_TOKEN";

    /// Whether anything here asks for authorization.
    pub(crate) fn is_configured(&self) -> bool {
        self.issuer.is_some()
            || self.resource.is_some()
            || !self.audiences.is_empty()
            || !self.required_scopes.is_empty()
    }
}
