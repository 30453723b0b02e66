//! A few orders, and more wishes to refund them than they can bear.

use hanbeon_domain::{ids::ItemId, payment::Target};
use jiff::Timestamp;
use portone_sim::{CancelScript, Trigger};

use super::{Action, Manner, Order, OrderLine, Scenario};
use crate::dice::{Dice, HOUR, MINUTE, SECOND};

const MERCHANTS: [&str; 3] = ["north", "north", "south"];

pub fn draw(scenario: &mut Scenario, start: Timestamp, dice: &mut Dice) {
    scenario.daily_limit = dice.percent(30).then(|| dice.number(4..=20) * 1_000);
    for order in 0..dice.pick(&[1, 1, 2]) {
        scenario.orders.push(draw_order(dice));
        if dice.percent(15) {
            scenario.steps.push((start, Action::FailToPay { order }));
        }
        for action in [Action::Register { order }, Action::Pay { order }] {
            scenario.steps.push((start + dice.within(&[SECOND, MINUTE]), action));
        }
    }
    let mut at = start + MINUTE * dice.pick(&[1, 7, 7, 20]);
    for _ in 0..dice.number(2..=7) {
        at += dice.within(&[SECOND / 20, SECOND * 2, MINUTE * 2, HOUR]);
        let action = draw_action(&scenario.orders, dice);
        if matches!(action, Action::Cancel { .. }) {
            for _ in 0..dice.pick(&[0, 0, 1, 2]) {
                let delay = dice.within(&[SECOND / 50, SECOND * 10, HOUR * 2]);
                scenario.steps.push((at + delay, action.clone()));
            }
        }
        scenario.steps.push((at, action));
    }
}

fn draw_order(dice: &mut Dice) -> Order {
    let has_mixed_tax = dice.percent(25);
    let lines = (0..dice.number(2..=4)).map(|_| {
        let amount = dice.pick(&[1_000, 3_000, 3_000, 10_000]);
        let tax_free = if has_mixed_tax && dice.percent(50) { amount } else { 0 };
        OrderLine { amount, tax_free, quantity: dice.pick(&[1, 1, 3]) }
    });
    Order {
        lines: lines.collect(),
        merchant: dice.pick(&MERCHANTS),
        is_asynchronous: dice.percent(25),
        needs_account: dice.percent(10),
    }
}

fn draw_action(orders: &[Order], dice: &mut Dice) -> Action {
    let order = dice.index(orders.len());
    match dice.number(0..=99) {
        0..12 => Action::RefundOutside {
            order,
            amount: dice.pick(&[Some(1_000), Some(1_000), Some(3_000), None]),
            trigger: dice.pick(&[Trigger::Console, Trigger::Api, Trigger::Chargeback]),
        },
        12..27 => Action::ScriptCancel(dice.pick(&[
            CancelScript::ProcessorError,
            CancelScript::Timeout { refunded: true },
            CancelScript::Timeout { refunded: false },
            CancelScript::Failed,
            CancelScript::Requested,
            CancelScript::Refuse { status: 409, kind: "MAX_CANCEL_COUNT_REACHED".to_owned() },
        ])),
        27..30 => {
            Action::SetLimit { merchant: dice.pick(&MERCHANTS), daily: dice.number(0..=9) * 2_000 }
        }
        _ => Action::Cancel {
            order,
            target: draw_target(&orders[order], dice),
            manner: Manner {
                retries: dice.pick(&[0, 1, 3]),
                acknowledges: dice.percent(60),
                makes_new_keys: dice.percent(20),
            },
        },
    }
}

fn draw_target(order: &Order, dice: &mut Dice) -> Target {
    let (key, deduction) = (format!("claim{}", dice.number(0..=9)), dice.pick(&[0, 0, 0, 300]));
    let (form, count) = (dice.number(0..=9), dice.pick(&[1, 1, 2]));
    let lines = (0..count).map(|_| dice.index(order.lines.len()));
    let ids: Vec<ItemId> = lines.map(|line| line.to_string().parse().expect("an id")).collect();
    match form {
        0..4 => Target::Lines { ids: ids.into_iter().collect(), deduction },
        4..6 => {
            Target::Units { key, units: ids.into_iter().map(|id| (id, 1)).collect(), deduction }
        }
        6..9 => Target::Amount { key, amount: dice.pick(&[1_000, 3_000]), tax_free: Some(0) },
        _ => Target::All,
    }
}
