//! Telling a subscription what has become of its payment, in the payment's own commit.

use hanbeon_domain::{
    gateway::{BooksStatus, PaymentBooks},
    ids::PaymentKey,
    payment::{CancelStatus, Lookup, Payment},
    subscription::{ChargeState, Owed, Refunds, Subscription},
};

use crate::{
    error::{Error, Result},
    invocation::Invocation,
    records::{self, Update},
    stored::{ChargeRow, Stored, keys::archived_charge_key},
    table,
};

/// The subscription of a payment that is being decided on. It is read only if there is news for it.
pub(super) struct Owner {
    was_paid: bool,
    refunded: i64,
    cancel_refund: Option<CancelStatus>,
    read: Option<(Stored<Subscription>, Subscription)>,
}

impl Owner {
    /// Takes the payment as it is stored.
    pub(super) fn of(payment: &Payment) -> Self {
        Self {
            was_paid: payment.paid().is_some(),
            refunded: payment.refunded().total,
            cancel_refund: payment.cancel_refund_status(),
            read: None,
        }
    }

    /// A payment that buys nothing is refunded in the same commit (I4). So is its part of a cancel's
    /// refund, now that the books have shown what else has gone back (I12).
    pub(super) async fn tell_of_books(
        &mut self,
        lookup: &Lookup,
        books: &PaymentBooks,
        update: &mut Update<'_, Payment>,
    ) -> Result<()> {
        let (invocation, context) = (update.transaction.invocation, update.transaction.context);
        let is_newly_paid = books.status == BooksStatus::Paid && !self.was_paid;
        let Some(subscription) = self.read(invocation, &update.record).await? else {
            return Ok(());
        };
        if is_newly_paid {
            recall_charge(invocation, subscription, &books.key).await?;
        }
        if subscription.record_payment_lookup(books, lookup.began_at, &context) == Owed::No {
            update.record.refund_as_not_owed(&context);
        }
        let payment = &mut update.record;
        subscription.record_refunds(&books.key, refunds_of(payment), context.now);
        if let Some(owed) =
            subscription.refund_due_from(&books.key).filter(|_| !payment.is_behind())
        {
            let amount = payment.refund_on_cancel(owed, &context);
            subscription.record_refund_request(&books.key, amount, context.now);
        }
        Ok(())
    }

    /// Ends the decision. A refund can take back credit that its period has given (I12).
    pub(super) async fn stage(mut self, update: &mut Update<'_, Payment>) -> Result<()> {
        let Update { record: payment, transaction, .. } = update;
        let (now, cancel_refund) = (transaction.context.now, payment.cancel_refund_status());
        let has_news = payment.refunded().total != self.refunded
            || cancel_refund != self.cancel_refund
            || payment.head.has_untold_refunds;
        if has_news {
            let is_read = self.read(transaction.invocation, payment).await?.is_some();
            payment.head.has_untold_refunds = payment.subscription.is_some() && !is_read;
        }
        if let Some((stored, mut subscription)) = self.read {
            subscription.record_refunds(payment.key(), refunds_of(payment), now);
            // Only news rewrites the payment, and so proves that this copy of it is not an old one.
            if let Some(status) = cancel_refund.filter(|_| has_news) {
                subscription.record_refund_status(payment.key(), status, now);
            }
            if let Some(amount) = payment.refunded_on_cancel().filter(|_| has_news) {
                subscription.record_refunded_part(payment.key(), amount, now);
            }
            records::stage(transaction, &stored, subscription).await?;
        }
        Ok(())
    }

    async fn read(
        &mut self,
        invocation: Invocation<'_>,
        payment: &Payment,
    ) -> Result<Option<&mut Subscription>> {
        if let (None, Some(id)) = (&self.read, &payment.subscription) {
            self.read = match records::load_subscription(invocation, id).await {
                Ok(stored) => Some((stored.clone(), stored.record)),
                // It has been told of this payment already, and must not hold up its refunds (I14).
                Err(Error::Unreadable { .. }) if self.was_paid => None,
                Err(error) => return Err(error),
            };
        }
        Ok(self.read.as_mut().map(|(_, subscription)| subscription))
    }
}

/// Money that was settled elsewhere limits what goes back, as an open refund does.
pub(crate) fn refunds_of(payment: &Payment) -> Refunds {
    let open = payment.reserved() + payment.settled_elsewhere();
    Refunds { completed: payment.refunded().total, open: open.total }
}

/// Brings a charge back from the archive, unless it was paid: nothing can change that.
pub(crate) async fn recall_charge(
    invocation: Invocation<'_>,
    subscription: &mut Subscription,
    payment: &PaymentKey,
) -> Result<()> {
    if subscription.charge_of(payment).is_some() {
        return Ok(());
    }
    let key = archived_charge_key(subscription.id(), payment);
    if let Some(row) = table::read::<ChargeRow>(invocation, &key).await?
        && !matches!(row.value.state, ChargeState::Paid { .. } | ChargeState::NotOwed)
    {
        subscription.charges.insert(row.value);
    }
    Ok(())
}
