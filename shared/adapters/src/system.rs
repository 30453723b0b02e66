//! The operating system's time and randomness.

use std::time::Duration;

use async_trait::async_trait;
use hanbeon_engine::ports::{Clock, Entropy};
use jiff::{SignedDuration, Timestamp};

/// In whole milliseconds, which every stored time keeps exactly.
#[derive(Debug, Clone, Copy)]
pub struct SystemClock;

#[async_trait]
impl Clock for SystemClock {
    fn now(&self) -> Timestamp {
        Timestamp::from_millisecond(Timestamp::now().as_millisecond()).expect("now is in range")
    }

    async fn sleep(&self, duration: SignedDuration) {
        if let Ok(duration) = Duration::try_from(duration) {
            tokio::time::sleep(duration).await;
        }
    }
}

/// Asks the kernel each time: a generator's state could be copied with the process.
#[derive(Debug, Clone, Copy)]
pub struct SystemEntropy;

impl Entropy for SystemEntropy {
    fn draw(&self) -> u128 {
        let mut bytes = [0; 16];
        getrandom::fill(&mut bytes).expect("the operating system gives random bytes");
        u128::from_le_bytes(bytes)
    }
}
