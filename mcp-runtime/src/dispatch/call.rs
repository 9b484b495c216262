//! The three methods that call an item: `tools/call`, `resources/read` and `prompts/get`.

use std::sync::Arc;
use std::sync::atomic::Ordering;

use serde_json::Value;

use super::route::Incoming;
use super::{Dispatcher, Exchange};
use crate::handler::TaskSupport;
use crate::protocol::envelope;
use crate::protocol::text::Text;
use crate::{CallKind, Capability, Error};

impl Dispatcher {
    pub(super) fn serve_tool(self: &Arc<Self>, incoming: Incoming<'_>) -> Result<Exchange, Error> {
        let Incoming {
            message,
            request,
            terms,
            ref peer,
        } = incoming;
        let name = envelope::required("name", request.params.name)?;
        let own = || {
            self.extensions
                .iter()
                .find_map(|extension| extension.tool(&name))
        };
        let tool = own().map_or_else(|| self.find_tool(&name, &peer.caller), Ok)?;
        let arguments = arguments(message, request.params.arguments);
        if let Some(headers) = peer.caller.mirror_headers() {
            tool.prepared
                .mirrored
                .iter()
                .try_for_each(|mirrored| mirrored.check(headers, &arguments, terms.revision))?;
        }
        let as_task =
            tool.item.task != TaskSupport::Never && terms.capabilities.has(Capability::Tasks);
        if tool.item.task == TaskSupport::Required && !as_task {
            return Err(Capability::Tasks.missing());
        }
        let (call, replier) = self.begin_call(incoming, CallKind::Tool, &name, arguments)?;
        if as_task {
            call.context
                .request
                .may_detach
                .store(true, Ordering::SeqCst);
            return Ok(Self::exchange(call.context.clone(), replier, |this, _| {
                this.serve_as_task(tool, call)
            }));
        }
        Ok(Self::exchange(call.context.clone(), replier, |this, _| {
            this.serve(tool, call)
        }))
    }

    pub(super) fn serve_resource(
        self: &Arc<Self>,
        incoming: Incoming<'_>,
    ) -> Result<Exchange, Error> {
        let uri = envelope::required("uri", incoming.request.params.uri)?;
        let (resource, variables) = self.find_resource(&uri)?;
        let (call, replier) = self.begin_call(
            incoming,
            CallKind::Resource,
            &uri,
            Value::from(variables).to_string().into(),
        )?;
        Ok(Self::exchange(call.context.clone(), replier, |this, _| {
            this.serve(resource, call)
        }))
    }

    pub(super) fn serve_prompt(
        self: &Arc<Self>,
        incoming: Incoming<'_>,
    ) -> Result<Exchange, Error> {
        let name = envelope::required("name", incoming.request.params.name)?;
        let prompt = self.find(|catalogue| &catalogue.prompts, &name, &incoming.peer.caller)?;
        let arguments = arguments(incoming.message, incoming.request.params.arguments);
        let (call, replier) = self.begin_call(incoming, CallKind::Prompt, &name, arguments)?;
        Ok(Self::exchange(call.context.clone(), replier, |this, _| {
            this.serve(prompt, call)
        }))
    }

    /// Calls a tool of the catalogue from within another call. `context` is a child of that call's.
    #[cfg(feature = "code-mode")]
    pub(crate) async fn call_tool(
        &self,
        context: crate::Context,
        name: &str,
        arguments: String,
    ) -> Result<crate::ToolResult, Error> {
        let tool = self.find_tool(name, &context.request.caller)?;
        if tool.item.task == TaskSupport::Required {
            return Err(Error::denied(format_args!(
                "`{name}` runs only as a task, so call it directly"
            )));
        }
        let mut reader = mcp_runtime_schema::json::Reader::new(&arguments);
        if reader.value().is_none() || reader.deepest > self.settings.limits.nesting {
            return Err(Error::invalid_arguments(
                "the arguments nest too deep (limits.nesting)",
            ));
        }
        let call = crate::Call {
            context,
            kind: CallKind::Tool,
            name: name.into(),
            arguments: arguments.into(),
        };
        // A failure keeps its kind, by which the outer call tells bad arguments from the rest.
        super::callable::tool_result(Ok(self.perform(&tool, call).await?))
    }
}

fn arguments(message: &Text, json: Option<&str>) -> Text {
    json.map_or_else(|| "{}".into(), |json| message.part(json))
}
