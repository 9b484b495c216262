//! What `#[main]` expands to with the feature `cli`.

use std::process::ExitCode;

use clap::{Arg, ArgAction, ArgMatches, Args, FromArgMatches};

use super::command_line::Cli;
use crate::features::main::{ServerFuture, become_worker_if_asked, block_on};
use crate::server::IntoServer;

/// The name and version of the program's package.
type Package = [&'static str; 2];

// What is generic here is compiled again at each edit of the user's program, so it is kept thin.

/// Runs a server whose `main` takes no arguments.
pub fn main_without_args<F: Future<Output: IntoServer>>(
    package: Package,
    build: impl FnOnce() -> F,
) -> ExitCode {
    run(
        parse(package, None).0,
        Box::pin(async { build().await.into_server() }),
    )
}

/// Runs a server whose `main` takes flags of its own.
pub fn main<A: Args, B: FnOnce(A) -> F, F: Future<Output = S>, S: IntoServer>(
    package: Package,
    build: B,
) -> ExitCode {
    let (cli, matches) = parse(package, Some(A::augment_args));
    let args = A::from_arg_matches(&matches).unwrap_or_else(|error| error.exit());
    run(cli, Box::pin(async { build(args).await.into_server() }))
}

fn parse(
    package: Package,
    add_theirs: Option<fn(clap::Command) -> clap::Command>,
) -> (Cli, ArgMatches) {
    become_worker_if_asked();
    // Clients start a server without arguments. Skipping clap then saves start-up time and memory.
    if add_theirs.is_none() && std::env::args_os().len() <= 1 {
        return (Cli::bare(), ArgMatches::default());
    }
    let mut command = command(package, add_theirs.unwrap_or(|command| command));
    let matches = command.get_matches_mut();
    let mut cli =
        Cli::from_arg_matches(&matches).unwrap_or_else(|error| error.format(&mut command).exit());
    cli.flags = Some(Box::new(command));
    (cli, matches)
}

fn run(cli: Cli, building: ServerFuture<'_>) -> ExitCode {
    block_on(cli.run_boxed(building))
}

/// The user's flags and ours. Where the names clash theirs wins, and ours gets the prefix `mcp-`.
fn command(
    [name, version]: Package,
    add_theirs: fn(clap::Command) -> clap::Command,
) -> clap::Command {
    let theirs = add_theirs(clap::Command::new("server"));
    // `Cli::augment_args` clears the description, so theirs is put back afterwards.
    let about = theirs.get_about().cloned();
    let about = about.unwrap_or("An MCP server. With no command, it serves on stdio.".into());
    let long_about = theirs.get_long_about().cloned();
    let names = |flag: &Arg| {
        flag.get_long()
            .into_iter()
            .chain(flag.get_all_aliases().unwrap_or_default())
            .map(str::to_owned)
            .collect::<Vec<_>>()
    };
    let taken: Vec<_> = theirs.get_arguments().flat_map(names).collect();
    let their_ids: Vec<_> = theirs
        .get_arguments()
        .map(|flag| flag.get_id().clone())
        .collect();
    let global: Vec<_> = theirs
        .get_arguments()
        .filter(|flag| flag.is_global_set())
        .flat_map(names)
        .collect();
    let has_version = theirs.get_version().is_some()
        || taken.iter().any(|name| name == "version")
        || their_ids.iter().any(|id| id == "version");
    let mut all = Cli::augment_args(theirs).about(about);
    if !has_version {
        // Without `-V`, which may be theirs.
        let flag = Arg::new("mcp-version")
            .long("version")
            .action(ArgAction::Version)
            .help("Print version");
        all = all
            .display_name(name)
            .version(version)
            .disable_version_flag(true)
            .arg(flag);
    }
    let give_way = |flag: Arg, taken: &[String]| match flag.get_long() {
        Some(long)
            if taken.iter().any(|name| name == long) && !their_ids.contains(flag.get_id()) =>
        {
            let renamed = format!("mcp-{long}");
            flag.long(renamed)
        }
        _ => flag,
    };
    (long_about.into_iter().fold(all, clap::Command::long_about))
        .mut_args(|flag| give_way(flag, &taken))
        .mut_subcommands(|command| command.mut_args(|flag| give_way(flag, &global)))
}
