//! One refund: Hanbeon's preview, a question, and then that very amount or nothing.

use hanbeon_client::{ApiResponse, Deduction, Error, Refund};
use hanbeon_contract::responses::{CancelAnswer, CancelPreview, CancelPreviewReply, CancelView};
use hanbeon_domain::{
    payment::{CancelStatus, PendingReason},
    refusal::Doubt,
};
use serde_json::json;

use super::{options::Options, payments::find_payment};
use crate::{
    amounts::{AmountArg, money, points, shares},
    exit::{Exit, Failure, Result},
    records::refund_lines,
    table::{fields, name},
    target::Session,
    terminal,
};

pub async fn run(session: &Session, key: &str, options: Options) -> Result {
    let Options { yes, dry_run, .. } = options;
    let mut refund = request(session, key, options).await?;
    match session.client.preview_refund(key, &refund).await {
        Ok(CancelAnswer::Record(record)) => {
            let pending = record.status == CancelStatus::Pending;
            return Ok(show(session, &ApiResponse { record: *record, replayed: true, pending }));
        }
        Ok(CancelAnswer::Preview(CancelPreviewReply { preview })) if dry_run => {
            return Ok(show_dry_run(session, key, &refund, &preview));
        }
        Ok(CancelAnswer::Preview(CancelPreviewReply { preview })) => {
            // Nobody is asked about a refund that its doubts will stop.
            if preview.doubts.is_empty() {
                let lines = describe(session, key, &refund, &preview);
                lines.iter().for_each(|line| terminal::note(line));
                if !yes {
                    terminal::confirm("A refund cannot be taken back. Go on?")?;
                }
            } else if !yes {
                let failure = Exit::Refused.because("this may have been refunded already");
                return Err(doubt_lines(session, &preview.doubts).fold(failure, Failure::advise));
            }
            refund.expected_amount = Some(preview.amount);
        }
        // Sent all the same, so that one over the daily limit is on record as FAILED.
        Err(Error::Problem(problem)) if yes && !dry_run && is_sent_anyway(&problem.code) => {}
        Err(error) => return Err(refused(session, error)),
    }
    let response = session.client.refund(key, &refund).await.map_err(|it| refused(session, it))?;
    Ok(show(session, &response))
}

/// A stack from before previews calls one an invalid request.
fn is_sent_anyway(code: &str) -> bool {
    matches!(code, "RISK_LIMIT_EXCEEDED" | "INVALID_REQUEST")
}

async fn request(session: &Session, key: &str, options: Options) -> Result<Refund> {
    if options.key.is_some() && options.units.is_none() && options.amount.is_none() {
        terminal::note("--key is not used: a refund in this form is known by its content.");
    }
    let amount = async |typed| minor_units(session, key, typed).await;
    Ok(Refund {
        requester: Some(options.requester()),
        payment_item_ids: options.items,
        all: options.all.then_some(true),
        items: options.units,
        remaining_of: options.remaining_of,
        amount: amount(options.amount).await?,
        payment_item_id: options.item,
        merchant_id: options.merchant,
        tax_free_amount: amount(options.tax_free).await?,
        vat_amount: amount(options.vat).await?,
        keep_deductions: options.keep_deductions,
        refund_email: options.refund_email,
        idempotency_key: options.key,
        reason: options.reason.unwrap_or_default(),
        deduction: amount(options.deduction).await?.map(|amount| Deduction { amount }),
        deduction_merchant_id: options.deduction_merchant,
        refund_account: options.account.given(),
        acknowledge: options.acknowledge,
        expected_amount: None,
        promotion_discount_retain_option: None,
        actor: session.actor.clone(),
    })
}

async fn minor_units(
    session: &Session,
    key: &str,
    typed: Option<AmountArg>,
) -> Result<Option<i64>> {
    let Some(typed) = typed else { return Ok(None) };
    if let Some(amount) = typed.as_bare_integer() {
        return Ok(Some(amount));
    }
    let currency = find_payment(session, key).await?.summary.currency;
    let currency =
        currency.parse().map_err(|why| Exit::Failed.because(format!("{currency} {why}")))?;
    typed.in_minor_units(&currency).map(Some)
}

