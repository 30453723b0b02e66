//! Refunds from the terminal. No key is ever made up, so running a command twice refunds once.

mod file;
mod one;
mod options;
mod payments;

pub use options::Options;

use crate::{exit::Result, target::Session};

pub async fn run(session: &Session, mut options: Options) -> Result {
    match options.file.take() {
        Some(path) => file::run(session, &path, options).await,
        None => {
            let key = options.payment_key.take().expect("clap requires a key or a file");
            one::run(session, &key, options).await
        }
    }
}
