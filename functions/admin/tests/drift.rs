//! `docs/openapi.json` and `template.yaml` describe the routes that the functions really serve.

use std::{collections::BTreeSet, env, fs};

use utoipa::openapi::{Info, OpenApi, Paths};
use yaml_rust2::YamlLoader;

const OPENAPI: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/../../docs/openapi.json");

fn whole_api() -> OpenApi {
    let mut info = Info::new("Hanbeon", env!("CARGO_PKG_VERSION"));
    info.description = Some(
        "Refunds and subscription billing on PortOne V2. Operations are tagged with their \
         function: cancel and subscription are on the stack's `ShopApiUrl`, admin on its \
         `OperatorApiUrl`, and webhook on its `WebhookUrl`."
            .to_owned(),
    );
    let routes = OpenApi::new(info, Paths::new())
        .merge_from(hanbeon_cancel::openapi())
        .merge_from(hanbeon_subscription::openapi())
        .merge_from(hanbeon_admin::openapi())
        .merge_from(hanbeon_webhook::openapi());
    hanbeon_contract::events::describe(routes)
}

#[test]
fn the_openapi_file_is_the_generated_one() {
    let generated = whole_api().to_pretty_json().unwrap() + "\n";
    if env::var_os("UPDATE_OPENAPI").is_some() {
        fs::write(OPENAPI, &generated).unwrap();
    }
    let is_current = fs::read_to_string(OPENAPI).unwrap() == generated;
    assert!(is_current, "run: UPDATE_OPENAPI=1 cargo test -p hanbeon-admin --test drift");
}

#[test]
fn every_schema_that_is_referred_to_is_defined() {
    let api = whole_api();
    let json = api.to_json().unwrap();
    let schemas = api.components.unwrap().schemas;
    for rest in json.split("#/components/schemas/").skip(1) {
        let (name, _) = rest.split_once('"').unwrap();
        assert!(schemas.contains_key(name), "{name}");
    }
}

#[test]
fn the_template_sends_each_route_to_its_function_and_api() {
    let template = &YamlLoader::load_from_str(include_str!("../../../template.yaml")).unwrap()[0];
    let functions = [
        ("CancelFunction", "ShopApi", hanbeon_cancel::openapi()),
        ("SubscriptionFunction", "ShopApi", hanbeon_subscription::openapi()),
        ("AdminFunction", "OperatorApi", hanbeon_admin::openapi()),
    ];
    for (function, api, routes) in functions {
        let events = template["Resources"][function]["Properties"]["Events"].as_hash().unwrap();
        let declared = events.values().map(|event| {
            ["ApiId", "Method", "Path"].map(|name| event["Properties"][name].as_str().unwrap())
        });
        let served = routes.paths.paths.iter().flat_map(|(path, item)| {
            let methods = [
                ("GET", &item.get),
                ("PUT", &item.put),
                ("POST", &item.post),
                ("DELETE", &item.delete),
            ];
            let methods = methods.into_iter().filter(|(_, operation)| operation.is_some());
            methods.map(|(method, _)| [api, method, path.as_str()])
        });
        assert_eq!(BTreeSet::from_iter(declared), BTreeSet::from_iter(served), "{function}");
    }
}
