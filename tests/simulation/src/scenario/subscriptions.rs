//! A subscriber's first months, with most of what happens crowded around the renewals.

use hanbeon_domain::subscription::When;
use jiff::Timestamp;
use portone_sim::{CancelScript, ChargeScript, Declines, Method, Misconfiguration};

use super::{
    Action, CARDS, CardTrouble, Scenario, SubscriptionRequest, catalogue::YEARLY, invoices, life,
};
use crate::{
    calendar::months_after,
    dice::{DAY, Dice, HOUR, MINUTE, SECOND},
};

pub fn draw(scenario: &mut Scenario, start: Timestamp, dice: &mut Dice) {
    scenario.subscribers = if dice.percent(10) { 2 } else { 1 };
    scenario.billing_method = dice.pick(&[Method::Card, Method::Card, Method::EasyPay]);
    scenario.tax_free_percent = dice.pick(&[0, 0, 40, 100]);
    match dice.number(0..=7) {
        0..3 => invoices::draw(scenario, start, dice),
        3..6 => life::draw(scenario, start, dice),
        _ => draw_plain(scenario, start, dice),
    }
}

/// One seat of one plan at a time.
fn draw_plain(scenario: &mut Scenario, start: Timestamp, dice: &mut Dice) {
    for subscriber in 0..scenario.subscribers {
        let renewals = draw_start(scenario, subscriber, start, dice);
        let renewals = &renewals[..dice.pick(&[1, 1, 1, 2])];
        if dice.percent(35) {
            let trouble = draw_trouble(dice);
            let at = if dice.percent(25) { start } else { start + MINUTE * 3 };
            scenario.steps.push((at, Action::Trouble { subscriber, card: 0, trouble }));
        }
        for _ in 0..dice.number(1..=2) {
            let mut at = draw_burst_start(scenario, subscriber, start, renewals, dice);
            for _ in 0..dice.number(0..=3) {
                at += dice.within(&[SECOND / 10, SECOND * 10, MINUTE * 10, HOUR * 2]);
                scenario.steps.push((at, draw_action(subscriber, dice)));
            }
        }
        if subscriber == 0 && dice.percent(20) {
            draw_misconfiguration(scenario, start, renewals, dice);
        }
        // Gives an outage a renewal to disturb.
        scenario.steps.push((dice.pick(renewals) - dice.up_to(MINUTE * 20), Action::Sweep));
        // The faults go on until the last step.
        let end = renewals[renewals.len() - 1] + dice.pick(&[HOUR * 3, HOUR * 3, DAY * 2, DAY * 8]);
        scenario.steps.push((end, Action::Sweep));
    }
}

/// It meets the sign-up, a renewal, the retries after a real decline, or whatever else is going on.
pub fn draw_misconfiguration(
    scenario: &mut Scenario,
    start: Timestamp,
    renewals: &[Timestamp],
    dice: &mut Dice,
) {
    use Misconfiguration::{ChannelNotFound, Forbidden, InvalidRequest};
    let renewal = dice.pick(renewals);
    let from = match dice.number(0..=9) {
        0 => start - SECOND,
        1..6 => renewal - dice.up_to(MINUTE * 30),
        6 | 7 => {
            decline_renewal(scenario, 0, renewal, dice);
            renewal + DAY * dice.pick(&[1, 3]) - dice.up_to(MINUTE * 30)
        }
        _ => dice.pick(&scenario.steps).0 - dice.up_to(SECOND * 2),
    };
    // Nine days outlast all the retries of a failed renewal, and are slow to simulate.
    let lasts = if dice.percent(4) { DAY * 9 } else { dice.within(&[HOUR * 2, HOUR * 6, DAY * 2]) };
    let mistake = dice.pick(&[ChannelNotFound, InvalidRequest, Forbidden]);
    scenario.steps.push((from, Action::Misconfigure(Some(mistake))));
    scenario.steps.push((from + lasts, Action::Misconfigure(None)));
}

pub fn decline_renewal(
    scenario: &mut Scenario,
    subscriber: usize,
    renewal: Timestamp,
    dice: &mut Dice,
) {
    let trouble = CardTrouble::Declines(Declines::Next(dice.pick(&[1, 2])));
    scenario.steps.push((renewal - MINUTE, Action::Trouble { subscriber, card: 0, trouble }));
}

