//! What PortOne's answer, or a lookup, means for a charge. The charge's own state makes each
//! transition happen once, whether the answer or the webhook comes first.

use jiff::Timestamp;

use super::{Call, Charge, ChargeFailure, ChargeKind, ChargeState, Subscription};
use crate::{
    attempt::{LANDING_TIME, MAX_ATTEMPTS, SendId},
    gateway::{BooksStatus, ErrorKind, GatewayError, PaymentBooks, ScheduleBooks, ScheduleStatus},
    ids::ScheduleId,
    money::Money,
    policy::Context,
};

/// Whether a payment stays, or must be refunded in the same commit (I4).
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[must_use]
pub enum Owed {
    Yes,
    No,
}

/// An inquiry that found no payment.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct AbsentPayment {
    pub began_at: Timestamp,
    pub schedule: Option<ScheduleBooks>,
}

/// What a charge that took no money has left in PortOne's books.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Trace {
    FailedPayment,
    NoPayment,
}

/// Whose fault it is that a charge took no money.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Fault {
    Customers,
    /// The merchant's or PortOne's.
    NotCustomers,
}

impl Subscription {
    /// `looked_up_at` is when the lookup began, if it was of this one payment.
    pub fn record_payment_lookup(
        &mut self,
        books: &PaymentBooks,
        looked_up_at: Option<Timestamp>,
        context: &Context,
    ) -> Owed {
        let Some(number) = self.charge_of(&books.key).map(|charge| charge.number) else {
            return Owed::Yes;
        };
        let mut owed = Owed::Yes;
        match books.status {
            BooksStatus::Paid => owed = self.record_paid(number, books, context.now),
            BooksStatus::Failed => self.record_failed_payment(number, books, looked_up_at, context),
            BooksStatus::Waiting => self.stop_resending(number),
        }
        if books.status != BooksStatus::Waiting {
            self.end_recheck(number, context.now);
        }
        self.align_charges(context.now);
        owed
    }

    pub fn record_absent_payment(
        &mut self,
        number: usize,
        absent: &AbsentPayment,
        context: &Context,
    ) {
        let now = context.now;
        match (&self.charges[number].state, &absent.schedule) {
            (ChargeState::Charging, _) => {
                self.settle_unseen_charge(number, absent.began_at, context)
            }
            (ChargeState::Retired { .. }, _) => self.end_recheck(number, absent.began_at),
            _ if !self.charges[number].may_be_scheduled() => {}
            (_, Some(schedule)) => self.record_schedule(number, schedule, context),
            (ChargeState::Booking, None) => {
                self.settle_unseen_booking(number, absent.began_at, now)
            }
            (ChargeState::Booked { at } | ChargeState::Revoking { since: at }, None)
                if absent.began_at >= *at + LANDING_TIME =>
            {
                self.withdraw_missing_schedule(number, now);
            }
            _ => {}
        }
        self.align_charges(now);
    }

    pub fn record_booking(&mut self, number: usize, schedule: &ScheduleId, now: Timestamp) {
        let charge = &mut self.charges[number];
        match charge.state {
            ChargeState::Booking | ChargeState::Unbookable { .. } => {
                (charge.state, charge.last_error) = (ChargeState::Booked { at: now }, None);
                (charge.schedule, charge.merchant_fault) = (Some(schedule.clone()), None);
                self.head.history.record(now, "RENEWAL_BOOKED").detail(&charge.payment);
            }
            // A stalled worker has booked an id that was withdrawn meanwhile.
            ChargeState::Retired { .. } if charge.schedule.as_ref() != Some(schedule) => {
                charge.schedule = Some(schedule.clone());
                self.begin_revoke(number, now);
            }
            _ => {}
        }
        self.align_charges(now);
    }

    pub fn record_revoke(&mut self, number: usize, schedule: &ScheduleId, now: Timestamp) {
        let charge = &self.charges[number];
        if matches!(charge.state, ChargeState::Revoking { .. })
            && charge.schedule.as_ref() == Some(schedule)
        {
            self.withdraw(number, now);
        }
        self.align_charges(now);
    }

    /// Safe at any later time: a worker that wakes after the matter was settled changes nothing.
    pub fn record_error(
        &mut self,
        number: usize,
        call: &Call,
        error: &GatewayError,
        context: &Context,
    ) {
        match call {
            Call::Charge { send, .. } | Call::Book { send, .. } => {
                self.record_send_error(number, *send, error, context);
            }
            Call::Revoke(_) => {
                let charge = &mut self.charges[number];
                if matches!(charge.state, ChargeState::Revoking { .. }) {
                    charge.last_error = Some(error.clone());
                }
            }
        }
        self.align_charges(context.now);
    }

