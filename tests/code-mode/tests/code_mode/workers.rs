//! The worker processes, as the kernel sees them.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use serde_json::json;
use test_support::{Client, SESSIONS, eventually};

use crate::BINARY;

fn read(process: &Path, name: &str) -> String {
    fs::read_to_string(process.join(name)).unwrap_or_default()
}

/// Waits until the server has just `count` children, all of them under seccomp.
fn confined_children(server: &mut Client, count: usize) -> Vec<PathBuf> {
    let parent = format!("\nPPid:\t{}\n", server.server.child.id());
    eventually("the workers", || {
        // Listing starts standby workers.
        server.request("tools/list", json!({}));
        let processes = fs::read_dir("/proc")
            .unwrap()
            .flatten()
            .map(|entry| entry.path());
        let children: Vec<_> = processes
            .filter(|process| read(process, "status").contains(&parent))
            .collect();
        let is_confined = |child: &PathBuf| {
            let no_files = |line: &str| {
                line.split_whitespace()
                    .eq(["Max", "open", "files", "0", "0", "files"])
            };
            read(child, "status").contains("Seccomp:\t2")
                && read(child, "limits").lines().any(no_files)
        };
        (children.len() == count && children.iter().all(is_confined)).then_some(children)
    })
}

#[test]
fn workers_are_confined_reaped_and_do_not_outlive_a_killed_server() {
    let settings = [
        ("MCP_CODE_MODE_STANDBY_WORKERS", "1"),
        ("MCP_CODE_MODE_COMPUTE_TIME", "2m"),
        ("SERVER_SECRET", "1"),
    ];
    let mut server = Client::on_stdio(Command::new(BINARY).envs(settings), SESSIONS);
    let first = confined_children(&mut server, 1);
    assert_eq!(
        server.call("run_code", json!({"code": "return 1"}))["result"]["content"][0]["text"],
        "1"
    );
    eventually("the used worker to go", || {
        (!first[0].exists()).then_some(())
    });

    server.begin_call("run_code", json!({"code": "while (true);"}));
    let workers = confined_children(&mut server, 2);
    for worker in &workers {
        let environment = read(worker, "environ");
        assert!(
            environment.contains("TZ=") && !environment.contains("SERVER_SECRET"),
            "{environment}"
        );
    }

    drop(server);
    let is_gone = |status: String| status.is_empty() || status.contains("State:\tZ");
    eventually("the workers to end", || {
        workers
            .iter()
            .all(|worker| is_gone(read(worker, "status")))
            .then_some(())
    });
}
