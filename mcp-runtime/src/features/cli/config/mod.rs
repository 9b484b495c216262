//! Reads settings from a file and from `MCP_*` variables.
//!
//! Both become a list of values by dotted key, which are laid over the settings from the code. The keys
//! and their types come from [`Settings`] itself, so a new field needs nothing here.

mod file;
#[cfg(any(fuzzing, test))]
pub(crate) mod fuzzing;
mod keys;
mod toml;
mod tree;
mod typing;
mod variables;
mod yaml;

use std::ffi::OsString;
use std::path::Path;

use self::keys::Keys;
use crate::Settings;

/// Lays `file`, and then the environment, over `settings`. The error has a line for each mistake.
pub(super) fn load(settings: Settings, file: Option<&Path>) -> Result<Settings, String> {
    load_with(settings, file, std::env::vars_os().collect())
}

/// What `file` says, for a process that will not have this one's environment.
pub(super) fn from_file_alone(file: &Path) -> Result<Settings, String> {
    load_with(Settings::default(), Some(file), Vec::new())
}

fn load_with(
    settings: Settings,
    file: Option<&Path>,
    environment: Vec<(OsString, OsString)>,
) -> Result<Settings, String> {
    let mut environment = environment
        .into_iter()
        .filter(|(name, _)| variables::has_prefix(name))
        .peekable();
    if file.is_none() && environment.peek().is_none() {
        return Ok(settings);
    }
    let keys = Keys::of(&Settings::default().to_json()?);
    let mut found = file
        .map(|path| file::read(path, &keys))
        .transpose()?
        .unwrap_or_default();
    found.extend(variables::read(environment, &keys));
    apply(&settings, found)
}

fn apply(settings: &Settings, found: Vec<tree::Found>) -> Result<Settings, String> {
    let (mut merged, mut mistakes) = (settings.to_json()?, Vec::new());
    for assignment in found {
        if let Err(mistake) =
            assignment.and_then(|assignment| typing::assign(&mut merged, &assignment))
        {
            mistakes.push(mistake);
        }
    }
    if !mistakes.is_empty() {
        return Err(mistakes.join("\n"));
    }
    typing::deserialize(&merged)
        .map_err(|error| format!("the settings in the code are not valid: {error}"))
}

#[cfg(test)]
mod tests;
