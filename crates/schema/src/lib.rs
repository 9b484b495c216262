//! Rust types to JSON Schemas, and JSON checked against them.
//!
//! `publish` spells schemas for clients; `validate` checks and repairs what they send.

mod date;
mod finite;
pub mod json;
mod publish;
mod reference;
mod validate;

pub use date::{DateOrder, iso_date};
pub use finite::to_json;
pub use publish::{choices, form, full, is_object, output, portable, wrap};
pub use reference::{definition_name, resolve_ref};
pub use validate::{Options, Validator};

#[cfg(test)]
mod tests;
