//! Access tokens that are JWTs signed by an authorization server (RFC 9068).

mod issuer;
mod key_cache;
mod key_set;
mod signature;

use std::sync::Arc;

use jsonwebtoken::{AlgorithmFamily, Header, Validation, errors::ErrorKind};
use reqwest::Url;
use serde_json::{Map, Value};

pub(super) use self::key_cache::FETCH_INTERVAL;
use self::{issuer::Issuer, key_cache::KeyCache, key_set::KeySet};
use super::{Rejection, Verifier};
use crate::Principal;

/// How far the issuer's clock and ours may differ.
const LEEWAY_SECONDS: u64 = 30;

type Claims = Map<String, Value>;

pub(super) struct JwtVerifier {
    keys: Arc<KeyCache<Issuer>>,
    rules: Validation,
}

impl JwtVerifier {
    /// Accepts nothing until it is given audiences.
    pub(super) fn new(issuer: &str, url: Url) -> Result<Self, String> {
        signature::ensure_provider();
        let keys = KeyCache::new(Issuer::new(issuer, url)?);
        let mut rules = Validation::default();
        rules.set_required_spec_claims(&["exp", "iss", "aud"]);
        rules.set_issuer(&[issuer]);
        rules.validate_nbf = true;
        rules.leeway = LEEWAY_SECONDS;
        // Fetching now puts a mistaken issuer in the log at start-up, not at the first sign-in.
        if let Ok(runtime) = tokio::runtime::Handle::try_current() {
            let keys = Arc::clone(&keys);
            runtime.spawn(async move { keys.current().await });
        }
        Ok(Self { keys, rules })
    }

    /// A verifier of the tokens made for any of `audiences`, which shares this one's keys.
    pub(super) fn for_audiences(&self, audiences: &[String]) -> Self {
        let mut rules = self.rules.clone();
        rules.set_audience(audiences);
        Self {
            keys: Arc::clone(&self.keys),
            rules,
        }
    }

    /// `None` if no key of `keys` signed the token.
    fn check(
        &self,
        token: &str,
        header: &Header,
        keys: &KeySet,
    ) -> Result<Option<Claims>, Rejection> {
        let rules = Validation {
            algorithms: vec![header.alg],
            ..self.rules.clone()
        };
        for key in keys.candidates(header) {
            match jsonwebtoken::decode(token, key, &rules) {
                Ok(decoded) => return Ok(Some(decoded.claims)),
                Err(error) if matches!(error.kind(), ErrorKind::InvalidSignature) => {}
                Err(error) => return Err(explain(error.kind())),
            }
        }
        Ok(None)
    }
}

impl Verifier for JwtVerifier {
    async fn verify(&self, token: &str) -> Result<Principal, Rejection> {
        let header = read_header(token)?;
        let keys = self.keys.current().await.map_err(Rejection::unavailable)?;
        if let Some(claims) = self.check(token, &header, &keys)? {
            return principal(claims);
        }
        // The issuer may have a new key, even under an old id.
        let claims = match self.keys.latest().await {
            Ok(latest) if Arc::ptr_eq(&latest, &keys) => None,
            Ok(latest) => self.check(token, &header, &latest)?,
            Err(_) if keys.candidates(&header).next().is_some() => None,
            Err(outage) => return Err(Rejection::unavailable(outage)),
        };
        principal(
            claims.ok_or_else(|| {
                Rejection::invalid("the token is not signed by a key of the issuer")
            })?,
        )
    }
}

fn read_header(token: &str) -> Result<Header, Rejection> {
    let header = jsonwebtoken::decode_header(token).ok();
    let header = header.filter(|header| header.alg.family() != AlgorithmFamily::Hmac);
    let header = header.ok_or_else(|| {
        Rejection::invalid("the token is not a JWT signed with RSA, ES256, ES384 or EdDSA")
    })?;
    // The same keys sign logout tokens, security events and the like.
    let kind = header.typ.as_deref().unwrap_or("jwt").to_ascii_lowercase();
    match kind.strip_prefix("application/").unwrap_or(&kind) {
        "jwt" | "at+jwt" => Ok(header),
        _ => Err(Rejection::invalid(
            "the token's `typ` is not that of an access token",
        )),
    }
}

/// In our own words, since the library's may quote the token.
fn explain(error: &ErrorKind) -> Rejection {
    match error {
        ErrorKind::ExpiredSignature => Rejection::invalid("the token has expired"),
        ErrorKind::ImmatureSignature => Rejection::invalid("the token is not valid yet"),
        ErrorKind::InvalidIssuer => Rejection::invalid("the token is from another issuer"),
        ErrorKind::InvalidAudience => Rejection::invalid("the token's audience is not this server"),
        ErrorKind::MissingRequiredClaim(claim) | ErrorKind::InvalidClaimFormat(claim) => {
            Rejection::invalid(format_args!("the token has no valid `{claim}` claim"))
        }
        _ => Rejection::invalid("the token is malformed"),
    }
}

fn principal(claims: Claims) -> Result<Principal, Rejection> {
    // Such a token is good only with proof of a key (RFC 9449, RFC 8705), which we do not check.
    if claims.contains_key("cnf") {
        return Err(Rejection::invalid(
            "the token is bound to a key, so it is not a bearer token",
        ));
    }
    // Some issuers leave `sub` out when a client acts for itself.
    let subject = ["sub", "client_id", "azp"]
        .iter()
        .find_map(|name| claims.get(*name))
        .and_then(Value::as_str)
        .filter(|subject| !subject.is_empty())
        .ok_or_else(|| Rejection::invalid("the token has no valid `sub` claim"))?;
    Ok(Principal::new(subject)
        .with_scopes(scopes(&claims))
        .with_claims(claims))
}

/// `scope` is the standard; Microsoft Entra and Okta say `scp`. Either may be text or a list.
fn scopes(claims: &Claims) -> Vec<String> {
    match claims.get("scope").or_else(|| claims.get("scp")) {
        Some(Value::String(all)) => all.split_ascii_whitespace().map(str::to_owned).collect(),
        Some(Value::Array(all)) => all
            .iter()
            .filter_map(Value::as_str)
            .map(str::to_owned)
            .collect(),
        _ => Vec::new(),
    }
}

#[cfg(test)]
mod tests;
