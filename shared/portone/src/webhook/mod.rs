//! PortOne's webhooks: a [`Verifier`] checks the raw bytes, and only then is a [`Notice`] read.

mod notice;
mod signature;

pub use notice::{Claim, Notice, UnreadableNotice, event_time};
pub use signature::{InvalidSecret, Rejection, SignatureHeaders, Signer, Verifier};
