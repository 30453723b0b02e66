//! What about a subscription needs a person. Each cause is an incident of its own.

use jiff::{SignedDuration, Timestamp};

use super::{Charge, ChargeState, Repair, Subscription, Tally, Visit};
use crate::{
    attempt::UNKNOWN_TOO_LONG,
    incident::{Concern, IncidentKind, Subject, SubjectKind},
};

/// The findings of one hour are taken for one meddling.
const SAME_REPAIR_WITHIN: SignedDuration = SignedDuration::from_hours(1);
/// Keeps the head row small. Past it, the oldest repair's incident closes.
const MAX_EARLIER_REPAIRS: usize = 20;

impl Concern {
    pub fn renewals_failing(Tally { paid, failed }: Tally) -> Self {
        let detail = format!("{failed} of {} renewals have failed within an hour", paid + failed);
        Self::new(IncidentKind::RenewalsFailing, Subject::stack("renewals"), "", detail)
    }
}

impl Charge {
    /// What it has been waiting for, if that has taken too long.
    pub(super) fn long_wait(&self, now: Timestamp) -> Option<&'static str> {
        let (since, what) = match self.state {
            ChargeState::Charging => (self.opened_at, "has had no outcome"),
            ChargeState::Booking if !self.was_refused => (self.opened_at, "has not been booked"),
            ChargeState::Booked { .. } => (self.time_to_pay?, "has been due with no outcome"),
            ChargeState::Revoking { since } => (since, "has not been revoked"),
            _ => return None,
        };
        (now >= since + UNKNOWN_TOO_LONG).then_some(what)
    }
}

impl Subscription {
    pub fn concerns(&self, now: Timestamp) -> Vec<Concern> {
        let of_charges = self.charges.iter().flat_map(|charge| {
            [self.outcome_unknown(charge, now), self.refused(charge), self.paid_wrongly(charge)]
        });
        let repairs = self.head.earlier_repairs.iter().chain(&self.head.repair).map(|repair| {
            self.concern(IncidentKind::AuditRepair, &repair.at.to_string(), &repair.found)
        });
        let deletions = self.head.key_deletions.iter().filter_map(|deletion| {
            let what =
                format!("its billing key could not be deleted ({})", deletion.problem.as_ref()?);
            Some(self.concern(
                IncidentKind::BillingKeyNotDeleted,
                &deletion.card.to_string(),
                &what,
            ))
        });
        of_charges
            .flatten()
            .chain(repairs)
            .chain(self.refund_not_begun())
            .chain(deletions)
            .collect()
    }

    /// Ends a visit. Time alone is no incident: PortOne may have had the answer all along, so a long
    /// wait counts only once asking has not ended it.
    pub fn note_overdue_charges(&mut self, visit: &Visit, now: Timestamp) {
        for charge in self.charges.iter_mut() {
            let tried = [&visit.asked, &visit.sent, &visit.revoked];
            let was_tried = tried.iter().any(|numbers| numbers.contains(&charge.number));
            if (was_tried || visit.failed_lookup.is_some()) && charge.long_wait(now).is_some() {
                charge.is_overdue = true;
            }
        }
        let is_late =
            self.refund_waits_since().is_some_and(|since| now >= since + UNKNOWN_TOO_LONG);
        let was_tried =
            self.payment_to_refund().is_some_and(|it| visit.refunded.contains(&it.payment));
        if let Some(refund) = self.cancel_refund_mut().filter(|_| is_late && was_tried) {
            refund.is_overdue = true;
        }
    }

    /// Reports what an audit put right in a record that had no charge open and nothing due.
    pub fn report_audit(&mut self, before: &Self, visit: &Visit, now: Timestamp) {
        let is_paid = |state: &ChargeState| matches!(state, ChargeState::Paid { .. });
        let found_paid = before.charges.iter().any(|was| {
            visit.answered.contains(&was.number)
                && !is_paid(&was.state)
                && self.charges.get(was.number).is_some_and(|is| is_paid(&is.state))
        });
        if found_paid {
            self.note_repair("a charge was paid at PortOne and had no period", now);
        } else if before.wants_booking_now(now) {
            self.note_repair("it had no booked renewal", now);
        }
    }

    pub(super) fn note_repair(&mut self, found: &str, now: Timestamp) {
        let head = &mut self.head;
        if head.repair.as_ref().is_some_and(|last| now < last.at + SAME_REPAIR_WITHIN) {
            return;
        }
        let earlier = head.repair.replace(Repair { at: now, found: found.to_owned() });
        head.earlier_repairs.extend(earlier);
        if head.earlier_repairs.len() > MAX_EARLIER_REPAIRS {
            head.earlier_repairs.remove(0);
        }
    }

    fn concern(&self, kind: IncidentKind, occasion: &str, what: &str) -> Concern {
        let subject = Subject { kind: SubjectKind::Subscription, id: self.id().to_string() };
        Concern::new(kind, subject, occasion, format!("subscription {}: {what}", self.id()))
    }

    fn concern_about(&self, charge: &Charge, kind: IncidentKind, what: &str) -> Concern {
        let payment = charge.payment.as_str();
        self.concern(kind, payment, &format!("payment {payment} {what}"))
            .with_amount(charge.price.clone())
    }

    fn outcome_unknown(&self, charge: &Charge, now: Timestamp) -> Option<Concern> {
        let what = charge.long_wait(now).filter(|_| charge.is_overdue)?;
        let what = format!("{what} for over an hour");
        Some(self.concern_about(charge, IncidentKind::OutcomeUnknown, &what))
    }

    fn refund_not_begun(&self) -> Option<Concern> {
        let refund = self.cancel_refund().filter(|refund| refund.is_overdue)?;
        let payment = self.payment_to_refund()?.payment.as_str();
        let what = format!("its refund has waited over an hour for PortOne's books of {payment}");
        let concern = self.concern(IncidentKind::OutcomeUnknown, payment, &what);
        Some(concern.with_amount(self.terms().money(refund.unassigned)))
    }

    /// The merchant's fault is one incident for all the subscriptions that it stops.
    fn refused(&self, charge: &Charge) -> Option<Concern> {
        use ChargeState::{Booking, Charging, Postponed, Unbookable};
        match (&charge.state, &charge.merchant_fault) {
            (Charging | Postponed { .. } | Booking | Unbookable { .. }, Some(fault)) => {
                let detail =
                    format!("charges fail through no fault of the customers' ({})", fault.error);
                let (kind, subject) = (IncidentKind::ChargesRefused, Subject::stack("portone"));
                Some(Concern::new(kind, subject, &fault.cause(), detail))
            }
            (Booking | Unbookable { .. }, None) if charge.was_refused => {
                let what = format!("could not be booked ({})", charge.last_error.as_ref()?);
                Some(self.concern_about(charge, IncidentKind::RenewalNotBooked, &what))
            }
            _ => None,
        }
    }

    pub(super) fn paid_wrongly(&self, charge: &Charge) -> Option<Concern> {
        let ChargeState::Paid { amount, .. } = &charge.state else { return None };
        (*amount != charge.price).then(|| {
            let what = format!("was for {}, but PortOne took {amount}", charge.price);
            self.concern_about(charge, IncidentKind::AmountMismatch, &what)
        })
    }
}