    fn record_send_error(
        &mut self,
        number: usize,
        send: SendId,
        error: &GatewayError,
        context: &Context,
    ) {
        let charge = &mut self.charges[number];
        let is_open = charge.open_attempt().is_some_and(|open| open.number == send.attempt);
        let Some(attempt) = charge.attempt.as_mut().filter(|_| is_open) else { return };
        // Our own credentials are no reason to dun a customer: keep trying until they are mended.
        let is_our_fault = error.kind == ErrorKind::Unauthorized;
        let reply = GatewayError {
            kind: if is_our_fault { ErrorKind::Unknown } else { error.kind },
            ..error.clone()
        };
        let before = attempt.clone();
        attempt.record_reply(send, Some(&reply));
        if *attempt != before {
            charge.last_error = Some(error.clone());
        }
        if !attempt.is_refused() {
            return;
        }
        if charge.state == ChargeState::Charging {
            return self.end_unpaid_charge(number, Trace::NoPayment, Fault::Customers, context);
        }
        charge.record_booking_refusal(error, context.now);
        (charge.state, charge.needs_attempt) = (ChargeState::Unbookable { at: context.now }, true);
        if !std::mem::replace(&mut charge.was_refused, true) {
            self.head.history.record(context.now, "BOOKING_REFUSED").detail(error);
        }
    }

    fn record_paid(&mut self, number: usize, books: &PaymentBooks, now: Timestamp) -> Owed {
        let charge = &self.charges[number];
        if matches!(charge.state, ChargeState::Paid { .. } | ChargeState::NotOwed) {
            return Owed::Yes;
        }
        let is_owed = self.is_owed(charge, now);
        let charge = &mut self.charges[number];
        charge.receipt_url.clone_from(&books.receipt_url);
        if !is_owed {
            self.head.history.record(now, "PAYMENT_NOT_OWED").detail(&charge.payment);
            charge.state = ChargeState::NotOwed;
            return Owed::No;
        }
        let amount = Money { amount: books.total.total, currency: books.currency.clone() };
        self.record_purchase(number, amount, books.paid_at.unwrap_or(now), now);
        Owed::Yes
    }

    fn record_failed_payment(
        &mut self,
        number: usize,
        books: &PaymentBooks,
        looked_up_at: Option<Timestamp>,
        context: &Context,
    ) {
        let now = context.now;
        let was_answered = self.charges[number].attempt.as_ref().is_some_and(|it| it.answered);
        self.stop_resending(number);
        let charge = &mut self.charges[number];
        if let Some(failure) = &mut charge.failure {
            failure.has_payment = true;
            return;
        }
        let is_declined = books.failure.as_ref().is_some_and(|failure| failure.pg_code.is_some());
        match charge.state {
            // Run early from the console. The customer is not late, and is not dunned for it.
            ChargeState::Booked { .. } if !charge.is_too_near_to_book(now) => {
                self.note_repair("its booked renewal was run early, and declined", now);
                self.begin_revoke(number, now);
            }
            _ if charge.may_be_scheduled() && is_declined => {
                charge.last_error.clone_from(&books.failure);
                self.end_declined_schedule(number, context);
            }
            _ if charge.may_be_scheduled() => self.withdraw_unexplained_schedule(number, now),
            ChargeState::Charging if charge.has_no_send_under_way(books, looked_up_at) => {
                if !charge.is_merchants_fault(context.policy) || is_declined {
                    charge.last_error = books.failure.clone().or(charge.last_error.take());
                }
                // With neither a decline nor PortOne's answer, nothing points to the card.
                let blames_card = is_declined || was_answered;
                let fault = if blames_card { Fault::Customers } else { Fault::NotCustomers };
                self.end_unpaid_charge(number, Trace::FailedPayment, fault, context);
            }
            ChargeState::Postponed { .. } => charge.forbid_reuse_of_id(),
            _ => {}
        }
    }

    fn stop_resending(&mut self, number: usize) {
        let charge = &mut self.charges[number];
        if charge.is_being_sent()
            && let Some(attempt) = &mut charge.attempt
        {
            attempt.stop_resending();
            charge.needs_attempt = false;
        }
    }

    fn end_recheck(&mut self, number: usize, looked_up_at: Timestamp) {
        if let ChargeState::Retired { recheck_at } = &mut self.charges[number].state {
            recheck_at.take_if(|at| *at <= looked_up_at);
        }
    }

    /// PortOne shows no payment. Once every send has had time to land (R3), a charge that was never
    /// answered gets another attempt (R4), and any other has failed.
    fn settle_unseen_charge(&mut self, number: usize, looked_up_at: Timestamp, context: &Context) {
        let (charge, now) = (&self.charges[number], context.now);
        let Some(attempt) = charge.open_attempt() else { return };
        let will_resend = attempt.may_resend(now) && self.is_wanted(charge, now);
        let is_paid = attempt.error_kind() == Some(ErrorKind::AlreadyDone);
        if will_resend || is_paid || !attempt.has_landed_by(looked_up_at) {
            return;
        }
        if !attempt.was_never_answered() {
            self.end_unpaid_charge(number, Trace::NoPayment, Fault::Customers, context);
        } else if attempt.number < MAX_ATTEMPTS {
            self.charges[number].needs_attempt = true;
        } else {
            self.end_unpaid_charge(number, Trace::NoPayment, Fault::NotCustomers, context);
        }
    }

