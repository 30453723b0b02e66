//! Korean and English. Each text stands beside its translation, so neither can be left out, and
//! the language is that of the request being served.

use axum::{
    extract::Request,
    http::{
        HeaderMap, Uri,
        header::{ACCEPT_LANGUAGE, REFERER, SET_COOKIE},
    },
    middleware::Next,
    response::{IntoResponse, Redirect, Response},
};

use crate::{cookies, links};

/// `format!`, with the English and then the Korean text.
macro_rules! t {
    ($english:literal, $korean:literal $($arguments:tt)*) => {
        match $crate::language::is_korean() {
            true => format!($korean $($arguments)*),
            false => format!($english $($arguments)*),
        }
    };
}

const COOKIE: &str = "hanbeon-language";
const A_YEAR_IN_SECONDS: u32 = 365 * 24 * 60 * 60;

tokio::task_local! {
    static IS_KOREAN: bool;
}

pub fn is_korean() -> bool {
    IS_KOREAN.try_get().unwrap_or(false)
}

/// For a task that outlives its request.
pub fn carry_into<F: Future>(task: F) -> impl Future<Output = F::Output> {
    IS_KOREAN.scope(is_korean(), task)
}

#[cfg(test)]
pub fn in_korean<T>(work: impl FnOnce() -> T) -> T {
    IS_KOREAN.sync_scope(true, work)
}

pub async fn choose(request: Request, next: Next) -> Response {
    let headers = request.headers();
    let accepted = headers.get(ACCEPT_LANGUAGE).and_then(|it| it.to_str().ok());
    let wanted = cookies::read(headers, COOKIE).or(accepted).unwrap_or_default();
    let is_korean = prefers_korean(wanted);
    IS_KOREAN.scope(is_korean, next.run(request)).await
}

/// Browsers list their languages best first.
fn prefers_korean(accepted: &str) -> bool {
    let tags = accepted.split(',').filter_map(|range| range.trim().split(['-', ';']).next());
    let mut known = tags.map(str::to_ascii_lowercase).filter(|tag| tag == "ko" || tag == "en");
    known.next().is_some_and(|tag| tag == "ko")
}

/// To the other language, on the same page.
pub async fn switch(headers: HeaderMap) -> Response {
    let from = headers.get(REFERER).and_then(|it| Uri::try_from(it.as_bytes()).ok());
    let page = links::own(from.as_ref().and_then(Uri::path_and_query).map(|it| it.as_str()));
    let cookie = cookies::write(COOKIE, if is_korean() { "en" } else { "ko" });
    ([(SET_COOKIE, format!("{cookie}; Max-Age={A_YEAR_IN_SECONDS}"))], Redirect::to(page))
        .into_response()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_language_that_the_console_speaks_is_taken() {
        for accepted in ["ko", "KO-kr,en;q=0.8", "ja, ko;q=0.9, en;q=0.8"] {
            assert!(prefers_korean(accepted), "{accepted}");
        }
        for accepted in ["", "en-GB,ko;q=0.9", "kok", "fr"] {
            assert!(!prefers_korean(accepted), "{accepted}");
        }
    }
}
