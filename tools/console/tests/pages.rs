//! The console's guards and escaping, in front of a canned API on loopback.

use std::sync::{Arc, Mutex};

use axum::{
    Json, Router,
    body::{Body, to_bytes},
    http::{HeaderMap, Request, StatusCode, request::Builder},
    routing::{get, post},
};
use hanbeon_client::Client;
use hanbeon_console::Options;
use serde_json::{Value, json};
use tower::ServiceExt;

const HOST: &str = "127.0.0.1:8787";
const MARKUP: &str = r#""><b>주문</b>/?#&"#;
const MARKUP_AS_TEXT: &str = "&#34;&#62;&#60;b&#62;주문&#60;/b&#62;/?#&#38;";
const MARKUP_IN_URL: &str = "%22%3E%3Cb%3E%EC%A3%BC%EB%AC%B8%3C%2Fb%3E%2F%3F%23%26";
const AT: &str = "2027-03-01T15:30:00Z";

fn payment() -> Value {
    let history =
        json!([{"at": AT, "event": "SENT", "detail": MARKUP, "caller": MARKUP, "count": 60}]);
    let cancel = json!({
        "cancelRequestId": "c1", "paymentKey": MARKUP, "requestHash": "",
        "status": "PENDING", "pendingReason": "NEEDS_REVIEW", "merchantId": "default",
        "currency": "USD", "amount": 100, "taxFreeAmount": 0, "deductionAmount": 0,
        "items": [], "reason": MARKUP, "attempts": 1, "reviewCancellationId": MARKUP,
        "reviewCandidates": [{"cancellationId": MARKUP, "amount": 100, "at": AT},
                             {"cancellationId": "second", "amount": 100, "at": AT}],
        "refundAccountHint": {"bank": "SHINHAN", "lastDigits": "3444"},
        "acceptedAt": AT, "version": 1, "history": history,
        "lastError": {"code": MARKUP, "message": MARKUP, "pgCode": "8178"},
    });
    json!({
        "paymentKey": MARKUP, "status": "PAID", "merchantId": "default", "currency": "USD",
        "totalAmount": 123_456, "taxFreeAmount": 0, "cancelledAmount": 0, "reservedAmount": 100,
        "discountAmount": 456, "paidAmount": 123_000, "behind": true,
        "cancellableAmount": 123_356, "paidAt": AT, "version": 1, "history": history,
        "items": [{"paymentItemId": 1, "name": MARKUP, "amount": 123_456, "taxFreeAmount": 0,
                   "quantity": 1, "cancelledQuantity": 0, "reservedQuantity": 0}],
        "cancels": [cancel],
        "externalCancellations": [{"cancellationId": MARKUP, "status": "SUCCEEDED", "amount": 1,
                                   "taxFreeAmount": 0, "reason": MARKUP, "at": AT}],
        "disputes": [{"reason": MARKUP, "createdAt": AT, "resolved": false}],
    })
}

fn incident() -> Value {
    json!({
        "incidentId": "inc_1", "kind": "DISPUTE", "severity": "WARNING", "status": "OPEN",
        "subject": MARKUP, "subjectKind": "PAYMENT", "detail": MARKUP, "nextStep": "Answer it.",
        "openedAt": AT, "version": 1, "history": [], "count": 200,
    })
}

fn hit() -> Value {
    let summary = json!({
        "status": "PAID", "name": MARKUP, "amount": 100, "cancelledAmount": 0, "currency": "USD",
        "customerId": MARKUP, "recorded": true,
    });
    json!({"kind": "PAYMENT", "id": MARKUP, "matchedOn": "CUSTOMER_NAME", "summary": summary})
}

struct Fixture {
    console: Router,
    /// The bodies of the resolutions that reached the API, which refuses them all.
    resolutions: Arc<Mutex<Vec<Value>>>,
}

struct Reply {
    status: StatusCode,
    headers: HeaderMap,
    text: String,
}

