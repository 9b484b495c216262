//! The model's way to the tools: a mirror of the gateway that no socket leads to.
//!
//! Approval sits in that mirror's handlers, so it holds for a script's calls as for the model's own.

use std::collections::HashMap;
use std::sync::Arc;

use anyhow::Result;
use mcp_runtime::{Context, Error, LocalClient, ToolResult};
use rmcp::model::JsonObject;
use serde_json::{Value, json};

use super::allowed::Allowed;
use super::call::Call;
use super::result_text::MAX_BUDGET;
use super::turn::Turn;
use crate::gateway::{Gateway, Overview, READ_MORE, Route};

pub struct Toolbox {
    client: LocalClient,
    overview: Overview,
}

impl Toolbox {
    pub fn new(gateway: &mut Gateway, allowed: Vec<Allowed>) -> Result<Self> {
        let server = gateway.mirror(relay).state(allowed).configure(|settings| {
            // A script's clock runs on while the user considers one of its calls.
            settings.code_mode.script_time = settings.limits.call_time;
            let budget = &mut settings.limits.result_size;
            *budget = budget.map(|size| size.min(MAX_BUDGET));
        });
        Ok(Self {
            client: server.into_client()?,
            overview: gateway.overview(),
        })
    }

    pub async fn definitions(&self) -> Result<Vec<Value>> {
        let mut tools = self.client.tools().await?;
        // Code mode lists none of the servers' tools, but only a direct call is drawn.
        for server in self.overview.borrow().iter() {
            for route in server.routes.iter().filter(|route| route.view().is_some()) {
                if !tools.iter().any(|tool| tool["name"] == route.name) {
                    tools.push(route.definition());
                }
            }
        }
        Ok(tools)
    }

    /// Takes out and gives the tools beyond `limit`. They come from the servers that have the
    /// most, so that one large server does not crowd out the others.
    pub fn trim(&self, tools: &mut Vec<Value>, limit: usize) -> Vec<Value> {
        if tools.len() <= limit {
            return Vec::new();
        }
        let overview = self.overview.borrow();
        let places: HashMap<_, _> = (overview.iter())
            .flat_map(|server| server.routes.iter().enumerate())
            .filter(|(_, route)| route.tool.name != READ_MORE)
            .map(|(place, route)| (route.name.as_str(), place))
            .collect();
        // A tool with no place, such as `read_more`, sorts first.
        tools.sort_by_cached_key(|tool| places.get(tool["name"].as_str()?).copied());
        tools.split_off(limit)
    }

    /// Runs a call, and gives what the model should read.
    pub async fn call(&self, tool: &str, arguments: &str, turn: &Arc<Turn>) -> String {
        let parsed = match arguments.trim() {
            "" | "null" => Ok(JsonObject::new()),
            text => serde_json::from_str(text),
        };
        let shown = parsed
            .as_ref()
            .map_or_else(|_| json!(arguments), |parsed| json!(parsed));
        let call = Call::begin(turn, None, tool, shown);
        let client = self.client.clone().with_extension(call.clone());
        call.end(&match parsed {
            Ok(arguments) => client.call_tool(tool, arguments).await,
            Err(error) => Err(Error::new(format_args!(
                "The arguments are not a JSON object: {error}"
            ))),
        })
    }
}

async fn relay(
    context: Context,
    route: Arc<Route>,
    arguments: JsonObject,
) -> Result<ToolResult, Error> {
    let call = context.extension::<Call>();
    let call = call.ok_or("the call belongs to no conversation")?;
    let allowed = context.state::<Vec<Allowed>>()?;
    if call.name == route.name {
        let result = call.run(&route, &arguments, &allowed).await?;
        call.draw(&route, &arguments, &result);
        return Ok(result);
    }
    let inner = call.begin_inner(&route.name, json!(arguments));
    let outcome = inner.run(&route, &arguments, &allowed).await;
    inner.end(&outcome);
    outcome
}
