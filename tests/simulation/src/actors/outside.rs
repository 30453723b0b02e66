//! Buyers, support staff at PortOne's console, and card processors.

use hanbeon_portone::webhook::{Claim, Notice};
use portone_sim::{
    Charge, Checkout, Delivery, Method, NewBillingKey, Outcome, PaymentStatus, Profile, Refund,
    Refusal, Schedule, ScheduleStatus,
};

use crate::{
    books::is_subscriber,
    dice::{HOUR, MINUTE},
    executor::{self, sleep, spawn},
    scenario::{
        Action, CARDS, CardTrouble, account_number, card_id, catalogue::PLANS, order_id,
        subscriber_id,
    },
    world::{SharedWorld, World},
};

pub fn issue_cards(world: &mut World) {
    for subscriber in 0..world.scenario.subscribers {
        for card in 0..CARDS {
            let key = NewBillingKey {
                method: world.scenario.billing_method,
                ..NewBillingKey::named(&card_id(subscriber, card))
            };
            world.portone.issue_billing_key(key).expect("the key is new");
        }
    }
    world.portone.take_due_webhooks(executor::now()).iter().for_each(|issued| {
        world.portone.report_webhook(executor::now(), issued, true);
    });
}

pub fn act(world: &mut World, action: Action) -> Result<(), Refusal> {
    match action {
        Action::Pay { order } => drop(world.portone.pay(checkout(world, order))?),
        Action::FailToPay { order } => {
            let failing = Checkout { status: PaymentStatus::Failed, ..checkout(world, order) };
            world.portone.pay(failing)?;
        }
        Action::RefundOutside { order, amount, trigger } => {
            world
                .portone
                .refund(&order_id(order), Refund { amount, trigger, ..Refund::default() })?;
        }
        Action::ScriptCancel(script) => world.portone.script_cancel(None, script),
        Action::RejectAccount { order } => {
            world.portone.reject_account(&account_number(order, world.account_corrections[order]));
        }
        Action::SetRefundFunds(funds) => world.portone.set_refund_funds(funds),
        Action::Misconfigure(mistake) => world.portone.set_misconfiguration(mistake),
        Action::BookOutside { subscriber, at } => {
            let (payment, card) = (format!("old{subscriber}"), card_id(subscriber, 0));
            let mut charge = Charge::new(&payment, &card, PLANS[0].price);
            charge.customer.id = Some(subscriber_id(subscriber));
            // The other server knows what the store's processor needs.
            charge.tax_free_stated = world.scenario.profile != Profile::Eximbay;
            if charge.tax_free_stated {
                charge.tax_free = world.scenario.tax_free_part(charge.amount);
            }
            (charge.locale, charge.product_type) = (Some("EN_US".into()), Some("DIGITAL".into()));
            world.portone.create_schedule(charge, at)?;
        }
        Action::Trouble { subscriber, card, trouble } => {
            let card = card_id(subscriber, card);
            match trouble {
                CardTrouble::Declines(declines) => world.portone.set_declines(&card, declines)?,
                CardTrouble::Once(script) => world.portone.script_charge(Some(&card), script),
                CardTrouble::Dies => world.portone.kill_billing_key(&card)?,
            }
        }
        Action::ConsoleRetry { subscriber } => {
            let stopped = [ScheduleStatus::Failed, ScheduleStatus::Revoked];
            world.portone.retry_schedule(&last_schedule(world, subscriber, &stopped))?;
        }
        Action::ConsoleRevoke { subscriber } => {
            let waiting = last_schedule(world, subscriber, &[ScheduleStatus::Scheduled]);
            world.portone.revoke_schedule(&waiting)?;
        }
        other => unreachable!("{other:?} does not happen at PortOne"),
    }
    Ok(())
}

fn checkout(world: &World, index: usize) -> Checkout {
    let order = &world.scenario.orders[index];
    Checkout {
        tax_free: order.lines.iter().map(|line| line.tax_free).sum(),
        async_cancel: order.is_asynchronous,
        promotion: order.promotion,
        method: if order.needs_account { Method::VirtualAccount } else { Method::Card },
        ..Checkout::new(&order_id(index), order.lines.iter().map(|line| line.amount).sum())
    }
}

/// The schedule's id. If there is none it is empty, and PortOne refuses the step.
fn last_schedule(world: &World, subscriber: usize, statuses: &[ScheduleStatus]) -> String {
    let fits = |it: &&Schedule| {
        is_subscriber(&it.charge.customer, subscriber) && statuses.contains(&it.status)
    };
    world.portone.schedules().filter(fits).last().map(|it| it.id.clone()).unwrap_or_default()
}

/// If the webhook tells of something left pending, the processor ends it later, either way.
pub fn settle_later(shared: &SharedWorld, delivery: &Delivery) {
    let Ok(Notice::Payment {
        key, claim: claim @ (Claim::CancelPending(_) | Claim::Other), ..
    }) = Notice::parse(delivery.body.as_bytes())
    else {
        return;
    };
    let dice = &mut shared.lock().dice;
    let outcome = if dice.percent(70) { Outcome::Succeeded } else { Outcome::Failed };
    let (shared, delay) = (shared.clone(), dice.within(&[MINUTE, MINUTE * 20, HOUR * 3]));
    spawn(async move {
        sleep(delay).await;
        let world = &mut *shared.lock();
        world.portone.advance(executor::now());
        let settled = match claim {
            Claim::Other => world.portone.settle_payment(key.as_str(), outcome),
            _ => world.portone.settle_cancellation(key.as_str(), None, outcome).map(drop),
        };
        world.trace(|| format!("== the processor ends {key} as {outcome:?}: {settled:?}"));
    });
}
