use std::sync::Arc;

use hanbeon_adapters::{Adapters, LocalEndpoints, SystemClock};
use hanbeon_domain::{gateway::Channel, policy::Policy};
use hanbeon_engine::{CustomerNotices, Language, Receipts};

use crate::world::{UNSET, embedded_dynamodb, lookup, start};

#[tokio::test]
async fn what_is_unset_takes_its_default() {
    let config = start(&[("NOTICE_URL", ""), ("DAILY_CANCEL_LIMIT", " ")]).await.unwrap().config;
    assert_eq!(format!("{:?}", config.policy), format!("{:?}", Policy::new("store-1")));
    assert_eq!(config.customer_notices, CustomerNotices::Email);
    assert_eq!(config.notice_language, Language::Korean);
}

#[tokio::test]
async fn values_are_read_as_people_type_them() {
    let typed = [
        ("PORTONE_STORE_ID", " store-2\n"),
        ("PORTONE_CHANNEL", "Test"),
        ("CUSTOMER_NOTICES", "event-only"),
        ("NOTICE_LANGUAGE", "EN"),
        ("RECEIPTS", "email"),
        ("MANAGE_URL", " https://example.com/#/billing/{subscriptionId} "),
        ("RENEWAL_NOTICE_DAYS", "0"),
        ("CONSENT_REQUIRED", "TRUE"),
        ("ALERT_TO", "a@Example.com , b@example.한국,"),
        ("MINIMUM_CHARGE", "1,000"),
        ("SWEEP_CALLS_PER_SECOND", " 1,200"),
        ("EXTRA_BANKS", "new_bank, OTHER2,"),
        ("DAILY_CANCEL_LIMIT", "1,500,000"),
        ("BILLING_TIME_ZONE", "america/new_york"),
        ("DUNNING_DAYS", "2, 5 ,30"),
        ("INSTANT_PAYMENT_PREFIX", "sw-pay-"),
        ("SCHEDULED_PAYMENT_PREFIX", "sw-sch-"),
        ("NOTICE_URL", "https://example.com/hook?a=1"),
    ];
    let config = start(&typed).await.unwrap().config;
    assert_eq!(config.admins, ["a@Example.com", "b@example.xn--3e0b707e"]);
    assert_eq!(config.customer_notices, CustomerNotices::EventOnly);
    assert_eq!(config.notice_language, Language::English);
    assert_eq!(config.sweep_calls_per_second.map(u32::from), Some(1_200));
    assert_eq!(config.receipts, Receipts::Email);
    assert_eq!(config.manage_url.unwrap(), "https://example.com/#/billing/{subscriptionId}");
    let policy = config.policy;
    assert_eq!((policy.renewal_notice_days, policy.consent_required), (0, true));
    assert_eq!((policy.store_id.as_str(), policy.channel), ("store-2", Channel::Test));
    assert_eq!((policy.daily_cancel_limit, policy.dunning_days), (Some(1_500_000), vec![2, 5, 30]));
    assert_eq!(policy.minimum_charge, 1_000);
    assert_eq!(policy.extra_banks, ["NEW_BANK", "OTHER2"]);
    assert_eq!(policy.zone.iana_name(), Some("America/New_York"));
    assert_eq!([policy.instant_prefix, policy.scheduled_prefix], ["sw-pay-", "sw-sch-"]);
    assert_eq!(policy.notice_url.as_deref(), Some("https://example.com/hook?a=1"));
}

