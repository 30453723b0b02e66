use std::sync::OnceLock;

use async_trait::async_trait;
use aws_config::{SdkConfig, retry::RetryConfig};
use aws_sdk_sesv2::{
    Client, config,
    types::{Body, Content, Destination, EmailContent, Message},
};
use hanbeon_engine::ports::{DeliveryError, Mail, Mailer};

use crate::aws;

pub struct SesMailer {
    aws: SdkConfig,
    sender: String,
    /// Most processes never send a mail, and should not pay for the client at their start.
    client: OnceLock<Client>,
}

impl SesMailer {
    pub fn new(aws: SdkConfig, sender: String) -> Self {
        Self { aws, sender, client: OnceLock::new() }
    }

    fn client(&self) -> &Client {
        self.client.get_or_init(|| {
            let config = config::Builder::from(&self.aws).retry_config(RetryConfig::disabled());
            Client::from_conf(config.build())
        })
    }
}

#[async_trait]
impl Mailer for SesMailer {
    async fn send(&self, mail: &Mail) -> Result<(), DeliveryError> {
        let message = Message::builder()
            .subject(utf8(&mail.subject))
            .body(Body::builder().text(utf8(&mail.text)).build());
        let request = self
            .client()
            .send_email()
            .from_email_address(&self.sender)
            .destination(Destination::builder().set_to_addresses(Some(mail.to.clone())).build())
            .content(EmailContent::builder().simple(message.build()).build());
        // SES's messages list the recipients, so only the error's name is kept.
        let sent = request.send().await;
        sent.map(drop).map_err(|error| DeliveryError(format!("SES: {}", aws::name_of(&error))))
    }
}

fn utf8(text: &str) -> Content {
    Content::builder().data(text).charset("UTF-8").build().expect("the data is set")
}
