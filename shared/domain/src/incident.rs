//! What needs a person. A record states its concerns; an incident is opened when one appears
//! and closed when it goes away.

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::{
    history::{Author, History, Remark},
    ids::{IncidentId, PaymentKey},
    money::Money,
    text::derived_id,
};

const REMINDER_INTERVAL: SignedDuration = SignedDuration::from_hours(24);

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum IncidentKind {
    AmountMismatch,
    WrongChannel,
    NeedsReview,
    OutcomeUnknown,
    QueueBlocked,
    CredentialsRejected,
    GatewayUnconfirmed,
    RefundedTwice,
    RefundFailed,
    RenewalNotBooked,
    UnreadableRecord,
    CancellationSlow,
    Dispute,
    UnownedPayment,
    PaymentNotOwed,
    AuditRepair,
    MessageUndelivered,
    PortoneUnreachable,
    UnreadablePayment,
    RefundNotDelivered,
    ChargesRefused,
    RenewalsFailing,
    BillingKeyNotDeleted,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum Severity {
    /// Logged with `[CRITICAL]`, and mailed daily until it is resolved.
    Critical,
    /// Listed and published, but not mailed.
    Warning,
}

impl IncidentKind {
    pub fn name(self) -> &'static str {
        self.describe().0
    }

    pub fn severity(self) -> Severity {
        self.describe().1
    }

    pub fn next_step(self) -> &'static str {
        self.describe().2
    }

    /// One cause is behind it in many records, so they share one incident, which counts them.
    pub fn is_shared(self) -> bool {
        matches!(self, Self::MessageUndelivered | Self::ChargesRefused)
    }

    /// Every record that waits for PortOne gets one of these while PortOne is down.
    pub fn is_symptom_of_outage(self) -> bool {
        matches!(self, Self::OutcomeUnknown | Self::QueueBlocked)
    }

    fn describe(self) -> (&'static str, Severity, &'static str) {
        use Severity::{Critical, Warning};
        match self {
            Self::AmountMismatch => (
                "AMOUNT_MISMATCH",
                Critical,
                "Do not fulfil the order. Refund the payment with \"all\", or accept it and resolve this incident.",
            ),
            Self::WrongChannel => (
                "WRONG_CHANNEL",
                Critical,
                "Do not fulfil the order. Find the checkout that uses the other channel type, then resolve this incident.",
            ),
            Self::NeedsReview => (
                "NEEDS_REVIEW",
                Critical,
                "Find the cancellation in PortOne's console. Resolve the cancel request as COMPLETED with its id if it is this refund, or as FAILED if it is not.",
            ),
            Self::OutcomeUnknown => (
                "OUTCOME_UNKNOWN",
                Critical,
                "Check that PortOne is reachable. Do not refund or charge by hand: this settles by itself once PortOne answers.",
            ),
            Self::QueueBlocked => (
                "QUEUE_BLOCKED",
                Critical,
                "Settle what the payment's first open cancel request is waiting for. The queue then goes on by itself.",
            ),
            Self::CredentialsRejected => (
                "CREDENTIALS_REJECTED",
                Critical,
                "Issue a new API secret in PortOne's console and put it in the stack's secret. Then send the refunds that failed again.",
            ),
            Self::GatewayUnconfirmed => (
                "GATEWAY_UNCONFIRMED",
                Critical,
                "Ask the card processor whether it refunded. If not, send the request again and acknowledge the doubt; if so, resolve this incident.",
            ),
            Self::RefundedTwice => (
                "REFUNDED_TWICE",
                Critical,
                "Compare the payment's cancellations in PortOne's console, and settle the surplus with the customer.",
            ),
            Self::RefundFailed => (
                "REFUND_FAILED",
                Critical,
                "The customer is owed this money. Mend the cause, and send the payment's failed cancel request again.",
            ),
            Self::RenewalNotBooked => (
                "RENEWAL_NOT_BOOKED",
                Critical,
                "Ask the customer for a new card and set it on the subscription. Otherwise the renewal is tried at the period's end.",
            ),
            Self::UnreadableRecord => (
                "UNREADABLE_RECORD",
                Critical,
                "Deploy the newest release that has run on this table, or restore the record from a backup. Then resolve this incident.",
            ),
            Self::CancellationSlow => (
                "CANCELLATION_SLOW",
                Warning,
                "Ask the card processor what the requested cancellation is waiting for. It is polled until it settles.",
            ),
            Self::Dispute => ("DISPUTE", Warning, "Answer the dispute with the card processor."),
            Self::UnownedPayment => (
                "UNOWNED_PAYMENT",
                Warning,
                "Find the server that charged under Hanbeon's prefix. Refund the payment if it was not owed, then resolve this incident.",
            ),
            Self::PaymentNotOwed => (
                "PAYMENT_NOT_OWED",
                Warning,
                "Hanbeon refunds it by itself. Tell the customer if needed, then resolve this incident.",
            ),
            Self::AuditRepair => (
                "AUDIT_REPAIR",
                Warning,
                "Hanbeon has repaired it. Find out who changed the schedule or payment outside Hanbeon, then resolve this incident.",
            ),
            Self::MessageUndelivered => (
                "MESSAGE_UNDELIVERED",
                Warning,
                "Check the event bus, the event webhook's endpoint, or the SES identity, sandbox and quota. The message is tried again until it goes out.",
            ),
            Self::PortoneUnreachable => (
                "PORTONE_UNREACHABLE",
                Critical,
                "Check PortOne's status and the functions' network. Do not refund or charge by hand: open work goes on by itself once PortOne answers.",
            ),
            Self::UnreadablePayment => (
                "UNREADABLE_PAYMENT",
                Critical,
                "Look the payment up in PortOne's console, and deploy a release that understands it. Until then its ledger entry may be behind.",
            ),
            Self::RefundNotDelivered => (
                "REFUND_NOT_DELIVERED",
                Critical,
                "The customer is owed this money. Get a working account from them, and have the card processor make the transfer again.",
            ),
            Self::ChargesRefused => (
                "CHARGES_REFUSED",
                Critical,
                "Mend the channel or the store's settings in PortOne's console. The charges are tried until they work, and no customer is dunned for them.",
            ),
            Self::BillingKeyNotDeleted => (
                "BILLING_KEY_NOT_DELETED",
                Warning,
                "Revoke any schedule that another server has on the customer's billing key, or delete the key in PortOne's console. Hanbeon tries until it is gone.",
            ),
            Self::RenewalsFailing => (
                "RENEWALS_FAILING",
                Critical,
                "Ask the card processor why it declines so many renewals. Retries go on, and nobody is cancelled for not paying while this is open. It closes when renewals are paid again, or when you resolve it.",
            ),
        }
    }
}

