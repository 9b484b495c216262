//! `search_tools` and `run_code`, as the dispatcher sees them.

use std::sync::{Arc, Mutex, OnceLock, Weak};

use serde::Deserialize;
use serde_json::json;
use serde_json::value::RawValue;

use super::pool::Pool;
use super::search::{self, Candidate, Search};
use super::wire::Outcome;
use super::{ChosenRanker, script};
use crate::context::Caller;
use crate::dispatch::catalogue::{Catalogue, Entry};
use crate::dispatch::{Dispatcher, Extension};
use crate::handler::TaskSupport;
use crate::support::{BoxFuture, lock};
use crate::{Context, Error, ErrorKind, Revision, Tool, ToolResult};

pub(super) const SEARCH_TOOLS: &str = "search_tools";
pub(super) const RUN_CODE: &str = "run_code";

const ABOUT_SEARCH: &str = "Find tools to call from run_code, and get their signatures.";
const ABOUT_RUN: &str = "Run JavaScript as the body of an async function. `await call_tool(name, args)` gives a tool's \
    structured result, or else its text, and throws if it fails. Calls may run concurrently. Only what you return or \
    console.log comes back, so filter and pass data in the script. Integers above 2^53 are BigInt. No imports, network, \
    files or state between runs.";

pub(super) struct TwoTools {
    shared: Arc<Shared>,
    /// Without the names of the tools, which depend on who lists them.
    search_tools: Arc<Entry<Tool>>,
    run_code: Arc<Entry<Tool>>,
}

struct Shared {
    dispatcher: OnceLock<Weak<Dispatcher>>,
    pool: Arc<Pool>,
    ranker: Arc<ChosenRanker>,
    /// A catalogue, and a candidate for each of its tools.
    index: Mutex<(Arc<Catalogue>, Vec<Candidate>)>,
}

impl TwoTools {
    pub(super) fn new(pool: Arc<Pool>, ranker: Arc<ChosenRanker>) -> Result<Self, Error> {
        #[derive(Deserialize)]
        struct Run {
            code: String,
        }

        let shared = Arc::new(Shared {
            dispatcher: OnceLock::new(),
            pool,
            ranker,
            index: Mutex::default(),
        });
        let (searcher, runner) = (shared.clone(), shared.clone());
        let search_tools = Tool::new(SEARCH_TOOLS, Search::schema(), move |context, search| {
            searcher.clone().search(context, search)
        });
        let schema = json!({"type": "object", "properties": {"code": {"type": "string"}}, "required": ["code"], "additionalProperties": false});
        let run_code = Tool::new(RUN_CODE, schema, move |context, Run { code }| {
            runner.clone().run(context, code)
        });
        Ok(Self {
            shared,
            search_tools: Entry::new(search_tools.description(ABOUT_SEARCH).read_only(true))?,
            run_code: Entry::new(run_code.description(ABOUT_RUN))?,
        })
    }
}

impl Extension for TwoTools {
    fn start(&self, dispatcher: &Arc<Dispatcher>) {
        self.shared
            .dispatcher
            .get_or_init(|| Arc::downgrade(dispatcher));
    }

    fn list_tools(&self, tools: &mut Vec<Arc<Entry<Tool>>>, caller: &Caller) {
        let Ok(dispatcher) = self.shared.dispatcher() else {
            return;
        };
        let settings = &dispatcher.settings.code_mode;
        // A client that lists the tools will soon run a script.
        self.shared.pool.refill();

        let usable = tools.iter().filter(|tool| is_usable(tool, caller));
        let names: Vec<_> = usable
            .map(|tool| tool.item.common.label.name.as_str())
            .collect();
        let description = format!(
            "{ABOUT_SEARCH} Tools: {}",
            search::directory(&names, settings.name_tokens)
        );
        let search_tools = Entry::new(self.search_tools.item.clone().description(description));

        tools.retain(|tool| {
            let name = &tool.item.common.label.name;
            let stays =
                settings.keep_listed.contains(name) || tool.item.task == TaskSupport::Required;
            stays && self.tool(name).is_none()
        });
        tools.splice(
            ..0,
            [
                search_tools.unwrap_or_else(|_| self.search_tools.clone()),
                self.run_code.clone(),
            ],
        );
    }

    fn tool(&self, name: &str) -> Option<Arc<Entry<Tool>>> {
        match name {
            SEARCH_TOOLS => Some(self.search_tools.clone()),
            RUN_CODE => Some(self.run_code.clone()),
            _ => None,
        }
    }
}

/// Whether this caller's script could call the tool. One that runs only as a task stays listed instead.
fn is_usable(tool: &Entry<Tool>, caller: &Caller) -> bool {
    tool.item.task != TaskSupport::Required && caller.may_use(tool.item.common.scope.as_deref())
}

