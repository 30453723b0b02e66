//! Each of the API's refusals, as what happened and what to do next.

use hanbeon_contract::Problem;

use super::{charge_failure, check_the_form, field_advice, refunds::over_limit};

type Refusal = (String, String);

/// Its title and its advice, if it is one that the console's requests can meet.
pub fn refusal(problem: &Problem) -> Option<Refusal> {
    // `detail` begins with the field at fault.
    let field = problem.detail.split_once(':').map_or("", |(field, _)| field);
    match problem.code.as_str() {
        "INVALID_REQUEST" => Some((check_the_form(), field_advice(field))),
        "AMOUNT_EXCEEDS_BALANCE" if field == "taxFreeAmount" => {
            Some((check_the_form(), field_advice(field)))
        }
        "PAYMENT_DECLINED" => Some(declined(problem)),
        code => (of_record(code).or_else(|| of_refund(code)))
            .or_else(|| of_review(code))
            .or_else(|| of_subscription(code)),
    }
}

fn of_record(code: &str) -> Option<Refusal> {
    Some(match code {
        "PAYMENT_NOT_FOUND" => (
            t!("PortOne does not know this payment", "포트원에서 찾을 수 없는 결제입니다"),
            t!(
                "Nothing was changed. Check the key. If it is right, ask an operator to check the stack's store and API secret.",
                "변경된 내용은 없습니다. 결제 번호를 확인해 주세요. 번호가 맞다면 운영 담당자에게 상점 ID와 API 시크릿 확인을 요청해 주세요."
            ),
        ),
        "SUBSCRIPTION_NOT_FOUND" | "CANCEL_NOT_FOUND" | "INCIDENT_NOT_FOUND" => (
            t!("There is no such record", "해당 내역을 찾을 수 없습니다"),
            t!(
                "Check the id, or search for the customer.",
                "ID를 확인하거나 고객 정보로 검색해 주세요."
            ),
        ),
        "WRONG_CHANNEL" => (
            t!("It is on the wrong channel", "다른 채널의 결제입니다"),
            t!(
                "A test payment or card has reached a live stack, or the reverse. Hanbeon does not handle it: tell an operator.",
                "테스트 채널과 실결제 채널이 뒤바뀐 건이라 여기서는 처리할 수 없습니다. 운영 담당자에게 알려 주세요."
            ),
        ),
        "WRONG_STATUS" | "SUBSCRIPTION_ENDED" => (
            t!("Its state does not allow this", "현재 상태에서는 할 수 없는 작업입니다"),
            t!(
                "It has ended, completed or changed meanwhile. Look at the record as it is now.",
                "그사이 종료되었거나 상태가 바뀌었습니다. 현재 상태를 확인해 주세요."
            ),
        ),
        "LIMIT_EXCEEDED" => (
            t!("It has had too many of these", "처리 가능한 횟수를 넘었습니다"),
            t!(
                "A payment can still be refunded in full, and a plan changed at the period's end. For anything else, ask an operator.",
                "결제는 남은 금액 전액 환불, 요금제는 기간 종료 시 변경만 가능합니다. 그 밖의 처리는 운영 담당자에게 문의해 주세요."
            ),
        ),
        "UNREADABLE_RECORD" => (
            t!("This record cannot be read", "기록을 읽을 수 없습니다"),
            t!(
                "It is damaged, or a newer release wrote it. Tell an operator.",
                "기록이 손상되었거나 더 최신 버전에서 저장되었습니다. 운영 담당자에게 알려 주세요."
            ),
        ),
        _ => return None,
    })
}

fn of_refund(code: &str) -> Option<Refusal> {
    let advice = match code {
        "PAYMENT_NOT_PAID" => t!("The customer has not paid.", "결제가 완료되지 않은 주문입니다."),
        "RISK_LIMIT_EXCEEDED" => over_limit(),
        "AMOUNT_EXCEEDS_BALANCE" => t!(
            "That is more than is left to refund. Choose a smaller amount, or fewer units.",
            "환불 가능한 금액이나 수량을 넘습니다. 금액이나 수량을 줄여 주세요."
        ),
        "ITEM_ALREADY_CANCELLED" | "UNKNOWN_ITEM" => t!(
            "Another refund has taken these items or this money. See the payment's refunds.",
            "이미 환불되었거나 환불 중인 상품 또는 금액입니다. 환불 내역을 확인해 주세요."
        ),
        "AMOUNT_CHANGED" => t!(
            "Its amount has changed since the preview. Check the new amount, and confirm again.",
            "확인하신 뒤 환불 금액이 달라졌습니다. 바뀐 금액을 확인하고 다시 진행해 주세요."
        ),
        "POSSIBLE_DUPLICATE" => t!(
            "This money may have gone back already. Check each point below, and tick it to go on.",
            "이미 환불된 금액일 수 있습니다. 아래 내역을 하나씩 확인하고 체크한 뒤 진행해 주세요."
        ),
        "REFUND_ACCOUNT_DIFFERS" => t!(
            "It was asked for already, to another account. If that request still waits, withdraw it first.",
            "다른 계좌로 이미 요청된 환불입니다. 그 요청이 대기 중이라면 먼저 철회해 주세요."
        ),
        "IDEMPOTENCY_KEY_REUSED" => {
            return Some((
                t!("This form was used already", "이미 사용한 입력 화면입니다"),
                t!(
                    "Nothing more was sent. See what it did on the record's page, and start again from there.",
                    "추가로 처리된 내용은 없습니다. 상세 화면에서 처리 결과를 확인한 뒤 새로 시작해 주세요."
                ),
            ));
        }
        "GATEWAY_REFUSED" | "GATEWAY_UNCONFIRMED" => t!(
            "It failed a moment ago. See why on the payment's page.",
            "방금 실패한 환불입니다. 결제 상세 화면에서 사유를 확인해 주세요."
        ),
        _ => return None,
    };
    Some((t!("The refund was not made", "환불하지 못했습니다"), advice))
}

