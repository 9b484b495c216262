//! Lints a catalogue, and compares it with a saved one.

mod compare;
mod compare_schemas;
mod finding;
mod lint;
mod report;
#[cfg(test)]
mod tests;

pub use self::compare::compare;
pub use self::finding::{Finding, Severity};
pub use self::lint::lint;
pub use self::report::{report, toolset_costs};
