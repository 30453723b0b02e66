//! From the refund form's fields to the API's request.

use hanbeon_client::{Deduction, Refund};
use hanbeon_contract::responses::{CancelView, CancelledUnits, PaymentItemId, RefundForm};
use hanbeon_domain::gateway::{RefundAccount, Requester};

use crate::{
    drafts::FormKey,
    fields::Fields,
    problem::{Problem, Result},
    words,
};

const ACCOUNT_FIELDS: [&str; 4] = [
    "refundAccount.bank",
    "refundAccount.number",
    "refundAccount.holderName",
    "refundAccount.holderPhoneNumber",
];

/// The form hides the fields of the scopes that are not chosen, so those are not read.
pub fn new(fields: &Fields, key: &FormKey, currency: &str) -> Result<Refund> {
    let scope = match fields.optional("scope") {
        Some("all") => Refund {
            all: Some(true),
            keep_deductions: fields.has("keepDeductions"),
            ..deduction(fields, currency)?
        },
        Some("items") => Refund { items: Some(units(fields)?), ..deduction(fields, currency)? },
        Some("amount") => amount(fields, currency)?,
        _ => {
            return Err(Problem::invalid(t!(
                "Choose what to refund.",
                "환불 범위를 선택해 주세요."
            )));
        }
    };
    let is_shops_decision = fields.optional("requester") == Some("ADMIN");
    let refund = Refund {
        idempotency_key: Some(key.idempotency_key()),
        reason: fields.required("reason")?.to_owned(),
        requester: Some(if is_shops_decision { Requester::Admin } else { Requester::Customer }),
        ..scope
    };
    with_payout(refund, fields)
}

/// The failed request over again, so that it keeps its id and the shop's own repeat of it is a
/// duplicate. Only where the money goes is typed anew, since Hanbeon does not keep that.
pub fn retry(fields: &Fields, failed: &CancelView) -> Result<Refund> {
    let sent = failed.sent_as.as_ref().ok_or_else(Problem::unexpected)?;
    if failed.refund_account_hint.is_some() {
        fields.required("refundAccount.number")?;
    }
    if sent.has_refund_email {
        fields.required("refundEmail")?;
    }
    let mut refund = Refund {
        idempotency_key: failed.idempotency_key.clone(),
        reason: failed.reason.clone(),
        requester: failed.requester,
        deduction: Some(Deduction { amount: failed.deduction_amount }).filter(|it| it.amount > 0),
        deduction_merchant_id: failed
            .deduction_merchant_id
            .clone()
            .filter(|_| failed.deduction_amount > 0),
        keep_deductions: sent.keep_deductions,
        vat_amount: failed.vat_amount,
        promotion_discount_retain_option: sent.promotion_discount_retain_option,
        ..Refund::default()
    };
    match sent.form {
        RefundForm::PaymentItemIds => refund.payment_item_ids = Some(sent.payment_item_ids.clone()),
        RefundForm::RemainingOf => refund.remaining_of = Some(sent.payment_item_ids.clone()),
        RefundForm::All => refund.all = Some(true),
        RefundForm::Items => refund.items = Some(failed.items.clone()),
        RefundForm::Amount => {
            (refund.amount, refund.tax_free_amount) =
                (Some(failed.amount), Some(failed.tax_free_amount));
            refund.payment_item_id = failed.payment_item_id.clone();
            refund.merchant_id = sent.merchant_id.clone();
        }
    }
    with_payout(refund, fields)
}

fn units(fields: &Fields) -> Result<Vec<CancelledUnits>> {
    let line = |id: &str| {
        let typed = fields.optional(&format!("units:{id}")).and_then(|it| it.parse().ok());
        let quantity = typed
            .filter(|it| *it > 0)
            .ok_or_else(|| Problem::invalid(words::field_advice("units")))?;
        Ok(CancelledUnits { payment_item_id: PaymentItemId::Text(id.to_owned()), quantity })
    };
    let units = fields.ticked("line").map(line).collect::<Result<Vec<_>>>()?;
    match units.is_empty() {
        true => {
            Err(Problem::invalid(t!("Tick the items to refund.", "환불할 상품을 선택해 주세요.")))
        }
        false => Ok(units),
    }
}

fn amount(fields: &Fields, currency: &str) -> Result<Refund> {
    let amount = Some(fields.required_amount("amount", currency)?).filter(|amount| *amount > 0);
    let bearer = |kind| fields.optional("bearer")?.strip_prefix(kind).map(str::to_owned);
    Ok(Refund {
        amount: Some(amount.ok_or_else(|| Problem::invalid(words::field_advice("amount")))?),
        tax_free_amount: fields.amount("taxFreeAmount", currency)?,
        payment_item_id: bearer("line:").map(PaymentItemId::Text),
        merchant_id: bearer("merchant:"),
        ..Refund::default()
    })
}

fn deduction(fields: &Fields, currency: &str) -> Result<Refund> {
    let amount = fields.amount("deduction.amount", currency)?.filter(|amount| *amount > 0);
    Ok(Refund {
        deduction: amount.map(|amount| Deduction { amount }),
        deduction_merchant_id: amount.and(fields.text("deduction.merchantId")),
        ..Refund::default()
    })
}

fn with_payout(refund: Refund, fields: &Fields) -> Result<Refund> {
    let [bank, number, holder, phone] = ACCOUNT_FIELDS;
    let mut refund_account = None;
    if ACCOUNT_FIELDS.iter().any(|name| fields.has(name)) {
        refund_account = Some(RefundAccount {
            bank: words::bank_code(fields.required(bank)?).to_owned(),
            number: fields.required(number)?.to_owned(),
            holder_name: fields.required(holder)?.to_owned(),
            holder_phone_number: fields.text(phone),
        });
    }
    Ok(Refund { refund_account, refund_email: fields.text("refundEmail"), ..refund })
}
