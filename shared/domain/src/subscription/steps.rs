//! What to look up or send next for a subscription, and when to come back to it.

use std::collections::BTreeSet;

use jiff::{SignedDuration, Timestamp};

use super::{Charge, ChargeKind, ChargeState, Effect, Subscription, SubscriptionStatus};
use crate::{
    attempt::{SendId, next_poll},
    calendar::{Calendar, Period},
    gateway::{ChargeOrder, GatewayError, GatewayResult},
    ids::{BillingKey, PaymentKey, ScheduleId},
    policy::{Context, Due},
    text::sha256_hex,
};

/// A booking this close to its time could arrive after it, which PortOne leaves undefined.
const TOO_NEAR_TO_BOOK: SignedDuration = SignedDuration::from_mins(10);
const RENEWAL_CHECK_DELAY: SignedDuration = SignedDuration::from_mins(2);
const REBOOK_DELAY: SignedDuration = SignedDuration::from_hours(6);
const RECHECK_DELAY: SignedDuration = SignedDuration::from_hours(1);
/// PortOne's console can move a schedule's date, so the search is wide.
const SEARCH_MARGIN: SignedDuration = SignedDuration::from_hours(45 * 24);
/// Older failures are left to reconciliation, so that many declines cannot stall a charge.
const MAX_EARLIER_IDS: usize = 6;

#[derive(Debug, Clone, PartialEq, Eq)]
#[expect(clippy::large_enum_variant, reason = "one step exists at a time")]
pub enum Step {
    Inquire(Inquiry),
    /// It has been counted, and may be made once that is committed.
    Send {
        charge: usize,
        call: Call,
    },
    /// Ask PortOne about the billing key, for [`Subscription::record_billing_key`].
    LookUpCard(BillingKey),
    /// Sync this payment, which then takes its part of the cancel's refund from
    /// [`Subscription::refund_due_from`].
    Refund(PaymentKey),
    /// The last retry has failed. Find out how other renewals fare, for
    /// [`Subscription::end_unless_renewals_fail`].
    CheckRenewals,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Call {
    Charge { send: SendId, order: ChargeOrder },
    Book { send: SendId, order: ChargeOrder, time_to_pay: Timestamp },
    Revoke(ScheduleId),
}

/// Look up the payment and, if PortOne knows none, its schedule.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Inquiry {
    pub charge: usize,
    pub payment: PaymentKey,
    pub schedule: Option<ScheduleSearch>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ScheduleSearch {
    ById(ScheduleId),
    /// PortOne cannot search by payment id.
    OnKey(BillingKey, Period),
}

/// What one run of `advance` has tried, by charge number, so that it tries nothing twice.
#[derive(Debug, Clone, Default)]
pub struct Visit {
    /// Also looks up what nothing has called into question, such as a renewal that is not due yet.
    pub is_audit: bool,
    pub asked: BTreeSet<usize>,
    pub answered: BTreeSet<usize>,
    pub sent: BTreeSet<usize>,
    pub revoked: BTreeSet<usize>,
    pub asked_about_card: bool,
    pub refunded: BTreeSet<PaymentKey>,
    /// Why a lookup went unanswered, if one did.
    pub failed_lookup: Option<GatewayError>,
}

impl Visit {
    pub fn unless_failed<T>(&mut self, lookup: GatewayResult<T>) -> Option<T> {
        lookup.map_err(|error| self.failed_lookup = Some(error)).ok()
    }
}

impl Subscription {
    pub fn next_step(&mut self, visit: &Visit, context: &Context) -> Option<Step> {
        let now = context.now;
        if self.head.account.minimum_charge.is_some() {
            self.follow_minimum_charge(context);
        }
        self.follow_consent_setting(context);
        self.align_charges(now);
        // A revoke goes first, since the schedule could run at any moment.
        let revoke = self.charges.iter().find_map(|charge| {
            let is_next = matches!(charge.state, ChargeState::Revoking { .. })
                && !visit.revoked.contains(&charge.number);
            let call = Call::Revoke(charge.schedule.clone().filter(|_| is_next)?);
            Some(Step::Send { charge: charge.number, call })
        });
        if revoke.is_some() {
            return revoke;
        }
        self.open_what_is_due(visit, context);
        self.announce_renewal(context);
        if let Some(paid) =
            self.payment_to_refund().filter(|it| !visit.refunded.contains(&it.payment))
        {
            return Some(Step::Refund(paid.payment.clone()));
        }
        if let Some(inquiry) = self.next_inquiry(visit, now) {
            return Some(Step::Inquire(inquiry));
        }
        if self.awaits_ending(now) {
            return Some(Step::CheckRenewals);
        }
        if let Some(key) = self.card_to_look_up().filter(|_| !visit.asked_about_card) {
            return Some(Step::LookUpCard(key.clone()));
        }
        (self.charges.numbers().into_iter())
            .filter(|number| !visit.sent.contains(number))
            .find_map(|number| self.begin_send(number, visit, now))
    }

