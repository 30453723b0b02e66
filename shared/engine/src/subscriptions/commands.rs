//! What a caller asks of a subscription that exists.

use futures::{StreamExt, TryStreamExt, stream};
use hanbeon_contract::responses::{LastError, PlanPreview, SubscriptionView};
use hanbeon_domain::{
    gateway::BillingKeyBooks,
    ids::{BillingKey, PaymentKey, PlanId, SubscriptionId},
    policy::Context,
    refusal::{Refusal, RefusalCode},
    subscription::{
        Cancellation, Change, ChargeState, Command, Effect, ExtraTiming, Refunds, Subscription,
        SubscriptionStatus, Visit, When,
    },
};

use super::{
    advance::{advance, look_up_open_charges, next_step},
    billing_keys, entries, plans,
};
use crate::{
    error::{Error, Result},
    gateway,
    invocation::Invocation,
    payments::{self, leave_to_sweeper},
    records,
    stored::{Stored, keys::redemptions_key},
};

const READS_AT_ONCE: usize = 16;

#[derive(Debug, Clone, PartialEq, Eq)]
pub struct SubscriptionOutcome {
    pub subscription: SubscriptionView,
    /// An earlier call asked for the same; this one changed nothing.
    pub is_repeat: bool,
    /// A charge, booking, revoke or refund is still to be finished, which needs no further call.
    pub has_open_work: bool,
    /// Why the charge that the caller asked for has failed.
    pub declined: Option<LastError>,
}

pub(crate) async fn read(
    invocation: Invocation<'_>,
    id: &SubscriptionId,
) -> Result<SubscriptionView> {
    Ok(view(invocation, &records::load_subscription(invocation, id).await?.record))
}

pub(super) fn view(invocation: Invocation, subscription: &Subscription) -> SubscriptionView {
    SubscriptionView::with_policy(subscription, invocation.policy(), invocation.now())
}

pub(crate) async fn preview_plan(
    invocation: Invocation<'_>,
    id: &SubscriptionId,
    plan: &PlanId,
    expected_version: Option<u64>,
) -> Result<SubscriptionView> {
    let subscription = records::load_subscription(invocation, id).await?.record;
    subscription.require_version(expected_version)?;
    let plan = plans::read_named_in_body(invocation, plan).await?;
    show_quote(invocation, subscription, &Change::to_plan(&plan)).await
}

pub(crate) async fn preview_change(
    invocation: Invocation<'_>,
    id: &SubscriptionId,
    change: &Change,
    expected_version: Option<u64>,
) -> Result<SubscriptionView> {
    let subscription = records::load_subscription(invocation, id).await?.record;
    subscription.require_version(expected_version)?;
    show_quote(invocation, subscription, change).await
}

async fn show_quote(
    invocation: Invocation<'_>,
    mut subscription: Subscription,
    change: &Change,
) -> Result<SubscriptionView> {
    let as_stored = view(invocation, &subscription);
    if let Some((key, books)) = look_up_unknown_card(invocation, &subscription).await? {
        subscription.record_billing_key(&key, books.as_ref());
    }
    if change.when == Some(When::Now) {
        count_period_refunds(invocation, &mut subscription).await?;
    }
    let quote = subscription.price_change(change, &invocation.context())?;
    if let Some(key) = &change.billing_key {
        check_billing_key(invocation, key).await?;
    }
    let preview = PlanPreview::new(&quote.terms.plan, &quote);
    Ok(SubscriptionView {
        dropped_plan_id: preview.dropped_plan_id.clone(),
        dropped_quantity: preview.dropped_quantity,
        preview: Some(preview),
        ..as_stored
    })
}

pub(crate) async fn preview_cancellation(
    invocation: Invocation<'_>,
    id: &SubscriptionId,
    cancellation: &Cancellation,
    expected_version: Option<u64>,
) -> Result<SubscriptionView> {
    let mut subscription = records::load_subscription(invocation, id).await?.record;
    subscription.require_version(expected_version)?;
    let as_stored = view(invocation, &subscription);
    if cancellation.asks_for_refund() {
        count_period_refunds(invocation, &mut subscription).await?;
    }
    let quote = subscription.quote_cancellation(cancellation, invocation.now())?;
    Ok(SubscriptionView {
        preview: Some(PlanPreview::of_cancel(&subscription, &quote)),
        ..as_stored
    })
}

