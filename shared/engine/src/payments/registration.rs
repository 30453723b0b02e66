//! Recording what was bought.

use hanbeon_contract::responses::PaymentView;
use hanbeon_domain::{ids::PaymentKey, payment::Registration};

use super::{
    update::{look_up_on_our_channel, update},
    views::view,
};
use crate::{
    error::{Error, Result},
    invocation::Invocation,
    records,
};

/// Returns the payment, and whether this was its first registration.
pub(crate) async fn register(
    invocation: Invocation<'_>,
    key: &PaymentKey,
    registration: &Registration,
) -> Result<(PaymentView, bool)> {
    let mut stored = records::load_payment(invocation, key).await?;
    let is_repeat = stored.record.registration.as_ref() == Some(registration);
    // Without PortOne's word, other lines could replace those of a payment that is paid already.
    let may_change = stored.record.paid().is_none_or(|ledger| ledger.is_free);
    let lookup = match may_change {
        true => match look_up_on_our_channel(invocation, key).await {
            Err(Error::Unavailable(_)) if is_repeat => None,
            lookup => Some(lookup?),
        },
        false => None,
    };
    let is_absent = lookup.as_ref().is_some_and(|lookup| lookup.books.is_none());
    let is_first = update(invocation, &mut stored, lookup.as_ref(), |payment, context| {
        let is_first = payment.register(registration, invocation.remark().author, context.now)?;
        if is_absent {
            payment.note_absence(context.now);
        }
        Ok(is_first)
    })
    .await?;
    Ok((view(invocation, &stored.record)?, is_first))
}
