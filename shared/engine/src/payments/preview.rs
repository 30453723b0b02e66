//! What a refund would be. Nothing is stored, and nothing is sent but a lookup.

use futures::future::try_join_all;
use hanbeon_contract::responses::CancelPreview;
use hanbeon_domain::{
    ids::{MerchantId, PaymentKey},
    payment::{Assessment, Cancel, CancelRequest, Failure, Progress},
};

use super::{CancelOutcome, archive, limits, update::look_up_unless_paid, views::view_cancel};
use crate::{error::Result, invocation::Invocation, records};

#[derive(Debug, Clone, PartialEq, Eq)]
pub enum PreviewOutcome {
    New(CancelPreview),
    /// It would be recorded as failed, since a daily limit has no room for it.
    OverLimit(Failure),
    /// It was made before.
    Duplicate(Box<CancelOutcome>),
}

pub(crate) async fn preview(
    invocation: Invocation<'_>,
    key: &PaymentKey,
    request: &CancelRequest,
) -> Result<PreviewOutcome> {
    let mut payment = records::load_payment(invocation, key).await?.record;
    if let Some(lookup) = look_up_unless_paid(invocation, &payment).await? {
        while payment.sync(&lookup, &invocation.context()) == Progress::Partial {}
    }
    let id = payment.request_id(request)?;
    if payment.may_have_archived(&id)
        && let Some(archived) = archive::read(invocation, key, &id).await?
    {
        payment.restore_from_archive(archived.value);
    }
    Ok(match payment.assess(request, &invocation.context())? {
        Assessment::Duplicate(id) => {
            let cancel = view_cancel(invocation, &payment, &id)?;
            PreviewOutcome::Duplicate(Box::new(CancelOutcome { cancel, is_duplicate: true }))
        }
        Assessment::New { cancel, doubted } => match first_without_room(invocation, &cancel).await?
        {
            Some(merchant) => PreviewOutcome::OverLimit(payment.limit_failure(&cancel, merchant)),
            None => {
                let doubts = doubted.map(|refusal| refusal.doubts).unwrap_or_default();
                PreviewOutcome::New(CancelPreview::new(&payment, &cancel, doubts))
            }
        },
    })
}

async fn first_without_room<'a>(
    invocation: Invocation<'_>,
    cancel: &'a Cancel,
) -> Result<Option<&'a MerchantId>> {
    let checks = cancel.limit_uses().into_iter().map(|used| async move {
        let limit = limits::read(invocation, used.merchant, used.currency).await?;
        let is_full = limit.daily_limit.is_some_and(|daily| limit.used + used.amount > daily);
        Result::<_>::Ok(is_full.then_some(used.merchant))
    });
    Ok(try_join_all(checks).await?.into_iter().flatten().next())
}