    pub fn next_inquiry(&self, visit: &Visit, now: Timestamp) -> Option<Inquiry> {
        let is_in_doubt = |charge: &&Charge| match charge.state {
            ChargeState::Charging | ChargeState::Booking => {
                charge.attempt.is_some() && !charge.is_leased(now)
            }
            ChargeState::Booked { .. } => visit.is_audit || charge.time_has_come(now),
            ChargeState::Revoking { .. } => true,
            ChargeState::Retired { recheck_at } => recheck_at.is_some_and(|at| at <= now),
            _ => false,
        };
        let is_about_to_charge = self.charges.iter().any(Charge::must_check_earlier_ids);
        let earlier = self.earlier_ids(now).filter(|_| is_about_to_charge || visit.is_audit);
        let mut charges = self.charges.iter().filter(is_in_doubt).chain(earlier);
        let charge = charges.find(|charge| !visit.asked.contains(&charge.number))?;
        let schedule = self.schedule_search(charge);
        Some(Inquiry { charge: charge.number, payment: charge.payment.clone(), schedule })
    }

    /// I8: when the sweeper must look at this subscription next.
    pub fn due(&self, now: Timestamp) -> Option<Due> {
        let unfinished = self.charges.iter().filter(|charge| charge.is_unfinished(now));
        let polls = unfinished.map(|charge| match (charge.open_attempt(), &charge.state) {
            (Some(attempt), _) => attempt.next_check_at(now),
            (None, ChargeState::Postponed { retry_at, .. }) => *retry_at,
            (None, ChargeState::Revoking { since }) => next_poll(*since, now),
            (None, ChargeState::Booked { .. }) => next_poll(charge.time_to_pay.unwrap_or(now), now),
            (None, _) => next_poll(charge.opened_at, now),
        });
        let refund = self.refund_waits_since().map(|since| next_poll(since, now));
        let poll = polls.chain(refund).chain(self.wants_booking_now(now).then_some(now)).min();
        let charge_timers = self.charges.iter().filter_map(|charge| match charge.state {
            ChargeState::Booked { .. } => charge.time_to_pay.map(|time| time + RENEWAL_CHECK_DELAY),
            ChargeState::Unbookable { at } => Some((at + REBOOK_DELAY).min(charge.period.start)),
            ChargeState::Retired { recheck_at } => recheck_at,
            _ => None,
        });
        let period_end =
            self.paid_until().filter(|_| self.is_running() && self.booking().is_none());
        let retry = self.head.dunning.map(|dunning| dunning.next_retry_at);
        let own_timers = [period_end, retry, self.paused_until(), self.notice_due_at(now)];
        let deletions = self.head.key_deletions.iter().map(|deletion| deletion.due_at);
        let timers = charge_timers.chain(own_timers.into_iter().flatten()).chain(deletions);
        match poll {
            // A timer that has passed is waiting for the open work.
            Some(poll) => Some(Due::Money(timers.filter(|&at| at > now).fold(poll, Ord::min))),
            None => timers.min().map(Due::Timer),
        }
    }

    /// Brings the charges in line with what is wanted, as far as that needs no call.
    pub(super) fn align_charges(&mut self, now: Timestamp) {
        self.follow_clock(now);
        for number in self.charges.numbers() {
            let charge = &self.charges[number];
            let is_wanted = self.is_wanted(charge, now);
            let is_idle = charge.needs_attempt;
            let is_extra = charge.extra().is_some();
            let is_outdated = !is_extra && charge.period.end <= now;
            match charge.state {
                ChargeState::Booked { .. } if !is_wanted => self.begin_revoke(number, now),
                ChargeState::Unbookable { .. } if !is_wanted || charge.is_too_near_to_book(now) => {
                    self.withdraw(number, now);
                }
                // A booking that was sent is never abandoned: it is finished, then revoked.
                ChargeState::Booking
                    if charge.attempt.is_none()
                        && (!is_wanted || charge.is_too_near_to_book(now)) =>
                {
                    self.withdraw(number, now);
                }
                ChargeState::Charging if is_idle && (!is_wanted || is_outdated) => {
                    self.withdraw(number, now);
                }
                ChargeState::Postponed { .. } if !self.may_stay_postponed(charge, now) => {
                    self.withdraw(number, now);
                }
                _ => {}
            }
            let charge = &mut self.charges[number];
            charge.is_overdue &= charge.long_wait(now).is_some();
        }
        // A sign-up holds its coupon only while it may be paid.
        let may_begin = self.head.status == SubscriptionStatus::Incomplete
            && self.charges.iter().any(Charge::may_be_paid);
        if self.head.term.is_none() && !may_begin {
            self.head.account.coupon = None;
        }
        self.delete_unused_cards();
    }

