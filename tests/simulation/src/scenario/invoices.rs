//! Subscribers with seats, coupons, credit and extras, whose changes meet a booked renewal.

use hanbeon_domain::subscription::{ExtraTiming, When};
use jiff::Timestamp;
use portone_sim::Declines;

use super::{
    Action, CARDS, CardTrouble, ChangeForm, ExtraForm, Refunder, Scenario, SignUpForm,
    SubscriptionRequest,
    catalogue::{BASIC, COUPONS, FREE, PRO, QUARTERLY, SCARCE, SEAT, YEARLY},
    subscriptions,
};
use crate::{
    calendar::months_after,
    dice::{DAY, Dice, HOUR, MINUTE, SECOND},
    faults::{Fault, LATEST_LANDING, Outage, Port},
};

const QUANTITIES: [u32; 6] = [1, 1, 2, 3, 5, 8];
/// From less than the minimum charge to more than most renewals. 9,850 would leave 50 of one.
const CREDITS: [i64; 5] = [70, 1_000, 4_000, 9_850, 60_000];
const EXTRAS: [ExtraForm; 6] = [
    ExtraForm::taxable(50, ExtraTiming::NextInvoice),
    ExtraForm::taxable(2_300, ExtraTiming::NextInvoice),
    ExtraForm { amount: 7_000, tax_free: 3_000, timing: ExtraTiming::NextInvoice },
    ExtraForm::taxable(500, ExtraTiming::Now),
    ExtraForm::taxable(3_100, ExtraTiming::Now),
    ExtraForm { amount: 12_500, tax_free: 12_500, timing: ExtraTiming::Now },
];

/// Half of the pairs race for a coupon that only one can have.
pub fn draw(scenario: &mut Scenario, start: Timestamp, dice: &mut Dice) {
    let is_race = scenario.subscribers == 2 && dice.percent(50);
    for subscriber in 0..scenario.subscribers {
        let mut form = draw_form(start, dice);
        if is_race {
            form.coupon = Some(SCARCE);
        }
        draw_sign_up(scenario, subscriber, form, start, dice);
        let first = form.trial_ends_at.unwrap_or(months_after(start, 1));
        let renewals = &[first, months_after(first, 1)][..dice.pick(&[1, 1, 1, 2])];
        for _ in 0..dice.number(1..=3) {
            let mut at = draw_burst_start(scenario, subscriber, start, renewals, dice);
            for _ in 0..dice.number(1..=3) {
                let action = draw_action(subscriber, dice);
                if dice.percent(20) {
                    let delay = dice.within(&[SECOND / 50, MINUTE, HOUR * 3]);
                    scenario.steps.push((at + delay, action.clone()));
                }
                scenario.steps.push((at, action));
                at += dice.within(&[SECOND / 10, SECOND * 10, MINUTE * 10, HOUR]);
            }
        }
        if subscriber == 0 && dice.percent(8) {
            subscriptions::draw_misconfiguration(scenario, start, renewals, dice);
        }
        let end = renewals[renewals.len() - 1] + dice.pick(&[HOUR * 3, HOUR * 3, DAY * 2]);
        scenario.steps.push((end, Action::Sweep));
    }
}

pub fn draw_form(start: Timestamp, dice: &mut Dice) -> SignUpForm {
    let plan = dice.pick(&[BASIC, BASIC, BASIC, PRO, PRO, SEAT, SEAT, FREE]);
    let trial = dice.percent(18).then(|| MINUTE * 2 + dice.within(&[HOUR * 3, DAY * 7, DAY * 14]));
    let lacks_card = (plan == FREE || trial.is_some()) && dice.percent(50);
    SignUpForm {
        plan,
        quantity: dice.pick(&QUANTITIES),
        coupon: dice.percent(35).then(|| dice.index(COUPONS.len())),
        card: (!lacks_card).then_some(0),
        trial_ends_at: trial.map(|length| start + length),
    }
}

