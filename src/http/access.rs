//! Keeps other sites out. A page elsewhere can reach this port, directly or by rebinding its own name to it.

use axum::{
    extract::Request,
    http::{HeaderMap, HeaderValue, StatusCode, header},
    middleware::Next,
    response::{IntoResponse, Response},
};
use qwenaudio_config::Identity;
use url::{Position, Url};

use super::{Refusal, State, identity};

fn is_loopback(url: &Url) -> bool {
    matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]"))
}

/// An address that is a scheme and a host, and nothing more.
fn bare(address: &str) -> Option<Url> {
    let url = Url::parse(address).ok()?;
    let is_bare = matches!(url.scheme(), "http" | "https") && &url[Position::BeforePath..] == "/";
    (is_bare && url.username().is_empty() && url.password().is_none()).then_some(url)
}

fn is_allowed(headers: &HeaderMap, allowed: &[Url]) -> bool {
    let text = |name| headers.get(name).map(|value: &HeaderValue| value.to_str().unwrap_or_default());
    let Some(host) = text(header::HOST) else { return false };
    let is_this_host = |origin: &Url| bare(&format!("{}://{host}", origin.scheme())).as_ref() == Some(origin);
    match text(header::ORIGIN) {
        None => {
            bare(&format!("http://{host}")).is_some_and(|url| is_loopback(&url)) || allowed.iter().any(is_this_host)
        }
        Some(origin) => {
            bare(origin).is_some_and(|url| is_this_host(&url) && (is_loopback(&url) || allowed.contains(&url)))
        }
    }
}

/// Refuses a request, or names its owner for the handlers.
pub async fn admit(site: State, mut request: Request, next: Next) -> Response {
    let mut response = if !is_allowed(request.headers(), &site.allowed_origins) {
        Refusal::new(StatusCode::FORBIDDEN, "origin not allowed").into_response()
    } else {
        let (owner, cookie) = match &site.identity {
            Identity::Personal(owner) => (owner.clone(), None),
            Identity::Browser { secret } => identity::identify(request.headers(), secret),
        };
        if cookie.is_some() && request.headers().contains_key(header::UPGRADE) {
            Refusal::new(StatusCode::UNAUTHORIZED, "Get a cookie from /api/health first.").into_response()
        } else {
            request.extensions_mut().insert(owner);
            let mut response = next.run(request).await;
            response.headers_mut().extend(cookie.map(|cookie| (header::SET_COOKIE, cookie)));
            response
        }
    };
    let headers = response.headers_mut();
    let id = HeaderValue::try_from(uuid::Uuid::new_v4().to_string());
    headers.extend(id.map(|id| (header::HeaderName::from_static("x-request-id"), id)));
    headers.insert(header::X_CONTENT_TYPE_OPTIONS, HeaderValue::from_static("nosniff"));
    headers.entry(header::CACHE_CONTROL).or_insert(HeaderValue::from_static("no-store"));
    response
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_this_machine_and_listed_origins_are_let_in() {
        let allowed = [Url::parse("https://voice.example").unwrap()];
        for (host, origin, expected) in [
            ("127.0.0.1:3101", None, true),
            ("LOCALHOST:3101", Some("http://localhost:3101"), true),
            ("[::1]:3101", Some("http://[::1]:3101"), true),
            ("voice.example", None, true),
            ("voice.example:443", Some("https://voice.example"), true),
            ("voice.example", Some("http://voice.example"), false),
            ("127.0.0.1:3101", Some("https://voice.example"), false),
            ("127.0.0.1:3101", Some("http://localhost:3101"), false),
            ("127.0.0.1:3101", Some("http://127.0.0.1:8080"), false),
            ("127.0.0.1:3101", Some("null"), false),
            ("127.0.0.1:3101", Some(""), false),
            ("rebound.example:3101", Some("http://rebound.example:3101"), false),
            ("localhost.rebound.example", None, false),
            ("rebound.example@localhost", None, false),
            ("localhost/x", None, false),
        ] {
            let mut headers = HeaderMap::new();
            headers.insert(header::HOST, host.parse().unwrap());
            headers.extend(origin.map(|origin| (header::ORIGIN, origin.parse().unwrap())));
            assert_eq!(is_allowed(&headers, &allowed), expected, "{host} {origin:?}");
        }
    }
}
