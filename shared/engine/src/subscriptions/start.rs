//! Creating a subscription, by sign-up or by import.

use hanbeon_domain::{
    gateway::{BillingKeyBooks, ScheduleBooks},
    ids::{BillingKey, PlanId},
    refusal::RefusalCode,
    subscription::{Coupon, Effect, Import, Offer, Plan, SignUp, Subscription, Visit},
};

use super::{
    advance::{advance, look_up_open_charges, next_step},
    commands::{Request, SubscriptionOutcome, carry_out, check_billing_key, outcome},
    coupons, plans,
};
use crate::{
    error::Result,
    gateway,
    invocation::Invocation,
    payments::leave_to_sweeper,
    ports::Key,
    records,
    retry::{Try, retry},
    stored::keys::redemptions_key,
    transaction::{Outcome, Transaction},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum ImportMode {
    Store,
    /// Makes every check, and returns the subscription as it would be.
    DryRun,
}

pub(crate) async fn sign_up(
    invocation: Invocation<'_>,
    request: &SignUp,
    plan: &PlanId,
) -> Result<SubscriptionOutcome> {
    let (plan, coupon) = read_offer(invocation, request, plan).await?;
    request.check(&plan)?;
    let (offer, key) =
        (Offer { plan: &plan, coupon: coupon.as_ref() }, request.billing_key.as_ref());
    retry(invocation, Vec::new(), |rejected| async move {
        if let Some(mut stored) = records::find(invocation, &request.id).await? {
            let mut visit = Visit::default();
            look_up_open_charges(invocation, &mut stored, &mut visit).await?;
            let asked = Request { billing_key: key, command: None };
            let again =
                carry_out(invocation, &mut stored, visit, asked, |subscription, context| {
                    subscription.sign_up_again(request, offer, context)
                });
            let effect = again.await?;
            return outcome(invocation, &stored.record, effect).map(Try::Done);
        }
        require_coupon_was_not_rejected(offer, &rejected)?;
        let card = check_card(invocation, key).await?;
        let transaction = Transaction::new(invocation);
        let (mut subscription, effect) =
            Subscription::sign_up(request, offer, &transaction.context)?;
        record_card(&mut subscription, card)?;
        create(transaction, subscription, effect).await
    })
    .await
}

pub(crate) async fn import(
    invocation: Invocation<'_>,
    request: &Import,
    plan: &PlanId,
    mode: ImportMode,
) -> Result<SubscriptionOutcome> {
    let (plan, coupon) = read_offer(invocation, &request.sign_up, plan).await?;
    request.check(&plan)?;
    let offer = Offer { plan: &plan, coupon: coupon.as_ref() };
    retry(invocation, Vec::new(), |rejected| async move {
        if let Some(stored) = records::find::<Subscription>(invocation, &request.sign_up.id).await?
        {
            let effect = stored.record.import_again(request, offer.plan)?;
            return outcome(invocation, &stored.record, effect).map(Try::Done);
        }
        require_coupon_was_not_rejected(offer, &rejected)?;
        let card = check_card(invocation, request.sign_up.billing_key.as_ref()).await?;
        let schedules = schedules_to_adopt(invocation, request).await?;
        let transaction = Transaction::new(invocation);
        let mut subscription =
            Subscription::import(request, offer, &schedules, &transaction.context)?;
        record_card(&mut subscription, card)?;
        if mode == ImportMode::DryRun {
            if let Some(coupon) = offer.coupon {
                coupons::require_redemption_left(invocation, coupon).await?;
            }
            let outcome = outcome(invocation, &subscription, Effect::CHANGED)?;
            return Ok(Try::Done(SubscriptionOutcome { has_open_work: false, ..outcome }));
        }
        create(transaction, subscription, Effect::CHANGED).await
    })
    .await
}

async fn read_offer(
    invocation: Invocation<'_>,
    request: &SignUp,
    plan: &PlanId,
) -> Result<(Plan, Option<Coupon>)> {
    let plan = plans::read_named_in_body(invocation, plan).await?;
    let Some(coupon) = &request.coupon else { return Ok((plan, None)) };
    Ok((plan, Some(coupons::read_named_in_body(invocation, coupon).await?)))
}

/// Only once the subscription is known not to exist: a duplicate may have taken the last redemption.
fn require_coupon_was_not_rejected(offer: Offer, rejected: &[Key]) -> Result<()> {
    let used_up = offer.coupon.filter(|coupon| rejected.contains(&redemptions_key(&coupon.id)));
    used_up.map_or(Ok(()), |coupon| Err(coupon.used_up().into()))
}

async fn check_card(
    invocation: Invocation<'_>,
    key: Option<&BillingKey>,
) -> Result<Option<BillingKeyBooks>> {
    let Some(key) = key else { return Ok(None) };
    check_billing_key(invocation, key).await.map(Some)
}

fn record_card(subscription: &mut Subscription, books: Option<BillingKeyBooks>) -> Result<()> {
    if let Some(key) = subscription.billing_key().cloned() {
        subscription.record_billing_key(&key, books.as_ref());
    }
    Ok(subscription.require_card_can_carry_coupon()?)
}

/// The named schedule or, if none is named, those on the key that no subscription has yet.
async fn schedules_to_adopt(
    invocation: Invocation<'_>,
    request: &Import,
) -> Result<Vec<ScheduleBooks>> {
    let portone = &invocation.ports.gateway;
    let Some(key) = &request.sign_up.billing_key else { return Ok(Vec::new()) };
    let found = match &request.schedule {
        Some(id) => Vec::from_iter(gateway::call(invocation, portone.schedule(id)).await?),
        None => {
            let window = request.renewal_window(invocation.now());
            gateway::call(invocation, portone.schedules(key, window)).await?
        }
    };
    let mut unowned = Vec::new();
    for schedule in found {
        match records::load_payment(invocation, &schedule.payment).await?.record.subscription {
            Some(owner) if owner != request.sign_up.id && request.schedule.is_some() => {
                let detail = format!("scheduleId: {} belongs to subscription {owner}", schedule.id);
                return Err(RefusalCode::ScheduleMismatch.because(detail).into());
            }
            Some(_) if request.schedule.is_none() => {}
            _ => unowned.push(schedule),
        }
    }
    Ok(unowned)
}

/// To be tried again if another request created it, adopted its schedule or used up its coupon first.
async fn create(
    mut transaction: Transaction<'_>,
    mut subscription: Subscription,
    effect: Effect,
) -> Result<Try<SubscriptionOutcome, Vec<Key>>> {
    let (invocation, mut visit) = (transaction.invocation, Visit::default());
    invocation.require_time_to_call()?;
    let step = next_step(invocation, &mut subscription, &visit, &transaction.context);
    let mut stored = records::stage_new(&mut transaction, subscription).await?;
    if let Outcome::Rejected(keys) = transaction.commit().await? {
        return Ok(Try::Again(keys));
    }
    if step.is_some() {
        leave_to_sweeper(advance(invocation, &mut stored, &mut visit, step).await);
    }
    outcome(invocation, &stored.record, effect).map(Try::Done)
}
