//! The stack that the demo plays on, and the comparison that every scene ends with.

use std::io::Write;

use anyhow::{Context, Result, ensure};
use axum::Router;
use hanbeon_domain::money::{Currency, Money};
use jiff::SignedDuration;
use portone_sim::{Checkout, Simulator};
use reqwest::{Method, RequestBuilder};
use serde_json::{Value, json};

use crate::{Options, Stack, http_client};

pub(super) struct Stage {
    pub stack: Stack,
    pub portone: Simulator,
    client: reqwest::Client,
}

pub(super) struct Reply {
    pub status: u16,
    pub body: Value,
}

impl Reply {
    pub(super) async fn to(request: RequestBuilder) -> Result<Self> {
        let response = request.send().await?;
        let status = response.status().as_u16();
        Ok(Self { status, body: response.json().await.unwrap_or_default() })
    }

    /// Prints the outcome, which must be `expected`, such as `202 PENDING OUTCOME_UNKNOWN`.
    pub(super) fn shows(self, step: &str, expected: &str) -> Result<Self> {
        let names = ["status", "pendingReason", "code"].map(|field| self.body[field].as_str());
        let words: Vec<_> = names.into_iter().flatten().collect();
        let outcome = format!("{} {}", self.status, words.join(" "));
        say(step, outcome.trim_end());
        ensure!(outcome.trim_end() == expected, "expected {expected}, got {}", self.body);
        Ok(self)
    }

    pub(super) fn text(&self, field: &str) -> Result<&str> {
        self.body[field].as_str().with_context(|| format!("no {field} in {}", self.body))
    }
}

/// A reader such as `head` may leave early; the exit code must still give the verdict.
pub(super) fn print(line: &str) {
    writeln!(std::io::stdout(), "{line}").ok();
}

pub(super) fn say(step: &str, outcome: &str) {
    print(&format!("  {step:<58} {outcome}"));
}

pub(super) fn won(amount: i64) -> Money {
    Money { amount, currency: Currency::krw() }
}

impl Stage {
    pub(super) async fn new() -> Result<Self> {
        // The last day of January in a leap year, for the calendar's sake.
        let now = Some("2028-01-31T10:00:00+09:00".parse()?);
        let stack = Stack::start(Options { now, ..Options::manual() }, |_| Router::new()).await?;
        let portone = stack.simulator.clone().context("the simulator is off")?;
        Ok(Self { stack, portone, client: http_client() })
    }

    pub(super) fn scene(&self, title: &str) {
        print(&format!("\n{title}"));
    }

    pub(super) fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.client.request(method, format!("{}{path}", self.stack.url))
    }

    pub(super) async fn get(&self, path: &str) -> Result<Reply> {
        Reply::to(self.request(Method::GET, path)).await
    }

    pub(super) async fn send(&self, method: Method, path: &str, body: Value) -> Result<Reply> {
        Reply::to(self.request(method, path).json(&body)).await
    }

    /// Registers an order of 3,000 + 2,000 + 5,000 KRW as items 1, 2 and 3.
    pub(super) async fn order(&self, key: &str) -> Result<()> {
        let items = [(1, 3_000), (2, 2_000), (3, 5_000)]
            .map(|(id, amount)| json!({ "paymentItemId": id, "amount": amount }));
        let reply = self
            .send(Method::PUT, &format!("/v1/payments/{key}"), json!({ "items": items }))
            .await?;
        ensure!(reply.status == 201, "{key} was not registered: {}", reply.body);
        Ok(())
    }

    pub(super) async fn paid_order(&self, key: &str) -> Result<()> {
        self.portone.with(|portone| portone.pay(Checkout::new(key, 10_000)).map(drop))?;
        self.order(key).await
    }

    /// Moves the clock, and runs the sweep that the schedule would.
    pub(super) async fn wait(&self, time: SignedDuration) -> Result<()> {
        self.send(Method::POST, "/dev/clock", json!({ "advanceSeconds": time.as_secs() })).await?;
        let sweep = self.send(Method::POST, "/dev/sweep", json!({})).await?;
        ensure!(sweep.body["errors"] == 0, "a sweep failed: {}", sweep.body);
        Ok(())
    }

    /// Prints both sides' refunded amount, which must be `expected` on each.
    pub(super) async fn compare(&self, key: &str, expected: i64) -> Result<()> {
        let (ours, theirs) = self.refunded(key).await?;
        say("refunded", &format!("Hanbeon {} | PortOne {}", won(ours), won(theirs)));
        ensure!(ours == theirs && ours == expected, "{key} should have {} refunded", won(expected));
        Ok(())
    }

    /// Checks every payment that PortOne has taken, and returns their number.
    pub(super) async fn compare_all(&self) -> Result<usize> {
        let paid: Vec<_> = self.portone.read(|portone| {
            portone.payments().filter(|it| it.was_paid()).map(|it| it.id.clone()).collect()
        });
        for key in &paid {
            let (ours, theirs) = self.refunded(key).await?;
            ensure!(ours == theirs, "{key}: Hanbeon has {ours} refunded, and PortOne {theirs}");
        }
        Ok(paid.len())
    }

    async fn refunded(&self, key: &str) -> Result<(i64, i64)> {
        let ledger = self.get(&format!("/v1/payments/{key}")).await?.body;
        ensure!(ledger["paidAt"].is_string(), "{key} is not paid in the ledger: {ledger}");
        let ours = ledger["cancelledAmount"].as_i64().context("no cancelledAmount")?;
        Ok((ours, self.portone.read(|portone| portone.refunded(key))))
    }
}