    /// An extra must not hold the renewal up, and a renewal's next try is at the price of that time.
    fn may_stay_postponed(&self, charge: &Charge, now: Timestamp) -> bool {
        let may_wait = match charge.kind {
            ChargeKind::Extra { .. } => {
                self.head.status == SubscriptionStatus::PastDue || self.has_time_left(now)
            }
            _ => !(charge.kind.is_automatic() && self.lacks_consent()),
        };
        may_wait && self.is_owed(charge, now)
    }

    pub(super) fn begin_revoke(&mut self, number: usize, now: Timestamp) {
        self.charges[number].state = ChargeState::Revoking { since: now };
        self.head.history.record(now, "REVOKING").detail(&self.charges[number].payment);
    }

    /// An extra was accepted and not declined, so it is still owed, and goes on the next invoice.
    pub(super) fn withdraw(&mut self, number: usize, now: Timestamp) {
        self.retire_id(number, now);
        if let Some(extra) = self.charges[number].extra() {
            self.queue_extra(extra.clone(), now);
        }
        self.head.history.record(now, "WITHDRAWN").detail(&self.charges[number].payment);
    }

    /// Nothing more is sent under the charge's payment id.
    pub(super) fn retire_id(&mut self, number: usize, now: Timestamp) {
        self.make_up_for_postponement(number, now);
        let charge = &mut self.charges[number];
        let was_sent = charge.attempt.is_some() || charge.schedule.is_some();
        let last_chance = charge.time_to_pay.map_or(now, |time| time.max(now));
        let recheck_at = (was_sent && !charge.left_no_trace()).then(|| last_chance + RECHECK_DELAY);
        charge.state = ChargeState::Retired { recheck_at };
    }

    /// The period that a renewal or a recovery would buy now.
    pub(super) fn next_period(&self, context: &Context) -> Option<Period> {
        let calendar = Calendar { anchor: self.head.term?.anchor, zone: &context.policy.zone };
        Some(calendar.next_period_of(self.paid_until()?, self.next_plan().months(), context.now))
    }

    pub(super) fn charge_next_period(&mut self, kind: ChargeKind, context: &Context) -> Effect {
        self.draft_renewal(kind, context)
            .map_or(Effect::CHANGED, |draft| self.issue(draft, context))
    }

    /// Without a card, or with nothing to pay, the renewal is settled here at the period's end.
    pub(super) fn wants_booking_now(&self, now: Timestamp) -> bool {
        self.lacks_renewal()
            && self.paid_until().is_some_and(|end| now + TOO_NEAR_TO_BOOK < end)
            && self.billing_key().is_some()
            && self.renewal_invoice().amount() > 0
    }

    /// A change of invoice or card is revoke, confirm, then book: never two schedules at once.
    fn lacks_renewal(&self) -> bool {
        let is_renewal = |charge: &Charge| {
            charge.may_be_scheduled() || matches!(charge.state, ChargeState::Unbookable { .. })
        };
        self.is_running()
            && self.will_renew()
            && !self.charges.iter().any(is_renewal)
            && !self.lacks_consent()
    }

    fn open_what_is_due(&mut self, visit: &Visit, context: &Context) {
        let now = context.now;
        if self.wants_booking_now(now) || self.open_charge(now).is_some() {
            // One charge at a time.
        } else if self.postponed_charge().is_some() {
            self.retry_postponed_if_due(visit, context);
        } else if self.lacks_consent() {
            // It ends instead, once nothing is under way that could still renew it.
        } else if self.paused_until().is_some_and(|time| time <= now) {
            self.charge_next_period(ChargeKind::Resumption { scheduled: true }, context);
        } else if self.lacks_renewal() && !self.has_time_left(now) {
            self.charge_next_period(ChargeKind::Renewal, context);
        } else if self.head.dunning.is_some_and(|dunning| dunning.retry_is_due(now)) {
            self.charge_next_period(ChargeKind::Recovery { retry: true }, context);
        }
        // After that, since an invoice with nothing to pay has started its period already.
        if self.wants_booking_now(now)
            && let Some(draft) = self.draft_renewal(ChargeKind::Renewal, context)
        {
            let spread = renewal_spread(self.id().as_str());
            let charge = self.add_charge(draft, context);
            charge.state = ChargeState::Booking;
            charge.time_to_pay = Some(charge.period.start + spread);
        }
    }