/// A cause for an incident that holds at present.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Concern {
    pub id: IncidentId,
    pub kind: IncidentKind,
    pub subject: Subject,
    pub detail: String,
    pub amount: Option<Money>,
}

#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Subject {
    pub kind: SubjectKind,
    pub id: String,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum SubjectKind {
    Payment,
    Subscription,
    Message,
    Stack,
}

impl Subject {
    /// A part of the stack, or a row that is not known to be anything else.
    pub fn stack(part: &str) -> Self {
        Self { kind: SubjectKind::Stack, id: part.to_owned() }
    }
}

impl Concern {
    /// `occasion` names the cause, so that a second dispute of a payment is a second incident.
    pub fn new(kind: IncidentKind, subject: Subject, occasion: &str, detail: String) -> Self {
        let id = IncidentId(derived_id("inc_", &[kind.name(), &subject.id, occasion]));
        Self { id, kind, subject, detail, amount: None }
    }

    pub fn credentials_rejected() -> Self {
        let detail = "PortOne rejects the API secret".to_owned();
        Self::new(IncidentKind::CredentialsRejected, Subject::stack("portone"), "", detail)
    }

    pub fn portone_unreachable(last_error: &str) -> Self {
        let detail = format!("PortOne has not answered for 20 minutes or more ({last_error})");
        Self::new(IncidentKind::PortoneUnreachable, Subject::stack("portone"), "", detail)
    }

