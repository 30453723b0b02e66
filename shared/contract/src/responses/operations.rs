use hanbeon_domain::{
    history::Entry,
    incident::{Incident, IncidentKind, IncidentStatus, Severity, SubjectKind},
};
use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::LastError;

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct CancelLimitView {
    pub merchant_id: String,
    pub currency: String,
    /// `null` means no limit.
    pub daily_limit: Option<i64>,
    /// The merchant has no limit of its own, so this is the stack's.
    #[serde(default)]
    pub is_default: bool,
    /// Today, in the billing time zone.
    pub date: Date,
    /// Open and completed cancels counted on that day.
    pub used: i64,
    /// Who changed the limit, and why.
    pub history: Vec<Entry>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct FullestLimits {
    /// The largest share in use first; then those without a limit, by what they have used.
    pub items: Vec<CancelLimitView>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct IncidentView {
    pub incident_id: String,
    pub kind: IncidentKind,
    pub severity: Severity,
    pub status: IncidentStatus,
    /// The id of the payment, subscription or message, or the part of the stack.
    pub subject: String,
    pub subject_kind: SubjectKind,
    pub detail: String,
    pub amount: Option<i64>,
    pub currency: Option<String>,
    /// How many records share this cause; `null` for an incident about one thing.
    pub count: Option<u32>,
    pub next_step: String,
    pub opened_at: Timestamp,
    pub resolved_at: Option<Timestamp>,
    pub version: u64,
    pub history: Vec<Entry>,
}

impl From<&Incident> for IncidentView {
    fn from(incident: &Incident) -> Self {
        let concern = &incident.concern;
        Self {
            incident_id: concern.id.to_string(),
            kind: concern.kind,
            severity: concern.kind.severity(),
            status: incident.status(),
            subject: concern.subject.id.clone(),
            subject_kind: concern.subject.kind,
            detail: concern.detail.clone(),
            amount: concern.amount.as_ref().map(|money| money.amount),
            currency: concern.amount.as_ref().map(|money| money.currency.to_string()),
            count: incident.count(),
            next_step: concern.kind.next_step().to_owned(),
            opened_at: incident.opened_at,
            resolved_at: incident.resolved_at,
            version: incident.history.version(),
            history: incident.history.entries().to_vec(),
        }
    }
}

/// An open movement, an overdue timer, or a message that could not be delivered yet.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WorkItem {
    pub kind: WorkKind,
    pub subject: String,
    pub subject_kind: SubjectKind,
    /// The cancel request's id, or the charge's payment id.
    pub reference: Option<String>,
    /// A cancel's `pendingReason`, or what else it is waiting for.
    pub state: String,
    pub amount: Option<i64>,
    pub currency: Option<String>,
    pub since: Timestamp,
    /// When the sweeper takes it up next.
    pub due_at: Timestamp,
    /// What a `TIMER` is for.
    pub timer: Option<TimerKind>,
    /// Why a movement's last try did not finish it.
    pub last_error: Option<LastError>,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum TimerKind {
    /// A subscription's period has ended.
    PeriodEnd,
    /// A failed renewal is to be charged again.
    Retry,
    /// Anything else: the record is to be compared with PortOne's books.
    Check,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum WorkKind {
    Cancel,
    Charge,
    Booking,
    Revoke,
    Timer,
    Message,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct Health {
    pub now: Timestamp,
    /// The billing time zone, in which days and months begin.
    pub time_zone: String,
    pub last_sweep_at: Option<Timestamp>,
    /// All that changed at PortOne up to this time has been reconciled.
    pub reconciled_until: Option<Timestamp>,
    /// `null` without `EVENT_WEBHOOK_URL`.
    pub event_webhook: Option<EventWebhookHealth>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct EventWebhookHealth {
    /// Why an event that still waits did not arrive. `null` while all is well.
    pub last_error: Option<String>,
}

/// What became of the events that were posted to the shop's URL.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct WebhookReport {
    /// Answered with a 2xx.
    pub delivered: usize,
    /// Tried, and still waiting.
    pub undelivered: usize,
    /// Why the last of those did not arrive.
    pub last_error: Option<String>,
    /// Rows that could not be read or written. They wait too.
    pub errors: usize,
    /// Time ran out before all were tried.
    pub cut_short: bool,
}

/// What one sweep did.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "camelCase")]
pub struct SweepReport {
    /// Payments and subscriptions that were due.
    pub advanced: usize,
    /// Payments that reconciliation read from PortOne's list.
    pub reconciled: usize,
    /// Subscriptions that the daily audit checked.
    pub audited: usize,
    /// Events and mails from the outbox.
    pub delivered: usize,
    /// Events and mails that were tried, and did not go out.
    #[serde(default)]
    pub undelivered: usize,
    /// Incidents that were mailed.
    pub alerted: usize,
    pub errors: usize,
    /// How late the most overdue record was.
    pub oldest_due_seconds: i64,
    /// Its deadline, or PortOne's 429, left work for the next sweep.
    pub cut_short: bool,
}

impl SweepReport {
    /// Counts the webhooks that were posted after the sweep.
    pub fn with_webhooks(mut self, webhooks: &WebhookReport) -> Self {
        self.delivered += webhooks.delivered;
        self.undelivered += webhooks.undelivered;
        self.errors += webhooks.errors;
        self.cut_short |= webhooks.cut_short;
        self
    }
}
