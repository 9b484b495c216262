//! Finding the issuer's keys, and keeping them. The cache's timing is tested beside its code.

use serde_json::json;
use test_support::eventually;

use crate::support::issuer::{Issuer, Key, changed};
use crate::support::server::Server;

#[test]
fn metadata_is_found_wherever_an_issuer_with_a_path_may_put_it() {
    for path in [
        "/.well-known/oauth-authorization-server/realm",
        "/.well-known/openid-configuration/realm",
        "/realm/.well-known/openid-configuration",
    ] {
        let mut issuer = Issuer::start();
        issuer.url += "/realm";
        issuer.site().metadata["issuer"] = issuer.url.clone().into();
        issuer.site().metadata_path = path.into();
        let server = Server::trusting(&issuer, &[]);
        assert_eq!(
            server.whoami(&issuer.token(&json!({}))).status,
            200,
            "{path}"
        );
    }
}

#[test]
fn metadata_that_is_not_to_be_trusted_is_reported_at_start_up() {
    let cases = [
        (json!({"issuer": "another"}), "they must be identical"),
        (json!({"jwks_uri": null}), "has no jwks_uri"),
        (
            json!({"padding": "x".repeat(2 << 20)}),
            "the document is over",
        ),
    ];
    for (changes, complaint) in cases {
        let issuer = Issuer::start();
        let metadata = changed(issuer.site().metadata.take(), &changes);
        issuer.site().metadata = metadata;
        let server = Server::trusting(&issuer, &[]);
        server.logs(complaint);
        assert_eq!(server.whoami(&issuer.token(&json!({}))).status, 503);
    }
}

#[test]
fn keys_that_are_not_for_signatures_are_passed_over() {
    let issuer = Issuer::start();
    let others = [
        json!({"use": "enc"}),
        json!({"key_ops": ["deriveKey"]}),
        json!({"alg": "ECDH-ES"}),
        json!({"crv": "P-999"}),
    ];
    let other = Key::new("other");
    issuer.site().keys.splice(
        ..0,
        others
            .iter()
            .map(|changes| changed(other.public(), changes)),
    );
    let server = Server::trusting(&issuer, &[]);
    assert_eq!(server.whoami(&issuer.token(&json!({}))).status, 200);
    assert_eq!(
        server
            .whoami(&other.sign(&json!({}), &issuer.claims(&json!({}))))
            .status,
        401
    );
}

#[test]
fn a_new_key_is_picked_up_and_the_old_one_dropped() {
    let mut issuer = Issuer::start();
    let server = Server::trusting(&issuer, &[]);
    let old = issuer.token(&json!({}));
    assert_eq!(server.whoami(&old).status, 200);

    issuer.key = Key::new("second");
    issuer.site().keys = vec![issuer.key.public()];
    let new = issuer.token(&json!({}));
    eventually("the new key works", || {
        (server.whoami(&new).status == 200).then_some(())
    });
    assert_eq!(
        issuer.site().key_fetches,
        2,
        "the refused requests must not each have fetched"
    );
    assert_eq!(server.whoami(&old).status, 401);
}

#[test]
fn known_keys_work_while_the_issuer_is_down() {
    let issuer = Issuer::start();
    let server = Server::trusting(&issuer, &[]);
    assert_eq!(server.whoami(&issuer.token(&json!({}))).status, 200);

    issuer.site().down = true;
    let unknown = Key::new("second").sign(&json!({}), &issuer.claims(&json!({})));
    eventually("the outage is noticed", || {
        (server.whoami(&unknown).status == 503).then_some(())
    });
    assert_eq!(
        server
            .whoami(&issuer.token(&json!({"sub": "user-2"})))
            .status,
        200
    );
}

#[test]
fn a_server_that_starts_before_its_issuer_recovers() {
    let issuer = Issuer::start();
    issuer.site().down = true;
    let server = Server::trusting(&issuer, &[]);
    let token = issuer.token(&json!({}));
    let early = server.whoami(&token);
    assert_eq!((early.status, early.header("retry-after")), (503, "5"));

    issuer.site().down = false;
    eventually("the token works", || {
        (server.whoami(&token).status == 200).then_some(())
    });
}

/// Other systems keep their own certificate store, which a test cannot add to.
#[cfg(target_os = "linux")]
#[test]
fn an_https_issuer_needs_a_trusted_certificate() {
    let ((issuer, its_own), (_, another)) = (Issuer::start_https(), Issuer::start_https());
    for (trusted, status) in [(its_own, 200), (another, 503)] {
        let store = tempfile::NamedTempFile::new().unwrap();
        std::fs::write(&store, trusted).unwrap();
        let server = Server::trusting(
            &issuer,
            &[("SSL_CERT_FILE", store.path().to_str().unwrap())],
        );
        assert_eq!(
            server.whoami(&issuer.token(&json!({}))).status,
            status,
            "{}",
            server.log()
        );
    }
}
