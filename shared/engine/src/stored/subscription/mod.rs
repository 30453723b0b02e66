//! A subscription's rows, and those of plans and coupons.

mod account;
mod catalog;
mod charge;
mod life;

use std::collections::BTreeMap;

use account::AccountJson;
pub(crate) use account::{Entry, EntryRow};
pub(crate) use catalog::{CouponRow, PlanRow, PlanWalk, PlanWalkRow};
pub(crate) use charge::ChargeRow;
use hanbeon_domain::{
    gateway::Customer,
    ids::{BillingKey, PlanId, SubscriptionId},
    subscription::{
        Account, CardFacts, Charge, Dunning, Head, OfferedCard, Origin, Repair, Subscription,
        SubscriptionStatus, Term, Wallet,
    },
};
use life::{
    CancelOptionsJson, ConsentJson, EndingJson, KeyDeletionJson, NoticeJson, PauseJson,
    RestartedJson,
};
use serde_json::{Value, json};

use super::{
    Damage, Format, Record, RecordRows, Row, RowContent, add_field, encode,
    keys::{CHARGE, HEAD, IndexGroup, Partition, WALLET},
    require,
    values::{HistoryJson, PeriodJson, Time},
};
use crate::error::Result;

#[derive(PartialEq)]
pub(crate) enum SubscriptionPart<'a> {
    Head(&'a Head),
    Charge(&'a Charge),
    Wallet(&'a Wallet),
}

impl Record for Subscription {
    type Id = SubscriptionId;
    type Part<'a> = SubscriptionPart<'a>;

    fn record_id(&self) -> &SubscriptionId {
        self.id()
    }

    fn partition(id: &SubscriptionId) -> Partition {
        Partition::Subscription(id.clone())
    }

    fn parts(&self) -> BTreeMap<String, SubscriptionPart<'_>> {
        let mut parts = BTreeMap::from([(HEAD.to_owned(), SubscriptionPart::Head(&self.head))]);
        for charge in &self.charges {
            parts.insert(format!("{CHARGE}{:06}", charge.number), SubscriptionPart::Charge(charge));
        }
        if let Some(wallet) = &self.wallet {
            parts.insert(WALLET.to_owned(), SubscriptionPart::Wallet(wallet));
        }
        parts
    }

    fn from_rows(id: &SubscriptionId, rows: &RecordRows) -> Result<Option<Self>> {
        let Some(head) = rows.one::<HeadRow>(HEAD)? else { return Ok(None) };
        let (charges, wallet) = (rows.all::<ChargeRow>(CHARGE)?, rows.one::<WalletRow>(WALLET)?);
        let mut subscription = Self { head, charges: charges.into_iter().collect(), wallet };
        subscription.complete_released_record();
        validate(id, &subscription).map_err(|damage| rows.unreadable(damage))?;
        Ok(Some(subscription))
    }
}

impl From<SubscriptionPart<'_>> for RowContent {
    fn from(part: SubscriptionPart) -> Self {
        match part {
            SubscriptionPart::Head(head) => Self {
                body: encode::<HeadRow>(head),
                listing: Some((IndexGroup::subscriptions(head.status), head.created_at)),
            },
            SubscriptionPart::Charge(charge) => {
                Self { body: encode::<ChargeRow>(charge), listing: charge::listing_of(charge) }
            }
            SubscriptionPart::Wallet(wallet) => Self::unlisted::<WalletRow>(wallet),
        }
    }
}

fn validate(id: &SubscriptionId, subscription: &Subscription) -> Result<(), Damage> {
    require(subscription.id() == id, "its head names another subscription")?;
    let Subscription { head, charges, wallet } = subscription;
    let numbers = charges.iter().map(|charge| charge.number).chain([head.next_charge]);
    require(numbers.is_sorted_by(|a, b| a < b), "its charges are out of order")?;
    let has_card = subscription.billing_key().is_some() || (head.is_cardless && wallet.is_some());
    require(has_card || head.status == SubscriptionStatus::Cancelled, "it has no billing key")?;
    let is_held = |card| wallet.as_ref().is_some_and(|wallet| wallet.cards.contains_key(card));
    require(head.key_deletions.iter().all(|it| is_held(&it.card)), "it lacks a key to delete")
}

