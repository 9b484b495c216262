//! Rejects misuse, each mistake on its own token and with its cure.

mod options;
mod params;
mod signature;

use quote::ToTokens;

pub(crate) use options::hints;
pub(crate) use signature::{Place, main};

use mcp_runtime_syntax::names;

use crate::attr::Kind;
use crate::errors::Errors;
use crate::model::Handler;

/// Reports every mistake, and says whether the handler can still be expanded. If it can, the compiler
/// goes on to check its types, so that those mistakes are reported in the same run.
pub(crate) fn handler(handler: &mut Handler, place: Place, errors: &mut Errors) -> bool {
    name(handler, errors);
    options::check(handler, place, errors);
    params::check_options(handler, errors);

    let before = errors.count();
    signature::check(handler, place, errors);
    params::check_shapes(handler, errors);
    errors.count() == before && (handler.kind != Kind::Resource || handler.options.uri.is_some())
}

fn name(handler: &Handler, errors: &mut Errors) {
    let mut names = vec![handler.name()];
    for alias in &handler.options.aliases {
        if names.contains(&alias.value()) {
            errors.at(
                alias,
                "the tool has this name already; an alias is an older name",
            );
        }
        names.push(alias.value());
    }
    if handler.kind == Kind::Tool
        && let Err(message) = names::tool(&handler.name())
    {
        errors.at(
            &handler.sig.ident,
            format!("{message}, in `#[tool(name = \"..\")]` if you like"),
        );
    }
}

/// Reports handlers of one block that clients could not tell apart.
pub(crate) fn unique(handlers: &[Handler], errors: &mut Errors) {
    for (index, handler) in handlers.iter().enumerate() {
        // Whether two conditions exclude each other is known only to the compiler; start-up checks again.
        let coexists = |other: &&Handler| {
            other.cfgs.is_empty()
                || handler.cfgs.is_empty()
                || other.cfgs.to_string() == handler.cfgs.to_string()
        };
        let mut earlier = handlers[..index]
            .iter()
            .filter(|other| other.kind == handler.kind)
            .filter(coexists);
        let word = handler.kind.word();
        if let Some((uri, _)) = &handler.options.uri {
            let same = |other: &&Handler| {
                other
                    .options
                    .uri
                    .as_ref()
                    .is_some_and(|(other, _)| other.value() == uri.value())
            };
            if let Some(first) = earlier.clone().find(same) {
                errors.at(
                    uri,
                    format!(
                        "`{}` already serves this URI; give each resource its own",
                        first.sig.ident
                    ),
                );
                continue;
            }
        }
        for alias in &handler.options.aliases {
            let others = handlers
                .iter()
                .filter(|other| other.kind == handler.kind && !std::ptr::eq(*other, handler));
            if let Some(other) = others
                .filter(coexists)
                .find(|other| other.name() == alias.value())
            {
                errors.at(
                    alias,
                    format!(
                        "this is the name of `fn {}`; remove the alias, or rename that tool",
                        other.sig.ident
                    ),
                );
            }
        }
        let name = handler.name();
        if let Some(first) = earlier.find(|other| other.name() == name) {
            let written = handler.options.name.as_ref().map(ToTokens::to_token_stream);
            errors.at(
                written.unwrap_or_else(|| handler.sig.ident.to_token_stream()),
                format!("two {word}s are named `{name}` (the first is `fn {}`); rename one with `name = \"..\"`", first.sig.ident),
            );
        }
    }
}
