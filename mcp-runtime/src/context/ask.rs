//! Asks the user, the client's model or the client, in one way for every revision.

use std::future::{pending, poll_fn};
use std::pin::pin;
use std::sync::atomic::Ordering;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::{CANCELLED, Context};
use crate::protocol::question::{self, Question};
use crate::protocol::shared::SharedJson;
use crate::support;
use crate::{Capability, Error, Root, Sampled, Sampling};
use mcp_runtime_schema::{self as schema, Validator};

/// Among the server's state if the setting `explicit_confirmation` is on.
pub(crate) struct ExplicitConfirmation;

/// # Questions
///
/// Up to revision 2025-11-25 a question is a request to the client, and the handler waits. In
/// 2026-07-28 the handler is dropped at the question and **runs again from its start** when the
/// answers arrive, so put effects after the last question or inside [`memo`](Self::memo).
///
/// Each question has a `key`. Asking under the same key again, as in a loop, is a new question. Questions joined with `join!` go out
/// together. Every question fails with [`ErrorKind::MissingCapability`](crate::ErrorKind::MissingCapability) if the client cannot answer
/// its sort, and a question for the user with [`ErrorKind::Declined`](crate::ErrorKind::Declined) or
/// [`ErrorKind::Cancelled`](crate::ErrorKind::Cancelled) if
/// they refuse or dismiss it.
impl Context {
    /// Asks the user to fill in a form: a struct of strings, numbers, booleans and unit enums.
    ///
    /// # Errors
    /// As every question, or if the answer is not a `T`.
    pub async fn elicit<T: DeserializeOwned + JsonSchema>(
        &self,
        key: &str,
        message: impl AsRef<str>,
    ) -> Result<T, Error> {
        self.need(Capability::Elicitation)?;
        let exact = schemars::schema_for!(T).to_value();
        let form = schema::form(&exact, self.revision().has_rich_elicitation()).map_err(|why| {
            Error::new(format_args!("the question `{key}` cannot be a form: {why}"))
        })?;
        read_form(&self.fill_in(key, message.as_ref(), form, &exact).await?)
    }

    /// Like [`elicit`](Self::elicit), with a hand-written `requestedSchema`.
    ///
    /// # Errors
    /// As every question, or if the answer does not fit the schema or is not a `T`.
    pub async fn elicit_with_schema<T: DeserializeOwned>(
        &self,
        key: &str,
        message: impl AsRef<str>,
        schema: Value,
    ) -> Result<T, Error> {
        read_form(
            &self
                .fill_in(key, message.as_ref(), schema.clone(), &schema)
                .await?,
        )
    }

    /// Sends the user to a web page, for a secret or a payment that must not pass through the client.
    /// `Ok` means that they agreed to go, not that they finished there.
    ///
    /// # Errors
    /// As every question.
    pub async fn elicit_url(
        &self,
        key: &str,
        message: impl AsRef<str>,
        url: impl AsRef<str>,
    ) -> Result<(), Error> {
        let question = Question::url(message.as_ref(), url.as_ref(), self.revision())?;
        question::accepted(self.ask(key, question, false).await?, message.as_ref()).map(drop)
    }

    /// Asks the user for a yes, as `#[tool(confirm = "…")]` does. Unlike a form's, its answer counts
    /// only if this server asked this very question for these arguments.
    ///
    /// # Errors
    /// As every question.
    pub async fn confirm(&self, message: impl AsRef<str>) -> Result<(), Error> {
        let message = message.as_ref();
        let key = format!("confirm-{}", support::fingerprint(message));
        let is_explicit = self.state::<ExplicitConfirmation>().is_ok();
        let question = Question::confirmation(message, is_explicit, self.revision());
        let mut answer = self.ask(&key, question, true).await?;
        if is_explicit
            && answer["action"] == "accept"
            && answer["content"][question::CONFIRM_FIELD] != true
        {
            answer = json!({"action": "decline"});
        }
        question::accepted(answer, message).map(drop)
    }

    /// Asks the client's model.
    ///
    /// # Errors
    /// As every question.
    pub async fn sample(&self, key: &str, request: impl Into<Sampling>) -> Result<Sampled, Error> {
        let question = Question::sampling(request.into(), self.revision());
        serde_json::from_value(self.ask(key, question, false).await?)
            .map_err(question::malformed_answer)
    }

    /// Asks which folders the client is working in.
    ///
    /// # Errors
    /// As every question.
    pub async fn roots(&self, key: &str) -> Result<Vec<Root>, Error> {
        let mut answer = self.ask(key, Question::roots(), false).await?;
        serde_json::from_value(answer.get_mut("roots").map(Value::take).unwrap_or_default())
            .map_err(question::malformed_answer)
    }

    /// Runs a step once, however often the handler runs again, by keeping its value in the sealed
    /// `requestState`.
    ///
    /// A client can replay that state until it expires, so an effect that must happen only once
    /// also needs a record on the server.
    pub async fn memo<T: Serialize + DeserializeOwned>(
        &self,
        key: &str,
        step: impl Future<Output = T>,
    ) -> T {
        match self
            .try_memo(key, async { Ok::<_, std::convert::Infallible>(step.await) })
            .await
        {
            Ok(value) => value,
        }
    }

