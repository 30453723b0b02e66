//! `hanbeon dev` on the world's table and PortOne. It has the console, and a clock that can be
//! moved. It need not be optimised, so nothing is timed on it.

use std::process::Stdio;

use anyhow::{Context, Result, bail, ensure};
use futures::{StreamExt, TryStreamExt, stream};
use jiff::Timestamp;
use reqwest::Method;
use serde_json::{Value, json};
use tokio::{
    io::{AsyncBufReadExt, BufReader},
    process::{Child, Command},
};

use super::{TABLE, World, http_client, plan};

const SIGN_UPS_AT_ONCE: usize = 4;
const MOST_SWEEPS: usize = 20;

/// Dropping it ends the process.
pub struct LocalStack<'a> {
    world: &'a World<'a>,
    url: String,
    client: reqwest::Client,
    _process: Child,
}

impl<'a> LocalStack<'a> {
    pub async fn start(world: &'a World<'a>, store_url: &str) -> Result<Self> {
        let mut process = Command::new(&world.programs.command_line)
            .args(["dev", "--port", "0", "--no-auto-sweep", "--dynamodb-url", store_url])
            .args(["--now", &format!("{:.3}", world.now())])
            .env_clear()
            .env("TABLE_NAME", TABLE)
            .env("PORTONE_API_URL", format!("http://{}", world.plain.portone))
            .env("LOG_LEVEL", "ERROR")
            .stdout(Stdio::piped())
            .kill_on_drop(true)
            .spawn()?;
        let output = BufReader::new(process.stdout.take().expect("its output is piped"));
        let line = output.lines().next_line().await?.unwrap_or_default();
        let url = line.strip_prefix("listening on ").context("the local stack did not start")?;
        Ok(Self { world, url: url.to_owned(), client: http_client()?, _process: process })
    }

    pub async fn text(&self, method: Method, path: &str, body: Option<Value>) -> Result<String> {
        let mut request = self.client.request(method, format!("{}{path}", self.url));
        if let Some(body) = body {
            request = request.json(&body);
        }
        let reply = request.send().await?;
        let (status, text) = (reply.status(), reply.text().await?);
        ensure!(status.is_success(), "{path} answered {status}: {text}");
        Ok(text)
    }

    pub async fn get(&self, path: &str) -> Result<Value> {
        Ok(serde_json::from_str(&self.text(Method::GET, path, None).await?)?)
    }

    pub async fn post(&self, path: &str, body: Value) -> Result<Value> {
        Ok(serde_json::from_str(&self.text(Method::POST, path, Some(body)).await?)?)
    }

    /// Moves this clock and PortOne's.
    pub async fn jump_to(&self, time: Timestamp) -> Result<()> {
        let seconds = time.duration_since(self.world.now()).as_secs();
        self.world.move_clock(seconds);
        self.post("/dev/clock", json!({"advanceSeconds": seconds})).await.map(drop)
    }

    /// Sweeps until nothing is left for the next. Returns how many subscriptions were audited.
    pub async fn sweep(&self) -> Result<u64> {
        let mut audited = 0;
        for _ in 0..MOST_SWEEPS {
            let report = self.post("/dev/sweep", json!({})).await?;
            ensure!(report["errors"] == 0, "a sweep failed: {report}");
            audited += report["audited"].as_u64().unwrap_or_default();
            if report["cutShort"] == false {
                return Ok(audited);
            }
        }
        bail!("{MOST_SWEEPS} sweeps in a row were cut short")
    }

    /// On a monthly plan. Each one's card has its id as the key.
    pub async fn subscribe(&self, ids: &[String]) -> Result<()> {
        self.text(Method::PUT, "/v1/plans/pro", Some(plan())).await?;
        let sign_ups = stream::iter(ids).map(async |id| {
            let path = format!("/v1/subscriptions/{id}");
            self.text(Method::PUT, &path, Some(self.world.sign_up(id)?)).await.map(drop)
        });
        sign_ups.buffer_unordered(SIGN_UPS_AT_ONCE).try_collect().await
    }
}
