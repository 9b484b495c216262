//! `install`: adds this server to a client's settings.

mod arguments;
mod clients;
mod edit;
mod replace;
#[cfg(test)]
mod tests;

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

use clap::ValueEnum as _;
use clap::builder::NonEmptyStringValueParser;

use self::clients::Client;
use self::edit::Entry;
use super::failure::Failure;
use super::terminal::Output;

#[derive(Clone, Debug, clap::Args)]
pub(crate) struct Install {
    /// The client that should start this server
    client: Client,
    /// Show the entry, and change nothing
    #[arg(long)]
    print: bool,
    /// The entry's name [default: this program's]
    #[arg(long, value_parser = NonEmptyStringValueParser::new())]
    name: Option<String>,
    /// Edit this file, such as a project's, and not the user's own settings
    #[arg(long)]
    file: Option<PathBuf>,
}

impl Install {
    /// `options` describes the arguments that may come before `install`.
    pub(super) fn run(&self, options: &clap::Command, output: &mut Output) -> Result<(), Failure> {
        let entry = self.entry(options)?;
        if self.print {
            return Ok(output.line(
                &entry
                    .put_into("", self.client.format())
                    .map_err(Failure::Failed)?,
            )?);
        }
        let file = self.file.clone().or_else(|| self.client.settings_file());
        let file = file.ok_or_else(|| {
            Failure::Failed("there is no home directory; name the settings with --file".into())
        })?;
        let (name, client, shown) = (&entry.name, self.client.title(), file.display());
        let changed = self.update(&file, &entry).map_err(|cause| {
            Failure::Failed(format!("{shown} was left as it is, because {cause}"))
        })?;
        Ok(output.line(&if changed {
            format!("Installed `{name}` in {shown}. Restart {client} to use it.")
        } else {
            format!("`{name}` is already installed in {shown}.")
        })?)
    }

    fn entry(&self, options: &clap::Command) -> Result<Entry, Failure> {
        let program = env::current_exe()?;
        let words = env::args_os()
            .skip(1)
            .map(unicode)
            .collect::<Result<Vec<_>, _>>()?;
        let client = self.client.to_possible_value().unwrap_or_default();
        let mut options = options.clone();
        options.build();
        let file_name = program.file_name().unwrap_or_default().to_string_lossy();
        let own_name = file_name
            .strip_suffix(env::consts::EXE_SUFFIX)
            .unwrap_or(&file_name);
        // Codex accepts no other characters in a name.
        let portable = |c: char| {
            if c.is_ascii_alphanumeric() || c == '_' {
                c
            } else {
                '-'
            }
        };
        Ok(Entry {
            name: self
                .name
                .clone()
                .unwrap_or_else(|| own_name.chars().map(portable).collect()),
            args: arguments::with_absolute_paths(
                &arguments::without_install(&words, client.get_name()),
                &options,
            ),
            command: unicode(program.into())?,
        })
    }

    /// Returns whether the file needed changing.
    fn update(&self, file: &Path, entry: &Entry) -> Result<bool, String> {
        let before = match fs::read_to_string(file) {
            Ok(text) => text,
            Err(error) if error.kind() == io::ErrorKind::NotFound => String::new(),
            Err(error) => return Err(format!("it cannot be read: {error}")),
        };
        let after = entry.put_into(&before, self.client.format())?;
        if after != before {
            replace::replace(file, &after)
                .map_err(|error| format!("it cannot be written: {error}"))?;
        }
        Ok(after != before)
    }
}

fn unicode(word: OsString) -> Result<String, Failure> {
    word.into_string().map_err(|word| {
        Failure::Usage(format!(
            "settings cannot hold `{}`, which is not Unicode",
            word.display()
        ))
    })
}
