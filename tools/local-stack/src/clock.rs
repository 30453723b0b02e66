//! A clock that runs at normal speed and can be moved forward.

use std::sync::Mutex;

use anyhow::{Result, ensure};
use async_trait::async_trait;
use hanbeon_adapters::SystemClock;
use hanbeon_engine::ports::Clock;
use jiff::{SignedDuration, Timestamp};

use crate::data::Data;

const FILE: &str = "clock.json";
/// The start of the year 2200, past which the API takes no dates.
const LATEST: Timestamp = Timestamp::constant(7_258_118_400, 0);

pub struct TestClock {
    /// Ahead of the system's clock.
    offset: Mutex<SignedDuration>,
    data: Data,
}

impl TestClock {
    /// Kept state holds times, so its clock never goes back, whatever `start` says.
    pub(crate) fn start(start: Option<Timestamp>, data: Data) -> Result<Self> {
        let is_in_range = |start| (Timestamp::UNIX_EPOCH..LATEST).contains(&start);
        ensure!(start.is_none_or(is_in_range), "--now: must be in the years 1970 to 2199");
        let asked = start.map(|start| start.duration_since(SystemClock.now()));
        let offset = asked.max(data.load(FILE)?).unwrap_or_default();
        data.save(FILE, &offset)?;
        Ok(Self { offset: Mutex::new(offset), data })
    }

    /// Returns the new time.
    pub fn advance(&self, by: SignedDuration) -> Result<Timestamp> {
        let room = LATEST.duration_since(self.now());
        ensure!(!by.is_negative() && by < room, "must be 0 or more, and end before the year 2200");
        let mut offset = self.offset.lock().expect("no holder of the offset panics");
        self.data.save(FILE, &(*offset + by))?;
        *offset += by;
        Ok(SystemClock.now() + *offset)
    }
}

#[async_trait]
impl Clock for TestClock {
    fn now(&self) -> Timestamp {
        SystemClock.now() + *self.offset.lock().expect("no holder of the offset panics")
    }

    /// In real time: a jump of the clock does not time out a call that is under way.
    async fn sleep(&self, duration: SignedDuration) {
        SystemClock.sleep(duration).await;
    }
}
