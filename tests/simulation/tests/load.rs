//! I3 on slices, under a load that one counter could not take. The clock is virtual.

use hanbeon_simulation::load::{Load, Measured};

fn run(seed: u64, limits: &[(usize, i64)]) -> Measured {
    let measured = Load { seed, refunds: 900, a_second: 600, limits: limits.to_vec() }.run();
    assert_eq!(measured.violations, []);
    assert!(measured.completed > 300, "{measured}");
    measured
}

#[test]
fn a_sliced_limit_is_used_up_exactly() {
    assert!(run(1, &[(0, 3_000_000)]).refused > 100);
}

#[test]
fn a_limit_that_is_set_and_lowered_under_load_holds_once_it_is_confirmed() {
    assert!(run(2, &[(300, 100_000_000), (600, 1_000_000)]).refused > 100);
}

#[test]
fn a_limit_that_is_raised_under_load_refuses_no_more() {
    let measured = run(3, &[(0, 500_000), (450, 100_000_000)]);
    assert!((100..450).contains(&measured.refused), "{measured}");
}
