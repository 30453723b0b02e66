//! What an incident means and what to do. The API says both in English; the Korean is here.

use hanbeon_contract::responses::IncidentView;

use super::capitalised;
use crate::language;

pub fn incident_cause(incident: &IncidentView) -> String {
    korean(incident).map_or_else(|| sentence(&incident.detail), |(cause, _)| cause.to_owned())
}

pub fn incident_step(incident: &IncidentView) -> &str {
    korean(incident).map_or(incident.next_step.as_str(), |(_, step)| step)
}

/// Gives the API's `detail` a capital and a full stop. A field's name or a URL keeps its case.
fn sentence(clause: &str) -> String {
    let clause = clause.trim_end_matches('.');
    let first_word = clause.split(' ').next().unwrap_or_default();
    let is_plain = first_word.bytes().all(|byte| byte.is_ascii_lowercase());
    format!("{}.", if is_plain { capitalised(clause) } else { clause.to_owned() })
}

fn korean(incident: &IncidentView) -> Option<(&'static str, &'static str)> {
    let known = KOREAN.iter().find(|(kind, ..)| *kind == incident.kind.name());
    known.filter(|_| language::is_korean()).map(|&(_, cause, step)| (cause, step))
}

pub(super) const KOREAN: &[(&str, &str, &str)] = &[
    (
        "AMOUNT_MISMATCH",
        "주문 금액과 실제 결제 금액이 다릅니다.",
        "상품을 보내지 마세요. 전액 환불하거나, 이대로 인정하려면 해결 처리해 주세요.",
    ),
    (
        "WRONG_CHANNEL",
        "테스트 채널과 실결제 채널이 뒤바뀐 결제입니다.",
        "상품을 보내지 마세요. 채널이 잘못 설정된 결제 화면을 찾아 고친 뒤 해결 처리해 주세요.",
    ),
    (
        "NEEDS_REVIEW",
        "포트원의 취소 내역이 이 환불 요청으로 생긴 것인지 알 수 없습니다.",
        "포트원 콘솔에서 취소 내역을 확인하고, 이 환불이 맞는지 판정해 주세요.",
    ),
    (
        "OUTCOME_UNKNOWN",
        "환불이나 결제의 결과가 오랫동안 확인되지 않고 있습니다.",
        "포트원 상태를 확인해 주세요. 응답이 오면 자동으로 마무리되니 직접 환불하거나 결제하지 마세요.",
    ),
    (
        "QUEUE_BLOCKED",
        "앞선 환불이 끝나지 않아 다음 환불이 밀려 있습니다.",
        "이 결제의 첫 번째 미완료 환불을 처리하면 나머지는 자동으로 진행됩니다.",
    ),
    (
        "CREDENTIALS_REJECTED",
        "포트원이 API 시크릿을 거부하고 있습니다.",
        "포트원 콘솔에서 API 시크릿을 새로 발급해 스택에 반영한 뒤, 실패한 환불을 재시도해 주세요.",
    ),
    (
        "GATEWAY_UNCONFIRMED",
        "PG사가 오류를 알렸지만 실제로는 환불되었을 수 있습니다.",
        "PG사에 환불 여부를 문의해 주세요. 환불되지 않았다면 재시도하고, 환불되었다면 해결 처리해 주세요.",
    ),
    (
        "REFUNDED_TWICE",
        "같은 요청이 두 번 환불되었습니다.",
        "포트원 콘솔에서 취소 내역을 대조하고, 초과 환불된 금액을 고객과 정산해 주세요.",
    ),
    (
        "REFUND_FAILED",
        "고객에게 돌려줘야 할 자동 환불이 실패했습니다.",
        "실패 원인을 해결한 뒤 결제 상세 화면에서 다시 환불해 주세요.",
    ),
    (
        "RENEWAL_NOT_BOOKED",
        "다음 정기 결제를 포트원에 예약하지 못했습니다.",
        "고객에게 새 결제 수단 등록을 안내해 주세요. 그대로 두면 이용 기간이 끝날 때 결제를 시도합니다.",
    ),
    (
        "UNREADABLE_RECORD",
        "기록이 손상되었거나 더 최신 버전에서 저장되었습니다.",
        "이 테이블에 배포했던 가장 최신 버전을 배포하거나 백업에서 복구한 뒤 해결 처리해 주세요.",
    ),
    (
        "CANCELLATION_SLOW",
        "PG사에 접수된 환불이 오랫동안 완료되지 않고 있습니다.",
        "PG사에 지연 사유를 문의해 주세요. 완료될 때까지 자동으로 확인합니다.",
    ),
    ("DISPUTE", "고객이 이 결제에 이의를 제기했습니다.", "PG사를 통해 소명해 주세요."),
    (
        "UNOWNED_PAYMENT",
        "Hanbeon의 접두어를 쓰지만 어느 구독에도 속하지 않는 결제입니다.",
        "이 결제를 요청한 서버를 찾아 주세요. 청구 대상이 아니면 환불한 뒤 해결 처리해 주세요.",
    ),
    (
        "PAYMENT_NOT_OWED",
        "청구 대상이 아닌 구독 결제가 승인되었습니다.",
        "자동으로 환불됩니다. 필요하면 고객에게 안내한 뒤 해결 처리해 주세요.",
    ),
    (
        "AUDIT_REPAIR",
        "야간 점검에서 포트원과 다른 내용을 찾아 바로잡았습니다.",
        "누가 외부에서 예약이나 결제를 바꿨는지 확인한 뒤 해결 처리해 주세요.",
    ),
    (
        "MESSAGE_UNDELIVERED",
        "이벤트나 메일이 발송되지 않고 있습니다.",
        "이벤트 버스, 웹훅 수신 주소, SES 발신 설정과 한도를 확인해 주세요. 발송될 때까지 자동으로 재시도합니다.",
    ),
    (
        "PORTONE_UNREACHABLE",
        "포트원이 20분 넘게 응답하지 않습니다.",
        "포트원 상태와 네트워크를 확인해 주세요. 복구되면 자동으로 이어지니 직접 환불하거나 결제하지 마세요.",
    ),
    (
        "UNREADABLE_PAYMENT",
        "포트원이 보낸 결제 정보를 해석할 수 없습니다.",
        "포트원 콘솔에서 결제를 확인하고, 이를 처리할 수 있는 버전을 배포해 주세요. 그때까지 금액이 실제와 다를 수 있습니다.",
    ),
    (
        "REFUND_NOT_DELIVERED",
        "환불금이 고객 계좌에 입금되지 않았습니다.",
        "고객에게 입금 가능한 계좌를 받아 PG사에 재송금을 요청해 주세요.",
    ),
    (
        "CHARGES_REFUSED",
        "상점 설정 문제로 포트원이 결제를 거절하고 있습니다.",
        "포트원 콘솔에서 채널과 상점 설정을 고쳐 주세요. 성공할 때까지 재시도하며, 고객은 미납 처리되지 않습니다.",
    ),
    (
        "RENEWALS_FAILING",
        "최근 1시간 동안 정기 결제의 절반 이상이 실패했습니다.",
        "PG사에 거절 사유를 문의해 주세요. 재시도는 계속되며, 해결 전까지 미납으로 해지되는 고객은 없습니다.",
    ),
    (
        "BILLING_KEY_NOT_DELETED",
        "해지한 구독의 빌링키를 삭제하지 못했습니다.",
        "포트원 콘솔에서 빌링키를 삭제한 뒤 해결 처리해 주세요.",
    ),
];
