//! PortOne's secrets and those that sign events, given directly or kept fresh from Secrets Manager.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aws_config::{SdkConfig, retry::RetryConfig};
use aws_sdk_secretsmanager::{Client, config};
use hanbeon_engine::ports::Clock;
use hanbeon_portone::webhook::{Rejection, SignatureHeaders, Signer, Verifier};
use http::HeaderValue;
use jiff::{SignedDuration, Timestamp};
use secrecy::{ExposeSecret, SecretString};
use serde_json::Value;

use crate::{
    aws,
    settings::{SettingError, Variables, values},
};

pub const SECRET_ARN: &str = "PORTONE_SECRET_ARN";
const API_SECRET: &str = "PORTONE_API_SECRET";
const WEBHOOK_SECRETS: &str = "PORTONE_WEBHOOK_SECRETS";
const EVENT_SECRETS: &str = "EVENT_WEBHOOK_SECRETS";

const REREAD_EVERY: SignedDuration = SignedDuration::from_mins(5);
/// After a failed read or a 401, so that a burst of either is not a burst of reads.
const REREAD_SOONEST: SignedDuration = SignedDuration::from_secs(30);

pub struct Secrets {
    live: Mutex<Live>,
    vault: Option<Vault>,
}

struct Live {
    api: SecretString,
    /// An error stops only the function that asks for these.
    webhooks: Result<Verifier, SettingError>,
    /// An error only makes events wait: the sweeper must go on moving money.
    events: Result<Signer, SettingError>,
}

struct Vault {
    client: Client,
    arn: String,
    clock: Arc<dyn Clock>,
    reads: Mutex<Reads>,
}

struct Reads {
    last: Timestamp,
    next: Timestamp,
}

impl Secrets {
    pub fn direct(variables: Variables<'_>) -> Result<Self, SettingError> {
        if !variables.is_set(API_SECRET) {
            return Err(SettingError::new(API_SECRET, format!("is not set, nor is {SECRET_ARN}")));
        }
        let api = variables.required(API_SECRET, api_secret)?;
        let webhooks = variables.required(WEBHOOK_SECRETS, verifier);
        let events = variables.required(EVENT_SECRETS, signer);
        Ok(Self { live: Mutex::new(Live { api, webhooks, events }), vault: None })
    }

    pub async fn load(
        variables: Variables<'_>,
        aws: &SdkConfig,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, SettingError> {
        if !variables.is_set(SECRET_ARN) {
            return Self::direct(variables);
        }
        let direct = [API_SECRET, WEBHOOK_SECRETS, EVENT_SECRETS];
        if let Some(name) = direct.iter().find(|n| variables.is_set(n)) {
            return Err(SettingError::new(name, format!("cannot be set beside {SECRET_ARN}")));
        }
        // Nothing above retries this read, and a start depends on it.
        let config = config::Builder::from(aws).retry_config(RetryConfig::standard());
        let now = clock.now();
        let vault = Vault {
            client: Client::from_conf(config.build()),
            arn: variables.required(SECRET_ARN, values::token)?,
            reads: Mutex::new(Reads { last: now, next: now + REREAD_EVERY }),
            clock,
        };
        Ok(Self { live: Mutex::new(vault.read().await?), vault: Some(vault) })
    }

    pub async fn authorization(&self) -> HeaderValue {
        self.reread_if_due().await;
        let text = format!("PortOne {}", lock(&self.live).api.expose_secret());
        let mut header = HeaderValue::try_from(text).expect("the secret is printable ASCII");
        header.set_sensitive(true);
        header
    }

    pub async fn event_signer(&self) -> Result<Signer, SettingError> {
        self.reread_if_due().await;
        lock(&self.live).events.clone()
    }

    /// A variable cannot be mended while the process runs, as the stack's secret can.
    pub fn require_direct_event_secrets(&self) -> Result<(), SettingError> {
        match self.vault {
            Some(_) => Ok(()),
            None => lock(&self.live).events.clone().map(drop),
        }
    }

    /// PortOne answered 401, so the secret may have been rotated.
    pub fn note_rejected(&self) {
        if let Some(vault) = &self.vault {
            let mut reads = lock(&vault.reads);
            reads.next = reads.last + REREAD_SOONEST;
        }
    }

    /// Runs within a request, since a frozen function runs no timer.
    async fn reread_if_due(&self) {
        let Some(vault) = self.vault.as_ref().filter(|vault| vault.claim_read()) else { return };
        let fresh = match vault.read().await {
            Ok(fresh) => fresh,
            Err(error) => return tracing::warn!(%error, "kept the secrets that were read before"),
        };
        let mut reads = lock(&vault.reads);
        reads.next = reads.last + REREAD_EVERY;
        let mut live = lock(&self.live);
        live.api = fresh.api;
        replace_unless_worse(&mut live.webhooks, fresh.webhooks);
        replace_unless_worse(&mut live.events, fresh.events);
    }
}

fn replace_unless_worse<T>(live: &mut Result<T, SettingError>, fresh: Result<T, SettingError>) {
    match fresh {
        Err(error) if live.is_ok() => {
            tracing::warn!(%error, "kept the webhook secrets that were read before");
        }
        fresh => *live = fresh,
    }
}

impl Vault {
    /// True for one caller when a read is due. The others go on with what is there.
    fn claim_read(&self) -> bool {
        let (mut reads, now) = (lock(&self.reads), self.clock.now());
        let due = now >= reads.next;
        if due {
            *reads = Reads { last: now, next: now + REREAD_SOONEST };
        }
        due
    }

