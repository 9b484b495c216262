//! A program that has taken names of the built-in command line, and prints what it read.

use mcp_runtime::prelude::*;

#[derive(Debug, clap::Args)]
#[command(disable_help_flag = true)]
struct Args {
    #[arg(long)]
    trace: bool,
    #[arg(long)]
    version: Option<u8>,
    #[arg(short = 'h', long, global = true)]
    scope: Option<String>,
    #[arg(long, global = true, alias = "out")]
    env: Option<String>,
    #[command(subcommand)]
    command: Option<Command>,
}

#[derive(Debug, clap::Subcommand)]
enum Command {
    Bundle {
        #[arg(long)]
        read_only: Option<u8>,
    },
}

/// Give three of the caller's claims.
#[tool]
fn claims(ctx: &Context) -> Option<String> {
    let caller = ctx.principal()?;
    let claims = ["level", "team", "roles"].map(|name| caller.claims().get(name));
    Some(serde_json::json!(claims).to_string())
}

#[mcp_runtime::main]
fn main(args: Args) -> Server {
    eprintln!("{args:?}");
    cli_tests::server().tool(claims)
}
