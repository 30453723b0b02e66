//! 200 subscriptions, with anchors on every day of the month, for 13 months.

use futures::future::join_all;
use jiff::{ToSpan, civil::Date};
use portone_sim::{Operation, WebhookMode};

use crate::shop::{Shop, day_in_seoul, days, hours, time};

const SUBSCRIPTIONS: usize = 200;
const RENEWALS: i64 = 13;
/// Shorter than February, since a period that goes by whole is skipped.
const STEP_DAYS: i64 = 27;

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn with_every_webhook_dropped_each_period_is_paid_once() {
    let delivered = run(WebhookMode { drop: true, ..WebhookMode::default() }).await;
    assert_eq!(delivered, 0);
}

#[tokio::test(flavor = "multi_thread", worker_threads = 4)]
async fn with_every_webhook_sent_three_times_in_random_order_each_period_is_paid_once() {
    let delivered = run(WebhookMode { drop: false, copies: 3, shuffle: true }).await;
    assert!(delivered >= 3 * SUBSCRIPTIONS * (1 + RENEWALS as usize), "{delivered}");
}

/// Returns how many webhooks were accepted.
async fn run(mode: WebhookMode) -> usize {
    let shop = Shop::open().await;
    shop.webhooks(mode);
    let (start, mut customers) = (shop.now(), Vec::new());
    for day in 0..31 {
        shop.jump_to(start + days(day as i64));
        let ids: Vec<_> = (day..SUBSCRIPTIONS).step_by(31).map(|n| format!("s{n}")).collect();
        let signed_up = join_all(ids.iter().map(|id| shop.subscribe(id, "basic"))).await;
        customers.extend(signed_up.into_iter().map(|it| (it, day_in_seoul(shop.now()))));
    }

    // The evening of the 13th renewal of those who signed up last.
    let (end, mut delivered) = ("2029-02-28T20:00:00+09:00".parse().unwrap(), 0);
    // Steps end in the evening, when no renewal is under way.
    let mut step = start + days(30) + hours(8);
    while step < end {
        step = (step + days(STEP_DAYS)).min(end);
        shop.jump_to(step);
        delivered += catch_up(&shop).await;
        let live = shop.portone.read(|books| books.schedules().filter(|it| it.is_open()).count());
        assert_eq!(live, SUBSCRIPTIONS, "at {}", shop.now());
    }

    for (customer, anchor) in &customers {
        let due_on = |month: i64| *anchor + month.months();
        let expected: Vec<Date> = (0..=RENEWALS).map(due_on).collect();
        let (paid, periods) = (customer.tried(), customer.periods().await);
        let paid_on: Vec<_> = paid.iter().map(|it| day_in_seoul(it.paid_at.unwrap())).collect();
        assert_eq!(paid_on, expected, "{}", customer.id);
        assert_eq!(customer.costs(), vec![9_900; expected.len()]);
        assert_eq!(day_in_seoul(customer.booking().await.time_to_pay), due_on(RENEWALS + 1));
        assert_eq!(periods.len(), paid.len());
        for ((period, payment), day) in periods.iter().zip(&paid).zip(expected) {
            assert_eq!(period["paymentId"], payment.id);
            assert_eq!(day_in_seoul(time(&period["start"])), day);
        }
    }
    assert_eq!(shop.portone.sent(Operation::RevokeSchedules), 0);
    assert_eq!(shop.events("subscription.renewed").len(), SUBSCRIPTIONS * RENEWALS as usize);
    assert_eq!(shop.open_incidents().await, [""; 0]);
    delivered
}

/// A busy machine can cut a sweep or a webhook short, which leaves the rest for a minute later.
async fn catch_up(shop: &Shop) -> usize {
    let mut delivered = 0;
    for _ in 0..100 {
        delivered += shop.deliver_webhooks_at_once(8).await.accepted;
        shop.sweep().await;
        shop.table.take_calls();
        let webhook = shop.portone.read(|books| books.next_webhook());
        if webhook.is_none() && shop.open_work().await.is_empty() {
            return delivered;
        }
        shop.advance("1m");
    }
    panic!("work is still open: {:?}", shop.open_work().await);
}
