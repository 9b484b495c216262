//! Suggests values for a prompt's argument or a template's variable.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::json;

use super::route::Incoming;
use super::{Dispatcher, Exchange};
use crate::Error;
use crate::protocol::answer::Answer;
use crate::protocol::{envelope, rpc_error};
use crate::support::excerpt;
use mcp_runtime_schema as schema;
use mcp_runtime_syntax::uri_template::normalize;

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

impl Dispatcher {
    pub(super) fn complete(self: &Arc<Self>, incoming: Incoming<'_>) -> Result<Exchange, Error> {
        let Params {
            reference,
            argument,
        } = envelope::params(incoming.message)?;
        let catalogue = self.catalogue();
        let name = &reference.name;
        let (noun, common) = match &*reference.r#type {
            "ref/prompt" => (
                "prompt",
                catalogue.prompts.get(name).map(|entry| &entry.item.common),
            ),
            "ref/resource" => {
                let key = normalize(name);
                let entry = catalogue
                    .templates
                    .get(&*key)
                    .or_else(|| catalogue.resources.get(&*key));
                ("resource template", entry.map(|entry| &entry.item.common))
            }
            _ => {
                return Err(rpc_error::invalid_params(
                    "`ref.type` must be ref/prompt or ref/resource",
                ));
            }
        };
        let common = common.filter(|common| self.is_listed_for(common, &incoming.peer.caller));
        let common = common.cloned().ok_or_else(|| {
            rpc_error::invalid_params(format_args!("unknown {noun} `{}`", excerpt(name)))
        })?;
        super::perform::check_scope(&common, &incoming.peer.caller)?;

        let (context, replier) = self.begin(incoming.without_questions())?;
        Ok(Self::exchange(
            context,
            replier,
            |this, context| async move {
                let mut values = match common
                    .completers
                    .iter()
                    .find(|(name, _)| *name == argument.name)
                {
                    Some((_, suggest)) => {
                        this.run_aside(&common, &context, |context| {
                            suggest(context, argument.value)
                        })
                        .await?
                    }
                    None => {
                        let (mut choices, typed) = (
                            schema::choices(&common.schema, &argument.name),
                            argument.value.to_lowercase(),
                        );
                        choices.retain(|choice| choice.to_lowercase().starts_with(&typed));
                        choices
                    }
                };
                let total = values.len();
                values.truncate(MOST_VALUES);
                Ok(Answer::complete(
                    json!({"completion": {"values": values, "total": total, "hasMore": total > MOST_VALUES}}),
                ))
            },
        ))
    }
}
