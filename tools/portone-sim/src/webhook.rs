//! The webhook queue: what is due, how it is signed, and when it is tried again.

use std::collections::{BTreeMap, BTreeSet};

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use serde_json::json;
use standardwebhooks::Webhook;

use crate::model::later;
use crate::{Payment, PaymentStatus, PortOne, Refusal, render};

/// The longest wait before each retry. The real wait is anything from zero to this.
const RETRY_MINUTES: [i64; 5] = [1, 4, 16, 64, 256];
const READ_TIMEOUT: SignedDuration = SignedDuration::from_secs(30);

/// The body version chosen in PortOne's console.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum WebhookFormat {
    /// Version 2024-04-25.
    #[default]
    Current,
    /// Version 2024-01-01, which has no billing-key or dispute events.
    LegacyJson,
    LegacyForm,
}

/// What the network does to webhooks.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct WebhookMode {
    /// Every webhook raised or due meanwhile is lost, with its retries.
    pub drop: bool,
    /// How many times each is sent.
    pub copies: u8,
    /// Those due together go out in random order.
    pub shuffle: bool,
}

impl Default for WebhookMode {
    fn default() -> Self {
        Self { drop: false, copies: 1, shuffle: false }
    }
}

/// One POST to the merchant's webhook URL.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Delivery {
    /// The `webhook-id`.
    pub id: String,
    /// Names are in lower case.
    pub headers: BTreeMap<&'static str, String>,
    pub body: String,
    #[serde(skip)]
    serial: u64,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Event {
    id: String,
    at: Timestamp,
    name: String,
    store_id: String,
    subject: Subject,
    signed: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum Subject {
    Payment { id: String, transaction_id: String, cancellation_id: Option<String> },
    BillingKey(String),
}

impl Event {
    /// The content type and body, if this format has the event.
    fn render(&self, format: WebhookFormat) -> Option<(&'static str, String)> {
        let Self { at, name, store_id, .. } = self;
        let body = match (&self.subject, format) {
            (Subject::BillingKey(key), WebhookFormat::Current) => json!({
                "type": format!("BillingKey.{name}"),
                "timestamp": at,
                "data": {"storeId": store_id, "billingKey": key},
            }),
            (Subject::Payment { id, transaction_id, cancellation_id }, WebhookFormat::Current) => {
                let data = json!({
                    "storeId": store_id,
                    "paymentId": id,
                    "transactionId": transaction_id,
                    "cancellationId": cancellation_id,
                });
                json!({"type": format!("Transaction.{name}"), "timestamp": at, "data": data})
            }
            (Subject::Payment { id, transaction_id, .. }, _) if !name.starts_with("Dispute") => {
                json!({"payment_id": id, "tx_id": transaction_id, "status": name})
            }
            _ => return None,
        };
        Some(match format {
            WebhookFormat::LegacyForm => {
                ("application/x-www-form-urlencoded", serde_urlencoded::to_string(body).ok()?)
            }
            _ => ("application/json", render::text(body)),
        })
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
struct Queued {
    event: Event,
    tries: usize,
    due: Timestamp,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Webhooks {
    mode: WebhookMode,
    seed: u64,
    serial: u64,
    queue: BTreeMap<u64, Queued>,
    by_time: BTreeSet<(Timestamp, u64)>,
    /// Each payment's last event, for a manual resend.
    latest: BTreeMap<String, Event>,
}

impl Webhooks {
    pub fn new(seed: u64) -> Self {
        Self { seed, ..Self::default() }
    }

    fn draw<T>(&mut self, draw: impl FnOnce(&mut fastrand::Rng) -> T) -> T {
        let mut rng = fastrand::Rng::with_seed(self.seed);
        let drawn = draw(&mut rng);
        self.seed = rng.get_seed();
        drawn
    }

    fn send(&mut self, event: Event, now: Timestamp) {
        if !self.mode.drop {
            self.serial += 1;
            self.put(self.serial, Queued { event, tries: 0, due: now });
        }
    }

    fn put(&mut self, serial: u64, queued: Queued) {
        self.by_time.insert((queued.due, serial));
        self.queue.insert(serial, queued);
    }

    fn remove(&mut self, serial: u64) -> Option<Queued> {
        let queued = self.queue.remove(&serial)?;
        self.by_time.remove(&(queued.due, serial));
        Some(queued)
    }

    /// Queues the next try of one that has been tried, or gives it up.
    fn retry(&mut self, serial: u64, queued: Queued, failed_at: Timestamp) {
        let Some(minutes) = RETRY_MINUTES.get(queued.tries - 1) else { return };
        let wait = SignedDuration::from_millis(self.draw(|rng| rng.i64(1..=minutes * 60_000)));
        self.put(serial, Queued { due: later(failed_at, wait), ..queued });
    }
}

pub(crate) fn signers(secrets: &[String]) -> Result<Vec<Webhook>, Refusal> {
    let signers = secrets.iter().map(|secret| Webhook::new(secret)).collect::<Result<_, _>>();
    signers.map_err(|_| Refusal::invalid("a webhook secret must be base64, after any `whsec_`"))
}

impl PortOne {
    /// The deliveries due now, signed at `now`. One whose result is never reported has timed out,
    /// and is tried again.
    pub fn take_due_webhooks(&mut self, now: Timestamp) -> Vec<Delivery> {
        self.advance(now);
        let mode = self.webhooks.mode;
        let mut deliveries = Vec::new();
        while let Some(&(due, serial)) = self.webhooks.by_time.first()
            && due <= self.now
            && let Some(mut queued) = self.webhooks.remove(serial)
        {
            let Some(delivery) = self.sign(&queued.event, serial, now).filter(|_| !mode.drop)
            else {
                continue;
            };
            deliveries.extend(std::iter::repeat_n(delivery, mode.copies.into()));
            queued.tries += 1;
            self.webhooks.retry(serial, queued, later(self.now, READ_TIMEOUT));
        }
        if mode.shuffle {
            // Not `Rng::shuffle`, whose draws differ between 32- and 64-bit machines.
            self.webhooks.draw(|rng| deliveries.sort_by_cached_key(|_| rng.u64(..)));
        }
        deliveries
    }

    /// Reports whether the receiver answered 2xx. One accepted copy ends a webhook's retries.
    pub fn report_webhook(&mut self, now: Timestamp, delivery: &Delivery, accepted: bool) {
        self.advance(now);
        if let Some(queued) = self.webhooks.remove(delivery.serial).filter(|_| !accepted) {
            self.webhooks.retry(delivery.serial, queued, self.now);
        }
    }

    pub fn next_webhook(&self) -> Option<Timestamp> {
        self.webhooks.by_time.first().map(|(due, _)| *due)
    }

    /// How many webhooks wait for a first try or a retry.
    pub fn queued_webhooks(&self) -> usize {
        self.webhooks.queue.len()
    }

    pub fn webhook_mode(&self) -> WebhookMode {
        self.webhooks.mode
    }

    pub fn set_webhook_mode(&mut self, mode: WebhookMode) {
        self.webhooks.mode = mode;
    }

    pub fn set_webhook_format(&mut self, format: WebhookFormat) {
        self.config.webhook_format = format;
    }

    pub fn set_webhook_secrets(&mut self, secrets: Vec<String>) -> Result<(), Refusal> {
        signers(&secrets)?;
        self.config.webhook_secrets = secrets;
        Ok(())
    }

    /// Resends a payment's latest webhook, as the console can.
    pub fn resend_webhook(&mut self, payment_id: &str) -> Result<(), Refusal> {
        let latest = self.webhooks.latest.get(payment_id).cloned();
        let missing = || Refusal::new(404, "WEBHOOK_NOT_FOUND", "the payment has no webhook");
        let mut event = latest.ok_or_else(missing)?;
        if !self.quirks().resend_keeps_webhook_id {
            event.id = self.mint("webhook");
        }
        self.webhooks.send(event, self.now);
        Ok(())
    }

    /// The console's test button, which names a payment that does not exist.
    pub fn send_test_webhook(&mut self) {
        let (id, transaction_id) = (self.mint("example"), self.mint("tx"));
        let subject = Subject::Payment { id, transaction_id, cancellation_id: None };
        let event = self.event("Paid", self.config.store_id.clone(), subject);
        self.webhooks.send(Event { signed: self.quirks().test_webhook_signed, ..event }, self.now);
    }

    pub(crate) fn announce_status(&mut self, payment: &Payment) {
        let name = match payment.status {
            PaymentStatus::Ready => "Ready",
            PaymentStatus::PayPending => "PayPending",
            PaymentStatus::VirtualAccountIssued => "VirtualAccountIssued",
            PaymentStatus::Paid => "Paid",
            PaymentStatus::Failed => "Failed",
            PaymentStatus::PartialCancelled => "PartialCancelled",
            PaymentStatus::Cancelled => "Cancelled",
        };
        self.announce(name, payment, None);
    }

    pub(crate) fn announce(&mut self, name: &str, of: &Payment, cancellation_id: Option<String>) {
        let (id, transaction_id) = (of.id.clone(), of.transaction_id().into());
        let subject = Subject::Payment { id, transaction_id, cancellation_id };
        let event = self.event(name, of.store_id.clone(), subject);
        self.webhooks.latest.insert(of.id.clone(), event.clone());
        self.webhooks.send(event, self.now);
    }

    pub(crate) fn announce_key(&mut self, name: &str, billing_key: &str) {
        let Some(key) = self.billing_key(billing_key) else { return };
        let event = self.event(name, key.store_id.clone(), Subject::BillingKey(billing_key.into()));
        self.webhooks.send(event, self.now);
    }

    fn event(&mut self, name: &str, store_id: String, subject: Subject) -> Event {
        let id = self.mint("webhook");
        Event { id, at: self.now, name: name.into(), store_id, subject, signed: true }
    }

    fn sign(&self, event: &Event, serial: u64, now: Timestamp) -> Option<Delivery> {
        let (content_type, body) = event.render(self.config.webhook_format)?;
        let mut headers = BTreeMap::from([("content-type", content_type.to_owned())]);
        if event.signed {
            let signatures: Vec<String> = signers(&self.config.webhook_secrets)
                .expect("secrets are checked when they are set")
                .iter()
                .map(|signer| signer.sign(&event.id, now.as_second(), body.as_bytes()))
                .collect::<Result<_, _>>()
                .expect("the body is UTF-8");
            headers.extend([
                ("webhook-id", event.id.clone()),
                ("webhook-timestamp", now.as_second().to_string()),
                ("webhook-signature", signatures.join(" ")),
            ]);
        }
        Some(Delivery { id: event.id.clone(), headers, body, serial })
    }
}
