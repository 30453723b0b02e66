//! A [`World`], and the real binaries on its table and its PortOne. The world sets a test up and
//! has a clock that can be moved; the binaries have the system's.

use std::{env, ops::Deref, time::Duration};

use hanbeon_e2e::{Reply, Row, World};
use hanbeon_lambda_stub::{Function, HttpEvent, HttpReply, Launch};
use hanbeon_local::Servers;
use jiff::Timestamp;
use portone_sim::{Config, NewBillingKey, PortOne};
use serde_json::{Value, json};

use crate::aws::{Aws, BUS, SECRET_ARN, SENDER, TABLE};

/// As in the template.
pub const SWEEP_TIMEOUT: Duration = Duration::from_secs(55);
const TRIES: usize = 5;

pub struct Rig {
    world: World,
    pub aws: Aws,
    aws_url: String,
    _servers: Servers,
}

impl Deref for Rig {
    type Target = World;

    fn deref(&self) -> &World {
        &self.world
    }
}

impl Rig {
    pub async fn new() -> Self {
        Self::at(&Timestamp::now().to_string()).await
    }

    pub async fn at(time: &str) -> Self {
        let (world, mut servers) = (World::at(time, &[]).await, Servers::default());
        let aws = Aws::new(world.table.url.clone(), world.stack.sink_url.clone());
        let Config { api_secret, webhook_secrets, .. } = Config::default();
        aws.account().secret = json!({"apiSecret": api_secret, "webhookSecrets": webhook_secrets});
        let aws_url = servers.serve(aws.router()).await.unwrap();
        Self { world, aws, aws_url, _servers: servers }
    }

    /// A new table with these rows, at the time of PortOne's books.
    pub async fn restored(rows: &[Row], books: PortOne) -> Self {
        let rig = Self::at(&books.now().to_string()).await;
        rig.portone.with(|portone| *portone = books);
        rig.table.put_rows(rows).await;
        rig
    }

    /// With the variables that the template sets. Its access key is its name.
    pub async fn start(&self, function: &str) -> Function {
        self.start_with(function, &[]).await
    }

    pub async fn start_with(&self, function: &str, settings: &[(&str, &str)]) -> Function {
        let test = env::current_exe().unwrap();
        let binary = test.ancestors().nth(2).unwrap().join(format!("hanbeon-{function}"));
        assert!(binary.exists(), "{} is missing: run `cargo build --workspace`", binary.display());
        let launch = Launch::new(binary).envs([
            ("AWS_ACCESS_KEY_ID", function),
            ("AWS_ENDPOINT_URL", &self.aws_url),
            ("TABLE_NAME", TABLE),
            ("EVENT_BUS_NAME", BUS),
            ("PORTONE_SECRET_ARN", SECRET_ARN),
            ("PORTONE_STORE_ID", &Config::default().store_id),
            ("PORTONE_API_URL", &self.stack.portone_url),
            ("ALERT_FROM", SENDER),
            ("ALERT_TO", "admin@example.com"),
        ]);
        launch.envs(settings.iter().copied()).start().await.unwrap()
    }

    /// How many writes the table has taken since this was last asked.
    pub fn take_writes(&self) -> usize {
        self.table.take_calls().iter().filter(|call| call.wrote).count()
    }

    /// The amounts of the payment's successful cancellations, on PortOne's books.
    pub fn refunds(&self, payment: &str) -> Vec<i64> {
        self.portone.read(|it| it.payment(payment).unwrap().refunds().map(|r| r.amount).collect())
    }

    /// What PortOne has taken from a card, and how many schedules are open on it.
    pub fn card(&self, key: &str) -> (Vec<i64>, usize) {
        self.portone.read(|portone| {
            let on_key = portone.payments().filter(|it| it.billing_key.as_deref() == Some(key));
            let paid = on_key.filter(|it| it.was_paid()).map(|it| it.total).collect();
            (paid, portone.schedules_on(key).filter(|schedule| schedule.is_open()).count())
        })
    }

