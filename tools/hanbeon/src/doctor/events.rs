//! Whether events reach the shop's URL.

use hanbeon_client::{Endpoint, Method};
use hanbeon_contract::{events::TEST_TYPE, responses::EventWebhookHealth};
use hanbeon_portone::webhook::Signer;
use jiff::Timestamp;
use serde_json::json;

use super::verdict::{Check, Verdict, fail, ok, warn};

pub fn deliveries(health: &EventWebhookHealth) -> Verdict {
    match &health.last_error {
        None => ok("have all gone out"),
        Some(error) => fail(
            format!("are waiting: {error}"),
            "Mend the endpoint or the secret, and run `hanbeon redeliver`. None is lost meanwhile.",
        ),
    }
}

/// Posts a test event with the secrets, as the sweeper would, and one without.
pub async fn endpoint(url: &str, secrets: &[String]) -> Check {
    let signer = Signer::new(secrets.iter().map(String::as_str)).map_err(|why| {
        fail(
            format!("cannot be signed for: eventWebhookSecrets {why}"),
            "Add eventWebhookSecrets to the stack's secret: whsec_$(openssl rand -base64 32).",
        )
    })?;
    let fix = match post(url, Some(&signer)).await? {
        200..300 => None,
        status @ 300..400 => Some((status, "No redirect is followed: deploy with the final URL.")),
        status => Some((
            status,
            "It must know one of eventWebhookSecrets, and answer 2xx to a type that it does not know.",
        )),
    };
    if let Some((status, fix)) = fix {
        return Err(fail(format!("answers {status} to a signed {TEST_TYPE}"), fix));
    }
    Ok(match post(url, None).await? {
        200..300 => warn(
            "accepts an unsigned event",
            "Verify each event's signature, or anyone can announce a payment.",
        ),
        _ => ok("accepts a signed event, and refuses an unsigned one"),
    })
}

async fn post(url: &str, signer: Option<&Signer>) -> Check<u16> {
    let now = Timestamp::now();
    let id = format!("evt_doctor{}", now.as_nanosecond());
    let body =
        json!({ "type": TEST_TYPE, "timestamp": now, "eventId": id, "version": 1, "data": {} });
    let body = body.to_string();
    let mut request = Endpoint::new(url)?.request(Method::POST, &[])?;
    for (name, value) in signer.into_iter().flat_map(|it| it.sign(&id, body.as_bytes(), now)) {
        request = request.header(name, value);
    }
    let request = request.header("content-type", "application/json").body(body);
    Ok(Endpoint::send(request, None).await?.status().as_u16())
}
