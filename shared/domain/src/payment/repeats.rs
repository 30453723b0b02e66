//! A request whose id is taken: a replay, a conflict, or the retry of a failure.

use jiff::Timestamp;

use super::{Cancel, CancelRequest, CancelState, FailureCode, Payment, request::Identity};
use crate::{
    attempt::COOL_DOWN,
    ids::MerchantId,
    refusal::{Refusal, RefusalCode},
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(super) enum Repeat {
    /// I2: answered with the earlier request as it is now.
    Replay,
    Retry,
}

impl Payment {
    pub(super) fn classify_repeat(
        &self,
        earlier: &Cancel,
        identity: &Identity,
        request: &CancelRequest,
        now: Timestamp,
    ) -> Result<Repeat, Refusal> {
        let id = &earlier.id;
        if earlier.request_hash != identity.hash {
            let detail = format!("Idempotency-Key: request {id} used it for other content");
            return Err(RefusalCode::IdempotencyKeyReused.because(detail));
        }
        let difference = self.difference_in_money(earlier, request);
        let CancelState::Failed { at, failure } = &earlier.state else {
            return difference.map_or(Ok(Repeat::Replay), |it| Err(it.about(id)));
        };
        if earlier.is_settled_elsewhere() {
            let detail = format!("request {id} was settled outside PortOne, and cannot be retried");
            return Err(RefusalCode::WrongStatus.because(detail).about(id));
        }
        let is_double_click = now < *at + COOL_DOWN
            && difference.is_none()
            && match failure.code {
                FailureCode::Withdrawn => false,
                FailureCode::PossibleDuplicate => request.acknowledge.is_empty(),
                _ => true,
            };
        Ok(if is_double_click { Repeat::Replay } else { Repeat::Retry })
    }

    /// How the repeat would send other money, or send it elsewhere. A field that it leaves out is
    /// no difference, except for a deduction, whose absence means that nothing is kept.
    fn difference_in_money(&self, earlier: &Cancel, request: &CancelRequest) -> Option<Refusal> {
        let (id, terms) = (&earlier.id, &earlier.terms);
        let is_same_account = |account| match self.accounts.get(id) {
            Some(stored) => stored.is_repeated_by(account),
            None => terms.payout.could_be(account),
        };
        let elsewhere = |field| {
            let way_out = match earlier.state {
                CancelState::Queued => "withdraw it, then send this again",
                CancelState::Completed { .. } => "that money has been sent",
                _ => "it is at PortOne, and can be sent elsewhere only if it fails",
            };
            let detail = format!("{field}: request {id} was made with another, or none; {way_out}");
            Some(RefusalCode::RefundAccountDiffers.because(detail))
        };
        if !request.account.as_ref().is_none_or(is_same_account) {
            return elsewhere("refundAccount");
        }
        if request.email_digest(id).is_some_and(|digest| terms.email_digest != Some(digest)) {
            return elsewhere("refundEmail");
        }
        let way_out = if terms.all { "; what it has kept goes back by amount" } else { "" };
        let (field, made_with) = if terms.deduction != request.target.deduction() {
            ("deduction", format!("a deduction of {}", terms.deduction))
        } else if terms.deducted_from != request.deducted_from && self.has_sellers() {
            let from = terms.deducted_from.as_ref().map_or("every share", MerchantId::as_str);
            ("deduction.merchantId", format!("its deduction off {from}"))
        } else if terms.keeps_deductions != request.target.keeps_deductions() {
            ("keepDeductions", terms.keeps_deductions.to_string())
        } else if request.vat.is_some() && request.vat != terms.vat {
            ("vatAmount", terms.vat.map_or("none".to_owned(), |vat| vat.to_string()))
        } else if request.promotion.is_some_and(|it| it != terms.promotion.unwrap_or_default()) {
            ("promotionDiscountRetainOption", "the other option".to_owned())
        } else {
            return None;
        };
        let detail = format!(
            "{field}: request {id} holds this refund, and was made with {made_with}{way_out}"
        );
        Some(RefusalCode::ItemAlreadyCancelled.because(detail))
    }
}
