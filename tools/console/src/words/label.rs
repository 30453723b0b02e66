//! A code as a word and a colour. One that is new to the console still reads well, in English.

use std::fmt;

use serde::Serialize;

use crate::language;

pub struct Label(String);

impl Label {
    /// From a code such as `NEEDS_REVIEW`, or an enum that the API writes as one.
    pub fn of(code: impl Serialize) -> Self {
        let code = serde_json::to_value(code).unwrap_or_default();
        Self(code.as_str().unwrap_or_default().to_owned())
    }

    /// To a customer, a cancelled payment is a refunded one.
    pub fn of_payment(status: impl Serialize) -> Self {
        Self::of(status).with_other_word("CANCELLED", "REFUNDED")
    }

    pub fn of_invoice(status: impl Serialize) -> Self {
        Self::of(status).with_other_word("OPEN", "DUE")
    }

    fn with_other_word(self, code: &str, other: &str) -> Self {
        if self.0 == code { Self(other.to_owned()) } else { self }
    }

    /// A class of the style sheet.
    pub fn tone(&self) -> &'static str {
        match self.0.as_str() {
            "PAID" | "ACTIVE" | "COMPLETED" | "SUCCEEDED" | "RESOLVED" | "ACTIVATED"
            | "RENEWED" | "RECOVERED" | "UPGRADED" | "DISPUTE_RESOLVED" => "good",
            "TRIALING" | "PARTIAL_CANCELLED" | "QUEUED" | "IN_FLIGHT" | "CHARGING" | "BOOKING"
            | "REVOKING" | "REVIEWED" | "UPCOMING" | "PAUSED" => "info",
            "WARNING"
            | "OPEN"
            | "DUE"
            | "PENDING"
            | "REQUESTED"
            | "AWAITING_PAYMENT"
            | "INCOMPLETE"
            | "PAST_DUE"
            | "OUTCOME_UNKNOWN"
            | "GATEWAY_PENDING"
            | "CANCELLED_EXTERNALLY"
            | "DISPUTED" => "warn",
            "CRITICAL" | "NEEDS_REVIEW" | "UNPAID" => "bad",
            code if code.ends_with("FAILED") || code.ends_with("REFUSED") => "bad",
            _ => "neutral",
        }
    }
}

impl fmt::Display for Label {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let code = self.0.as_str();
        let korean = KOREAN.iter().flat_map(|group| group.iter()).find(|(it, _)| *it == code);
        match korean.filter(|_| language::is_korean()) {
            Some((_, word)) => formatter.write_str(word),
            None => formatter.write_str(&english(code)),
        }
    }
}

fn english(code: &str) -> String {
    let word = match code {
        "PORTONE_UNREACHABLE" => "PortOne unreachable",
        "PARTIAL_CANCELLED" => "Partly refunded",
        "GATEWAY_PENDING" => "At the processor",
        "GATEWAY_UNCONFIRMED" => "Refund unconfirmed",
        "SIGN_UP" => "Sign-up",
        code => return capitalised(&code.replace('_', " ").to_lowercase()),
    };
    word.to_owned()
}

pub fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    let first = characters.next().map(|first| first.to_ascii_uppercase());
    first.into_iter().chain(characters).collect()
}

type Words = &'static [(&'static str, &'static str)];

const KOREAN: [Words; 5] = [STATES, KINDS, INCIDENTS, PAYMENT_EVENTS, SUBSCRIPTION_EVENTS];

const STATES: Words = &[
    ("AWAITING_PAYMENT", "결제 대기"),
    ("PAID", "결제 완료"),
    ("PARTIAL_CANCELLED", "부분 환불"),
    ("REFUNDED", "전액 환불"),
    ("FAILED", "실패"),
    ("PENDING", "처리 중"),
    ("COMPLETED", "완료"),
    ("SUCCEEDED", "완료"),
    ("REQUESTED", "요청됨"),
    ("QUEUED", "순서 대기"),
    ("IN_FLIGHT", "전송 중"),
    ("OUTCOME_UNKNOWN", "결과 확인 중"),
    ("GATEWAY_PENDING", "PG사 처리 중"),
    ("NEEDS_REVIEW", "판정 필요"),
    ("WITHDRAWN", "철회"),
    ("INCOMPLETE", "가입 미완료"),
    ("TRIALING", "무료 체험"),
    ("ACTIVE", "이용 중"),
    ("PAST_DUE", "미납"),
    ("PAUSED", "일시정지"),
    ("CANCELLED", "해지"),
    ("UPCOMING", "결제 예정"),
    ("DUE", "결제 진행 중"),
    ("UNPAID", "결제 실패"),
    ("VOID", "무효"),
    ("OPEN", "미해결"),
    ("RESOLVED", "해결됨"),
    ("CRITICAL", "긴급"),
    ("WARNING", "주의"),
];

const KINDS: Words = &[
    ("CUSTOMER", "고객 요청"),
    ("ADMIN", "판매자 요청"),
    ("SIGN_UP", "첫 결제"),
    ("INITIAL", "첫 결제"),
    ("RENEWAL", "정기 결제"),
    ("RECOVERY", "재결제"),
    ("UPGRADE", "요금제 상향"),
    ("CHANGE", "요금제 변경"),
    ("EXTRA", "추가 요금"),
    ("PLAN", "요금제"),
    ("DISCOUNT", "할인"),
    ("PRORATION", "일할 계산"),
    ("CREDIT", "크레딧"),
    ("PAYMENT", "결제"),
    ("SUBSCRIPTION", "구독"),
    ("PAYMENT_KEY", "결제 번호"),
    ("SUBSCRIPTION_ID", "구독 ID"),
    ("CUSTOMER_ID", "고객 ID"),
    ("CUSTOMER_NAME", "고객 이름"),
    ("CUSTOMER_EMAIL", "이메일"),
    ("CUSTOMER_PHONE_NUMBER", "전화번호"),
    ("ORDER_NAME", "주문명"),
];

