use std::time::Duration;

use hanbeon_engine::{Deadline, Engine};
use jiff::SignedDuration;

/// Kept back from the engine, for a last commit and the answer.
const MARGIN: Duration = Duration::from_secs(3);
/// API Gateway gives up at 30 s, however long the function may run.
const LONGEST_FLOW: SignedDuration = SignedDuration::from_secs(25);

/// A request extension that only the way in can set. Without it, every `/v1` route answers 403.
#[derive(Debug, Clone)]
pub struct Invocation {
    /// The IAM identity that signed the request.
    pub caller: String,
    pub request_id: String,
    pub time_left: Duration,
}

impl Invocation {
    /// A route that needs no invocation gets the longest flow when it has none.
    pub fn deadline(invocation: Option<&Self>, engine: &Engine) -> Deadline {
        engine.deadline_in(invocation.map_or(LONGEST_FLOW, |it| flow_time(it.time_left)))
    }
}

fn flow_time(time_left: Duration) -> SignedDuration {
    let usable = SignedDuration::try_from(time_left.saturating_sub(MARGIN));
    usable.map_or(LONGEST_FLOW, |usable| usable.min(LONGEST_FLOW))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_flow_ends_before_its_invocation_and_before_api_gateway_gives_up() {
        for (left, flow) in [(0, 0), (2, 0), (10, 7), (29, 25), (u64::MAX, 25)] {
            assert_eq!(flow_time(Duration::from_secs(left)).as_secs(), flow, "{left} s left");
        }
    }
}