pub(crate) async fn command(
    invocation: Invocation<'_>,
    id: &SubscriptionId,
    command: &Command,
    expected_version: Option<u64>,
) -> Result<SubscriptionOutcome> {
    let mut stored = records::load_subscription(invocation, id).await?;
    let mut visit = Visit::default();
    match command {
        // A cancel is stored before anything else can go wrong.
        Command::Cancel(_) | Command::CancelWith(_) => {}
        // An end that still waits for the sweeper gets a commit, and an event, of its own.
        Command::Restart(_) if stored.is_due(invocation.now()) => {
            advance(invocation, &mut stored, &mut Visit::default(), None).await?;
        }
        _ => look_up_open_charges(invocation, &mut stored, &mut visit).await?,
    }
    if depends_on_card(command)
        && let Some((key, books)) = look_up_unknown_card(invocation, &stored.record).await?
    {
        records::update(invocation, &mut stored, |subscription, _| {
            subscription.record_billing_key(&key, books.as_ref());
            Ok(())
        })
        .await?;
    }
    if let Some(repeat) = entries::find_repeat(invocation, id, command).await? {
        records::reload(invocation, &mut stored).await?;
        return outcome_of(invocation, command, &stored.record, repeat);
    }
    let refunds = match may_give_back(command) {
        true => period_refunds(invocation, &stored.record).await?,
        false => Vec::new(),
    };
    let request = Request { billing_key: command.billing_key(), command: Some(command) };
    let effect = carry_out(invocation, &mut stored, visit, request, |subscription, context| {
        for (payment, refunds) in &refunds {
            subscription.record_refunds(payment, *refunds, context.now);
        }
        subscription.apply(command, expected_version, invocation.remark().author, context)
    });
    let effect = effect.await?;
    leave_to_sweeper(billing_keys::delete_if_due(invocation, &mut stored).await);
    outcome_of(invocation, command, &stored.record, effect)
}

fn outcome_of(
    invocation: Invocation,
    command: &Command,
    subscription: &Subscription,
    effect: Effect,
) -> Result<SubscriptionOutcome> {
    let (head, mut outcome) = (&subscription.head, outcome(invocation, subscription, effect)?);
    match command {
        Command::ChangePlan(_) | Command::Change(_) if outcome.declined.is_none() => {
            outcome.subscription.dropped_plan_id =
                head.dropped_plan.as_ref().map(ToString::to_string);
            outcome.subscription.dropped_quantity = head.dropped_quantity;
        }
        // It waits for an invoice instead, so the answer must not read as "paid".
        Command::AddExtra(extra) if extra.when == ExtraTiming::Now => {
            outcome.has_open_work |= head.account.waiting_extras().any(|it| it == extra);
        }
        _ => {}
    }
    Ok(outcome)
}

/// Whether a mobile billing key could stand in its way.
fn depends_on_card(command: &Command) -> bool {
    use Command::{AddExtra, Change, ChangePlan, GrantCredit, Recover, RemoveCoupon, SetCoupon};
    matches!(
        command,
        ChangePlan(_)
            | Change(_)
            | Recover(None)
            | SetCoupon(_)
            | RemoveCoupon(_)
            | GrantCredit(_)
            | AddExtra(_)
    )
}

/// Whether the running period's refunds could limit what it gives back.
fn may_give_back(command: &Command) -> bool {
    match command {
        Command::Change(change) => change.when == Some(When::Now),
        Command::CancelWith(cancellation) => cancellation.asks_for_refund(),
        _ => false,
    }
}

/// The refunds, open ones too, of the running period. One that is accepted after this read takes
/// credit back when it completes, and lowers a cancel's refund before that is asked for.
async fn period_refunds(
    invocation: Invocation<'_>,
    subscription: &Subscription,
) -> Result<Vec<(PaymentKey, Refunds)>> {
    let keys: Vec<_> = subscription.period_payments().cloned().collect();
    let reads = stream::iter(keys).map(|key| async move {
        match records::load_payment(invocation, &key).await {
            Ok(payment) => Ok(Some((key, payments::refunds_of(&payment.record)))),
            // What the subscription last heard of it stands, so that a cancel is still stored (I14).
            Err(Error::Unreadable { .. }) => Ok(None),
            Err(error) => Err(error),
        }
    });
    let refunds: Vec<_> = reads.buffered(READS_AT_ONCE).try_collect().await?;
    Ok(refunds.into_iter().flatten().collect())
}

/// For a preview, on a copy that is not stored.
async fn count_period_refunds(
    invocation: Invocation<'_>,
    subscription: &mut Subscription,
) -> Result<()> {
    for (payment, refunds) in period_refunds(invocation, subscription).await? {
        subscription.record_refunds(&payment, refunds, invocation.now());
    }
    Ok(())
}

/// What of a caller's request needs more than the record.
#[derive(Clone, Copy)]
pub(super) struct Request<'a> {
    pub billing_key: Option<&'a BillingKey>,
    /// Absent for a sign-up.
    pub command: Option<&'a Command>,
}

