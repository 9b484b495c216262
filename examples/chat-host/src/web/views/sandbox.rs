//! `GET /sandbox`: the proxy between the page and a view, under the view's content security policy.
//!
//! The view is a frame inside it, and inherits the policy. Only a parent's policy can keep a frame
//! from navigating itself to another site, which is why there are two frames.

use axum::extract::Query;
use axum::http::{StatusCode, header};
use axum::response::{Html, IntoResponse};
use serde::{Deserialize, Serialize};

use crate::web::failure::Failure;

const PROXY: &str = concat!(
    include_str!("../../../web/sandbox.html"),
    "<script type=\"module\">",
    include_str!("../../../web/sandbox.js"),
    "</script>",
);

/// What a view's resource declares that it needs.
#[derive(Default, Deserialize, Serialize)]
#[serde(default, rename_all = "camelCase")]
pub struct Csp {
    connect_domains: Vec<Source>,
    resource_domains: Vec<Source>,
    frame_domains: Vec<Source>,
    base_uri_domains: Vec<Source>,
}

/// One source in a policy. It cannot be a keyword, or bring a second source or directive with it.
#[derive(Deserialize, Serialize)]
#[serde(try_from = "String")]
struct Source(String);

#[derive(Deserialize)]
pub struct Parameters {
    /// A [`Csp`], as JSON.
    csp: String,
}

pub async fn proxy(Query(parameters): Query<Parameters>) -> Result<impl IntoResponse, Failure> {
    let csp: Csp = serde_json::from_str(&parameters.csp)
        .map_err(|error| Failure::new(StatusCode::BAD_REQUEST, format!("Bad csp: {error}")))?;
    let headers = [
        (header::CONTENT_SECURITY_POLICY, csp.header()),
        (header::REFERRER_POLICY, "no-referrer".to_owned()),
    ];
    Ok((headers, Html(PROXY)))
}

impl Csp {
    /// No source is `'self'`, since that would be chat-host. Without `allow-same-origin`, the
    /// document has an origin of its own, even when it is opened outside the page.
    fn header(&self) -> String {
        let resources = &self.resource_domains;
        let directives = [
            ("script-src", Some("'unsafe-inline'"), resources),
            ("style-src", Some("'unsafe-inline'"), resources),
            ("img-src", Some("data:"), resources),
            ("media-src", Some("data:"), resources),
            ("font-src", None, resources),
            ("connect-src", None, &self.connect_domains),
            ("frame-src", None, &self.frame_domains),
            ("base-uri", None, &self.base_uri_domains),
        ];
        let mut header = "sandbox allow-scripts allow-forms; default-src 'none'; \
            object-src 'none'; form-action 'none'; frame-ancestors 'self'"
            .to_owned();
        for (name, always, declared) in directives {
            let declared = declared.iter().map(|source| source.0.as_str());
            let mut sources: Vec<_> = always.into_iter().chain(declared).collect();
            sources.extend(sources.is_empty().then_some("'none'"));
            header += &format!("; {name} {}", sources.join(" "));
        }
        header
    }
}

impl TryFrom<String> for Source {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let plain = |c: char| c.is_ascii_alphanumeric() || "-._~:/*[]%@".contains(c);
        if text.is_empty() || !text.chars().all(plain) {
            return Err(format!("{text:?} is not an origin"));
        }
        Ok(Self(text))
    }
}
