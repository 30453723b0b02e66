//! The scripts of the flows with seats, coupons, credit and extras.

use hanbeon_domain::subscription::ExtraTiming;

use super::flows::{Flow, RETRIES, START, Script};
use crate::{
    dice::{DAY, HOUR, MINUTE},
    faults::{Fault, Outage, Port},
    scenario::{
        Action, ChangeForm, ExtraForm, Refunder, SignUpForm, SubscriptionRequest,
        catalogue::{BASIC, FREE, QUARTER_OFF, SCARCE, WELCOME, YEARLY},
    },
};

impl Flow {
    pub(super) fn invoice_script(self) -> Option<Script> {
        use SubscriptionRequest::{Change, Credit, Extra, SetCoupon, Subscribe};
        let ask = |request| Action::Ask { subscriber: 0, request, retries: RETRIES };
        let seats = |quantity| ask(Change(ChangeForm::seats_now(quantity)));
        let (next_day, renewal) = (START + DAY, START + DAY * 31);
        let mut form =
            SignUpForm { quantity: 5, coupon: Some(QUARTER_OFF), ..SignUpForm::new(BASIC) };
        let mut before = Vec::new();
        let step = match self {
            Self::SignUpWithCoupon => {
                let sign_up = ask(Subscribe(SignUpForm { coupon: Some(SCARCE), ..form }));
                return Some(Script { before, steps: vec![(START, sign_up)] });
            }
            Self::MoreSeats => (next_day, seats(8)),
            Self::FewerSeats => (next_day, seats(2)),
            Self::IntervalChange => (next_day, ask(Change(ChangeForm::plan_now(YEARLY)))),
            Self::LeavingFreePlan => {
                form = SignUpForm { card: None, ..SignUpForm::new(FREE) };
                (next_day, ask(Change(ChangeForm { card: Some(1), ..ChangeForm::plan_now(BASIC) })))
            }
            Self::CreditForWholeRenewal => {
                before.push((renewal + HOUR * 2, Action::Sweep));
                (next_day, ask(Credit(60_000)))
            }
            Self::ExtraNow => (next_day, ask(Extra(ExtraForm::taxable(3_000, ExtraTiming::Now)))),
            Self::RenewalOfManyLines => {
                let extra = Extra(ExtraForm::taxable(2_000, ExtraTiming::NextInvoice));
                let requests = [SetCoupon(WELCOME), Credit(4_000), extra];
                before.extend((1..).zip(requests).map(|(day, it)| (START + DAY * day, ask(it))));
                (renewal - MINUTE, Action::Sweep)
            }
            Self::RefundPastTheCap => {
                before.push((next_day, seats(2)));
                let by = Refunder::Shop;
                (
                    next_day + DAY,
                    Action::RefundCharge { subscriber: 0, newer_charges: 0, percent: 100, by },
                )
            }
            Self::CreditWithLateRevoke | Self::SeatsWithLateRevoke => {
                let outage = Outage {
                    ports: &[Port::Movement],
                    fault: Fault::Fail,
                    lasts: HOUR * 3 + MINUTE,
                };
                let change =
                    if self == Self::SeatsWithLateRevoke { seats(2) } else { ask(Credit(4_000)) };
                before.push((renewal - HOUR * 2, Action::Outage(outage)));
                before.push((renewal - HOUR - MINUTE * 10, change));
                (renewal + MINUTE * 5, Action::Sweep)
            }
            _ => return None,
        };
        before.push((START, ask(Subscribe(form))));
        Some(Script { before, steps: vec![step] })
    }
}
