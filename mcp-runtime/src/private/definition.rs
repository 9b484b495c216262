//! Gathers what an attribute says about a handler, and builds the runtime's descriptor from it.

use std::sync::Arc;
use std::time::Duration;

use serde_json::Value;

use super::blocking::{Running, drive};
use super::field::Field;
use super::hooks::{self, Request};
use super::input_schema;
use super::returns::Shape;
use crate::handler::{Common, Lister, Run, TaskSupport};
use crate::protocol::answer::Caching;
use crate::protocol::listing::{Hints, Label};
use crate::{
    Annotations, Call, Error, Icon, Prompt, PromptResult, Resource, ResourceContents, ResourceLink,
    Role, Tool, ToolResult, Verdict,
};

/// A handler, or the mistake in it that only its schema could reveal.
pub struct Defined(pub(super) Result<Item, String>);

pub(crate) enum Item {
    Tool(Tool),
    Resource(Resource),
    Prompt(Prompt),
}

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

    hints: Hints,
    input_schema: Option<Value>,
    output_schema: Option<Value>,
    task: Option<TaskSupport>,

    uri: &'static str,
    mime_type: Option<&'static str>,
    caching: Caching,
    annotations: Option<Annotations>,
    lister: Option<Lister>,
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

        read_only(on: bool) => this.hints.read_only = Some(on);
        destructive(on: bool) => this.hints.destructive = Some(on);
        idempotent(on: bool) => this.hints.idempotent = Some(on);
        open_world(on: bool) => this.hints.open_world = Some(on);
        input_schema(schema: Value) => this.input_schema = Some(schema);
        output_schema(schema: Value) => this.output_schema = Some(schema);
        task(task: impl TasksFeature) => this.task = Some(if task.is_required() { TaskSupport::Required } else { TaskSupport::Optional });

        uri(uri: &'static str) => this.uri = uri;
        mime_type(mime_type: &'static str) => this.mime_type = Some(mime_type);
        ttl_ms(millis: u64) => this.caching.ttl = Duration::from_millis(millis);
        public(public: bool) => this.caching.public = public;
        priority(priority: f64) => this.annotations = Some(this.annotations.unwrap_or_default().with_priority(priority));
        audience(role: Role) => this.annotations = Some(this.annotations.unwrap_or_default().with_audience(role));
    }

    pub fn list(
        mut self,
        list: impl Fn(Request) -> Running<Vec<ResourceLink>> + Send + Sync + 'static,
    ) -> Self {
        self.lister = Some(Arc::new(move |context| {
            hooks::run(&list, context, String::new())
        }));
        self
    }

    pub fn tool(
        self,
        shape: Shape,
        run: impl Fn(Call) -> Running<ToolResult> + Send + Sync + 'static,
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
        run: impl Fn(Call) -> Running<PromptResult> + Send + Sync + 'static,
    ) -> Defined {
        self.into_prompt(Box::new(run))
    }

    fn into_tool(mut self, shape: Shape, run: Boxed<ToolResult>) -> Defined {
        let (written, derived) = (
            self.input_schema.take(),
            if let Shape::Structured(schema) = shape {
                Some(schema)
            } else {
                None
            },
        );
        Defined(self.common("tool").map(|common| {
            let output_schema = self.output_schema.or(derived).map(Arc::new);
            let task = self.task.unwrap_or(TaskSupport::Never);
            let tool = Tool {
                common,
                hints: self.hints,
                output_schema,
                task,
                run: paced(run, self.blocking),
            };
            Item::Tool(match written {
                Some(schema) => tool.input_schema(schema),
                None => tool,
            })
        }))
    }

    fn into_resource(mut self, shape: &Shape, run: Boxed<Found>) -> Defined {
        let mime_type = self
            .mime_type
            .or(matches!(shape, Shape::Json).then_some("application/json"));
        Defined(self.common("resource").map(|common| {
            Item::Resource(Resource {
                common,
                uri: self.uri.to_owned(),
                mime_type: mime_type.map(str::to_owned),
                annotations: self.annotations,
                caching: self.caching,
                lister: self.lister,
                run: paced(run, self.blocking),
            })
        }))
    }

    fn into_prompt(mut self, run: Boxed<PromptResult>) -> Defined {
        let blank = Prompt::derived(String::new(), Value::Null, paced(run, self.blocking));
        Defined(
            self.common("prompt")
                .map(|common| Item::Prompt(Prompt { common, ..blank })),
        )
    }

    fn common(&mut self, noun: &str) -> Result<Common, String> {
        let mut label = std::mem::take(&mut self.label);
        let blame = |reason: &str| format!("{noun} `{}`: {reason}", label.name);
        let schema = input_schema::of(&self.fields).map_err(|reason| blame(&reason))?;
        label.meta = match self.meta.take() {
            Some(Value::Object(meta)) => meta,
            Some(other) => {
                return Err(blame(&format!(
                    "`meta` must be a JSON object, and is {other}"
                )));
            }
            None => label.meta,
        };
        let completer = |field: &Field| Some((field.name.to_owned(), field.completer.clone()?));
        Ok(Common {
            label,
            schema: Arc::new(schema),
            derived: true,
            scope: self.scope.map(str::to_owned),
            timeout: self.timeout,
            completers: self.fields.iter().filter_map(completer).collect(),
            requirements: self
                .fields
                .iter()
                .filter_map(|field| field.requirement)
                .collect(),
            ..Common::default()
        })
    }
}

type Found = Option<Vec<ResourceContents>>;
type Boxed<T> = Box<dyn Fn(Call) -> Running<T> + Send + Sync>;

fn paced<T: Send + 'static>(run: Boxed<T>, blocking: bool) -> Run<T> {
    if blocking {
        Arc::new(move |call| Box::pin(drive(run(call))))
    } else {
        run.into()
    }
}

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
pub fn refusal(verdict: Verdict) -> Option<ToolResult> {
    verdict.into_outcome()
}
