//! The bytes of each request.
//!
//! An attempt that one release froze may be resent by the next under the same idempotency key,
//! so a movement's encoding must not change. Bodies are structs, whose field order is fixed.

use hanbeon_domain::{
    calendar::Period,
    gateway::{CancelOrder, ChargeOrder, PromotionOption, Requester},
    ids::{BillingKey, PaymentKey, ScheduleId},
};
use hanbeon_engine::ports::{PaymentSearch, ScheduleListing, TextField, TextSearch};
use jiff::Timestamp;
use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use serde::Serialize;

use crate::{Method, Request, processors::ChargeFields};

/// All but RFC 3986's unreserved characters.
const ESCAPED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'.').remove(b'_').remove(b'~');

pub fn escape(text: &str) -> String {
    utf8_percent_encode(text, ESCAPED).to_string()
}

pub fn cancel(store_id: &str, order: &CancelOrder) -> Request {
    let stated = (!order.takes_all).then_some(order.amount);
    let body = CancelBody {
        store_id,
        amount: stated.map(|amount| amount.total),
        tax_free_amount: stated.map(|amount| amount.tax_free),
        current_cancellable_amount: order.expected_balance,
        reason: &order.reason,
        requester: order.requester,
        promotion_discount_retain_option: order.promotion,
        refund_account: order.account.as_ref().map(|account| Account {
            bank: &account.bank,
            number: &account.number,
            holder_name: &account.holder_name,
            holder_phone_number: account.holder_phone_number.as_deref(),
        }),
        vat_amount: order.vat,
        refund_email: order.refund_email.as_deref(),
    };
    movement(&order.payment, "cancel", &order.idempotency_key, &body)
}

pub fn charge(store_id: &str, order: &ChargeOrder) -> Request {
    let body = ChargeBody::new(store_id, order);
    movement(&order.payment, "billing-key", &order.idempotency_key, &body)
}

pub fn book(store_id: &str, order: &ChargeOrder, time_to_pay: Timestamp) -> Request {
    let body = BookBody { payment: ChargeBody::new(store_id, order), time_to_pay };
    movement(&order.payment, "schedule", &order.idempotency_key, &body)
}

/// Names no billing key, with which PortOne would revoke every schedule on it.
pub fn revoke(store_id: &str, schedule: &ScheduleId) -> Request {
    let body = RevokeBody { store_id, schedule_ids: [schedule.as_str()] };
    body_in_query(Method::Delete, "/payment-schedules", &body)
}

pub fn payment(store_id: &str, key: &PaymentKey) -> Request {
    lookup(store_id, "payments", key.as_str())
}

pub fn schedule(store_id: &str, id: &ScheduleId) -> Request {
    lookup(store_id, "payment-schedules", id.as_str())
}

pub fn billing_key(store_id: &str, key: &BillingKey) -> Request {
    lookup(store_id, "billing-keys", key.expose())
}

/// NaverPay needs the reason and the requester.
pub fn delete_billing_key(store_id: &str, key: &BillingKey) -> Request {
    let request = billing_key(store_id, key);
    let query = format!("{}&reason={}&requester=CUSTOMER", request.query, escape("구독 해지"));
    Request { method: Method::Delete, query, ..request }
}

pub fn payments(store_id: &str, search: &PaymentSearch) -> Request {
    let body = PaymentsBody {
        page: Page { number: search.page, size: search.size },
        filter: PaymentFilter {
            store_id,
            timestamp_type: "STATUS_CHANGED_AT",
            from: search.changed.start,
            until: search.changed.end,
            status: search.only_partly_cancelled.then_some(["PARTIAL_CANCELLED"]),
            sort_by: "STATUS_CHANGED_AT",
            sort_order: "ASC",
        },
    };
    body_in_query(Method::Get, "/payments", &body)
}

/// The filter goes in the body, as PortOne's specification has it, so that no URL holds the text.
pub fn find_payments(store_id: &str, search: &TextSearch) -> Request {
    let field = match search.field {
        TextField::PaymentKey => "PAYMENT_ID",
        TextField::OrderName => "ORDER_NAME",
        TextField::CustomerName => "CUSTOMER_NAME",
        TextField::CustomerEmail => "CUSTOMER_EMAIL",
        TextField::CustomerPhoneNumber => "CUSTOMER_PHONE_NUMBER",
    };
    let body = serde_json::json!({
        "page": Page { number: 0, size: search.size },
        "filter": {
            "storeId": store_id,
            "timestampType": "CREATED_AT",
            "from": search.since,
            "sortBy": "REQUESTED_AT",
            "sortOrder": "DESC",
            "textSearch": [{"field": field, "value": search.text}],
        },
    });
    Request {
        method: Method::Get,
        path: "/payments".to_owned(),
        query: String::new(),
        idempotency_key: None,
        body: Some(json(&body)),
    }
}

/// Oldest first, so that a schedule made between two pages shifts neither.
pub fn schedules(store_id: &str, key: &BillingKey, range: Period, page: Page) -> Request {
    let body = SchedulesBody {
        page,
        sort: Sort { by: "CREATED_AT", order: "ASC" },
        filter: ScheduleFilter {
            store_id,
            billing_key: Some(key.expose()),
            from: range.start,
            until: range.end,
            status: None,
        },
    };
    body_in_query(Method::Get, "/payment-schedules", &body)
}

