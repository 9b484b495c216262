//! Which access tokens get in, and what the rest are told.

use serde_json::json;

use crate::support::assert_contains;
use crate::support::issuer::{Issuer, Key, RESOURCE, encode, now};
use crate::support::server::{Server, send};

const METADATA: &str = "https://notes.example/.well-known/oauth-protected-resource/mcp";

#[test]
fn a_client_without_a_token_is_led_to_the_issuer() {
    let issuer = Issuer::start();
    let server = Server::trusting(
        &issuer,
        &[("MCP_HTTP_ALLOWED_ORIGINS", "https://app.example")],
    );

    let refused = send(
        server
            .call("whoami")
            .header("origin", "https://app.example"),
    );
    assert_eq!(refused.status, 401);
    assert_eq!(
        refused.challenge(),
        format!(r#"Bearer scope="notes:read notes:write", resource_metadata="{METADATA}""#)
    );
    assert_contains(
        refused.header("access-control-expose-headers"),
        "WWW-Authenticate",
    );

    for path in [
        "/.well-known/oauth-protected-resource/mcp",
        "/.well-known/oauth-protected-resource",
    ] {
        let expected = json!({
            "resource": RESOURCE,
            "resource_name": "notes",
            "authorization_servers": [issuer.url],
            "bearer_methods_supported": ["header"],
            "scopes_supported": ["notes:read", "notes:write"],
        });
        assert_eq!(
            send(server.get(path).header("host", "notes.example")).body,
            expected
        );
    }
    assert_eq!(
        send(server.get("/.well-known/oauth-protected-resource/other")).status,
        404
    );
    assert_eq!(
        send(server.get("/mcp").header("host", "other.example")).status,
        403
    );
}

#[test]
fn only_health_and_preflights_need_no_token() {
    let issuer = Issuer::start();
    let server = Server::trusting(&issuer, &[]);
    for path in ["/mcp", "/mcp/", "/sse", "/mcp/messages?sessionId=1"] {
        for method in ["GET", "POST", "DELETE"] {
            assert_eq!(send(server.request(method, path)).status, 401, "{path}");
        }
    }
    assert_eq!(send(server.get("/healthz")).status, 200);
    assert_eq!(send(server.request("OPTIONS", "/mcp")).status, 204);
}

#[test]
fn good_tokens_get_in_as_issuers_really_write_them() {
    let issuer = Issuer::start();
    let server = Server::trusting(&issuer, &[("MCP_AUTH_AUDIENCES", "api://notes")]);
    let cases = [
        (
            json!({"scope": "b  a", "tenant": 4}),
            "user-1",
            json!(["a", "b"]),
        ),
        (json!({"scp": "a b"}), "user-1", json!(["a", "b"])),
        (
            json!({"scp": ["a"], "aud": ["elsewhere", RESOURCE]}),
            "user-1",
            json!(["a"]),
        ),
        (
            json!({"aud": format!("{RESOURCE}/"), "exp": now() as f64 + 600.5}),
            "user-1",
            json!([]),
        ),
        (
            json!({"aud": "api://notes", "nbf": now() + 10}),
            "user-1",
            json!([]),
        ),
        (
            json!({"sub": null, "client_id": "robot"}),
            "robot",
            json!([]),
        ),
    ];
    for (changes, subject, scopes) in cases {
        let claims = issuer.claims(&changes);
        let answer = server.whoami(&issuer.key.sign(&json!({}), &claims));
        let caller = answer.caller();
        assert_eq!(
            (&caller["subject"], &caller["scopes"], &caller["claims"]),
            (&json!(subject), &scopes, &claims)
        );
    }
    for header in [
        json!({"typ": "JWT"}),
        json!({"typ": "application/at+JWT"}),
        json!({"typ": null, "kid": null}),
    ] {
        assert_eq!(
            server
                .whoami(&issuer.key.sign(&header, &issuer.claims(&json!({}))))
                .status,
            200,
            "{header}"
        );
    }
}

#[test]
fn bad_tokens_get_401_with_the_reason() {
    let issuer = Issuer::start();
    let secret = b"a secret that the issuer should not have published";
    issuer
        .site()
        .keys
        .push(json!({"kty": "oct", "kid": "shared", "k": encode(secret)}));
    let server = Server::trusting(&issuer, &[]);

    let claims = issuer.claims(&json!({}));
    let unsigned = |header: serde_json::Value| {
        format!(
            "{}.{}",
            encode(header.to_string()),
            encode(claims.to_string())
        )
    };
    let for_hmac = unsigned(json!({"alg": "HS256", "kid": "shared"}));
    let hmac = ring::hmac::sign(
        &ring::hmac::Key::new(ring::hmac::HMAC_SHA256, secret),
        for_hmac.as_bytes(),
    );
    let stranger = Key::new("first");
    let cases = [
        (issuer.token(&json!({"exp": now() - 45})), "has expired"),
        (issuer.token(&json!({"exp": null})), "no valid `exp`"),
        (issuer.token(&json!({"exp": "never"})), "no valid `exp`"),
        (issuer.token(&json!({"nbf": now() + 600})), "not valid yet"),
        (
            issuer.token(&json!({"iss": format!("{}/", issuer.url)})),
            "another issuer",
        ),
        (issuer.token(&json!({"iss": null})), "no valid `iss`"),
        (
            issuer.token(&json!({"aud": "https://notes.example"})),
            "audience",
        ),
        (
            issuer.token(&json!({"aud": "https://notes.example/sse"})),
            "audience",
        ),
        (issuer.token(&json!({"aud": []})), "audience"),
        (issuer.token(&json!({"aud": null})), "no valid `aud`"),
        (issuer.token(&json!({"sub": ""})), "no valid `sub`"),
        (
            issuer.token(&json!({"sub": 5, "client_id": "shared"})),
            "no valid `sub`",
        ),
        (
            issuer.token(&json!({"cnf": {"jkt": "thumbprint"}})),
            "bound to a key",
        ),
        (
            issuer.key.sign(&json!({"typ": "logout+jwt"}), &claims),
            "`typ`",
        ),
        (
            issuer
                .key
                .sign(&json!({"crit": ["unknown"], "unknown": 1}), &claims),
            "malformed",
        ),
        (
            issuer.key.sign(&json!({"alg": "RS256"}), &claims),
            "not signed by",
        ),
        (stranger.sign(&json!({}), &claims), "not signed by"),
        (
            stranger.sign(&json!({"jwk": stranger.public()}), &claims),
            "not signed by",
        ),
        (
            format!("{}.", unsigned(json!({"alg": "none"}))),
            "not a JWT signed with",
        ),
        (
            format!("{for_hmac}.{}", encode(hmac)),
            "not a JWT signed with",
        ),
        ("opaque".to_owned(), "not a JWT"),
    ];
    for (token, reason) in cases {
        let answer = server.whoami(&token);
        assert_eq!(answer.status, 401, "{reason}");
        for part in [r#"error="invalid_token""#, METADATA, reason] {
            assert_contains(answer.challenge(), part);
        }
    }
}

#[test]
fn no_damaged_token_gets_in() {
    let issuer = Issuer::start();
    let server = Server::trusting(&issuer, &[]);
    let (token, mut random) = (issuer.token(&json!({})), fastrand::Rng::with_seed(1));
    for _ in 0..300 {
        let (mut damaged, at) = (token.clone(), random.usize(..token.len()));
        damaged.replace_range(
            at..=at,
            random.choice(["", ".", "A", "_", "=", "\"", " "]).unwrap(),
        );
        assert_eq!(
            server.whoami(&damaged).status,
            if damaged.trim() == token { 200 } else { 401 },
            "{damaged}"
        );
    }
}

#[test]
fn a_token_counts_only_in_one_bearer_header() {
    let issuer = Issuer::start();
    let server = Server::trusting(&issuer, &[]);
    let token = issuer.token(&json!({}));
    let with = |value: String| server.call("whoami").header("authorization", value);
    assert_eq!(send(with(format!("bEaReR  {token}"))).status, 200);
    for value in [
        token.clone(),
        format!("Basic {token}"),
        "Bearer ".to_owned(),
    ] {
        assert_eq!(send(with(value)).status, 401);
    }
    assert_eq!(
        send(
            with("Bearer other".into()).repeated_header("authorization", format!("Bearer {token}"))
        )
        .status,
        400
    );
    assert_eq!(
        send(server.get(&format!("/sse?access_token={token}"))).status,
        401
    );
}

#[test]
fn a_token_reaches_neither_a_handler_nor_the_log() {
    let issuer = Issuer::start();
    let server = Server::trusting(&issuer, &[]);
    let (good, expired) = (issuer.token(&json!({})), issuer.token(&json!({"exp": 1})));
    let printed = server.whoami(&good).caller()["printed"].to_string();
    assert_contains(&printed, "mcp-method");
    server.whoami(&expired);
    server.logs("the token has expired");
    for part in good.split('.').chain(expired.split('.')) {
        assert!(!printed.contains(part) && !server.log().contains(part));
    }
}
