use async_trait::async_trait;
use aws_config::{SdkConfig, retry::RetryConfig};
use aws_sdk_eventbridge::{Client, config, types::PutEventsRequestEntry};
use hanbeon_engine::ports::{DeliveryError, Event, EventBus};

use crate::aws;

const SOURCE: &str = "hanbeon";

pub struct EventBridge {
    client: Client,
    bus: String,
}

impl EventBridge {
    pub fn new(aws: &SdkConfig, bus: String) -> Self {
        let config = config::Builder::from(aws).retry_config(RetryConfig::disabled());
        Self { client: Client::from_conf(config.build()), bus }
    }
}

#[async_trait]
impl EventBus for EventBridge {
    async fn publish(&self, event: &Event) -> Result<(), DeliveryError> {
        let failed = |cause: &str| DeliveryError(format!("EventBridge: {cause}"));
        let entry = PutEventsRequestEntry::builder()
            .event_bus_name(&self.bus)
            .source(SOURCE)
            .detail_type(&event.detail_type)
            .detail(&event.detail);
        let sent = self.client.put_events().entries(entry.build()).send().await;
        let reply = sent.map_err(|error| failed(&aws::describe(&error)))?;
        // A 200 says only that the call was read. An entry that was taken has an id.
        match reply.entries().first().map(|entry| (entry.error_code(), entry.event_id())) {
            Some((None, Some(_))) if reply.failed_entry_count() == 0 => Ok(()),
            Some((Some(code), _)) => Err(failed(code)),
            _ => Err(failed("the reply does not confirm the event")),
        }
    }
}
