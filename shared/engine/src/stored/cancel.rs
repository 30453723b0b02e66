//! A cancel request's row.

use std::collections::BTreeSet;

use hanbeon_domain::{
    gateway::{Cancellation, CancellationStatus, PromotionOption, Requester, Trigger},
    ids::{CancelId, CancellationId, MerchantId, PaymentKey},
    journal::Share,
    money::{Currency, MAX_AMOUNT, TaxSplit},
    payment::{
        AccountHint, Cancel, CancelAttempt, CancelState, Claim, Failure, FailureCode,
        MAX_MERCHANTS, Payout, Terms, Withdrawal, keyed_gate,
    },
    refusal::{Doubt, DoubtKind},
};
use jiff::{Timestamp, civil::Date};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::{
    Damage, Format, Row, add_field,
    keys::IndexGroup,
    require,
    values::{Amount, AttemptJson, GatewayErrorJson, HistoryJson, TaxSplitJson, Time},
};

/// `cr_` and 24 hex digits, from which each attempt's token is cut.
const ID_LENGTH: usize = 27;

stored_struct!(CancelJson for Cancel {
    "id" => id: CancelId,
    #[serde(default, skip_serializing_if = "String::is_empty")]
    "gate" => gate: String,
    "requestHash" => request_hash: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    "key" => idempotency_key: Option<String>,
    "sequence" => sequence: usize,
    "terms" => terms: TermsJson,
    "amount" => amount: TaxSplitJson,
    "claims" => claims: Vec<ClaimJson>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    "shares" => seller_shares: Vec<SellerShare>,
    "acknowledged" => acknowledged: BTreeSet<String>,
    "state" => state: StateJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    "withdrawal" => withdrawal: Option<WithdrawalJson>,
    "attempts" => attempts: Vec<CancelAttemptJson>,
    "lastError" => last_error: Option<GatewayErrorJson>,
    "history" => history: HistoryJson,
});

/// A gate is not spelt out where the other fields give it, which keeps the row of an ordinary
/// refund within one write unit.
#[derive(Serialize, Deserialize)]
#[serde(transparent)]
pub(crate) struct CancelRow(CancelJson);

const GATE_OF_THE_KEY: &str = "KEY";

impl Format for CancelRow {
    type Value = Cancel;

    fn from_value(cancel: &Cancel) -> Self {
        let mut json = CancelJson::from_value(cancel);
        if cancel.gate == cancel.request_hash {
            json.gate.clear();
        } else if cancel.idempotency_key.is_some() {
            json.gate = GATE_OF_THE_KEY.to_owned();
        }
        Self(json)
    }

    fn into_value(self) -> Cancel {
        let mut cancel = self.0.into_value();
        match (cancel.gate.as_str(), &cancel.idempotency_key) {
            ("", _) => cancel.gate = cancel.request_hash.clone(),
            (GATE_OF_THE_KEY, Some(key)) => cancel.gate = keyed_gate(key),
            _ => {}
        }
        cancel
    }
}

/// Merchant, total and tax-free part. Unlike other amounts, a share can be negative.
#[derive(Serialize, Deserialize)]
pub(crate) struct SellerShare(MerchantId, i64, i64);

impl Format for SellerShare {
    type Value = Share;

    fn from_value(Share { merchant, amount }: &Share) -> Self {
        Self(merchant.clone(), amount.total, amount.tax_free)
    }

    fn into_value(self) -> Share {
        let Self(merchant, total, tax_free) = self;
        Share { merchant, amount: TaxSplit { total, tax_free } }
    }
}

pub(super) fn validate_shares(shares: &[Share]) -> Result<(), Damage> {
    let mut parts = shares.iter().flat_map(|share| [share.amount.total, share.amount.tax_free]);
    let is_possible = shares.len() <= MAX_MERCHANTS
        && shares.is_sorted_by(|a, b| a.merchant < b.merchant)
        && parts.all(|part| (-MAX_AMOUNT..=MAX_AMOUNT).contains(&part));
    require(is_possible, "has impossible shares")
}

