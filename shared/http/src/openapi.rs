//! The API's conventions, written into every operation, so that a handler describes only what is
//! its own.

use hanbeon_contract::Problem;
use utoipa::{
    OpenApi as _, PartialSchema,
    openapi::{
        Content, HeaderBuilder, OpenApi, Ref, RefOr, Required, Response,
        path::{Operation, Parameter, ParameterBuilder, ParameterIn},
        security::{ApiKey, ApiKeyValue, SecurityRequirement, SecurityScheme},
    },
};

use crate::problem::MEDIA_TYPE;

const IAM: &str = "iam";
const TOO_LARGE: &str = "`PAYLOAD_TOO_LARGE`: the body is over 256 KiB.";
const EVERY_ROUTES_PROBLEMS: [(&str, &str); 3] = [
    ("400", "`INVALID_REQUEST`: `detail` names the field."),
    ("500", "`UNREADABLE_RECORD`: a record is damaged, or was written by a newer release."),
    ("503", "`UNAVAILABLE`: the same request is safe to send again."),
];

#[derive(utoipa::OpenApi)]
#[openapi(components(schemas(Problem)))]
struct Shared;

/// For routes that need IAM.
pub fn private(mut api: OpenApi, function: &str) -> OpenApi {
    for operation in operations(&mut api) {
        operation.security = Some(vec![SecurityRequirement::new(IAM, [""; 0])]);
        add_problem(operation, "403", "`FORBIDDEN`: the request is not authorised by IAM.");
    }
    let signature = "AWS Signature Version 4, for the service `execute-api`.";
    let scheme = ApiKey::Header(ApiKeyValue::with_description("Authorization", signature));
    api.components.get_or_insert_default().add_security_scheme(IAM, SecurityScheme::ApiKey(scheme));
    public(api, function)
}

/// Tags each operation with the function that serves it.
pub fn public(mut api: OpenApi, function: &str) -> OpenApi {
    for (template, path) in &mut api.paths.paths {
        let ids = template.split('/').filter_map(|part| part.strip_prefix('{')?.strip_suffix('}'));
        let mut ids: Vec<_> = ids.map(|name| path_parameter(name).into()).collect();
        if template.contains("{paymentKey}") {
            ids.push(key_in_query().into());
        }
        path.parameters = (!ids.is_empty()).then_some(ids);
    }
    for operation in operations(&mut api) {
        operation.tags = Some(vec![function.to_owned()]);
        let too_large = operation.request_body.is_some().then_some(("413", TOO_LARGE));
        for (status, description) in EVERY_ROUTES_PROBLEMS.into_iter().chain(too_large) {
            add_problem(operation, status, description);
        }
        // Only a request that may move money is ever left open, or replayed.
        let replays = operation.responses.responses.contains_key("202");
        for (status, response) in &mut operation.responses.responses {
            if let RefOr::T(response) = response {
                complete(response, status, replays);
            }
        }
    }
    api.merge_from(Shared::openapi())
}

fn operations(api: &mut OpenApi) -> impl Iterator<Item = &mut Operation> {
    let paths = api.paths.paths.values_mut();
    paths
        .flat_map(|path| [&mut path.get, &mut path.put, &mut path.post, &mut path.delete])
        .flatten()
}

fn path_parameter(name: &str) -> Parameter {
    let description = match name {
        "paymentKey" => {
            "PortOne's `paymentId`, of 1 to 200 bytes; or `-`, with the key in the query."
        }
        "customerId" => "A sign-up's `customer.id`; or `-`, with the id in the query.",
        _ => "1 to 64 of `A-Z a-z 0-9 _ . : -`.",
    };
    (ParameterBuilder::new().name(name).parameter_in(ParameterIn::Path))
        .required(Required::True)
        .description(Some(description))
        .schema(Some(String::schema()))
        .build()
}

fn key_in_query() -> Parameter {
    let description =
        "With `-` in the path. Any key that needs percent-encoding must be given this way.";
    (ParameterBuilder::new().name("paymentKey").parameter_in(ParameterIn::Query))
        .required(Required::False)
        .description(Some(description))
        .schema(Some(String::schema()))
        .build()
}

fn add_problem(operation: &mut Operation, status: &str, description: &str) {
    let responses = &mut operation.responses.responses;
    responses.entry(status.to_owned()).or_insert_with(|| Response::new(description).into());
}

fn complete(response: &mut Response, status: &str, replays: bool) {
    if status >= "400" {
        let problem = Content::new(Some(Ref::from_schema_name("Problem")));
        response.content.insert(MEDIA_TYPE.to_owned(), problem.into());
    }
    let headers = [
        ("Location", "Where to read the record.", status == "202"),
        ("Retry-After", "Seconds to wait before asking again.", matches!(status, "202" | "503")),
        (
            "Idempotent-Replayed",
            "`true` if an earlier call asked for the same, and this one changed nothing.",
            replays && matches!(status, "200" | "202" | "402" | "409" | "422"),
        ),
    ];
    for (name, description, _) in headers.into_iter().filter(|(.., applies)| *applies) {
        let header = HeaderBuilder::new().description(Some(description)).build();
        response.headers.insert(name.to_owned(), header.into());
    }
}
