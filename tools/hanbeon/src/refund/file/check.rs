//! Asks Hanbeon what each row would do. Nothing here moves money.

use std::collections::BTreeMap;

use futures::{StreamExt, stream};
use hanbeon_client::Refund;
use hanbeon_contract::responses::{CancelAnswer, CancelPreview, CancelView, PaymentView};
use hanbeon_domain::{money::Currency, payment::CancelStatus};

use super::row::Request;
use crate::{
    amounts::money, batch::CONCURRENCY, causes::Cause, refund::payments::find_payment, table::name,
    target::Session,
};

pub enum Checked {
    New(Box<Planned>),
    /// An earlier run, or someone else, has made this very request.
    Repeat(Box<CancelView>),
}

/// A refund that is held to its preview's amount.
pub struct Planned {
    pub payment_key: String,
    pub refund: Refund,
    pub preview: CancelPreview,
}

pub async fn check(session: &Session, request: Request) -> Result<Checked, Cause> {
    let (payment_key, is_known_by_key) = (request.payment_key.clone(), request.is_known_by_key());
    let payment = match request.has_amounts() || is_known_by_key {
        true => Some(find_payment(session, &payment_key).await?),
        false => None,
    };
    let currency = payment.as_ref().map(|it| it.summary.currency.parse::<Currency>()).transpose();
    let currency = currency.map_err(|why| Cause::new(&format!("the payment's currency {why}")))?;
    let mut refund = request.into_refund(currency.as_ref())?;
    let preview = match session.client.preview_refund(&payment_key, &refund).await? {
        CancelAnswer::Preview(reply) => reply.preview,
        CancelAnswer::Record(record) => return Ok(Checked::Repeat(record)),
    };
    require_no_doubt(&preview)?;
    if let Some(payment) = payment.filter(|_| is_known_by_key) {
        require_no_twin(&payment, &refund, &preview)?;
    }
    refund.expected_amount = Some(preview.amount);
    Ok(Checked::New(Box::new(Planned { payment_key, refund, preview })))
}

fn require_no_doubt(preview: &CancelPreview) -> Result<(), Cause> {
    let doubts = preview.doubts.iter().map(|doubt| {
        format!(
            "{} is {} of {}",
            doubt.id,
            name(doubt.kind),
            money(doubt.amount, &preview.currency)
        )
    });
    match doubts.collect::<Vec<_>>().join(", ") {
        doubts if doubts.is_empty() => Ok(()),
        doubts => Err(possible_duplicate(&doubts)),
    }
}

/// Mending a file in a spreadsheet can rewrite its keys, `007` as `7`, and Hanbeon doubts the same
/// refund under another key for ten minutes only.
fn require_no_twin(
    payment: &PaymentView,
    refund: &Refund,
    preview: &CancelPreview,
) -> Result<(), Cause> {
    let is_twin = |it: &&CancelView| {
        (it.status != CancelStatus::Failed || it.settled_elsewhere)
            && it.reason == refund.reason
            && it.items == preview.items
            && (it.amount == preview.amount || !it.items.is_empty())
            && !refund.acknowledge.contains(&it.cancel_request_id)
    };
    payment.cancels.iter().find(is_twin).map_or(Ok(()), |twin| {
        let id = &twin.cancel_request_id;
        Err(possible_duplicate(&format!("{id} is the same refund and reason under another key")))
    })
}

fn possible_duplicate(evidence: &str) -> Cause {
    let code = "POSSIBLE_DUPLICATE";
    let fix = "if this is another refund, put each id in the column acknowledge";
    Cause::in_group(code, format!("{evidence}; {fix} ({code})"))
}

/// A preview weighs one row against a daily limit, and not the file.
pub async fn limit_warnings(
    session: &Session,
    plan: impl Iterator<Item = &Planned>,
) -> Vec<String> {
    let mut needed = BTreeMap::<_, i64>::new();
    for Planned { preview, .. } in plan {
        for share in preview.allocations.iter().filter(|share| share.amount > 0) {
            let sum = needed.entry((&share.merchant_id, &preview.currency)).or_default();
            *sum = sum.saturating_add(share.amount);
        }
    }
    let warnings = stream::iter(needed).map(async |((merchant, currency), needed)| {
        // The limit itself holds whether or not it can be read here.
        let limit = session.client.limit(merchant, Some(currency)).await.ok()?;
        let left = (limit.daily_limit? - limit.used).max(0);
        (needed > left).then(|| {
            let [needed, left] = [needed, left].map(|amount| money(amount, currency));
            format!(
                "Merchant {merchant} bears {needed}, and has {left} left of its daily limit. Rows \
                 past that will be refused; see `hanbeon limit`."
            )
        })
    });
    warnings.buffered(CONCURRENCY).filter_map(async |warning| warning).collect().await
}