/// Returns the times of the first two renewals.
fn draw_start(
    scenario: &mut Scenario,
    subscriber: usize,
    start: Timestamp,
    dice: &mut Dice,
) -> [Timestamp; 2] {
    let (plan, mut renewals) =
        (dice.pick(&[0, 0, 1]), [months_after(start, 1), months_after(start, 2)]);
    let request = match dice.number(0..=9) {
        0 => {
            let at = renewals[0] + dice.up_to(HOUR * 4) - HOUR * 2;
            scenario.steps.push((start - MINUTE * 10, Action::BookOutside { subscriber, at }));
            match dice.percent(40) {
                true => SubscriptionRequest::ImportCancelled { start, end: renewals[0] },
                false => SubscriptionRequest::Import { start, end: renewals[0] },
            }
        }
        1..4 => {
            let end = start + MINUTE * 2 + dice.within(&[MINUTE * 30, HOUR * 3, DAY * 7]);
            renewals = [end, months_after(end, 1)];
            SubscriptionRequest::SignUp { plan, card: 0, trial_ends_at: Some(end) }
        }
        4 => {
            let trouble = CardTrouble::Declines(Declines::Next(1));
            scenario.steps.push((start - SECOND, Action::Trouble { subscriber, card: 0, trouble }));
            let request = SubscriptionRequest::SignUp {
                plan: 1 - plan,
                card: dice.index(CARDS),
                trial_ends_at: None,
            };
            let at = start + dice.within(&[SECOND * 2, MINUTE, HOUR]);
            scenario.steps.push((at, Action::Ask { subscriber, request, retries: 2 }));
            SubscriptionRequest::SignUp { plan, card: 0, trial_ends_at: None }
        }
        _ => {
            if dice.percent(30) {
                let request = SubscriptionRequest::SignUp {
                    plan,
                    card: dice.index(CARDS),
                    trial_ends_at: None,
                };
                let at = start + dice.within(&[SECOND, MINUTE, HOUR]);
                scenario.steps.push((at, Action::Ask { subscriber, request, retries: 1 }));
            }
            SubscriptionRequest::SignUp { plan, card: 0, trial_ends_at: None }
        }
    };
    for _ in 0..dice.pick(&[1, 1, 2]) {
        let at = start + dice.up_to(SECOND / 10);
        scenario.steps.push((at, Action::Ask { subscriber, request, retries: 3 }));
    }
    renewals
}

/// Adds the first of a few steps in quick succession, mostly at a time when it can succeed, and
/// returns that time.
fn draw_burst_start(
    scenario: &mut Scenario,
    subscriber: usize,
    start: Timestamp,
    renewals: &[Timestamp],
    dice: &mut Dice,
) -> Timestamp {
    let (action, renewal) = (draw_action(subscriber, dice), dice.pick(renewals));
    let at = match action {
        Action::Ask { request: SubscriptionRequest::ChangePlan(_), .. } if dice.percent(25) => {
            decline_renewal(scenario, subscriber, renewal, dice);
            renewal + HOUR + dice.within(&[MINUTE * 10, DAY])
        }
        Action::Ask { request: SubscriptionRequest::ChangePlan(_), .. } => {
            renewal - HOUR - dice.within(&[MINUTE * 10, HOUR * 12, DAY * 25])
        }
        Action::Ask { request: SubscriptionRequest::Recover(_), .. }
        | Action::ConsoleRetry { .. } => {
            decline_renewal(scenario, subscriber, renewal, dice);
            renewal + DAY * dice.pick(&[0, 0, 1]) + dice.up_to(HOUR * 2)
        }
        Action::Ask { request: SubscriptionRequest::Resume, .. } => {
            let at = renewal - dice.within(&[MINUTE * 20, HOUR * 2, DAY]);
            let cancel = Action::Ask {
                subscriber,
                request: SubscriptionRequest::Cancel(When::PeriodEnd),
                retries: 0,
            };
            scenario.steps.push((at - dice.within(&[SECOND, HOUR]), cancel));
            at
        }
        _ => draw_moment(start, renewals, dice),
    };
    let at = at.max(start + SECOND);
    if dice.percent(30) {
        scenario.steps.push((at + dice.within(&[SECOND / 50, MINUTE]), action.clone()));
    }
    scenario.steps.push((at, action));
    at
}

fn draw_moment(start: Timestamp, renewals: &[Timestamp], dice: &mut Dice) -> Timestamp {
    let renewal = dice.pick(renewals);
    match dice.number(0..=9) {
        0 => start + dice.within(&[SECOND * 3, HOUR]),
        1 | 2 => renewal - dice.up_to(DAY * 25),
        3 => renewal - HOUR - dice.within(&[MINUTE * 10, HOUR * 10]),
        4 => renewal - dice.up_to(MINUTE * 20),
        5 | 6 => renewal + dice.up_to(MINUTE * 70),
        7 => renewal + dice.up_to(DAY),
        _ => renewal + DAY * dice.pick(&[1, 1, 3, 7]) + dice.up_to(MINUTE * 70),
    }
}

pub fn draw_action(subscriber: usize, dice: &mut Dice) -> Action {
    let card = dice.index(CARDS);
    let request = match dice.number(0..=99) {
        0..28 => SubscriptionRequest::ChangePlan(dice.index(YEARLY + 1)),
        28..40 => SubscriptionRequest::ChangeCard(card),
        40..54 => SubscriptionRequest::Recover(dice.percent(60).then_some(card)),
        54..60 => SubscriptionRequest::Cancel(When::Now),
        60..69 => SubscriptionRequest::Cancel(When::PeriodEnd),
        69..77 => SubscriptionRequest::Resume,
        77..88 => return Action::Trouble { subscriber, card, trouble: draw_trouble(dice) },
        88..93 => return Action::ConsoleRetry { subscriber },
        93..98 => return Action::ConsoleRevoke { subscriber },
        _ => return Action::ScriptCancel(CancelScript::ProcessorError),
    };
    Action::Ask { subscriber, request, retries: dice.pick(&[0, 2]) }
}

pub fn draw_trouble(dice: &mut Dice) -> CardTrouble {
    dice.pick(&[
        CardTrouble::Declines(Declines::Next(1)),
        CardTrouble::Declines(Declines::Next(1)),
        CardTrouble::Declines(Declines::Next(2)),
        CardTrouble::Declines(Declines::Always),
        CardTrouble::Once(ChargeScript::Pending),
        CardTrouble::Once(ChargeScript::Timeout { charged: true }),
        CardTrouble::Once(ChargeScript::Timeout { charged: false }),
        CardTrouble::Dies,
    ])
}