fn show(session: &Session, response: &ApiResponse<CancelView>) -> Exit {
    session.output.show(&response.record, || refund_lines(&response.record));
    if response.pending {
        terminal::note(what_happens_next(&response.record));
        return Exit::Pending;
    }
    if response.replayed {
        terminal::note("This refund was made earlier. No money moved now.");
    }
    Exit::Done
}

fn show_dry_run(session: &Session, key: &str, refund: &Refund, preview: &CancelPreview) -> Exit {
    session.output.show(&json!({"preview": preview}), || describe(session, key, refund, preview));
    if preview.doubts.is_empty() {
        return Exit::Done;
    }
    terminal::note("It would be refused: this may have been refunded already.");
    doubt_lines(session, &preview.doubts).for_each(|line| terminal::note(&line));
    Exit::Refused
}

fn what_happens_next(pending: &CancelView) -> &'static str {
    match pending.pending_reason {
        Some(PendingReason::NeedsReview) => {
            "It waits for a person: settle it with `hanbeon resolve refund`. Do not refund it elsewhere."
        }
        _ => "It is accepted, and Hanbeon will finish it. Do not refund it elsewhere.",
    }
}

/// Every figure is the preview's.
fn describe(session: &Session, key: &str, refund: &Refund, preview: &CancelPreview) -> Vec<String> {
    let money = |amount| money(amount, &preview.currency);
    let unless_zero = |amount| (amount != 0).then(|| money(amount));
    let items = preview.items.iter().map(|it| format!("{} × {}", it.payment_item_id, it.quantity));
    let items = items.collect::<Vec<_>>().join(", ");
    let returned = unless_zero(preview.returned_deduction_amount)
        .map(|amount| format!("{amount} go back too, unless you add --keep-deductions"));
    let account = refund.refund_account.as_ref();
    fields([
        ("Stack", Some(session.target_name.clone())),
        ("Payment", Some(key.to_owned())),
        ("Refund", Some(money(preview.amount))),
        ("Items", (!items.is_empty()).then_some(items)),
        ("Kept back", unless_zero(preview.deduction_amount)),
        ("Earlier deductions", returned),
        ("Tax-free", unless_zero(preview.tax_free_amount)),
        ("VAT", refund.vat_amount.map(money)),
        ("Points to give back", points(preview.point_amount)),
        ("Borne by", shares(&preview.allocations, &preview.currency)),
        ("Refundable after", Some(money(preview.cancellable_amount_after))),
        ("Mail to", refund.refund_email.clone()),
        ("To", account.map(|it| format!("{} {} ({})", it.bank, it.number, it.holder_name))),
        ("Reason", Some(refund.reason.clone())),
    ])
}

fn refused(session: &Session, error: Error) -> Failure {
    let Some(problem) = error.problem() else { return error.into() };
    let queued =
        problem.cancel.as_ref().filter(|it| it.pending_reason == Some(PendingReason::Queued));
    let advice = match (problem.code.as_str(), queued) {
        ("REFUND_ACCOUNT_DIFFERS", Some(CancelView { cancel_request_id: id, .. })) => {
            vec![format!("To correct the account, first withdraw {id} with `hanbeon withdraw`.")]
        }
        ("AMOUNT_CHANGED", _) => {
            vec!["Nothing was refunded. Run it again to see the present amount.".to_owned()]
        }
        _ => doubt_lines(session, &problem.doubts).collect(),
    };
    advice.into_iter().fold(Failure::from(error), Failure::advise)
}

fn doubt_lines(session: &Session, doubts: &[Doubt]) -> impl Iterator<Item = String> {
    let lines = doubts.iter().map(|doubt| {
        let (kind, at) = (name(doubt.kind), session.time(doubt.at));
        format!("  {}: {kind} of {} at {at}", doubt.id, doubt.amount)
    });
    let ids = doubts.iter().map(|doubt| doubt.id.as_str()).collect::<Vec<_>>().join(",");
    let advice = format!("If this is another refund, add --acknowledge {ids}");
    lines.chain((!doubts.is_empty()).then_some(advice))
}
