use mcp_runtime::prelude::*;

#[derive(serde::Deserialize, schemars::JsonSchema)]
struct Args {
    sku: String,
}

#[tool]
fn level(Parameters(args): Parameters<Args>) -> String {
    args.sku
}

mod imported {
    struct Parameters<T>(T);

    #[mcp_runtime::tool]
    fn level(args: Parameters<super::Args>) -> String {
        args.0.sku
    }
}

fn main() {}
