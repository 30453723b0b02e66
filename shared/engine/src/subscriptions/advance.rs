//! Bringing a subscription's charges in line with what is wanted: commit a step, take it at
//! PortOne, commit its outcome.

use hanbeon_domain::{
    gateway::{
        BooksStatus, ChargeOrder, ErrorKind, GatewayError, GatewayResult, ScheduleBooks,
        ScheduleStatus,
    },
    ids::{BillingKey, PaymentKey, ScheduleId, SubscriptionId},
    incident::Concern,
    payment::Lookup,
    policy::Context,
    subscription::{
        AbsentPayment, Call, Inquiry, RenewalHealth, ScheduleSearch, Step, Subscription, Tally,
        Visit,
    },
};

use crate::{
    emergency::{self, MovedMoney},
    error::Result,
    gateway, incidents,
    invocation::Invocation,
    payments, records,
    stored::Stored,
};

/// More than the longest run that can occur: settle, revoke, check earlier ids, charge and book.
const MAX_STEPS: usize = 32;

pub(crate) async fn advance_by_id(invocation: Invocation<'_>, id: &SubscriptionId) -> Result<()> {
    let mut stored = records::load_subscription(invocation, id).await?;
    advance(invocation, &mut stored, &mut Visit::default(), None).await
}

/// Takes steps until none is left, starting with one that the caller has committed, if any.
pub(crate) async fn advance(
    invocation: Invocation<'_>,
    stored: &mut Stored<Subscription>,
    visit: &mut Visit,
    mut committed: Option<Step>,
) -> Result<()> {
    for _ in 0..MAX_STEPS {
        if committed.is_none() {
            committed = records::update(invocation, stored, |subscription, context| {
                let before = subscription.clone();
                let step = next_step(invocation, subscription, visit, context);
                subscription.shed_settled_charges(&before, context.now);
                Ok(step)
            })
            .await?;
        }
        match committed.take() {
            None if stored.record.has_much_to_shed(invocation.now())
                && invocation.has_time_to_call() => {}
            None => break,
            Some(Step::Inquire(inquiry)) => inquire(invocation, stored, visit, &inquiry).await?,
            Some(Step::LookUpCard(key)) => look_up_card(invocation, stored, visit, &key).await?,
            Some(Step::Refund(payment)) => refund(invocation, stored, visit, payment).await?,
            Some(Step::CheckRenewals) => end_unless_renewals_fail(invocation, stored).await?,
            Some(Step::Send { charge, call }) => {
                send(invocation, stored, visit, charge, &call).await?;
            }
        }
    }
    Ok(())
}

/// With no time to make a send, none is counted, so nothing is left waiting for one.
pub(super) fn next_step(
    invocation: Invocation,
    subscription: &mut Subscription,
    visit: &Visit,
    context: &Context,
) -> Option<Step> {
    let has_time = invocation.allows_call_at(context.now);
    let step = has_time.then(|| subscription.next_step(visit, context)).flatten();
    if step.is_none() {
        subscription.note_overdue_charges(visit, context.now);
    }
    step
}

/// Only looks up, so that a request is decided on what has really happened.
pub(super) async fn look_up_open_charges(
    invocation: Invocation<'_>,
    stored: &mut Stored<Subscription>,
    visit: &mut Visit,
) -> Result<()> {
    while let Some(inquiry) = stored.record.next_inquiry(visit, invocation.now()) {
        inquire(invocation, stored, visit, &inquiry).await?;
    }
    Ok(())
}

/// If PortOne does not say, the charge goes out without its processor's own fields. A processor
/// that needs them then refuses it as the merchant's fault, and the next try asks again.
async fn look_up_card(
    invocation: Invocation<'_>,
    stored: &mut Stored<Subscription>,
    visit: &mut Visit,
    key: &BillingKey,
) -> Result<()> {
    visit.asked_about_card = true;
    let books = gateway::call(invocation, invocation.ports.gateway.billing_key(key)).await;
    let Some(books) = visit.unless_failed(books) else { return Ok(()) };
    records::update(invocation, stored, |subscription, _| {
        subscription.record_billing_key(key, books.as_ref());
        Ok(())
    })
    .await
}

