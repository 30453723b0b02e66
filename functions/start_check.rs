//! Included by each function's `start` test, which can name only its own package's binary.

use std::process::Command;

const EVERY_FUNCTION_NEEDS: [(&str, &str); 5] = [
    ("TABLE_NAME", "hanbeon"),
    ("PORTONE_STORE_ID", "store-test"),
    ("PORTONE_API_SECRET", "api-secret"),
    ("ALERT_FROM", "hanbeon@example.com"),
    ("ALERT_TO", "admin@example.com"),
];

const ON_LOOPBACK: [(&str, &str); 6] = [
    ("AWS_ENDPOINT_URL", "http://127.0.0.1:1"),
    ("PORTONE_API_URL", "http://127.0.0.1:1"),
    ("AWS_REGION", "ap-northeast-2"),
    ("AWS_ACCESS_KEY_ID", "dummy"),
    ("AWS_SECRET_ACCESS_KEY", "dummy"),
    ("AWS_EC2_METADATA_DISABLED", "true"),
];

/// `own` are the settings that this function alone needs.
pub fn assert_each_setting_is_needed(binary: &str, own: &[(&str, &str)]) {
    for (name, _) in EVERY_FUNCTION_NEEDS.iter().chain(own) {
        for value in [None, Some(""), Some(" ")] {
            assert_stopped_by(binary, own, name, value);
        }
    }
}

pub fn assert_stopped_by(binary: &str, own: &[(&str, &str)], name: &str, value: Option<&str>) {
    let mut command = Command::new(binary);
    command.env_clear().envs(ON_LOOPBACK).envs(EVERY_FUNCTION_NEEDS).envs(own.iter().copied());
    let output = command.env_remove(name).envs(value.map(|value| (name, value))).output().unwrap();
    let error = String::from_utf8_lossy(&output.stderr);
    assert_eq!(output.status.code(), Some(1), "{name}={value:?}: {error}");
    assert!(error.contains(name), "{name}={value:?}: {error}");
}
