use mcp_runtime::prelude::*;

#[tool]
fn amend(
    #[serde(deserialize_with = "double_option")] _note: Option<Option<String>>,
    #[serde(with = "base64")] _receipt: Vec<u8>,
) {
}

fn main() {}