impl Row for CancelRow {
    const SCHEMA: u32 = 3;

    /// Schema 1 kept nothing of a refund account, and had no options for `all`.
    fn upgrade(schema: u32, body: &mut Value) {
        if schema > 1 {
            return;
        }
        let unrecorded = json!({ "is": "UNRECORDED" });
        if let Some(terms) = body.get_mut("terms") {
            add_field(terms, "keepsDeductions", false);
            add_field(terms, "returnedDeduction", 0);
            add_field(terms, "payout", unrecorded.clone());
        }
        for attempt in body.get_mut("attempts").and_then(Value::as_array_mut).into_iter().flatten()
        {
            add_field(attempt, "takesAll", false);
            add_field(attempt, "payout", unrecorded.clone());
        }
    }

    fn validate(cancel: &Cancel) -> Result<(), Damage> {
        require(cancel.id.as_str().len() == ID_LENGTH, "has an id that Hanbeon did not make")?;
        require(cancel.gate != GATE_OF_THE_KEY, "has lost its key")?;
        validate_shares(&cancel.seller_shares)?;
        let sends = || cancel.attempts.iter().map(|attempt| &attempt.sent);
        require(sends().all(|it| it.number > 0 && it.sends > 0), "has an attempt without a send")?;
        require(sends().is_sorted_by(|a, b| a.number < b.number), "has attempts out of order")?;
        let was_sent =
            matches!(cancel.state, CancelState::AtGateway | CancelState::NeedsReview { .. });
        require(!was_sent || !cancel.attempts.is_empty(), "is at PortOne, but has no attempt")
    }
}

/// A failed request that was moved out of its payment, to keep that small.
#[derive(Debug, Clone)]
pub(crate) struct ArchivedCancel {
    pub payment: PaymentKey,
    pub cancel: Cancel,
}

stored_struct!(ArchivedCancelRow for ArchivedCancel {
    "payment" => payment: PaymentKey,
    "cancel" => cancel: CancelRow,
});

impl Row for ArchivedCancelRow {
    const SCHEMA: u32 = CancelRow::SCHEMA;

    fn upgrade(schema: u32, body: &mut Value) {
        if let Some(cancel) = body.get_mut("cancel") {
            CancelRow::upgrade(schema, cancel);
        }
    }

    fn validate(ArchivedCancel { cancel, .. }: &ArchivedCancel) -> Result<(), Damage> {
        require(cancel.failure().is_some(), "is archived, but has not failed")?;
        CancelRow::validate(cancel)
    }
}

/// A request's place in the list of failures.
pub(crate) fn cancel_listing(cancel: &Cancel) -> Option<(IndexGroup, Timestamp)> {
    cancel.unattended_failure_at().map(|at| (IndexGroup::FAILED_CANCELS, at))
}

stored_struct!(TermsJson for Terms {
    "acceptedAt" => accepted_at: Time,
    "merchant" => merchant: MerchantId,
    "currency" => currency: Currency,
    "countedOn" => counted_on: Option<Date>,
    "all" => all: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    "borneBy" => borne_by: Option<MerchantId>,
    "deduction" => deduction: Amount,
    #[serde(skip_serializing_if = "Option::is_none")]
    "deductedFrom" => deducted_from: Option<MerchantId>,
    "keepsDeductions" => keeps_deductions: bool,
    "returnedDeduction" => returned_deduction: Amount,
    #[serde(skip_serializing_if = "Option::is_none")]
    "vat" => vat: Option<Amount>,
    "payout" => payout: PayoutJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    "emailDigest" => email_digest: Option<String>,
    "reason" => reason: String,
    "requester" => requester: Option<RequesterJson>,
    "promotion" => promotion: Option<PromotionOptionJson>,
});