impl Shared {
    fn dispatcher(&self) -> Result<Arc<Dispatcher>, Error> {
        self.dispatcher
            .get()
            .and_then(Weak::upgrade)
            .ok_or_else(|| Error::internal("the server has stopped"))
    }

    /// The tools that `caller` may use now.
    fn candidates(&self, dispatcher: &Dispatcher, caller: &Caller) -> Vec<Candidate> {
        let catalogue = dispatcher.catalogue();
        let mut index = lock(&self.index);
        if !Arc::ptr_eq(&index.0, &catalogue) {
            let (old, known) = &*index;
            let candidate =
                |(name, tool): (&String, &Arc<Entry<Tool>>)| match old.tools.get_full(name) {
                    Some((position, _, same)) if Arc::ptr_eq(same, tool) => known[position].clone(),
                    // The latest revision describes a result as a script gets it: never wrapped.
                    _ => Candidate::new(
                        serde_json::from_slice(
                            tool.listing(Revision::LATEST, dispatcher.settings.schemas),
                        )
                        .unwrap_or_else(|_| json!({"name": name})),
                    ),
                };
            *index = (
                catalogue.clone(),
                catalogue.tools.iter().map(candidate).collect(),
            );
        }
        let tools = catalogue.tools.values().zip(&index.1);
        tools
            .filter(|(tool, _)| is_usable(tool, caller))
            .map(|(_, candidate)| candidate.clone())
            .collect()
    }

    async fn search(
        self: Arc<Self>,
        context: Context,
        search: Search,
    ) -> Result<ToolResult, Error> {
        self.pool.refill();
        let tools = self.candidates(&*self.dispatcher()?, &context.request.caller);
        ToolResult::structured(&search.answer(&tools, &*self.ranker.0).await?)
    }

    async fn run(self: Arc<Self>, context: Context, code: String) -> Result<ToolResult, Error> {
        let dispatcher = self.dispatcher()?;
        let make_call = |context, tool, arguments| -> BoxFuture<'_, Outcome> {
            Box::pin(self.call(&dispatcher, context, tool, arguments))
        };
        script::run(
            &code,
            &context,
            &self.pool,
            &dispatcher.settings.code_mode,
            &make_call,
        )
        .await
    }

    /// One call from a script. The error of a bad call says what the model needs to put it right.
    async fn call(
        &self,
        dispatcher: &Dispatcher,
        context: Context,
        tool: String,
        arguments: String,
    ) -> Outcome {
        let usable = || self.candidates(dispatcher, &context.request.caller);
        if !dispatcher.catalogue().tools.contains_key(&tool) {
            return Outcome::Error(unknown(&tool, &usable()));
        }
        let result = if arguments.starts_with('{')
            && serde_json::from_str::<&RawValue>(&arguments).is_ok()
        {
            dispatcher
                .call_tool(context.clone(), &tool, arguments)
                .await
        } else {
            Err(Error::invalid_arguments("the arguments must be an object"))
        };
        match result {
            Ok(result) => outcome_of(&result),
            Err(error) if error.kind() == ErrorKind::InvalidArguments => {
                let called = usable()
                    .into_iter()
                    .find(|candidate| candidate.name() == tool);
                Outcome::Error(with_signature(
                    error.to_string(),
                    "Signature",
                    called.as_ref(),
                ))
            }
            Err(error) => Outcome::Error(error.to_string()),
        }
    }
}

fn unknown(name: &str, tools: &[Candidate]) -> String {
    if [SEARCH_TOOLS, RUN_CODE].contains(&name) {
        return format!("`{name}` cannot be called from a script: call it directly");
    }
    with_signature(
        format!("unknown tool `{name}`"),
        "Nearest",
        search::resembling(name, tools),
    )
}

fn with_signature(message: String, label: &str, tool: Option<&Candidate>) -> String {
    match tool {
        Some(tool) => format!("{message}\n{label}: {}", search::signature(tool, false)),
        None => message,
    }
}

/// The structured result; or else the text; or else, so that an image is not lost, the content blocks.
fn outcome_of(result: &ToolResult) -> Outcome {
    if result.is_error() {
        Outcome::Error(result.to_text())
    } else if let Some(json) = result.structured_json() {
        Outcome::Json(json.to_owned())
    } else if result
        .content()
        .iter()
        .all(|content| content.as_text().is_some())
    {
        Outcome::Text(result.to_text())
    } else {
        serde_json::to_string(result.content())
            .map_or_else(|error| Outcome::Error(error.to_string()), Outcome::Json)
    }
}
