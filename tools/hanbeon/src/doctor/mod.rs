//! Checks a deployment from the outside. It changes nothing, and prints no secret.

mod alerts;
mod portone;
mod stack;

use aws_sdk_sesv2::error::ProvideErrorMetadata;
use serde::Serialize;
use serde_json::json;

use crate::{
    aws::Stack,
    exit::{Exit, Failure, Result},
    table::name,
    target::Target,
    terminal::Output,
};

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "UPPERCASE")]
enum Level {
    Ok,
    /// It works, but not as production should.
    Warn,
    Fail,
}

struct Verdict {
    level: Level,
    detail: String,
    fix: Option<String>,
}

/// A check's error is a verdict too, so that `?` can end it early.
type Check<T = Verdict> = std::result::Result<T, Verdict>;

fn ok(detail: impl ToString) -> Verdict {
    Verdict { level: Level::Ok, detail: detail.to_string(), fix: None }
}

fn warn(detail: impl ToString, fix: impl ToString) -> Verdict {
    Verdict { level: Level::Warn, ..fail(detail, fix) }
}

fn fail(detail: impl ToString, fix: impl ToString) -> Verdict {
    Verdict { level: Level::Fail, detail: detail.to_string(), fix: Some(fix.to_string()) }
}

/// The operators' policy allows none of the calls that can end here.
fn unchecked(action: &str, why: impl std::fmt::Display) -> Verdict {
    fail(format!("not checked: {why}"), format!("Run doctor as someone who is allowed {action}."))
}

fn sdk_error(error: impl std::error::Error + ProvideErrorMetadata) -> String {
    match (error.code(), error.message()) {
        (Some(code), message) => format!("{} ({code})", message.unwrap_or("refused")),
        (None, _) => error.to_string(),
    }
}

impl From<Failure> for Verdict {
    fn from(failure: Failure) -> Self {
        let advice = Some(failure.advice.join(" ")).filter(|advice| !advice.is_empty());
        fail(failure.message, advice.as_deref().unwrap_or("Check the network, and run it again."))
    }
}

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
        // Without the sweeper it must be behind, and saying so would name one fault twice.
        if is_sweeping {
            findings.add("reconciliation", Ok(stack::reconciliation(health)));
        }
    }
    // The local stack's clock may be anywhere, and a webhook must be signed by it.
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
    }
    let unsigned = async { portone::unsigned_webhook(webhook_url()?).await };
    findings.add("unsigned-webhook", unsigned.await);
    findings.add("ses-identity", alerts::sender(stack).await);
    findings.add("ses-account", alerts::sending(stack).await);
    findings.add("alarms", alerts::alarm_subscription(stack).await);
}
