//! A payment's rows, apart from the fields of its cancel requests.

use std::collections::BTreeMap;

use hanbeon_domain::{
    gateway::{Dispute, RefundAccount},
    ids::{CancelId, CancellationId, ItemId, MerchantId, PaymentKey, SubscriptionId},
    money::Currency,
    payment::{
        Archive, Cancel, CancelStatus, External, Head, Ledger, LedgerStatus, Line, MAX_QUANTITY,
        Payment, PaymentStatus, Payout, Promotion, Registration, Watch,
    },
};
use serde_json::{Value, json};

use super::{
    Damage, Record, RecordRows, Row, RowContent, add_field,
    cancel::{CancelRow, CancellationJson, SellerShare, cancel_listing, validate_shares},
    encode,
    keys::{ACCOUNT, CANCEL, EMAIL, EXTERNAL, HEAD, IndexGroup, LINES, POINTER, Partition},
    require,
    values::{Amount, HistoryJson, MoneyJson, TaxSplitJson, Time},
};
use crate::error::Result;

#[derive(PartialEq)]
pub(crate) enum PaymentPart<'a> {
    Head(&'a Head, PaymentStatus),
    Lines(&'a Registration),
    Cancel(&'a Cancel),
    External(&'a External),
    Account(&'a CancelId, &'a RefundAccount),
    RefundEmail(&'a CancelId, &'a String),
}

impl Record for Payment {
    type Id = PaymentKey;
    type Part<'a> = PaymentPart<'a>;

    fn record_id(&self) -> &PaymentKey {
        self.key()
    }

    fn partition(key: &PaymentKey) -> Partition {
        Partition::Payment(key.clone())
    }

    fn parts(&self) -> BTreeMap<String, PaymentPart<'_>> {
        let head = PaymentPart::Head(&self.head, self.status());
        let mut parts = BTreeMap::from([(HEAD.to_owned(), head)]);
        if let Some(registration) = &self.registration {
            parts.insert(LINES.to_owned(), PaymentPart::Lines(registration));
        }
        for cancel in &self.cancels {
            parts.insert(format!("{CANCEL}{}", cancel.gate), PaymentPart::Cancel(cancel));
        }
        for external in &self.externals {
            let id = &external.cancellation.id;
            parts.insert(format!("{EXTERNAL}{id}"), PaymentPart::External(external));
        }
        for (id, account) in &self.accounts {
            parts.insert(format!("{ACCOUNT}{id}"), PaymentPart::Account(id, account));
        }
        for (id, email) in &self.refund_emails {
            parts.insert(format!("{EMAIL}{id}"), PaymentPart::RefundEmail(id, email));
        }
        parts
    }

    /// A payment that was never stored is a blank one.
    fn from_rows(key: &PaymentKey, rows: &RecordRows) -> Result<Option<Self>> {
        let head = rows.one::<HeadRow>(HEAD)?;
        let mut payment = head.map_or_else(|| Self::new(key.clone()), Self::from_head);
        payment.registration = rows.one::<LinesRow>(LINES)?;
        payment.cancels = rows.all::<CancelRow>(CANCEL)?;
        payment.cancels.sort_by_key(|cancel| cancel.sequence);
        payment.externals = rows.all::<ExternalRow>(EXTERNAL)?;
        payment.externals.sort_by_key(|external| external.cancellation.at);
        payment.accounts = rows.all::<AccountRow>(ACCOUNT)?.into_iter().collect();
        payment.refund_emails = rows.all::<RefundEmailRow>(EMAIL)?.into_iter().collect();
        payment.subscription = rows.one::<PointerRow>(POINTER)?;
        recover_payouts(&mut payment);
        validate(key, &payment).map_err(|damage| rows.unreadable(damage))?;
        Ok(Some(payment))
    }
}

impl From<PaymentPart<'_>> for RowContent {
    fn from(part: PaymentPart) -> Self {
        match part {
            PaymentPart::Head(head, status) => {
                let first_seen = head.history.entries().first().map(|entry| entry.at);
                let since = head.ledger.as_ref().map(|ledger| ledger.since).or(first_seen);
                let listing = since.map(|since| (IndexGroup::payments(status), since));
                Self { body: encode::<HeadRow>(head), listing }
            }
            PaymentPart::Lines(registration) => Self::unlisted::<LinesRow>(registration),
            PaymentPart::Cancel(cancel) => {
                Self { body: encode::<CancelRow>(cancel), listing: cancel_listing(cancel) }
            }
            PaymentPart::External(external) => Self::unlisted::<ExternalRow>(external),
            PaymentPart::Account(id, account) => {
                Self::unlisted::<AccountRow>(&(id.clone(), account.clone()))
            }
            PaymentPart::RefundEmail(id, email) => {
                Self::unlisted::<RefundEmailRow>(&(id.clone(), email.clone()))
            }
        }
    }
}

/// Schema 1 kept no hint of a refund account, but an open request still has the account itself.
fn recover_payouts(payment: &mut Payment) {
    for cancel in &mut payment.cancels {
        if cancel.terms.payout == Payout::Unrecorded && cancel.status() == CancelStatus::Pending {
            cancel.terms.payout = Payout::to(payment.accounts.get(&cancel.id));
            if let Some(open) = cancel.attempts.last_mut().filter(|attempt| !attempt.closed) {
                open.payout = cancel.terms.payout.clone();
            }
        }
    }
}

fn validate(key: &PaymentKey, payment: &Payment) -> Result<(), Damage> {
    require(payment.key() == key, "its head names another payment")?;
    let cancels = &payment.cancels;
    require(cancels.is_empty() || payment.paid().is_some(), "it has refunds, but is not paid")?;
    let sequences = cancels.iter().map(|cancel| cancel.sequence);
    let is_in_order = sequences.clone().is_sorted_by(|a, b| a < b)
        && sequences.max().is_none_or(|last| last < payment.request_count());
    require(is_in_order, "its requests are out of order")?;
    let lines = payment.registration.as_ref().map_or(&[][..], Registration::lines);
    let mut claims = cancels.iter().flat_map(|cancel| &cancel.claims);
    require(
        claims.all(|claim| lines.get(claim.line).is_some_and(|it| claim.quantity <= it.quantity)),
        "a request claims units that were not bought",
    )
}

stored_struct!(HeadRow for Head {
    "key" => key: PaymentKey,
    "ledger" => ledger: Option<LedgerJson>,
    "wrongChannel" => wrong_channel: Option<MoneyJson>,
    "notOwed" => not_owed: bool,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    "hasUntoldRefunds" => has_untold_refunds: bool,
    "watch" => watch: Option<WatchJson>,
    "isBehind" => has_unrecorded_cancellations: bool,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    "unattributed" => unattributed: Vec<CancellationJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    "unknownStatus" => unknown_status: Option<String>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    "registeredAfterFullRefund" => registered_after_full_refund: bool,
    "archive" => archive: ArchiveJson,
    "history" => history: HistoryJson,
});

impl Row for HeadRow {
    const SCHEMA: u32 = 3;

    fn upgrade(schema: u32, body: &mut Value) {
        if schema == 1 {
            add_field(body, "archive", json!({ "requests": 0, "versions": 0 }));
        }
    }

    fn validate(head: &Head) -> Result<(), Damage> {
        let is_paid = head.ledger.as_ref().is_some_and(|it| it.standing == LedgerStatus::Paid);
        require(is_paid || !head.not_owed, "is to be refunded, but is not paid")
    }
}

stored_struct!(LedgerJson for Ledger {
    "standing" => standing: LedgerStatusJson,
    "since" => since: Time,
    "currency" => currency: Currency,
    "total" => total: TaxSplitJson,
    "cancelled" => cancelled: TaxSplitJson,
    "disputes" => disputes: Vec<DisputeJson>,
    "processor" => processor: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    "promotion" => promotion: Option<PromotionJson>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    "undelivered" => undelivered: Vec<CancellationId>,
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    "isFree" => is_free: bool,
});

stored_struct!(PromotionJson for Promotion {
    "discount" => discount: Amount,
    "cancelledAtPortone" => cancelled_at_portone: Amount,
    "statesCash" => states_cash: bool,
});

stored_struct!(ArchiveJson for Archive {
    "requests" => requests: usize,
    "versions" => versions: u64,
});

stored_enum!(LedgerStatusJson for LedgerStatus {
    "WAITING" => Waiting,
    "FAILED" => Failed,
    "PAID" => Paid,
});

stored_struct!(DisputeJson for Dispute {
    "reason" => reason: String,
    "createdAt" => created_at: Time,
    "resolved" => resolved: bool,
});

stored_struct!(WatchJson for Watch {
    "since" => since: Time,
    "until" => until: Time,
});

stored_struct!(LinesRow for Registration {
    "merchant" => merchant: MerchantId,
    "currency" => currency: Currency,
    "lines" => lines: Vec<LineJson>,
});

impl Row for LinesRow {
    const SCHEMA: u32 = 3;

    fn validate(Registration { lines, .. }: &Registration) -> Result<(), Damage> {
        require(lines.is_sorted_by(|a, b| a.id < b.id), "has lines out of order")?;
        let is_possible =
            |line: &Line| (1..=MAX_QUANTITY).contains(&line.quantity) && line.amount.taxable() >= 0;
        require(lines.iter().all(is_possible), "has a line with an impossible quantity or amount")
    }
}

stored_struct!(LineJson for Line {
    "id" => id: ItemId,
    "amount" => amount: TaxSplitJson,
    "quantity" => quantity: Amount,
    #[serde(skip_serializing_if = "Option::is_none")]
    "name" => name: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    "merchant" => merchant: Option<MerchantId>,
    #[serde(default, skip_serializing_if = "Amount::is_zero")]
    "points" => points: Amount,
});

stored_struct!(ExternalRow for External {
    "cancellation" => cancellation: CancellationJson,
    "surplusOf" => surplus_of: Option<CancelId>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    "shares" => seller_shares: Vec<SellerShare>,
});

impl Row for ExternalRow {
    const SCHEMA: u32 = 3;

    fn validate(external: &External) -> Result<(), Damage> {
        validate_shares(&external.seller_shares)
    }
}

stored_value!(AccountRow((CancelId, RefundAccountJson)));

impl Row for AccountRow {
    const SCHEMA: u32 = 1;
}

stored_struct!(RefundAccountJson for RefundAccount {
    "bank" => bank: String,
    "number" => number: String,
    "holderName" => holder_name: String,
    "holderPhoneNumber" => holder_phone_number: Option<String>,
});

stored_value!(RefundEmailRow((CancelId, String)));

impl Row for RefundEmailRow {
    const SCHEMA: u32 = 1;
}

stored_value!(
    /// The subscription that a payment id belongs to.
    PointerRow(SubscriptionId)
);

impl Row for PointerRow {
    const SCHEMA: u32 = 1;
}
