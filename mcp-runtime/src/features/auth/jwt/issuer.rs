//! Finds and fetches the keys of an authorization server (RFC 8414, OpenID Connect Discovery).

use std::{error::Error, time::Duration};

use reqwest::{Client, Url, header::ACCEPT, redirect};
use serde::Deserialize;

use super::{key_cache::KeySource, key_set::KeySet};
use crate::features::auth::url::{is_loopback, may_fetch};

/// For discovery and the key set together.
const FETCH_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_DOCUMENT_BYTES: usize = 1 << 20;
const MAX_REDIRECTS: usize = 3;

pub(super) struct Issuer {
    /// As configured: documents and tokens must repeat it exactly.
    identifier: String,
    url: Url,
    client: Client,
}

#[derive(Deserialize)]
struct Metadata {
    issuer: String,
    jwks_uri: String,
}

impl Issuer {
    pub(super) fn new(identifier: &str, url: Url) -> Result<Self, String> {
        let client = client_for(&url).map_err(|error| {
            format!("cannot set up TLS for the issuer: {}", with_causes(&error))
        })?;
        Ok(Self {
            identifier: identifier.to_owned(),
            url,
            client,
        })
    }

    async fn discover(&self) -> Result<Url, String> {
        let mut failures = Vec::new();
        for url in metadata_urls(&self.url) {
            match self
                .get(&url)
                .await
                .and_then(|document| self.key_set_url(&document))
            {
                Ok(found) => return Ok(found),
                Err(cause) => failures.push(format!("{url}: {cause}")),
            }
        }
        Err(failures.join("; "))
    }

    fn key_set_url(&self, document: &[u8]) -> Result<Url, String> {
        let Metadata { issuer, jwks_uri } = serde_json::from_slice(document)
            .map_err(|error| format!("not the metadata of an issuer of JWTs: {error}"))?;
        if issuer != self.identifier {
            return Err(format!(
                "the server calls itself {issuer:?}, but the `issuer` setting is {:?}; they must be identical",
                self.identifier
            ));
        }
        let url = Url::parse(&jwks_uri)
            .ok()
            .filter(|url| may_fetch(&self.url, url));
        url.ok_or_else(|| format!("its jwks_uri {jwks_uri:?} is not an https URL"))
    }

    async fn get(&self, url: &Url) -> Result<Vec<u8>, String> {
        let describe = |error: reqwest::Error| with_causes(&error.without_url());
        let request = self
            .client
            .get(url.clone())
            .header(ACCEPT, "application/json, */*");
        let mut response = request.send().await.map_err(describe)?;
        if !response.status().is_success() {
            return Err(format!("status {}", response.status()));
        }
        let mut document = Vec::new();
        while let Some(chunk) = response.chunk().await.map_err(describe)? {
            if document.len() + chunk.len() > MAX_DOCUMENT_BYTES {
                return Err(format!("the document is over {MAX_DOCUMENT_BYTES} bytes"));
            }
            document.extend_from_slice(&chunk);
        }
        Ok(document)
    }
}

impl KeySource for Issuer {
    async fn fetch(&self) -> Result<KeySet, String> {
        let fetch = async {
            let url = self.discover().await?;
            let keys = self
                .get(&url)
                .await
                .and_then(|document| KeySet::parse(&document));
            let keys = keys.map_err(|cause| format!("{url}: {cause}"))?;
            // Not a failure, which would keep withdrawn keys in use.
            if keys.is_empty() {
                tracing::warn!("{url} holds no RSA, P-256, P-384 or Ed25519 signing key");
            }
            Ok(keys)
        };
        tokio::time::timeout(FETCH_TIMEOUT, fetch)
            .await
            .unwrap_or_else(|_| {
                Err(format!(
                    "{}: no answer in {FETCH_TIMEOUT:?}",
                    self.identifier
                ))
            })
    }
}

fn client_for(issuer: &Url) -> reqwest::Result<Client> {
    crate::features::tls::install_provider();
    let origin = issuer.clone();
    let redirects = redirect::Policy::custom(move |attempt| {
        if attempt.previous().len() <= MAX_REDIRECTS && may_fetch(&origin, attempt.url()) {
            attempt.follow()
        } else {
            attempt.stop()
        }
    });
    let mut client = Client::builder()
        .user_agent(concat!("mcp-runtime/", env!("CARGO_PKG_VERSION")))
        .redirect(redirects);
    if is_loopback(issuer) {
        client = client.no_proxy();
    }
    if issuer.scheme() == "http" {
        // Works on a machine that has no certificate store.
        client = client.tls_certs_only([]);
    }
    client.build()
}

/// Where metadata may be, in the order that the MCP specification gives.
fn metadata_urls(issuer: &Url) -> Vec<Url> {
    let tenant = issuer.path().trim_end_matches('/');
    let mut paths = vec![
        format!("/.well-known/oauth-authorization-server{tenant}"),
        format!("/.well-known/openid-configuration{tenant}"),
        format!("{tenant}/.well-known/openid-configuration"),
    ];
    paths.dedup();
    let at = |path: &String| {
        let mut url = issuer.clone();
        url.set_path(path);
        url
    };
    paths.iter().map(at).collect()
}

/// reqwest's own message is only "error sending request".
fn with_causes(error: &(dyn Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| (*error).source());
    chain
        .map(ToString::to_string)
        .collect::<Vec<_>>()
        .join(": ")
}

#[cfg(test)]
mod tests;
