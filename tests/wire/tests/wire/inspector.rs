//! The official Inspector's command line, against the stock and conformance servers.

use std::path::Path;
use std::process::Command;

use test_support::succeed;

use crate::harness::assert_has;

fn inspect(server: &str, arguments: &[&str]) -> String {
    let home = tempfile::tempdir().unwrap();
    let inspector =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("inspector/node_modules/.bin/mcp-inspector");
    let server = Path::new(env!("CARGO_BIN_EXE_wire-server")).with_file_name(server);
    succeed(
        Command::new(inspector)
            .env("HOME", home.path())
            .arg("--cli")
            .arg(server)
            .args(arguments),
    )
}

#[test]
#[ignore = "needs Node 22; run tests/external"]
fn the_stock_server_passes_strict_mode() {
    for era in ["legacy", "modern"] {
        assert_has(
            &inspect(
                "stock-server",
                &["--method", "tools/list", "--strict", "--protocol-era", era],
            ),
            &["get_stock_level"],
        );
    }
    assert_has(
        &inspect(
            "stock-server",
            &[
                "--method",
                "tools/call",
                "--tool-name",
                "get_stock_level",
                "--tool-arg",
                "sku=ART-001",
            ],
        ),
        &["165"],
    );
}

#[test]
#[ignore = "needs Node 22; run tests/external"]
fn skills_are_verified() {
    for (server, skill) in [
        ("stock-server", "receive-goods"),
        ("conformance-server", "write-report"),
    ] {
        let report = inspect(
            server,
            &[
                "--method",
                "skills/list",
                "--verify",
                "--require-digests",
                "--protocol-era",
                "modern",
            ],
        );
        assert_has(&report, &[skill]);
    }
}
