//! The shop's calls about subscriptions. It repeats whatever got no final answer.

use hanbeon_domain::{
    calendar::Period,
    gateway::Customer,
    refusal::RefusalCode,
    subscription::{
        Cancellation, Change, Command, Contacts, Credit, EntryKey, Extra, Import, Restart, SignUp,
        SubscriptionStatus, When,
    },
};
use hanbeon_engine::{Deadline, Engine, Error, ImportMode, Result, SubscriptionOutcome};
use jiff::SignedDuration;

use super::{author, back_off, is_unanswered, note_answer};
use crate::{
    executor::{self, sleep},
    journal::{Seen, SubscriptionCall},
    scenario::{
        SignUpForm, SubscriptionRequest, card_id,
        catalogue::{COUPONS, PLANS},
        extra_name, id, mail_address, subscriber_id,
    },
    stack::Stack,
    world::SharedWorld,
};

pub async fn request_on_view(
    stack: &Stack,
    subscriber: usize,
    asked: SubscriptionRequest,
    retries: u32,
    duplicate_after: Option<SignedDuration>,
) {
    let Some(seen) = look(stack, subscriber, asked, retries).await else { return };
    request(stack, subscriber, asked, Some(&seen), retries).await;
    if let Some(delay) = duplicate_after {
        sleep(delay).await;
        stack.world.lock().trace(|| format!("== a late duplicate of {asked:?}"));
        let answer = request(stack, subscriber, asked, Some(&seen), 0).await;
        if matches!(answer, Some(Err(Error::Refused(it))) if it.code == RefusalCode::VersionConflict)
        {
            stack.world.lock().report.tally.note_feature("a late duplicate refused");
        }
    }
}

/// `None` if there is nothing to ask about, or no read was answered.
async fn look(
    stack: &Stack,
    subscriber: usize,
    request: SubscriptionRequest,
    retries: u32,
) -> Option<Seen> {
    for _ in 0..=retries {
        let read = stack.invoke(async move |engine, deadline| -> Result<Seen> {
            let id = id(subscriber_id(subscriber));
            let version = engine.subscription(&id, deadline).await?.summary.version;
            let upcoming = match request {
                SubscriptionRequest::Consent => Some(engine.upcoming_invoice(&id, deadline).await?),
                _ => None,
            };
            Ok(Seen { version, upcoming })
        });
        let answer = read.await;
        if !is_unanswered(&answer) {
            return answer?.ok();
        }
        back_off(stack).await;
    }
    None
}

/// Returns the final answer, if one came.
pub async fn request(
    stack: &Stack,
    subscriber: usize,
    request: SubscriptionRequest,
    seen: Option<&Seen>,
    retries: u32,
) -> Option<Result<SubscriptionOutcome>> {
    for _ in 0..=retries {
        let (world, seen) = (stack.world.clone(), seen.cloned());
        let answer = stack.invoke(async move |engine, deadline| {
            let call = {
                let (calls, began_at) =
                    (&mut world.lock().journal.subscription_calls, executor::now());
                calls.push(SubscriptionCall {
                    subscriber,
                    request,
                    seen: seen.clone(),
                    task: executor::current_task(),
                    began_at,
                    accepted_at: None,
                    outcome: None,
                });
                calls.len() - 1
            };
            let answer =
                call_subscription(&world, subscriber, request, seen.as_ref(), engine, deadline)
                    .await;
            let world = &mut *world.lock();
            note_answer(world, "subscription", &answer, describe);
            let call = &mut world.journal.subscription_calls[call];
            (call.accepted_at, call.outcome) =
                (answer.is_ok().then(executor::now), answer.clone().ok());
            answer
        });
        let answer = answer.await;
        if !is_unanswered(&answer) {
            return answer;
        }
        back_off(stack).await;
    }
    None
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
    seen: Option<&Seen>,
    engine: &Engine,
    deadline: Deadline,
) -> Result<SubscriptionOutcome> {
    let Some(form) = request.sign_up().filter(|_| !request.is_restart()) else {
        let command = command(subscriber, request, seen, engine, deadline).await?;
        let (id, version) = (id(subscriber_id(subscriber)), seen.map(|seen| seen.version));
        return engine.command(&id, &command, version, &author(), deadline).await;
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
            email: mail_address(subscriber, 0),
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
    seen: Option<&Seen>,
    engine: &Engine,
    deadline: Deadline,
) -> Result<Command> {
    let key = |card| id(card_id(subscriber, card));
    let plan = async |plan: usize| engine.plan_to_subscribe(&id(PLANS[plan].id), deadline).await;
    let coupon =
        async |index: usize| engine.coupon_to_redeem(&id(COUPONS[index].id), deadline).await;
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
        SubscriptionRequest::SetCoupon(index) => Command::SetCoupon(coupon(index).await?),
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
        SubscriptionRequest::CancelNow { refund, deletes_key } => {
            Command::CancelWith(Cancellation {
                refund: Some(refund),
                deletes_billing_key: deletes_key,
                ..When::Now.into()
            })
        }
        SubscriptionRequest::Pause { resume_at } => Command::Pause { resume_at },
        SubscriptionRequest::Restart(form) => Command::Restart(Box::new(Restart {
            sign_up: sign_up(subscriber, form),
            plan: plan(form.plan).await?,
            coupon: match form.coupon {
                Some(index) => Some(coupon(index).await?),
                None => None,
            },
        })),
        SubscriptionRequest::MoveTrialEnd(end) => Command::MoveTrialEnd(end),
        SubscriptionRequest::ChangeAddress(number) => Command::ChangeContacts(Contacts {
            email: Some(mail_address(subscriber, number)),
            ..Contacts::default()
        }),
        SubscriptionRequest::Consent => {
            let upcoming = seen.and_then(|seen| seen.upcoming.as_ref());
            Command::Consent { amount: upcoming.expect("a consent is asked on view").amount }
        }
        sign_up => unreachable!("{sign_up:?} is no command"),
    })
}