    async fn read(&self) -> Result<Live, SettingError> {
        let problem = |problem: String| SettingError::new(SECRET_ARN, problem);
        let reply = self.client.get_secret_value().secret_id(&self.arn).send().await;
        let reply =
            reply.map_err(|error| problem(format!("cannot be read: {}", aws::describe(&error))))?;
        let json = reply.secret_string().and_then(|text| serde_json::from_str(text).ok());
        let json: Value = json.ok_or_else(|| problem("must hold a JSON object".to_owned()))?;

        let api = json["apiSecret"].as_str().unwrap_or_default().trim();
        let list = |name: &str| match &json[name] {
            Value::Array(list) => Vec::from_iter(list.iter().filter_map(Value::as_str)).join(","),
            text => text.as_str().unwrap_or_default().to_owned(),
        };
        Ok(Live {
            api: api_secret(api).map_err(|why| problem(format!("is wrong: apiSecret {why}")))?,
            webhooks: verifier(&list("webhookSecrets"))
                .map_err(|why| problem(format!("is wrong: webhookSecrets {why}"))),
            events: signer(&list("eventWebhookSecrets"))
                .map_err(|why| problem(format!("is wrong: eventWebhookSecrets {why}"))),
        })
    }
}

/// The live webhook secrets. It exists only if there was at least one at the start.
#[derive(Clone)]
pub struct WebhookSecrets(Arc<Secrets>);

impl WebhookSecrets {
    pub(crate) fn new(secrets: Arc<Secrets>) -> Result<Self, SettingError> {
        lock(&secrets.live).webhooks.as_ref().map_err(Clone::clone)?;
        Ok(Self(secrets))
    }

    /// Only a webhook that a known secret has signed can cause a read, so a stranger causes no
    /// call to AWS. During a rotation PortOne signs with the old secret too.
    pub async fn verify(
        &self,
        headers: SignatureHeaders<'_>,
        body: &[u8],
        now: Timestamp,
    ) -> Result<(), Rejection> {
        let check = || {
            let live = lock(&self.0.live);
            let verifier = live.webhooks.as_ref().expect("only valid secrets replace valid ones");
            verifier.verify(headers, body, now)
        };
        check()?;
        self.0.reread_if_due().await;
        // The secret that signed it may just have been withdrawn.
        check()
    }
}

fn api_secret(text: &str) -> Result<SecretString, String> {
    values::token(text).map(SecretString::from)
}

fn verifier(list: &str) -> Result<Verifier, String> {
    Verifier::new(values::list(list)).map_err(|error| error.to_string())
}

fn signer(list: &str) -> Result<Signer, String> {
    Signer::new(values::list(list)).map_err(|error| error.to_string())
}

/// Each update is one assignment, so a panic elsewhere leaves nothing half done.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
