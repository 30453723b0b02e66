//! Changing a payment, with what a lookup has shown taken in first.

use hanbeon_domain::{
    ids::PaymentKey,
    payment::{Lookup, Payment, Progress},
    policy::Context,
    refusal::{Refusal, RefusalCode},
};

use super::subscription::Owner;
use crate::{
    error::Result,
    gateway,
    invocation::Invocation,
    records::{self, Update},
    stored::Stored,
};

/// Applies the lookup and the decision, and commits both. A refusal stores neither.
pub(super) async fn update<T>(
    invocation: Invocation<'_>,
    stored: &mut Stored<Payment>,
    lookup: Option<&Lookup>,
    decide: impl Fn(&mut Payment, &Context) -> Result<T, Refusal>,
) -> Result<T> {
    let decide = &decide;
    update_with(invocation, stored, lookup, |mut update| async move {
        let decision = decide(&mut update.record, &update.transaction.context)?;
        Ok((update, Some(decision)))
    })
    .await
}

/// As [`update`], for a decision that needs other rows. One that returns `None` is committed and
/// then asked again, as a lookup is that holds too much for one commit.
pub(super) async fn update_with<'a, T, F>(
    invocation: Invocation<'a>,
    stored: &mut Stored<Payment>,
    lookup: Option<&Lookup>,
    decide: impl Fn(Update<'a, Payment>) -> F,
) -> Result<T>
where
    F: Future<Output = Result<(Update<'a, Payment>, Option<T>)>>,
{
    let decide = &decide;
    loop {
        let step = records::update_with(invocation, stored, |mut update| async move {
            let mut owner = Owner::of(&update.record);
            let (mut update, decision) = match lookup {
                Some(lookup)
                    if apply(lookup, &mut owner, &mut update).await? == Progress::Partial =>
                {
                    (update, None)
                }
                _ => decide(update).await?,
            };
            owner.stage(&mut update).await?;
            Ok((update, decision))
        });
        if let Some(decision) = step.await? {
            return Ok(decision);
        }
        invocation.require_time_to_call()?;
    }
}

pub(super) async fn look_up_unless_paid(
    invocation: Invocation<'_>,
    payment: &Payment,
) -> Result<Option<Lookup>> {
    if payment.paid().is_some() {
        return Ok(None);
    }
    look_up_on_our_channel(invocation, payment.key()).await.map(Some)
}

/// A payment of another store is as good as unknown; one on the wrong channel is refused.
pub(super) async fn look_up_on_our_channel(
    invocation: Invocation<'_>,
    key: &PaymentKey,
) -> Result<Lookup> {
    let lookup = gateway::look_up(invocation, key).await?;
    match lookup.books.as_ref().and_then(|books| invocation.policy().refusal_if_foreign(books)) {
        Some(refusal) if refusal.code == RefusalCode::WrongChannel => Err(refusal.into()),
        _ => Ok(lookup),
    }
}

/// The ledger, the payment's subscription and any refund under I4 commit together.
async fn apply(
    lookup: &Lookup,
    owner: &mut Owner,
    update: &mut Update<'_, Payment>,
) -> Result<Progress> {
    let context = update.transaction.context;
    let progress = update.record.sync(lookup, &context);
    if let Some(books) =
        lookup.books.as_ref().filter(|it| context.policy.refusal_if_foreign(it).is_none())
    {
        owner.tell_of_books(lookup, books, update).await?;
    }
    Ok(progress)
}
