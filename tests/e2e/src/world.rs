//! The stack, its clock and its HTTP verbs.

use axum::Router;
use hanbeon_adapters::{Adapters, LocalEndpoints};
use hanbeon_contract::responses::SweepReport;
use hanbeon_local::{Options, Stack, http_client};
use jiff::Timestamp;
use portone_sim::{Config, Simulator};
use reqwest::{Method, RequestBuilder};
use serde_json::Value;

use crate::{Logs, Reply, Table};

/// 10:00 on a Monday in Seoul.
pub const START: &str = "2028-01-10T01:00:00Z";
const MOST_SWEEPS: usize = 20;

pub struct World {
    pub stack: Stack,
    pub portone: Simulator,
    pub table: Table,
    pub logs: Logs,
    http: reqwest::Client,
}

impl World {
    pub async fn start() -> Self {
        Self::with(&[]).await
    }

    pub async fn with(settings: &[(&str, &str)]) -> Self {
        Self::at(START, settings).await
    }

    /// The clock starts at `time`, and runs on at normal speed.
    pub async fn at(time: &str, settings: &[(&str, &str)]) -> Self {
        let (logs, table) = (Logs::capture(), Table::start().await);
        let settings = settings.iter().map(|&(name, value)| (name.to_owned(), value.to_owned()));
        let options = Options {
            dynamodb_url: Some(table.url.clone()),
            now: Some(time.parse().unwrap()),
            settings: Some(settings.collect()),
            ..Options::manual()
        };
        let stack = Stack::start(options, |_| Router::new()).await.unwrap();
        let portone = stack.simulator.clone().expect("the simulator is on");
        table.take_calls();
        Self { stack, portone, table, logs, http: http_client() }
    }

    /// The adapters of one more process on the same table, PortOne and clock, for a test that
    /// builds an engine of its own.
    pub async fn another_process(&self) -> Adapters {
        self.another_process_with(&[]).await
    }

    pub async fn another_process_with(&self, settings: &[(&str, &str)]) -> Adapters {
        let Config { store_id, api_secret, .. } = Config::default();
        let setting = |name: &str| match name {
            "TABLE_NAME" | "EVENT_BUS_NAME" => Some(self.stack.table_name.clone()),
            "PORTONE_API_URL" => Some(self.stack.portone_url.clone()),
            "PORTONE_STORE_ID" => Some(store_id.clone()),
            "PORTONE_API_SECRET" => Some(api_secret.clone()),
            "ALERT_FROM" => Some("hanbeon@example.com".to_owned()),
            "ALERT_TO" => Some("admin@example.com".to_owned()),
            _ => settings.iter().find(|it| it.0 == name).map(|it| it.1.to_owned()),
        };
        let endpoints = LocalEndpoints { dynamodb: &self.table.url, sink: &self.stack.sink_url };
        Adapters::local(&setting, endpoints, self.stack.clock.clone()).await.unwrap()
    }

    /// For a request that needs its own headers, query or raw body. [`Reply::to`] sends it.
    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}{path}", self.stack.url))
    }

    pub async fn get(&self, path: &str) -> Reply {
        Reply::to(self.request(Method::GET, path)).await
    }

    pub async fn put(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::PUT, path).json(&body)).await
    }

    pub async fn post(&self, path: &str, body: Value) -> Reply {
        Reply::to(self.request(Method::POST, path).json(&body)).await
    }

    /// The items of every page of a list.
    pub async fn list(&self, path: &str) -> Vec<Value> {
        let (mut items, mut query) = (Vec::new(), Vec::new());
        loop {
            let page = Reply::to(self.request(Method::GET, path).query(&query)).await.is(200);
            items.extend_from_slice(page["items"].as_array().expect("a list has items"));
            let Some(cursor) = page["nextCursor"].as_str() else { return items };
            query = vec![("cursor", cursor.to_owned())];
        }
    }

    pub fn now(&self) -> Timestamp {
        self.stack.engine.now()
    }

    /// Moves the clock by a duration such as `90s` or `4h 10m`.
    pub fn advance(&self, by: &str) {
        self.stack.clock.advance(by.parse().unwrap()).unwrap();
    }

    pub fn advance_to(&self, time: Timestamp) {
        self.stack.clock.advance(time.duration_since(self.now())).unwrap();
    }

    /// Sweeps again for as long as a slow machine cuts the sweep short, and adds up the counts.
    pub async fn sweep(&self) -> SweepReport {
        let mut total = SweepReport::default();
        for _ in 0..MOST_SWEEPS {
            let report = self.stack.sweep().await;
            total.advanced += report.advanced;
            total.reconciled += report.reconciled;
            total.audited += report.audited;
            total.delivered += report.delivered;
            total.alerted += report.alerted;
            total.errors += report.errors;
            total.oldest_due_seconds = total.oldest_due_seconds.max(report.oldest_due_seconds);
            if !report.cut_short {
                return total;
            }
        }
        panic!("{MOST_SWEEPS} sweeps in a row were cut short");
    }

    pub async fn sweep_after(&self, time: &str) -> SweepReport {
        self.advance(time);
        self.sweep().await
    }
}
