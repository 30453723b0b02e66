//! What PortOne, or the way there, reported.

use hanbeon_contract::responses::{LastError, LastFailure};

pub fn gateway_error(error: &LastError) -> String {
    explain(&error.code, &error.message, error.pg_code.as_deref())
}

pub fn charge_failure(failure: &LastFailure) -> String {
    explain(&failure.code, &failure.message, failure.pg_code.as_deref())
}

/// A card processor writes for the cardholder, and only it knows the reason, so it is quoted.
fn explain(code: &str, message: &str, processors_code: Option<&str>) -> String {
    if let Some(code) = processors_code {
        let message = message.strip_prefix(&format!("{code}: ")).unwrap_or(message);
        return t!(
            "The card processor says: “{message}” ({code}).",
            "PG사 응답: “{message}” ({code})"
        );
    }
    match code {
        "PG_PROVIDER" | "PAYMENT_FAILED" | "FAILED" => {
            t!("The card processor gave no reason.", "PG사가 사유를 알려 주지 않았습니다.")
        }
        "NO_BILLING_KEY" => {
            t!("The customer has not added a card.", "등록된 결제 수단이 없습니다.")
        }
        "BILLING_KEY_NOT_FOUND" | "BILLING_KEY_ALREADY_DELETED" => t!(
            "The card was removed, so the customer must add one.",
            "결제 수단이 삭제되어 고객이 다시 등록해야 합니다."
        ),
        "UNAUTHORIZED" | "FORBIDDEN" | "CHANNEL_NOT_FOUND" | "INVALID_REQUEST" => t!(
            "PortOne refuses the shop's settings. It is not the customer's fault: tell an operator.",
            "상점의 포트원 설정 문제로 거절되었습니다. 고객 문제가 아니니 운영 담당자에게 알려 주세요."
        ),
        "MAX_CANCEL_COUNT_REACHED" => {
            t!("The payment takes no more partial refunds.", "부분 환불 가능 횟수를 넘었습니다.")
        }
        "NOT_SHOWN_YET" => t!(
            "PortOne took the request, and does not show its result yet.",
            "포트원이 요청을 접수했지만 아직 결과가 조회되지 않습니다."
        ),
        _ if code.contains("CANCELLABLE") || code == "PAYMENT_ALREADY_CANCELLED" => t!(
            "PortOne shows another balance for this payment.",
            "포트원의 환불 가능 잔액과 맞지 않습니다."
        ),
        _ if code.starts_with("HTTP_") => no_answer(),
        "TIMEOUT" | "NO_REPLY" | "NO_ANSWER" | "UNREADABLE_REPLY" => no_answer(),
        _ => t!(
            "PortOne did not accept it. Give an operator the code {code}.",
            "포트원이 요청을 받아들이지 않았습니다. 운영 담당자에게 코드({code})를 전달해 주세요."
        ),
    }
}

fn no_answer() -> String {
    t!("PortOne did not answer.", "포트원이 응답하지 않았습니다.")
}
