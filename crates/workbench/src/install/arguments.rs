//! The arguments with which a client should start this server: those that came with `install`.

use std::path::{self, Path};

use clap::{Arg, Command, ValueEnum, ValueHint};

use super::clients::Client;

/// The options of `install` that take a value.
const OWN_OPTIONS: [&str; 2] = ["--name", "--file"];

/// The arguments of a command line that ran `install`, made fit for `client` to start the server with.
/// `flags` describes the arguments that may come before `install`.
pub fn server_arguments(words: &[String], client: Client, mut flags: Command) -> Vec<String> {
    let client = client.to_possible_value().unwrap_or_default();
    flags.build();
    with_absolute_paths(&without_install(words, client.get_name()), &flags)
}

/// `words` without `install` and its own arguments. The server's global options may come after it.
fn without_install(words: &[String], client: &str) -> Vec<String> {
    let is_own_value = |index: usize| {
        words[..index]
            .last()
            .is_some_and(|word| OWN_OPTIONS.contains(&&**word))
    };
    let command = (0..words.len())
        .rfind(|&index| words[index] == "install" && !is_own_value(index))
        .unwrap_or(0);
    let client =
        (command..words.len()).find(|&index| words[index] == client && !is_own_value(index));
    let is_own = |index: usize| {
        let option = words[index].split('=').next().unwrap_or_default();
        index == command
            || Some(index) == client
            || is_own_value(index)
            || OWN_OPTIONS.contains(&option)
            || matches!(option, "--print" | "--")
    };
    (0..words.len())
        .filter(|&index| index < command || !is_own(index))
        .map(|index| words[index].clone())
        .collect()
}

/// Clients start a server in a directory of their own choosing, so relative paths are made absolute, defaults included.
fn with_absolute_paths(words: &[String], command: &Command) -> Vec<String> {
    let mut positionals = command.get_positionals();
    let mut given: Vec<&Arg> = Vec::new();
    // The argument that the next bare word belongs to, and how many more values it takes.
    let mut open: Option<(&Arg, usize)> = None;
    let mut rewritten = Vec::new();
    for word in words {
        if let Some((arg, attached)) = option_in(word, command) {
            given.push(arg);
            open = attached.is_none().then_some((arg, max_values(arg)));
            rewritten.push(match attached {
                Some(value) => format!(
                    "{}{}",
                    &word[..word.len() - value.len()],
                    absolute_if_path(value, Some(arg))
                ),
                None => word.clone(),
            });
        } else {
            let next_positional = || positionals.next().map(|arg| (arg, max_values(arg)));
            let owner = open.filter(|(_, room)| *room > 0).or_else(next_positional);
            open = owner.map(|(arg, room)| (arg, room.saturating_sub(1)));
            rewritten.push(absolute_if_path(word, owner.map(|(arg, _)| arg)));
        }
    }
    for arg in command
        .get_arguments()
        .filter(|arg| is_path(arg) && !given.contains(arg))
    {
        if let (Some(long), [default]) = (arg.get_long(), arg.get_default_values())
            && let Some(default) = default
                .to_str()
                .filter(|default| absolute_if_path(default, Some(arg)) != *default)
        {
            rewritten.extend([format!("--{long}"), absolute_if_path(default, Some(arg))]);
        }
    }
    rewritten
}

/// The option that `word` names, and the value in `--long=value` or `-svalue`.
fn option_in<'w, 'c>(word: &'w str, command: &'c Command) -> Option<(&'c Arg, Option<&'w str>)> {
    if let Some(long) = word.strip_prefix("--") {
        let (name, value) = long
            .split_once('=')
            .map_or((long, None), |(name, value)| (name, Some(value)));
        let is_named = |arg: &&Arg| {
            arg.get_long() == Some(name)
                || arg
                    .get_all_aliases()
                    .is_some_and(|aliases| aliases.contains(&name))
        };
        return Some((command.get_arguments().find(is_named)?, value));
    }
    // In a cluster such as `-vd FILE`, only the last option can take a value.
    let mut letters = word.strip_prefix('-')?.chars();
    loop {
        let letter = letters.next()?;
        let arg = command
            .get_arguments()
            .find(|arg| arg.get_short() == Some(letter))?;
        match letters.as_str() {
            "" => return Some((arg, None)),
            rest if max_values(arg) > 0 => {
                return Some((arg, Some(rest.strip_prefix('=').unwrap_or(rest))));
            }
            _ => {}
        }
    }
}

fn max_values(arg: &Arg) -> usize {
    arg.get_num_args()
        .map_or(usize::from(arg.get_action().takes_values()), |range| {
            range.max_values()
        })
}

fn is_path(arg: &Arg) -> bool {
    matches!(
        arg.get_value_hint(),
        ValueHint::AnyPath | ValueHint::FilePath | ValueHint::DirPath
    )
}

fn absolute_if_path(value: &str, arg: Option<&Arg>) -> String {
    let one = |value: &str| {
        // `-` is a stream, and `${workspaceFolder}` is for the client to fill in.
        let is_relative =
            Path::new(value).is_relative() && value != "-" && !value.starts_with("${");
        let absolute = (is_relative && (arg.is_some_and(is_path) || looks_like_a_path(value)))
            .then(|| path::absolute(value).ok());
        absolute
            .flatten()
            .and_then(|path| path.into_os_string().into_string().ok())
            .unwrap_or_else(|| value.to_owned())
    };
    match arg.and_then(Arg::get_value_delimiter) {
        Some(delimiter) => value
            .split(delimiter)
            .map(one)
            .collect::<Vec<_>>()
            .join(&delimiter.to_string()),
        None => one(value),
    }
}

/// For an argument that is not declared as a path. A bare word may be a name that happens to match a file.
fn looks_like_a_path(value: &str) -> bool {
    value.contains(['.', '/', '\\']) && Path::new(value).exists()
}
