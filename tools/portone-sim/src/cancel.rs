//! Cancellations: through the API, from the console, and as the processor settles them.

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::model::Timer;
use crate::{
    Cancellation, CancellationStatus, LongReason, Method, Outcome, Payment, PaymentStatus, PortOne,
    Refusal, Request, Trigger, render,
};

/// NICE's limit, the shortest known.
const REASON_BYTES: usize = 100;
const FIXED_REASON: &str = "관리자페이지취소";

/// What the processor does with a cancel that passed PortOne's own checks.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase", rename_all_fields = "camelCase", deny_unknown_fields)]
pub enum CancelScript {
    Succeed,
    /// 502 `PG_PROVIDER`, and no refund.
    ProcessorError,
    /// An error, although the refund may have been made and recorded.
    Timeout {
        refunded: bool,
    },
    /// 200 with a FAILED cancellation.
    Failed,
    /// 200 with a REQUESTED cancellation, which waits for [`PortOne::settle_cancellation`].
    Requested,
    /// 200 with a REQUESTED cancellation, which settles by itself.
    RequestedThen {
        outcome: Outcome,
        after_seconds: u32,
    },
    /// One of PortOne's errors by name, such as 409 `MAX_CANCEL_COUNT_REACHED`.
    Refuse {
        status: u16,
        #[serde(rename = "type")]
        kind: String,
    },
}

