//! All that a function talks to, on loopback and in this process.

mod local_stack;
mod meter;
mod store;

use std::{
    cell::RefCell,
    net::SocketAddr,
    ops::Range,
    path::Path,
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
    time::Duration,
};

use anyhow::{Result, ensure};
use axum::{Json, Router, http::HeaderMap};
use hanbeon_lambda_stub::{Function, Launch, serve};
use jiff::{SignedDuration, Timestamp};
pub use local_stack::LocalStack;
pub use meter::{Meter, Units};
use portone_sim::{Checkout, Config, NewBillingKey, PortOne, Simulator};
use serde_json::{Value, json};
pub use store::Store;
use tokio::task::JoinSet;

use crate::programs::Programs;

pub const ITEM_PRICE: i64 = 3_000;
pub const ORDER_TOTAL: i64 = 10_000;
const TABLE: &str = "hanbeon";
const KEY: [&str; 2] = ["pk", "sk"];
const INDEXES: [(&str, [&str; 2]); 2] =
    [("due", ["dueGroup", "dueAt"]), ("list", ["listGroup", "listAt"])];
const STORE_URL: &str = "AWS_ENDPOINT_URL_DYNAMODB";
/// As in the template.
const SWEEPER_TIMEOUT: Duration = Duration::from_secs(55);
const STREAM_BATCH: usize = 100;
const WRITE_BATCH: usize = 25;

pub struct World<'a> {
    pub programs: &'a Programs,
    pub store: Store,
    pub portone: Simulator,
    /// How many seconds PortOne's clock is ahead of the system's.
    clock_offset: Arc<AtomicI64>,
    plain: Addresses,
    tls: Addresses,
    tasks: RefCell<JoinSet<()>>,
}

struct Addresses {
    store: SocketAddr,
    portone: SocketAddr,
    other_aws: SocketAddr,
}

impl<'a> World<'a> {
    pub async fn start(programs: &'a Programs) -> Result<Self> {
        let mut tasks = JoinSet::new();
        let store = Store::start(&mut tasks)?;
        store.create_table(TABLE, &KEY, &INDEXES).await?;
        let clock_offset = Arc::new(AtomicI64::new(0));
        let offset = clock_offset.clone();
        let clock = move || Timestamp::now() + SignedDuration::from_secs(offset.load(Relaxed));
        let portone = Simulator::new(PortOne::new(Config::default()), Arc::new(clock));
        let plain = Addresses {
            store: store.address,
            portone: serve(portone.api_router(), &mut tasks).await?,
            other_aws: serve(Router::new().fallback(other_aws), &mut tasks).await?,
        };
        let tls = Addresses {
            store: programs.authority.front(plain.store, &mut tasks)?,
            portone: programs.authority.front(plain.portone, &mut tasks)?,
            other_aws: programs.authority.front(plain.other_aws, &mut tasks)?,
        };
        Ok(Self { programs, store, portone, clock_offset, plain, tls, tasks: RefCell::new(tasks) })
    }

    /// PortOne's time.
    pub fn now(&self) -> Timestamp {
        Timestamp::now() + SignedDuration::from_secs(self.clock_offset.load(Relaxed))
    }

    /// It can go back only before PortOne's first call. The functions keep the system's time.
    pub fn move_clock(&self, seconds: i64) {
        self.clock_offset.fetch_add(seconds, Relaxed);
    }

    /// One of Hanbeon's.
    pub fn function(&self, name: &str) -> Launch {
        self.with_settings(self.programs.function(name))
    }

    /// Another build's `cancel`, on a table of its own, since its rows may differ.
    pub async fn cancel_of(&self, packages: &Path, table: &str) -> Result<Launch> {
        self.store.create_table(table, &KEY, &INDEXES).await?;
        Ok(self.with_settings(Programs::function_in(packages, "Cancel")).env("TABLE_NAME", table))
    }

    /// The daily limit is checked, and never reached.
    fn with_settings(&self, launch: Launch) -> Launch {
        self.connect(launch).envs([
            ("TABLE_NAME", TABLE),
            ("EVENT_BUS_NAME", "events"),
            ("ALERT_FROM", "hanbeon@example.com"),
            ("ALERT_TO", "admin@example.com"),
            ("DAILY_CANCEL_LIMIT", "1000000000"),
            // As in the template.
            ("MALLOC_TOP_PAD_", "1048576"),
        ])
    }

