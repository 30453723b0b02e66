//! Where a refund stands.

use hanbeon_contract::responses::CancelView;
use hanbeon_domain::{
    payment::{FailureCode, PendingReason},
    refusal::DoubtKind,
};

use super::gateway_error;
use crate::{
    money::DisplayAmount,
    outcome::{Outcome, Tone},
};

pub fn refund_state(cancel: &CancelView) -> Outcome {
    let amount = DisplayAmount::new(cancel.amount, &cancel.currency);
    if let Some(reason) = cancel.pending_reason {
        let error = cancel.last_error.as_ref().filter(|_| reason == PendingReason::OutcomeUnknown);
        let why = error.map(|error| gateway_error(error) + " ").unwrap_or_default()
            + &refund_wait(reason);
        return Outcome::warn(t!(
            "The refund of {amount} is still open. {why}",
            "{amount} 환불이 아직 끝나지 않았습니다. {why}"
        ));
    }
    match cancel.failure.as_ref().map(|failure| failure.code) {
        None => Outcome::good(t!(
            "The refund of {amount} is completed.",
            "{amount} 환불이 완료되었습니다."
        )),
        Some(FailureCode::Withdrawn) => Outcome::good(t!(
            "The refund of {amount} is withdrawn. {}",
            "{amount} 환불 요청이 철회되었습니다. {}",
            refund_failure(cancel)
        )),
        Some(_) => Outcome::new(
            Tone::Bad,
            t!(
                "The refund of {amount} has failed. {} To send it again, press Retry on it.",
                "{amount} 환불이 실패했습니다. {} 다시 보내려면 해당 요청에서 ‘재시도’를 누르세요.",
                refund_failure(cancel)
            ),
        ),
    }
}

pub fn refund_wait(reason: PendingReason) -> String {
    match reason {
        PendingReason::Queued => t!(
            "It waits for an earlier refund of this payment, and then goes by itself.",
            "같은 결제의 앞선 환불이 끝나면 자동으로 진행됩니다."
        ),
        PendingReason::InFlight => t!(
            "It is on its way to PortOne. Do not refund again.",
            "포트원에 전송 중입니다. 다시 환불하지 마세요."
        ),
        PendingReason::OutcomeUnknown => t!(
            "Whether the money went back is not known yet. Hanbeon keeps checking, so do not refund by hand.",
            "환불 여부가 아직 확인되지 않아 자동으로 재확인하고 있습니다. 따로 환불하지 마세요."
        ),
        PendingReason::GatewayPending => t!(
            "The card processor has accepted it, and can take a few days to finish.",
            "PG사에 접수되었으며 완료까지 며칠 걸릴 수 있습니다."
        ),
        PendingReason::NeedsReview => t!(
            "It waits for an operator to say whether a cancellation at PortOne is this refund.",
            "포트원의 취소 내역이 이 환불인지 운영 담당자가 판정해야 합니다."
        ),
    }
}

/// Why it failed. Empty if it has not.
pub fn refund_failure(cancel: &CancelView) -> String {
    let Some(failure) = &cancel.failure else { return String::new() };
    let cause = cancel.last_error.as_ref().map(gateway_error).unwrap_or_default();
    let last_turn = cancel.history.iter().rfind(|it| matches!(&*it.event, "REVIEWED" | "SENT"));
    match failure.code {
        FailureCode::Withdrawn if cancel.settled_elsewhere => t!(
            "The customer got this money another way, so no later refund will pay it again.",
            "고객에게 별도로 지급한 금액이므로 이후 환불 대상에서 제외됩니다."
        ),
        FailureCode::Withdrawn => {
            t!("Hanbeon will not send it.", "이 요청으로는 환불되지 않습니다.")
        }
        FailureCode::RiskLimitExceeded => over_limit(),
        FailureCode::GatewayRefused if last_turn.is_some_and(|it| it.event == "REVIEWED") => t!(
            "A review found that it was not made.",
            "판정 결과 환불되지 않은 것으로 확인되었습니다."
        ),
        FailureCode::GatewayRefused => {
            t!("No money went back. {cause}", "환불된 금액은 없습니다. {cause}")
        }
        FailureCode::GatewayUnconfirmed => t!(
            "The card processor reported an error, and may have refunded all the same: ask it first. {cause}",
            "PG사가 오류를 알렸지만 실제로는 환불되었을 수 있으니 PG사에 먼저 확인해 주세요. {cause}"
        ),
        FailureCode::PossibleDuplicate => t!(
            "It was stopped as a possible duplicate of another refund of this payment.",
            "이 결제의 다른 환불과 중복일 수 있어 중단되었습니다."
        ),
        FailureCode::ItemAlreadyCancelled => {
            t!("Another refund took these items first.", "다른 요청으로 먼저 환불된 상품입니다.")
        }
        FailureCode::AmountExceedsBalance => t!(
            "Less than this was left when its turn came.",
            "처리 시점에 환불 가능 금액이 부족했습니다."
        ),
    }
}

pub(super) fn over_limit() -> String {
    t!(
        "It does not fit in the merchant's daily refund limit. Try tomorrow, or ask an operator to raise the limit.",
        "판매자의 일일 환불 한도를 넘습니다. 내일 다시 시도하거나 운영 담당자에게 한도 상향을 요청해 주세요."
    )
}

pub fn doubt(kind: &DoubtKind) -> String {
    match kind {
        DoubtKind::ExternalCancellation => t!(
            "Someone refunded outside Hanbeon, for instance in PortOne's console",
            "포트원 콘솔 등 외부에서 환불한 내역이 있습니다"
        ),
        DoubtKind::SameContent => t!(
            "The same refund was asked for a moment ago",
            "조금 전 같은 내용의 환불 요청이 있었습니다"
        ),
        DoubtKind::GatewayUnconfirmed => t!(
            "An earlier refund ended in an error, and may have gone through",
            "오류로 끝났지만 실제로는 처리되었을 수 있는 환불이 있습니다"
        ),
        DoubtKind::Withdrawn => {
            t!("This very refund was withdrawn", "이미 철회한 적이 있는 환불입니다")
        }
    }
}