impl Fixture {
    async fn start() -> Self {
        let resolutions = Arc::new(Mutex::new(Vec::new()));
        let seen = resolutions.clone();
        let refuse = move |Json(body): Json<Value>| async move {
            seen.lock().unwrap().push(body);
            let problem = json!({
                "type": "about:blank", "title": "Conflict", "status": 409,
                "code": "WRONG_STATUS", "detail": "raw text",
            });
            (StatusCode::CONFLICT, Json(problem))
        };
        let page = |row| get(Json(json!({"items": [row], "nextCursor": MARKUP})));
        let api = Router::new()
            .route("/v1/health", get(Json(json!({"now": AT, "timeZone": "Asia/Seoul"}))))
            .route("/v1/payments", page(payment()))
            .route("/v1/payments/-", get(Json(payment())))
            .route(
                "/v1/search",
                post(Json(json!({"items": [hit()], "partial": false, "truncated": false}))),
            )
            .route("/v1/incidents", page(incident()))
            .route("/v1/incidents/inc_1/resolve", post(refuse));
        let listener = tokio::net::TcpListener::bind("127.0.0.1:0").await.unwrap();
        let client = Client::local(&format!("http://{}", listener.local_addr().unwrap())).unwrap();
        tokio::spawn(axum::serve(listener, api).into_future());
        let options = Options { actor: "operator 1".to_owned(), stack: "canned".to_owned() };
        Self { console: hanbeon_console::router(client, options), resolutions }
    }

    async fn send(&self, request: Builder, body: &str) -> Reply {
        let request = request.body(Body::from(body.to_owned())).unwrap();
        let (parts, body) = self.console.clone().oneshot(request).await.unwrap().into_parts();
        let text = String::from_utf8(to_bytes(body, usize::MAX).await.unwrap().into()).unwrap();
        Reply { status: parts.status, headers: parts.headers, text }
    }

    async fn get(&self, path: &str) -> Reply {
        self.send(Request::get(path).header("host", HOST), "").await
    }

    async fn resolve(&self, headers: &[(&str, &str)], body: &str) -> Reply {
        let request = Request::post("/console/incidents/inc_1/resolve")
            .header("host", HOST)
            .header("content-type", "application/x-www-form-urlencoded");
        self.send(headers.iter().fold(request, |it, (name, value)| it.header(*name, *value)), body)
            .await
    }
}

impl Reply {
    fn header(&self, name: &str) -> &str {
        self.headers[name].to_str().unwrap()
    }
}

const OWN_PAGE: &[(&str, &str)] =
    &[("origin", "http://127.0.0.1:8787"), ("sec-fetch-site", "same-origin")];

#[tokio::test]
async fn only_loopback_names_are_served() {
    let fixture = Fixture::start().await;
    for path in ["/console", "/console/", "/console/style.css"] {
        let under = |host| fixture.send(Request::get(path).header("host", host), "");
        for host in [HOST, "127.0.0.1", "LocalHost:80", "[::1]", "[::1]:8787"] {
            assert_eq!(under(host).await.status, 200, "{host}{path}");
        }
        for host in ["example.com", "localhost.example.com:80", "localhost:80@example.com", ""] {
            assert_eq!(under(host).await.status, 403, "{host}{path}");
        }
        assert_eq!(fixture.send(Request::get(path), "").await.status, 403);
    }
}

#[tokio::test]
async fn only_its_own_pages_may_post() {
    let fixture = Fixture::start().await;
    let foreign: [&[_]; 6] = [
        &[],
        &[("origin", "null")],
        &[("origin", "http://example.com")],
        &[("origin", "http://127.0.0.1:3000")],
        &[("sec-fetch-site", "same-site")],
        &[OWN_PAGE[0], ("sec-fetch-site", "cross-site")],
    ];
    for headers in foreign {
        assert_eq!(fixture.resolve(headers, "note=done").await.status, 403, "{headers:?}");
    }
    assert!(fixture.resolutions.lock().unwrap().is_empty());

    assert_eq!(fixture.resolve(OWN_PAGE, "note=done").await.status, 303);
    let sent = fixture.resolutions.lock().unwrap();
    assert_eq!(*sent, [json!({"actor": "operator 1", "note": "done"})]);
}

