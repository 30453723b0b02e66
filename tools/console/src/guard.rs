//! The console acts with its user's credentials, so no other site that is open in their browser
//! may read it, frame it or post to it.

use axum::{
    extract::Request,
    http::{HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};

const POLICY: &str = "default-src 'none'; style-src 'self'; img-src 'self'; form-action 'self'; \
                      base-uri 'none'; frame-ancestors 'none'";

const HEADERS: [(&str, &str); 6] = [
    ("content-security-policy", POLICY),
    ("x-frame-options", "DENY"),
    ("x-content-type-options", "nosniff"),
    ("cross-origin-resource-policy", "same-origin"),
    // Under `no-referrer`, a browser would send our own forms with `Origin: null`.
    ("referrer-policy", "same-origin"),
    ("cache-control", "no-store"),
];

pub async fn refuse_other_sites(request: Request, next: Next) -> Response {
    let mut response = match refusal(&request) {
        Some(reason) => (StatusCode::FORBIDDEN, reason).into_response(),
        None => next.run(request).await,
    };
    for (name, value) in HEADERS {
        response.headers_mut().insert(name, HeaderValue::from_static(value));
    }
    response
}

fn refusal(request: &Request) -> Option<&'static str> {
    let text = |name| request.headers().get(name).map(|it| it.to_str().unwrap_or_default());
    let host = text(header::HOST.as_str()).unwrap_or_default();
    // Against DNS rebinding: another site's name may resolve to loopback, but `Host` still has it.
    if !is_loopback(host) {
        return Some("The console answers only at 127.0.0.1, localhost or [::1].");
    }
    let origin_checks = [
        text("origin").map(|origin| origin.eq_ignore_ascii_case(&format!("http://{host}"))),
        text("sec-fetch-site").map(|site| site == "same-origin"),
    ];
    let is_from_here = origin_checks.contains(&Some(true)) && !origin_checks.contains(&Some(false));
    (!request.method().is_safe() && !is_from_here)
        .then_some("The console takes forms only from its own pages.")
}

fn is_loopback(host: &str) -> bool {
    let without_port = host.rsplit_once(':').filter(|(_, port)| port.parse::<u16>().is_ok());
    let name = without_port.map_or(host, |(name, _)| name);
    ["127.0.0.1", "localhost", "[::1]"].iter().any(|allowed| name.eq_ignore_ascii_case(allowed))
}
