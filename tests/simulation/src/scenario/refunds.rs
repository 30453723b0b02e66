//! One or two orders, and refunds that compete for their lines and their balance.

use hanbeon_domain::{
    ids::ItemId,
    payment::{Bearer, Target},
};
use jiff::Timestamp;
use portone_sim::{CancelScript, Promotion, Trigger};

use super::{Action, Order, OrderLine, RetryManner, Scenario, id, refund_episodes};
use crate::dice::{Dice, HOUR, MINUTE, SECOND};

const MERCHANTS: [&str; 3] = ["north", "north", "south"];
const SELLERS: [&str; 4] = ["east", "north", "south", "west"];

pub fn draw(scenario: &mut Scenario, start: Timestamp, dice: &mut Dice) {
    scenario.daily_limit = dice.percent(30).then(|| dice.number(4..=20) * 1_000);
    scenario.ends_waits = dice.percent(25);
    for order in 0..dice.pick(&[1, 1, 2]) {
        scenario.orders.push(draw_order(dice));
        if dice.percent(15) {
            scenario.steps.push((start, Action::FailToPay { order }));
        }
        for action in [Action::Register { order }, Action::Pay { order }] {
            scenario.steps.push((start + dice.within(&[SECOND, MINUTE]), action));
        }
    }
    // A payment has one `all`, so its terms are drawn once.
    let alls: Vec<_> = scenario.orders.iter().map(|_| draw_all(dice)).collect();
    let mut at = start + MINUTE * dice.pick(&[1, 7, 7, 20]);
    if dice.percent(30) {
        at = refund_episodes::draw(scenario, at, dice);
    }
    for _ in 0..dice.number(2..=7) {
        at += dice.within(&[SECOND / 20, SECOND * 2, MINUTE * 2, HOUR]);
        let action = draw_action(&scenario.orders, &alls, dice);
        if let Action::Cancel { order, target, .. } = &action {
            if dice.percent(15) {
                let (order, target, settled_elsewhere) = (*order, target.clone(), dice.percent(35));
                let delay = dice.within(&[SECOND, MINUTE, HOUR]);
                scenario
                    .steps
                    .push((at + delay, Action::Withdraw { order, target, settled_elsewhere }));
            }
            for _ in 0..dice.pick(&[0, 0, 1, 2]) {
                let delay = dice.within(&[SECOND / 50, SECOND * 10, HOUR * 2]);
                scenario.steps.push((at + delay, action.clone()));
            }
        }
        scenario.steps.push((at, action));
    }
    if dice.percent(20) {
        let (order, manner) =
            (dice.index(alls.len()), RetryManner { retries: 2, ..Default::default() });
        let all = Action::Cancel { order, target: alls[order].clone(), manner };
        scenario.steps.push((at + dice.within(&[MINUTE, HOUR * 4]), all));
    }
}

fn draw_all(dice: &mut Dice) -> Target {
    match (dice.pick(&[0, 0, 500]), dice.percent(40)) {
        (0, false) => Target::All,
        (deduction, keep_deductions) => Target::AllBut { deduction, keep_deductions },
    }
}

fn draw_order(dice: &mut Dice) -> Order {
    let has_mixed_tax = dice.percent(25);
    let lines = (0..dice.number(2..=4)).map(|_| {
        let amount = dice.pick(&[1_000, 3_000, 3_000, 10_000]);
        let tax_free = if has_mixed_tax && dice.percent(50) { amount } else { 0 };
        OrderLine { amount, tax_free, quantity: dice.pick(&[1, 1, 3]) }
    });
    let lines: Vec<_> = lines.collect();
    let sellers = if dice.percent(50) { lines.len() } else { 0 };
    Order {
        lines,
        sellers: (0..sellers).map(|_| dice.pick(&SELLERS)).collect(),
        points_a_unit: dice.pick(&[0, 70]),
        deducts_from_one: dice.percent(30),
        merchant: dice.pick(&MERCHANTS),
        is_asynchronous: dice.percent(25),
        needs_account: dice.percent(10),
        promotion: dice
            .percent(12)
            .then(|| Promotion { discount: 600, minimum_spend: dice.pick(&[0, 0, 2_000]) }),
    }
}

fn draw_action(orders: &[Order], alls: &[Target], dice: &mut Dice) -> Action {
    let order = dice.index(orders.len());
    match dice.number(0..=99) {
        0..12 => Action::RefundOutside {
            order,
            amount: dice.pick(&[Some(1_000), Some(1_000), Some(3_000), None]),
            trigger: dice.pick(&[Trigger::Console, Trigger::Api, Trigger::Chargeback]),
        },
        12..27 => Action::ScriptCancel(dice.pick(&[
            CancelScript::ProcessorError,
            CancelScript::ProcessorCode("8178".to_owned()),
            CancelScript::Timeout { refunded: true },
            CancelScript::Timeout { refunded: false },
            CancelScript::Failed,
            CancelScript::Requested,
            CancelScript::Refuse { status: 409, kind: "MAX_CANCEL_COUNT_REACHED".to_owned() },
        ])),
        27..30 => {
            Action::SetLimit { merchant: dice.pick(&SELLERS), daily: dice.number(0..=9) * 2_000 }
        }
        30..33 if orders[order].needs_account => Action::CorrectAccount { order },
        _ => Action::Cancel {
            order,
            target: draw_target(&orders[order], &alls[order], dice),
            manner: RetryManner {
                retries: dice.pick(&[0, 1, 3]),
                acknowledges: dice.percent(60),
                makes_new_keys: dice.percent(20),
            },
        },
    }
}

fn draw_target(order: &Order, all: &Target, dice: &mut Dice) -> Target {
    let (key, deduction) = (format!("claim{}", dice.number(0..=9)), dice.pick(&[0, 0, 0, 300]));
    let (form, count) = (dice.number(0..=13), dice.pick(&[1, 1, 2]));
    let lines: Vec<_> = (0..count).map(|_| dice.index(order.lines.len())).collect();
    let ids: Vec<ItemId> = lines.iter().map(|line| id(line.to_string())).collect();
    let amount = dice.pick(&[250, 1_000]);
    match form {
        0..4 => Target::Lines { ids: ids.into_iter().collect(), deduction },
        4..6 => {
            Target::Units { key, units: ids.into_iter().map(|id| (id, 1)).collect(), deduction }
        }
        6..9 => Target::Amount { key, amount: dice.pick(&[1_000, 3_000]), tax_free: Some(0) },
        9..11 => {
            Target::AmountOf { key, amount, tax_free: None, bearer: Bearer::Line(ids[0].clone()) }
        }
        11 => {
            let bearer = Bearer::Merchant(id(order.merchant_of(lines[0])));
            Target::AmountOf { key, amount, tax_free: Some(0), bearer }
        }
        12 => Target::Remaining { ids: ids.into_iter().collect(), deduction },
        _ => all.clone(),
    }
}
