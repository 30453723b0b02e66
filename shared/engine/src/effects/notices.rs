//! What a customer is told when a renewal fails.

use hanbeon_domain::{calendar::day_of, money::Money, subscription::Subscription, text::one_line};
use jiff::Timestamp;

use crate::{
    config::{CustomerNotices, Language},
    outbox,
    ports::Mail,
    transaction::Transaction,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
enum Notice {
    PastDue { retry_at: Timestamp },
    EndedUnpaid,
}

impl Notice {
    /// For a subscription whose status has just changed.
    fn of(subscription: &Subscription) -> Option<Self> {
        let head = &subscription.head;
        let past_due =
            head.dunning.map(|dunning| Self::PastDue { retry_at: dunning.next_retry_at });
        past_due.or(head.ending.filter(|ending| ending.unpaid).map(|_| Self::EndedUnpaid))
    }
}

/// A cancellation deletes the wallet, so the address and the plan are those from `before` it.
pub(super) fn tell_customer(
    before: &Subscription,
    after: &Subscription,
    transaction: &mut Transaction,
) {
    let config = transaction.invocation.config;
    let notice = Notice::of(after).filter(|_| config.customer_notices == CustomerNotices::Email);
    let (Some(notice), Some(wallet)) = (notice, &before.wallet) else { return };
    let plan = before.next_plan();
    let price = Money { amount: before.renewal_invoice().amount(), ..plan.price.clone() };
    let (name, product) = (one_line(&wallet.customer.name), one_line(&plan.name));
    let day = |time| day_of(time, &config.policy.zone);
    let (subject, text) = match (notice, config.notice_language) {
        (Notice::PastDue { retry_at }, Language::Korean) => (
            format!("{product} 정기결제가 실패했습니다"),
            format!(
                "{name}님, 안녕하세요.\n\n{product} 이용료 {price} 결제가 승인되지 않았습니다.\n\
                 {}에 다시 결제를 시도합니다. 계속 이용하시려면 그 전에 카드 상태를 확인하거나 \
                 결제 수단을 변경해 주세요.\n",
                day(retry_at).strftime("%Y년 %-m월 %-d일")
            ),
        ),
        (Notice::PastDue { retry_at }, Language::English) => (
            format!("Your payment for {product} failed"),
            format!(
                "Hello {name},\n\nWe could not collect {price} for {product}.\nWe will try \
                 again on {}. To keep your subscription, please check your card or change \
                 your payment method before then.\n",
                day(retry_at).strftime("%-d %B %Y")
            ),
        ),
        (Notice::EndedUnpaid, Language::Korean) => (
            format!("{product} 구독이 해지되었습니다"),
            format!(
                "{name}님, 안녕하세요.\n\n{product} 이용료 {price} 결제가 계속 승인되지 않아 구독이 \
                 해지되었습니다.\n앞으로 청구되는 금액은 없습니다.\n"
            ),
        ),
        (Notice::EndedUnpaid, Language::English) => (
            format!("Your subscription to {product} has ended"),
            format!(
                "Hello {name},\n\nWe could still not collect {price} for {product}, so your \
                 subscription has ended.\nYou will not be charged again.\n"
            ),
        ),
    };
    let version = before.head.history.version().to_string();
    let mail = Mail { to: vec![wallet.customer.email.clone()], subject, text };
    outbox::mail(transaction, &["notice", before.id().as_str(), &version], mail);
}