    /// Ids that came to nothing, but that PortOne's console can still have paid.
    pub(super) fn earlier_ids(&self, now: Timestamp) -> impl Iterator<Item = &Charge> {
        let came_to_nothing = move |charge: &&Charge| {
            matches!(charge.state, ChargeState::Failed | ChargeState::Retired { .. })
                && charge.needs_portone()
                && !charge.left_no_trace()
                && self.is_owed(charge, now)
        };
        // The renewal is the one that the console offers to retry, so it is never left out.
        let all = self.charges.iter().filter(came_to_nothing);
        let first_failed = all.clone().find(|charge| charge.failure.is_some());
        let last_booked = all.clone().rfind(|charge| charge.schedule.is_some());
        all.rev().take(MAX_EARLIER_IDS).chain(first_failed).chain(last_booked)
    }

    fn schedule_search(&self, charge: &Charge) -> Option<ScheduleSearch> {
        let time = charge.time_to_pay.filter(|_| charge.may_be_scheduled())?;
        if let Some(id) = &charge.schedule {
            return Some(ScheduleSearch::ById(id.clone()));
        }
        let range = Period { start: time - SEARCH_MARGIN, end: time + SEARCH_MARGIN };
        Some(ScheduleSearch::OnKey(self.key_of(charge.card)?.clone(), range))
    }

    /// PortOne is running a schedule, or is about to.
    fn is_schedule_near(&self, now: Timestamp) -> bool {
        self.charges.iter().any(|it| it.may_be_scheduled() && it.is_too_near_to_book(now))
    }

    fn begin_send(&mut self, number: usize, visit: &Visit, now: Timestamp) -> Option<Step> {
        let charge = &self.charges[number];
        let may_send = match charge.state {
            // I6: an extra or a change can outlast an outage, and then meet its renewal.
            ChargeState::Charging if charge.needs_attempt && self.is_schedule_near(now) => false,
            ChargeState::Charging if charge.must_check_earlier_ids() => {
                self.earlier_ids(now).all(|earlier| visit.answered.contains(&earlier.number))
            }
            // After a cancel, the open charge is only looked up.
            ChargeState::Charging => self.is_wanted(charge, now),
            ChargeState::Booking => !charge.is_too_near_to_book(now),
            ChargeState::Unbookable { at } => at + REBOOK_DELAY <= now,
            _ => false,
        };
        if !may_send {
            return None;
        }
        if charge.needs_attempt || charge.attempt.is_none() {
            self.freeze_attempt(number, now);
        } else {
            let attempt = self.charges[number].attempt.as_mut();
            attempt.filter(|attempt| attempt.resend_is_due(now))?.count_resend(now);
        }
        let charge = &mut self.charges[number];
        let send = charge.attempt.as_ref()?.last_send();
        if charge.time_to_pay.is_some() {
            charge.state = ChargeState::Booking;
        } else if send.send == 1 && charge.merchant_fault.is_none() {
            self.head.history.record(now, "CHARGING").detail(&charge.payment);
        }
        let charge = &self.charges[number];
        let order = self.order_for(charge)?;
        let call = match charge.time_to_pay {
            Some(time_to_pay) => Call::Book { send, order, time_to_pay },
            None => Call::Charge { send, order },
        };
        Some(Step::Send { charge: number, call })
    }
}

impl Charge {
    /// Before a first send, and again after a postponement: whoever mended the fault may also have
    /// retried the renewal from PortOne's console.
    fn must_check_earlier_ids(&self) -> bool {
        let is_resumed = self.needs_attempt && self.merchant_fault.is_some();
        self.state == ChargeState::Charging
            && self.extra().is_none()
            && (self.attempt.is_none() || is_resumed)
    }

    pub(super) fn is_too_near_to_book(&self, now: Timestamp) -> bool {
        self.time_has_come(now + TOO_NEAR_TO_BOOK)
    }
}

/// Up to an hour, so that a month's renewals do not all arrive in one second.
fn renewal_spread(id: &str) -> SignedDuration {
    let hash = i64::from_str_radix(&sha256_hex(id)[..8], 16).expect("a hash is in hex");
    SignedDuration::from_secs(hash % 3_600)
}