const INCIDENTS: Words = &[
    ("AMOUNT_MISMATCH", "결제 금액 불일치"),
    ("WRONG_CHANNEL", "잘못된 채널"),
    ("QUEUE_BLOCKED", "환불 대기열 정체"),
    ("CREDENTIALS_REJECTED", "API 시크릿 거부"),
    ("GATEWAY_UNCONFIRMED", "환불 여부 미확인"),
    ("REFUNDED_TWICE", "중복 환불"),
    ("REFUND_FAILED", "자동 환불 실패"),
    ("RENEWAL_NOT_BOOKED", "정기 결제 예약 실패"),
    ("UNREADABLE_RECORD", "읽을 수 없는 기록"),
    ("CANCELLATION_SLOW", "환불 처리 지연"),
    ("DISPUTE", "결제 분쟁"),
    ("UNOWNED_PAYMENT", "출처 불명 결제"),
    ("PAYMENT_NOT_OWED", "청구 대상이 아닌 결제"),
    ("AUDIT_REPAIR", "점검 중 자동 복구"),
    ("MESSAGE_UNDELIVERED", "알림 발송 실패"),
    ("PORTONE_UNREACHABLE", "포트원 연결 불가"),
    ("UNREADABLE_PAYMENT", "해석할 수 없는 결제"),
    ("REFUND_NOT_DELIVERED", "환불금 입금 실패"),
    ("CHARGES_REFUSED", "설정 오류로 결제 거절"),
    ("RENEWALS_FAILING", "정기 결제 실패 급증"),
    ("BILLING_KEY_NOT_DELETED", "빌링키 삭제 실패"),
];

const PAYMENT_EVENTS: Words = &[
    ("REGISTERED", "주문 등록"),
    ("PAYMENT_FAILED", "결제 실패"),
    ("SYNCED", "동기화"),
    ("NOTED", "메모"),
    ("ACCEPTED", "접수"),
    ("ACKNOWLEDGED", "중복 아님 확인"),
    ("SENT", "포트원 전송"),
    ("REFUSED", "거절"),
    ("RETRIED", "재시도"),
    ("REQUEUED", "다시 대기"),
    ("REOPENED", "처리 재개"),
    ("REVIEWED", "판정"),
    ("REVIEW_ENDED", "판정 불필요"),
    ("SETTLED_ELSEWHERE", "별도 지급"),
    ("NOT_OWED", "청구 대상 아님"),
    ("CANCELLED_EXTERNALLY", "외부 환불"),
    ("EXTERNAL_CANCELLATION_REQUESTED", "외부 환불 요청"),
    ("EXTERNAL_CANCELLATION_FAILED", "외부 환불 실패"),
    ("DISPUTED", "분쟁 접수"),
    ("DISPUTE_RESOLVED", "분쟁 종결"),
];

const SUBSCRIPTION_EVENTS: Words = &[
    ("SIGNED_UP", "가입"),
    ("SIGN_UP_RETRIED", "가입 재시도"),
    ("IMPORTED", "기존 구독 이전"),
    ("ACTIVATED", "이용 시작"),
    ("CHARGING", "결제 요청"),
    ("CHARGE_FAILED", "결제 실패"),
    ("CHARGE_POSTPONED", "결제 보류"),
    ("RENEWAL_BOOKED", "정기 결제 예약"),
    ("BOOKING_REFUSED", "예약 거절"),
    ("SCHEDULE_FAILED", "예약 결제 실패"),
    ("REVOKING", "예약 취소 요청"),
    ("RENEWED", "갱신"),
    ("RETRY_ADDED", "재시도 추가"),
    ("RECOVERY_REQUESTED", "재결제 요청"),
    ("RECOVERED", "미납 해소"),
    ("CARD_CHANGED", "결제 수단 변경"),
    ("UPGRADE_REQUESTED", "요금제 변경 요청"),
    ("UPGRADED", "요금제 상향"),
    ("PLAN_CHANGED", "요금제 변경"),
    ("PLAN_CHANGE_SCHEDULED", "요금제 변경 예약"),
    ("TIME_CREDITED", "미사용분 크레딧 적립"),
    ("CREDIT_GRANTED", "크레딧 지급"),
    ("CREDIT_TAKEN_BACK", "크레딧 회수"),
    ("EXTRA_ADDED", "추가 요금 등록"),
    ("EXTRA_REQUESTED", "추가 요금 청구"),
    ("EXTRA_PAID", "추가 요금 결제"),
    ("COUPON_SET", "쿠폰 적용"),
    ("COUPON_REMOVED", "쿠폰 해제"),
    ("CANCEL_SCHEDULED", "해지 예약"),
    ("PAUSE_SCHEDULED", "일시정지 예약"),
    ("PAUSE_CHANGED", "재개일 변경"),
    ("PAUSE_LAPSED", "일시정지 예약 만료"),
    ("RESUME_REQUESTED", "재개 요청"),
    ("RESUMED", "재개"),
    ("RESTARTED", "재가입"),
    ("TRIAL_MOVED", "체험 기간 변경"),
    ("CONTACTS_CHANGED", "연락처 변경"),
    ("RENEWAL_ANNOUNCED", "결제 예정 안내"),
    ("CONSENTED", "결제 동의"),
    ("REFUND_REQUESTED", "해지 환불 요청"),
    ("BILLING_KEY_DELETED", "결제 수단 삭제"),
    ("BILLING_KEY_KEPT", "결제 수단 유지"),
];
