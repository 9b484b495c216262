//! The commands that put requests to the server.

use std::sync::Arc;

use serde_json::{Value, json};

use super::arguments::{self, Assignment};
use super::catalogue::Catalogue;
use super::check::Check;
use super::console::Console;
use super::failure::Failure;
use super::terminal::Output;
use super::{listing, results};
use crate::client::{Connection, Profile};
use crate::context::Caller;
use crate::dispatch::Dispatcher;
use crate::handler::TaskSupport;
use crate::{Capability, LogLevel, Revision};

#[derive(Clone, Debug, clap::Subcommand)]
pub(crate) enum Request {
    /// Show the tools, resources and prompts
    List(Format),
    /// Call a tool
    Call {
        /// The tool's name
        tool: String,
        /// Its arguments; write lists and objects as JSON
        #[arg(value_name = "KEY=VALUE")]
        arguments: Vec<Assignment>,
        #[command(flatten)]
        format: Format,
    },
    /// Read a resource
    Read {
        /// The resource's URI
        uri: String,
        #[command(flatten)]
        format: Format,
    },
    /// Get a prompt
    Prompt {
        /// The prompt's name
        name: String,
        /// Its arguments
        #[arg(value_name = "KEY=VALUE")]
        arguments: Vec<Assignment>,
        #[command(flatten)]
        format: Format,
    },
    /// Find what clients would reject, and changes that would break them
    Check(Check),
}

#[derive(Clone, Debug, clap::Args)]
pub(crate) struct Format {
    /// Print the protocol's own JSON
    #[arg(long)]
    json: bool,
}

impl Request {
    pub(super) async fn run(
        &self,
        dispatcher: &Arc<Dispatcher>,
        console: &Arc<Console>,
        output: &mut Output,
    ) -> Result<(), Failure> {
        let connection = Connection::open(
            dispatcher.clone(),
            self.profile(dispatcher),
            console.clone(),
        )
        .await?;
        let request = async |method, params| {
            connection
                .request(method, params)
                .await
                .inspect(|_| console.clear())
        };
        match self {
            Self::List(format) => {
                let catalogue = Catalogue::fetch(&connection).await?;
                if format.json {
                    output.json(&catalogue)?
                } else {
                    listing::show(&catalogue, output)?
                }
            }
            Self::Check(check) => check.run(&Catalogue::fetch(&connection).await?, output)?,
            Self::Call {
                tool,
                arguments,
                format,
            } => {
                let tools = connection.list("tools/list", "tools").await?;
                let listed = tools
                    .iter()
                    .find(|listed| listed["name"] == *tool)
                    .unwrap_or(&Value::Null);
                let arguments = arguments::typed_by(&listed["inputSchema"], arguments)?;
                let result =
                    request("tools/call", json!({"name": tool, "arguments": arguments})).await?;
                match (result["isError"] == true, format.json) {
                    (false, false) => results::show_tool_result(&result, output)?,
                    (false, true) => output.json(&result)?,
                    (true, false) => return Err(Failure::Failed(results::error_text(&result))),
                    (true, true) => {
                        return output
                            .json(&result)
                            .map_err(Failure::from)
                            .and(Err(Failure::Reported));
                    }
                }
            }
            Self::Read { uri, format } => {
                let result = request("resources/read", json!({"uri": uri})).await?;
                if format.json {
                    output.json(&result)?
                } else {
                    results::show_resource(&result, output)?
                }
            }
            Self::Prompt {
                name,
                arguments,
                format,
            } => {
                let result = request(
                    "prompts/get",
                    json!({"name": name, "arguments": arguments::as_strings(arguments)?}),
                )
                .await?;
                if format.json {
                    output.json(&result)?
                } else {
                    results::show_prompt(&result, output)?
                }
            }
        }
        Ok(())
    }

    fn profile(&self, dispatcher: &Dispatcher) -> Profile {
        let mut capabilities = vec![Capability::Elicitation, Capability::UrlElicitation];
        // A plain call shows more: a task's progress is only a status message.
        if let Self::Call { tool, .. } = self
            && dispatcher
                .catalogue()
                .tools
                .get(tool)
                .is_some_and(|entry| entry.item.tool.task == TaskSupport::Required)
        {
            capabilities.push(Capability::Tasks);
        }
        Profile {
            revision: Revision::LATEST,
            capabilities,
            caller: Caller::default(),
            log_level: LogLevel::Info,
        }
    }
}
