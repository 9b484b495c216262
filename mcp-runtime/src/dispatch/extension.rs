//! Extensions of the protocol that applications and features declare.

use std::sync::Arc;

use serde::Serialize;
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use super::call::CallRunner;
use super::slots::MethodFuture;
use crate::handler::{Item, typed_handler};
use crate::protocol::json::check_tree_size;
use crate::protocol::method::Method;
use crate::protocol::result::ServerResult;
use crate::protocol::shared::SharedJson;
use crate::protocol::{envelope, rpc_error};
use crate::{Call, CallKind, Context, Error, Outcome, Revision, ToolResult};

/// An extension of the protocol: a name and settings among the server's capabilities, and any further methods.
///
/// ```
/// use mcp_runtime::{Extension, Server};
/// use serde_json::{Value, json};
///
/// let quota = Extension::new("com.example/quota")
///     .settings(json!({"unit": "calls"}))
///     .method("quota/get", |_context, _params: Value| async { Ok(json!({"left": 12})) });
/// let server = Server::new("metered", "1.0.0").extension(quota);
/// ```
#[derive(Clone)]
#[must_use]
pub struct Extension {
    pub(crate) id: String,
    pub(super) settings: Value,
    pub(crate) methods: Vec<Item>,
}

impl Extension {
    /// An extension with no settings and no methods. Its id is a reversed domain, a slash and a name.
    pub fn new(id: impl Into<String>) -> Self {
        Self {
            id: id.into(),
            settings: json!({}),
            methods: Vec::new(),
        }
    }

    /// Sets the JSON object that clients see under the extension's id.
    pub fn settings(mut self, settings: Value) -> Self {
        self.settings = settings;
        self
    }

    /// Adds a method. Its parameters, without `_meta`, are read as a `P`, and its result must be an object.
    ///
    /// It is held to the same authorization, rate, number, memory and time as a call. It passes through no
    /// middleware, and cannot ask the user.
    pub fn method<P, F, R>(
        self,
        name: impl Into<String>,
        handler: impl Fn(Context, P) -> F + Send + Sync + 'static,
    ) -> Self
    where
        P: DeserializeOwned,
        F: Future<Output = Result<R, Error>> + Send + 'static,
        R: Serialize + 'static,
    {
        self.scoped_method(name, "", handler)
    }

    /// Like [`method`](Self::method), for callers who have these OAuth scopes.
    pub fn scoped_method<P, F, R>(
        mut self,
        name: impl Into<String>,
        scope: &str,
        handler: impl Fn(Context, P) -> F + Send + Sync + 'static,
    ) -> Self
    where
        P: DeserializeOwned,
        F: Future<Output = Result<R, Error>> + Send + 'static,
        R: Serialize + 'static,
    {
        let as_json = move |context, params| {
            let running = handler(context, params);
            async move { ToolResult::structured(&running.await?) }
        };
        let mut item = Item::new(
            CallKind::Tool,
            name.into(),
            Value::Null,
            typed_handler(as_json, Outcome::Tool),
        );
        item.scope = (!scope.is_empty()).then(|| scope.to_owned());
        self.methods.push(item);
        self
    }
}

impl std::fmt::Debug for Extension {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("Extension")
            .field("id", &self.id)
            .finish_non_exhaustive()
    }
}

/// The methods of all the extensions.
pub(super) struct Methods {
    items: Vec<Arc<Item>>,
    calls: Arc<CallRunner>,
}

impl Methods {
    pub(super) fn new(extensions: Vec<Extension>, calls: &Arc<CallRunner>) -> Result<Self, Error> {
        let (mut ids, mut items) = (Vec::new(), Vec::<Arc<Item>>::new());
        for Extension {
            id,
            settings,
            methods,
        } in extensions
        {
            let mistake = |why: &str| Err(Error::setup(format_args!("the extension `{id}` {why}")));
            if !id
                .split_once('/')
                .is_some_and(|(domain, name)| !domain.is_empty() && !name.is_empty())
            {
                return mistake("needs an id such as `com.example/name`");
            } else if ids.contains(&id) {
                return mistake("is declared twice");
            } else if !settings.is_object() {
                return mistake("has settings that are not a JSON object");
            }
            for method in methods {
                let name = method.name();
                let is_the_protocols = Revision::ALL
                    .iter()
                    .any(|revision| Method::parse(name, *revision).is_some())
                    || ["tasks/", "notifications/"]
                        .iter()
                        .any(|family| name.starts_with(family));
                if is_the_protocols || items.iter().any(|other| other.name() == name) {
                    return mistake(&format!("adds the method `{name}`, whose name is taken"));
                }
                if method
                    .scope()
                    .is_some_and(|scope| mcp_runtime_syntax::names::scopes(scope).is_err())
                {
                    return mistake(&format!(
                        "gives `{name}` a scope that is not printable ASCII"
                    ));
                }
                items.push(Arc::new(method));
            }
            ids.push(id);
        }
        Ok(Self {
            items,
            calls: calls.clone(),
        })
    }

    pub(super) fn has(&self, method: &str) -> bool {
        self.items.iter().any(|item| item.name() == method)
    }

    pub(super) fn serve(&self, method: &str, context: &Context) -> Option<MethodFuture> {
        let item = self
            .items
            .iter()
            .find(|item| item.name() == method)?
            .clone();
        let (calls, context) = (self.calls.clone(), context.clone());
        Some(Box::pin(async move {
            let (name, arguments) = (item.name().into(), params(&context)?);
            let call = |context| {
                (item.handler)(Call {
                    context,
                    kind: CallKind::Tool,
                    name,
                    arguments,
                    tool: None,
                })
            };
            let result = super::tool_result(Ok(calls.run_callback(&item, &context, call).await?))?;
            match result.to_structured()? {
                members @ Value::Object(_) => Ok(ServerResult::complete(members)),
                Value::Null => Ok(ServerResult::empty()),
                _ => Err(Error::internal(format_args!(
                    "the result of `{}` is not an object",
                    item.name()
                ))),
            }
        }))
    }
}

fn params(context: &Context) -> Result<SharedJson, Error> {
    let all = envelope::raw_params(context.message());
    check_tree_size(all).map_err(|why| {
        rpc_error::invalid_params(format_args!("the request is too large: {why}"))
    })?;
    let own = all.members().filter(|member| member.name != "_meta");
    let own: Vec<_> = own
        .map(|member| format!("{}:{}", member.key, member.value))
        .collect();
    Ok(SharedJson::trusted(format!("{{{}}}", own.join(","))))
}
