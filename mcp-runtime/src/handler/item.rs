//! A tool, a resource or a prompt, as the runtime holds it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::{CallKind, Handler, Middleware};
use crate::context::{Requirement, TypeMap};
use crate::protocol::listing::{Hints, Label};
use crate::protocol::result::Caching;
use crate::support::{BoxFuture, excerpt};
use crate::{Annotations, Context, Error, ErrorKind, Outcome, ResourceLink};

/// Suggests values for an argument, given what has been typed so far.
pub(crate) type Completer =
    Arc<dyn Fn(Context, String) -> BoxFuture<'static, Result<Vec<String>, Error>> + Send + Sync>;

/// Lists the instances of a template.
pub(crate) type Lister =
    Arc<dyn Fn(Context) -> BoxFuture<'static, Result<Vec<ResourceLink>, Error>> + Send + Sync>;

#[derive(Clone)]
pub(crate) struct Item {
    pub kind: CallKind,
    pub label: Label,
    /// What the arguments, or a template's variables, are checked against.
    pub schema: Arc<Value>,
    /// Whether `schema` came from Rust types, and so may be rewritten for publishing.
    pub derived: bool,
    pub handler: Handler,
    pub scope: Option<String>,
    pub timeout: Option<Duration>,
    pub completers: Vec<(String, Completer)>,
    /// The state that its parameters need.
    pub requirements: Vec<Requirement>,
    /// The state of the servers that it was merged from, which comes before the outer server's.
    pub states: Option<Arc<TypeMap>>,
    /// The middleware of those servers, outermost first.
    pub middleware: Vec<Middleware>,
    /// The defaults, unless it is a tool.
    pub tool: ToolOptions,
    /// The defaults, unless it is a resource.
    pub resource: ResourceOptions,
}

#[derive(Clone, Default)]
pub(crate) struct ToolOptions {
    pub hints: Hints,
    pub output_schema: Option<Arc<Value>>,
    pub task: TaskSupport,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub(crate) enum TaskSupport {
    #[default]
    Never,
    Optional,
    Required,
}

#[derive(Clone, Default)]
pub(crate) struct ResourceOptions {
    /// A URI or a template.
    pub uri: String,
    pub mime_type: Option<String>,
    pub annotations: Option<Annotations>,
    pub caching: Caching,
    pub lister: Option<Lister>,
}

impl Item {
    /// An item whose schema is published as written.
    pub(crate) fn new(kind: CallKind, name: String, schema: Value, handler: Handler) -> Self {
        Self {
            kind,
            label: Label {
                name,
                ..Label::default()
            },
            schema: Arc::new(schema),
            derived: false,
            handler,
            scope: None,
            timeout: None,
            completers: Vec::new(),
            requirements: Vec::new(),
            states: None,
            middleware: Vec::new(),
            tool: ToolOptions::default(),
            resource: ResourceOptions::default(),
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.label.name
    }

    pub(crate) fn scope(&self) -> Option<&str> {
        self.scope.as_deref()
    }
}

impl ResourceOptions {
    /// Adds what a resource's handler may leave out: the URI that was read, and the media type.
    pub(crate) fn fill_in(
        &self,
        uri: &str,
        outcome: Result<Outcome, Error>,
    ) -> Result<Outcome, Error> {
        match outcome {
            Ok(Outcome::Resource(contents)) => {
                let mime_type = self.mime_type.as_deref();
                let parts = contents
                    .into_iter()
                    .map(|part| part.with_defaults(uri, mime_type));
                Ok(Outcome::Resource(parts.collect()))
            }
            Err(error) if error.kind() == ErrorKind::NotFound && error.data().is_none() => {
                Err(error.with_data(serde_json::json!({"uri": excerpt(uri)})))
            }
            other => other,
        }
    }
}
