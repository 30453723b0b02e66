//! The commands that run servers on loopback.

use std::{net::Ipv4Addr, path::PathBuf};

use clap::Args;
use hanbeon_adapters::{process_env, telemetry};
use hanbeon_client::Client;
use hanbeon_console::Token;
use hanbeon_local::{Forwarding, Options, Stack};
use jiff::{Timestamp, tz::TimeZone};
use tokio::net::TcpListener;

use crate::{
    dates,
    exit::{Exit, Failure, Result},
    target::Session,
    terminal,
};

#[derive(Args)]
pub struct Dev {
    /// 0 picks a free one
    #[arg(long, value_name = "N", default_value_t = 8787)]
    port: u16,
    /// Keep the state in this directory, and not in memory
    #[arg(long, value_name = "DIR")]
    data: Option<PathBuf>,
    /// Use this DynamoDB, and create the table there if it is missing
    #[arg(long, value_name = "URL")]
    dynamodb_url: Option<String>,
    /// Start the clock there; it runs on at normal speed
    #[arg(long, value_name = "TIME", value_parser = start_time)]
    now: Option<Timestamp>,
    /// Sweep only on POST /dev/sweep
    #[arg(long)]
    no_auto_sweep: bool,
    /// Post each event there as a signed webhook, and print the secret
    #[arg(long, value_name = "URL")]
    forward_to: Option<String>,
}

fn start_time(text: &str) -> std::result::Result<Timestamp, String> {
    let zone = process_env("BILLING_TIME_ZONE").unwrap_or_else(|| "Asia/Seoul".to_owned());
    // A wrong zone is reported when the stack starts, so any zone will do until then.
    let zone = TimeZone::get(zone.trim()).unwrap_or(TimeZone::UTC);
    dates::read(text, None, &zone).map_err(|why| format!("it {why}"))
}

fn failed(error: impl std::fmt::Display) -> Failure {
    Exit::Failed.because(format!("{error:#}"))
}

pub async fn demo() -> Result {
    hanbeon_local::demo::run().await.map_err(failed)?;
    Ok(Exit::Done)
}

pub async fn dev(
    Dev { port, data, dynamodb_url, now, no_auto_sweep, forward_to }: Dev,
    actor: Option<String>,
) -> Result {
    telemetry::init(&process_env, std::io::stderr).map_err(failed)?;
    let auto_sweep = !no_auto_sweep;
    let options =
        Options { port, data, dynamodb_url, now, auto_sweep, forward_to, ..Options::default() };
    let console = |url: &str| {
        let client = Client::local(url).expect("the stack's own URL is valid");
        hanbeon_console::router(client, console_options(url.to_owned(), actor))
    };
    let stack = Stack::start(options, console).await.map_err(failed)?;
    terminal::print(&format!("listening on {}", stack.url));
    if let Some(Forwarding { url, secrets }) = &stack.forwarding {
        terminal::print(&format!("forwarding events to {url}, signed with {secrets}"));
    }
    tokio::signal::ctrl_c().await.map_err(failed)?;
    Ok(Exit::Done)
}

pub async fn console(session: Session, port: u16) -> Result {
    let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port)).await;
    let listener =
        listener.map_err(|why| failed(format!("cannot listen on port {port}: {why}")))?;
    let address = listener.local_addr().map_err(failed)?;
    let (client, options) = (session.client, console_options(session.target_name, session.actor));
    // The local stack's own API is open to the whole machine, so a token would guard nothing.
    let (link, router) = if client.is_local() {
        ("/console".to_owned(), hanbeon_console::router(client, options))
    } else {
        let token = Token::random(address.port());
        (token.link(), hanbeon_console::router_with_token(client, options, token))
    };
    terminal::print(&format!("listening on http://{address}{link}"));
    tokio::select! {
        served = axum::serve(listener, router) => served,
        interrupted = tokio::signal::ctrl_c() => interrupted,
    }
    .map_err(failed)?;
    Ok(Exit::Done)
}

fn console_options(stack: String, actor: Option<String>) -> hanbeon_console::Options {
    hanbeon_console::Options { actor: actor.unwrap_or_else(|| "console".to_owned()), stack }
}
