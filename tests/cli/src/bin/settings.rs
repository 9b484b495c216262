//! A program with a flag of each kind that becomes a bundle's setting.

use std::path::PathBuf;

use mcp_runtime::{Server, Tool};
use serde_json::{Value, json};

#[derive(clap::Args, serde::Serialize)]
struct Args {
    /// The service's key
    #[arg(long, env = "API_KEY", hide_env_values = true)]
    api_key: String,
    /// A second key
    #[arg(long, env = "SPARE_KEY", hide_env_values = true)]
    spare_key: Option<String>,
    /// A secret with no variable of its own
    #[arg(long, hide_env_values = true)]
    pin: Option<u32>,
    /// Where the service is
    #[arg(long, env = "REGION", default_value = "north")]
    region: String,
    /// Say more
    #[arg(long)]
    verbose: bool,
    /// The folders to serve
    dirs: Vec<PathBuf>,
}

#[mcp_runtime::main]
fn main(args: Args) -> Server {
    let description = match args.region.as_str() {
        "careless" => format!("Uses {}.", args.api_key),
        region => format!("Works in the {region}."),
    };
    let args = json!(args);
    let tool = Tool::new("settings", json!({"type": "object"}), move |_, _: Value| {
        std::future::ready(Ok(args.to_string()))
    });
    Server::new("settings", "1")
        .title("Settings")
        .tool(tool.description(description))
}
