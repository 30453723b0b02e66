//! Doing again what reconciliation or the audit could not do for one record.

use hanbeon_domain::{
    attempt::next_poll,
    ids::{PaymentKey, SubscriptionId},
    incident::Concern,
};

use crate::{
    containment,
    error::{Error, Result},
    incidents, ingest,
    invocation::Invocation,
    records,
    stored::{
        RetryRow,
        keys::{Lane, Partition},
    },
    subscriptions::{self, Schedule},
    table,
    transaction::Transaction,
};

pub(super) enum Retried {
    NotDue,
    Done,
}

pub(super) async fn resync(invocation: Invocation<'_>, key: &PaymentKey) -> Result<Retried> {
    let work = async {
        ingest::sync_by_key(invocation, key).await?;
        let mut transaction = Transaction::new(invocation);
        incidents::close(&mut transaction, &Concern::unreadable_payment(key, "").id).await?;
        transaction.commit_or_yield().await
    };
    retry_if_due(invocation, Partition::Resync(key.clone()), Partition::Payment(key.clone()), work)
        .await
}

pub(super) async fn reaudit(invocation: Invocation<'_>, id: &SubscriptionId) -> Result<Retried> {
    let (row, record) = (Partition::Reaudit(id.clone()), Partition::Subscription(id.clone()));
    let work = async {
        let stored = records::load_subscription(invocation, id).await?;
        subscriptions::audit(invocation, stored, Schedule::Unconfirmed).await
    };
    retry_if_due(invocation, row, record, work).await
}

async fn retry_if_due(
    invocation: Invocation<'_>,
    row: Partition,
    record: Partition,
    work: impl Future<Output = Result<()>>,
) -> Result<Retried> {
    let (key, now) = (row.head(), invocation.now());
    let row = table::read::<RetryRow>(invocation, &key).await?;
    let Some(row) = row.filter(|row| row.is_due(now)) else { return Ok(Retried::NotDue) };
    let result = containment::catch_panic(&record.key(), work).await;
    let mut transaction = Transaction::new(invocation);
    match &result {
        // A refusal says that the record is gone.
        Ok(()) | Err(Error::Refused(_)) => transaction.delete(key, row.version),
        Err(_) => {
            let item = transaction.put::<RetryRow>(key, Some(row.version), &row.value);
            item.due(Lane::Timers, next_poll(row.value, now));
        }
    }
    transaction.commit_or_yield().await?;
    result.map(|()| Retried::Done)
}
