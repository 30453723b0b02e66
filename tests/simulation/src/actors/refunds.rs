//! The shop's calls about orders and refunds. It repeats whatever got no final answer.

use hanbeon_domain::{
    gateway::RefundAccount,
    history::Remark,
    money::{Currency, TaxSplit},
    payment::{CancelRequest, CancelStatus, Line, Registration, Settlement, Target},
    refusal::Doubt,
};
use hanbeon_engine::{CancelOutcome, Deadline, Engine, Error, Result};

use super::{author, back_off, is_unanswered, note_answer};
use crate::{
    dice::SECOND,
    executor::{self, current_task, sleep},
    journal::{CancelCall, Withdrawal},
    scenario::{Flood, RetryManner, account_number, id, order_id},
    stack::Stack,
    world::SharedWorld,
};

const REGISTRATION_TRIES: u32 = 4;
const WITHDRAW_TRIES: u32 = 12;

pub async fn register(stack: &Stack, index: usize) {
    let order = stack.world.lock().scenario.orders[index].clone();
    let lines = order.lines.iter().enumerate().map(|(index, line)| Line {
        id: id(index.to_string()),
        amount: TaxSplit { total: line.amount, tax_free: line.tax_free },
        quantity: line.quantity,
        name: None,
        merchant: Some(id(order.merchant_of(index))),
        points: order.points_a_unit * line.quantity,
    });
    let registration = Registration::new(id(order.merchant), Currency::krw(), lines.collect());
    for _ in 0..REGISTRATION_TRIES {
        let registration = registration.clone().expect("a scenario's orders are valid");
        let answer = stack.invoke(async move |engine, deadline| {
            engine.register(&id(order_id(index)), &registration, &author(), deadline).await
        });
        if !is_unanswered(&answer.await) {
            break;
        }
        sleep(SECOND * 10).await;
    }
}

pub async fn cancel(stack: &Stack, order: usize, mut target: Target, manner: RetryManner) {
    let mut acknowledged = Vec::new();
    for _ in 0..=manner.retries {
        let doubts = match cancel_once(stack, order, &target, acknowledged.clone()).await {
            Some(Ok(outcome)) if outcome.cancel.status == CancelStatus::Completed => break,
            Some(Ok(outcome)) => outcome.cancel.failure.map(|it| it.doubts).unwrap_or_default(),
            Some(Err(Error::Refused(refusal))) => refusal.doubts,
            _ => Vec::new(),
        };
        if manner.acknowledges {
            acknowledged.extend(doubts);
        }
        if let Target::Units { key, .. } | Target::Amount { key, .. } | Target::AmountOf { key, .. } =
            &mut target
            && manner.makes_new_keys
        {
            key.push('+');
        }
        back_off(stack).await;
    }
}

pub async fn flood(stack: &Stack, order: usize, flood: Flood) {
    // A retry must wait out the replay of the last failure, by any process's clock.
    let pause = if flood == Flood::RetriesOfOne { SECOND * 70 } else { SECOND };
    let mut failures = 0;
    for call in 0..flood.cap() * 2 {
        match cancel_once(stack, order, &flood.target(call), Vec::new()).await {
            Some(Ok(outcome)) if outcome.cancel.status == CancelStatus::Failed => failures += 1,
            answer if is_unanswered(&answer) => {}
            _ => return,
        }
        if failures > flood.cap() + 4 {
            return stack.world.lock().report.tally.count(format!("flood past its cap {flood:?}"));
        }
        sleep(pause).await;
    }
}

async fn cancel_once(
    stack: &Stack,
    order: usize,
    target: &Target,
    acknowledged: Vec<Doubt>,
) -> Option<Result<CancelOutcome>> {
    let world = stack.world.clone();
    let intent = world.lock().journal.intent(order, target);
    let call = async move |engine: &Engine, deadline| {
        call_cancel(&world, intent, acknowledged, engine, deadline).await
    };
    stack.invoke(call).await
}

async fn call_cancel(
    world: &SharedWorld,
    intent: usize,
    acknowledged: Vec<Doubt>,
    engine: &Engine,
    deadline: Deadline,
) -> Result<CancelOutcome> {
    let (wanted, request, call) = {
        let world = &mut *world.lock();
        let wanted = world.journal.intents[intent].clone();
        let account = (world.scenario.orders[wanted.order].needs_account)
            .then(|| account_number(wanted.order, world.account_corrections[wanted.order]));
        let request = CancelRequest {
            account: account.clone().map(refund_account),
            deducted_from: wanted.deducted_from(&world.scenario.orders[wanted.order]).map(id),
            acknowledge: acknowledged.iter().map(|doubt| doubt.id.clone()).collect(),
            ..CancelRequest::new(wanted.target.clone(), wanted.reason.clone(), author())
        };
        world.trace(|| {
            format!("cancel {} to {account:?}, {:?}", wanted.reason, request.acknowledge)
        });
        let (task, began_at) = (current_task(), executor::now());
        let calls = &mut world.journal.cancel_calls;
        calls.push(CancelCall { intent, task, began_at, acknowledged, account, answer: None });
        (wanted, request, calls.len() - 1)
    };
    let answer = engine.cancel(&id(order_id(wanted.order)), &request, deadline).await;
    let world = &mut *world.lock();
    let name = if wanted.is_part_of_flood() { "flood" } else { "cancel" };
    note_answer(world, name, &answer, |outcome| match outcome.is_duplicate {
        true => "duplicate".to_owned(),
        false => format!("{:?}", outcome.cancel.status),
    });
    world.journal.cancel_calls[call].answer = answer.clone().ok().map(|it| (executor::now(), it));
    answer
}

pub fn refund_account(number: String) -> RefundAccount {
    let (bank, holder_name) = ("SHINHAN".to_owned(), "Buyer".to_owned());
    RefundAccount { bank, number, holder_name, holder_phone_number: None }
}

pub async fn withdraw(stack: &Stack, order: usize, target: Target, settlement: Settlement) {
    let intent = stack.world.lock().journal.intent(order, &target);
    for _ in 0..WITHDRAW_TRIES {
        let world = stack.world.clone();
        let answer = stack.invoke(async move |engine, deadline| {
            call_withdraw(&world, intent, settlement, engine, deadline).await
        });
        if !is_unanswered(&answer.await) {
            break;
        }
        back_off(stack).await;
    }
}

/// The shop finds the request's id in the payment, since its own call may not have been answered.
async fn call_withdraw(
    world: &SharedWorld,
    intent: usize,
    settlement: Settlement,
    engine: &Engine,
    deadline: Deadline,
) -> Result<()> {
    let wanted = world.lock().journal.intents[intent].clone();
    let key = id(order_id(wanted.order));
    let cancels = engine.payment(&key, deadline).await?.cancels;
    let Some(cancel) = cancels.iter().find(|it| it.reason == wanted.reason) else { return Ok(()) };
    let (request, began_at) = (id(&cancel.cancel_request_id), executor::now());
    let remark = Remark { note: None, author: &author() };
    let answer = engine.withdraw_cancel(&key, &request, settlement, remark, deadline).await;
    let world = &mut *world.lock();
    note_answer(world, "withdraw", &answer, |_| format!("{settlement:?} from {:?}", cancel.status));
    let (answered_at, settled_elsewhere) = (executor::now(), settlement == Settlement::Elsewhere);
    let withdrawal =
        Withdrawal { intent, began_at, answered_at, settled_elsewhere, cancel: answer? };
    world.journal.withdrawals.push(withdrawal);
    Ok(())
}
