//! The binary, and a `hanbeon dev` for it to talk to.

use std::{path::Path, process::Stdio};

use hanbeon_client::{Client, Method};
use jiff::Timestamp;
use serde_json::{Value, json};
use tempfile::TempDir;
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

pub const DONE: i32 = 0;
pub const FAILED: i32 = 1;
pub const USAGE: i32 = 2;
pub const REFUSED: i32 = 3;
pub const PENDING: i32 = 4;
pub const UNAVAILABLE: i32 = 5;

/// It sees none of the developer's variables or files. `line` is split at spaces.
pub fn hanbeon(directory: &Path, line: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hanbeon"));
    command.args(line.split_whitespace()).current_dir(directory).env_clear();
    command.env("HOME", directory).env("USER", "jiwoo").env("AWS_EC2_METADATA_DISABLED", "true");
    command.stdin(Stdio::null()).kill_on_drop(true);
    command
}

pub struct Ran {
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub async fn expecting(exit: i32, command: &mut Command) -> Self {
        let output = command.output().await.unwrap();
        let [stdout, stderr] =
            [output.stdout, output.stderr].map(|it| String::from_utf8(it).unwrap());
        assert_eq!(output.status.code(), Some(exit), "{command:?}\n{stdout}\n{stderr}");
        Self { stdout, stderr }
    }

    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    /// On either stream, with any run of spaces taken as one.
    #[track_caller]
    pub fn says(&self, text: &str) -> &Self {
        let all = format!("{}\n{}", self.stdout, self.stderr);
        let words: Vec<_> = all.split_whitespace().collect();
        assert!(words.join(" ").contains(text), "{text:?} is not in:\n{all}");
        self
    }
}

/// Starts a server, and returns the URL in its first line.
pub async fn listening(command: &mut Command) -> (Child, String) {
    let mut child = command.stdout(Stdio::piped()).spawn().unwrap();
    let mut line = String::new();
    BufReader::new(child.stdout.as_mut().unwrap()).read_line(&mut line).await.unwrap();
    let url = line.strip_prefix("listening on ").unwrap_or_else(|| panic!("it said {line:?}"));
    (child, url.trim_end().to_owned())
}

pub struct Dev {
    pub url: String,
    pub child: Child,
    pub directory: TempDir,
    client: Client,
}

impl Dev {
    pub async fn start() -> Self {
        Self::start_with("--now 2026-11-15T10:00:00+09:00").await
    }

    pub async fn start_with(flags: &str) -> Self {
        let directory = TempDir::new().unwrap();
        let mut command =
            hanbeon(directory.path(), &format!("dev --port 0 --no-auto-sweep {flags}"));
        let (child, url) = listening(command.stderr(Stdio::null())).await;
        Self { client: Client::local(&url).unwrap(), url, child, directory }
    }

    pub fn command(&self, line: &str) -> Command {
        let mut command = hanbeon(self.directory.path(), line);
        command.env("HANBEON_URL", &self.url);
        command
    }

    pub async fn run(&self, exit: i32, line: &str) -> Ran {
        Ran::expecting(exit, &mut self.command(line)).await
    }

    pub async fn json(&self, exit: i32, line: &str) -> Value {
        self.run(exit, &format!("{line} --json")).await.json()
    }

    pub async fn call(&self, method: Method, path: &str, body: Value) -> Value {
        let body = Some(&body).filter(|body| !body.is_null());
        let answer = self.client.call(method, path, body).await;
        answer.unwrap_or_else(|error| panic!("{path}: {error}"))
    }

    pub async fn get(&self, path: &str) -> Value {
        self.call(Method::GET, path, Value::Null).await
    }

    pub async fn portone(&self, path: &str, body: Value) -> Value {
        self.call(Method::POST, &format!("/dev/portone/{path}"), body).await
    }

    pub async fn clear_faults(&self) {
        self.call(Method::DELETE, "/dev/portone/faults", Value::Null).await;
    }

    pub async fn sweep(&self) {
        self.call(Method::POST, "/dev/sweep", Value::Null).await;
    }

    pub async fn advance(&self, seconds: i64) {
        self.call(Method::POST, "/dev/clock", json!({"advanceSeconds": seconds})).await;
    }

    pub async fn advance_to(&self, target: &str) {
        let now = time(&self.get("/dev/clock").await["now"]);
        self.advance(target.parse::<Timestamp>().unwrap().as_second() - now.as_second()).await;
    }

    /// 10,000 won: item 2 of 3,000, and seven units of item rice.
    pub async fn sell(&self, key: &str) {
        self.portone("payments", json!({"paymentId": key, "amount": 10_000})).await;
        let rice =
            json!({"paymentItemId": "rice", "amount": 7_000, "quantity": 7, "name": "쌀 1kg"});
        let items = json!({"items": [{"paymentItemId": 2, "amount": 3_000}, rice]});
        self.call(Method::PUT, &format!("/v1/payments/{key}"), items).await;
    }

    /// 30,000 won: seller a's item 1 of 10,000 and 1,000 points, and seller b's item 2 of 20,000.
    pub async fn sell_cart(&self, key: &str) {
        let items = json!({"items": [
            {"paymentItemId": 1, "merchantId": "a", "amount": 10_000, "pointAmount": 1_000},
            {"paymentItemId": 2, "merchantId": "b", "amount": 20_000},
        ]});
        self.call(Method::PUT, &format!("/v1/payments/{key}"), items).await;
        self.portone("payments", json!({"paymentId": key, "amount": 30_000})).await;
        self.call(Method::POST, &format!("/v1/payments/{key}/sync"), json!({})).await;
    }

    pub async fn add_plan(&self) {
        let plan =
            json!({"name": "Basic", "amount": 9_900, "currency": "KRW", "interval": "MONTH"});
        self.call(Method::PUT, "/v1/plans/basic", plan).await;
    }

    pub async fn subscribe(&self, id: &str) {
        self.add_plan().await;
        self.portone("billing-keys", json!({"billingKey": format!("key-{id}")})).await;
        let customer = json!({"id": "c1", "name": "김민준", "email": "c@example.com", "phoneNumber": "01000000000"});
        let body =
            json!({"planId": "basic", "billingKey": format!("key-{id}"), "customer": customer});
        self.call(Method::PUT, &format!("/v1/subscriptions/{id}"), body).await;
    }

    /// By the simulator's books.
    pub async fn refunded(&self, key: &str) -> i64 {
        self.get(&format!("/dev/portone/payments/{key}")).await["refunded"].as_i64().unwrap()
    }
}

pub fn list(value: &Value) -> &[Value] {
    value.as_array().unwrap()
}

pub fn text(value: &Value) -> &str {
    value.as_str().unwrap()
}

pub fn time(value: &Value) -> Timestamp {
    text(value).parse().unwrap()
}