pub fn waiting_schedules(store_id: &str, listing: &ScheduleListing) -> Request {
    let body = SchedulesBody {
        page: Page { number: listing.page, size: listing.size },
        sort: Sort { by: "TIME_TO_PAY", order: "ASC" },
        filter: ScheduleFilter {
            store_id,
            billing_key: None,
            from: listing.time_to_pay.start,
            until: listing.time_to_pay.end,
            status: Some(["SCHEDULED"]),
        },
    };
    body_in_query(Method::Get, "/payment-schedules", &body)
}

fn movement(payment: &PaymentKey, action: &str, key: &str, body: &impl Serialize) -> Request {
    Request {
        method: Method::Post,
        path: format!("/payments/{}/{action}", escape(payment.as_str())),
        query: String::new(),
        idempotency_key: Some(format!("\"{key}\"")),
        body: Some(json(body)),
    }
}

fn lookup(store_id: &str, collection: &str, id: &str) -> Request {
    Request {
        method: Method::Get,
        path: format!("/{collection}/{}", escape(id)),
        query: format!("storeId={}", escape(store_id)),
        idempotency_key: None,
        body: None,
    }
}

/// As PortOne's own SDKs do, since proxies may drop the body of a GET or a DELETE.
fn body_in_query(method: Method, path: &str, body: &impl Serialize) -> Request {
    Request {
        method,
        path: path.to_owned(),
        query: format!("requestBody={}", escape(&json(body))),
        idempotency_key: None,
        body: None,
    }
}

fn json(body: &impl Serialize) -> String {
    serde_json::to_string(body).expect("a struct of texts and numbers is valid JSON")
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct CancelBody<'a> {
    store_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    amount: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    tax_free_amount: Option<i64>,
    current_cancellable_amount: i64,
    reason: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    requester: Option<Requester>,
    #[serde(skip_serializing_if = "Option::is_none")]
    promotion_discount_retain_option: Option<PromotionOption>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refund_account: Option<Account<'a>>,
    #[serde(skip_serializing_if = "Option::is_none")]
    vat_amount: Option<i64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    refund_email: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Account<'a> {
    bank: &'a str,
    number: &'a str,
    holder_name: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    holder_phone_number: Option<&'a str>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ChargeBody<'a> {
    store_id: &'a str,
    billing_key: &'a str,
    order_name: &'a str,
    customer: Customer<'a>,
    amount: Amount,
    currency: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    notice_urls: Option<[&'a str; 1]>,
    #[serde(skip_serializing_if = "Option::is_none")]
    locale: Option<&'a str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    product_type: Option<&'a str>,
}

impl<'a> ChargeBody<'a> {
    fn new(store_id: &'a str, order: &'a ChargeOrder) -> Self {
        let ChargeFields { tax_free, locale, product_type } =
            ChargeFields::new(&order.processors, order.tax_free);
        Self {
            store_id,
            billing_key: order.billing_key.expose(),
            order_name: &order.order_name,
            customer: Customer {
                id: &order.customer.id,
                name: Name { full: &order.customer.name },
                email: &order.customer.email,
                phone_number: &order.customer.phone_number,
            },
            amount: Amount { total: order.price.amount, tax_free },
            currency: order.price.currency.as_str(),
            notice_urls: order.notice_url.as_deref().map(|url| [url]),
            locale,
            product_type,
        }
    }
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Customer<'a> {
    id: &'a str,
    name: Name<'a>,
    email: &'a str,
    phone_number: &'a str,
}

#[derive(Serialize)]
struct Name<'a> {
    full: &'a str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Amount {
    total: i64,
    #[serde(skip_serializing_if = "Option::is_none")]
    tax_free: Option<i64>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct BookBody<'a> {
    payment: ChargeBody<'a>,
    time_to_pay: Timestamp,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct RevokeBody<'a> {
    store_id: &'a str,
    schedule_ids: [&'a str; 1],
}

#[derive(Serialize)]
pub struct Page {
    pub number: u32,
    pub size: u32,
}

#[derive(Serialize)]
struct PaymentsBody<'a> {
    page: Page,
    filter: PaymentFilter<'a>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct PaymentFilter<'a> {
    store_id: &'a str,
    timestamp_type: &'a str,
    from: Timestamp,
    until: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<[&'a str; 1]>,
    sort_by: &'a str,
    sort_order: &'a str,
}

#[derive(Serialize)]
struct SchedulesBody<'a> {
    page: Page,
    sort: Sort,
    filter: ScheduleFilter<'a>,
}

#[derive(Serialize)]
struct Sort {
    by: &'static str,
    order: &'static str,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct ScheduleFilter<'a> {
    store_id: &'a str,
    #[serde(skip_serializing_if = "Option::is_none")]
    billing_key: Option<&'a str>,
    from: Timestamp,
    until: Timestamp,
    #[serde(skip_serializing_if = "Option::is_none")]
    status: Option<[&'static str; 1]>,
}