stored_struct!(HeadRow for Head {
    "id" => id: SubscriptionId,
    "status" => status: StatusJson,
    "customerId" => customer_id: String,
    "plan" => plan: PlanRow,
    "quantity" => quantity: u32,
    "pendingPlan" => pending_plan: Option<PlanRow>,
    "pendingQuantity" => pending_quantity: Option<u32>,
    "droppedPlan" => dropped_plan: Option<PlanId>,
    "droppedQuantity" => dropped_quantity: Option<u32>,
    "term" => term: Option<TermJson>,
    "cancelAtPeriodEnd" => cancel_at_period_end: bool,
    #[serde(default, skip_serializing_if = "CancelOptionsJson::is_empty")]
    "cancelOptions" => cancel_options: CancelOptionsJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    "pause" => pause: Option<PauseJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    "trialMovedTo" => trial_moved_to: Option<Time>,
    "dunning" => dunning: Option<DunningJson>,
    "ending" => ending: Option<EndingJson>,
    "createdAt" => created_at: Time,
    "origin" => origin: OriginJson,
    #[serde(skip_serializing_if = "Option::is_none")]
    "restart" => restart: Option<RestartedJson>,
    "account" => account: AccountJson,
    #[serde(default, skip_serializing_if = "is_default")]
    "requiresConsent" => requires_consent: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    "consent" => consent: Option<ConsentJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    "notice" => notice: Option<NoticeJson>,
    #[serde(default)]
    "noticeDays" => notice_days: u16,
    "nextCharge" => next_charge: usize,
    "termsSince" => terms_since: usize,
    "anchorSince" => anchor_since: usize,
    #[serde(default, skip_serializing_if = "is_default")]
    "contactsSince" => contacts_since: usize,
    "card" => card: u32,
    "isCardless" => is_cardless: bool,
    "cardFacts" => card_facts: Option<CardFactsJson>,
    "offeredCard" => offered_card: Option<OfferedCardJson>,
    #[serde(skip_serializing_if = "Option::is_none")]
    "deletedCard" => deleted_card: Option<u32>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    "keyDeletions" => key_deletions: Vec<KeyDeletionJson>,
    "repair" => repair: Option<RepairJson>,
    #[serde(default)]
    "earlierRepairs" => earlier_repairs: Vec<RepairJson>,
    "history" => history: HistoryJson,
});

/// What most subscriptions never use is left out, which keeps their heads small.
fn is_default<T: Default + PartialEq>(value: &T) -> bool {
    *value == T::default()
}

impl Row for HeadRow {
    const SCHEMA: u32 = 3;

    /// The counter and the running period's account follow from the charges, once those are read.
    fn upgrade(_schema: u32, body: &mut Value) {
        add_field(body, "quantity", 1);
        add_field(body, "account", json!(AccountJson::from_value(&Account::default())));
        add_field(body, "isCardless", false);
        for number in ["nextCharge", "termsSince", "anchorSince"] {
            add_field(body, number, 0);
        }
    }

    fn validate(head: &Head) -> Result<(), Damage> {
        use SubscriptionStatus::{Cancelled, Incomplete, PastDue, Paused};
        let needs_term = !matches!(head.status, Incomplete | Cancelled);
        require(head.term.is_some() || !needs_term, "is running, but has no period")?;
        let next_plan = head.pending_plan.as_ref().unwrap_or(&head.plan);
        catalog::validate_terms(&head.plan, head.quantity)?;
        catalog::validate_terms(next_plan, head.pending_quantity.unwrap_or(head.quantity))?;
        account::validate(&head.account)?;
        require(head.pause.is_some() || head.status != Paused, "is PAUSED, but has no pause")?;
        let refund = head.ending.and_then(|ending| ending.refund);
        require(refund.is_none_or(|it| it.unassigned <= it.amount), "owes more than its refund")?;
        let is_past_due = head.status == PastDue;
        require(head.dunning.is_some() == is_past_due, "has a status that its retries contradict")
    }
}

stored_struct!(WalletRow for Wallet {
    "customer" => customer: CustomerJson,
    "cards" => cards: BTreeMap<u32, BillingKey>,
});

impl Row for WalletRow {
    const SCHEMA: u32 = 1;
}

stored_enum!(StatusJson for SubscriptionStatus {
    "INCOMPLETE" => Incomplete,
    "TRIALING" => Trialing,
    "ACTIVE" => Active,
    "PAST_DUE" => PastDue,
    "CANCELLED" => Cancelled,
    "PAUSED" => Paused,
});

stored_struct!(TermJson for Term {
    "anchor" => anchor: Time,
    "period" => period: PeriodJson,
});

stored_struct!(DunningJson for Dunning {
    "unpaidFrom" => unpaid_from: Time,
    "failedAt" => failed_at: Time,
    "nextRetryAt" => next_retry_at: Time,
    #[serde(default)]
    "isExhausted" => is_exhausted: bool,
});

stored_struct!(OriginJson for Origin {
    "imported" => imported: bool,
    "terms" => terms: String,
    "card" => card: String,
    "status" => status: Option<StatusJson>,
});

stored_struct!(CardFactsJson for CardFacts {
    "processors" => processors: Vec<String>,
    "isMobile" => is_mobile: bool,
});

stored_struct!(OfferedCardJson for OfferedCard {
    "card" => card: u32,
    "facts" => facts: Option<CardFactsJson>,
});

stored_struct!(RepairJson for Repair {
    "at" => at: Time,
    "found" => found: String,
});

stored_struct!(CustomerJson for Customer {
    "id" => id: String,
    "name" => name: String,
    "email" => email: String,
    "phoneNumber" => phone_number: String,
});
