//! `install`: adds this program to a client's settings.

use std::env;
use std::ffi::OsString;
use std::path::PathBuf;

use clap::builder::NonEmptyStringValueParser;
use mcp_runtime_workbench::install::{Client, Entry, server_arguments, update};
use mcp_runtime_workbench::terminal::Output;

use super::error::CommandError;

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
    /// `flags` describes the arguments that may come before `install`.
    pub(crate) fn run(&self, flags: clap::Command) -> Result<(), CommandError> {
        let mut output = Output::new(std::io::stdout());
        let entry = self.entry(flags)?;
        if self.print {
            let settings = entry
                .put_into("", self.client)
                .map_err(CommandError::Failed)?;
            return Ok(output.line(&settings)?);
        }
        let file = self.file.clone().or_else(|| self.client.settings_file());
        let file = file.ok_or_else(|| {
            CommandError::Failed("there is no home directory; name the settings with --file".into())
        })?;
        let (name, client, shown) = (&entry.name, self.client.title(), file.display());
        let changed = update(&file, self.client, &entry).map_err(|cause| {
            CommandError::Failed(format!("{shown} was left as it is, because {cause}"))
        })?;
        Ok(output.line(&if changed {
            format!("Installed `{name}` in {shown}. Restart {client} to use it.")
        } else {
            format!("`{name}` is already installed in {shown}.")
        })?)
    }

    fn entry(&self, flags: clap::Command) -> Result<Entry, CommandError> {
        let program = env::current_exe()?;
        let words = env::args_os()
            .skip(1)
            .map(unicode)
            .collect::<Result<Vec<_>, _>>()?;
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
            args: server_arguments(&words, self.client, flags),
            command: unicode(program.into())?,
        })
    }
}

fn unicode(word: OsString) -> Result<String, CommandError> {
    word.into_string().map_err(|word| {
        CommandError::Usage(format!(
            "settings cannot hold `{}`, which is not Unicode",
            word.display()
        ))
    })
}