stored_enum!(PayoutJson for Payout, tag "is" {
    "ORIGINAL_METHOD" => OriginalMethod,
    "ACCOUNT" => Account { "hint" => hint: AccountHintJson },
    "UNRECORDED" => Unrecorded,
});

stored_struct!(AccountHintJson for AccountHint {
    "bank" => bank: String,
    "lastDigits" => last_digits: String,
});

stored_struct!(WithdrawalJson for Withdrawal {
    "version" => version: u64,
    "settledElsewhere" => settled_elsewhere: bool,
    "unconfirmedAt" => unconfirmed_at: Option<Time>,
});

stored_enum!(RequesterJson for Requester {
    "CUSTOMER" => Customer,
    "ADMIN" => Admin,
});

stored_enum!(PromotionOptionJson for PromotionOption {
    "RETAIN" => Retain,
    "RELEASE" => Release,
});

stored_struct!(ClaimJson for Claim {
    "line" => line: usize,
    "quantity" => quantity: Amount,
    "value" => value: TaxSplitJson,
    #[serde(default, skip_serializing_if = "Amount::is_zero")]
    "points" => points: Amount,
});

stored_enum!(StateJson for CancelState, tag "is" {
    "QUEUED" => Queued,
    "AT_GATEWAY" => AtGateway,
    "NEEDS_REVIEW" => NeedsReview { "cancellation" => cancellation: CancellationId },
    "COMPLETED" => Completed { "at" => at: Time },
    "FAILED" => Failed { "at" => at: Time, "failure" => failure: FailureJson },
});

stored_struct!(FailureJson for Failure {
    "code" => code: FailureCodeJson,
    "message" => message: String,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    "doubts" => doubts: Vec<DoubtJson>,
});

stored_enum!(FailureCodeJson for FailureCode {
    "RISK_LIMIT_EXCEEDED" => RiskLimitExceeded,
    "GATEWAY_REFUSED" => GatewayRefused,
    "GATEWAY_UNCONFIRMED" => GatewayUnconfirmed,
    "POSSIBLE_DUPLICATE" => PossibleDuplicate,
    "ITEM_ALREADY_CANCELLED" => ItemAlreadyCancelled,
    "AMOUNT_EXCEEDS_BALANCE" => AmountExceedsBalance,
    "WITHDRAWN" => Withdrawn,
});

stored_struct!(DoubtJson for Doubt {
    "id" => id: String,
    "kind" => kind: DoubtKindJson,
    "amount" => amount: Amount,
    "at" => at: Time,
});

stored_enum!(DoubtKindJson for DoubtKind {
    "EXTERNAL_CANCELLATION" => ExternalCancellation,
    "SAME_CONTENT" => SameContent,
    "GATEWAY_UNCONFIRMED" => GatewayUnconfirmed,
    "WITHDRAWN" => Withdrawn,
});

stored_struct!(CancelAttemptJson for CancelAttempt {
    "sent" => sent: AttemptJson,
    "amount" => amount: TaxSplitJson,
    "balance" => balance: Amount,
    "takesAll" => takes_all: bool,
    "payout" => payout: PayoutJson,
    "cancellations" => cancellations: Vec<CancellationJson>,
    "closed" => closed: bool,
    "ruledOut" => ruled_out: bool,
});

stored_struct!(CancellationJson for Cancellation {
    "id" => id: CancellationId,
    "status" => status: CancellationStatusJson,
    "amount" => amount: TaxSplitJson,
    "reason" => reason: String,
    "trigger" => trigger: Option<TriggerJson>,
    "at" => at: Time,
});

stored_enum!(CancellationStatusJson for CancellationStatus {
    "REQUESTED" => Requested,
    "SUCCEEDED" => Succeeded,
    "FAILED" => Failed,
});

stored_enum!(TriggerJson for Trigger {
    "API" => Api,
    "CONSOLE" => Console,
    "PORTONE_ADMIN" => PortoneAdmin,
    "CHARGEBACK" => Chargeback,
});
