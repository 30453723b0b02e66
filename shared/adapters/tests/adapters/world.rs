//! Adapters wired as a function's are, to loopback only.

use std::sync::{
    Arc,
    atomic::{AtomicI64, Ordering},
};

use async_trait::async_trait;
use hanbeon_adapters::{Adapters, SettingError};
use hanbeon_engine::ports::Clock;
use jiff::{SignedDuration, Timestamp};

use crate::stub::listen;

/// Stands for a variable that is not set.
pub const UNSET: &str = "<unset>";
/// For a service that the test never calls.
const NOWHERE: &str = "http://127.0.0.1:0";

const VALID: [(&str, &str); 10] = [
    ("AWS_REGION", "ap-northeast-2"),
    ("AWS_ACCESS_KEY_ID", "dummy"),
    ("AWS_SECRET_ACCESS_KEY", "dummy"),
    ("AWS_ENDPOINT_URL", NOWHERE),
    ("TABLE_NAME", "hanbeon"),
    ("PORTONE_STORE_ID", "store-1"),
    ("PORTONE_API_URL", NOWHERE),
    ("PORTONE_API_SECRET", "api-secret"),
    ("ALERT_FROM", "pay@example.com"),
    ("ALERT_TO", "admin@example.com"),
];

pub fn lookup(changes: &[(&str, &str)]) -> impl Fn(&str) -> Option<String> + Sync {
    move |name| {
        let (_, value) = changes.iter().chain(&VALID).find(|(known, _)| *known == name)?;
        (*value != UNSET).then(|| (*value).to_owned())
    }
}

pub async fn start(changes: &[(&str, &str)]) -> Result<Adapters, SettingError> {
    Adapters::from_lookup(&lookup(changes), Arc::new(TestClock::default())).await
}

/// Moves only when something sleeps on it.
#[derive(Default)]
pub struct TestClock(AtomicI64);

#[async_trait]
impl Clock for TestClock {
    fn now(&self) -> Timestamp {
        Timestamp::from_second(self.0.load(Ordering::Relaxed)).unwrap()
    }

    async fn sleep(&self, duration: SignedDuration) {
        self.0.fetch_add(duration.as_secs(), Ordering::Relaxed);
    }
}

/// Starts an empty DynamoDB and returns its URL.
pub async fn embedded_dynamodb() -> String {
    let (listener, url) = listen().await;
    tokio::spawn(dynoxide::server::serve_on(listener, dynoxide::Database::memory().unwrap()));
    url
}