/// A lookup that fails changes nothing; the record stays due.
async fn refund(
    invocation: Invocation<'_>,
    stored: &mut Stored<Subscription>,
    visit: &mut Visit,
    payment: PaymentKey,
) -> Result<()> {
    let lookup = gateway::look_up(invocation, &payment).await;
    if let Some(lookup) = visit.unless_failed(lookup) {
        sync_payment(invocation, &payment, lookup).await?;
        records::reload(invocation, stored).await?;
    }
    visit.refunded.insert(payment);
    Ok(())
}

async fn end_unless_renewals_fail(
    invocation: Invocation<'_>,
    stored: &mut Stored<Subscription>,
) -> Result<()> {
    let alarm = Concern::renewals_failing(Tally::default()).id;
    let is_open = !incidents::open_among(invocation, &[&alarm]).await?.is_empty();
    let health = if is_open { RenewalHealth::Failing } else { RenewalHealth::Normal };
    records::update(invocation, stored, |subscription, context| {
        subscription.end_unless_renewals_fail(health, context.now);
        Ok(())
    })
    .await
}

/// If the process dies anywhere in here, the record is due, and the next visit looks the call's
/// effect up before it makes the call again.
async fn send(
    invocation: Invocation<'_>,
    stored: &mut Stored<Subscription>,
    visit: &mut Visit,
    number: usize,
    call: &Call,
) -> Result<()> {
    let portone = &invocation.ports.gateway;
    let is_revoke = matches!(call, Call::Revoke(_));
    if is_revoke { &mut visit.revoked } else { &mut visit.sent }.insert(number);
    visit.asked.insert(number);
    let result = match call {
        Call::Charge { order, .. } => {
            match gateway::call(invocation, portone.charge(order)).await {
                Ok(_) => {
                    visit.asked.remove(&number);
                    return record_charge(invocation, stored, number, call, order).await;
                }
                Err(error) => Err(error),
            }
        }
        Call::Book { order, time_to_pay, .. } => {
            gateway::call(invocation, portone.book(order, *time_to_pay)).await
        }
        Call::Revoke(id) => {
            gateway::call(invocation, portone.revoke(id)).await.map(|()| id.clone())
        }
    };
    // After these errors only a lookup can tell what happened, so this visit may make one.
    let books_can_tell = |kind| matches!(kind, ErrorKind::Processor | ErrorKind::AlreadyDone);
    if result.as_ref().is_err_and(|error| is_revoke || books_can_tell(error.kind)) {
        visit.asked.remove(&number);
    } else if is_revoke {
        // A schedule that could be revoked has paid nothing, so there is no more to ask.
        visit.answered.insert(number);
    }
    match (&result, call) {
        (Ok(schedule), Call::Book { order, .. }) => {
            record_booking(invocation, stored, &order.payment, schedule).await
        }
        (result, _) => {
            update_charge(invocation, stored, number, |subscription, context| match result {
                Ok(schedule) => subscription.record_revoke(number, schedule, context.now),
                Err(error) => subscription.record_error(number, call, error, context),
            })
            .await
        }
    }
}

/// A worker that stalled may have booked a charge that is archived by now. It must be revoked.
async fn record_booking(
    invocation: Invocation<'_>,
    stored: &mut Stored<Subscription>,
    payment: &PaymentKey,
    schedule: &ScheduleId,
) -> Result<()> {
    records::update_with(invocation, stored, |mut update| async move {
        payments::recall_charge(invocation, &mut update.record, payment).await?;
        if let Some(number) = update.record.charge_of(payment).map(|charge| charge.number) {
            update.record.record_booking(number, schedule, update.transaction.context.now);
        }
        Ok((update, ()))
    })
    .await
}

