//! The embedded DynamoDB behind a proxy, which the real SDK talks to.

mod fault;
mod proxy;

use std::{io::read_to_string, sync::Arc};

use base64::{Engine, prelude::BASE64_STANDARD};
pub use fault::{TableFault, Trouble};
use flate2::read::GzDecoder;
use hanbeon_local::Servers;
use proxy::Proxy;
use serde_json::{Value, json};

/// The local stack's default table name.
const NAME: &str = "hanbeon";
const ROWS_A_BATCH: usize = 25;

/// One request that reached the proxy.
#[derive(Debug, Clone)]
pub struct Call {
    /// Such as `Query` or `TransactWriteItems`.
    pub operation: String,
    pub index: Option<String>,
    pub body: String,
    /// It is a write, and DynamoDB applied it.
    pub wrote: bool,
    pub trouble: Option<Trouble>,
}

impl Call {
    pub fn is_write(&self) -> bool {
        ["Put", "Update", "Delete", "Write"].iter().any(|verb| self.operation.contains(verb))
    }
}

/// An item in DynamoDB's own JSON, such as `{"pk": {"S": "PAYMENT#p1"}}`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Row(pub Value);

impl Row {
    /// Empty if there is no such attribute.
    pub fn text(&self, attribute: &str) -> &str {
        self.0[attribute]["S"].as_str().unwrap_or_default()
    }

    /// With its body as text, as an operator would unpack it.
    fn unzipped(mut self) -> Self {
        if let Some(zipped) = self.0["body"]["B"].as_str() {
            let zipped = BASE64_STANDARD.decode(zipped).unwrap();
            self.0["body"] = json!({ "S": read_to_string(GzDecoder::new(&zipped[..])).unwrap() });
        }
        self
    }
}

pub struct Table {
    /// The proxy's address, to which a function's real binary is pointed.
    pub url: String,
    proxy: Arc<Proxy>,
    _servers: Servers,
}

impl Table {
    pub(crate) async fn start() -> Self {
        let mut servers = Servers::default();
        let proxy = Arc::new(Proxy::new(servers.dynamodb(None).await.unwrap()));
        let url = servers.serve(proxy.clone().router()).await.unwrap();
        Self { url, proxy, _servers: servers }
    }

    /// The calls since they were last taken.
    pub fn take_calls(&self) -> Vec<Call> {
        std::mem::take(&mut self.proxy.state().calls)
    }

    pub fn inject(&self, fault: TableFault) {
        self.proxy.state().faults.push(fault);
    }

    /// Also lets frozen indexes catch up.
    pub fn clear_faults(&self) {
        let mut state = self.proxy.state();
        state.faults.clear();
        state.frozen_rows = None;
    }

    /// How many calls have met a fault, so that a test can show that its fault fired.
    pub fn faults_fired(&self) -> usize {
        self.proxy.state().faults_fired
    }

    pub async fn wait_until_held(&self, calls: usize) {
        self.proxy.held.subscribe().wait_for(|held| *held >= calls).await.unwrap();
    }

    /// Returns once the held calls have landed.
    pub async fn release(&self) {
        self.proxy.release.notify_waiters();
        self.proxy.held.subscribe().wait_for(|held| *held == 0).await.unwrap();
    }

    /// From now on, both indexes show the table as it is now.
    pub async fn freeze_indexes(&self) {
        let rows = self.scan().await;
        self.proxy.state().frozen_rows = Some(rows);
    }

    /// Every row, with its body as text.
    pub async fn scan(&self) -> Vec<Row> {
        self.scan_as_stored().await.into_iter().map(Row::unzipped).collect()
    }

    /// The read meets no fault, and is not recorded as a call.
    pub async fn scan_as_stored(&self) -> Vec<Row> {
        let (mut rows, mut request) = (Vec::new(), json!({ "TableName": NAME }));
        loop {
            let page = self.proxy.ask("Scan", &request).await;
            rows.extend(page["Items"].as_array().unwrap().iter().cloned().map(Row));
            let Some(last) = page.get("LastEvaluatedKey") else { return rows };
            request["ExclusiveStartKey"] = last.clone();
        }
    }

    /// The rows whose partition key starts with `prefix`, such as `OUTBOX#`.
    pub async fn rows(&self, prefix: &str) -> Vec<Row> {
        self.scan().await.into_iter().filter(|row| row.text("pk").starts_with(prefix)).collect()
    }

    /// Writes rows over whatever is there. It meets no fault, and is not recorded as a call.
    pub async fn put_rows(&self, rows: &[Row]) {
        for batch in rows.chunks(ROWS_A_BATCH) {
            let puts: Vec<_> =
                batch.iter().map(|row| json!({ "PutRequest": { "Item": row.0 } })).collect();
            self.proxy.ask("BatchWriteItem", &json!({ "RequestItems": { NAME: puts } })).await;
        }
    }
}
