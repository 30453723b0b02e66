//! What the AWS clients have in common.

use std::{error::Error, time::Duration};

use aws_config::{
    BehaviorVersion, Region, SdkConfig, identity::IdentityCache,
    stalled_stream_protection::StalledStreamProtectionConfig, timeout::TimeoutConfig,
};
use aws_sdk_dynamodb::config::{Credentials, SharedCredentialsProvider};
use aws_smithy_runtime_api::client::{
    http::{SharedHttpClient, SharedHttpConnector, http_client_fn},
    orchestrator::HttpResponse,
    result::SdkError,
};
use aws_smithy_types::error::metadata::ProvideErrorMetadata;

use crate::{
    connector::causes,
    settings::{SettingError, Variables, process_env},
};

const ENDPOINT_URL: &str = "AWS_ENDPOINT_URL";
/// The SDK sets none, and API Gateway waits 30 s for all of a request's calls together.
const CALL_TIMEOUT: Duration = Duration::from_secs(3);
/// An emulator shares a processor with its caller, so on a busy machine calls made at once would
/// all time out together, and so would their retries.
const LOCAL_CALL_TIMEOUT: Duration = Duration::from_secs(20);

/// Takes the region and the credentials from the variables that Lambda sets, and never from the
/// SDK's chain, which ends in a call to the instance metadata address.
pub async fn lambda_config(
    variables: Variables<'_>,
    connector: SharedHttpConnector,
) -> Result<SdkConfig, SettingError> {
    let text = |name| variables.required(name, |text| Ok(text.to_owned()));
    let region = Region::new(text("AWS_REGION")?);
    let credentials = Credentials::new(
        text("AWS_ACCESS_KEY_ID")?,
        text("AWS_SECRET_ACCESS_KEY")?,
        text("AWS_SESSION_TOKEN").ok(),
        None,
        "Lambda",
    );
    let mut loader = aws_config::defaults(BehaviorVersion::latest())
        .region(region)
        .credentials_provider(credentials)
        .identity_cache(IdentityCache::no_cache())
        .http_client(http_client(connector))
        .timeout_config(timeouts(CALL_TIMEOUT))
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled());
    // The SDK reads this variable from the process itself. A test gives its own through the lookup,
    // and the SDK must be told of that one, or the test's calls would go to AWS.
    if let Some(url) = variables.0(ENDPOINT_URL)
        && process_env(ENDPOINT_URL).as_ref() != Some(&url)
    {
        loader = loader.endpoint_url(url);
    }
    Ok(loader.load().await)
}

/// Where the SDK will most likely find DynamoDB. A wrong guess wastes one handshake.
pub fn dynamodb_url(variables: Variables<'_>) -> Option<String> {
    let given = variables.0("AWS_ENDPOINT_URL_DYNAMODB").or_else(|| variables.0(ENDPOINT_URL));
    given.or_else(|| Some(format!("https://dynamodb.{}.amazonaws.com", variables.0("AWS_REGION")?)))
}

/// Reads no variable and no file, so a developer's real account is out of its reach.
pub fn local_config(endpoint_url: &str, connector: SharedHttpConnector) -> SdkConfig {
    let credentials = Credentials::new("local", "local", None, None, "the local stack");
    SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::from_static("ap-northeast-2"))
        .endpoint_url(endpoint_url)
        .credentials_provider(SharedCredentialsProvider::new(credentials))
        .identity_cache(IdentityCache::no_cache())
        .http_client(http_client(connector))
        .timeout_config(timeouts(LOCAL_CALL_TIMEOUT))
        .stalled_stream_protection(StalledStreamProtectionConfig::disabled())
        .build()
}

fn http_client(connector: SharedHttpConnector) -> SharedHttpClient {
    http_client_fn(move |_, _| connector.clone())
}

fn timeouts(call: Duration) -> TimeoutConfig {
    TimeoutConfig::builder().operation_attempt_timeout(call).operation_timeout(call).build()
}

/// The error's code, or else what went wrong on the way.
pub fn name_of<E>(error: &SdkError<E, HttpResponse>) -> String
where
    E: ProvideErrorMetadata + Error + 'static,
{
    match (error.code(), error.raw_response()) {
        (Some(code), _) => code.to_owned(),
        (None, Some(reply)) => format!("an unreadable reply with HTTP {}", reply.status()),
        (None, None) => causes(error),
    }
}

/// [`name_of`] and the service's message, for a service whose messages name no person.
pub fn describe<E>(error: &SdkError<E, HttpResponse>) -> String
where
    E: ProvideErrorMetadata + Error + 'static,
{
    match error.message() {
        Some(message) => format!("{}: {message}", name_of(error)),
        None => name_of(error),
    }
}
