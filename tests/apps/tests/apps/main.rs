//! Views in Chromium, under the official host bridge.

use std::process::Command;

#[test]
#[ignore = "needs Node and Chromium; run tests/external"]
fn views_work_in_a_browser() {
    test_support::succeed(
        Command::new("node")
            .arg("page.js")
            .current_dir(concat!(env!("CARGO_MANIFEST_DIR"), "/browser")),
    );
}
