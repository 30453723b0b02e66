//! What about a payment needs a person. Each cause is a concern of its own, so that a second one
//! neither hides behind the first nor closes it.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::{Cancel, CancelState, Payment, disputes::MAX_DISPUTES};
use crate::{
    attempt::UNKNOWN_TOO_LONG,
    gateway::CancellationStatus,
    incident::{Concern, IncidentKind, Subject, SubjectKind},
    money::TaxSplit,
    policy::Context,
};

const QUEUE_TOO_LONG: SignedDuration = SignedDuration::from_mins(15);

/// A refund to a bank account takes up to two business days.
const REQUESTED_TOO_LONG: SignedDuration = SignedDuration::from_hours(5 * 24);

impl Payment {
    pub fn concerns(&self, context: &Context) -> Vec<Concern> {
        let now = context.now;
        let about_the_whole = [
            self.paid_wrongly(),
            self.paid_on_wrong_channel(),
            self.paid_without_a_charge(context),
            self.has_unknown_status(),
            self.outcome_unknown(now),
            self.queue_blocked(now),
            self.not_owed(),
            self.unowed_refund_failed(),
            self.cancel_refund_failed(),
        ];
        (about_the_whole.into_iter().flatten())
            .chain(self.reviews())
            .chain(self.undelivered_refunds())
            .chain(self.unconfirmed_refunds())
            .chain(self.surplus_cancellations())
            .chain(self.refunds_of_used_units())
            .chain(self.refunds_also_settled_elsewhere())
            .chain(self.slow_cancellations(now))
            .chain(self.open_disputes())
            .collect()
    }

    fn concern(
        &self,
        kind: IncidentKind,
        occasion: &str,
        detail: String,
        amount: TaxSplit,
    ) -> Concern {
        let subject = Subject { kind: SubjectKind::Payment, id: self.key().to_string() };
        Concern::new(kind, subject, occasion, detail).with_amount(self.money(amount))
    }

    fn concern_about(&self, cancel: &Cancel, kind: IncidentKind, what: &str) -> Concern {
        self.concern(kind, cancel.id.as_str(), self.describe(cancel, what), cancel.amount)
    }

    fn describe(&self, cancel: &Cancel, what: &str) -> String {
        format!("cancel request {} of payment {} {what}", cancel.id, self.key())
    }

    /// A concern about the payment as a whole, which ends once the customer has all of it back.
    fn while_money_is_held(&self, kind: IncidentKind, detail: String) -> Option<Concern> {
        self.holds_money().then(|| self.concern(kind, "", detail, self.paid_total()))
    }

    pub(super) fn holds_money(&self) -> bool {
        (self.refunded() + self.settled_elsewhere()).total < self.paid_total().total
    }

    fn paid_wrongly(&self) -> Option<Concern> {
        self.while_money_is_held(IncidentKind::AmountMismatch, self.mismatch()?)
    }

    fn paid_on_wrong_channel(&self) -> Option<Concern> {
        let paid = self.head.wrong_channel.clone()?;
        let detail = format!("payment {} was paid on the other channel type", self.key());
        Some(self.concern(IncidentKind::WrongChannel, "", detail, TaxSplit::ZERO).with_amount(paid))
    }

    fn paid_without_a_charge(&self, context: &Context) -> Option<Concern> {
        let key = self.key();
        if self.subscription.is_some() || !context.policy.has_our_prefix(key) {
            return None;
        }
        let detail = format!("payment {key} has Hanbeon's prefix, but no subscription charged it");
        self.while_money_is_held(IncidentKind::UnownedPayment, detail)
    }

    fn has_unknown_status(&self) -> Option<Concern> {
        let status = self.head.unknown_status.as_ref()?;
        let detail = format!("payment {} has the unknown status {status} at PortOne", self.key());
        Some(self.concern(IncidentKind::UnreadablePayment, "status", detail, self.price().0))
    }

    /// Counted from the first attempt, so that a chain of unanswered attempts is one long wait.
    fn outcome_unknown(&self, now: Timestamp) -> Option<Concern> {
        let cancel = self.cancels.iter().find(|cancel| {
            let Some(open) = cancel.open_attempt() else { return false };
            let first = cancel.present_attempts().next().unwrap_or(open);
            now >= first.sent.frozen_at + UNKNOWN_TOO_LONG
        })?;
        let what = "was sent over an hour ago, and its outcome is not known";
        Some(self.concern_about(cancel, IncidentKind::OutcomeUnknown, what))
    }

    /// The whole queue waits for one thing, so only its first request is named.
    fn queue_blocked(&self, now: Timestamp) -> Option<Concern> {
        let cancel = self.cancels.iter().find(|cancel| {
            cancel.state == CancelState::Queued && now >= cancel.terms.accepted_at + QUEUE_TOO_LONG
        })?;
        let outside = || self.unsettled_externals().next().filter(|_| cancel.terms.all);
        let behind = (self.blocker().map(|blocker| blocker.id.as_str()))
            .or_else(|| outside().map(|cancellation| cancellation.id.as_str()))
            .unwrap_or("a lookup at PortOne");
        let what = format!("has waited over 15 minutes for {behind}");
        Some(self.concern_about(cancel, IncidentKind::QueueBlocked, &what))
    }

    fn not_owed(&self) -> Option<Concern> {
        let subscription = self.subscription.as_ref().filter(|_| self.head.not_owed)?;
        let detail =
            format!("payment {} bought nothing for subscription {subscription}", self.key());
        Some(self.concern(IncidentKind::PaymentNotOwed, "", detail, self.paid_total()))
    }

