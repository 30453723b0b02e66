//! One call to PortOne, outside any transaction, and what its answer proves.

use std::pin::pin;

use futures::future::{Either, select};
use hanbeon_domain::{
    gateway::{CancelOrder, Cancellation, ErrorKind, GatewayError, GatewayResult},
    ids::PaymentKey,
    incident::Concern,
    payment::Lookup,
};
use jiff::SignedDuration;

use crate::{incidents, invocation::Invocation, jobs, memory::Throttle, stored::keys::Partition};

/// After a 429, background work pauses for a second and then takes turns this far apart. Both
/// double with each further wave of 429s.
const FIRST_PAUSE: SignedDuration = SignedDuration::from_secs(1);
const FIRST_GAP: SignedDuration = SignedDuration::from_millis(50);
const MAX_WAVES: u32 = 5;
const THROTTLED_FOR: SignedDuration = SignedDuration::from_secs(30);

/// Past the deadline the call is not even begun, so a worker that stalled sends nothing. A sweep's
/// wait for its slot is part of the call's time, so no send outlasts its lease.
pub(crate) async fn call<T>(
    invocation: Invocation<'_>,
    call: impl Future<Output = GatewayResult<T>>,
) -> GatewayResult<T> {
    let timeout = || GatewayError::new(ErrorKind::Unknown, "TIMEOUT", "no answer in time");
    let now = invocation.now();
    let mut time = invocation.call_time(now);
    let slot = invocation.pace.map_or(now, |pace| pace.take_slot(now));
    if slot > now {
        invocation.sleep(slot.duration_since(now)).await;
        time -= invocation.now().duration_since(now);
    }
    if !time.is_positive() {
        return Err(timeout());
    }
    let result = match select(pin!(call), invocation.ports.clock.sleep(time)).await {
        Either::Left((result, _)) => result,
        Either::Right(_) => Err(timeout()),
    };
    if let Err(error) = &result {
        tracing::warn!(code = error.code, kind = ?error.kind, "a call to PortOne failed");
        match error.kind {
            ErrorKind::Throttled => slow_down(invocation),
            ErrorKind::Unauthorized => {
                incidents::report(invocation, Concern::credentials_rejected()).await;
            }
            _ => {}
        }
    }
    result
}

/// A processor's error leaves the outcome unknown, unless its code is known to be a refusal.
pub(crate) async fn cancel(
    invocation: Invocation<'_>,
    order: &CancelOrder,
    processor: Option<&str>,
) -> GatewayResult<Cancellation> {
    let portone = &invocation.ports.gateway;
    let mut result = call(invocation, portone.cancel(order)).await;
    if let Err(GatewayError { kind: kind @ ErrorKind::Processor, pg_code: Some(code), .. }) =
        &mut result
    {
        // A ledger entry of schema 1 does not name its processor.
        let processor = match processor {
            Some(processor) => Some(processor.to_owned()),
            None => (look_up(invocation, &order.payment).await.ok())
                .and_then(|lookup| lookup.books?.processor),
        };
        if processor.is_some_and(|processor| portone.is_definite_refusal(&processor, code)) {
            *kind = ErrorKind::Refused;
        }
    }
    result
}

/// A payment that cannot be understood is an incident, until the sweeper can read it.
pub(crate) async fn look_up(invocation: Invocation<'_>, key: &PaymentKey) -> GatewayResult<Lookup> {
    let began_at = invocation.now();
    let books = call(invocation, invocation.ports.gateway.payment(key)).await;
    if let Some(error) = books.as_ref().err().filter(|error| error.is_unreadable_reply())
        && jobs::retry_later(invocation, Partition::Resync(key.clone())).await.is_ok()
    {
        incidents::report(invocation, Concern::unreadable_payment(key, &error.message)).await;
    }
    Ok(Lookup::of_one(books?, began_at))
}

/// Background work asks this before it starts anything that calls PortOne. It waits if PortOne has
/// asked for fewer calls, and returns whether there is still time.
pub(crate) async fn wait_for_turn(invocation: Invocation<'_>) -> bool {
    let now = invocation.now();
    let turn_at = {
        let throttle = &mut invocation.memory().throttle;
        throttle.take_if(|throttle| throttle.last_at + THROTTLED_FOR <= now);
        let turn_at = throttle.map_or(now, |throttle| throttle.next_turn_at.max(now));
        if !invocation.allows_call_at(turn_at) {
            return false;
        }
        if let Some(throttle) = throttle {
            throttle.next_turn_at = turn_at + FIRST_GAP * (1 << (throttle.waves - 1));
        }
        turn_at
    };
    if turn_at > now {
        invocation.sleep(turn_at.duration_since(now)).await;
    }
    true
}

/// How many records background work may have under way, of the `most` that it would like.
pub(crate) fn at_once(invocation: Invocation, most: usize) -> usize {
    invocation.pace.map_or(most, |pace| pace.calls_at_once().min(most))
}

/// The 429s of calls that were under way together count as one wave.
fn slow_down(invocation: Invocation) {
    let (now, throttle) = (invocation.now(), &mut invocation.memory().throttle);
    let waves = match *throttle {
        Some(Throttle { last_at, .. }) if now < last_at + FIRST_PAUSE => return,
        Some(Throttle { waves, last_at, .. }) if now < last_at + THROTTLED_FOR => waves + 1,
        _ => 1,
    };
    let waves = waves.min(MAX_WAVES);
    let next_turn_at = now + FIRST_PAUSE * (1 << (waves - 1));
    *throttle = Some(Throttle { waves, last_at: now, next_turn_at });
}
