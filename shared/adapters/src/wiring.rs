use std::{io, sync::Arc};

use aws_config::SdkConfig;
use aws_smithy_runtime_api::client::http::SharedHttpConnector;
use hanbeon_engine::{
    Config,
    ports::{Clock, EventBus, EventWebhook, Ports, StoreError},
};
use hanbeon_portone::Client;

use crate::{
    DynamoStore, Metrics, SystemClock, SystemEntropy, WebhookSecrets, aws,
    connector::{self, Dialer},
    event_webhook::HttpEventWebhook,
    eventbridge::EventBridge,
    portone::HttpTransport,
    secrets::{SECRET_ARN, Secrets},
    ses::SesMailer,
    settings::{Lookup, SettingError, Settings, Variables, process_env},
    telemetry,
};

/// What every function needs. What only one needs is a method, which that function calls at its
/// start, so that a setting stops just the functions that depend on it.
pub struct Adapters {
    pub ports: Ports,
    pub config: Config,
    pub metrics: Metrics,
    aws: SdkConfig,
    secrets: Arc<Secrets>,
    event_bus: Result<String, SettingError>,
    event_webhook: Option<Arc<dyn EventWebhook>>,
}

/// Where the local stack's stand-ins for AWS listen.
#[derive(Debug, Clone, Copy)]
pub struct LocalEndpoints<'a> {
    pub dynamodb: &'a str,
    /// Takes SES's and EventBridge's calls.
    pub sink: &'a str,
}

#[derive(Debug, thiserror::Error)]
pub enum LocalError {
    #[error(transparent)]
    Setting(#[from] SettingError),
    #[error(transparent)]
    Table(#[from] StoreError),
}

impl Adapters {
    /// A function's start: turns logging on, and reads the environment and the secrets.
    pub async fn from_env() -> Result<Self, SettingError> {
        telemetry::init(&process_env, io::stdout)?;
        let variables = Variables(&process_env);
        let (settings, dialer) = (Settings::read(variables)?, Dialer::new());
        // Their handshakes then overlap the read of the secret, and the first call to the table.
        for url in aws::dynamodb_url(variables).iter().chain([&settings.portone_url]) {
            dialer.open_early(url);
        }
        Self::start(variables, settings, dialer, Arc::new(SystemClock)).await
    }

    /// [`Self::from_env`] without the logging, and with no connection until one is needed. The SDK
    /// still reads its own options from the process.
    pub async fn from_lookup(
        lookup: Lookup<'_>,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, SettingError> {
        let variables = Variables(lookup);
        Self::start(variables, Settings::read(variables)?, Dialer::new(), clock).await
    }

    async fn start(
        variables: Variables<'_>,
        settings: Settings,
        dialer: Dialer,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, SettingError> {
        let connector = connector::with_tls(dialer);
        let aws = aws::lambda_config(variables, connector.clone()).await?;
        let secrets = Secrets::load(variables, &aws, clock.clone()).await?;
        let store = DynamoStore::new(&aws, &settings.table);
        Ok(Self::assemble(settings, store, secrets, aws, connector, clock))
    }

    /// For the local stack: dummy credentials, nothing from AWS's variables or files, and the table
    /// made if it is missing. `PORTONE_API_URL` has no default here.
    pub async fn local(
        lookup: Lookup<'_>,
        endpoints: LocalEndpoints<'_>,
        clock: Arc<dyn Clock>,
    ) -> Result<Self, LocalError> {
        let variables = Variables(lookup);
        if variables.is_set(SECRET_ARN) {
            let problem =
                "cannot be read by the local stack: unset it and give the secrets directly";
            return Err(SettingError::new(SECRET_ARN, problem).into());
        }
        let settings = Settings::read(variables)?;
        variables.required("PORTONE_API_URL", |_| Ok(()))?;
        let secrets = Secrets::direct(variables)?;

        let shop_url = settings.event_webhook_url.as_deref().unwrap_or_default();
        let urls = [&settings.portone_url, endpoints.dynamodb, endpoints.sink, shop_url];
        let tls = urls.iter().any(|url| url.to_ascii_lowercase().starts_with("https:"));
        let connector =
            if tls { connector::with_tls(Dialer::new()) } else { connector::without_tls() };
        let dynamodb = aws::local_config(endpoints.dynamodb, connector.clone());
        let store = DynamoStore::new(&dynamodb, &settings.table);
        store.create_table_if_missing().await?;
        let sink = aws::local_config(endpoints.sink, connector.clone());
        Ok(Self::assemble(settings, store, secrets, sink, connector, clock))
    }

    fn assemble(
        settings: Settings,
        store: DynamoStore,
        secrets: Secrets,
        aws: SdkConfig,
        connector: SharedHttpConnector,
        clock: Arc<dyn Clock>,
    ) -> Self {
        let secrets = Arc::new(secrets);
        let event_webhook = settings.event_webhook_url.map(|url| -> Arc<dyn EventWebhook> {
            Arc::new(HttpEventWebhook {
                connector: connector.clone(),
                url,
                secrets: secrets.clone(),
            })
        });
        let base_url = settings.portone_url;
        let transport = HttpTransport { connector, base_url, secrets: secrets.clone() };
        let gateway = Client::new(transport, &settings.config.policy.store_id)
            .with_definite_refusals(settings.definite_refusals);
        let ports = Ports {
            store: Arc::new(store),
            gateway: Arc::new(gateway),
            mailer: Arc::new(SesMailer::new(aws.clone(), settings.sender)),
            clock,
            entropy: Arc::new(SystemEntropy),
        };
        let metrics = Metrics::new(settings.table);
        Self {
            ports,
            config: settings.config,
            metrics,
            aws,
            secrets,
            event_bus: settings.event_bus,
            event_webhook,
        }
    }

    /// For the sweeper.
    pub fn event_bus(&self) -> Result<Arc<dyn EventBus>, SettingError> {
        Ok(Arc::new(EventBridge::new(&self.aws, self.event_bus.clone()?)))
    }

    /// For the sweeper and the admin. `None` without `EVENT_WEBHOOK_URL`.
    pub fn event_webhook(&self) -> Result<Option<Arc<dyn EventWebhook>>, SettingError> {
        if self.event_webhook.is_some() {
            self.secrets.require_direct_event_secrets()?;
        }
        Ok(self.event_webhook.clone())
    }

    /// For the webhook.
    pub fn webhook_secrets(&self) -> Result<WebhookSecrets, SettingError> {
        WebhookSecrets::new(self.secrets.clone())
    }
}
