//! Checks a deployment from the outside. It changes nothing, and prints no secret.

mod alerts;
mod concurrency;
mod events;
mod portone;
mod stack;
mod verdict;

use serde::Serialize;
use serde_json::json;

use self::verdict::{Check, Level, Verdict, ok};
use crate::{
    aws::Stack,
    exit::{Exit, Result},
    table::name,
    target::Target,
    terminal::Output,
};

#[derive(Serialize)]
struct Finding {
    check: &'static str,
    level: Level,
    detail: String,
    fix: Option<String>,
}

#[derive(Default)]
struct Findings(Vec<Finding>);

impl Findings {
    fn add(&mut self, check: &'static str, result: Check) {
        let (Ok(Verdict { level, detail, fix }) | Err(Verdict { level, detail, fix })) = result;
        self.0.push(Finding { check, level, detail, fix });
    }

    /// Returns what the check found, for the checks that need it.
    fn add_found<T>(&mut self, check: &'static str, result: Check<T>, detail: &str) -> Option<T> {
        let (found, verdict) = result.map_or_else(|bad| (None, bad), |it| (Some(it), ok(detail)));
        self.add(check, Ok(verdict));
        found
    }

    fn lines(&self) -> Vec<String> {
        let lines = self.0.iter().flat_map(|it| {
            let line = format!("{:4}  {:16}  {}", name(it.level), it.check, it.detail);
            [line].into_iter().chain(it.fix.as_ref().map(|fix| format!("{:24}Fix: {fix}", "")))
        });
        lines.collect()
    }
}

pub async fn run(target: &Target, output: Output) -> Result {
    let (client, mut findings) = (target.client()?, Findings::default());
    let health =
        findings.add_found("operator-api", stack::health(target, &client).await, "answers");
    findings.add("shop-api", stack::shop_api(target, &client).await);
    if let Some(health) = &health {
        let sweeper = stack::sweeper(target, health);
        let is_sweeping = sweeper.level == Level::Ok;
        findings.add("sweeper", Ok(sweeper));
        // The sweeper reconciles, so when it has stopped this would report the same fault again.
        if is_sweeping {
            findings.add("reconciliation", Ok(stack::reconciliation(health)));
        }
        if let Some(webhook) = &health.event_webhook {
            findings.add("events", Ok(events::deliveries(webhook)));
        }
    }
    // The local stack's clock can be moved, and a webhook's timestamp must be close to it.
    let now = health.filter(|_| client.is_local()).map(|health| health.now);
    match target {
        Target::Deployed(stack) => check_account(stack, &mut findings).await,
        Target::Local { url } => {
            if let Some(now) = now {
                let url = format!("{}/webhook", url.trim_end_matches('/'));
                findings.add("signed-webhook", portone::local_webhook(&url, now).await);
                findings.add("unsigned-webhook", portone::unsigned_webhook(&url).await);
            }
        }
    }
    output.show(&json!({ "findings": findings.0 }), || findings.lines());
    Ok(if findings.0.iter().any(|it| it.level == Level::Fail) { Exit::Failed } else { Exit::Done })
}

async fn check_account(stack: &Stack, findings: &mut Findings) {
    let secret = findings.add_found("secret", portone::secret(stack).await, "is well-formed");
    let webhook_url = || stack.output("WebhookUrl");
    if let Some(secret) = secret {
        findings.add("portone", portone::credentials(stack, &secret).await);
        let signed = async { portone::signed_webhook(webhook_url()?, &secret).await };
        findings.add("signed-webhook", signed.await);
        if let Some(url) = stack.parameter("EventWebhookUrl").ok().filter(|url| !url.is_empty()) {
            findings.add("event-endpoint", events::endpoint(url, &secret.event_webhooks).await);
        }
    }
    let unsigned = async { portone::unsigned_webhook(webhook_url()?).await };
    findings.add("unsigned-webhook", unsigned.await);
    findings.add("ses-identity", alerts::sender(stack).await);
    findings.add("ses-account", alerts::sending(stack).await);
    findings.add("alarms", alerts::alarm_subscription(stack).await);
    findings.add("lambda-quota", concurrency::account_quota(stack).await);
    findings.add("webhook-cap", Ok(concurrency::webhook_cap(stack)));
}
