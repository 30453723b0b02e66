//! The schedules that wait at PortOne, read by the page so that one call confirms many bookings.

use std::collections::BTreeMap;

use hanbeon_domain::{calendar::Period, gateway::ErrorKind, ids::ScheduleId};
use jiff::{SignedDuration, Timestamp};

use crate::{gateway, invocation::Invocation, ports::ScheduleListing, subscriptions::Booking};

const PAGE_SIZE: u32 = 100;
const LOOK_AHEAD: SignedDuration = SignedDuration::from_hours(400 * 24);

/// PortOne may keep a time to the second only.
const LEEWAY: SignedDuration = SignedDuration::from_secs(1);

/// The list only ever spares a lookup. Whatever it does not show, for whatever reason, is looked up.
pub(super) struct WaitingSchedules<'a> {
    /// Its deadline ends the reading.
    pub invocation: Invocation<'a>,
    seen: BTreeMap<ScheduleId, Timestamp>,
    reading: Option<Reading>,
    has_failed: bool,
}

/// One way through the list, from some time on.
struct Reading {
    next: ScheduleListing,
    /// Every schedule before this time has been seen.
    reached: Timestamp,
}

impl<'a> WaitingSchedules<'a> {
    pub(super) fn new(invocation: Invocation<'a>) -> Self {
        Self { invocation, seen: BTreeMap::new(), reading: None, has_failed: false }
    }

    /// Whether the schedule waits, at its own time. Asking in order of time takes the fewest calls.
    pub(super) async fn confirm(&mut self, booking: &Booking) -> bool {
        let (invocation, time) = (self.invocation, booking.time_to_pay);
        loop {
            if let Some(listed) = self.seen.get(&booking.schedule) {
                return listed.duration_since(time).abs() <= LEEWAY;
            }
            self.reading.take_if(|reading| !reading.leads_to(time));
            let reading = self.reading.get_or_insert_with(|| Reading::starting_at(time - LEEWAY));
            let is_absent = reading.reached > time + LEEWAY;
            if is_absent || self.has_failed || !gateway::wait_for_turn(invocation).await {
                return false;
            }
            match reading.next_page(invocation).await {
                Ok(page) => self.seen.extend(page),
                Err(ErrorKind::Throttled) => {}
                Err(_) => self.has_failed = true,
            }
        }
    }
}

impl Reading {
    fn starting_at(start: Timestamp) -> Self {
        let time_to_pay = Period { start, end: start + LOOK_AHEAD };
        Self { next: ScheduleListing { time_to_pay, page: 0, size: PAGE_SIZE }, reached: start }
    }

    /// Whether it has passed that time, or comes to it next.
    fn leads_to(&self, time: Timestamp) -> bool {
        let Period { start, end } = self.next.time_to_pay;
        start <= time - LEEWAY && time - LEEWAY <= self.reached && time + LEEWAY < end
    }

    async fn next_page(
        &mut self,
        invocation: Invocation<'_>,
    ) -> Result<Vec<(ScheduleId, Timestamp)>, ErrorKind> {
        let call = invocation.ports.gateway.waiting_schedules(&self.next);
        let page = gateway::call(invocation, call).await.map_err(|error| error.kind)?;
        let last = page.schedules.iter().map(|schedule| schedule.time_to_pay).max();
        let last = last.filter(|_| page.full).unwrap_or(self.next.time_to_pay.end);
        self.reached = self.reached.max(last);
        self.next.page += 1;
        Ok(page.schedules.into_iter().map(|schedule| (schedule.id, schedule.time_to_pay)).collect())
    }
}
