//! The shop's calls about subscriptions. It repeats whatever got no final answer.

use hanbeon_domain::{
    calendar::Period,
    gateway::Customer,
    subscription::{Change, Command, Credit, EntryKey, Extra, Import, SignUp, SubscriptionStatus},
};
use hanbeon_engine::{Deadline, Engine, ImportMode, Result, SubscriptionOutcome};

use super::{author, back_off, is_unanswered, note_answer};
use crate::{
    executor,
    journal::SubscriptionCall,
    scenario::{
        SignUpForm, SubscriptionRequest, card_id,
        catalogue::{COUPONS, PLANS},
        extra_name, id, subscriber_id,
    },
    stack::Stack,
    world::SharedWorld,
};

pub async fn request(stack: &Stack, subscriber: usize, request: SubscriptionRequest, retries: u32) {
    for _ in 0..=retries {
        let world = stack.world.clone();
        let answer = stack.invoke(async move |engine, deadline| {
            let call = {
                let (calls, began_at) =
                    (&mut world.lock().journal.subscription_calls, executor::now());
                calls.push(SubscriptionCall {
                    subscriber,
                    request,
                    task: executor::current_task(),
                    began_at,
                    accepted_at: None,
                    outcome: None,
                });
                calls.len() - 1
            };
            let answer = call_subscription(&world, subscriber, request, engine, deadline).await;
            let world = &mut *world.lock();
            note_answer(world, "subscription", &answer, describe);
            let call = &mut world.journal.subscription_calls[call];
            (call.accepted_at, call.outcome) =
                (answer.is_ok().then(executor::now), answer.clone().ok());
            answer
        });
        if !is_unanswered(&answer.await) {
            break;
        }
        back_off(stack).await;
    }
}

fn describe(outcome: &SubscriptionOutcome) -> String {
    let summary = match outcome {
        _ if outcome.declined.is_some() => "declined",
        _ if outcome.is_repeat => "repeat",
        _ if outcome.has_open_work => "open",
        _ => "done",
    };
    summary.to_owned()
}

async fn call_subscription(
    world: &SharedWorld,
    subscriber: usize,
    request: SubscriptionRequest,
    engine: &Engine,
    deadline: Deadline,
) -> Result<SubscriptionOutcome> {
    let Some(form) = request.sign_up() else {
        let command = command(subscriber, request, engine, deadline).await?;
        let id = id(subscriber_id(subscriber));
        return engine.command(&id, &command, None, &author(), deadline).await;
    };
    let (sign_up, plan) = (sign_up(subscriber, form), id(PLANS[form.plan].id));
    let (SubscriptionRequest::Import { start, end }
    | SubscriptionRequest::ImportCancelled { start, end }) = request
    else {
        return engine.sign_up(&sign_up, &plan, deadline).await;
    };
    let card = card_id(subscriber, 0);
    let import = Import {
        sign_up,
        status: SubscriptionStatus::Active,
        anchor: start,
        cancel_at_period_end: request.is_cancelled_import(),
        period: Period { start, end },
        schedule: world.lock().portone.schedules_on(&card).next().map(|it| id(&it.id)),
    };
    engine.import_subscription(&import, &plan, ImportMode::Store, deadline).await
}

fn sign_up(subscriber: usize, form: SignUpForm) -> SignUp {
    let name = subscriber_id(subscriber);
    SignUp {
        id: id(&name),
        billing_key: form.card.map(|card| id(card_id(subscriber, card))),
        customer: Customer {
            name: "Subscriber".to_owned(),
            email: format!("{name}@example.com"),
            phone_number: "01000000000".to_owned(),
            id: name,
        },
        trial_ends_at: form.trial_ends_at,
        trial_days: None,
        quantity: form.quantity,
        coupon: form.coupon.map(|coupon| id(COUPONS[coupon].id)),
        author: author(),
    }
}

async fn command(
    subscriber: usize,
    request: SubscriptionRequest,
    engine: &Engine,
    deadline: Deadline,
) -> Result<Command> {
    let key = |card| id(card_id(subscriber, card));
    let plan = async |plan: usize| engine.plan_to_subscribe(&id(PLANS[plan].id), deadline).await;
    Ok(match request {
        SubscriptionRequest::ChangePlan(index) => Command::ChangePlan(plan(index).await?),
        SubscriptionRequest::Change(form) => Command::Change(Change {
            plan: match form.plan {
                Some(index) => Some(plan(index).await?),
                None => None,
            },
            quantity: form.quantity,
            when: form.when,
            billing_key: form.card.map(key),
        }),
        SubscriptionRequest::ChangeCard(card) => Command::ChangeCard(key(card)),
        SubscriptionRequest::SetCoupon(coupon) => {
            Command::SetCoupon(engine.coupon_to_redeem(&id(COUPONS[coupon].id), deadline).await?)
        }
        SubscriptionRequest::RemoveCoupon => Command::RemoveCoupon(None),
        SubscriptionRequest::Credit(amount) => Command::GrantCredit(Credit {
            key: EntryKey::new(&format!("credit{amount}")),
            amount,
            description: "Goodwill".to_owned(),
        }),
        SubscriptionRequest::Extra(form) => Command::AddExtra(Extra {
            key: EntryKey::new(&extra_name(form)),
            amount: form.amount,
            tax_free: form.tax_free,
            description: extra_name(form),
            when: form.timing,
        }),
        SubscriptionRequest::Recover(card) => Command::Recover(card.map(key)),
        SubscriptionRequest::Cancel(when) => Command::Cancel(when),
        SubscriptionRequest::Resume => Command::Resume,
        sign_up => unreachable!("{sign_up:?} is no command"),
    })
}