fn of_review(code: &str) -> Option<Refusal> {
    Some(match code {
        "CANCEL_IN_PROGRESS" => (
            t!("A refund is still under way", "진행 중인 환불이 있습니다"),
            t!(
                "Nothing was changed. Try again once it has settled; a request can reach PortOne up to 40 minutes after it was sent.",
                "변경된 내용은 없습니다. 진행 중인 환불이 끝난 뒤 다시 시도해 주세요. 전송한 요청은 최대 40분 뒤에도 포트원에 반영될 수 있습니다."
            ),
        ),
        "NOT_IN_REVIEW" => (
            t!("It needs no review any more", "판정이 필요한 환불이 아닙니다"),
            t!(
                "Nothing was changed. Its present state is below.",
                "변경된 내용은 없습니다. 아래에서 현재 상태를 확인해 주세요."
            ),
        ),
        "UNKNOWN_CANCELLATION" => (
            t!("That cancellation cannot be this refund", "이 환불로 볼 수 없는 취소 내역입니다"),
            t!(
                "It has failed, or belongs to another refund. Choose from the list again.",
                "실패했거나 다른 환불에 해당하는 내역입니다. 목록에서 다시 선택해 주세요."
            ),
        ),
        "AMOUNT_MISMATCH" => (
            t!("The amounts differ", "금액이 일치하지 않습니다"),
            t!(
                "A review needs a cancellation of the refund's own amount. And if an order's items do not add up to what was paid, refund all of it or an amount.",
                "판정할 때는 환불 요청과 금액이 같은 취소 내역을 선택해야 합니다. 주문 금액과 결제 금액이 다른 건은 전액 환불이나 금액 입력으로 진행해 주세요."
            ),
        ),
        _ => return None,
    })
}

fn of_subscription(code: &str) -> Option<Refusal> {
    let advice = match code {
        "VERSION_CONFLICT" => t!(
            "It changed while this page was open. Check it as it is now, and confirm again.",
            "이 화면을 연 뒤 구독 정보가 바뀌었습니다. 현재 내용을 확인하고 다시 진행해 주세요."
        ),
        "CHARGE_IN_PROGRESS" => t!(
            "A charge is under way, or the renewal is less than an hour away. Try again once it has settled.",
            "결제가 진행 중이거나 정기 결제까지 1시간이 남지 않았습니다. 결제가 끝난 뒤 다시 시도해 주세요."
        ),
        "UNKNOWN_PLAN" | "CURRENCY_MISMATCH" => t!(
            "Choose one of the plans in this subscription's currency.",
            "이 구독과 통화가 같은 요금제를 선택해 주세요."
        ),
        "BILLING_KEY_NOT_FOUND" | "BILLING_KEY_DELETED" => t!(
            "It has no card that can be charged. The customer must add one first.",
            "결제할 수 있는 수단이 없습니다. 고객이 결제 수단을 먼저 등록해야 합니다."
        ),
        "BILLING_KEY_UNSUITABLE" => t!(
            "Mobile billing cannot carry another amount or date. The customer must add a card first.",
            "휴대폰 결제는 금액이나 결제일을 바꿀 수 없습니다. 고객이 카드를 먼저 등록해야 합니다."
        ),
        _ => return None,
    };
    Some((t!("The subscription was not changed", "구독을 변경하지 못했습니다"), advice))
}

fn declined(problem: &Problem) -> Refusal {
    let failure = problem.subscription.as_ref().and_then(|it| it.summary.last_failure.as_ref());
    let why = failure.map(charge_failure).unwrap_or_default();
    (
        t!("The card was declined", "결제가 거절되었습니다"),
        t!(
            "The subscription stays as it was. Ask the customer to check the card, or to add another. {why}",
            "구독은 그대로 유지됩니다. 고객에게 카드 상태 확인이나 다른 결제 수단 등록을 안내해 주세요. {why}"
        ),
    )
}
