//! Reading all of a subscription's charges, with those that it has shed.

use hanbeon_domain::{
    ids::SubscriptionId,
    subscription::{Charge, Subscription},
};

use crate::{
    error::{Error, Result},
    invocation::Invocation,
    records,
    retry::{Try, retry},
    stored::{self, ChargeRow, keys::Partition},
    table,
};

/// Charges are numbered without a gap, so a read that misses one on its way back is made again.
pub(crate) async fn with_all_charges(
    invocation: Invocation<'_>,
    id: &SubscriptionId,
) -> Result<Subscription> {
    let partition = &Partition::Invoices(id.clone()).key();
    retry(invocation, None, |incomplete_at| async move {
        let stored = records::load_subscription(invocation, id).await?;
        let (mut subscription, versions) = (stored.record, Some(stored.versions));
        let count = subscription.head.next_charge;
        if subscription.charges.len() < count {
            let items =
                table::call(invocation, || invocation.ports.store.partition(partition)).await?;
            let mut archived: Vec<Charge> =
                items.iter().map(stored::decode::<ChargeRow>).collect::<Result<_>>()?;
            archived
                .retain(|it| it.number < count && subscription.charges.get(it.number).is_none());
            subscription.charges = subscription.charges.iter().cloned().chain(archived).collect();
        }
        if subscription.charges.len() == count {
            Ok(Try::Done(subscription))
        } else if incomplete_at == versions {
            let problem = "it lacks a charge that its subscription has shed".to_owned();
            Err(Error::Unreadable { partition: partition.clone(), problem })
        } else {
            Ok(Try::Again(versions))
        }
    })
    .await
}
