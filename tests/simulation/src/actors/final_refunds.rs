//! I14: once a run has been audited, the shop refunds what is left of every payment.

use std::collections::BTreeSet;

use hanbeon_contract::responses::{CancelView, PaymentView};
use hanbeon_domain::{
    history::Remark,
    money::Currency,
    payment::{CancelRequest, CancelStatus, FailureCode, Target},
};
use hanbeon_engine::{Engine, Error};
use jiff::SignedDuration;
use portone_sim::{Method, Outcome, Profile};

use super::{author, note_answer, refunds::refund_account};
use crate::{
    audit,
    dice::MINUTE,
    executor::{self, sleep},
    scenario::id,
    views::Views,
    world::SharedWorld,
};

/// For a refusal of `all`, a doubt, a stale balance and a wait for the processor, with some to spare.
const TRIES: u32 = 6;
const LOOKUP_LAG: SignedDuration = SignedDuration::from_mins(6);
const AMPLE_LIMIT: i64 = 10_000_000;

pub async fn refund_what_is_left(engine: &Engine, world: &SharedWorld, views: &Views) {
    {
        let world = &mut *world.lock();
        world.trace(|| "== the final refunds".to_owned());
        // What a processor refuses is not Hanbeon's to answer for.
        world.portone.set_profile(Profile::Generic);
        world.portone.set_refund_funds(None);
    }
    for view in views.payments.values() {
        let left = audit::left_to_refund(&world.lock(), views, &view.summary.payment_key);
        if left.total > 0 {
            let by_amount = Target::Amount {
                key: "rest".to_owned(),
                amount: left.total,
                tax_free: Some(left.tax_free),
            };
            refund(engine, world, view, by_amount).await;
            let after = read_again(engine, view).await;
            audit::after_final_refund(&mut world.lock(), views, &after);
        }
    }
}

/// Under a promotion, only a lookup that shows all of it cancelled says what outside refunds were worth.
async fn read_again(engine: &Engine, view: &PaymentView) -> PaymentView {
    let (key, deadline) = (id(&view.summary.payment_key), || engine.deadline_in(MINUTE));
    let read = if view.summary.discount_amount > 0 {
        sleep(LOOKUP_LAG).await;
        engine.sync_payment_now(&key, Remark { note: None, author: &author() }, deadline()).await
    } else {
        engine.payment(&key, deadline()).await
    };
    read.expect("the faults have stopped")
}

async fn refund(engine: &Engine, world: &SharedWorld, view: &PaymentView, by_amount: Target) {
    let (key, deadline) = (id(&view.summary.payment_key), || engine.deadline_in(MINUTE));
    let remark = Remark { note: None, author: &author() };
    let sellers = view.merchants.iter().map(|it| &it.merchant_id);
    for merchant in BTreeSet::from_iter(sellers.chain([&view.summary.merchant_id])) {
        let (merchant, won) = (id(merchant), Currency::krw());
        let raised = engine.set_daily_limit(&merchant, &won, AMPLE_LIMIT, remark, deadline()).await;
        raised.expect("the faults have stopped");
    }
    let mut request = first_request(world, view, by_amount.clone());
    for _ in 0..TRIES {
        let answer = engine.cancel(&key, &request, deadline()).await;
        note_answer(&mut world.lock(), "final refund", &answer, |it| {
            format!("{:?}", it.cancel.status)
        });
        match answer {
            Ok(outcome) if outcome.cancel.status == CancelStatus::Pending => {
                let_the_processor_settle(world, key.as_str()).await;
                let synced = engine.sync_payment_now(&key, remark, deadline()).await;
                let cancels = synced.expect("the faults have stopped").cancels;
                let is_it = |cancel: &&CancelView| {
                    cancel.cancel_request_id == outcome.cancel.cancel_request_id
                };
                if cancels.iter().find(is_it).is_some_and(|it| it.status == CancelStatus::Completed)
                {
                    return;
                }
            }
            Err(Error::Refused(refusal)) if !refusal.doubts.is_empty() => {
                request.acknowledge.extend(refusal.doubts.into_iter().map(|doubt| doubt.id));
            }
            Ok(outcome) if !outcome.is_duplicate && !is_unpriced(&outcome.cancel) => return,
            // `all` has been used, or cannot be priced, and what is left goes back by amount.
            _ => request.target = by_amount.clone(),
        }
    }
}

fn is_unpriced(cancel: &CancelView) -> bool {
    cancel.failure.as_ref().is_some_and(|failure| failure.code == FailureCode::AmountExceedsBalance)
}

/// Half of the runs begin with an amount, which unlike `all` is subject to the cap on requests.
fn first_request(world: &SharedWorld, view: &PaymentView, by_amount: Target) -> CancelRequest {
    let world = &mut *world.lock();
    let target = if world.dice.percent(50) { by_amount } else { Target::All };
    let books = world.portone.payment(&view.summary.payment_key).expect("it was paid");
    CancelRequest {
        account: (books.method == Method::VirtualAccount).then(|| refund_account("999".repeat(4))),
        ..CancelRequest::new(target, "the final refund".to_owned(), author())
    }
}

/// Also waits out the lag of PortOne's lookups.
async fn let_the_processor_settle(world: &SharedWorld, payment: &str) {
    {
        let portone = &mut world.lock().portone;
        portone.advance(executor::now());
        // It is refused if no cancellation is waiting.
        drop(portone.settle_cancellation(payment, None, Outcome::Succeeded));
    }
    sleep(LOOKUP_LAG).await;
}
