use std::process::Stdio;

use hanbeon_client::{Endpoint, Method};
use tempfile::TempDir;
use tokio::io::AsyncReadExt;

use crate::stack::*;

pub async fn page(url: &str) -> String {
    let request = Endpoint::new(url).unwrap().request(Method::GET, &[]).unwrap();
    let response = Endpoint::send(request, None).await.unwrap();
    response.error_for_status().unwrap().text().await.unwrap()
}

#[tokio::test]
async fn the_demo_passes_even_when_its_reader_has_left() {
    let directory = TempDir::new().unwrap();
    let (_, closed) = std::io::pipe().unwrap();
    let status = hanbeon(directory.path(), "demo").stdout(closed).status().await.unwrap();
    assert!(status.success());
}

#[tokio::test]
async fn dev_prints_one_line_and_logs_json() {
    let directory = TempDir::new().unwrap();
    let mut command = hanbeon(directory.path(), "dev --port 0");
    let (mut child, url) =
        listening(command.env("HANBEON_STACK", "prod").stderr(Stdio::piped())).await;
    assert!(url.strip_prefix("http://127.0.0.1:").unwrap().parse::<u16>().is_ok());
    assert!(page(&format!("{url}/console/incidents")).await.contains("<html"));

    let port = url.rsplit(':').next().unwrap();
    let taken = &mut hanbeon(directory.path(), &format!("dev --port {port}"));
    Ran::expecting(FAILED, taken).await.says("cannot listen on port");

    child.kill().await.unwrap();
    let (mut stdout, mut stderr) = (String::new(), String::new());
    child.stdout.unwrap().read_to_string(&mut stdout).await.unwrap();
    child.stderr.unwrap().read_to_string(&mut stderr).await.unwrap();
    assert_eq!(stdout, "");
    assert!(stderr.lines().all(|line| serde_json::from_str::<serde_json::Value>(line).is_ok()));
}

#[tokio::test]
async fn data_survives_a_kill() {
    let data = TempDir::new().unwrap();
    let flags = format!("--data {}", data.path().display());
    let refund = "refund p1 --amount 1000 --key claim-1 --reason late --yes";
    let mut first = Dev::start_with(&flags).await;
    first.sell("p1").await;
    first.run(DONE, refund).await;
    first.child.kill().await.unwrap();

    let second = Dev::start_with(&flags).await;
    second.run(DONE, refund).await.says("made earlier");
    assert_eq!(second.json(DONE, "payment p1").await["cancelledAmount"], 1_000);
    assert_eq!(second.refunded("p1").await, 1_000);
}

#[tokio::test]
async fn two_stacks_can_share_a_table() {
    let first = Dev::start().await;
    first.sell("p1").await;
    let url = first.get("/dev/info").await["dynamodbUrl"].clone();
    let second = Dev::start_with(&format!("--dynamodb-url {}", text(&url))).await;
    assert_eq!(second.json(DONE, "payment p1").await["totalAmount"], 10_000);
}

#[tokio::test]
async fn the_console_can_be_served_apart_from_its_stack() {
    let dev = Dev::start().await;
    dev.sell("order-77").await;
    let (_console, url) = listening(&mut dev.command("console --port 0")).await;
    assert!(page(&format!("{url}/payments")).await.contains("order-77"));
}

#[tokio::test]
async fn a_stack_that_is_gone_is_unavailable() {
    let mut dev = Dev::start().await;
    dev.child.kill().await.unwrap();
    dev.run(UNAVAILABLE, "work").await.says("cannot be reached").says("hanbeon dev");
    assert_eq!(dev.json(UNAVAILABLE, "work").await["code"], "UNAVAILABLE");
}

#[tokio::test]
async fn a_closed_pipe_changes_no_exit_code() {
    let dev = Dev::start().await;
    dev.sell("p1").await;
    for (exit, line) in [(DONE, "payment p1"), (DONE, "payments --json"), (REFUSED, "payment p2")] {
        let (_, closed) = std::io::pipe().unwrap();
        let mut command = dev.command(line);
        let status = command.stdout(closed.try_clone().unwrap()).stderr(closed).status().await;
        assert_eq!(status.unwrap().code(), Some(exit));
    }
}
