//! The subcommands: an author's daily tools.

mod alternatives;
mod arguments;
mod catalogue;
mod check;
mod console;
mod failure;
mod install;
mod json;
mod listing;
mod questions;
mod requests;
mod results;
mod terminal;

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use clap::Args as _;

use self::console::Console;
use self::failure::Failure;
use self::install::Install;
use self::requests::Request;
use self::terminal::{Output, neutralise};
use super::{Cli, Stop};
use crate::Server;
use crate::settings::Transport;
use crate::transport::shutdown::termination;
use crate::transport::stdio::Streams;

/// What a shell reports for a program that Ctrl-C ended.
const INTERRUPTED: u8 = 130;
/// Lets a cancelled tool stop what it started.
const TIME_TO_CANCEL: Duration = Duration::from_secs(1);

#[derive(Debug, clap::Subcommand)]
pub(super) enum Command {
    #[command(flatten)]
    Request(Request),
    /// Add this server, with the arguments given here, to a client's settings
    Install(Install),
}

impl Command {
    /// `None` if this command needs the server.
    pub(super) fn run_without_server(&self, cli: &Cli) -> Option<Result<ExitCode, Stop>> {
        let Self::Install(install) = self else {
            return None;
        };
        if cli.http.is_some() {
            let why = "a client starts an installed server on stdio, so leave out --http";
            return Some(Err(Stop::usage(why)));
        }
        if let Some(file) = &cli.config {
            match super::config::from_file_alone(file) {
                Ok(settings) if settings.transport == Transport::Stdio => {}
                Ok(_) => {
                    let why = "a client starts an installed server on stdio, but these settings choose HTTP";
                    return Some(Err(Stop::usage(why)));
                }
                Err(mistakes) => return Some(Err(Stop::usage(mistakes))),
            }
        }
        let ours = || Cli::augment_args(clap::Command::new("server"));
        let flags = cli.flags.as_deref().cloned().unwrap_or_else(ours);
        let mut output = Output::new(std::io::stdout());
        Some(ending(install.run(&flags, &mut output)))
    }

    /// `streams` are the process's real standard input and output.
    pub(super) async fn run(self, server: Server, streams: Streams) -> Result<ExitCode, Stop> {
        let Self::Request(request) = self else {
            return Ok(ExitCode::SUCCESS);
        };
        let dispatcher = server.start().map_err(Stop::failure)?;
        let console = Arc::new(Console::new(streams.input));
        let interrupted = termination();
        // A task of its own, so that Ctrl-C works even while a tool blocks its thread.
        let mut running = tokio::spawn({
            let (dispatcher, console) = (dispatcher.clone(), console.clone());
            let mut output = Output::new(streams.output);
            async move { request.run(&dispatcher, &console, &mut output).await }
        });
        let outcome = tokio::select! {
            outcome = &mut running => outcome.map_err(Stop::failure)?,
            () = interrupted => {
                running.abort();
                let _ = tokio::time::timeout(TIME_TO_CANCEL, running).await;
                Err(Failure::Interrupted)
            }
        };
        console.clear();
        dispatcher.run_shutdown_hooks().await;
        ending(outcome)
    }
}

fn ending(outcome: Result<(), Failure>) -> Result<ExitCode, Stop> {
    match outcome {
        Ok(()) => Ok(ExitCode::SUCCESS),
        Err(Failure::Reported) => Ok(ExitCode::FAILURE),
        Err(Failure::Interrupted) => Ok(INTERRUPTED.into()),
        Err(Failure::Failed(message)) => Err(Stop::failure(neutralise(message.trim_end()))),
        Err(Failure::Usage(message)) => Err(Stop::usage(neutralise(&message))),
    }
}
