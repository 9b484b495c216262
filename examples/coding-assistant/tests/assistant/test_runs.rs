use std::process::{Command, Stdio};
use std::time::Duration;

use coding_assistant::TestReport;
use mcp_runtime::testing::TestClient;
use test_support::eventually_async;

use crate::Scratch;

const AMPLE: Duration = Duration::from_secs(60);
/// Starts a grandchild that would outlive the test, and writes down its process id.
const START_A_SLEEPER: &str = "sleep 300 & echo $! > pid.new; mv pid.new pid; echo started";

async fn run_tests(client: &TestClient) -> TestReport {
    client.call("run_tests", ()).await.unwrap()
}

async fn assert_the_sleeper_dies(scratch: &Scratch) {
    let pid = scratch.get("pid");
    eventually_async("the sleeper is dead", async || {
        let state = Command::new("ps")
            .args(["-o", "stat=", "-p", pid.trim()])
            .output()
            .unwrap()
            .stdout;
        // Nothing may be there to reap it, in a container.
        matches!(state.trim_ascii().first(), None | Some(b'Z'))
    })
    .await;
}

#[tokio::test]
async fn the_report_has_the_status_and_both_streams_in_order() {
    let scratch = Scratch::with(&[("here.txt", "one\n")]);
    let client =
        scratch.client_testing_with("cat here.txt -; echo two >&2; echo three; exit 3", AMPLE);
    let report = run_tests(&client).await;
    assert_eq!(
        (report.passed, report.exit_code, report.timed_out),
        (false, Some(3), false)
    );
    assert_eq!(report.output, "one\ntwo\nthree\n");
    let last = client.take_progress().pop().unwrap();
    assert_eq!((last.done, last.message.as_deref()), (3.0, Some("three")));
}

#[tokio::test]
async fn a_flood_of_output_keeps_its_start_and_its_end() {
    let scratch = Scratch::with(&[]);
    let report = run_tests(&scratch.client_testing_with("seq 200000", AMPLE)).await;
    assert!(report.passed && report.output.len() < 40_000);
    assert!(
        report.output.starts_with("1\n2\n")
            && report.output.contains("bytes left out")
            && report.output.ends_with("\n200000\n")
    );
}

#[tokio::test]
async fn the_time_limit_stops_the_tests() {
    let scratch = Scratch::with(&[]);
    let report =
        run_tests(&scratch.client_testing_with("sleep 300", Duration::from_millis(200))).await;
    assert_eq!(
        (report.passed, report.exit_code, report.timed_out),
        (false, None, true)
    );
}

#[tokio::test]
async fn cancelling_kills_the_whole_process_group() {
    let scratch = Scratch::with(&[]);
    let client = scratch.client_testing_with(&format!("{START_A_SLEEPER}; wait"), AMPLE);
    tokio::select! {
        report = run_tests(&client) => panic!("the tests ended by themselves: {report:?}"),
        () = eventually_async("the sleeper has started", async || scratch.path("pid").exists()) => {}
    }
    assert_the_sleeper_dies(&scratch).await;
}

#[tokio::test]
async fn a_process_that_the_tests_leave_behind_is_killed() {
    let scratch = Scratch::with(&[]);
    let report = run_tests(&scratch.client_testing_with(START_A_SLEEPER, AMPLE)).await;
    assert_eq!((report.passed, &*report.output), (true, "started\n"));
    assert_the_sleeper_dies(&scratch).await;
}

#[tokio::test]
async fn the_tests_do_not_outlive_a_killed_server() {
    let scratch = Scratch::with(&[]);
    let mut server = Command::new(env!("CARGO_BIN_EXE_coding-assistant"))
        .args([
            "--test-command",
            &format!("{START_A_SLEEPER}; wait"),
            "call",
            "run_tests",
        ])
        .current_dir(scratch.path(""))
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    eventually_async("the sleeper has started", async || {
        scratch.path("pid").exists()
    })
    .await;
    server.kill().and_then(|()| server.wait()).unwrap();
    assert_the_sleeper_dies(&scratch).await;
}

#[tokio::test]
async fn runs_take_turns() {
    let scratch = Scratch::with(&[]);
    let client = scratch.client_testing_with("mkdir running && sleep 0.2 && rmdir running", AMPLE);
    let (first, second) = tokio::join!(run_tests(&client), run_tests(&client));
    assert!(first.passed && second.passed);
}
