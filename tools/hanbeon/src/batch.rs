//! The pace at which a file's rows are sent to the stack.

use std::cell::Cell;

use crate::causes::Cause;

/// Each row is up to three calls to PortOne, whose rate limit the live shop shares.
pub const CONCURRENCY: usize = 8;
/// After this many rows in a row have found the stack unavailable, the rest are not sent.
const GIVE_UP_AFTER: usize = 2 * CONCURRENCY;

/// Stops a long file from waiting out an outage one row at a time.
#[derive(Default)]
pub struct CircuitBreaker {
    failures_in_a_row: Cell<usize>,
}

impl CircuitBreaker {
    pub async fn call<T>(&self, row: impl Future<Output = Result<T, Cause>>) -> Result<T, Cause> {
        let failures = &self.failures_in_a_row;
        if failures.get() >= GIVE_UP_AFTER {
            let message = format!("not sent, since {GIVE_UP_AFTER} rows in a row were unavailable");
            return Err(Cause::outage(&message));
        }
        let result = row.await;
        let is_outage = result.as_ref().is_err_and(|cause| cause.is_outage);
        failures.set(if is_outage { failures.get() + 1 } else { 0 });
        result
    }
}
