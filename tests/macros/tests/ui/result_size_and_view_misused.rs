use mcp_runtime::tool;

#[tool(result_size = "plenty")]
fn unreadable() {}

#[tool(result_size = "100B")]
fn tiny() {}

#[tool(toolset = "a,b")]
fn two_toolsets() {}

#[tool(view = "page.html")]
fn path_for_a_page() {}

#[tool(view_connect = "https://example.com")]
fn policy_without_a_page() {}

fn main() {}
