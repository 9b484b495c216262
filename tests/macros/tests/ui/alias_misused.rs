use mcp_runtime::prelude::*;

#[tool(alias = "edit", alias = "edit", alias = "not valid", alias = 1)]
fn amend(#[param(alias = "note")] _id: u8, _note: u8) {}

#[resource("note://{id}")]
fn note(#[param(alias = "key")] id: u8) -> u8 {
    id
}

struct Ledger;

#[service]
impl Ledger {
    #[tool(alias = "total")]
    fn balance(&self) {}

    #[tool]
    fn total(&self) {}
}

fn main() {}
