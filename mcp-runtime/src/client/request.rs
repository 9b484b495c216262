//! Sees a request through to its final result: rounds of questions, tasks and pages.

use serde_json::{Map, Value, json};

use super::connection::{Connection, read_error};
use crate::protocol::rpc_error::METHOD_NOT_FOUND;
use crate::{Error, ErrorKind};

/// Ends a handler that asks a new question every time.
const MAX_ROUNDS: usize = 100;

impl Connection {
    pub(crate) async fn request(&self, method: &str, mut params: Value) -> Result<Value, Error> {
        for _ in 0..MAX_ROUNDS {
            let mut result = self.round(method, params.clone()).await?;
            match result["resultType"].as_str() {
                Some("input_required") => {
                    params["inputResponses"] = self.answers(&result["inputRequests"]).await?.into();
                    params["requestState"] = result["requestState"].take();
                }
                Some("task") => return self.follow_task(&result["taskId"]).await,
                _ => return Ok(result),
            }
        }
        Err(Error::new(format_args!(
            "the server still has questions after {MAX_ROUNDS} rounds"
        )))
    }

    /// Every page of a list. A server that offers nothing of the kind has an empty one.
    pub(crate) async fn list(&self, method: &str, key: &str) -> Result<Vec<Value>, Error> {
        let (mut items, mut params) = (Vec::new(), json!({}));
        loop {
            let mut page = match self.round(method, params).await {
                Err(error) if error.kind() == ErrorKind::Protocol(METHOD_NOT_FOUND) => {
                    return Ok(items);
                }
                page => page?,
            };
            items.extend(
                page[key]
                    .as_array_mut()
                    .map(std::mem::take)
                    .unwrap_or_default(),
            );
            let Some(cursor) = page.get("nextCursor") else {
                return Ok(items);
            };
            params = json!({"cursor": cursor});
        }
    }

    async fn answers(&self, questions: &Value) -> Result<Map<String, Value>, Error> {
        let mut answers = Map::new();
        for (key, question) in questions.as_object().into_iter().flatten() {
            let method = question["method"].as_str().unwrap_or_default();
            answers.insert(
                key.clone(),
                self.host.answer(method, &question["params"]).await?,
            );
        }
        Ok(answers)
    }

    async fn follow_task(&self, id: &Value) -> Result<Value, Error> {
        let (mut answered, mut status_message) = (Vec::new(), Value::Null);
        loop {
            // There is no network to spare, so this waits for the task itself and not for its poll interval.
            let tasks = self.dispatcher.tasks().zip(id.as_str());
            let (tasks, own_id) =
                tasks.ok_or_else(|| Error::internal("the server named no task"))?;
            let changed = tasks.next_change(own_id);
            let mut task = self.round("tasks/get", json!({"taskId": id})).await?;
            if task["statusMessage"] != status_message {
                status_message = task["statusMessage"].clone();
                self.host.notified("notifications/tasks", &task);
            }
            match task["status"].as_str() {
                Some("completed") => return Ok(task["result"].take()),
                Some("failed") => return Err(read_error(&task["error"])),
                Some("cancelled") => {
                    return Err(Error::cancelled("the task was cancelled"));
                }
                _ => {}
            }
            // A question stays listed until the task has taken its answer.
            if let Some(questions) = task["inputRequests"].as_object_mut() {
                questions.retain(|key, _| !answered.contains(key));
                answered.extend(questions.keys().cloned());
            }
            let answers = self.answers(&task["inputRequests"]).await?;
            if !answers.is_empty() {
                self.round(
                    "tasks/update",
                    json!({"taskId": id, "inputResponses": answers}),
                )
                .await?;
            }
            changed.await;
        }
    }
}
