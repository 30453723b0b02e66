//! Goodwill on a subscription's payment, through the API or from PortOne's console.

use hanbeon_domain::payment::{CancelRequest, Target};
use portone_sim::{Refund, Trigger};

use super::{author, back_off, is_unanswered, note_answer};
use crate::{
    books::paid_charges,
    executor,
    journal::ChargeRefund,
    scenario::{Refunder, id},
    stack::Stack,
    world::World,
};

const TRIES: u32 = 12;

/// Notes the refund in the journal, and returns its index there. `None` if nothing has been paid.
pub fn decide(world: &mut World, subscriber: usize, newer: usize, percent: i64) -> Option<usize> {
    world.portone.advance(executor::now());
    let mut paid: Vec<_> = paid_charges(&world.portone, subscriber).collect();
    paid.sort_by_key(|payment| payment.paid_at);
    let payment = paid.get(paid.len().saturating_sub(newer + 1))?;
    let index = world.journal.charge_refunds.len();
    world.journal.charge_refunds.push(ChargeRefund {
        payment: payment.id.clone(),
        amount: payment.total * percent / 100,
        tax_free: payment.tax_free * percent / 100,
        reason: format!("(goodwill {index})"),
        asked_at: executor::now(),
        accepted_at: None,
    });
    Some(index)
}

pub async fn make(stack: &Stack, index: usize, by: Refunder) {
    let refund = stack.world.lock().journal.charge_refunds[index].clone();
    match by {
        Refunder::Shop => ask_hanbeon(stack, index, refund).await,
        Refunder::Console => {
            let world = &mut *stack.world.lock();
            let order = Refund {
                amount: Some(refund.amount),
                tax_free: Some(refund.tax_free),
                reason: Some(refund.reason),
                trigger: Trigger::Console,
            };
            let made = world.portone.refund(&refund.payment, order).map(drop);
            world.trace(|| format!("  {made:?}"));
        }
    }
}

async fn ask_hanbeon(stack: &Stack, index: usize, refund: ChargeRefund) {
    let ChargeRefund { payment, amount, tax_free, reason, .. } = refund;
    let target =
        Target::Amount { key: format!("goodwill{index}"), amount, tax_free: Some(tax_free) };
    let request = CancelRequest::new(target, reason, author());
    for _ in 0..TRIES {
        let (world, key, request) = (stack.world.clone(), id(&payment), request.clone());
        let answer = stack.invoke(async move |engine, deadline| {
            let answer = engine.cancel(&key, &request, deadline).await;
            let world = &mut *world.lock();
            note_answer(world, "goodwill", &answer, |it| format!("{:?}", it.cancel.status));
            if answer.as_ref().is_ok_and(|it| it.cancel.failure.is_none()) {
                world.journal.charge_refunds[index].accepted_at.get_or_insert(executor::now());
            }
            answer
        });
        if !is_unanswered(&answer.await) {
            break;
        }
        back_off(stack).await;
    }
}
