//! Suggests values for a prompt's argument or a template's variable.

use std::sync::Arc;

use mcp_runtime_schema as schema;
use mcp_runtime_syntax::uri_template::normalize;
use serde::Deserialize;
use serde_json::json;

use super::call::CallRunner;
use super::exchange::Exchange;
use super::request::Incoming;
use crate::catalogue::{Directory, Entry};
use crate::context::Caller;
use crate::handler::Item;
use crate::protocol::result::ServerResult;
use crate::protocol::{envelope, rpc_error};
use crate::support::excerpt;
use crate::{Context, Error};

/// The protocol's bound.
const MOST_VALUES: usize = 100;

#[derive(Deserialize)]
struct Params {
    #[serde(rename = "ref")]
    reference: Reference,
    argument: Argument,
}

#[derive(Deserialize)]
struct Reference {
    r#type: String,
    #[serde(alias = "uri")]
    name: String,
}

#[derive(Deserialize)]
struct Argument {
    name: String,
    value: String,
}

pub(super) fn serve(
    directory: &Directory,
    calls: &Arc<CallRunner>,
    incoming: Incoming<'_>,
) -> Result<Exchange, Error> {
    let Params {
        reference,
        argument,
    } = envelope::params(incoming.request.whole)?;
    let entry = find(directory, &reference, &incoming.peer.caller)?;
    incoming.peer.caller.check_scope(entry.item.scope())?;

    let (context, responder) = incoming.without_questions().into_context()?;
    let (calls, own_context) = (calls.clone(), context.clone());
    let work = async move || {
        let mut values = suggest(&calls, &entry.item, &own_context, argument).await?;
        let total = values.len();
        values.truncate(MOST_VALUES);
        let completion = json!({"values": values, "total": total, "hasMore": total > MOST_VALUES});
        Ok(ServerResult::complete(json!({"completion": completion})))
    };
    Ok(responder.run(context.session(), context.mailbox(), work))
}

fn find(
    directory: &Directory,
    reference: &Reference,
    caller: &Caller,
) -> Result<Arc<Entry>, Error> {
    let (catalogue, name) = (directory.catalogue(), &reference.name);
    let (noun, entry) = match &*reference.r#type {
        "ref/prompt" => ("prompt", catalogue.prompts.get(name)),
        "ref/resource" => {
            let key = normalize(name);
            let template = catalogue.templates.get(&*key);
            (
                "resource template",
                template.or_else(|| catalogue.resources.get(&*key)),
            )
        }
        _ => {
            return Err(rpc_error::invalid_params(
                "`ref.type` must be ref/prompt or ref/resource",
            ));
        }
    };
    let listed = entry
        .filter(|entry| directory.shows(&entry.item, caller))
        .cloned();
    listed.ok_or_else(|| {
        rpc_error::invalid_params(format_args!("unknown {noun} `{}`", excerpt(name)))
    })
}

/// Asks the argument's completer, or else offers the choices in its schema.
async fn suggest(
    calls: &CallRunner,
    item: &Item,
    context: &Context,
    argument: Argument,
) -> Result<Vec<String>, Error> {
    let Argument { name, value } = argument;
    if let Some((_, completer)) = item.completers.iter().find(|(own, _)| *own == name) {
        return calls
            .run_callback(item, context, |context| completer(context, value))
            .await;
    }
    let (mut choices, typed) = (schema::choices(&item.schema, &name), value.to_lowercase());
    choices.retain(|choice| choice.to_lowercase().starts_with(&typed));
    Ok(choices)
}
