fn main() -> ::std::process::ExitCode {
    use ::mcp_runtime::__private as __mcp;
    async fn main(args: Args) -> anyhow::Result<Server> {
        Ok(Server::new("stock", "1.0.0").service(Stock::open(args.db).await?))
    }
    __mcp::main::<
        Args,
        _,
    >(
        [
            ::core::option_env!("CARGO_PKG_NAME"),
            ::core::option_env!("CARGO_PKG_VERSION"),
            ::core::option_env!("CARGO_PKG_DESCRIPTION"),
            ::core::option_env!("CARGO_PKG_AUTHORS"),
            ::core::option_env!("CARGO_PKG_LICENSE"),
            ::core::option_env!("CARGO_PKG_REPOSITORY"),
            ::core::option_env!("CARGO_PKG_HOMEPAGE"),
        ],
        |args| async move {
            let __output = main(args).await;
            __mcp::IntoServer::into_server(__output)
        },
    )
}
