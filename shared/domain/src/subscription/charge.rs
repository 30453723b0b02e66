//! One invoice and its payment id: an instant charge, or a renewal booked as a PortOne schedule.

use jiff::Timestamp;

use super::{Draft, Extra, Invoice, MerchantFault, Plan, Subscription, Terms};
use crate::{
    attempt::Attempt,
    calendar::Period,
    gateway::{ChargeOrder, GatewayError},
    ids::{PaymentKey, PlanId, ScheduleId},
    money::Money,
    policy::{Context, MAX_PAYMENT_ID_LEN},
    text::{sha256_hex, truncate},
};

/// NICE, Smartro, Inicis and Welcome take no more.
const MAX_ORDER_NAME_BYTES: usize = 40;
/// NICE and TossPay refuse these in an order name.
const BANNED_IN_ORDER_NAME: &str = "%&|$-+=[]\\,";

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Charge {
    pub number: usize,
    pub payment: PaymentKey,
    pub kind: ChargeKind,
    /// The plan that it buys, for `period`.
    pub plan: Plan,
    pub quantity: u32,
    pub period: Period,
    pub invoice: Invoice,
    /// The sum of the invoice's lines.
    pub price: Money,
    pub opened_at: Timestamp,
    pub state: ChargeState,
    /// Stays when a failed charge is paid after all but is no longer owed.
    pub failure: Option<ChargeFailure>,
    /// For a renewal that is booked rather than charged at once.
    pub time_to_pay: Option<Timestamp>,
    pub schedule: Option<ScheduleId>,
    pub last_error: Option<GatewayError>,
    pub card: u32,
    pub notice_url: Option<String>,
    /// As the latest attempt states them. A resend must have the same bytes (R1), so they are
    /// fixed when it is frozen.
    pub tax_free: Option<i64>,
    pub processors: Vec<String>,
    /// The latest. All of a charge's attempts share its payment id, which PortOne pays once.
    pub attempt: Option<Attempt>,
    /// No attempt has been made yet, or R3 has ended the last one without a result.
    pub needs_attempt: bool,
    /// PortOne has refused to book it, whether or not another try is under way.
    pub was_refused: bool,
    /// Stays while the charge is tried again, so that its incident stays open.
    pub merchant_fault: Option<MerchantFault>,
    /// It has waited for an hour, and asking PortOne after that did not settle it.
    pub is_overdue: bool,
    /// When Hanbeon learned that it was paid, or had failed.
    pub settled_at: Option<Timestamp>,
    pub receipt_url: Option<String>,
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ChargeKind {
    Initial,
    Renewal,
    Upgrade {
        from: PlanId,
    },
    /// `retry` is a dunning retry rather than a caller's request.
    Recovery {
        retry: bool,
    },
    /// A change that starts a period, and an anchor, of its own.
    NewTerm,
    /// The first period after a pause, with an anchor of its own. `scheduled` is at `resumeAt`
    /// rather than at a caller's request.
    Resumption {
        scheduled: bool,
    },
    Extra {
        extra: Extra,
    },
}

impl ChargeKind {
    pub(super) fn is_renewal(&self) -> bool {
        matches!(self, Self::Renewal | Self::Recovery { .. } | Self::Resumption { .. })
    }

    /// No caller has asked for it.
    pub(super) fn is_automatic(&self) -> bool {
        matches!(
            self,
            Self::Renewal | Self::Recovery { retry: true } | Self::Resumption { scheduled: true }
        )
    }

    pub(super) fn sets_anchor(&self) -> bool {
        matches!(self, Self::NewTerm | Self::Resumption { .. })
    }

    pub(super) fn is_change(&self) -> bool {
        matches!(self, Self::Upgrade { .. } | Self::NewTerm)
    }
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum ChargeState {
    Charging,
    Booking,
    /// PortOne refused the booking. It is tried again until its time is near.
    Unbookable {
        at: Timestamp,
    },
    Booked {
        at: Timestamp,
    },
    Revoking {
        since: Timestamp,
    },
    /// Withdrawn. A revoke can come too late, so its id is looked up once more.
    Retired {
        recheck_at: Option<Timestamp>,
    },
    Failed,
    Paid {
        at: Timestamp,
        amount: Money,
    },
    /// Paid although it bought nothing, and sent back.
    NotOwed,
    /// Refused through the merchant's fault. No money is moving, and it will be tried again.
    Postponed {
        at: Timestamp,
        retry_at: Timestamp,
    },
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ChargeFailure {
    pub at: Timestamp,
    /// PortOne holds a failed payment under this id. If not, the period has no payment id.
    pub has_payment: bool,
}

impl Charge {
    /// A schedule counts from its time, since PortOne runs it without telling anyone.
    pub(super) fn is_open(&self, now: Timestamp) -> bool {
        self.state == ChargeState::Charging || (self.may_be_scheduled() && self.time_has_come(now))
    }

    pub fn is_unfinished(&self, now: Timestamp) -> bool {
        self.is_open(now)
            || matches!(self.state, ChargeState::Booking | ChargeState::Revoking { .. })
            || self.postponed_until().is_some()
    }

    /// A part of a plan's price carries its share of the tax-free amount, rounded down.
    pub fn tax_free_share(&self) -> i64 {
        self.invoice.tax_free
    }

    pub fn terms(&self) -> Terms {
        Terms::new(&self.plan, self.quantity)
    }

    /// What it was opened from.
    pub fn draft(&self) -> Draft {
        let Self { kind, period, invoice, card, .. } = self.clone();
        Draft { kind, terms: self.terms(), period, invoice, card }
    }

    /// False if it was settled without PortOne: nothing was to pay, or there was no card.
    pub fn needs_portone(&self) -> bool {
        self.needs_attempt || self.attempt.is_some() || self.schedule.is_some()
    }

    /// Its invoice is open, and reserves the credit on it.
    pub fn may_be_paid(&self) -> bool {
        use ChargeState::{Failed, NotOwed, Paid, Retired};
        !matches!(self.state, Retired { .. } | Failed | Paid { .. } | NotOwed)
    }

    pub(super) fn is_for(&self, plan: &Plan, quantity: u32) -> bool {
        self.plan.id == plan.id && self.quantity == quantity
    }

    pub(super) fn may_be_scheduled(&self) -> bool {
        use ChargeState::{Booked, Booking, Revoking};
        matches!(self.state, Booking | Booked { .. } | Revoking { .. })
    }

    pub(super) fn time_has_come(&self, now: Timestamp) -> bool {
        self.time_to_pay.is_some_and(|time| time <= now)
    }

    pub(super) fn is_leased(&self, now: Timestamp) -> bool {
        self.open_attempt().is_some_and(|attempt| attempt.leased_until(now).is_some())
    }

    pub(super) fn open_attempt(&self) -> Option<&Attempt> {
        self.attempt.as_ref().filter(|_| self.is_being_sent() && !self.needs_attempt)
    }

    pub(super) fn is_being_sent(&self) -> bool {
        matches!(self.state, ChargeState::Charging | ChargeState::Booking)
    }
}

impl Subscription {
    /// Mints a payment id. Nothing is sent under it until an attempt is frozen.
    pub(super) fn add_charge(&mut self, draft: Draft, context: &Context) -> &mut Charge {
        let (Draft { kind, terms, period, invoice, card }, policy) = (draft, context.policy);
        let prefix = match kind {
            ChargeKind::Renewal => &policy.scheduled_prefix,
            _ => &policy.instant_prefix,
        };
        let number = self.head.next_charge;
        self.head.next_charge += 1;
        let random = sha256_hex(&format!("{}/{}/{number}", context.entropy, self.id()));
        self.charges.insert(Charge {
            number,
            payment: PaymentKey(
                truncate(&format!("{prefix}{random}"), MAX_PAYMENT_ID_LEN).to_owned(),
            ),
            kind,
            price: terms.money(invoice.amount()),
            plan: terms.plan,
            quantity: terms.quantity,
            period,
            invoice,
            opened_at: context.now,
            state: ChargeState::Charging,
            failure: None,
            time_to_pay: None,
            schedule: None,
            last_error: None,
            card,
            notice_url: policy.notice_url.clone(),
            tax_free: None,
            processors: Vec::new(),
            attempt: None,
            needs_attempt: true,
            was_refused: false,
            merchant_fault: None,
            is_overdue: false,
            settled_at: None,
            receipt_url: None,
        })
    }

    /// Starts a charge's next attempt, with the fields that its card's processors need.
    pub(super) fn freeze_attempt(&mut self, number: usize, now: Timestamp) {
        let facts = self.facts_of(self.charges[number].card).cloned();
        let charge = &mut self.charges[number];
        if let Some(facts) = facts {
            charge.processors = facts.processors;
        }
        // Some processors refuse even a stated 0, so it is left out while they are not known.
        let tax_free = charge.tax_free_share();
        charge.tax_free = (tax_free > 0 || !charge.processors.is_empty()).then_some(tax_free);
        let next = charge.attempt.as_ref().map_or(1, |last| last.number + 1);
        (charge.attempt, charge.needs_attempt) = (Some(Attempt::freeze(next, now)), false);
    }

    /// R1: all of it comes from values that cannot change while the attempt is open.
    pub(super) fn order_for(&self, charge: &Charge) -> Option<ChargeOrder> {
        let wallet = self.wallet.as_ref()?;
        Some(ChargeOrder {
            idempotency_key: format!(
                "hanbeon-{}-{}",
                charge.payment,
                charge.attempt.as_ref()?.number
            ),
            payment: charge.payment.clone(),
            billing_key: wallet.cards.get(&charge.card)?.clone(),
            order_name: order_name(charge.extra().map_or(&charge.plan.name, |it| &it.description)),
            price: charge.price.clone(),
            customer: wallet.customer.clone(),
            notice_url: charge.notice_url.clone(),
            tax_free: charge.tax_free,
            processors: charge.processors.clone(),
        })
    }
}

fn order_name(name: &str) -> String {
    let is_gap = |c: char| c.is_whitespace() || c.is_control() || BANNED_IN_ORDER_NAME.contains(c);
    let words: Vec<_> = name.split(is_gap).filter(|word| !word.is_empty()).collect();
    if words.is_empty() {
        return "정기결제".to_owned();
    }
    truncate(&words.join(" "), MAX_ORDER_NAME_BYTES).trim_end().to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_order_name_suits_the_strictest_processor() {
        assert_eq!(order_name("[Pro+] 10% off, yearly"), "Pro 10 off yearly");
        assert_eq!(
            order_name("프리미엄 가족 요금제 연간 구독 상품"),
            "프리미엄 가족 요금제 연간 구"
        );
        assert_eq!(order_name("+++"), "정기결제");
    }
}
