fn main() {
    mcp_runtime::server!(crate::tools);
}
