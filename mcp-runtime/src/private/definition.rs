//! Gathers what an attribute says about a handler, and builds the runtime's item from it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::blocking::{Running, drive};
use super::field::Field;
use super::hooks::{self, Request};
use super::input_schema;
use super::returns::Shape;
use crate::handler::registry::Defined;
use crate::handler::{Handler, Item, ResourceOptions, TaskSupport, ToolOptions};
use crate::protocol::listing::Label;
use crate::protocol::rpc_error;
use crate::{Call, CallKind, Error, Icon, Outcome, ResourceContents, ResourceLink, Role, Verdict};

pub enum Task {
    Optional,
    Required,
}

#[diagnostic::on_unimplemented(
    message = "`task` needs the `tasks` feature of mcp-runtime",
    label = "tasks are not compiled in",
    note = "run `cargo add mcp-runtime --features tasks`"
)]
pub trait TasksFeature {
    fn is_required(&self) -> bool;
}

#[cfg(feature = "tasks")]
impl TasksFeature for Task {
    fn is_required(&self) -> bool {
        matches!(self, Self::Required)
    }
}

#[derive(Default)]
pub struct Definition {
    label: Label,
    fields: Vec<Field>,
    meta: Option<Value>,
    scope: Option<&'static str>,
    timeout: Option<Duration>,
    blocking: bool,
    input_schema: Option<Value>,
    tool: ToolOptions,
    resource: ResourceOptions,
}

macro_rules! setters {
    ($this:ident; $($name:ident($($argument:ident: $ty:ty)?) => $set:expr;)*) => {$(
        pub fn $name(self, $($argument: $ty)?) -> Self {
            let mut $this = self;
            $set;
            $this
        }
    )*};
}

impl Definition {
    pub fn new<const N: usize>(name: &str, fields: [Field; N]) -> Self {
        Self::of(name, fields.into())
    }

    fn of(name: &str, fields: Vec<Field>) -> Self {
        Self {
            label: Label {
                name: name.to_owned(),
                ..Label::default()
            },
            fields,
            ..Self::default()
        }
    }