/// A refund made by anyone but the API's client.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default, deny_unknown_fields)]
pub struct Refund {
    /// All that is left, if absent.
    pub amount: Option<i64>,
    /// As little as the balances allow, if absent.
    pub tax_free: Option<i64>,
    pub reason: Option<String>,
    pub trigger: Trigger,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct CancelBody {
    reason: String,
    amount: Option<i64>,
    tax_free_amount: Option<i64>,
    vat_amount: Option<i64>,
    current_cancellable_amount: Option<i64>,
    requester: Option<String>,
    refund_account: Option<RefundAccount>,
    store_id: Option<String>,
    skip_webhook: Option<bool>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct RefundAccount {
    bank: String,
    number: String,
    holder_name: String,
}

impl CancelBody {
    fn check(&self, long_reason: LongReason) -> Result<(), Refusal> {
        let incomplete = |account: &RefundAccount| {
            account.bank.is_empty() || account.number.is_empty() || account.holder_name.is_empty()
        };
        let fault = if self.reason.is_empty() {
            "reason is empty"
        } else if self.reason.len() > REASON_BYTES && long_reason == LongReason::Refused {
            "reason is over 100 bytes"
        } else if !matches!(self.requester.as_deref(), None | Some("CUSTOMER" | "ADMIN")) {
            "requester must be CUSTOMER or ADMIN"
        } else if self.refund_account.as_ref().is_some_and(incomplete) {
            "refundAccount needs a bank, a number and a holderName"
        } else {
            return Ok(());
        };
        Err(Refusal::invalid(fault))
    }
}

/// The parts of one cancellation.
struct Amounts {
    total: i64,
    tax_free: i64,
    vat: Option<i64>,
}

impl Amounts {
    fn check(&self, payment: &Payment) -> Result<(), Refusal> {
        let Self { total, tax_free, vat } = *self;
        let vat = vat.unwrap_or(0);
        if total <= 0 || tax_free < 0 || vat < 0 {
            return Err(Refusal::invalid("amount must be above 0, and its parts not below 0"));
        }
        let (left, tax_free_left) = (payment.cancellable(), payment.cancellable_tax_free());
        let kind = if total > left {
            "CANCEL_AMOUNT_EXCEEDS_CANCELLABLE_AMOUNT"
        } else if tax_free > total - vat {
            "SUM_OF_PARTS_EXCEEDS_CANCEL_AMOUNT"
        } else if tax_free > tax_free_left {
            "CANCEL_TAX_FREE_AMOUNT_EXCEEDS_CANCELLABLE_TAX_FREE_AMOUNT"
        } else if total - tax_free > left - tax_free_left {
            "CANCEL_TAX_AMOUNT_EXCEEDS_CANCELLABLE_TAX_AMOUNT"
        } else {
            return Ok(());
        };
        let asked = format!("{total} ({tax_free} tax-free) was asked for");
        Err(Refusal::conflict(kind, format!("{asked}, and {left} ({tax_free_left}) is left")))
    }
}

/// `amount` defaults to the balance, which pending cancellations may have used up.
fn amount_or_rest(payment: &Payment, amount: Option<i64>) -> Result<i64, Refusal> {
    if !payment.was_paid() {
        return Err(Refusal::conflict("PAYMENT_NOT_PAID", "the payment is not paid"));
    }
    let rest = payment.cancellable();
    if payment.status == PaymentStatus::Cancelled || (rest == 0 && amount.is_none()) {
        return Err(Refusal::conflict("PAYMENT_ALREADY_CANCELLED", "nothing is left to cancel"));
    }
    Ok(amount.unwrap_or(rest))
}

fn checked_amounts(payment: &Payment, body: &CancelBody) -> Result<Amounts, Refusal> {
    let total = amount_or_rest(payment, body.amount)?;
    let left = payment.cancellable();
    if let Some(expected) = body.current_cancellable_amount.filter(|expected| *expected != left) {
        let message = format!("the cancellable amount is {left}, not {expected}");
        return Err(Refusal::conflict("CANCELLABLE_AMOUNT_CONSISTENCY_BROKEN", message));
    }
    let unstated = if body.amount.is_none() { payment.cancellable_tax_free() } else { 0 };
    let tax_free = body.tax_free_amount.unwrap_or(unstated);
    let amounts = Amounts { total, tax_free, vat: body.vat_amount };
    amounts.check(payment)?;
    if payment.method == Method::VirtualAccount && body.refund_account.is_none() {
        return Err(Refusal::invalid("refundAccount is required for a virtual account"));
    }
    Ok(amounts)
}

impl PortOne {
    /// Queues the processor's behaviour for one cancel through the API, of this payment or of any.
    pub fn script_cancel(&mut self, payment_id: Option<&str>, script: CancelScript) {
        self.cancel_scripts.push(payment_id, script);
    }

    /// Support refunds from PortOne's console. Returns the cancellation's id.
    pub fn console_refund(&mut self, payment_id: &str, amount: i64) -> Result<String, Refusal> {
        self.refund(payment_id, Refund { amount: Some(amount), ..Refund::default() })
    }

    /// The card issuer takes back all that is left.
    pub fn chargeback(&mut self, payment_id: &str) -> Result<String, Refusal> {
        self.refund(payment_id, Refund { trigger: Trigger::Chargeback, ..Refund::default() })
    }

    /// Any outside refund; with [`Trigger::Api`], another server's. Returns the cancellation's id.
    pub fn refund(&mut self, payment_id: &str, refund: Refund) -> Result<String, Refusal> {
        let payment = self.payment_to_change(payment_id)?;
        let total = amount_or_rest(&payment, refund.amount)?;
        let taxable_left = payment.cancellable() - payment.cancellable_tax_free();
        let tax_free = refund.tax_free.unwrap_or(total.saturating_sub(taxable_left).max(0));
        let amounts = Amounts { total, tax_free, vat: None };
        amounts.check(&payment)?;
        let reason = refund.reason.unwrap_or_else(|| FIXED_REASON.into());
        let draft = self.draft(&amounts, reason, refund.trigger);
        let status = if payment.async_cancel && refund.trigger != Trigger::Chargeback {
            CancellationStatus::Requested
        } else {
            CancellationStatus::Succeeded
        };
        Ok(self.enter(payment, Cancellation { external: true, ..draft }, status, false).id)
    }

    /// The processor settles a REQUESTED cancellation: the one named, or else the oldest.
    /// One that no longer fits the balance fails, whatever `outcome` says.
    pub fn settle_cancellation(
        &mut self,
        payment_id: &str,
        cancellation_id: Option<&str>,
        outcome: Outcome,
    ) -> Result<CancellationStatus, Refusal> {
        let mut payment = self.payment_to_change(payment_id)?;
        let index = payment.cancellations.iter().position(|c| {
            c.status == CancellationStatus::Requested && cancellation_id.is_none_or(|id| id == c.id)
        });
        let index = index.ok_or_else(|| Refusal::invalid("no such cancellation is REQUESTED"))?;
        let Cancellation { amount, tax_free, lowers_balance, .. } = payment.cancellations[index];
        let fits = lowers_balance
            || Amounts { total: amount, tax_free, vat: None }.check(&payment).is_ok();
        let status = match outcome {
            Outcome::Succeeded if fits => CancellationStatus::Succeeded,
            _ => CancellationStatus::Failed,
        };
        self.move_cancellation(&mut payment, index, status, false);
        self.save_payment(payment);
        Ok(status)
    }

    pub(crate) fn api_cancel(&mut self, id: &str, request: &Request) -> Result<Value, Refusal> {
        use CancellationStatus::{Failed, Requested, Succeeded};

        let body: CancelBody = request.input()?;
        body.check(self.quirks().long_reason)?;
        let payment = self.payment_to_change(id)?;
        if payment.store_id != self.store_or_default(body.store_id.clone()) {
            return Err(Refusal::no_payment(id));
        }
        let amounts = checked_amounts(&payment, &body)?;
        let usual =
            if payment.async_cancel { CancelScript::Requested } else { CancelScript::Succeed };
        let script = self.cancel_scripts.take(id).unwrap_or(usual);
        let declined = || Refusal::processor("CANCEL_REFUSED", "the processor refused the cancel");
        let (status, error) = match &script {
            CancelScript::Succeed => (Succeeded, None),
            CancelScript::Failed => (Failed, None),
            CancelScript::Requested | CancelScript::RequestedThen { .. } => (Requested, None),
            CancelScript::Timeout { refunded: true } => (Succeeded, Some(self.timeout())),
            CancelScript::Timeout { refunded: false } => return Err(self.timeout()),
            CancelScript::ProcessorError if self.quirks().processor_error_leaves_entry => {
                (Failed, Some(declined()))
            }
            CancelScript::ProcessorError => return Err(declined()),
            CancelScript::Refuse { status, kind } => {
                return Err(Refusal::new(*status, kind, "the cancel was refused"));
            }
        };
        let draft = Cancellation {
            idempotency_key: request.idempotency_key.clone(),
            refund_account_number: body.refund_account.map(|account| account.number),
            ..self.draft(&amounts, body.reason, Trigger::Api)
        };
        let entry = self.enter(payment, draft, status, body.skip_webhook == Some(true));
        if let CancelScript::RequestedThen { outcome, after_seconds } = script {
            let (payment_id, id) = (id.into(), entry.id.clone());
            let settle = Timer::SettleCancellation { payment_id, id, outcome };
            self.set_timer(self.in_seconds(after_seconds), settle);
        }
        match error {
            Some(refusal) => Err(refusal),
            None => Ok(json!({"cancellation": render::cancellation(&entry, self.quirks())})),
        }
    }

    /// How PortOne reports that the processor did not answer in time.
    pub(crate) fn timeout(&self) -> Refusal {
        if self.quirks().timeout_is_pg_provider {
            Refusal::processor("TIMEOUT", "the processor did not answer in time")
        } else {
            Refusal::new(504, "", "")
        }
    }

    fn draft(&mut self, amounts: &Amounts, reason: String, trigger: Trigger) -> Cancellation {
        let shown_reason = match (self.quirks().reason_echoed, self.quirks().long_reason) {
            (false, _) => FIXED_REASON,
            (true, LongReason::Truncated) => &reason[..reason.floor_char_boundary(REASON_BYTES)],
            (true, _) => &reason,
        };
        Cancellation {
            id: self.mint("cancellation"),
            status: CancellationStatus::Requested,
            amount: amounts.total,
            tax_free: amounts.tax_free,
            vat: amounts.vat.unwrap_or((amounts.total - amounts.tax_free) / 11),
            shown_reason: shown_reason.into(),
            reason,
            trigger,
            external: false,
            idempotency_key: None,
            refund_account_number: None,
            lowers_balance: false,
            requested_at: self.now,
            cancelled_at: None,
        }
    }

    /// Puts a new cancellation on the books.
    fn enter(
        &mut self,
        mut payment: Payment,
        draft: Cancellation,
        status: CancellationStatus,
        silent: bool,
    ) -> Cancellation {
        let index = payment.cancellations.len();
        payment.cancellations.push(draft);
        self.move_cancellation(&mut payment, index, status, silent);
        let entry = payment.cancellations[index].clone();
        self.save_payment(payment);
        entry
    }

    fn move_cancellation(
        &mut self,
        payment: &mut Payment,
        index: usize,
        status: CancellationStatus,
        silent: bool,
    ) {
        let cancellation = &mut payment.cancellations[index];
        let id = cancellation.id.clone();
        cancellation.status = status;
        match status {
            // No webhook says that a cancellation failed.
            CancellationStatus::Failed => cancellation.lowers_balance = false,
            CancellationStatus::Requested => {
                cancellation.lowers_balance = self.quirks().requested_lowers_balance;
                self.announce("CancelPending", payment, Some(id));
            }
            CancellationStatus::Succeeded => {
                cancellation.lowers_balance = true;
                cancellation.cancelled_at = Some(self.now);
                let (status, event) = if payment.refunded() == payment.total {
                    (PaymentStatus::Cancelled, "Cancelled")
                } else {
                    (PaymentStatus::PartialCancelled, "PartialCancelled")
                };
                if status != payment.status || self.quirks().second_partial_moves_status_time {
                    payment.status_changed_at = self.now;
                }
                payment.status = status;
                if !silent {
                    self.announce(event, payment, Some(id));
                }
            }
        }
    }
}
