//! The row of an event or a mail that has still to go out.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{
    Damage, Format, Row, add_field,
    keys::{Lane, Partition},
    require,
    values::Time,
};
use crate::ports::{Event, Key, Mail};

#[derive(Debug, Clone)]
pub(crate) struct Message {
    pub payload: Payload,
    pub created_at: Timestamp,
    pub last_error: Option<String>,
    pub reported: Reported,
}

#[derive(Debug, Clone)]
pub(crate) enum Payload {
    Event(Event),
    Mail(Mail),
    /// An event on its way to the shop's URL.
    Webhook(Event),
}

impl Message {
    pub(crate) fn key(&self, id: &str) -> Key {
        match self.payload {
            Payload::Event(_) | Payload::Mail(_) => Partition::Message(id.to_owned()).head(),
            Payload::Webhook(_) => Partition::Webhook(id.to_owned()).head(),
        }
    }

    pub(crate) fn lane(&self) -> Lane {
        match self.payload {
            Payload::Event(_) | Payload::Mail(_) => Lane::Outbox,
            Payload::Webhook(_) => Lane::Webhooks,
        }
    }
}

/// Which incident counts the message, and must hear of its delivery.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub(crate) enum Reported {
    No,
    /// The one that all late messages of its kind share.
    WithOthers,
    /// One of its own, as in schema 1.
    Alone,
}

stored_struct!(MessageRow for Message {
    "payload" => payload: PayloadJson,
    "createdAt" => created_at: Time,
    "lastError" => last_error: Option<String>,
    "reported" => reported: ReportedJson,
});

impl Row for MessageRow {
    /// As schema 2, but it may be a webhook, and its body may be compressed.
    const SCHEMA: u32 = 3;

    fn upgrade(schema: u32, body: &mut Value) {
        if schema == 1 {
            let reported = if body["isReported"] == true { "ALONE" } else { "NO" };
            add_field(body, "reported", reported);
        }
    }

    fn validate(message: &Message) -> Result<(), Damage> {
        let has_failed = message.last_error.is_some();
        require(message.reported == Reported::No || has_failed, "is reported, but never failed")
    }
}

stored_enum!(ReportedJson for Reported {
    "NO" => No,
    "WITH_OTHERS" => WithOthers,
    "ALONE" => Alone,
});

#[derive(Serialize, Deserialize)]
enum PayloadJson {
    #[serde(rename = "event")]
    Event(EventJson),
    #[serde(rename = "mail")]
    Mail(MailJson),
    #[serde(rename = "webhook")]
    Webhook(EventJson),
}

impl Format for PayloadJson {
    type Value = Payload;

    fn from_value(payload: &Payload) -> Self {
        match payload {
            Payload::Event(event) => Self::Event(Format::from_value(event)),
            Payload::Mail(mail) => Self::Mail(Format::from_value(mail)),
            Payload::Webhook(event) => Self::Webhook(Format::from_value(event)),
        }
    }

    fn into_value(self) -> Payload {
        match self {
            Self::Event(event) => Payload::Event(event.into_value()),
            Self::Mail(mail) => Payload::Mail(mail.into_value()),
            Self::Webhook(event) => Payload::Webhook(event.into_value()),
        }
    }
}

stored_struct!(EventJson for Event {
    "detailType" => detail_type: String,
    "detail" => detail: String,
});

stored_struct!(MailJson for Mail {
    "to" => to: Vec<String>,
    "subject" => subject: String,
    "text" => text: String,
});