    /// Over plain HTTP, with the secrets in variables and one root certificate.
    pub fn connect(&self, launch: Launch) -> Launch {
        let Config { store_id, api_secret, webhook_secrets, .. } = Config::default();
        let roots = ["SSL_CERT_FILE", "AWS_CA_BUNDLE"];
        launch.envs(roots.map(|name| (name, self.programs.authority.own_root()))).envs([
            (STORE_URL, format!("http://{}", self.plain.store)),
            ("AWS_ENDPOINT_URL", format!("http://{}", self.plain.other_aws)),
            ("PORTONE_API_URL", format!("http://{}", self.plain.portone)),
            ("PORTONE_STORE_ID", store_id),
            ("PORTONE_API_SECRET", api_secret),
            ("PORTONE_WEBHOOK_SECRETS", webhook_secrets.join(",")),
        ])
    }

    pub fn store_behind_tls(&self, launch: Launch) -> Launch {
        let launch = launch.env("NODE_EXTRA_CA_CERTS", self.programs.authority.own_root());
        launch.env(STORE_URL, format!("https://{}", self.tls.store))
    }

    pub fn with_system_roots(&self, launch: Launch) -> Launch {
        launch.env("SSL_CERT_FILE", self.programs.authority.all_roots())
    }

    /// TLS to everything, the system's roots, and the secrets read from Secrets Manager.
    pub fn as_deployed(&self, launch: Launch) -> Launch {
        let launch =
            launch.without_env("PORTONE_API_SECRET").without_env("PORTONE_WEBHOOK_SECRETS");
        self.with_system_roots(self.store_behind_tls(launch)).envs([
            ("AWS_ENDPOINT_URL", format!("https://{}", self.tls.other_aws)),
            ("PORTONE_API_URL", format!("https://{}", self.tls.portone)),
            ("PORTONE_SECRET_ARN", "portone".to_owned()),
        ])
    }

    /// Serves `proxy`, and returns what sends a function's calls to the store there instead.
    pub async fn store_behind(&self, proxy: Router) -> Result<impl Fn(Launch) -> Launch + use<>> {
        let url = self.serve(proxy).await?;
        Ok(move |launch: Launch| launch.env(STORE_URL, &url))
    }

    /// The local stack, with a meter on its calls to the store.
    pub async fn metered_stack(&self) -> Result<(LocalStack<'_>, Arc<Meter>)> {
        let (meter, proxy) = Meter::new(self.store.clone());
        Ok((LocalStack::start(self, &self.serve(proxy).await?).await?, meter))
    }