    /// Like [`memo`](Self::memo), for a step that can fail. Only a success is kept.
    ///
    /// # Errors
    /// The step's own.
    pub async fn try_memo<T: Serialize + DeserializeOwned, E>(
        &self,
        key: &str,
        step: impl Future<Output = Result<T, E>>,
    ) -> Result<T, E> {
        let key = self.full_key(key);
        let kept = self.rounds().kept.memos.get(&key).cloned();
        let cause = match kept {
            Some(json) => match serde_json::from_str(json.raw().as_str()) {
                Ok(value) => return Ok(value),
                Err(cause) => cause.to_string(),
            },
            None => {
                let mut running = Step {
                    context: self,
                    counted: false,
                    questions: Vec::new(),
                };
                let value = running.run(step).await?;
                match schema::to_json(&value) {
                    Ok(json) => {
                        let kept = &mut self.rounds().kept;
                        kept.memos.insert(key, SharedJson::trusted(json));
                        kept.spent.extend(running.questions.drain(..));
                        return Ok(value);
                    }
                    Err(cause) => cause,
                }
            }
        };
        // Going on would run the step a second time, so the call fails.
        self.rounds().failure = Some(Error::new(format_args!(
            "the memo `{key}` does not survive as JSON: {cause}"
        )));
        self.mailbox().wake();
        pending().await
    }

    async fn fill_in(
        &self,
        key: &str,
        message: &str,
        form: Value,
        exact: &Value,
    ) -> Result<String, Error> {
        let validator = Validator::new(exact)
            .map_err(|why| Error::new(format_args!("the form `{key}` has a bad schema: {why}")))?;
        let answer = self
            .ask(key, Question::form(message, form, self.revision()), false)
            .await?;
        // From here on an error, or the result, may quote the answer.
        self.mailbox().make_private();
        let options = schema::Options {
            ignore_unknown: true,
            ..schema::Options::default()
        };
        let content = question::accepted(answer, message)?.to_string();
        validator
            .repair(schema::json::RawJson::trusted(&content), &options)
            .map_err(|problems| {
                Error::invalid_arguments(format_args!(
                    "the answer to `{key}` is invalid: {problems}"
                ))
            })
    }

    fn need(&self, capability: Capability) -> Result<(), Error> {
        if self.supports(capability) {
            Ok(())
        } else {
            Err(capability.missing())
        }
    }

    async fn ask(
        &self,
        key: &str,
        question: Question,
        must_have_asked: bool,
    ) -> Result<Value, Error> {
        let key = self.rounds().unique(self.full_key(key));
        if let Some(answer) = self.rounds().answer(&key, must_have_asked) {
            return Ok(answer);
        }
        self.need(question.needs)?;
        let _open = self.child.as_ref().map(|child| {
            child.open_questions.fetch_add(1, Ordering::SeqCst);
            support::Defer(|| {
                child.open_questions.fetch_sub(1, Ordering::SeqCst);
            })
        });
        self.rounds().waiting.begin();
        let _waiting = support::Defer(|| self.rounds().waiting.end());
        if let Some(task) = self.task().channel() {
            return task.ask(key, question).await;
        }
        if !self.revision().is_stateless() {
            let session = self.session().ok_or_else(|| question.needs.missing())?;
            return session.ask(question, self.mailbox()).await;
        }
        if self.mailbox().is_closed() {
            return Err(Error::cancelled(CANCELLED));
        }
        self.rounds().record(key, question);
        self.mailbox().wake();
        // The dispatcher drops the handler here. Only work that it spawned gets as far as the error.
        self.cancelled().await;
        Err(Error::cancelled(CANCELLED))
    }

    /// How long the call has spent waiting for answers.
    pub(crate) fn time_asking(&self) -> std::time::Duration {
        self.rounds().waiting.total()
    }
}

fn read_form<T: DeserializeOwned>(json: &str) -> Result<T, Error> {
    serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_str(json))
        .map_err(|error| Error::invalid_arguments(format_args!("the answer is invalid: {error}")))
}

/// Holds the round open while a memo's step runs, unless the step itself waits for an answer.
struct Step<'a> {
    context: &'a Context,
    counted: bool,
    /// The keys of the questions that the step has come to.
    questions: Vec<String>,
}

impl Step<'_> {
    async fn run<T>(&mut self, step: impl Future<Output = T>) -> T {
        self.context.rounds().steps_running += 1;
        self.counted = true;
        let mut step = pin!(step);
        poll_fn(|task| {
            let stalls = self.context.rounds().stalls;
            let reached = self.context.rounds().reached.len();
            let poll = step.as_mut().poll(task);
            self.questions
                .extend(self.context.rounds().reached.iter().skip(reached).cloned());
            if self.context.rounds().stalls != stalls {
                self.release();
            }
            poll
        })
        .await
    }

    fn release(&mut self) {
        if std::mem::take(&mut self.counted) {
            self.context.rounds().steps_running -= 1;
            self.context.mailbox().wake();
        }
    }
}

impl Drop for Step<'_> {
    fn drop(&mut self) {
        self.release();
    }
}
