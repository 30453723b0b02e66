#[path = "../../start_check.rs"]
mod start_check;

const BINARY: &str = env!("CARGO_BIN_EXE_hanbeon-sweeper");

#[test]
fn a_missing_setting_stops_the_start_by_name() {
    start_check::assert_each_setting_is_needed(BINARY, &[("EVENT_BUS_NAME", "hanbeon")]);
}
