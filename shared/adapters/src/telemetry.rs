//! Logs: one JSON object a line, with the fields of every span around the event.

use tracing::{Level, Metadata, Subscriber};
use tracing_subscriber::{
    Layer, Registry, filter::filter_fn, fmt, fmt::MakeWriter, layer::SubscriberExt,
};

use crate::settings::{Lookup, SettingError, Variables, values};

/// Sends the process's logs to `writer`, such as `std::io::stderr`. Only the first call counts.
pub fn init<W>(lookup: Lookup<'_>, writer: W) -> Result<(), SettingError>
where
    W: for<'a> MakeWriter<'a> + Send + Sync + 'static,
{
    tracing::subscriber::set_global_default(subscriber(lookup, writer)?).ok();
    Ok(())
}

/// There is no level below `ERROR`, since an alarm reads `[CRITICAL]` from the log.
pub fn subscriber<W>(
    lookup: Lookup<'_>,
    writer: W,
) -> Result<impl Subscriber + Send + Sync + use<W>, SettingError>
where
    W: for<'a> MakeWriter<'a> + Send + Sync + 'static,
{
    let levels = [Level::ERROR, Level::WARN, Level::INFO, Level::DEBUG].map(|l| (l.as_str(), l));
    let level = Variables(lookup).or("LOG_LEVEL", Level::INFO, values::one_of(&levels))?;
    let json = fmt::layer().json().flatten_event(true).with_current_span(false).with_writer(writer);
    let filter = filter_fn(move |metadata| *metadata.level() <= most_verbose(metadata, level));
    Ok(Registry::default().with(json.and_then(filter.with_max_level_hint(level.max(Level::INFO)))))
}

fn most_verbose(metadata: &Metadata<'_>, level: Level) -> Level {
    let ours = metadata.target().starts_with("hanbeon");
    match (ours, metadata.is_span()) {
        (true, false) => level,
        // Spans carry the payment key and the request id, which an error needs most of all.
        (true, true) => level.max(Level::INFO),
        (false, true) if metadata.target().starts_with("lambda_") => Level::INFO,
        // Below this, libraries log whole requests, with their secrets and account numbers.
        (false, _) => level.min(Level::WARN),
    }
}
