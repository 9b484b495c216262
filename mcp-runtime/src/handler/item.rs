//! A tool, a resource or a prompt, as the runtime holds it.

use std::any::TypeId;
use std::panic::Location;
use std::sync::Arc;
use std::time::Duration;

use mcp_runtime_schema::probe::Probe;
use serde_json::Value;

use super::{CallKind, Handler, Middleware};
use crate::context::{Requirement, TypeMap};
use crate::protocol::listing::{Hints, Label};
use crate::protocol::result::Caching;
use crate::settings::Arguments;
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
    /// `None` unless an attribute made it.
    pub source: Option<Source>,
    /// Where the builder was given it.
    pub added_at: Option<&'static Location<'static>>,
    pub inherited: Inherited,
    /// What its author should know, although it can be served.
    pub warnings: Vec<String>,
    /// The defaults, unless it is a tool.
    pub tool: ToolOptions,
    /// The defaults, unless it is a resource.
    pub resource: ResourceOptions,
}

/// The annotated function behind an item.
#[derive(Clone)]
pub(crate) struct Source {
    /// The type of the function, or of the service that it is a method of.
    pub key: TypeId,
    /// The path of the function's module, or of that service.
    pub owner: &'static str,
    pub function: &'static str,
    pub location: &'static Location<'static>,
    /// Asks the parameters' types about the names that their schema lacks.
    pub probe: Probe,
    /// The description is a doc comment, so that its links are Rust paths.
    pub is_documented: bool,
    /// Some description may hold a link that has not been resolved.
    pub has_links: bool,
    /// Set if `server!` found it: how long the path of the module that was searched is.
    pub scanned: Option<usize>,
}

/// What an item keeps of the servers that it was merged from.
#[derive(Clone, Default)]
pub(crate) struct Inherited {
    pub is_merged: bool,
    /// Empty, or ends in `_`.
    pub prefix: String,
    /// It comes before the outer server's state.
    pub states: Option<Arc<TypeMap>>,
    /// Outermost first.
    pub middleware: Vec<Middleware>,
    pub call_time: Option<Duration>,
    pub arguments: Option<Arguments>,
}

#[derive(Clone, Default)]
pub(crate) struct ToolOptions {
    /// Older names, which can be called and are not listed.
    pub aliases: Vec<String>,
    /// Whether `output_schema` came from a Rust type.
    pub is_output_derived: bool,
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
            source: None,
            added_at: None,
            inherited: Inherited::default(),
            warnings: Vec::new(),
            tool: ToolOptions::default(),
            resource: ResourceOptions::default(),
        }
    }

    pub(crate) fn name(&self) -> &str {
        &self.label.name
    }

    /// Puts it into a server that is merged into another.
    pub(crate) fn inherit(&mut self, outer: &Inherited) {
        let own = &mut self.inherited;
        for name in [&mut self.label.name, &mut own.prefix]
            .into_iter()
            .chain(&mut self.tool.aliases)
        {
            name.insert_str(0, &outer.prefix);
        }
        own.is_merged = true;
        own.middleware.splice(..0, outer.middleware.iter().cloned());
        own.states = match (&own.states, &outer.states) {
            (Some(own), Some(outer)) => Some(Arc::new(own.over(outer))),
            (own, outer) => own.clone().or(outer.clone()),
        };
        own.call_time = own.call_time.or(outer.call_time);
        own.arguments = own.arguments.take().or(outer.arguments.clone());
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
