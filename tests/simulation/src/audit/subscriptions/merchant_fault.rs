//! I15: only a customer's own card gets them dunned, mailed or cancelled.

use std::collections::BTreeSet;

use hanbeon_contract::responses::InvoiceKind;
use hanbeon_domain::{
    incident::IncidentKind,
    subscription::{EndCause, SubscriptionStatus},
};
use portone_sim::{Operation, Payment};

use super::Subscriber;
use crate::{
    audit::{Findings, demand},
    books::is_subscriber,
    scenario::Action,
};

impl Subscriber<'_> {
    pub(super) fn check_blame(&self, findings: &mut Findings) {
        let (id, journal) = (&self.summary.subscription_id, &self.world.journal);
        let is_misconfigured = self.has_step(|action| matches!(action, Action::Misconfigure(_)));
        let is_reported =
            self.views.incidents.iter().any(|it| it.kind == IncidentKind::ChargesRefused);
        demand!(
            findings,
            "I15 PortOne refuses no charge without cause",
            is_misconfigured || !is_reported,
            "{id}"
        );
        let waiting = &self.summary.open_charge;
        demand!(
            findings,
            "I15 a charge is made once the store is mended",
            waiting.is_none(),
            "{waiting:?}"
        );
        // A dead or missing billing key is the customer's to replace, and leaves nothing in the books.
        if self.has_dead_card() || self.began_without_card() {
            return;
        }

        let payments = self.world.portone.payments();
        let payments = payments.filter(|it| is_subscriber(&it.customer, self.number));
        let declines: usize = payments.map(declines_of).sum();
        let dunnings = self.count_events("past_due");
        demand!(findings, "I15 only a decline is dunned", dunnings <= declines, "{id}");
        let mails = journal.mails.iter().filter(|it| it.to.iter().any(|to| to.starts_with(id)));
        let mails = mails.map(|mail| &mail.text).collect::<BTreeSet<_>>().len();
        let lapses = self.count_commits(|before, after| {
            before.end_cause.is_none() && after.end_cause == Some(EndCause::NoConsent)
        });
        let is_dunned = mails > self.count_events("renewal_upcoming") + lapses;
        demand!(findings, "I15 only a decline is mailed", !is_dunned || declines > 0, "{id}");

        let has_failed_to_pay = match self.summary.status {
            SubscriptionStatus::Cancelled => match self.summary.end_cause {
                Some(EndCause::Requested) => !self.has_asked(|it| it.ending().is_some()),
                Some(EndCause::NoConsent) => !self.world.scenario.requires_consent,
                _ => true,
            },
            SubscriptionStatus::Incomplete | SubscriptionStatus::PastDue => true,
            _ => false,
        };
        let has_cause = !has_failed_to_pay || self.was_last_charge_declined();
        demand!(findings, "I15 only a decline ends the tries", has_cause, "{id}");
    }

    /// Whether the card was declined after the last direct charge for a period was first sent, if there was one.
    fn was_last_charge_declined(&self) -> bool {
        let (journal, id) = (&self.world.journal, &self.summary.subscription_id);
        let is_extra = |payment: &String| {
            self.invoices
                .iter()
                .any(|it| it.kind == InvoiceKind::Extra && it.payment_id.as_ref() == Some(payment))
        };
        let last = journal
            .sends
            .iter()
            .filter(|it| !is_extra(&it.payment))
            .rfind(|it| it.operation == Operation::Charge && it.body.contains(id));
        let sent_at = last.and_then(|last| journal.first_send(&last.key)).map(|first| first.at);
        let payments = self.world.portone.payments();
        let mut declined =
            payments.filter(|it| is_subscriber(&it.customer, self.number) && declines_of(it) > 0);
        declined.any(|payment| Some(payment.updated_at) >= sent_at)
    }
}

/// A failure with no processor's code never reached the card.
fn declines_of(payment: &Payment) -> usize {
    let failures = payment.attempts.iter().filter_map(|attempt| attempt.failure.as_ref());
    failures.filter(|failure| !failure.pg_code.is_empty()).count()
}
