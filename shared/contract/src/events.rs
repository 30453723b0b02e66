//! The events: their types, the record that each carries, and their body as a webhook.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;
use utoipa::{
    PartialSchema, ToSchema,
    openapi::{
        Content, HttpMethod, KnownFormat, ObjectBuilder, OneOfBuilder, OpenApi, PathItem,
        PathsBuilder, Ref, RefOr, Required, Response, Schema, SchemaFormat, Type,
        path::OperationBuilder, request_body::RequestBodyBuilder,
    },
};

use crate::responses::{
    CancelView, ExternalCancellationView, IncidentView, InvoiceView, PaymentSummary,
    SubscriptionSummary,
};

/// What `hanbeon doctor` posts. It is about no record.
pub const TEST_TYPE: &str = "webhook.test";

const DELIVERY: &str = "Posted to `EVENT_WEBHOOK_URL`, and signed as Standard Webhooks specifies. \
    Events arrive at least once and in any order. Answer 2xx to a `type` that you do not know.";

/// Events that carry the same kind of record.
struct Family {
    name: &'static str,
    types: &'static [&'static str],
    data: fn() -> RefOr<Schema>,
}

const FAMILIES: [Family; 7] = [
    Family {
        name: "PaymentEvent",
        types: &["payment.paid", "payment.failed"],
        data: PaymentSummary::schema,
    },
    Family {
        name: "ExternalCancellationEvent",
        types: &["payment.cancelled_externally"],
        data: CancelledExternally::schema,
    },
    Family {
        name: "CancelEvent",
        types: &["cancel.completed", "cancel.failed"],
        data: CancelView::schema,
    },
    Family { name: "InvoiceEvent", types: &["invoice.paid"], data: InvoiceView::schema },
    Family {
        name: "SubscriptionEvent",
        types: &[
            "subscription.activated",
            "subscription.renewed",
            "subscription.renewal_upcoming",
            "subscription.plan_changed",
            "subscription.past_due",
            "subscription.recovered",
            "subscription.paused",
            "subscription.resumed",
            "subscription.billing_key_deleted",
            "subscription.cancel_scheduled",
            "subscription.cancelled",
        ],
        data: SubscriptionSummary::schema,
    },
    Family { name: "IncidentEvent", types: &["incident.opened"], data: IncidentView::schema },
    Family { name: "TestEvent", types: &[TEST_TYPE], data: Nothing::schema },
];

/// A payment, and the refund of it that was made outside Hanbeon.
#[derive(Serialize, ToSchema)]
pub struct CancelledExternally {
    #[serde(flatten)]
    pub payment: PaymentSummary,
    pub cancellation: ExternalCancellationView,
}

#[derive(ToSchema)]
struct Nothing {}

pub fn is_described(event_type: &str) -> bool {
    FAMILIES.iter().any(|family| family.types.contains(&event_type))
}

/// From the `detail` that EventBridge gets. `None` if it is not one.
pub fn webhook_body(event_type: &str, detail: &str) -> Option<String> {
    #[derive(Serialize, Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Body<'a> {
        #[serde(skip_deserializing)]
        r#type: &'a str,
        #[serde(rename(deserialize = "occurredAt"))]
        timestamp: &'a str,
        event_id: &'a str,
        version: u64,
        data: &'a RawValue,
    }
    let detail: Body = serde_json::from_str(detail).ok()?;
    serde_json::to_string(&Body { r#type: event_type, ..detail }).ok()
}

/// Adds the schema `Event`, and the webhook that carries one, to a description of the routes.
pub fn describe(mut api: OpenApi) -> OpenApi {
    let schemas = &mut api.components.get_or_insert_default().schemas;
    let mut any = OneOfBuilder::new();
    for family in &FAMILIES {
        let data = format!("{}Data", family.name);
        schemas.insert(family.name.to_owned(), envelope(family.types, &data).into());
        schemas.insert(data, without_history((family.data)()));
        any = any.item(Ref::from_schema_name(family.name));
    }
    schemas.insert("Event".to_owned(), any.into());

    let content = Content::new(Some(Ref::from_schema_name("Event")));
    let body = RequestBodyBuilder::new().content("application/json", content);
    let post = OperationBuilder::new()
        .operation_id(Some("event"))
        .summary(Some("An event"))
        .description(Some(DELIVERY))
        .request_body(Some(body.required(Some(Required::True)).build()))
        .response("2XX", Response::new("Received. After any other answer it is posted again."));
    let webhooks = PathsBuilder::new().path("event", PathItem::new(HttpMethod::Post, post));
    api.webhooks = Some(webhooks.build());
    api
}

fn envelope(types: &[&str], data: &str) -> ObjectBuilder {
    let field = |kind: Type, description: &str| {
        ObjectBuilder::new().schema_type(kind).description(Some(description))
    };
    let time = SchemaFormat::KnownFormat(KnownFormat::DateTime);
    let fields = [
        ("type", field(Type::String, "What happened.").enum_values(Some(types.to_vec()))),
        ("timestamp", field(Type::String, "When it happened.").format(Some(time))),
        ("eventId", field(Type::String, "The same on every delivery.")),
        ("version", field(Type::Integer, "The record's. Keep the highest that you have seen.")),
    ];
    let envelope = (fields.into_iter())
        .fold(ObjectBuilder::new(), |object, (name, it)| object.property(name, it).required(name));
    envelope.property("data", Ref::from_schema_name(data)).required("data")
}

fn without_history(mut schema: RefOr<Schema>) -> RefOr<Schema> {
    if let RefOr::T(Schema::Object(object)) = &mut schema {
        object.properties.remove("history");
        object.required.retain(|name| name != "history");
    }
    schema
}