pub fn draw_sign_up(
    scenario: &mut Scenario,
    subscriber: usize,
    form: SignUpForm,
    start: Timestamp,
    dice: &mut Dice,
) {
    let ask = |form| Action::Ask {
        subscriber,
        request: SubscriptionRequest::Subscribe(form),
        retries: 3,
    };
    for _ in 0..dice.pick(&[1, 1, 2]) {
        scenario.steps.push((start + dice.up_to(SECOND / 10), ask(form)));
    }
    if dice.percent(if form.coupon == Some(SCARCE) { 35 } else { 8 }) {
        let trouble = CardTrouble::Declines(Declines::Next(1));
        scenario.steps.push((start - SECOND, Action::Trouble { subscriber, card: 0, trouble }));
        let again = SignUpForm { coupon: dice.pick(&[form.coupon, form.coupon, None]), ..form };
        scenario.steps.push((start + dice.within(&[SECOND * 2, MINUTE, HOUR]), ask(again)));
    }
}

/// Adds what makes that time hard, and returns it.
pub fn draw_burst_start(
    scenario: &mut Scenario,
    subscriber: usize,
    start: Timestamp,
    renewals: &[Timestamp],
    dice: &mut Dice,
) -> Timestamp {
    let renewal = dice.pick(renewals);
    let at = match dice.number(0..=19) {
        0 | 1 => start + dice.within(&[SECOND * 3, HOUR]),
        2..9 => renewal - dice.up_to(DAY * 28),
        9..11 => renewal - HOUR - dice.within(&[MINUTE * 10, HOUR * 10]),
        11..14 => {
            let at = renewal - HOUR - dice.within(&[MINUTE * 10, HOUR]);
            scenario.steps.push((at - SECOND, hold_up_revokes(dice)));
            at
        }
        14 | 15 => renewal - dice.up_to(HOUR),
        16 | 17 => renewal + dice.up_to(MINUTE * 70),
        _ => {
            subscriptions::decline_renewal(scenario, subscriber, renewal, dice);
            renewal + dice.within(&[HOUR * 2, DAY])
        }
    };
    at.max(start + SECOND)
}

/// For long enough that the old schedule may run.
fn hold_up_revokes(dice: &mut Dice) -> Action {
    let fault = dice.pick(&[Fault::Fail, Fault::Fail, Fault::Late(LATEST_LANDING)]);
    let lasts = HOUR + dice.up_to(HOUR * 2);
    Action::Outage(Outage { ports: &[Port::Movement], fault, lasts })
}

pub fn draw_action(subscriber: usize, dice: &mut Dice) -> Action {
    let request = match dice.number(0..=99) {
        0..36 => SubscriptionRequest::Change(draw_change(dice)),
        36..45 => SubscriptionRequest::SetCoupon(dice.index(COUPONS.len())),
        45..48 => SubscriptionRequest::RemoveCoupon,
        48..61 => SubscriptionRequest::Credit(dice.pick(&CREDITS)),
        61..76 => SubscriptionRequest::Extra(dice.pick(&EXTRAS)),
        76..85 => return draw_goodwill(subscriber, dice),
        _ => return subscriptions::draw_action(subscriber, dice),
    };
    Action::Ask { subscriber, request, retries: dice.pick(&[0, 2]) }
}

pub fn draw_change(dice: &mut Dice) -> ChangeForm {
    let plans = [BASIC, BASIC, PRO, PRO, SEAT, FREE, QUARTERLY, YEARLY];
    let plan = dice.percent(55).then(|| dice.pick(&plans));
    ChangeForm {
        plan,
        quantity: (plan.is_none() || dice.percent(30)).then(|| dice.pick(&QUANTITIES)),
        when: dice.pick(&[Some(When::Now), Some(When::Now), Some(When::PeriodEnd), None]),
        card: dice.percent(20).then(|| dice.index(CARDS)),
    }
}

pub fn draw_goodwill(subscriber: usize, dice: &mut Dice) -> Action {
    Action::RefundCharge {
        subscriber,
        newer_charges: dice.pick(&[0, 0, 1]),
        percent: dice.pick(&[20, 60, 100]),
        by: dice.pick(&[Refunder::Shop, Refunder::Shop, Refunder::Console]),
    }
}