    /// Issues the card, makes sure of the plans, and returns the body of a sign-up.
    pub async fn sign_up_body(&self, card: &str) -> Value {
        self.portone.with(|portone| portone.issue_billing_key(NewBillingKey::named(card))).unwrap();
        for (id, amount) in [("basic", 9_900), ("pro", 19_900)] {
            let plan = json!({"name": id, "amount": amount, "interval": "MONTH"});
            self.done(&format!("PUT /v1/plans/{id}"), plan).await;
        }
        let customer = json!({
            "id": "c1", "name": "고객", "email": "customer@example.com", "phoneNumber": "01000000000",
        });
        json!({"planId": "basic", "billingKey": card, "customer": customer})
    }

    /// Its card has the subscription's id as its key.
    pub async fn subscribe(&self, id: &str) -> Value {
        self.done(&format!("PUT /v1/subscriptions/{id}"), self.sign_up_body(id).await).await
    }

    /// Calls the stack as a client should: a 503 is sent again. `line` is the method and the path.
    pub async fn send(&self, line: &str, key: &str, body: &Value) -> Reply {
        let (method, path) = line.split_once(' ').unwrap();
        for _ in 0..TRIES {
            let request =
                self.request(method.parse().unwrap(), path).header("idempotency-key", key);
            let reply = Reply::to(if body.is_null() { request } else { request.json(body) }).await;
            if reply.status != 503 {
                return reply;
            }
        }
        panic!("{line} stays unavailable");
    }

    pub async fn done(&self, line: &str, body: Value) -> Value {
        let reply = self.send(line, "key", &body).await;
        assert!(reply.status < 300, "{line}: {}", reply.json);
        reply.json
    }
}

/// `line` is the method and the path.
pub fn event(line: &str, body: &Value) -> HttpEvent {
    let (method, path) = line.split_once(' ').unwrap();
    let event = HttpEvent::api(method, path).header("idempotency-key", "key");
    if body.is_null() { event } else { event.json(body) }
}

/// Calls a binary as a client should: a 503, which a slow machine can cause, is sent again.
pub async fn call(function: &Function, event: &HttpEvent) -> HttpReply {
    for _ in 1..TRIES {
        match function.call(event).await {
            Ok(reply) if reply.status == 503 => {}
            Ok(reply) => return reply,
            Err(failure) => panic!("{failure}\n{event:?}"),
        }
    }
    function.call(event).await.unwrap()
}

/// Calls a binary, and returns the body of an answer that has this status.
pub async fn expect(function: &Function, event: &HttpEvent, status: u16) -> Value {
    let reply = call(function, event).await;
    assert_eq!(reply.status, status, "{event:?}\n{}\n{}", reply.body, function.output());
    reply.json()
}

pub async fn sweep(sweeper: &Function) -> Value {
    sweeper.invoke(&json!({}), SWEEP_TIMEOUT).await.unwrap()
}

/// Panics on a line that is not JSON.
pub fn log_of(function: &Function) -> Vec<Value> {
    let parse = |line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}"));
    function.output().lines().map(parse).collect()
}

pub fn refund_of(amount: i64) -> Value {
    json!({"amount": amount, "reason": "반품"})
}

pub fn refund_to_account(amount: i64) -> Value {
    let account = json!({"bank": "SHINHAN", "number": "110000000000", "holderName": "고객"});
    json!({"amount": amount, "reason": "반품", "refundAccount": account})
}

pub fn paid_notice(payment: &str) -> Value {
    let data = json!({"storeId": "store-sim", "paymentId": payment, "transactionId": "t1"});
    json!({"type": "Transaction.Paid", "timestamp": "2026-01-01T00:00:00Z", "data": data})
}

/// Made by the `standardwebhooks` crate, which shares no code with the verifier.
pub fn signature_headers(body: &str) -> [(&'static str, String); 3] {
    let signer = standardwebhooks::Webhook::new(&Config::default().webhook_secrets[0]).unwrap();
    let now = Timestamp::now().as_second();
    let signature = signer.sign("msg_1", now, body.as_bytes()).unwrap();
    [
        ("webhook-id", "msg_1".to_owned()),
        ("webhook-timestamp", now.to_string()),
        ("webhook-signature", signature),
    ]
}

pub fn webhook(body: &str) -> HttpEvent {
    let event = HttpEvent::function_url("POST", "/").header("content-type", "application/json");
    let headers = signature_headers(body);
    headers.iter().fold(event, |event, (name, value)| event.header(name, value)).body(body)
}