    /// PortOne lists no schedule, but its list can lag. So the booking is made again under the same payment id,
    /// which PortOne takes only once, and is given up only after it would have run.
    fn settle_unseen_booking(&mut self, number: usize, looked_up_at: Timestamp, now: Timestamp) {
        let charge = &mut self.charges[number];
        let Some(attempt) = charge.attempt.as_ref().filter(|it| it.has_landed_by(looked_up_at))
        else {
            return;
        };
        if charge.time_has_come(looked_up_at - LANDING_TIME) {
            self.withdraw(number, now);
        } else if !attempt.may_resend(now) {
            charge.needs_attempt = true;
        }
    }

    fn record_schedule(&mut self, number: usize, schedule: &ScheduleBooks, context: &Context) {
        let now = context.now;
        if self.charges[number].state == ChargeState::Booking {
            self.record_booking(number, &schedule.id, now);
        }
        if self.charges[number].schedule.as_ref() != Some(&schedule.id) {
            return;
        }
        match schedule.status {
            ScheduleStatus::Failed if self.charges[number].time_has_come(now) => {
                self.withdraw_unexplained_schedule(number, now);
            }
            ScheduleStatus::Failed | ScheduleStatus::Revoked => {
                self.withdraw_missing_schedule(number, now)
            }
            ScheduleStatus::Scheduled | ScheduleStatus::Running | ScheduleStatus::Succeeded => {}
        }
    }

    fn withdraw_missing_schedule(&mut self, number: usize, now: Timestamp) {
        if matches!(self.charges[number].state, ChargeState::Booked { .. }) {
            self.note_repair("its booked renewal was gone from PortOne", now);
        }
        self.withdraw(number, now);
    }

    /// A failed schedule does not say whose fault it was. A direct charge takes its place, and
    /// PortOne's answer to that does.
    fn withdraw_unexplained_schedule(&mut self, number: usize, now: Timestamp) {
        self.retire_id(number, now);
        self.head.history.record(now, "SCHEDULE_FAILED").detail(&self.charges[number].payment);
    }

    fn end_declined_schedule(&mut self, number: usize, context: &Context) {
        let (charge, now) = (&self.charges[number], context.now);
        // A schedule on the old card or plan that failed says nothing about the new one.
        if matches!(charge.state, ChargeState::Revoking { .. }) || !self.is_wanted(charge, now) {
            self.withdraw(number, now);
        } else if charge.is_under_minimum(context.policy) {
            self.withdraw_unexplained_schedule(number, now);
        } else {
            self.fail(number, Trace::FailedPayment, context);
        }
    }

    /// I15. `presumed` holds unless the charge's own error shows a mistake of the merchant's.
    fn end_unpaid_charge(
        &mut self,
        number: usize,
        trace: Trace,
        presumed: Fault,
        context: &Context,
    ) {
        let charge = &self.charges[number];
        if presumed == Fault::NotCustomers || charge.is_merchants_fault(context.policy) {
            self.postpone(number, trace, context.now);
        } else {
            self.fail(number, trace, context);
        }
    }

    pub(super) fn fail(&mut self, number: usize, trace: Trace, context: &Context) {
        let now = context.now;
        let is_wanted = self.is_wanted(&self.charges[number], now);
        let charge = &mut self.charges[number];
        (charge.state, charge.settled_at) = (ChargeState::Failed, Some(now));
        charge.failure =
            Some(ChargeFailure { at: now, has_payment: trace == Trace::FailedPayment });
        let entry = self.head.history.record(now, "CHARGE_FAILED");
        match &charge.last_error {
            Some(error) => entry.detail(format!("{} ({error})", charge.payment)),
            None => entry.detail(&charge.payment),
        };
        let (kind, unpaid_from) = (charge.kind.clone(), charge.period.start);
        match kind {
            ChargeKind::Renewal if is_wanted => self.start_dunning(unpaid_from, context),
            ChargeKind::Recovery { retry: true } if is_wanted => self.plan_next_retry(context),
            ChargeKind::Resumption { scheduled: true } if is_wanted => {
                self.fail_to_resume(number, context)
            }
            _ => {}
        }
    }
}

impl Charge {
    /// R3: whether the failed payment in `books` is the last word. After several sends, the one
    /// that failed may not be the last to land.
    fn has_no_send_under_way(&self, books: &PaymentBooks, looked_up_at: Option<Timestamp>) -> bool {
        let Some(attempt) = &self.attempt else { return false };
        // Attempts that PortOne itself refused cannot be what a card processor has declined.
        let is_declined = books.failure.as_ref().is_some_and(|failure| failure.pg_code.is_some());
        let refused = if is_declined { self.refused_attempts() } else { 0 };
        attempt.last_send() == SendId { attempt: refused + 1, send: 1 }
            || looked_up_at.is_some_and(|at| attempt.has_landed_by(at))
    }
}
