//! Puts a server into a client's settings.

mod arguments;
mod clients;
mod edit;
mod file;
#[cfg(test)]
mod tests;

pub use self::arguments::Invocation;
pub use self::clients::Client;
pub use self::edit::Entry;
pub use self::file::update;