#[tokio::test]
async fn no_page_may_be_framed_or_run_a_script() {
    let fixture = Fixture::start().await;
    for path in ["/console", "/console/no/such/page"] {
        let reply = fixture.get(path).await;
        let policy = reply.header("content-security-policy");
        assert!(policy.starts_with("default-src 'none';") && !policy.contains("script"));
        assert!(policy.contains("frame-ancestors 'none'"));
    }
}

#[tokio::test]
async fn users_text_stays_text_in_pages_and_links() {
    let fixture = Fixture::start().await;
    let page = format!("/console/payments/{MARKUP_IN_URL}");
    let search = format!("/console/search?q={MARKUP_IN_URL}");
    for path in ["/console", "/console/payments", "/console/incidents", &search] {
        let text = fixture.get(path).await.text;
        assert!(text.contains(MARKUP_AS_TEXT) && !text.contains("<b>"), "{path}");
        assert!(text.contains(&format!("href=\"{page}\"")), "{path}");
    }
    let list = fixture.get("/console/payments?status=paid").await.text;
    assert!(list.contains(&format!("?status=PAID&#38;cursor={MARKUP_IN_URL}\"")));
    let text = fixture.get(&page).await.text;
    assert!(text.contains(MARKUP_AS_TEXT) && !text.contains("<b>"));
}

#[tokio::test]
async fn times_are_in_the_billing_zone_and_money_in_its_currency() {
    let text = Fixture::start().await.get("/console/payments").await.text;
    assert!(text.contains(">2 Mar 00:30</time>"));
    assert!(text.contains(r#"1,234.56 <span class="unit">USD"#));
}

#[tokio::test]
async fn a_refused_form_says_why_once_and_keeps_what_was_typed() {
    let fixture = Fixture::start().await;
    let body = format!("back=/console/incidents?status%3DOPEN&form=inc_1&note={MARKUP_IN_URL}");
    let reply = fixture.resolve(OWN_PAGE, &body).await;
    assert_eq!(reply.header("location"), "/console/incidents?status=OPEN&notice=1");

    let text = fixture.get(reply.header("location")).await.text;
    assert!(text.contains("does not allow this") && !text.contains("raw text"));
    assert!(text.contains(&format!(r#"name="note" value="{MARKUP_AS_TEXT}""#)));
    assert!(!fixture.get(reply.header("location")).await.text.contains("does not allow this"));
}

#[tokio::test]
async fn a_form_never_redirects_away_from_the_console() {
    let fixture = Fixture::start().await;
    for back in ["//example.com", "http://example.com/console", "/console%0D%0Aa:b"] {
        let reply = fixture.resolve(OWN_PAGE, &format!("note=done&back={back}")).await;
        assert!(reply.header("location").starts_with("/console?notice="), "{back}");
    }
}

#[tokio::test]
async fn a_payment_shows_what_a_review_needs_and_proposes_none_of_several_candidates() {
    let text = Fixture::start().await.get(&format!("/console/payments/{MARKUP_IN_URL}")).await.text;
    let facts = [
        "<code>second</code>",
        "Shinhan Bank …3444",
        "(8178)",
        "1,230.00",
        "do not count yet",
        "Sent × 60",
        "200 affected",
    ];
    for fact in facts {
        assert!(text.contains(fact), "{fact}");
    }
    assert!(!text.contains("checked>"));
}

#[tokio::test]
async fn the_browsers_language_is_spoken_unless_another_was_chosen() {
    let fixture = Fixture::start().await;
    let korean = || {
        Request::get("/console/payments")
            .header("host", HOST)
            .header("accept-language", "ko-KR,ko;q=0.9")
    };
    let text = fixture.send(korean(), "").await.text;
    assert!(text.contains(">3월 2일 00:30</time>") && text.contains("결제 완료"));
    let chosen = korean().header("cookie", "other=1; hanbeon-language=en");
    assert!(fixture.send(chosen, "").await.text.contains(r#"<html lang="en">"#));
}
