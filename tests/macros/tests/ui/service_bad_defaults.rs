use mcp_runtime::prelude::*;

struct Ledger;

#[service(read_only, destructive, scope = 1, timeout = "soon")]
impl Ledger {
    #[tool]
    fn balance(&self) {}
}

fn main() {}
