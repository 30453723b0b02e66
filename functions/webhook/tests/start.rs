#[path = "../../start_check.rs"]
mod start_check;

const BINARY: &str = env!("CARGO_BIN_EXE_hanbeon-webhook");

#[test]
fn a_missing_setting_stops_the_start_by_name() {
    start_check::assert_each_setting_is_needed(
        BINARY,
        &[("PORTONE_WEBHOOK_SECRETS", "whsec_ZXhhbXBsZS13ZWJob29rLXNlY3JldC0x")],
    );
}

#[test]
fn an_empty_secret_stops_the_start() {
    for secrets in ["", "whsec_", ",", "whsec_c2VjcmV0,whsec_"] {
        start_check::assert_stopped_by(BINARY, &[], "PORTONE_WEBHOOK_SECRETS", Some(secrets));
    }
}
