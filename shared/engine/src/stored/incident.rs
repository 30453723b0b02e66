//! An incident's row.

use hanbeon_domain::{
    ids::IncidentId,
    incident::{Concern, Incident, IncidentKind, Subject, SubjectKind},
};
use serde_json::Value;

use super::{
    Damage, Row, add_field, require,
    values::{HistoryJson, MoneyJson, Time},
};

stored_struct!(IncidentRow for Incident {
    "concern" => concern: ConcernJson,
    "openedAt" => opened_at: Time,
    "resolvedAt" => resolved_at: Option<Time>,
    "mailedAt" => mailed_at: Option<Time>,
    "affected" => affected: u32,
    "stillAffected" => still_affected: u32,
    "history" => history: HistoryJson,
});

impl Row for IncidentRow {
    const SCHEMA: u32 = 2;

    /// In schema 1 an incident was about one record.
    fn upgrade(_schema: u32, body: &mut Value) {
        let is_open = body["resolvedAt"].is_null();
        add_field(body, "affected", 1);
        add_field(body, "stillAffected", u32::from(is_open));
    }

    fn validate(incident: &Incident) -> Result<(), Damage> {
        require(incident.still_affected <= incident.affected, "has counts that disagree")
    }
}

stored_struct!(ConcernJson for Concern {
    "id" => id: IncidentId,
    "kind" => kind: KindJson,
    "subject" => subject: SubjectJson,
    "detail" => detail: String,
    "amount" => amount: Option<MoneyJson>,
});

stored_struct!(SubjectJson for Subject {
    "kind" => kind: SubjectKindJson,
    "id" => id: String,
});

stored_enum!(SubjectKindJson for SubjectKind {
    "PAYMENT" => Payment,
    "SUBSCRIPTION" => Subscription,
    "MESSAGE" => Message,
    "STACK" => Stack,
});

stored_enum!(KindJson for IncidentKind {
    "AMOUNT_MISMATCH" => AmountMismatch,
    "WRONG_CHANNEL" => WrongChannel,
    "NEEDS_REVIEW" => NeedsReview,
    "OUTCOME_UNKNOWN" => OutcomeUnknown,
    "QUEUE_BLOCKED" => QueueBlocked,
    "CREDENTIALS_REJECTED" => CredentialsRejected,
    "GATEWAY_UNCONFIRMED" => GatewayUnconfirmed,
    "REFUNDED_TWICE" => RefundedTwice,
    "REFUND_FAILED" => RefundFailed,
    "RENEWAL_NOT_BOOKED" => RenewalNotBooked,
    "UNREADABLE_RECORD" => UnreadableRecord,
    "CANCELLATION_SLOW" => CancellationSlow,
    "DISPUTE" => Dispute,
    "UNOWNED_PAYMENT" => UnownedPayment,
    "PAYMENT_NOT_OWED" => PaymentNotOwed,
    "AUDIT_REPAIR" => AuditRepair,
    "MESSAGE_UNDELIVERED" => MessageUndelivered,
    "PORTONE_UNREACHABLE" => PortoneUnreachable,
    "UNREADABLE_PAYMENT" => UnreadablePayment,
    "REFUND_NOT_DELIVERED" => RefundNotDelivered,
    "CHARGES_REFUSED" => ChargesRefused,
    "RENEWALS_FAILING" => RenewalsFailing,
    "BILLING_KEY_NOT_DELETED" => BillingKeyNotDeleted,
});
