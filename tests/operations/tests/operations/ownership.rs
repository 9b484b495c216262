//! Sessions and sealed state belong to the caller that they were made for.

use serde_json::{Value, json};

use crate::support::assert_contains;
use crate::support::issuer::Issuer;
use crate::support::server::{Server, initialize, send};

fn write_note() -> Value {
    json!({"jsonrpc": "2.0", "id": 2, "method": "tools/call", "params": {"name": "write_note", "arguments": {"text": "a"}}})
}

/// The owner's token, the owner's after losing a scope, and someone else's.
fn tokens(issuer: &Issuer) -> [String; 3] {
    [
        json!({"scope": "notes:write"}),
        json!({}),
        json!({"scope": "notes:write", "sub": "user-2"}),
    ]
    .map(|changes| issuer.token(&changes))
}

#[test]
fn a_session_is_its_owners_alone_and_carries_no_authority() {
    let issuer = Issuer::start();
    let (first, restarted) = (
        Server::trusting(&issuer, &[]),
        Server::trusting(&issuer, &[]),
    );
    let [owner, demoted, other] = tokens(&issuer);
    let opened = send(first.post("/mcp", &initialize()).bearer(&owner));
    let session = opened.header("mcp-session-id");

    for server in [first, restarted] {
        let write = || {
            server
                .post("/mcp", &write_note())
                .header("mcp-session-id", session)
        };
        // Once before the session is in memory, and once after.
        for _ in 0..2 {
            assert_eq!(send(write()).status, 401);
            assert_eq!(send(write().bearer(&other)).status, 404);
            for method in ["GET", "DELETE"] {
                assert_eq!(
                    send(
                        server
                            .request(method, "/mcp")
                            .header("mcp-session-id", session)
                            .bearer(&other)
                    )
                    .status,
                    404
                );
            }
            assert_eq!(
                send(write().bearer(&owner)).result()["content"][0]["text"],
                "saved a"
            );
            assert_eq!(send(write().bearer(&demoted)).status, 403);
        }
    }
}

#[test]
fn a_legacy_stream_takes_messages_from_its_owner_alone() {
    let issuer = Issuer::start();
    let server = Server::trusting(&issuer, &[]);
    let [owner, demoted, other] = tokens(&issuer);
    let mut stream = server.get("/sse").bearer(&owner).send();
    let endpoint = format!("/{}", stream.data().unwrap().trim_start_matches('/'));

    assert_eq!(
        send(server.post(&endpoint, &write_note()).bearer(&other)).status,
        404
    );
    let refused = send(server.post(&endpoint, &write_note()).bearer(&demoted));
    assert_eq!(refused.status, 403);
    assert_contains(refused.challenge(), r#"scope="notes:write""#);
    assert_eq!(
        send(server.post(&endpoint, &write_note()).bearer(&owner)).status,
        202
    );
    assert_contains(&stream.data().unwrap(), "saved a");
}

#[test]
fn sealed_state_opens_only_for_its_caller() {
    let issuer = Issuer::start();
    let server = Server::trusting(&issuer, &[]);
    let [owner, with_new_token, other] = tokens(&issuer);
    let asked = send(server.call("erase").bearer(&owner));
    let (key, question) = asked.result()["inputRequests"]
        .as_object()
        .unwrap()
        .iter()
        .next()
        .unwrap();
    let fields = question["params"]["requestedSchema"]["properties"]
        .as_object()
        .unwrap();
    let yes: Value = fields.keys().map(|field| (field.clone(), true)).collect();
    let retry = json!({"name": "erase", "requestState": asked.result()["requestState"], "inputResponses": {key: {"action": "accept", "content": yes}}});

    let stolen = send(server.rpc("tools/call", retry.clone()).bearer(&other));
    assert_contains(
        &stolen.body["error"]["message"].to_string(),
        "another caller",
    );
    let confirmed = send(server.rpc("tools/call", retry).bearer(&with_new_token));
    assert_eq!(confirmed.result()["content"][0]["text"], "erased");
}
