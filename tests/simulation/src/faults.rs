//! What can go wrong with a call at a port, and which of it a run has switched on.

use std::ops::Range;

use jiff::{SignedDuration, Timestamp};

use crate::dice::{DAY, Dice, HOUR, MINUTE, SECOND};

/// With five minutes of lookup lag and one of clock skew added, this is still inside the 40 minutes
/// that R3 allows a request to land.
pub const LATEST_LANDING: SignedDuration = SignedDuration::from_mins(33);
pub const LONGEST_STALL: SignedDuration = SignedDuration::from_hours(4);
/// How far a process's clock may be from the true time, either way.
pub const GREATEST_SKEW: SignedDuration = SignedDuration::from_secs(30);

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Port {
    Read,
    Commit,
    /// A GET at PortOne.
    Lookup,
    /// A cancel, charge, booking or revoke.
    Movement,
    /// SES or EventBridge.
    Message,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Fault {
    /// Before the effect.
    Fail,
    /// A conflict or a throttle.
    Busy,
    Unauthorized,
    LoseReply,
    CrashBefore,
    CrashAfter,
    /// The sender sees an error, and the effect comes this much later.
    Late(SignedDuration),
    /// PortOne holds the idempotency key for this long before it acts.
    Outstanding(SignedDuration),
    SlowReply(SignedDuration),
    /// The worker freezes after the reply has arrived, before it acts on it.
    Stall(SignedDuration),
    /// This call fails, and so does every call like it for a while.
    Outage(SignedDuration),
}

impl Fault {
    pub fn name(self) -> String {
        format!("{self:?}").split('(').take(1).collect()
    }

    /// How long after it was made the call may still take effect.
    pub fn delay(self) -> SignedDuration {
        match self {
            Self::Late(delay) | Self::Outstanding(delay) => delay,
            _ => SignedDuration::ZERO,
        }
    }
}

/// One fault for every call at these ports.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Outage {
    pub ports: &'static [Port],
    pub fault: Fault,
    pub lasts: SignedDuration,
}

impl Outage {
    pub fn draw(dice: &mut Dice) -> Self {
        use Port::{Commit, Lookup, Message, Movement, Read};
        let (ports, fault) = dice.pick::<(&[Port], _)>(&[
            (&[Lookup, Movement], Fault::Fail),
            (&[Lookup, Movement], Fault::LoseReply),
            (&[Lookup, Movement], Fault::Unauthorized),
            (&[Lookup, Movement], Fault::Busy),
            (&[Lookup], Fault::Fail),
            (&[Movement], Fault::Fail),
            (&[Movement], Fault::LoseReply),
            (&[Movement], Fault::Late(LATEST_LANDING)),
            (&[Commit], Fault::Fail),
            (&[Read, Commit], Fault::Fail),
            (&[Message], Fault::Fail),
        ]);
        let lasts = if dice.percent(2) { DAY } else { dice.within(&[MINUTE * 5, HOUR, HOUR * 5]) };
        Self { ports, fault, lasts }
    }
}

/// A fault at one call. `call` counts, from 0, the calls that are made in the window.
#[derive(Debug, Clone)]
pub struct FaultPoint {
    pub window: Range<Timestamp>,
    pub call: usize,
    pub fault: Option<Fault>,
}

/// Which faults a run has, and how often. By default nothing goes wrong.
#[derive(Debug, Clone, Default)]
pub struct FaultMix {
    /// The kinds that are switched on, each with its longest duration.
    pub table_faults: Vec<Fault>,
    pub portone_faults: Vec<Fault>,
    /// Chances, in per cent of calls.
    pub table: u32,
    pub lookups: u32,
    pub movements: u32,
    pub messages: u32,
    pub torn_reads: u32,
    /// Of commits that count on a merchant's one counter.
    pub limit_conflicts: u32,
    pub webhooks_dropped: u32,
    pub webhooks_repeated: u32,
    pub stream_dropped: u32,
    pub sweeps_doubled: u32,
    pub webhook_delay: SignedDuration,
    pub index_lag: SignedDuration,
    pub skew: SignedDuration,
}

impl FaultMix {
    pub fn draw(dice: &mut Dice, latest_landing: SignedDuration) -> Self {
        use Fault::*;
        let none = SignedDuration::ZERO;
        let mut half_of = |own: &[Fault]| -> Vec<Fault> {
            let anywhere = [Fail, Busy, LoseReply, CrashBefore, CrashAfter, Stall(LONGEST_STALL)];
            anywhere.iter().chain(own).copied().filter(|_| dice.percent(50)).collect()
        };
        let table_faults = half_of(&[Late(MINUTE * 20), SlowReply(SECOND * 5), Outage(MINUTE)]);
        let (late, outstanding) = (Late(latest_landing), Outstanding(latest_landing));
        let portone_faults = half_of(&[late, late, outstanding, SlowReply(MINUTE), Unauthorized]);
        Self {
            table_faults,
            portone_faults,
            table: dice.pick(&[0, 2, 5, 12]),
            lookups: dice.pick(&[0, 5, 25]),
            movements: dice.pick(&[10, 35, 65]),
            messages: dice.pick(&[0, 0, 20]),
            torn_reads: dice.pick(&[0, 30]),
            webhooks_dropped: dice.pick(&[0, 40, 100]),
            webhooks_repeated: dice.pick(&[0, 30]),
            stream_dropped: dice.pick(&[0, 0, 0, 30]),
            sweeps_doubled: dice.pick(&[0, 25]),
            webhook_delay: dice.pick(&[none, SECOND * 2, MINUTE * 4]),
            index_lag: dice.pick(&[none, SECOND, MINUTE * 2]),
            skew: dice.pick(&[none, GREATEST_SKEW]),
            limit_conflicts: dice.pick(&[0, 0, 60]),
        }
    }

    pub fn draw_fault(&self, port: Port, dice: &mut Dice) -> Option<Fault> {
        let (chance, kinds) = match port {
            Port::Read => (self.table / 2, &self.table_faults),
            Port::Commit => (self.table, &self.table_faults),
            Port::Message => (self.messages, &self.table_faults),
            Port::Lookup => (self.lookups, &self.portone_faults),
            Port::Movement => (self.movements, &self.portone_faults),
        };
        if kinds.is_empty() || !dice.percent(chance) {
            return None;
        }
        let kind = dice.pick(kinds);
        let mut up_to = |longest| dice.within(&[longest / 30, longest / 4, longest]);
        Some(match kind {
            Fault::Late(longest) => Fault::Late(up_to(longest)),
            Fault::Outstanding(longest) => Fault::Outstanding(up_to(longest)),
            Fault::SlowReply(longest) => Fault::SlowReply(up_to(longest)),
            Fault::Stall(longest) => Fault::Stall(up_to(longest)),
            Fault::Outage(longest) => Fault::Outage(up_to(longest)),
            plain => plain,
        })
    }
}