#[tokio::test]
async fn a_missing_empty_or_malformed_value_stops_the_start_by_name() {
    let wrong: [(&str, &[&str]); 27] = [
        ("AWS_REGION", &[UNSET]),
        ("TABLE_NAME", &[UNSET, "", "my table"]),
        ("PORTONE_STORE_ID", &[UNSET, " "]),
        ("PORTONE_API_SECRET", &[UNSET, "", "PortOne hunter2", "hunter2\u{200b}"]),
        ("PORTONE_SECRET_ARN", &["", "arn:beside-a-direct-secret"]),
        (
            "PORTONE_API_URL",
            &["", "example.com", "http://example.com", "http://127.0.0.1.example.com"],
        ),
        ("PORTONE_API_URL", &["https://me:hunter2@example.com", "https://example.com/?a=1"]),
        ("PORTONE_CHANNEL", &["", "PRODUCTION"]),
        ("NOTICE_URL", &["/webhook", "ftp://example.com"]),
        ("ALERT_FROM", &[UNSET, "pay", "Pay <pay@example.com>", "a@example.com,b@example.com"]),
        ("ALERT_TO", &[UNSET, ",", "a@example.com;b@example.com"]),
        (
            "ALERT_FROM",
            &["결제@example.com", "pay.@example.com", "pay@example", "pay@exa_mple.com"],
        ),
        ("ALERT_TO", &["a@example.com,운영@example.com", "a(b)@example.com", "a@example..com"]),
        ("MINIMUM_CHARGE", &["", "0", "-100", "1.000", "천"]),
        ("DEFINITE_REFUSALS", &["hunter2", "KCP_V2:", "KCP_V2:1;KCP_V2:2"]),
        ("EXTRA_BANKS", &["NEW BANK", "A;B", "새은행"]),
        ("CUSTOMER_NOTICES", &["", "SMS"]),
        ("NOTICE_LANGUAGE", &["kr"]),
        ("RECEIPTS", &["", "true"]),
        ("MANAGE_URL", &["example.com/my", "https://example.com/{id}", "https://example.com/#a b"]),
        ("RENEWAL_NOTICE_DAYS", &["", "-1", "366", "7일"]),
        ("CONSENT_REQUIRED", &["", "maybe"]),
        ("SWEEP_CALLS_PER_SECOND", &["0", "9", "10000", "12.5", "50/s"]),
        ("DAILY_CANCEL_LIMIT", &["-1", "1.5", "1,50", "50만", "1000000000000000"]),
        ("BILLING_TIME_ZONE", &["", "KST", "Etc/Unknown"]),
        ("DUNNING_DAYS", &["", ",", "3,1", "1,1", "0,1", "1,366", "1 3"]),
        ("INSTANT_PAYMENT_PREFIX", &["", "SWPAY", "sw.pay", "thirteenchars", "sw", "swsch1"]),
    ];
    for (name, values) in wrong {
        for value in values {
            let error = start(&[(name, value)]).await.err();
            let error = error.unwrap_or_else(|| panic!("{name}={value} was taken")).to_string();
            assert!(error.contains(name) && !error.contains("hunter2"), "{error}");
        }
    }
}

#[tokio::test]
async fn definite_refusals_reach_the_gateway() {
    for (value, is_definite) in [("", false), ("kcp_v2: X1, NICE_V2:X2", true)] {
        let gateway = start(&[("DEFINITE_REFUSALS", value)]).await.unwrap().ports.gateway;
        assert_eq!(gateway.is_definite_refusal("KCP_V2", "X1"), is_definite);
        assert!(!gateway.is_definite_refusal("KCP_V2", "X2"));
    }
}

#[tokio::test]
async fn plain_http_is_for_loopback() {
    for url in ["http://localhost:9", "http://[::1]:9/portone", "HTTP://127.0.0.2:9/"] {
        assert_eq!(start(&[("PORTONE_API_URL", url)]).await.err(), None);
    }
}

#[tokio::test]
async fn a_setting_of_one_function_stops_no_other() {
    for value in [UNSET, "", "whsec_", "whsec_b2xk,hunter2!"] {
        let adapters = start(&[("PORTONE_WEBHOOK_SECRETS", value)]).await.unwrap();
        let error = adapters.webhook_secrets().err().unwrap();
        assert_eq!(error.name, "PORTONE_WEBHOOK_SECRETS");
        assert!(!error.problem.contains("hunter2"));
        assert_eq!(adapters.event_bus().err().unwrap().name, "EVENT_BUS_NAME");
    }
}

#[tokio::test]
async fn the_local_stack_refuses_what_would_take_it_off_the_machine() {
    let url = embedded_dynamodb().await;
    for change in [("PORTONE_API_URL", UNSET), ("PORTONE_SECRET_ARN", "arn")] {
        let endpoints = LocalEndpoints { dynamodb: &url, sink: &url };
        let started = Adapters::local(&lookup(&[change]), endpoints, Arc::new(SystemClock)).await;
        assert!(started.err().unwrap().to_string().starts_with(change.0));
    }
}
