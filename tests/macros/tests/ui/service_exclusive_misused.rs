use mcp_runtime::prelude::*;

struct Ledger;

#[service(exclusive)]
impl Ledger {
    #[tool]
    fn balance(self: std::sync::Arc<Self>) {}
}

#[service(extend)]
impl Ledger {
    #[tool]
    fn total(&self) {}
}

fn main() {}
