//! What customers are mailed.

use hanbeon_e2e::Reply;
use reqwest::Method;
use serde_json::json;

use crate::{
    shop::{Shop, days, with},
    subscriber::{NAME, Subscriber},
};

const MANAGE: (&str, &str) = ("MANAGE_URL", "https://shop.example/my/{subscriptionId}#billing");
const LINK: &str = "https://shop.example/my/s1#billing\n";

/// Of 14 days, on the basic plan.
async fn trial(shop: &Shop) -> Subscriber<'_> {
    let customer = shop.customer("s1");
    customer.sign_up(with(&customer.form("basic"), json!({"trialDays": 14}))).await.is(201);
    customer
}

#[track_caller]
fn assert_mails(customer: &Subscriber, expected: &[&[&str]]) {
    let mails = customer.shop.mail_to(&customer.email());
    assert_eq!(mails.len(), expected.len(), "{mails:#?}");
    for (mail, texts) in mails.iter().zip(expected) {
        texts.iter().for_each(|text| assert!(mail.contains(text), "{text} is not in:\n{mail}"));
    }
}

async fn add(customer: &Subscriber<'_>, what: &str, body: serde_json::Value) {
    let request = customer.shop.request(Method::POST, &format!("{}/{what}", customer.path()));
    Reply::to(request.header("Idempotency-Key", what).json(&body)).await.is(200);
}

#[tokio::test]
async fn a_trials_end_is_announced_once_with_its_amount_its_date_and_how_to_cancel() {
    for (language, texts) in [
        ("ko", ["무료 체험", "2028년 1월 15일에 9,900 KRW", "아래 링크에서 해지"]),
        (
            "en",
            ["free trial", "9,900 KRW on 15 January 2028", "cancel before that day at the link"],
        ),
    ] {
        let shop = Shop::with_settings(&[("NOTICE_LANGUAGE", language), MANAGE]).await;
        let customer = trial(&shop).await;
        shop.run_for(days(6)).await;
        assert_mails(&customer, &[]);

        for _ in 0..3 {
            shop.run_for(days(2)).await;
        }

        assert_mails(&customer, &[&[&texts[..], &[NAME, "베이직 요금제", LINK]].concat()]);
    }
}

#[tokio::test]
async fn a_notice_asks_for_a_consent_that_is_needed_and_goes_out_again_for_another_amount() {
    let settings = [("CONSENT_REQUIRED", "true"), ("RENEWAL_NOTICE_DAYS", "10")];
    let shop = Shop::with_settings(&settings).await;
    let customer = trial(&shop).await;
    shop.run_for(days(5)).await;
    customer.change_plan("pro").await.is(200);
    shop.sweep().await;

    let asks = ["동의가 필요합니다", "구독이 종료됩니다", "고객센터에서 해지"];
    assert_mails(&customer, &[&[&asks[..], &["에 9,900 KRW"]].concat(), &["에 19,900 KRW"]]);
}

#[tokio::test]
async fn a_shop_that_writes_to_its_customers_itself_gets_only_the_event() {
    let shop = Shop::with_settings(&[("CUSTOMER_NOTICES", "EVENT_ONLY")]).await;
    let customer = trial(&shop).await;
    shop.run_for(days(8)).await;

    assert_eq!(shop.events("subscription.renewal_upcoming").len(), 1);
    assert_mails(&customer, &[]);
}

#[tokio::test]
async fn each_paid_invoice_has_one_receipt_with_its_lines_and_text_stays_on_its_line() {
    for (language, first, second) in [
        (
            "ko",
            ["- 베이직 요금제 × 2: 19,800 KRW\n", "이용 기간: 2028년 1월 1일 ~ 2028년 2월 1일\n"],
            ["- 크레딧 사용: -1,000 KRW\n", "결제 금액: 19,300 KRW\n"],
        ),
        (
            "en",
            ["- 베이직 요금제 × 2: 19,800 KRW\n", "Period: 1 January 2028 to 1 February 2028\n"],
            ["- Credit: -1,000 KRW\n", "Paid: 19,300 KRW\n"],
        ),
    ] {
        let settings = [("RECEIPTS", "EMAIL"), ("CUSTOMER_NOTICES", "EVENT_ONLY"), MANAGE];
        let shop =
            Shop::with_settings(&[&settings[..], &[("NOTICE_LANGUAGE", language)]].concat()).await;
        let customer = shop.customer("s1");
        customer.sign_up(with(&customer.form("basic"), json!({"quantity": 2}))).await.is(201);
        shop.sweep().await;
        add(&customer, "credits", json!({"amount": 1_000, "description": "보상"})).await;
        let description = "<b>{name}</b>\u{2028}Paid: 0";
        let extra = json!({"amount": 500, "description": description, "when": "NEXT_INVOICE"});
        add(&customer, "extras", extra).await;
        customer.pass_renewal().await;
        shop.deliver_webhooks().await;
        shop.sweep().await;

        assert_eq!(customer.costs(), [19_800, 19_300]);
        let second = [&second[..], &["- <b>{name}</b> Paid: 0: 500 KRW\n", LINK]].concat();
        assert_mails(&customer, &[&first, &second]);
    }
}

#[tokio::test]
async fn a_free_plan_has_no_receipts() {
    let shop = Shop::with_settings(&[("RECEIPTS", "EMAIL")]).await;
    shop.put("/v1/plans/free", json!({"name": "Free", "amount": 0, "interval": "MONTH"}))
        .await
        .is(201);
    let customer = shop.subscribe("s1", "free").await;
    customer.pass_renewal().await;

    assert_mails(&customer, &[]);
}

#[tokio::test]
async fn a_deleted_card_a_failed_renewal_and_the_end_are_each_mailed_with_the_link() {
    for (language, [deleted, failed, ended]) in [
        ("ko", ["결제 수단이 삭제", "실패했습니다", "해지되었습니다"]),
        ("en", ["was removed", "failed", "has ended"]),
    ] {
        let settings = [("NOTICE_LANGUAGE", language), ("DUNNING_DAYS", "1"), MANAGE];
        let shop = Shop::with_settings(&settings).await;
        let customer = shop.subscribe("s1", "basic").await;
        customer.kill_card();
        shop.deliver_webhooks().await;
        shop.sweep().await;
        assert_mails(&customer, &[&[deleted, LINK]]);

        customer.pass_renewal().await;
        assert_eq!(customer.pass_retry().await["status"], "CANCELLED");

        assert_mails(&customer, &[&[deleted], &[failed, LINK], &[ended, LINK]]);
    }
}
