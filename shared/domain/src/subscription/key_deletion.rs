//! The end of a billing key: Hanbeon deletes it after a cancel, or hears that someone else has.

use jiff::{SignedDuration, Timestamp};

use super::{ChargeState, Subscription, SubscriptionStatus};
use crate::{
    attempt::UNKNOWN_TOO_LONG,
    ids::{BillingKey, PaymentKey},
    refusal::{Refusal, RefusalCode},
};

const SHORTEST_WAIT: SignedDuration = SignedDuration::from_mins(1);
const LONGEST_WAIT: SignedDuration = SignedDuration::from_hours(6);

/// A card that stays in the wallet until it is deleted at PortOne, even past a restart.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct KeyDeletion {
    pub card: u32,
    pub since: Timestamp,
    pub due_at: Timestamp,
    /// Why it has failed, once it has been waiting for an hour.
    pub problem: Option<String>,
}

/// What came of one try to delete a key.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum KeyFate {
    Deleted,
    /// A live subscription uses it, so it stays.
    InUse,
    /// Something must finish first.
    Waits,
    Failed(String),
}

impl Subscription {
    /// The keys that it may still charge.
    pub fn keys_in_use(&self) -> impl Iterator<Item = &BillingKey> {
        let offered = self.head.offered_card.as_ref().map(|offered| offered.card);
        let is_live = self.head.status != SubscriptionStatus::Cancelled;
        let cards = offered.into_iter().chain([self.head.card]).filter(move |_| is_live);
        cards.filter_map(|card| self.key_of(card))
    }

    /// The key whose turn it is, once no charge, revoke or refund is left to begin.
    pub fn key_to_delete(&self, now: Timestamp) -> Option<&BillingKey> {
        let is_needed =
            |card| self.charges.iter().any(|it| it.card == card && it.is_unfinished(now));
        let deletions = self.head.key_deletions.iter();
        (deletions.filter(|it| it.due_at <= now && !is_needed(it.card)))
            .find_map(|deletion| self.key_of(deletion.card))
            .filter(|_| self.payment_to_refund().is_none())
    }

    /// The payments that Hanbeon has refunded by itself. A key outlasts their open refunds.
    pub fn payments_given_back(&self) -> impl Iterator<Item = &PaymentKey> {
        let on_cancel = self.plan_payments().filter(|paid| paid.cancel_refund.is_some());
        let not_owed = self.charges.iter().filter(|charge| charge.state == ChargeState::NotOwed);
        on_cancel.map(|paid| &paid.payment).chain(not_owed.map(|charge| &charge.payment))
    }

    pub fn record_key_fate(&mut self, key: &BillingKey, fate: &KeyFate, now: Timestamp) {
        let is_it = |deletion: &KeyDeletion| self.key_of(deletion.card) == Some(key);
        let Some(index) = self.head.key_deletions.iter().position(is_it) else { return };
        let head = &mut self.head;
        let deletion = &mut head.key_deletions[index];
        let waited = now.duration_since(deletion.since);
        deletion.due_at = now + waited.clamp(SHORTEST_WAIT, LONGEST_WAIT);
        match fate {
            KeyFate::Waits => return,
            KeyFate::Failed(problem) => {
                deletion.problem = (waited >= UNKNOWN_TOO_LONG).then(|| problem.clone());
                return;
            }
            KeyFate::Deleted => {
                // After a restart, an earlier card's deletion can end after the present one's.
                head.deleted_card = head.deleted_card.max(Some(deletion.card));
                head.history.record(now, "BILLING_KEY_DELETED");
            }
            KeyFate::InUse => {
                head.history.record(now, "BILLING_KEY_KEPT").detail("a live subscription uses it");
            }
        }
        head.key_deletions.remove(index);
        self.delete_unused_cards();
    }

    /// PortOne shows the key as deleted. Its booking stays, and fails unless the card is changed.
    pub fn record_deleted_key(&mut self, key: &BillingKey, now: Timestamp) {
        let is_live = self.head.status != SubscriptionStatus::Cancelled;
        if is_live && self.billing_key() == Some(key) && !self.has_deleted_key() {
            self.head.deleted_card = Some(self.head.card);
            self.head.history.record(now, "BILLING_KEY_DELETED").detail("outside Hanbeon");
        }
    }

    pub fn has_deleted_key(&self) -> bool {
        self.head.deleted_card == Some(self.head.card)
    }

    /// Whether it has learned since `before` that the key which it needs is deleted.
    pub fn has_lost_billing_key(&self, before: Option<&Self>) -> bool {
        self.head.status != SubscriptionStatus::Cancelled
            && self.has_deleted_key()
            && before.is_some_and(|before| before.head.deleted_card != self.head.deleted_card)
    }

    /// Its deletion may be on its way to PortOne, and would take the card from under a new charge.
    pub(super) fn require_key_to_stay(&self, key: Option<&BillingKey>) -> Result<(), Refusal> {
        let mut deletions = self.head.key_deletions.iter();
        if key.is_some() && deletions.any(|deletion| self.key_of(deletion.card) == key) {
            let detail = "billingKey: it is being deleted, as a cancel has asked; issue another";
            return Err(RefusalCode::BillingKeyDeleted.because(detail));
        }
        Ok(())
    }

    pub(super) fn plan_key_deletion(&mut self, now: Timestamp) {
        let card = self.head.card;
        if self.billing_key().is_some() && !self.is_to_be_deleted(card) {
            self.head.key_deletions.push(KeyDeletion {
                card,
                since: now,
                due_at: now,
                problem: None,
            });
        }
    }

    pub(super) fn is_to_be_deleted(&self, card: u32) -> bool {
        self.head.key_deletions.iter().any(|deletion| deletion.card == card)
    }
}
