//! What a refund would be. Nothing is stored, and nothing is sent but a lookup.

use hanbeon_contract::responses::CancelPreview;
use hanbeon_domain::{
    ids::PaymentKey,
    payment::{Assessment, CancelRequest, Failure, Progress},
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
        Assessment::New { cancel, doubted } => {
            match limits::first_without_room(invocation, &cancel).await? {
                Some(merchant) => {
                    PreviewOutcome::OverLimit(payment.limit_failure(&cancel, &merchant))
                }
                None => {
                    let doubts = doubted.map(|refusal| refusal.doubts).unwrap_or_default();
                    PreviewOutcome::New(CancelPreview::new(&payment, &cancel, doubts))
                }
            }
        }
    })
}
