//! Deleted billing keys: deleting one after a cancel, and hearing that someone else has.

use std::collections::BTreeSet;

use hanbeon_domain::{
    ids::{BillingKey, SubscriptionId},
    subscription::{KeyFate, Subscription, SubscriptionStatus},
};

use crate::{
    containment,
    error::{Error, Result},
    gateway,
    invocation::Invocation,
    jobs, records,
    stored::{
        self, JOURNAL_JOB, PointerRow, Stored,
        keys::{IndexGroup, Partition, card_partition},
    },
    table::{
        self,
        index::{self, IndexRange, Order},
    },
};

/// It can be repeated without harm, so nothing is counted before the call.
pub(crate) async fn delete_if_due(
    invocation: Invocation<'_>,
    stored: &mut Stored<Subscription>,
) -> Result<()> {
    let key = stored.record.key_to_delete(invocation.now());
    let Some(key) = key.filter(|_| invocation.has_time_to_call()).cloned() else { return Ok(()) };
    let fate = match try_to_delete(invocation, &stored.record, &key).await {
        Err(error @ Error::Unreadable { .. }) => KeyFate::Failed(error.to_string()),
        fate => fate?,
    };
    records::update(invocation, stored, |subscription, context| {
        subscription.record_key_fate(&key, &fate, context.now);
        Ok(())
    })
    .await
}

/// For a webhook, which is believed only once PortOne's books agree.
pub(crate) async fn follow_deletion(invocation: Invocation<'_>, key: &BillingKey) -> Result<()> {
    let users = users_of(invocation, key).await?;
    if users.is_empty() {
        return Ok(());
    }
    let books = gateway::call(invocation, invocation.ports.gateway.billing_key(key)).await?;
    if books.is_some_and(|books| !books.deleted) {
        // The lookup may be behind, and PortOne sends a webhook that failed again.
        return Err(Error::Unavailable("PortOne does not show the key as deleted".to_owned()));
    }
    for id in users {
        let record = async {
            let Some(mut stored) = records::find::<Subscription>(invocation, &id).await? else {
                return Ok(());
            };
            records::update(invocation, &mut stored, |subscription, context| {
                subscription.record_deleted_key(key, context.now);
                Ok(())
            })
            .await
        };
        let partition = Partition::Subscription(id.clone()).key();
        match containment::isolate(invocation, &partition, record).await {
            Err(Error::Unreadable { .. }) => {}
            result => result?,
        }
    }
    Ok(())
}

async fn try_to_delete(
    invocation: Invocation<'_>,
    subscription: &Subscription,
    key: &BillingKey,
) -> Result<KeyFate> {
    let given_back: Vec<_> = subscription.payments_given_back().collect();
    for payment in given_back {
        if records::load_payment(invocation, payment).await?.record.open_cancels().count() > 0 {
            return Ok(KeyFate::Waits);
        }
    }
    if !are_all_users_known(invocation).await? {
        let problem = "not all subscriptions of the earlier release have been read yet";
        return Ok(KeyFate::Failed(problem.to_owned()));
    }
    for id in users_of(invocation, key).await? {
        let user = records::find::<Subscription>(invocation, &id).await?;
        if user.is_some_and(|user| user.record.keys_in_use().any(|its| its == key)) {
            return Ok(KeyFate::InUse);
        }
    }
    let deleted = gateway::call(invocation, invocation.ports.gateway.delete_billing_key(key)).await;
    Ok(deleted.map_or_else(|error| KeyFate::Failed(error.to_string()), |()| KeyFate::Deleted))
}

/// A subscription that an earlier release stored has no pointer until it is rewritten.
async fn are_all_users_known(invocation: Invocation<'_>) -> Result<bool> {
    if jobs::state(invocation, &JOURNAL_JOB).await?.is_some_and(|job| job.is_done) {
        return Ok(true);
    }
    let live = IndexGroup::subscriptions_before_journal(|it| it != SubscriptionStatus::Cancelled);
    let live = Vec::from_iter(live.into_iter().map(IndexRange::all_of));
    Ok(index::page(invocation, &live, None, Order::OldestFirst, 1).await?.entries.is_empty())
}

/// Every subscription that has had the key. Only its own record says whether it still does.
async fn users_of(
    invocation: Invocation<'_>,
    key: &BillingKey,
) -> Result<BTreeSet<SubscriptionId>> {
    let partition = &card_partition(key);
    let pointers = table::call(invocation, || invocation.ports.store.partition(partition)).await?;
    pointers.iter().map(stored::decode::<PointerRow>).collect()
}
