//! The replica server's tools and tasks, for a caller that can be pointed at any replica.

use std::net::SocketAddr;

use serde_json::{Value, json};
use test_support::socket::Response;
use test_support::{Caller, MODERN, SESSIONS, eventually};

use crate::flag::Flag;

pub const HOST: &str = "mcp.example.com";

#[derive(Clone)]
pub struct Client(pub Caller);

impl Client {
    pub fn new(address: SocketAddr) -> Self {
        Self(Caller::new(address, MODERN, json!({"elicitation": {}}))).as_user("ann")
    }

    fn with(&self, change: impl FnOnce(&mut Caller)) -> Self {
        let mut caller = self.0.clone();
        change(&mut caller);
        Self(caller)
    }

    pub fn at(&self, address: SocketAddr) -> Self {
        self.with(|caller| caller.address = address)
    }

    pub fn as_user(&self, user: &str) -> Self {
        let token = format!("Bearer token-of-{user}");
        self.with(|caller| caller.headers = vec![("Host", HOST.into()), ("Authorization", token)])
    }

    pub fn with_tasks(&self) -> Self {
        self.with(|caller| {
            caller.capabilities["extensions"] = json!({"io.modelcontextprotocol/tasks": {}})
        })
    }

    pub fn in_session(&self) -> Self {
        let client = self.with(|caller| {
            (caller.revision, caller.meta) = (SESSIONS, json!({"progressToken": 1}));
            let opened = caller.post("initialize", caller.handshake(), &[]);
            caller.session = opened.header("mcp-session-id").unwrap().to_owned();
        });
        client.post(json!({"method": "notifications/initialized"}));
        client
    }

    /// Ends the session, and gives the response's status.
    pub fn delete(&self) -> u16 {
        self.0.http("DELETE /mcp").send().status
    }

    /// Sends a notification or an answer.
    pub fn post(&self, mut message: Value) {
        message["jsonrpc"] = "2.0".into();
        assert_eq!(self.0.http_post(&message).send().status, 202);
    }

    /// Returns the request's id too.
    pub fn start(&self, method: &str, params: Value) -> (Value, Response) {
        let message = self.0.message(method, params);
        (message["id"].clone(), self.0.http_post(&message).send())
    }

    pub fn start_call(&self, tool: &str, arguments: Value) -> (Value, Response) {
        self.start("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    /// The whole reply, which may be an error.
    pub fn reply(&self, method: &str, params: Value) -> Value {
        self.start(method, params).1.reply()
    }

    pub fn request(&self, method: &str, params: Value) -> Value {
        let mut reply = self.reply(method, params);
        assert!(reply["result"].is_object(), "{method}: {reply}");
        reply["result"].take()
    }

    pub fn call(&self, tool: &str, arguments: Value) -> Value {
        self.request("tools/call", json!({"name": tool, "arguments": arguments}))
    }

    pub fn touch(&self, uri: &str) {
        self.call("touch", json!({"uri": uri}));
    }

    pub fn subscribe(&self, uris: &[&str]) {
        for uri in uris {
            self.request("resources/subscribe", json!({"uri": uri}));
        }
    }

    /// Returns what was acknowledged too.
    pub fn listen(&self, interests: Value) -> (Value, Response) {
        let (_, mut stream) =
            self.start("subscriptions/listen", json!({"notifications": interests}));
        (
            stream.expect_message()["params"]["notifications"].take(),
            stream,
        )
    }

    /// The session's own stream, or with `last_id` the stream that had that event.
    pub fn get(&self, last_id: Option<&str>) -> Response {
        self.0
            .get(&[("Last-Event-ID", last_id.unwrap_or_default())])
    }

    /// Returns the task's id, as the parameters of `tasks/get`.
    pub fn start_task(&self, tool: &str, arguments: Value) -> Value {
        let task = self.call(tool, arguments);
        assert_eq!(task["resultType"], "task", "{task}");
        json!({"taskId": task["taskId"]})
    }

    /// Starts a task that blocks until it is cancelled, and waits until its function runs.
    pub fn start_spinning(&self, flag: &Flag) -> Value {
        let task = self.start_task("spin", flag.argument());
        let running =
            || (self.request("tasks/get", task.clone())["statusMessage"] == "1").then_some(());
        eventually("the tool to start", running);
        task
    }

    /// Polls until the task has this status. An error counts as not yet.
    pub fn await_status(&self, task: &Value, status: &str) -> Value {
        eventually(status, || {
            let now = self.reply("tasks/get", task.clone())["result"].take();
            let over = matches!(
                now["status"].as_str(),
                Some("completed" | "failed" | "cancelled")
            );
            assert!(!over || now["status"] == status, "{now}");
            (now["status"] == status).then_some(now)
        })
    }

    /// Waits for the task's question, answers it, and returns its key.
    pub fn answer_task(&self, task: &Value, colour: &str) -> String {
        let asking = self.await_status(task, "input_required");
        let params = json!({"taskId": task["taskId"], "inputResponses": answers(&asking, colour)});
        // A replica that is short of CPU may be late, and the client is then told to try again.
        let reply = test_support::eventually("the answer to be taken", || {
            Some(self.reply("tasks/update", params.clone()))
                .filter(|reply| reply["error"]["code"] != -31429)
        });
        assert!(reply["result"].is_object(), "{reply}");
        asking["inputRequests"]
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect()
    }
}

/// The resources that changed before `last` did.
pub fn updates_before(stream: &mut Response, last: &str) -> Vec<String> {
    let uris = std::iter::repeat_with(|| {
        let message = stream.expect_message();
        let uri = message["params"]["uri"].as_str();
        uri.unwrap_or_else(|| panic!("{message}")).to_owned()
    });
    uris.take_while(|uri| uri != last).collect()
}

pub fn accept(colour: &str) -> Value {
    json!({"action": "accept", "content": {"colour": colour}})
}

pub fn answers(asking: &Value, colour: &str) -> Value {
    let keys = asking["inputRequests"]
        .as_object()
        .unwrap_or_else(|| panic!("{asking}"))
        .keys();
    keys.map(|key| (key, accept(colour))).collect()
}

pub fn text(result: &Value) -> &str {
    result["content"][0]["text"]
        .as_str()
        .unwrap_or_else(|| panic!("{result}"))
}
