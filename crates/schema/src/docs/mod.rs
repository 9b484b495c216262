//! Turns a doc comment, which is written for programmers, into a description for a model.
//!
//! Only what rustdoc gives a meaning to is touched. All other text stays as it was written.

mod blocks;
mod links;
mod sections;
#[cfg(test)]
mod tests;

pub use self::links::unlink;
pub use self::sections::{prose, take_arguments};
