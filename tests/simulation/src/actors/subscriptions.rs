//! The shop's calls about subscriptions. It repeats whatever got no final answer.

use hanbeon_domain::{
    calendar::Period,
    gateway::Customer,
    subscription::{Command, Import, SignUp, SubscriptionStatus},
};
use hanbeon_engine::{Deadline, Engine, ImportMode, Result, SubscriptionOutcome};

use super::{author, back_off, is_unanswered, note_answer};
use crate::{
    executor,
    journal::SubscriptionCall,
    scenario::{PLANS, SubscriptionRequest, card_id, id, subscriber_id},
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
    let name = subscriber_id(subscriber);
    let key = |card| id(card_id(subscriber, card));
    let sign_up = |card, trial_ends_at| SignUp {
        id: id(&name),
        billing_key: Some(key(card)),
        customer: Customer {
            id: name.clone(),
            name: "Subscriber".to_owned(),
            email: format!("{name}@example.com"),
            phone_number: "01000000000".to_owned(),
        },
        trial_ends_at,
        trial_days: None,
        quantity: 1,
        coupon: None,
        author: author(),
    };
    let command = match request {
        SubscriptionRequest::SignUp { plan, card, trial_ends_at } => {
            return engine
                .sign_up(&sign_up(card, trial_ends_at), &id(PLANS[plan].id), deadline)
                .await;
        }
        SubscriptionRequest::Import { start, end }
        | SubscriptionRequest::ImportCancelled { start, end } => {
            let card = card_id(subscriber, 0);
            let import = Import {
                sign_up: sign_up(0, None),
                status: SubscriptionStatus::Active,
                anchor: start,
                cancel_at_period_end: request.is_cancelled_import(),
                period: Period { start, end },
                schedule: world.lock().portone.schedules_on(&card).next().map(|it| id(&it.id)),
            };
            return engine
                .import_subscription(&import, &id(PLANS[0].id), ImportMode::Store, deadline)
                .await;
        }
        SubscriptionRequest::ChangePlan(plan) => {
            Command::ChangePlan(engine.plan_to_subscribe(&id(PLANS[plan].id), deadline).await?)
        }
        SubscriptionRequest::ChangeCard(card) => Command::ChangeCard(key(card)),
        SubscriptionRequest::Recover(card) => Command::Recover(card.map(key)),
        SubscriptionRequest::Cancel(when) => Command::Cancel(when),
        SubscriptionRequest::Resume => Command::Resume,
    };
    engine.command(&id(&name), &command, None, &author(), deadline).await
}
