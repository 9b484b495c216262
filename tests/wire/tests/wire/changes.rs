//! Lists that change, and resources that are watched.

use serde_json::{Value, json};

use crate::harness::*;

const SUBSCRIPTION: &str = "io.modelcontextprotocol/subscriptionId";

#[test]
fn items_come_and_go_and_clients_are_told() {
    everywhere(|client| {
        client.open_standalone_stream();
        if client.revision == MODERN {
            let all = json!({"toolsListChanged": true, "resourcesListChanged": true, "promptsListChanged": true});
            client.begin("subscriptions/listen", json!({"notifications": all}));
            assert_eq!(
                client.notification("subscriptions/acknowledged")["notifications"],
                all
            );
        }
        for present in [true, false] {
            client.call("toggle", json!({}));
            for kind in ["tools", "resources", "prompts"] {
                client.notification(&format!("{kind}/list_changed"));
                assert_eq!(
                    client
                        .request(&format!("{kind}/list"), json!({}))
                        .to_string()
                        .contains("extra_"),
                    present
                );
            }
            assert_eq!(
                client.call("extra_tool", json!({})).get("result").is_some(),
                present
            );
        }
    });
}

#[test]
fn a_subscriber_hears_of_its_own_resources_in_its_own_spelling() {
    everywhere(|client| {
        client.open_standalone_stream();
        let mut id = Value::Null;
        if client.revision == MODERN {
            id = client.begin(
                "subscriptions/listen",
                json!({"notifications": {"resourceSubscriptions": ["x://a%20b"]}}),
            );
            client.notification("subscriptions/acknowledged");
        } else {
            for uri in ["x://a%20b", "x://other"] {
                client.request("resources/subscribe", json!({"uri": uri}));
            }
            assert_eq!(
                client.request("resources/unsubscribe", json!({"uri": "x://other"}))["result"],
                json!({})
            );
        }
        for uri in ["x://other", "x://a b"] {
            client.call("touch", json!({"uri": uri}));
        }
        let update = client.notification("resources/updated");
        assert_eq!(
            (&update["uri"], &update["_meta"][SUBSCRIPTION]),
            (&json!("x://a%20b"), &id)
        );
    });
}

#[test]
fn a_cancelled_subscription_hears_no_more() {
    let mut client = start_on(Transport::Stdio, MODERN);
    let [first, second] = [(); 2].map(|()| {
        client.begin(
            "subscriptions/listen",
            json!({"notifications": {"resourceSubscriptions": ["x://a"]}}),
        )
    });
    for _ in 0..2 {
        client.notification("subscriptions/acknowledged");
    }
    client.send(&json!({"jsonrpc": "2.0", "method": "notifications/cancelled", "params": {"requestId": first}}));
    client.call("touch", json!({"uri": "x://a"}));
    assert_eq!(
        client.notification("resources/updated")["_meta"][SUBSCRIPTION],
        second
    );
    client.input = None;
    assert_eq!(
        client.response(&second)["result"]["_meta"][SUBSCRIPTION],
        second
    );
    assert!(client.others.is_empty());
    client.assert_clean_exit();
}
