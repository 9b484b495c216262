//! Authorization of HTTP requests: OAuth 2.1 access tokens, a static token, or a check of your own.
//!
//! | To accept | Set |
//! |---|---|
//! | JWTs from an authorization server | [`Server::oauth`], or `--issuer` and `--resource` |
//! | one shared secret | the variable `MCP_AUTH_TOKEN` |
//! | anything else | [`Server::verifier`] |
//!
//! Handlers get the caller from [`Context::principal`](crate::Context::principal), and never the token.
//! The rest is in [`settings::Auth`](crate::settings::Auth).

mod bearer;
mod challenge;
mod claims;
mod introspection;
mod jwt;
mod resource;
mod scopes;
mod setup;
mod static_token;
mod url;
mod verifier;

use std::sync::Arc;

pub(crate) use self::setup::authenticator;
pub use self::verifier::{Rejection, Verifier};
use crate::Server;

impl Server {
    /// Requires every HTTP request to bring an access token that `issuer` made for `resource`, which is
    /// the URL at which clients reach this server.
    ///
    /// ```
    /// # use mcp_runtime::Server;
    /// let server = Server::new("stock", "1.0.0")
    ///     .oauth("https://login.example.com", "https://stock.example.com/mcp");
    /// ```
    pub fn oauth(self, issuer: impl Into<String>, resource: impl Into<String>) -> Self {
        self.configure(|settings| {
            settings.auth.issuer = Some(issuer.into());
            settings.auth.resource = Some(resource.into());
        })
    }

    /// Requires every HTTP request to bring a bearer token that `verifier` accepts.
    ///
    /// With [`oauth`](Self::oauth), clients are still sent to the issuer, and `verifier` takes the place
    /// of all checks of the token, that of its audience included.
    pub fn verifier(mut self, verifier: impl Verifier) -> Self {
        self.requires_tokens = true;
        self.options.insert(setup::OwnVerifier(Arc::new(verifier)));
        self
    }
}
