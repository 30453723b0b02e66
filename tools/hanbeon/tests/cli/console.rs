//! `hanbeon console --stack`, against the stand-ins that check its signatures.

use hanbeon_client::{Endpoint, Method};
use serde_json::json;
use tokio::process::Child;

use crate::{aws::*, stack::*};

const REFUND: &str = "/console/payments/p1/refund/000102030405060708090a0b0c0d0e0f/preview";

struct Console {
    _process: Child,
    origin: String,
    /// The path and query that it printed.
    link: String,
}

struct Page {
    status: u16,
    location: String,
    cookie: String,
    text: String,
}

impl Console {
    async fn start(aws: &Aws) -> Self {
        let (process, url) = listening(&mut aws.command("console --port 0")).await;
        let (origin, link) = url.split_at(url.find("/console").unwrap());
        aws.take_calls();
        Self { _process: process, origin: origin.to_owned(), link: link.to_owned() }
    }

    /// With a form, it is a POST from the console's own page.
    async fn ask(&self, path: &str, cookie: &str, form: Option<&'static str>) -> Page {
        let method = if form.is_some() { Method::POST } else { Method::GET };
        let request = (Endpoint::new(&self.origin).unwrap().request_encoded(method, path))
            .header("cookie", cookie)
            .header("origin", &self.origin)
            .header("content-type", "application/x-www-form-urlencoded")
            .body(form.unwrap_or_default());
        let reply = Endpoint::send(request, None).await.unwrap();
        let header =
            |name| reply.headers().get(name).map_or("", |it| it.to_str().unwrap()).to_owned();
        let (location, cookie) = (header("location"), header("set-cookie"));
        Page {
            status: reply.status().as_u16(),
            location,
            cookie,
            text: reply.text().await.unwrap(),
        }
    }

    async fn open_link(&self) -> String {
        let opened = self.ask(&self.link, "", None).await;
        assert_eq!(opened.location, "/console");
        assert!(opened.cookie.contains("HttpOnly"));
        opened.cookie.split(';').next().unwrap().to_owned()
    }
}

#[tokio::test]
async fn without_its_token_the_console_serves_nothing_and_calls_nothing() {
    let aws = Aws::start().await;
    let (console, other) = (Console::start(&aws).await, Console::start(&aws).await);
    let name = console.open_link().await.split('=').next().unwrap().to_owned();
    let others_secret = other.link.rsplit('=').next().unwrap();
    let paths = ["/console", "/console/style.css", "/console/none", "/console?token=", &other.link];
    for cookie in [String::new(), format!("{name}="), format!("{name}={others_secret}")] {
        for path in paths {
            let page = console.ask(path, &cookie, None).await;
            assert_eq!((page.status, &*page.cookie), (403, ""), "{path}");
            assert!(page.text.starts_with("Open the link"));
        }
        let refund = Some("scope=all&reason=x&expectedAmount=100");
        assert_eq!(console.ask(REFUND, &cookie, refund).await.status, 403);
    }
    assert_eq!(aws.take_calls(), []);
}

#[tokio::test]
async fn with_its_token_the_console_signs_each_call() {
    let aws = Aws::start().await;
    let console = Console::start(&aws).await;
    let cookie = console.open_link().await;
    let page = console.ask("/console/payments", &cookie, None).await;
    assert!(page.text.contains("No payments yet") && page.text.contains("prod (ap-northeast-2)"));
    assert_eq!(console.ask("/console/local/clock", &cookie, Some("minutes=60")).await.status, 404);
    console.ask(REFUND, &cookie, Some("scope=all&reason=x&expectedAmount=100")).await;

    let calls = aws.take_calls();
    assert!(calls.iter().all(|(_, signer)| signer == "FROMENV/ap-northeast-2/execute-api"));
    assert_eq!(calls.last().unwrap().0, "/shop/v1/payments/p1/cancels");
}

#[tokio::test]
async fn an_identity_that_may_not_do_something_is_told_so() {
    let aws = Aws::start().await;
    let console = Console::start(&aws).await;
    let cookie = console.open_link().await;
    aws.answer("/operator/v1/merchants/a/cancel-limit", 403, json!({"message": "Forbidden"}));
    let form = "back=/console/payments&merchantId=a&dailyLimit=1000&currency=KRW&note=x";
    let refused = console.ask("/console/limits", &cookie, Some(form)).await;
    let text = console.ask(&refused.location, &cookie, None).await.text;
    assert!(text.contains("may not do this") && text.contains("are for operators"));
    assert!(!text.contains("Forbidden"));
}
