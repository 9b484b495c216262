//! The protocol's JSON as a person at a terminal reads it, and answers it.

mod listing;
mod output;
mod questions;
mod results;
mod status;

pub use self::listing::show_catalogue;
pub use self::output::{Output, escape_controls};
pub use self::questions::answer_elicitation;
pub use self::results::{error_text, show_prompt, show_resource, show_tool_result};
pub use self::status::Status;