    pub async fn stack(&self) -> Result<LocalStack<'_>> {
        LocalStack::start(self, &format!("http://{}", self.plain.store)).await
    }

    async fn serve(&self, router: Router) -> Result<String> {
        let mut tasks = self.tasks.take();
        let url = format!("http://{}", serve(router, &mut tasks).await?);
        self.tasks.replace(tasks);
        Ok(url)
    }

    /// Issues a card with the customer's id as its key, and returns the body of a sign-up to [`plan`].
    pub fn sign_up(&self, id: &str) -> Result<Value> {
        self.portone.with(|books| books.issue_billing_key(NewBillingKey::named(id)))?;
        let customer = json!({"id": id, "name": "Hana", "email": "hana@example.com", "phoneNumber": "01000000000"});
        Ok(json!({"planId": "pro", "billingKey": id, "customer": customer}))
    }

    pub fn pay(&self, count: usize) -> Result<Vec<String>> {
        self.portone.with(|books| {
            let first = books.payments().count();
            let orders: Vec<_> = (first..first + count).map(|n| format!("order-{n:010}")).collect();
            for order in &orders {
                books.pay(Checkout::new(order, ORDER_TOTAL))?;
            }
            Ok(orders)
        })
    }

    /// How many times the first item of each order has been refunded, on the simulator's books.
    pub fn refunds(&self, orders: &[String]) -> Vec<i64> {
        self.portone.read(|books| orders.iter().map(|id| books.refunded(id) / ITEM_PRICE).collect())
    }

    pub fn check_refunded_once(&self, orders: &[String]) -> Result<()> {
        let wrong = self.refunds(orders).into_iter().filter(|&count| count != 1).count();
        ensure!(wrong == 0, "{wrong} of {} orders were not refunded exactly once", orders.len());
        Ok(())
    }

    /// Each card has paid for its sign-up and that many renewals, and has one more booked.
    pub fn check_renewed(&self, cards: &[String], renewals: usize) -> Result<()> {
        self.portone.read(|books| {
            for card in cards {
                let on_card = books.payments().filter(|it| it.billing_key.as_ref() == Some(card));
                let paid = on_card.filter(|it| it.was_paid()).count();
                let booked = books.schedules_on(card).filter(|it| it.is_open()).count();
                ensure!(
                    (paid, booked) == (renewals + 1, 1),
                    "{card}: {paid} paid, {booked} booked"
                );
            }
            Ok(())
        })
    }

    /// Does the stream's part: hands the sweeper every message in the outbox.
    pub async fn drain_outbox(&self, sweeper: &Function) -> Result<()> {
        for batch in self.due("OUTBOX").await?.chunks(STREAM_BATCH) {
            let records: Vec<_> =
                batch.iter().map(|keys| json!({"dynamodb": {"Keys": keys}})).collect();
            let report = sweeper.invoke(&json!({"Records": records}), SWEEPER_TIMEOUT).await?;
            ensure!(report["delivered"] == batch.len(), "messages were left: {report}");
        }
        Ok(())
    }

    /// Far quicker than delivering it, for a measure that is about something else.
    pub async fn discard_outbox(&self) -> Result<()> {
        for batch in self.due("OUTBOX").await?.chunks(WRITE_BATCH) {
            let delete =
                |it: &Value| json!({"DeleteRequest": {"Key": {"pk": it["pk"], "sk": it["sk"]}}});
            let deletes: Value = batch.iter().map(delete).collect();
            self.store.call("BatchWriteItem", &json!({"RequestItems": {TABLE: deletes}})).await?;
        }
        Ok(())
    }

    /// Waits until every open refund is due, and returns how many there are.
    pub async fn wait_until_due(&self) -> Result<usize> {
        let open = self.due("MONEY").await?;
        let times = open.iter().filter_map(|keys| keys["dueAt"]["S"].as_str()?.split('#').next());
        if let Some(last) = times.max() {
            let wait = last.parse::<Timestamp>()?.duration_since(Timestamp::now());
            tokio::time::sleep(
                wait.try_into().unwrap_or(Duration::ZERO) + Duration::from_millis(2),
            )
            .await;
        }
        Ok(open.len())
    }

    async fn due(&self, lane: &str) -> Result<Vec<Value>> {
        let mut entries = self.store.scan(TABLE, "due").await?;
        entries
            .retain(|keys| keys["dueGroup"]["S"].as_str().is_some_and(|it| it.starts_with(lane)));
        Ok(entries)
    }
}

/// The body of `PUT /v1/plans/pro`.
pub fn plan() -> Value {
    json!({"name": "Pro", "amount": 9_900, "interval": "MONTH"})
}

pub fn customers(numbers: Range<usize>) -> Vec<String> {
    numbers.map(|number| format!("customer{number}")).collect()
}

fn http_client() -> Result<reqwest::Client> {
    Ok(reqwest::Client::builder().no_proxy().tls_certs_only([]).build()?)
}

/// One scheduled run. Returns its report.
pub async fn sweep(sweeper: &Function) -> Result<Value> {
    sweep_on(sweeper, &json!({"detail-type": "Scheduled Event"})).await
}

pub async fn sweep_on(sweeper: &Function, event: &Value) -> Result<Value> {
    let report = sweeper.invoke(event, SWEEPER_TIMEOUT).await?;
    ensure!(report["errors"] == 0, "a sweep failed:\n{}", sweeper.output());
    Ok(report)
}

/// Secrets Manager, EventBridge and SES.
async fn other_aws(headers: HeaderMap, _body: String) -> Json<Value> {
    Json(match headers.get("x-amz-target").map(|target| target.as_bytes()) {
        Some(b"secretsmanager.GetSecretValue") => {
            let Config { api_secret, webhook_secrets, .. } = Config::default();
            let secret = json!({"apiSecret": api_secret, "webhookSecrets": webhook_secrets});
            json!({"SecretString": secret.to_string()})
        }
        Some(b"AWSEvents.PutEvents") => {
            json!({"FailedEntryCount": 0, "Entries": [{"EventId": "1"}]})
        }
        _ => json!({"MessageId": "1"}),
    })
}
