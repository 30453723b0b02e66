//! What went wrong, and what to do about it: a page of its own, or a line within one. The API's
//! own text is for programmers, and is never shown.

use askama::Template;
use axum::{
    http::{StatusCode, header::CONTENT_TYPE},
    response::{Html, IntoResponse, Response},
};
use hanbeon_client::Error;

use crate::words;

pub type Result<T, E = Problem> = std::result::Result<T, E>;

#[derive(Debug, Clone, Template)]
#[template(path = "problem.html")]
pub struct Problem {
    pub status: StatusCode,
    pub title: String,
    pub detail: String,
}

impl Problem {
    pub fn invalid(detail: String) -> Self {
        Self { status: StatusCode::BAD_REQUEST, title: words::check_the_form(), detail }
    }

    pub fn conflict(title: String, detail: String) -> Self {
        Self { status: StatusCode::CONFLICT, title, detail }
    }

    fn upstream(title: String, detail: String) -> Self {
        Self { status: StatusCode::BAD_GATEWAY, title, detail }
    }

    pub fn unanswered() -> Self {
        Self::upstream(
            t!("No answer came in time", "제한 시간 안에 응답이 없습니다"),
            t!(
                "PortOne or Hanbeon is slow. The request may still take effect: reload in a minute to see the record. Sending this same form again is safe.",
                "포트원이나 Hanbeon의 응답이 늦어지고 있습니다. 요청이 처리될 수도 있으니 1분쯤 뒤 새로고침해 상태를 확인해 주세요. 이 화면에서 다시 보내도 중복 처리되지 않습니다."
            ),
        )
    }

    pub fn unfinished() -> Self {
        Self::upstream(
            t!("Hanbeon could not finish", "지금은 처리할 수 없습니다"),
            t!(
                "PortOne or the database is not answering. It is safe to try again in a minute. If it goes on, tell an operator.",
                "포트원이나 데이터베이스가 응답하지 않습니다. 잠시 후 다시 시도해도 중복 처리되지 않습니다. 계속되면 운영 담당자에게 알려 주세요."
            ),
        )
    }

    pub fn unexpected() -> Self {
        Self::upstream(
            t!("The console cannot do this", "콘솔에서 처리할 수 없습니다"),
            t!(
                "Open the record again and start over. If it happens again, tell a developer.",
                "해당 건을 다시 열어 처음부터 진행해 주세요. 반복되면 개발 담당자에게 알려 주세요."
            ),
        )
    }

    fn unreachable() -> Self {
        Self::upstream(
            t!("Hanbeon cannot be reached", "Hanbeon에 연결할 수 없습니다"),
            t!(
                "Nothing was changed. Check the network, and that you are signed in to AWS.",
                "변경된 내용은 없습니다. 네트워크 연결과 AWS 로그인 상태를 확인해 주세요."
            ),
        )
    }

    /// API Gateway answers alike for a route that the identity lacks and for an ended session.
    fn forbidden() -> Self {
        Self {
            status: StatusCode::FORBIDDEN,
            title: t!("Your AWS identity may not do this", "이 작업을 할 권한이 없습니다"),
            detail: t!(
                "Nothing was changed. Limits, reviews, incidents and syncs are for operators: ask one. If every page says this, sign in to AWS again and check this computer's clock.",
                "변경된 내용은 없습니다. 한도 변경, 환불 판정, 인시던트 해결, 동기화는 운영 담당자에게 요청해 주세요. 모든 화면에 이 안내가 나오면 AWS에 다시 로그인하고 PC 시간이 맞는지 확인해 주세요."
            ),
        }
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        match error {
            _ if error.access_advice().is_some() => Self::forbidden(),
            Error::Invalid(_) => bad_address(StatusCode::BAD_REQUEST),
            Error::Unreachable(_) => Self::unreachable(),
            Error::NoAnswer(_) => Self::unanswered(),
            Error::Problem(problem) => match (words::refusal(&problem), problem.status) {
                (Some((title, detail)), status) => Self {
                    status: status.try_into().unwrap_or(StatusCode::BAD_GATEWAY),
                    title,
                    detail,
                },
                (None, 429 | 503) => Self::unfinished(),
                (None, 500..) => Self::unanswered(),
                (None, _) => Self::unexpected(),
            },
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        (self.status, Html(self.to_string())).into_response()
    }
}

/// `None` if the API has no such record.
pub fn if_found<T>(answer: hanbeon_client::Result<T>) -> Result<Option<T>> {
    match answer {
        Err(error) if error.problem().is_some_and(|problem| problem.status == 404) => Ok(None),
        answer => Ok(Some(answer?)),
    }
}

pub fn bad_address(status: StatusCode) -> Problem {
    Problem {
        status,
        title: t!("There is no such page", "페이지를 찾을 수 없습니다"),
        detail: t!(
            "Check the address, or search for the customer, payment or subscription.",
            "주소를 확인하거나 고객, 결제, 구독을 검색해 주세요."
        ),
    }
}

pub async fn no_such_page() -> Problem {
    bad_address(StatusCode::NOT_FOUND)
}

/// The router refuses a path, a query, a method or a form with a parser's bare text.
pub async fn in_place_of_rejection(response: Response) -> Response {
    let kind = response.headers().get(CONTENT_TYPE);
    let is_page = kind.is_some_and(|kind| kind.as_bytes().starts_with(b"text/html"));
    match response.status() {
        status if status.is_client_error() && !is_page => bad_address(status).into_response(),
        _ => response,
    }
}
