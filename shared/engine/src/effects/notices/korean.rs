use hanbeon_domain::subscription::{Line, LineKind, NoticeReason};
use jiff::civil::Date;

use super::{Letter, Notice, Wording, fields, lines_of};

fn day(date: Date) -> String {
    date.strftime("%Y년 %-m월 %-d일").to_string()
}

pub(super) fn word(letter: &Letter, notice: &Notice) -> Wording {
    let Letter { name, product, manage_url } = letter;
    let (subject, body) = match notice {
        Notice::PastDue { price, retry_on } => (
            format!("{product} 정기결제가 실패했습니다"),
            format!(
                "{product} 이용료 {price} 결제가 승인되지 않았습니다.\n{}에 다시 결제를 시도합니다. \
                 계속 이용하시려면 그 전에 카드 상태를 확인하거나 결제 수단을 변경해 주세요.\n",
                day(*retry_on)
            ),
        ),
        Notice::EndedUnpaid { price } => (
            format!("{product} 구독이 해지되었습니다"),
            format!(
                "{product} 이용료 {price} 결제가 계속 승인되지 않아 구독이 해지되었습니다.\n\
                 앞으로 청구되는 금액은 없습니다.\n"
            ),
        ),
        Notice::Renewal { price, on, reason, needs_consent } => {
            let on = day(*on);
            let cause = match reason {
                NoticeReason::TrialEnds => "무료 체험이 곧 끝납니다",
                NoticeReason::LongPeriod => "구독이 곧 갱신됩니다",
                NoticeReason::HigherPrice => "다음 결제 금액이 변경됩니다",
            };
            let charge = if *needs_consent {
                format!(
                    "동의하시면 {on}에 {price} 결제가 진행됩니다. 결제일 전까지 동의하지 않으시면 \
                     결제 없이 그날 구독이 종료됩니다."
                )
            } else {
                format!("{on}에 {price} 결제가 자동으로 진행됩니다.")
            };
            let how = match manage_url {
                Some(_) => "아래 링크에서",
                None => "서비스의 내 계정 화면이나 고객센터에서",
            };
            let topic = if *needs_consent {
                "결제에 동의가 필요합니다"
            } else {
                "결제 예정 안내"
            };
            (
                format!("{product} {topic} ({on})"),
                format!(
                    "{product} {cause}.\n{charge}\n결제를 원하지 않으시면 결제일 전에 {how} 해지해 주세요.\n"
                ),
            )
        }
        Notice::KeyDeleted => (
            format!("{product} 결제 수단이 삭제되었습니다"),
            format!(
                "{product} 정기결제에 등록하신 결제 수단이 삭제되어 더 이상 결제할 수 없습니다.\n\
                 계속 이용하시려면 다음 결제일 전에 새 결제 수단을 등록해 주세요.\n"
            ),
        ),
        Notice::Receipt { charge, invoice_id, paid_on, period } => {
            let lines = lines_of(charge, |line| label(line, product));
            let details = fields([
                ("결제 금액", Some(charge.price.to_string())),
                ("결제일", Some(day(*paid_on))),
                ("이용 기간", period.map(|[start, end]| format!("{} ~ {}", day(start), day(end)))),
                ("청구서 번호", Some((*invoice_id).to_owned())),
                ("매출전표", charge.receipt_url.clone()),
            ]);
            (
                format!("{product} 결제 영수증"),
                format!("결제가 완료되었습니다.\n\n{lines}\n{details}"),
            )
        }
    };
    let link = manage_url.as_ref().map(|url| format!("\n구독 관리: {url}\n"));
    Wording {
        subject,
        text: format!("{name}님, 안녕하세요.\n\n{body}{}", link.unwrap_or_default()),
    }
}

/// The descriptions that Hanbeon gives its own lines are in English.
fn label(line: &Line, product: &str) -> String {
    match (line.kind, line.amount > 0) {
        (LineKind::Plan | LineKind::Extra, _) => line.description.clone(),
        (LineKind::Proration, true) => format!("{product} (남은 기간의 차액)"),
        (LineKind::Proration, false) => "이전 요금제의 미사용 기간".to_owned(),
        (LineKind::Discount, _) => "할인".to_owned(),
        (LineKind::Credit, true) => "크레딧 적립".to_owned(),
        (LineKind::Credit, false) => "크레딧 사용".to_owned(),
    }
}
