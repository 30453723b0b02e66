//! An operator, who can look at PortOne's console and tells the truth.

use std::collections::BTreeSet;

use hanbeon_contract::responses::{CancelView, WorkKind};
use hanbeon_domain::{
    history::Remark,
    incident::{IncidentKind, IncidentStatus},
    money::Currency,
    payment::{PendingReason, Resolution},
};
use hanbeon_engine::{Deadline, Engine, Result, TimeRange};

use super::{author, note_answer};
use crate::{
    books::cancellations_for,
    scenario::{id, subscriber_id},
    stack::Stack,
    views::one_page,
    world::SharedWorld,
};

pub async fn set_limit(stack: &Stack, merchant: &'static str, daily: i64) {
    let call = stack.invoke(async move |engine, deadline| {
        let by = Remark { note: None, author: &author() };
        engine.set_daily_limit(&id(merchant), &Currency::krw(), daily, by, deadline).await
    });
    call.await;
}

pub async fn sync(stack: &Stack) {
    let (payments, subscribers) = {
        let world = stack.world.lock();
        let payments: Vec<_> = world.portone.payments().map(|it| id(&it.id)).collect();
        (payments, world.scenario.subscribers)
    };
    for key in payments {
        let sync = async move |engine: &Engine, by| {
            engine.sync_payment_now(&key, Remark { note: None, author: &author() }, by).await
        };
        stack.invoke(sync).await;
    }
    for subscription in (0..subscribers).map(|subscriber| id(subscriber_id(subscriber))) {
        let sync = async move |engine: &Engine, deadline| {
            engine
                .sync_subscription_now(
                    &subscription,
                    Remark { note: None, author: &author() },
                    deadline,
                )
                .await
        };
        stack.invoke(sync).await;
    }
}

pub async fn review(stack: &Stack) {
    let world = stack.world.clone();
    stack
        .invoke(async move |engine, deadline| resolve_reviews(&world, engine, deadline).await)
        .await;
}

/// The operator learns of a review from its incident, and of a wait from the list of open work.
async fn resolve_reviews(world: &SharedWorld, engine: &Engine, deadline: Deadline) -> Result<()> {
    let open = Some(IncidentStatus::Open);
    let incidents = engine.incidents(open, TimeRange::default(), &one_page(), deadline).await?;
    let reviews = incidents.items.into_iter().filter(|it| it.kind == IncidentKind::NeedsReview);
    let reviews: BTreeSet<_> = reviews.map(|incident| incident.subject).collect();
    let mut payments = reviews.clone();
    if world.lock().scenario.ends_waits {
        let work = engine.work(&one_page(), deadline).await?.items.into_iter();
        payments.extend(work.filter(|it| it.kind == WorkKind::Cancel).map(|it| it.subject));
    }
    for payment in payments {
        if world.lock().is_damaged(&payment) {
            continue;
        }
        let view = engine.payment(&id(&payment), deadline).await?;
        for cancel in &view.cancels {
            let made = cancellations_for(&world.lock().portone, &payment, &cancel.reason)
                .next()
                .map(|made| id(&made.id));
            let task = match cancel.pending_reason {
                Some(PendingReason::NeedsReview) if reviews.contains(&payment) => "review",
                _ if made.is_none() && waits_after_processors_error(cancel) => "end of a wait",
                _ => continue,
            };
            let resolution = made.map_or(Resolution::Failed, Resolution::Completed);
            let (key, request) = (id(&payment), id(&cancel.cancel_request_id));
            let remark = Remark { note: Some("checked"), author: &author() };
            let answer = engine.settle_review(&key, &request, &resolution, remark, deadline).await;
            note_answer(&mut world.lock(), task, &answer, |it| format!("{:?}", it.status));
        }
    }
    Ok(())
}

fn waits_after_processors_error(cancel: &CancelView) -> bool {
    cancel.pending_reason == Some(PendingReason::OutcomeUnknown)
        && cancel.last_error.as_ref().is_some_and(|error| error.pg_code.is_some())
}
