//! The spellings of a schema that clients see.

mod form;
mod inline;
mod output;
mod portable;
mod variants;
mod walk;

pub use form::{choices, form};
pub use output::{full, is_object, output, wrap};
pub use portable::portable;