    pub fn unreadable_payment(key: &PaymentKey, problem: &str) -> Self {
        let subject = Subject { kind: SubjectKind::Payment, id: key.to_string() };
        let detail = format!("payment {key} cannot be recorded: {problem}");
        Self::new(IncidentKind::UnreadablePayment, subject, "", detail)
    }

    /// For something whose payment is not known. `source` says where it came from.
    pub fn unreadable_from_portone(source: &str, problem: &str) -> Self {
        let detail = format!("PortOne sent a {source} that cannot be understood: {problem}");
        Self::new(IncidentKind::UnreadablePayment, Subject::stack("portone"), source, detail)
    }

    pub fn with_amount(self, amount: Money) -> Self {
        Self { amount: Some(amount), ..self }
    }
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "SCREAMING_SNAKE_CASE")]
pub enum IncidentStatus {
    Open,
    Resolved,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Incident {
    pub concern: Concern,
    pub opened_at: Timestamp,
    pub resolved_at: Option<Timestamp>,
    pub mailed_at: Option<Timestamp>,
    /// How many records have had its cause since it was opened, and how many have it still.
    pub affected: u32,
    pub still_affected: u32,
    pub history: History,
}

impl Incident {
    /// A cause that comes back reopens its `earlier` incident, under the same id.
    pub fn open(concern: Concern, earlier: Option<Self>, now: Timestamp) -> Self {
        // Closed by hand, a shared incident can still have records that will report their recovery.
        let others = earlier.as_ref().filter(|_| concern.kind.is_shared());
        let affected = 1 + others.map_or(0, |earlier| earlier.still_affected);
        let mut history = earlier.map(|earlier| earlier.history).unwrap_or_default();
        history.record(now, "OPENED");
        let (resolved_at, mailed_at, still_affected) = (None, None, affected);
        Self { concern, opened_at: now, resolved_at, mailed_at, affected, still_affected, history }
    }

    /// How many records it is about, if their cause is a shared one.
    pub fn count(&self) -> Option<u32> {
        self.concern.kind.is_shared().then_some(self.affected)
    }

    pub fn count_another_record(&mut self) {
        self.affected += 1;
        self.still_affected += 1;
    }

    /// The cause has gone for one of its records.
    pub fn lose_cause(&mut self, now: Timestamp) {
        self.still_affected = self.still_affected.saturating_sub(1);
        if self.still_affected == 0 {
            self.resolve("its cause has gone", None, now);
        }
    }

    /// If it is resolved already, the note is added to its history.
    pub fn resolve_by_hand(&mut self, remark: Remark, now: Timestamp) {
        match self.status() {
            IncidentStatus::Open => {
                self.resolve(remark.note.unwrap_or_default(), Some(remark.author), now);
            }
            IncidentStatus::Resolved => self.history.add_note(now, remark),
        }
    }

    /// Whether the mail about `outage` stands for this one's.
    pub fn is_explained_by(&self, outage: &Self) -> bool {
        let is_unmailed_from_before = |end| self.mailed_at.is_none() && self.opened_at <= end;
        self.concern.kind.is_symptom_of_outage()
            && outage.resolved_at.is_none_or(is_unmailed_from_before)
    }

    pub fn status(&self) -> IncidentStatus {
        if self.resolved_at.is_some() { IncidentStatus::Resolved } else { IncidentStatus::Open }
    }

    pub fn is_critical(&self) -> bool {
        self.concern.kind.severity() == Severity::Critical
    }

    /// Without an author, the cause went away by itself. The first resolution stands.
    pub fn resolve(&mut self, note: &str, author: Option<&Author>, now: Timestamp) {
        if self.resolved_at.is_none() {
            self.resolved_at = Some(now);
            let entry = self.history.record(now, "RESOLVED").detail(note);
            if let Some(author) = author {
                entry.by(author);
            }
        }
    }

    /// A critical incident is mailed at least once, even if it closed before its mail went out.
    pub fn mail_due_at(&self) -> Option<Timestamp> {
        match (self.is_critical(), self.mailed_at, self.status()) {
            (false, ..) | (true, Some(_), IncidentStatus::Resolved) => None,
            (true, None, _) => Some(self.opened_at),
            (true, Some(mailed_at), IncidentStatus::Open) => Some(mailed_at + REMINDER_INTERVAL),
        }
    }
}
