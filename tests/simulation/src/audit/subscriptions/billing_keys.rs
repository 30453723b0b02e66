//! A billing key is deleted when a cancel has asked for that, and never while it is needed.

use hanbeon_domain::subscription::SubscriptionStatus;
use portone_sim::Operation;

use super::Subscriber;
use crate::{
    audit::{Findings, demand},
    scenario::{Action, CARDS, CardTrouble, SubscriptionRequest, card_id},
};

fn deletes_key(request: SubscriptionRequest) -> bool {
    matches!(request, SubscriptionRequest::CancelNow { deletes_key: true, .. })
}

impl Subscriber<'_> {
    pub(super) fn has_dead_card(&self) -> bool {
        (0..CARDS).any(|card| self.is_dead(card))
    }

    fn is_dead(&self, own_card: usize) -> bool {
        self.has_step(|action| match *action {
            Action::Trouble { subscriber, card, trouble: CardTrouble::Dies } => {
                (subscriber, card) == (self.number, own_card)
            }
            _ => false,
        })
    }

    /// Less those that the scenario has their processor end.
    pub(super) fn deleted_keys(&self) -> Vec<String> {
        let cards = (0..CARDS).filter(|&card| !self.is_dead(card));
        let keys = cards.map(|card| card_id(self.number, card));
        let books = |key: &String| self.world.portone.billing_key(key).expect("it was issued");
        keys.filter(|key| books(key).deleted_at.is_some()).collect()
    }

    pub(super) fn check_billing_keys(&self, findings: &mut Findings) {
        let (id, deleted) = (&self.summary.subscription_id, self.deleted_keys());
        let is_asked = deleted.is_empty() || self.has_asked(deletes_key);
        demand!(findings, "a key is deleted only as asked", is_asked, "{deleted:?}");
        if self.has_dead_card() {
            return;
        }

        let is_cancelled = self.summary.status == SubscriptionStatus::Cancelled;
        let last_end = self.steps().rfind(|it| it.becomes(SubscriptionStatus::Cancelled));
        let is_due = is_cancelled
            && last_end.is_some_and(|it| it.before.has_billing_key && it.asks(deletes_key));
        let is_done = self.summary.billing_key_deleted && !deleted.is_empty();
        demand!(findings, "a key is deleted as asked", is_done || !is_due, "{id}");

        let mut sends = self.world.journal.sends.iter();
        let booked =
            sends.rfind(|it| it.operation == Operation::CreateSchedule && it.body.contains(id));
        let is_booked_on_deleted = booked.is_some_and(|sent| {
            deleted.iter().any(|key| sent.body.contains(key))
                && self.summary.scheduled_payment_id.as_ref() == Some(&sent.payment)
        });
        let is_lost = !is_cancelled && (self.summary.billing_key_deleted || is_booked_on_deleted);
        demand!(findings, "a key that is needed stays", !is_lost, "{id}: {deleted:?}");
    }
}
