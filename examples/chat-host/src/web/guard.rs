//! Keeps other web sites out. There is no login, so the browser's own headers must do it.

use std::net::IpAddr;
use std::sync::Arc;

use axum::extract::{Request, State};
use axum::http::uri::Authority;
use axum::http::{HeaderMap, HeaderValue, StatusCode, header};
use axum::middleware::Next;
use axum::response::{IntoResponse, Response};

use super::failure::Failure;

/// Nothing from outside, no inline script, and no frame through which to steal a click on "Allow".
/// A style attribute is how Markdown aligns a table's cells.
const CONTENT_SECURITY_POLICY: &str = "default-src 'self'; img-src 'self' data:; \
    style-src-attr 'unsafe-inline'; base-uri 'none'; form-action 'none'; frame-ancestors 'none'";

pub async fn guard(State(hosts): State<Arc<[String]>>, request: Request, next: Next) -> Response {
    let mut response = match check(request.headers(), &hosts) {
        Ok(()) => next.run(request).await,
        Err(reason) => Failure::new(StatusCode::FORBIDDEN, reason).into_response(),
    };
    for (name, value) in [
        (header::CONTENT_SECURITY_POLICY, CONTENT_SECURITY_POLICY),
        (header::X_CONTENT_TYPE_OPTIONS, "nosniff"),
        (header::CACHE_CONTROL, "no-cache"),
    ] {
        // The sandbox for views brings its own policy.
        (response.headers_mut().entry(name)).or_insert(HeaderValue::from_static(value));
    }
    response
}

fn check(headers: &HeaderMap, hosts: &[String]) -> Result<(), String> {
    let text = |name| (headers.get(name)).map(|value| value.to_str().unwrap_or_default());
    let host = text(header::HOST).unwrap_or_default();
    let authority: Authority = host.parse().map_err(|_| "The Host header is malformed.")?;
    let name = authority.host();
    // A site can point its own name at us (DNS rebinding), but cannot own an address.
    let known = name.eq_ignore_ascii_case("localhost")
        || name.trim_matches(['[', ']']).parse::<IpAddr>().is_ok()
        || hosts.iter().any(|known| known.eq_ignore_ascii_case(name));
    if !known {
        return Err(format!(
            "The host {name} is not allowed. Start chat-host with --allow-host {name}."
        ));
    }
    let Some(origin) = text(header::ORIGIN) else {
        return Ok(());
    };
    match origin.split_once("://") {
        Some((_, sender)) if sender.eq_ignore_ascii_case(host) => Ok(()),
        _ => Err(format!("Requests from the site {origin} are refused.")),
    }
}
