//! Open work: what waits, why, and until when.

use hanbeon_client::Paging;
use hanbeon_contract::responses::{TimerKind, WorkItem, WorkKind};
use hanbeon_domain::incident::SubjectKind;

use crate::{clock::Clock, outcome::Outcome, state::Console, words};

/// Those that are due soonest, among which a record's own are looked for.
const ITEMS_READ: usize = 200;

pub fn what(item: &WorkItem) -> String {
    match (item.kind, item.timer) {
        (WorkKind::Cancel, _) => t!("Refund", "환불"),
        (WorkKind::Charge, _) => t!("Subscription charge", "구독 결제"),
        (WorkKind::Booking, _) => t!("Booking the next renewal", "다음 정기 결제 예약"),
        (WorkKind::Revoke, _) => t!("Calling off a booked renewal", "정기 결제 예약 취소"),
        (WorkKind::Message, _) => t!("Event or mail", "이벤트·메일 발송"),
        (WorkKind::Timer, Some(TimerKind::PeriodEnd)) => {
            t!("End of a period", "이용 기간 종료 처리")
        }
        (WorkKind::Timer, Some(TimerKind::Retry)) => {
            t!("Retry of a failed renewal", "미납 결제 재시도")
        }
        (WorkKind::Timer, _) => t!("Check against PortOne", "포트원 대조"),
    }
}

pub fn why(item: &WorkItem) -> String {
    let wait = match item.kind {
        WorkKind::Cancel => serde_json::from_value(item.state.as_str().into())
            .map(words::refund_wait)
            .unwrap_or_default(),
        WorkKind::Charge => t!(
            "PortOne does not show it as paid yet. Do not charge by hand.",
            "포트원에서 아직 결제 완료가 확인되지 않았습니다. 따로 결제하지 마세요."
        ),
        WorkKind::Booking => t!(
            "PortOne has not confirmed the booking yet.",
            "포트원에서 아직 예약이 확인되지 않았습니다."
        ),
        WorkKind::Revoke => t!(
            "PortOne has not confirmed it yet. If the renewal is charged meanwhile and not owed, it is refunded.",
            "포트원에서 아직 예약 취소가 확인되지 않았습니다. 그사이 잘못 결제되면 자동으로 환불됩니다."
        ),
        WorkKind::Message => t!(
            "Its receiver has not taken it. It is sent until that works.",
            "수신 측이 받지 못했습니다. 전달될 때까지 재발송합니다."
        ),
        WorkKind::Timer => t!(
            "Its time has come, and the sweeper has not got to it yet.",
            "처리할 시각이 되었지만 자동 처리가 아직 실행되지 않았습니다."
        ),
    };
    match item.last_error.as_ref().filter(|_| !waits_for_a_turn(item)) {
        Some(error) => format!("{} {wait}", words::gateway_error(error)),
        None => wait,
    }
}

pub fn until_when(item: &WorkItem, clock: &Clock) -> String {
    if needs_review(item) {
        t!("It waits until it is settled.", "판정할 때까지 대기합니다.")
    } else if waits_for_a_turn(item) {
        t!("It waits until the refund ahead of it ends.", "앞선 환불이 끝날 때까지 대기합니다.")
    } else if item.due_at <= clock.now.timestamp() {
        t!(
            "Next try: at the next sweep, which runs every minute.",
            "다음 시도: 1분마다 실행되는 자동 처리 때"
        )
    } else {
        t!(
            "Next try: {} ({}).",
            "다음 시도: {} ({})",
            clock.time(&item.due_at),
            clock.relative(&item.due_at)
        )
    }
}

pub fn needs_review(item: &WorkItem) -> bool {
    item.state == "NEEDS_REVIEW"
}

/// A try moves neither of these on, so their last error and their due time would mislead.
fn waits_for_a_turn(item: &WorkItem) -> bool {
    needs_review(item) || item.state == "QUEUED"
}

/// Nothing if the list cannot be read: that must not hide what an action has done.
async fn about(console: &Console, kind: SubjectKind, id: &str) -> Vec<WorkItem> {
    let page = console.client.work(Paging { limit: Some(ITEMS_READ), ..Paging::default() }).await;
    let items = page.into_iter().flat_map(|page| page.items);
    items.filter(|item| item.subject_kind == kind && item.subject == id).collect()
}

pub async fn next_try_of_payment(console: &Console, key: &str, clock: &Clock) -> Option<Outcome> {
    let items = about(console, SubjectKind::Payment, key).await;
    let item = items.iter().find(|item| !waits_for_a_turn(item))?;
    Some(Outcome::warn(until_when(item, clock)))
}

pub async fn left_of_subscription(console: &Console, id: &str, clock: &Clock) -> Vec<Outcome> {
    let still_open = |item: &WorkItem| {
        let (what, why, until) = (what(item), why(item), until_when(item, clock));
        Outcome::warn(t!(
            "Still open: {what}. {why} {until}",
            "아직 처리 중: {what}. {why} {until}"
        ))
    };
    about(console, SubjectKind::Subscription, id).await.iter().map(still_open).collect()
}
