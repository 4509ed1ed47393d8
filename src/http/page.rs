//! The web page, from inside the binary.

use axum::{
    http::{StatusCode, Uri, header},
    response::{IntoResponse, Response},
};
use rust_embed::Embed;

use super::Refusal;

#[derive(Embed)]
#[folder = "web/dist"]
struct Bundle;

const POLICY: &str = "default-src 'self'; img-src 'self' data: blob: https:; media-src 'self' data: blob: https:; \
                      object-src 'none'; base-uri 'none'; frame-ancestors 'none'; form-action 'none'";

pub async fn serve(uri: Uri) -> Response {
    let path = uri.path().trim_start_matches('/');
    // An asset's name holds its hash. Any other path is a route of the page.
    let is_asset = path.starts_with("assets/");
    let Some(file) = Bundle::get(path).or_else(|| Bundle::get("index.html").filter(|_| !is_asset)) else {
        return Refusal::new(StatusCode::NOT_FOUND, "There is no such file. Reload the page.").into_response();
    };
    let headers = [
        (header::CONTENT_TYPE, file.metadata.mimetype()),
        (header::CACHE_CONTROL, if is_asset { "max-age=31536000, immutable" } else { "no-cache" }),
        (header::CONTENT_SECURITY_POLICY, POLICY),
        (header::REFERRER_POLICY, "no-referrer"),
    ];
    (headers, file.data.clone()).into_response()
}