/// For news that changes nothing if the charge has been settled and archived meanwhile.
async fn update_charge(
    invocation: Invocation<'_>,
    stored: &mut Stored<Subscription>,
    number: usize,
    record: impl Fn(&mut Subscription, &Context),
) -> Result<()> {
    records::update(invocation, stored, |subscription, context| {
        if subscription.charges.get(number).is_some() {
            record(subscription, context);
        }
        Ok(())
    })
    .await
}

/// PortOne's answer to a charge holds no status, and a pending charge can still fail, so only its
/// books make a charge paid. While they do not show it, it stays open and is not resent.
async fn record_charge(
    invocation: Invocation<'_>,
    stored: &mut Stored<Subscription>,
    number: usize,
    call: &Call,
    order: &ChargeOrder,
) -> Result<()> {
    let shown = gateway::look_up(invocation, &order.payment).await.ok().filter(|lookup| {
        lookup.books.as_ref().is_some_and(|books| books.status != BooksStatus::Failed)
    });
    let recorded = match shown {
        Some(lookup) => sync_payment(invocation, &order.payment, lookup).await,
        None => {
            let message = "PortOne took the charge, and its books do not show it yet";
            let unseen = GatewayError::new(ErrorKind::AlreadyDone, "NOT_SHOWN_YET", message);
            update_charge(invocation, stored, number, |subscription, context| {
                subscription.record_error(number, call, &unseen, context);
            })
            .await
        }
    };
    if let Err(error) = &recorded {
        let moved = MovedMoney::charge(&order.payment, stored.record.id(), order.price.clone());
        emergency::report(invocation, &moved, error).await;
    }
    recorded?;
    records::reload(invocation, stored).await
}

/// The payment's sync commits the subscription's part too, and refunds what was not owed.
async fn sync_payment(invocation: Invocation<'_>, key: &PaymentKey, lookup: Lookup) -> Result<()> {
    let mut payment = records::load_payment(invocation, key).await?;
    payments::advance(invocation, &mut payment, Some(lookup)).await
}

/// A lookup that fails changes nothing; the record stays due.
async fn inquire(
    invocation: Invocation<'_>,
    stored: &mut Stored<Subscription>,
    visit: &mut Visit,
    inquiry: &Inquiry,
) -> Result<()> {
    visit.asked.insert(inquiry.charge);
    let began_at = invocation.now();
    let lookup = gateway::look_up(invocation, &inquiry.payment).await;
    let Some(lookup) = visit.unless_failed(lookup) else { return Ok(()) };
    let status = lookup.books.as_ref().map(|books| books.status);
    if status.is_some() {
        sync_payment(invocation, &inquiry.payment, lookup).await?;
        records::reload(invocation, stored).await?;
    }
    if status.is_none_or(|status| status == BooksStatus::Waiting) {
        let schedule = find_schedule(invocation, inquiry).await;
        let Some(schedule) = visit.unless_failed(schedule) else { return Ok(()) };
        if status.is_none() || schedule.is_some() {
            let absent = AbsentPayment { began_at, schedule };
            update_charge(invocation, stored, inquiry.charge, |subscription, context| {
                subscription.record_absent_payment(inquiry.charge, &absent, context);
            })
            .await?;
        }
    }
    visit.answered.insert(inquiry.charge);
    Ok(())
}

async fn find_schedule(
    invocation: Invocation<'_>,
    inquiry: &Inquiry,
) -> GatewayResult<Option<ScheduleBooks>> {
    let portone = &invocation.ports.gateway;
    match &inquiry.schedule {
        None => Ok(None),
        Some(ScheduleSearch::ById(id)) => gateway::call(invocation, portone.schedule(id)).await,
        Some(ScheduleSearch::OnKey(key, range)) => {
            let found = gateway::call(invocation, portone.schedules(key, *range)).await?;
            // One payment id can have several schedules; a live one is the one that matters.
            let ours = found.into_iter().filter(|schedule| schedule.payment == inquiry.payment);
            Ok(ours.min_by_key(|schedule| schedule.status == ScheduleStatus::Revoked))
        }
    }
}