    fn unowed_refund_failed(&self) -> Option<Concern> {
        if !self.head.not_owed || self.open_cancels().next().is_some() {
            return None;
        }
        let detail = format!("payment {} was not owed, and its refund failed", self.key());
        self.while_money_is_held(IncidentKind::RefundFailed, detail)
    }

    fn cancel_refund_failed(&self) -> Option<Concern> {
        let cancel = self.cancel_refund().filter(|it| it.unattended_failure_at().is_some())?;
        let what = "was the refund of a cancelled subscription, and has failed";
        self.holds_money().then(|| self.concern_about(cancel, IncidentKind::RefundFailed, what))
    }

    fn undelivered_refunds(&self) -> impl Iterator<Item = Concern> {
        let undelivered = self.paid().map_or(&[][..], |ledger| &ledger.undelivered);
        self.known_cancellations().filter(|made| undelivered.contains(&made.id)).map(|made| {
            let (id, key) = (&made.id, self.key());
            let detail =
                format!("payment {key} was cancelled ({id}), but the bank transfer failed");
            self.concern(IncidentKind::RefundNotDelivered, id.as_str(), detail, made.amount)
        })
    }

    fn reviews(&self) -> impl Iterator<Item = Concern> {
        self.cancels.iter().filter_map(|cancel| {
            let CancelState::NeedsReview { cancellation } = &cancel.state else { return None };
            let what = format!("may or may not have made cancellation {cancellation}");
            Some(self.concern_about(cancel, IncidentKind::NeedsReview, &what))
        })
    }

    fn unconfirmed_refunds(&self) -> impl Iterator<Item = Concern> {
        let what =
            "met an error at the card processor, and PortOne's books show nothing either way";
        (self.cancels.iter())
            .filter(|it| it.unconfirmed_doubt().is_some_and(|doubt| !self.is_acknowledged(&doubt)))
            .map(|cancel| self.concern_about(cancel, IncidentKind::GatewayUnconfirmed, what))
    }

    /// A request's first surplus is named by the request alone, as it is in stored incidents.
    fn surplus_cancellations(&self) -> impl Iterator<Item = Concern> {
        let mut seen = BTreeSet::new();
        self.externals.iter().filter_map(move |external| {
            let made = &external.cancellation;
            let cancel = self.cancel(external.surplus_of.as_ref()?)?;
            (made.status == CancellationStatus::Succeeded).then(|| {
                let occasion =
                    if seen.insert(&cancel.id) { cancel.id.as_str() } else { made.id.as_str() };
                let what = format!(
                    "was refunded again ({}), by a send that PortOne carried out very late",
                    made.id
                );
                self.concern(
                    IncidentKind::RefundedTwice,
                    occasion,
                    self.describe(cancel, &what),
                    made.amount,
                )
            })
        })
    }

    /// Requests whose units another had used, which R5 can bring about. `all` is none of them: it
    /// takes only what is left, whichever units it names.
    fn refunds_of_used_units(&self) -> impl Iterator<Item = Concern> {
        let mut left: Vec<_> = self.lines().iter().map(|line| line.quantity).collect();
        let by_items = self.cancels.iter().filter(|it| it.has_given_back() && !it.terms.all);
        let overdrawing = by_items.filter(move |cancel| {
            cancel.claims.iter().for_each(|claim| left[claim.line] -= claim.quantity);
            cancel.claims.iter().any(|claim| claim.quantity > 0 && left[claim.line] < 0)
        });
        let what =
            "is for units that another request has refunded too, by a send that landed very late";
        overdrawing.map(|cancel| self.concern_about(cancel, IncidentKind::RefundedTwice, what))
    }

    fn refunds_also_settled_elsewhere(&self) -> impl Iterator<Item = Concern> {
        let is_overdrawn =
            (self.refunded() + self.settled_elsewhere()).total > self.paid_total().total;
        self.cancels.iter().filter_map(move |cancel| {
            cancel.withdrawal.filter(|withdrawal| withdrawal.settled_elsewhere)?;
            (cancel.completed_at().is_some() || is_overdrawn).then(|| {
                let what = "was settled outside PortOne, and PortOne has refunded that money too";
                let (occasion, detail) =
                    (format!("{}/elsewhere", cancel.id), self.describe(cancel, what));
                self.concern(IncidentKind::RefundedTwice, &occasion, detail, cancel.amount)
            })
        })
    }

    fn slow_cancellations(&self, now: Timestamp) -> impl Iterator<Item = Concern> {
        let requested = self.cancellations(CancellationStatus::Requested);
        requested.filter(move |seen| now >= seen.at + REQUESTED_TOO_LONG).map(|seen| {
            let (id, key) = (&seen.id, self.key());
            let detail = format!("cancellation {id} of payment {key} is unsettled after five days");
            self.concern(IncidentKind::CancellationSlow, id.as_str(), detail, seen.amount)
        })
    }

    fn open_disputes(&self) -> impl Iterator<Item = Concern> {
        let disputes = self.paid().map_or(&[][..], |ledger| &ledger.disputes);
        let concern = |occasion: &str, what: &str| {
            let detail = format!("payment {} is disputed: {what}", self.key());
            self.concern(IncidentKind::Dispute, occasion, detail, self.paid_total())
        };
        let too_many = (disputes.len() >= MAX_DISPUTES)
            .then(|| concern("too many", "it has too many disputes for more to be recorded"));
        let open = disputes.iter().enumerate().filter(|(_, dispute)| !dispute.resolved);
        let open = open.map(move |(index, dispute)| {
            let at = dispute.created_at;
            let shares_its_time = disputes[..index].iter().any(|other| other.created_at == at);
            let occasion = if shares_its_time { format!("{at}/{index}") } else { at.to_string() };
            concern(&occasion, &dispute.reason)
        });
        open.chain(too_many)
    }
}