    setters! { this;
        title(title: impl Into<String>) => this.label.title = Some(title.into());
        description(description: impl Into<String>) => this.label.description = Some(description.into());
        icon(icon: impl Into<Icon>) => this.label.icons.push(icon.into());
        meta(meta: Value) => this.meta = Some(meta);
        scope(scope: &'static str) => this.scope = Some(scope);
        timeout_ms(millis: u64) => this.timeout = Some(Duration::from_millis(millis));
        blocking() => this.blocking = true;

        read_only(on: bool) => this.tool.hints.read_only = Some(on);
        destructive(on: bool) => this.tool.hints.destructive = Some(on);
        idempotent(on: bool) => this.tool.hints.idempotent = Some(on);
        open_world(on: bool) => this.tool.hints.open_world = Some(on);
        input_schema(schema: Value) => this.input_schema = Some(schema);
        output_schema(schema: Value) => this.tool.output_schema = Some(Arc::new(schema));
        task(task: impl TasksFeature) => this.tool.task = if task.is_required() { TaskSupport::Required } else { TaskSupport::Optional };

        uri(uri: &'static str) => this.resource.uri = uri.to_owned();
        mime_type(mime_type: &'static str) => this.resource.mime_type = Some(mime_type.to_owned());
        ttl_ms(millis: u64) => this.resource.caching.ttl = Duration::from_millis(millis);
        public(public: bool) => this.resource.caching.public = public;
        priority(priority: f64) => this.resource.annotations = Some(this.resource.annotations.unwrap_or_default().with_priority(priority));
        audience(role: Role) => this.resource.annotations = Some(this.resource.annotations.unwrap_or_default().with_audience(role));
    }

    pub fn list(
        mut self,
        list: impl Fn(Request) -> Running<Vec<ResourceLink>> + Send + Sync + 'static,
    ) -> Self {
        self.resource.lister = Some(Arc::new(move |context| {
            hooks::run(&list, context, String::new())
        }));
        self
    }

    pub fn tool(
        self,
        shape: Shape,
        run: impl Fn(Call) -> Running<Outcome> + Send + Sync + 'static,
    ) -> Defined {
        self.into_tool(shape, Box::new(run))
    }

    pub fn resource(
        self,
        shape: Shape,
        run: impl Fn(Call) -> Running<Found> + Send + Sync + 'static,
    ) -> Defined {
        self.into_resource(&shape, Box::new(run))
    }

    pub fn prompt(
        self,
        _: Shape,
        run: impl Fn(Call) -> Running<Outcome> + Send + Sync + 'static,
    ) -> Defined {
        self.define(CallKind::Prompt, Box::new(run))
    }

    fn into_tool(mut self, shape: Shape, run: Boxed<Outcome>) -> Defined {
        if let Shape::Structured(schema) = shape {
            self.tool
                .output_schema
                .get_or_insert_with(|| Arc::new(schema));
        }
        self.define(CallKind::Tool, run)
    }

    fn into_resource(mut self, shape: &Shape, read: Boxed<Found>) -> Defined {
        if matches!(shape, Shape::Json) {
            self.resource
                .mime_type
                .get_or_insert_with(|| "application/json".to_owned());
        }
        let run = move |call: Call| {
            let (uri, reading) = (call.name.clone(), read(call));
            boxed(async move {
                let contents = reading.await?.map(Outcome::Resource);
                contents.ok_or_else(|| rpc_error::resource_not_found(&uri))
            })
        };
        self.define(CallKind::Resource, Box::new(run))
    }

    fn define(self, kind: CallKind, run: Boxed<Outcome>) -> Defined {
        let name = self.label.name.clone();
        let item = self.into_item(kind, run);
        Defined(item.map_err(|reason| format!("{} `{name}`: {reason}", kind.noun())))
    }

    fn into_item(mut self, kind: CallKind, run: Boxed<Outcome>) -> Result<Item, String> {
        let derived_schema = input_schema::of(&self.fields)?;
        match self.meta {
            Some(Value::Object(meta)) => self.label.meta = meta,
            Some(other) => return Err(format!("`meta` must be a JSON object, and is {other}")),
            None => {}
        }
        let handler: Handler = if self.blocking {
            Arc::new(move |call| Box::pin(drive(run(call))))
        } else {
            run.into()
        };
        let completer = |field: &Field| Some((field.name.to_owned(), field.completer.clone()?));
        Ok(Item {
            kind,
            label: self.label,
            derived: self.input_schema.is_none(),
            schema: Arc::new(self.input_schema.unwrap_or(derived_schema)),
            handler,
            scope: self.scope.map(str::to_owned),
            timeout: self.timeout,
            completers: self.fields.iter().filter_map(completer).collect(),
            requirements: self
                .fields
                .iter()
                .filter_map(|field| field.requirement)
                .collect(),
            states: None,
            middleware: Vec::new(),
            tool: self.tool,
            resource: self.resource,
        })
    }
}

/// `None` is "not found".
type Found = Option<Vec<ResourceContents>>;
type Boxed<T> = Box<dyn Fn(Call) -> Running<T> + Send + Sync>;

pub fn boxed<T>(future: impl Future<Output = Result<T, Error>> + Send + 'static) -> Running<T> {
    Box::pin(future)
}

/// Gives each call of `handler` its own handle on the service.
pub fn bind<S, A, R, H: Fn(Arc<S>, A) -> R>(
    service: &Arc<S>,
    handler: H,
) -> impl Fn(A) -> R + use<S, A, R, H> {
    let service = Arc::clone(service);
    move |argument| handler(Arc::clone(&service), argument)
}

/// The result that takes the place of the tool's, unless its guard allows the call.
pub fn refusal(verdict: Verdict) -> Option<Outcome> {
    verdict.into_outcome()
}