/// Commits a caller's decision together with the first step that follows from it.
pub(super) async fn carry_out(
    invocation: Invocation<'_>,
    stored: &mut Stored<Subscription>,
    mut visit: Visit,
    request: Request<'_>,
    decide: impl Fn(&mut Subscription, &Context) -> Result<Effect, Refusal>,
) -> Result<Effect> {
    // A trial run on a copy: a refusal or a repeat then costs no call to PortOne.
    let foreseen = decide(&mut stored.record.clone(), &invocation.context())?;
    let mut card = None;
    if !foreseen.is_repeat {
        if let Some(key) = request.billing_key {
            card = Some((key, check_billing_key(invocation, key).await?));
        }
        // A charge that cannot be sent now would only block the subscription.
        if foreseen.charge.is_some() {
            invocation.require_time_to_call()?;
        }
    }
    let (decide, card, seen) = (&decide, &card, &visit);
    let (effect, step) = records::update_with(invocation, stored, |mut update| async move {
        let (before, context) = (update.record.clone(), update.transaction.context);
        if let Some(command) = request.command.filter(|_| !update.rejected.is_empty())
            && let Some(repeat) = entries::find_repeat(invocation, before.id(), command).await?
        {
            return Ok((update, (repeat, None)));
        }
        let subscription = &mut update.record;
        let effect = decide(subscription, &context)?;
        if let Some((key, books)) = card {
            subscription.record_billing_key(key, Some(books));
        }
        subscription.require_card_can_pay(effect, &context)?;
        if let Some(coupon) = subscription.coupon_taken(Some(&before)) {
            subscription.require_card_can_carry_coupon()?;
            if update.rejected == [redemptions_key(&coupon.id)] {
                return Err(coupon.used_up().into());
            }
        }
        let step = next_step(invocation, subscription, seen, &context);
        subscription.shed_settled_charges(&before, context.now);
        if let Some(command) = request.command {
            entries::stage_credit(&mut update.transaction, before.id(), command);
        }
        Ok((update, (effect, step)))
    })
    .await?;
    if step.is_some() {
        leave_to_sweeper(advance(invocation, stored, &mut visit, step).await);
    }
    Ok(effect)
}

/// A cancel that overtook the caller's charge is a refusal, since what they asked for was not done.
pub(super) fn outcome(
    invocation: Invocation,
    subscription: &Subscription,
    effect: Effect,
) -> Result<SubscriptionOutcome> {
    let charge = effect.charge.and_then(|number| subscription.charges.get(number));
    let bought_nothing = charge
        .is_some_and(|it| matches!(it.state, ChargeState::Retired { .. } | ChargeState::NotOwed));
    if bought_nothing && subscription.head.status == SubscriptionStatus::Cancelled {
        return Err(subscription.ended().into());
    }
    let declined = charge.filter(|charge| charge.state == ChargeState::Failed);
    let invoice_id = effect.charge.map(|number| subscription.invoice_id(number));
    Ok(SubscriptionOutcome {
        subscription: SubscriptionView { invoice_id, ..view(invocation, subscription) },
        is_repeat: effect.is_repeat,
        has_open_work: subscription.has_open_work(invocation.now()),
        declined: declined.map(LastError::of_failed_charge),
    })
}

pub(super) async fn check_billing_key(
    invocation: Invocation<'_>,
    key: &BillingKey,
) -> Result<BillingKeyBooks> {
    let channel = invocation.policy().channel;
    let refusal = match gateway::call(invocation, invocation.ports.gateway.billing_key(key)).await?
    {
        None => RefusalCode::BillingKeyNotFound.because("billingKey: PortOne knows no such key"),
        Some(books) if books.deleted => {
            RefusalCode::BillingKeyDeleted.because("billingKey: it has been deleted")
        }
        // PortOne picks among a key's channels at random, so all of them must be right.
        Some(books) if books.channels.iter().any(|its| *its != channel) => {
            let detail = format!("billingKey: is not on a {channel} channel, or not only on one");
            RefusalCode::WrongChannel.because(detail)
        }
        Some(books) => return Ok(books),
    };
    Err(refusal.into())
}

/// A record of schema 1 does not say whether its key is a mobile one.
async fn look_up_unknown_card(
    invocation: Invocation<'_>,
    subscription: &Subscription,
) -> Result<Option<(BillingKey, Option<BillingKeyBooks>)>> {
    let Some(key) = subscription.unknown_card() else { return Ok(None) };
    let books = gateway::call(invocation, invocation.ports.gateway.billing_key(key)).await?;
    Ok(Some((key.clone(), books)))
}
